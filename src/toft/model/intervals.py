"""Prediction intervals, which are set by the errors on sales that were valued without their own prices."""

import math
from dataclasses import dataclass, replace

import numpy as np

from toft.numerics.arrays import Bools, Floats, Ints, evenly, in_runs
from toft.numerics.normal import critical_value
from toft.numerics.spread import fit_spread

STATED_COVERAGE = 0.9
FSD_COVERAGE = 0.6827
_RIDGE = 300.0
_QUANTILES = 4001
_FOLDS = 5
_SALES_WITHOUT_FOLDS = 30_000  # with this many, the spreads cannot fit their own errors noticeably
_MOST_FITTED = 200_000  # sales
_LEAST_ON_A_SIDE = 30
_RESALES_FOR_ONE = 20  # with this many resales to each home that sold once, the slopes count half for such a home
_PRIOR_RESALES = 50  # the weight, in sales, of the belief that a home's other sale changes nothing


@dataclass(frozen=True)
class Intervals:
    """Turns a home's features into its *spreads*, the expected sizes of its error below and above the value.

    Two regressions on the standardised features give the log spreads. They are fitted in folds, so that a sale can have
    spreads that never saw its error. Both spreads are multiplied by `resale_factor` for a home that has another sale of
    its own among its comps. For any other home the slopes are multiplied by `never_sold_trust`, which falls from 1 to 0
    as such homes become rare among the sales.

    A *conformal score* is a held-out error divided by the spread on its side. `scores` has the quantiles of `count` of
    them, which turn spreads into an interval of any coverage.
    """

    means: Floats
    sds: Floats
    coefficients: Floats  # (folds, 1 + features, 2)
    resale_factor: float
    never_sold_trust: float
    scores: Floats
    count: int

    @classmethod
    def fit(cls, features: Floats, errors: Floats, usable: Bools, resold: Bools) -> tuple["Intervals", Floats]:
        """Learn the intervals from held-out `errors`, which are log price less log value.

        Return them with each sale's spreads, before any resale factor. Only the `usable` sales teach the regressions.
        The first feature must be the log of a variance.
        """
        some = features[evenly(len(features), _SALES_WITHOUT_FOLDS)]
        means = some.mean(axis=0, dtype=float)
        sds = np.maximum(some.std(axis=0, dtype=float), 1e-4)
        guess = np.zeros(1 + features.shape[1])
        guess[1] = sds[0] / 2  # the spread is the root of that variance

        def fitted(rows: Bools) -> Floats:
            design = _standardised(features[rows], means, sds)
            sizes = np.abs(errors[rows]) + 1e-5
            both = fit_spread(design, sizes, guess, _RIDGE)
            return np.column_stack(
                [
                    fit_spread(design[side], sizes[side], both, 2 * _RIDGE) if side.sum() > _LEAST_ON_A_SIDE else both
                    for side in (errors[rows] < 0, errors[rows] >= 0)
                ]
            )

        sales = np.arange(len(errors))
        if len(errors) < _SALES_WITHOUT_FOLDS:
            by_fold = [fitted(usable & (sales % _FOLDS != fold)) for fold in range(_FOLDS)]
        else:
            by_fold = [fitted(usable & (sales % math.ceil(len(errors) / _MOST_FITTED) == 0))]
        trust = float((~resold).sum() / ((~resold).sum() + resold.sum() / _RESALES_FOR_ONE))
        uncalibrated = cls(means, sds, np.array(by_fold), 1.0, trust, np.empty(0), 0)
        spreads = in_runs(lambda run: uncalibrated.spreads(features[run], resold[run], sales[run]), len(errors))
        scores = conformal_scores(errors, spreads)
        return uncalibrated.calibrated(scores[~resold], scores[resold]), spreads

    def calibrated(self, never_sold: Floats, resold: Floats) -> "Intervals":
        """Return these intervals with new conformal scores, from homes with no other sale and from homes with one.

        Each kind of home gets its own scale, so that the commoner kind does not set the other's coverage.
        """
        factor = 1.0
        if len(never_sold) and len(resold):
            ratio = np.quantile(np.abs(resold), STATED_COVERAGE) / np.quantile(np.abs(never_sold), STATED_COVERAGE)
            fewer = min(len(never_sold), len(resold))
            factor = float(np.clip(np.nan_to_num(ratio, nan=1), 0.05, 20) ** (fewer / (fewer + _PRIOR_RESALES)))
        scores = np.concatenate([never_sold, resold / factor])
        quantiles = np.quantile(scores, np.linspace(0, 1, min(len(scores), _QUANTILES)))
        return replace(self, resale_factor=factor, scores=quantiles, count=len(scores))

    def spreads(self, features: Floats, resold: Bools, own: Ints) -> Floats:
        """Return the expected size of each home's error below and above its value, with shape (homes, 2).

        A home that is one of the sales, whose number `own` gives, gets the spreads of the fold that never saw it. Any
        other, whose `own` is −1, gets the mean of the folds.
        """
        design = _standardised(features, self.means, self.sds)
        design[~resold, 1:] *= self.never_sold_trust
        by_fold = design @ self.coefficients
        of_its_fold = by_fold[own % len(by_fold), np.arange(len(own))]
        return self.for_resales(np.exp(np.where(own[:, None] < 0, by_fold.mean(axis=0), of_its_fold)), resold)

    def for_resales(self, spreads: Floats, resold: Bools) -> Floats:
        return spreads * np.where(resold, self.resale_factor, 1)[:, None]

    def _critical_scores(self, coverage: float) -> Floats:
        """Return the number of spreads below and above a value at which an interval of this coverage ends.

        A coverage that is too high for the sales to show is extrapolated with a logistic tail.
        """
        least = 1 / (self.count + 1)
        tail = (1 - coverage) / 2
        tail /= 1 + np.sqrt((1 - tail) / tail / self.count) / 2  # few errors place a quantile poorly, so err outwards
        chances = np.linspace(least, 1 - least, len(self.scores))
        critical = np.interp([tail, 1 - tail], chances, self.scores) * [-1, 1]
        return np.maximum(critical, 0) * max(1, np.log(1 / tail - 1) / np.log(1 / least - 1))

    def margins(self, spreads: Floats, unseen_variance: Floats, coverage: float) -> Floats:
        """Return the log distances from each value down and up to the ends of its interval, with shape (homes, 2).

        `unseen_variance` is the allowances' variance, for what the sales could not show.
        """
        normal = critical_value(coverage)
        return np.sqrt((spreads * self._critical_scores(coverage)) ** 2 + normal**2 * unseen_variance[:, None])

    def fsd(self, spreads: Floats, unseen_variance: Floats) -> Floats:
        """The forecast standard deviation: half the width, in log points, of the interval that holds 68% of prices."""
        return self.margins(spreads, unseen_variance, FSD_COVERAGE).mean(axis=1)


def conformal_scores(errors: Floats, spreads: Floats) -> Floats:
    """Divide each error by its predicted spread: the lower spread for a negative error, and otherwise the upper."""
    return errors / np.where(errors < 0, spreads[:, 0], spreads[:, 1])


def _standardised(features: Floats, means: Floats, sds: Floats) -> Floats:
    scores = np.clip((features - means.astype(np.float32)) / sds.astype(np.float32), -5, 5)
    return np.column_stack([np.ones(len(features), np.float32), scores])
