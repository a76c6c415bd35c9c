"""Reading sales in two steps: `parse_sales` types the rows and applies the rules, and `screen_prices` judges prices."""

from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any, Unpack

import polars as pl

from toft.messages import ToftError
from toft.options import ReadOptions, Rules, SalesKeywords, settings, spelt_out
from toft.sales import reasons
from toft.sales.code_places import code_places_note, find_code_places
from toft.sales.columns import (
    NOT_OF_SALES,
    Columns,
    assumptions,
    choose_extras,
    ignoring,
    is_padded,
    is_years,
    keeping,
    read_columns,
    role_type,
    unreadable_note,
    usual_units,
)
from toft.sales.homes import usual_areas
from toft.sales.identity import one_spelling
from toft.sales.io import Cells
from toft.sales.output_columns import make_room
from toft.sales.parse import as_date, currency_shown, distinct_levels, plain_numbers, text
from toft.sales.sales import Sales, no_dates
from toft.sales.schema import OF_THE_LISTING, PARTS, PLACE_ROLES, REMARKS
from toft.sales.screen import (
    apply_rules,
    ask_about_codes,
    divided_rows,
    on_one_scale,
    without_absurd,
    without_lots,
    without_nominal,
)
from toft.sales.screen.leaks import find_leaks


@spelt_out
def read_sales(source: Any, **reading: Unpack[SalesKeywords]) -> Sales:
    """Read sales, and set aside the rows that are not market sales of homes.

    Where a file could mean two things, a `ToftError` offers the choices.

    Args:
        source: A path, a folder, a polars or pandas frame, or a list of these. It may also be `Sales` that are read
            already, which only `as_of` can change.
        **reading: How to read the files, as listed below.

    Example:
        >>> sales = toft.read_sales("sales.csv", where="beds < 10")
        >>> sales.frame, sales.set_aside
    """
    if isinstance(source, Sales):
        return _narrowed(source, reading)
    # The cells take more memory than the sales do. With no name to hold them, they are freed before the screens.
    sales = parse_sales(source if isinstance(source, Columns) else read_columns(source, **reading))
    return screen_prices(sales)


@spelt_out
def check(source: Any, **reading: Unpack[SalesKeywords]) -> Sales:
    """Show how sales are read: the roles, the features, the ignored columns and the rows that are set aside.

    The result prints as the tables of `toft check`.

    Args:
        source: A path, a folder, a frame, a list of these, or `Sales`.
        **reading: How to read the files, as for `toft.read_sales`.

    Example:
        >>> print(toft.check("sales.csv", column={"price": "Sold For"}))
    """
    sales = read_sales(source, **reading)
    if "latitude" not in sales.frame and (places := find_code_places(sales.frame, sales.schema)):
        return replace(sales, notes=(*sales.notes, code_places_note(places)))
    return sales


def parse_sales(columns: Columns) -> Sales:
    """Take the first step of `read_sales`: type the columns, and set aside rows for what the file says of them.

    No row is set aside here for its own price, so a backtest can still score the sales whose prices look wrong.
    """
    frame = columns.cells.frame
    if not frame.height:
        raise ToftError("There is a header but no row under it, so there is no sale to read.")
    columns.require_answers()
    origin = columns.cells.origin.with_row_index("row")
    why = pl.when(pl.col("ragged")).then(pl.lit(reasons.RAGGED))
    if columns.options.as_of is not None:
        # Later rows go first, so that they have no say in units, kinds, spellings or duplicates.
        if "sale_date" not in columns.roles:
            raise no_dates()
        facts = columns.facts
        later = facts.role("sale_date") > as_date(columns.options.as_of)
        columns = replace(columns, options=replace(columns.options, date_order=facts.schema.date_order))
        why = why.when(later).then(pl.lit(reasons.LATER))  # type: ignore[assignment]
    unmet = columns.unmet()
    origin = origin.select("row", "file", "line", reason=why.otherwise(unmet))
    seen = origin["reason"].is_null()
    visible = replace(
        columns, cells=Cells(_with_numbers(frame.filter(seen), columns), origin.filter(seen), columns.notes)
    )
    sales = _typed(visible, origin.filter(~seen)).require(1)
    sales = replace(sales, divided=divided_rows(columns, unmet.is_not_null()))
    sales = settled(apply_rules(sales, columns).require(1))
    return replace(sales, schema=keeping(sales.schema, columns.context))


def screen_prices(sales: Sales, ask: bool = True) -> Sales:
    """Take the second step of `read_sales`: set aside single wrong prices, and ignore columns that give prices away.

    With `ask`, a feature that seems to mark invalid sales raises a question.
    """
    sales = without_nominal(on_one_scale(sales))
    sales = ignoring(sales, dict.fromkeys(find_leaks(sales), "gives the price away: it predicts it too well"))
    if ask:
        ask_about_codes(sales)
    return settled(without_absurd(without_lots(sales))).require(1)


def rows_set_aside(sales: Sales, columns: Columns) -> pl.DataFrame:
    """Return the rows that were set aside, as their source has them, each after its `reason`, `file` and `line`."""
    why = sales.aside.select("reason", "file", "line")
    cells = columns.cells.frame[sales.aside["row"]]
    return why.hstack(make_room(cells, why.columns))


