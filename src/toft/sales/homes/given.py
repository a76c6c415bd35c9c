"""Telling a fact that was not given from one that is blank.

A blank may have a meaning that the sales show, as a blank HOA fee means none. A fact that nobody gave says nothing. So
a frame of homes has a Boolean mark beside each fact that its input lacked. A frame with no marks, such as the sales,
gave every fact that it has a column for.
"""

from collections.abc import Iterable

import polars as pl

from toft.sales.addresses import PLACED_BY, POINT_VARIANCE
from toft.sales.identity import IDENTITY
from toft.sales.parse import repeated, without


def not_given_mark(name: str) -> str:
    """The name of the column that marks the homes for which a fact was not given."""
    return f"{name} (not given)"


def not_given(homes: pl.DataFrame, name: str) -> pl.Series:
    """Whether nothing was said of a fact, for each home: by its input, its listing or the record of its sale.

    It is false for a blank cell in a column that is there, and wherever the fact has since been filled in.
    """
    if name not in homes:
        return repeated(True, len(homes), pl.Boolean, name)
    if not_given_mark(name) not in homes:
        return repeated(False, len(homes), pl.Boolean, name)
    return homes[name].is_null() & homes[not_given_mark(name)]


def withheld_mark(name: str) -> str:
    """The name of the column that marks the homes for which a fact was typed as unknown, as in `baths=`."""
    return f"{name} (withheld)"


def withheld(homes: pl.DataFrame, name: str) -> pl.Series:
    """Whether the user said that a fact is unknown, so that no record should supply it."""
    if withheld_mark(name) not in homes:
        return repeated(False, len(homes), pl.Boolean)
    return homes[withheld_mark(name)]


def marks_for(absent: Iterable[str], height: int) -> dict[str, pl.Series]:
    """Return a column for each of the `absent` facts, which marks it as not given for all `height` homes."""
    return dict.fromkeys(map(not_given_mark, absent), repeated(True, height, pl.Boolean))


def without_marks(homes: pl.DataFrame) -> pl.DataFrame:
    marks = [mark(name) for name in homes.columns for mark in (not_given_mark, withheld_mark)]
    return without(homes, [*marks, IDENTITY, PLACED_BY, POINT_VARIANCE])
