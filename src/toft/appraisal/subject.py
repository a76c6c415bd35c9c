"""The home to appraise: which home it is, and its facts as given, over those of any listing."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import polars as pl

from toft.appraisal.arguments import HOME, mistakes_in
from toft.appraisal.lookup import NO_SALE, choices_among, near_misses, sale_id, sale_row
from toft.messages import Choice, Option, ToftError
from toft.model import Model, are_vacant
from toft.sales import OF_THE_SALE, PLACE_ROLES
from toft.sales.homes import Homes, as_written, home_from_facts, not_given_mark, readings, withheld_mark, without_marks
from toft.sales.identity import Identities, Register, number_homes, one_spelling

_IDS = ("parcel_id", "address")
_NOT_THE_HOME = (*OF_THE_SALE, "valuation_date")
_LEAST_FACTS = 3  # that describe a home which has neither a living area nor coordinates


@dataclass(frozen=True)
class Subject:
    """The home to appraise. `frame` is one row of a `Homes.frame`, and carries which sold home it is.

    `given` has the facts that were typed, if the home was named by an id or an address and is not from a listing.
    `row` is its row in a file, counting from 1, if it is from one.
    """

    frame: pl.DataFrame
    notes: tuple[str, ...]
    given: Mapping[str, Any] | None = None
    row: int | None = None


class _OnFile(NamedTuple):
    """The subject's row among the listings, its number counting from 1, and the ids that it was found by."""

    row: pl.DataFrame
    number: int
    found_by: Collection[str]


def read_facts(
    model: Model, facts: Mapping[str, Any], steps: bool = False, land: bool = False
) -> tuple[Homes, list[str]]:
    """Return a home with these facts, and the columns that they give. A blank is given too: it says "unknown"."""
    home = home_from_facts(facts, model.schema, steps=steps, land=land)
    columns = set(home.frame.columns)
    named = {name if name in columns else model.schema.column(name) for name in facts}
    given = [cells.name for cells in without_marks(home.frame) if cells.name in named or not cells.has_nulls()]
    spellings = set(map(as_written, given))
    return home, [name for name in given if name not in spellings]


def find_subject(
    model: Model, facts: Mapping[str, Any], listings: Homes | None, row: int | None, sale: str | None
) -> Subject:
    """Decide which home is meant: that of a `sale`, of a listing, or of the typed facts. Ask if several fit."""
    if listings is None and row is not None:
        fix = ("Name the file with ", Option("listings"), ".")
        raise ToftError(Option("row"), " picks a row of a listings file.", fix=fix, field="row")
    if listings is None and not facts and sale in (None, NO_SALE):
        advice = 'Describe the home, as in `living_area=1850 beds=3`, or name it, as in `address="12 Elm St"`.'
        raise ToftError(advice, field=HOME)
    with mistakes_in(HOME):
        home, columns = read_facts(model, facts, land=True)
    given = {name: fact for name, fact in home.frame.row(0, named=True).items() if name in columns}
    ids = {name: given[name] for name in _IDS if given.get(name) is not None}

    if listings is not None:
        on_file = _listing(listings, row, home.frame, given, ids)
        found = _which_home(model, on_file.row, sale)  # as it is on file, before any fact is changed
        subject = _given_over(on_file, home, given, model)
        return replace(subject, frame=subject.frame.with_columns(found.column()))
    if are_vacant(model.schema, home.frame)[0] and sale is None:
        return Subject(home.frame, home.notes)
    found = _which_home(model, home.frame, sale)
    if ids and not found.is_named[0] and not _stands_alone(model, given, has_site=found.site[0] >= 0):
        raise ToftError(
            f"No sale in the model has `{_in_words(ids)}`.{near_misses(model.register, ids.get('address'))}",
            fix=(
                "For a home that has not sold, give its place and facts, or a file of listings with ",
                Option("listings"),
                ".",
            ),
            field=HOME,
        )
    frame = home.frame.hstack([found.column()])
    if sale not in (None, NO_SALE) and "parcel_id" in model.sales and "parcel_id" not in ids:
        # The parcel id names the home on a page, and tells its own listing from the competition.
        frame = frame.with_columns(model.sales["parcel_id"].gather(found.sale))
    return Subject(frame, home.notes, given if ids or found.is_named[0] else None)


