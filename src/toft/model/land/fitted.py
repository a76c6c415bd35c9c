"""The model of land. It takes little time, so it is learned from a model's record when it is first needed."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from toft.model.encode import sale_days
from toft.model.intervals import Intervals
from toft.model.land.sites import Houses, Sites
from toft.model.land.trend import AREA, SUBJECTS, Design, Trend
from toft.numerics.arrays import Bools, Floats, Ints
from toft.numerics.kriging import TIME, Kernel, Neighbourhoods, krige, learn
from toft.numerics.nearest import Neighbours, without_own
from toft.numerics.robust import spread
from toft.sales.identity import Register, number_homes

LEAST_LAND_SALES = 30
NEIGHBOURS = 20  # vacant sales that correct the trend at each lot
_PROBES = 800  # sales from which the kernel is learned
_METRES_A_YEAR = 20.0  # among sales on one point, the nearest in time are the nearest
_METRES = 400.0  # the kernel's unit of distance
_POINT_METRES = 20.0  # the least error of any position, since a lot is about this wide
# Where learning starts: one over the length along east, north, time and log area. The first exponential is the lasting
# worth of the ground, and the second passes within a year or so, as a tract's price list does.
_FIRST_RATES = np.array([[1.0, 1.0, 0.05, 0.1], [1.0, 1.0, 1.0, 0.5]])
_SALES_A_STEP = 40  # of learning, so that a few sales cannot move the kernel far
_MOST_STEPS = 60
_LEARNING_RATE = 0.15
_MOST_LOG_AREA = 2.0  # from the median lot's. Beyond it, lots are taken to be equally unlike the usual one
_SITES_AT_ONCE = 2048
_STANDS_OUT = 1.5  # spreads above the trend, past which a price that several lots share is taken to be for them all
_AREA_ALLOWANCE = 0.4  # log points past the vacant lots' areas, within which the last slope is trusted
_SLOPE_BEYOND_SD = 0.3  # of the slope on area past that


@dataclass(frozen=True)
class LandValues:
    """The log values of some lots. Each is the sum of its `terms`, plus Σ `weights` · `residuals` of its `neighbours`.

    `terms` and their `coefficients` have a column for each column of the trend's design. `variance` is that of the log
    price about the value.
    """

    log_value: Floats
    terms: Floats
    coefficients: Floats
    neighbours: Ints
    weights: Floats
    residuals: Floats
    variance: Floats


@dataclass(frozen=True)
class VacantSales:
    """The usable sales of vacant lots.

    `lot` is equal for two sales of one lot. `together` counts the lots that sold at the same place, day and price.
    """

    houses: Houses
    frame: pl.DataFrame
    sites: Sites
    lot: Ints
    together: Ints

    @classmethod
    def of(cls, land: pl.DataFrame, houses: Houses) -> "VacantSales":
        """Keep the sales in `land` that lie in the market and have a price of their own, in a random order."""
        frame = land.drop_nulls("sale_date") if "sale_date" in land else land
        frame = frame.sort(pl.all())[np.random.default_rng(0).permutation(len(frame))]
        sites = houses.sites(frame, sale_days(frame))
        together = np.ones(len(frame), dtype=np.int64)
        usable = ~sites.outside
        if "sale_date" in frame and usable.any():
            deals = frame.select("price", "sale_date", place=sites.place)
            together = deals.select(pl.len().over(deals.columns)).to_series().to_numpy()
            one_a_deal = np.flatnonzero(deals.hash_rows().is_first_distinct().to_numpy() & usable)
            usable &= ~_priced_as_a_whole(sites, np.log(frame["price"].to_numpy()), together, one_a_deal)
        kept = np.flatnonzero(usable)
        lot = np.unique(number_homes(frame)[kept], return_inverse=True)[1]
        return cls(houses, frame[kept], sites[kept], lot, together[kept])

    def __len__(self) -> int:
        return len(self.frame)

    @cached_property
    def log_prices(self) -> Floats:
        return np.log(self.frame["price"].to_numpy())

    @cached_property
    def register(self) -> Register:
        return Register(self.frame, self.lot)

    @cached_property
    def _search(self) -> Neighbours:
        return Neighbours(_searched(self.sites))

    def neighbourhoods(
        self, sites: Sites, lots: Ints, neighbours: Ints, residuals: Floats, present: Bools
    ) -> Neighbourhoods:
        """Return what kriging needs. `residuals` has each site's own in its first column, and then its neighbours'."""

        def with_theirs(own: Floats, theirs: Floats) -> Floats:
            return np.concatenate([own[:, None], theirs[neighbours]], axis=1)

        traits = with_theirs(self._traits(sites), self._traits(self.sites))
        traits[..., : TIME + 1] -= traits[:, :1, : TIME + 1]
        location_variance = with_theirs(sites.location_variance, self.sites.location_variance) + _POINT_METRES**2
        return Neighbourhoods(
            traits=traits,
            location_variance=location_variance / _METRES**2,
            home=with_theirs(lots, self.lot),
            residuals=residuals,
            present=present.astype(float),
        )

    def _traits(self, sites: Sites) -> Floats:
        area = np.clip(sites.log_area - np.median(self.sites.log_area), -_MOST_LOG_AREA, _MOST_LOG_AREA)
        return np.column_stack([sites.points / _METRES, sites.years, area])

    def neighbours(self, sites: Sites, lots: Ints, own: Ints) -> Ints:
        """Return the rows of each site's nearest sales, less its `own`. Any other sale of its lot is among them."""
        nearest = without_own(self._search.nearest(_searched(sites), NEIGHBOURS + 1)[1], own)
        by_lot = np.lexsort((self.sites.years, self.lot))
        last = np.searchsorted(self.lot[by_lot], lots, side="right") - 1
        other = by_lot[last - (by_lot[last] == own)]
        is_lacking = (self.lot[other] == lots) & (other != own) & (nearest != other[:, None]).all(axis=1)
        nearest[is_lacking, -1] = other[is_lacking]
        return nearest


