"""One home whose facts are typed in. A fact that cannot be read is refused, since the user is there to mend it."""

from collections.abc import Mapping
from datetime import date
from typing import Any

import polars as pl

from toft.messages import ToftError, unknown
from toft.options import ReadOptions
from toft.sales.columns import Facts, unreadable
from toft.sales.homes.area_units import check_area_unit
from toft.sales.homes.frames import ALWAYS, Homes, homes_frame, own_headers, read_values
from toft.sales.homes.given import withheld_mark
from toft.sales.homes.matching import readings
from toft.sales.parse import is_absent, number
from toft.sales.parse import vocabulary as names
from toft.sales.schema import FEATURE_ROLES, HELPERS, NUMBER_ROLES, PARTS, Schema

_MOST_CHOICES = 20


def _cell(name: str, value: Any) -> pl.Series:
    if isinstance(value, list | tuple) and all(isinstance(item, str) for item in value):
        value = "; ".join(value)
    if hasattr(value, "item") and not getattr(value, "ndim", 0):
        value = value.item()
    if isinstance(value, date | bool) or (isinstance(value, int) and abs(value) >= 2**63):
        value = str(value)[:400]
    if value is not None and not isinstance(value, str | int | float):
        raise ToftError(f"`{name}` must be a number or text, not a {type(value).__name__}.", field=name)
    if isinstance(value, str):
        value = value.encode(errors="replace").decode()
    return pl.Series(name, [value], pl.String if value is None else None)


def home_from_facts(facts: Mapping[str, Any], schema: Schema, *, steps: bool = False, land: bool = False) -> Homes:
    """One home from names and values, as text or numbers. A name is a role or one of the model's own headers.

    With `steps`, the numbers are changes to a home, so an area of any size is believed. With `land`, the home
    may be a vacant lot.
    """
    cells = {name: _cell(name, value) for name, value in facts.items()}
    extras, found = _fact_names(list(cells), schema)
    values = read_values(Facts(cells, found, schema, ReadOptions()), extras)
    for column, name in (found | extras).items():
        _check_fact(name, cells[name], values.get(column), column, schema)
    if "property_type" in values and not (land and names.is_land(values["property_type"][0] or "")):
        _check_type(found["property_type"], values["property_type"][0], schema)
    if "living_area" in values and values["living_area"].count() and not steps:
        check_area_unit(cells[found["living_area"]], values["living_area"], schema, typed=True)
    unused = [name for role, name in found.items() if role in FEATURE_ROLES and role not in schema.roles]
    notes = tuple(f"The model's sales had no `{name}`, so it has no effect." for name in unused)
    emptied = [column for column, name in (found | extras).items() if column in values and cells[name][0] == ""]
    frame = homes_frame(values, schema, 1).with_columns(pl.lit(True).alias(withheld_mark(name)) for name in emptied)
    return Homes(frame, pl.DataFrame(cells), (*notes, *readings(frame, schema)))


def _fact_names(given: list[str], schema: Schema) -> tuple[dict[str, str], dict[str, str]]:
    """Return the typed name of each extra, and then that of each role. Refuse a name that is neither."""
    extras, found = own_headers(given, schema)
    for name in (name for name in given if name not in (*extras.values(), *found.values())):
        sure = [
            role
            for role, rank in names.ranks(name).items()
            if rank < names.LIKE and role not in ("deed", "unit", "rent")
        ]
        if not sure:
            raise unknown("fact", name, [*schema.feature_columns, *ALWAYS], field=name)
        if sure[0] in found:
            raise ToftError(f"`{name}` and `{found[sure[0]]}` both give `{sure[0]}`. Keep one.", field=name)
        found[sure[0]] = name
    if ("latitude" in found) != ("longitude" in found):
        raise ToftError(
            "`latitude` and `longitude` go together. Give both, or neither.",
            field=found.get("latitude") or found["longitude"],
        )
    if (
        "baths" not in found
        and "full_baths" not in found
        and (part := found.get("half_baths") or found.get("three_quarter_baths"))
    ):
        raise ToftError(
            f"`{part}` needs the number of full baths beside it. Or give the total, as in `baths=2.5`.", field=part
        )
    # A part counts only beside its first part, and where the whole is not given.
    return extras, {
        role: name
        for role, name in found.items()
        if role not in HELPERS
        or any(role in parts and parts[0] in found and whole not in found for whole, parts in PARTS.items())
    }


def _check_type(name: str, label: str | None, schema: Schema) -> None:
    """Refuse a property type that is not a home and that no sale has. Any other new type is valued, with a flag."""
    levels = schema.levels.get("property_type")
    if label is None or not levels or label in levels or names.is_home(label) is not False:
        return
    choices = ", ".join(f"`{level}`" for level in levels[:_MOST_CHOICES])
    if len(levels) > _MOST_CHOICES:
        choices += ", …"
    raise ToftError(f"`{name}={label}` is not a home. Choose from {choices}.", field=name)


def _check_fact(name: str, cell: pl.Series, value: pl.Series | None, column: str, schema: Schema) -> None:
    """Refuse a fact that was given but could not be read."""
    written = cell[0]
    if written is None or (value is not None and not value.has_nulls()) or is_absent(str(written)):
        return
    if value is not None and value.dtype == pl.Date:
        if len(unreadable(cell, value)):
            raise ToftError(f"`{name}={written}` is not a date. Write it as YYYY-MM-DD.", field=name)
    elif column in PARTS["baths"] or (value is not None and value.dtype == pl.Float64):
        if (amount := number(str(written))) is None:
            raise ToftError(f"`{name}={written}` is not a number.", field=name)
        if amount < 0 and column in (*NUMBER_ROLES, *PARTS["baths"], "price", "asking_price"):
            raise ToftError(f"`{name}={written}` cannot be negative.", field=name)
        if (
            column in ("latitude", "longitude")
            and not schema.plane
            and abs(amount) > (90 if column == "latitude" else 180)
        ):
            raise ToftError(f"`{name}={written}` is not a {column} in degrees.", field=name)
