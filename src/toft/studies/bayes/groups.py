"""Which group a home is in, and which of the sales was its last."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from toft.numerics.arrays import Floats, Ints
from toft.numerics.clusters import assign, kmeans
from toft.numerics.metres import Grid, Plane, plane_of
from toft.sales.addresses import parse, street_keys
from toft.sales.identity import Parcels, address_key
from toft.studies.bayes.description import CLUSTERS, STREET

UNKNOWN = "unknown"


@dataclass(frozen=True)
class Ground:
    """Turns homes' coordinates into metres."""

    plane: Plane | Grid

    @classmethod
    def under(cls, sales: pl.DataFrame, unit: float) -> "Ground | None":
        if not {"latitude", "longitude"} <= set(sales.columns):
            return None
        located = sales.select("latitude", "longitude").drop_nulls()
        north, east = located.to_numpy().T
        return cls(plane_of(north, east, unit)) if located.height else None

    def points(self, frame: pl.DataFrame) -> Floats:
        """East and north, (n, 2), with NaN where they are unknown."""
        return self.plane.metres(*frame.select("latitude", "longitude").to_numpy().T)


@dataclass(frozen=True)
class Groups:
    """One grouping of the sales: by the values of `column`, by street, by nearest centre, or all as one group.

    `labels` names the groups that have training sales. `streets` has the commonest spelling of each street, by its key.
    Sales that lack the column, or coordinates, form a group of their own.
    """

    column: str | None
    labels: tuple[str, ...] = ()
    ground: Ground | None = None
    centres: Floats | None = None
    streets: Mapping[str, str] | None = None

    @classmethod
    def learn(
        cls, train: pl.DataFrame, column: str | None, ground: Ground | None, clusters: int, rng: np.random.Generator
    ) -> "Groups":
        groups = cls(column, ground=ground)
        if column == CLUSTERS and ground:
            points = ground.points(train)
            points = points[np.isfinite(points).all(axis=1)]
            points = points[np.lexsort(points.T)][:: max(len(points) // (10_000 + 20 * clusters), 1)]
            groups = replace(groups, centres=kmeans(points, clusters, rng)[0])
        if column == STREET and STREET not in train.columns:
            spellings = _streets(train).drop_nulls().group_by("key").agg(pl.col("name").mode().min())
            groups = replace(groups, streets=dict(spellings.iter_rows()))
        return replace(groups, labels=tuple(groups.name(train).unique().sort()))

    def name(self, frame: pl.DataFrame) -> pl.Series:
        if self.column is None:
            return pl.repeat("all", frame.height, eager=True)
        if self.centres is not None and self.ground:
            points = self.ground.points(frame)
            nearest = np.full(frame.height, len(self.centres))
            located = np.isfinite(points).all(axis=1)
            nearest[located] = assign(points[located], self.centres)
            digits = len(str(len(self.centres)))
            return pl.Series([*(f"c{at + 1:0{digits}}" for at in range(len(self.centres))), UNKNOWN]).gather(nearest)
        if self.streets is not None:
            name = pl.col("key").replace_strict(self.streets, default=pl.col("name"), return_dtype=pl.String)
            return _streets(frame).select(name.fill_null(UNKNOWN)).to_series()
        values = frame[self.column]
        if values.dtype == pl.List:
            values = values.list.sort().list.join(", ").replace("", None)
        text = values.cast(pl.String)
        return (text.str.strip_suffix(".0") if values.dtype.is_float() else text).fill_null(UNKNOWN)

    def reads(self, sales: pl.DataFrame) -> list[str]:
        """Return the columns that decide a home's group."""
        if self.centres is not None:
            return ["latitude", "longitude"]
        if self.streets is not None:
            return ["address", *_town_column(sales)]
        return [self.column] if self.column else []

    def number(self, frame: pl.DataFrame) -> Ints:
        """Return the number of each row's group among `labels`, or -1 for a group with no training sales."""
        places = dict(zip(self.labels, range(len(self.labels)), strict=True))
        return self.name(frame).replace_strict(places, default=-1, return_dtype=pl.Int64).to_numpy()


def _town_column(frame: pl.DataFrame) -> list[str]:
    roles: list[str] = ["city", "postal_code"]
    return [role for role in roles if role in frame.columns][:1]


def _streets(frame: pl.DataFrame) -> pl.DataFrame:
    """Return each address's street as a `name`, such as "Elm St, Kent", and as a `key` that all its spellings share.

    Streets of one name in different towns are kept apart. An address with no house number has no street.
    """
    parts = parse(frame["address"])
    towns = [frame[role] for role in _town_column(frame)]

    def in_town(street: pl.Series) -> pl.Expr:
        return pl.when(pl.col("door").is_not_null()).then(
            pl.concat_str(street, *towns, separator=", ", ignore_nulls=True)
        )

    return parts.select(key=in_town(street_keys(parts["street"])), name=in_town(parts["street"].str.to_titlecase()))


def earlier_sales(sales: pl.DataFrame, sales_group: Ints, homes: pl.DataFrame, homes_group: Ints) -> Ints:
    """For each home, the row of its latest sale in the same group before the home's `sale_date`, or -1.

    A home is known by its parcel id, or failing that by a numbered address and its postal code.
    """
    keys: list[tuple[pl.Expr, pl.Expr]] = []
    if "address" in sales.columns:
        address = address_key(pl.col("address"))
        whole = pl.concat_str(address, *{"postal_code"} & set(sales.columns), separator="|")
        anonymous = pl.col("parcel_id").is_null() if "parcel_id" in sales.columns else pl.lit(True)
        keys.append((whole, anonymous))
    if "parcel_id" in sales.columns:
        homes = homes.with_columns(Parcels(sales["parcel_id"]).respelled(homes["parcel_id"]))
        keys.append((pl.col("parcel_id"), pl.lit(True)))

    def keyed(frame: pl.DataFrame, key: pl.Expr, group: Ints, number: str) -> pl.DataFrame:
        rows = frame.select("sale_date", key=key, group=pl.Series(group)).with_row_index(number)
        return rows.drop_nulls().sort("sale_date", maintain_order=True)

    earlier = np.full(homes.height, -1)
    for key, applies in keys:
        pairs = keyed(homes, pl.when(applies).then(key), homes_group, "home").join_asof(
            keyed(sales, key, sales_group, "sale"),
            on="sale_date",
            by=["key", "group"],
            allow_exact_matches=False,
            check_sortedness=False,
        )
        earlier[pairs["home"].to_numpy()] = pairs["sale"].cast(pl.Int64).fill_null(-1).to_numpy()
    return earlier
