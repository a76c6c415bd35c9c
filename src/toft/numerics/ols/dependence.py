"""Standard errors for rows whose noise is not independent: because they share a cluster, or lie near one another.

Both are sandwich estimates. Each row's score is its residual times its place in the basis, scores are summed within
*sites*, and the covariance is the sum over pairs of sites of kernel · score · scoreᵀ. For clusters a site is a cluster,
and only its pair with itself counts. For Conley's errors a site is a point, and the kernel is Bartlett's:
1 − distance / cutoff, and zero beyond the cutoff.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from toft.numerics.arrays import Floats, Ints, evenly
from toft.numerics.clusters import group_means
from toft.numerics.ols.least_squares import LeastSquares

MOST_EXACT = 5000
"""Up to this many rows, each is paired with every other at its own point. The work for that grows as their square."""

SQUARES_A_CUTOFF = 20
"""With more rows, those in one square of a grid this fine count as lying at their mean point."""

# In a typical market, a field makes this share of the noise's variance and dies out at this many cutoffs. Of the values
# tried, these gave the narrowest 95% intervals that still covered 90% in simulated markets with a long field.
_FIELD_SHARE = 0.3
_FIELD_REACH = 3
_COARSE_SQUARES = 4  # to a cutoff: fine enough for counting areas and for the widening
_AT_ONCE = 16  # coefficients whose weights on every row are held in memory together
_LEAST_SITES_A_BLOCK = 64
_SAMPLED = 1000  # rows whose pairs show how far apart rows usually are
_MOST_PAIRS = 0.2  # the share of pairs that a cutoff may take in. Past it, too few independent areas are left
_ABSORBED_REACH = 4  # at 2, absorbed fits covered as little as 83% in simulated markets
_DISTANCES = 50  # at which the correlation is looked at
_GRID = 512  # squares along each side of the grid on which it is measured. A square is one step between those distances
_NEARLY_AS_WELL = 0.2  # as a share of what chance gives at the widest cutoff


@dataclass(frozen=True)
class Dependence:
    """Which rows may share noise. `site` numbers each row's cluster or point, from 0.

    For Conley's errors, `points` has each site's position (sites × 2), in the unit of `cutoff`. A site at NaN is near
    no other.
    """

    site: Ints
    points: Floats | None = None
    cutoff: float = 0.0

    @classmethod
    def nearby(cls, points: Floats, cutoff: float) -> "Dependence":
        """Rows at these `points` (rows × 2) may share noise if they are less than `cutoff` apart."""
        site = np.arange(len(points)) if len(points) <= MOST_EXACT else _squares(points, cutoff / SQUARES_A_CUTOFF)
        return cls(site, group_means(points, site), cutoff)

    @property
    def blocks(self) -> Ints:
        """Each row's unit for the bootstrap, from 0: its cluster, or its square of the map, one cutoff wide."""
        if self.points is None:
            return self.site
        return _squares(self.points, self.cutoff)[self.site]

    def covariance(self, fit: LeastSquares) -> Floats:
        """Return the covariance of the fit's coordinates.

        Clusters get the usual small-sample factor, G / (G − 1) · (n − 1) / (n − k). Conley's errors get n / (n − k).
        In both, k counts the absorbed effects too.
        """
        scores = _sums(self.site, fit.basis.q, fit.residuals)
        rows = len(fit.y)
        clusters = len(scores)
        factor = clusters / (clusters - 1) * (rows - 1) if self.points is None else rows
        return factor / fit.df_resid * scores.T @ self._with_neighbours(scores)

    def support(self, fit: LeastSquares) -> tuple[Floats, Floats]:
        """Return each column's number of independent areas, and the factor that its standard error falls short by.

        A coefficient is a weighted sum of the rows' responses. With m each site's share of the squared weights, it in
        effect rests on 1 / Σ kernel · m · m clusters or areas, summed over pairs of sites. That is G for G clusters
        which count equally, and near 1 for a feature that only one district has. The factor is 1 for clusters. Both
        are NaN for an aliased column.
        """
        basis = fit.basis
        coarse = self
        if self.points is not None:
            square = _squares(self.points, self.cutoff / _COARSE_SQUARES)
            coarse = Dependence(square[self.site], group_means(self.points, square), self.cutoff)
        to_kept = basis.to_coefficients[basis.kept]
        to_kept = to_kept / np.linalg.norm(to_kept, axis=1, keepdims=True)  # so that squared weights sum to 1
        weights = (part @ basis.q.T for part in np.split(to_kept, range(_AT_ONCE, fit.rank, _AT_ONCE)))
        shares = np.hstack([_sums(coarse.site, part.T, part.T) for part in weights])
        areas, widening = np.full((2, len(basis.shift)), np.nan)
        areas[basis.kept] = 1 / np.vecdot(shares.T, coarse._with_neighbours(shares).T)
        widening[basis.kept] = 1 if self.points is None else coarse._widening(basis.q, to_kept, areas[basis.kept])
        return areas, widening

    def _widening(self, q: Floats, to_kept: Floats, areas: Floats) -> Floats:
        """Return each coefficient's true standard error over Conley's, as both would be on average in a typical market.

        Conley's errors run small for a feature that changes smoothly over the map. The kernel discounts every pair,
        and the fit has taken out of the residuals just the part of the noise that resembles the feature. Both losses
        can be worked out for a given covariance of the noise: here independent noise plus a spatial field.
        """
        basis_sums = _sums(self.site, q, np.ones(len(q)))
        basis_means = basis_sums / np.bincount(self.site)[:, None]
        weights = basis_sums @ to_kept.T
        field_sums = basis_sums.copy()
        for block, near, apart in self._pairs(_FIELD_REACH):
            field_sums[block] = _field(apart) @ basis_sums[near]
        of_basis = basis_sums.T @ field_sums
        true = np.vecdot(to_kept @ of_basis, to_kept)

        # The field's covariance among the residuals is field − means · taken.T − taken · means.T.
        taken = field_sums - basis_means @ of_basis / 2
        seen = weights**2
        for block, near, apart in self._pairs(1):
            residual = _field(apart) - basis_means[block] @ taken[near].T - taken[block] @ basis_means[near].T
            seen[block] = weights[block] * ((_bartlett(apart) * residual) @ weights[near])
        independent = (1 - _FIELD_SHARE) / _FIELD_SHARE
        expected = seen.sum(axis=0).clip(min=0) + independent * (1 - 1 / areas).clip(min=1e-9)
        return np.sqrt((true + independent) / expected).clip(min=1)

    def _with_neighbours(self, values: Floats) -> Floats:
        """Return the kernel matrix times `values` (sites × columns), without ever holding that matrix."""
        summed = values.copy()
        for block, near, apart in self._pairs(1):
            summed[block] = _bartlett(apart) @ values[near]
        return summed

    def _pairs(self, reach: float) -> Iterator[tuple[Ints, Ints, Floats]]:
        """Yield blocks of sites, the sites that may be within `reach` of each block, and the distances between the two.

        Distances are in cutoffs. Clusters have no points, and so no pairs.
        """
        if self.points is None:
            return
        from scipy.spatial import KDTree, distance

        located = np.flatnonzero(np.isfinite(self.points).all(axis=1))
        points = self.points[located] / self.cutoff
        tree = KDTree(points)
        # The tree halves the sites again and again. So in its order, each of 2ⁿ equal runs of sites is a compact box,
        # whose sites share most of their neighbours.
        blocks = 2 ** int(np.log2(max(len(points) / _LEAST_SITES_A_BLOCK, 1)))
        for block in np.array_split(tree.indices, blocks):
            low = points[block].min(axis=0)
            high = points[block].max(axis=0)
            near = np.array(tree.query_ball_point((low + high) / 2, np.hypot(*(high - low)) / 2 + reach))
            near = near[np.hypot(*(points[near] - points[near].clip(low, high)).T) < reach]
            yield located[block], located[near], distance.cdist(points[block], points[near])


