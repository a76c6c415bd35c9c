"""What an appraisal says beside its figures: warnings of weak comps, and notes on the subject.

The limits of the warnings are Toft's own, and are no lender's rules.
"""

from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

import numpy as np
import polars as pl

from toft.appraisal.findings import Comp
from toft.appraisal.grid import ELSEWHERE, LATER
from toft.appraisal.valued import Valued
from toft.messages import Message, Option
from toft.model import Estimate, Model, terms_that_count
from toft.model.remarks import PERCENT
from toft.sales import REMARKS
from toft.valuation import METRES, NEAR, TYPE

_OLD_DAYS = 365
_MOST_GROSS = 0.25  # for location and features. The market moves the most alike of comps too
_MOST_GAP = 0.1  # between the listed comps' indication and the value
_WEIGHT_THAT_MATTERS = 0.5
_MOST_TYPES = 20
_MOST_TERMS = 8
_LEAST_EFFECT = 0.001
_EVERYDAY = 0.75  # a word that more of the sales use than this, such as "and", tells a reader nothing


def find_warnings(
    comps: Sequence[Comp], day: date | None, distance_unit: str, indication: float, value: float, unadjusted: float = 0
) -> tuple[str, ...]:
    """Return the warnings on a grid. A weakness gets one when the comps that have it carry half of the listed weight.

    The `field` of each warning names its kind. `unadjusted` is the money in the reconciliation's step for the
    differences that the grid does not adjust for.
    """
    warnings: list[str] = []
    for weakness, detail, weak in _weaknesses(comps, day, distance_unit):
        if sum(comp.weight for comp in weak) >= _WEIGHT_THAT_MATTERS:
            verb = "are" if len(weak) > 1 else "is"
            text = f"The comps are {weakness}: {len(weak)} of {len(comps)} {verb} {detail}."
            warnings.append(Message(text, field=weakness))
    gap = indication / value - 1
    if abs(gap) > _MOST_GAP:
        text = f"The listed comps alone indicate {abs(gap):.0%} {'more' if gap > 0 else 'less'} than the value."
        warnings.append(Message(text, " The reconciliation shows why.", field="unexplained"))
    elif abs(unadjusted / value) > _MOST_GAP:
        text = f"Differences that the grid does not adjust for come to {unadjusted / value:+.0%} of the value."
        warnings.append(Message(text, field="unexplained"))
    if later := sum(LATER in comp.marks for comp in comps):
        fix = ("For a value that knows nothing later, fit with ", Option("as_of", str(day)), ".")
        warnings.append(
            Message(f"{later} of the comps sold after the valuation date.", fix=fix, field="later", count=later)
        )
    return tuple(warnings)


def _weaknesses(comps: Sequence[Comp], day: date | None, unit: str) -> list[tuple[str, str, list[Comp]]]:
    """List each weakness that comps can have: its name, its description, and the comps that have it."""
    far = [comp for comp in comps if (comp.distance or 0) > NEAR[unit] * METRES[unit]]
    elsewhere = [comp for comp in comps if comp.nearness == ELSEWHERE]
    old = [comp for comp in comps if day and comp.sale_date and abs((day - comp.sale_date).days) > _OLD_DAYS]
    unlike = [comp for comp in comps if comp.gross - abs(comp.market_change) > _MOST_GROSS]
    return [
        ("far", f"more than {NEAR[unit]} {unit} away", far),
        ("far", "in no named place of the subject's", elsewhere),
        ("old", "more than a year from the valuation date", old),
        ("heavily adjusted", f"adjusted by over {_MOST_GROSS:.0%} gross for location and features", unlike),
    ]


def price_limit_warnings(model: Model) -> tuple[str, ...]:
    """Return a warning if the sales' prices stop short at a cap or a floor."""
    limits = model.encoder.price_limits
    ends = " and ".join(f"{limit:,.10g}" for limit in (limits.floor, limits.cap) if limit is not None)
    if not ends:
        return ()
    text = (
        f"The sales' prices stop short at {ends}, as if the download was limited by price. The value and the rates are "
        "corrected for that, but the rates may still be too small, so their intervals are widened. Add the missing "
        "sales and fit again."
    )
    return (Message(text, field="price limit"),)


def unseen_type_notes(model: Model, subject: pl.DataFrame) -> tuple[str, ...]:
    """Return a note that lists the sales' property types, if the subject's is none of them and so may be a slip."""
    types = model.schema.levels.get(TYPE)
    if not types or subject[TYPE][0] in (None, *types):
        return ()
    listed = ", ".join(f"`{name}`" for name in types[:_MOST_TYPES])
    return (f"No sale is of the type `{subject[TYPE][0]}`, so the interval is wide. The sales have {listed}.",)


def most_telling(estimated: Estimate) -> tuple[str, ...]:
    """Return a note on the one or two things that would narrow the interval most, if any would narrow it notably."""
    notable = estimated.remedies(0)
    return (f"To narrow the interval most, give {' and '.join(notable[:2])}.",) if notable else ()


class CountedWords(NamedTuple):
    """The words that moved the value most, with the share of the price that each adds, and notes on the whole text."""

    effects: dict[str, float]
    notes: tuple[str, ...]


def counted_words(valued: Valued) -> CountedWords:
    """Find the words in the subject's remarks that moved its value most."""
    model = valued.model
    text = valued.known[REMARKS][0] if REMARKS in valued.known else None
    if text is None or REMARKS in model.schema.extras:
        return CountedWords({}, ())
    if not model.record.terms:
        return CountedWords({}, ("The model learned nothing from remarks, so they have no effect.",))
    everyday = set(model.terms.names.filter(model.terms.counts > _EVERYDAY * model.sales[REMARKS].count()))
    counted = terms_that_count(model, text, valued.estimated.subject.sold)
    parts = [(term, part) for term, part in counted.items() if term not in everyday][:_MOST_TERMS]
    shares = {term: round(float(np.expm1(part / PERCENT)), 4) for term, part in parts}
    effects = {term: share for term, share in shares.items() if abs(share) >= _LEAST_EFFECT}
    if not effects:
        return CountedWords({}, ("No word in the remarks is one that moves prices in the model's sales.",))
    listed = ", ".join(f"“{term}” {share:+.1%}" for term, share in effects.items())
    share = float(np.expm1(valued.estimated.core.log_value[0] - valued.estimated.wordless.log_value[0]))
    amount = valued.value * share / (1 + share)
    notes = (
        f"The remarks add {amount:+z,.{model.decimals}f} ({share:+z.1%}) to the value of the same home with no text.",
        f"They are scored in percent of the price. The words that counted most: {listed}.",
    )
    return CountedWords(effects, notes)
