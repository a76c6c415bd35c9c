"""The rate behind each line of the grid, with its interval and the sales that it rests on.

The level's curves bend, and its effects are shares of a price. A grid needs one sum of money for each unit, the same
for every comp, so each curve is replaced by the straight line that fits it best over the sales that could be listed.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from toft.appraisal.differences import LOCATION, MARKET, NEGLIGIBLE, Differences, has_point, named_places
from toft.appraisal.findings import Market, Rate
from toft.appraisal.user_rates import UserRate
from toft.appraisal.wording import TOKEN_SEPARATOR, spell
from toft.model import Model
from toft.model.places import STREET, VILLAGE
from toft.numerics.arrays import Floats, Ints
from toft.numerics.money import relative_growth
from toft.numerics.normal import critical_value
from toft.sales import PLACE_ROLES, REMARKS
from toft.valuation import DAYS_A_MONTH

_UNITS = {"beds": "bedroom", "baths": "bathroom", "year_built": "year newer", REMARKS: "point", MARKET: "month"}
_NEVER_NEGATIVE = ("living_area", "lot_area", "baths")
_CLEAR_COVERAGE = 0.9  # a rate is applied if this interval leaves out zero, whatever interval is shown
_DIGITS = 3  # of a rate. It is rounded before it is applied, so a reader can check each amount
_NEXT_DOOR = 200  # metres
_MOST_TAKEN = 0.8  # of a comp's price, by its features together


@dataclass(frozen=True)
class LineRate:
    """The rate for one line, or for one level or place on a line.

    Attributes:
        units: How many units each home is from the subject. For a level, it is 1 for the homes that have it.
        share: What one unit adds, as a share of `value`. For location it is a share of each comp's own price.
        sd: The standard error of that share.
        value: The subject's value, which turns the share into money.
        clear: Whether the sales can tell the rate from zero. Only then is it applied.
        group: The level or the place that the rate is for, or None if it is for each unit of a number.
    """

    line: str
    units: Floats
    share: float
    sd: float
    value: float
    clear: bool
    group: Any

    @property
    def amount(self) -> float:
        return _rounded(self.share * self.value)


class _Contrast(NamedTuple):
    """How to measure one rate. `row`, times the regression's effects, is the rate as a share of the price.

    `units` says how many times the rate applies to each comp.
    """

    line: str
    units: Floats
    row: Floats
    group: Any = None


def _rounded(amount: float) -> float:
    return float(f"{amount:.{_DIGITS}g}")


def find_rates(differences: Differences, value: float, prices: Floats) -> list[LineRate]:
    """Find a rate for each number, and for each place or level that differs from the subject's. Unknown facts get none.

    `prices` are those of the other homes, moved to the valuation date.
    """
    contrasts = [one for line in (LOCATION, *differences.columns) for one in _contrasts(differences, line)]
    design = differences.design
    found = design.contrast(np.array([one.row for one in contrasts]).reshape(len(contrasts), len(design.columns)))
    intervals = found.intervals(_CLEAR_COVERAGE)
    rates = []
    for one, share, low, high, sd in zip(contrasts, *intervals, found.sds, strict=True):
        clear = low > 0 or (high < 0 and one.line not in _NEVER_NEGATIVE)
        rates.append(LineRate(one.line, one.units, _rounded(share), float(sd), value, bool(clear), one.group))
    return _leaving_every_price_positive(rates, prices)


def at_the_same_rates(rates: Sequence[LineRate], earlier: Sequence[LineRate]) -> list[LineRate]:
    """Return the rates for some more homes, with the `earlier` homes' rate wherever those had one for the same
    thing.
    """
    known = {(rate.line, rate.group): rate for rate in earlier}
    return [replace(known.get((rate.line, rate.group), rate), units=rate.units) for rate in rates]


def _leaving_every_price_positive(rates: list[LineRate], prices: Floats) -> list[LineRate]:
    """Scale the rates in money down, if at the subject's value they would take nearly all of a very cheap
    comp's price.
    """
    applied = [rate for rate in rates if rate.clear]
    placed = prices * (1 + sum(rate.units * rate.share for rate in applied if rate.line == LOCATION))
    taken = -sum(rate.units * rate.amount for rate in applied if rate.line != LOCATION) / placed
    scale = _MOST_TAKEN / np.max(taken, initial=_MOST_TAKEN)
    return [rate if rate.line == LOCATION else replace(rate, value=rate.value * scale) for rate in rates]


def _contrasts(differences: Differences, line: str) -> list[_Contrast]:
    """Return the contrasts of one line: the best straight line through a number, or the mean for each level or
    place.
    """
    rows = differences.contrast_rows(line)[1:]
    logs = differences.logs[line]
    # From log points to a share: of the comp's price for location, and of the subject's value for a feature.
    rows = rows * relative_growth(logs if line == LOCATION else -logs)[:, None]
    quantities = differences.quantities(line)
    if quantities is not None:
        units = np.nan_to_num(quantities[0] - quantities[1:])
        return [_Contrast(line, units, units @ rows / (units @ units))] if units.any() else []
    subject, *groups = _groups(differences, line)
    if subject is None:
        return []
    contrasts = []
    for group in dict.fromkeys(group for group in groups if group not in (None, subject)):
        members = np.array([one == group for one in groups])
        if np.abs(logs[members]).max() > NEGLIGIBLE:
            contrasts.append(_Contrast(line, members.astype(float), rows[members].mean(axis=0), group))
    return contrasts


def _groups(differences: Differences, line: str) -> list:
    """Return each home's group on a line of names, or None if it is unknown. The homes of one group share a rate.

    For location, a group is a village together with the names of its places. A village's border is no line on the
    ground, so a home next door counts as in the subject's. A subject with no point may be anywhere in the finest place
    that it names, so that whole place is its group.
    """
    if line != LOCATION:
        return differences.facts(line)
    homes = differences.homes
    if not has_point(differences.model, homes):
        places = [name for name in named_places(differences.model, homes) if name != STREET]
        return differences.model.encoder.places.names_of(homes)[places[0]].to_list() if places else [None] * len(homes)
    placement = differences.encoded.placement
    names = [codes for name, codes in placement.names.items() if name in PLACE_ROLES]
    metres = np.hypot(*(placement.points - placement.points[0]).T)
    is_next_door = metres <= _NEXT_DOOR
    villages = np.where(is_next_door, placement.places[0, VILLAGE], placement.places[:, VILLAGE])
    return list(map(tuple, np.column_stack([villages, *names]).tolist()))


def in_use(
    rates: Sequence[LineRate], differences: Differences, listed: Ints, user_rates: Sequence[UserRate]
) -> list[LineRate]:
    """Return the rates on which some `listed` comp differs from the subject, and that the user has not overruled."""

    def is_overruled(rate: LineRate) -> bool:
        theirs = (own for own in user_rates if own.line == rate.line)
        return any(own.level is None or own.units(differences) @ rate.units != 0 for own in theirs)

    return [rate for rate in rates if rate.units[listed].any() and not is_overruled(rate)]


def shown_rate(rate: LineRate, differences: Differences, listed: Ints, coverage: float) -> Rate:
    """Return one of the model's rates as the appraisal shows it, with its interval and its count of sales."""
    margin = critical_value(coverage) * rate.sd
    per, sales = _basis(rate, differences, listed)
    ends = ((rate.share - margin) * rate.value, (rate.share + margin) * rate.value)
    low, high = allowing_for_limits(differences.model, *ends)
    return Rate(rate.line, per, rate.amount, low, high, rate.share, sales, is_share=rate.line == LOCATION)


