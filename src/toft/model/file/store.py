"""The model file: a record of what the user gave, and the fit that Toft learned from it. Opening one runs no code."""

import io
import json
import shlex
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields, replace
from functools import cache
from pathlib import Path
from typing import Any, get_type_hints

import polars as pl

from toft import __version__
from toft.files import PAGE, PathLike, checksum, note_input, writing
from toft.messages import ToftError, warn
from toft.model.file.archive import (
    Classes,
    TooLarge,
    classes_within,
    pack,
    read_json,
    read_table,
    unpack,
    write_table,
    write_text,
)
from toft.model.model import Model
from toft.model.record import MODEL_VERSION, Record
from toft.sales.homes import usual_areas

FORMAT = 2
"""The version of the file's layout and of its record."""

_HEADER = "toft.json"
_CHECKSUMS = "checksums.json"
_LAND = "record/land.parquet"  # only where vacant lots sold
_OPENING_BYTES = 64  # enough to hold the name of a zip's first member
_NOT_PACKED = ("record", "sales", "held_out", "refit")
"""The fields of a `Model` that have members of their own, or are not saved. The rest go into `fit/fit.json`."""
_PACKED = tuple(field.name for field in fields(Model) if field.name not in _NOT_PACKED)

_last_refit: dict[str | None, Model] = {}
"""The model that `load` last had to fit again, by its file's checksum, for programs that name a file in every call."""


@dataclass(frozen=True)
class ModelFile:
    """A model file whose header has been read. `source` is its path, or its bytes."""

    source: Path | bytes
    name: str
    format: int
    model_version: int
    written_by: str

    @classmethod
    def open(cls, source: PathLike | bytes) -> "ModelFile":
        source = source if isinstance(source, bytes) else Path(source)
        name = "The model" if isinstance(source, bytes) else f"`{source}`"
        if isinstance(source, Path) and not is_model_file(source):
            problem = f"{name} is not a Toft model" if source.is_file() else f"There is no model file {name}"
            raise ToftError(f"{problem}. Make one with `toft fit sales.csv -o market.toft`.")
        if isinstance(source, Path):
            note_input(source)
        with _reading(source, name) as archive:
            header = read_json(archive, _HEADER)
            if header["format"] > FORMAT:
                raise ToftError(
                    f"{name} was written by {header['written_by']} in format {header['format']}, and this Toft reads "
                    f"up to format {FORMAT}. Upgrade Toft, or fit the model again."
                )
            model_version = 1 if header["format"] == 1 else int(header["model_version"])
            return cls(source, name, header["format"], model_version, header["written_by"])

    @property
    def is_older(self) -> bool:
        """Whether the fit is of an earlier version of the model, which this Toft has no code for."""
        return self.model_version < MODEL_VERSION

    def record(self) -> Record:
        with _reading(self.source, self.name) as archive:
            if self.format == 1:
                return _record_of_format_1(archive)
            _verify(archive, "record/")
            parts = read_json(archive, "record/record.json")
            record = Record.from_parts(parts, read_table(archive, "record/sales.parquet"))
            return replace(record, land=read_table(archive, _LAND)) if _LAND in archive.namelist() else record

    def held_out(self) -> tuple[pl.DataFrame, pl.DataFrame]:
        """Return the fitted sales, and the `value` that each got without its own price. Every version stores these."""
        folder = "model" if self.format == 1 else "fit"
        with _reading(self.source, self.name) as archive:
            sales = read_table(archive, f"{folder}/sales.parquet")
            held_out = read_table(archive, f"{folder}/held_out.parquet")
        return sales, held_out

    def model(self) -> Model:
        """Return the stored model. If it is of an older version, fit it again from the record."""
        if self.model_version > MODEL_VERSION:
            raise ToftError(
                f"{self.name} was fitted by {self.written_by}, whose model is newer than this Toft's. "
                "Upgrade Toft, or fit the model again."
            )
        record = self.record()
        if self.is_older:
            from toft.model.training import fit_record  # opening a current model needs none of the fit

            return fit_record(record)
        sales, held_out = self.held_out()
        with _reading(self.source, self.name) as archive:
            _verify(archive, "fit/")
            packed = read_json(archive, "fit/fit.json")
            parts = {name: unpack(packed[name], archive, _fit_classes()) for name in _PACKED}
            return Model(record=record, sales=sales, held_out=held_out, **parts)


def load(path: PathLike | bytes | Model) -> Model:
    """Open a model file, by its path or from its bytes. A model is returned as it is.

    A file of an older version of the model is left as it is, and its sales are fitted again, with a warning.

    Args:
        path: A file that `toft fit` or `Model.save` wrote, the bytes of one, or a `Model`.

    Example:
        >>> model = toft.load("market.toft")
        >>> values = model.value("homes.csv")
    """
    if isinstance(path, Model):
        return path
    file = ModelFile.open(path)
    if not file.is_older:
        return file.model()
    if isinstance(path, bytes):
        warn("This model is of an older version, so its sales are fitted again. Save it again to keep the new fit.")
        return file.model()
    note = older_note(path, "NEW.toft")
    key = checksum(Path(path))
    model = _last_refit.get(key)
    if model is None:
        warn(note)
        model = file.model()
        _last_refit.clear()
        _last_refit[key] = model
    return model.refitted(note)


