"""What a parcel id, an address or a point says about which home a row is.

None of them is believed for its name. An id may be that of the land under a block of flats, an address may lack its
flat's number, and a point may be the middle of a postal code. A key names a home only where the sales that share its
values are alike. Elsewhere it only narrows the search, and the home's size and year must agree too.
"""

from collections.abc import Callable, Sequence
from functools import cached_property, wraps
from typing import NamedTuple, TypeVar

import numpy as np
import polars as pl

from toft.numerics.arrays import Bools, Floats, Ints
from toft.numerics.metres import EARTH_RADIUS
from toft.numerics.partition import relabel
from toft.sales.addresses import address_keys, parse
from toft.sales.as_arrays import column_numbers, numbers
from toft.sales.identity.parcel_ids import is_shared, without_placeholders
from toft.sales.schema import PLACE_ROLES

RESALE_DAYS = 7
"""Of two sales of a home within this many days, a model keeps only the later."""
POINT = ("latitude", "longitude")
AREA_ROUNDING = 0.005
"""Two areas that differ by less than this share are one area, rounded or converted from another unit."""

_AREAS = ("living_area", "lot_area")
_LASTING = (*_AREAS, "year_built")
_REMEASURED = 0.1  # two records of one unchanged home seldom differ in an area by more than this share
_YEARS_OFF = 10  # or in its year built by more than this
_FAR_METRES = 200.0  # two geocoders seldom put one home further apart
_ALTERATION_DAYS = 30  # no home is enlarged and sold again sooner than this
_TWIN_DAYS = 180  # equal facts on sales this close are two homes more often than one home sold twice
_MOST_TWINS = 0.06  # in real markets the share of houses with a twin lies below this, and that of flats above
# A key names no home of a type if its values with unlike sales pass all three limits. In an MLS export, a tenth of the
# addresses that sold twice were unlike through errors alone. Of the points that flats share, over a third were.
_MOST_UNLIKE_OF_REPEATED = 0.2
_MOST_UNLIKE_OF_ALL = 0.01
_MOST_UNLIKE_VALUES = 2


def address_key(address: pl.Expr) -> pl.Expr:
    """Return a key that is equal for all the ways of writing one address. It is null if there is no house number."""
    return address.map_batches(address_keys, pl.String)


def flat_number(address: pl.Expr) -> pl.Expr:
    """Return the `4b` of `12 Elm St, Apt 4B`, or null."""
    return address.map_batches(lambda addresses: parse(addresses)["flat"], pl.String)


def with_address_keys(frame: pl.DataFrame) -> pl.DataFrame:
    """Return the frame with any addresses replaced by their keys."""
    if "address" not in frame or not frame["address"].count():
        return frame
    return frame.with_columns(address_keys(frame["address"]))


def has(frame: pl.DataFrame, *names: str) -> Bools:
    """Mark the rows that have all of some facts."""
    marks = np.full(len(frame), all(name in frame and frame[name].count() for name in names))
    for name in names:
        if marks.any() and frame[name].has_nulls():
            marks &= frame[name].is_not_null().to_numpy()
    return marks


def days_of(frame: pl.DataFrame, name: str = "sale_date") -> Floats:
    """Return a column of dates as days since 1970-01-01, with NaN where there is none."""
    return column_numbers(frame, name)


def cells_differ(ours: pl.DataFrame, theirs: pl.DataFrame, name: str) -> Bools:
    """Mark the pairs of rows in which both have a fact, and it is not equal."""
    if name not in ours or name not in theirs:
        return np.zeros(len(ours), dtype=bool)
    return (ours[name] != theirs[name]).fill_null(False).to_numpy()


class AddressDifferences(NamedTuple):
    """For each pair of addresses: whether they have other house numbers, other flats, or a flat in only one of them."""

    other_door: Bools
    other_flat: Bools
    one_flat: Bools


