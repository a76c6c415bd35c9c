"""Flags: the warnings that go with a value, and the reasons for which a home gets no value."""

from dataclasses import dataclass
from enum import Enum

import numpy as np
import polars as pl

from toft.numerics.arrays import Bools, Floats
from toft.sales import UNIT_NAMES, Schema, numbers
from toft.sales.homes import as_written, in_other_unit, known_levels, other_unit
from toft.sales.parse import text

SEPARATOR = "; "

_YEARS_AFTER = 1.0  # past the last sale, within which a date needs no flag
_YEARS_BEFORE = 0.1  # before the first sale, likewise


class FlagKind(Enum):
    """Every flag that a predictor raises, with its wording, in the order in which they are shown."""

    NOT_A_HOME = "not a home"
    WHICH_HOME = "its id or address fits several sold homes"
    NO_USABLE_FACT = "no usable fact"
    OUTSIDE_THE_MARKET = "outside the market"
    FAR_FROM_ANY_SALE = "far from any sale"
    NO_COORDINATES = "no coordinates"
    UNKNOWN_PLACE = "unknown place"
    NEEDS_TOWN = "its address needs a town"
    PLACED = "placed by {words}"
    AFTER_THE_SALES = "more than a year past the last sale"
    BEFORE_THE_SALES = "before the first sale"
    VACANT_LOT = "valued as a vacant lot"
    OUT_OF_RANGE = "{fact} outside the market's range"
    MISSING = "no {fact}"
    OTHER_UNIT = "{fact} may be in {words}"
    UNSEEN = "unseen {fact}"
    DIFFERS = "{fact} differs from every sale's"
    BELOW_THE_FLOOR = "may be worth less than the sales' price floor"
    ABOVE_THE_CAP = "may be worth more than the sales' price cap"
    NOT_YET_BUILT = "probably not yet built, so valued as a lot"
    UNLIKE_VACANT_LOTS = "lot_area outside the vacant lots' range"
    TOO_FEW_LOTS = "too few vacant lots have sold to split the value"
    NOT_SPLIT = "too little is known of the land to split the value"
    NO_LOT = "no lot of its own"
    ALL_LAND = "worth no more than its land"
    READ_AS = "{fact} read as {words}"
    FROM_ITS_RECORD = "some facts are from its sale"
    PARTS_SCALED = "parts of living_area scaled to add up to it"
    OWN_SALE = "valued without its own sale"
    OWN_SALE_USED = "valued with its own sale"
    OTHER_SALE_USED = "valued with its other sale"
    AS_A_NEIGHBOUR = "valued with its own sale as a neighbour's"
    TWINS_USED = "valued with sales of homes just like it"
    ONE_OF_SEVERAL = "may be one of several sold homes"
    REBUILT = "built since the last sale on its site"
    BUILDINGS_ADDED = "valued with its parcel's other buildings"
    OTHER_BUILDING = "counted in the value of its parcel's largest building"
    REPEATED = "repeats another row's home"
    HELD_BY = "its value is in row {words}"
    MANY_BUILDINGS = "one of too many buildings to value as one home, so each has the whole lot"
    NO_PREVIOUS = "no previous value"
    FOR_REVIEW = "review: change far {words} the usual"
    OF_A_FORMULA = "{words}"  # why the user's own regression cannot be evaluated


_ORDER = {kind: place for place, kind in enumerate(FlagKind)}
_REFUSALS = (FlagKind.NOT_A_HOME, FlagKind.WHICH_HOME, FlagKind.NO_USABLE_FACT, FlagKind.OUTSIDE_THE_MARKET)
"""A home with one of these flags gets no value. They come first in the order."""


@dataclass(frozen=True)
class Flag:
    """One flag. `fact` and `words` fill the gaps in its kind's wording."""

    kind: FlagKind
    fact: str = ""
    words: str = ""

    @property
    def text(self) -> str:
        return self.kind.value.format(fact=self.fact, words=self.words)


Marks = dict[Flag, Bools]
"""For each flag, whether each home has it."""


@dataclass(frozen=True)
class Flags:
    """The flags of some homes, in the order in which they are shown, and which homes they leave without a value."""

    marks: Marks
    refused: Bools

    @classmethod
    def of(cls, marks: Marks, homes: int) -> "Flags":
        """Put the flags of a number of `homes` in order. A home with no value keeps only the first reason for that."""
        kept = {}
        refused = np.zeros(homes, dtype=bool)
        for flag in sorted((flag for flag in marks if marks[flag].any()), key=lambda flag: _ORDER[flag.kind]):
            if (marked := marks[flag] & ~refused).any():
                kept[flag] = marked
            if flag.kind in _REFUSALS:
                refused |= marked
        return cls(kept, refused)

    def __getitem__(self, home: int) -> str:
        """One home's flags, as text."""
        return SEPARATOR.join(flag.text for flag, marked in self.marks.items() if marked[home])

    def lists(self) -> pl.Series:
        """For each home, a list of its flags' texts."""
        # Few combinations of flags occur. Each is listed once, and a home has the number of its own.
        combinations: list[list[str]] = [[]]
        chosen = np.zeros(len(self.refused), dtype=np.int64)
        for flag, marked in self.marks.items():
            extended, positions = np.unique(chosen[marked], return_inverse=True)
            chosen[marked] = len(combinations) + positions
            combinations += [[*combinations[number], flag.text] for number in extended]
        return pl.Series("flags", combinations, dtype=pl.List(pl.String))[chosen]


def merged(*several: Marks) -> Marks:
    """Put several sets of marks together. A home has a flag if any of them gives it that flag."""
    together: Marks = {}
    for marks in several:
        together |= {flag: marked | together.get(flag, False) for flag, marked in marks.items()}
    return together


def date_marks(years: Floats, span: float) -> Marks:
    """Flag the valuation dates that lie well outside the period of the sales.

    `years` run from the last sale to each valuation date, and `span` is the years from the first sale to the last.
    """
    return {
        Flag(FlagKind.AFTER_THE_SALES): years > _YEARS_AFTER,
        Flag(FlagKind.BEFORE_THE_SALES): years < -span - _YEARS_BEFORE,
    }


def other_unit_marks(homes: pl.DataFrame, schema: Schema) -> Marks:
    """Flag each living area that looks like square metres among sales in square feet, or the other way round."""
    areas = numbers(homes, ["living_area"])[:, 0]
    return {Flag(FlagKind.OTHER_UNIT, "living_area", UNIT_NAMES[other_unit(schema)]): in_other_unit(areas, schema)}


def matched_word_marks(homes: pl.DataFrame, schema: Schema) -> Marks:
    """Flag each home whose category was matched to one of the sales' by a synonym or a near spelling."""
    marks = {}
    for name in known_levels(schema):
        if as_written(name) not in homes:
            continue
        levels = text(homes[name]).str.replace_all(";", ",")  # a semicolon would look like the end of the flag
        matched = levels.set(homes[as_written(name)].is_null(), None)
        for level in matched.drop_nulls().unique():
            marks[Flag(FlagKind.READ_AS, name, level)] = matched.eq_missing(level).to_numpy()
    return marks


def any_of(conditions: list[Bools], homes: int) -> Bools:
    """Whether each home meets any of the conditions, of which there may be none."""
    return np.any([np.zeros(homes, dtype=bool), *conditions], axis=0)
