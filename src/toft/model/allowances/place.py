"""Allowances for a home's place: one that is not known exactly, or in which no home has sold."""

import numpy as np
import polars as pl

from toft.model.estimates import Allowance, BaseEstimate
from toft.model.flags import Flag, FlagKind
from toft.model.model import Model
from toft.model.places import VILLAGE
from toft.sales.addresses import PLACED_BY


def no_exact_place(model: Model, estimate: BaseEstimate) -> Allowance:
    """Move a home that has no point towards the adjusted prices of like homes anywhere in its named place.

    The core's comps are those nearest to the middle of the place, where the home is no likelier to be than elsewhere.
    A point that was found from an address needs only a flag, since the kriging allows for its error.
    """
    subject = estimate.subject
    completion = subject.completion
    places = model.encoder.places
    ways = subject.known.get_column(PLACED_BY, default=pl.Series(dtype=pl.String))
    used = ways.drop_nulls().unique(maintain_order=True) if ways.count() else ()
    marks = {Flag(FlagKind.PLACED, words=way): ways.eq_missing(way).to_numpy() for way in used}
    remedies = {}
    if places.has_coordinates:
        marks[Flag(FlagKind.NO_COORDINATES)] = ~subject.has_point
        of_the_spot = completion.direct_variance - completion.variance - model.level.noise
        remedies["its exact place"] = np.sqrt(np.maximum(of_the_spot, 0))
    if places.has_coordinates or places.levels:
        marks[Flag(FlagKind.UNKNOWN_PLACE)] = ~subject.has_point & ~subject.has_place_name
    beyond_the_noise = np.maximum(completion.direct_variance - model.level.noise, 0)
    return Allowance(
        shift=completion.direct_share * (completion.direct_value - estimate.core.log_value - estimate.shift),
        variance=completion.direct_share * beyond_the_noise,
        marks=marks,
        remedies=remedies,
    )


def place_without_sales(model: Model, estimate: BaseEstimate) -> Allowance:
    """Allow for the unknown worth of a place that is far from the sales or new to them. Refuse one beyond reach."""
    subject = estimate.subject
    placement = subject.encoded.placement
    places = model.encoder.places
    marks = {
        Flag(FlagKind.OUTSIDE_THE_MARKET): placement.gap > model.level.edge,
        Flag(FlagKind.FAR_FROM_ANY_SALE): subject.has_point & (placement.places[:, VILLAGE] < 0),
    }
    for name in places.levels:
        if name in subject.known:
            marks[Flag(FlagKind.UNSEEN, name)] = placement.names[name] == -1
    return Allowance(
        variance=(1 - subject.completion.direct_share) * model.level.unplaced_variance(subject.encoded), marks=marks
    )
