"""Finding the point of an address, from known addresses that have points."""

from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from toft.numerics.arrays import Bools, Floats, Ints
from toft.numerics.metres import plane_of
from toft.sales.addresses.directory import Directory, Matches
from toft.sales.as_arrays import numbers

_VAGUEST_METRES = 1000.0  # a point that may be further out than this says no more than the town does
_LEAST_STREET_VARIANCE = 150.0**2  # a street runs on past the few houses that are known on it
_CODE_RADII = 3  # a street in another postal code is the one meant only within this many of the given code's radii
_POINT = ("east", "north")
_NUMBERS_A_STREET = 10**7  # more than any house number, so that a street and a number make one sorted key
_SETBACK_VARIANCE = 25.0**2  # square metres: a house may stand on either side of the street
_USUAL_METRES_A_NUMBER = 8.0  # where no street has two numbers to measure by
_LEAST_TRIALS = 20  # known houses, from which to calibrate the variance
_LEAST_SLOPE = 0.1  # a number far from any that is known is never as sure as one next door
_TRIMMED = 0.98  # the worst few errors are wrong points in the file, and say nothing of the rest

PLACED_BY = "placed by (address)"
"""A column of homes: how each was placed, in words that follow "placed by". It is null for a point that was given."""
POINT_VARIANCE = "variance of the point (address)"
"""A column of homes: the expected squared distance, in square metres, from each placed point to the true one."""


def without_placed_points(homes: pl.DataFrame) -> pl.DataFrame:
    """Blank the coordinates that were found from an address. Those may be a neighbour's, so they identify no home."""
    if PLACED_BY not in homes or "latitude" not in homes:
        return homes
    is_given = pl.col(PLACED_BY).is_null()
    return homes.with_columns(pl.when(is_given).then(name) for name in ("latitude", "longitude"))


class Interpolated(NamedTuple):
    points: Floats  # (n, 2), metres; NaN on a street with no known number
    variance: Floats  # the expected squared distance from the true point
    between: Bools  # whether there is a known number on each side


