"""An appraisal as tables. The terminal, the page and the workbook all lay out the one grid made here."""

import math
import re
import textwrap
from collections.abc import Iterator, Sequence
from datetime import date
from string import ascii_uppercase
from typing import Any, Literal, NamedTuple

from toft.appraisal import findings, wording
from toft.appraisal.differences import LOCATION, MARKET, OTHERS
from toft.appraisal.findings import Comp, Conditions, Findings, Listing, Market, Rate
from toft.appraisal.what_if import TOGETHER
from toft.appraisal.wording import change_label, in_currency, interval_label, money_spec, plain, spell
from toft.labels import label, label_in_sentence
from toft.model import SEPARATOR, Flag, FlagKind
from toft.sales import MONEY_ROLES
from toft.tables import Table, cell
from toft.valuation import METRES

# The labels of the grid's rows that are not adjustments.
PRICE = "Sale price"
ADJUSTED = "Adjusted price"
NET = "Net adjustment"
GROSS = "Gross adjustment"
WEIGHT = "Weight"

COMPETITION = "The competition"
FSD = "Standard error (FSD)"
KIND = "Estimate of market value"
LIMITS = (
    "This is a statistical estimate from recorded sales, and not an appraisal by a licensed appraiser. It rests on the "
    "facts shown, and on no inspection."
)
ASSOCIATION = (
    "These are associations: how much more such homes sell for here. Each is the value of the changed home, less "
    "its value now. The work itself may add more or less."
)
STEPS = {
    findings.LISTED: ("Indicated by the comps", "The weighted geometric mean of the adjusted prices"),
    findings.UNADJUSTED: ("Differences not adjusted", "Unknown facts, and effects too slight or uneven for a rate"),
    findings.OWN_SALES: ("The subject's own sales", "How it sold against homes like it"),
    findings.OTHER_SALES: ("Other similar sales", "What the sales that are not listed add"),
    findings.PULL: ("The wider market", "A few sales can mislead, so all the others keep a say"),
    findings.CORRECTION: ("Features in combination", "What this mix of facts sells for, beyond the sum of the rates"),
}
"""The label and the meaning of each key of the reconciliation."""
_OWN_SALE_FLAGS = (
    Flag(FlagKind.PLACED, words="its own sale").text,
    Flag(FlagKind.FROM_ITS_RECORD).text,
    Flag(FlagKind.OWN_SALE_USED).text,
)
_OF_THE_READING = re.compile(
    "|".join(
        Flag(FlagKind[kind], ".+", ".+").text
        for kind in ("PLACED", "READ_AS", "FROM_ITS_RECORD", "PARTS_SCALED", "NO_COORDINATES", "VACANT_LOT")
    )
    + "|valued with.* sale"
)
_SLIGHT_WEIGHT = 0.1  # of the model's weight on single sales, under which a reader is told why
_SLIGHT_GAP = 0.005  # between an asking price and the value, which would be shown as 0%
_LONGEST_FACT = 120  # characters
_DAYS_OF_A_YEAR = 360  # a trend over at least this many is called a year's


class GridLine(NamedTuple):
    """One row of the grid. `values` has an item for each comp, in the format `spec`. A row of adjustments may also have
    each comp's fact, as text, in `facts`.
    """

    label: str
    kind: Literal["about", "price", "adjustment", "total", "summary"]
    subject: str
    values: list[Any]
    spec: str = ""
    facts: list[str] | None = None


def title(appraisal: Findings) -> str:
    subject = appraisal.subject
    if "address" in subject:
        address = subject["address"]
        city = subject.get("city", "")
        return address if city.casefold() in address.partition(",")[2].casefold() else f"{address}, {city}"
    if "parcel_id" in subject:
        return f"Parcel {subject['parcel_id']}"
    if "latitude" in subject:
        return f"A home at {subject['latitude']:.10g}, {subject['longitude']:.10g}"
    places = [subject[name] for name in ("neighborhood", "city", "postal_code") if name in subject]
    return f"A home in {', '.join(places)}" if places else "A home"


def headline(appraisal: Findings, rounded: bool = False) -> dict[str, str]:
    def money(amount: float) -> str:
        return in_currency(appraisal, wording.rounded(appraisal, amount) if rounded else amount)

    facts = {
        "Value": money(appraisal.value),
        interval_label(appraisal): f"{money(appraisal.low)} to {money(appraisal.high)}",
        FSD: f"{appraisal.fsd:.1%}",
        "Valuation date": cell(appraisal.valuation_date),
    }
    if appraisal.asking_price:
        facts["Asking price"] = in_currency(appraisal, appraisal.asking_price)
        facts["Value over asking"] = f"{appraisal.value / appraisal.asking_price - 1:+z.0%}"
    if appraisal.expected_price is not None:
        facts["Likely price"] = money(appraisal.expected_price)
    return {name: text for name, text in facts.items() if text}


