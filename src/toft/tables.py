"""What a result shows, for the terminal, notebooks, JSON and pages alike."""

import json
import math
import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, is_dataclass, replace
from datetime import date
from html import escape
from typing import Any, ClassVar

from toft.messages import Interface, Message, worded

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_PLAIN = (str, int, bool, type(None))


def cell(value: Any, spec: str = "") -> str:
    """Return one value as text under a format spec. An unknown value is blank, and text ignores the spec."""
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, str):
        return _CONTROLS.sub("", value)
    return format(value, spec)


@dataclass(frozen=True)
class Table:
    """Rows of raw values under headings.

    `columns` maps each heading to a format spec such as `",.0f"` or `"+.1%"`. Columns with a spec are aligned
    right. A table whose headings are all blank (`""`, `" "`) is shown without a header.
    """

    title: str
    columns: Mapping[str, str]
    rows: Sequence[Sequence[Any]]
    note: str = ""

    @classmethod
    def facts(cls, title: str, facts: Mapping[str, str], note: str = "") -> "Table":
        """Return a table with no header, in which each row has a label and its formatted value."""
        return cls(title, {"": "", " ": ""}, list(facts.items()), note)

    @property
    def has_header(self) -> bool:
        return any(heading.strip() for heading in self.columns)

    def worded(self, interface: Interface, offered: Collection[str] | None = None) -> "Table":
        """Return the table with every message in it worded for an interface."""
        rows = [[worded(value, interface, offered) for value in row] for row in self.rows]
        return replace(self, rows=rows, note=worded(self.note, interface, offered))

    def cells(self) -> list[list[str]]:
        return [
            [cell(value, spec) for value, spec in zip(row, self.columns.values(), strict=True)] for row in self.rows
        ]

    def html(self) -> str:
        """Return the table as escaped HTML, with its note in a paragraph after it."""

        def row(tag: str, texts: Sequence[str]) -> str:
            marks = (' class="number"' if spec else "" for spec in self.columns.values())
            items = (f"<{tag}{mark}>{escape(text)}</{tag}>" for text, mark in zip(texts, marks, strict=True))
            return f"<tr>{''.join(items)}</tr>"

        caption = f"<caption>{escape(self.title)}</caption>" if self.title else ""
        head = f"<thead>{row('th', list(self.columns))}</thead>" if self.has_header else ""
        body = "".join(row("td", texts) for texts in self.cells())
        note = f'<p class="note">{escape(self.note)}</p>' if self.note else ""
        return f"<table>{caption}{head}<tbody>{body}</tbody></table>{note}"

    def __rich_console__(self, console: Any, options: Any) -> Iterator[Any]:
        from rich import box
        from rich.table import Table as Grid
        from rich.text import Text

        grid = Grid(box=box.SIMPLE_HEAD, show_header=self.has_header, show_edge=False, pad_edge=False)
        for heading, spec in self.columns.items():
            grid.add_column(Text(cell(heading)), justify="right" if spec else "left", overflow="fold")
        for texts in self.cells():
            grid.add_row(*map(Text, texts))
        if self.title:
            yield Text(cell(self.title), style="bold")
        if self.rows:
            yield grid
        if self.note:
            yield Text(cell(self.note), style="dim")


class Result(ABC):
    """A result that shows itself. Declare subclasses with `@dataclass(frozen=True, repr=False)`."""

    page: ClassVar[str | None] = None
    """The module of `toft.pages` whose `write(result, path)` saves this kind of result."""

    @abstractmethod
    def tables(self) -> list[Table]:
        """Return the tables that the terminal or a notebook shows, as in `result.tables()[0].rows`."""

    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """Return the figures that `--json` prints, as in `toft.check("sales.csv").to_dict()["rows_used"]`."""

    def to_json(self, interface: Interface = "python") -> str:
        """Return `to_dict()` as JSON text.

        Args:
            interface: How messages spell an option: as a "python" keyword, a "command" option or a "web" field.

        Example:
            >>> Path("result.json").write_text(result.to_json())
        """
        return json.dumps(plain(self.to_dict(), interface), indent=2)

    def renderables(self, interface: Interface = "python") -> Iterator[Any]:
        """Yield the tables, worded for an `interface`, with blank lines between them, for a `rich` console to print."""
        for number, table in enumerate(self.tables()):
            if number:
                yield ""
            yield table.worded(interface)

    def to_text(self, interface: Interface = "python") -> str:
        """Return the tables as plain text, 120 characters wide.

        Args:
            interface: How messages spell an option: as a "python" keyword, a "command" option or a "web" field.

        Example:
            >>> print(result.to_text())
        """
        from rich.console import Console, Group

        console = Console(width=120, color_system=None, highlight=False, emoji=False, force_jupyter=False)
        with console.capture() as captured:
            console.print(Group(*self.renderables(interface)))
        return "\n".join(line.rstrip() for line in captured.get().splitlines())

    def __rich_console__(self, console: Any, options: Any) -> Iterator[Any]:
        return self.renderables()

    def __repr__(self) -> str:
        return self.to_text()

    def _repr_html_(self) -> str:
        return "".join(table.html() for table in self.tables())


def plain(value: Any, interface: Interface = "python", offered: Collection[str] | None = None) -> Any:
    """Return a value as strict JSON data.

    Dataclasses become objects, arrays become lists, dates become text, and NaN or infinity becomes null.
    """
    if type(value) in _PLAIN or (type(value) is float and math.isfinite(value)):
        return value
    if isinstance(value, Message):
        return worded(value, interface, offered)
    if is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in fields(value)}
    if isinstance(value, Mapping):
        return {str(key): plain(item, interface, offered) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item, interface, offered) for item in value]
    if hasattr(value, "tolist"):
        return plain(value.tolist())
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value.isoformat() if isinstance(value, date) else value
