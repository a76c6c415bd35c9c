"""How an option is declared, and how a value of it is checked."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import MISSING, dataclass, field, fields
from datetime import date
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Protocol, Union, get_args, get_origin, runtime_checkable

from toft.messages import Option, ToftError, listed, unknown


@runtime_checkable
class Frame(Protocol):
    """A polars or pandas frame."""

    @property
    def columns(self) -> Any: ...


_OBJECTS = (Path, date, Frame)  # what Python may give in place of text
_ONE = {str: "text", bool: "true or false", int: "a whole number", float: "a number"}
_MANY = {str: "names", float: "numbers"}


def option(default: Any, help: str, **traits: Any) -> Any:
    """Return a dataclass field that declares an option. The `traits` are the optional fields of `Declaration`."""
    metadata = {"option": {"help": help, **traits}}
    if isinstance(default, dict):
        return field(default_factory=default.copy, metadata=metadata)
    return field(default=default, metadata=metadata)


@dataclass(frozen=True, kw_only=True)
class Declaration:
    """One option's name, type, default and help, from which the command, the keywords and the web API are built."""

    name: str
    annotation: Any
    default: Any
    help: str
    example: Any = None
    least: float | None = None  # the lowest number allowed
    keyed_by: str = ""  # what the keys of a table are, such as "role"
    adds: bool = False  # whether a list or a table adds to an earlier one, rather than replacing it
    command: bool = True  # whether it is an option of the commands
    web: bool = False  # whether a request may set it. Nothing that can name a file may be set so
    web_pattern: str | None = None  # what text from a request must match
    web_most: int | None = None  # the most items or characters that a request may give, if fewer than usual
    typed_as: Any = None  # the type on a command line, where Python takes more forms. Its reader then checks it
    recorded: bool = True  # whether a model keeps it, to read more sales alike

    @property
    def alternatives(self) -> tuple[Any, ...]:
        """The types that the annotation allows."""
        kind = self.typed_as or self.annotation
        return get_args(kind) if get_origin(kind) in (Union, UnionType) else (kind,)

    @property
    def toml_type(self) -> Any:
        """The type that it has in TOML, where a file or a date is text."""
        [kind] = [kind for kind in self.alternatives if kind not in (NoneType, *_OBJECTS)]
        return kind

    @property
    def is_list(self) -> bool:
        return get_origin(self.toml_type) in (Sequence, tuple)

    @property
    def is_table(self) -> bool:
        return get_origin(self.toml_type) is Mapping

    @property
    def is_file(self) -> bool:
        return Path in self.alternatives

    @property
    def choices(self) -> tuple[str, ...]:
        return get_args(self.toml_type) if get_origin(self.toml_type) is Literal else ()

    def checked(self, value: Any, in_toml: bool) -> Any:
        """Check a value and return it, with a list as a tuple.

        One name may stand for a list, and a whole number for text.
        """
        import msgspec

        if self.typed_as or isinstance(value, tuple(kind for kind in self.alternatives if kind in _OBJECTS)):
            return value
        if getattr(value, "ndim", None) == 0:  # one of NumPy's numbers
            value = value.item()
        if self.is_list and isinstance(value, str):
            value = [value]
        if self.annotation == str | None and type(value) is int:
            value = str(value)
        kind = self.toml_type
        if self.least is not None:
            kind = Annotated[kind, msgspec.Meta(ge=self.least)]
        try:
            msgspec.convert(value, kind)
        except msgspec.ValidationError as error:
            raise self._mistake(value, in_toml) from error
        return tuple(value) if self.is_list else value

    def _mistake(self, value: Any, in_toml: bool) -> ToftError:
        fix: tuple[str | Option, ...] = ()
        if close := get_close_matches(str(value), self.choices, n=1):
            fix = (f"Did you mean `{close[0]}`?",)
        elif self.example is not None:
            example = f"`{self.name} = {_as_toml(self.example)}`" if in_toml else Option(self.name, self.example)
            fix = ("Write it like ", example, ".")
        name = f"`{self.name}`" if in_toml else Option(self.name)
        is_quoted = in_toml and isinstance(value, str) and self.toml_type in (int, float, bool)
        given = f"the text `{_as_toml(value)}`" if is_quoted else f"`{value}`"
        return ToftError(name, f" must be {self._expected()}, not {given}.", fix=fix, field=self.name)

    def _expected(self) -> str:
        if self.choices:
            return listed([f'"{choice}"' for choice in self.choices])
        if self.is_list:
            return f"a list of {_MANY[get_args(self.toml_type)[0]]}"
        if self.is_table:
            return f"a table of {self.keyed_by}s and column names"
        if self.least is not None:
            return f"{_ONE[self.toml_type]}, {self.least:g} or more"
        return _ONE[self.toml_type]


def _as_toml(value: Any) -> str:
    return json.dumps(value, separators=(", ", " = "))


def _declared(group: type) -> Mapping[str, Declaration]:
    """The options of a dataclass, by name."""
    options = {}
    for one in fields(group):
        if "option" in one.metadata:
            default = one.default if one.default_factory is MISSING else one.default_factory()
            options[one.name] = Declaration(
                name=one.name, annotation=one.type, default=default, **one.metadata["option"]
            )
    return options


declared: Callable[[type], Mapping[str, Declaration]] = cache(_declared)


def checked(given: Mapping[str, Any], group: type, *, in_toml: bool = False) -> dict[str, Any]:
    """Check the `given` options of a `group`, and return those that are not None."""
    options = declared(group)
    for name in given:
        if name not in options:
            raise unknown("setting", name, options, field=name)
    return {name: options[name].checked(value, in_toml) for name, value in given.items() if value is not None}


def split(keywords: Mapping[str, Any], group: type) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the keywords that are options of a `group`, checked, and then all the other keywords."""
    options = declared(group)
    own = {name: value for name, value in keywords.items() if name in options}
    others = {name: value for name, value in keywords.items() if name not in options}
    return checked(own, group), others


def combined(earlier: Any, given: Mapping[str, Any]) -> dict[str, Any]:
    """Return the new value of each given option. One that `adds` is put after its value in the `earlier` options."""
    changes = dict(given)
    options = declared(type(earlier))
    for name, value in given.items():
        declaration = options[name]
        if declaration.adds and declaration.is_table:
            changes[name] = {**(getattr(earlier, name) or {}), **value}
        elif declaration.adds:
            changes[name] = (*getattr(earlier, name), *value)
    return changes
