"""The screens that compare a sale's price with others'."""

import math
from typing import NamedTuple

import numpy as np
import polars as pl

from toft.numerics.arrays import Bools, Floats, Ints
from toft.numerics.robust import spread
from toft.sales import reasons
from toft.sales.columns import content_order
from toft.sales.columns.weighing import is_rent
from toft.sales.identity import is_shared
from toft.sales.sales import Sales
from toft.sales.schema import PLACE_ROLES
from toft.sales.screen.duplicates import has_days
from toft.sales.screen.rough_model import against_neighbours, locations, number_facts, place_columns, residuals

_COMPARED = ("price", "sale_date", "latitude", "longitude", "living_area", "property_type", *PLACE_ROLES)
"""These columns are all that is needed of a sale once its residual is known."""
_LEAST_SALES = 10
_PROBES = 2000
"""This many sales, taken at random, show how far a price usually lies from its neighbours'."""
_STANDS_OUT = math.log(1.6)
_STANDS_OUT_IF_SHARED = 0.2
"""A sale is compared with its neighbours only if its residual is beyond `_STANDS_OUT`, or beyond this where others
have the same date and price."""
_SPREADS = 4
"""An absurd price is off by more than this many times its neighbours' spread, and as many times the market's larger
misses."""
_ALWAYS_ABSURD = math.log(30)
_LEAST_OF_A_TYPE = 3
_DEED_METRES = 1500
"""Homes within this distance of their middle are in one place."""
_MOST_WORTH = 2
"""Homes that are sold together may go for half of what they would fetch one by one."""
_MOST_SHARED = 0.7
"""Where more sales than this share a date and a price with another, it is because both are rounded."""


class _Deeds(NamedTuple):
    """The sales that could be on one deed.

    Those with the same date and price have the same number in `keys`. `shared` marks each that has such a partner, and
    `near` each whose partner is close by. Without coordinates, `places` tells apart the groups in different places.
    """

    keys: Ints
    places: Ints
    shared: Bools
    near: Bools


def without_nominal(sales: Sales) -> Sales:
    """Set aside the sales at token prices, such as 1 or 100."""
    return sales.without(are_nominal(sales), reasons.NOMINAL)


def are_nominal(sales: Sales) -> pl.Series:
    """Mark the token prices. They are measured against the upper quartile, as they can be half of a recorder's file."""
    prices = sales.frame["price"]
    return prices * sales.rules.nominal_ratio < (prices.quantile(0.75) or 0)


def without_absurd(sales: Sales) -> Sales:
    """Set aside the prices that are absurd beside those of similar neighbours.

    Also set aside the homes that share one price which is far too high for each, since they were sold together.
    """
    if len(sales) < _LEAST_SALES or (sales.keeps(reasons.ABSURD) and sales.keeps(reasons.MULTI_PARCEL)):
        return sales
    order = content_order(sales.frame)
    frame = sales.frame.select(name for name in _COMPARED if name in sales.frame)[order]
    points = locations(frame, sales.schema.plane)
    deeds = possible_deeds(frame, points, are_rents=is_rent(sales.schema.roles["price"]))
    divided = sales.rows.is_in(sales.divided.implode()).to_numpy()[order]
    # The homes of a deed may be a third of a file. They would then pass for the market, and vouch for each other.
    is_first = ~deeds.shared
    is_first[deeds.shared] = pl.Series(deeds.keys[deeds.shared]).is_first_distinct().to_numpy()
    trusted = ~deeds.shared if deeds.shared.mean() < _MOST_SHARED else is_first
    residual = residuals(sales.frame, number_facts(sales.schema), order[trusted])[order]
    anchors = is_first | ~(deeds.near | (residual > _STANDS_OUT))
    probes = np.flatnonzero(anchors)[:_PROBES]
    asked = (np.abs(residual) > _STANDS_OUT) | ((deeds.near | divided) & (np.abs(residual) > _STANDS_OUT_IF_SHARED))
    asked[probes] = True
    asked[np.flatnonzero(deeds.shared)[:_PROBES]] = True
    miss, local_spread = against_neighbours(frame, residual, points, asked, anchors)
    absurd = np.abs(miss) > _limits(frame, residual, miss[probes], local_spread, sales.rules.absurd_ratio)
    bundled = _priced_as_a_whole(frame, deeds, miss, max(_STANDS_OUT, 3 * float(spread(miss[probes]))), divided)

    file_order = np.empty_like(order)
    file_order[order] = np.arange(len(order))
    absurd = (absurd & ~bundled)[file_order]
    bundled = bundled[file_order]
    kept = sales.without(bundled, reasons.MULTI_PARCEL)
    return kept.without(absurd if len(kept) == len(sales) else absurd[~bundled], reasons.ABSURD)


