"""One Bayesian hedonic regression, fitted to some sales: its draws, its parameters and its predictions."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from toft.labels import label
from toft.messages import Option, ToftError
from toft.numerics.arrays import Floats, Ints
from toft.numerics.hierarchical import (
    DRAWS,
    Draws,
    Drift,
    HierarchicalRegression,
    Observations,
    Predictive,
    collapsed,
    crossed,
    nuts,
    predict,
    unpooled,
)
from toft.studies.bayes.description import Specification, grouping_words, learned_priors
from toft.studies.bayes.groups import Ground, Groups, earlier_sales
from toft.studies.bayes.predictors import Predictors, years_before

MOST_EFFECTS = 10_000
MOST_NUMBERS = 200_000_000
_BASELINE_DRAWS = 800
_SAMPLERS = {"collapsed": collapsed, "nuts": nuts}
_SHARED_PARAMETERS = 50  # an allowance for those that belong to no group
_FEWEST_DF_RESID = 5
_TITLES = {
    "intercept": "Price level",
    "years_ago": "Years since the sale",
    "log_living_area": "Living area, in logs",
    "condo": "Being a condo",
    "townhouse": "Being a townhouse",
}


class Parameter(NamedTuple):
    """One parameter: its `name` in the results, its `title` on a page, and its draws, one chain after another.

    One that belongs to a group has the number of its `grouping`, and the `group`'s place among that grouping's labels.
    """

    name: str
    title: str
    draws: Floats
    grouping: int | None = None
    group: int = 0


@dataclass(frozen=True)
class SamplingSettings:
    """What every model of one run shares. Ages count back from `last_sale`, the newest in the whole file."""

    priors: Literal["learned", "published"]
    sampler: Literal["collapsed", "nuts"]
    draws: int
    clusters: int
    features: tuple[str, ...]
    seed: int
    last_sale: date | None
    plane: float


@dataclass(frozen=True, repr=False)
class Hedonic:
    """One model, fitted to the training `sales`.

    `groupings` has the first grouping and then any further ones. `drift` moves predictions from the model's straight
    line in time to the market's own path. Least squares and the published models have none.
    """

    description: Specification
    settings: SamplingSettings
    sales: pl.DataFrame
    design: Predictors
    groupings: tuple[Groups, ...]
    problem: HierarchicalRegression
    draws: Draws
    drift: Drift | None
    seconds: float

    @property
    def groups(self) -> Groups:
        """The first grouping, by which the terms in `description.vary` and the noise may differ."""
        return self.groupings[0]

    @classmethod
    def fit(cls, sales: pl.DataFrame, description: Specification, settings: SamplingSettings) -> "Hedonic":
        rng = np.random.default_rng(settings.seed)
        learned = settings.priors == "learned"
        age = years_before(settings.last_sale, sales)
        design = Predictors.learn(sales, age, settings.features, "property_type" not in description.groupings, learned)
        ground = Ground.under(sales, settings.plane)
        columns = (description.group, *description.further)
        groupings = tuple(Groups.learn(sales, column, ground, settings.clusters, rng) for column in columns)
        rows = _rows(sales, design, groupings, settings)[0]
        log_price = np.log(sales["price"].to_numpy())
        if description.noise_by_age and not np.ptp(rows.age):
            description = replace(description, noise="group" if description.noise_by_group else "constant")
        terms = len(design.names)
        problem = HierarchicalRegression(
            rows,
            log_price,
            _earlier(description, sales, rows.group, sales, rows.group),
            design.columns(description.vary),
            description.noise_by_age,
            description.noise_by_group,
            learned_priors(terms, log_price.mean()) if learned else description.published.priors(terms),
        )
        _check(problem, description, settings)
        sampler = unpooled if description.least_squares else crossed if rows.further else _SAMPLERS[settings.sampler]
        started = time.perf_counter()
        draws = sampler.sample(problem, settings.draws, rng)
        seconds = time.perf_counter() - started
        drift = None
        if learned and not description.least_squares and np.ptp(rows.age):
            sigma = draws.sigma.mean(axis=1)[rows.group if problem.noise_by_group else 0]
            drift = Drift.learn(rows.age, draws.residuals(problem), sigma * np.exp(draws.alpha.mean() * rows.age))
        return cls(description, settings, sales, design, groupings, problem, draws, drift, seconds)

    def baseline(self) -> "Hedonic":
        """Least squares on the same terms, with an intercept for each of the same groups."""
        description = self.description.baseline()
        varying = self.design.columns(description.vary)
        unlinked = np.full(self.sales.height, -1)
        rows = replace(self.problem.rows, further=())
        problem = replace(
            self.problem, rows=rows, earlier=unlinked, varying=varying, noise_by_age=False, noise_by_group=False
        )
        draws = unpooled.sample(problem, _BASELINE_DRAWS, np.random.default_rng(self.settings.seed))
        return replace(
            self, description=description, groupings=(self.groups,), problem=problem, draws=draws, drift=None
        )

    def predictive(self, homes: pl.DataFrame, used_draws: int = DRAWS) -> Predictive:
        """The distribution of each home's log price at its `sale_date`."""
        rows, fact_variance = _rows(homes, self.design, self.groupings, self.settings)
        earlier = _earlier(self.description, self.sales, self.problem.rows.group, homes, rows.group)
        predictive = predict(self.problem, self.draws, rows, earlier, fact_variance, used_draws)
        return self.drift.applied(predictive, rows.age) if self.drift else predictive

    def value(self, predictive: Predictive) -> Floats:
        """Return each home's predicted median price, or its mean price if the specification asks for that."""
        if self.description.mean_price:
            return np.exp(predictive.location + predictive.scale**2 / 2)
        return np.exp(predictive.location)

    def title(self, term: str) -> str:
        """Return a term of the design in plain words, such as "Living area, in logs"."""
        return _TITLES.get(term) or label(term.removeprefix("type="))

    def sizes(self, grouping: int = 0) -> Ints:
        """Return the number of training sales in each group of one grouping."""
        return np.bincount((self.problem.rows.group, *self.problem.rows.further)[grouping])

    def parameters(self) -> Iterator[Parameter]:
        """Yield the parameters of the whole market, and then those of each group."""
        draws = self.draws
        problem = self.problem
        names = self.design.names
        varying = [names[column] for column in problem.varying]
        further = self.description.further
        sigma, noise = ("sigma0", "Noise of the newest sales") if problem.noise_by_age else ("sigma", "Noise")
        for name, values in zip(names, draws.shared, strict=True):
            yield Parameter(name, self.title(name), values)
        if not problem.noise_by_group:
            yield Parameter(sigma, noise, draws.sigma[0])
        if len(draws.noise_pool):
            yield Parameter("typical_sigma", "Noise of a typical group", draws.noise_pool[0])
            yield Parameter("sigma_spread", "Noise: spread between groups", draws.noise_pool[1])
        if problem.noise_by_age:
            yield Parameter("alpha", "Growth of noise with a sale's age", draws.alpha)
        if problem.earlier.max() >= 0:
            yield Parameter("rho", "Correlation with the last sale", draws.rho)
        if problem.priors.learned and not self.description.least_squares:
            for name, values in zip(varying, draws.spread, strict=True):
                yield Parameter(f"spread[{name}]", f"{self.title(name)}: spread between groups", values)
            for name, values in zip(further, draws.further_spread, strict=True):
                yield Parameter(f"spread[{name}]", f"Price level: spread by {grouping_words(name)}", values)

        def of_groups(name: str, title: str, values: Floats, grouping: int = 0) -> Iterator[Parameter]:
            for group, text in enumerate(self.groupings[grouping].labels):
                yield Parameter(f"{name}[{text}]", f"{title}: {text}", values[group], grouping, group)

        for name, shared, effects in zip(varying, draws.shared[problem.varying], draws.effects, strict=True):
            yield from of_groups(name, self.title(name), shared + effects)
        if problem.noise_by_group:
            yield from of_groups(sigma, noise, draws.sigma)
        for grouping, (name, effects) in enumerate(zip(further, draws.further_effects, strict=True), 1):
            yield from of_groups(name, label(grouping_words(name)), effects, grouping)

    def coefficients(self) -> dict[str, dict[str, float]]:
        """Return the table of least squares on this model's terms and first grouping, with 95% intervals.

        It has each term, and then each group's `gap[NAME]` from the mean of the groups' intercepts.
        """
        table = unpooled.table(self.problem, 0.95)
        names = [*self.design.names, *(f"gap[{text}]" for text in self.groups.labels)]
        rows = np.column_stack(table).tolist()
        return {name: dict(zip(table._fields, row, strict=True)) for name, row in zip(names, rows, strict=False)}


