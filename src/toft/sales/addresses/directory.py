"""Which of some known addresses, streets and towns a line of text means."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from toft.sales.addresses import words
from toft.sales.addresses.names import Fit, PlaceNames, Streets
from toft.sales.addresses.parse import flat_key, house_number, parse, street_keys
from toft.sales.schema import PLACE_ROLES

_STRETCH = ("street", "city", "postal_code")
"""A stretch is as much of a street as lies in one town and one postal code."""
_PLACE_THEN_STREET = "^((?:[0-9]{4,5} )?[^,0-9]+),([^,0-9]+ [0-9]{1,3}[a-z]?(?:/[0-9]+)?)$"
_DISTRICT = "^([A-Z][A-Z0-9]{1,3}) ?[0-9][A-Z][A-Z0-9]$|^([0-9]{4}) ?[A-Z]{2}$"
"""The district: the start of a British, Canadian or Dutch postal code. A whole code covers only a few doors."""
_MOST_STRETCHES = 25  # that are kept for a line with no known place. So many are enough to show that it is ambiguous
_MOST_DOUBT = 0.03  # the chance of a wrong town that is borne. A 90% interval has room for little more


@dataclass(frozen=True)
class Matches:
    """What some lines of text mean. In each table, `line` counts them from 0.

    Attributes:
        lines: A row for each line, with its `door`, `number`, `street` (a key), `flat` and places. `needs_town` marks
            a line that names no town, though its street may well be in another town than the known one.
        stretches: Each line with every `stretch` that it may lie on. `other_code` marks a stretch in another postal
            code than the line gives.
        doors: Each line with every stretch on which its house number is known. `is_guess` marks the pairs that rest on
            a slip, on a choice among streets, or on a town that the line does not name.
        homes: Each line with every `row` of the directory that has its door and its flat, and `is_guess` as above.
    """

    lines: pl.DataFrame
    stretches: pl.DataFrame
    doors: pl.DataFrame
    homes: pl.DataFrame


class Directory:
    """Some known addresses, among which to look up others. `known` has an `address` and any columns of places.

    `entries` has the parts of each known address, with its `row` in that frame and the number of its `stretch`.
    """

    def __init__(self, known: pl.DataFrame) -> None:
        if "address" not in known:  # the names of its places can still be found in a line
            known = known.with_columns(address=pl.lit(None, pl.String))
        self._places = PlaceNames({role: known[role] for role in PLACE_ROLES if role in known})
        entries = self._with_places(parse(known["address"]), known)
        # The addresses themselves may have named more places.
        self._places = PlaceNames(entries.select(PLACE_ROLES).to_dict())
        self._streets = Streets(street_keys(entries["street"].drop_nulls().unique()))
        entries = _with_street_keys(entries, self._streets.bare_flat).with_row_index("row").drop_nulls("street")
        self._streets = Streets(entries["street"].unique())
        self._stretches = entries.select(_STRETCH).unique().sort(_STRETCH).with_row_index("stretch")
        self.entries = entries.join(self._stretches, on=_STRETCH, nulls_equal=True, maintain_order="left")
        self._doors = self.entries.select("stretch", "door", *_STRETCH).drop_nulls("door").unique(maintain_order=True)
        self._has_towns = self._stretches["city"].drop_nulls().n_unique() > 1

    def match(self, homes: pl.DataFrame) -> Matches:
        """Look up the `address` of each row. A row's own columns of places count for more than those in its address."""
        lines = self._with_places(self._parse(homes["address"]), self._respelled(homes))
        lines = _with_street_keys(lines, self._bare_flat).with_row_index("line")
        lines = self._with_flats_first(lines)
        readings = self._readings(lines)

        stretches = _best(_in_its_places(readings, self._stretches, ["street"]), "fit")
        of_line = stretches.group_by("line", "fit").agg(streets=pl.col("street").n_unique())
        doors = _in_its_places(readings, self._doors, ["street", "door"]).filter(~pl.col("other_code"))
        doors = _best(doors.join(of_line, on=["line", "fit"]), "agreement", "is_exact")
        is_choice = (pl.col("fit") == Fit.SLIP) | (~pl.col("is_exact") & (pl.col("streets") > 1))
        doors = doors.with_columns(is_guess=is_choice | ((pl.col("agreement") == 0) & self._has_towns))
        same = doors.join(self.entries, on=["stretch", "door", "flat"], nulls_equal=True)

        # A street that is one letter from a known one may be another street. Only a known door speaks for the slip.
        stretches = _best(stretches.filter(pl.col("fit") > Fit.SLIP), "agreement", "is_exact")
        stretches = _on_one_street(stretches)
        in_doubt = stretches.filter(pl.col("agreement") == 0, pl.col("street").is_in(self._doubtful_streets.implode()))
        needs_town = pl.col("line").is_in(in_doubt["line"].implode())
        return Matches(
            lines=lines.with_columns(needs_town=needs_town),
            stretches=stretches.filter(~needs_town),
            doors=_on_one_street(doors),
            homes=same.select("line", "row", "is_guess").sort("line", "row"),
        )

    def nearest_rows(self, address: str) -> list[int]:
        """List the rows on any street with a name like an address's, in any town, nearest house number first."""
        line = self.match(pl.DataFrame({"address": [address]})).lines.row(0, named=True)
        near = self.entries.filter(pl.col("street").is_in(self._streets.named_like(line["street"] or "")))
        gap = (pl.col("number") - line["number"]).abs()
        return near.sort(gap, pl.col("street") != pl.lit(line["street"]), "row", nulls_last=True)["row"].to_list()

    def _readings(self, lines: pl.DataFrame) -> pl.DataFrame:
        """Pair each line with every known `street` that it could mean, with the `fit` and whether that `is_exact`."""
        written = lines["street"].drop_nulls().unique()
        meant = [(key, street, int(fit), key == street) for key in written for street, fit in self._streets.meant(key)]
        columns = {"written": pl.String, "street": pl.String, "fit": pl.Int8, "is_exact": pl.Boolean}
        return lines.rename({"street": "written"}).join(pl.DataFrame(meant, columns, orient="row"), on="written")

    @cached_property
    def _doubtful_streets(self) -> pl.Series:
        """The streets whose name does not tell the town: it is known in several, or may be in one that is not known.

        A door that is alone on its street in its town, while another town has that street, would have been put in the
        wrong town had it been unknown. The number of such doors for each street name, against the number of doors known
        on a street, gives the odds that the next address on that street is in another town.
        """
        in_towns = self._doors.drop_nulls("city").group_by("street", "city").agg(doors=pl.len())
        streets = in_towns.group_by("street").agg(pl.sum("doors"), towns=pl.len(), alone=(pl.col("doors") == 1).sum())
        strays = (pl.col("alone") * (pl.col("towns") > 1)).mean()
        return streets.filter((pl.col("towns") > 1) | (strays / (strays + pl.col("doors")) > _MOST_DOUBT))["street"]

    def _parse(self, addresses: pl.Series) -> pl.DataFrame:
        """Parse addresses. A number that ends a known street's name, as in `Tampines St 21`, is not read as a door."""
        written = addresses.to_frame("line").select(words.tidied(pl.col("line"))).to_series()
        lines = self._with_places_last(written)
        parts = parse(lines.zip_with((lines != written).fill_null(False), addresses))
        first = lines.str.splitn(",", 2).struct.unnest()
        first.columns = ["street", "locality"]
        ends_in_number = pl.col("street").str.contains("^[^0-9]+ [0-9]+$")
        numbered = first.filter(ends_in_number)["street"].unique()
        streets = [name for name in numbered if words.street_key(name) in self._streets.keys]
        is_street = first["street"].is_in(streets).fill_null(False)
        return parts.with_columns(
            *(pl.when(~is_street).then(name) for name in ("door", "number")),
            *(pl.when(is_street).then(first[name]).otherwise(name).alias(name) for name in first.columns),
        )

    def _with_flats_first(self, lines: pl.DataFrame) -> pl.DataFrame:
        """Read `1203-25 King St` as flat 1203 of number 25, unless the street's known doors say otherwise."""
        door = pl.col("door")
        is_pair = door.str.contains("^[0-9]+-[0-9]+$")
        pairs = lines.filter(is_pair, pl.col("flat").is_null())
        if pairs.is_empty():
            return lines
        # In 10-12 High St the first number is a door too, and in Queens every door has two.
        pairs = pairs.join(self.entries, on=["street", "number"], how="anti")
        pairs = pairs.join(self.entries.filter(is_pair), on="street", how="anti")
        pairs = pairs.select("line", "street", flat=door.str.extract("^([0-9]+)"), door=door.str.extract("([0-9]+)$"))
        ends = self.entries.group_by("street").agg(lowest=pl.col("number").min(), highest=pl.col("number").max())
        pairs = pairs.with_columns(number=house_number(door)).join(ends, on="street")
        pairs = pairs.filter(pl.col("number").is_between("lowest", "highest"))
        return lines.update(pairs.select("line", "flat", "door", "number"), on="line")

    def _with_places_last(self, lines: pl.Series) -> pl.Series:
        """Turn `10115 berlin,hauptstr 12` into `hauptstr 12,10115 berlin`, if that town is known."""
        openings = lines.str.extract(_PLACE_THEN_STREET)
        places = [text for text in openings.drop_nulls().unique() if self._places.knows(text)]
        if not places:
            return lines
        return lines.str.replace(_PLACE_THEN_STREET, "$2,$1").zip_with(openings.is_in(places).fill_null(False), lines)

    def _bare_flat(self, street: str) -> tuple[str, str | None]:
        return (street, None) if words.street_key(street) in self._streets.keys else self._streets.bare_flat(street)

    def _respelled(self, homes: pl.DataFrame) -> pl.DataFrame:
        """Return the homes' own columns of places, with each name spelt as the directory spells it."""
        columns = []
        for role in (role for role in PLACE_ROLES if role in homes):
            written = homes[role].cast(pl.String).drop_nulls().unique()
            names = pl.select(words.tidied(pl.lit(written))).to_series()
            known = [self._places.read(name).get(role, label) for label, name in zip(written, names, strict=True)]
            columns.append(homes[role].cast(pl.String).replace(written, pl.Series(known, dtype=pl.String)))
        return pl.DataFrame(columns)

    def _with_places(self, parts: pl.DataFrame, given: pl.DataFrame) -> pl.DataFrame:
        """Add a column for each role of place, taken from `given`, or else read from the end of the address."""
        parts = _split_streets(parts, self._places.cut, "run_on")
        locality = pl.concat_str("run_on", "locality", separator=",", ignore_nulls=True)
        parts = parts.with_columns(locality=locality)
        named = [{"locality": text, **self._places.read(text)} for text in parts["locality"].unique()]
        places = pl.DataFrame(named, schema=dict.fromkeys(("locality", *PLACE_ROLES), pl.String))
        parts = parts.join(places, on="locality", how="left", maintain_order="left").drop("run_on", "locality")
        return parts.with_columns(given[role].fill_null(parts[role]) for role in PLACE_ROLES if role in given)


