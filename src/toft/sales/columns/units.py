"""The units of a file's areas and coordinates: as stated, or else as the values show."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import polars as pl

from toft.messages import Choice, Message, Option, ToftError
from toft.sales.columns.coordinates import (
    LENGTH_UNITS,
    MOST_DEGREES,
    check_is_needed,
    unit_by_spacing,
    web_mercator_scale,
)
from toft.sales.columns.typed_facts import Facts
from toft.sales.columns.unit_columns import usual_units
from toft.sales.parse import LARGE_UNITS, SQUARE_METRES, each, numbers, sample
from toft.sales.parse import vocabulary as names
from toft.sales.schema import UNIT_NAMES

AreaUnit = Literal["sqft", "sqm"]

_STUDIO = 35.0
_EACH_BEDROOM = 28.0
_FLAT = 75.0
_ANY_HOME = 110.0
"""These four are round figures for the usual home, in square metres, between European and North American sizes."""
_PLAUSIBLE = 2.5
"""A market's median home is within this factor of the usual one. The units differ 10.8 times, which leaves a band
between them where neither is plausible."""
_PLAUSIBLE_IF_VAGUE = 1.6
"""This tighter factor holds for square feet under a header that may mean the lot, as 600 may be a lot in square
metres."""
_LEAST_TO_ASK = 5
"""Fewer homes than this may all be odd ones."""
_LEAST_SMALL_LOT = {"sqft": 200.0, "sqm": 15.0}
"""In a column that mixes units, a smaller lot than this is in acres or hectares."""
_FRACTIONAL_SHARE = 0.02
"""A column of lots mixes units if more than this share are small fractions."""
_NAME_THE_SYSTEM = ("For maps with streets, name their system, as in ", Option("crs", "EPSG:2285"), ".")


@dataclass(frozen=True)
class _Sizes:
    """The `median` of `count` living areas as they are written, beside the square metres that are `usual` for such
    homes.

    `such_homes` describes them in a message, as in "3-bedroom homes".
    """

    median: float
    count: int
    usual: float
    such_homes: str
    may_be_lots: bool

    def factor_off(self, unit: AreaUnit) -> float:
        ratio = self.median * SQUARE_METRES[unit] / self.usual
        return max(ratio, 1 / ratio)

    @property
    def likelier(self) -> AreaUnit:
        return "sqm" if self.factor_off("sqm") < self.factor_off("sqft") else "sqft"

    @property
    def in_doubt(self) -> bool:
        """Whether the homes are too large in square metres, and too small in square feet."""
        between = self.median * SQUARE_METRES["sqft"] < self.usual < self.median
        plausible = _PLAUSIBLE_IF_VAGUE if self.may_be_lots and self.likelier == "sqft" else _PLAUSIBLE
        return between and self.factor_off(self.likelier) > plausible


def with_units(facts: Facts) -> Facts:
    """Return the same reader, with the units of its areas and coordinates decided and put in its schema."""
    areas = {role: facts.found[role] for role in ("living_area", "lot_area") if role in facts.found}
    facts = replace(facts, schema=replace(facts.schema, units=usual_units(areas, facts.cells)))
    facts = replace(facts, schema=replace(facts.schema, area_unit=_area_unit(facts)))
    facts = replace(facts, schema=replace(facts.schema, large_lots_below=_large_lots_below(facts)))
    return replace(facts, schema=replace(facts.schema, plane=_plane(facts)))


def _system(unit: str) -> AreaUnit:
    return "sqm" if unit in ("sqm", "tsubo", "hectares") else "sqft"


def _stated(facts: Facts, role: str) -> AreaUnit | None:
    """Return "sqft" or "sqm" if a role's header, its column of units or its cells state a unit, or else None."""
    unit = facts.schema.units.get(role) or facts.stated_unit(role)
    if not unit:
        in_cells = map(names.area_unit, sample(facts.cells[facts.found[role]]).head(20))
        unit = next(filter(None, in_cells), None)
    return _system(unit) if unit else None


