"""A model with what the app needs to browse it: the dots of its map, the fields of its form and its search."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from toft.labels import label
from toft.model import Model
from toft.model.file import load
from toft.numerics.smoothing import Projection, Raster
from toft.pages.axes import short
from toft.pages.colours import SEQUENTIAL, shades
from toft.pages.map_streets import street_names
from toft.pages.report import page
from toft.sales import NUMBER_ROLES, PLACE_ROLES, REMARKS
from toft.studies.report import report
from toft.studies.surface import Tiles, place_names
from toft.web.bodies import Assignment
from toft.web.home_values import appraise_home
from toft.web.search import SaleSearch

_REFITTED = (
    "This model's file is of an older version, so its sales were fitted again, and its values may differ from before. "
    "Download the model to keep the new fit."
)
_BANDS = 7  # of price, each with its colour
_PIXELS = 100_000  # of the raster on which the names of places are laid out
_STRAYS = 0.002  # the share of sales beyond each edge of the first view
_MOST_LEVELS = 2000  # that a field suggests
_VACANT = "Vacant land"
_MAIN_WITHOUT_ROLES = 6  # how many fields are in view where none has a role


class ServedModel:
    """A `model` under the `name` that the screens show. Each part is made when it is first asked for.

    `scratch` is a folder in which it may save itself for a worker. A `note` says that it was fitted again on opening.
    """

    def __init__(self, model: Model, name: str, scratch: Path, note: str = "") -> None:
        if note or (model.refit and not model.refit.moved):  # the library's note names a path and a command
            model = model.refitted(_REFITTED)
        model.warm()
        self.model = model
        self.name = name
        self.stamp = model.identity  # the same after a restart, so open pages go on working
        self.count = len(model.record.sales)  # with any quick resales, which the model holds but does not fit
        self.file: Path | None = None  # where it is kept for the next start
        self.why_not_kept = ""
        self._scratch = scratch
        self._report: str | None = None

    @cached_property
    def path(self) -> Path:
        """A copy of the model for a worker to open. It lasts as long as the server does."""
        path = self._scratch / f"{secrets.token_hex(8)}.toft"
        self.model.save(path)
        return path

    @cached_property
    def dots(self) -> "Dots | None":
        return Dots.of(self.model) if self.model.encoder.places.has_coordinates else None

    @cached_property
    def finder(self) -> SaleSearch:
        return SaleSearch(self.model)

    @cached_property
    def fields(self) -> list["Field"]:
        return list_fields(self.model)

    @cached_property
    def summary(self) -> dict[str, Any]:
        """What `toft fit --json` prints, with the kind of each fact."""
        return self.model.to_dict() | {"facts": {field.name: field.kind for field in self.fields}}

    def warm(self) -> None:
        """Build the indexes that the first search and the first click would otherwise wait for."""
        self.finder.search("", 1)
        appraise_home(self.model, Assignment(sale="s1"))

    def report(self, tiles: Tiles) -> str:
        """Return the page of `toft report`. It is no `cached_property`, whose lock all models would share."""
        self._report = self._report or page(tiles.under(report(self.model)))
        return self._report


@lru_cache(maxsize=1)
def opened(path: Path) -> Model:
    """Return the model at a `ServedModel.path`. A worker keeps the last one, for its next job."""
    return load(path)


def try_model(uploaded: Path, copy: Path) -> str:
    """Open an uploaded model, use it as the server will, and save a `copy` for the server. This is a worker's job.

    It returns a note if the model was of an older version.
    """
    served = ServedModel(load(uploaded), uploaded.name, copy.parent)
    served.warm()
    _ = served.dots, served.summary
    served.model.save(copy)
    return _REFITTED if served.model.refit else ""


@dataclass(frozen=True)
class Dots:
    """Every sale as a dot for the map. `about` has the map's bounds, colours and names.

    `packed` has nine bytes for each sale, in the order of the sales: first all the latitudes and then all the
    longitudes, as 32-bit offsets from `about["origin"]`, and then each sale's band of price. NaN means no point.
    """

    about: dict[str, Any]
    packed: bytes

    @classmethod
    def of(cls, model: Model) -> "Dots":
        latitude, longitude, price = model.sales.select("latitude", "longitude", "price").to_numpy().T
        projection = Projection.around(latitude, longitude, model.schema.plane)
        points = projection.project(latitude, longitude)
        spots = np.array(projection.coordinates(*points.T))  # in one piece across the date line
        origin = np.nanmedian(spots, axis=1)
        # The first view leaves out strays, one of which would shrink the market to a speck.
        corners = np.nanquantile(points, [_STRAYS, 1 - _STRAYS], axis=0, method="nearest")
        margin = max(np.ptp(corners, axis=0).max() / 30, 50.0)
        raster = Raster.covering(projection, corners, margin, _PIXELS)
        west, east, south, north = raster.extent

        def spot(x: float, y: float) -> list[float]:
            return np.ravel(projection.coordinates(np.array(x), np.array(y))).tolist()

        breaks = np.unique([float(f"{cut:.2g}") for cut in np.quantile(price, np.arange(1, _BANDS) / _BANDS)])
        names = place_names(raster, model.sales.filter(pl.col("latitude").is_not_null()))
        about = {
            "plane": bool(model.schema.plane),
            "origin": origin.tolist(),
            "bounds": [spot(west, south), spot(east, north)],
            "colours": shades(SEQUENTIAL, np.linspace(0.04, 0.92, len(breaks) + 1)),
            "labels": [short(cut) for cut in breaks],
            "places": [[name, spot(west + x * raster.step, north - y * raster.step)] for name, x, y in names],
            "streets": street_names(projection, model.sales),
        }
        bands = np.searchsorted(breaks, price, side="right").astype(np.uint8)
        return cls(about, (spots - origin[:, None]).astype("<f4").tobytes() + bands.tobytes())


@dataclass(frozen=True)
class Field:
    """A fact that the Appraise screen asks for. Its `kind` is as in a schema, or "text" for remarks.

    `main` fields are always in view, and a what-if can change those that are `priced`.
    """

    name: str
    label: str
    kind: str
    levels: Sequence[str]
    main: bool
    priced: bool


def list_fields(model: Model) -> list[Field]:
    schema = model.schema
    mapped = model.encoder.places.has_coordinates
    roles = dict.fromkeys(NUMBER_ROLES, "number") | dict.fromkeys(("property_type", *PLACE_ROLES), "category")
    main = {*NUMBER_ROLES, "property_type"}
    if mapped:
        roles |= {"latitude": "number", "longitude": "number"}
    else:
        main |= set(PLACE_ROLES)
    kinds = {role: kind for role, kind in roles.items() if role in schema.roles} | dict(schema.extras)
    if main.isdisjoint(kinds):
        main = set(list(kinds)[:_MAIN_WITHOUT_ROLES])
    if model.record.terms:
        kinds[REMARKS] = "text"
        main.add(REMARKS)

    fields = []
    for name, kind in kinds.items():
        words = label(name)
        if name in ("living_area", "lot_area"):
            words += f" ({schema.area_symbol})"
        levels = schema.levels.get(name, [])[:_MOST_LEVELS]
        if name == "property_type" and model.land:
            levels = [*levels, _VACANT]
        fields.append(Field(name, words, kind, levels, main=name in main, priced=name in model.encoder.priced))
    return fields