def is_among(model: Model, listings: Homes, facts: Mapping[str, Any], row: int | None, sale: str | None) -> bool:
    """Say whether to take the subject from the listings that were given for its competition.

    It is, if the user gave a row, or if an unsold row has its address or parcel id. It is also sought there when
    neither the model's sales nor the typed facts can describe it.
    """
    if row is not None or sale not in (None, NO_SALE):
        return row is not None
    with mistakes_in(HOME):
        home, columns = read_facts(model, facts, land=True)
    given = home.frame.select(columns).row(0, named=True) if columns else {}
    if not any(given.get(name) is not None for name in _IDS):
        return not given or (len(listings) == 1 and not _stands_alone(model, given, has_site=False))
    rows = listings.frame[_register(listings.frame).sales_named(home.frame)]
    has_sold = bool(model.register.sales_named(home.frame))
    if rows.is_empty():
        return not (has_sold or _stands_alone(model, given, has_site=False))
    # A closed row of a download is the sale that the model has already. A roll, which has no statuses, has newer facts.
    is_closed = "status" in rows and "price" in rows and not rows["price"].has_nulls()
    return not (has_sold and is_closed)


def _register(homes: pl.DataFrame) -> Register:
    spelt = homes.with_columns(one_spelling(homes["parcel_id"])) if "parcel_id" in homes else homes
    return Register(spelt, number_homes(spelt))


def _which_home(model: Model, home: pl.DataFrame, sale: str | None) -> Identities:
    """Return the home that the user picked, or else the one that the matcher finds. Ask where it is in doubt."""
    register = model.register
    if sale not in (None, NO_SALE):
        return register.picked(sale_row(model, str(sale), "sale"))
    found = register.identify(home)
    if sale == NO_SALE:
        return replace(Identities.unsold(1), site=found.site)
    facts = home.row(0, named=True)
    lacks_area = facts.get("living_area") is None
    lacks_place = found.site[0] < 0 and facts.get("latitude") is None
    if found.is_named[0] or not (found.is_ambiguous[0] or lacks_area or lacks_place):
        return found
    rows = register.one_for_each_home(register.sales_named(home))
    # Without an area, nothing tells a home from the others at its address. With one, a town may be missing.
    is_undescribed = lacks_area and len(rows) > 1
    is_unplaced = lacks_place and rows and _is_guess(register, home)
    if not (found.is_ambiguous[0] or is_undescribed or is_unplaced):
        return found
    name = _in_words({name: facts[name] for name in _IDS if facts.get(name) is not None})
    question = (
        f"fits {len(rows):,} homes that have sold" if len(rows) > 1 else "may be a home that sold with other facts"
    )
    raise ToftError(
        f"`{name}` {question}.",
        choices=[*choices_among(model.sales, rows, facts, "sale"), Choice(Option("sale", NO_SALE), "it has not sold")],
        fix="Or give its town, its flat's number or its living area.",
        field=HOME,
        count=len(rows),
    )


def _is_guess(register: Register, home: pl.DataFrame) -> bool:
    """Whether a home's address is that of a sale only if a slip is mended or a town is assumed."""
    return "address" in home and register.directory.match(home).homes["is_guess"].any()


def _in_words(ids: Mapping[str, str]) -> str:
    return " ".join(f"{name}={text}" for name, text in ids.items())