class Comparison:
    """How the rows of two frames differ, pair by pair. What either row does not know is no difference.

    `plane` is the metres in one unit of any projected coordinates, which is taken to be 1 if it is given as 0.
    """

    def __init__(self, ours: pl.DataFrame, theirs: pl.DataFrame, plane: float) -> None:
        self.plane = plane
        self.ours = ours
        self.theirs = theirs

    def lasting_facts_off(self, share: float = _REMEASURED, years: float = _YEARS_OFF) -> Ints:
        """Count how many of the living area, the lot area and the year built differ by more than these margins."""
        ours, theirs = (numbers(side, _LASTING) for side in (self.ours, self.theirs))
        margins = np.column_stack([share * theirs[:, :2], np.full(len(ours), years)])
        return (np.abs(ours - theirs) > margins).sum(axis=1)

    @property
    def lasting_facts_known(self) -> Ints:
        """How many of those three facts both rows have."""
        return np.isfinite(numbers(self.ours, _LASTING) + numbers(self.theirs, _LASTING)).sum(axis=1)

    @cached_property
    def metres(self) -> Floats:
        """The distance between the two points, or NaN."""
        ours = numbers(self.ours, POINT)
        north, east = (ours - numbers(self.theirs, POINT)).T
        on_the_globe = np.radians(np.hypot(north, east * np.cos(np.radians(ours[:, 0])))) * EARTH_RADIUS
        return np.where(np.abs(ours).max(axis=1) > 360, (self.plane or 1) * np.hypot(north, east), on_the_globe)

    @property
    def is_far(self) -> Bools:
        """Whether the points lie far apart or, failing points, the rows name different places."""
        in_other_place = np.any([cells_differ(self.ours, self.theirs, role) for role in PLACE_ROLES], axis=0)
        return np.where(np.isnan(self.metres), in_other_place, self.metres > _FAR_METRES)

    @cached_property
    def addresses(self) -> AddressDifferences:
        found = AddressDifferences(*np.zeros((3, len(self.ours)), dtype=bool))
        rows = np.flatnonzero(cells_differ(self.ours, self.theirs, "address"))
        if len(rows):
            both = pl.concat([side["address"].gather(rows) for side in (self.ours, self.theirs)])
            ours, theirs = parse(both).iter_slices(len(rows))
            found.other_door[rows] = cells_differ(ours, theirs, "number")
            found.other_flat[rows] = cells_differ(ours, theirs, "flat")
            found.one_flat[rows] = has(ours, "flat") != has(theirs, "flat")
        return found

    @property
    def may_be_next_door(self) -> Bools:
        """Whether two rows differ by more than an enlarged home does: in their lots, or in two other ways."""
        ours, theirs = (numbers(side, ["lot_area"])[:, 0] for side in (self.ours, self.theirs))
        return (np.abs(ours - theirs) > AREA_ROUNDING * theirs) | (
            self.lasting_facts_off() + self.addresses.one_flat > 1
        )

    @property
    def is_other_address(self) -> Bools:
        return self.addresses.other_door | self.addresses.other_flat


class Key(NamedTuple):
    """Some columns by which a home may be found. A row must have all that are `needed`, and any `others` may be blank.

    If the key `can_name` a home, as a parcel id can, a match may be enough even though the home's facts have changed. A
    key that `is_rough`, such as a rounded point, may also match the home next door. A match on it must have the same
    lot, and may differ in size or in year built, but not in both.
    """

    needed: tuple[str, ...]
    others: tuple[str, ...] = ()
    can_name: bool = False
    is_rough: bool = False


PARCEL = Key(("parcel_id",), can_name=True)
ADDRESS = Key(("address",), ("town",), can_name=True)
AT_POINT = Key(POINT, can_name=True, is_rough=True)
FINGERPRINT = Key(("lot_area", "year_built"), (*POINT, *PLACE_ROLES))
KEYS = (ADDRESS, AT_POINT, PARCEL, FINGERPRINT)
"""In the order in which they tell homes apart, once the size and the year are added to each."""


def hashes(frame: pl.DataFrame, names: Sequence[str]) -> Ints:
    """Return a number for each row, equal for rows that are equal in some columns. It changes with polars' version."""
    return frame[[name for name in names if name in frame]].hash_rows().to_numpy()


class Worth(NamedTuple):
    """How much each sale's value of one key, such as its parcel id, says about which home it is.

    It `names_a_home` if it belongs to that home alone, and to no other, sold or not. It `names_a_site` if it belongs to
    one spot, as the id of a block of flats does and a placeholder does not.
    """

    names_a_home: Bools
    names_a_site: Bools


_Owner = TypeVar("_Owner")
_Question = TypeVar("_Question")
_Answer = TypeVar("_Answer")


