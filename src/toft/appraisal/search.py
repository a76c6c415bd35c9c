"""The user's limits on the search for comps, and the account of that search in words."""

import re
from collections.abc import Sequence
from math import inf
from typing import NamedTuple

import numpy as np

from toft.appraisal.differences import named_places, place_in_words
from toft.messages import Option, ToftError
from toft.model import Model
from toft.model.subject import SubjectHomes
from toft.numerics.arrays import Bools, Ints
from toft.sales.parse import number
from toft.valuation import (
    DAYS_A_MONTH,
    DISTANCE,
    METRES,
    MONTHS,
    NEAR,
    SIZE,
    TYPE,
    Gaps,
    distance_unit,
)

_LENGTH = re.compile(r"\s*(?P<size>[\d.,]+)\s*(?P<unit>[a-z]*)\s*")
_LENGTH_UNITS = {"m": 1.0, "ft": 0.3048, "mile": METRES["mi"], "miles": METRES["mi"], **METRES}


class Limits(NamedTuple):
    """The user's limits on the listed comps, in metres and in months from the valuation date."""

    metres: float = inf
    months: float = inf


def read_limits(model: Model, within: str | float | None, months: float | None) -> Limits:
    """Read and check the options `within` and `months`."""
    if months is not None and not months > 0:
        raise ToftError(Option("months"), " must be more than 0.", field="months")
    if months is not None and model.last_sale is None:
        raise ToftError("The sales have no dates, so ", Option("months"), " cannot apply.", field="months")
    return Limits(inf if within is None else _metres(model, within), months or inf)


def _metres(model: Model, within: str | float) -> float:
    length = _LENGTH.fullmatch(str(within).lower())
    unit = (length["unit"] or distance_unit(model)) if length else ""
    size = number(length["size"], model.schema.decimal) if length else None
    if length is None or unit not in _LENGTH_UNITS or not size:
        raise ToftError(Option("within", within), " needs a distance, such as 0.5mi, 800m or 2km.", field="within")
    return size * _LENGTH_UNITS[unit]


def within_limits(gaps: Gaps, limits: Limits) -> Bools:
    """Mark the candidates that lie within the user's limits."""
    allowed = np.abs(gaps.days_before) <= limits.months * DAYS_A_MONTH
    if limits.metres == inf:
        return allowed
    if np.isnan(gaps.metres).all():
        raise ToftError(Option("within"), " needs coordinates, for the subject and the sales.", field="within")
    return allowed & (gaps.metres <= limits.metres)


def nothing_found(limits: Limits) -> ToftError:
    """Return the error for a search that leaves no sale to list."""
    if limits == Limits():
        return ToftError("Every comp is excluded, so nothing is left to list.", fix="Exclude fewer.", field="exclude")
    field = "within" if limits.metres < inf else "months"
    return ToftError("No sale lies within the limits that were set.", fix=("Widen ", Option(field), "."), field=field)


def describe_search(model: Model, subject: SubjectHomes, gaps: Gaps, limits: Limits, comps: Ints) -> str:
    """Say what the search looked for, and how far it had to widen to find these `comps`, which are rows of `gaps`."""
    found = gaps[comps]
    sought = []
    widened = []
    if TYPE in model.sales:
        sought.append("of the likeliest type" if subject.known[TYPE][0] is None else "of the same type")
        if found.other_type.any():
            widened.append("other types")
    if is_located(model, subject):
        sought.append(area_in_words(model, subject, 1, limits.metres))
        if len(comps) and (reached := DISTANCE.reached(found.distance)) > 1:
            widened.append(f"sales {area_in_words(model, subject, reached, limits.metres)}")
    if model.last_sale:
        days_past_the_sales = max(gaps.days_before.min(), 0)
        months = f"from the last {min(MONTHS.limits[0], limits.months):g} months"
        sought.append(f"{months} on record" if days_past_the_sales else months)
        if (found.days_before < 0).any():
            widened.append("later sales")
        oldest = found.days_before.max(initial=0)
        if oldest - days_past_the_sales > MONTHS.limits[0] * DAYS_A_MONTH:
            widened.append(f"sales up to {np.ceil(oldest / DAYS_A_MONTH):.0f} months old")
    if gaps.size.any():
        of_area = "of a likely living area" if subject.known["living_area"][0] is None else "in living area"
        sought.append(f"within {SIZE.limits[0]:.0%} {of_area}")
        if len(comps) and (reached := SIZE.reached(np.abs(found.size))) > SIZE.limits[0]:
            widened.append("homes of any size" if reached == inf else f"homes within {reached:.0%} in area")
    sentences = [f"The search was for sales {_all_of(sought)}."] if sought else []
    if widened:
        sentences.append(f"Too few of those suited, so it was widened to {_all_of(widened)}.")
    sentences.append("Sales that bracket the subject's size and lie around its value are preferred.")
    return " ".join(sentences)


def _all_of(phrases: Sequence[str]) -> str:
    *others, last = phrases
    return f"{', '.join(others)} and {last}" if others else last


def is_located(model: Model, subject: SubjectHomes) -> bool:
    """Say whether the subject has a point or the name of a place, without which no sale can be called near it."""
    return bool(subject.has_point[0] or named_places(model, subject.frame))


def area_in_words(model: Model, subject: SubjectHomes, distance: float, most_metres: float = inf) -> str:
    """Describe the area within one of the search's limits of `distance`, as in "within 2 mi" or "in the same city"."""
    if not subject.has_point[0]:
        place = dict(zip(DISTANCE.limits, named_places(model, subject.frame), strict=False)).get(distance)
        return f"in the same {place_in_words(model, place, subject.frame)}" if place else "anywhere in the market"
    unit = distance_unit(model)
    length = min(distance * NEAR[unit], most_metres / METRES[unit])
    return "at any distance" if length == inf else f"within {length:.3g} {unit}"
