"""The rules that set a sale aside, or make a fact unknown, by what the file says of it. None judges a single price."""

from dataclasses import replace
from datetime import date

import polars as pl

from toft.messages import Choice, Message, Option, ToftError
from toft.sales import reasons
from toft.sales.columns import Columns, ignoring
from toft.sales.parse import each
from toft.sales.parse import vocabulary as names
from toft.sales.sales import Sales
from toft.sales.screen.buildings import add_up_buildings
from toft.sales.screen.deeds import collapse_deeds, deed_ids, parcel_counts
from toft.sales.screen.duplicates import without_duplicates
from toft.sales.screen.dwellings import judge_uses, with_land
from toft.sales.screen.isolated_dates import without_isolated_dates
from toft.sales.screen.market_prices import marks_by_price
from toft.sales.screen.marks import Mark, describes_the_sale, find_marks, free_columns, is_heeded

_LEAST_AREA = 1 / 15
_MOST_AREA = 40
"""A living area lies between these multiples of the market's median. Each bedroom or bathroom also needs the first."""
_LEAST_TO_DOUBT = 20
_MANY_ROOMS = 6
_MOST_ROOMS = 30
_LEAST_LOT = {"sqft": 20, "sqm": 2}


def apply_rules(sales: Sales, columns: Columns) -> Sales:
    """Return the sales that pass each rule in turn. A row that fails several is counted under the first."""
    marks = [*find_marks(columns), *parcel_counts(sales)]
    if "status" in sales.frame.columns and not sales.options.listings:
        sales = sales.without(each(sales.frame["status"], _is_not_closed, pl.Boolean), reasons.NOT_CLOSED)
    sales = sales.without(sales.frame["price"].is_null(), reasons.NO_PRICE)
    sales = _without_undated(sales)
    # A mortgage goes first: it may have the parcel, the day and the amount of its sale, and pass for the original.
    sales = _without_marked(sales, columns, marks, reasons.NOT_SALE)
    sales, uses = judge_uses(sales, columns)
    sales = _one_row_a_sale(sales, columns, uses.not_home)
    lots = sales.take(uses.vacant.gather(sales.rows))
    sales = sales.without(uses.not_home.gather(sales.rows), reasons.NOT_HOME)
    sales = _without_marked(sales, columns, marks, reasons.MULTI_PARCEL)
    sales = _without_marked(sales, columns, marks, reasons.UNFAIR)
    sales, priced = marks_by_price(sales, columns)
    sales = _without_marked(sales, columns, priced, reasons.UNFAIR)
    # A label that most lots have, such as `Land Sale`, is apart from the homes' prices and says nothing against a lot.
    of_lots = [mark for mark in priced if 2 * mark.rows(columns).gather(lots.rows).sum() < len(lots)]
    sales = with_land(sales, lots, columns, [*marks, *of_lots])
    about_sales = [cells.name for cells in free_columns(columns) if describes_the_sale(cells)]
    sales = _not_features(sales, [*about_sales, *(mark.header for mark in marks)], "known only after listing or sale")
    sales = _without_days_since_sale(without_isolated_dates(sales))
    if sales.options.screen:
        sales = _without_impossible_facts(sales)
    return _without_sales_before_building(sales)


def _without_sales_before_building(sales: Sales) -> Sales:
    """Set aside the homes that sold before they were built. If most did, a column is misread, and the user is asked."""
    if not {"year_built", "sale_date"} <= set(sales.frame.columns) or sales.keeps(reasons.BUILT_AFTER):
        return sales
    late = sales.frame["year_built"] - sales.frame["sale_date"].dt.year() > sales.rules.built_after_years
    if 2 * late.sum() > max(late.count(), _LEAST_TO_DOUBT):
        roles = sales.schema.roles
        raise ToftError(
            f"{late.sum():,} of {len(sales):,} homes would have sold before they were built, so `{roles['sale_date']}` "
            f"({sales.span}) or `{roles['year_built']}` may be misread.",
            choices=[
                Choice(Option("column", {"sale_date": ""}), "the dates are wrong"),
                Choice(Option("column", {"year_built": ""}), "the years are not of building"),
                Choice(Option("keep", [reasons.BUILT_AFTER]), "they were sold off plan"),
            ],
            field="sale_date",
            count=int(late.sum()),
        )
    return sales.without(late, reasons.BUILT_AFTER)


def _is_not_closed(status: str) -> bool:
    return names.standing(status) not in ("closed", None) or names.says(status, "unlisted")


