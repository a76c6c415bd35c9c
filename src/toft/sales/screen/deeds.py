"""Deeds that are written over several rows, each with the whole price."""

from dataclasses import replace

import polars as pl

from toft.sales import reasons
from toft.sales.columns import Columns
from toft.sales.columns.weighing import is_rent
from toft.sales.identity import is_shared
from toft.sales.parse import identifiers, number, sample, says_nothing, text
from toft.sales.parse import vocabulary as names
from toft.sales.sales import Sales
from toft.sales.schema import PLACE_ROLES
from toft.sales.screen.marks import Mark, is_among, is_heeded
from toft.sales.screen.prices import possible_deeds
from toft.sales.screen.rough_model import locations

_BUILDING = ("parcel_id", "address", "unit", "property_type", "living_area")
"""Rows of a deed that agree in these are one building."""
_OF_A_GROUP = ("price", "sale_date", "parcel_id", "address", "latitude", "longitude", "living_area", *PLACE_ROLES)
_MOST_COUNTED = 20_000
_LEAST_DEEDS = 18
_PAIRED = 0.9
"""Chance gives an even count on at most half of the days, and on this share of 18 days under once in 10,000 labels."""


def deed_ids(columns: Columns) -> pl.Series | None:
    """Return the deed of each row that was read, or None if the file has none.

    It is the column with that role, or else the recorder's book and page.
    """
    frame = columns.cells.frame
    if "deed" in columns.found:
        deeds = frame[columns.found["deed"]]
        is_numbers = sample(deeds).str.contains(r"\d").any()  # or else they are kinds of deed
        return identifiers(deeds, numbered=True).replace("", None) if is_numbers else None  # 0 is unknown
    parts = []
    for pattern in ("deed_book", "deed_page"):
        named = [cells for cells in frame if names.is_named(cells.name, pattern) and is_heeded(cells.name, columns)]
        if not named:
            return None
        parts.append(identifiers(named[0], numbered=True))
    book, page = parts
    return book.replace("", None) + "/" + page.replace("", None)


def collapse_deeds(sales: Sales, deeds: pl.Series, units: pl.Series | None, not_home: pl.Series) -> Sales:
    """Merge the rows of a deed that conveys one home into one sale, with the area of all its lots. Deeds of several
    homes are set aside.

    `deeds`, `units` and `not_home` are for every row that was read.
    """
    # What `where` has left of a deed still has the whole price.
    sales = sales.without(
        sales.rows.is_in(sales.divided.implode()) & deeds.gather(sales.rows).is_not_null(), reasons.MULTI_PARCEL
    )
    frame = sales.frame
    rows = sales.rows
    deed = deeds.gather(rows)
    local = 20 * deed.n_unique() < frame.height  # numbered within a day's filing, not across the file
    key = frame.select("price", "^sale_date$", *(["^city$"] if local else []), deed=deed).hash_rows()
    shared = is_shared(key) & deed.is_not_null()
    if not shared.any():
        return sales
    unknown = pl.repeat(None, frame.height, dtype=pl.Float64, eager=True)
    lots = pl.DataFrame({name: frame.get_column(name, default=unknown) for name in (*_BUILDING, "lot_area")})
    lots = lots.with_columns(unit=unknown if units is None else units.gather(rows), key=key, hash=frame.hash_rows())
    lots = _by_deed(lots.with_columns(other=not_home.gather(rows)))

    conveyed = shared & lots["has_home"]
    if "lot_area" in frame.columns:
        land = lots["land"].zip_with(conveyed & (lots["land"] > 0), frame["lot_area"])
        sales = replace(sales, frame=frame.with_columns(lot_area=land))
    several = conveyed & (lots["buildings"] > 1)
    spare = conveyed & ~several & ~lots["first"]
    masks = {
        reasons.DUPLICATE: spare & lots["copy"],
        reasons.OTHER_LOT: spare & ~lots["copy"],
        reasons.MULTI_PARCEL: several,
        # Only a file that lists the bare lots of homes shows that a row with no building is land.
        reasons.NOT_HOME: ~conveyed & lots["bare"] & (conveyed & lots["bare"]).any(),
    }
    for reason, mask in masks.items():
        sales = sales.without(sales.rows.is_in(rows.filter(mask).implode()), reason)
    return sales