def _in_its_places(readings: pl.DataFrame, known: pl.DataFrame, on: list[str]) -> pl.DataFrame:
    """Pair each address with the `known` parts of streets, or house numbers, that match it in the columns `on`.

    Those that its town or postal code rules out are left out.

    `agreement` is 2 for the same postal code, plus 1 for the same town or postal district. Every join is on a place or
    is capped, so a line on Main St is never paired with each of a country's Main Streets.
    """
    district = pl.col("postal_code").str.replace(_DISTRICT, "${1}${2}").alias("district")
    readings = readings.with_columns(district)
    known = known.join(readings, on=on, how="semi", maintain_order="left").with_columns(district)
    known = known.select(*on, "stretch", pl.col("city", "postal_code", "district").name.suffix("_known"))
    found = [
        readings.join(known, left_on=[*on, place], right_on=[*on, f"{place}_known"], coalesce=False)
        for place in ("city", "district")
    ]
    # A line also fits the stretches that lack every place that it names.
    named = pl.col("city", "postal_code").is_not_null().name.prefix("has_")
    for (has_city, has_code), lines in readings.group_by(named, maintain_order=True):
        unplaced = known.filter(
            pl.col("city_known").is_null() | (not has_city), pl.col("postal_code_known").is_null() | (not has_code)
        )
        found.append(lines.join(unplaced.filter(pl.int_range(pl.len()).over(on) < _MOST_STRETCHES), on=on))

    same_code = pl.col("postal_code") == pl.col("postal_code_known")
    same_town = (pl.col("city") == pl.col("city_known")) | (pl.col("district") == pl.col("district_known"))
    pairs = pl.concat(found, how="diagonal").select(
        *("line", "door", "number", "flat", "stretch", "street", "fit", "is_exact"),
        city="city_known",
        postal_code="postal_code_known",
        agreement=2 * same_code.fill_null(False) + same_town.fill_null(False),
        other_code=~same_code.fill_null(True),
    )
    return pairs.unique(["line", "stretch"])


