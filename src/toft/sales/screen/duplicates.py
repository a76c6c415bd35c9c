"""Rows that are one sale written twice."""

from typing import NamedTuple

import numpy as np
import polars as pl

from toft.sales import reasons
from toft.sales.identity import address_key, flat_number, is_shared
from toft.sales.parse import identifiers, spaced
from toft.sales.sales import Sales
from toft.sales.schema import OF_THE_LISTING, REMARKS, REMARKS_SCORE

_COPIED_SHARE = 0.02
"""Where dates are only to the month, equal rows are copies if they are more than this share, and otherwise twin
flats."""
_DAY_BITS = 20


class _Test(NamedTuple):
    """One way in which a row can repeat another.

    The two have the same price and area, lie at most `days` apart, and agree in the expressions `same` and `also`.
    Those in `same` must be known. Those in `also` are slower, and are worked out only for rows that match so far.
    """

    same: list[pl.Expr]
    also: list[pl.Expr]
    days: int


def _possible_repeats(frame: pl.DataFrame, days: int) -> pl.Series:
    """Return the positions of the rows that have another's price and living area, within `days` of it."""
    # With the day in the low bits of a hash, one sort of integers brings them together.
    keys = frame.select("price", "^living_area$").hash_rows().to_numpy() << _DAY_BITS
    keys += _days(frame).to_numpy().astype(np.uint64)  # a day before 1970 wraps round, and keeps its distance
    order = np.argsort(keys)
    is_close = np.diff(keys[order]) <= days
    return pl.Series(np.sort(order[np.append(is_close, False) | np.append(False, is_close)]))


def _days(frame: pl.DataFrame) -> pl.Series:
    dates = frame.get_column("sale_date", default=pl.repeat(None, frame.height, eager=True))
    return dates.cast(pl.Int32).fill_null(0)


def _repeats_by_any(sales: Sales, units: pl.Series | None, tests: list[_Test]) -> pl.Series:
    """Mark the rows that any test finds to be repeats. Each test sees only the rows that earlier ones left."""
    found = pl.repeat(False, len(sales), eager=True)
    rows = _possible_repeats(sales.frame, max(test.days for test in tests))
    for test in tests if len(rows) else ():
        frame = sales.frame[rows]
        if units is not None:
            frame = frame.with_columns(__unit__=identifiers(units.gather(sales.rows.gather(rows)), numbered=True))
        repeats = _repeats(frame, test)
        found.scatter(rows.filter(repeats), True)
        rows = rows.filter(~repeats)
    return found


def _repeats(frame: pl.DataFrame, test: _Test) -> pl.Series:
    """Mark the rows that repeat another. Of several copies, the earliest is kept, and then the one with most facts."""
    same, also, days = test
    # First find the rows that share a key with another, which is quick. Only those are sorted by day.
    identity = frame.select(same)
    keys = identity.hstack(frame.select("price", "^living_area$")).hash_rows()
    is_known = identity.select(pl.all_horizontal(pl.all().is_not_null())).to_series()
    rows = (is_shared(keys) & is_known).arg_true()
    found = pl.repeat(False, frame.height, eager=True)
    if not len(rows):
        return found
    twins = frame[rows]
    ranked = pl.DataFrame(
        {
            "row": rows,
            "key": twins.select(*also, key=keys.gather(rows)).hash_rows(),
            "day": _days(twins),
            "gaps": twins.select(pl.sum_horizontal(pl.all().is_null())).to_series(),
            "hash": twins.hash_rows(),
        }
    )
    repeat = (pl.col("key") == pl.col("key").shift()) & (pl.col("day").diff() <= days)
    return found.scatter(ranked.sort("key", "day", "gaps", "hash", "row").filter(repeat)["row"], True)


def has_days(frame: pl.DataFrame) -> bool:
    """Whether dates are to the day. Where they are to the month, identical flats often sell 'on the same day'."""
    if "sale_date" not in frame.columns:
        return False
    dates = frame["sale_date"]
    return any(some.unique().drop_nulls().dt.day().n_unique() > 4 for some in (spaced(dates), dates))


def without_duplicates(sales: Sales, units: pl.Series | None) -> Sales:
    """Set aside the rows that repeat a sale. `units` has the unit number of every row that was read, or is None."""
    if sales.keeps(reasons.DUPLICATE):
        return sales
    columns = set(sales.frame.columns)
    days = sales.rules.duplicate_days
    ids = columns & {"parcel_id", "address"}
    unit = [] if units is None else [pl.col("__unit__")]
    tests = []
    if "parcel_id" in ids:
        tests.append(_Test([pl.col("parcel_id")], [], days))
    if "address" in ids:
        tests.append(_Test([address_key(pl.col("address"))], unit, days))
        unit = [*unit, flat_number(pl.col("address"))]
    if {"latitude", "living_area"} <= columns and has_days(sales.frame):
        place = [pl.col("latitude"), pl.col("longitude"), pl.col("living_area").alias("area")]
        tests.append(_Test(place, [*unit, pl.col("^beds$")], 0))
    if tests and len(sales):
        sales = sales.without(_repeats_by_any(sales, units, tests), reasons.DUPLICATE)
    return sales if "parcel_id" in ids and not sales.frame["parcel_id"].has_nulls() else _without_copies(sales)


def _without_copies(sales: Sales) -> Sales:
    """Set aside the rows that equal another in every fact, unless they could be twin flats that sold alike."""
    # A listing may be edited between two downloads.
    frame = sales.frame.drop(REMARKS, REMARKS_SCORE, *OF_THE_LISTING, strict=False)
    keys = frame.hash_rows()
    if not is_shared(keys).any():
        return sales
    copies = ~keys.is_first_distinct()
    telling = "latitude" in frame.columns or ("living_area" in frame.columns and frame.width >= 5)
    if not (
        telling and (has_days(frame) or copies.sum() > _COPIED_SHARE * frame.height) and not sales.options.listings
    ):
        # Twins within a file are then real, and only another file's copies of them are not.
        files = pl.DataFrame({"key": keys, "file": sales.origin["file"]})
        copy = pl.int_range(pl.len()).over("key", "file").alias("copy")
        copies = ~files.select(pl.struct("key", copy).is_first_distinct()).to_series() & telling
    return sales.without(copies, reasons.DUPLICATE)