def _without_undated(sales: Sales) -> Sales:
    """Set aside the sales that have no date, if others have one.

    No model could use them, so `keep` cannot keep them.
    """
    dates = sales.frame.get_column("sale_date", default=pl.Series())
    if sales.options.listings or not 0 < dates.count() < len(dates):
        return sales
    dated = sales.without(dates.is_null(), reasons.NO_DATE)
    if reasons.NO_DATE not in sales.options.keep:
        return dated
    note = Message(
        "Sales with no date cannot be kept beside dated ones.",
        fix=("To use them all, with no trend, pass ", Option("column", {"sale_date": ""}), "."),
    )
    return replace(dated, notes=(*dated.notes, note))


def _without_days_since_sale(sales: Sales) -> Sales:
    """Make `days_on_market` unknown in each file where it counts from the sale to the download, as Redfin's does.

    In such a file, sales of many different days all reach the same few days when that count is added to them.
    """
    if not {"days_on_market", "sale_date"} <= set(sales.frame.columns):
        return sales
    days = pl.col("days_on_market")
    sold = pl.when(days.is_not_null()).then(pl.col("sale_date").cast(pl.Float64))
    varied = pl.min_horizontal(sold.drop_nulls().n_unique(), days.drop_nulls().n_unique())
    is_since_sale = (2 * (sold + days).drop_nulls().n_unique() < varied).over(pl.lit(sales.origin["file"]))
    frame = sales.frame.with_columns(pl.when(~is_since_sale).then(days))
    if sales.frame["days_on_market"].count() and not frame["days_on_market"].count():
        return ignoring(sales, {"days_on_market": "counts the days since the sale, not the days on the market"})
    return replace(sales, frame=frame)


def _without_marked(sales: Sales, columns: Columns, marks: list[Mark], reason: str) -> Sales:
    for mark in marks:
        if mark.reason == reason:
            sales = sales.without(mark.rows(columns).gather(sales.rows), reason)
    return sales


def _one_row_a_sale(sales: Sales, columns: Columns, not_home: pl.Series) -> Sales:
    """Set aside the rows that repeat a sale: for another building, for another lot, or as a copy."""
    cells = columns.cells.frame
    units = cells[columns.found["unit"]] if "unit" in columns.found else None
    if sales.options.screen:
        cards = [one for one in cells if names.is_named(one.name, "card") and is_heeded(one.name, columns)]
        before = len(sales)
        sales = add_up_buildings(sales, cards[0] if cards else None, units, not_home)
        if len(sales) < before:
            sales = _not_features(sales, [one.name for one in cards], "an id")
        if (deeds := deed_ids(columns)) is not None:
            sales = collapse_deeds(sales, deeds, units, not_home)
    return without_duplicates(sales, units)


def _not_features(sales: Sales, headers: list[str], why: str) -> Sales:
    return ignoring(sales, {header: why for header in headers if header in sales.schema.extras})


def _without_impossible_facts(sales: Sales) -> Sales:
    """Make each fact that no home could have unknown, with a note. Sizes are judged against the market's median."""
    frame = sales.frame
    notes = list(sales.notes)
    sized = "living_area" in frame.columns
    area = pl.col("living_area") / pl.col("living_area").median() if sized else pl.lit(None, pl.Float64)
    tests = {
        "living_area": (area < _LEAST_AREA) | (area > _MOST_AREA),
        **{
            name: (pl.col(name) > _MOST_ROOMS) | ((pl.col(name) > _MANY_ROOMS) & (area / pl.col(name) < _LEAST_AREA))
            for name in ("beds", "baths")
        },
        "year_built": ~pl.col("year_built").is_between(1300, date.today().year + 20),
        "lot_area": pl.col("lot_area") < _LEAST_LOT[sales.schema.area_unit],
    }
    if "latitude" in frame.columns:
        # A point far beyond nearly all the others, and over five degrees from their middle, is a failed geocode.
        offsets = frame.select((pl.col(name) - pl.col(name).median()).abs() for name in ("latitude", "longitude"))
        away = offsets.sum_horizontal()
        tests["latitude"] = pl.lit(away) > max(30 * (away.quantile(0.99) or 0), 0 if sales.schema.plane else 5)
    for name, test in tests.items():
        if name in frame.columns and (wrong := frame.select(test.fill_null(False)).to_series()).any():
            example = frame[name].filter(wrong).sort()[-1]
            notes.append(
                f"Impossible values of `{sales.schema.roles[name]}` were made unknown: "
                f"{wrong.sum():,}, such as {example:.10g}."
            )
            lost = ("latitude", "longitude") if name == "latitude" else (name,)
            frame = frame.with_columns(frame[one].set(wrong, None) for one in lost)
    return replace(sales, frame=frame, notes=tuple(notes))
