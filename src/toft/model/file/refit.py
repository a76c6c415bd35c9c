"""Fitting a model's own sales again, with any new ones, and measuring how far that moved its values."""

from collections import Counter
from collections.abc import Mapping, Sized
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from toft.messages import Option, ToftError
from toft.model.file.store import ModelFile
from toft.model.model import Model
from toft.model.predict import from_estimates
from toft.model.record import MODEL_VERSION, Record
from toft.numerics.arrays import Floats, evenly
from toft.options import ReadOptions, Settings, config
from toft.sales import OF_THE_SALE, ROLES, Sales, extended, reasons
from toft.sales.columns import find_header, ignoring, joined, kept_contexts, unmet, with_address_points
from toft.sales.homes import homes_frame
from toft.sales.io import Cells, read_cells
from toft.sales.parse import SQUARE_METRES, area_unit

_OF_FILES = (
    *("column", "area_unit", "date_order", "decimal", "crs", "coordinate_unit", "sheet", "encoding"),
    *("join", "on", "near", "addresses", "names"),
)
"""The options that say how files are written. In a refit they are for the new files alone."""
_HOMES = 2000
"""The move in values is measured on this many homes, which gives its median to a few parts in a hundred."""
_NOT_KEPT = "sold again within days"


def new_cells(record: Record, files: list[Any], options: Mapping[str, Any]) -> Cells | None:
    """Read the rows of any new `files`. `options` are keywords of `toft.fit`, and override the record's own."""
    _, keywords = Settings.among(options, record.settings)
    if not files:
        for name in _OF_FILES:
            given = keywords.get(name)
            if len(given) if isinstance(given, Sized) else given:
                raise ToftError(
                    Option(name),
                    " says how to read files, and a model's sales are read already.",
                    fix="Leave it out, or fit the original files.",
                    field=name,
                )
        return None
    reading, _ = config.settings(keywords, replace(record.options, column=None), record.rules)
    cells = joined(read_cells(files, reading), reading, earlier=kept_contexts(record.schema))
    return with_address_points(cells, reading)


def with_new_sales(record: Record, cells: Cells | None, options: Mapping[str, Any]) -> Sales:
    """Return the record's sales followed by those of any new `cells`, all read alike and screened together."""
    _, keywords = Settings.among(options, record.settings)
    headers = [] if cells is None else cells.frame.columns
    # The schema has the roles' headers. What is left of `column` names a helper column, or denies a role.
    helpers = {
        role: header
        for role, header in (record.options.column or {}).items()
        if not header or (role not in ROLES and header in headers)
    }
    reading, rules = config.settings(keywords, replace(record.options, column=helpers), record.rules)
    old = _with_options(replace(record.as_sales("the model"), rules=rules), reading, headers)
    return extended(old, cells)


def updated(record: Record, cells: Cells | None, options: Mapping[str, Any]) -> tuple[Record, list[str]]:
    """Return a new record with any new `cells` and `options`, screened afresh, and notes on what changed."""
    settings, _ = Settings.among(options, record.settings)
    sales = _with_new_conditions(with_new_sales(record, cells, options), record, has_new_sales=cells is not None)
    # The options for the new files alone are not kept for the next refit.
    lasting = replace(sales.options, **{name: getattr(record.options, name) for name in _OF_FILES})
    new = Record.of(replace(sales, options=lasting), settings)
    return replace(new, account=_account(record, sales, new)), _notes(record.as_sales(), sales)


def _with_new_conditions(sales: Sales, record: Record, has_new_sales: bool) -> Sales:
    """Set aside those of the record's own sales that fail a condition of `where` that they were not read with."""
    schema = record.schema
    old = record.sales
    if unit := area_unit(schema.roles.get("lot_area", "")):  # a condition is in the units of the files
        old = old.with_columns(pl.col("lot_area") * SQUARE_METRES[schema.area_unit] / SQUARE_METRES[unit])
    aliases = {header: role for role, header in schema.roles.items() if role in old}
    for condition in (one for one in sales.options.where if one not in record.options.where):
        try:
            why = unmet([condition], old, aliases, old.get_column)
        except ToftError as error:
            if not has_new_sales:
                raise ToftError(
                    error.message, " A model holds only the columns that it uses.", field="where"
                ) from error
            note = f"The model's own sales lack a column of `{condition}`, so it applies only to the new ones."
            sales = replace(sales, notes=(*sales.notes, note))
        else:
            sales = sales.without(sales.rows.is_in(why.is_not_null().arg_true().implode()), str(why.max()))
    return sales


