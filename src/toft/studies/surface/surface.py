"""A smooth surface through values at points."""

import math
from dataclasses import dataclass
from typing import get_args

import numpy as np
from scipy.ndimage import uniform_filter

from toft.messages import Option, ToftError, unknown
from toft.numerics.arrays import Bools, Floats, Ints
from toft.numerics.nearest import Neighbours
from toft.numerics.smoothing import (
    SAME_PLACE,
    DistanceKernel,
    KernelName,
    Locations,
    Projection,
    Raster,
    Rings,
    best_kernel,
    clear_of_buildings,
    weighted_mean,
    without_twins,
)

MOST_PIXELS = 4000
_MOST_TARGETS = 12_000  # locations predicted in the width search; all of them serve as neighbours
_REPOSTED_WITHIN = 150.0  # metres: agents post one flat several times, with the pin moved along the street


@dataclass(frozen=True, kw_only=True)
class Smoothing:
    """How to smooth. Lengths are in metres, and those left as `None` are chosen from the data.

    A pixel is coloured if `min_listings` values lie within `reach`. `pixels` is the length of the longer side.
    """

    kernel: KernelName = "gaussian"
    bandwidth: float | None = None
    cutoff: float | None = None
    reach: float | None = None
    min_listings: int = 3
    pixels: int = 1000
    seed: int = 0

    def __post_init__(self) -> None:
        if self.kernel not in get_args(KernelName):
            raise unknown("kernel", self.kernel, get_args(KernelName), field="kernel")
        for name in ("bandwidth", "cutoff", "reach"):
            if (length := getattr(self, name)) is not None and not 1 <= length <= 1e6:
                raise ToftError(
                    Option(name),
                    " is in metres, from 1 to 1,000,000, as in ",
                    Option(name, 400),
                    f". It was {length}.",
                    field=name,
                )
        if self.kernel == "inverse" and self.bandwidth:
            raise ToftError(
                "The `inverse` kernel has no width.",
                fix=("Drop ", Option("bandwidth"), ", or use ", Option("kernel", "offset"), "."),
            )
        if self.kernel != "cutoff" and self.cutoff:
            raise ToftError(
                Option("cutoff"),
                " belongs to ",
                Option("kernel", "cutoff"),
                ".",
                fix="Add that, or drop it.",
                field="cutoff",
            )
        if not 10 <= self.pixels <= MOST_PIXELS:
            raise ToftError(
                Option("pixels"), f" must be from 10 to {MOST_PIXELS:,}. It was {self.pixels:,}.", field="pixels"
            )
        if not 1 <= self.min_listings <= 200:
            raise ToftError(
                Option("min_listings"), f" must be from 1 to 200. It was {self.min_listings:,}.", field="min_listings"
            )
        if self.seed < 0:
            raise ToftError(Option("seed"), " cannot be negative.", field="seed")


@dataclass(frozen=True)
class Surface:
    """A smoothed surface.

    `values` has a weighted mean for each pixel of `raster`, or NaN with too few points in `reach`.
    `held_out` predicts each point from the other locations. It is NaN for reposts, and outside a sample of a large
    file. `error` is its mean absolute error: of logs, or of the values themselves if they are `signed`.
    """

    raster: Raster
    values: Floats
    kernel: DistanceKernel
    reach: float
    min_listings: int
    held_out: Floats
    error: float
    signed: bool

    def at(self, latitude: Floats | float, longitude: Floats | float) -> Floats:
        """Return the surface's value at some coordinates, or NaN off the map, as in `surface.at(47.6, -122.3)`."""
        where = self.raster.pixels(np.asarray(latitude), np.asarray(longitude))[..., ::-1]
        inside = np.asarray(((where >= 0) & (where < self.values.shape)).all(axis=-1))
        row, column = np.moveaxis(np.where(inside[..., None], where, 0).astype(int), -1, 0)
        return np.where(inside, self.values[row, column], np.nan)


