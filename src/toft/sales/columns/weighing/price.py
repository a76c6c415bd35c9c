"""Which column is the price paid, and not a price per area, an asking price or somebody's estimate."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from toft.messages import Choice, Message, Option, ToftError, listed
from toft.sales.columns.roles import Finding, header_rank, is_placeholder
from toft.sales.columns.sample import Sample, deviation
from toft.sales.parse import numbers
from toft.sales.parse import vocabulary as names

_SAYS_PAID = 0
"""The rank of headers such as `Sale Price`. A bare `Price` comes after it."""
_LEAST_PRICE = 20
"""A home's price is at least this, even in thousands or lakhs."""
_LARGE = 10_000
"""An area or a count is seldom as large as this, and a price in whole units of a currency always is."""
_MOST_GAP = 0.25
_MOST_SCATTER = 0.1
"""In logs, the median asking price or estimate is within `_MOST_GAP` of the price, and its ratio to the price scatters
by less than `_MOST_SCATTER`. Asking prices scatter by about 0.03."""
_LEAST_ELASTICITY = 0.4
"""Prices grow at least as this power of the living area. Prices per area hardly grow, or fall."""
_ROUNDING = 0.005
"""A price that is rounded to three figures is off by no more than this share."""
_MOST_JUST_UNDER = 0.25
"""In real markets, up to 19% of prices paid are just under a round amount, and 26% to 80% of asking prices."""
_LEAST_SALES = 30
_MOST_CHOICES = 6
_NAME_IT = Option("column", {"price": "NAME"})


def weigh_price(sample: Sample, why_named: str, listings: bool) -> Finding:
    """Decide which column is the price paid, or in `listings` the price that is asked.

    `why_named` is the reason to give if the column that a header proposes is right.
    """
    finding = _likeliest(sample, why_named, listings)
    if (header := finding.header) and not (listings or finding.question) and _ends_as_asked(sample, header):
        doubt = f"`{header}` may be what was asked and not what was paid: many amounts are just under a round one."
        finding = _ask(sample, doubt, [header], header)
    return _by_its_name(finding.question, why_named) if sample.found.get("price") == "price" else finding


def _likeliest(sample: Sample, why_named: str, listings: bool) -> Finding:
    found = sample.found
    if "price" in found:
        return _as_a_total(sample, found["price"], why_named)
    if "rent" in found and (listings or "asking_price" not in found):
        return _against_rivals(sample, found["rent"], "it is a rent, and no column is a sale price")
    if listings and "asking_price" in found:
        return Finding(found["asking_price"], "these are listings, and it is what they ask")
    return _unnamed(sample)


def _by_its_name(question: ToftError | None, why: str) -> Finding:
    """Take the column named exactly `price`. A doubt that would be a question for another header is only a note."""
    if question is None:
        return Finding("price", why)
    rivals = [choice.option for choice in question.choices if choice.option.value != {"price": "price"}]
    taken = " Toft took `price`, as that is the role's name."
    fix = ("If that is wrong, pass ", rivals[0] if rivals else _NAME_IT, ".")
    doubt = Message(*question.message.parts)
    return Finding("price", f"{why}. {doubt}", note=Message(doubt, taken, fix=fix, field="price"))


def _as_a_total(sample: Sample, proposed: str, why: str) -> Finding:
    """Take the proposed column, unless it is a price per area. In that case take the whole price, or ask."""
    if proposed not in sample.amounts:
        return Finding(proposed, why)
    for total in (header for header in sample.free if header in sample.amounts):
        if area := sample.area_between(proposed, total):
            arithmetic = f"`{proposed}` is `{total}` over `{area}`"
            if proposed == "price" or not _may_be_paid(total):
                return _ask(sample, f"{arithmetic}, so it is a price per area.", [total, proposed], proposed)
            return _against_rivals(sample, total, f"{arithmetic}, so this is the whole price")
    if names.is_named(proposed, "per_area"):
        doubt = f"`{proposed}` is named like a price per area."
        return _ask(sample, doubt, [*_candidates(sample), proposed], proposed)
    if _rank(proposed) > _SAYS_PAID and _is_flat_in_area(sample, proposed):
        doubt = f"`{proposed}` does not rise with `{sample.found['living_area']}`, so it may be a price per area."
        return _ask(sample, doubt, [proposed, *_candidates(sample)], proposed)
    return _against_rivals(sample, proposed, why)


