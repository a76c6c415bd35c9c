"""Adding new files to sales that were read before.

A small file has too few rows to show its units or the kinds of its columns, so those of the earlier sales are used.
"""

from dataclasses import replace

import polars as pl

from toft.messages import Option, ToftError
from toft.sales import reasons
from toft.sales.columns import (
    Columns,
    Facts,
    file_mark,
    find_header,
    keeping,
    kind_of,
    only_levels,
    unreadable_note,
)
from toft.sales.columns.weighing import dated_by_file_names, weigh_roles
from toft.sales.homes import check_area_unit, own_headers
from toft.sales.identity import Parcels, one_spelling
from toft.sales.io import Cells
from toft.sales.parse import as_date, distinct_levels, text
from toft.sales.read import screen_prices, settled
from toft.sales.sales import Sales
from toft.sales.schema import OF_THE_LISTING, Schema
from toft.sales.screen import apply_rules, divided_rows

_LEAST_DISTINCT = 0.95
"""Where fewer of the old sales than this share differ from each other, undated rows often agree by chance."""


def extended(old: Sales, cells: Cells | None) -> Sales:
    """The `old` sales and any new `cells`, screened together by the old ones' options, with no sale counted twice.

    The old sales have the rows from 0 to `len(old) - 1`, and the new ones those after.
    """
    old = replace(old, options=reasons.with_reasons_named(old.options))
    sales = old
    table = pl.DataFrame()
    found: dict[str, str] = {}
    if cells is not None and cells.frame.height:
        old = _with_constants(old, cells.frame)
        cells, found, extras = _with_roles(cells, old)
        table = cells.frame
        new = _read_alike(table, found, extras, old)
        found |= extras
        if "parcel_id" in new:
            new = new.with_columns(Parcels(old.frame["parcel_id"]).respelled(one_spelling(new["parcel_id"])))
        sales = replace(
            old,
            frame=pl.concat([old.frame, new], how="diagonal"),
            origin=pl.concat([old.origin.drop("row"), cells.origin.select("file", "line")]).with_row_index("row"),
            notes=(*cells.notes, *_notes(table, found, new, old.schema)),
        )
        ragged = pl.concat([pl.repeat(False, len(old), eager=True), cells.origin["ragged"]])
        sales = sales.without(ragged, reasons.RAGGED)
        sales = _meeting_conditions(replace(sales, schema=keeping(sales.schema, cells.context)), cells, found, len(old))
        if "deed" not in found:  # a deed's rows must stay together until they are one sale
            # Left in, many copies would make the rules take the old sales' true twins for copies too.
            sales = sales.without(_overlap(sales, len(old), new.columns), reasons.DUPLICATE)
    if old.options.as_of is not None:
        sales = sales.until(as_date(old.options.as_of))
    sales = apply_rules(sales.require(1), _all_columns(old, table, found))
    if table.height:  # the rules have now made the same of each copy as they once made of its original
        sales = sales.without(_overlap(sales, len(old), new.columns), reasons.DUPLICATE)
    if "status" not in sales.schema.roles:
        sales = replace(sales, frame=sales.frame.drop("status", strict=False))
    return screen_prices(settled(sales.require(1)), ask=False)


def _meeting_conditions(sales: Sales, cells: Cells, found: dict[str, str], old_rows: int) -> Sales:
    """Set aside the new rows that fail `where`, whose conditions may name a column as the old sales' files did."""
    schema = sales.schema
    aliases = {schema.roles.get(name, name): header for name, header in found.items()}
    roles = {role: header for role, header in found.items() if role not in schema.extras}
    columns = Columns(cells, roles, {}, sales.options, sales.rules)
    why = columns.unmet(aliases)
    sales = replace(sales, divided=divided_rows(columns, why.is_not_null()) + old_rows)
    why = pl.concat([pl.repeat(None, old_rows, dtype=pl.String, eager=True), why])
    for reason in why.drop_nulls().unique(maintain_order=True):
        sales = sales.without(why[sales.rows] == reason, reason)
    return sales


def _with_constants(old: Sales, table: pl.DataFrame) -> Sales:
    """Restore to the old sales each column that was dropped for being constant, if the new `table` has it.

    With the new rows, such a column may vary and so become a feature.
    """
    headers, _ = own_headers(table.columns, old.schema)
    constants = old.schema.constants
    written = {
        name: pl.concat([pl.Series(name, [constant]), text(table[headers[name]])])
        for name, constant in constants.items()
        if name in headers and name not in old.options.ignore
    }
    schema = replace(
        old.schema,
        extras={**old.schema.extras, **{name: kind_of(cells) for name, cells in written.items()}},
        constants={name: constant for name, constant in constants.items() if name not in written},
    )
    facts = Facts(written, {}, schema, old.options)
    columns = {name: facts.extra(name, name).new_from_index(0, len(old)) for name in written}
    levels = {name: distinct_levels(column) for name, column in columns.items() if column.dtype != pl.Float64}
    schema = replace(schema, levels={**schema.levels, **levels})
    ignored = {name: why for name, why in old.ignored.items() if name not in written}
    return replace(old, frame=old.frame.with_columns(**columns), schema=schema, ignored=ignored)


