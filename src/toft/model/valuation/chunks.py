"""A source of homes as chunks, and a chunk with its values."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from toft.sales.options import ReadOptions

OUTPUT = {
    **dict.fromkeys(("value", "low", "high", "fsd"), pl.Float64),
    "valuation_date": pl.Date,
    "flags": pl.String,
}


@dataclass(frozen=True)
class Valued:
    """Some homes as they were given, their `OUTPUT` columns, and any coordinates that they have."""

    original: pl.DataFrame
    values: pl.DataFrame
    points: pl.DataFrame
    notes: Iterable[str]

    @property
    def frame(self) -> pl.DataFrame:
        return made_room(self.original).hstack(self.values)


def made_room(frame: Any) -> Any:
    """A polars or narwhals frame, with its columns that are named as outputs renamed, and no `valuation_date`."""
    names = {name: name for name in frame.columns if name in OUTPUT and name != "valuation_date"}
    for name in names:
        while names[name] in frame.columns:
            names[name] += "_input"
    return frame.drop([name for name in frame.columns if name == "valuation_date"]).rename(names)


def points_of(homes: pl.DataFrame) -> pl.DataFrame:
    return homes.select(name for name in ("latitude", "longitude") if name in homes)


def streams(homes: Any, options: ReadOptions) -> bool:
    """Whether to read a chunk at a time. A join holds its whole file anyway, and would be redone for each chunk."""
    return isinstance(homes, str | os.PathLike) and Path(homes).is_file() and options.join is None
