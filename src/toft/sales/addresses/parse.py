"""Splitting an address into its parts, by its structure alone. The number may come before the street or after it."""

import string
from collections.abc import Iterable

import polars as pl

from toft.sales.addresses import words
from toft.sales.parse import each


def _any_of(choices: Iterable[str]) -> str:
    return f"(?:{'|'.join(choices)})"


_KIND = _any_of(words.KINDS)
_FLAT_WORD = _any_of(words.FLAT_WORDS)
_FLOOR = _any_of(words.FLOOR_WORDS)
_END = "(?:[ ,]|$)"
# A flat's number has a digit or is one letter, which tells Flat 2 from Flat Rock Road.
_FLAT_NUMBER = "(?:[a-z]{0,3}-?[0-9][0-9a-z/-]*(?: [a-d](?:,|$))?|[a-z])"
_FLAT = _any_of(
    [
        f"(?:^|[ ,])(?:[0-9]+(?:st|nd|rd|th)|{_FLOOR}) (?:floor flat|floor|flat){_END}",
        f"(?:^|[ ,])(?:{_FLAT_WORD} )?# (?:{_FLAT_NUMBER}|[a-z]+){_END}",
        f"(?:^|[ ,]){_FLAT_WORD} (?:no )?{_FLAT_NUMBER}{_END}",
        f" (?:unit|apt) [a-z]+{_END}",
        f",{_FLOOR}(?:,|$)",
    ]
)
# Unit 3/12 Smith St and #3-12 Smith St are 3/12 Smith St.
_NO_OTHER_DOOR = "[a-z][^0-9]*(?:[0-9]{4}|[a-z][0-9]|$)"  # only a postal code may follow
_FLAT_BEFORE_DOOR = f"^(?:{_FLAT_WORD}|u|#) ?([0-9]{{1,4}}[a-z]?) ?[/-] ?([0-9]+[a-z]? {_NO_OTHER_DOOR})"
_MOST_FLAT_PARTS = 2  # as in Building 2, Flat 3
_DOOR = "[0-9]{1,6}(?:-[0-9]{1,4})?(?:-?[a-z]| ?bis| ?ter| 1/2)?"
_NUMBER_FIRST = f"^(?:(?<flat>[0-9a-z]{{1,5}}) ?/ ?)?(?<door>{_DOOR})[ ,](?<street>[^,]+),?(?<locality>.*)$"
# A number straight after the kind of street is part of its name, as in Via 4 Novembre 12.
_NAMED_BY_A_NUMBER = f"(?:{_KIND} (?:{_any_of(words.PARTICLES)} )?[0-9]+|[0-9]+(?:st|nd|rd|th))"
_NUMBER_LAST = (
    f"^(?<street>{_NAMED_BY_A_NUMBER}[^,0-9]*?|[^,0-9]+?)[ ,](?<door>[0-9]{{1,5}}(?: [a-z](?:,|$)|(?:-?[a-z]| ?bis)?))"
    "(?:[/-](?<flat>[0-9a-z/-]+))?(?:[ ,]|$|\\b)(?<locality>.*)$"
)
_NAMED_HOUSE = f"^(?<door>[^,0-9]+),(?<street>[^,0-9]+ {_KIND})(?:,|$)(?<locality>.*)$"
_STREET_ALONE = "^(?<street>[^,]+),?(?<locality>.*)$"
_BARE_FLAT = "^([0-9]{1,3}o?(?: ?[a-z])?|[a-z][0-9]{0,3})(?:,|$)"
_PARTS = ("flat", "door", "street", "locality")


def parse(addresses: pl.Series) -> pl.DataFrame:
    """Return a row of parts for each address, with null for any part that it lacks.

    `door` is the house's number with any letter, or its name, and `number` is that as a whole number. `street` and
    `locality`, which is whatever follows, are `tidied` text. `flat` is the unit within the building.
    """
    numbers, patterns, pattern_of_row = _patterns(addresses)
    parts = _parse(patterns)[pattern_of_row]
    # With no door, the number that opens an address is part of its street, as in 5 Ave.
    in_street = pl.when(pl.col("door").is_null()).then(numbers).otherwise(pl.lit(""))
    parts = parts.with_columns(_opening_with(numbers, "door"), _opening_with(in_street, "street"))
    return parts.with_columns(number=house_number(pl.col("door")))


