"""Columns that give the price away. No honest column removes nearly all the error that the others leave."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from toft.numerics.arrays import Bools, Floats, Ints
from toft.numerics.robust import robust_fit, spread
from toft.sales.columns import content_order, level_numbers
from toft.sales.parse import says_nothing
from toft.sales.sales import Sales
from toft.sales.schema import NUMBER_ROLES, PLACE_ROLES
from toft.sales.screen.leaks.ordering import Pairs, close_pairs
from toft.sales.screen.leaks.recovery import Trial, logged, standard_scores
from toft.sales.screen.rough_model import expected_prices

_POOL = 100_000
_SAMPLE = 1500
"""Columns are tried on a sample of this many sales, drawn from a pool of at most `_POOL`."""
_LEAST = 20
"""A column is not tried on fewer sales."""
_MANY_VALUES = 15
"""A column with no more values than this is a grade or a count. It can give a price away only as a band."""
_TAIL = 0.04
"""The share of a column's values that is trimmed at each end."""
_MOST_PARTNERS = 60
_MOST_GROUPINGS = 8
_SALES_A_PLACE = 5
"""Places are small if a sample at random would hold fewer sales of each than this."""

_LIMITS = (0.2, 0.3, 0.45)
"""An honest column leaves at least these shares of the error: where the roles give neither a home's size nor its
location, one of them, and both. In 1,500 sales of thirteen real markets, the strongest leave 0.43, 0.58 and 0.76."""
_CHANCE = 2.5
"""By chance, the log of a share that is measured on n sales is off by at most this over the square root of n."""
_SUSPECT = 0.8
"""A column that leaves less than this share of the roles' error is tried again, against all the other columns."""
_ESTIMATE = 0.6
_ESTIMATE_AMONG_FEW = 0.4
"""A column is somebody's estimate of the price if adding it to the area and the date cuts the spread of the errors
below `_ESTIMATE` of what it was. With under 100 sales, it must cut it below this."""
_LARGEST_HOMES = 6000
"""No market's median living area is above this, in either unit."""


def find_leaks(sales: Sales) -> list[str]:
    """Return the extra features that know more of each sale's price than a fact about a home could.

    Two leaks would hide each other. So each column is first tried against the roles alone, and those that do well there
    are tried again against all the columns that did not.
    """
    extras = {name: kind for name, kind in sales.schema.extras.items() if kind != "tokens"}
    area = sales.schema.roles.get("living_area")
    if area and says_nothing(area) and "living_area" not in (sales.options.column or {}):
        extras["living_area"] = "number"  # it was found by how prices follow it, which is what a leak does too
    tested = [name for name in extras if name not in sales.options.use]
    if not tested or len(sales) < _LEAST:
        return []
    sample = _sample(sales.frame, tested)
    roles = ("sale_date", *NUMBER_ROLES, "property_type", "latitude", "longitude", *PLACE_ROLES)
    facts = [name for name in roles if name in sample.columns and name not in extras]
    # A column that the user asked for may be a leak itself, so it is only ever a partner.
    first = _Screen(sample, facts, sorted(extras), sales.schema.plane)
    suspects = [name for name in tested if first.suspects(name)]
    if not suspects:
        return []
    second = _Screen(sample, [*facts, *sorted(set(tested) - set(suspects))], sorted(extras), sales.schema.plane)
    return [name for name in suspects if second.convicts(name)]


def _filled(column: pl.Series) -> Bools:
    """Mark the rows in which a column has a value.

    Among amounts, 0 stands for none, and so does a value such as -1 that is far commoner than any other.
    """
    known = column.is_not_null()
    if column.dtype == pl.Float64 and column.n_unique() > _MANY_VALUES:
        known &= column.ne_missing(0)
        values, counts = np.unique(column.filter(known).to_numpy(), return_counts=True)
        if counts.max() > 4 * np.sort(counts)[-2]:
            known &= column.ne_missing(values[np.argmax(counts)])
    return known.to_numpy()


