"""The one matcher, which says for each new row which sold home it is: one, none, or any of several.

The keys are tried in turn: the parcel id, the address, the point, and then the lot. Each offers candidates, and the
row's facts must agree with a candidate's as closely as that key's worth requires. A row that repeats a sale's price or
date, and its facts, is that sale, whatever keys it lacks.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from toft.numerics.arrays import Bools, Floats, Ints
from toft.sales.addresses import Directory, without_placed_points
from toft.sales.as_arrays import numbers
from toft.sales.identity.keys import (
    ADDRESS,
    AREA_ROUNDING,
    AT_POINT,
    FINGERPRINT,
    KEYS,
    PARCEL,
    POINT,
    RESALE_DAYS,
    Comparison,
    Key,
    KeyedSales,
    cells_differ,
    days_of,
    has,
    hashes,
    remembered,
)
from toft.sales.identity.parcel_ids import Parcels, without_placeholders
from toft.sales.schema import OF_THE_SALE

IDENTITY = "which home (identity)"
"""The column in which a frame of homes carries its `Identities`, so that no later step or edit decides them again."""

_SAME_LOT = Key(("lot_area",))  # for a point that another geocoder put a few metres off
_DEALS = (("price", "living_area"), ("price", "lot_area"), ("price", "year_built"), ("sale_date", "living_area"))
_SAME_LOT_METRES = 11.0  # the points of detached houses next door to each other lie further apart
_DAYS_OFF = 62  # two sources may date one sale by its contract, its closing or its recording
_PRICE_ROUNDING = 0.005
_LEAST_FACTS = 4  # that must agree with a sale's, in a row that has only one of its price and its date
_MOST_CANDIDATES = 200  # for one row, so that a placeholder on thousands of sales cannot fill the memory
_UNKNOWN = -1e6  # where an unknown log area or day is sorted
_ANY = 1e7  # further than any log area or day


@dataclass(frozen=True)
class Identities:
    """Which sold home each of some rows is. Each array has an entry for every row.

    Attributes:
        sale: The row of the sales that stands for the home: the one that was picked, or else its latest. It is −1 for
            a home that has not sold, and where several fit.
        is_sure: Whether the home can be told from its twins, so that its sales are its own history.
        is_named: Whether an id, an address or the user named the home, so that its sale may supply missing facts.
        is_ambiguous: Whether the row's id or address fits several sold homes, and its facts do not choose one.
        site: A sale on the same spot, though it may be of another flat, or −1. Its place is the row's too.
    """

    sale: Ints
    is_sure: Bools
    is_named: Bools
    is_ambiguous: Bools
    site: Ints

    @classmethod
    def unsold(cls, rows: int) -> "Identities":
        is_sure, is_named, is_ambiguous = np.zeros((3, rows), dtype=bool)
        return cls(np.full(rows, -1), is_sure, is_named, is_ambiguous, np.full(rows, -1))

    @classmethod
    def carried_by(cls, homes: pl.DataFrame) -> "Identities":
        return cls(*(cells.to_numpy() for cells in homes[IDENTITY].struct.unnest()))

    def column(self) -> pl.Series:
        return pl.DataFrame(vars(self)).to_struct(IDENTITY)


class _Index:
    """Some `rows` of the sales, sorted by the hash of a key and then by a position, such as log area or day."""

    def __init__(self, values: Ints, positions: Floats, rows: Ints) -> None:
        self._values, group = np.unique(values[rows], return_inverse=True)
        # NumPy orders complex numbers by the real part and then the imaginary, so one search serves for both.
        places = group + 1j * np.nan_to_num(positions[rows], nan=_UNKNOWN)
        order = np.argsort(places, kind="stable")
        self._places = places[order]
        self._rows = rows[order]

    def pairs(self, values: Ints, positions: Floats, reach: Floats | float, most: int) -> tuple[Ints, Ints]:
        """Find, for each value, up to `most` sales that have it and lie within `reach` of its position.

        Return the index of the value and the row of the sale, for every pair.
        """
        group = np.searchsorted(self._values, values)
        is_known = np.searchsorted(self._values, values, side="right") > group
        positions = np.nan_to_num(positions, nan=_UNKNOWN)
        starts = np.searchsorted(self._places, group + 1j * (positions - reach))
        ends = np.searchsorted(self._places, group + 1j * (positions + reach), side="right")
        counts = np.minimum(ends - starts, most) * is_known
        within = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
        return np.repeat(np.arange(len(values)), counts), self._rows[np.repeat(starts, counts) + within]


class Register:
    """Finds homes among some `sales`. `home` has the number of each sale's home, as `number_homes` gives it."""

    def __init__(self, sales: pl.DataFrame, home: Ints, plane: float = 0.0) -> None:
        self.sales = sales
        self.home = home
        self._keyed = KeyedSales(sales, plane)
        self._facts = [name for name in sales.columns if name not in (*OF_THE_SALE, *POINT, "parcel_id", "address")]
        self._days = days_of(sales)
        self._all_have_ids = has(self._keyed.frame, "parcel_id").all()

    @cached_property
    def parcels(self) -> Parcels:
        return Parcels(self.sales["parcel_id"])

    @cached_property
    def directory(self) -> Directory:
        return Directory(self.sales)

    @cached_property
    def sale_counts(self) -> Ints:
        """How often each home has sold."""
        return np.bincount(self.home)

    @cached_property
    def _last_sales(self) -> Ints:
        return np.lexsort((self._keyed.days, self.home))[np.cumsum(self.sale_counts) - 1]

    def last_sales(self, home: Ints) -> Ints:
        """Return the latest sale of each of some homes, or −1 for one that has not sold."""
        return np.where(home < 0, -1, self._last_sales[home])

    def homes_of(self, sales: Ints) -> Ints:
        """Return the number of the home of each of some sales, or −1 for no sale."""
        return np.where(sales < 0, -1, self.home[sales])

    def are_sure(self, sales: Ints) -> Bools:
        """Mark those of some sales whose home can be told from every other, so that it has a history of its own."""
        if not len(sales):
            return np.zeros(0, dtype=bool)
        is_sure = self._keyed.worth(PARCEL).names_a_home[sales]
        return is_sure if is_sure.all() else self._is_sure[sales]

    @cached_property
    def _is_sure(self) -> Bools:
        is_sure, is_judged = np.zeros((2, len(self.sales)), dtype=bool)
        for key in KEYS:
            is_sure |= self._keyed.worth(key).names_a_home | (self._keyed.has_no_twin(key) & ~is_judged)
            is_judged |= self._keyed.values(key)[1]
        return is_sure | ~is_judged

    def picked(self, sale: int) -> Identities:
        """Return the identity of one home that the user picked by a row of the sales."""
        sales = np.array([sale])
        return Identities(sales, self.are_sure(sales), np.array([True]), np.array([False]), sales)

    def identify(self, homes: pl.DataFrame) -> Identities:
        """Decide which sold home each row is."""
        homes = self._as_the_sales(homes)
        found = Identities.unsold(len(homes))
        is_open = np.ones(len(homes), dtype=bool)
        if self._all_have_ids and "parcel_id" in homes:  # an id that no sale has then rules out every sale
            is_open = ~has(homes, "parcel_id") | self.parcels.are_known(homes["parcel_id"])
        for key in (PARCEL, ADDRESS, AT_POINT, _SAME_LOT, FINGERPRINT):
            # Twins on a parcel may still be told apart by their addresses or their points.
            waiting = is_open & (~found.is_sure if key.can_name else found.sale < 0)
            if waiting.any() and len(rows := np.flatnonzero(waiting & self._can_use(key, homes))):
                self._try_key(key, homes, rows, found)
        for names in _DEALS:
            waiting = is_open & ~found.is_sure & has(homes, *names) & (has(homes, "price") == ("price" in names))
            if waiting.any() and set(names) <= set(self.sales.columns):
                rows, sales = self._same_deal(names, homes, np.flatnonzero(waiting))
                found.sale[rows] = sales
                found.is_sure[rows] = self.are_sure(sales)
                found.is_named[rows] |= found.site[rows] >= 0
        found.is_ambiguous[found.sale >= 0] = False
        return found

    def sales_named(self, home: pl.DataFrame) -> list[int]:
        """List the sales that have one row's parcel id, or else its address, whatever their facts."""
        home = self._as_the_sales(home)
        key = PARCEL if self._can_use(PARCEL, home)[0] else ADDRESS
        if not self._can_use(key, home)[0]:
            return []
        values, known = self._keyed.values(key)
        return np.flatnonzero(known & np.isin(values, self._asked(key, home, np.array([0]))[1])).tolist()

    def one_for_each_home(self, sales: list[int]) -> list[int]:
        """Keep the latest of each home's sales among some, newest first. Any sale of a twin may be another home."""
        rows = np.array(sales, dtype=np.int64)
        rows = rows[np.argsort(self._keyed.days[rows], kind="stable")[::-1]]
        homes = np.where(self.are_sure(rows), self.home[rows], -1 - rows)
        return rows[np.sort(np.unique(homes, return_index=True)[1])].tolist()

    def own_sales(self, homes: pl.DataFrame, found: Identities | None = None) -> Ints:
        """Return the sale that each row is, or −1. Such a row must be valued without that sale's price.

        It is a sale of the same home on the row's day, or at its price, or at about its time for no other price. Among
        twins, only the price or the very day will do.
        """
        found = found or self.identify(homes)
        price = numbers(homes, ["price"])[:, 0]
        has_sold = ~np.isnan(days_of(homes)) & ("sale_date" in self.sales)
        days = np.where(has_sold, days_of(homes), days_of(homes, "valuation_date"))
        asking = (found.sale >= 0) & ~(np.isnan(price) & np.isnan(days))
        own = np.full(len(homes), -1)
        if not asking.any():
            return own
        rows = np.flatnonzero(asking & found.is_sure)
        reach = np.where(has_sold | np.isnan(price), _DAYS_OFF, _ANY)[rows]
        asked, sales = self._by_home.pairs(self.home[found.sale[rows]], days[rows], reach, _MOST_CANDIDATES)
        twins = np.flatnonzero(asking & ~found.is_sure)
        rows = np.append(rows[asked], twins)
        sales = np.append(sales, found.sale[twins])

        later = self._days[sales] - days[rows]
        price_gap = np.abs(price[rows] / self.sales["price"].to_numpy()[sales] - 1)
        has_sold = has_sold[rows]
        is_near = has_sold & (np.abs(later) <= _DAYS_OFF)
        at_its_price = (price_gap == 0) & (is_near | ~has_sold)
        redated = is_near & ~(price_gap > _PRICE_ROUNDING)
        # Of two sales within days, the model keeps only the later, which would give the earlier one's price away.
        superseded = has_sold & (later > 0) & (later <= RESALE_DAYS)
        same = at_its_price | (redated & (later == 0)) | (found.is_sure[rows] & ((later == 0) | redated | superseded))
        rows, sales = _first_of_each(rows[same], sales[same], ~at_its_price[same], np.abs(later[same]))
        own[rows] = sales
        return own

    @cached_property
    def _by_home(self) -> _Index:
        return _Index(self.home, self._days, np.arange(len(self.home)))

    def _as_the_sales(self, homes: pl.DataFrame) -> pl.DataFrame:
        """Spell the rows' ids as the sales do, and blank the placeholders and the points that came from addresses."""
        homes = without_placeholders(without_placed_points(homes))
        if "parcel_id" not in self.sales or "parcel_id" not in homes:
            return homes
        return homes.clone().replace_column(
            homes.get_column_index("parcel_id"), self.parcels.respelled(homes["parcel_id"])
        )

    def _can_use(self, key: Key, homes: pl.DataFrame) -> Bools:
        if not set(key.needed) <= set(self.sales.columns) or (key == _SAME_LOT and "latitude" not in self.sales):
            return np.zeros(len(homes), dtype=bool)
        return has(homes, *key.needed)

    def _asked(self, key: Key, homes: pl.DataFrame, rows: Ints) -> tuple[Ints, Ints, Bools]:
        """Return what to look up for some rows: their numbers, the hashes of their key, and which of those are guesses.

        A row occurs more than once if its address could mean several known ones.
        """
        if key != ADDRESS:
            names = [name for name in key.needed + key.others if name in self.sales]
            return rows, hashes(homes, names)[rows], np.zeros(len(rows), dtype=bool)
        pairs = self.directory.match(homes[rows]).homes
        pairs = pairs.with_columns(row=self._keyed.values(key)[0][pairs["row"].to_numpy()]).unique(maintain_order=True)
        return rows[pairs["line"].to_numpy()], pairs["row"].to_numpy(), pairs["is_guess"].to_numpy()

    def _try_key(self, key: Key, homes: pl.DataFrame, rows: Ints, found: Identities) -> None:
        """Look some rows up by one key, and write what it decides in `found`."""
        rows, values, is_guess = self._asked(key, homes, rows)
        log_area = _log_areas(homes)[rows]
        is_name = key in (PARCEL, ADDRESS)

        # Any one sale with a row's value says what that value is worth.
        at, sample = self._by_key(key).pairs(values, log_area, _ANY, most=1)
        if not len(at):
            return
        worth = self._keyed.worth(key)
        names_a_home = np.zeros(len(rows), dtype=bool)
        names_a_home[at] = worth.names_a_home[sample]
        if key == PARCEL:
            found.site[rows[at]] = np.where(worth.names_a_site[sample], sample, -1)
        needs_no_size = names_a_home | (is_name & np.isnan(log_area))
        reach = np.where(needs_no_size, _ANY, AREA_ROUNDING)
        at, sales = self._by_key(key).pairs(values, log_area, reach, _MOST_CANDIDATES)
        if not len(at):
            return

        pairs = Comparison(homes[rows[at]], self._keyed.frame[sales], self._keyed.plane)
        fits = self._fit(pairs, key, names_a_home[at], is_guess[at])
        is_sure = needs_no_size[at]
        if (fits & ~is_sure).any():
            is_sure |= self._keyed.has_no_twin(key)[sales]
            fits &= is_sure | ~(pairs.metres > 0)  # a twin on another point is the home next door
        is_inexact = cells_differ(pairs.ours, pairs.theirs, "living_area") | (pairs.metres > 0)
        rows, home, is_sure, is_inexact = (part[fits] for part in (rows[at], self.home[sales], is_sure, is_inexact))

        # A candidate with the row's very size and point is preferred. Of several that are equally good, none is taken.
        is_best = ~is_inexact | ~np.isin(rows, rows[~is_inexact])
        taken, first = np.unique(rows[is_best], return_index=True)
        home, is_sure = home[is_best], is_sure[is_best][first]
        is_alone = np.minimum.reduceat(home, first) == np.maximum.reduceat(home, first)
        decided = taken[is_alone]
        found.sale[decided] = self.last_sales(home[first][is_alone])
        found.is_sure[decided] = is_sure[is_alone]
        if is_name:
            found.is_ambiguous[taken[~is_alone]] = True
            found.site[decided] = found.sale[decided]
        found.is_named[decided] = found.is_sure[decided] & (found.site[decided] >= 0)

    def _fit(self, pairs: Comparison, key: Key, names_a_home: Bools, is_guess: Bools) -> Bools:
        """Mark the pairs of a row and a sale that can be one home. A less sure key needs more facts to agree."""
        fits = ~pairs.may_be_next_door if key.is_rough else np.ones(len(is_guess), dtype=bool)
        if not names_a_home.all():
            fits = np.where(names_a_home, fits, self._are_alike(pairs, key))
        if is_guess.any():  # a guessed address needs more of the lasting facts for it than against it
            changes = pairs.lasting_facts_off()
            is_borne_out = (changes == 0) | (2 * changes < pairs.lasting_facts_known)
            fits &= ~is_guess | (is_borne_out & ~pairs.is_far)
        if key != ADDRESS:  # one parcel may have two doors
            fits &= ~np.where(names_a_home & (key == PARCEL), pairs.addresses.other_flat, pairs.is_other_address)
        return fits & ~cells_differ(pairs.ours, pairs.theirs, "parcel_id")  # a new parcel is a new home, however alike

    def _are_alike(self, pairs: Comparison, key: Key) -> Bools:
        """Mark the pairs that may be one home, though no key says so: their sizes, years and points agree."""
        is_near = pairs.metres <= _SAME_LOT_METRES
        alike = (pairs.lasting_facts_off(AREA_ROUNDING, years=0) == 0) & (is_near | np.isnan(pairs.metres))
        if key == _SAME_LOT:
            alike &= is_near
        if not key.can_name:
            alike &= has(pairs.ours, "living_area") | ("living_area" not in self.sales)
        # An area that is only nearly the same may be a neighbour's, so then every other fact must be equal.
        is_rounded = cells_differ(pairs.ours, pairs.theirs, "living_area")
        return alike & ~(is_rounded & self._differ_otherwise(pairs))

    def _differ_otherwise(self, pairs: Comparison) -> Bools:
        """Mark the pairs that differ in any fact but their areas and their points."""
        facts = [name for name in self._facts if name not in ("living_area", "lot_area")]
        none = np.zeros(len(pairs.ours), dtype=bool)
        return np.any([none, *(cells_differ(pairs.ours, pairs.theirs, name) for name in facts)], axis=0)

    def _same_deal(self, names: tuple[str, ...], homes: pl.DataFrame, rows: Ints) -> tuple[Ints, Ints]:
        """Find the sale that each row repeats: equal in `names`, near in time, and with no fact that differs."""
        days = days_of(homes)[rows]
        is_dated = ~np.isnan(days) & ("sale_date" in self.sales)
        reach = np.where(is_dated, _DAYS_OFF, _ANY)
        at, sales = self._by_deal(names).pairs(hashes(homes[rows], names), days, reach, _MOST_CANDIDATES)
        pairs = Comparison(homes[rows[at]], self._keyed.frame[sales], self._keyed.plane)
        facts = [name for name in (*self._facts, *POINT) if name in homes]
        equal = np.sum([has(pairs.ours, name) & has(pairs.theirs, name) for name in facts], axis=0)
        same = (equal >= _LEAST_FACTS) | (is_dated[at] & ("price" in names))
        same &= (pairs.lasting_facts_off(AREA_ROUNDING, years=0) == 0) & ~(pairs.metres > _SAME_LOT_METRES)
        same &= ~(self._differ_otherwise(pairs) | pairs.is_other_address)
        same &= ~cells_differ(pairs.ours, pairs.theirs, "parcel_id")
        apart = np.nan_to_num(np.abs(days[at] - self._days[sales]))
        return _first_of_each(rows[at][same], sales[same], apart[same], pairs.metres[same])

    @remembered
    def _by_deal(self, names: tuple[str, ...]) -> _Index:
        return _Index(hashes(self.sales, names), self._days, np.arange(len(self.sales)))

    @remembered
    def _by_key(self, key: Key) -> _Index:
        """Index the sales by a key and by log living area, with only the latest sale of each home at each size."""
        values, known = self._keyed.values(key)
        log_area = _log_areas(self.sales)
        sales = pl.DataFrame({"value": values, "home": self.home, "area": log_area, "day": self._keyed.days})
        sales = sales.with_row_index().filter(known).sort("day", maintain_order=True)
        latest = sales.unique(["value", "home", "area"], keep="last", maintain_order=True)
        return _Index(values, log_area, latest["index"].to_numpy().astype(np.int64))


def _log_areas(homes: pl.DataFrame) -> Floats:
    return np.log(np.maximum(numbers(homes, ["living_area"])[:, 0], 1))


def _first_of_each(rows: Ints, sales: Ints, *costs: Floats | Bools) -> tuple[Ints, Ints]:
    """Of some pairs of a row and a sale, keep for each row the one that is lowest in the first cost, then the next."""
    order = np.lexsort(costs[::-1])
    taken, first = np.unique(rows[order], return_index=True)
    return taken, sales[order][first]
