"""The pixels of a map, in the projection that web maps use, so that a picture needs no warping to line up."""

from dataclasses import dataclass

import numpy as np

from toft.numerics.arrays import Floats
from toft.numerics.metres import EARTH_RADIUS, Plane


@dataclass(frozen=True)
class Projection:
    """Mercator's, with x counted from `meridian`.

    Without one, coordinates are already a northing and an easting, each unit of which is `unit` metres.
    """

    meridian: float | None
    unit: float = 1.0

    @classmethod
    def around(cls, latitude: Floats, longitude: Floats, unit: float = 0.0) -> "Projection":
        return cls(None, unit) if unit else cls(Plane.around(latitude, longitude).longitude)

    def project(self, latitude: Floats, longitude: Floats) -> Floats:
        """Map units east and north, shape (n, 2)."""
        if self.meridian is None:
            return np.stack([longitude, latitude], axis=-1)
        east = np.radians((longitude - self.meridian + 180) % 360 - 180)
        return EARTH_RADIUS * np.stack([east, np.arcsinh(np.tan(np.radians(latitude)))], axis=-1)

    def coordinates(self, x: Floats, y: Floats) -> tuple[Floats, Floats]:
        """The latitudes of `y` and the longitudes of `x`, which run on past 180° at the date line."""
        if self.meridian is None:
            return y, x
        return np.degrees(np.arctan(np.sinh(y / EARTH_RADIUS))), self.meridian + np.degrees(x / EARTH_RADIUS)

    def scale(self, y: Floats) -> Floats:
        """Metres on the ground in one map unit."""
        return np.full_like(y, self.unit, float) if self.meridian is None else 1 / np.cosh(y / EARTH_RADIUS)


@dataclass(frozen=True)
class Raster:
    """Square pixels of side `step`, in map units. Row 0 is the northernmost."""

    projection: Projection
    west: float
    north: float
    step: float
    shape: tuple[int, int]

    @classmethod
    def covering(cls, projection: Projection, points: Floats, margin: float, pixels: int) -> "Raster":
        """The raster around some points, with `pixels` along its longer side."""
        low = points.min(axis=0) - margin
        high = points.max(axis=0) + margin
        step = float((high - low).max() / pixels)
        columns, rows = np.clip(np.ceil((high - low) / step), 2, pixels)
        return cls(projection, float(low[0]), float(high[1]), step, (int(rows), int(columns)))

    @property
    def x(self) -> Floats:
        """The middle of each column."""
        return self.west + self.step * (np.arange(self.shape[1]) + 0.5)

    @property
    def y(self) -> Floats:
        """The middle of each row."""
        return self.north - self.step * (np.arange(self.shape[0]) + 0.5)

    @property
    def extent(self) -> tuple[float, float, float, float]:
        """The west, east, south and north edges."""
        return self.west, self.west + self.step * self.shape[1], self.north - self.step * self.shape[0], self.north

    def pixels(self, latitude: Floats, longitude: Floats) -> Floats:
        """Pixels right of and below the north-west corner, shape (n, 2)."""
        return (self.projection.project(latitude, longitude) - [self.west, self.north]) / [self.step, -self.step]