def _basis(rate: LineRate, differences: Differences, listed: Ints) -> tuple[str, int]:
    """Return what a rate is for, such as "per bedroom", and the number of sales behind it."""
    model = differences.model
    quantities = differences.quantities(rate.line)
    if quantities is not None:
        span = (np.nanmin(quantities), np.nanmax(quantities))
        return _per_unit(differences, rate.line), _sales_on_rungs(model, differences.columns[rate.line], *span)
    home = 1 + int(rate.units.argmax())  # the subject is the first of the homes
    numbers = np.flatnonzero(rate.units[listed]) + 1
    which = f"{'comps' if len(numbers) > 1 else 'comp'} {', '.join(map(str, numbers))} → subject"
    if rate.line == LOCATION:
        villages = np.unique(differences.encoded.placement.places[[0, home], VILLAGE])
        return which, int(model.village_sales[villages[villages >= 0]].sum())
    facts = differences.facts(rate.line)
    sales = min(_sales_with(model, differences.columns[rate.line], fact) for fact in (facts[home], facts[0]))
    return f"{spell(facts[home])} → {spell(facts[0])}", sales


def monthly_rate(market: Market, value: float) -> Rate:
    """Return the market's trend as a rate for each month. It is only a summary, since each comp is adjusted by the
    index.
    """
    months = (market.end - market.start).days / DAYS_A_MONTH
    share, low, high = np.expm1(np.log1p([market.trend, market.low, market.high]) / months).tolist()
    return Rate(MARKET, "per month", share * value, low * value, high * value, share, market.sales, is_share=True)


