"""Reading a file of address points, and using it to give coordinates to rows that have none."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from toft.messages import Option, ToftError
from toft.options import ReadOptions
from toft.sales.addresses import AddressPoints, Located
from toft.sales.columns.assembled import joined_address
from toft.sales.columns.coordinates import MOST_DEGREES
from toft.sales.columns.roles import find_roles, named_roles
from toft.sales.columns.typed_facts import Facts
from toft.sales.io import Cells, read_lookup
from toft.sales.parse import plain, text
from toft.sales.schema import PARTS, Schema

_OF_A_PLACE = ("address", "city", "postal_code", "latitude", "longitude", "point", "unit", *PARTS["address"])
_SITE = "(?:(?:situs|site|addr|address|adresse|prop|property) ?)?"
_PART_HEADERS = {
    "house_number": "number|num|numero|no|(?:house|street|st|add) ?(?:number|num|no|nr)|h(?:aus|uis)nummer|paon|block",
    "letter": "rep|suffixe|huisletter|add ?num ?suf|(?:house|number) ?suffix",
    "direction": "(?:st |street )?(?:pre ?)?dir(?:ection)?",
    "street_name": "street|(?:street|st|road) ?name|(?:nom )?voie|strasse|straat|calle",
    "kind": "(?:street|st) ?(?:type|suffix|pos ?typ)",
    "quadrant": "(?:st |street )?(?:post?|suf) ?dir(?:ection)?",
    "unit": "(?:unit|apt|flat)(?: ?(?:number|num|no))?|saon",
}
"""The headers of an address's parts, in the order in which those are written."""


def read_address_points(source: Any, crs: str | None = None, unit: float = 1.0) -> AddressPoints:
    """Read a path or a frame with points, and addresses whole or in parts.

    `crs` is the system of projected points. Without one they stay projected, in units of `unit` metres.
    """
    if isinstance(source, AddressPoints):
        return source
    frame = read_lookup(source, "addresses").frame
    found, _ = find_roles(frame, {})
    if "latitude" not in named_roles(found):
        raise _lacks("points", "`latitude` and `longitude`", frame)
    facts = Facts(frame.to_dict(), found, Schema({}, {}, crs=crs), ReadOptions())
    plane = unit if not crs and _is_projected(facts) else 0.0
    facts = replace(facts, schema=replace(facts.schema, plane=plane))
    known = address_columns(frame, found)
    if "address" not in known:
        raise _lacks("addresses", "`address`, or `number` and `street`", frame)
    return AddressPoints(known.with_columns(latitude=facts.role("latitude"), longitude=facts.role("longitude")), plane)


def _lacks(what: str, needed: str, frame: pl.DataFrame) -> ToftError:
    listed = ", ".join(f"`{cells.name}`{'' if cells.count() else ' (empty)'}" for cells in frame.get_columns()[:12])
    return ToftError(
        "The ",
        Option("addresses"),
        f" file has no {what}. Its columns are {listed}.",
        fix=f"Give it columns named {needed}.",
        field="addresses",
    )


def _is_projected(facts: Facts) -> bool:
    larger = np.maximum(*np.abs(facts.written_coordinates()))
    return bool(np.sum(larger > MOST_DEGREES) > np.sum((larger > 0) & (larger <= MOST_DEGREES)))


def address_columns(frame: pl.DataFrame, found: Mapping[str, str]) -> pl.DataFrame:
    """Return whichever of `address`, `city` and `postal_code` the cells hold. `found` has the header of each role."""
    facts = Facts(frame.to_dict(), found, Schema({}, {}), ReadOptions())
    columns = {role: facts.role(role) for role in ("address", "city", "postal_code") if role in named_roles(found)}
    parts = {}
    for part, pattern in _PART_HEADERS.items():
        if headers := [header for header in frame.columns if re.fullmatch(f"{_SITE}(?:{pattern})", plain(header))]:
            parts[part] = text(frame[headers[0]])
    if {"house_number", "street_name"} <= set(parts):
        is_whole = "address" in found and not text(frame[found["address"]]).equals(parts["street_name"])
        if not is_whole:
            flats = parts.pop("unit", None)
            columns["address"] = joined_address(parts, flats)
    return pl.DataFrame(columns)


def locate_rows(rows: pl.DataFrame, source: Any, crs: str | None, plane: float | None) -> pl.DataFrame:
    """Look up each row's address in a file of address points, and return its point as `AddressPoints.locate` does.

    `plane` is as in the `Schema` of the coordinates that these will join, or is None if there are none.
    """
    if "address" not in rows:
        raise ToftError(
            Option("addresses"),
            " places rows by their addresses, and no column holds any.",
            fix=("Name it with ", Option("column", {"address": "NAME"}), "."),
            field="addresses",
        )
    points = read_address_points(source, crs, plane or 1.0)
    if plane is not None and bool(plane) != points.projected:
        raise ToftError(
            "Of the sales and the ",
            Option("addresses"),
            " file, one has degrees and the other projected coordinates.",
            fix=("Name the projection with ", Option("crs", "EPSG:2285"), "."),
            field="crs",
        )
    return points.locate(rows)


def with_address_points(cells: Cells, options: ReadOptions) -> Cells:
    """Fill in the coordinates that some sales lack from the `addresses` file, if the options name one."""
    if options.addresses is None:
        return cells
    frame = cells.frame
    chosen = {role: name for role, name in (options.column or {}).items() if role in _OF_A_PLACE}
    found, _ = find_roles(frame, chosen)
    own = pl.DataFrame(schema={"latitude": pl.Float64, "longitude": pl.Float64}).clear(frame.height)
    plane = None
    if "latitude" in named_roles(found):
        facts = Facts(frame.to_dict(), found, Schema({}, {}), options)
        plane = float(not options.crs and _is_projected(facts))
        facts = replace(facts, schema=Schema({}, {}, plane=plane))
        own = pl.DataFrame({role: facts.role(role) for role in own.columns})
    points = locate_rows(address_columns(frame, found), options.addresses, options.crs, plane)
    ways = points["located"].filter(own["latitude"].is_null())
    if len(ways) == frame.height > 0 and not ways.count():
        raise ToftError(
            f"None of the {frame.height:,} addresses is on a street of the ",
            Option("addresses"),
            " file.",
            fix="Check that it covers the same towns.",
            field="addresses",
        )
    filled = {found.get(role, role): own[role].fill_null(points[role]) for role in own.columns}
    frame = frame.drop(found.get("point", []), strict=False).with_columns(**filled)
    return replace(cells, frame=frame, notes=(*cells.notes, placing_note(ways)))


def placing_note(ways: pl.Series) -> str:
    """Word the note on how many rows the address points placed. `ways` has each such row's `Located`, or null."""
    counts = [f"{count:,} by {way}" for way in Located if (count := (ways == way.value).sum())]
    how = f": {', '.join(counts)}" if counts else ""
    return f"The address points placed {ways.count():,} of the {len(ways):,} rows with no coordinates{how}."
