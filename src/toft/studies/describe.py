"""What a model fitted, what it pooled and what it asserted, measured from the model in hand."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from toft.files import PathLike
from toft.model.design import Term
from toft.model.encoder import Encoded
from toft.model.level import Level
from toft.model.model import Model
from toft.model.settings import RUNGS, Settings
from toft.model.store import load
from toft.studies.ladders import FALSE_ALARMS, FittedLadder, fitted_ladders
from toft.tables import Result, Table

_TRUSTED, _POOLED_HARD = 2 / 3, 1 / 4  # a group's spread, as a share of the noise
_THIN = 10


@dataclass(frozen=True)
class Group:
    """Effects that share one variance: a rung's steps, a slope by type or by village, or a category's levels.

    `sd` is their spread in log points, and 0 where there are fewer than two. A slope's is for one standard deviation
    of its feature. `median_sales` and `thin` (the share with under ten) count the sales behind each effect.
    """

    name: str
    count: int
    sd: float
    against_noise: float
    median_sales: float
    thin: float

    @property
    def reading(self) -> str:
        if self.count < 2:
            return "only one" if self.count else "not used"
        ratio = self.against_noise
        return "trusted" if ratio >= _TRUSTED else "pooled hard" if ratio < _POOLED_HARD else "partly pooled"

    def to_dict(self, counted: str) -> dict[str, Any]:
        fields = {counted if name == "count" else name: value for name, value in asdict(self).items()}
        return fields | {"reading": self.reading}


@dataclass(frozen=True, repr=False)
class Description(Result):
    """The level of a model. `noise_sd` is what it leaves in a price, in log points, before the comps and trees."""

    settings: Settings
    sales: int
    design_columns: int
    noise_sd: float
    rungs: tuple[Group, ...]
    slopes: tuple[Group, ...]
    categories: tuple[Group, ...]
    ladders: tuple[FittedLadder, ...]
    notes: tuple[str, ...]

    def summary(self) -> list[Table]:
        """All the tables but the ladders' own."""
        settings = self.settings
        facts = {
            "Sales": f"{self.sales:,}",
            "Design columns": f"{self.design_columns:,}",
            "Noise": f"{self.noise_sd:.4f} log points, or {np.expm1(self.noise_sd):.1%} of the price",
            "Settings": f"{settings.places} places, {settings.ladders} ladders, {settings.estimator} estimator, "
            + ("trees" if settings.trees else "no trees"),
        }
        pooling = (
            "A group whose spread is small beside the noise is pooled hard: its members mostly follow their parent. "
            "One whose spread rivals the noise is trusted."
        )
        tables = [
            Table.facts("The price model", facts, " ".join(self.notes)),
            _groups("Places", "Rung", "Places", self.rungs, pooling),
            _groups("Slopes", "Slope", "Slopes", self.slopes, "Spreads are for one standard deviation of the feature."),
            _groups("Categories", "Column", "Levels", self.categories),
            self._orders(),
        ]
        return [table for table in tables if table.rows]

    def _orders(self) -> Table:
        rows = []
        for ladder in (ladder for ladder in self.ladders if ladder.order):
            verdict = "not contradicted"
            if found := ladder.reversal:
                cheap, dear = (found.higher, found.lower)[:: 1 if ladder.order == "rising" else -1]
                verdict = f"contradicted: “{cheap}” is worth {-np.expm1(-found.gap):.1%} less than “{dear}”"
            rows.append((ladder.name, ladder.order, verdict))
        note = (
            "An order is tested, never imposed, with the home's other facts held fixed. If all are true, the chance "
            f"that any is reported is at most {FALSE_ALARMS:.0%}."
        )
        return Table("Asserted orders", {"Ladder": "", "Order": "", "Verdict": ""}, rows, note)

    def tables(self) -> list[Table]:
        return [*self.summary(), *(ladder.table() for ladder in self.ladders)]

    def to_dict(self) -> dict[str, Any]:
        return {
            "sales": self.sales,
            "design_columns": self.design_columns,
            "noise_sd": self.noise_sd,
            "noise_percent": 100 * np.expm1(self.noise_sd),
            "settings": {name: getattr(self.settings, name) for name in ("places", "ladders", "estimator", "trees")},
            "rungs": [group.to_dict("places") for group in self.rungs],
            "slopes": [group.to_dict("slopes") for group in self.slopes],
            "categories": [group.to_dict("levels") for group in self.categories],
            "ladders": [ladder.to_dict() for ladder in self.ladders],
            "notes": self.notes,
        }


def describe(model: Model | PathLike) -> Description:
    """Measure a model: its noise, the pooling of its places and slopes, and its ladders with their asserted orders."""
    model = load(model)
    level, sales = model.level, model.encoder.encode_sales(model.sales)
    terms = {term.name: term for term in level.design.terms}
    slopes = (
        name for name, term in terms.items() if term.kind == "fact" and name.endswith((" by type", " by village"))
    )
    categories = (category.name for category in model.encoder.categories)
    return Description(
        settings=model.settings,
        sales=len(sales),
        design_columns=level.design.width,
        noise_sd=float(np.sqrt(level.noise)),
        rungs=tuple(_measure(rung, terms.get(rung), level, sales) for rung in RUNGS),
        slopes=tuple(_measure(name, terms[name], level, sales) for name in slopes),
        categories=tuple(_measure(name, terms.get(f"levels of {name}"), level, sales) for name in categories),
        ladders=fitted_ladders(level, sales),
        notes=model.notes,
    )


def _measure(name: str, term: Term | None, level: Level, sales: Encoded) -> Group:
    if term is None:
        return Group(name, 0, 0.0, 0.0, np.nan, np.nan)
    columns, loadings = term.entries(sales)
    behind = np.bincount(columns[loadings != 0], minlength=len(level.design.columns[term.name]))
    sd = float(np.sqrt(level.variances[term.name])) if len(behind) > 1 else 0.0
    ratio = sd / float(np.sqrt(level.noise))
    return Group(name, len(behind), sd, ratio, float(np.median(behind)), float(np.mean(behind < _THIN)))


def _groups(title: str, kind: str, counted: str, groups: tuple[Group, ...], note: str = "") -> Table:
    columns = {kind: "", counted: ",", "Spread": ".3f", "Against noise": ".2f", "Median sales": ",.0f"}
    rows = [
        (one.name, one.count, one.sd or None, one.against_noise or None, one.median_sales, one.thin, one.reading)
        for one in groups
    ]
    return Table(title, columns | {f"Under {_THIN} sales": ".0%", "Reading": ""}, rows, note)