def _limits(frame: pl.DataFrame, residual: Floats, usual_misses: Floats, local_spread: Floats, ratio: float) -> Floats:
    """Return how far each sale's log price may lie from what its facts and its neighbours suggest."""
    # Some markets have many true prices far from their neighbours', so the limit follows the tail, not the middle.
    tail = np.quantile(np.abs(usual_misses), 0.95 if len(usual_misses) >= 200 else 0.85)
    limit = np.maximum(max(math.log(ratio), _SPREADS * tail), _SPREADS * local_spread)
    fitted = np.log(frame["price"].to_numpy()) - residual
    limit += 0.25 * np.abs(fitted - np.median(fitted))  # the rough fit is roughest for the grandest and the humblest
    if "living_area" in frame.columns:
        limit[frame["living_area"].is_null().to_numpy()] += math.log(2)
    if "property_type" in frame.columns:
        limit[frame.select(pl.len().over("property_type") < _LEAST_OF_A_TYPE).to_series().to_numpy()] = np.inf
    return np.minimum(limit, max(_ALWAYS_ABSURD, math.log(ratio)))


def _priced_as_a_whole(frame: pl.DataFrame, deeds: _Deeds, miss: Floats, bar: float, divided: Bools) -> Bools:
    """Mark the homes that share a date and a price, where that price is more than `bar` too high, in logs, for each.

    The `divided` ones share theirs with a neighbour that `where` has dropped.
    """
    bundled = divided & (miss > bar) & has_days(frame)
    if not deeds.shared.any():
        return bundled
    # Dear twins often sell for one price in one month, and seldom on one day.
    is_several = pl.len() >= (2 if has_days(frame) else 3)
    homes = pl.DataFrame({"deed": deeds.keys, "place": deeds.places, "miss": miss})
    nearly_all_too_high = (pl.col("miss").median() > bar) & (pl.col("miss").quantile(0.2) > bar / 2)
    in_one_place = (is_several & nearly_all_too_high).over("deed", "place")
    bundled[deeds.near] |= homes.filter(deeds.near).select(in_one_place).to_series().to_numpy()

    # Homes far apart share a date and a price by chance, so the price must also be about enough for all of them.
    too_high = deeds.shared & (miss > bar)
    worth = (-pl.col("miss")).exp().sum()  # as a share of the price
    scattered = (is_several & (worth < _MOST_WORTH)).over("deed")
    bundled[too_high] |= homes.filter(too_high).select(scattered).to_series().to_numpy()
    return bundled


def possible_deeds(frame: pl.DataFrame, points: Floats, are_rents: bool) -> _Deeds:
    """Group the sales that share a date and a price.

    Rents are never grouped, as many flats are let alike on one day.
    """
    nowhere = np.zeros(frame.height, np.int64)
    near = np.zeros(frame.height, bool)
    if are_rents or "sale_date" not in frame.columns:
        return _Deeds(np.arange(frame.height), nowhere, near, near)
    keys = frame.select("sale_date", "price").hash_rows()
    shared = is_shared(keys).to_numpy()
    located = np.isfinite(points[:, 0])
    if located.any():
        rows = np.flatnonzero(shared & located)
        rows = rows[np.argsort(keys.to_numpy()[rows])]  # polars is ten times as quick over groups that are sorted
        group = pl.DataFrame({"key": keys.gather(rows).set_sorted(), "x": points[rows, 0], "y": points[rows, 1]})
        close = sum((pl.col(axis) - pl.col(axis).median().over("key")) ** 2 for axis in "xy") < _DEED_METRES**2
        together = pl.col("close") & (pl.col("close").sum().over("key") > 1)
        near[rows] = group.with_columns(close=close).select(together).to_series().to_numpy()
    elif finest := place_columns(frame)[-1:]:
        places = frame.select("sale_date", "price", *finest).hash_rows()
        return _Deeds(keys.to_numpy(), places.to_numpy(), shared, is_shared(places).to_numpy())
    return _Deeds(keys.to_numpy(), nowhere, shared, near)
