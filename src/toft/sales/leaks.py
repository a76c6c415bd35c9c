"""Columns that give the price away, found by how well they predict it."""

import numpy as np
import polars as pl

from toft.numerics.arrays import Floats
from toft.numerics.robust import robust_fit, spread
from toft.sales.expected import content_order
from toft.sales.sales import Sales

_SAMPLE = 4000
_LEAST = 20


def find_leaks(sales: Sales) -> list[str]:
    """The extras that track the price, alone or with the area, more closely than any fact about a home does."""
    tested = {
        name: kind for name, kind in sales.schema.extras.items() if kind != "tokens" and name not in sales.options.use
    }
    if not tested or len(sales) < _LEAST:
        return []
    frame = sales.frame[content_order(sales.frame, 25 * _SAMPLE)]
    found = []
    for name, kind in tested.items():
        known = frame[frame[name].is_not_null().arg_true().head(_SAMPLE)]
        if known.height >= _LEAST and (_is_banded(known, name) or (kind == "number" and _tracks_price(known, name))):
            found.append(name)
    return found


def _is_banded(frame: pl.DataFrame, name: str) -> bool:
    """Whether a column's few levels cut the prices into bands that do not overlap."""
    if not 2 <= frame[name].n_unique() <= min(frame.height / 10, frame["price"].n_unique() / 3):
        return False
    price = pl.col("price")
    bands = (
        frame.group_by(level=name)
        .agg(low=price.quantile(0.01), high=price.quantile(0.99), sales=pl.len())
        .sort("low", "high")
    )
    low, high = bands["low"].to_numpy(), bands["high"].to_numpy()
    touching = np.all(low[1:] < 1.1 * high[:-1]) or bands.height > 3
    return bool(
        np.all(low[1:] >= high[:-1])
        and touching
        and np.sort(bands["sales"].to_numpy())[-2] >= max(10, frame.height / 20)
    )


def _unexplained(first: Floats, second: Floats) -> float:
    """The share of the variance of one's ranks that the other's leave."""
    ranks = [pl.Series(one).rank().to_numpy() for one in (first, second)]
    return 1.0 if min(np.ptp(one) for one in ranks) == 0 else float(1 - np.corrcoef(np.array(ranks))[0, 1] ** 2)


def _tracks_price(frame: pl.DataFrame, name: str) -> bool:
    frame = frame.filter(pl.col(name) != 0)
    if "living_area" in frame.columns and 2 * frame["living_area"].count() > frame.height:
        frame = frame.drop_nulls("living_area")
        area = np.log(frame["living_area"].to_numpy())
    else:
        area = np.zeros(frame.height)
    if frame.height < _LEAST or frame[name].n_unique() < 10:
        return False
    price, values = np.log(frame["price"].to_numpy()), frame[name].to_numpy()
    # In any shape: the column puts prices, or prices per area, in order, far better than the area does.
    for target in (price, price - area):
        if _unexplained(values, target) < 0.03 * _unexplained(area, target):
            return True
    if np.mean(values > 0) < 0.95:
        return False
    # Or in proportion, as an estimate or a tax is: double it and the price doubles.
    days = np.zeros(frame.height)
    if "sale_date" in frame.columns:
        days = frame["sale_date"].cast(pl.Float64).fill_null(strategy="mean").fill_null(0).to_numpy()
    base = np.column_stack([np.ones(len(area)), area - area.mean(), (days - days.mean()) / 365])[values > 0]
    price, logs = price[values > 0], np.log(values[values > 0])
    design = np.column_stack([base, logs - logs.mean()])
    effects = robust_fit(design, price)
    if not 0.7 < effects[-1] < 1.3:
        return False
    with_it, without = spread(price - design @ effects), spread(price - base @ robust_fit(base, price))
    return bool(with_it < (0.6 if len(price) >= 100 else 0.4) * without)
