"""Cells as dates, with the order of their parts and the language of their months decided for the whole column."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from datetime import date, datetime, timedelta
from functools import cache, lru_cache

import polars as pl

from toft.messages import Choice, Option, ToftError
from toft.options import DateOrder
from toft.sales.parse.cells import FEW, each, spaced, text
from toft.sales.parse.numbers import shared_words
from toft.sales.parse.vocabulary import plain, vocabulary_table

DAYS_A_YEAR = 365.25
"""Turns a span of days into years."""
GREGORIAN_YEAR = 365.2425
"""The calendar's exact mean year in days, which turns a date into a decimal year such as 2024.5."""
MONTHS_IN = {"month": 1, "quarter": 3, "year": 12}

_TIME = r"(?i)(?:[ ,_:]+\d{1,2}:\d\d|(?<=\d)T\d\d:?\d\d)(?:.* ((?:19|20)\d\d) *|.*)$"
"""A time of day and all that follows it. The group is a year that comes last, as in `Mar 14 00:00:00 PDT 2012`."""
_SHORT = re.compile(r"(\d{1,2})([-/. ]) ?(\d{1,2})[-/. ] ?(\d{4}|\d\d)\.?")
_YEAR_FIRST = re.compile(r"(\d{3,4})[-/. M年년] ?(\d{1,2})[月월]?(?:[-/. ]? ?(?<!\d)(\d{1,2})[日일.Z]?)?")
_AMONG_WORDS = re.compile(r"(?:\D*[\s:(])?(\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4})(?:[\s,)]\D*|[г.]+)?")
_MONTH_AND_TWO_DIGITS = r"^\D+[-/'’]\d\d$"
"""`Mar-14`, as a spreadsheet writes March 2014."""
_MONTH_BETWEEN_DIGITS = r"^(\d\d)(\D{3,})(\d\d)$"
_YEAR_LAST = re.compile(r"(\d\d?)(\d\d)((?:19|20)\d\d)")
"""14032012 or 3142012. Neither can be yyyymmdd, which has no month 19 or 20."""
_MONTH_THEN_YEAR = r"^(0?[1-9]|1[0-2])((?:19|20)\d\d)$"
"""032014. Without its zero it is also a spreadsheet's day number, so only a whole column can show which."""
_QUARTER = re.compile(r"q ?([1-4])|([1-4]) ?(?:q\b|(?:st|nd|rd|th) quarter|四半期|季度|분기)")
_ERAS = {"令和": 2018, "R": 2018, "平成": 1988, "H": 1988, "昭和": 1925, "民國": 1911, "民国": 1911}
"""The year before the first of each era of Japan and Taiwan."""
_IN_AN_ERA = re.compile(rf"({'|'.join(_ERAS)}) ?(元|\d{{1,3}})(?=[年./])")
_BUDDHIST_YEARS = range(2443, 2743)
_BUDDHIST_LEAD = 543
_MOST_WORDS = 3
_MOST_CACHED = 2**14  # distinct cells, which is every day of 45 years
_UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue"})
_MANY_DAYS = 20
"""A part of a date that takes more different values than this is the day of the month, and not the year."""


def _year(digits: str) -> int:
    """Return the year that some digits mean.

    Two digits are in this century, unless that is over five years ahead. Three count from 1911, as in Taiwan. Buddhist
    years are converted.
    """
    written = int(digits)
    soon = date.today().year + 5
    if len(digits) == 2:
        return 2000 + written if 2000 + written <= soon else 1900 + written
    if len(digits) == 3 and written + _ERAS["民國"] <= soon:
        return written + _ERAS["民國"]
    return written - _BUDDHIST_LEAD if written in _BUDDHIST_YEARS else written


def _letters(text: str) -> str:
    """Return a text's words without case or accents.

    The vowel signs of Thai or Hindi stay, as they tell names apart.
    """
    letters = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text.casefold()))
    return " ".join("".join(one if unicodedata.category(one)[0] in "LM" else " " for one in letters).split())


