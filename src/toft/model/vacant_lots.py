"""Valuing the rows that are vacant lots, which go to the model of land and not to that of homes."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from toft.messages import Message
from toft.model.allowances import OF_A_SITE
from toft.model.estimates import Allowance, BaseEstimate
from toft.model.flags import Flag, FlagKind, Marks
from toft.model.land import LEAST_LAND_SALES, Land, LandValues, Sites
from toft.model.model import Model
from toft.model.subject import own_sale_marks, place, subject_lots
from toft.numerics.arrays import Bools, Floats, Ints
from toft.options import OwnSales
from toft.sales import FEATURE_ROLES, UNSEEN, Schema, codes
from toft.sales.homes import known_levels, shown_to_be_homes, type_columns, withheld
from toft.sales.identity import Identities
from toft.sales.parse import each, is_home, is_land

ADD_LAND_SALES = "Fit again with sales whose property type is land, such as `Vacant Land`."


@dataclass(frozen=True)
class Lots:
    """What the model of land says of some vacant lots, before any allowance.

    `lot` is each one's number among the lots that have sold, or −1 if it has not sold.
    """

    sites: Sites
    lot: Ints
    values: LandValues
    spreads: Floats
    marks: Marks

    @property
    def log_value(self) -> Floats:
        return self.values.log_value


@dataclass(frozen=True)
class LotEstimate(BaseEstimate):
    """The values of some vacant lots."""

    core: Lots


def are_vacant(schema: Schema, homes: pl.DataFrame) -> Bools:
    """Mark the rows whose property type is land. If the model was fitted on sales of that type, they are not marked."""
    levels = known_levels(schema)
    vacant = np.zeros(len(homes), dtype=bool)
    other_use = vacant.copy()
    for name in (name for name in type_columns(schema) if name in homes):
        is_unsold = codes(homes[name], tuple(levels.get(name, ()))) == UNSEEN
        if is_unsold.any():
            of_land = each(homes[name], is_land, pl.Boolean).fill_null(False).to_numpy()
            of_a_home = each(homes[name], is_home, pl.Boolean).fill_null(True).to_numpy()
            vacant |= is_unsold & of_land & ~shown_to_be_homes(homes, name).to_numpy()
            other_use |= is_unsold & ~of_land & ~of_a_home
    return vacant & ~other_use


def too_few_land_sales(model: Model) -> Message:
    """Return the message that says why a model cannot value land."""
    count = len(model.vacant_sales or ())
    return Message(
        f"The model has {count or 'no'} usable {'sale' if count == 1 else 'sales'} of vacant lots, and needs "
        f"{LEAST_LAND_SALES} to value land.",
        fix=ADD_LAND_SALES,
        field="land",
    )


def estimate_lots(model: Model, lots: pl.DataFrame, own_sales: OwnSales = "auto") -> LotEstimate:
    """Value some vacant lots, with a model that has `land`. `lots` is the frame that `read_homes` gives."""
    land = model.land
    assert land is not None
    register = land.sales.register
    found = register.identify(lots)
    subject = subject_lots(model, _with_records(land, place(model, lots), found), own_sales)
    sites = land.sales.houses.sites(subject.frame, subject.encoded.days)
    lot = register.homes_of(found.sale)
    none = np.full(len(lots), -1)
    own = register.own_sales(lots, found) if own_sales in ("auto", "ignore") else none
    if own_sales == "ignore":
        own = np.where(own >= 0, own, found.sale)
    counted = lot if own_sales in ("auto", "use") else none
    values = land.values(sites, counted, own, ignored=lot if own_sales == "ignore" else none)
    resold = (land.sales.lot[values.neighbours] == counted[:, None]).any(axis=1)
    marks = {Flag(FlagKind.VACANT_LOT): np.ones(len(lots), dtype=bool), **own_sale_marks(own >= 0, resold)}

    core = Lots(sites, lot, values, land.spreads(sites, values, own), marks)
    of_the_site = LotEstimate(subject, core, land.intervals).allowing_for(model, OF_A_SITE)
    # Land moves further than the houses on it do, so any doubt about a place or a date counts for more.
    leverage = max(land.trend.leverage, 1)
    allowances = {
        name: replace(one, shift=leverage * one.shift, variance=leverage**2 * one.variance)
        for name, one in of_the_site.allowances.items()
    }
    allowances["an unknown or unusual lot area"] = Allowance(
        variance=land.area_variance(sites), marks=area_marks(land, sites)
    )
    return replace(of_the_site, allowances=allowances)


def _with_records(land: Land, lots: pl.DataFrame, found: Identities) -> pl.DataFrame:
    """Return the lots, with the place and the area that each lacks taken from its last sale as a lot."""
    has_record = pl.Series(found.is_named)
    recorded = land.sales.register.sales[np.maximum(found.sale, 0)]
    return lots.with_columns(
        cells.zip_with(has_record & lots[cells.name].is_null() & ~withheld(lots, cells.name), lots[cells.name])
        for cells in recorded
        if cells.name in FEATURE_ROLES
    )


def area_marks(land: Land, sites: Sites) -> Marks:
    """Flag the lots whose area is unknown, or unlike that of any lot that sold vacant."""
    return {
        Flag(FlagKind.MISSING, "lot_area"): ~sites.has_area & land.sales.sites.has_area.any(),
        Flag(FlagKind.UNLIKE_VACANT_LOTS): land.area_excess(sites) > 0,
    }
