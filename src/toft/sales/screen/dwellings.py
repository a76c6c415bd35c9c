"""What is a home? Each property type is judged by its facts beside those of the usual home, and its name is a hint.

Rows that are not homes are set aside. The sales of vacant lots among them are kept apart, to value land from.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import polars as pl

from toft.messages import Message, listed
from toft.sales import reasons
from toft.sales.columns import Columns
from toft.sales.columns.weighing import TIMES_THE_USUAL_AREA, dividing_columns
from toft.sales.parse import SQUARE_METRES, each, label_key, names_a_kind, number, tidy
from toft.sales.parse import vocabulary as names
from toft.sales.sales import Sales, of_land
from toft.sales.screen.deeds import deed_ids
from toft.sales.screen.marks import Mark, is_heeded

MOST_DWELLINGS = 4
"""A building with more dwellings than this is an investment, not a home."""
_MOST_BEDS = 8
_LARGEST_HOME = 500.0
"""In square metres. Few homes are larger, and hardly any type of home is."""
_LEAST_TO_OVERRULE = 3
"""The facts of fewer sales than this cannot show that a type which is named as land or a shop is a home."""
_MOST = 0.6
_NEARLY_ALL = 0.9
_MOST_SHOWN = 5


@dataclass(frozen=True)
class Uses:
    """Marks, for every row that was read, those that are `not_home`, and among them the `vacant` lots."""

    not_home: pl.Series
    vacant: pl.Series


@dataclass(frozen=True)
class _Profile:
    """The share of a type's `count` sales that are each of these things.

    A `bare` sale has no living area and no rooms, and a `roomless` one has no bedroom or bathroom. A `block` is far
    larger than a home, without a home's bedrooms. A `homelike` one has a home's size, bedrooms and price.
    """

    count: int
    bare: float
    roomless: float
    small: float
    block: float
    homelike: float


def judge_uses(sales: Sales, columns: Columns) -> tuple[Sales, Uses]:
    """Find the rows that are land, shops, blocks of flats or the like.

    A type that only its facts showed to be no home is named in a note on the sales, and recorded in their schema.
    """
    types = [columns.cells.frame[header] for header in _type_headers(sales, columns)]
    homes = set(map(label_key, columns.rules.homes))
    not_home = _sold_vacant(columns) | _by_dwellings(types, homes, columns)
    vacant = _sold_vacant(columns)
    other_use = _any([], bool, columns)
    named_home = _any(types, lambda cell: bool(names.is_home(cell)), columns)
    traits = _traits(sales, named_home.gather(sales.rows)) if types else pl.DataFrame()
    for cells in types:
        labels = each(cells, tidy, pl.String)
        profiles = _profiles(traits, labels.gather(sales.rows))
        every = labels.unique().drop_nulls().sort().to_list()
        known = {*map(label_key, columns.rules.not_homes), *_leftover_type(every)}
        known |= {label_key(label) for label in sales.schema.refused_labels.get(cells.name, ())}
        others = [
            label
            for label in every
            if label_key(label) not in homes
            and (label_key(label) in known or not _is_home(label, profiles.get(label), "beds" in sales.frame))
        ]
        lots = [label for label in others if names.is_land(label)]
        is_lot = labels.is_in(lots).fill_null(False)
        is_other = labels.is_in(others).fill_null(False)
        news = labels.filter(is_other & ~not_home).unique().sort()
        not_home |= is_other
        other_use |= is_other & ~is_lot
        # A roll may still call a lot vacant when it sells with a new house.
        vacant |= is_lot & ~_any(_named(columns, "vacant"), lambda cell: number(cell) == 0, columns)
        by_facts = [label for label in news if names.is_home(label) is not False and label_key(label) not in known]
        if by_facts and not sales.keeps(reasons.NOT_HOME):
            sales = sales.refusing(cells.name, by_facts, _types_note(cells.name, by_facts))
    return sales, Uses(not_home, vacant & ~other_use)


def _type_headers(sales: Sales, columns: Columns) -> list[str]:
    """Return the columns of property types. An export may have a type, a subtype and a code of use."""
    headers = columns.cells.frame.columns
    named = [header for header in headers if names.ranks(header).get("property_type", names.LIKE) <= 1]
    found = {columns.found.get("property_type"), *named}
    if any(names.says_nothing(header) or names.ranks(header) for header in sales.schema.extras):
        found.update(dividing_columns(columns.sample))
    heeded = [header for header in headers if header in found and is_heeded(header, columns)]
    return sorted(heeded, key=lambda header: header != columns.found.get("property_type"))


def _traits(sales: Sales, named_home: pl.Series) -> pl.DataFrame:
    """Compare each sale with the usual home. The columns are those of `_Profile`, and each is true or false.

    A sale that some column names as a home never counts as lacking facts, since many rolls record none for co-ops.
    """
    unknown = pl.repeat(None, len(sales), dtype=pl.Float64, eager=True)
    facts = pl.DataFrame(
        {name: sales.frame.get_column(name, default=unknown) for name in ("price", "living_area", "beds", "baths")}
    )
    area = pl.col("living_area")
    has_rooms = (pl.col("beds") > 0).fill_null(False) | pl.col("baths").is_not_null()
    has_beds = pl.col("beds").is_between(1, _MOST_BEDS).fill_null(False)
    is_usual = has_beds | ~has_beds.any()
    usual_area = area.filter(is_usual).median()
    largest = _LARGEST_HOME / SQUARE_METRES[sales.schema.area_unit]
    is_large = ((area > TIMES_THE_USUAL_AREA * usual_area) & (area > largest)).fill_null(False)
    rate = pl.col("price") / (area if "living_area" in sales.frame else 1)
    return (
        facts.lazy()
        .select(
            bare=~pl.lit(named_home) & area.is_null() & ~has_rooms & (area.is_not_null() | has_rooms).any(),
            roomless=~pl.lit(named_home) & ~has_rooms & has_rooms.any(),
            small=(area < usual_area).fill_null(False),
            block=is_large & ~has_beds,
            homelike=is_usual
            & ~is_large
            & (area.is_not_null() | has_beds)
            & (rate / rate.filter(is_usual).median()).is_between(0.5, 2).fill_null(False),
        )
        .collect()
    )


def _profiles(traits: pl.DataFrame, labels: pl.Series) -> dict[str, _Profile]:
    shares = traits.group_by(labels.alias("label")).agg(pl.len().alias("count"), pl.all().mean())
    return {row.pop("label"): _Profile(**row) for row in shares.iter_rows(named=True)}


def _is_home(label: str, profile: _Profile | None, has_beds: bool) -> bool:
    """Whether a type is a home. Its `profile` is None if none of its rows is a sale."""
    by_name = names.is_home(label)
    if profile is None or names.says(label, "never_home") or names.says(label, "home"):
        return by_name is not False
    if profile.block > _MOST:
        return False
    if by_name is False:
        # A living area shows that a type is not land, but only bedrooms show that it is not a shop. A plain
        # `Land` stands, as a roll may give a lot the facts of the house that was built on it later.
        can_tell = profile.count >= _LEAST_TO_OVERRULE and (has_beds or names.is_land(label))
        return can_tell and not names_a_kind(label) and profile.homelike > _MOST
    # Many rolls record no rooms for flats, which are smaller than the usual home.
    return profile.bare <= _NEARLY_ALL and (profile.roomless <= _NEARLY_ALL or profile.small >= _MOST)


def _types_note(header: str, labels: list[str]) -> Message:
    shown = [f"`{label}`" for label in labels[:_MOST_SHOWN]] + ["others"] * (len(labels) > _MOST_SHOWN)
    return Message(
        f"Sales with {listed(shown)} in `{header}` lack the size and rooms of homes, so they were set aside.",
        fix="If a type is a home, list it under `homes` in toft.toml.",
    )


def _leftover_type(labels: Iterable[str]) -> set[str]:
    """Return the key of the type `Other`, if every kind of home has a name of its own, as in the UK's register."""
    keys = set(map(label_key, labels))
    if len(keys) > 2 and keys <= {"d", "s", "t", "f", "o"}:
        return {"o"}
    return {"other"} if {"detached", "semidetached", "terraced"} <= keys else set()