def _stated_elsewhere(facts: Facts) -> AreaUnit | None:
    """Return "sqft" or "sqm" if all the headers that state a unit of area agree on one system, or else None."""
    systems = {_system(unit) for header in facts.cells if (unit := names.area_unit(header))}
    return systems.pop() if len(systems) == 1 else None


def _sizes(facts: Facts) -> _Sizes | None:
    """Compare the living areas with the size that their bedrooms, or else their property type, would suggest."""
    areas = facts.amounts("living_area")
    known = areas > 0
    if not known.any():
        return None
    may_be_lots = "lot_area" not in facts.found and names.is_named(facts.found["living_area"], "any_area")
    sizes = _Sizes(float(np.median(areas[known])), int(known.sum()), _ANY_HOME, "homes", may_be_lots)
    if "beds" in facts.found:
        beds = facts.amounts("beds")[known]
        if np.mean(beds > 0) > 0.5:  # or else 0 may stand for unknown
            usual_beds = float(np.nanmedian(beds))
            usual = _STUDIO + _EACH_BEDROOM * usual_beds
            return replace(sizes, usual=usual, such_homes=f"{usual_beds:g}-bedroom homes")
    if "property_type" in facts.found:
        types = facts.cells[facts.found["property_type"]]
        flats = each(types, lambda label: names.says(label, "flat"), pl.Boolean).sum()
        if 2 * flats > len(types):
            return replace(sizes, usual=_FLAT, such_homes="flats")
    return sizes


def _area_unit(facts: Facts) -> AreaUnit:
    if facts.options.area_unit:
        return facts.options.area_unit
    if "living_area" in facts.found:
        if stated := _stated(facts, "living_area"):
            return stated
        if sizes := _sizes(facts):
            return (_stated_elsewhere(facts) if sizes.in_doubt else None) or sizes.likelier
    return (_stated(facts, "lot_area") if "lot_area" in facts.found else None) or "sqft"


def _guessed_area_unit(facts: Facts) -> list[str]:
    """Return a note if the unit of the living area was guessed. If either unit could be right, ask the user."""
    if facts.options.area_unit or "living_area" not in facts.found or _stated(facts, "living_area"):
        return []
    sizes = _sizes(facts)
    if sizes is None:
        return []
    header = facts.found["living_area"]
    median = f"{sizes.median:,.0f}"
    if sizes.in_doubt and sizes.count >= _LEAST_TO_ASK and not _stated_elsewhere(facts):
        lots = Choice(Option("column", {"lot_area": header}), "it is the size of the lot")
        raise ToftError(
            f"`{header}` could be in square feet or square metres: its median is {median}.",
            choices=[
                Choice(Option("area_unit", "sqft"), f"very small {sizes.such_homes}"),
                Choice(Option("area_unit", "sqm"), f"very large {sizes.such_homes}"),
                *([lots] if sizes.may_be_lots else []),
            ],
            field="area_unit",
        )
    unit = facts.schema.area_unit
    return [
        Message(
            f"Areas are taken to be in {UNIT_NAMES[unit]}. `{header}` states no unit, and that is the likelier for "
            f"{sizes.such_homes} with a median of {median}.",
            fix=("If they are not, pass ", Option("area_unit", "sqft" if unit == "sqm" else "sqm"), "."),
        )
    ]


def _plane(facts: Facts) -> float:
    """Return the metres in one unit of the coordinates, or 0 if most are degrees or a `crs` converts them to degrees.

    A unit that nothing shows counts as a metre here, and `require_coordinate_unit` asks about it.
    """
    larger = np.empty(0)
    if "latitude" in facts.schema.roles:
        larger = np.maximum(*np.abs(facts.written_coordinates()))
    projected = int(np.sum(larger > MOST_DEGREES))
    in_degrees = int(np.sum((larger > 0) & (larger <= MOST_DEGREES)))
    if facts.options.crs:
        check_is_needed(facts.options.crs, projected, in_degrees)
        return 0.0
    return (shown_coordinate_unit(facts) or 1.0) if projected > in_degrees else 0.0