def _against_rivals(sample: Sample, proposed: str, why: str) -> Finding:
    if proposed not in sample.amounts:
        return Finding(proposed, why)
    rivals = [header for header in sample.free if header != proposed and _is_rival(sample, header, proposed)]
    if not rivals:
        return Finding(proposed, why)
    headers = [proposed, *rivals][:_MOST_CHOICES]
    return _ask(sample, f"The price could be {_either(headers)}.", headers, proposed)


def _is_rival(sample: Sample, header: str, proposed: str) -> bool:
    """Whether another column could as well be the price. A vague proposed header has more rivals than a clear one."""
    if header not in sample.amounts or not _may_be_paid(header):
        return False
    is_a_copy = _is_copy(sample, header, proposed) and _is_close(sample, header, proposed)
    if is_a_copy or sample.area_between(header, proposed):
        return False
    rank = max(_rank(proposed), _SAYS_PAID)
    if _rank(header) <= rank:
        return _rank(header) <= names.DOUBTFUL or _is_money(sample, header) or _is_close(sample, header, proposed)
    if _is_money(sample, header) and (rank >= names.LIKE or sample.median(proposed) < _LEAST_PRICE):
        return True
    # Beside a `Sold Price`, a `Price` is what was asked. A `Precio cierre` is unknown, and may be anything.
    hints_at_paid = _rank(header) >= names.LIKE and names.is_named(header, "paid")
    return _is_close(sample, header, proposed) and (rank > _SAYS_PAID or hints_at_paid)


def _unnamed(sample: Sample) -> Finding:
    """Look for the price, where no column is both named as one and readable."""
    candidates = _candidates(sample)
    if asked := sample.found.get("asking_price"):
        closed = [header for header in candidates if _is_money(sample, header)]
        if closed:
            return _ask(sample, f"`{asked}` is what was asked. The price paid could be {_either(closed)}.", closed)
        return Finding(
            question=ToftError(
                f"No column holds the price of a closed sale: `{asked}` is what was asked.",
                fix=("Download sold homes, or pass ", Option("column", {"price": asked}), " to use it anyway."),
                field="price",
            )
        )
    if empty := next((header for header in sample.free if _rank(header) < names.LIKE), None):
        closed = [header for header in candidates if _is_money(sample, header)]
        if empty in closed:
            return _as_a_total(sample, empty, "its header is a known name for this, and its figures are prices")
        return _ask(sample, f"`{empty}` holds no prices.", closed)
    if "sale_date" in sample.found and _stands_alone(sample, candidates):
        return Finding(candidates[0], "it is the only column of amounts, and they are large and round")
    if candidates:
        return _ask(sample, f"No header names the sale price. It could be {_either(candidates)}.", candidates)
    headers = sample.frame.columns
    shown = ", ".join(f"`{header[:40]}`" for header in headers[:20]) + (", …" if len(headers) > 20 else "")
    missing = Message("No column looks like a sale price.", fix=("Name it with ", _NAME_IT, "."))
    return Finding(question=ToftError(missing, f" The columns are {shown}.", field="price"))


def _candidates(sample: Sample) -> list[str]:
    """Return the headers of the columns that have no role yet and could be the price, likeliest first."""
    possible = [
        header
        for header in sample.free
        if header in sample.amounts and sample.median(header) >= _LEAST_PRICE and _may_be_paid(header)
    ]
    possible.sort(key=lambda header: (not _is_money(sample, header), -sample.median(header)))
    likeliest = possible[: 2 * _MOST_CHOICES]
    totals = [header for header in likeliest if not any(sample.area_between(header, total) for total in likeliest)]
    # Of two copies of one price, the one that is more fully filled and less rounded is offered.
    fullest = sorted(totals, key=lambda header: -np.isfinite(np.unique(sample.amounts[header], equal_nan=False)).sum())
    copies = {header for better, header in combinations(fullest, 2) if _is_copy(sample, header, better)}
    return [header for header in totals if header not in copies][:_MOST_CHOICES]


def _is_copy(sample: Sample, header: str, other: str) -> bool:
    """Whether two columns hold the same amounts, though one may be rounded or in thousands."""
    ratios = sample.log_ratios(header, other)
    if not len(ratios):
        return False
    thousands = np.log(1000) * np.round(np.median(ratios) / np.log(1000))
    return bool(np.mean(np.abs(ratios - thousands) < _ROUNDING) > 0.98)