def _bartlett(apart: Floats) -> Floats:
    kernel = 1 - apart
    return np.maximum(kernel, 0, out=kernel)


def _field(apart: Floats) -> Floats:
    """The correlation of a typical market's spatial field, at distances in cutoffs. It is Askey's function."""
    return _bartlett(apart / _FIELD_REACH) ** 2


def _sums(site: Ints, columns: Floats, factors: Floats) -> Floats:
    """Return each site's sum of `columns` times `factors`, which has a number for each row or for each entry."""
    factors = np.broadcast_to(factors.T, columns.T.shape)
    return np.column_stack([np.bincount(site, one * other) for one, other in zip(columns.T, factors, strict=True)])


def choose_cutoff(points: Floats, fit: LeastSquares) -> float:
    """Return a cutoff for Conley's errors: the distance within which the residuals are correlated.

    That distance is where the sum of the products of residuals, over all closer pairs, stops growing by more than
    chance. Distances that do nearly as well are averaged, so that one row cannot tip the choice. The result is rounded
    to two digits.
    """
    from scipy.spatial import distance

    located = np.isfinite(points).all(axis=1)
    points = points[located]
    in_order = np.argsort(points @ [1, np.pi])  # an order that follows the map and not the file
    apart = distance.pdist(points[in_order[evenly(len(points), _SAMPLED)]])
    if not apart.any():
        return 1.0
    widest = np.quantile(apart[apart > 0], _MOST_PAIRS)
    steps = (points - points.mean(axis=0)) / widest * _DISTANCES
    scores = fit.residuals[located] / (fit.residuals[located].std() or 1)
    # Each product has variance 1 if the residuals are independent, so chance gives a sum the root of their count.
    chance = np.sqrt(_products_within(steps, np.ones(len(scores))).clip(min=1))
    excess = _products_within(steps, scores) - chance
    weights = np.exp((excess - excess.max()) / (_NEARLY_AS_WELL * chance[-1]))
    reach = widest * np.exp(np.average(np.log(np.arange(1, _DISTANCES + 1) / _DISTANCES), weights=weights))
    if fit.basis.absorbed:
        # Residuals sum to zero within each absorbed place, so their correlation ends well short of the noise's.
        reach = min(_ABSORBED_REACH * reach, widest)
    return float(f"{reach:.2g}")