def _by_dwellings(types: list[pl.Series], homes: set[str], columns: Columns) -> pl.Series:
    """Mark the rows that count too many dwellings to be one home, or none, unless their type says that they are one."""
    found = _any([], bool, columns)

    def typed(test: Callable[[str], bool | None]) -> pl.Series:
        return _any(types, lambda cell: label_key(cell) in homes or bool(test(cell)), columns)

    for counts in _named(columns, "units") if types else ():
        of_the_sale = names.is_named(counts.name, "dwellings")
        many = _any([counts], lambda cell: (number(cell) or 0) > MOST_DWELLINGS, columns)
        # A count may be of the building that one flat is in, or of an estate. Where most are large, that is what it is.
        if of_the_sale or 2 * many.sum() < counts.count():
            is_flat = typed(lambda cell: names.says(cell, "one_flat"))
            found |= many & ~is_flat & (of_the_sale | ~typed(lambda cell: names.says(cell, "one_of_many")))
        none = _any([counts], lambda cell: number(cell) == 0, columns)
        if of_the_sale and 2 * none.sum() < counts.count():  # or else 0 stands for unknown
            found |= none & ~typed(names.is_home)
    return found


def _sold_vacant(columns: Columns) -> pl.Series:
    """Mark the rows that a column calls vacant: by a yes, or by a V where an improved lot has an I."""
    return _any(_named(columns, "vacant"), lambda cell: number(cell) in (-1, 1) or names.says(cell, "vacant"), columns)


def _named(columns: Columns, pattern: str) -> list[pl.Series]:
    frame = columns.cells.frame
    return [cells for cells in frame if names.is_named(cells.name, pattern) and is_heeded(cells.name, columns)]


def _any(tested: list[pl.Series], test: Callable[[str], bool], columns: Columns) -> pl.Series:
    """Mark the rows in which a cell of any of the `tested` columns passes the test."""
    found = pl.repeat(False, columns.cells.frame.height, eager=True)
    for cells in tested:
        found |= each(cells, test, pl.Boolean).fill_null(False)
    return found


def with_land(sales: Sales, lots: Sales, columns: Columns, marks: list[Mark]) -> Sales:
    """Return the `sales`, with those `lots` that were sold singly and at arm's length added to their `land`."""
    if sales.keeps(reasons.NOT_HOME) or not len(lots):
        return sales
    for mark in marks:
        lots = lots.without(mark.rows(columns).gather(lots.rows), mark.reason)
    if (deeds := deed_ids(columns)) is not None:
        deed = deeds.gather(lots.rows)
        is_shared = lots.frame.select("price", "^sale_date$", deed=deed).is_duplicated()
        lots = lots.without(is_shared & deed.is_not_null(), reasons.MULTI_PARCEL)
    land = pl.concat([sales.land, lots.frame], how="diagonal_relaxed")
    # Token prices are judged among the lots, as a true price of land may be a token beside a house's.
    is_nominal = pl.col("price") * sales.rules.nominal_ratio < pl.col("price").quantile(0.75)
    land = land.filter(pl.col("price") > 0, ~is_nominal | sales.keeps(reasons.NOMINAL))
    return replace(sales, land=land.unique(of_land(land).columns, keep="first", maintain_order=True))
