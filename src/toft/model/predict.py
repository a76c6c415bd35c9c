"""Valuing: each row becomes a subject, the core values it as it did the sales, and the allowances are added."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import polars as pl

from toft.model.allowances import OF_A_HOME, wordless_values
from toft.model.core import core_values
from toft.model.estimates import Estimate
from toft.model.model import Model
from toft.model.places import VILLAGE
from toft.model.subject import place, subject_homes
from toft.model.vacant_lots import LotEstimate, are_vacant, estimate_lots
from toft.numerics.arrays import Ints
from toft.numerics.threads import cores, threads
from toft.options import OwnSales
from toft.progress import Progress, silent
from toft.sales.columns import with_context

_HOMES_AT_ONCE = 4096  # bounds the memory that a thread needs
_VILLAGES_AT_ONCE = 400  # the work on each home grows with the number of places that its run spans
_FEWEST_AT_ONCE = 256  # a smaller run is not worth a thread of its own


def estimate(model: Model, homes: pl.DataFrame, own_sales: OwnSales = "auto") -> Estimate:
    """Value up to a few thousand homes, and keep every step. `homes` is the frame that `read_homes` gives."""
    subject = subject_homes(model, _in_context(model, homes), own_sales)
    core = core_values(model, subject)
    found = Estimate(subject, core, model.intervals, wordless=wordless_values(model, subject) or core)
    return found.allowing_for(model, OF_A_HOME)


def _in_context(model: Model, homes: pl.DataFrame) -> pl.DataFrame:
    """Place the homes, and give them the facts that follow from their places and dates, such as a distance."""
    return with_context(place(model, homes), model.dates(homes), model.schema)


def from_estimates(
    model: Model,
    homes: pl.DataFrame,
    columns: Callable[[Any, Ints], Mapping[str, Any]],
    progress: Progress = silent,
    own_sales: OwnSales = "auto",
) -> pl.DataFrame:
    """Value any number of homes, a run at a time on each core, and return a table with a row for each, in order.

    `columns` makes the table's columns from a run's estimate and that run's row numbers in `homes`. The estimate is a
    `LotEstimate` for a run of vacant lots, and otherwise an `Estimate`.
    """
    homes = _in_context(model, homes)  # all at once, which is quicker than run by run
    is_lot = are_vacant(model.schema, homes)
    if is_lot.any() and not model.land:
        is_lot[:] = False  # they are refused as not being homes
    runs = [*_runs(model, homes, np.flatnonzero(~is_lot)), *_runs(model, homes, np.flatnonzero(is_lot))]

    def value_run(rows: Ints) -> pl.DataFrame:
        predictor: Callable[..., Estimate | LotEstimate] = estimate_lots if is_lot[rows[0]] else estimate
        run = homes if len(runs) == 1 else homes[rows]
        return pl.DataFrame(columns(predictor(model, run, own_sales), rows), nan_to_null=True)

    if len(runs) == 1:  # it has every home, in order
        with threads():
            return value_run(runs[0])

    parts: list[pl.DataFrame] = []
    model.warm()
    with threads() as apply:
        for part in apply(value_run, runs):
            progress("Valuing", len(parts) / len(runs))
            parts.append(part)
    return pl.concat(parts, how="vertical_relaxed")[np.argsort(np.concatenate(runs))]


def _runs(model: Model, homes: pl.DataFrame, rows: Ints) -> list[Ints]:
    """Cut some rows into runs, as many for each thread. The homes of a run lie together, so they share their comps."""
    if not len(rows):
        return []
    count = cores() * math.ceil(len(rows) / (cores() * _HOMES_AT_ONCE))
    size = max(math.ceil(len(rows) / count), _FEWEST_AT_ONCE)
    if len(rows) > size:
        village = model.encoder.places.locate(homes).places[rows, VILLAGE]
        rows = rows[np.argsort(village, kind="stable")]
        size = min(size, max(len(rows) * _VILLAGES_AT_ONCE // len(np.unique(village)), _FEWEST_AT_ONCE))
    return np.split(rows, range(size, len(rows), size))
