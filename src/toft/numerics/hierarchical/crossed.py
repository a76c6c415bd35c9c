"""The sampler for several groupings, nested or crossed: a blocked Gibbs sampler.

A sale now touches one group of each grouping, so the groups can no longer be integrated out one at a time. A sweep
draws all the coefficients together, which keeps nested groupings from holding each other in place. It then draws each
spread with its own effects integrated out, and last the noise. The chains move in step, as columns of the same arrays.
"""

from collections.abc import Callable
from itertools import pairwise
from math import ceil

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from toft.numerics.arrays import Floats, Ints
from toft.numerics.hierarchical import noise
from toft.numerics.hierarchical.moments import WIDEST_LOG_RATIO
from toft.numerics.hierarchical.problem import Draws, HierarchicalRegression

CHAINS = 8
WARM_UP = 32  # sweeps that are thrown away

_FIRST_GUESS = 0.2  # of every spread and noise, in log price
_WIDEST = 8  # a parameter is sought up to this many times the scale of its half-normal prior
_SOLVED = 0.05  # the length of the error that is left in a draw of all the coefficients, in posterior sds
_MOST_ITERATIONS = 500


def sample(problem: HierarchicalRegression, draws: int, rng: np.random.Generator) -> Draws:
    """Return at least `draws` draws from the posterior, in `CHAINS` chains. No sale may be linked to an earlier one."""
    chains = _Chains(problem, rng)
    sweeps = ceil(draws / CHAINS)
    fields = ("coefficients", "spread", "sigma", "pool", "alpha")
    kept = {name: np.empty((*getattr(chains, name).shape, sweeps)) for name in fields}
    for sweep in range(-WARM_UP, sweeps):
        if sweep <= 0 and sweep % 4 == 0:
            chains.precondition()
        chains.sweep()
        for name in fields:
            kept[name][..., max(sweep, 0)] = getattr(chains, name)

    coefficients, spread, sigma, pool, alpha = (one.reshape(*one.shape[:-2], CHAINS * sweeps) for one in kept.values())
    effects = [coefficients[block] for block in chains.blocks]
    varying = len(problem.varying)
    new_sigma = noise.draw_unseen(pool, problem.priors, rng) if problem.noise_by_group else sigma[0]
    to_age_zero = np.exp(-alpha * problem.rows.age.mean())
    return Draws(
        chains=CHAINS,
        shared=coefficients[: len(problem.priors.mean)] + problem.priors.mean[:, None],
        effects=np.reshape(effects[:varying], (varying, problem.rows.group.max() + 1, len(alpha))),
        spread=spread[:varying],
        sigma=sigma * to_age_zero,
        new_sigma=new_sigma * to_age_zero,
        noise_pool=pool,
        alpha=alpha,
        rho=np.zeros(len(alpha)),
        further_effects=tuple(effects[varying:]),
        further_spread=tuple(spread[varying:]),
    )


