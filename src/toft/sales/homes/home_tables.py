"""Homes and listings, read as a model's sales were. No row is dropped."""

from dataclasses import replace
from typing import Any, Unpack

import numpy as np
import polars as pl

from toft.messages import Message, Option, ToftError
from toft.options import HomesKeywords, ReadOptions, settings
from toft.sales.addresses import PLACED_BY, POINT_VARIANCE, Located
from toft.sales.columns import (
    MOST_DEGREES,
    Facts,
    context_columns,
    file_mark,
    find_header,
    find_roles,
    joined,
    locate_rows,
    placing_note,
    unreadable_note,
)
from toft.sales.homes.area_units import check_area_unit
from toft.sales.homes.frames import Homes, homes_frame, own_headers, read_values
from toft.sales.homes.matching import readings
from toft.sales.io import Cells, read_cells
from toft.sales.parse import without
from toft.sales.schema import HELPERS, ROLES, Schema

_LEAST_AREAS = 5  # fewer odd areas do not show the unit of a whole file, and are flagged one by one
_WAYS = {
    Located.ADDRESS.value: "its address point",
    Located.BUILDING.value: "its building's address point",
    Located.HOUSE_NUMBER.value: "its house number among the address points",
    Located.STREET.value: "its street's address points",
}


def read_homes(source: Any, schema: Schema, **reading: Unpack[HomesKeywords]) -> Homes:
    """Read homes from a path, a folder, a frame, or a list of these."""
    if isinstance(source, Homes):
        return source
    given, _ = settings(reading)
    return _homes(read_cells(source, given, empty_rows=True), schema, given)


def home_headers(
    table: pl.DataFrame, schema: Schema | None, options: ReadOptions
) -> tuple[dict[str, str], dict[str, str]]:
    """Decide what the columns of a table of homes are. Return the header of each role, and that of each extra feature.

    The user's choices come first, then the headers that the sales of the `schema` had, and then the usual names.
    """
    table = without(table, [find_header(name, table.columns) for name in options.ignore])
    extras, own = own_headers(table.columns, schema) if schema else ({}, {})
    chosen = dict(options.column or {})
    # With no schema, as when homes are sorted into their markets, a name that is no role may be any model's feature.
    for name in [name for name in chosen if (name in schema.extras if schema else name not in (*ROLES, *HELPERS))]:
        extras[name] = find_header(chosen.pop(name), table.columns)
    own = {role: header for role, header in own.items() if header not in chosen.values()}
    found, _ = find_roles(table, own | chosen, extras.values(), homes=True)
    return found, extras


def _homes(cells: Cells, schema: Schema, options: ReadOptions) -> Homes:
    original = cells.frame
    cells = joined(cells, options, for_model=True).unshifted()
    table = cells.frame
    skipped = [find_header(name, table.columns) for name in options.ignore]
    notes = list(cells.notes)
    found, extras = home_headers(table, schema, options)
    written = schema
    if (mark := file_mark(table, found)) not in (None, schema.decimal):
        written = replace(schema, decimal=mark)
    facts = Facts(without(table, skipped).to_dict(), found, written, options)
    values = read_values(facts, extras)
    if "latitude" in values:
        _check_coordinates(facts)
    supplied = context_columns(schema)
    features = [name for name in schema.feature_columns if name in values or name not in supplied]
    if absent := [schema.roles.get(name, name) for name in features if name not in values]:
        listed = ", ".join(f"`{name}`" for name in absent[:8])
        if not any(name in values for name in (*features, "parcel_id", "address")):
            raise ToftError(
                "No column describes a home as the model knows them.",
                fix=(f"Give some of {listed}, or pass ", Option("column", {"ROLE": "NAME"}), "."),
                field="column",
            )
        more = f" and {len(absent) - 8} more" if len(absent) > 8 else ""
        has_record = any(name in values and name in schema.roles for name in ("parcel_id", "address"))
        whose = "the values of any that have not sold" if has_record else "their values"
        notes.append(f"The homes have no {listed}{more}, so {whose} are less precise.")
    for name, header in (found | extras).items():
        if name in values:
            notes += unreadable_note(table[header], values[name])
    if "living_area" in values and values["living_area"].count() >= _LEAST_AREAS and not options.area_unit:
        check_area_unit(table[found["living_area"]], values["living_area"], schema, typed=False)
    frame, placing = _with_file_points(homes_frame(values, schema, table.height), schema, options)
    return Homes(frame, original, (*notes, *placing, *readings(frame, schema)), "asking_price" in values)


def _check_coordinates(facts: Facts) -> None:
    """Refuse homes that are in degrees where the sales were projected, or the reverse, if no system links the two."""
    larger = np.maximum(*np.abs(facts.written_coordinates()))
    projected = int((larger > MOST_DEGREES).sum())
    in_degrees = int(((larger > 0) & (larger <= MOST_DEGREES)).sum())
    schema = facts.schema
    if schema.plane and in_degrees and not projected:
        raise ToftError(
            f"The {in_degrees:,} homes' points are in degrees, but the sales' were projected, in no stated system.",
            fix=("Fit the model again with the sales' system, as in ", Option("crs", "EPSG:2285"), "."),
            field="crs",
        )
    if projected > max(in_degrees, 1) and not (schema.plane or schema.crs or facts.options.crs):
        raise ToftError(
            f"The coordinates of {projected:,} homes are projected, but the sales' were in degrees.",
            fix=("Name the homes' system, as in ", Option("crs", "EPSG:2285"), "."),
            field="crs",
        )


def _with_file_points(homes: pl.DataFrame, schema: Schema, options: ReadOptions) -> tuple[pl.DataFrame, list[str]]:
    """Give the homes that have no point one from any `addresses` file. Return their frame, and notes on that."""
    if options.addresses is None:
        return homes, []
    if "latitude" not in schema.roles:
        return homes, ["The model's sales have no coordinates, so the address points have no effect."]
    points = locate_rows(homes, options.addresses, options.crs or schema.crs, schema.plane)
    lacks_point = homes["latitude"].is_null()
    placed = homes.with_columns(
        *(homes[role].fill_null(points[role]) for role in ("latitude", "longitude")),
        pl.when(lacks_point).then(points["located"].replace(_WAYS)).alias(PLACED_BY),
        pl.when(lacks_point).then(points["variance"]).alias(POINT_VARIANCE),
    )
    return placed, [placing_note(points["located"].filter(lacks_point))] if len(homes) > 1 else []


def with_other_files(home: pl.DataFrame, schema: Schema, options: ReadOptions) -> tuple[pl.DataFrame, list[str]]:
    """Give a typed home what `addresses`, `join` and `near` give a row of a file. Return its frame, and any notes."""
    home, notes = _with_file_points(home, schema, options)
    if not options.adds_columns:
        return home, notes
    names = [name for name in (*ROLES, *schema.extras) if name in home and home[name].count()]
    try:
        table = joined(
            Cells.whole(home.select(names), ""), replace(options, column=None, addresses=None), for_model=True
        ).frame
    except ToftError as error:  # a toft.toml may name a file whose key nobody would type
        return home, [*notes, Message("The home has no facts from other files. ", Message(*error.message.parts))]
    table = table.drop(names)
    extras, own = own_headers(table.columns, schema)
    found, _ = find_roles(table, own, extras.values(), homes=True)
    facts = read_values(Facts(table.to_dict(), found, schema, options), extras)
    return home.with_columns(
        home[name].fill_null(facts[name]) for name in schema.feature_columns if name in facts
    ), notes
