"""How homes and sales are read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Literal

from toft.options.declaration import Frame, option

DateOrder = Literal["dmy", "mdy", "ymd"]

_CRS_CODE = r"^(EPSG|epsg|ESRI|esri):[0-9]{4,6}$"  # PROJ's other forms can name files


@dataclass(frozen=True, kw_only=True)
class HomesOptions:
    """How to read homes, where they are not written as the model's sales were."""

    column: Mapping[str, str] | None = option(
        None,
        "Name the column that plays a role. In a file of homes, ROLE may also be one of the model's features. An "
        "empty NAME says that no column has the role.",
        example={"beds": "Bedrooms"},
        keyed_by="role",
        adds=True,
        web=True,
    )
    ignore: Sequence[str] = option((), "Do not use this column in any way.", adds=True, web=True)
    area_unit: Literal["sqft", "sqm"] | None = option(None, "The unit of areas, where the file does not say.", web=True)
    date_order: DateOrder | None = option(
        None, "Whether 01/02/24 has the day (dmy), the month (mdy) or the year (ymd) first.", web=True
    )
    decimal: Literal[".", ","] | None = option(None, "The decimal mark, where the numbers do not show it.", web=True)
    crs: str | None = option(
        None, "The system of projected coordinates, such as EPSG:2285.", web=True, web_pattern=_CRS_CODE
    )
    sheet: str | None = option(None, "The sheet of a workbook, or the layer of a GeoPackage, to read.", web=True)
    encoding: str | None = option(
        None, "The encoding of text files, such as cp1250, if their letters come out wrong.", recorded=False
    )
    # A path means nothing on another machine, so no model records one.
    join: Path | str | Frame | Sequence[Path | str | Frame] | None = option(
        None,
        "A file of more facts, joined by the key that it shares, or by each home's point if it holds polygons.",
        typed_as=Sequence[str],
        recorded=False,
    )
    on: Sequence[str] = option(
        (), "A part of the key of a joined file: a role, a header, month, quarter or year.", web=True, recorded=False
    )
    near: Mapping[str, Path | str | Frame | tuple[float, float]] | None = option(
        None,
        "Add a feature: the distance in metres to a latitude,longitude, or to the nearest shape in a GIS file.",
        example={"park": "parks.geojson"},
        keyed_by="name",
        adds=True,
        typed_as=Mapping[str, str],
        recorded=False,
    )
    addresses: Path | str | Frame | None = option(
        None, "A file of addresses and their coordinates, to place the rows that have no coordinates.", recorded=False
    )
    names: Sequence[str] = option(
        (), "The names of the columns, for a file with no header row.", example=["price", "beds"]
    )
    config: Path | str | None = option(None, "A toft.toml file of settings.", recorded=False)

    @property
    def joined_files(self) -> Sequence[Path | str | Frame]:
        """Each file or frame that `join` names."""
        if self.join is None:
            return ()
        return self.join if isinstance(self.join, Sequence) and not isinstance(self.join, str) else [self.join]

    @property
    def adds_columns(self) -> bool:
        """Whether the rows get more columns from `join` or `near`."""
        return bool(self.joined_files or self.near)


@dataclass(frozen=True, kw_only=True)
class ReadOptions(HomesOptions):
    """How to read sales."""

    where: Sequence[str] = option(
        (), "Use only the rows of which this is true.", example=["beds < 10"], adds=True, web=True
    )
    use: Sequence[str] = option((), "Use this column as a feature, even if Toft would ignore it.", adds=True, web=True)
    numbers: Sequence[str] = option(
        (), "Read this feature as numbers, where Toft would take it for a category.", adds=True, web=True
    )
    keep: Sequence[str] = option((), "Keep the sales that would be set aside for this reason.", adds=True, web=True)
    coordinate_unit: Literal["ft", "m"] | None = option(
        None, "The unit of projected coordinates, where neither the file nor a system says.", web=True
    )
    price_scale: Literal["high", "low"] | None = option(
        None, "Which prices to use, where a file has two scales, such as sales and rents.", web=True
    )
    # A recorded cut-off would hide the sales that are added to a model later.
    as_of: date | str | None = option(
        None, "Leave out every sale after this date (YYYY-MM-DD).", web=True, recorded=False
    )
    listings: bool = option(False, "Count homes that have not sold, at their asking prices.", command=False)
    screen: bool = option(True, "Screen out the sales that look wrong, and the facts that look impossible.")
