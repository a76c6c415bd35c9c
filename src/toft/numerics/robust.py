"""Spreads and regressions that wild values do not move."""

import numpy as np

from toft.numerics.arrays import Floats

SD_OVER_MAD = 1.4826
"""The standard deviation of a normal, over its median absolute deviation."""


def spread(residuals: Floats, axis: int | None = None) -> Floats:
    """The standard deviation that the median absolute deviation implies."""
    return SD_OVER_MAD * np.median(np.abs(residuals - np.median(residuals, axis, keepdims=True)), axis)


def robust_fit(design: Floats, target: Floats, ridge: float = 1e-6) -> Floats:
    """Coefficients under Cauchy weights, which all but ignore wild targets. The first column is the intercept."""
    penalty = np.diag([1e-9] + [ridge] * (design.shape[1] - 1))
    residuals = target - np.median(target)
    for _ in range(6):
        weighted = design.T / (1 + (residuals / (2.5 * spread(residuals) + 1e-6)) ** 2)
        effects = np.linalg.solve(weighted @ design + penalty, weighted @ target)
        residuals = target - design @ effects
    return effects