def record_notes(model: Model, subject: Subject, record: int) -> tuple[str, ...]:
    """Say where the facts of a home that was named come from. `record` is the sale that supplied them, or −1."""
    if subject.given is None:
        return ()
    if record < 0:
        ids = {name: subject.given[name] for name in _IDS if subject.given.get(name) is not None}
        return (f"No sale is known to be of this home (`{_in_words(ids)}`), so only the facts given are known.",)
    sale = model.sales[record]
    source = f"its sale of {sale['sale_date'][0]}" if "sale_date" in sale else "its sale"
    source += f" ({sale_id(record)})"
    stated = subject.frame.row(0, named=True)
    given = {name: fact for name, fact in subject.given.items() if fact is not None or stated.get(withheld_mark(name))}
    return (_source_note(source, sale, given),)


def _listing(
    listings: Homes, row: int | None, typed: pl.DataFrame, given: Mapping[str, Any], ids: Mapping[str, str]
) -> _OnFile:
    """Find the subject among the listings, by its `row` or by the ids that were typed."""
    homes = listings.frame
    if row is None and not ids:
        if len(listings) != 1:
            question = f"Say which of the {len(listings):,} listings, with `address=`, `parcel_id=` or "
            raise ToftError(question, Option("row"), ".", field=HOME)
        row = 1
    if row is not None:
        if not 1 <= row <= len(listings):
            raise ToftError(f"There is no row {row}: the listings run from 1 to {len(listings):,}.", field="row")
        return _OnFile(homes[row - 1], row, found_by=())
    register = _register(homes)
    rows = register.sales_named(typed)
    if not rows:
        raise ToftError(f"No listing has `{_in_words(ids)}`.{near_misses(register, ids.get('address'))}", field=HOME)
    for_sale = [at for at, active in zip(rows, listings.active.gather(rows), strict=True) if active]
    rows = register.one_for_each_home(for_sale or rows)
    if len(rows) > 1 and (found := register.identify(typed)).is_sure[0]:
        rows = [at for at in rows if register.home[at] == register.home[found.sale[0]]] or rows
    if len(rows) > 1:
        question = f"`{_in_words(ids)}` fits {len(rows):,} homes among the listings."
        raise ToftError(question, choices=choices_among(homes, rows, given, "row"), field=HOME, count=len(rows))
    [at] = rows
    return _OnFile(homes[at], at + 1, ids)


def _given_over(on_file: _OnFile, home: Homes, given: Mapping[str, Any], model: Model) -> Subject:
    """Lay the given facts over those on file. An id that found the home keeps the file's spelling."""
    row = on_file.row
    replaced = {*given, *map(as_written, given), *map(not_given_mark, given)}
    kept = {cells.name: cells for cells in row if cells.name not in replaced or cells.name in on_file.found_by}
    typed = home.frame.drop(map(not_given_mark, row.columns), strict=False)
    frame = pl.DataFrame(typed.to_dict() | kept)
    notes = dict.fromkeys((*home.notes, *readings(frame, model.schema)))
    source = _source_note(f"row {on_file.number:,} of the listings", row, given)
    return Subject(frame, (*notes, source), row=on_file.number)


def _source_note(source: str, row: pl.DataFrame, given: Mapping[str, Any]) -> str:
    changed = [
        f"`{name}`"
        for name, fact in given.items()
        if name in row and name not in (*_IDS, *_NOT_THE_HOME) and row[name].to_list() != [fact]
    ]
    exceptions = f", except {', '.join(changed)}" if changed else ""
    return f"The subject's facts are from {source}{exceptions}."


def _stands_alone(model: Model, given: Mapping[str, Any], has_site: bool) -> bool:
    """Say whether the typed facts are enough to value a home that matches no sale or listing.

    If they are not, an address that matches nothing was probably mistyped.
    """
    known = {name for name, fact in given.items() if fact is not None}
    needs_place = model.encoder.places.has_coordinates or any(role in model.schema.roles for role in PLACE_ROLES)
    if needs_place and not has_site and not known & {"latitude", "address", *PLACE_ROLES}:
        return False
    descriptive = known - {*_IDS, *_NOT_THE_HOME, *PLACE_ROLES}
    return "living_area" in known or "latitude" in known or len(descriptive) >= _LEAST_FACTS