class _Chains:
    """Where every chain is, with the chains on the last axis. As in `marginal`, noise is measured at the mean age.

    `coefficients` holds the shared ones less their prior means, and then the effects that each of `blocks` slices out:
    one block for each term that varies by the first grouping, and one for each further grouping. `residuals` has
    what they leave of each price.
    """

    def __init__(self, problem: HierarchicalRegression, rng: np.random.Generator) -> None:
        rows = problem.rows
        priors = problem.priors
        self.problem = problem
        self.rng = rng
        self.y = (problem.log_price - rows.design @ priors.mean)[:, None]
        self.parts = [_by_level(rows.group, rows.design[:, column]) for column in problem.varying]
        self.parts += [_by_level(levels) for levels in rows.further]
        self.squared_parts = [part.power(2).T for part in self.parts]
        self.shared = np.ascontiguousarray(rows.design)
        self.grouped = sparse.hstack(self.parts, format="csr")
        ends = np.cumsum([len(priors.mean), *(part.shape[1] for part in self.parts)])
        self.blocks = [slice(start, end) for start, end in pairwise(ends)]
        self.scales = np.r_[priors.spread[problem.varying], np.full(len(rows.further), priors.spread[0])]
        self.noise_group = rows.group if problem.noise_by_group else np.zeros_like(rows.group)
        self.sizes = np.bincount(self.noise_group)
        self.mean_age = rows.age.mean()
        self.ages, self.day = np.unique(rows.age - self.mean_age, return_inverse=True)
        self.sum_by_group = _by_level(self.noise_group).T
        self.sum_by_day = _by_level(self.day).T

        def scattered(count: int) -> Floats:
            return _FIRST_GUESS * rng.uniform(0.5, 1.5, (count, CHAINS))

        self.coefficients = np.zeros((ends[-1], CHAINS))
        self.residuals = np.tile(self.y, CHAINS)
        self.spread = scattered(len(self.parts)) if priors.learned else np.tile(self.scales[:, None], CHAINS)
        self.sigma = np.tile(scattered(1), (len(self.sizes), 1))
        self.pool = scattered(2 if problem.noise_by_group and priors.learned else 0)
        self.alpha = np.zeros(CHAINS)

    def precondition(self) -> None:
        """Factor the precision of the coefficients at the chains' middle, which is near that of each chain."""
        weights, ridge = (np.median(values, axis=1) for values in self._precisions())
        design = sparse.hstack([sparse.csr_array(self.shared), self.grouped], format="csr")
        precision = (design.T * weights @ design + sparse.diags_array(ridge)).tocsc()
        self.order = np.argsort(np.diff(precision.indptr), kind="stable")  # the sparsest first, for little fill-in
        self.factor = splu(precision[self.order][:, self.order], permc_spec="NATURAL", diag_pivot_thresh=0)

    def sweep(self) -> None:
        weights, ridge = self._precisions()
        self._draw_coefficients(weights, ridge)
        self.residuals = self.y - self._fitted(self.coefficients)
        if self.problem.priors.learned:
            for number in range(len(self.parts)):
                self._draw_spread(number, weights)
        self._draw_noise(self.residuals**2)

    def _fitted(self, coefficients: Floats) -> Floats:
        """Multiply the whole design by some coefficients. Its shared columns are dense, and are quicker kept so."""
        fitted = self.shared @ coefficients[: self.blocks[0].start]
        fitted += self.grouped @ coefficients[self.blocks[0].start :]
        return fitted

    def _sums(self, by_sale: Floats) -> Floats:
        """Multiply the whole design's transpose by a number for each sale and chain."""
        return np.vstack([self.shared.T @ by_sale, self.grouped.T @ by_sale])

    def _weights_of_ages(self) -> Floats:
        """Return each sale's precision as a share of that of a sale of the mean age in its group."""
        return np.exp(-2 * self.ages[:, None] * self.alpha).take(self.day, axis=0)

    def _weights_of_groups(self) -> Floats:
        """Return the precision at the mean age for each sale, or in one row if all the sales share it."""
        return (self.sigma**-2).take(self.noise_group, axis=0) if self.problem.noise_by_group else self.sigma**-2

    def _precisions(self) -> tuple[Floats, Floats]:
        """Return the precision of each sale's noise, and that of each coefficient's prior."""
        weights = self._weights_of_ages() * self._weights_of_groups()
        shared = np.tile(self.problem.priors.sd[:, None], CHAINS)
        effects = np.repeat(self.spread, [part.shape[1] for part in self.parts], axis=0)
        return weights, np.vstack([shared, effects]) ** -2

    def _draw_coefficients(self, weights: Floats, ridge: Floats) -> None:
        """Add noise to the prices and the prior means, and solve for the mode, which is then a draw from the posterior.

        Each chain has its own equations. All are solved together by conjugate gradients, with one preconditioner.
        """

        def times_precision(values: Floats) -> Floats:
            fitted = self._fitted(values)
            fitted *= weights
            return self._sums(fitted) + ridge * values

        def preconditioned(values: Floats) -> Floats:
            solved = np.empty_like(values)
            solved[self.order] = self.factor.solve(values[self.order])
            return solved

        pulls = np.sqrt(weights) * self.rng.standard_normal(weights.shape)
        pulls += weights * self.residuals
        prior_pulls = np.sqrt(ridge) * self.rng.standard_normal(ridge.shape) - ridge * self.coefficients
        remainder = self._sums(pulls) + prior_pulls
        direction = np.zeros_like(remainder)
        last_error = np.ones(CHAINS)
        for _ in range(_MOST_ITERATIONS):
            downhill = preconditioned(remainder)
            error = np.sum(remainder * downhill, axis=0)
            if error.max() < _SOLVED**2:
                break
            direction = downhill + error / last_error * direction
            moved = times_precision(direction)
            length = error / np.sum(direction * moved, axis=0)
            self.coefficients += length * direction
            remainder -= length * moved
            last_error = error

    def _draw_spread(self, number: int, weights: Floats) -> None:
        """Draw one block's spread with its effects integrated out, then those effects, and update the `residuals`."""
        part = self.parts[number]
        scale = self.scales[number]
        effects = self.coefficients[self.blocks[number]]
        precision = self.squared_parts[number] @ weights
        pull = part.T @ (weights * self.residuals) + precision * effects

        def log_density(spread: Floats) -> Floats:
            shrinkage = 1 + spread**2 * precision
            return (np.sum((spread * pull) ** 2 / shrinkage - np.log(shrinkage), axis=0) - (spread / scale) ** 2) / 2

        self.spread[number] = _slice_step(log_density, self.spread[number], _WIDEST * scale, self.rng)
        precision += self.spread[number] ** -2
        drawn = pull / precision + self.rng.standard_normal(effects.shape) / np.sqrt(precision)
        self.residuals -= part @ (drawn - effects)
        effects[:] = drawn

    def _draw_noise(self, squares: Floats) -> None:
        """Draw alpha, and then the noise, given each sale's squared residual."""
        problem = self.problem
        priors = problem.priors

        def log_prior(sigma: Floats, alpha: Floats) -> Floats:
            # A common noise has its prior at age 0, and `shift` is the log Jacobian of moving it there.
            shift = -alpha * self.mean_age
            common = 0 if problem.noise_by_group else shift - (sigma * np.exp(shift) / priors.sigma) ** 2 / 2
            return common - (alpha / priors.alpha) ** 2 / 2

        if problem.noise_by_age:
            by_day = self.sum_by_day @ (squares * self._weights_of_groups())

            def of_alpha(alpha: Floats) -> Floats:
                return log_prior(self.sigma[0], alpha) - np.sum(by_day * np.exp(-2 * self.ages[:, None] * alpha), 0) / 2

            steepest = min(_WIDEST * priors.alpha, WIDEST_LOG_RATIO / np.ptp(self.ages))
            self.alpha = _slice_step(of_alpha, self.alpha, steepest, self.rng)
            squares *= self._weights_of_ages()
        sums = self.sum_by_group @ squares

        if not problem.noise_by_group:

            def of_sigma(sigma: Floats) -> Floats:
                return log_prior(sigma, self.alpha) - len(squares) * np.log(sigma) - sums[0] / sigma**2 / 2

            self.sigma[0] = _slice_step(of_sigma, self.sigma[0], _WIDEST * priors.sigma, self.rng)
        elif priors.learned:
            for row, scale in enumerate(noise.pool_scales(priors)):

                def of_pool(values: Floats, row: int = row) -> Floats:
                    pool = self.pool.copy()
                    pool[row] = values
                    return noise.pool_density(pool, sums, self.sizes, priors)

                self.pool[row] = _slice_step(of_pool, self.pool[row], _WIDEST * scale, self.rng)
            self.sigma = noise.draw_pooled(self.pool, sums, self.sizes, self.rng)
        else:
            self.sigma = noise.step_unpooled(self.sigma, sums, self.sizes, priors.sigma, self.rng)


def _by_level(levels: Ints, values: Floats | None = None) -> sparse.csr_array:
    """Return a matrix (rows × levels) with each row's value, or 1, in the column of its level."""
    values = np.ones(len(levels)) if values is None else values
    return sparse.csr_array((values, (np.arange(len(levels)), levels)))


def _slice_step(
    log_density: Callable[[Floats], Floats], current: Floats, most: float, rng: np.random.Generator
) -> Floats:
    """Move each chain's value of one parameter, between 0 and `most`, by Neal's slice sampler with shrinkage."""
    height = log_density(current) - rng.standard_exponential(CHAINS)
    low = np.zeros(CHAINS)
    high = np.full(CHAINS, most)
    tried = rng.uniform(low, high)
    while (outside := log_density(tried) < height).any():
        low = np.where(outside & (tried < current), tried, low)
        high = np.where(outside & (tried >= current), tried, high)
        tried = np.where(outside, rng.uniform(low, high), tried)
    return tried
