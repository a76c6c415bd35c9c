"""Contrasts of the level: linear combinations L·β of its effects, with their covariance and intervals.

The posterior of the effects is normal, β ~ N(b, σ²Σ), so a set of contrasts is too: L·β ~ N(L·b, σ²·LΣLᵀ).
"""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy import sparse

from toft.model.encode import Encoded
from toft.numerics.arrays import Bools, Floats, Ints
from toft.numerics.mixed import Posterior, narrow_and_dense
from toft.numerics.normal import critical_value

if TYPE_CHECKING:
    from toft.model.level.fitted import Level


class ContrastIntervals(NamedTuple):
    """An estimate and the ends of its interval, for each of some contrasts."""

    estimates: Floats
    low: Floats
    high: Floats

    def as_shares(self) -> "ContrastIntervals":
        """Convert from log points to shares of the price, so that log(1.1) becomes 0.1."""
        return ContrastIntervals(np.expm1(self.estimates), np.expm1(self.low), np.expm1(self.high))


@dataclass(frozen=True)
class Contrasts:
    """The joint posterior of some contrasts: `estimates` in log points, and their `covariance`."""

    estimates: Floats
    covariance: Floats

    @classmethod
    def of(cls, rows: sparse.csr_array, posterior: Posterior, noise: float) -> "Contrasts":
        """Return the contrasts whose matrix L is `rows`. The posterior's covariance is in units of `noise`."""
        return cls(rows @ posterior.effects, noise * posterior.among(*narrow_and_dense(rows)))

    @property
    def sds(self) -> Floats:
        return np.sqrt(np.maximum(self.covariance.diagonal(), 0))

    @property
    def difference_sds(self) -> Floats:
        """The standard deviation of the difference between each two, shape (contrasts, contrasts)."""
        variances = self.covariance.diagonal()
        return np.sqrt(np.maximum(variances[:, None] + variances - 2 * self.covariance, 0))

    def against(self, reference: int) -> "Contrasts":
        """Subtract the contrast numbered `reference` from every contrast, so that it becomes exactly zero."""
        with_reference = self.covariance[reference]
        covariance = (self.covariance - with_reference) - (with_reference - with_reference[reference])[:, None]
        return Contrasts(self.estimates - self.estimates[reference], covariance)

    def plus_errors(self, variances: Floats) -> "Contrasts":
        """Return these contrasts with an independent error added to each, such as that of a forecast."""
        return replace(self, covariance=self.covariance + np.diag(variances))

    def intervals(self, coverage: float) -> ContrastIntervals:
        """The central interval that holds each contrast with the chance `coverage`, in log points."""
        margins = critical_value(coverage) * self.sds
        return ContrastIntervals(self.estimates, self.estimates - margins, self.estimates + margins)


@dataclass(frozen=True)
class ContrastDesign:
    """The level's design for a few homes, as a small dense matrix from which to compare them.

    `rows` has a row for each home, over only the `columns` that the homes use, and `effects` has those columns'
    effects. The difference of two rows is a contrast. Blocks and buildings are left out, because the comps account for
    them.
    """

    level: "Level"
    columns: Ints
    rows: Floats
    effects: Floats

    @classmethod
    def of(cls, level: "Level", homes: Encoded, own_sale: int = -1) -> "ContrastDesign":
        """Return the design of some homes.

        If `own_sale` is the number of a sale, the effects are those of a fit without it. That sale must be the last of
        `homes`.
        """
        design = level.design.rows(homes)
        columns, rows = narrow_and_dense(sparse.hstack([design.shared, design.local], format="csr"))
        effects = level.posterior.effects[columns]
        if own_sale >= 0:
            # For the sale's row x, find Σx over these columns. Without the sale, the effects fall by a multiple of it.
            sale_row = rows[-1:]
            sale_then_columns = np.vstack([sale_row, np.eye(len(columns))])
            influence = level.posterior.among(columns, sale_then_columns, first=1)[0, 1:]
            _, pull = level.leaving_out(own_sale, sale_row @ influence)
            effects = effects - influence * pull
        return cls(level, columns, rows * level.masks.coarse[columns], effects)

    def columns_by_fact(self) -> dict[str, Bools]:
        """Return, for each fact such as `beds`, a mask of the `columns` that price it."""
        design = self.level.design
        numbers: dict[str, int] = {}
        fact_of_column = np.full(design.width, -1)
        for term in design.terms:
            if term.kind == "fact":
                fact_of_column[design.columns[term.name]] = numbers.setdefault(term.subject, len(numbers))
        in_use = fact_of_column[self.columns]
        return {fact: in_use == number for fact, number in numbers.items()}

    def contrast(self, rows: Floats) -> Contrasts:
        """Return the posterior of some contrasts, each given as a row over this design's `columns`."""
        return Contrasts(rows @ self.effects, self.level.noise * self.level.posterior.among(self.columns, rows))
