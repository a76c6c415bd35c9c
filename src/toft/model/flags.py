"""What a user should know about a value, and when there can be none."""

import numpy as np
import polars as pl

from toft.model.encoder import Encoded, Encoder
from toft.model.hierarchy import VILLAGE
from toft.numerics.arrays import Bools, Ints
from toft.sales.valued import joined_flags

_OUT_OF_RANGE = 0.3  # scores beyond the range of the sales


def raise_flags(encoder: Encoder, homes: pl.DataFrame, encoded: Encoded, own: Ints) -> tuple[list[str], Bools]:
    """Each home's flags, joined by semicolons, and whether it can be valued at all."""
    places, placement, facts = encoder.places, encoded.placement, encoded.numbers
    located = np.zeros(len(homes), dtype=bool)
    if places.has_coordinates:
        located = (homes["latitude"].is_not_null() & homes["longitude"].is_not_null()).to_numpy()
    named = np.any([np.zeros_like(located), *(codes >= 0 for codes in placement.names.values())], axis=0)
    named |= placement.places[:, VILLAGE] >= 0 if places.levels else False
    blank = ~located & facts.missing.all(axis=1)
    if blank.any():
        kinds = [category.name for category in encoder.categories if category.name not in places.levels]
        blank &= ~_any_given(homes, kinds) & ~(named & _any_given(homes, [*places.levels, "address"]))
    blank &= bool(places.has_coordinates or places.levels or encoder.categories or encoder.facts.names)
    outside = placement.gap > places.far

    flags = {"no usable fact": blank, "outside the market": outside}
    valued = ~(blank | outside)
    notes = {
        "far from any sale": located & (placement.places[:, VILLAGE] < 0),
        "no coordinates": ~located & places.has_coordinates,
        "unknown place": ~located & ~named & bool(places.has_coordinates or places.levels),
        "more than a year past the last sale": encoded.years > 1,
        "before the first sale": encoded.years < -encoder.calendar.span - 0.1 if encoder.calendar else False,
    }
    for column, name in enumerate(encoder.facts.names):
        notes[f"{name} outside the market's range"] = facts.excess[:, column] > _OUT_OF_RANGE
    if "living_area" in encoder.facts.names:
        notes["no living_area"] = facts.missing[:, encoder.facts.names.index("living_area")]
    for category in encoder.categories:
        if category.complete and category.name not in places.levels:
            notes[f"unseen {category.name}"] = category.unseen(encoded.levels[category.name]) > 0
    for name in (name for name in places.levels if name in homes):
        notes[f"unseen {name}"] = placement.names[name] == -1
    notes["valued without its own sale"] = own >= 0
    flags |= {text: marked & valued for text, marked in notes.items()}

    return joined_flags(flags, len(homes)), valued


def _any_given(homes: pl.DataFrame, names: list[str]) -> Bools:
    given = [homes[name].is_not_null().to_numpy() for name in names if name in homes]
    return np.any([np.zeros(len(homes), dtype=bool), *given], axis=0)
