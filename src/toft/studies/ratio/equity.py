"""Equity: between cheap and dear homes, between places, and among like homes."""

from typing import NamedTuple

import numpy as np
import polars as pl

from toft.evaluation import FEWEST_FOR_RATIOS, group_rows, largest_first
from toft.numerics.arrays import Floats, Ints
from toft.numerics.ratios import median_interval, value_groups, value_proxy
from toft.sales import PLACE_ROLES
from toft.sales.screen import locations, place_columns
from toft.studies.extent import main_place

LIKE_ROLES = ("latitude", "longitude", *PLACE_ROLES, "property_type", "living_area", "year_built")
LEAST_ALIKE = 5

_FEWEST_FOR_DECILES = 100
_SQUARE_METRES = 1000  # the side of a square that stands for a place, where places have no names
_AREA_STEP = 1.25
_YEARS_STEP = 25
_AS_GOOD_AS_A_CUT = 0.97  # leaves room for tied prices and for a few sales in the wrong band


class Stratum(NamedTuple):
    """One tier or place: its median ratio with an interval, its COD, and the median `worth` of its homes in money.

    A home's worth is half its price and half its value.
    """

    label: str
    sales: int
    worth: float
    median_ratio: float
    low: float
    high: float
    cod: float


class LikeHomes(NamedTuple):
    """How much values and prices vary among homes that are alike.

    Each figure is the COD within a group of like homes, and the median of that over all the `groups`. The CODs are of
    value per unit of area, of price per unit of area, and of value / price.
    """

    groups: int
    sales: int
    value_cod: float
    price_cod: float
    ratio_cod: float


def tiers(value: Floats, price: Floats, confidence: float) -> tuple[Stratum, ...]:
    """Return the level of the ratios in each tenth of the homes by worth, or in each quarter if the sales are few."""
    count = 10 if len(price) >= _FEWEST_FOR_DECILES else 4
    tier = value_groups(value_proxy(value, price), count)
    groups = {str(at + 1): np.flatnonzero(tier == at) for at in np.unique(tier)}
    return _strata(value, price, groups, confidence)


def places(value: Floats, price: Floats, homes: pl.DataFrame, confidence: float) -> tuple[Stratum, ...]:
    """Return the level of the ratios in each place, the largest first. Without place names, use squares of the map."""
    column = main_place(homes)
    names = homes[column] if column else _squares(homes, 3 * _SQUARE_METRES)
    if names.drop_nulls().n_unique() < 2:
        return ()
    return _strata(value, price, largest_first(group_rows(names, most=len(names))), confidence)


def like_homes(value: Floats, price: Floats, homes: pl.DataFrame) -> LikeHomes | None:
    """Measure how much values vary among like homes, or return None if too few are alike.

    Homes are alike if they share a place, a type, a band of size and a band of age.
    """
    if "living_area" not in homes:
        return None
    area = pl.col("living_area")
    named = place_columns(homes)
    place = homes[named[-1]] if named else _squares(homes, _SQUARE_METRES)
    keys = [pl.col("place"), (area.log() / np.log(_AREA_STEP)).floor().alias("size")]
    if "property_type" in homes:
        keys.append(pl.col("property_type"))
    if "year_built" in homes:
        keys.append(pl.col("year_built") // _YEARS_STEP)

    def cod(amount: pl.Expr) -> pl.Expr:
        return 100 * (amount / amount.median() - 1).abs().mean()

    sales = homes.with_columns(value=value, price=price, place=place).filter(area > 0)
    if place.count():
        sales = sales.drop_nulls("place")
    groups = sales.group_by(keys).agg(
        sales=pl.len(),
        value_cod=cod(pl.col("value") / area),
        price_cod=cod(pl.col("price") / area),
        ratio_cod=cod(pl.col("value") / pl.col("price")),
    )
    groups = groups.filter(pl.col("sales") >= LEAST_ALIKE)
    if groups.is_empty():
        return None
    return LikeHomes(len(groups), *groups.select(pl.sum("sales"), pl.col("^.*_cod$").median()).row(0))


def is_cut_by(amounts: Floats, groups: list[Ints]) -> bool:
    """Say whether `groups`, each a list of rows, are in effect bands of `amounts`, such as cheap and dear homes.

    They are if they explain nearly as much of the variance in the amounts' ranks as true bands of the same sizes would.
    """
    if len(groups) < 2:
        return False
    ranks = pl.Series(amounts).rank().to_numpy() - (len(amounts) + 1) / 2
    sizes = np.array([len(rows) for rows in groups])
    means = np.array([ranks[rows].mean() for rows in groups])
    order = np.argsort(means)
    band_means = np.cumsum(sizes[order]) - sizes[order] / 2 - len(amounts) / 2
    return bool(sizes @ means**2 >= _AS_GOOD_AS_A_CUT * (sizes[order] @ band_means**2))


def _strata(value: Floats, price: Floats, groups: dict[str, Ints], confidence: float) -> tuple[Stratum, ...]:
    proxy = value_proxy(value, price)
    strata = []
    for label, rows in groups.items():
        ratios = value[rows] / price[rows]
        median = float(np.median(ratios))
        cod = float(100 * np.abs(ratios / median - 1).mean()) if len(rows) >= FEWEST_FOR_RATIOS else np.nan
        low, high = median_interval(ratios, confidence)
        strata.append(Stratum(label, len(rows), float(np.median(proxy[rows])), median, low, high, cod))
    return tuple(strata)


def _squares(homes: pl.DataFrame, side: float) -> pl.Series:
    """Each home's square of the map, named by how many squares it lies east and north of the middle."""
    if not {"latitude", "longitude"} <= set(homes.columns):
        return pl.repeat(None, len(homes), dtype=pl.String, eager=True)
    is_projected = 2 * (homes["latitude"].abs() > 90).sum() > homes["latitude"].count()  # and then in metres
    points = pl.DataFrame(locations(homes, is_projected), ["east", "north"], orient="row").fill_nan(None)
    steps = points.select(((pl.all() - pl.all().median()) / side).round().cast(pl.Int64))
    return steps.select(pl.format("Square {} east, {} north", "east", "north")).to_series()
