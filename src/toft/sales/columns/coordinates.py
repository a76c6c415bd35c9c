"""Projected coordinates: turning them into degrees by a system that fits, or finding their unit without one."""

from functools import lru_cache
from typing import Any

import numpy as np

from toft.messages import Option, ToftError
from toft.numerics.arrays import Bools, Floats
from toft.numerics.metres import EARTH_RADIUS

MOST_DEGREES = 360
_MARGIN = 1.0
_UTM_MARGIN = 15.0
"""The degrees by which points may lie outside a system's area of use. Whole countries are mapped in one UTM zone."""
LENGTH_UNITS = {"ft": 0.3048, "m": 1.0}
_WEB_MERCATOR_WEST = -5e6
"""Only Web Mercator has eastings below this, and it has them throughout North America."""
_CLOSEST = 0.4
"""The points of two lots are seldom closer than this share of the side of a square as large as the smaller lot."""
_BY_CHANCE = 1e-4  # at ten times this, one in 440 samples of real markets got the wrong unit
_MOST_SPACED = 50_000


@lru_cache(maxsize=8)
def _projection(crs: str) -> Any:
    """Return the transformer from a coordinate system to degrees. Refuse a name that is no system."""
    from pyproj import Transformer
    from pyproj.exceptions import ProjError

    try:
        return Transformer.from_crs(crs, "EPSG:4326", always_xy=True)
    except ProjError as error:
        raise ToftError(
            Option("crs", crs), " is not a coordinate system.", fix="Give an EPSG code, such as EPSG:2285.", field="crs"
        ) from error


@lru_cache(maxsize=8)
def _system(crs: str) -> Any:
    from pyproj import CRS

    _projection(crs)  # refuses a name that is no system
    return CRS(crs)


def check_is_needed(crs: str, projected: int, in_degrees: int) -> None:
    """Refuse a projected system for sales whose points are all in degrees. The arguments count the points."""
    system = _system(crs)
    if system.is_projected and in_degrees and not projected:
        raise ToftError(
            Option("crs", crs),
            f" is a projected system ({system.name}), but all {in_degrees:,} points are in degrees.",
            fix="Leave it out.",
            field="crs",
            count=in_degrees,
        )


def to_degrees(north: Floats, east: Floats, crs: str, must_fit: bool) -> tuple[Floats, Floats]:
    """Return latitudes and longitudes.

    With `must_fit`, refuse a system that puts most points outside its own region.
    """
    longitude, latitude = _projection(crs).transform(east.tolist(), north.tolist())
    latitude = np.array(latitude)
    longitude = np.array(longitude)
    outside = ~_is_in_use(latitude, longitude, _system(crs))
    if must_fit and outside.mean() > 0.5:
        first = np.argmax(outside)
        example = f"x {east[first]:.10g}, y {north[first]:.10g}"
        raise ToftError(
            Option("crs", crs),
            f" does not fit the coordinates: {outside.sum():,} of {len(outside):,} points, such as {example}, lie "
            f"outside the area of {_system(crs).name}.",
            fix="Check the system and its unit, feet or metres, and that x and y are not swapped.",
            field="crs",
            count=int(outside.sum()),
            example=example,
        )
    return latitude, longitude


def _is_in_use(latitude: Floats, longitude: Floats, system: Any) -> Bools:
    """Marks the points that are on the earth, and in or near the area for which the system is meant."""
    on_earth = (np.abs(latitude) <= 90) & (np.abs(longitude) <= MOST_DEGREES)
    area = system.area_of_use
    if area is None:
        return on_earth
    margin = _UTM_MARGIN if system.utm_zone else _MARGIN
    # Longitudes are counted eastwards from the western edge, since an area may cross the date line.
    width = (area.east - area.west) % 360 or 360
    eastwards = (np.where(on_earth, longitude, 0) - area.west + margin) % 360
    between_parallels = (latitude >= area.south - margin) & (latitude <= area.north + margin)
    return on_earth & between_parallels & (eastwards <= width + 2 * margin)


def web_mercator_scale(north: Floats, east: Floats) -> float | None:
    """Return the metres on the ground in one unit of coordinates that are plainly Web Mercator's, or else None."""
    if np.nanmedian(east) > _WEB_MERCATOR_WEST:
        return None
    return round(1 / float(np.cosh(np.nanmedian(north) / EARTH_RADIUS)), 3)


def unit_by_spacing(north: Floats, east: Floats, lots: Floats) -> float | None:
    """Return the metres in one unit of coordinates, if the spacing of `lots` shows it. Their areas are in m².

    Lots cannot overlap. So in the right unit, of the neighbours that lie within a lot's side of each other, far fewer
    than by chance lie within `_CLOSEST` of it. In the wrong unit that gap is at another distance.
    """
    from scipy.spatial import KDTree
    from scipy.special import bdtr

    rows = np.column_stack([east, north, np.sqrt(lots.clip(min=0))])
    rows = rows[np.isfinite(rows).all(axis=1) & (lots > 0)]
    rows = rows[np.unique(rows[:, 0] + 1j * rows[:, 1], return_index=True)[1]]
    rows = rows[max(len(rows) - _MOST_SPACED, 0) // 2 :][:_MOST_SPACED]  # a strip of the map keeps its neighbours
    if len(rows) < 2:
        return None
    apart, nearest = KDTree(rows[:, :2]).query(rows[:, :2], [2])
    sides = rows[:, 2]
    # This counts each pair once, and leaves out the flats that all give their building's lot.
    spacing = (apart[:, 0] / sides)[sides < sides[nearest[:, 0]]]
    fitting = [
        metres
        for metres in LENGTH_UNITS.values()
        if bdtr(np.sum(metres * spacing < _CLOSEST), np.sum(metres * spacing < 1), _CLOSEST**2) < _BY_CHANCE
    ]
    return fitting[0] if len(fitting) == 1 else None
