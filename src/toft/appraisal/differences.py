"""How some comps differ from the subject, and what each difference is worth by the level, which is the model's
regression.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from toft.appraisal.wording import join_tokens, round_guess
from toft.labels import label_in_sentence
from toft.model import Estimate, Model, by_line
from toft.model.encode import AGE, Encoded, log_prices, sale_days
from toft.model.level import ContrastDesign
from toft.model.places import DOOR, STREET
from toft.numerics.arrays import Bools, Floats, Ints
from toft.sales import numbers
from toft.sales.parse import DAYS_A_YEAR
from toft.valuation import DAYS_A_MONTH

# The lines of a grid that are not features.
CONCESSIONS = "concessions"
MARKET = "market movement"
LOCATION = "location"
OTHERS = "other features"

NEGLIGIBLE = 1e-7
"""Log points that are only the rounding of a difference of equals."""

_LONGEST_CONTRACT = 2 * DAYS_A_YEAR  # a new home may be bought this long before it closes; more is a slip
_TYPE = "property_type"
_STEPS = (MARKET, LOCATION, _TYPE)


def named_places(model: Model, homes: pl.DataFrame) -> list[str]:
    """List the columns of place names that the first of some homes fills in, from the finest place to the widest."""
    return [name for name, places in model.encoder.places.names_of(homes[:1]).items() if places[0] is not None]


def place_in_words(model: Model, name: str, homes: pl.DataFrame) -> str:
    """Say what kind of place a column of names holds, as in "street", or "parcel id prefix 1997" for the first home."""
    for code in model.encoder.places.code_places:
        if code.name == name:
            return f"{label_in_sentence(code.column)} prefix {code.of(homes[:1])[0] or ''}".strip()
    return {STREET: "street", DOOR: "building"}.get(name, label_in_sentence(name))


def has_point(model: Model, homes: pl.DataFrame) -> bool:
    """Say whether the first of some homes has coordinates that the model can use."""
    return model.encoder.places.has_coordinates and homes["latitude"][0] is not None


def line_name(column: str) -> str:
    """Return the name of a feature's line. It gets a suffix if it would clash with a line that every grid has."""
    return f"{column} (feature)" if column in (CONCESSIONS, MARKET, LOCATION, OTHERS) else column


def modelled_numbers(model: Model, homes: Encoded, column: str) -> Floats:
    """Return each home's number for a fact.

    Where that is unknown it is the model's guess, or NaN if there is no guess.
    """
    facts = model.encoder.facts
    at = facts.names.index(column)
    unknown = homes.numbers.missing[:, at] & ~facts.filled[at]
    return np.where(unknown, np.nan, homes.numbers.values[:, at])


