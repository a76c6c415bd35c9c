"""Choosing the comps to show, as a reviewer would judge them: of the subject's type, recent, near and of its size.

Each of distance, age and size has a first limit and wider ones. A sale costs more for each limit that it passes, so a
search widens a step at a time, and only as far as it must. `best_comps` takes the cheapest three for each of many
homes, for an explanation. `find_pool` and `Pool.choose` make a whole grid for one home, for an appraisal.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from math import inf
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from toft.model import Estimate, Model
from toft.model.subject import SubjectHomes
from toft.numerics.arrays import Bools, Floats, Ints, take
from toft.numerics.nearest import Neighbours
from toft.sales import UNSEEN, codes, column_numbers, numbers
from toft.sales.parse import DAYS_A_YEAR

METRES = {"mi": 1609.344, "km": 1000.0}
NEAR = {"mi": 1.0, "km": 1.5}
DAYS_A_MONTH = DAYS_A_YEAR / 12
TYPE = "property_type"

BEST_COMPS = 3
_SEARCHED = 16  # sales besides the model's own neighbours, which are often too old for a reviewer
_DAYS_BACK = 90  # the search is centred this far before the valuation date, since later sales suit less
_TYPES_APART = 100.0
_ENOUGH = 6  # where this many sales lie within some limits, no comp is taken from beyond them
_NEEDLESS_WIDENING_COST = 10

# What the faults of a whole grid cost, in the same units, where one step wider costs 2 to 3.5.
_FEW_RECENT_COST = 12  # for each recent sale that is lacking: worth a few steps in distance
_VALUE_OUTSIDE_COST = 12
_SIZE_OUTSIDE_COST = 1.5  # less than a step, so the search never widens for this alone
_GAP_COST = 40  # for a whole log point between the comps' indication and the value, so 5% costs a step
_FREE_GAP = 0.015
_BEST_GAIN = 1.5  # for one of the `best_comps`. With this, 98% of those are listed, and the rest mend a grid's fault

LEAST_COMPS = 3  # a reviewer expects this many comps, and this many from the last year
POOL = 24  # candidates from which a grid is chosen, at least; more found no better grids
_SHORTLIST = 10 * POOL


class Widening(NamedTuple):
    """Some limits from narrow to wide, and the cost of passing each. A cost of one is about that of a mile, a year, or
    25% of living area.
    """

    limits: tuple[float, ...]
    step_cost: float

    def steps(self, gaps: Floats) -> Ints:
        """Count the limits that each gap passes."""
        return np.array([gaps > limit for limit in self.limits]).sum(axis=0, dtype=np.int8)

    def step_costs(self, gaps: Floats) -> Floats:
        return self.step_cost * self.steps(gaps)

    def gradual_costs(self, gaps: Floats) -> Floats:
        return np.log1p(np.minimum(gaps / self.limits[0], 1e3))

    def reached(self, gaps: Floats) -> float:
        """Return the narrowest limit that holds all the gaps, or infinity if none does."""
        return (*self.limits, inf)[self.steps(gaps).max()]


# A reviewer minds an older sale less than a further one, and one of another size most.
DISTANCE = Widening((1, 2, 5), 2.5)  # in units of what counts as near
MONTHS = Widening((12, 24, 36), 2.0)
SIZE = Widening((0.25, 0.5), 3.5)
_OTHER_TYPE_COST = 100

_STRAY_COST = 15  # for each log point by which one comp's adjusted price strays too far: a reviewer would strike it
_FREE_STRAY = 0.15
_GROSS_COST = 4  # adjustments of a quarter of the price cost as much as a mile
_WEIGHT_GAIN = 5  # the model's own best comp, with a fifth of the weight, may be a mile further
_NEIGHBOUR_GAIN = 1  # for any sale that weighs on the value: less than a step, so it never widens the search alone


def distance_unit(model: Model) -> str:
    """Return the unit in which to show distances: miles where areas are in square feet, and otherwise kilometres."""
    return "mi" if model.schema.area_unit == "sqft" else "km"


def _near_metres(model: Model) -> float:
    """Return the distance that counts as near in this market."""
    unit = distance_unit(model)
    return NEAR[unit] * METRES[unit]


@dataclass(frozen=True)
class Candidates:
    """Homes that might be comps: their facts, their points in metres or NaN, and their days from 1970-01-01."""

    frame: pl.DataFrame
    points: Floats
    days: Floats

    @classmethod
    def sales(cls, model: Model) -> "Candidates":
        is_unplaced = np.isnan(column_numbers(model.sales, "latitude"))[:, None]
        return cls(
            model.sales, np.where(is_unplaced, np.nan, model.comps.points), column_numbers(model.sales, "sale_date")
        )

    @cached_property
    def types(self) -> Ints:
        return _hashes(self.frame[TYPE])


@dataclass(frozen=True)
class Gaps:
    """How far some candidates are from their subjects, by each test that a reviewer applies.

    Every array has shape (subjects, candidates), or (candidates,) for a single subject.

    Attributes:
        metres: The distance, or NaN if the subject has no point.
        distance: The distance in units of what counts as near. Without a point, it comes from the names of places.
        days_before: The days from the candidate's date to the valuation date.
        months: The age of the sale, counted from the last sale if the valuation date is later than that.
        size: The difference in living area, as a signed share of the subject's.
        other_type: Whether the candidate is of another property type.
    """

    metres: Floats
    distance: Floats
    days_before: Floats
    months: Floats
    size: Floats
    other_type: Bools

    @classmethod
    def of(cls, model: Model, subjects: SubjectHomes, candidates: Candidates, rows: Ints) -> "Gaps":
        """Measure the gaps from each subject to its own `rows` of the candidates."""
        frame = subjects.frame
        others = candidates.frame
        metres = _metres_away(subjects, candidates, rows)
        distance = metres / _near_metres(model)
        if len(by_names := np.flatnonzero(~subjects.has_point)):
            distance[by_names] = _distance_by_names(model, frame[by_names], others, rows[by_names])

        sold = candidates.days
        days = subjects.encoded.days[:, None]
        months = np.nan_to_num(np.minimum(days, sold.max()) - sold[rows]) / DAYS_A_MONTH
        # A sale after the valuation date is taken only as readily as one of the year before last.
        months = np.where(months < 0, MONTHS.limits[0] - months, months)

        area = numbers(frame, ["living_area"])
        size = np.nan_to_num(column_numbers(others, "living_area")[rows] / area - 1, nan=inf)
        other_type = np.zeros(rows.shape, dtype=bool)
        if TYPE in model.sales:
            other_type = candidates.types[rows] != _hashes(frame[TYPE])[:, None]
        days_before = np.nan_to_num(days - sold[rows])
        return cls(metres, distance, days_before, months, np.where(np.isfinite(area), size, 0), other_type)

    @classmethod
    def around(cls, model: Model, subject: SubjectHomes, candidates: Candidates) -> "Gaps":
        """Measure the gaps from one subject to every candidate.

        If the subject's type is unknown, it is taken to be the commonest among the candidates that suit it best.
        """
        gaps = cls.of(model, subject, candidates, np.arange(len(candidates.frame))[None])[0]
        if TYPE not in model.sales or subject.known[TYPE][0] is not None:
            return gaps
        types = candidates.frame[TYPE]
        of_any_type = replace(gaps, other_type=np.zeros(len(types), dtype=bool))
        best = np.argsort(of_any_type.costs, kind="stable")[:POOL]
        return replace(gaps, other_type=types.ne_missing(types.gather(best).mode().sort(nulls_last=True)[0]).to_numpy())

    def __getitem__(self, rows: Any) -> "Gaps":
        return take(self, rows)

    @property
    def are_recent(self) -> Bools:
        return self.months <= MONTHS.limits[0]

    @property
    def widening_costs(self) -> Floats:
        """What each candidate costs for the limits that it passes."""
        costs = DISTANCE.step_costs(self.distance) + MONTHS.step_costs(self.months) + SIZE.step_costs(np.abs(self.size))
        return costs + _OTHER_TYPE_COST * self.other_type

    @property
    def costs(self) -> Floats:
        """What each candidate costs for its gaps, both within the limits and past them."""
        gradual = DISTANCE.gradual_costs(self.distance) + MONTHS.gradual_costs(self.months)
        return self.widening_costs + (gradual + SIZE.gradual_costs(np.abs(self.size)))

    def eligible(self, allowed: Bools, count: int) -> Ints:
        """List one subject's `allowed` candidates. Other types are left out if its own can fill a grid of `count`."""
        same_type = allowed & ~self.other_type
        return np.flatnonzero(same_type if same_type.sum() >= min(count, LEAST_COMPS) else allowed)


