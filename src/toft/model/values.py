"""Homes' values and intervals, in money."""

from collections.abc import Callable, Mapping
from datetime import date
from typing import Any

import numpy as np
import polars as pl

from toft.model.estimate import Estimate, estimate
from toft.model.hierarchy import VILLAGE
from toft.model.model import Model
from toft.numerics.arrays import Floats, Ints
from toft.numerics.threads import cores, threads
from toft.progress import Progress, silent
from toft.sales.dates import as_date
from toft.sales.valued import check_coverage

OUTPUT = {
    **dict.fromkeys(("value", "low", "high", "fsd"), pl.Float64),
    "valuation_date": pl.Date,
    "flags": pl.String,
}
_HOMES_AT_ONCE = 2048


def dated(homes: pl.DataFrame, as_of: date | str | None) -> pl.DataFrame:
    """The homes, with `as_of` wherever they have no `valuation_date`."""
    return homes.with_columns(pl.col("valuation_date").fill_null(as_date(as_of, "--as-of"))) if as_of else homes


def in_money(model: Model, log_value: Floats, margins: Floats) -> Floats:
    """The value, low and high as rows."""
    return np.exp([log_value, log_value - margins[:, 0], log_value + margins[:, 1]]).round(model.decimals)


def value_frame(
    model: Model,
    homes: pl.DataFrame,
    *,
    as_of: date | str | None = None,
    coverage: float = 0.9,
    progress: Progress = silent,
) -> pl.DataFrame:
    """The output columns alone, for a `Homes.frame`."""
    check_coverage(coverage)
    if not len(homes):
        return pl.DataFrame(schema=OUTPUT)
    homes = dated(homes, as_of)
    values = from_estimates(model, homes, lambda found, _: value_columns(model, found, coverage), progress)
    return values.with_columns(model.dates(homes)).select(*OUTPUT)


def value_columns(model: Model, found: Estimate, coverage: float) -> dict[str, Any]:
    value, low, high = in_money(
        model, found.log_value, model.intervals.margins(found.spreads, found.unseen_variance, coverage)
    )
    fsd = model.intervals.fsd(found.spreads, found.unseen_variance).round(4) + 0 * found.log_value
    return {"value": value, "low": low, "high": high, "fsd": fsd, "flags": found.flags}


def from_estimates(
    model: Model,
    homes: pl.DataFrame,
    columns: Callable[[Estimate, Ints], Mapping[str, Any]],
    progress: Progress = silent,
) -> pl.DataFrame:
    """Some `columns` for one or more homes, in order. They come from each run's estimate and its rows of `homes`."""
    size = int(np.clip(-(-len(homes) // cores()), 256, _HOMES_AT_ONCE))
    # Homes that are valued together should lie together, so that they share neighbours and columns of the design.
    order = np.arange(len(homes))
    if len(homes) > size:
        order = np.argsort(model.encoder.places.locate(homes).places[:, VILLAGE], kind="stable")

    def run(rows: Ints) -> pl.DataFrame:
        return pl.DataFrame(columns(estimate(model, homes[rows]), rows), nan_to_null=True)

    parts: list[pl.DataFrame] = []
    model.warm()
    with threads() as apply:
        for part in apply(run, np.split(order, range(size, len(homes), size))):
            progress("Valuing", len(parts) * size / len(homes))
            parts.append(part)
    return pl.concat(parts)[np.argsort(order)]