def _each_column(job: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
    """Do a job for several columns at once, in threads. polars releases the interpreter's lock while it works."""
    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        return list(pool.map(job, items))


def _with_numbers(frame: pl.DataFrame, columns: Columns) -> pl.DataFrame:
    """Return the frame with its columns of plain numbers parsed, so that no later step parses them again."""
    as_text = {header for role, header in columns.found.items() if role_type(role) != pl.Float64}

    def parsed(cells: pl.Series) -> pl.Series:
        values = plain_numbers(cells) if cells.dtype == pl.String and cells.name not in as_text else None
        if values is None or (cells.name not in columns.found.values() and is_padded(cells)):
            return cells
        return values.rechunk()

    return pl.DataFrame(_each_column(parsed, frame))


def _typed(columns: Columns, aside: pl.DataFrame) -> Sales:
    """Turn every row into a sale, with its roles and extra features in their types. `aside` has the rows left out."""
    facts = columns.facts
    cells = columns.cells.frame
    extras, ignored = choose_extras(columns)
    unwanted = [*NOT_OF_SALES, *(role for role in OF_THE_LISTING if columns.roles.get(role) in extras)]
    roles = {role: header for role, header in columns.roles.items() if role not in unwanted}
    years = [name for name, kind in extras.items() if kind == "number" and is_years(name, cells[name])]
    amounts = {name: name for name, kind in extras.items() if kind == "number"}
    units = {**facts.schema.units, **usual_units(amounts, facts.cells)}
    facts = replace(facts, schema=replace(facts.schema, roles=roles, extras=extras, zero_unknown=years, units=units))
    currency = currency_shown(cells[columns.found["price"]], cells.columns)
    facts = replace(facts, schema=replace(facts.schema, currency=currency))

    def typed(name: str) -> pl.Series:
        # A file is read in many chunks, and rows are far quicker to pick from one.
        return (facts.extra(name, name) if name in extras else facts.role(name)).rechunk()

    values = dict(zip([*roles, *extras], _each_column(typed, [*roles, *extras]), strict=True))
    if "parcel_id" in values:
        values["parcel_id"] = one_spelling(values["parcel_id"])
    headers = {**columns.found, **{name: name for name in extras}}
    notes = [
        note
        for name, column in values.items()
        if name in headers
        for note in unreadable_note(cells[headers[name]], column)
    ]
    options = replace(columns.options, join=None, on=(), near=None, addresses=None)
    origin = columns.cells.origin.drop("reason")
    return Sales(
        pl.DataFrame(values),
        facts.schema,
        origin,
        aside,
        ignored,
        (*columns.notes, *assumptions(facts), *notes),
        options,
        columns.rules,
        why=_why_each_role(columns),
    )


def _why_each_role(columns: Columns) -> dict[str, str]:
    """Return why each role has its column. A role made of several columns has the reason of the first."""
    why = columns.why
    return {role: why.get(role) or why.get(PARTS.get(role, (role,))[0], "") for role in columns.roles}


def _narrowed(sales: Sales, keywords: Mapping[str, Any]) -> Sales:
    """Cut sales that are read already at `as_of`. Any other option is an error, unless it is how they were read."""
    same_file = keywords.get("config") == sales.options.config
    options, rules = settings({**keywords, "config": None} if same_file else keywords)
    options = reasons.with_reasons_named(options)
    defaults = vars(ReadOptions())
    before = vars(sales.options)
    exempt = {"as_of", "config", "join", "addresses"}
    if all(map(sales.schema.column, options.use)):
        exempt.add("use")
    late = [
        name
        for name, given in vars(options).items()
        if name not in exempt and given not in (defaults[name], before[name])
    ]
    if options.join is not None:
        late.append("join")
    if options.addresses is not None:
        late.append("addresses")
    if rules not in (Rules(), sales.rules):
        late.append("config")
    if late:
        raise ToftError(
            f"`{late[0]}` says how to read sales, and these are read already.",
            fix="Give it to `read_sales` with the files or the frame, or pass those here.",
            field=late[0],
        )
    return sales if options.as_of is None else settled(sales.until(as_date(options.as_of)).require(1))


def settled(sales: Sales) -> Sales:
    """Drop the columns that are empty or the same in every sale, and put the levels and usual areas in the schema."""
    if not len(sales):
        return sales
    useless = {}
    constants = {name: level for name, level in sales.schema.constants.items() if name not in sales.frame}
    for values in (values for values in sales.frame if values.name not in sales.options.use):
        if not values.count() and not (values.name == REMARKS and sales.terms):  # a model keeps no text
            useless[values.name] = "empty"
        elif (
            values.name in sales.schema.extras
            and len(sales) > 1
            and not values.has_nulls()
            and values.head(100).n_unique() == 1 == values.n_unique()
        ):
            useless[values.name] = "the same in every sale"
            constants[values.name] = text(values.head(1))[0]
    sales = ignoring(sales, useless)
    named = [name for name in ("property_type", *PLACE_ROLES) if name in sales.schema.roles]
    named += [name for name, kind in sales.schema.extras.items() if kind != "number"]
    levels = {name: distinct_levels(sales.frame[name]) for name in named}
    schema = replace(sales.schema, levels=levels, constants=constants, usual_areas=usual_areas(sales.frame))
    return replace(sales, schema=schema)
