"""What an appraisal holds. Money is rounded as values are, and shares are fractions, so 0.1 is 10%."""

from collections.abc import Mapping
from dataclasses import InitVar, dataclass, field
from datetime import date
from typing import Any

LISTED = "listed comps"
UNADJUSTED = "differences not adjusted"
OWN_SALES = "own sales"
OTHER_SALES = "other neighbours"
PULL = "pull towards the level"
CORRECTION = "trees' correction"
RECONCILIATION = (LISTED, UNADJUSTED, OWN_SALES, OTHER_SALES, PULL, CORRECTION)


@dataclass(frozen=True)
class Comp:
    """One column of the grid.

    Attributes:
        distance: The metres from the subject, and `offset` the metres east and north of it.
        nearness: Without coordinates, the smallest named place that the comp shares with the subject.
        market_change: Its adjustment for market conditions as a share, from its `contract_date` if it has one.
        facts: What it has on each line of features. `assumed` has the model's guess where that is unknown.
        adjustments: The money on each line. With the `price`, these sum to the `adjusted_price`.
        net: The sum of the adjustments as a share of the price. `gross` is that of their sizes.
        weight: Its share in what the listed comps indicate.
        place: The name of its place, in the appraisal's `place_column`.
    """

    id: str
    address: str | None
    parcel_id: str | None
    latitude: float | None
    longitude: float | None
    distance: float | None
    offset: tuple[float, float] | None
    nearness: str | None
    sale_date: date | None
    contract_date: date | None
    market_change: float
    price: float
    facts: Mapping[str, Any]
    assumed: Mapping[str, Any]
    adjustments: Mapping[str, float]
    adjusted_price: float
    net: float
    gross: float
    weight: float
    marks: tuple[str, ...]
    place: str | None = None


@dataclass(frozen=True, kw_only=True)
class Listing(Comp):
    """A home that competes with the subject. Its `price` is its asking price, and its `status` is active or pending."""

    status: str
    days_on_market: float | None


@dataclass(frozen=True)
class OtherSale:
    """A sale that is named outside the grid: one that the user excluded, or one of the subject's own."""

    id: str
    address: str | None
    parcel_id: str | None
    sale_date: date | None
    price: float


@dataclass(frozen=True)
class OwnSale(OtherSale):
    """One of the subject's own sales. `indexed_price` is its price moved to the valuation date by the local index, and
    it is `used` if it weighs on the value.
    """

    indexed_price: float
    used: bool


@dataclass(frozen=True)
class IndexPoint:
    day: date
    level: float


@dataclass(frozen=True)
class Period:
    """The sales of one quarter, or of them all. The figures are as in `toft.Activity`, and are None where unknown."""

    period: str
    partial: bool
    sales: int
    median_price: float | None
    days_on_market: float | None
    sale_to_list: float | None
    share_over_asking: float | None


@dataclass(frozen=True)
class Conditions:
    """The activity in the subject's own market, which is the homes of its type in some `area` around it.

    Attributes:
        area: That area in words, such as "within 1 mi".
        overall: The figures of its sales over the period of the trend. `periods` has them for each quarter.
        active: How many such homes are for sale now, or None if no active listings were given.
        pending: How many are under contract, or None if no pending listings were given.
        months_of_supply: How long the active ones would take to sell at the pace of that period.
        days_listed: The median days for which the active ones have been on the market.
    """

    area: str
    overall: Period
    periods: tuple[Period, ...]
    active: int | None
    pending: int | None
    months_of_supply: float | None
    days_listed: float | None


@dataclass(frozen=True)
class Market:
    """How prices and activity have moved for homes of the subject's type and place.

    Attributes:
        index: The price index, which is 100 at the valuation date.
        trend: Its change from `start` to `end` as a share, with the interval `low` to `high`. That period is twelve
            months, if the sales cover as many.
        sales: The number of sales of the subject's type in that period.
        sales_nearby: How many of those are near it, or None if the subject has no location.
        nearby: What counts as near, in words.
        conditions: The activity in its own market.
    """

    index: tuple[IndexPoint, ...]
    start: date
    end: date
    trend: float
    low: float
    high: float
    sales: int
    sales_nearby: int | None
    nearby: str
    conditions: Conditions

    @property
    def is_clear(self) -> bool:
        """Whether the sales can tell the trend from zero."""
        return self.low > 0 or self.high < 0


@dataclass(frozen=True)
class Source:
    """The model that gave the value."""

    identity: str
    sales: int
    last_sale: date | None


