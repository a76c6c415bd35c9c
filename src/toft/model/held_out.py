"""Each sale's value without its own price, which sets the intervals and the accuracy that a model states.

Leaving one sale out of a finished fit is cheap, but the level's variances and robust weights have still seen its price.
That flatters a small market. It also says nothing of a home that has never sold, where every home in the sales has sold
several times. In a market of either kind, the level is estimated again in folds of whole homes.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl

from toft.model.comps import Subjects
from toft.model.core import corrected, level_and_comps
from toft.model.correction import FOLDS, folds_of
from toft.model.encode import Encoded, sale_keys
from toft.model.intervals import STATED_COVERAGE, Intervals, conformal_scores
from toft.model.level import level_without
from toft.model.model import Model
from toft.numerics.arrays import Bools, Floats, Ints, in_runs
from toft.numerics.mixed import Rows

_ENOUGH_HOMES = 1000  # leaving one sale out understates the error by 5% at 300 sales, and by less here
_ENOUGH_SOLD_ONCE = 300  # so many errors place their 90th percentile to within about a tenth
_LEAST_TO_FIT = 15  # sales
_NOTABLY_WORSE = 1.25


@dataclass(frozen=True)
class HeldOut:
    """For each sale, in log price: its `level`, that level with its `comps`, and its `value`.

    `spreads` has shape (sales, 2), before any resale factor. `resold` marks a sale that was valued with another sale
    of its home among the comps.
    """

    level: Floats
    comps: Floats
    value: Floats
    spreads: Floats
    resold: Bools

    def table(self, intervals: Intervals) -> pl.DataFrame:
        """Return these values in money, with their 90% intervals, as the table `Model.held_out`."""
        spreads = intervals.for_resales(self.spreads, self.resold)
        below, above = intervals.margins(spreads, np.zeros(len(spreads)), STATED_COVERAGE).T
        logs = {
            "level": self.level,
            "comps": self.comps,
            "value": self.value,
            "low": self.value - below,
            "high": self.value + above,
        }
        # Seven digits are more than enough, and take less room in the model's file.
        money = pl.DataFrame({name: np.exp(column) for name, column in logs.items()}).cast(pl.Float32).cast(pl.Float64)
        return money.with_columns(resold=self.resold)

    def where(self, rows: Bools, other: "HeldOut") -> "HeldOut":
        """Return a copy in which the marked rows are taken from `other`."""
        merged = {name: column.copy() for name, column in vars(self).items()}
        for name, column in merged.items():
            column[rows] = getattr(other, name)[rows]
        return HeldOut(**merged)


def calibrated(model: Model, one_out: HeldOut) -> Model:
    """Return the model with intervals and a stated accuracy that hold for homes that it never saw.

    `one_out` has the values from leaving out one sale at a time.
    """
    if model.comps.home.max() + 1 >= _ENOUGH_HOMES and (~one_out.resold).sum() >= _ENOUGH_SOLD_ONCE:
        return _with_twins_noted(model, (one_out.value - model.log_prices)[~one_out.resold])
    refitted = _in_folds(model)
    scored = np.isfinite(refitted.value)
    if not scored.any():
        return model
    never_sold = conformal_scores(model.log_prices - refitted.value, refitted.spreads)[scored]
    resold = conformal_scores(model.log_prices - one_out.value, one_out.spreads)[one_out.resold]
    intervals = model.intervals.calibrated(never_sold, resold)
    sold_once = scored & ~one_out.resold
    # Sales of one home with no parcel id may be twins in a block of flats, which are fair evidence for each other.
    held_out = one_out.where(sold_once | (scored & model.has_parcel_id), refitted)
    shifts = np.where(sold_once, refitted.value - one_out.value, 0).astype(np.float32)
    model = replace(model, intervals=intervals, held_out=held_out.table(intervals), own_sale_shifts=shifts)
    return _with_twins_noted(model, (refitted.value - model.log_prices)[scored])


def _with_twins_noted(model: Model, never_sold_errors: Floats) -> Model:
    """Add a note if the stated error is much smaller than that of a home with no earlier or identical sale."""
    median_error = float(np.median(np.abs(np.expm1(never_sold_errors))))
    if median_error < _NOTABLY_WORSE * model.to_dict()["median_error"]:
        return model
    note = (
        "Many of these sales are of homes that sold more than once, or of identical homes. "
        f"For a home with no such sale, the median error is {median_error:.1%}."
    )
    return replace(model, notes=(*model.notes, note))


def _in_folds(model: Model) -> HeldOut:
    """Value the sales as homes that never sold, each with a level that was estimated without its fold of homes.

    Only so many folds are valued as make enough homes. The rest are NaN.
    """
    sales = model.encoder.encode_sales(model.sales)
    rows = model.level.design.rows(sales)
    keys = sale_keys(model.sales)
    home = model.comps.home
    fold = folds_of(keys, home, model.settings.seed)
    # These are the prices that the level was fitted to, which are corrected for any cap or floor.
    log_price = model.comps.residuals + model.level.at(rows, model.level.masks.coarse)
    columns = np.full((len(home), 5), np.nan)
    for number in range(FOLDS):
        held = fold == number
        if len(np.unique(home[fold < number])) >= _ENOUGH_HOMES:
            break
        if not held.any() or (~held).sum() < _LEAST_TO_FIT:
            continue
        level = level_without(model.level, sales, rows, log_price, home, keys, held)
        comps = replace(model.comps, residuals=log_price - level.at(rows, level.masks.coarse))
        value = partial(_as_never_sold, replace(model, level=level, comps=comps), sales, rows, np.flatnonzero(held))
        columns[held] = in_runs(value, held.sum())
    levels, with_comps, values = columns[:, :3].T
    return HeldOut(levels, with_comps, values, columns[:, 3:], np.zeros(len(home), dtype=bool))


def _as_never_sold(model: Model, sales: Encoded, rows: Rows, held: Ints, run: slice) -> Floats:
    """Value a run of the `held` sales, with no sale of their own homes among the comps.

    Return five columns: the level, the level with its comps and the final value, all in log price, and the two spreads.
    """
    own = held[run]
    comps = model.comps
    trees = model.trees
    subjects = Subjects(comps.traits[own], comps.location_variance[own], np.full(len(own), -1), own, comps.home[own])
    price_booster = trees.price_booster if trees else None
    _, _, features = level_and_comps(
        model.level, comps, price_booster, model.settings.estimator, sales[own], rows[own], subjects, rows.__getitem__
    )
    correction, scale = corrected(features, comps, trees, trees.predictions(features, own) if trees else None)
    spreads = model.intervals.spreads(scale, features.resold, own)
    return np.column_stack([features.level, features.value, features.value + correction, spreads])
