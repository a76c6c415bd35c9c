"""One home's value, with the comps and the adjustments from which it follows, under any overrides of the user's."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from toft.appraisal.adjustments import Adjustments, adjust, rate_shifts, refuse_absurd
from toft.appraisal.arguments import HOME, mistakes_in
from toft.appraisal.differences import Differences
from toft.appraisal.findings import CORRECTION, LISTED, OTHER_SALES, OWN_SALES, PULL, UNADJUSTED
from toft.appraisal.lookup import sale_id
from toft.appraisal.market import LocalIndex
from toft.appraisal.rates import LineRate, find_rates
from toft.appraisal.search import Limits, nothing_found, within_limits
from toft.appraisal.user_rates import UserRate, read_rates
from toft.messages import Option, ToftError
from toft.model import BaseEstimate, Estimate, Model, estimate, with_record
from toft.model.comps import weigh
from toft.model.encode import sale_days
from toft.numerics.arrays import Bools, Floats, Ints
from toft.numerics.money import relative_growth
from toft.options import OwnSales, Pairs
from toft.valuation import Candidates, Gaps, Pool, best_comps, find_pool, shares

_NOTABLE = 0.01  # log points


@dataclass(frozen=True)
class WeightedSales:
    """The sales that weigh on the value. Each one's residual is its log price less the level's. `added_variance` is the
    variance that comes of excluding some.
    """

    sales: Ints
    weights: Floats
    residuals: Floats
    added_variance: float

    @classmethod
    def of(cls, model: Model, estimated: Estimate, exclude: Sequence[int]) -> "WeightedSales":
        """Take the model's own weights, or work them out again if the user excluded some of its neighbours."""
        evidence = estimated.core.evidence
        present = evidence.neighbourhoods.present * ~np.isin(evidence.neighbours, exclude)
        if not present.any():
            raise ToftError(
                "Every comp is excluded, so nothing is left to value from.", fix="Exclude fewer.", field="exclude"
            )
        weighed = estimated.core.comp_weights
        if (present != evidence.neighbourhoods.present).any():
            weighed = weigh(model.settings.estimator, model.comps, replace(evidence.neighbourhoods, present=present))
        added_variance = max(float(weighed.variance[0] - estimated.core.comp_weights.variance[0]), 0)
        kept = present[0] > 0
        return cls(evidence.neighbours[0, kept], weighed.weights[0, kept], evidence.residuals[0, kept], added_variance)

    def weights_of(self, sales: Ints) -> Floats:
        """Return the weight of each of some sales, which is zero for a sale that is not among these."""
        return (sales[:, None] == self.sales) @ self.weights

    def with_sales(self, model: Model, sales: Ints) -> "WeightedSales":
        """Return these sales together with any of `sales` that are not yet among them, at no weight."""
        strangers = np.setdiff1d(sales, self.sales)
        return replace(
            self,
            sales=np.append(self.sales, strangers),
            weights=np.append(self.weights, np.zeros(len(strangers))),
            residuals=np.append(self.residuals, model.comps.residuals[strangers]),
        )

    def promoting(self, promoted: Sequence[int], count: int) -> "WeightedSales":
        """Give each `promoted` sale at least the mean weight of the best `count`, and rescale to keep the sum of the
        weights.
        """
        mean_of_best = np.sort(self.weights)[-count:].mean()
        weights = np.where(np.isin(self.sales, promoted), np.maximum(self.weights, mean_of_best), self.weights)
        return replace(self, weights=weights * self.weights.sum() / weights.sum())


def _check_choice(model: Model, estimated: Estimate, include: Sequence[int], exclude: list[int], field: str) -> None:
    """Refuse to include a sale that is also excluded, or that is the subject's own and may not count."""
    if both := set(include) & set(exclude):
        name = sale_id(min(both))
        raise ToftError(f"The sale `{name}` is both included and excluded.", fix="Choose one.", field=field)
    for sale in include:
        if model.comps.home[sale] == estimated.subject.sold.ignored_home[0]:
            raise ToftError(
                f"`{sale_id(sale)}` is the home's own sale, and those are ignored.",
                fix=("To list it, pass ", Option("own_sales", "use"), "."),
                field=field,
            )
    own_sale = estimated.core.subjects.own[0]
    if own_sale in include:
        name = sale_id(own_sale)
        raise ToftError(f"`{name}` is the very sale that is being valued, so it cannot be its comp.", field=field)


class Choices(NamedTuple):
    """How the user wants a home valued. `included` and `excluded` are rows of the sales.

    The `kept` sales have lines of the user's own. They are listed whatever the search finds, but gain no weight by it.
    `own_shift` is how far those lines move the comps' indication, and so the value, in log points.
    """

    own_sales: OwnSales
    comps: int
    limits: Limits
    included: list[int]
    excluded: list[int]
    rates: Pairs
    kept: Sequence[int] = ()
    own_shift: float = 0.0

    @property
    def named(self) -> list[int]:
        """The rows of the sales that the user's choices require the grid to list."""
        return list(dict.fromkeys([*self.included, *self.kept]))

    @property
    def overrule(self) -> bool:
        """Whether any of the user's choices changes the value."""
        return bool(self.included or self.excluded or self.rates or self.own_shift)


