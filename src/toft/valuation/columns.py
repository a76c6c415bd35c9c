"""The output columns. To add one, name it in `OUTPUT` and compute it in `output_columns`."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from toft.model import SEPARATOR, BaseEstimate, Flag, Flags, Model
from toft.numerics.arrays import Floats
from toft.sales.parse import without

OUTPUT = pl.Schema(
    {
        "value": pl.Float64(),
        "low": pl.Float64(),
        "high": pl.Float64(),
        "fsd": pl.Float64(),
        "valuation_date": pl.Date(),
        "flags": pl.List(pl.String),
    }
)
"""In order. Each home has a list of flags until the last step, `as_shown`."""
LAND = pl.Schema({"land_value": pl.Float64(), "building_value": pl.Float64()})
"""These follow, if the user asks for them."""

MODEL_ID = "model_id"
"""The identity of the model that gave each value. It comes last, where it is asked for."""
PROPERTY = "property of several buildings"
MARKET = "name of the market"
"""Columns that a predictor may add for the later steps. They are never shown."""

FSD_DECIMALS = 4


@dataclass(frozen=True)
class Prediction:
    """What a predictor says of some homes, before rounding.

    `value`, `low` and `high` are money, to be shown with `decimals`. `value` is NaN for a home that has none. `fsd` is
    half the width, in log points, of the interval that holds 68% of prices.
    """

    value: Floats
    low: Floats
    high: Floats
    fsd: Floats
    dates: pl.Series
    flags: Flags
    decimals: int


def output_columns(prediction: Prediction) -> pl.DataFrame:
    """Round a prediction into the `OUTPUT` columns. A home with no value, or with a flag that refuses one, gets no
    other figure either.
    """
    blank = np.isnan(prediction.value) | prediction.flags.refused

    def figure(numbers: Floats, decimals: int) -> Floats:
        return np.where(blank, np.nan, numbers.round(decimals))

    columns = {
        "value": figure(prediction.value, prediction.decimals),
        "low": figure(prediction.low, prediction.decimals),
        "high": figure(prediction.high, prediction.decimals),
        "fsd": figure(prediction.fsd, FSD_DECIMALS),
        "valuation_date": prediction.dates,
        "flags": prediction.flags.lists(),
    }
    return pl.DataFrame(columns, schema=OUTPUT, nan_to_null=True)


def in_money(model: Model, log_value: Floats, margins: Floats) -> Floats:
    """Return the rounded value, low and high, with shape (3, homes). `margins` are the log distances down and up."""
    return _interval(log_value, margins).round(model.decimals)


def estimate_columns(model: Model, estimate: BaseEstimate, dates: pl.Series, coverage: float) -> pl.DataFrame:
    """Return the `OUTPUT` columns for the homes of one estimate, which were valued at `dates`."""
    value, low, high = _interval(estimate.log_value, estimate.margins(coverage))
    return output_columns(Prediction(value, low, high, estimate.fsd, dates, estimate.flags, model.decimals))


def _interval(log_value: Floats, margins: Floats) -> Floats:
    return np.exp([log_value, log_value - margins[:, 0], log_value + margins[:, 1]])


def without_values(homes: int, flag: str) -> pl.DataFrame:
    """Return empty `OUTPUT` columns for a number of homes that no predictor saw, with the `flag` that says why."""
    return pl.DataFrame(schema=OUTPUT).clear(homes).with_columns(flags=pl.lit([flag], OUTPUT["flags"]))


def with_flag(values: pl.DataFrame, flag: Flag, marked: pl.Series) -> pl.DataFrame:
    """Return the values with one more flag on the `marked` homes."""
    if not marked.any():
        return values
    flags = pl.col("flags")
    return values.with_columns(pl.when(marked).then(flags.list.concat(pl.lit(flag.text))).otherwise(flags))


def as_shown(values: pl.DataFrame, names_the_model: bool = False) -> pl.DataFrame:
    """Return the columns that the user sees, with each home's flags joined into one text."""
    shown = without(values, [PROPERTY, MARKET, MODEL_ID]).with_columns(values["flags"].list.join(SEPARATOR))
    return shown.with_columns(values[MODEL_ID]) if names_the_model else shown
