"""What the columns of a file mean. A model stores this, and reads homes by it."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any, Literal

from toft.messages import unknown
from toft.options import PLACE_ROLES as PLACE_ROLES
from toft.options import DateOrder
from toft.sales.parse import key, label_key

Kind = Literal["number", "category", "tokens"]

NUMBER_ROLES = ("living_area", "lot_area", "beds", "baths", "year_built")
FEATURE_ROLES = ("latitude", "longitude", *NUMBER_ROLES, "property_type", *PLACE_ROLES)
MONEY_ROLES = ("price", "asking_price", "original_price", "concessions")
OF_THE_LISTING = ("asking_price", "original_price", "list_date", "days_on_market")
"""The last and the first asking price, and how long the home was for sale. None of these ever moves a value."""
ROLES = (
    *("price", "sale_date", "parcel_id", "address", *FEATURE_ROLES),
    *("status", "concessions", "contract_date", "deed", "remarks", "valuation_date", *OF_THE_LISTING),
)
OF_THE_SALE = ("price", "sale_date", "contract_date", "concessions", "status", "deed", "remarks", *OF_THE_LISTING)
"""The roles that belong to one sale or listing, and not to the home for good."""
REMARKS = "remarks"
REMARKS_SCORE = "remarks (score)"
"""A model keeps no text of remarks. This column of its sales holds what their words were worth."""
IN_ADDRESS = {"city": "town_in_address", "postal_code": "postal_code_in_address"}
"""For each place that can be taken from the end of an address, the key under which that column of addresses is kept."""
PARTS = {
    **{role: (part,) for role, part in IN_ADDRESS.items()},
    "baths": ("full_baths", "three_quarter_baths", "half_baths", "quarter_baths"),
    "address": ("house_number", "house_letter", "street_prefix", "street_name", "street_type", "street_direction"),
    "sale_date": ("sale_year", "sale_month", "sale_day"),
    "latitude": ("point",),
    "longitude": ("point",),
}
"""The columns from which a role can be put together. The first is needed."""

HELPERS = (
    *PARTS["baths"],
    *PARTS["address"],
    *IN_ADDRESS.values(),
    *PARTS["sale_date"],
    "point",
    "unit",
    "rent",
)
"""The reader looks for these columns too, though they are only parts of a role, or help to read one."""
UNIT_NAMES = {"sqft": "square feet", "sqm": "square metres"}


@dataclass(frozen=True)
class Schema:
    """What the columns of a file of sales mean.

    `roles` maps a role to its original header. `extras` maps each other feature's original header to its kind.

    In a frame of sales or homes, roles go by their role names and extras by their original headers. Numbers are
    Float64, dates Date, categories and places String, and tokens List(String). Unknown is null.

    `living_area` and `lot_area` are both in `area_unit`. `plane` is 0 if coordinates are degrees. Otherwise
    `longitude` and `latitude` hold an easting and a northing, and `plane` is the metres in one unit of them.

    The rest is what the reader needs to read homes as it read the sales. `parts` has the headers of split baths and
    dates. A lot below `large_lots_below` is in acres, or in hectares where areas are metric. `levels` has the spelling
    of each category, place and token. In the `zero_unknown` extras, 0 is no value. `constants` has the text of each
    column that was left out for being the same in every sale, and `usual_areas` a very small, the median and a very
    large living area. `units` has the commonest unit of each fact whose unit another column states.
    `refused_labels` has, by header, the property types and codes whose facts or prices got their sales set aside.
    """

    roles: Mapping[str, str]
    extras: Mapping[str, Kind]
    area_unit: Literal["sqft", "sqm"] = "sqft"
    plane: float = 0.0
    crs: str | None = None
    date_order: DateOrder | None = None
    decimal: str = "."
    parts: Mapping[str, str] = field(default_factory=dict)
    large_lots_below: float = 0.0
    levels: Mapping[str, list[str]] = field(default_factory=dict)
    zero_unknown: Sequence[str] = field(default_factory=list)
    constants: Mapping[str, str] = field(default_factory=dict)
    usual_areas: Sequence[float] = field(default_factory=list)
    units: Mapping[str, str] = field(default_factory=dict)
    currency: str = ""  # the symbol or code that the prices showed
    context: Sequence[str] = field(default_factory=list)  # the tables and shapes of `join` and `near`, each as JSON
    refused_labels: Mapping[str, list[str]] = field(default_factory=dict)

    @property
    def features(self) -> list[str]:
        """The original headers of the columns that describe a home."""
        headers: list[str] = []
        for role in (role for role in FEATURE_ROLES if role in self.roles):
            parts = () if role in IN_ADDRESS else PARTS.get(role, ())
            headers += [self.parts[part] for part in parts if part in self.parts] or [self.roles[role]]
        return list(dict.fromkeys([*headers, *self.extras]))

    def column(self, name: str) -> str | None:
        """Return the column of a frame that `name` means, or None.

        It may be a role or an original header, in any case.
        """
        known = {header: role for role, header in self.roles.items()} | {
            own: own for own in (*self.roles, *self.extras)
        }
        return known.get(name) or next((own for header, own in known.items() if key(header) == key(name)), None)

    def require(self, name: str) -> str:
        """Return the column that a role or a header means, as `column` does, but raise an error if there is none."""
        if (column := self.column(name)) is None:
            raise unknown("column in use named", name, [*self.roles, *self.extras])
        return column

    @property
    def feature_columns(self) -> list[str]:
        """The columns of a frame that describe a home."""
        return [*(role for role in self.roles if role in FEATURE_ROLES), *self.extras]

    @property
    def own_facts(self) -> list[str]:
        """The columns that describe a home itself, and not where it is."""
        return [*(role for role in (*NUMBER_ROLES, "property_type") if role in self.roles), *self.extras]

    @property
    def area_symbol(self) -> str:
        return "sq ft" if self.area_unit == "sqft" else "m²"

    @cached_property
    def spellings(self) -> dict[str, dict[str, str]]:
        """For each column in `levels`, a map from each level's `label_key` to its spelling."""
        return {name: {label_key(level): level for level in levels} for name, levels in self.levels.items()}

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)
