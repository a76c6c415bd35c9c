"""Coordinates to metres and back."""

from dataclasses import dataclass

import numpy as np

from toft.numerics.arrays import Floats

EARTH_RADIUS = 6_371_008.8


@dataclass(frozen=True)
class Plane:
    """A stereographic plane that touches the earth at one point, in degrees.

    It keeps shapes, and stretches distances by 0.1% at 400 km from that point.
    """

    latitude: float
    longitude: float

    @classmethod
    def around(cls, latitude: Floats, longitude: Floats) -> "Plane":
        """The plane at the middle of some points. NaN is ignored, and the date line is no obstacle."""
        turn = np.radians(longitude)
        middle = np.arctan2(np.nanmedian(np.sin(turn)), np.nanmedian(np.cos(turn)))
        return cls(float(np.nanmedian(latitude)), float(np.degrees(middle)))

    def metres(self, latitude: Floats, longitude: Floats) -> Floats:
        """Metres east and north of the centre, shape (n, 2)."""
        centre = np.radians(self.latitude)
        lat = np.radians(latitude)
        lon = np.radians(longitude - self.longitude)
        along = np.cos(lat) * np.cos(lon)
        scale = 2 * EARTH_RADIUS / np.maximum(1 + np.sin(centre) * np.sin(lat) + np.cos(centre) * along, 1e-9)
        east = np.cos(lat) * np.sin(lon)
        north = np.cos(centre) * np.sin(lat) - np.sin(centre) * along
        return np.stack([scale * east, scale * north], axis=-1)

    def degrees(self, points: Floats) -> tuple[Floats, Floats]:
        """Latitudes and longitudes of points given in metres."""
        centre = np.radians(self.latitude)
        east, north = np.moveaxis(points / (2 * EARTH_RADIUS), -1, 0)
        near = 1 - east**2 - north**2
        lat = np.arcsin((near * np.sin(centre) + 2 * north * np.cos(centre)) / (2 - near))
        lon = np.arctan2(2 * east, near * np.cos(centre) - 2 * north * np.sin(centre))
        return np.degrees(lat), (np.degrees(lon) + self.longitude + 180) % 360 - 180


@dataclass(frozen=True)
class Grid:
    """The plane of coordinates that are projected already. One unit of them is `unit` metres."""

    unit: float

    def metres(self, north: Floats, east: Floats) -> Floats:
        """Metres east and north of the origin, shape (n, 2)."""
        return self.unit * np.column_stack([east, north])

    def degrees(self, points: Floats) -> tuple[Floats, Floats]:
        """Northings and eastings of points given in metres, which stand in for their latitudes and longitudes."""
        return points[:, 1] / self.unit, points[:, 0] / self.unit


def plane_of(north: Floats, east: Floats, unit: float) -> Plane | Grid:
    """The plane for some points. `unit` is the metres in one unit of projected coordinates, or 0 for degrees."""
    return Grid(float(unit)) if unit else Plane.around(north, east)


def flattened(north: Floats, east: Floats, unit: float) -> Floats:
    """Metres east and north on the points' own plane, shape (n, 2). `unit` is as for `plane_of`."""
    return plane_of(north, east, unit).metres(north, east)