def _patterns(addresses: pl.Series) -> tuple[pl.Series, pl.Series, pl.Series]:
    """Return each address's opening number (or ""), the distinct patterns, and the index of each address's pattern.

    A pattern has a 1 for each digit of that number, as in `11 Elm St`. So a street is parsed once, not once a house.
    """
    line = pl.col("line")
    rest = line.str.strip_chars_start(string.digits)
    digits = (line.str.len_bytes() - rest.str.len_bytes()) * line.str.contains("^[1-9][0-9]{0,19} [A-Za-z]")
    lines = addresses.cast(pl.String).fill_null("").to_frame("line").with_columns(digits=digits)
    numbers, patterns = lines.select(
        number=line.str.head("digits"), pattern=pl.lit("1" * 20).str.head("digits") + line.str.slice("digits")
    )
    distinct = patterns.unique()
    return numbers, distinct, patterns.cast(pl.Enum(distinct)).to_physical()


def _opening_with(numbers: pl.Series | pl.Expr, part: str) -> pl.Expr:
    """Put each address's house number back at the start of a parsed `part`, where `_patterns` left a row of 1s."""
    return pl.concat_str(numbers, pl.col(part).str.slice(numbers.str.len_bytes())).alias(part)


def _parse(addresses: pl.Series) -> pl.DataFrame:
    lines = addresses.to_frame("line").select(words.tidied(pl.col("line")))
    lines = _without_flats(lines).with_columns(_without_preamble(pl.col("line")))
    parts = _split(lines["line"]).with_columns(named_flat=lines["flat"])

    locality = pl.col("locality")
    flat = pl.concat_str("named_flat", "flat", locality.str.extract(_BARE_FLAT), separator=" ", ignore_nulls=True)
    parts = parts.select("door", "street", flat=flat_key(flat), locality=locality.str.replace(_BARE_FLAT, ""))
    # In 12 A Elm St the letter is the door's, but in 12 A St it is the street's name.
    is_lettered = pl.col("street").str.contains("^[a-d] ") & ~pl.col("street").str.contains(f"^. {_KIND}( |$)")
    is_lettered &= pl.col("door").is_not_null()
    parts = parts.with_columns(
        door=pl.when(is_lettered).then(pl.col("door") + pl.col("street").str.head(1)).otherwise("door"),
        street=pl.when(is_lettered).then(pl.col("street").str.slice(2)).otherwise("street"),
    )
    # Listings give the number 0 to a lot that has none.
    door = pl.col("door").str.replace_all("[ ,-]([a-z])", "$1").str.strip_chars_start("0").str.strip_chars(" ,")
    return parts.with_columns(door=door).with_columns(pl.all().replace("", None))


def house_number(door: pl.Expr) -> pl.Expr:
    return door.str.extract("^([0-9]+)").cast(pl.Int64)


def flat_key(flat: pl.Expr) -> pl.Expr:
    """Reduce a flat's number to a key, so that `Apt 04-B` and `#4b` both become `4b`."""
    flat = flat.str.replace_all(f"\\b(?:{_FLAT_WORD}|no)\\b|[#,/-]", " ").str.replace_all(r"\b0+([0-9])", "$1")
    flat = flat.str.replace_all("([0-9]) +([0-9])", "$1-$2").str.replace_all(" ", "", literal=True)
    return flat.replace("", None)