class HouseNumbers:
    """Places a house number between the known numbers on either side of it.

    Each known house has a street, counted from 0, a number, and a point in metres.
    """

    def __init__(self, streets: Ints, numbers: Ints, points: Floats) -> None:
        keys, house = np.unique(streets.astype(np.int64) * _NUMBERS_A_STREET + numbers, return_inverse=True)
        sums = np.column_stack([np.bincount(house, axis) for axis in points.T])
        # A last house on no street gives every search something to find, at either end.
        self._keys = np.append(keys, np.iinfo(np.int64).max)
        self._points = np.vstack([sums / np.bincount(house)[:, None], [np.nan, np.nan]])

    def interpolate(self, streets: Ints, numbers: Ints) -> Interpolated:
        """Place some houses. One past the last known number gets that number's point, less surely as the gap grows."""
        keys = streets.astype(np.int64) * _NUMBERS_A_STREET + numbers
        above = np.searchsorted(self._keys, keys)
        found = self._from_neighbours(keys, above - 1, above)
        floor, slope = np.where(found.between[:, None], *self._calibrations).T
        return found._replace(variance=floor + slope * found.variance)

    def _from_neighbours(self, keys: Ints, below: Ints, above: Ints) -> Interpolated:
        """Place houses between the known houses at `below` and `above`. The variances are not yet calibrated."""
        street = keys // _NUMBERS_A_STREET
        has_below = self._keys[below] // _NUMBERS_A_STREET == street
        has_above = self._keys[above] // _NUMBERS_A_STREET == street
        low = np.where(has_below, below, np.where(has_above, above, -1))
        high = np.where(has_above, above, low)
        between = has_below & has_above
        past_low = (keys - self._keys[low]).astype(float)
        share = np.where(between, past_low / np.maximum(self._keys[high] - self._keys[low], 1), 0)
        step = self._points[high] - self._points[low]
        # Between two houses the street wanders as a Brownian bridge does, and past the last it runs on.
        wandering = share * (1 - share) * (step**2).sum(axis=1)
        running_on = (past_low * self._metres_a_number) ** 2
        variance = np.where(between, wandering, running_on)
        return Interpolated(self._points[low] + share[:, None] * step, variance, between)

    @cached_property
    def _metres_a_number(self) -> float:
        """The usual metres for each house number, over whole streets, since next numbers often face each other."""
        _, first, houses = np.unique(self._keys[:-1] // _NUMBERS_A_STREET, return_index=True, return_counts=True)
        last = (first + houses - 1)[houses > 1]
        first = first[houses > 1]
        if not len(first):
            return _USUAL_METRES_A_NUMBER
        lengths = np.linalg.norm(self._points[last] - self._points[first], axis=1)
        return float(np.median(lengths / (self._keys[last] - self._keys[first])))

    @cached_property
    def _calibrations(self) -> tuple[Floats, Floats]:
        """The floor and slope that turn a raw variance into a true one: for a house between others, and past the last.

        They are measured by placing each known house as if it were unknown.
        """
        houses = np.arange(len(self._keys) - 1)
        left_out = self._from_neighbours(self._keys[:-1], houses - 1, houses + 1)
        squared_errors = ((left_out.points - self._points[:-1]) ** 2).sum(axis=1)
        between = left_out.between
        past = ~between & np.isfinite(squared_errors)
        return (
            _floor_and_slope(left_out.variance[between], squared_errors[between]),
            _floor_and_slope(left_out.variance[past], squared_errors[past]),
        )


def _floor_and_slope(variances: Floats, squared_errors: Floats) -> Floats:
    """Fit squared error as a straight line in raw variance, through the means of the surer and the less sure half."""
    if len(variances) < _LEAST_TRIALS:
        return np.array([_SETBACK_VARIANCE, 1.0])
    trials = np.column_stack([variances, squared_errors])[np.argsort(variances, kind="stable")]
    halves = np.array_split(trials, 2)
    surer, vaguer = (np.minimum(half, np.quantile(half, _TRIMMED, axis=0)).mean(axis=0) for half in halves)
    run, rise = vaguer - surer
    slope = max(rise / run, _LEAST_SLOPE) if run > 0 else 1.0
    return np.array([max(surer[1] - slope * surer[0], _SETBACK_VARIANCE), slope])


class Located(StrEnum):
    """How an address was given its point, best first."""

    ADDRESS = "address"
    BUILDING = "building"
    HOUSE_NUMBER = "house number"
    STREET = "street"


class AddressPoints:
    """Places addresses among `known` ones, which have `address`, `latitude`, `longitude` and any columns of places.

    Unless `plane` is 0, the coordinates are projected, in units of that many metres, as are those that `locate` gives.
    `directory` is that of the same addresses, if one has been built already.
    """

    def __init__(self, known: pl.DataFrame, plane: float = 0.0, directory: Directory | None = None) -> None:
        self.directory = directory or Directory(known)
        self.projected = bool(plane)
        latitude, longitude = numbers(known, ["latitude", "longitude"]).T
        has_points = np.isfinite(latitude + longitude).any()
        self._plane = plane_of(latitude, longitude, plane if has_points else 1.0)
        points = pl.DataFrame(self._plane.metres(latitude, longitude), _POINT, orient="row", nan_to_null=True)
        entries = self.directory.entries
        self._entries = entries.hstack(points[entries["row"]]).drop_nulls(_POINT)

    def locate(self, homes: pl.DataFrame) -> pl.DataFrame:
        """Return a point for each of `homes`, which have an `address` and may have a `city` and a `postal_code`.

        Each row has `latitude`, `longitude`, `located` (a `Located`) and `variance`: the expected squared distance in
        metres to the true point. All are null for an address on no known street, or one that could be in several towns.
        """
        return self.points_of(self.directory.match(homes))

    def points_of(self, matches: Matches) -> pl.DataFrame:
        """Return what `locate` does, for addresses that the `directory` has already matched to known streets."""
        in_one_town = pl.col("city").drop_nulls().n_unique().over("line") <= 1
        stretches = matches.stretches.filter(in_one_town)
        by_number = self._by_number(stretches.drop_nulls("number"))
        by_street = stretches.filter(pl.col("number").is_null()).join(self._streets, on="stretch")
        candidates = {
            Located.ADDRESS: matches.homes.join(self._entries, on="row").with_columns(variance=0.0),
            Located.BUILDING: matches.doors.join(self._buildings, on=["stretch", "door"]),
            Located.HOUSE_NUMBER: self._near_their_codes(by_number, matches.lines),
            Located.STREET: self._near_their_codes(by_street, matches.lines),
        }
        found = pl.concat(
            self._pooled(points).with_columns(located=pl.lit(how.value)) for how, points in candidates.items()
        )
        found = found.unique("line", keep="first").filter(pl.col("variance") <= _VAGUEST_METRES**2)
        found = matches.lines.select("line").join(found, on="line", how="left", maintain_order="left")
        return found.select("latitude", "longitude", "located", "variance")

    def _pooled(self, candidates: pl.DataFrame) -> pl.DataFrame:
        """Average each line's candidate points, weighted by precision. The variance includes their scatter."""
        weight = 1 / (1 + pl.col("variance"))
        candidates = candidates.sort("line", *_POINT).with_columns(weight=weight / weight.sum().over("line"))
        # Each window is a step of its own: one inside another is worked out line by line, which is slow.
        centres = (pl.col(_POINT) * pl.col("weight")).sum().over("line")
        candidates = candidates.with_columns(centres.name.prefix("mean_"))
        scatter = sum((pl.col(axis) - pl.col(f"mean_{axis}")) ** 2 for axis in _POINT)
        variance = ((pl.col("variance") + scatter) * pl.col("weight")).sum().over("line")
        pooled = candidates.select("line", east="mean_east", north="mean_north", variance=variance).unique("line")
        points = pooled.select(_POINT).to_numpy()
        latitude, longitude = self._plane.degrees(points)
        # Nine decimals undo the rounding error of going to the plane and back.
        return pooled.select("line", "variance", latitude=latitude.round(9), longitude=longitude.round(9))

    @cached_property
    def _buildings(self) -> pl.DataFrame:
        return _centres(self._entries, "stretch", "door")

    @cached_property
    def _streets(self) -> pl.DataFrame:
        return _centres(self._entries, "stretch").with_columns(pl.col("variance") + _LEAST_STREET_VARIANCE)

    @cached_property
    def _codes(self) -> pl.DataFrame:
        return _centres(self._entries, "postal_code")

    @cached_property
    def _house_numbers(self) -> HouseNumbers:
        houses = self._entries.drop_nulls("number")
        return HouseNumbers(houses["stretch"].to_numpy(), houses["number"].to_numpy(), houses.select(_POINT).to_numpy())

    def _by_number(self, stretches: pl.DataFrame) -> pl.DataFrame:
        found = self._house_numbers.interpolate(stretches["stretch"].to_numpy(), stretches["number"].to_numpy())
        east, north = found.points.T
        return stretches.with_columns(east=east, north=north, variance=found.variance).filter(np.isfinite(east))

    def _near_their_codes(self, candidates: pl.DataFrame, lines: pl.DataFrame) -> pl.DataFrame:
        """Drop the points that lie far from the postal code that was given. A city may have several High Streets."""
        codes = lines.select("line", "postal_code").join(self._codes, on="postal_code")
        candidates = candidates.join(codes, on="line", how="left", suffix="_of_code")
        metres = sum((pl.col(axis) - pl.col(f"{axis}_of_code")) ** 2 for axis in _POINT) ** 0.5
        is_far = metres > _VAGUEST_METRES + _CODE_RADII * pl.col("variance_of_code").sqrt()
        return candidates.filter(~(pl.col("other_code") & is_far.fill_null(False)))


def _centres(entries: pl.DataFrame, *by: str) -> pl.DataFrame:
    """Return the mean point of each group of addresses, and the variance of their points about it."""
    variance = pl.col("east").var(ddof=0) + pl.col("north").var(ddof=0)
    return entries.group_by(by).agg(pl.col(_POINT).mean(), variance=variance)