def _evidence_costs(gross: Floats, gaps: Floats, weights: Floats) -> Floats:
    """Return what each sale costs as evidence, apart from its gaps from the subject.

    It costs more for a large `gross` adjustment, and for a large log gap between its adjusted price and the value. It
    costs less for its weight in the model.
    """
    gains = _WEIGHT_GAIN * weights + _NEIGHBOUR_GAIN * (weights > 0)
    strays = np.maximum(np.abs(gaps) - _FREE_STRAY, 0)
    return _GROSS_COST * gross + _STRAY_COST * strays - gains


def _metres_away(subjects: SubjectHomes, candidates: Candidates, rows: Ints) -> Floats:
    offsets = candidates.points.take(rows, axis=0) - subjects.encoded.placement.points[:, None]
    metres = np.nan_to_num(np.sqrt(offsets[..., 0] ** 2 + offsets[..., 1] ** 2), nan=inf)
    metres[~subjects.has_point] = np.nan
    return metres


def _distance_by_names(model: Model, subjects: pl.DataFrame, others: pl.DataFrame, sales: Ints) -> Floats:
    """Return a stand-in for distance where there are no coordinates. Each wider named place that it takes to hold both
    homes counts as passing one more limit.
    """
    steps = np.zeros(sales.shape, dtype=np.int64)
    together = np.zeros(sales.shape, dtype=bool)
    theirs = model.derived(_place_hashes) if others is model.sales else _place_hashes(model, others)
    for name, own in model.encoder.places.names_of(subjects).items():  # finest first
        if name not in theirs:
            continue
        named = own.is_not_null().to_numpy()[:, None]
        together |= named & (theirs[name][sales] == _hashes(own)[:, None])
        steps += named & ~together
    return np.array([*DISTANCE.limits, inf]).take(steps, mode="clip")


