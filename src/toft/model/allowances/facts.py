"""Allowances for a home's own facts: those that are unknown, extreme, or unlike those of any sale."""

import numpy as np
import polars as pl

from toft.model.estimates import Allowance, Estimate
from toft.model.flags import Flag, FlagKind, Marks, merged, other_unit_marks
from toft.model.model import Model
from toft.numerics.arrays import Bools, Floats
from toft.sales import PLACE_ROLES, UNSEEN, codes, numbers
from toft.sales.homes import known_levels, not_homes, type_columns
from toft.sales.identity import has

_OUT_OF_RANGE = 0.3  # standard deviations by which a fact may lie past the sales' range without a flag
# In log price, for a difference that no sale can put a price on. A model of houses misses townhouses by less than this
# and flats by more, and it lies between the worth of a pool and that of a waterfront.
_UNPRICED_SD = 0.25
_AREA_ELASTICITY = 0.7  # log points of price for one of living area: about the usual figure for homes


def unknown_facts(model: Model, estimate: Estimate) -> Allowance:
    """Allow for guessed facts.

    Each home was valued with the missing facts of one similar sale, its donor. This moves the value to the middle of
    those that all its donors would give.
    """
    completion = estimate.subject.completion
    shift = np.zeros(len(estimate.subject))
    if len(guessed := np.flatnonzero(completion.unknown.any(axis=1))):
        worths = model.donors.worths_of(model.level, estimate.core.rows[guessed])
        shift[guessed] = completion.worth[guessed] - (worths * completion.unknown[guessed]).sum(axis=1)
    remedies = {f"`{name}`": sds for name, sds in zip(model.donors.names, completion.sds.T, strict=True)}
    return Allowance(shift, (1 - completion.direct_share) * completion.variance, remedies=remedies)


def out_of_range(model: Model, estimate: Estimate) -> Allowance:
    """Allow for numbers that lie past the range of the sales, and flag a living area that is missing or odd."""
    homes = estimate.subject.known
    facts = estimate.subject.encoded.numbers
    names = model.encoder.facts.names
    past = facts.excess > _OUT_OF_RANGE
    marks = {Flag(FlagKind.OUT_OF_RANGE, names[at]): past[:, at] for at in np.flatnonzero(past.any(axis=0))}
    if "living_area" in names:
        marks[Flag(FlagKind.MISSING, "living_area")] = ~has(homes, "living_area")
        marks |= other_unit_marks(homes, model.schema)
    return Allowance(variance=facts.variance + _uncounted_area(model, homes) ** 2, marks=marks)


def _uncounted_area(model: Model, homes: pl.DataFrame) -> Floats:
    """Return the usual log worth of any living area outside the sales' range. It widens the interval only.

    It is zero if the regression extrapolates the area itself.
    """
    if "living_area" in model.encoder.areas or "living_area" not in model.schema.roles:
        return np.zeros(len(homes))
    areas = numbers(homes, ["living_area"])[:, 0]
    sold = model.sales["living_area"].to_numpy()
    held = np.clip(areas, np.nanmin(sold), np.nanmax(sold))
    return np.nan_to_num(_AREA_ELASTICITY * np.log(areas / held))


def unlike_any_sale(model: Model, estimate: Estimate) -> Allowance:
    """Allow for a type or a fact that no sale has, and so has no price. Refuse what is not a home at all."""
    subject = estimate.subject
    encoder = model.encoder
    unsold_type, type_marks = _unsold_types(model, subject.known)
    unpriced, fact_marks = _unpriced_facts(model, subject.known, subject.has_point)
    rare_marks = {
        Flag(FlagKind.UNSEEN, category.name): category.unseen(subject.encoded.levels[category.name]) > 0
        for category in encoder.categories
        if category.complete and category.name not in encoder.places.levels
    }
    variance = (unsold_type | unpriced) * _UNPRICED_SD**2
    return Allowance(variance=variance, marks=merged(rare_marks, type_marks, fact_marks))


def _unsold_types(model: Model, homes: pl.DataFrame) -> tuple[Bools, Marks]:
    """Mark the homes whose property type no sale has, and return the flags that say so."""
    levels = known_levels(model.schema)
    unsold = np.zeros(len(homes), dtype=bool)
    marks = {Flag(FlagKind.NOT_A_HOME): not_homes(homes, model.schema).to_numpy()}
    for name in (name for name in type_columns(model.schema) if name in homes):
        unseen = codes(homes[name], tuple(levels.get(name, ()))) == UNSEEN
        if name in levels and unseen.any():
            marks[Flag(FlagKind.UNSEEN, name)] = unseen
            unsold |= unseen
    return unsold, marks


def _unpriced_facts(model: Model, homes: pl.DataFrame, has_point: Bools) -> tuple[Bools, Marks]:
    """Mark the homes that differ in a column which all the sales share, such as a pool where none had one."""
    unpriced = np.zeros(len(homes), dtype=bool)
    marks = {}
    for name, constant in model.encoder.constants.items():
        if name not in homes or name in type_columns(model.schema):
            continue
        differs = (homes[name] != constant).fill_null(False).to_numpy()
        marks[Flag(FlagKind.UNSEEN if name in PLACE_ROLES else FlagKind.DIFFERS, name)] = differs
        if name in PLACE_ROLES:
            unpriced |= differs & ~has_point
        elif name != "living_area":  # `out_of_range` allows for that
            unpriced |= differs
    return unpriced, marks