def asking_price_summary(appraisal: Findings) -> str:
    """Say in one sentence how any asking price compares with the value, and in another what such listings fetch."""
    asking = appraisal.asking_price
    if asking is None:
        return ""
    gap = asking / appraisal.value - 1
    how = f"{abs(gap):.0%} {'above' if gap > 0 else 'below'}" if abs(gap) >= _SLIGHT_GAP else "about the same as"
    where = "inside the range"
    if not wording.rounded(appraisal, appraisal.low) <= asking <= wording.rounded(appraisal, appraisal.high):
        where = "outside the range, so the home may differ in some way that the records do not show"
    text = f"The asking price of {in_currency(appraisal, asking)} is {how} the estimate, and {where}."
    if appraisal.expected_price is None or appraisal.chance is None:
        return text
    likely = (appraisal.expected_price, appraisal.expected_low, appraisal.expected_high)
    middle, low, high = (wording.round_money(appraisal, amount or 0) for amount in likely)
    return (
        f"{text} Homes listed like this have sold for about {middle}, {wording.in_ten(appraisal.coverage)} of them for "
        f"{low} to {high}, and {wording.in_ten(round(appraisal.chance, 1))} for more than was asked."
    )


def cautions(appraisal: Findings, with_history: bool = False) -> list[str]:
    """Return the flags and the warnings. A document `with_history` shows the subject's own sales in a table, so the
    flags about those are left out.
    """
    flags = appraisal.flags.split(SEPARATOR) if appraisal.flags else []
    if with_history and appraisal.history:
        flags = [flag for flag in flags if flag not in _OWN_SALE_FLAGS]
    if flags:
        return [f"Flags: {plain(appraisal, SEPARATOR.join(flags))}.", *appraisal.warnings]
    return list(appraisal.warnings)


def doubtful_flags(appraisal: Findings) -> list[str]:
    """Return the flags that cast doubt on the value, without those that only say how the home was found or read."""
    return [flag for flag in appraisal.flags.split(SEPARATOR) if flag and not _OF_THE_READING.fullmatch(flag)]


def overrides(appraisal: Findings) -> Table | None:
    overruled = appraisal.overrides
    if overruled is None:
        return None
    numbers = {comp.id: number for number, comp in enumerate(appraisal.comps, 1)}
    rows = [("Excluded", wording.sale_in_words(appraisal, sale)) for sale in overruled.excluded_sales]
    rows += [("Included", f"Comp {numbers[sale]} ({sale})") for sale in overruled.included]
    rows += [("Rate", f"{label(name)}: {rate}") for name, rate in overruled.rates.items()]
    for target, amount in overruled.adjusted.items():
        sale, _, name = target.partition(":")
        rows.append(("Adjusted", f"{label(name)}, comp {numbers[sale]}: {amount:{money_spec(appraisal, '+')}}"))
    rows.append(("Value without these", in_currency(appraisal, overruled.model_value)))
    return Table("The preparer's changes", {"": "", " ": ""}, rows)


def history(appraisal: Findings) -> Table | None:
    if not appraisal.history:
        return None
    spec = money_spec(appraisal)
    columns = {"Sale": "", "Date": "", "Price": spec, "Moved with the market": spec, "In the value": ""}
    rows = [
        (sale.id, sale.sale_date, sale.price, sale.indexed_price, "counted" if sale.used else "left out")
        for sale in appraisal.history
    ]
    return Table("The subject's sales history", columns, rows)


def trend_period(market: Market) -> str:
    """Name the period of the trend, as in "In the twelve months to 2024-03-01"."""
    is_a_year = (market.end - market.start).days >= _DAYS_OF_A_YEAR
    return f"In the twelve months to {market.end}" if is_a_year else f"From {market.start} to {market.end}"


