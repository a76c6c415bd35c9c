"""The sales that a study is of: a model's held-out values, or two columns of a file."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from toft.files import PathLike
from toft.messages import Message, Option, ToftError
from toft.model import FlagKind, Model
from toft.model.file import is_model_file, load
from toft.numerics.arrays import Floats
from toft.sales import Sales, no_dates, read_sales
from toft.sales.columns import Columns
from toft.sales.parse import as_date
from toft.studies.extent import period
from toft.studies.index import index
from toft.studies.ratio.equity import LIKE_ROLES
from toft.studies.variables import named_columns, numbers, read_table, unreadable_notes, usable_rows

_STALE_DAYS = 90  # in a quarter of a year, prices can move by a few percent
_MONTHS_AHEAD = 12  # how far past a model's last sale its index may be forecast
_HALF_A_MONTH = 17  # the most days between a date and the middle of its month
_OF_A_VALUE = ("low", "high", "fsd", "flags")


@dataclass(frozen=True)
class Sample:
    """The rows of a study. `price` is at the date of the values, if an index was given.

    `homes` has each price as it was paid, and the facts by which homes count as alike. `by` has the columns to group
    by. `subject` says whose values these are, and `previous` has last year's values.
    """

    subject: str
    value: Floats
    price: Floats
    homes: pl.DataFrame
    by: Mapping[str, pl.Series]
    left_out: Mapping[str, int]
    previous: Floats | None = None
    model: str | None = None
    notes: tuple[str, ...] = ()


def model_among(source: Any) -> Model | None:
    """Return the model if `source` is a model or a model's file, and otherwise None."""

    def is_model(one: Any) -> bool:
        if isinstance(one, str | os.PathLike):
            path = Path(one).expanduser()
            return is_model_file(path) or (path.suffix == ".toft" and not path.is_dir())
        return isinstance(one, Model)

    sources = source if isinstance(source, list | tuple) else [source]
    if not any(map(is_model, sources)):
        return None
    if len(sources) > 1:
        raise ToftError(
            "A model is studied alone, on its own sales.", fix="To score it on others, run `toft monitor MODEL FILE`."
        )
    return load(sources[0])


def _in_metres(homes: pl.DataFrame, plane: float) -> pl.DataFrame:
    return homes.with_columns(pl.col("^(latitude|longitude)$") * plane) if plane else homes


def of_model(model: Model, by: Sequence[str]) -> Sample:
    """Return a model's sales, each with the value that it got on its own date and without its own price."""
    sales = model.scored
    columns = [model.record.as_sales().column(name) for name in by]
    resales = len(model.sales) - len(sales)
    return Sample(
        subject=f"The held-out values of model {model.identity}{period(sales)}",
        value=sales["value"].to_numpy(),
        price=sales["price"].to_numpy(),
        homes=_in_metres(sales.select(name for name in ("price", *LIKE_ROLES) if name in sales), model.schema.plane),
        by={model.schema.roles.get(column, column): sales[column] for column in columns},
        left_out={"valued with another sale of the same home": resales} if resales else {},
        model=model.identity,
    )


def of_table(
    source: Any,
    value: str,
    price: str,
    previous: str | None,
    by: Sequence[str],
    screened: bool,
    index_model: Model | PathLike | None,
    roll_date: date | str | None,
    reading: Mapping[str, Any],
) -> Sample:
    """Return the rows of a file or a frame that can be studied. The arguments are those of `toft.ratio`."""
    table = read_table(source, reading)
    values, prices = map(numbers, named_columns(table, [value, price]))
    if values.name == prices.name:
        raise ToftError(f"`{values.name}` is both the value and the price.", fix="Name two different columns.")
    earlier = numbers(named_columns(table, previous)[0]) if previous else None
    usable, left_out = usable_rows(table)
    priced = (prices > 0).fill_null(False)

    def leave_out(marked: pl.Series, why: str) -> pl.Series:
        if count := int((usable & priced & marked).sum()):
            left_out[why] = count
        return usable & ~(priced & marked)

    if screened and not isinstance(source, Sales):
        others = [values.name, *(name for name in _OF_A_VALUE if name in table.frame)]
        if earlier is not None:
            others.append(earlier.name)
        aside = _screen(source, reading, prices.name, others).aside
        row = pl.int_range(len(usable), eager=True, dtype=pl.UInt32)
        for (reason,), rows in aside.group_by("reason", maintain_order=True):
            usable = leave_out(row.is_in(rows["row"].implode()), f"set aside as {reason}")
    if values.name == "value":
        usable = leave_out(_drew_on_own_sale(table, usable & priced), "valued with a sale of the same home")
    subject = f"“{values.name}” against “{prices.name}”"
    growth = np.ones(len(prices))
    if index_model is not None:
        model = load(index_model)
        growth = _growth_to_roll_date(table, model, roll_date)
        usable = leave_out(pl.Series(np.isnan(growth)), "with no date in the span of the index")
        subject += f" at the roll's date, by the index of model {model.identity}"
    elif roll_date:
        raise ToftError(Option("roll_date"), " needs an index.", fix=("Add ", Option("index", "MODEL"), "."))

    frame = table.frame.filter(usable)
    roles = table.roles
    homes = {role: frame[roles[role]] for role in LIKE_ROLES if role in roles}
    dates = frame.select(sale_date=roles["sale_date"]) if "sale_date" in roles else pl.DataFrame()
    groups = named_columns(table, by)
    used = [column.name for column in (values, prices, earlier, *groups, *homes.values()) if column is not None]
    return Sample(
        subject=subject + period(dates),
        value=values.filter(usable).to_numpy(),
        price=(prices * growth).filter(usable).to_numpy(),
        homes=_in_metres(pl.DataFrame({"price": prices.filter(usable), **homes}), table.facts.schema.plane),
        by={column.name: column.filter(usable) for column in groups},
        left_out=left_out,
        previous=None if earlier is None else earlier.filter(usable).to_numpy(),
        notes=(*table.notes, *unreadable_notes(table, used), *(_stale(frame, roles) if index_model is None else ())),
    )


