"""Active listings, ranked by how much of the gap between their values and their prices is likely to be real."""

from dataclasses import dataclass
from datetime import date
from typing import Any, Unpack

import numpy as np
import polars as pl

from toft import valuation
from toft.files import PathLike
from toft.messages import Message, Option, ToftError
from toft.model import BaseEstimate, Model, from_estimates
from toft.model.file import load
from toft.numerics.arrays import Ints
from toft.options import HomesKeywords, OwnSales, Terms, check_own_sales, settings, spelt_out
from toft.progress import Progress, silent
from toft.sales import check_coverage, make_room
from toft.sales.columns import joined
from toft.sales.homes import Homes, dated, read_homes
from toft.sales.io import Cells
from toft.sales.parse import numbers
from toft.studies.doubts import doubtful_flags, doubts, odd_areas
from toft.studies.resales import LastingGaps
from toft.studies.yields import RentPeriod, Rents
from toft.tables import Result, Table
from toft.valuation import (
    Buildings,
    as_shown,
    estimate_columns,
    likely_prices,
    points_of,
    why_no_likely_price,
    with_settled_dates,
)

_SHOWN = ("address", "parcel_id", "city", "property_type", "living_area", "beds", "baths", "latitude", "longitude")
_DECIMALS = 4  # of gaps and scores
# A note is due when the typical listing asks this share more or less than its value, among at least so many.
_NOTABLE_SHIFT = 0.05
_LEAST_FOR_SHIFT = 20


@dataclass(frozen=True, repr=False)
class Deals(Result):
    """The active listings, with the best deal first.

    Attributes:
        ranking: A row for each listing, with the columns of `toft.value` and these. `gap` is value / asking_price − 1,
            and `score` is the log of that ratio over `fsd`. `real_gap` is how far the home's true worth is likely to
            lie above its expected price, or above its asking price where it has no expected one. A listing with a
            `doubt` has no `rank`, and comes after those that have one.
        original: The same listings, with their cells as they were in the input.
        coverage: The chance that an interval holds the price.
        top: How many listings are printed.
        decimals: The decimal places of money.
        notes: What the reader should know of the listings and the model.
        model: The identity of the model.
        rents_model: The identity of any model that gave `rent`, `yield` and `rent_flags`.
    """

    ranking: pl.DataFrame
    original: pl.DataFrame
    coverage: float
    top: int
    decimals: int
    notes: tuple[str, ...]
    model: str
    rents_model: str | None = None

    page = "deals"

    @property
    def frame(self) -> pl.DataFrame:
        """The table that `-o` writes, with the rank, the input's columns, and then the figures."""
        figures = self.ranking.drop(_SHOWN, strict=False)
        given = self.original
        if "asking_price" in given and numbers(given["asking_price"]).equals(figures["asking_price"]):
            given = given.drop("asking_price")
        parts = [figures.select("rank"), make_room(given, figures.columns), figures.drop("rank")]
        return pl.concat(parts, how="horizontal")

    def to_dict(self) -> dict[str, Any]:
        models = {"model": self.model} | ({"rents_model": self.rents_model} if self.rents_model else {})
        return {"coverage": self.coverage, "listings": self.ranking.to_dicts(), "notes": self.notes, **models}

    def tables(self) -> list[Table]:
        money = f",.{self.decimals}f"
        names = [pl.col(name) for name in ("address", "parcel_id") if name in self.ranking]
        listings = self.ranking.with_columns(home=pl.coalesce(*names, pl.format("row {}", "row")))
        ranked = listings.filter(pl.col("rank").is_not_null())
        doubted = listings.filter(pl.col("rank").is_null())

        rows = ranked.select("rank", "home", "asking_price", "value", "gap", "real_gap").head(self.top)
        columns = {"Rank": "d", "Home": "", "Asking": money, "Value": money, "Gap": "+z.0%", "Likely real": "+z.0%"}
        meanings = (
            "Gap is how far the value lies above the asking price. The model has not seen inside, so much of a gap is "
            "something about the home that the file does not record. Likely real is what is left after that"
        )
        if ranked["chance"].count():
            rows = rows.hstack(ranked.select("expected_price", "chance").head(self.top))
            columns |= {"Expected price": money, "Over asking": ".0%"}
            meanings += ", at the expected price. Over asking is the chance of selling for more than is asked"
        models = f"The model is {self.model}."
        if self.rents_model:
            rows = rows.hstack(ranked.select("rent", "yield").head(self.top))
            columns |= {"Rent": ",.0f", "Yield": ".1%"}
            models = f"The model is {self.model}, and that of rents is {self.rents_model}."
        note = f"{meanings}. {models}"
        tables = [Table(_title("Ranked listings", rows, ranked), columns, rows.rows(), note)]
        if len(doubted):
            rows = doubted.select("home", "asking_price", "value", "doubt").head(self.top)
            columns = {"Home": "", "Asking": money, "Value": money, "Doubt": ""}
            tables.append(Table(_title("Not ranked", rows, doubted), columns, rows.rows()))
        return tables