@dataclass(frozen=True)
class Land:
    """The fitted model of land: a `trend`, and a `kernel` for kriging its residuals, whose usual size is `unit`."""

    sales: VacantSales
    design: Design
    trend: Trend
    kernel: Kernel
    unit: float

    @classmethod
    def learn(cls, sales: VacantSales) -> "Land":
        design = Design.learn(sales.sites)
        rows = design.rows(sales.sites)
        # Lots that went on one day for one price are one piece of evidence.
        trend = Trend.fit(rows, sales.log_prices, 1 / sales.together)
        residuals = sales.log_prices - rows @ trend.coefficients
        unit = max(float(spread(residuals)), 1e-6)
        probes = np.arange(min(len(sales), _PROBES))
        neighbours = sales.neighbours(sales.sites[probes], sales.lot[probes], probes)
        theirs = residuals[np.column_stack([probes, neighbours])] / unit
        around = sales.neighbourhoods(sales.sites[probes], sales.lot[probes], neighbours, theirs, neighbours >= 0)
        steps = min(len(sales) // _SALES_A_STEP, _MOST_STEPS)
        kernel = learn(Kernel.guess(_FIRST_RATES), around, np.random.default_rng(0), steps, _LEARNING_RATE)
        return cls(sales, design, trend, kernel, unit)

    @cached_property
    def rows(self) -> Floats:
        return self.design.rows(self.sales.sites)

    @cached_property
    def _coefficients(self) -> Floats:
        """The trend's coefficients when each sale is left out in turn. A last row has those from all the sales."""
        return np.vstack([self.trend.without_each(self.rows, self.sales.log_prices), self.trend.coefficients])

    def values(self, sites: Sites, lots: Ints, own: Ints, ignored: Ints) -> LandValues:
        """Value some sites as vacant land. In each of the other arguments, −1 means none.

        `lots` are the sites' numbers among the lots that sold. `own` is a sale to leave out of each site's value, and
        `ignored` is a lot whose sales are all to be left out.
        """
        sales = self.sales
        neighbours = sales.neighbours(sites, lots, own)
        coefficients = self._coefficients[own]
        rows = self.design.rows(sites)
        residuals = sales.log_prices[neighbours] - np.einsum("nkd,nd->nk", self.rows[neighbours], coefficients)
        in_units = np.column_stack([np.zeros(len(sites)), residuals]) / self.unit
        present = sales.lot[neighbours] != ignored[:, None]
        weights, variance, _ = krige(self.kernel, sales.neighbourhoods(sites, lots, neighbours, in_units, present))
        terms = rows * coefficients
        return LandValues(
            log_value=terms.sum(axis=1) + (weights * residuals).sum(axis=1),
            terms=terms,
            coefficients=coefficients,
            neighbours=neighbours,
            weights=weights,
            residuals=residuals,
            variance=variance * self.unit**2 + self.trend.variance(rows),
        )

    @cached_property
    def held_out(self) -> tuple[Floats, Floats]:
        """Each sale's log price less its value without that price, and the variance of that value."""
        sales = self.sales
        runs = np.split(np.arange(len(sales)), range(_SITES_AT_ONCE, len(sales), _SITES_AT_ONCE))
        values = [self.values(sales.sites[own], sales.lot[own], own, np.full(len(own), -1)) for own in runs]
        errors = sales.log_prices - np.concatenate([run.log_value for run in values])
        return errors, np.concatenate([run.variance for run in values])

    @cached_property
    def intervals(self) -> Intervals:
        errors, variance = self.held_out
        everyone = np.ones(len(errors), dtype=bool)
        return Intervals.fit(_scale_features(self.sales.sites, variance), errors, everyone, ~everyone)[0]

    def spreads(self, sites: Sites, values: LandValues, own: Ints) -> Floats:
        """Return the expected size of the error below and above each value, in log points, with shape (lots, 2)."""
        return self.intervals.spreads(_scale_features(sites, values.variance), np.zeros(len(sites), dtype=bool), own)

    def area_excess(self, sites: Sites) -> Floats:
        """Return the log points by which each lot's area lies too far outside the vacant sales' range to be priced."""
        sold = self.sales.sites.log_area
        beyond = np.maximum(sites.log_area - sold.max(), sold.min() - sites.log_area)
        return np.maximum(beyond - _AREA_ALLOWANCE, 0)

    def area_variance(self, sites: Sites) -> Floats:
        """Return the variance in log price that comes of a lot's area being unknown, or unlike the vacant sales'."""
        sold = self.sales.sites
        coefficients = self.trend.coefficients
        of_area = coefficients[SUBJECTS == AREA].mean() ** 2 * np.mean((sold.log_area - sold.usual_log_area) ** 2)
        beyond = _SLOPE_BEYOND_SD * self.area_excess(sites)
        return ~sites.has_area * of_area + beyond**2

    def summary(self) -> dict[str, float]:
        """The accuracy on the vacant sales, each valued without its own price."""
        errors, _ = self.held_out
        median_error = float(np.median(np.abs(np.expm1(-errors))))
        return {"sales": len(errors), "error": float(np.abs(errors).mean()), "median_error": median_error}


def _priced_as_a_whole(sites: Sites, log_prices: Floats, together: Ints, one_a_deal: Ints) -> Bools:
    """Mark the lots that sold together, where each row seems to carry the price of the whole deal."""
    rows = Design.learn(sites[one_a_deal]).rows(sites)
    trend = Trend.fit(rows[one_a_deal], log_prices[one_a_deal], np.ones(len(one_a_deal)))
    residuals = log_prices - rows @ trend.coefficients
    return (together > 1) & (residuals > np.maximum(np.log(together) / 2, _STANDS_OUT * spread(residuals[one_a_deal])))


def _scale_features(sites: Sites, variance: Floats) -> Floats:
    return np.column_stack([np.log(variance), sites.house_price, np.abs(sites.log_area - sites.usual_log_area)])


def _searched(sites: Sites) -> Floats:
    return np.column_stack([sites.points, sites.years * _METRES_A_YEAR])