@cache
def _meanings() -> dict[str, dict[str, int]]:
    """Return, for each name of a month in months.toml, the month that it is in each language that has it."""
    meanings: dict[str, dict[str, int]] = defaultdict(dict)
    for language, months in vocabulary_table("months.toml").items():
        spelt: dict[str, set[int]] = defaultdict(set)
        for month, names in enumerate(months, 1):
            for name in map(_letters, f"{names}|{names.translate(_UMLAUTS)}".split("|")):
                spelt[name].add(month)
                if name.isascii() and name.isalpha():  # people shorten names in their own ways, as in Sept and Okt
                    spelt[name[:3]].add(month)
                    spelt[name[:4]].add(month)
        for name, (month, *others) in spelt.items():
            if not others:
                meanings[name][language] = month
    meanings["mrz"]["de"] = 3  # as Windows shortens März
    return dict(meanings)


def _names_in(cell: str) -> list[str]:
    """Return the names of months that a cell holds, in any language, from left to right."""
    words = _letters(re.sub(r"\d+(st|nd|rd|th|er)\b", " ", cell)).split()
    found = []
    while words:
        phrases = (" ".join(words[:length]) for length in range(min(len(words), _MOST_WORDS), 0, -1))
        name = next((phrase for phrase in phrases if phrase in _meanings()), None)
        if name:
            found.append(name)
        words = words[len(name.split()) if name else 1 :]
    return found


def _language_of(cells: Iterable[str]) -> str | None:
    """Return the language in which most of some cells' names are months.

    It matters, as `listopad` is November in Polish and October in Croatian.
    """
    names = sorted({name for cell in {re.sub(r"\d+", "1", cell) for cell in cells} for name in _names_in(cell)})
    votes = Counter(language for name in names for language in _meanings()[name])
    most = max(votes.values(), default=0)
    return next((language for language in _languages() if votes[language] == most), None) if votes else None


@cache
def _languages() -> list[str]:
    return list(vocabulary_table("months.toml"))


def _named_month(cell: str, language: str | None = None) -> int | None:
    """Return the number of the month that a cell names, in the `language` of its column if it has that name."""
    names = _names_in(cell)
    if not any(language in _meanings()[name] for name in names):
        language = _language_of([cell])
    months = [_meanings()[name][language] for name in names if language in _meanings()[name]]
    return months[-1] if months else None


def month_number(cell: str) -> int | None:
    """Return the month, from 1 to 12, that a name or a number stands for, or None."""
    word = plain(cell).removesuffix(" 0").rstrip("月월")
    if word.isdecimal():
        return int(word) if 1 <= int(word[:9]) <= 12 else None
    return _named_month(cell)