def _growth_to_roll_date(table: Columns, model: Model, roll_date: date | str | None) -> Floats:
    """Return the factor by which the model's index moves from each row's sale to the roll's date.

    The index is the whole market's, joined by straight lines between months. The factor is NaN for a row with no date
    of sale, or with one that the index does not reach.
    """
    roles = table.roles
    if "sale_date" not in roles:
        raise no_dates()
    if roll_date:
        valued_on = pl.Series([as_date(roll_date, "roll_date")])
    elif "valuation_date" in roles:
        valued_on = table.frame[roles["valuation_date"]]
    else:
        fix = ("Give it as in ", Option("roll_date", "2024-01-01"), ".")
        raise ToftError(Option("index"), " needs the date of the values.", fix=fix, field="roll_date")
    months = index(model, ahead=_MONTHS_AHEAD).periods
    middles = months["date"].cast(pl.Float64).to_numpy()

    def level(dates: pl.Series) -> Floats:
        days = dates.cast(pl.Float64).to_numpy()
        reached = (days >= middles[0] - _HALF_A_MONTH) & (days <= middles[-1] + _HALF_A_MONTH)
        return np.where(reached, np.interp(days, middles, months["index"].to_numpy()), np.nan)

    at_roll = level(valued_on)
    if np.isnan(at_roll).all():
        raise ToftError(
            f"The roll's date is outside the model's index, which runs from {months['date'][0]:%B %Y} to "
            f"{months['date'][-1]:%B %Y} with its forecast.",
            fix="Fit a model to sales from around that date.",
            field="roll_date",
        )
    return at_roll / level(table.frame[roles["sale_date"]])


def _screen(source: Any, reading: Mapping[str, Any], price: str, values: list[str]) -> Sales:
    """Screen the sales without the columns `values`. One that saw them would favour sales that agree with them."""
    column = {**(reading.get("column") or {}), "price": price}
    return read_sales(source, **{**reading, "column": column, "ignore": [*(reading.get("ignore") or ()), *values]})


def _drew_on_own_sale(table: Columns, studied: pl.Series) -> pl.Series:
    """Marks the values that Toft flagged as using a sale of their own home, which may be the very one studied."""
    flags = table.cells.frame.get_column("flags", default=pl.repeat("", len(studied), eager=True))
    marked = flags.cast(pl.String).str.contains(FlagKind.OWN_SALE_USED.value, literal=True).fill_null(False)
    count = int((marked & studied).sum())
    if 2 * count > studied.sum():
        raise ToftError(
            f"{count:,} of these {studied.sum():,} values drew on a sale of their own home, so a study would flatter "
            "them.",
            fix=(
                "Run `toft ratio MODEL` for the held-out values, or value the homes with ",
                Option("own_sales", "ignore"),
                ".",
            ),
            count=count,
        )
    return marked


def _stale(frame: pl.DataFrame, roles: Mapping[str, str]) -> Iterator[str]:
    """Yield a warning if the dates of the values are typically far from the dates of the sales."""
    if "valuation_date" not in roles or "sale_date" not in roles:
        return
    days = (frame[roles["valuation_date"]] - frame[roles["sale_date"]]).dt.total_days().drop_nulls().to_numpy()
    apart = np.median(np.abs(days)) if len(days) else 0
    if apart > _STALE_DAYS:
        yield Message(
            f"The values' dates are typically {apart:,.0f} days from the sales', so the ratios include the "
            "market's movement.",
            fix=(
                "To bring the prices to the values' dates, pass ",
                Option("index", "MODEL"),
                ".",
            ),
        )