def _sample(frame: pl.DataFrame, tested: Collection[str]) -> pl.DataFrame:
    """Draw the sales on which columns are tried. They are the same in any order of rows.

    A column that is seldom filled gets as many of its rows in as any other. Small places come in whole, because a rank
    of prices within a place shows only between two sales of that place.
    """
    pool = frame[content_order(frame, _POOL)]
    turn = np.arange(pool.height)
    for name in tested:
        column = pool[name]
        filled = column.is_not_null()
        if column.dtype == pl.Float64 and column.head(_SAMPLE).n_unique() < _SAMPLE / 2:
            filled &= column.ne_missing(0)
        first = filled.arg_true().head(_SAMPLE).to_numpy()
        turn[first] = np.minimum(turn[first], np.arange(len(first)))
    for places in (column for column in pool if column.name in (*PLACE_ROLES, *tested) and column.dtype == pl.String):
        if pool.height > _SAMPLE and places.n_unique() > _SAMPLE / _SALES_A_PLACE:
            first = np.argsort(places.hash().to_numpy(), kind="stable")
            first = first[places.is_not_null().to_numpy()[first]][:_SAMPLE]
            turn[first] = np.minimum(turn[first], np.arange(len(first)))
    return pool[np.sort(np.argsort(turn, kind="stable")[:_SAMPLE])]