def _stands_alone(sample: Sample, candidates: Sequence[str]) -> bool:
    """Say whether a column with a meaningless header can be taken as the price without asking.

    It must be the only candidate and look like money, and no column may be a status.
    """
    if len(candidates) != 1 or not is_placeholder(candidates[0]) or not _is_money(sample, candidates[0]):
        return False
    return not any(_is_status(sample, header) for header in sample.free)  # or some amounts are asking prices


def _rank(header: str) -> int:
    """How surely a header names the price. The lower, the surer."""
    rank = header_rank("price", header)
    return names.DOUBTFUL + 1 if rank is None else rank


def _may_be_paid(header: str) -> bool:
    """Whether nothing in a header says that its column is something else."""
    if _rank(header) < names.LIKE:
        return True
    has_a_role = any(rank < names.DOUBTFUL for role, rank in names.ranks(header).items() if role != "price")
    is_an_id = names.why_ignored(header) == "an id"
    return not (has_a_role or is_an_id or names.area_unit(header) or names.is_named(header, "not_paid"))


def _is_money(sample: Sample, header: str) -> bool:
    """Whether a column's amounts are large, and as often round as agreed prices are."""
    amounts = sample.amounts[header]
    return sample.median(header) >= _LARGE and np.mean(amounts[amounts > 0] % 100 == 0) >= 0.5


def _ends_as_asked(sample: Sample, header: str) -> bool:
    """Whether amounts such as 349,000 and 274,900 are too common for prices paid, and nothing says that homes sold."""
    found = sample.found
    says_sold = _rank(header) == _SAYS_PAID or names.is_named(found.get("sale_date", ""), "paid")
    if says_sold or header not in sample.amounts or {"status", "asking_price"} & set(found):
        return False
    amounts = sample.amounts[header]
    amounts = amounts[amounts >= _LARGE]
    just_under = np.sum((amounts % 10_000 >= 9000) | (amounts % 1000 >= 900))
    expected = _MOST_JUST_UNDER * len(amounts)
    return bool(just_under > expected + 3 * np.sqrt(expected))


def _is_close(sample: Sample, header: str, price: str) -> bool:
    """Whether a column follows the price as an asking price or an estimate does."""
    ratios = sample.log_ratios(header, price)
    return len(ratios) > 0 and abs(np.median(ratios)) < _MOST_GAP and deviation(ratios) < _MOST_SCATTER


def _is_status(sample: Sample, header: str) -> bool:
    words = {cell for cell in sample.filled(header) if len(cell) > 3}
    return any(names.standing(word) in ("active", "pending") for word in words) and all(map(names.standing, words))


def _is_flat_in_area(sample: Sample, header: str) -> bool:
    """Whether a column clearly grows more slowly with the living area than any market's prices do."""
    area = sample.found.get("living_area")
    if area not in sample.amounts:
        return False
    logs = np.log([sample.amounts[area], sample.amounts[header]])
    log_area, log_price = logs[:, np.isfinite(logs).all(axis=0)]
    if len(log_area) < _LEAST_SALES:
        return False
    # The median of the larger half against that of the smaller, which no wild cell can move.
    larger = log_area > np.median(log_area)
    if not larger.any():
        return False
    step = np.median(log_area[larger]) - np.median(log_area[~larger])
    rise = np.median(log_price[larger]) - np.median(log_price[~larger])
    standard_error = 3.7 * deviation(log_price) / np.sqrt(len(log_price))  # of a difference of two medians
    return bool(rise + 2 * standard_error < _LEAST_ELASTICITY * step)


def _either(headers: Sequence[str]) -> str:
    return listed([f"`{header}`" for header in headers])


def _median_words(sample: Sample, header: str) -> str:
    """Return a hint such as "median 450,000". It is of the whole column, so that a user can check it."""
    amounts = numbers(sample.frame[header], sample.decimal, "money").to_numpy()
    return f"median {np.median(amounts[amounts > 0]):,.0f}"


def _ask(sample: Sample, doubt: str, headers: Sequence[str], proposed: str | None = None) -> Finding:
    choices = [Choice(Option("column", {"price": one}), _median_words(sample, one)) for one in headers]
    fix = ("Or name another with " if choices else "Name the column that does with ", _NAME_IT, ".")
    return Finding(proposed, question=ToftError(doubt, choices=choices, fix=fix, field="price"))