def _best(pairs: pl.DataFrame, *scores: str) -> pl.DataFrame:
    """Keep the pairs of each line that are highest in the first score, and among those in the next."""
    for score in scores:
        pairs = pairs.filter(pl.col(score) == pl.col(score).max().over("line"))
    return pairs


def _on_one_street(pairs: pl.DataFrame) -> pl.DataFrame:
    """Drop the lines that could be on either of two streets."""
    return pairs.filter(pl.col("street").n_unique().over("line") == 1).sort("line", "stretch")


def _split_streets(parts: pl.DataFrame, split: Callable[[str], tuple[str, str | None]], rest: str) -> pl.DataFrame:
    """Shorten each `street` with the function `split`, and put what was cut off in the column `rest`."""
    rows = [(street, *split(street)) for street in parts["street"].drop_nulls().unique()]
    pieces = pl.DataFrame(rows, schema=dict.fromkeys(("whole", "street", rest), pl.String), orient="row")
    return parts.rename({"street": "whole"}).join(pieces, on="whole", how="left", maintain_order="left").drop("whole")


def _with_street_keys(parts: pl.DataFrame, bare_flat: Callable[[str], tuple[str, str | None]]) -> pl.DataFrame:
    parts = _split_streets(parts, bare_flat, "bare_flat")
    flat = pl.concat_str(flat_key(pl.col("bare_flat")), "flat", separator="-", ignore_nulls=True).replace("", None)
    return parts.with_columns(street=street_keys(parts["street"]), flat=flat).drop("bare_flat")
