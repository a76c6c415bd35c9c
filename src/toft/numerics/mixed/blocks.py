"""Normal equations of block-arrow shape, and the Gaussian posterior that they give.

A row touches any of the *shared* columns, but the *local* columns of one block only. The equations are then

    [ A   B ]      A: block diagonal, one small block for each block of local columns
    [ Bᵀ  C ]      C: dense, over the shared columns

so each block of A is inverted alone, and what remains is the Schur complement S = C − Bᵀ A⁻¹ B.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy import sparse

from toft.numerics.arrays import Floats, Ints
from toft.numerics.mixed.narrowing import Stack, added_by_row, narrow, narrow_and_dense, scaled, widened, within

_ROWS_AT_ONCE = 2048
_LOCAL_COLUMNS_AT_ONCE = 512  # neighbouring blocks share most of the shared columns that they touch
_GATHERED_AT_ONCE = 512  # rows over the shared columns. So many stay in the cache


@dataclass(frozen=True)
class Rows:
    """Rows of a design: sparse matrices of shape (n, shared columns) and (n, local columns)."""

    shared: sparse.csr_array
    local: sparse.csr_array

    def __getitem__(self, rows: Ints | slice) -> "Rows":
        return Rows(self.shared[rows], self.local[rows])

    def __len__(self) -> int:
        return self.shared.shape[0]

    def __matmul__(self, effects: Floats) -> Floats:
        """The product with effects in the order shared, then local."""
        width = self.shared.shape[1]
        return self.shared @ effects[:width] + self.local @ effects[width:]

    def only(self, columns: Floats) -> "Rows":
        """These rows, with zeros in every column that is not marked in `columns` (shared, then local)."""
        shared, local = np.split(columns, [self.shared.shape[1]])
        return Rows(scaled(self.shared, shared[self.shared.indices]), scaled(self.local, local[self.local.indices]))

    def times(self, factors: Floats) -> "Rows":
        """Each row times its own factor."""
        return Rows(*(scaled(part, np.repeat(factors, np.diff(part.indptr))) for part in (self.shared, self.local)))


@dataclass(frozen=True)
class Blocks:
    """`widths[b]` local columns belong to block b, and they lie side by side."""

    widths: Ints

    @cached_property
    def block(self) -> Ints:
        """Each local column's block."""
        return np.repeat(np.arange(len(self.widths)), self.widths)

    @cached_property
    def starts(self) -> Ints:
        return np.cumsum(self.widths) - self.widths

    @cached_property
    def position(self) -> Ints:
        """Each local column's place within its block."""
        return np.arange(len(self.block)) - self.starts[self.block]

    @property
    def widest(self) -> int:
        return int(self.widths.max(initial=1))

    @cached_property
    def buckets(self) -> list[Ints]:
        """Blocks of one width together, as their columns: shape (blocks, width)."""
        return [self.starts[self.widths == w, None] + np.arange(w) for w in np.unique(self.widths) if w]

    @cached_property
    def runs(self) -> list[slice]:
        """The local columns, some whole blocks at a time."""
        firsts = np.unique(self.starts[self.block[::_LOCAL_COLUMNS_AT_ONCE]])
        return [slice(*ends) for ends in pairwise([*firsts.tolist(), len(self.block)])]

    def unfold(self, folded: Floats) -> sparse.csr_array:
        """A block-diagonal matrix over the local columns, from its rows by position in their blocks."""
        row, position = np.nonzero(folded)
        column = self.starts[self.block[row]] + position
        return sparse.csr_array((folded[row, position], (row, column)), (len(folded), len(folded)))

    def fold(self, local: sparse.csr_array) -> Floats:
        """Rows that each touch one block, dense by position in that block: shape (n, widest)."""
        shape = (local.shape[0], self.widest)
        return sparse.csr_array((local.data, self.position[local.indices], local.indptr), shape).toarray()

    def touched(self, local: sparse.csr_array) -> Ints:
        """The block of each row, or −1 for a row with no local column."""
        filled = np.diff(local.indptr) > 0
        block = np.full(len(filled), -1)
        block[filled] = self.block[local.indices[local.indptr[:-1][filled]]]
        return block


