"""Intervals from the errors on sales that no stage saw."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from toft.numerics.arrays import Bools, Floats
from toft.numerics.spread import fit_spread

_RIDGE = 300.0
_QUANTILES = 4001
_FSD_COVERAGE = 0.6827


@dataclass(frozen=True)
class Intervals:
    """Two regressions give a home's spread below and above its value, from its standardised doubts.

    `scores` are quantiles of the held-out errors, of which there were `count`, each over the spread on its side.
    """

    means: Floats
    sds: Floats
    coefficients: Floats  # (1 + doubts, 2)
    scores: Floats
    count: int

    @classmethod
    def fit(cls, doubts: Floats, errors: Floats, ordinary: Bools) -> tuple["Intervals", Floats]:
        """The intervals, and the spreads by which each sale was scored. Only `ordinary` sales set spreads.

        `errors` are log price less log value, and the first doubt is a log variance.
        """
        means, sds = doubts.mean(axis=0, dtype=float), np.maximum(doubts.std(axis=0, dtype=float), 1e-3)
        features = _standardised(doubts, means, sds)
        guess, sizes = np.zeros(features.shape[1]), np.abs(errors) + 1e-5
        guess[1] = sds[0] / 2

        def fitted(rows: Bools) -> Floats:
            both = fit_spread(features[rows], sizes[rows], guess, _RIDGE)
            sides = (rows & (errors < 0), rows & (errors >= 0))
            return np.column_stack(
                [fit_spread(features[s], sizes[s], both, 2 * _RIDGE) if s.sum() > 30 else both for s in sides]
            )

        # The spreads are fitted to these errors too, so each is scored by spreads that were fitted without it.
        fold, spreads = np.arange(len(errors)) % 5, np.empty((len(errors), 2))
        folds = [fitted(ordinary & (fold != k)) for k in range(5)] if len(errors) < 30_000 else [fitted(ordinary)] * 5
        for k, coefficients in enumerate(folds):
            spreads[fold == k] = np.exp(features[fold == k] @ coefficients)
        scores = errors / np.where(errors < 0, spreads[:, 0], spreads[:, 1])
        quantiles = np.quantile(scores, np.linspace(0, 1, min(len(errors), _QUANTILES)))
        return cls(means, sds, np.mean(folds, axis=0), quantiles, len(errors)), spreads

    def spreads(self, doubts: Floats) -> Floats:
        """Shape (homes, 2): below and above."""
        return np.exp(np.einsum("nd,ds->ns", _standardised(doubts, self.means, self.sds), self.coefficients))

    def _reach(self, coverage: float) -> Floats:
        """The conformal scores that cut off each tail. Past the sales' extremes they grow as a logistic tail does."""
        tail, least = (1 - coverage) / 2, 1 / (self.count + 1)
        tail /= 1 + np.sqrt((1 - tail) / tail / self.count) / 2  # few errors place a quantile poorly, so err outwards
        chances = np.linspace(least, 1 - least, len(self.scores))
        reach = np.interp([tail, 1 - tail], chances, self.scores) * [-1, 1]
        return np.maximum(reach, 0) * max(1, special.logit(tail) / special.logit(least))

    def margins(self, spreads: Floats, unseen_variance: Floats, coverage: float) -> Floats:
        """Log points below and above the value, shape (homes, 2). `unseen_variance` is of what no sale could show."""
        normal = special.ndtri((1 + coverage) / 2)
        return np.sqrt((spreads * self._reach(coverage)) ** 2 + normal**2 * unseen_variance[:, None])

    def fsd(self, spreads: Floats, unseen_variance: Floats) -> Floats:
        """The forecast standard deviation: half the width, in log points, of the interval that holds 68% of prices."""
        return self.margins(spreads, unseen_variance, _FSD_COVERAGE).mean(axis=1)

    def chance_above(self, errors: Floats, spreads: Floats, unseen_variance: Floats) -> Floats:
        """The chance that log price exceeds log value by more than `errors`."""
        scales = self.margins(spreads, unseen_variance, _FSD_COVERAGE) / np.maximum(self._reach(_FSD_COVERAGE), 1e-9)
        chances = np.linspace(self.count, 1, len(self.scores)) / (self.count + 1)
        return np.interp(errors / np.where(errors < 0, scales[:, 0], scales[:, 1]), self.scores, chances)


def _standardised(doubts: Floats, means: Floats, sds: Floats) -> Floats:
    scores = np.clip((doubts - means.astype(np.float32)) / sds.astype(np.float32), -5, 5)
    return np.column_stack([np.ones(len(doubts), np.float32), scores])