def conditions(appraisal: Findings) -> Table | None:
    """Return the sales of the subject's own market by quarter, with today's supply in the note."""
    if appraisal.market is None or not appraisal.market.conditions.periods:
        return None
    found = appraisal.market.conditions
    figures = {
        "sales": ("Sales", ",d"),
        "median_price": ("Median price", money_spec(appraisal)),
        "days_on_market": ("Days on market", ",.0f"),
        "sale_to_list": ("Sale to list", ".1%"),
        "share_over_asking": ("Over asking", ".0%"),
    }
    known = [name for name in figures if getattr(found.overall, name) is not None]
    rows = [
        (period.period + " (part)" * period.partial, *(getattr(period, name) for name in known))
        for period in (*found.periods, found.overall)
    ]
    notes = [supply_summary(found) or "No active listings were given, so the supply is not known."]
    if lacking := [heading.lower() for name, (heading, _) in figures.items() if name not in known]:
        notes.append(f"The sales cannot give these: {', '.join(lacking)}.")
    columns = {"Quarter": ""} | dict(figures[name] for name in known)
    return Table(f"Homes of this kind {found.area}", columns, rows, " ".join(notes))


def supply_summary(found: Conditions) -> str:
    """Say how many such homes are on the market now, or return an empty text if no listings were given."""
    counts = {"for sale": found.active, "under contract": found.pending}
    known = [f"{count:,} {'is' if count == 1 else 'are'} {what}" for what, count in counts.items() if count is not None]
    if not known:
        return ""
    text = f"Now {' and '.join(known)}."
    if found.months_of_supply:
        text += f" At the recent pace of sales, those for sale would take {found.months_of_supply:.1f} months to sell."
    return text


def market_summary(appraisal: Findings) -> str:
    """Describe the market's trend, the sales behind it, and how the comps were adjusted by it."""
    market = appraisal.market
    if market is None:
        return ""
    trend = f"{'rose' if market.trend > 0 else 'fell'} {abs(market.trend):.1%}"
    if not market.is_clear:
        trend = "showed no clear trend"
    where = "in this market"
    nearby = ""
    if market.sales_nearby is not None:
        where = "here"
        nearby = f", {market.sales_nearby:,} of them {market.nearby}"
    sentences = [
        f"{trend_period(market)}, prices of such homes {where} {trend} ({interval_label(appraisal)} {market.low:+.1%} "
        f"to {market.high:+.1%}). Behind that are {market.sales:,} sales of this kind of home{nearby}."
    ]
    if any(rate.by_user and rate.name == MARKET for rate in appraisal.rates):
        sentences.append("The comps are adjusted at the preparer's own rate, and not by this index.")
    else:
        has_contracts = any(comp.contract_date for comp in appraisal.comps)
        since = "its contract date, where that is known" if has_contracts else "its sale"
        sentences.append(f"Each comp is adjusted by the change in the local index since {since}.")
    if appraisal.valuation_date and appraisal.model.last_sale and appraisal.valuation_date > appraisal.model.last_sale:
        sentences.append(f"After {appraisal.model.last_sale} the index is a forecast.")
    return " ".join(sentences)


def subject_facts(appraisal: Findings) -> list[tuple[str, str]]:
    """Return the label and text of each known fact, but for the date and the asking price, which are in the
    headline.
    """
    facts = []
    for name, fact in appraisal.subject.items():
        if name in ("valuation_date", "asking_price"):
            continue
        text = in_currency(appraisal, fact) if name in MONEY_ROLES else wording.fact_text(name, fact)
        facts.append((wording.fact_label(appraisal, name), textwrap.shorten(text, _LONGEST_FACT, placeholder="…")))
    return facts


def prepared(appraisal: Findings, today: date) -> str:
    """Return the sentence that says who prepared the appraisal, when, and with which model."""
    model = appraisal.model
    by = f" by {appraisal.preparer}" if appraisal.preparer else ""
    until = f" up to {model.last_sale}" if model.last_sale else ""
    return f"Prepared{by} on {today}, with model {model.identity} of {model.sales:,} sales{until}."


def grid_lines(appraisal: Findings, competition: bool = False) -> Iterator[GridLine]:
    """Yield the rows of the grid of comps, or of the grid of the `competition`."""
    comps: Sequence[Comp] = appraisal.competition or () if competition else appraisal.comps
    spec = money_spec(appraisal)
    yield from (line for line in _about_lines(appraisal, comps) if any(line.values))
    yield GridLine("Asking price" if competition else PRICE, "price", "", [comp.price for comp in comps], spec)
    yield from (_adjustment_line(appraisal, comps, line) for line in comps[0].adjustments)
    yield GridLine(ADJUSTED, "total", "", [comp.adjusted_price for comp in comps], spec)
    yield GridLine(NET, "summary", "", [comp.net for comp in comps], "+.1%")
    yield GridLine(GROSS, "summary", "", [comp.gross for comp in comps], ".1%")
    if not competition:
        yield GridLine(WEIGHT, "summary", "", [comp.weight for comp in comps], ".0%")


