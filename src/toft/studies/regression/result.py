"""A regression, and all that was learned about it."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, ClassVar

import polars as pl

from toft.numerics.arrays import Ints
from toft.studies.regression import tables
from toft.studies.regression.checks import Influence, Pair
from toft.studies.regression.prediction import Conventions, value_homes
from toft.studies.regression.settings import Settings
from toft.studies.regression.stages import Stages
from toft.studies.regression.summary import Coefficient, Summary
from toft.studies.regression.validation import Validation
from toft.tables import Result, Table


@dataclass(frozen=True)
class Resampled:
    """A coefficient's spread over the bootstrap `draws` in which it could be estimated."""

    std_error: float
    low: float
    high: float
    draws: int


@dataclass(frozen=True, repr=False)
class Regression(Result):
    """`frame` holds the rows that were fitted, and `rows` their numbers among those read, from 0.

    `summaries` has an entry for each of `stages.equations`. `aliased` and `correlated` are of the full equation, and
    the rest is of the final one.
    """

    page: ClassVar[str] = "regression"

    settings: Settings
    stages: Stages
    summaries: Mapping[str, Summary]
    frame: pl.DataFrame
    rows: Ints
    conventions: Conventions
    left_out: Mapping[str, int]
    missing: Mapping[str, int]
    duplicates: int
    aliased: Mapping[str, Sequence[str]]
    correlated: Sequence[Pair]
    mostly_zero: Sequence[str]
    influential: Sequence[Influence]
    bootstrap: Mapping[str, Mapping[str, Resampled]]
    validation: Mapping[str, Validation]
    notes: Sequence[str]

    @property
    def formula(self) -> str:
        return str(self.stages.final)

    @property
    def summary(self) -> Summary:
        return list(self.summaries.values())[-1]

    @property
    def coefficients(self) -> Mapping[str, Coefficient]:
        return self.summary.coefficients

    @property
    def boxcox_lambda(self) -> float | None:
        return self.stages.final.scale.power if "transformed" in self.summaries else None

    @property
    def predictor_lambdas(self) -> dict[str, float]:
        encoding = self.stages.full.encoding
        learned = encoding.state.items()
        return {encoding.formula.names.written(code): state["power"] for code, state in learned if "power" in state}

    def predict(self, homes: Any, coverage: float = 0.9, **options: Any) -> Any:
        """The homes' columns, then `value`, `low` and `high` in money, and `flags`. A pandas frame gives one back.

        `value` is the median price, and the interval is for the price of one sale. `options` are for reading.
        """
        return value_homes(self.stages.final, self.frame, self.conventions, homes, coverage, **options)

    def tables(self) -> list[Table]:
        return [table for section in tables.sections(self).values() for table in section]

    def to_dict(self) -> dict[str, Any]:
        stages, terms = self.stages, self.stages.full.encoding.terms
        models = {name: self._model(name) for name in self.summaries}
        found = list(models.values())[-1] | {
            "rows_read": self.frame.height + sum(self.left_out.values()),
            "rows_used": self.frame.height,
            "left_out": self.left_out,
            "missing": self.missing,
            "duplicates": self.duplicates,
            "errors": self.settings.errors,
            "aliased": self.aliased,
            "correlated": [asdict(pair) for pair in self.correlated],
            "mostly_zero": self.mostly_zero,
            "influential": [asdict(sale) for sale in self.influential],
            "predictor_lambdas": self.predictor_lambdas,
            "models": models,
            "notes": self.notes,
        }
        if self.boxcox_lambda is not None:
            found["boxcox_lambda"] = self.boxcox_lambda
        if stages.profile:
            found["boxcox_interval"] = [stages.profile.low, stages.profile.high]
        if self.settings.select:
            found["path"] = [asdict(step) | {"term": terms[step.term].label} for step in stages.path]
        if self.bootstrap:
            found["bootstrap"] = {kind: _each(spreads) for kind, spreads in self.bootstrap.items()}
        return found | _each(self.validation)

    def _model(self, name: str) -> dict[str, Any]:
        equation, summary = self.stages.equations[name], self.summaries[name]
        return {
            "formula": str(equation),
            "coefficients": _each(summary.coefficients),
            **asdict(summary.own),
            "sigma": equation.fit.sigma,
            "df_residual": equation.fit.freedom,
            "f_statistic": summary.overall.statistic,
            "f_p_value": summary.overall.p_value,
            "vif": summary.vif,
            "terms": _each(summary.terms),
            "jarque_bera": summary.jarque_bera._asdict(),
            "breusch_pagan": summary.breusch_pagan._asdict(),
            "max_leverage": equation.fit.basis.leverage.max(),
            "max_cooks_distance": summary.max_cooks_distance,
            "money": asdict(summary.money),
        }


def _each(records: Mapping[str, Any]) -> dict[str, Any]:
    return {name: asdict(record) for name, record in records.items()}