@dataclass(frozen=True)
class Products:
    """Weighted cross-products of a design and a response. `local` is A folded by position, and `cross` is B."""

    blocks: Blocks
    local: Floats
    cross: sparse.csr_array
    shared: Floats
    response: Floats
    square: float
    count: int
    log_weight: float

    @classmethod
    def form(cls, rows: Rows, blocks: Blocks, response: Floats, weights: Floats, apply: Callable = map) -> "Products":
        """Fastest when the rows are sorted by block, since a run of them then touches few columns.

        `apply` is a `map` that may run on threads.
        """

        width = rows.shared.shape[1]

        def of_a_run(start: int) -> tuple[Ints, Ints, Floats, sparse.csr_array, Floats]:
            run = slice(start, start + _ROWS_AT_ONCE)
            part = rows[run].times(np.sqrt(weights[run]))
            shared_columns, dense = narrow_and_dense(part.shared)
            local_columns, z = narrow(part.local)
            cross = widened(z.T @ dense, shared_columns, width)
            return shared_columns, local_columns, dense.T @ dense, cross, z.T @ blocks.fold(part.local)

        local = np.zeros((len(blocks.block), blocks.widest))
        crosses = Stack(width)
        rows_of_crosses = []
        shared = np.zeros((width, width))
        for shared_columns, local_columns, xx, zx, zz in apply(of_a_run, range(0, len(rows), _ROWS_AT_ONCE)):
            shared[np.ix_(shared_columns, shared_columns)] += xx
            crosses.add(zx)
            rows_of_crosses.append(local_columns)
            local[local_columns] += zz
        cross = added_by_row(crosses.matrix(), np.concatenate(rows_of_crosses), len(blocks.block))
        pulled = weights * response
        right = np.concatenate([rows.shared.T @ pulled, rows.local.T @ pulled])
        counted = weights[weights > 0]
        return cls(blocks, local, cross, shared, right, pulled @ response, len(counted), np.log(counted).sum())


def _row_products(left: Floats, right: Floats) -> Floats:
    return np.einsum("ij,ij->i", left, right)


@dataclass(frozen=True)
class Posterior:
    """Effects (shared, then local), and their covariance in units of the noise variance.

    The covariance is in factors: `inverse` is A⁻¹ folded by position, `elimination` is A⁻¹B, and `covariance` is S⁻¹.
    """

    blocks: Blocks
    effects: Floats
    inverse: Floats
    elimination: sparse.csr_array
    covariance: Floats
    log_determinant: float

    def _reduced(self, rows: Rows) -> tuple[Ints, Floats]:
        """The shared part of each row once its local part is eliminated, s − zᵀA⁻¹B, in the columns that hold any."""
        kind = self.elimination.dtype
        local_columns, local = narrow(rows.local)
        elimination = self.elimination[local_columns]
        in_use = np.zeros(len(self.covariance), dtype=bool)
        in_use[elimination.indices] = True
        in_use[rows.shared.indices] = True
        reduced = within(rows.shared, in_use, kind).toarray()
        reduced -= local.astype(kind) @ within(elimination, in_use, kind).toarray()
        return np.flatnonzero(in_use), reduced

    def variances(self, rows: Rows) -> Floats:
        """xᵀΣx for each row x."""
        columns, reduced = self._reduced(rows)
        shared = _row_products(reduced, reduced @ self.covariance[np.ix_(columns, columns)])
        return shared + _row_products(self.blocks.fold(rows.local), rows.local @ self.inverse)

    def influence(self, rows: Rows) -> "Influence":
        columns, reduced = self._reduced(rows)
        shared = reduced @ self.covariance[columns]
        local = rows.local @ self.inverse
        variance = _row_products(reduced, shared.take(columns, axis=1))
        variance = variance + _row_products(self.blocks.fold(rows.local), local)
        return Influence(self, shared, local.astype(shared.dtype), self.blocks.touched(rows.local), variance)

    def among(self, columns: Ints, rows: Floats, first: int | None = None) -> Floats:
        """rows[:first] · Σ · rowsᵀ. The rows fill only some `columns`, which are sorted and may be of many blocks."""
        width = len(self.covariance)
        shared = np.searchsorted(columns, width)
        is_used = rows[:, shared:].any(axis=0)
        used = columns[shared:][is_used] - width
        local = rows[:, shared:][:, is_used]
        reduced = -local @ self.elimination[used].toarray()
        reduced[:, columns[:shared]] += rows[:, :shared]
        # A⁻¹ is stored by position within each block. Take the part of it that lies among the columns in use.
        row, position = np.nonzero(self.inverse[used])
        column = self.blocks.starts[self.blocks.block[used[row]]] + position
        at = np.searchsorted(used, column).clip(max=len(used) - 1)
        inverse = sparse.csr_array(
            (self.inverse[used[row], position] * (used[at] == column), (row, at)), (len(used),) * 2
        )
        return reduced[:first] @ self.covariance @ reduced.T + local[:first] @ (inverse @ local.T)

    def local_variances(self) -> Floats:
        """The diagonal of Σ over the local columns."""
        variances = self.inverse[np.arange(len(self.inverse)), self.blocks.position]
        for run in self.blocks.runs:
            columns, elimination = narrow_and_dense(self.elimination[run])
            variances[run] += _row_products(elimination @ self.covariance[np.ix_(columns, columns)], elimination)
        return variances

    def in_single_precision(self) -> "Posterior":
        """With the covariance at half the size. It only says how sure the effects are, so it needs no more digits."""
        return replace(
            self,
            inverse=self.inverse.astype(np.float32),
            elimination=self.elimination.astype(np.float32),
            covariance=self.covariance.astype(np.float32),
        )