def smooth(
    latitude: Floats,
    longitude: Floats,
    values: Floats,
    settings: Smoothing | None = None,
    *,
    signed: bool = False,
    plane: float = 0.0,
) -> Surface:
    """Smooth finite values, which are positive amounts unless `signed`. `plane` is as in a `Schema`."""
    settings = settings or Smoothing()
    projection = Projection.around(latitude, longitude, plane)
    points = projection.project(latitude, longitude)
    locations = Locations.stack(projection, points, values)
    metres = float(np.median(projection.scale(points[:, 1])))

    # Choose the kernel without reposted listings, which would predict themselves.
    rows = without_twins(points, values, _REPOSTED_WITHIN / metres)
    if len(rows) < 3:
        rows = np.arange(len(values))
    originals = Locations.stack(projection, points[rows], values[rows])
    kernel, predicted = _choose_kernel(originals, values[rows], settings, signed)
    held_out = np.full(len(values), np.nan)
    held_out[rows] = predicted
    error = float(np.nanmean(np.abs(_errors(held_out, values, signed))))

    # Frame the locations that have enough others nearby to be coloured.
    search = Neighbours(locations.points)
    distance, nearest = search.nearest(locations.points, max(settings.min_listings, 4))
    reach = settings.reach or _default_reach(distance[:, :4][:, -1] * metres, _span(locations), kernel)
    within_reach = (locations.totals[0][nearest] * (distance * metres <= reach)).sum(axis=1)
    framed = _framed(locations.points, np.flatnonzero(within_reach >= settings.min_listings))
    raster = Raster.covering(projection, framed, 1.1 * reach / metres, settings.pixels)
    reach = min(settings.reach or max(reach, _rounded(2 * raster.step * metres)), kernel.cutoff)

    means = weighted_mean(raster, locations, kernel, reach, settings.min_listings)
    means[~_without_slivers(np.isfinite(means), reach / metres / raster.step)] = np.nan
    if np.isnan(means).all():
        raise ToftError(
            f"No pixel has {settings.min_listings} listings within {reach:,.0f} m, so the map would be empty.",
            fix=("Lower ", Option("min_listings"), ", or raise ", Option("reach"), "."),
        )
    return Surface(raster, means, kernel, reach, settings.min_listings, held_out, error, signed)


def _choose_kernel(
    locations: Locations, values: Floats, settings: Smoothing, signed: bool
) -> tuple[DistanceKernel, Floats]:
    """The kernel, and its prediction of each value from the other locations."""
    targets = np.sort(np.random.default_rng(settings.seed).permutation(len(locations))[:_MOST_TARGETS])
    rings = Rings.around(locations, targets)
    slots = np.full(len(locations), -1)  # each location's place among the targets, if it can be predicted
    slots[targets] = np.where(rings.totals[0].any(axis=1), np.arange(len(targets)), -1)
    rows = np.flatnonzero(slots[locations.of] >= 0)
    if not len(rows):
        raise ToftError(
            f"Every listing is within {SAME_PLACE:.0f} m of the others, so there is nothing to map.",
            fix="Check the columns read as `latitude` and `longitude` with `toft check`.",
        )
    slot = slots[locations.of[rows]]
    actual = values[rows]
    share = 1 / locations.totals[0][locations.of[rows]]  # a tower has one vote, as a house does

    def loss(predicted: Floats) -> float:
        return float(share @ np.square(_errors(predicted[slot], actual, signed)))

    span = _span(locations)
    rings = clear_of_buildings(rings, loss, span)
    kernel = best_kernel(settings.kernel, rings, loss, span, settings.bandwidth, settings.cutoff)
    predicted = np.full(len(values), np.nan)
    predicted[rows] = rings.predict(kernel)[slot]
    return kernel, predicted


def _span(locations: Locations) -> float:
    """Return the width of the market in metres, without the outer 2% of its locations on each side."""
    return float(np.ptp(np.quantile(locations.points, [0.02, 0.98], axis=0), axis=0).max() * locations.scale.max())


def _default_reach(spacing: Floats, span: float, kernel: DistanceKernel) -> float:
    """Return the distance from the listings within which the map is coloured, in metres.

    `spacing` is the distance from each location to its third nearest. The reach is long enough to join nearly all of
    those.
    """
    typical, sparse = np.quantile(spacing, [0.5, 0.97])
    least = np.clip(3.5 * kernel.width, 200, 400) if kernel.name == "gaussian" else 400
    return _rounded(max(least, typical, min(1.5 * sparse, 8 * typical, span / 7)))


def _errors(predicted: Floats, actual: Floats, signed: bool) -> Floats:
    return predicted - actual if signed else np.log(predicted / actual)


def _framed(points: Floats, coloured: Ints) -> Floats:
    """Return the points that the map must show. It leaves out strays, such as a few geocoded to another state."""
    points = points[coloured] if len(coloured) else points
    low, high = np.quantile(points, [0.01, 0.99], axis=0, method="nearest")
    margin = (high - low).max() / 3
    return points[((points >= low - margin) & (points <= high + margin)).all(axis=1)]


def _without_slivers(shown: Bools, reach: float) -> Bools:
    """Blank the thin shards of colour that are left where discs of radius `reach` pixels barely overlap."""
    side = 2 * int(reach / 3) + 1
    return shown & (uniform_filter(uniform_filter(shown.astype(np.float32), side), side) >= 0.45)


def _rounded(length: float) -> float:
    return float(round(length, 1 - math.floor(math.log10(length))))
