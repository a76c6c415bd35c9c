"""What is settled for a table of homes as a whole: the dates to value it at, and whether it is like the sales
at all.
"""

from dataclasses import replace

import numpy as np
import polars as pl

from toft.messages import Choice, Message, Option, ToftError
from toft.model import Model, line_of
from toft.numerics.arrays import Bools
from toft.options import ReadOptions, Terms
from toft.sales import Schema, numbers
from toft.sales.homes import Homes, known_levels
from toft.sales.parse import key, text
from toft.valuation.explanation import line_spreads
from toft.valuation.predictor import role_headers

_DATE = "valuation_date"
_LEAST_HOMES = 20  # fewer odd homes say nothing about their file, and are flagged one by one
_TAIL = 0.01  # the share of the sales at each end of a number's range that counts as unusual
_MATTERS = 0.01  # a fact matters if its worth has this standard deviation among the sales, in log points
_YEARS = (1900, 2100)  # a column whose largest number lies here holds years, and later homes have later ones


def settle_dates(
    cells: pl.DataFrame, schema: Schema | None, options: ReadOptions, terms: Terms
) -> tuple[ReadOptions, list[str]]:
    """Decide whether the homes are valued at the dates in a column of their own, and say so in a note.

    A date that the user gives wins over a column such as "Appraisal Date". It does not win over one that is called
    `valuation_date` or that the user named for that role. The options that come back skip a column that has lost.
    """
    header = role_headers(cells, schema, options).get(_DATE)
    if header is None or not cells[header].count():
        return options, []
    is_meant = key(header) == key(_DATE) or _DATE in (options.column or {})
    if terms.own_dates and (is_meant or not terms.as_of):
        instead = f", and not at {terms.as_of}" if terms.as_of else ""
        fix = ("To use one date for all, pass ", Option("own_dates", False), ".")
        return options, [Message(f"A home with a date in `{header}` is valued at that date{instead}.", fix=fix)]
    without = replace(options, column={**(options.column or {}), _DATE: ""}, ignore=(*options.ignore, header))
    if not terms.own_dates:
        return without, []
    fix = ("To use them, pass ", Option("column", {_DATE: header}), ".")
    return without, [Message(f"The homes are valued at {terms.as_of}, and not at the dates in `{header}`.", fix=fix)]


def with_settled_dates(homes: Homes, schema: Schema, options: ReadOptions, terms: Terms) -> Homes:
    """Apply `settle_dates` to homes that have been read already, with these `options`."""
    if not homes.frame[_DATE].count():
        return homes
    settled, notes = settle_dates(homes.original, schema, options, terms)
    frame = homes.frame
    if settled is not options or not terms.own_dates:
        frame = frame.with_columns(pl.lit(None, pl.Date).alias(_DATE))
    return replace(homes, frame=frame, notes=(*homes.notes, *notes))


def check_batch(model: Model, homes: pl.DataFrame) -> None:
    """Stop if most of some homes are unlike the sales in a fact that matters, and name its column.

    Such a column nearly always means something else in the two files: another unit, another scale or other codes. Its
    effect would then be wrong for every home at once, which no interval allows for. `homes` is a `Homes.frame`.
    """
    if len(homes) < _LEAST_HOMES:
        return
    for name, unusual in _unusual_facts(model, homes).items():
        if unusual.mean() <= 0.5 or model.derived(line_spreads).get(line_of(model, name), 0) < _MATTERS:
            continue
        header = model.schema.roles.get(name, name)
        example = _written(homes[name].filter(unusual).head(1))[0]
        raise ToftError(
            f"{unusual.sum():,} of {len(homes):,} homes are unlike the sales in `{header}`, which moves the value. "
            f"One has {example}, and the sales {_usual(model.sales[name])}. It may be in other units or codes.",
            choices=[
                Choice(Option("ignore", [header]), "value the homes without it"),
                Choice(Option("check_batch", False), "the column is right as it is"),
            ],
            field=header,
            count=int(unusual.sum()),
            example=example,
        )


def _unusual_facts(model: Model, homes: pl.DataFrame) -> dict[str, Bools]:
    """Mark, for each fact, the homes with a number in the sales' far tails or past them, or a level that none has.

    Places and property types are left out, since the model's intervals allow for new ones. So are homes of an unsold
    type, and homes of an unusual size, whose unit the reader has checked: a flat is expected to have less land than
    houses do, and a mansion to have more of everything.
    """
    encoder = model.encoder
    unusual = {}
    for name in encoder.facts.names:
        if name in homes and name in model.sales and homes[name].dtype.is_numeric():
            given = numbers(homes, [name])[:, 0]
            low, high = model.derived(_usual_ranges)[name]
            is_a_later_year = (_YEARS[0] <= high <= _YEARS[1]) & (given <= _YEARS[1])
            unusual[name] = (given < low) | ((given > high) & ~is_a_later_year)
    for category in encoder.categories:
        name = category.name
        if name in homes and category.complete and name not in (*encoder.places.levels, "property_type"):
            found = category.read(homes[name], np.full(len(homes), -1))
            unusual[name] = (category.unseen(found) > 0) & (found < 0).all(axis=1)
    is_excused = unusual.get("living_area", np.zeros(len(homes), dtype=bool))
    if "property_type" in homes and (types := known_levels(model.schema).get("property_type")):
        is_excused = is_excused | ~homes["property_type"].is_in(types).fill_null(True).to_numpy()
    return {name: marked & ~is_excused for name, marked in unusual.items()}


def _usual_ranges(model: Model) -> dict[str, tuple[float, float]]:
    return {name: _usual_range(model.sales[name]) for name in model.encoder.facts.names if name in model.sales}


def _usual_range(sold: pl.Series) -> tuple[float, float]:
    """Return the range that holds all but the tails of some numbers. For a yes or no, even a rare yes is usual."""
    known = np.sort(sold.drop_nulls().to_numpy())
    tail = int(_TAIL * (len(known) - 1)) if np.count_nonzero(known[1:] != known[:-1]) > 1 else 0
    return known[tail], known[-1 - tail]


def _usual(sold: pl.Series) -> str:
    if sold.dtype.is_numeric():
        return "mostly run from {} to {}".format(*_written(pl.Series(_usual_range(sold))))
    levels = sold.explode() if sold.dtype == pl.List else sold
    return f"have such as {_written(levels.drop_nulls().mode().sort())[0]}"


def _written(facts: pl.Series) -> list[str]:
    return [f"{fact:,.10g}" for fact in facts] if facts.dtype.is_numeric() else [f"`{fact}`" for fact in text(facts)]
