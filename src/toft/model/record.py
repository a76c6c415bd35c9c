"""The record: what the user gave, from which any version of Toft can fit the model again.

Its keys in a model file are the names of the fields, and never change: a test pins them. To rename a field, put its
old name in `_RENAMED`. A new field needs a default, for the files that lack it.
"""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any

import polars as pl

from toft.messages import Message, Option, Part, ToftError
from toft.options import LadderRule, ReadOptions, Rules, Settings, declared
from toft.sales import BareLot, Sales, Schema, of_land
from toft.sales.columns import Facts
from toft.tables import plain

MODEL_VERSION = 3
"""Raise this whenever a change would make a stored fit mean something else, and then run `make fixtures`."""

_IDENTITY_DIGITS = 12  # hexadecimal: short enough to read out, and too many for two models to share by chance

_RENAMED: dict[tuple[type, str], str] = {}
"""The key of a class's field, where that is no longer its name."""

FIELD_OF_KEY: dict[type, dict[str, str]] = {
    kind: {_RENAMED.get((kind, one.name), one.name): one.name for one in fields(kind)}
    for kind in (Schema, Settings, LadderRule, ReadOptions, Rules)
}


@dataclass(frozen=True, repr=False, eq=False)
class Record:
    """The sales and the settings from which a model was fitted.

    Attributes:
        sales: All the usable sales, including any that the fit leaves out. Remarks are kept only as a score.
        account: How the files were read, as `toft check --json` gives it.
        options: The reading options, so that files which are added later are read alike.
        rules: The settings of the screen that sets sales aside.
        lots: The sales that were set aside because the house was not yet built.
        land: The sales of vacant lots.
        terms: For each common word or pair of words in the remarks, how many sales used it, and then its weights.
    """

    sales: pl.DataFrame
    schema: Schema
    settings: Settings
    account: Mapping[str, Any]
    options: ReadOptions
    rules: Rules
    lots: tuple[BareLot, ...] = ()
    land: pl.DataFrame = field(default_factory=pl.DataFrame)
    terms: Mapping[str, list[float]] = field(default_factory=dict)

    @classmethod
    def of(cls, sales: Sales, settings: Settings) -> "Record":
        from toft.sales.columns import without_rare_levels  # opening a model does not need it

        asked_for = [*settings.rungs.values(), *(rule.column for rule in settings.rules)]
        sales = without_rare_levels(sales, [sales.schema.column(name) or name for name in asked_for])
        forgotten = {name: option.default for name, option in declared(ReadOptions).items() if not option.recorded}
        options = replace(sales.options, **forgotten)
        land = of_land(sales.land, [sales.schema.column(name) or name for name in settings.rungs.values()])
        land = land.select(name for name in land.columns if name in sales.frame)
        return cls(
            sales.frame, sales.schema, settings, sales.to_dict(), options, sales.rules, sales.lots, land, sales.terms
        )

    def as_sales(self, file: str = "") -> Sales:
        """Return the sales as if they had just been read from `file`, with no row set aside."""
        row = pl.int_range(len(self.sales), dtype=pl.UInt32, eager=True)
        origin = pl.DataFrame({"row": row}).with_columns(file=pl.lit(file), line=pl.col("row") + 1)
        return Sales(
            frame=self.sales,
            schema=self.schema,
            origin=origin,
            aside=origin.with_columns(reason=pl.lit("")).clear(),
            ignored=self.account["ignored"],
            options=self.options,
            rules=self.rules,
            lots=self.lots,
            land=self.land,
            terms=self.terms,
        )

    def identity(self) -> str:
        """Return a short name for the model that this version of Toft fits from this record."""
        digest = hashlib.sha256(f"{MODEL_VERSION} {self.to_json()}".encode())
        for sales in (*self.sales.iter_slices(), *self.land.iter_slices()):
            digest.update(sales.write_ndjson().encode())
        return f"m-{digest.hexdigest()[:_IDENTITY_DIGITS]}"  # the letter stops a spreadsheet from reading a number

    def to_json(self) -> str:
        """Return the record as JSON, without its two tables, `sales` and `land`."""
        parts = {
            "schema": self.schema,
            "settings": self.settings,
            "account": {**self.account, "notes": [_part_as_json(note) for note in self.account["notes"]]},
            "reading": self.options,
            "screen": self.rules,
            "lots": self.lots,
            "terms": self.terms,
        }
        return json.dumps(parts, default=_as_json)

    @classmethod
    def from_parts(cls, parts: Mapping[str, Any], sales: pl.DataFrame) -> "Record":
        """Rebuild a record from its `sales` and the `parts` that `to_json` wrote."""
        schema = _from_json(Schema, parts["schema"])
        if missing := {"price", *schema.feature_columns} - set(sales.columns):
            raise ValueError(f"The sales lack {missing}.")
        if schema.plane is True:  # formats 1 and 2 kept no unit
            from toft.sales.columns import shown_coordinate_unit

            facts = Facts(sales.to_dict(), {role: role for role in schema.roles}, schema, ReadOptions())
            schema = replace(schema, plane=shown_coordinate_unit(facts) or 1.0)
        settings = _from_json(Settings, parts["settings"])
        ladders = tuple(_from_json(LadderRule, _with_tuples(rule)) for rule in settings.rules)
        account = parts["account"]
        return cls(
            sales=sales,
            schema=schema,
            settings=replace(settings, rules=ladders),
            account={**account, "notes": [_part_from_json(note) for note in account["notes"]]},
            options=_from_json(ReadOptions, _with_tuples(parts["reading"])),
            rules=_from_json(Rules, _with_tuples(parts["screen"])),
            lots=tuple(BareLot(int(day), float(year), float(share)) for day, year, share in parts.get("lots", ())),
            terms=parts.get("terms", {}),
        )


def _as_json(value: Any) -> Any:
    """Convert a value that `json` cannot write, such as a group of settings, into one that it can."""
    if type(value) in FIELD_OF_KEY:
        key_of_field = {name: key for key, name in FIELD_OF_KEY[type(value)].items()}
        return {key_of_field[one.name]: getattr(value, one.name) for one in fields(value)}
    return sorted(value) if isinstance(value, set) else plain(value)


def _part_as_json(part: Part) -> Any:
    """Convert a note, or a part of one, for JSON. Its options stay apart, so each interface can spell them its way."""
    if isinstance(part, Option):
        return {"option": part.name, "value": part.value}
    if not isinstance(part, Message):
        return part
    return {
        "parts": [_part_as_json(inner) for inner in part.parts],
        "fix": [_part_as_json(inner) for inner in part.fix],
        "field": part.field,
        "count": part.count_of_rows,
        "example": part.example,
    }


def _part_from_json(stored: Any) -> Part:
    if isinstance(stored, str):
        return stored
    if "option" in stored:
        return Option(stored["option"], stored["value"])
    return Message(
        *map(_part_from_json, stored["parts"]),
        fix=[_part_from_json(inner) for inner in stored["fix"]],
        field=stored["field"],
        count=stored["count"],
        example=stored["example"],
    )


def _with_tuples(stored: Any) -> dict[str, Any]:
    return {key: tuple(value) if isinstance(value, list) else value for key, value in stored.items()}


def _from_json(kind: type, stored: Mapping[str, Any]) -> Any:
    if unread := stored.keys() - FIELD_OF_KEY[kind].keys():
        raise ToftError(f"The model's record holds `{min(unread)}`, which is new to this Toft. Upgrade Toft.")
    return kind(**{FIELD_OF_KEY[kind][key]: value for key, value in stored.items()})
