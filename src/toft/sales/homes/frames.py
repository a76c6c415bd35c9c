"""The frame in which homes reach the model, whether they were read from a table or typed in."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date

import polars as pl

from toft.sales.columns import (
    KIND_TYPES,
    Facts,
    role_type,
)
from toft.sales.homes.given import marks_for
from toft.sales.homes.matching import match_levels
from toft.sales.parse import as_date, each, repeated, standing
from toft.sales.parse import vocabulary as names
from toft.sales.schema import FEATURE_ROLES, PARTS, ROLES, Schema

ALWAYS = ("valuation_date", "asking_price")


@dataclass(frozen=True)
class Homes:
    """`frame` has a row for each input row, in order, and every role and extra of the schema, null where absent.

    It also has `valuation_date` and `asking_price`, and any of `price`, `sale_date`, `status`, `address` and
    `parcel_id` that the input has. A home that has not sold has an `asking_price`, but no `price` or `sale_date`.
    It has the input's `property_type` and the schema's `constants` where given, and an `as_written` column for each
    in which words were matched to the sales'. `not_given` tells the facts that the input lacked from its blanks.
    `original` is the input as it was.
    """

    frame: pl.DataFrame
    original: pl.DataFrame
    notes: tuple[str, ...] = ()
    may_ask: bool = True  # whether the input has a column that could hold asking prices

    def __len__(self) -> int:
        return self.frame.height

    @property
    def active(self) -> pl.Series:
        """Whether each home is for sale now: it has an asking price, and is not sold, pending or withdrawn."""
        active = self.frame["asking_price"].is_not_null()
        if "status" in self.frame.columns:
            active &= each(self.frame["status"], standing, pl.String).fill_null("active") == "active"
        return active


def own_headers(headers: list[str], schema: Schema) -> tuple[dict[str, str], dict[str, str]]:
    """Find the sales' columns among the homes' headers.

    Return the header of each extra or constant, and then the header of each role or part of a role.
    """
    by_key = {names.key(header): header for header in reversed(headers)}

    def find(name: str) -> str | None:
        return name if name in headers else by_key.get(names.key(name))

    extras = {name: header for name in (*schema.extras, *schema.constants) if (header := find(name))}
    known = {**schema.parts, **schema.roles}
    # A role that was put together, as `latitude` is from a column of points, is found through its parts.
    known |= {role: role for role, parts in PARTS.items() if parts[0] in schema.parts}
    found = {}
    for role in (*ROLES, *schema.parts):
        if header := role if role in headers else find(known.get(role, role)):
            found[role] = header
    return extras, {
        role: header for role, header in found.items() if header not in extras.values() or role not in FEATURE_ROLES
    }


def read_values(facts: Facts, extras: Mapping[str, str]) -> dict[str, pl.Series]:
    """Return the typed roles and extras of some homes, in the sales' words, with paid and asking prices told apart."""
    # A type is read even if the sales had none, since it may say that this is no home.
    wanted = {*facts.schema.roles, "property_type"}
    roles = [role for role in facts.roles if role in wanted or role not in FEATURE_ROLES]
    values = {role: facts.role(role) for role in roles}
    if "price" in values or ("asking_price" in values and "sale_date" in values):
        values |= _paid_and_asked(values)
    elif "original_price" in values:
        values.setdefault("asking_price", values["original_price"])
    values |= {name: facts.extra(name, header) for name, header in extras.items()}
    return match_levels(values, facts.schema)


def _paid_and_asked(values: Mapping[str, pl.Series]) -> dict[str, pl.Series]:
    """Return the prices and dates with the price of each unsold home moved to `asking_price`."""
    nothing = pl.repeat(None, len(next(iter(values.values()))), eager=True)
    price = values.get("price", nothing.cast(pl.Float64))
    asking = values.get("asking_price", nothing.cast(pl.Float64))
    day = values.get("sale_date", nothing.cast(pl.Date))
    status = each(values["status"], standing, pl.String) if "status" in values else nothing.cast(pl.String)

    unsold = (status != "closed").fill_null(False)
    # With nothing to say that it was paid, a lone price may be either.
    is_lone = "asking_price" not in values and not {"status", "sale_date"} <= set(values)
    either = status.is_null() & day.is_null() & is_lone
    asking = asking.fill_null(price.set(~(unsold | either), None))
    if "status" in values:  # a row with no status, but a date and a price, has sold
        asking = asking.set(status.is_null() & day.is_not_null() & price.is_not_null(), None)
    paid = {role: values[role].set(unsold, None) for role in ("price", "sale_date") if role in values}
    return {"asking_price": asking, **paid}


def homes_frame(values: Mapping[str, pl.Series], schema: Schema, height: int) -> pl.DataFrame:
    """Return a frame of the `values`, with a null column for each fact of the schema that they lack."""
    types = {role: role_type(role) for role in ROLES if role in schema.roles or role in values or role in ALWAYS}
    types |= {name: KIND_TYPES[kind] for name, kind in schema.extras.items()}
    types |= {name: cells.dtype for name, cells in values.items() if name not in types}
    blank = {dtype: repeated(None, height, dtype) for dtype in set(types.values())}
    columns = {name: values.get(name, blank[dtype]) for name, dtype in types.items()}
    absent = [name for name in schema.feature_columns if name not in values]
    return pl.DataFrame(columns | marks_for(absent, height))


def dated(homes: pl.DataFrame, as_of: date | str | None) -> pl.DataFrame:
    """Return the homes with `as_of` as the `valuation_date` of those that have none."""
    if not as_of:
        return homes
    return homes.with_columns(pl.col("valuation_date").fill_null(as_date(as_of)))
