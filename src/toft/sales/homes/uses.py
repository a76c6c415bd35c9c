"""Which rows of a table of homes are not homes, such as the shops, hospitals and common areas on a roll."""

import polars as pl

from toft.sales.as_arrays import UNSEEN, codes
from toft.sales.homes.given import not_given
from toft.sales.homes.matching import known_levels, type_columns
from toft.sales.parse import each, label_key, names_a_kind, repeated
from toft.sales.parse import vocabulary as names
from toft.sales.schema import Schema

_HOME_FACTS = ("living_area", "beds", "baths")
_TIMES_THE_LARGEST = 2
"""A building with no bedrooms and this many times the area of a very large home is a block, a store or the like."""


def not_homes(homes: pl.DataFrame, schema: Schema) -> pl.Series:
    """Mark the rows whose type no sale had, and which its name, their facts or the sales show not to be homes.

    The name decides unless the row has a home's area and bedrooms. A type of any name is no home if the row has none
    of a home's facts, or if the sales of that type were set aside for theirs.
    """
    found = repeated(False, len(homes), pl.Boolean)
    levels = known_levels(schema)
    types = type_columns(schema)
    for name in (name for name in dict.fromkeys([*types, *levels]) if name in homes):
        if schema.extras.get(name) == "tokens" or (name not in levels and "living_area" not in schema.roles):
            continue  # without areas, the sales may be of land
        unsold = pl.Series(codes(homes[name], tuple(levels.get(name, ()))) == UNSEEN)
        # The sales cannot show that a code is one of types if they are all of homes.
        if not (unsold.any() and (name in types or names.says_nothing(name))):
            continue
        unlike, is_known = _unlike_a_home(homes, schema)
        if name not in types:
            found |= unsold & unlike & is_known
            continue
        by_name = each(homes[name], names.is_home, pl.Boolean)
        refused = set(map(label_key, schema.refused_labels.get(schema.roles.get(name, name), ())))
        is_refused = each(homes[name], label_key, pl.String).is_in(refused)
        is_named_otherwise = by_name.eq_missing(False) & ~shown_to_be_homes(homes, name)
        # A plain `Duplex` is believed. A name such as `Residential Common Area` is too, if there is nothing to compare.
        is_plain = each(homes[name], names_a_kind, pl.Boolean)
        is_believed = by_name.eq_missing(True) & (is_plain | ~is_known | (name not in levels))
        found |= unsold & (is_refused | is_named_otherwise | (unlike & ~is_believed))
    return found


def shown_to_be_homes(homes: pl.DataFrame, column: str) -> pl.Series:
    """Mark the rows that have a living area and bedrooms, under a type such as `Owned Lot` whose name leaves room."""
    if not {"living_area", "beds"} <= set(homes.columns):
        return pl.repeat(False, len(homes), eager=True)
    is_final = each(homes[column], lambda label: names.says(label, "never_home") or names_a_kind(label), pl.Boolean)
    return (~is_final & (homes["beds"] > 0) & homes["living_area"].is_not_null()).fill_null(False)


def _unlike_a_home(homes: pl.DataFrame, schema: Schema) -> tuple[pl.Series, pl.Series]:
    """Mark the rows that have none of a home's facts or are far too large, and the rows for which any was given."""
    nothing = pl.repeat(False, len(homes), eager=True)
    facts = [name for name in _HOME_FACTS if name in schema.roles and name in homes]
    if not facts:
        return nothing, nothing
    is_bare = homes.select(~pl.any_horizontal((pl.col(facts) > 0).fill_null(False))).to_series()
    is_known = ~pl.select(pl.all_horizontal(not_given(homes, name) for name in facts)).to_series()
    if not {"living_area", "beds"} <= set(facts) or not schema.usual_areas:
        return is_bare, is_known
    is_huge = (homes["living_area"] > _TIMES_THE_LARGEST * schema.usual_areas[-1]).fill_null(False)
    return is_bare | (is_huge & (homes["beds"].fill_null(0) == 0) & ~not_given(homes, "beds")), is_known