def _place_hashes(model: Model, homes: pl.DataFrame | None = None) -> dict[str, Ints]:
    """Hash each column of place names of some homes, which are the model's sales unless others are given."""
    names = model.encoder.places.names_of(model.sales if homes is None else homes)
    return {name: _hashes(places) for name, places in names.items()}


def _hashes(names: pl.Series) -> Ints:
    """Return a number for each name, which is equal for equal names and for all blanks."""
    return names.cast(pl.String).hash().to_numpy()


def best_comps(model: Model, estimate: Estimate) -> Ints:
    """Return each home's best comps as rows of the model's sales, with shape (homes, 3). The best comes first, no two
    are of one home, and −1 fills in where there are too few.
    """
    sales = np.hstack([estimate.core.evidence.neighbours, _suitable(model, estimate)])
    costs = np.where(estimate.subject.sold.are_own(model, sales), np.inf, _costs(model, estimate, sales))
    homes = model.comps.home[sales]
    subjects = np.arange(len(sales))
    best = np.empty((len(sales), BEST_COMPS), dtype=np.int64)
    for rank in range(BEST_COMPS):
        cheapest = (subjects, costs.argmin(axis=1))
        best[:, rank] = np.where(np.isfinite(costs[cheapest]), sales[cheapest], -1)
        costs[homes == homes[cheapest][:, None]] = np.inf
    return best


def _costs(model: Model, estimate: Estimate, sales: Ints) -> Floats:
    """Return the cost of some `sales` as each home's comps. The net adjustment stands in for the gross one, whose lines
    would take too long to find for every home.
    """
    neighbours = estimate.core.evidence.neighbours.shape[1]
    adjusted = estimate.core.evidence.level[:, None] + model.comps.residuals[sales]
    weights = np.zeros(sales.shape)
    weights[:, :neighbours] = estimate.core.comp_weights.weights
    costs = _evidence_costs(
        gross=np.abs(adjusted - model.log_prices[sales]), gaps=adjusted - estimate.log_value[:, None], weights=weights
    )
    gaps = Gaps.of(model, estimate.subject, model.derived(Candidates.sales), sales)
    widening = gaps.widening_costs
    needed = np.sort(widening[:, neighbours:], axis=1)[:, :_ENOUGH].max(axis=1, keepdims=True)
    costs += _NEEDLESS_WIDENING_COST * (widening > needed)
    return costs + gaps.costs


def _suitable(model: Model, estimate: Estimate) -> Ints:
    """Return the sales nearest to each home in a space where each of a reviewer's first limits is about one unit."""
    types, search = model.derived(_search)
    subject = estimate.subject
    days = np.minimum(subject.encoded.days, column_numbers(model.sales, "sale_date").max()) - _DAYS_BACK
    return search.nearest(_positions(model, types, subject.frame, subject.encoded.placement.points, days), _SEARCHED)[1]


def _search(model: Model) -> tuple[tuple[str, ...], Neighbours]:
    """Return the sales' property types, and a search among the sales in that space."""
    sales = model.sales
    types = tuple(sales[TYPE].drop_nulls().unique().sort()) if TYPE in sales else ()
    return types, Neighbours(_positions(model, types, sales, model.comps.points, column_numbers(sales, "sale_date")))


