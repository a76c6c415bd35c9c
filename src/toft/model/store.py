"""The model file: a zip of JSON, arrays and Parquet. Opening one runs no code."""

import io
import json
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from toft import __version__
from toft.errors import ToftError
from toft.files import PathLike, writing
from toft.model.calendar import Calendar
from toft.model.categories import Category
from toft.model.comps import Comps
from toft.model.design import Design
from toft.model.encoder import Encoder
from toft.model.facts import Facts, Scale
from toft.model.intervals import Intervals
from toft.model.ladders import Ladder
from toft.model.level import Level
from toft.model.model import Model
from toft.model.places import Places
from toft.model.settings import LadderRule, Settings
from toft.model.similarity import Similarity
from toft.model.trees import Trees
from toft.numerics.blocks import Blocks, Posterior
from toft.numerics.forest import Forest
from toft.numerics.kriging import Kernel
from toft.numerics.metres import Plane
from toft.numerics.network import Inputs, Network
from toft.sales.schema import Schema
from toft.tables import plain

FORMAT = 1
_HEADER, _BODY = "toft.json", "model.json"
_PARTS: dict[str, Any] = {
    part.__name__: part
    for part in (
        *(Model, Settings, LadderRule, Level, Design, Encoder, Places, Plane, Facts, Scale, Ladder, Category),
        *(Calendar, Posterior, Blocks, Comps, Similarity, Kernel, Trees, Forest, Inputs, Network, Intervals),
    )
}


def save(model: Model, path: PathLike) -> None:
    with writing(path) as draft:
        _write(model, draft)


def as_bytes(model: Model) -> bytes:
    """What `save` would write."""
    _write(model, buffer := io.BytesIO())
    return buffer.getvalue()


def load(path: PathLike | Model) -> Model:
    """Open a model file. A model is returned as it is."""
    if isinstance(path, Model):
        return path
    if not Path(path).is_file():
        raise ToftError(f"There is no model file `{path}`. Make one with `toft fit sales.csv -o market.toft`.")
    with Path(path).open("rb") as file:
        if _HEADER.encode() not in file.read(64):
            raise ToftError(f"`{path}` is not a Toft model. Make one with `toft fit sales.csv -o market.toft`.")
    try:
        with zipfile.ZipFile(path) as archive:
            header = json.loads(archive.read(_HEADER))
            if header["format"] > FORMAT:
                raise ToftError(
                    f"`{path}` was written by {header['written_by']} in format {header['format']}, and this Toft reads "
                    f"up to format {FORMAT}. Upgrade Toft, or fit the model again."
                )
            return _unpack(json.loads(archive.read(_BODY)), archive)
    except ToftError:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, KeyError, TypeError, ValueError) as error:
        raise ToftError(f"`{path}` is cut short or damaged. Copy it again, or fit the model again.") from error


def _write(model: Model, target: Path | io.BytesIO) -> None:
    with zipfile.ZipFile(target, "w") as archive:
        _write_text(archive, _HEADER, json.dumps({"format": FORMAT, "written_by": f"toft {__version__}"}))
        _write_text(archive, _BODY, json.dumps(_pack(model, "model", archive)))


def _write_text(archive: zipfile.ZipFile, name: str, text: str) -> None:
    archive.writestr(zipfile.ZipInfo(name), text, zipfile.ZIP_DEFLATED, 1)


def _pack(value: Any, name: str, archive: zipfile.ZipFile) -> Any:
    """`value` as JSON in which every object has one key, its kind. What is bulky goes to a member of its own."""
    if isinstance(value, Schema):
        return {"schema": plain(value.to_dict())}
    if is_dataclass(value):
        parts = {
            field.name: _pack(getattr(value, field.name), f"{name}/{field.name}", archive) for field in fields(value)
        }
        return {type(value).__name__: parts}
    if isinstance(value, np.ndarray):
        with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as file:
            np.save(file, value, allow_pickle=False)
        return {"array": f"{name}.npy"}
    if isinstance(value, pl.DataFrame):
        value.write_parquet(buffer := io.BytesIO())
        archive.writestr(zipfile.ZipInfo(f"{name}.parquet"), buffer.getvalue())
        return {"frame": f"{name}.parquet"}
    if isinstance(value, Mapping):
        return {"map": {key: _pack(item, f"{name}/{k}", archive) for k, (key, item) in enumerate(value.items())}}
    if isinstance(value, tuple | list):
        return [_pack(item, f"{name}/{k}", archive) for k, item in enumerate(value)]
    return plain(value)


def _unpack(value: Any, archive: zipfile.ZipFile) -> Any:
    if isinstance(value, list):
        return tuple(_unpack(item, archive) for item in value)
    if not isinstance(value, dict):
        return value
    [(kind, content)] = value.items()
    match kind:
        case "schema":
            return Schema(**content)
        case "array":
            with archive.open(content) as file:
                return np.lib.format.read_array(file, allow_pickle=False)
        case "frame":
            return pl.read_parquet(archive.read(content))
    parts = {key: _unpack(item, archive) for key, item in content.items()}
    return parts if kind == "map" else _PARTS[kind](**parts)
