"""Flags for homes that lie outside a set of sales, for the regressions, which have no places or encoder to
tell this.
"""

from collections.abc import Iterable

import numpy as np
import polars as pl

from toft.model import Flag, FlagKind, Marks, date_marks
from toft.numerics.arrays import Bools, Floats, evenly
from toft.numerics.metres import plane_of
from toft.numerics.nearest import Neighbours
from toft.sales.parse import DAYS_A_YEAR, each, is_home

# A home is outside the market if it is further from every sale than both 25 km and five usual radii of ten sales.
_LEAST_METRES = 25_000
_RADII = 5
_SALES_A_RADIUS = 10
_MOST_RADII_MEASURED = 2000


def market_marks(sales: pl.DataFrame, homes: pl.DataFrame, unit: float) -> Marks:
    """Flag the homes that are outside the sales' market by their type, their place or their date.

    Both frames name their columns by role, and may lack any. A home's `sale_date` is the day that it is valued at.
    """
    shared = set(sales.columns) & set(homes.columns)
    marks: Marks = {}
    if "property_type" in homes:
        marks[Flag(FlagKind.NOT_A_HOME)] = _not_homes(sales, homes["property_type"])
    if {"latitude", "longitude"} <= shared:
        marks[Flag(FlagKind.OUTSIDE_THE_MARKET)] = _outside(_coordinates(sales), _coordinates(homes), unit)
    if "sale_date" in shared and sales["sale_date"].count():
        sold = _years(sales["sale_date"].drop_nulls())
        marks |= date_marks(_years(homes["sale_date"]) - sold.max(), float(np.ptp(sold)))
    return marks


def range_marks(sales: pl.DataFrame, homes: pl.DataFrame, facts: Iterable[str]) -> Marks:
    """Flag the homes that lie below the least or above the greatest of the sales in each of these `facts`."""
    marks: Marks = {}
    for name in facts:
        outside = (homes[name] < sales[name].min()) | (homes[name] > sales[name].max())
        marks[Flag(FlagKind.OUT_OF_RANGE, name)] = outside.fill_null(False).to_numpy()
    return marks


def _not_homes(sales: pl.DataFrame, types: pl.Series) -> Bools:
    """Mark land, parking, shops and the like, unless some of the sales are of that type too."""
    if "property_type" not in sales and "living_area" not in sales:  # such sales may be of land
        return np.zeros(len(types), dtype=bool)
    sold = set(sales["property_type"].unique()) if "property_type" in sales else set()
    refused = each(types, lambda label: label not in sold and is_home(label) is False, pl.Boolean)
    return refused.fill_null(False).to_numpy()


def _outside(sales: Floats, homes: Floats, unit: float) -> Bools:
    """Mark the homes that are too far from every sale. Both arrays hold coordinates north and east, with shape (n, 2)
    and NaN where unknown.
    """
    sales = sales[np.isfinite(sales).all(axis=1)]
    located = np.isfinite(homes).all(axis=1)
    outside = np.zeros(len(homes), dtype=bool)
    if not len(sales) or not located.any():
        return outside
    plane = plane_of(sales[:, 0], sales[:, 1], unit)
    points = plane.metres(*sales.T)
    search = Neighbours(points)
    distances, _ = search.nearest(points[evenly(len(points), _MOST_RADII_MEASURED)], _SALES_A_RADIUS)
    limit = max(_LEAST_METRES, _RADII * np.quantile(distances[:, -1], 0.9))
    gaps, _ = search.nearest(plane.metres(*homes[located].T), 1)
    outside[located] = gaps[:, 0] > limit
    return outside


def _coordinates(frame: pl.DataFrame) -> Floats:
    return frame.select("latitude", "longitude").cast(pl.Float64).to_numpy()


def _years(dates: pl.Series) -> Floats:
    return dates.cast(pl.Float64).to_numpy() / DAYS_A_YEAR