def _products_within(points: Floats, values: Floats) -> Floats:
    """Return the sum of the products of `values` over the pairs of points within 1, 2, … `_DISTANCES` of each other.

    Points are rounded to a grid, whose autocorrelation gives every pair at once. The grid wraps round, so a few pairs
    that are ten times further apart count as close, which adds only noise.
    """
    east, north = np.floor(points).astype(int).T % _GRID
    grid = np.bincount(east * _GRID + north, values, _GRID**2).reshape(_GRID, _GRID)
    lags = np.arange(-_DISTANCES, _DISTANCES + 1)
    products = np.fft.irfft2(np.abs(np.fft.rfft2(grid)) ** 2)[np.ix_(lags, lags)]
    apart = np.ceil(np.hypot(lags[:, None], lags)).astype(int)
    within = np.cumsum(np.bincount(apart.ravel(), products.ravel()))[1 : _DISTANCES + 1]
    return (within - values @ values) / 2  # without each point's product with itself, and with each pair once


def _squares(points: Floats, side: float) -> Ints:
    """Number the occupied squares of a grid from 0, and return each point's. A point at NaN gets a number to itself."""
    east, north = np.floor((points - np.nanmin(points, axis=0)) / side).T
    keys = east * (np.nanmax(north) + 1) + north
    return np.unique(keys, return_inverse=True, equal_nan=False)[1]
