"""Where a home is: its point and its five places, found from coordinates or from names."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from toft.model.places import hierarchy
from toft.model.places.hierarchy import BLOCK, BUILDING, VILLAGE
from toft.model.places.street_names import DOOR, STREET, STREET_SPACING, along_street, door_numbers, name_column
from toft.numerics.arrays import Floats, Ints
from toft.numerics.clusters import group_means
from toft.numerics.metres import Grid, Plane
from toft.numerics.nearest import Neighbours
from toft.numerics.partition import relabel
from toft.options import RUNGS
from toft.sales import MISSING, PLACE_ROLES, CodePlace, Schema, codes, find_code_places, numbers
from toft.sales.addresses import POINT_VARIANCE, HouseNumbers

_EXEMPLARS = 12
_SAME_BUILDING_METRES = 3.0


@dataclass(frozen=True)
class Placement:
    """Homes' positions. A place is −1 where the home has none on that rung."""

    points: Floats  # (n, 2), metres
    location_variance: Floats  # (n,): the variance of a point known only by name or address, in square metres
    gap: Floats  # (n,): metres to the nearest sale; 0 without coordinates
    places: Ints  # (n, 5)
    upper: Ints  # (n, m, 2): regions and segments to average over; m is 1 unless some home has only names
    names: Mapping[str, Ints]  # codes in each column of names, taken from the nearest sale where missing