@dataclass(frozen=True)
class Rate:
    """What a line adds for each `per`, both as money (`amount`) and as a share of a price (`percent`). The grid applies
    the money, unless the rate `is_share`. A user's rate has no interval.
    """

    name: str
    per: str
    amount: float
    low: float | None
    high: float | None
    percent: float
    sales: int | None
    by_user: bool = False
    is_share: bool = False


@dataclass(frozen=True)
class WhatIf:
    """What a change adds to the value, with an interval. `changes` maps each fact to its values before and after.

    `value` is that of the changed home. `clear` is false where the sales show no clear effect, and `note` then says so.
    """

    label: str
    changes: Mapping[str, tuple[Any, Any]]
    amount: float
    low: float
    high: float
    percent: float
    value: float
    note: str
    clear: bool


@dataclass(frozen=True)
class Overrides:
    """What the user overruled: sales by id, rates as written, and the money of their own lines by SALE:NAME.

    `model_value` is the value without any of it.
    """

    included: tuple[str, ...]
    excluded: tuple[str, ...]
    rates: Mapping[str, str]
    model_value: float
    adjusted: Mapping[str, float]
    excluded_sales: tuple[OtherSale, ...]


@dataclass(frozen=True, repr=False)
class Findings:
    """Everything that an appraisal found.

    Attributes:
        subject: All the facts of the home that are known.
        facts: What it has on each line of features. `assumed` has the model's guess where that is unknown.
        listed_weight: The listed comps' share of the weight of all the sales in the value.
        other_features: The features that share the line of that name.
        reconciliation: The comps' indication, and then the money of each step from it to the value.
        distance_unit: The unit in which to show distances: "mi" or "km".
        search: How the comps were found, in words.
        history: The subject's own sales.
        sale: The id of the sale that stands for the subject, if it has sold. Pass it as `sale` to keep this home.
        competition: The active and pending listings most like the subject, or None if no listings were given.
        expected_price: The price that the subject is likely to fetch, given its asking price, with its interval in
            `expected_low` and `expected_high`. These need a model whose sales had asking prices.
        chance: The chance that it sells for more than is asked.
        unclear: The lines on which some comp differs but is not adjusted, as the sales show no clear rate.
        unadjusted: The lines behind most of the reconciliation's step for differences that are not adjusted.
        place_column: The column whose names are shown on the line of location.
        labels: Plain words for the names of columns.
    """

    value: float
    low: float
    high: float
    fsd: float
    flags: str
    coverage: float
    valuation_date: date | None
    subject: Mapping[str, Any]
    facts: Mapping[str, Any]
    assumed: Mapping[str, Any]
    comps: tuple[Comp, ...]
    listed_weight: float
    other_features: tuple[str, ...]
    rates: tuple[Rate, ...]
    reconciliation: Mapping[str, float]
    what_if: tuple[WhatIf, ...]
    remarks: Mapping[str, float]  # the terms that counted most, and their shares of the price
    overrides: Overrides | None
    warnings: tuple[str, ...]
    notes: tuple[str, ...]
    decimals: int
    distance_unit: str
    model: Source
    search: str = ""
    history: tuple[OwnSale, ...] = ()
    sale: str | None = None
    market: Market | None = None
    competition: tuple[Listing, ...] | None = None
    expected_price: float | None = None
    expected_low: float | None = None
    expected_high: float | None = None
    chance: float | None = None
    unclear: tuple[str, ...] = ()
    unadjusted: tuple[str, ...] = ()
    place_column: str | None = None
    labels: Mapping[str, str] = field(default_factory=dict)
    currency: str = ""
    area_unit: str = ""
    preparer: str = ""
    preparer_notes: str = ""
    audience: str = "appraiser"

    # Two frames for the documents, which are no part of the JSON. One has the addresses and points of the model's
    # sales, to name a map's streets. The other has the sales behind the time adjustment.
    addresses: InitVar[Any] = field(default=None, kw_only=True)
    market_sales: InitVar[Any] = field(default=None, kw_only=True)
    plane: InitVar[float] = field(default=0.0, kw_only=True)  # the unit of those points, as in a `Schema`

    def __post_init__(self, addresses: Any, market_sales: Any, plane: float) -> None:
        object.__setattr__(self, "addresses", addresses)
        object.__setattr__(self, "market_sales", market_sales)
        object.__setattr__(self, "plane", plane)

    @property
    def asking_price(self) -> float | None:
        """What is asked for the subject, unless it is a sale that has closed."""
        return None if "price" in self.subject else self.subject.get("asking_price")

    @property
    def indication(self) -> float:
        """The listed comps' own indication: the weighted geometric mean of their adjusted prices."""
        return next(iter(self.reconciliation.values()))