def _positions(model: Model, types: tuple[str, ...], homes: pl.DataFrame, points: Floats, days: Floats) -> Floats:
    size = np.log(np.maximum(numbers(homes, ["living_area"])[:, 0], 1)) / SIZE.limits[0]
    kind = np.maximum(codes(homes[TYPE], types), UNSEEN) if types else np.zeros(len(homes))
    return np.nan_to_num(np.column_stack([points / _near_metres(model), days / DAYS_A_YEAR, size, kind * _TYPES_APART]))


def find_pool(model: Model, gaps: Gaps, allowed: Bools, count: int, best: Ints) -> Ints:
    """Return the most suitable of the `allowed` sales, one for each home, from which to choose a grid of `count`.

    The pool holds the `best` comps wherever they are allowed, and enough recent sales if there are that many.
    """
    eligible = gaps.eligible(allowed, count)
    is_best = np.isin(eligible, best)
    costs = gaps.costs[eligible]
    size = max(POOL, count)
    # Ranking every sale is slow, so the cheapest are tried first. They nearly always hold the whole pool.
    for ceiling in (np.sort(costs)[:_SHORTLIST][-1], inf):
        ranked = np.flatnonzero(is_best | (costs <= ceiling))
        ranked = ranked[np.lexsort((costs[ranked], ~is_best[ranked]))]
        _, firsts = np.unique(model.comps.home[eligible[ranked]], return_index=True)
        sales = eligible[ranked[np.sort(firsts)]]
        recent = sales[gaps.are_recent[sales]][:LEAST_COMPS]
        if len(sales) >= size and len(recent) == LEAST_COMPS:
            break
    return np.union1d(sales[:size], recent)


def shares(weights: Floats) -> Floats:
    """Scale the model's weights on a grid's comps to sum to one along the last axis. What they lack is split evenly."""
    positive = np.maximum(weights, 0)
    total = positive.sum(axis=-1, keepdims=True)
    return (positive + np.maximum(1 - total, 0) / weights.shape[-1]) / np.maximum(total, 1)


class Pool(NamedTuple):
    """The sales from which a grid is chosen. Each array has an item for each sale.

    Attributes:
        gaps: How far the sale is from the subject.
        is_best: Whether it is one of the `best_comps`.
        gross: Its gross adjustment, as a share of its price.
        weights: Its weight in the model's value.
        strays: The log of its adjusted price, less the log of the value.
    """

    gaps: Gaps
    is_best: Bools
    gross: Floats
    weights: Floats
    strays: Floats

    def choose(self, count: int) -> Ints:
        """Return the positions of the `count` sales that make the best grid, with the best first.

        It starts from the sales that cost least alone, and swaps one at a time for as long as the whole grid gains.
        """
        costs = self.gaps.costs - _BEST_GAIN * self.is_best + _evidence_costs(self.gross, self.strays, self.weights)
        by_cost = np.argsort(costs, kind="stable")
        grid = by_cost[:count]
        while True:
            spare = np.setdiff1d(by_cost, grid)
            swaps = np.tile(grid, (len(grid) * len(spare), 1))
            swaps[np.arange(len(swaps)), np.repeat(np.arange(len(grid)), len(spare))] = np.tile(spare, len(grid))
            grids = np.vstack([grid, swaps])
            totals = costs[grids].sum(axis=1) + self._faults(grids)
            if totals.min() > totals[0] - 1e-9:
                return by_cost[np.isin(by_cost, grid)]
            grid = grids[totals.argmin()]

    def _faults(self, grids: Ints) -> Floats:
        """Return, for each row of `grids`, the cost of what a reviewer would miss in those comps taken together."""
        lacking = np.maximum(min(LEAST_COMPS, grids.shape[1]) - self.gaps.are_recent[grids].sum(axis=1), 0)
        gap = np.abs((shares(self.weights[grids]) * self.strays[grids]).sum(axis=1))
        costs = _FEW_RECENT_COST * lacking + _GAP_COST * np.maximum(gap - _FREE_GAP, 0)
        costs += _SIZE_OUTSIDE_COST * _are_one_sided(self.gaps.size[grids])
        return costs + _VALUE_OUTSIDE_COST * _are_one_sided(self.strays[grids])


def _are_one_sided(gaps: Floats) -> Bools:
    return (gaps.min(axis=1) > 0) | (gaps.max(axis=1) < 0)