# A pickled model is a call of this function. It goes by its public name, `toft.load`, which outlasts any move.
load.__module__ = "toft"


def older_note(path: PathLike, new: str) -> str:
    """Return the warning for a model file or folder of an older version. `new` is a name to suggest for a new one."""
    return (
        f"`{path}` holds an older version of the model, so its sales are fitted again each time that it is opened, "
        f"and its values may differ from before. To save the new fit, run `toft fit {shlex.quote(str(path))} -o {new}`."
    )


def check_replaceable(path: PathLike) -> None:
    """Refuse to put a model in place of a file of another kind, or under the name of one."""
    from toft.sales.io import SUFFIXES  # opening a model needs none of the readers of files

    path = Path(path)
    if path.is_file() and path.stat().st_size and not is_model_file(path):
        raise ToftError(
            f"`{path}` is not a Toft model, and would be lost.",
            fix="Choose another name, such as `market.toft`.",
            field="output",
        )
    if path.suffix.lower() in (*SUFFIXES, *PAGE, ".toml"):
        raise ToftError(
            f"`{path}` is a name for another kind of file.",
            fix="Give the model one such as `market.toft`.",
            field="output",
        )


def save(model: Model, path: PathLike) -> None:
    check_replaceable(path)
    with writing(path) as draft:
        _write(model, draft)


def as_bytes(model: Model) -> bytes:
    """Return the bytes that `save` would write to a file."""
    buffer = io.BytesIO()
    _write(model, buffer)
    return buffer.getvalue()


def is_model_file(path: Path) -> bool:
    """Whether a file starts as a model does, whole or not."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        start = file.read(_OPENING_BYTES)
    return start.startswith(b"PK") and _HEADER.encode() in start


@cache
def _fit_classes() -> Classes:
    annotations = get_type_hints(Model)
    return classes_within(annotations[name] for name in _PACKED)


def _write(model: Model, target: Path | io.BytesIO) -> None:
    header = {"format": FORMAT, "model_version": MODEL_VERSION, "written_by": f"toft {__version__}"}
    with zipfile.ZipFile(target, "w") as archive:
        write_text(archive, _HEADER, json.dumps(header))
        write_text(archive, "record/record.json", model.record.to_json())
        write_table(archive, "record/sales.parquet", model.record.sales)
        if len(model.record.land):
            write_table(archive, _LAND, model.record.land)
        write_table(archive, "fit/sales.parquet", model.sales)
        write_table(archive, "fit/held_out.parquet", model.held_out)
        packed = {name: pack(getattr(model, name), f"fit/{name}", archive, _fit_classes()) for name in _PACKED}
        write_text(archive, "fit/fit.json", json.dumps(packed))
        checksums = {member.filename: member.CRC for member in archive.infolist() if member.filename != _HEADER}
        write_text(archive, _CHECKSUMS, json.dumps(checksums))


@contextmanager
def _reading(source: Path | bytes, name: str) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(io.BytesIO(source) if isinstance(source, bytes) else source) as archive:
            yield archive
    except ToftError:
        raise
    except TooLarge as error:
        raise ToftError(f"{name} unpacks to far more than a model of its size does. Fit the model again.") from error
    except MemoryError as error:
        raise ToftError(f"{name} needs more memory than there is, or is damaged.") from error
    except (Exception, pl.exceptions.PanicException) as error:  # damage can make a decoder raise anything
        raise ToftError(f"{name} is cut short or damaged. Copy it again, or fit the model again.") from error


def _verify(archive: zipfile.ZipFile, folder: str) -> None:
    """Refuse a member that was swapped for another. The zip's own checksums notice only damage within a member."""
    for name, expected in read_json(archive, _CHECKSUMS).items():
        if name.startswith(folder) and expected != archive.getinfo(name).CRC:
            raise ValueError(f"{name} is not the member that was written.")


def _record_of_format_1(archive: zipfile.ZipFile) -> Record:
    """Read the record of a file in format 1, which kept it among the parts of the fit, and kept no reading options."""

    def untagged(value: Any) -> Any:
        if isinstance(value, list):
            return [untagged(item) for item in value]
        if not isinstance(value, dict):
            return value
        [content] = value.values()
        return {key: untagged(item) for key, item in content.items()}

    stored = read_json(archive, "model.json")["Model"]
    sales = read_table(archive, "model/sales.parquet")
    parts = {
        "schema": stored["schema"]["schema"] | {"usual_areas": usual_areas(sales)},
        "settings": untagged(stored["settings"]),
        "account": untagged(stored["account"]),
        "reading": {},
        "screen": {},
    }
    return Record.from_parts(parts, sales)