def remembered(method: Callable[[_Owner, _Question], _Answer]) -> Callable[[_Owner, _Question], _Answer]:
    """Keep a method's answers in its object. `functools.cache` would keep the object's sales in memory after use."""

    @wraps(method)
    def answer(owner: _Owner, question: _Question) -> _Answer:
        answers = vars(owner).setdefault(f"answers of {method.__name__}", {})
        if question not in answers:
            answers[question] = method(owner, question)
        return answers[question]

    return answer


class KeyedSales:
    """Some sales, with how well each key, such as the address, tells their homes apart. Arrays have an entry a sale."""

    def __init__(self, sales: pl.DataFrame, plane: float = 0.0) -> None:
        self.plane = plane
        self.frame = without_placeholders(sales)
        self.days = np.nan_to_num(days_of(sales))
        self._kinds = sales["property_type"] if "property_type" in sales else pl.repeat("", len(sales), eager=True)

    @remembered
    def values(self, key: Key) -> tuple[Ints, Bools]:
        """Return the hash of each sale's value of a key, and whether the sale has that key at all."""
        frame = self.frame
        if key == ADDRESS:
            # A postal code tells the town better than its name, which sources write in many ways.
            towns = (name for name in ("postal_code", "city") if name in frame)
            frame = with_address_keys(frame).with_columns(town=pl.coalesce(*towns, pl.lit("")))
        known = has(frame, *key.needed)
        return hashes(frame, key.needed + key.others) if known.any() else np.zeros(len(frame), np.uint64), known

    @remembered
    def worth(self, key: Key) -> Worth:
        """Judge whether each value of a key names one home, or one site, from the successive sales that share it."""
        values, known = self.values(key)
        known = known & key.can_name
        earlier, later = self._successive(values, known)
        if not len(later):
            return Worth(names_a_home=known, names_a_site=known)
        pairs = Comparison(self.frame[later], self.frame[earlier], self.plane)
        changes = pairs.lasting_facts_off()
        is_sudden = np.abs(days_of(pairs.ours) - days_of(pairs.theirs)) <= _ALTERATION_DAYS
        is_other = (pairs.may_be_next_door & key.is_rough) | ((changes > 0) & (pairs.is_far | is_sudden))
        is_other |= pairs.addresses.other_flat | ((changes > 0) & pairs.is_other_address)
        # Homes grow, but they seldom shrink, and their lots seldom change.
        (area, lot), (area_before, lot_before) = (numbers(side, _AREAS).T for side in (pairs.ours, pairs.theirs))
        has_shrunk = area < (1 - _REMEASURED) * area_before
        has_other_lot = np.abs(lot - lot_before) > _REMEASURED * lot_before
        repeated = pl.DataFrame(
            {
                "value": values[later],
                "is_changed": changes > 0,
                "is_unlike": has_shrunk | has_other_lot | pairs.is_other_address | is_other,
                "is_other": is_other,
                "is_next_door": pairs.addresses.other_door,
                "is_far": (changes > 0) & pairs.is_far,
                "area": area,
                "area_before": area_before,
            }
        )
        # One home may be altered once, be measured in two ways by turns, or have two doors. Three are three homes.
        sizes = pl.col("area").append(pl.col("area_before")).n_unique()
        signs = pl.col("is_changed").sum() + pl.col("is_unlike").sum()
        is_three = ((signs > 2) & (sizes > 2)) | (pl.col("is_next_door").sum() > 1)
        repeated = repeated.group_by("value").agg(
            is_unlike=pl.col("is_unlike").any(),
            is_mixed=pl.col("is_other").any() | is_three,
            is_scattered=pl.col("is_far").any(),
        )
        sales = pl.DataFrame({"value": values, "kind": self._kinds, "known": known})
        sales = sales.join(repeated, on="value", how="left", maintain_order="left")
        unlike = pl.col("is_unlike").sum()
        most = pl.max_horizontal(
            _MOST_UNLIKE_OF_REPEATED * pl.col("is_unlike").count(), _MOST_UNLIKE_OF_ALL * pl.len(), _MOST_UNLIKE_VALUES
        )
        kinds = sales.filter("known").unique(["kind", "value"]).group_by("kind").agg(is_weak=unlike > most)
        sales = sales.join(kinds, on="kind", how="left", nulls_equal=True, maintain_order="left").fill_null(False)
        # A value is weak for all its sales if it is for any, so that they are numbered by one rule.
        weak_values = sales.filter(pl.col("is_mixed") | pl.col("is_weak"))["value"]
        return Worth(known & ~np.isin(values, weak_values), known & ~sales["is_scattered"].to_numpy())

    def with_facts(self, key: Key) -> Ints:
        """Return a hash of each sale's value of a key together with its living area and its year built."""
        facts = self.frame.with_columns(value=self.values(key)[0])
        return hashes(facts, ["value", "living_area", "year_built"])

    @remembered
    def has_no_twin(self, key: Key) -> Bools:
        """Mark the sales that a key tells from any other home, once their living area and year built are added.

        Flats of one plan in one block are twins. Where many sales of a type have a twin that sold, the rest may well
        have one that did not.
        """
        known = self.values(key)[1]
        earlier, later = self._successive(self.with_facts(key), known)
        days = self.days[later] - self.days[earlier]
        has_twin, has_sure_twin = np.zeros((2, len(known)), dtype=bool)
        for marks, most_days in ((has_twin, _TWIN_DAYS), (has_sure_twin, _ALTERATION_DAYS)):
            marks[np.append(earlier[days <= most_days], later[days <= most_days])] = True
        sales = pl.DataFrame({"has_twin": has_twin, "known": known, "kind": self._kinds})
        share = sales.select(pl.col("has_twin").filter("known").mean().over("kind").fill_null(1))["has_twin"]
        return known & ~has_sure_twin & (share <= _MOST_TWINS).to_numpy()

    def _successive(self, values: Ints, among: Bools) -> tuple[Ints, Ints]:
        """Pair each sale with the next one in time that has the same value. Return the earlier rows and the later."""
        rows = np.flatnonzero(among & is_shared(pl.Series(values)).to_numpy())
        rows = rows[np.lexsort((self.days[rows], values[rows]))]
        follows = values[rows[1:]] == values[rows[:-1]]
        return rows[:-1][follows], rows[1:][follows]