def users_rate(rate: UserRate, differences: Differences, value: float) -> Rate:
    """Return one of the user's rates as the appraisal shows it."""
    if rate.level:
        per = f"{rate.level} → {spell(differences.facts(rate.line)[0])}"
    elif differences.quantities(rate.line) is not None:
        per = _per_unit(differences, rate.line)
    else:
        per = "any"
    share = rate.amount if rate.is_share else rate.amount / value
    amount = share * value if rate.is_share else rate.amount
    return Rate(
        rate.line, per, amount, low=None, high=None, percent=share, sales=None, by_user=True, is_share=rate.is_share
    )


def _per_unit(differences: Differences, line: str) -> str:
    if line in ("living_area", "lot_area"):
        return f"per {differences.model.schema.area_symbol}"
    return f"per {_UNITS.get(line, 'unit')}"


def _sales_on_rungs(model: Model, column: str, least: float, most: float) -> int:
    """Count the sales behind the rate of a numeric fact: those in the bands that span `least` to `most`.

    If no sale lies between the two ends, it is the count at the end that has fewer.
    """
    ladders = (one for one in model.encoder.ladders if one.rule.column == column and not one.rule.per)
    cuts = next((ladder.cuts for ladder in ladders), np.empty(0))
    low = cuts[cuts <= least].max(initial=-np.inf)
    high = cuts[cuts >= most].min(initial=np.inf)
    facts = _cells(model.sales, column).to_numpy()
    at_the_ends = [int(np.count_nonzero(facts == end)) for end in (low, high)]
    in_the_span = int(np.count_nonzero((facts >= low) & (facts <= high)))
    return in_the_span if in_the_span > sum(at_the_ends) else min(at_the_ends)


def _sales_with(model: Model, column: str, fact: float | str) -> int:
    """Count the sales that have a fact.

    For a list of tokens joined by commas, count those that have its rarest token.
    """
    cells = _cells(model.sales, column)
    if isinstance(fact, str) and cells.dtype == pl.List:
        return min(int(cells.list.contains(token).sum()) for token in fact.split(TOKEN_SEPARATOR))
    return int((cells == fact).sum())


def _cells(sales: pl.DataFrame, column: str) -> pl.Series:
    """Return a column of the sales. Age at sale is not one, and is worked out here."""
    if column in sales:
        return sales[column]
    return (sales["sale_date"].dt.year() - sales["year_built"]).clip(0)


def allowing_for_limits(model: Model, low: float, high: float) -> tuple[float, float]:
    """Stretch the interval of a rate or a what-if away from zero, if the sales' prices have a cap or a floor."""
    kept = model.encoder.price_limits.slope_kept
    return min(low, low / kept), max(high, high / kept)