def _title(text: str, shown: pl.DataFrame, whole: pl.DataFrame) -> str:
    if len(shown) < len(whole):
        return f"{text}: the first {len(shown):,} of {len(whole):,}"
    return f"{text}: {len(whole):,}"


@spelt_out
def deals(
    model: Model | PathLike,
    listings: Any,
    *,
    as_of: date | str | None = None,
    own_dates: bool = True,
    coverage: float = 0.9,
    own_sales: OwnSales = "auto",
    check_batch: bool = True,
    top: int = 20,
    rents: Model | PathLike | None = None,
    rent_period: RentPeriod | None = None,
    progress: Progress = silent,
    **reading: Unpack[HomesKeywords],
) -> Deals:
    """Rank active listings by how much of the gap between value and price is likely to be a real bargain.

    Args:
        model: A model, or the path of its file.
        listings: A path, a folder, a frame, or a list of these. Sold, pending and repeated rows are left out.
        as_of: The date to value the homes at. The default is that of the model's last sale.
        own_dates: Whether to value each home at the date in its own column, such as `valuation_date`.
        coverage: The chance that each interval holds the price.
        own_sales: Whether a home's own earlier sales are evidence of its value, as for `toft.value`.
        check_batch: Whether to stop if most of the listings are unlike the sales in a column that moves the value.
        top: How many listings the result prints. It holds them all.
        rents: A model that was fitted on rents, which adds each listing's `rent` and gross `yield`.
        rent_period: How long one of its rents is for, where that is not a month and their header does not say.
        progress: A function that is told each step and the share of the work that is done.
        **reading: How to read the listings, as for `toft.value`.

    Example:
        >>> found = toft.deals("market.toft", "listings.csv")
        >>> found.ranking.select("address", "asking_price", "value", "real_gap").head(5)
    """
    check_coverage(coverage)
    terms = Terms(as_of=as_of, own_dates=own_dates, coverage=coverage, own_sales=own_sales)
    check_own_sales(own_sales)
    if top < 1:
        raise ToftError(Option("top"), f" must be 1 or more, not {top}.", field="top")
    if rent_period and rents is None:
        raise ToftError(Option("rent_period"), " needs a model of rents, in ", Option("rents"), ".", field="rents")
    model = load(model)
    renting = None if rents is None else Rents(load(rents), rent_period)
    options, _ = settings(reading)
    read = with_settled_dates(read_homes(listings, model.schema, **reading), model.schema, options, terms)
    cells = joined(Cells.whole(read.original, ""), options, for_model=True).frame
    buildings = Buildings.find(read, cells, model.schema, options)
    read = buildings.homes
    rows, left_out = _active_rows(read)
    rows = rows.filter(~buildings.is_other[rows.to_numpy()])
    notes = [*read.notes, *left_out]
    homes = dated(read.frame[rows], as_of)
    original = read.original[rows]
    if check_batch:
        valuation.check_batch(model, homes)

    table = homes.select(name for name in (*_SHOWN, "asking_price") if name in homes)
    table = table.with_columns(*_figures(model, homes, coverage, own_sales, progress))
    table = table.with_columns(doubt=doubts(table, original)).drop("odd_area", "doubtful_flag")
    if renting:
        to_let = renting.read(cells, model.schema, options)
        yields, note = renting.columns(to_let.frame[rows], table, as_of, own_sales)
        table = table.hstack(yields)
        notes += [*(Message("For rents: ", one) for one in to_let.notes if one not in read.notes), note]
    table = table.insert_column(0, (rows + 1).alias("row"))

    is_doubted = pl.col("doubt") != ""
    order = table.select(
        pl.arg_sort_by(is_doubted, -pl.col("real_gap"), -pl.col("score"), "row", nulls_last=True)
    ).to_series()
    rank = pl.when(~is_doubted).then(pl.int_range(1, pl.len() + 1))
    ranking = table[order].select(rank.alias("rank"), pl.all())
    notes += [*filter(None, [why_no_likely_price(model)]), model.derived(LastingGaps.of).note, *_shift_notes(ranking)]
    rents_model = renting.model.identity if renting else None
    return Deals(ranking, original[order], coverage, top, model.decimals, tuple(notes), model.identity, rents_model)


