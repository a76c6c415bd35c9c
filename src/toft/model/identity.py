"""Which rows are the same home, and which row is itself one of the model's sales."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from toft.numerics.arrays import Bools, Ints
from toft.numerics.partition import relabel
from toft.sales.schema import OF_THE_SALE, PLACE_ROLES

RESALE_DAYS = 7
_FINGERPRINT = ("latitude", "longitude", *PLACE_ROLES, "living_area", "lot_area", "year_built")
_NOT_FACTS = (*OF_THE_SALE, "parcel_id", "address")


def _keys(columns: Sequence[str]) -> list[tuple[list[str], pl.Expr]]:
    """The columns that can tell a home, best first, each with when they can."""

    def known(*names: str) -> pl.Expr:
        return pl.all_horizontal(pl.col(name).is_not_null() if name in columns else pl.lit(False) for name in names)

    placed = known("latitude") | known("living_area", "lot_area", "year_built")
    keys = [
        (["parcel_id"], known("parcel_id")),
        (["address", "postal_code" if "postal_code" in columns else "city", "living_area"], known("address")),
        (["latitude", "longitude", "living_area", "year_built"] if "latitude" in columns else _FINGERPRINT, placed),
    ]
    return [(kept, when) for names, when in keys if (kept := [n for n in names if n in columns])]


def _hashes(frame: pl.DataFrame, names: Sequence[str]) -> Ints:
    """Equal for equal rows. Hashes change between versions of polars, so none is stored."""
    return frame.select(names).with_columns(pl.col(pl.List(pl.String)).list.join("\n")).hash_rows().to_numpy()


def _when(frame: pl.DataFrame, condition: pl.Expr) -> Bools:
    return frame.with_columns(condition.alias("when"))["when"].to_numpy()


def number_homes(sales: pl.DataFrame) -> Ints:
    """A number for each sale, equal for sales of one home: by parcel id, else by address, else by place and facts."""
    first, waiting = np.arange(len(sales)), np.ones(len(sales), dtype=bool)
    for names, when in _keys(sales.columns):
        rows = np.flatnonzero(waiting & _when(sales, when))
        _, earliest, group = np.unique(_hashes(sales, names)[rows], return_index=True, return_inverse=True)
        first[rows], waiting[rows] = rows[earliest][group], False
    return relabel(first)


def quick_resales(sales: pl.DataFrame) -> pl.Series:
    """Marks each sale that the same parcel's next sale follows within days. The one price would give the other away."""
    if "parcel_id" not in sales or "sale_date" not in sales:
        return pl.repeat(False, len(sales), eager=True)
    home = [name for name in ("parcel_id", "living_area", "address") if name in sales]
    order = sales.select(*home, "sale_date").with_row_index().sort(*home, "sale_date", "index")
    same = pl.all_horizontal(pl.col(name).eq_missing(pl.col(name).shift(-1)) for name in home)
    soon = (pl.col("sale_date").shift(-1) - pl.col("sale_date")).dt.total_days() <= RESALE_DAYS
    marked = order.select("index", quick=(same & soon & pl.col("parcel_id").is_not_null()).fill_null(False))
    return marked.sort("index")["quick"]


@dataclass(frozen=True)
class Register:
    """Finds homes among a model's sales."""

    sales: pl.DataFrame
    home: Ints
    _indexes: dict[tuple[str, ...], tuple[Ints, Ints]] = field(default_factory=dict)

    def _find(self, homes: pl.DataFrame, names: Sequence[str], asking: Bools, found: Ints) -> None:
        """Where `found` is still −1 and `asking`, write the row of a sale that is equal in `names`."""
        if not len(rows := np.flatnonzero(asking & (found < 0))):
            return
        if tuple(names) not in self._indexes:
            self._indexes[tuple(names)] = np.unique(_hashes(self.sales, names), return_index=True)
        keys, first = self._indexes[tuple(names)]
        wanted = _hashes(homes, names)[rows]
        place = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
        found[rows] = np.where(keys[place] == wanted, first[place], -1)

    def homes(self, homes: pl.DataFrame) -> Ints:
        """Each home's number, or −1 if it has not sold."""
        found, settled = np.full(len(homes), -1), np.zeros(len(homes), dtype=bool)
        for names, when in _keys(self.sales.columns):
            known = _when(homes, when)
            self._find(homes, names, known & ~settled, found)
            settled |= known & (names == ["parcel_id"])  # a new parcel is a new home, however like an old one
        return np.where(found < 0, -1, self.home[found])

    def own_sales(self, homes: pl.DataFrame) -> Ints:
        """The sale that each row is, or −1: it has the sale's facts or parcel, and its date or price."""
        found = np.full(len(homes), -1)
        empty = pl.lit(None, pl.Date)
        given = homes.with_columns(
            sold=pl.col("sale_date") if "sale_date" in homes and "sale_date" in self.sales else empty,
            price=pl.col("price") if "price" in homes else pl.lit(None, pl.Float64),
        ).with_columns(sale_date=pl.coalesce("sold", "valuation_date") if "sale_date" in self.sales else empty)
        sold, priced, dated = (given[name].is_not_null().to_numpy() for name in ("sold", "price", "sale_date"))
        facts = [name for name in self.sales.columns if name not in _NOT_FACTS]
        if "parcel_id" in self.sales:
            has_parcel = given["parcel_id"].is_not_null().to_numpy()
            self._find(given, ["parcel_id", "sale_date", "price"], has_parcel & dated & priced, found)
            self._find(given, ["parcel_id", "sale_date"], has_parcel & dated, found)
            self._find(given, ["parcel_id", "price"], has_parcel & priced & ~sold, found)
            for days in range(1, RESALE_DAYS + 1) if (sold & (found < 0)).any() else ():
                later = given.with_columns(pl.col("sale_date") + pl.duration(days=days))
                self._find(later, ["parcel_id", "sale_date"], has_parcel & sold, found)
        self._find(given, [*facts, "sale_date", "price"], dated & priced, found)
        self._find(given, [*facts, "price"], priced & ~sold, found)
        self._find(given, [*facts, "sale_date"], sold & ~priced, found)
        return found
