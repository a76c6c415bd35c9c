"""Usable sales, and the account of every row and column that was left out."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Any, NamedTuple

import polars as pl

from toft.messages import Message, Option, ToftError, sentences
from toft.options import ReadOptions, Rules
from toft.sales import reasons
from toft.sales.parse import commonest
from toft.sales.schema import PLACE_ROLES, UNIT_NAMES, Schema
from toft.tables import Result, Table

_OF_LAND = ("price", "sale_date", "parcel_id", "address", "latitude", "longitude", "lot_area", *PLACE_ROLES)


class BareLot(NamedTuple):
    """A sale that was set aside because only the lot was sold.

    `day` counts from 1970-01-01, and `log_share` is the log of its price over what the finished house would have
    fetched.
    """

    day: int
    year_built: float
    log_share: float


@dataclass(frozen=True, repr=False)
class Sales(Result):
    """The usable sales, and an account of every row and column that was left out.

    `frame` has the sales in the order of their files, typed as `Schema` describes.

    `origin` has each sale's `row` among all that were read (from 0), its `file` and its `line`. `aside` has the
    same for each row that was set aside, with its `reason`. `ignored` says why each unused column is, and
    `why` why each role has its column. `land` has the usable sales of vacant lots, which are among those set aside.
    """

    frame: pl.DataFrame
    schema: Schema
    origin: pl.DataFrame
    aside: pl.DataFrame
    ignored: Mapping[str, str]
    notes: tuple[str, ...] = ()
    options: ReadOptions = field(default_factory=ReadOptions)
    rules: Rules = field(default_factory=Rules)
    lots: tuple[BareLot, ...] = ()
    why: Mapping[str, str] = field(default_factory=dict)
    land: pl.DataFrame = field(default_factory=pl.DataFrame)
    terms: Mapping[str, list[float]] = field(default_factory=dict)  # what a model learned from these sales' remarks
    # The rows that may have been sold together with a parcel that `where` dropped.
    divided: pl.Series = field(default_factory=lambda: pl.Series(dtype=pl.UInt32))

    def __len__(self) -> int:
        return self.frame.height

    @property
    def rows(self) -> pl.Series:
        """The position of each sale among all the rows that were read, counted from 0."""
        return self.origin["row"]

    @property
    def rows_read(self) -> int:
        """How many rows were read: the sales and the rows that were set aside."""
        return len(self) + self.aside.height

    @property
    def set_aside(self) -> dict[str, int]:
        """How many rows were set aside for each reason, most first."""
        return dict(self.aside["reason"].value_counts().sort("count", "reason", descending=[True, False]).iter_rows())

    def take(self, mask: Any) -> "Sales":
        """Return some of the sales, as if the others had not been read.

        Args:
            mask: One truth value for each sale, which is true for those to return.

        Example:
            >>> sales.take(sales.frame["beds"] >= 3)
        """
        mask = pl.Series(mask, dtype=pl.Boolean)
        return replace(self, frame=self.frame.filter(mask), origin=self.origin.filter(mask))

    def without(self, mask: Any, reason: str) -> "Sales":
        """Return these sales with some more of them set aside.

        Args:
            mask: One truth value for each sale, which is true for those to set aside.
            reason: The reason to record for them. If the option `keep` names it, none is set aside.

        Example:
            >>> sales.without(sales.frame["price"] > 5e6, "too dear")
        """
        mask = pl.Series(mask, dtype=pl.Boolean).fill_null(False)
        if self.keeps(reason) or not mask.any():
            return self
        aside = pl.concat([self.aside, self.origin.filter(mask).with_columns(reason=pl.lit(reason))])
        return replace(self.take(~mask), aside=aside.sort("row"))

    def refusing(self, header: str, labels: Iterable[str], note: str) -> "Sales":
        """Return these sales, with a `note` and a record that rows with these `labels` under `header` are set aside."""
        refused = self.schema.refused_labels
        schema = replace(self.schema, refused_labels={**refused, header: sorted({*refused.get(header, ()), *labels})})
        return replace(self, schema=schema, notes=(*self.notes, note))

    def keeps(self, reason: str) -> bool:
        """Whether the options say to keep the rows that fail for a `reason`, as in `sales.keeps("duplicate")`."""
        is_asked_for = reason in self.options.keep and reason in reasons.KEEPABLE
        return is_asked_for or (not self.options.screen and reason in reasons.SCREENED)

    def until(self, day: date) -> "Sales":
        """Return these sales with the later ones set aside.

        Args:
            day: The last date of sale to keep.

        Example:
            >>> sales.until(date(2024, 6, 30))
        """
        if "sale_date" not in self.frame.columns:
            raise no_dates()
        earlier = self.without((self.frame["sale_date"] > day).fill_null(True), reasons.LATER)
        land = self.land.filter(pl.col("sale_date") <= day) if len(self.land) else self.land
        return replace(earlier, land=land, options=replace(self.options, as_of=day))

    def column(self, name: str) -> str:
        """Return the name that a column has in `frame`. One that is unknown or was ignored is an error.

        Args:
            name: A role, or a header of the original file.

        Example:
            >>> sales.column("SQUARE FEET")  # "living_area"
        """
        if why := self.ignored.get(name):
            raise ToftError(
                f"`{name}` was left out when the sales were read ({why}).",
                fix=("Read them with ", Option("use", [name]), "."),
                field=name,
            )
        return self.schema.require(name)

    def require(self, least: int) -> "Sales":
        """Return these sales if there are at least `least`, as in `sales.require(30)`.

        Otherwise raise an error that says why the other rows were set aside.
        """
        if len(self) >= least:
            return self
        count = (
            f"Only {len(self):,} of {self.rows_read:,} rows are usable sales, and {least} are needed"
            if len(self)
            else f"None of the {self.rows_read:,} rows is a usable sale"
        )
        fix: tuple[str | Option, ...] = ("Add more sales.",)
        if next(iter(self.set_aside), None) == reasons.NOT_CLOSED:
            fix = (f"`{self.schema.roles['status']}` says that these homes have not sold. Download sold homes.",)
        elif keepable := [reason for reason in self.set_aside if reason in reasons.KEEPABLE]:
            fix = ("Add more sales, or keep some with ", Option("keep", keepable[:1]), ".")
        raise ToftError(f"{count}.{self._aside_sentence()}", fix=fix, count=len(self))

    def _aside_sentence(self) -> str:
        counts = "; ".join(f"{reason}, {count:,}" for reason, count in self.set_aside.items())
        return f" Set aside: {counts}." if counts else ""

    @property
    def span(self) -> str:
        """The dates of the first and the last sale, as in "2021-01-04 to 2022-11-30", or "" if there are none."""
        days = self.frame.get_column("sale_date", default=pl.Series(dtype=pl.Date))
        return f"{days.min()!s} to {days.max()!s}" if days.count() else ""

    def summary(self) -> str:
        """Return one paragraph on what was read and set aside, followed by the notes."""
        span = f", {self.span}" if self.span else ""
        ignored = (
            f" and ignored {len(self.ignored)} columns"
            if len(self.ignored) > 1
            else "".join(f" and ignored `{name}`" for name in self.ignored)
        )
        more = " `toft check` shows the details." if self.ignored or self.aside.height else ""
        told = f"Read {self.rows_read:,} rows and kept {len(self):,} sales{span}.{self._aside_sentence()}"
        return sentences([f"{told} Found {len(self.schema.features)} features{ignored}.{more}", *self.notes])

    def tables(self) -> list[Table]:
        """Return the tables that `toft check` prints."""
        return _check_tables(self)

    def to_dict(self) -> dict[str, Any]:
        """Return what `toft check --json` prints: the counts of rows, the roles, the features and the notes."""
        return {
            "rows_read": self.rows_read,
            "rows_used": len(self),
            "set_aside": self.set_aside,
            "roles": dict(self.schema.roles),
            "why": {role: self.why[role] for role in self.schema.roles if self.why.get(role)},
            "features": self.schema.features,
            "kinds": dict(self.schema.extras),
            "ignored": dict(self.ignored),
            "area_unit": self.schema.area_unit,
            "notes": list(self.notes),
        }


def of_land(rows: pl.DataFrame, places: Iterable[str] = ()) -> pl.DataFrame:
    """Select the columns that describe a lot and its sale, whatever stands on it.

    `places` names more columns to keep.
    """
    return rows.select(name for name in dict.fromkeys([*_OF_LAND, *places]) if name in rows)


def no_dates() -> ToftError:
    return ToftError(
        "These sales have no dates, so they cannot be cut at one.",
        fix=("Name the column with ", Option("column", {"sale_date": "NAME"}), "."),
        field="as_of",
    )


def _check_tables(sales: Sales) -> list[Table]:
    """Return the tables of `toft check`, leaving out any that is empty."""
    schema = sales.schema
    profile = {"Known": ".0%", "Values": ""}
    facts = {
        "Rows read": f"{sales.rows_read:,}",
        "Sales used": f"{len(sales):,}",
        "Vacant lots, kept apart": f"{len(sales.land):,}" if len(sales.land) else "",
        "Dates": sales.span,
        "Median price": f"{sales.frame['price'].quantile(0.5, 'linear') or 0:,.0f}",
    }
    if {"living_area", "lot_area"} & set(schema.roles):
        facts["Areas"] = UNIT_NAMES[schema.area_unit]
    first = {
        reason: f"{file} line {line}" if file else f"row {line}"
        for _, file, line, reason in sales.aside.unique("reason", keep="first").iter_rows()
    }
    aside = [(reason, count, first[reason]) for reason, count in sales.set_aside.items()]
    roles = [(role, header, *_profile(sales.frame[role])) for role, header in schema.roles.items()]
    chosen = [(role, sales.why[role]) for role in schema.roles if sales.why.get(role)]
    extras = [(header, kind, *_profile(sales.frame[header])) for header, kind in schema.extras.items()]
    ignored = [(name[:60], why) for name, why in sales.ignored.items()]
    listing = Message(
        "`toft check --set-aside FILE` lists them.", fix=("To keep some, pass ", Option("keep", ["REASON"]), ".")
    )
    changing = Message("To change one, pass ", Option("column", {"ROLE": "NAME"}), ".")
    using = Message("To use one, pass ", Option("use", ["NAME"]), ".")
    found = [
        Table.facts("Sales", {label: text for label, text in facts.items() if text}),
        Table("Set aside", {"Reason": "", "Rows": ",", "First": ""}, aside, listing),
        Table("Roles", {"Role": "", "Column": "", **profile}, roles, changing),
        Table("Why each column has its role", {"Role": "", "Because": ""}, chosen),
        Table("Other features", {"Column": "", "Kind": "", **profile}, extras),
        Table("Ignored", {"Column": "", "Reason": ""}, ignored, using),
        Table("Notes", {"": ""}, [(note,) for note in sales.notes]),
    ]
    return [table for table in found if table.rows]


def _profile(column: pl.Series) -> tuple[float, str]:
    """Return the share of a column that is known, and a text with its range or its commonest values."""
    values = column.drop_nulls()
    known = len(values) / max(len(column), 1)
    if not len(values):
        return known, ""
    if values.dtype == pl.Date:
        return known, f"{values.min()!s} to {values.max()!s}"
    if values.dtype == pl.Float64:
        ends = values.sort().gather([0, -1]).to_list()
        return known, " to ".join(f"{end:,.0f}" if abs(end) >= 2200 else f"{end:.6g}" for end in ends)
    words = (values.explode() if values.dtype == pl.List else values).drop_nulls()
    count = words.n_unique()
    if column.name in ("parcel_id", "address", "deed", "remarks"):
        return known, f"{count:,} distinct"
    listed = ", ".join(word if len(word) <= 30 else f"{word[:29]}…" for word in commonest(words, 3))
    return known, f"{listed} and {count - 3:,} more" if count > 3 else listed