def _rows(
    frame: pl.DataFrame, design: Predictors, groupings: Sequence[Groups], settings: SamplingSettings
) -> tuple[Observations, Floats]:
    age = years_before(settings.last_sale, frame)
    matrix, fact_variance = design.matrix(frame)
    ages = frame.select(age.fill_null(age.mean()).fill_null(0)).to_series().to_numpy()
    group, *further = (groups.number(frame) for groups in groupings)
    return Observations(matrix, group, ages, tuple(further)), fact_variance


def _earlier(model: Specification, sales: pl.DataFrame, sales_group: Ints, homes: pl.DataFrame, group: Ints) -> Ints:
    return earlier_sales(sales, sales_group, homes, group) if model.history else np.full(homes.height, -1)


def _check(problem: HierarchicalRegression, model: Specification, settings: SamplingSettings) -> None:
    """Raise an error for a model that is too large to sample, or that leaves no noise to measure."""
    groups = problem.rows.group.max() + 1
    further = sum(levels.max() + 1 for levels in problem.rows.further)
    effects = int(groups * (len(problem.varying) + model.noise_by_group) + further)
    if effects > MOST_EFFECTS:
        raise ToftError(
            f"Grouping by `{'` and `'.join(model.groupings)}` makes {groups + further:,} groups with {effects:,} "
            f"parameters, and the most is {MOST_EFFECTS:,}.",
            fix=(
                "Choose a column with fewer values, or vary less by it. For each home's own earlier sales, use ",
                Option("history", True),
                ".",
            ),
        )
    if (effects + _SHARED_PARAMETERS) * settings.draws > MOST_NUMBERS:
        raise ToftError(
            "That many draws will not fit in memory.",
            fix=("Use ", Option("draws", MOST_NUMBERS // (effects + _SHARED_PARAMETERS)), " or fewer."),
            field="draws",
        )
    if settings.sampler == "nuts" and model.noise_by_group and groups > nuts.MOST_NOISES:
        raise ToftError(
            Option("sampler", "nuts"),
            f" takes at most {nuts.MOST_NOISES} groups with their own noise, and `{model.group}` makes {groups:,}.",
            fix="Use the default sampler.",
            field="sampler",
        )
    within = unpooled.fit(problem)
    if within.df_resid < _FEWEST_DF_RESID:
        raise ToftError(
            f"{len(problem.log_price):,} training sales in {groups:,} groups are too few to measure the noise.",
            fix=("Choose a column with fewer values, or fewer ", Option("clusters"), "."),
            field="clusters",
        )
    if within.sse < 1e-8 * within.df_resid:
        raise ToftError(
            "The prices follow exactly from the facts and groups, so there is no noise to measure.",
            fix=(
                "Check that the price column is the sale price, and that ",
                Option("group"),
                " and ",
                Option("features"),
                " are not made from it.",
            ),
        )