def _figures(
    model: Model, homes: pl.DataFrame, coverage: float, own_sales: OwnSales, progress: Progress
) -> pl.DataFrame:
    """Return each listing's point and value, how its asking price compares, and the signs that `doubts` reads."""
    log_asking = np.log(homes["asking_price"].to_numpy())
    dates = model.dates(homes)
    lasting_gaps = model.derived(LastingGaps.of)

    def compare(estimate: BaseEstimate, rows: Ints) -> dict[str, Any]:
        values = as_shown(estimate_columns(model, estimate, dates[rows], coverage))
        log_gap = estimate.log_value - log_asking[rows]
        likely = likely_prices(model, homes[rows], estimate, coverage)
        log_price = likely["expected_price"].log().fill_null(pl.Series(log_asking[rows])).to_numpy()
        real_gap = lasting_gaps.real_part(estimate.log_value - log_price, estimate)
        return {
            **points_of(estimate.subject.frame).to_dict(),
            **values.drop("flags", "valuation_date").to_dict(),
            "gap": np.expm1(log_gap).round(_DECIMALS),
            "real_gap": np.expm1(real_gap).round(_DECIMALS),
            "score": (log_gap / estimate.fsd).round(_DECIMALS),
            **likely.to_dict(),
            "flags": values["flags"],
            "valuation_date": values["valuation_date"],
            "odd_area": odd_areas(model, estimate.subject.encoded),
            "doubtful_flag": doubtful_flags(estimate.flags),
        }

    # A price is how a home is known to be one of the model's sales, so none goes near the valuation.
    unpriced = homes.drop("price", "sale_date", "asking_price", strict=False)
    return from_estimates(model, unpriced, compare, progress, own_sales)


def _active_rows(read: Homes) -> tuple[pl.Series, list[str]]:
    """Return the row numbers of the active listings, with each home once, and notes on the rows that were left out."""
    frame = read.frame.with_row_index("__row__")
    active = frame.filter(read.active & (frame["asking_price"] > 0))
    if not len(active):
        raise ToftError(
            f"None of the {len(read):,} rows is an active listing: each is sold, pending or withdrawn, or has no "
            "asking price.",
            fix=("To name the column of asking prices, pass ", Option("column", {"asking_price": "NAME"}), "."),
            field="asking_price",
            count=len(read),
        )
    # Overlapping downloads repeat a listing. Homes that cannot be told apart are kept, unless whole rows are equal.
    identifiers = [pl.col(name).is_not_null() for name in ("address", "parcel_id") if name in active]
    is_identified = pl.any_horizontal(False, *identifiers)
    compared = [name for name in (*_SHOWN, "postal_code", "asking_price", "valuation_date") if name in active]
    is_new_home = active.select(pl.struct(compared).is_first_distinct() | ~is_identified).to_series()
    is_new_row = read.original[active["__row__"]].hash_rows().is_first_distinct()
    rows = active["__row__"].filter(is_new_home & is_new_row)
    counts = {
        "not for sale now, or without an asking price": len(read) - len(active),
        "repeated": len(active) - len(rows),
    }
    return rows, [f"Left out {count:,} of {len(read):,} rows: {why}." for why, count in counts.items() if count]


def _shift_notes(ranking: pl.DataFrame) -> list[str]:
    """Return a note if asking prices as a whole lie above or below the values."""
    gaps = ranking.filter(pl.col("rank").is_not_null())["gap"].to_numpy()
    if len(gaps) < _LEAST_FOR_SHIFT:
        return []
    shift = 1 / (1 + np.median(gaps)) - 1
    if abs(shift) < _NOTABLE_SHIFT:
        return []
    return [
        f"The typical listing asks {abs(shift):.0%} {'more' if shift > 0 else 'less'} than its value. Either that "
        "is the custom here or the market has moved since the model's sales, so trust the order more than the gaps."
    ]