@dataclass(frozen=True)
class Places:
    """The distinct sites of the sales. A new home takes its places from the sites nearest to it or named like it."""

    plane: Plane | Grid | None  # None if there are no coordinates
    has_coordinates: bool
    rung_columns: Mapping[str, str]
    levels: Mapping[str, tuple[str, ...]]  # each column of names, finest first
    points: Floats
    places: Ints
    names: Ints  # (sites, columns of names)
    code_places: tuple[CodePlace, ...] = ()  # the columns of names that are leading parts of codes

    @classmethod
    def learn(
        cls, sales: pl.DataFrame, schema: Schema, rungs: Mapping[str, str], homes: Ints, stock: Floats | None, seed: int
    ) -> "Places":
        """Learn the places of a market from its sales.

        `rungs` has the columns that the user chose to define some sizes of place. `homes` is equal for sales of one
        home. `stock` describes each sale's building, and is given if villages are to be drawn around similar housing.
        """
        latitude, longitude = numbers(sales, ["latitude", "longitude"]).T
        located = np.isfinite(latitude + longitude)
        has_coordinates = bool(located.mean() >= 0.5 and np.ptp(latitude[located]) + np.ptp(longitude[located]) > 0)
        named = [role for role in PLACE_ROLES if role in sales and sales[role].drop_nulls().n_unique() > 1]
        code_places = () if has_coordinates or "village" in rungs else find_code_places(sales, schema)
        if has_coordinates:
            default = {"village": "neighborhood"} if "neighborhood" in named and stock is None else {}
        else:
            default = _rungs_of_names(sales, named, code_places)
        rungs = {**{rung: name for rung, name in default.items() if name not in rungs.values()}, **rungs}
        columns = dict.fromkeys([*(rungs[rung] for rung in reversed(RUNGS) if rung in rungs), *reversed(named)])
        texts = {name: name_column(sales, name, code_places) for name in columns}
        levels = {name: tuple(column.drop_nulls().unique().sort()) for name, column in texts.items()}
        names = np.array([codes(texts[name], levels[name]) for name in columns], int).reshape(-1, len(sales)).T

        plane: Plane | Grid | None = None
        used = located if has_coordinates else np.ones(len(sales), dtype=bool)
        names = names[used]
        homes = homes[used]
        by_rung = {rung: names[:, list(columns).index(name)] for rung, name in rungs.items()}
        if has_coordinates:
            plane = Grid(schema.plane) if schema.plane else _plane_near(latitude[used], longitude[used])
            points = _points(plane, sales)[used]
            kinds = None
            if stock is not None:
                from toft.model.places.taxonomy import derive

                kinds = derive(points, stock[used], np.random.default_rng(seed))
            places = hierarchy.on_the_ground(points, by_rung, homes, kinds)
        else:
            places = hierarchy.by_name(by_rung, homes)
            if (rungs.get("block"), rungs.get("building")) == (STREET, DOOR):
                points = _on_made_up_streets(places, by_rung["block"], door_numbers(texts[DOOR]))
            else:
                points = hierarchy.stand_in_points(places)
        sites = np.unique(relabel(*places.T, *np.round(points).astype(int).T, *names.T), return_index=True)[1]
        used_codes = tuple(code for code in code_places if code.name in levels)
        return cls(plane, has_coordinates, rungs, levels, points[sites], places[sites], names[sites], used_codes)

    @cached_property
    def counts(self) -> Ints:
        """The number of places on each rung."""
        return self.places.max(axis=0) + 1

    def parents(self, rung: int) -> Ints:
        """Return the village in which each block, or each building, lies. `rung` says which of the two is meant."""
        villages = np.zeros(self.counts[rung], dtype=np.int64)
        has = self.places[:, rung] >= 0
        villages[self.places[has, rung]] = self.places[has, VILLAGE]
        return villages

    @cached_property
    def search(self) -> Neighbours:
        return Neighbours(self.points)

    @cached_property
    def _radii(self) -> Floats:
        """Each village's root mean square distance from its centre."""
        village = self.places[:, VILLAGE]
        offsets = self.points - group_means(self.points, village)[village]
        radii = np.sqrt(group_means(offsets**2, village).sum(axis=1))
        return np.maximum(radii, max(np.median(radii), 100))

    def names_of(self, homes: pl.DataFrame) -> dict[str, pl.Series]:
        """Return the place names that some homes give, finest first, with their streets and parts of codes."""
        source = {STREET: "address", **{code.name: code.column for code in self.code_places}}
        given = [name for name in self.levels if source.get(name, name) in homes]
        return {name: name_column(homes, name, self.code_places) for name in given}

    def locate(self, homes: pl.DataFrame) -> Placement:
        count = len(homes)
        texts = {name: name_column(homes, name, self.code_places) for name in self.levels}
        columns = [codes(texts[name], levels) for name, levels in self.levels.items()]
        names = np.array(columns, dtype=np.int64).reshape(len(columns), count).T
        points = _points(self.plane, homes) if self.plane else np.full((count, 2), np.nan)
        located = np.isfinite(points.sum(axis=1))
        exemplars = np.zeros((count, 1 if located.all() else _EXEMPLARS), dtype=np.int64)
        location_variance = np.nan_to_num(numbers(homes, [POINT_VARIANCE])[:, 0])
        gap = np.zeros(count)
        if located.any():
            # Of the nearest few sites, take the first whose names agree best with the home's.
            gaps, near = self.search.nearest(points[located], 4 if columns else 1)
            agree = (self.names[near] == names[located, None]).sum(axis=2)
            best = np.argmax(np.where(gaps <= 2 * gaps[:, :1] + _SAME_BUILDING_METRES, agree, -1), axis=1)
            exemplars[located] = near[np.arange(len(near)), best, None]
            gap[located] = gaps[:, 0]
        if not located.all():
            exemplars[~located] = self._named_like(names[~located])
            spots = self.points[exemplars[~located]]
            points[~located] = spots.mean(axis=1)
            location_variance[~located] = spots.var(axis=1).sum(axis=1)
        if self._has_made_up_streets:
            rows, on_street = self._by_house_number(names, exemplars, door_numbers(texts[DOOR]))
            points[rows] = on_street
            location_variance[rows] = 0

        candidates = self.places[exemplars]
        middle = np.sort(candidates, axis=1)[:, candidates.shape[1] // 2]
        places = np.where((candidates == middle[:, None]).mean(axis=1) > 0.7, middle, -1)
        theirs = self.names[exemplars[:, 0]]
        radius = self._radii[places[:, VILLAGE]]
        for rung, limit in ((VILLAGE, 3 * radius), (BLOCK, radius), (BUILDING, _SAME_BUILDING_METRES)):
            if name := self.rung_columns.get(RUNGS[rung]):
                own, other = (table[:, list(self.levels).index(name)] for table in (names, theirs))
                fits = (own == other) & (own >= 0) if rung > VILLAGE else located | (own == other) | (own == MISSING)
                fits &= gap <= 3 * radius
            else:
                # A point that was borrowed from the next house does not put a home in that building.
                distance = np.sqrt(gap**2 + location_variance) if rung == BUILDING else gap
                fits = (distance <= limit) & (located | (rung == VILLAGE))
            places[~fits | (places[:, VILLAGE] < 0), rung] = -1
        shared_name = (self.names[exemplars] == theirs[:, None]).mean(axis=1) > 0.7
        names = np.where((names < 0) & shared_name & (located[:, None] | (names == MISSING)), theirs, names)
        return Placement(
            points,
            location_variance,
            gap,
            places,
            candidates[..., :VILLAGE],
            dict(zip(self.levels, names.T, strict=True)),
        )

    @property
    def _has_made_up_streets(self) -> bool:
        rungs = self.rung_columns
        return not self.has_coordinates and (rungs.get("block"), rungs.get("building")) == (STREET, DOOR)

    def _codes(self, names: Ints, name: str) -> Ints:
        return names[..., list(self.levels).index(name)]

    @cached_property
    def _streets(self) -> Ints:
        """A number for each site's street. The same name in two villages counts as two streets."""
        return relabel(self.places[:, VILLAGE], self._codes(self.names, STREET))

    @cached_property
    def _house_numbers(self) -> HouseNumbers:
        doors = self._codes(self.names, DOOR)
        of_doors = np.append(door_numbers(pl.Series(self.levels[DOOR], dtype=pl.String)), np.nan)
        house = of_doors[np.maximum(doors, -1)]
        known = np.isfinite(house)
        return HouseNumbers(self._streets[known], house[known].astype(np.int64), self.points[known])

    def _by_house_number(self, names: Ints, exemplars: Ints, house: Floats) -> tuple[Ints, Floats]:
        """The homes that have a number on one known street, and their made-up points along it."""
        streets = self._streets[exemplars]
        on_one_street = (streets == streets[:, :1]).all(axis=1)
        is_its_own = self._codes(self.names[exemplars[:, 0]], STREET) == self._codes(names, STREET)
        rows = np.flatnonzero(on_one_street & is_its_own & np.isfinite(house))
        points = self._house_numbers.interpolate(streets[rows, 0], house[rows].astype(np.int64)).points
        found = np.isfinite(points[:, 0])
        return rows[found], points[found]

    def _named_like(self, names: Ints) -> Ints:
        """Return some sites of sales to stand for each home that is known only by the names of its places.

        They are spread over the sites that share all its names. If there are none, fewer and coarser names are tried,
        and in the end the sites are spread over the whole market.
        """
        width = names.shape[1]
        sites = len(self.points)
        spread = (np.arange(_EXEMPLARS) + 0.5) / _EXEMPLARS
        exemplars = np.tile((spread * sites).astype(int), (len(names), 1))
        waiting = np.ones(len(names), dtype=bool)
        for columns in (tried for k in range(width) for tried in (list(range(k, width)), [k])):
            asking = np.flatnonzero(waiting & (names[:, columns[0]] >= 0))
            if columns == [columns[0]] and list(self.levels)[columns[0]] in (STREET, DOOR) and columns[0] < width - 1:
                asking = asking[(names[asking, 2:] == MISSING).all(axis=1)]  # every town has a High Street
            if not len(asking):
                continue
            keys, order, sorted_keys = self._keys(names[asking][:, columns]), *self._index(tuple(columns))
            first = np.searchsorted(sorted_keys, keys)
            last = np.searchsorted(sorted_keys, keys, side="right")
            found = last > first
            exemplars[asking[found]] = order[(first[found, None] + spread * (last - first)[found, None]).astype(int)]
            waiting[asking[found]] = False
        return exemplars

    @staticmethod
    def _keys(names: Ints) -> Ints:
        return (names + 3) @ np.cumprod(np.full(names.shape[1], 1_000_000_007))  # wraps around, as a hash does

    @cached_property
    def _indexes(self) -> dict[tuple[int, ...], tuple[Ints, Ints]]:
        return {}

    def _index(self, columns: tuple[int, ...]) -> tuple[Ints, Ints]:
        if columns not in self._indexes:
            keys = self._keys(self.names[:, columns])
            order = np.argsort(keys, kind="stable")
            self._indexes[columns] = order, keys[order]
        return self._indexes[columns]


def _rungs_of_names(sales: pl.DataFrame, named: list[str], code_places: tuple[CodePlace, ...]) -> dict[str, str]:
    """Choose the column of names for each rung, for sales with no coordinates. `named` runs from coarse to fine.

    Villages are the most telling of the places that are too many to be segments, or else the finest. Streets go below.
    """
    names = named
    village = len(names) - 1
    if code_places:
        preferred = [*reversed(named), *(code.name for code in code_places)]
        counts = {name: name_column(sales, name, code_places).n_unique() for name in preferred}
        names = sorted(preferred, key=counts.__getitem__)
        too_many = [name for name in preferred if counts[name] > hierarchy.MOST_PLACES[hierarchy.SEGMENT]]
        village = names.index(too_many[0] if too_many else names[-1])
    rungs = dict(zip(("village", "segment", "region"), reversed(names[: village + 1]), strict=False))
    below = [STREET, DOOR] if "address" in sales else names[village + 1 :]
    return rungs | dict(zip(("block", "building"), below, strict=False))


def _on_made_up_streets(places: Ints, street_names: Ints, house: Floats) -> Floats:
    """Make up points for sales with no coordinates. Each street becomes a line, with its houses in order of number."""
    streets = relabel(places[:, VILLAGE], street_names)
    by_street = np.column_stack([places[:, :BLOCK], streets, np.zeros_like(streets)])
    points = hierarchy.stand_in_points(by_street, STREET_SPACING)
    points[:, 0] += along_street(streets, house)
    return points


def _plane_near(latitude: Floats, longitude: Floats) -> Plane:
    """Return a plane whose origin is a round point near the sales, so that new sales seldom move the grid of places."""
    middle = Plane.around(latitude, longitude)
    return Plane(round(middle.latitude, 1), round(middle.longitude, 1))


def _points(plane: Plane | Grid, homes: pl.DataFrame) -> Floats:
    return plane.metres(*numbers(homes, ["latitude", "longitude"]).T)
