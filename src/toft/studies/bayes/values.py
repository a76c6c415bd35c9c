"""Valuing homes with a Bayesian hedonic model, through the interface that `toft.value` uses for any predictor."""

from dataclasses import dataclass
from datetime import date

import numpy as np
import polars as pl

from toft.model import Flag, FlagKind, Flags, Marks, matched_word_marks, other_unit_marks
from toft.progress import Progress
from toft.sales import Schema, money_decimals
from toft.sales.columns import with_context
from toft.sales.homes import dated, read_homes
from toft.studies.bayes.description import CLUSTERS
from toft.studies.bayes.groups import UNKNOWN
from toft.studies.bayes.hedonic import Hedonic
from toft.studies.bayes.predictors import KINDS
from toft.valuation import (
    ROWS_A_CHUNK,
    Prediction,
    Request,
    Valued,
    market_marks,
    output_columns,
    points_of,
    range_marks,
)


@dataclass(frozen=True)
class BayesPredictor:
    """Values homes by a Bayesian model. `day` is the date of the values, if neither the homes nor the user give one."""

    model: Hedonic
    schema: Schema
    day: date | None

    rows_a_chunk = ROWS_A_CHUNK

    def predict(self, cells: pl.DataFrame, request: Request, progress: Progress) -> Valued:
        homes = read_homes(cells, self.schema, **request.reading)
        prediction = self.prediction(dated(homes.frame, request.as_of), request.coverage)
        return Valued(output_columns(prediction), points_of(homes.frame), homes.notes)

    @np.errstate(over="ignore")  # an absurd fact can make a price too large for a float
    def prediction(self, homes: pl.DataFrame, coverage: float) -> Prediction:
        """Return the value, interval and flags of each home in a `Homes.frame`, from the posterior predictive."""
        days = homes["valuation_date"].fill_null(self.day) if self.day else homes["valuation_date"]
        homes = self.as_sales(with_context(homes, days, self.schema))
        predictive = self.model.predictive(homes)
        return Prediction(
            value=self.model.value(predictive),
            low=np.exp(predictive.quantile((1 - coverage) / 2)),
            high=np.exp(predictive.quantile((1 + coverage) / 2)),
            fsd=predictive.scale,
            dates=homes["sale_date"],
            flags=Flags.of(self._marks(homes), len(homes)),
            decimals=money_decimals(self.model.problem.log_price),
        )

    def as_sales(self, homes: pl.DataFrame) -> pl.DataFrame:
        """The homes as if each were sold at its `valuation_date`, or else at `day`."""
        return homes.with_columns(sale_date=pl.col("valuation_date").fill_null(pl.lit(self.day, pl.Date)))

    def _marks(self, homes: pl.DataFrame) -> Marks:
        model = self.model
        columns = [name for term in model.design.terms.values() for name in term.meta.root_names()]
        facts = [name for name in dict.fromkeys(columns) if name != "sale_date"]
        numeric = [name for name in facts if model.sales[name].dtype.is_numeric()]
        groupings = dict(zip(model.description.groupings, model.groupings, strict=False))
        has_group = {group: (groups.name(homes) != UNKNOWN).to_numpy() for group, groups in groupings.items()}

        marks: Marks = {}
        known = [homes[name].is_not_null().to_numpy() for name in facts]
        known += has_group.values()
        if known:
            marks[Flag(FlagKind.NO_USABLE_FACT)] = ~np.any(known, axis=0)
        marks |= market_marks(model.sales, homes, self.schema.plane)
        marks |= range_marks(model.sales, homes, numeric)
        for name in numeric:
            marks[Flag(FlagKind.MISSING, name)] = homes[name].is_null().to_numpy()
        if "living_area" in numeric:
            marks |= other_unit_marks(homes, self.schema)
        if "property_type" in model.sales:
            marks[Flag(FlagKind.UNSEEN, "property_type")] = self._has_unseen_type(homes).to_numpy()

        for group, groups in groupings.items():
            if group == CLUSTERS:
                marks[Flag(FlagKind.NO_COORDINATES)] = ~has_group[group]
            else:
                marks[Flag(FlagKind.MISSING, group)] = ~has_group[group]
                marks[Flag(FlagKind.UNSEEN, group)] = has_group[group] & (groups.number(homes) < 0)
        return marks | matched_word_marks(homes, self.schema)

    def _has_unseen_type(self, homes: pl.DataFrame) -> pl.Series:
        terms = self.model.design.terms
        sold = self.model.sales["property_type"].drop_nulls().unique().to_list()
        seen = homes["property_type"].is_in(sold)
        for kind in KINDS.keys() & terms.keys():  # a condo is one in any spelling
            seen |= homes.select(terms[kind]).to_series()
        return (~seen).fill_null(False)
