"""Columns of cells of any type as text, and working through them quickly."""

from collections.abc import Callable, Iterable
from typing import Any

import polars as pl

_SPREADSHEET_ERRORS = {"#n/a", "#value!", "#ref!", "#div/0!", "#name?", "#num!", "#null!"}
_DASHES = {"", "?", "-", "--", "—", "–", "."}
UNKNOWN = frozenset({"n/a", "n.a.", "nan", "null", "<na>", "nat", "unknown", "\\n"} | _DASHES | _SPREADSHEET_ERRORS)
"""Cells that never hold a value."""
ABSENT = UNKNOWN | {"na", "none"}
_SAMPLE = 300
FEW = 32
"""Up to this many cells, plain Python is quicker than a call into polars."""


def is_absent(cell: str) -> bool:
    """Say whether a cell stands for no value, as a blank, `NA` and `None` do."""
    return cell.strip().casefold() in ABSENT


def text(cells: pl.Series) -> pl.Series:
    """Return cells of any type as text. Whole numbers are written with no decimal point."""
    if cells.dtype == pl.String:
        return cells
    if cells.dtype == pl.List:
        return cells.cast(pl.List(pl.String)).list.join("; ")
    if cells.dtype.is_float():
        return cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if cells.dtype.is_nested() or cells.dtype in (pl.Object, pl.Binary, pl.Duration):
        return pl.Series(cells.name, [None if cell is None else str(cell) for cell in cells.to_list()], pl.String)
    return cells.cast(pl.String)


def repeated(cell: Any, count: int, dtype: Any, name: str = "") -> pl.Series:
    """Return a column that has one cell in every row. For a few rows, this is many times quicker than `pl.repeat`."""
    return pl.Series(name, [cell], dtype).new_from_index(0, count)


def without(table: pl.DataFrame, headers: Iterable[str]) -> pl.DataFrame:
    """Return a table less any of these columns. For a few rows, this is many times quicker than `drop`."""
    dropped = set(headers)
    kept = [name for name in table.columns if name not in dropped]
    if len(kept) == table.width:
        return table.clone()
    return table[kept] if kept else pl.DataFrame(height=len(table))


def tally(cells: pl.Series) -> dict[str, int]:
    """Count the cells that hold each text."""
    return dict(text(cells).drop_nulls().alias("cell").value_counts().iter_rows())


def sample(cells: pl.Series) -> pl.Series:
    """Return up to 300 of a column's different texts, leaving out those that stand for no value.

    They are the same ones in any order of rows.
    """
    cells = cells.drop_nulls()
    if len(cells) > _SAMPLE:
        if cells.dtype.is_nested() or cells.dtype == pl.Object:
            cells = text(cells)
        if len(cells) > 100 * _SAMPLE:  # finding all the distinct cells of a varied column is slow
            few = cells.filter(cells.hash() < 2**64 // 20).unique()
            cells = few if len(few) >= 20 else cells
        cells = cells.unique()
        cells = cells.gather(cells.hash().arg_sort().head(_SAMPLE))
    return pl.Series(cells.name, sorted({cell for cell in text(cells) if cell and not is_absent(cell)}), pl.String)


def spaced(cells: pl.Series) -> pl.Series:
    """Return up to 300 cells at even steps down a column, with any repeats and nulls."""
    return cells if len(cells) <= _SAMPLE else cells.gather_every((len(cells) - 1) // _SAMPLE + 1)


def each(cells: pl.Series, read: Callable[[str], Any], dtype: Any, texts: Iterable[str] | None = None) -> pl.Series:
    """Apply `read` to every cell that is not null, calling it only once for each different text.

    A caller that already knows the different `texts` may pass them.
    """
    cells = text(cells)
    if len(cells) <= FEW:
        return pl.Series(cells.name, [None if cell is None else read(cell) for cell in cells.to_list()], dtype)
    distinct = cells.unique().drop_nulls() if texts is None else pl.Series(list(texts), dtype=pl.String)
    values = pl.Series(cells.name, [*map(read, distinct.to_list()), None], dtype)
    if not len(distinct):
        return values.new_from_index(0, len(cells))
    return values.gather(cells.cast(pl.Enum(distinct)).to_physical())


def commonest(texts: pl.Series, most: int, least_sales: int = 1) -> tuple[str, ...]:
    """Return the `most` commonest texts, commonest first, of those that occur at least `least_sales` times."""
    counts = texts.drop_nulls().rename("text").value_counts().filter(pl.col("count") >= least_sales)
    return tuple(counts.sort("count", "text", descending=[True, False])["text"].head(most))
