"""The rough model of price that every screen uses. It is quick, wild prices do not move it, and it values nothing.

A sale's *residual* is its log price less a robust regression on its facts. Its *miss* is that residual less the median
residual of its neighbours. So a miss of -0.5 means that the home sold for about 60% of what others like it nearby did.
"""

from collections.abc import Sequence

import numpy as np
import polars as pl

from toft.numerics.arrays import Bools, Floats, Ints
from toft.numerics.metres import plane_of
from toft.numerics.robust import SD_OVER_MAD, robust_fit
from toft.sales.columns import level_numbers
from toft.sales.schema import NUMBER_ROLES, PLACE_ROLES, Schema

ROLE_FACTS = ("sale_date", *NUMBER_ROLES)
MOST_FITTED = 10_000
_MOST_EXTRAS = 30
_MOST_TERMS = 150
_MOST_LEVELS = 60
"""These four bound the work of the regression, in sales, features, terms and levels of one category."""
_SALES_A_TERM = 8
_SALES_A_BEND = 150
_MOST_BENDS = 4
"""The trend in time bends once for every `_SALES_A_BEND` sales, up to this many times."""
_LEAST_OF_A_TYPE = 3
_FOLDS = 4
_NEIGHBOURS = 12
_MOST_ANCHORS = 250_000
"""In a larger file the neighbours come from a sample of this many sales, which bounds the time to index them."""
_LEAST = 10
"""With fewer located sales, coordinates are not used."""
_LEAST_IN_A_PLACE = 5
_CELLS_ACROSS = 256
"""With this many cells a side, the number of a cell fits 16 bits, which NumPy sorts in linear time."""
_POINTS_FOR_THE_MIDDLE = 2000


def number_facts(schema: Schema) -> list[str]:
    """Return the names of the date and of the facts that are numbers, with the roles first."""
    extras = sorted(name for name, kind in schema.extras.items() if kind == "number")
    return [*ROLE_FACTS, *extras[:_MOST_EXTRAS]]


