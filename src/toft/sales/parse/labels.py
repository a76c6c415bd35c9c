"""Cells as labels: categories, places, postal codes, ids and lists of tokens."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Mapping

import polars as pl

from toft.sales.parse.cells import ABSENT, UNKNOWN, each, is_absent, tally, text
from toft.sales.parse.vocabulary import plain

_ABSENT = f"^(?i:{'|'.join(map(pl.escape_regex, sorted(ABSENT)))})$"
_ROUNDED = r"E\+"  # an id that a spreadsheet rounded to 1.23E+11 no longer tells homes apart


def label_key(label: str) -> str:
    """Return a key that is the same for all spellings of one label, whatever their case, spaces or leading zeros.

    A closing sign counts, so the grades B+ and B- stay apart.
    """
    signs = "".join(re.findall(r"[<>]|^-(?=\d)|(?<=\d)\.(?=\d)|-$", label))
    return (plain(label).replace(" ", "").lstrip("0") + signs) or label.strip("0") or "0"


def tidy(cell: str) -> str | None:
    """Return a label without stray spaces, or None if it stands for no value."""
    label = " ".join(unicodedata.normalize("NFC", cell).replace("\0", "").split())
    return None if label.casefold() in UNKNOWN else re.sub(r"^(\d+)[.,]0+$", r"\1", label)


def place(cell: str) -> str | None:
    return None if is_absent(cell) else tidy(cell)


def postal_code(cell: str) -> str | None:
    """Return a postal code in capitals, without the +4 of a ZIP code."""
    code = (place(cell) or "").upper()
    if re.fullmatch(r"\d{1,2}[,.' ]\d{3}", code):
        code = re.sub(r"\D", "", code)
    if found := re.fullmatch(r"(\d{4,5})[- ]\d{4}|(\d{5})\d{4}|(\d{5})-", code):
        code = found[1] or found[2] or found[3]
    return code if code.strip("0") else None


def tokens(cell: str) -> list[str]:
    """Split a list such as `Lake, Mountain` or `['Lake', 'Mountain']` into its items."""
    items = (tidy(item.strip(" '\"[]{}")) for item in re.split(r"[,;|]", cell))
    return [item for item in items if item]


def _spellings(counts: Iterable[tuple[str | None, int]]) -> dict[str, str]:
    """Choose one spelling for each `label_key`: the commonest or, for a number, the one that kept its leading zeros."""
    totals: Counter[str] = Counter()
    for label, count in counts:
        if label is not None:
            totals[label] += count
    ranked = sorted(totals, key=lambda label: (len(label) if label.isdigit() else 0, totals[label], label))
    return {label_key(label): label for label in ranked}


def labels(cells: pl.Series, clean: Callable[[str], str | None], known: Mapping[str, str] | None) -> pl.Series:
    """Read cells as labels: `clean` each, and give it its `known` spelling.

    If `known` is None, each label gets the spelling that is commonest in the column.
    """
    cells = text(cells)
    counts = tally(cells) if known is None else None
    spellings = known or _spellings((clean(cell), count) for cell, count in (counts or {}).items())

    def read(cell: str) -> str | None:
        label = clean(cell)
        return label and spellings.get(label_key(label), label)

    return each(cells, read, pl.String, counts)


def token_lists(cells: pl.Series, known: Mapping[str, str] | None) -> pl.Series:
    """Read cells as sorted lists of items, each spelled as `labels` would spell it."""
    if known is None:
        known = _spellings((token, n) for cell, n in tally(cells).items() for token in tokens(cell))
    spellings = known
    return each(
        cells,
        lambda cell: sorted({spellings.get(label_key(one), one) for one in tokens(cell)}) or None,
        pl.List(pl.String),
    )


def distinct_levels(labels: pl.Series) -> list[str]:
    """Return the different labels in a column of labels or of lists, sorted."""
    return (labels.explode() if labels.dtype == pl.List else labels).unique().drop_nulls().sort().to_list()


def identifiers(cells: pl.Series, numbered: bool) -> pl.Series:
    """Read ids or addresses as trimmed text.

    If they are `numbered`, leading zeros and a closing `.0` are removed, since spreadsheets drop the one and add the
    other.
    """
    trimmed = pl.lit(text(cells)).str.strip_chars()
    if numbered:
        trimmed = trimmed.str.strip_chars_start("0").str.strip_suffix(".0")
    ids = pl.select(trimmed.alias(cells.name)).to_series()
    is_void = ids.str.contains(f"{_ABSENT}|{_ROUNDED}" if numbered else _ABSENT)
    return ids.set(is_void, None) if is_void.any() else ids