def require_value(estimated: BaseEstimate) -> None:
    """Raise an error that gives the reason, if the one subject of an estimate has no value."""
    if np.isnan(estimated.log_value[0]):
        reason = f"This home cannot be valued: {estimated.flags[0]}."
        raise ToftError(reason, fix="Check its place and its facts.", field=HOME)


@dataclass(frozen=True)
class Valued:
    """One home valued under the user's choices. Each property is one step from the model's estimate to the grid.

    `known` is the home as the user and its record describe it, before the model placed it or guessed any fact. The
    comps are chosen from a pool of suitable sales, which are the other homes of the `differences`.
    """

    model: Model
    choices: Choices
    known: pl.DataFrame
    estimated: Estimate

    @classmethod
    def of(cls, model: Model, choices: Choices, home: pl.DataFrame) -> "Valued":
        estimated = estimate(model, home, choices.own_sales)
        require_value(estimated)
        _check_choice(model, estimated, choices.included, choices.excluded, "include")
        _check_choice(model, estimated, choices.kept, [], "adjust")
        return cls(model, choices, with_record(model, home, estimated.subject.sold.record), estimated)

    @cached_property
    def guessed(self) -> list[str]:
        """The facts that neither the user nor a record gave."""
        facts = self.model.schema.own_facts
        if self.model.record.terms:
            facts.append("remarks")
        return [name for name in facts if not self.known[name].count()]

    @cached_property
    def is_own(self) -> Bools:
        """Whether each of the model's sales is one of the subject's own."""
        return self.estimated.subject.sold.are_own(self.model, np.arange(len(self.model.sales))[None])[0]

    @cached_property
    def gaps(self) -> Gaps:
        return Gaps.around(self.model, self.estimated.subject, self.model.derived(Candidates.sales))

    @property
    def index(self) -> LocalIndex:
        return LocalIndex(self.model, self.estimated)

    @cached_property
    def _best(self) -> Ints:
        """The rows of the sales that `toft value --explain` would name as this home's best comps."""
        return best_comps(self.model, self.estimated)[0]

    @cached_property
    def _found(self) -> Ints:
        allowed = within_limits(self.gaps, self.choices.limits) & ~self.is_own
        allowed[self.choices.excluded] = False
        if not allowed.any():
            raise nothing_found(self.choices.limits)
        return find_pool(self.model, self.gaps, allowed, self.choices.comps, self._best)

    @cached_property
    def _pool(self) -> Ints:
        """The sales that the search found, and then any others that the user named."""
        return np.append(self._found, np.setdiff1d(self.choices.named, self._found)).astype(np.int64)

    @cached_property
    def differences(self) -> Differences:
        return self._differences_of(self._pool)

    def _differences_of(self, sales: Ints) -> Differences:
        sold = self.model.sales[sales]
        return Differences.between(self.model, self.estimated, sold, sale_days(sold), self.guessed)

    @cached_property
    def _rises(self) -> Floats:
        """The market's change since each sale of the pool, in log points. It is rounded to a tenth of a percent, so
        that the percentage shown is the one applied.
        """
        return np.log1p(np.expm1(self.index.rises(self.differences.agreed_days[1:])).round(3))

    @cached_property
    def rates(self) -> list[LineRate]:
        prices = self.differences.net_prices * np.exp(self._rises)
        return find_rates(self.differences, float(np.exp(self.estimated.log_value[0])), prices)

    @cached_property
    def user_rates(self) -> list[UserRate]:
        differences = self.differences
        with mistakes_in("rate"):
            return read_rates(self.choices.rates, differences)

    @cached_property
    def _neighbours(self) -> WeightedSales:
        return WeightedSales.of(self.model, self.estimated, self.choices.excluded)

    @cached_property
    def chosen(self) -> Ints:
        """The sales that the search chooses to list, with the best first.

        The user's rates play no part in the choice.
        """
        found = self._found
        adjustments = adjust(self.differences, self._rises, self.rates).take(np.arange(len(found)))
        pool = Pool(
            gaps=self.gaps[found],
            is_best=np.isin(found, self._best),
            gross=adjustments.gross,
            weights=self._neighbours.weights_of(found),
            strays=np.log(adjustments.adjusted_prices) - self._log_value_from(self._neighbours),
        )
        return found[pool.choose(self.choices.comps)]

    @cached_property
    def _listed_sales(self) -> Ints:
        named = self.choices.named
        others = [sale for sale in self.chosen if sale not in named]
        listed = [*named, *others][: max(self.choices.comps, len(named))]
        # A comp keeps its place when it gains a line of the user's, so that its number does not change.
        order = [*self.choices.included, *self.chosen, *self.choices.kept]
        return np.array(sorted(listed, key=order.index))

    @cached_property
    def weighted(self) -> WeightedSales:
        """The model's neighbours and the listed comps, with their weights after the user's choice of sales and
        rates.
        """
        weighted = self._neighbours.with_sales(self.model, self._listed_sales)
        if promoted := [sale for sale in self.choices.included if sale not in self.chosen]:
            weighted = weighted.promoting(promoted, self.choices.comps)
        if self.user_rates:  # they apply to the unlisted neighbours too, or those would undo them
            shifts = rate_shifts(weighted.sales, self._differences_of(weighted.sales), self.user_rates)
            weighted = replace(weighted, residuals=weighted.residuals + shifts)
        return weighted

    @cached_property
    def listed(self) -> Ints:
        """The positions, among the candidate comps, of those that the grid lists, the most heavily weighted first."""
        sales = self._listed_sales
        sales = sales[np.argsort(-np.maximum(self.weighted.weights_of(sales), 0), kind="stable")]
        return (sales[:, None] == self._pool).argmax(axis=1)

    @property
    def comps(self) -> Ints:
        """The comps' rows of the model's sales."""
        return self._pool[self.listed]

    @cached_property
    def shares(self) -> Floats:
        return shares(self.weighted.weights_of(self.comps))

    @property
    def listed_weight(self) -> float:
        """The listed comps' share of all the positive weight in the value."""
        positive = np.maximum(self.weighted.weights, 0) + 1e-15
        return float(positive[np.isin(self.weighted.sales, self.comps)].sum() / positive.sum())

    @cached_property
    def adjustments(self) -> Adjustments:
        """The adjustments of the listed comps, before any lines of the user's own."""
        adjustments = adjust(self.differences, self._rises, self.rates, self.user_rates).take(self.listed)
        if self.user_rates:
            refuse_absurd(self.comps, adjustments.prices, adjustments.adjusted_prices)
        return adjustments

    @cached_property
    def reconciliation(self) -> dict[str, float]:
        """The steps from the listed comps to the value, by name. They add up to the log of the value.

        The first is the log of the weighted mean of the listed comps' adjusted prices.
        """
        estimated = self.estimated
        weighted = self.weighted
        indication = self.shares @ np.log(self.adjustments.adjusted_prices)
        # What the listed comps indicate to the model, which adjusts for every difference, less the subject's level.
        listed_mean = self.shares @ ((self.comps[:, None] == weighted.sales) @ weighted.residuals)
        added = weighted.weights * (weighted.residuals - listed_mean)
        is_own = self.is_own[weighted.sales]
        return {
            LISTED: indication + self.choices.own_shift,
            UNADJUSTED: estimated.core.evidence.level[0] + estimated.shift[0] + listed_mean - indication,
            OWN_SALES: added[is_own].sum(),
            OTHER_SALES: added[~is_own].sum(),
            PULL: (weighted.weights.sum() - 1) * listed_mean,
            CORRECTION: estimated.core.correction[0],
        }

    @property
    def unadjusted(self) -> tuple[str, ...]:
        """Name the one or two lines or allowances that make up most of the step for what the grid does not adjust."""
        step = self.reconciliation[UNADJUSTED]
        if abs(step) < _NOTABLE:
            return ()
        adjustments = self.adjustments
        # Over the logarithmic mean of a comp's two prices, the lines' money becomes log points that add up.
        mean_prices = adjustments.prices * relative_growth(np.log(adjustments.adjusted_prices / adjustments.prices))
        direction = np.sign(step)
        overruled = {rate.line for rate in self.user_rates}
        left = {
            line: direction * self.shares @ (logs[self.listed] - adjustments.lines[line] / mean_prices)
            for line, logs in self.differences.logs.items()
            if line not in overruled
        }
        for name, allowance in self.estimated.allowances.items():
            left[name] = direction * np.sum(allowance.shift)
        model = self.model
        comps_values = np.log(model.held_out["value"].to_numpy()[self.comps])
        from_floor, from_cap = self.shares @ model.encoder.price_limits.biases(comps_values, model.level.noise)
        left["the limit on the sales' prices"] = direction * (from_cap - from_floor)
        least = max(_NOTABLE, abs(step) / 4)
        return tuple(line for line in sorted(left, key=lambda line: -left[line])[:2] if left[line] > least)

    def _log_value_from(self, weighted: WeightedSales) -> Floats:
        core = self.estimated.core
        return core.evidence.level + weighted.weights @ weighted.residuals + core.correction + self.estimated.shift

    @property
    def log_value(self) -> Floats:
        """The log of the value after the user's overrides, with shape (1,)."""
        if not self.choices.overrule:
            return self.estimated.log_value
        return self._log_value_from(self.weighted) + self.choices.own_shift

    @property
    def value(self) -> float:
        return np.exp(self.log_value).round(self.model.decimals).item()
