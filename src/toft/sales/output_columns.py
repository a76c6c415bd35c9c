"""Adding columns to a user's table without losing any of theirs, and the coverage and rounding of those added."""

from collections.abc import Collection
from typing import Any

import numpy as np
import polars as pl

from toft.messages import ToftError
from toft.numerics.arrays import Floats
from toft.sales.parse import without

_LEAST_DIGITS = 4  # significant, in the median price


def check_coverage(coverage: float) -> None:
    if not 0 < coverage < 1:
        raise ToftError(
            f"The coverage must lie between 0 and 1, such as 0.9 for a 90% interval, not {coverage}.", field="coverage"
        )


def money_decimals(log_prices: Floats) -> int:
    """Return how many decimals to show in money: none, unless the median price would then have under four digits."""
    whole_digits = 1 + int(np.floor(np.median(log_prices) / np.log(10)))
    return max(0, _LEAST_DIGITS - whole_digits)


def make_room(frame: Any, added: Collection[str]) -> Any:
    """Return a user's polars or pandas frame with room for the `added` columns.

    A column with one of those headers is renamed, as `value` is to `value_input`, but a `valuation_date` is dropped,
    since the added one repeats it.
    """
    replaced = []
    renamed = {}
    for header in frame.columns:
        if header not in added:
            continue
        if header == "valuation_date":
            replaced.append(header)
            continue
        renamed[header] = header
        while renamed[header] in frame.columns:
            renamed[header] += "_input"
    if not isinstance(frame, pl.DataFrame):
        return frame.drop(columns=replaced).rename(columns=renamed)
    return without(frame, replaced).rename(renamed)


def with_values(homes: Any, values: pl.DataFrame) -> Any:
    """Return a polars or pandas frame of homes with the columns of their values added on the right."""
    given = make_room(homes, values.columns)
    if not isinstance(homes, pl.DataFrame):
        return given.assign(**{column.name: column.to_numpy() for column in values})
    return given.hstack(values)