def residuals(frame: pl.DataFrame, facts: Sequence[str], trusted: Ints) -> Floats:
    """Return each sale's log price, less what the `facts` and the property type explain.

    The effects are learned from the `trusted` rows, which must be in `content_order`. Where these are few, only the
    first facts are used. A fact that the frame lacks is skipped.
    """
    sample = trusted[:MOST_FITTED]
    columns: list[Floats] = [np.ones(frame.height, np.float32)]
    for name in facts:
        if name in frame and len(columns) <= np.clip(len(sample) // _SALES_A_TERM, 2, _MOST_TERMS):
            columns += _terms(frame[name], sample)
    price = np.log(frame["price"].to_numpy())
    design = np.column_stack([column[sample] for column in columns]).astype(float)
    types = np.zeros(frame.height)
    is_trusted = np.zeros(frame.height, bool)
    is_trusted[trusted] = True
    # Backfitting: the regression and the types' medians are each fitted to what the other leaves.
    for _ in range(2 if "property_type" in frame.columns else 1):
        effects = robust_fit(design, price[sample] - types[sample], ridge=2.0)
        explained = np.zeros(frame.height, np.float32)
        for effect, column in zip(effects[1:].astype(np.float32), columns[1:], strict=True):
            explained += effect * column
        left = price - effects[0] - explained
        if "property_type" in frame.columns:
            seen = pl.Series(np.where(is_trusted, left, np.nan), nan_to_null=True)
            median = pl.when(pl.col("left").count() >= _LEAST_OF_A_TYPE).then(pl.col("left").median()).otherwise(0.0)
            types = frame.select("property_type", left=seen).select(median.over("property_type")).to_series().to_numpy()
    return left - types


def _terms(column: pl.Series, sample: Ints) -> list[Floats]:
    """Return the columns of the design for one fact, scaled by the rows in `sample`.

    A category has one for each common level. A number has its standard score, logged if it is skewed, and a mark where
    it is unknown. A date also has the bends of the trend.
    """
    if column.dtype == pl.String:
        levels = level_numbers(column)
        counts = np.bincount(levels[sample])
        commonest = np.argsort(-counts, kind="stable")[:_MOST_LEVELS]
        return [(levels == level).astype(np.float32) for level in commonest if 2 <= counts[level] < len(sample)]
    values = column.cast(pl.Float32).to_numpy()  # single precision is enough, and halves the time in a large file
    known = np.isfinite(values)
    seen = values[sample][known[sample]]
    if not len(seen) or np.ptp(seen) == 0:
        return []
    if seen.min() > 0 and seen.max() > 3 * seen.min():
        values = np.log(np.maximum(values, seen.min()))
        seen = np.log(seen)
    scores = ((values - seen.mean()) / np.float32(seen.std(dtype=float))).clip(-6, 6)
    if not known.all():
        return [np.where(known, scores, 0), (~known).astype(np.float32)]
    bends = min(len(sample) // _SALES_A_BEND, _MOST_BENDS) if column.dtype == pl.Date else 0
    knots = np.quantile(scores[sample], np.arange(1, bends + 1) / (bends + 1))
    return [scores, *(np.maximum(scores - np.float32(knot), 0) for knot in knots)]


def expected_prices(frame: pl.DataFrame, facts: Sequence[str], plane: float) -> Floats:
    """Return the log price that each sale of a sample would be given by the others, from its `facts` and its point.

    The frame must be in `content_order`. The regression for a sale is fitted on the other folds. Leaving out one sale
    at a time would not do: the mean of the rest falls as a sale's own price rises, and so gives that price away.
    """
    folds = np.arange(frame.height) % _FOLDS
    left = np.empty(frame.height)
    for fold in range(_FOLDS):
        left[folds == fold] = residuals(frame, facts, np.flatnonzero(folds != fold))[folds == fold]
    every = np.ones(frame.height, bool)
    misses, _ = against_neighbours(frame.drop(PLACE_ROLES, strict=False), left, locations(frame, plane), every, every)
    return np.log(frame["price"].to_numpy()) - misses


def locations(frame: pl.DataFrame, plane: float) -> Floats:
    """Return each sale's point, shape (n, 2), in metres. NaN is unknown."""
    if "latitude" not in frame.columns or frame["latitude"].count() < _LEAST:
        return np.full((frame.height, 2), np.nan)
    north = frame["latitude"].to_numpy()
    east = frame["longitude"].to_numpy()
    sample = np.flatnonzero(np.isfinite(north))[:_POINTS_FOR_THE_MIDDLE]
    return plane_of(north[sample], east[sample], plane).metres(north, east)


def place_columns(frame: pl.DataFrame) -> list[str]:
    """Return the frame's columns of place names, from the one with the fewest places to the one with the most."""
    return sorted(
        (name for name in PLACE_ROLES if name in frame.columns),
        key=lambda name: frame[name].n_unique(),
    )


def against_neighbours(
    frame: pl.DataFrame, left: Floats, points: Floats, asked: Bools, anchors: Bools
) -> tuple[Floats, Floats]:
    """Return the miss of each `asked` sale, and the spread of its neighbours' residuals. Other sales get a miss of 0.

    The frame is in `content_order`, and `left` has its residuals. Only `anchors` serve as neighbours. A sale's
    neighbours are the nearest of its own type, or without coordinates those in the same named place.
    """
    located = np.isfinite(points[:, 0])
    middle, local = _in_places(frame, left, anchors, [] if located.all() else place_columns(frame))
    types = np.zeros(len(left))  # rare types share the code 0, and have any type for a neighbour
    if "property_type" in frame.columns:
        common = pl.len().over("property_type") > 2 * _NEIGHBOURS
        types = frame.select(pl.when(common).then(pl.col("property_type").hash()).otherwise(0)).to_series().to_numpy()
    for own in np.unique(types[asked & located]):
        from toft.numerics.nearest import Neighbours, without_own  # only coordinates need SciPy, which loads slowly

        rows = np.flatnonzero(asked & located & (types == own))
        rows = rows[_map_order(points[rows])]
        alike = located & anchors & (types == own)
        pool = np.flatnonzero(alike if own and alike.sum() > 2 * _NEIGHBOURS else located & anchors)[:_MOST_ANCHORS]
        if len(pool) < _LEAST:
            continue
        near = pool[Neighbours(points[pool]).nearest(points[rows], _NEIGHBOURS + 1)[1]]
        others = left[without_own(near, rows)]
        middle[rows] = _row_medians(others)
        local[rows] = SD_OVER_MAD * _row_medians(np.abs(others - middle[rows, None]))
    return np.where(asked, left - middle, 0.0), local


def _map_order(points: Floats) -> Ints:
    """Order the points cell by cell across the map, so that each search finds much of its tree still in the cache."""
    east, north = (
        ((axis - axis.min()) * ((_CELLS_ACROSS - 1) / (np.ptp(axis) or 1))).astype(np.uint16) for axis in points.T
    )
    return np.argsort(north * _CELLS_ACROSS + east, kind="stable")


def _row_medians(values: Floats) -> Floats:
    """Return the median of each row. Sorting short rows is several times quicker than `np.median`."""
    ordered = np.sort(values, axis=1)
    width = values.shape[1]
    return (ordered[:, (width - 1) // 2] + ordered[:, width // 2]) / 2


def _in_places(frame: pl.DataFrame, left: Floats, anchors: Bools, places: list[str]) -> tuple[Floats, Floats]:
    """Return the median and the spread of the residuals in each sale's smallest place that has enough sales."""
    middle = np.zeros(len(left))
    local = np.zeros(len(left))
    if not places:
        return middle, local
    frame = frame.select(*places, left=pl.Series(np.where(anchors, left, np.nan), nan_to_null=True))
    median = pl.col("left").median()
    for place in places:
        found = frame.select(
            (pl.col("left").count().over(place) >= _LEAST_IN_A_PLACE) & pl.col(place).is_not_null(),
            middle=median.over(place),
            local=(pl.col("left") - median).abs().median().over(place),
        )
        known, medians, deviations = (column.to_numpy() for column in found)
        middle = np.where(known, medians, middle)
        local = np.where(known, SD_OVER_MAD * deviations, local)
    return middle, local