def number_homes(sales: pl.DataFrame, plane: float = 0.0) -> Ints:
    """Return a number for each sale, from 0, which is equal for the sales of one home.

    A sale goes by the first key that names its home. If none does, it goes by its best key with its living area and
    year built, so twins get one number. Sales with different parcel ids never do.
    """
    keyed = KeyedSales(sales, plane)
    first = np.arange(len(sales))
    waiting = np.ones(len(sales), dtype=bool)
    parcels = keyed.values(PARCEL)[0]

    def group(values: Ints, taken: Bools) -> None:
        rows = np.flatnonzero(waiting & taken)
        pairs = pl.DataFrame({"value": values[rows], "parcel": parcels[rows]}).hash_rows().to_numpy()
        _, earliest, number = np.unique(pairs, return_index=True, return_inverse=True)
        first[rows] = rows[earliest][number]
        waiting[rows] = False

    for key in (PARCEL, ADDRESS, AT_POINT):
        if waiting.any():
            group(keyed.values(key)[0], keyed.worth(key).names_a_home)
    for key in KEYS:
        if waiting.any():
            is_described = has(sales, "living_area") | (key != FINGERPRINT)
            group(keyed.with_facts(key), keyed.values(key)[1] & is_described)
    return relabel(first)


def quick_resales(sales: pl.DataFrame) -> pl.Series:
    """Mark each sale that the same home's next sale follows within days. The one price would give the other away."""
    quick = pl.repeat(False, len(sales), eager=True)
    if "parcel_id" not in sales or "sale_date" not in sales:
        return quick
    keyed = KeyedSales(sales)
    # Under an id that names no home, two sales in a week are of two flats, however alike.
    home = [name for name in ("parcel_id", "living_area", "address") if name in sales]
    resold = is_shared(sales["parcel_id"].hash()) & pl.Series(keyed.worth(PARCEL).names_a_home)
    order = with_address_keys(sales.select(*home, "sale_date").with_row_index().filter(resold))
    order = order.sort(*home, "sale_date", "index")
    same = pl.all_horizontal(pl.col(name).eq_missing(pl.col(name).shift(-1)) for name in home)
    soon = (pl.col("sale_date").shift(-1) - pl.col("sale_date")).dt.total_days() <= RESALE_DAYS
    return quick.scatter(order.filter(same & soon)["index"], True)