def shown_coordinate_unit(facts: Facts) -> float | None:
    """Return the metres in one unit of projected coordinates, if an option, a header or the values show it."""
    if facts.options.coordinate_unit:
        return LENGTH_UNITS[facts.options.coordinate_unit]
    north, east = facts.written_coordinates()
    if scale := web_mercator_scale(north, east):
        return scale
    for unit, metres in LENGTH_UNITS.items():
        if names.is_named(facts.schema.roles["latitude"], f"in_{unit}"):
            return metres
    if facts.schema.area_unit == "sqm":  # where areas are metric, so are maps
        return 1.0
    if "lot_area" not in facts.found:
        return None
    return unit_by_spacing(north, east, facts.amounts("lot_area") * SQUARE_METRES["sqft"])


def require_coordinate_unit(facts: Facts) -> None:
    """Ask whether projected coordinates are in feet or metres, if nothing shows which."""
    if not facts.schema.plane or shown_coordinate_unit(facts):
        return
    width = max((axis.quantile(0.99) or 0) - (axis.quantile(0.01) or 0) for axis in facts.coordinates)
    raise ToftError(
        f"The coordinates in `{facts.schema.roles['longitude']}` are not degrees, and could be in feet or metres.",
        fix=_NAME_THE_SYSTEM,
        choices=[
            Choice(Option("coordinate_unit", unit), f"the market is {width * metres / 1000:,.1f} km across")
            for unit, metres in LENGTH_UNITS.items()
        ],
        field="coordinate_unit",
    )


def _large_lots_below(facts: Facts) -> float:
    """Return the figure below which a lot is taken to be in acres or hectares.

    It is 0, so that none is, unless the header says so or the column has a fair share of small fractions.
    """
    if "lot_area" not in facts.found:
        return 0.0
    least = _LEAST_SMALL_LOT[facts.schema.area_unit]
    if facts.stated_unit("lot_area") in ("acres", "hectares"):
        return least
    if "lot_area" in facts.schema.units:
        return 0.0
    lots = numbers(facts.cells[facts.found["lot_area"]], facts.schema.decimal, facts.schema.area_unit).to_numpy()
    fractions = np.sum((lots > 0) & (lots < 10) & (lots % 1 > 0))
    is_mixed = fractions > _FRACTIONAL_SHARE * np.sum(lots > 0) and np.any((lots > 0) & (lots < 1))
    return least if is_mixed else 0.0


def assumptions(facts: Facts) -> list[str]:
    """Return a note for each thing that was assumed about the file's coordinates, units and decimal mark."""
    schema = facts.schema
    options = facts.options
    notes: list[str] = []
    require_coordinate_unit(facts)
    if schema.plane:
        unit = {LENGTH_UNITS["ft"]: "feet", LENGTH_UNITS["m"]: "metres"}.get(schema.plane, "Web Mercator's units")
        notes.append(
            Message(
                f"`{schema.roles['longitude']}` and `{schema.roles['latitude']}` are not degrees, so they are used as "
                f"plane coordinates, in {unit}.",
                fix=_NAME_THE_SYSTEM,
            )
        )
    notes += _guessed_area_unit(facts)
    if schema.large_lots_below and facts.stated_unit("lot_area") not in ("acres", "hectares"):
        large = LARGE_UNITS[schema.area_unit]
        notes.append(
            f"Values of `{schema.roles['lot_area']}` below {schema.large_lots_below:g} are taken to be {large}."
        )
    prices = facts.cells[facts.found["price"]]
    if (
        prices.dtype == pl.String
        and not options.decimal
        and not numbers(few := prices.drop_nulls().head(30), None).equals(numbers(few, "."))
    ):
        notes.append(
            Message(
                f"The point in `{prices.name}` is taken to mark thousands.",
                fix=("If it is a decimal point, pass ", Option("decimal", ".")),
            )
        )
    return notes