def _with_roles(cells: Cells, old: Sales) -> tuple[Cells, dict[str, str], dict[str, str]]:
    """Decide what the columns of the new files are, following the old sales where possible.

    Return the cells, with any dates taken from their files' names, then the header of each role, and then the header of
    each extra feature.
    """
    schema = old.schema
    options = old.options
    table = cells.frame
    extras, own = own_headers(table.columns, schema)
    extras = {name: header for name, header in extras.items() if name in schema.extras}
    chosen = dict(options.column or {})
    extras |= {name: find_header(chosen.pop(name), table.columns) for name in list(chosen) if name in schema.extras}
    own = {role: header for role, header in own.items() if header not in (*chosen.values(), *options.ignore)}
    unused = {role: "" for role in ("sale_date", "living_area") if role not in schema.roles}
    weighed = weigh_roles(table, own | chosen | unused, options, extras.values())
    for question in weighed.questions.values():
        if question.choices:
            raise question
    cells, weighed = dated_by_file_names(cells, weighed, options)
    return cells, weighed.found, extras


def _read_alike(table: pl.DataFrame, found: dict[str, str], extras: dict[str, str], old: Sales) -> pl.DataFrame:
    """Parse every new row into the columns, types and units that the old sales have."""
    schema = old.schema
    options = old.options
    roles = [role for role in Facts({}, found, schema, options).roles if role in schema.roles or role == "status"]
    _require_enough(schema, [*roles, *extras])

    def read(schema: Schema) -> pl.DataFrame:
        facts = Facts(table.to_dict(), found, schema, options)
        values = {role: facts.role(role) for role in roles}
        return pl.DataFrame(values | {name: facts.extra(name, header) for name, header in extras.items()})

    schema = replace(schema, decimal=file_mark(table, found) or schema.decimal)
    alone = read(replace(schema, levels={}))
    if "living_area" in alone and alone["living_area"].count() and not options.area_unit:
        check_area_unit(table[found["living_area"]], alone["living_area"], schema, typed=False)
    # A level keeps its old spelling, and one that is new takes its commonest.
    levels = {name: [*distinct_levels(alone[name]), *known] for name, known in schema.levels.items() if name in alone}
    return read(replace(schema, levels=levels))


def _require_enough(schema: Schema, present: list[str]) -> None:
    for role in ("price", "sale_date"):
        if role in schema.roles and role not in present:
            raise ToftError(
                f"The new sales have no `{schema.roles[role]}`.",
                fix=("Name its column with ", Option("column", {role: "NAME"}), "."),
                field=role,
            )
    absent = _absent(schema, present)
    if 2 * len(absent) > len(schema.feature_columns):
        raise ToftError(
            f"The new sales lack {len(absent)} of the model's {len(schema.feature_columns)} features, such as "
            f"{', '.join(absent[:3])}.",
            fix=(
                "Name their columns with ",
                Option("column", {"ROLE": "NAME"}),
                ", or add them with ",
                Option("join", "FILE"),
                ".",
            ),
            field="column",
        )


def _absent(schema: Schema, present: list[str]) -> list[str]:
    return [f"`{schema.roles.get(name, name)}`" for name in schema.feature_columns if name not in present]


def _notes(table: pl.DataFrame, found: dict[str, str], new: pl.DataFrame, schema: Schema) -> list[str]:
    notes = []
    if absent := _absent(schema, new.columns):
        notes.append(f"The new sales have no {', '.join(absent)}, which counts as unknown for them.")
    for name in new.columns:
        if name in found:
            notes += unreadable_note(table[found[name]], new[name])
    return notes


def _all_columns(old: Sales, table: pl.DataFrame, found: dict[str, str]) -> Columns:
    """Stack the old rows and the new, as the cells that the rules for setting sales aside will read.

    Of their original cells, the old rows have only their property type.
    """
    found = {role: header for role, header in found.items() if role not in old.schema.extras}
    before = old.origin.select("row")
    kept = {}
    if "property_type" in old.frame:
        kept[found.setdefault("property_type", "property_type")] = old.frame["property_type"]
    if "unit" in found:
        # Their units may be all that told some flats apart.
        kept[found["unit"]] = "old " + before["row"].cast(pl.String)
    table = table.with_columns(text(table[header]) for header in kept if header in table)
    frame = pl.concat([before.with_columns(**kept).drop("row"), table], how="diagonal")
    return Columns(Cells.whole(frame, ""), found, {}, old.options, old.rules)


def _overlap(sales: Sales, old_rows: int, columns: list[str]) -> pl.Series:
    """Mark the new sales that repeat an old one in all these `columns`. An old sale can match only one new sale."""
    columns = [name for name in columns if name not in ("status", "remarks", *OF_THE_LISTING)]  # these may be edited
    # A model stores no rare text, so an old sale may lack one that its copy has.
    texts = [name for name in columns if name in sales.schema.extras and name in sales.schema.levels]
    compared = sales.frame.with_columns(only_levels(sales.frame[name], sales.schema.levels[name]) for name in texts)
    rows = pl.DataFrame({"key": compared.select(columns).hash_rows(), "new": sales.rows >= old_rows})
    old = rows.filter(~pl.col("new"))["key"]
    if "sale_date" not in columns and old.n_unique() < _LEAST_DISTINCT * len(old):
        return pl.repeat(False, len(sales), eager=True)
    numbered = pl.struct("key", pl.int_range(pl.len()).over("key", "new").alias("copy"))
    return rows.select(~numbered.is_first_distinct()).to_series()