@dataclass(frozen=True)
class Differences:
    """The differences between the subject and some other homes, line by line.

    Each other home is carried to the subject in steps: to its date, to its place, to its type, and then to its facts.
    So every feature is priced for the subject's own place, date and type, and has one price for all the homes.

    Attributes:
        homes: The subject, and then the other homes.
        encoded: The same homes as the model reads them.
        design: The columns of the level's regression on which they differ, with the effect of each.
        stages: The homes' rows of that design, as they are and after each of the first three steps.
        guessed: The subject's facts that the model filled in.
    """

    model: Model
    homes: pl.DataFrame
    encoded: Encoded
    design: ContrastDesign
    stages: Floats  # (4, homes, columns)
    guessed: Collection[str]

    @classmethod
    def between(
        cls, model: Model, estimated: Estimate, others: pl.DataFrame, days: Floats, guessed: Collection[str]
    ) -> "Differences":
        """Compare the one home of an estimate with some `others`, which have a `price` on those `days`.

        If the home was valued without one of its own sales, the effects are found without that sale too.
        """
        subject = estimated.subject.frame
        own_sale = int(estimated.core.subjects.own[0])
        own = [model.sales[own_sale]] if own_sale >= 0 else []
        homes = pl.concat([subject, others, *own], how="diagonal_relaxed")
        encoded = model.encoder.encode(
            _in_the_subjects_proportions(model, homes, len(others)),
            np.hstack([model.days(subject), days, *map(sale_days, own)]),
        )
        count = 1 + len(others)
        itself = np.arange(count)
        the_subject = np.zeros(count, dtype=np.int64)
        left_out = np.arange(count, len(homes))
        # Whose date, place and type each home has: as it sold, and after each step. Any own sale comes last, unchanged.
        staged = _recombined(
            encoded,
            day=np.concatenate([itself, the_subject, the_subject, the_subject, left_out]),
            place=np.concatenate([itself, itself, the_subject, the_subject, left_out]),
            kind=np.concatenate([itself, itself, itself, the_subject, left_out]),
            facts=np.concatenate([itself, itself, itself, itself, left_out]),
        )
        design = ContrastDesign.of(model.level, staged, own_sale)
        stages = design.rows[: 4 * count].reshape(4, count, -1)
        return cls(model, homes.head(count), encoded[:count], design, stages, guessed)

    def __len__(self) -> int:
        return len(self.homes) - 1

    @cached_property
    def net_prices(self) -> Floats:
        """The other homes' prices, less any concessions."""
        return np.exp(log_prices(self.homes[1:]))

    @cached_property
    def columns(self) -> dict[str, str]:
        """The name of each feature's line, with the column of facts behind it."""
        columns = list(self._design_columns)
        if _TYPE in self.encoded.levels:
            columns.append(_TYPE)
        return {line_name(column): column for column in columns}

    @cached_property
    def _design_columns(self) -> dict[str, Bools]:
        by_fact = self.design.columns_by_fact()
        lines = by_line(self.model, by_fact)
        return {line: np.any([by_fact[fact] for fact in facts], axis=0) for line, facts in lines.items()}

    @cached_property
    def agreed_days(self) -> Floats:
        """The day on which each home's price was agreed: its contract's if that is credible, or else its sale's."""
        days = self.encoded.days
        if "contract_date" not in self.homes:
            return days
        wait = days - self.homes["contract_date"].cast(pl.Float64).to_numpy()
        wait[0] = 0  # the subject's day is the valuation date
        return np.where((wait >= 0) & (wait <= _LONGEST_CONTRACT), days - wait, days)

    @cached_property
    def _last_step(self) -> Floats:
        """For each other home, the subject's row of the design matrix less its own, where only their facts differ.

        Both rows are for the same date, place and type.
        """
        return self.stages[-1, 0] - self.stages[-1]

    def contrast_rows(self, line: str) -> Floats:
        """Return a row of the design for each home, whose product with the effects is its log adjustment on
        this line.
        """
        if line in _STEPS:
            step = _STEPS.index(line)
            return self.stages[step + 1] - self.stages[step]
        return self._last_step * self._design_columns[self.columns[line]]

    @cached_property
    def logs(self) -> dict[str, Floats]:
        """For each line, the adjustment to each of the other homes in log points."""
        effects = self.design.effects
        by_design_column = self._last_step[1:] * effects
        logs = {line_name(column): by_design_column @ about for column, about in self._design_columns.items()}
        by_step = np.diff(self.stages, axis=0)[:, 1:] @ effects
        logs.update(zip(_STEPS, by_step, strict=True))
        return {line: logs[line] for line in (MARKET, LOCATION, *self.columns)}

    def quantities(self, line: str) -> Floats | None:
        """Return each home's number on a line, such as its area or its date in months. A line of names gives None."""
        if line == MARKET:
            return self.agreed_days / DAYS_A_MONTH
        column = self.columns.get(line)
        if column not in self.model.encoder.facts.names:
            return None
        return np.array(self.facts(line), dtype=float)

    def facts(self, line: str) -> list[Any]:
        """Return what each home has on a line, as it was written: a number, a text, or None if it is unknown."""
        facts = self._in_frame(line)
        column = self.columns.get(line)
        if ("year_built" if column == AGE else column) in self.guessed:
            facts[0] = None
        return facts

    def _in_frame(self, line: str) -> list[Any]:
        column = self.columns.get(line)
        if column in self.homes.columns:
            cells = self.homes[column]
            return list(map(join_tokens, cells.to_list())) if cells.dtype == pl.List else cells.to_list()
        if column == AGE:
            years = 1970 + self.encoded.days.astype("datetime64[D]").astype("datetime64[Y]").astype(int)
            ages = np.maximum(years - numbers(self.homes, ["year_built"])[:, 0], 0)
            return [None if np.isnan(age) else age for age in ages.tolist()]
        return [None] * len(self.homes)

    def assumed(self, line: str) -> list[Any]:
        """Return the model's guess for each home that lacks the fact on a line, and None for every other home."""
        facts = self.facts(line)
        if None not in facts or line not in self.columns:
            return [None] * len(facts)
        return [guess if fact is None else None for fact, guess in zip(facts, self._modelled(line), strict=True)]

    def _modelled(self, line: str) -> list[Any]:
        """Return the level or the rounded number that the model uses for each home on a line, or None."""
        column = self.columns[line]
        for category in self.model.encoder.categories:
            if category.name == column and not (category.tokens or category.unread):
                return [category.levels[code] if code >= 0 else None for code in self.encoded.levels[column][:, 0]]
        if column not in self.model.encoder.facts.names:
            return self._in_frame(line)
        quantities = modelled_numbers(self.model, self.encoded, column)
        return [None if np.isnan(quantity) else round_guess(quantity) for quantity in quantities.tolist()]


def _in_the_subjects_proportions(model: Model, homes: pl.DataFrame, sales: int) -> pl.DataFrame:
    """Divide the living area of each of the `sales` homes after the subject into floors in the same proportions as the
    subject's, so that they differ from it only in size.
    """
    area = pl.col("living_area")
    is_comp = pl.int_range(pl.len()).is_between(1, sales)
    scaled = {part: pl.when(is_comp).then(pl.first(part) * area / area.first()) for part in model.area_parts}
    return homes.with_columns(**{part: cells.otherwise(part) for part, cells in scaled.items()})


def _recombined(homes: Encoded, *, day: Ints, place: Ints, kind: Ints, facts: Ints) -> Encoded:
    """Make imagined homes, each of which combines the traits of several of these `homes`.

    Each takes its date, its place, its type and its other facts from the rows that are given.
    """
    placement = homes[place].placement
    levels = {}
    for name, codes in homes.levels.items():
        if name in placement.names:
            levels[name] = codes[place]
        elif name == _TYPE:
            levels[name] = codes[kind]
        else:
            levels[name] = codes[facts]
    return replace(homes[facts], days=homes.days[day], years=homes.years[day], placement=placement, levels=levels)