def divided_rows(columns: Columns, dropped: pl.Series) -> pl.Series:
    """Return the positions of the rows that may have been sold together with a parcel that `where` has `dropped`.

    Such rows share a date and a price. They also share a deed or, if they have none, a place.
    """
    if not columns.options.where or not dropped.any():
        return dropped.clear().arg_true()
    frame = pl.DataFrame({role: columns.facts.role(role) for role in _OF_A_GROUP if role in columns.roles})
    groups = possible_deeds(frame, locations(frame, columns.facts.schema.plane), is_rent(columns.roles["price"]))
    ids = [name for name in ("parcel_id", "address") if name in frame][:1]
    place = pl.when(pl.Series(groups.near)).then(pl.Series(groups.places).cast(pl.String))
    group = frame.select("price", "^sale_date$", group=pl.coalesce(pl.lit(deed_ids(columns)), place))
    rows = pl.DataFrame({"sale": group.hash_rows(), "parcel": frame.select(ids or pl.all()).hash_rows()})
    rows = rows.with_columns(dropped=dropped).with_row_index()
    rows = rows.filter(is_shared(rows["sale"]) & group["group"].is_not_null())
    has_lost = pl.col("parcel").filter(~pl.col("dropped")).n_unique() < pl.n_unique("parcel")
    return rows.filter(has_lost.over("sale"))["index"]


def _by_deed(lots: pl.DataFrame) -> pl.DataFrame:
    """Add to each lot its deed's count of `buildings`, its total `land`, and whether it `has_home`.

    Also mark the `first` home on each deed, and each row that is a `copy` of another.
    """
    bare = pl.col("property_type").is_null() & pl.col("living_area").is_null()
    lots = lots.with_row_index().sort("hash").with_columns(bare=bare & ~bare.all())
    lots = lots.with_columns(home=~pl.col("other") & ~pl.col("bare"))
    built = pl.col("home") | pl.col("living_area").is_not_null()
    land = pl.col("lot_area") * pl.struct("key", "parcel_id", "lot_area").is_first_distinct()
    lots = lots.with_columns(
        building=pl.struct("key", *_BUILDING, built).is_first_distinct() & built,
        first=pl.col("home") & pl.struct("key", "home").is_first_distinct(),
        copy=~pl.struct("key", "hash").is_first_distinct(),
        land=land,
    )
    return lots.with_columns(
        has_home=pl.col("home").any().over("key"),
        buildings=pl.col("building").sum().over("key"),
        land=pl.col("land").sum().over("key"),
    ).sort("index")


def parcel_counts(sales: Sales) -> list[Mark]:
    """Find a column of unknown meaning that marks the deeds of several parcels, by its arithmetic.

    If a label means two parcels, then on any one day the parcels that have it come in pairs. Where that label is the
    number 2, the column is a count, and any larger number is of several parcels too.
    """
    parcel = next((name for name in ("parcel_id", "address") if name in sales.frame), None)
    headers = [header for header, kind in sales.schema.extras.items() if kind != "tokens" and says_nothing(header)]
    if parcel is None or "sale_date" not in sales.frame or not headers:
        return []
    some_days = sales.frame.filter(pl.col("sale_date").hash() % (len(sales) // _MOST_COUNTED + 1) == 0)
    marks = []
    for header in (header for header in headers if header not in sales.options.use):
        days = some_days.group_by("sale_date", header).agg(is_even=pl.col(parcel).n_unique() % 2 == 0).drop_nulls()
        paired = (pl.len() >= _LEAST_DEEDS) & (pl.col("is_even").mean() >= _PAIRED)
        labels = text(days.filter(paired.over(header))[header].unique()).to_list()
        if labels == ["2"]:
            marks.append(Mark(reasons.MULTI_PARCEL, header, lambda cell: (number(cell) or 0) > 1))
        elif len(labels) == 1 and days[header].n_unique() > 1:
            marks.append(Mark(reasons.MULTI_PARCEL, header, is_among(labels)))
    return marks
