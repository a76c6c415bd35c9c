"""Which ladders a market gets, and the value that each one reads from a home."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from toft.errors import ToftError
from toft.model.settings import LadderRule, Settings
from toft.numerics.arrays import Bools, Floats
from toft.sales.numbers import SQUARE_METRES
from toft.sales.schema import Schema

AGE = "age at sale"

_RISING = ("living_area", "lot_area", "baths")
_ATTACHED = r"(?i)condo|co-?op|town|twnh|apart|appart|flat|unit|plex|terrace|row|attached|semi|multi"
_VIEWS = ("courtyard", "neighbo", "tree", "park", "golf", "hill", "mountain", "city", "river", "lake", "bay", "ocean")


def choose_rules(settings: Settings, schema: Schema, numeric: tuple[str, ...]) -> list[LadderRule]:
    """The user's ladders, then the published ones if asked for, then one from the data for each number left."""
    rules = [_resolved(rule, schema, numeric) for rule in settings.rules]
    if settings.ladders == "published":
        own = {rule.column for rule in rules if not rule.per} | {rule.name for rule in rules}
        rules += [rule for rule in _published(schema, numeric) if not own & {rule.name, rule.column}]
    taken = {rule.column for rule in rules if not rule.per or rule not in settings.rules} | {r.name for r in rules}
    rules += [LadderRule(n, n, order="rising" if n in _RISING else None) for n in numeric if n not in taken]
    if settings.ladders == "data" and "year_built" in numeric and "sale_date" in schema.roles and AGE not in taken:
        rules.append(LadderRule(AGE, AGE, cuts=(0, 1, 2, 4, 8)))
    return rules


def _resolved(rule: LadderRule, schema: Schema, numeric: tuple[str, ...]) -> LadderRule:
    rule = replace(rule, column=schema.require(rule.column), per=rule.per and schema.require(rule.per))
    if rule.tokens and schema.extras.get(rule.column, "number") == "number":
        raise ToftError(f"The ladder `{rule.name}` has `tokens`, so `{rule.column}` must be a column of text.")
    for column in () if rule.tokens else (rule.column, rule.per):
        if column and column not in numeric:
            raise ToftError(
                f"The ladder `{rule.name}` needs numbers that vary, and `{column}` has none. For text, list `tokens`."
            )
    return replace(rule, cuts=tuple(range(1, len(rule.tokens) + 1)), shape="step") if rule.tokens else rule


def _published(schema: Schema, numeric: tuple[str, ...]) -> list[LadderRule]:
    def step(name: str, column: str, *cuts: float, **more: Any) -> LadderRule:
        return LadderRule(name, column, cuts=cuts, shape="step", **more)

    def area(*feet: float) -> list[float]:
        return [cut * (SQUARE_METRES["sqft"] / SQUARE_METRES[schema.area_unit]) for cut in feet]

    def named(pattern: str) -> str:
        return next((name for name in schema.extras if re.search(pattern, name, re.IGNORECASE)), "")

    lot_cuts = (1.87, 2.51, 3.92, 5, 8, 15)
    rules = [
        step("beds", "beds", tail=1, order="rising"),
        step("baths", "baths", tail=0.5, order="rising"),
        step("area per bedroom", "living_area", *area(443, 517, 589, 675, 849), per="beds", order="rising"),
        step("size", "living_area", *area(3000, 4000, 5300, 7100, 9500), hurdle=True, order="rising"),
        step(
            "lot to living area", "lot_area", *lot_cuts, per="living_area", hurdle=True, detached=True, order="rising"
        ),
        step("relief", named("relief|elevation")),
        step("floors", named(r"^(floors|stories|storeys|levels)"), 2, 3),
        step("era", "year_built", 1975, 1988, 1999, 2008),
        step("private pool", named(r"^pool$|pool.*priv|priv.*pool"), 0.5, order="rising"),
        step("community pool", named(r"pool.*(comm|assoc)|(comm|assoc).*pool"), 0.5, order="rising"),
        step("view", named(r"^views?$"), tail=1, order="rising"),
    ]
    rules = [rule for rule in rules if rule.column in numeric and rule.per in (None, *numeric)]
    if schema.extras.get(view := named(r"^views?$"), "number") != "number":
        rules.append(step("view", view, *range(1, len(_VIEWS) + 1), tokens=_VIEWS, order="rising"))
    return rules


def read_rule(rule: LadderRule, homes: pl.DataFrame, values: Mapping[str, Floats]) -> Floats:
    """The ladder's value for each home, from numeric `values` by name; NaN where it has none."""
    if rule.tokens:
        texts = homes[rule.column]
        texts = (texts.list.join(",") if texts.dtype == pl.List else texts).str.to_lowercase()
        found = [texts.str.contains(token.lower(), literal=True).cast(pl.Float64).to_numpy() for token in rule.tokens]
        return np.max(np.arange(1, len(found) + 1)[:, None] * found, axis=0)
    value = values[rule.column]
    if rule.per:
        value = value / np.where(values[rule.per] == 0, 1, values[rule.per])  # a studio counts as one bedroom
    return np.where(_attached(homes), 0, value) if rule.detached else value


def _attached(homes: pl.DataFrame) -> Bools:
    if "property_type" not in homes:
        return np.zeros(len(homes), dtype=bool)
    return homes["property_type"].str.contains(_ATTACHED).fill_null(False).to_numpy()
