"""The fitted ladders, and the test of the order that each one asserts."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from toft.model.encoder import Encoded
from toft.model.ladders import Ladder
from toft.model.level import Level
from toft.model.settings import Order, Shape
from toft.numerics.arrays import Floats, Ints, evenly
from toft.studies.basket import CONFIDENCE, gap_sds, mean_rows
from toft.tables import Table

FALSE_ALARMS = 0.05
"""The chance that any of a model's ladders is reported, when all their orders are true."""


class Reversal(NamedTuple):
    """A higher rung whose effect lies `gap` log points on the wrong side of a lower one's, which is `z` errors."""

    lower: str
    higher: str
    gap: float
    z: float


@dataclass(frozen=True)
class FittedLadder:
    """`rungs`, `sales`, `effects`, `low` and `high` have one item for each rung. Effects are log points against the
    reference rung, averaged over the market's types and villages. `unread` counts the sales that stand on no rung.
    """

    name: str
    shape: Shape
    hurdle: bool
    cuts: list[float]
    rungs: list[str]
    sales: list[int]
    unread: int
    effects: list[float]
    low: list[float]
    high: list[float]
    order: Order | None
    reversal: Reversal | None

    @property
    def ordered(self) -> bool:
        """False only if the data contradict the asserted order beyond chance."""
        return self.reversal is None

    def table(self) -> Table:
        shares = np.expm1([self.effects, self.low, self.high]).T.tolist()
        rows = [
            (rung, sales, effect, f"{low:+z.1%} to {high:+z.1%}" if high - low > 1e-6 else "reference")
            if sales
            else (rung, 0, None, "")
            for rung, sales, (effect, low, high) in zip(self.rungs, self.sales, shares, strict=True)
        ]
        rows += [("unread", self.unread, None, "")] if self.unread else []
        verdict = "" if not self.order else f"asserted {self.order}" + ("" if self.ordered else ", contradicted")
        traits = ", ".join(filter(None, [self.shape, "hurdle" * self.hurdle, verdict]))
        columns = {"Rung": "", "Sales": ",", "Effect": "+z.1%", f"{CONFIDENCE:.0%} interval": "s"}
        return Table(f"Ladder of {self.name} ({traits})", columns, rows)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"ordered": self.ordered, "reversal": self.reversal and self.reversal._asdict()}


def fitted_ladders(level: Level, sales: Encoded) -> tuple[FittedLadder, ...]:
    """Each ladder of the level. Every two rungs that have sales are compared, under Bonferroni's bound on them all."""
    ladders, homes = level.design.encoder.ladders, sales[evenly(len(sales), 2000)]
    counts = [_counts(ladder, sales.scores[~sales.unread[:, at], at]) for at, ladder in enumerate(ladders)]
    filled = (np.count_nonzero(count) for ladder, count in zip(ladders, counts, strict=True) if ladder.rule.order)
    limit = -special.ndtri(FALSE_ALARMS / max(sum(rungs * (rungs - 1) // 2 for rungs in filled), 1))
    found = []
    for at, (ladder, count) in enumerate(zip(ladders, counts, strict=True)):
        rule, rungs = ladder.rule, _rung_names(ladder)
        # The slopes by type and by village share the ladder's linear part, so they belong in its effects.
        terms = [term for term in level.design.terms if term.kind == "fact" and term.subject == rule.column]
        rows = mean_rows(level, terms, (_standing(homes, at, position) for position in ladder.positions))
        effects, sds = rows @ level.posterior.effects, gap_sds(level.covariance(rows))
        effects = effects - effects[ladder.reference]
        reach = special.ndtri((1 + CONFIDENCE) / 2) * sds[ladder.reference]
        wrong = np.triu(effects[:, None] - effects) * {"rising": 1, "falling": -1, None: 0}[rule.order]
        scores = wrong * np.outer(count > 0, count > 0) / np.maximum(sds, 1e-9)
        worst = np.unravel_index(scores.argmax(), scores.shape)
        reversal = Reversal(rungs[worst[0]], rungs[worst[1]], float(wrong[worst]), float(scores[worst]))
        found.append(
            FittedLadder(
                name=rule.name,
                shape=rule.shape,
                hurdle=bool(ladder.hurdle),
                cuts=ladder.cuts.tolist(),
                rungs=rungs,
                sales=count.tolist(),
                unread=int(sales.unread[:, at].sum()),
                effects=effects.tolist(),
                low=(effects - reach).tolist(),
                high=(effects + reach).tolist(),
                order=rule.order,
                reversal=reversal if reversal.z > limit else None,
            )
        )
    return tuple(found)


def spelled(numbers: Sequence[float]) -> list[str]:
    """Values of one fact as people write them. If all could be years, they have no comma."""
    comma = "" if all(number == 0 or 1700 <= number <= 2100 for number in numbers) else ","
    return [f"{number:{comma}.0f}" if abs(number) >= 1000 else f"{number:.4g}" for number in numbers]


def _counts(ladder: Ladder, scores: Floats) -> Ints:
    """The sales on each rung. On a smooth ladder a sale counts for the nearest."""
    middles = (ladder.positions[1:] + ladder.positions[:-1]) / 2
    return np.bincount(np.searchsorted(middles, scores), minlength=len(ladder.positions))


def _standing(homes: Encoded, ladder: int, position: float) -> Encoded:
    scores, unread = homes.scores.copy(), homes.unread.copy()
    scores[:, ladder], unread[:, ladder] = position, False
    return replace(homes, scores=scores, unread=unread)


def _rung_names(ladder: Ladder) -> list[str]:
    cuts = spelled(ladder.cuts.tolist())
    if ladder.rule.tokens:
        return [("none", *ladder.rule.tokens)[int(rank)] for rank in (ladder.cuts[0] - 1, *ladder.cuts)]
    if ladder.rule.shape == "smooth":
        return cuts
    return [f"under {cuts[0]}", *(f"from {cut}" for cut in cuts)]