@dataclass(frozen=True)
class Influence:
    """Σx for some rows x: how a change in each one's response moves every fitted value. `variance` is xᵀΣx."""

    posterior: Posterior
    shared: Floats
    local: Floats
    block: Ints
    variance: Floats

    def by_column(self, others: Rows) -> Rows:
        """The terms of others[i] · Σ · x[i], one for each of that row's entries."""
        posterior = self.posterior
        shared_row, local_row = (
            np.repeat(np.arange(len(others)), np.diff(part.indptr)) for part in (others.shared, others.local)
        )
        column = others.local.indices
        in_its_block = posterior.blocks.block[column] == self.block[local_row]
        local = self.local[local_row, posterior.blocks.position[column]] * in_its_block
        distinct, position = np.unique(column, return_inverse=True)
        columns, elimination = narrow_and_dense(posterior.elimination[distinct])
        through_shared = self.shared.take(columns, axis=1)
        for start in range(0, len(column), _GATHERED_AT_ONCE):
            run = slice(start, start + _GATHERED_AT_ONCE)
            local[run] -= _row_products(elimination[position[run]], through_shared[local_row[run]])
        shared = self.shared[shared_row, others.shared.indices]
        return Rows(scaled(others.shared, shared), scaled(others.local, local))

    def on(self, others: Rows, pairs: Ints) -> Floats:
        """others[pairs[i, k]] · Σ · x[i], in the shape of `pairs`."""
        blocks = self.posterior.blocks
        columns, reduced = self.posterior._reduced(others)
        shared = self.shared.take(columns, axis=1)
        folded = blocks.fold(others.local).astype(self.local.dtype)
        together = blocks.touched(others.local)[pairs] == self.block[:, None]
        result = np.empty(pairs.shape)
        step = max(1, _GATHERED_AT_ONCE // pairs.shape[1])
        for start in range(0, len(pairs), step):
            run = slice(start, start + step)
            near = (folded[pairs[run]] @ self.local[run, :, None])[..., 0]
            result[run] = (reduced[pairs[run]] @ shared[run, :, None])[..., 0] + near * together[run]
        return result


def solve(products: Products, shared_penalty: Floats, local_penalty: Floats) -> Posterior:
    """The posterior under prior precisions, in units of the noise's: a matrix, and a diagonal for the local columns."""
    from scipy import linalg

    blocks = products.blocks
    width = len(products.shared)
    inverse = np.zeros_like(products.local)
    log_determinant = 0.0
    for columns in blocks.buckets:
        size = columns.shape[1]
        square = products.local[columns, :size] + local_penalty[columns, None] * np.eye(size)
        log_determinant += 2 * np.log(np.linalg.cholesky(square).diagonal(axis1=1, axis2=2)).sum()
        inverse[columns, :size] = np.linalg.inv(square)

    inverted = blocks.unfold(inverse)
    schur = products.shared + shared_penalty
    eliminations = Stack(width)
    for run in blocks.runs:
        columns, cross = narrow_and_dense(products.cross[run])
        eliminated = inverted[run, run] @ cross
        schur[np.ix_(columns, columns)] -= cross.T @ eliminated
        eliminations.add(widened(eliminated, columns, width))
    elimination = eliminations.matrix()
    factor = linalg.cholesky(schur, lower=True, check_finite=False)
    lower = linalg.lapack.dpotri(factor, lower=True)[0]
    covariance = lower + np.tril(lower, -1).T

    shared_right, local_right = np.split(products.response, [width])
    shared = covariance @ (shared_right - local_right @ elimination)
    local = inverted @ local_right - elimination @ shared
    log_determinant += 2 * np.log(factor.diagonal()).sum()
    return Posterior(blocks, np.concatenate([shared, local]), inverse, elimination, covariance, float(log_determinant))