def _with_options(old: Sales, options: ReadOptions, headers: list[str]) -> Sales:
    """Return a record's sales with new reading options, and without any column that those newly ignore."""
    known = [*old.schema.roles.values(), *old.schema.extras, *old.ignored, *headers]

    def header(name: str) -> str:
        return find_header(name, dict.fromkeys(known), old.schema.roles)

    use = [header(name) for name in options.use if name not in old.options.use]
    ignore = [header(name) for name in options.ignore if name not in old.options.ignore]
    for name in use:
        if old.schema.column(name) is None:
            raise ToftError(
                f"The model's sales do not hold `{name}`.", fix="To use it, fit the original files.", field="use"
            )
    dropped = [column for name in ignore if (column := old.schema.column(name)) and column in old.frame]
    if "price" in dropped:
        raise ToftError("The price cannot be ignored.", field="ignore")
    options = replace(options, use=[*old.options.use, *use], ignore=[*old.options.ignore, *ignore])
    return ignoring(replace(old, options=options), dict.fromkeys(dropped, "ignored on request"))


def _account(record: Record, sales: Sales, new: Record) -> dict[str, Any]:
    """Add up the counts of rows read and set aside, over all the files that this model was ever given."""
    aside = Counter(record.account["set_aside"]) + Counter(sales.set_aside)
    aside += Counter({_NOT_KEPT: record.account["rows_used"] - len(record.sales)})  # format 1 did not store them
    return {
        **record.account,
        **sales.to_dict(),
        "rows_read": len(sales) + aside.total(),
        "set_aside": dict(aside.most_common()),
        "notes": list(dict.fromkeys([*record.account["notes"], *new.account["notes"]])),
    }


def _notes(old: Sales, sales: Sales) -> list[str]:
    """Return notes on how many old sales were lost and how many new rows were added. `sales` has the old first."""
    span = f", {old.span}" if old.span else ""
    notes = [f"The model has {len(old):,} sales{span}."]
    is_lost = pl.col("row") < len(old)
    new_rows = sales.rows_read - len(old)
    if new_rows:
        is_lost &= pl.col("reason") != reasons.DUPLICATE  # of two copies the fuller stays, and it may be the new one
        new = replace(sales, aside=sales.aside.filter(~is_lost))
        notes.append(f"Read {new_rows:,} more rows and added {new_rows - len(new.aside):,} sales.")
        if counts := "; ".join(f"{reason}, {count:,}" for reason, count in new.set_aside.items()):
            notes.append(f"Set aside: {counts}.")
    for (reason,), lost in sales.aside.filter(is_lost).group_by("reason", maintain_order=True):
        first = old.frame.row(lost["row"][0], named=True)
        day = f" on {first['sale_date']}" if first.get("sale_date") else ""
        notes.append(f"Set aside {len(lost):,} of the model's own: {reason} (first: {first['price']:,.0f}{day}).")
    notes += [f"Left out `{name}`: {why}." for name, why in sales.ignored.items() if name not in old.ignored]
    return [*notes, *sales.notes]


def with_movement(new: Model, old: Model | ModelFile) -> Model:
    """Return the `new` model with a note and figures on how far its values differ from the `old` one's."""
    if isinstance(old, ModelFile) and old.model_version != MODEL_VERSION:
        changes = _held_out_changes(*old.held_out(), new)
        compared = "sales, each at its own date and without its own price"
    else:
        changes = _changes_today(old if isinstance(old, Model) else old.model(), new)
        compared = "homes that had sold, at the date of each model's last sale"
    changes = changes[np.isfinite(changes)]
    if not len(changes):
        return new.refitted("No home has a value from both models, so they cannot be compared.", {"homes": 0})
    shift = float(np.median(changes))
    median_size, size_90 = np.quantile(np.abs(changes), [0.5, 0.9]).tolist()
    note = (
        f"The values of {len(changes):,} {compared}, moved by {shift:+.1%} at the median. "
        f"Up or down, half moved by {median_size:.1%} or less, and nine in ten by {size_90:.1%} or less."
    )
    return new.refitted(note, {"homes": len(changes), "median": shift, "median_size": median_size, "size_90": size_90})


def _changes_today(old: Model, new: Model) -> Floats:
    """Return the change in value, as a fraction, of up to `_HOMES` homes among the old sales."""
    sold = old.sales[evenly(len(old.sales), _HOMES)]
    facts = sold.drop(OF_THE_SALE, strict=False).to_dict()

    def values(model: Model) -> Floats:
        homes = homes_frame(facts, model.schema, len(sold))
        estimates = from_estimates(model, homes, lambda estimate, _: {"log_value": estimate.log_value})
        return np.exp(estimates["log_value"].to_numpy()).round(model.decimals)

    return values(new) / values(old) - 1


def _held_out_changes(sales: pl.DataFrame, held_out: pl.DataFrame, new: Model) -> Floats:
    """Return the change, as a fraction, in each sale's held-out value.

    This serves for an old fit of another version, which can no longer value homes but has stored those values.
    """
    shared = [name for name in sales.columns if name in new.sales]

    def keyed(sales: pl.DataFrame, held_out: pl.DataFrame) -> pl.DataFrame:
        values = pl.DataFrame({"key": sales.select(shared).hash_rows(), "value": held_out["value"]})
        return values.unique("key", keep="first")

    both = keyed(sales, held_out).join(keyed(new.sales, new.held_out), on="key", suffix="_new")
    return (both["value_new"] / both["value"] - 1).to_numpy()
