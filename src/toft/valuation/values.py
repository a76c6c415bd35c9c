"""The valuation model as a predictor, which turns its log values and margins into money."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from toft.model import Estimate, LotEstimate, Model, from_estimates
from toft.numerics.arrays import Ints
from toft.options import ValueOptions
from toft.progress import Progress, silent
from toft.sales import check_coverage, numbers
from toft.sales.homes import dated, read_homes
from toft.sales.parse import without
from toft.valuation.batches import check_batch
from toft.valuation.buildings import Buildings
from toft.valuation.columns import LAND, MODEL_ID, OUTPUT, as_shown, estimate_columns
from toft.valuation.explanation import Explainer
from toft.valuation.land import check_land, unvalued_lots, with_split
from toft.valuation.likely_prices import LIKELY, likely_prices, why_no_likely_price
from toft.valuation.predictor import ROWS_A_CHUNK, Request, Valued, points_of


@dataclass(frozen=True)
class ModelPredictor:
    """A fitted model as a `Predictor`."""

    model: Model

    @property
    def rows_a_chunk(self) -> int:
        return ROWS_A_CHUNK

    def predict(self, cells: pl.DataFrame, request: Request, progress: Progress = silent) -> Valued:
        homes = read_homes(cells, self.model.schema, **request.reading)
        if request.check_batch:
            check_batch(self.model, homes.frame)
        buildings = Buildings.apart(homes)
        if request.add_buildings:
            buildings = Buildings.find(
                homes, cells, self.model.schema, request.options, request.own_sales != "neighbour"
            )
        frame = dated(buildings.homes.frame, request.as_of)
        # Every chunk of a file must get the same columns, so the headers decide and not the cells.
        values = _values(self.model, frame, request, progress, homes.may_ask)
        points = points_of(values)
        values = buildings.shown(without(values, points.columns)).with_columns(
            pl.lit(self.model.identity).alias(MODEL_ID)
        )
        notes = [*buildings.notes(), *unvalued_lots(self.model, frame)]
        if (why_not := why_no_likely_price(self.model)) and _has_listings(frame):
            notes.append(why_not)
        return Valued(values, points, tuple(notes))


def value_frame(model: Model, homes: pl.DataFrame, **options: Any) -> pl.DataFrame:
    """Return the output columns alone for homes that have been read: a `Homes.frame`. `options` are `ValueOptions`."""
    asked = ValueOptions(**options)
    check_coverage(asked.coverage)
    if asked.land:
        check_land(model)
    if not asked.own_dates:
        homes = homes.with_columns(valuation_date=pl.lit(None, pl.Date))
    values = _values(model, dated(homes, asked.as_of), asked, silent, with_likely_prices=_has_listings(homes))
    return as_shown(without(values, points_of(values).columns))


def _has_listings(homes: pl.DataFrame) -> bool:
    """Say whether any home has an asking price and has not sold."""
    asking, paid = numbers(homes, ["asking_price", "price"]).T
    return bool((np.isfinite(asking) & np.isnan(paid)).any())


def _values(
    model: Model, homes: pl.DataFrame, asked: ValueOptions, progress: Progress, with_likely_prices: bool
) -> pl.DataFrame:
    """Return the `OUTPUT` columns, any split or explanation, and the point at which each home was valued."""
    explainer = Explainer.of(model) if asked.explain else None
    likely = LIKELY if with_likely_prices and model.asking_prices else {}
    if homes.is_empty():
        explanation = explainer.no_rows().schema if explainer else {}
        return pl.DataFrame(
            schema={**OUTPUT, **likely, **(LAND if asked.land else {}), **explanation, **points_of(homes).schema}
        )
    dates = model.dates(homes)

    def columns(estimate: Estimate | LotEstimate, rows: Ints) -> dict[str, pl.Series]:
        values = estimate_columns(model, estimate, dates[rows], asked.coverage)
        if likely:
            values = values.hstack(likely_prices(model, homes[rows], estimate, asked.coverage))
        if asked.land:
            values = with_split(model, estimate, values)
        if explainer:
            values = values.hstack(explainer.columns(estimate, values["value"]))
        return values.to_dict() | points_of(estimate.subject.frame).to_dict()

    return from_estimates(model, homes, columns, progress, asked.own_sales)