def headings(appraisal: Findings, competition: bool = False) -> list[str]:
    """Return the heading of each column of a grid. Comps have numbers, and listings have letters."""
    if competition:
        return [f"Listing {letter}" for letter in ascii_uppercase[: len(appraisal.competition or ())]]
    return [f"Comp {number}" for number in range(1, len(appraisal.comps) + 1)]


def competition_note(appraisal: Findings) -> str:
    if not appraisal.competition:
        return "No home of the subject's type and about its size is for sale or under contract near it."
    return (
        "These are the homes for sale or under contract that are most like the subject, adjusted at the same rates as "
        "the comps. An asking price is no sale, so they have no weight in the value."
    )


def _about_lines(appraisal: Findings, comps: Sequence[Comp]) -> Iterator[GridLine]:
    """Yield the rows that say which home each comp is, how far away it is, and when it sold or how long it has
    waited.
    """
    subject = appraisal.subject
    listings = [comp for comp in comps if isinstance(comp, Listing)]
    yield GridLine("In the file" if listings else "Sale", "about", "", [comp.id for comp in comps])
    if any(comp.address for comp in comps):
        yield GridLine("Address", "about", subject.get("address", ""), [comp.address for comp in comps])
    else:
        yield GridLine("Parcel", "about", subject.get("parcel_id", ""), [comp.parcel_id for comp in comps])
    yield GridLine("Distance", "about", "", [distance(comp, appraisal.distance_unit) for comp in comps])
    yield GridLine("Sale date", "about", "", [comp.sale_date for comp in comps])
    yield GridLine("Contract date", "about", "", [comp.contract_date for comp in comps])
    yield GridLine("Status", "about", "", [listing.status for listing in listings])
    yield GridLine("Days on market", "about", "", [cell(listing.days_on_market, ",.0f") for listing in listings])


def distance(comp: Comp, unit: str) -> str | None:
    """Write how far a comp is from the subject, or else the smallest place that the two share."""
    if comp.distance is None:
        return comp.nearness
    return f"{comp.distance / METRES[unit]:.2f} {unit}"


def _adjustment_line(appraisal: Findings, comps: Sequence[Comp], line: str) -> GridLine:
    amounts = [comp.adjustments[line] for comp in comps]
    spec = money_spec(appraisal, "+")
    if line in appraisal.facts:
        subject = wording.fact_text(line, appraisal.facts[line])
        facts = [wording.fact_text(line, comp.facts[line]) for comp in comps]
        return GridLine(wording.fact_label(appraisal, line), "adjustment", subject, amounts, spec, facts)
    if line == MARKET and any(amounts):
        changes = [f"{comp.market_change:+.1%}" for comp in comps]
        return GridLine(label(line), "adjustment", "", amounts, spec, changes)
    if line == LOCATION and appraisal.place_column:
        places = [spell(comp.place) for comp in comps]
        return GridLine(
            label(line), "adjustment", appraisal.subject.get(appraisal.place_column, ""), amounts, spec, places
        )
    is_counted = line == OTHERS and comps is appraisal.comps
    name = f"{len(appraisal.other_features)} {OTHERS}" if is_counted else label(line)
    return GridLine(name, "adjustment", "", amounts, spec)


def grid_note(appraisal: Findings) -> str:
    marked: dict[str, list[str]] = {}
    for number, comp in enumerate(appraisal.comps, 1):
        for mark in comp.marks:
            marked.setdefault(mark, []).append(str(number))
    notes = [
        f"{'Comps' if len(numbers) > 1 else 'Comp'} {', '.join(numbers)}: {mark}." for mark, numbers in marked.items()
    ]
    notes.append(appraisal.search)
    if appraisal.unclear:
        names = ", ".join(_unclear_in_words(appraisal, line) for line in appraisal.unclear)
        notes.append(f"A difference is not adjusted where the sales show no clear rate for it ({names}).")
    if any(None in facts.values() for facts in (appraisal.facts, *(comp.facts for comp in appraisal.comps))):
        notes.append("An unknown fact is not adjusted for.")
    if appraisal.assumed:
        guesses = (
            f"{label_in_sentence(name)} {wording.fact_text(name, fact)}" for name, fact in appraisal.assumed.items()
        )
        notes.append(
            f"The value assumes that the subject's unknown facts are usual for such a home: {', '.join(guesses)}."
        )
    if appraisal.other_features:
        notes.append(f"The other features are {', '.join(map(label_in_sentence, appraisal.other_features))}.")
    return " ".join(filter(None, notes))