def _from_count(count: float) -> date | None:
    """Read a number as a year, as yyyymm or yyyymmdd, as a spreadsheet's day number, or as Unix time, by its size."""
    whole = int(count)
    if 1900 < count < 2200:
        return date(whole, 7, 1) if count == whole else date(whole, 1, 1) + timedelta((count - whole) * 365)
    if 10_000 < count < 80_000:
        return date(1899, 12, 30) + timedelta(whole)
    if 190_000 < count < 220_000:
        return date(whole // 100, whole % 100, 15)
    if 19_000_000 < count < 22_000_000:
        return date(whole // 10_000, whole // 100 % 100, whole % 100)
    if 1e8 < count < 5e12:
        return date(1970, 1, 1) + timedelta(seconds=count if count < 5e9 else count / 1000)
    return None


def _from_words(cell: str, language: str | None) -> date | None:
    """Read a quarter, such as `Q2 2024`, or a date that has its month's name. Any other words are skipped."""
    if year_found := re.search(r"(?<!\d)\d{4}(?!\d)", cell):
        rest = cell.replace(year_found[0], " ").casefold()
        if (quarter := _QUARTER.search(rest)) and len(re.findall(r"\d", rest)) == 1:
            return date(_year(year_found[0]), 3 * int(quarter[1] or quarter[2]) - 1, 15)
    figures = re.findall(r"\d+", cell)
    if not 1 <= len(figures) <= 2:
        return None
    year = figures.pop(0 if len(figures[0]) == 4 else -1)
    may_be_the_day = not figures and int(year) <= 31 and not re.match(_MONTH_AND_TWO_DIGITS, cell)
    if may_be_the_day or len(year) not in (2, 4) or not (month := _named_month(cell, language)):
        return None
    return date(_year(year), month, int(figures[0]) if figures else 15)


def _from_short(found: re.Match[str], order: str | None) -> date:
    first = int(found[1])
    second = int(found[3])
    if order == "ymd" and len(found[1]) == len(found[4]) == 2:
        return date(_year(found[1]), second, int(found[4]))
    if first > 12 or (second <= 12 and order == "dmy"):
        return date(_year(found[4]), second, first)
    return date(_year(found[4]), first, second)


@lru_cache(maxsize=_MOST_CACHED)
def _bare(cell: str) -> str:
    """Strip a cell of its time of day and the words round its figures, and convert a Japanese or Taiwanese year."""
    cell = unicodedata.normalize("NFKC", cell[:80]).strip().lstrip("'")
    cell = re.sub(r"^\d{1,2}:\d\d\S*", "", re.sub(_TIME, r" \1", cell)).strip()
    if era := _IN_AN_ERA.match(cell):
        return f"{_ERAS[era[1]] + int(era[2].replace('元', '1'))}{cell[era.end() :]}"
    if found := _YEAR_LAST.fullmatch(cell):
        return "/".join(found.groups())
    if found := re.fullmatch(r"((?:19|20)\d{6})\d{6}", cell):  # a time of day, run together with the date
        return found[1]
    found = _AMONG_WORDS.fullmatch(cell)
    return found[1] if found else cell


def day(cell: str, order: str | None = None, language: str | None = None) -> date | None:
    """Read one cell as a date, or return None.

    A month alone gives its 15th. `order`, such as "dmy", decides what 01/02/2024 means.
    """
    cell = _bare(cell)
    try:
        if found := _YEAR_FIRST.fullmatch(cell) or re.fullmatch(r"([01]\d\d)(\d\d)(\d\d)(?:\.0)?", cell):
            if len(found[1]) == 3 and not found[3] and "年" not in cell:  # 110.5 is a number
                return None
            read: date | None = date(_year(found[1]), int(found[2]), int(found[3] or 15))
        elif found := _SHORT.fullmatch(cell):
            read = _from_short(found, order)
        elif found := re.fullmatch(r"(\d{1,2})[-/.](\d{4})", cell):
            read = date(_year(found[2]), int(found[1]), 15)
        else:
            read = _from_count(float(cell)) if re.fullmatch(r"\d+(\.\d+)?", cell) else _from_words(cell, language)
    except (ValueError, OverflowError):
        return None
    return read if read and 1900 < read.year < 2200 else None


def _without_times(cells: pl.Series) -> pl.Series:
    cells = text(cells)
    if len(cells) <= FEW or not cells.str.contains(":", literal=True).any():
        return cells
    # This leaves few distinct cells for `day`, which also knows the rarer ways to write a time.
    return cells.str.replace(r"(?:T\d\d|[ ,]+\d\d?):\d\d\S*(?: +[^\d ]\S*)*$", "")


def _are_yet_to_come(numbers: set[int]) -> bool:
    """Whether some two-digit numbers must be days of the month, because as years they would be in the future."""
    return date.today().year + 1 - 2000 < max(numbers) <= 31


def _end_in_days(cells: Iterable[str], shape: str) -> bool:
    """Whether the last two digits of the cells that match `shape` are days of the month, and not years."""
    ends = {int(cell[-2:]) for cell in cells if re.match(shape, cell)}
    return len(ends) > 1 and _are_yet_to_come(ends)


def _has_years_first(found: Sequence[re.Match[str]]) -> bool:
    """Whether dates such as 21/03/14 have the year first."""
    if not found or any(len(one[1]) != 2 or len(one[4]) != 2 or int(one[3]) > 12 for one in found):
        return False
    starts = {int(one[1]) for one in found}
    ends = {int(one[4]) for one in found}
    ends_in_days = _are_yet_to_come(ends) or (len(ends) > _MANY_DAYS and max(ends) <= 31)
    return ends_in_days and starts != {1} and len(starts) < len(ends) and not _are_yet_to_come(starts)


def _order_in(cells: Iterable[str], header: str, usual: DateOrder | None) -> DateOrder | None:
    found = [one for cell in cells if (one := _SHORT.fullmatch(_bare(cell)))]
    if _has_years_first(found) or (usual == "ymd" and all(len(one[4]) == 2 for one in found)):
        return "ymd"
    days_first = sorted(one[0] for one in found if 31 >= int(one[1]) > 12 >= int(one[3]))
    months_first = sorted(one[0] for one in found if 31 >= int(one[3]) > 12 >= int(one[1]))
    doubtful = sorted(one[0] for one in found if int(one[1]) != int(one[3]) and max(int(one[1]), int(one[3])) <= 12)
    fewer, more = sorted((len(days_first), len(months_first)))
    if more > 10 * fewer:  # a few mistyped dates do not count against the rest
        return "dmy" if len(days_first) == more else "mdy"
    if not doubtful or (usual and not more):
        return usual
    if not more and all(one[2] == "." for one in found):  # only day-first countries write 1.2.2024
        return "dmy"
    if not more and len({one[0] for one in found}) > 12:  # the first of each month, for over a year
        if all(int(one[1]) == 1 for one in found):
            return "dmy"
        if all(int(one[3]) == 1 for one in found):
            return "mdy"
    mixed = f", and it has both {days_first[0]} and {months_first[0]}" if more else ""
    raise ToftError(
        f"The dates in `{header}` are ambiguous: {doubtful[0]} could have the day or the month first{mixed}.",
        choices=[Choice(Option("date_order", order), f"it is {day(doubtful[0], order)}") for order in ("dmy", "mdy")],
        fix="Or write dates as YYYY-MM-DD.",
        field="date_order",
        count=len(doubtful),
        example=doubtful[0],
    )


def date_order(cells: pl.Series, usual: DateOrder | None = None) -> DateOrder | None:
    """Return whether a column's dates have the day first (dmy), the month (mdy) or the year (ymd).

    If its cells do not show it, `usual` decides. If there is none and it matters, the user is asked.
    """
    if cells.dtype != pl.String:
        return usual
    distinct = cells if len(cells) <= FEW else _without_times(cells.unique()).unique()
    return _order_in(filter(None, distinct.to_list()), cells.name, usual)


def dates(cells: pl.Series, order: str | None = None) -> pl.Series:
    """Read a column as dates, with null where a cell is none. A time of day and its zone are dropped."""
    if cells.dtype in (pl.Date, pl.Datetime):
        days = cells.dt.date()
        return days.set(~days.dt.year().is_between(1901, 2199), None)
    cells = _without_times(cells)
    if (words := shared_words(cells)) and not _named_month(words):
        cells = cells.str.strip_prefix(words)
    seen = spaced(cells).drop_nulls()
    if seen.str.contains(_MONTH_THEN_YEAR).all() and (seen.str.len_bytes() == len("mmyyyy")).any():
        cells = cells.str.replace(_MONTH_THEN_YEAR, "${1}/${2}")
    worded = [cell for cell in seen if re.search(r"[^\W\d]\D*[^\W\d]", cell)]
    if _end_in_days(worded, _MONTH_AND_TWO_DIGITS):  # they have no year
        cells = cells.set(cells.str.contains(_MONTH_AND_TWO_DIGITS).fill_null(False), None)
    if _end_in_days(worded, _MONTH_BETWEEN_DIGITS):
        cells = cells.str.replace(_MONTH_BETWEEN_DIGITS, "${3}${2}${1}")
    language = _language_of(worded)
    return each(cells, lambda cell: day(cell, order, language), pl.Date)


def as_date(value: date | str, option: str = "as_of") -> date:
    """Read the date that a user gave for an option. An ambiguous one is an error that names the `option`."""
    if isinstance(value, date):
        return value.date() if isinstance(value, datetime) else value
    found = day(str(value), "dmy")
    if found is None or found != day(str(value), "mdy") or len(str(value).strip()) < 8:
        raise ToftError(Option(option, value), " is not a clear date.", fix="Write it as YYYY-MM-DD.", field=option)
    return found
