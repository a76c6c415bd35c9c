"""Dividing sales among their markets. Each market is parsed and screened on its own, so none affects another."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from toft.errors import ToftError
from toft.model.markets.names import rows_by_market
from toft.sales.cells import tally
from toft.sales.columns import read_columns
from toft.sales.dates import date_order
from toft.sales.grid import Cells
from toft.sales.labels import tidy
from toft.sales.read import read_sales, screen_prices
from toft.sales.roles import find_header, price_problem
from toft.sales.sales import Sales

MOST_MARKETS = 10_000


@dataclass(frozen=True)
class Division:
    """`cells` names each row's market, and `rows` has each market's rows by its key. `read` gives some rows' sales."""

    by: str
    role: str | None
    cells: pl.Series
    rows: Mapping[str, pl.Series]
    read: Callable[[pl.Series], Sales]
    notes: tuple[str, ...]

    def name(self, key: str) -> str:
        """A market's commonest spelling."""
        counts = tally(self.cells.gather(self.rows[key]))
        return tidy(min(counts, key=lambda cell: (-counts[cell], cell))) or key


def divide(source: Any, by: str, **reading: Any) -> Division:
    """`source` is `Sales`, or anything that `read_sales` takes. `by` is a header or a role."""
    if isinstance(source, Sales):
        cells, roles, read, notes = _of_sales(read_sales(source, **reading), by)
    else:
        cells, roles, read, notes = _of_files(source, by, reading)
    if (count := cells.n_unique() - cells.has_nulls()) > MOST_MARKETS:
        raise ToftError(
            f"`{cells.name}` has {count:,} different values, and Toft fits at most {MOST_MARKETS:,} markets. "
            "Give `--by` a column of larger areas, such as counties."
        )
    groups = rows_by_market(cells)
    rows = {key: found for key, found in groups.items() if key is not None}
    if not rows:
        raise ToftError(f"No row has a `{cells.name}`. Give `--by` the column that names each sale's market.")
    if None in groups:
        notes += (f"Left out {len(groups[None]):,} of {len(cells):,} rows because `{cells.name}` is empty.",)
    role = next((role for role, header in roles.items() if header == cells.name), None)
    return Division(cells.name, role, cells, rows, read, notes)


_Parts = tuple[pl.Series, Mapping[str, str], Callable[[pl.Series], Sales], tuple[str, ...]]


def _of_files(source: Any, by: str, reading: Mapping[str, Any]) -> _Parts:
    columns = read_columns(source, **reading)
    frame, origin, options = columns.cells.frame, columns.cells.origin, columns.options
    header = find_header(by, frame.columns, columns.found)
    if frame.height and (problem := price_problem(frame.columns, columns.found, columns.rivals)):
        raise problem
    if "sale_date" in columns.found and not options.date_order:
        # One market's dates may not show whether the day comes first.
        order: Any = date_order(frame[columns.found["sale_date"]])
        options = replace(options, date_order=order)

    def read(rows: pl.Series) -> Sales:
        return read_sales(replace(columns, cells=Cells(frame[rows], origin[rows]), options=options))

    return frame[header], columns.roles, read, columns.notes


def _of_sales(sales: Sales, by: str) -> _Parts:
    schema, name = sales.schema, sales.column(by)

    def read(rows: pl.Series) -> Sales:
        own = replace(sales, frame=sales.frame[rows], origin=sales.origin[rows], aside=sales.aside.clear())
        return screen_prices(own)

    return sales.frame[name].alias(schema.roles.get(name, name)), schema.roles, read, ()