def _unclear_in_words(appraisal: Findings, line: str) -> str:
    """Name a line with no clear rate. A line of names has a rate for each name, so some comps may still be adjusted."""
    is_partly_adjusted = any(comp.adjustments.get(line) for comp in appraisal.comps)
    return label_in_sentence(line) + (" for some comps" if is_partly_adjusted else "")


def step_words(appraisal: Findings, name: str) -> tuple[str, str]:
    """Return the label and the meaning of a step of the reconciliation."""
    heading, meaning = STEPS[name]
    if name == findings.UNADJUSTED and appraisal.unadjusted:
        names = " and ".join(map(label_in_sentence, appraisal.unadjusted))
        meaning = f"Chiefly {names}, where a fact or an even rate is lacking"
    return heading, meaning


def steps(appraisal: Findings) -> dict[str, float]:
    """Return the reconciliation without the steps that add nothing."""
    return {name: amount for name, amount in appraisal.reconciliation.items() if amount}


def reconciliation(appraisal: Findings) -> Table:
    rows: list[tuple[Any, ...]] = []
    for name, amount in steps(appraisal).items():
        heading, meaning = step_words(appraisal, name)
        # The first is a price, and the rest are added to it.
        text = f"{amount:{money_spec(appraisal, '+')}}" if rows else in_currency(appraisal, amount)
        rows.append((heading, text, meaning))
    rounded = in_currency(appraisal, wording.rounded(appraisal, appraisal.value))
    rows.append(("Value", in_currency(appraisal, appraisal.value), f"Rounded, {rounded}"))
    note = (
        "The value comes from a statistical model of all the sales, which the comps illustrate. Of the weight that it "
        f"gives to single sales, they carry {appraisal.listed_weight:.0%}"
    )
    if appraisal.listed_weight < _SLIGHT_WEIGHT:
        note += ", since it leans on sales that are not in the grid"
    return Table("Reconciliation", {"": "", " ": "s", "  ": ""}, rows, f"{note}.")


def rates(appraisal: Findings) -> Table:
    columns = {"Line": "", "For": "", "Rate": "s", interval_label(appraisal): "s", "Sales": ",d"}
    note = "Each adjustment for a feature is its rate times the difference."
    if any(rate.name == LOCATION for rate in appraisal.rates):
        note += " That for location is a share of the comp's price, after market conditions."
    return Table("Rates", columns, [_rate_row(rate) for rate in appraisal.rates], note)


def _rate_row(rate: Rate) -> tuple[Any, ...]:
    """Return one row of the table of rates. Time and location are shown as shares of a price, and features as money."""
    per = f"{rate.per}, on average" if rate.name == MARKET and not rate.by_user else rate.per
    if rate.low is None or rate.high is None:
        figure = f"{rate.percent * 100:+.3g}%" if rate.is_share else _money(rate.amount, rate.amount, is_estimate=False)
        return label(rate.name), per, figure, "the preparer's", None
    if rate.is_share:
        interval = f"{rate.low / rate.amount * rate.percent:+.2%} to {rate.high / rate.amount * rate.percent:+.2%}"
        return label(rate.name), per, f"{rate.percent * 100:+.3g}%", interval, rate.sales
    interval = f"{_money(rate.low, rate.amount)} to {_money(rate.high, rate.amount)}"
    return label(rate.name), per, _money(rate.amount, rate.amount), interval, rate.sales


def _money(amount: float, rate: float, is_estimate: bool = True) -> str:
    """Write an amount with as many decimals as the first three digits of a `rate` need. An estimate is also rounded to
    them.
    """
    decimals = 2 - math.floor(math.log10(abs(rate))) if rate else 0
    return f"{round(amount, decimals) if is_estimate else amount:+,.{max(decimals, 0)}f}"


def what_if(appraisal: Findings) -> Table | None:
    if not appraisal.what_if:
        return None
    signed = money_spec(appraisal, "+")
    columns = {
        "Change": "",
        "Goes with": signed,
        interval_label(appraisal): "s",
        "Share": "+.1%",
        "Value then": money_spec(appraisal),
    }
    rows = [
        (change_label(one), one.amount, f"{one.low:{signed}} to {one.high:{signed}}", one.percent, one.value)
        for one in appraisal.what_if
    ]
    # The notes on all the changes together would repeat those on each, but for whether their effect is clear.
    noted = [one for one in appraisal.what_if if one.note and not (one.label == TOGETHER and one.clear)]
    notes = [f"{change_label(one)}: {plain(appraisal, one.note)}." for one in noted]
    return Table("What if", columns, rows, " ".join([*notes, ASSOCIATION]))
