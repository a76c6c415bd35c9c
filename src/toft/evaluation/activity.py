"""How a market is moving: its sales, how long they took, how they compared with asking prices, and today's supply."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import partial
from typing import Any, Literal, TypeAlias

import numpy as np
import polars as pl

from toft.evaluation.groups import group_rows, largest_first
from toft.messages import sentences, unknown
from toft.numerics.arrays import Bools, Floats, Ints, take
from toft.sales import column_numbers
from toft.sales.parse import DAYS_A_YEAR, MONTHS_IN, each, is_home, repeated, standing
from toft.tables import Result, Table

Period: TypeAlias = Literal["auto", "month", "quarter", "year"]

_DAYS_A_MONTH = DAYS_A_YEAR / 12
_RECENT_DAYS = 365  # a whole year, so that the season does not set the pace of sales
_LEAST_DAYS_FOR_PACE = 28
# A period is long enough when it has this many sales, so that its medians are steady, and when so few are needed.
_SALES_A_PERIOD = 15
_MOST_PERIODS = 60
_FEWEST_PERIODS = 3
_MOST_GROUPS = 20  # that are printed
_WIDEST_RATIO = 2  # a price under half or over twice the asking price is an auction or a slip of the pen
_IDENTIFIERS = ("parcel_id", "address")
_STANDINGS = ("active", "pending")
_FIGURE_TYPES = {
    "sales": pl.UInt32,
    **dict.fromkeys(("median_price", "days_on_market", "sale_to_list", "share_over_asking"), pl.Float64),
}
_SUPPLY_TYPES = {"active": pl.UInt32, "pending": pl.UInt32, "months_of_supply": pl.Float64}
_COLUMNS = {
    "sales": ("Sales", ","),
    "median_price": ("Median price", ",.0f"),
    "days_on_market": ("Days on market", ",.0f"),
    "sale_to_list": ("Sale to list", ".1%"),
    "share_over_asking": ("Over asking", ".0%"),
    "active": ("Active", ","),
    "pending": ("Pending", ","),
    "months_of_supply": ("Months of supply", ".1f"),
}


@dataclass(frozen=True, repr=False, eq=False)
class Activity(Result):
    """The figures of a market's activity. Any figure that the files cannot give is None.

    Five figures describe a set of sales. `sales` is their number and `median_price` their median price.
    `days_on_market` is the median wait for a buyer, `sale_to_list` is the median of price over last asking price, and
    `share_over_asking` is the share that fetched more than that.

    Attributes:
        period: The length of a period, which is `month`, `quarter` or `year`.
        periods: A row for each period, with its name in `period`, its first day in `start`, and the five figures.
            `partial` marks a period of which the sales cover less than nine tenths.
        overall: The five figures for all the sales.
        recent: The five figures for the twelve months up to the last sale.
        active: The number of homes that are for sale.
        pending: The number of homes that are under contract.
        months_of_supply: How long the active listings would take to sell, at the pace of those twelve months.
        groups: For each column that divides the market, a row for each `group`. It has the five figures for those
            twelve months, and the group's `active`, `pending` and `months_of_supply`.
        notes: What the reader should know of the files.
    """

    period: str
    periods: pl.DataFrame
    overall: Mapping[str, Any]
    recent: Mapping[str, Any]
    active: int | None
    pending: int | None
    months_of_supply: float | None
    groups: Mapping[str, pl.DataFrame]
    notes: tuple[str, ...] = ()

    page = "activity"

    @classmethod
    def of(
        cls, sales: pl.DataFrame, listings: pl.DataFrame | None = None, period: Period = "auto", by: Sequence[str] = ()
    ) -> "Activity":
        """Measure the activity in some sales and listings that have been read already. Most users want `toft.activity`.

        Args:
            sales: Closed sales, with columns that are named as roles.
            listings: Homes of any status, with such columns. Only the active and pending ones are counted.
            period: The length of a period. `auto` takes the shortest that has enough sales.
            by: Columns of both frames, such as `city`, whose groups each get their own figures.

        Example:
            >>> Activity.of(toft.simulate().sales, period="year", by=["city"]).periods
        """
        if period not in ("auto", *MONTHS_IN):
            raise unknown("period", period, ("auto", *MONTHS_IN), field="period")
        measured = _Measures.of(sales)
        days = _known(measured.day)
        span = int(np.ptp(days)) + 1 if len(days) else 0
        length = _best_period(span, len(sales)) if period == "auto" else period
        months = min(span, _RECENT_DAYS) / _DAYS_A_MONTH if span >= _LEAST_DAYS_FOR_PACE else None
        is_old = days.max(initial=-np.inf) - measured.day >= _RECENT_DAYS
        recent = measured[~is_old]

        unsold = pl.DataFrame({"standing": []}) if listings is None else on_the_market(listings)
        standings = np.array(unsold["standing"].to_list(), dtype=str)
        # Files with no row of a standing probably left those out, so their number is unknown.
        counted = [kind for kind in _STANDINGS if kind in standings]

        def figures(rows: Ints) -> dict[str, Any]:
            """Describe some of the recent sales and the listings, which are numbered on from those sales."""
            sold = recent[rows[rows < len(recent.day)]].figures()
            offered = standings[rows[rows >= len(recent.day)] - len(recent.day)]
            counts = {kind: int(np.sum(offered == kind)) if kind in counted else None for kind in _STANDINGS}
            pace = sold["sales"] / months if months else 0
            supply = counts["active"] / pace if pace and counts["active"] is not None else None
            return {**sold, **counts, "months_of_supply": supply}

        groups = {}
        for name in by:
            of_listings = unsold.get_column(name, default=pl.Series(name, dtype=sales[name].dtype).clear(len(unsold)))
            members = largest_first(group_rows(pl.concat([sales[name].filter(~is_old), of_listings])))
            rows = [{"group": group, **figures(rows)} for group, rows in members.items()]
            groups[name] = pl.DataFrame(rows, {"group": pl.String, **_FIGURE_TYPES, **_SUPPLY_TYPES})
        today = figures(np.arange(len(recent.day) + len(unsold)))
        return cls(
            period=length,
            periods=_by_period(measured, length),
            overall=measured.figures(),
            recent={name: today[name] for name in _FIGURE_TYPES},
            groups=groups,
            **{name: today[name] for name in _SUPPLY_TYPES},
        )

    def headlines(self) -> list[tuple[str, str]]:
        """Return the label and the text of each known figure of the last twelve months, and of today's supply.

        Example:
            >>> dict(toft.activity("sales.csv").headlines())["Median price"]
        """
        figures = {**self.recent, **self._supply}
        return [
            (label, format(figures[name], spec))
            for name, (label, spec) in _COLUMNS.items()
            if figures[name] is not None
        ]

    @property
    def definitions(self) -> str:
        """A few sentences on what the known figures mean, and on what the files would need for the others."""
        known = {name for name, figure in {**self.overall, **self._supply}.items() if figure is not None}
        meanings = {
            "days_on_market": (
                "Days on market is the median wait for a buyer among the homes that sold.",
                "The sales do not say how long they were on the market.",
            ),
            "sale_to_list": (
                "Sale to list is the median of price over last asking price.",
                "The sales have no asking prices to compare their prices with.",
            ),
            "months_of_supply": (
                "Months of supply is how long the active listings would take to sell at the recent pace of sales.",
                "Months of supply needs active listings, and a month or more of dated sales.",
            ),
        }
        return sentences([meaning if name in known else lack for name, (meaning, lack) in meanings.items()])

    @property
    def _supply(self) -> dict[str, Any]:
        return {"active": self.active, "pending": self.pending, "months_of_supply": self.months_of_supply}

    def tables(self) -> list[Table]:
        title = "The last twelve months" if self.recent["sales"] < self.overall["sales"] else "All the sales"
        tables = [Table.facts(title, dict(self.headlines()), sentences([self.definitions, *self.notes]))]
        if len(self.periods):
            name = pl.when("partial").then(pl.col("period") + " (part)").otherwise("period")
            tables.append(_table(f"By {self.period}", self.period.capitalize(), self.periods.with_columns(group=name)))
        for column, groups in self.groups.items():
            note = f"The {_MOST_GROUPS} largest of {len(groups):,}." if len(groups) > _MOST_GROUPS else ""
            tables.append(_table(f"{title}, by {column.replace('_', ' ')}", "Group", groups.head(_MOST_GROUPS), note))
        return tables

    def to_dict(self) -> dict[str, Any]:
        return {
            "period": self.period,
            "periods": self.periods.to_dicts(),
            "overall": self.overall,
            "recent": self.recent,
            **self._supply,
            "groups": {column: groups.to_dicts() for column, groups in self.groups.items()},
            "notes": self.notes,
        }


def _with_roles(rows: pl.DataFrame, **types: Any) -> pl.DataFrame:
    """Add an empty column of the given type for each of these roles that the rows lack."""
    return rows.hstack([repeated(None, len(rows), kind, role) for role, kind in types.items() if role not in rows])


@dataclass(frozen=True)
class _Measures:
    """Each sale's `day` from 1970-01-01, its `price`, its `wait` for a buyer in days, and its `ratio` of price to
    asking price. NaN is unknown.
    """

    day: Floats
    price: Floats
    wait: Floats
    ratio: Floats

    @classmethod
    def of(cls, sales: pl.DataFrame) -> "_Measures":
        dates = [sales[name].cast(pl.Date) for name in ("sale_date", "list_date", "contract_date") if name in sales]
        column = partial(column_numbers, sales.with_columns(dates))
        stated = column("days_on_market")
        wait = np.where(np.isnan(stated), column("contract_date") - column("list_date"), stated)
        with np.errstate(divide="ignore", invalid="ignore"):
            ratio = column("price") / column("asking_price")
        ratio = np.where((ratio >= 1 / _WIDEST_RATIO) & (ratio <= _WIDEST_RATIO), ratio, np.nan)
        return cls(column("sale_date"), column("price"), np.where(wait >= 0, wait, np.nan), ratio)

    def __getitem__(self, rows: Ints | Bools) -> "_Measures":
        return take(self, rows)

    def figures(self) -> dict[str, Any]:
        """Return the five figures that describe these sales."""
        prices = _known(self.price)
        ratios = _known(self.ratio)
        return {
            "sales": len(prices),
            "median_price": _median(prices),
            "days_on_market": _median(_known(self.wait)),
            "sale_to_list": _median(ratios),
            "share_over_asking": float(np.mean(ratios > 1)) if len(ratios) else None,
        }


def _known(values: Floats) -> Floats:
    return values[~np.isnan(values)]


def _median(values: Floats) -> float | None:
    return float(np.median(values)) if len(values) else None


def on_the_market(listings: pl.DataFrame) -> pl.DataFrame:
    """Return the homes that are for sale or under contract, each once, with a `standing` of `active` or `pending`."""
    texts = dict.fromkeys(("status", "property_type", *_IDENTIFIERS), pl.String)
    listings = _with_roles(listings, asking_price=pl.Float64, sale_date=pl.Date, **texts)
    is_offered = pl.col("asking_price").is_not_null() & pl.col("sale_date").is_null()
    stated = pl.lit(each(listings["status"], standing, pl.String))
    listings = listings.with_columns(standing=pl.coalesce(stated, pl.when(is_offered).then(pl.lit("active"))))
    is_a_home = each(listings["property_type"], is_home, pl.Boolean).fill_null(True)
    listings = listings.filter(is_a_home & listings["standing"].is_in(_STANDINGS))
    # Overlapping downloads repeat a listing, perhaps at another price. One that went under contract counts as that.
    home = pl.struct(name for name in (*_IDENTIFIERS, "postal_code", "living_area", "latitude") if name in listings)
    is_identified = pl.any_horizontal(pl.col(_IDENTIFIERS).is_not_null())
    return listings.sort("standing", descending=True).filter(home.is_first_distinct() | ~is_identified)


def _best_period(days: int, sales: int) -> str:
    """Choose the shortest period that has enough sales, unless a longer one would leave too few to show a trend."""
    counts = {period: days / _DAYS_A_MONTH / months for period, months in MONTHS_IN.items()}
    for period, longer in (("month", "quarter"), ("quarter", "year")):
        if counts[period] <= min(_MOST_PERIODS, sales / _SALES_A_PERIOD) or counts[longer] < _FEWEST_PERIODS:
            return period
    return "year"


def _by_period(measured: _Measures, period: str) -> pl.DataFrame:
    """Return the `periods` of an `Activity`. A period in which nothing sold has a row too."""
    schema = {"period": pl.String, "start": pl.Date, **_FIGURE_TYPES, "partial": pl.Boolean}
    days = np.unique(_known(measured.day)).astype("datetime64[D]")
    if not len(days):
        return pl.DataFrame(schema=schema)
    length = MONTHS_IN[period]
    months = days.astype("datetime64[M]")
    # Dates that are given only to the month say nothing of how much of that month the sales cover.
    has_days = len(np.unique(days - months)) > 1
    least_covered = 0.9 if has_days else 1 - 1 / length
    first_month = months[0] - months[0].astype(int) % length
    edges = np.arange(first_month, months[-1] + length + 1, length).astype("datetime64[D]")
    covered = np.diff(np.clip(edges, days[0], days[-1] + 1)) / np.diff(edges)
    order = np.argsort(measured.day)
    members = np.split(order, np.searchsorted(measured.day[order], edges.astype(float)))[1:-1]
    rows = [
        {"period": _period_name(start, period), "start": start, **measured[sales].figures(), "partial": is_partial}
        for start, sales, is_partial in zip(
            edges[:-1].tolist(), members, (covered < least_covered).tolist(), strict=True
        )
    ]
    return pl.DataFrame(rows, schema)


def _period_name(start: date, period: str) -> str:
    quarter = (start.month + 2) // 3
    return {"month": f"{start:%Y-%m}", "quarter": f"{start.year} Q{quarter}", "year": str(start.year)}[period]


def _table(title: str, heading: str, groups: pl.DataFrame, note: str = "") -> Table:
    """Show the figures that at least one group has."""
    known = [name for name in _COLUMNS if name in groups and groups[name].count()]
    columns = {heading: ""} | dict(_COLUMNS[name] for name in known)
    return Table(title, columns, groups.select("group", *known).rows(), note)
