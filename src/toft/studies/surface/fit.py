"""A map: a smooth surface fitted to values at points, with all that is needed to show it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from toft.messages import Option, ToftError, sentences
from toft.numerics.arrays import Floats
from toft.studies.extent import period
from toft.studies.surface.surface import Smoothing, Surface, smooth
from toft.studies.surface.tiles import OPENSTREETMAP, Tiles
from toft.studies.surface.town_names import Place, place_names
from toft.tables import Result, Table

KERNELS = {"inverse": "1/d", "offset": "1/(d + a)", "cutoff": "1/(d + a) with a cut-off", "gaussian": "Gaussian"}
FEWEST = 10  # homes that a map needs
_BANDS = 9  # of colour


@dataclass(frozen=True, repr=False, kw_only=True)
class Map(Result):
    """A map of `subject`, such as "Rent". `noun` says what its `points` are, such as "listings".

    `points` has `latitude`, `longitude` and the `value` that is shown on each dot, and may have `beds` and `sale_date`.
    Values are money, or on a map of errors shares, where 0.1 is 10%. `views` maps the name of each view, such as "3
    bedrooms", to the factor by which it multiplies the surface, and `view` is the one shown first. The addresses in
    `homes` give the names of streets, and `tiles` is the street map that may be drawn underneath.
    """

    surface: Surface
    points: pl.DataFrame
    subject: str
    noun: str = "sales"
    places: tuple[Place, ...] = ()
    homes: pl.DataFrame = field(default_factory=pl.DataFrame)
    tiles: Tiles = OPENSTREETMAP
    views: Mapping[str, float] = field(default_factory=lambda: {"": 1.0})
    view: str = ""
    set_aside: Mapping[str, int] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    page = "map"

    @property
    def title(self) -> str:
        return f"{self.subject}, {self.view.lower()}" if self.view else self.subject

    @property
    def period(self) -> str:
        return period(self.points)

    @property
    def source(self) -> str:
        return f"From {self.points.height:,} {self.noun}{self.period}"

    @property
    def values(self) -> Floats:
        """The value of each pixel in the view that is shown first, with NaN where the map is blank."""
        return self.surface.values * self.views[self.view]

    def breaks(self, view: str) -> Floats:
        """Return the round values at which the map's colour changes.

        Amounts of money are cut at equal ratios, and signed values evenly about zero.

        Args:
            view: The name of one of the map's `views`.

        Example:
            >>> toft.map("rents.csv").breaks("2 bedrooms")
        """
        values = self.surface.values.ravel()
        values = values[np.isfinite(values)]
        values = values[:: len(values) // 20_000 + 1] * self.views[view]
        if self.surface.signed:
            steps = np.outer(10.0 ** np.arange(-2, 7), [1, 2, 4, 6]).ravel()
            step = steps[np.argmin(np.abs(steps - np.quantile(np.abs(values), 0.98) / 3.5))]
            return step * np.arange(-3.5, 4)
        low, high = np.quantile(values, [0.03, 0.97])
        exact = np.geomspace(low, high, _BANDS - 1)
        gaps = np.maximum(np.gradient(exact) / 2, exact / 500)
        unit = 10 ** np.floor(np.log10(gaps))
        unit *= np.where(gaps > 5 * unit, 5, 1)
        return np.unique(np.round(exact / unit) * unit)

    def tables(self) -> list[Table]:
        surface = self.surface
        kernel = self.surface.kernel
        facts = {self.noun.capitalize(): f"{self.points.height:,}", "Kernel": KERNELS[kernel.name]}
        if kernel.width:
            facts["Width"] = f"{kernel.width:,.0f} m"
        if kernel.name == "cutoff":
            facts["Cut-off"] = f"{kernel.cutoff:,.0f} m"
        facts["Error at a location left out"] = f"{surface.error:.1%}"
        facts["Coloured where"] = f"{surface.min_listings} or more lie within {surface.reach:,.0f} m"
        aside = Table("Set aside", {"Reason": "", "Rows": ","}, list(self.set_aside.items()))
        return [Table.facts("Map", facts, sentences(self.notes)), *([aside] if self.set_aside else [])]

    def to_dict(self) -> dict[str, Any]:
        kernel = self.surface.kernel
        return {
            "listings": self.points.height,
            "kernel": kernel.name,
            "bandwidth_m": kernel.width or None,
            "cutoff_m": kernel.cutoff,
            "reach_m": self.surface.reach,
            "error": self.surface.error,
            "size_adjustments": {},
            "set_aside": self.set_aside,
            "notes": self.notes,
        }


def map_values(
    homes: pl.DataFrame,
    values: Floats,
    subject: str,
    settings: Smoothing | None = None,
    *,
    signed: bool = False,
    plane: float = 0.0,
) -> Map:
    """Map any value that is known at points.

    Parameters
    ----------
    homes
        A frame with `latitude` and `longitude`. Any `address` or place names label the map.
    values
        One value for each home: a positive amount, or if `signed` a share, where 0.1 is 10%.
    subject
        What the values are, for the title.
    settings
        How to smooth them. By default that is chosen from the data.
    signed
        The values may be negative, and are coloured on both sides of zero.
    plane
        If the coordinates are projected and not degrees, the metres in one unit of them: 1, or 0.3048 for feet.

    Examples
    --------
    >>> toft.write(map_values(homes, homes["tax"].to_numpy(), "Property tax"), "tax.html")
    """
    frame = homes.with_columns(value=values).filter(placed(homes), pl.col("value").is_finite())
    if frame.height < FEWEST:
        raise ToftError(f"A map needs {FEWEST} homes with coordinates and a value, and there are {frame.height}.")
    latitude = frame["latitude"].to_numpy()
    longitude = frame["longitude"].to_numpy()
    values = frame["value"].to_numpy()
    surface = smooth(latitude, longitude, values, settings, signed=signed, plane=plane)
    points = frame.select("latitude", "longitude", "value", *{"sale_date"} & set(frame.columns))
    places = place_names(surface.raster, frame)
    return Map(surface=surface, points=points, subject=subject, places=places, homes=frame)


def placed(frame: pl.DataFrame) -> pl.Series:
    """Mark the rows that have coordinates, or raise an error if the frame has no such columns."""
    if not {"latitude", "longitude"} <= set(frame.columns):
        raise ToftError(
            "A map needs coordinates, and no columns were read as `latitude` and `longitude`.",
            fix=(
                "If the file has them, pass ",
                Option("column", {"latitude": "NAME", "longitude": "NAME"}),
                ". If not, `toft explore` compares its named places.",
            ),
        )
    return (frame["latitude"] + frame["longitude"]).is_finite().fill_null(False)