def _without_flats(lines: pl.DataFrame) -> pl.DataFrame:
    """Move the words that name a flat out of the column `line`, into a new column `flat`."""
    line = pl.col("line")
    # With no other number before its first comma, #12 Elm St is a house.
    lines = lines.with_columns(line.str.replace("^# ([0-9]+[a-z]? [^,0-9]+(?:,|$))", "$1"), flat=pl.lit(""))
    lines = lines.with_columns(line.str.replace(_FLAT_BEFORE_DOOR, "$1/$2"))
    for _ in range(_MOST_FLAT_PARTS):
        lines = lines.with_columns(
            flat=pl.col("flat") + " " + line.str.extract(_FLAT, 0).fill_null(""),
            line=line.str.replace(_FLAT, ",").str.strip_chars(" ,"),
        )
    return lines


def _without_preamble(line: pl.Expr) -> pl.Expr:
    """Drop the `Blk` or `No.` before a number, and the name of a building before its number and street."""
    line = line.str.replace(f"(^|[ ,]){_any_of(words.HOUSE_WORDS)} ?([0-9])", "$1$2")
    return line.str.replace(f"^[^,0-9]+,({_DOOR} [^,]+ {_KIND}(?:,|$))", "$1")


def _split(lines: pl.Series) -> pl.DataFrame:
    """Split each line into the `_PARTS`, by the first form of address that fits it."""
    line = pl.col("line")
    is_numbered_road = line.str.contains(
        f"^[^,0-9]*\\b(?:{_any_of(words.NUMBERED_ROADS)}|county r(?:oa)?d) [0-9]+(,|$)"
    )
    # After a street and a comma, a long number is a postal code. But doors run into thousands in Rua Augusta, 1500.
    ends_in_postal_code = line.str.contains("^[^,0-9]+(,[0-9]{4}| [0-9]{5}(,|$))")
    ends_in_postal_code &= ~line.str.contains("^(?:r|rua|av|avenida|calle) [^,0-9]+,[0-9]{4}\\b")
    forms = {
        _NUMBER_FIRST: line.str.contains(r"\pL") & ~line.str.contains(f"^[0-9]+ {_KIND}(,|$)"),
        _NUMBER_LAST: ~is_numbered_road & ~ends_in_postal_code,
        _NAMED_HOUSE: ~line.str.contains(f"^[^,]* {_KIND},"),
        _STREET_ALONE: pl.lit(True),
    }
    waiting = lines.to_frame("line").with_row_index()
    found = [pl.DataFrame(schema={"index": pl.get_index_type(), **dict.fromkeys(_PARTS, pl.String)})]
    for form, applies in forms.items():
        parts = waiting.select("index", pl.when(applies).then(line).str.extract_groups(form).struct.unnest())
        fits = parts["street"].is_not_null()
        found.append(parts.filter(fits))
        waiting = waiting.filter(~fits)
        if waiting.is_empty():
            break
    return pl.concat([*found, waiting.select("index")], how="diagonal").sort("index").select(_PARTS)


def street_keys(streets: pl.Series) -> pl.Series:
    return each(streets, words.street_key, pl.String)


def address_keys(addresses: pl.Series) -> pl.Series:
    """Return a key that is equal for all the ways of writing one address. It is null if there is no house number."""
    numbers, patterns, pattern_of_row = _patterns(addresses)
    keys = _keys(_parse(patterns)).gather(pattern_of_row)
    return keys.to_frame("key").select(_opening_with(numbers, "key")).to_series().alias(addresses.name)


def _keys(parts: pl.DataFrame) -> pl.Series:
    """Join the parts of each address into one key. The door comes first, so that its number can be put back."""
    parts = parts.with_columns(street_keys(parts["street"]).alias("street"))
    # Nothing else parts the street from the flat, so that 12 Elm St 4B is 12 Elm St #4B.
    gap = pl.when(pl.col("street").str.contains("[0-9]$") & pl.col("flat").is_not_null()).then(pl.lit(" "))
    home = pl.concat_str("street", gap, "flat", ignore_nulls=True)
    locality = pl.col("locality").fill_null("").str.replace_all("[ ,-]", "")
    return parts.select(pl.concat_str("door", home, locality, separator="|")).to_series()