@dataclass(frozen=True)
class _Screen:
    """Tries columns of the `sample` against a rough model that knows the `trusted` columns.

    A column is also tried in a pair with each of the `extras`. `plane` is as in the sales' `Schema`.
    """

    sample: pl.DataFrame
    trusted: list[str]
    extras: list[str]
    plane: float

    def suspects(self, name: str) -> bool:
        return self.share_alone(name) < _SUSPECT or self._tells_otherwise(name)

    def convicts(self, name: str) -> bool:
        alone = self._is_amount(name) and self.share_alone(name) < self._limit(name)
        return alone or self._tells_otherwise(name)

    def _tells_otherwise(self, name: str) -> bool:
        """Say whether a column gives the price away by any of the three tests that follow the main one.

        It may rank sales of nearly equal price correctly, be somebody's estimate of value, or give the price when it is
        combined with a second column.
        """
        if self._orders_prices(name):
            return True
        return self._is_amount(name) and (self._is_estimate(name) or self._leaks_in_a_pair(name))

    def share_alone(self, name: str) -> float:
        """Return the median error when the column is used, as a share of that when it is not."""
        return self._trial(name).share_left() if self._is_amount(name) else 1.0

    def _orders_prices(self, name: str) -> bool:
        """Whether a column knows which of two close sales was the dearer."""
        if name in self._numbers:
            values = np.where(self._rows[name], self._numbers[name], np.nan)
            return any(pairs.are_ordered_by(values) for pairs in self._pairs)
        codes = level_numbers(self.sample[name])
        return any(pairs.are_ordered_by(pairs.level_means(codes)) for pairs in self._pairs)

    def _limit(self, name: str) -> float:
        """Return the share of the error below which a column is a leak.

        The limit is lower where the roles lack the size or the place of homes, since an honest column may then supply
        it.
        """
        rows = self._ordinary(name)
        sized = self._has("living_area", rows)
        located = any(self._has(role, rows) for role in ("latitude", "postal_code", "neighborhood"))
        return float(_LIMITS[sized + located] * np.exp(-_CHANCE / np.sqrt(rows.sum())))

    def _has(self, role: str, rows: Bools) -> bool:
        """Whether a role is known for most of some sales, and differs among them."""
        if role not in self.trusted:
            return False
        known = self.sample[role].filter(rows).drop_nulls()
        return bool(len(known) > rows.sum() / 2 and known.n_unique() > 1)

    def _leaks_in_a_pair(self, name: str) -> bool:
        """Whether a column gives the price away beside another, and is the one that was worked out from the price."""
        rows = self._ordinary(name)
        partners = [other for other in self._numbers if other != name][:_MOST_PARTNERS]
        if not partners:
            return False
        found = self._trial(name).completion([self._numbers[other][rows] for other in partners])
        if found.share >= _LIMITS[0]:
            return False
        if found.added:
            return True
        # A price over a fact has more distinct values than the fact, has fractions where the fact has none, and says
        # more of the price. In doubt, both go.
        partner = partners[found.partner]
        both = self.sample.filter(rows & self._rows[partner])
        if both[name].n_unique() > both[partner].n_unique():
            return True
        if (both[name] % 1 == 0).all() and (both[partner] % 1 != 0).any():
            return False
        return self.share_alone(name) < _SUSPECT * self.share_alone(partner)

    def _is_estimate(self, name: str) -> bool:
        """Whether a column is somebody's valuation of each home, or a tax on one: double it and the price doubles.

        It may be older than the sale, and so know no more than the other columns do. Homes to value seldom have it.
        """
        rows = self._rows[name] & (self._numbers[name] > 0)
        values = self._numbers[name][rows]
        price = self._price[rows]
        if len(values) < max(_LEAST, 0.95 * self._rows[name].sum()):
            return False
        if len(np.unique(values)) < len(np.unique(price)) / 2:  # a figure for each place, not for each home
            return False
        if not self._has("living_area", rows) and np.median(values) < _LARGEST_HOMES:  # it may be the area
            return False
        plain = [np.ones(len(values))]
        for role in ("living_area", "sale_date"):
            if role in self.trusted:
                plain.append(standard_scores(logged(self.sample[role].cast(pl.Float64).to_numpy()[rows])))
        without = np.column_stack(plain)
        design = np.column_stack([without, np.log(values) - np.log(values).mean()])
        effects = robust_fit(design, price)
        share = _ESTIMATE if len(values) >= 100 else _ESTIMATE_AMONG_FEW
        closer = spread(price - design @ effects) < share * spread(price - without @ robust_fit(without, price))
        return bool(closer and abs(effects[-1] - 1) < 0.3)

    def _is_amount(self, name: str) -> bool:
        if name not in self._numbers:
            return False
        return bool(self._rows[name].sum() >= _LEAST and self.sample[name].n_unique() > _MANY_VALUES)

    def _ordinary(self, name: str) -> Bools:
        """Mark the rows on which to try an amount: it is filled and not extreme, and the home's facts are known.

        A few wild cells, or gaps in the fact that the price was divided by, would hide the leak from a regression.
        """
        values = self._numbers[name]
        low = np.quantile(values[self._rows[name]], _TAIL, method="lower")
        high = np.quantile(values[self._rows[name]], 1 - _TAIL, method="higher")
        rows = self._rows[name] & (values >= low) & (values <= high)
        enough = max(2 * _LEAST, rows.sum() / 4)
        for role in (role for role in NUMBER_ROLES if role in self.trusted):
            complete = rows & self.sample[role].is_not_null().to_numpy()
            if complete.sum() >= enough:
                rows = complete
        return rows

    def _trial(self, name: str) -> Trial:
        rows = self._ordinary(name)
        facts = [logged(self.sample[role].to_numpy()[rows]) for role in NUMBER_ROLES if role in self.trusted]
        return Trial(self._numbers[name][rows], self._price[rows], self._expected[rows], facts)

    @cached_property
    def _price(self) -> Floats:
        return np.log(self.sample["price"].to_numpy())

    @cached_property
    def _expected(self) -> Floats:
        facts = [name for name in self.trusted if name not in ("property_type", "latitude", "longitude")]
        return expected_prices(self.sample, facts, self.plane)

    @cached_property
    def _rows(self) -> dict[str, Bools]:
        return {name: _filled(self.sample[name]) for name in self.extras}

    @cached_property
    def _numbers(self) -> dict[str, Floats]:
        return {name: self.sample[name].to_numpy() for name in self.extras if self.sample[name].dtype == pl.Float64}

    @cached_property
    def _pairs(self) -> list[Pairs]:
        """The pairs of sales that are close in price or in price per area, overall and within each grouping."""
        areas = [np.zeros(self.sample.height)]
        if "living_area" in self.trusted:
            areas.append(np.log(self.sample["living_area"].to_numpy()))
        groupings = self._groupings()
        return [close_pairs(self._price - area, self._expected - area, codes) for codes in groupings for area in areas]

    def _groupings(self) -> list[Ints]:
        """Return the groupings within which a price may have been ranked, each as a number for every sale."""
        names = [name for name in (*PLACE_ROLES, "property_type") if name in self.trusted]
        # Of the other categories, those with most levels are likeliest to be places.
        others = [name for name in self.extras if name not in self._numbers]
        names += sorted(others, key=lambda name: -self.sample[name].n_unique())
        columns = [self.sample[name] for name in names[:_MOST_GROUPINGS]]
        if "sale_date" in self.trusted:
            columns.append(self.sample["sale_date"].dt.truncate("1mo"))
        return [np.zeros(self.sample.height, int), *map(level_numbers, columns)]
