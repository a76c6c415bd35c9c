# Written by `make stubs` from the dataclasses of options.

from collections.abc import Callable, Mapping, Sequence
from datetime import date
from pathlib import Path
from typing import Any, Literal, TypedDict, TypeVar

from toft.options.declaration import Frame

Function = TypeVar("Function", bound=Callable[..., Any])

def spelt_out(function: Function) -> Function: ...
def spelling_out(group: type) -> Callable[[Function], Function]: ...
def stub() -> str: ...

class HomesKeywords(TypedDict, total=False):
    column: Mapping[str, str] | None
    ignore: Sequence[str] | None
    area_unit: Literal["sqft", "sqm"] | None
    date_order: Literal["dmy", "mdy", "ymd"] | None
    decimal: Literal[".", ","] | None
    crs: str | None
    sheet: str | None
    encoding: str | None
    join: Sequence[str] | None
    on: Sequence[str] | None
    near: Mapping[str, str] | None
    addresses: Path | str | Frame | None
    names: Sequence[str] | None
    config: Path | str | None

class SalesKeywords(TypedDict, total=False):
    column: Mapping[str, str] | None
    ignore: Sequence[str] | None
    area_unit: Literal["sqft", "sqm"] | None
    date_order: Literal["dmy", "mdy", "ymd"] | None
    decimal: Literal[".", ","] | None
    crs: str | None
    sheet: str | None
    encoding: str | None
    join: Sequence[str] | None
    on: Sequence[str] | None
    near: Mapping[str, str] | None
    addresses: Path | str | Frame | None
    names: Sequence[str] | None
    config: Path | str | None
    where: Sequence[str] | None
    use: Sequence[str] | None
    numbers: Sequence[str] | None
    keep: Sequence[str] | None
    coordinate_unit: Literal["ft", "m"] | None
    price_scale: Literal["high", "low"] | None
    as_of: date | str | None
    listings: bool | None
    screen: bool | None

class ValueKeywords(TypedDict, total=False):
    as_of: date | str | None
    own_dates: bool | None
    coverage: float | None
    own_sales: Literal["auto", "use", "neighbour", "ignore"] | None
    explain: bool | None
    land: bool | None
    previous: str | None
    add_buildings: bool | None
    check_batch: bool | None
    model_id: bool | None
    column: Mapping[str, str] | None
    ignore: Sequence[str] | None
    area_unit: Literal["sqft", "sqm"] | None
    date_order: Literal["dmy", "mdy", "ymd"] | None
    decimal: Literal[".", ","] | None
    crs: str | None
    sheet: str | None
    encoding: str | None
    join: Sequence[str] | None
    on: Sequence[str] | None
    near: Mapping[str, str] | None
    addresses: Path | str | Frame | None
    names: Sequence[str] | None
    config: Path | str | None

class FitKeywords(TypedDict, total=False):
    places: Literal["shipped", "derived"] | None
    ladders: Literal["data", "published"] | None
    estimator: Literal["kriging", "difference", "residual"] | None
    trees: bool | None
    seed: int | None
    rungs: Mapping[str, str] | None
    column: Mapping[str, str] | None
    ignore: Sequence[str] | None
    area_unit: Literal["sqft", "sqm"] | None
    date_order: Literal["dmy", "mdy", "ymd"] | None
    decimal: Literal[".", ","] | None
    crs: str | None
    sheet: str | None
    encoding: str | None
    join: Sequence[str] | None
    on: Sequence[str] | None
    near: Mapping[str, str] | None
    addresses: Path | str | Frame | None
    names: Sequence[str] | None
    config: Path | str | None
    where: Sequence[str] | None
    use: Sequence[str] | None
    numbers: Sequence[str] | None
    keep: Sequence[str] | None
    coordinate_unit: Literal["ft", "m"] | None
    price_scale: Literal["high", "low"] | None
    as_of: date | str | None
    listings: bool | None
    screen: bool | None
