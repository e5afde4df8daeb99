"""Model matrices: the rows of a linear fit, in the form that makes products with them cheap and accurate.

Parameters have shape (n_scores, width), with the intercept last; scores have shape (n_scores, n_rows).
The costs are rough nanoseconds. They only steer the solver's choices, and depend on shapes alone.
"""

from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, sparse

from weightkit.core import Features, Floats, Indices
from weightkit.core.logweights import as_slice

Reals: TypeAlias = NDArray[np.floating[Any]]
"""Single or double precision."""

_VALUES_IN_CACHE = 2**16
_MOST_ROWS_TO_ROTATE = 400


class _ScoreCache:
    """Keeps the last few scores, since a model's predictions and the next fit's warm start both need them."""

    _recent: tuple[tuple[bytes, Reals], ...] = ()

    def scores(self, parameters: Floats) -> Reals:
        raise NotImplementedError

    def cached_scores(self, parameters: Floats) -> Reals:
        key = parameters.tobytes()
        scores = dict(self._recent).get(key)
        if scores is None:
            scores = self.scores(parameters)
            self._recent = (*self._recent[-2:], (key, scores))
        return scores


class DenseMatrix(_ScoreCache):
    """Centred columns and a column of ones. Few rows of many columns are rotated into the space they span."""

    def __init__(self, X: Features, rows: Indices, dtype: type[np.floating[Any]]) -> None:
        n_rows, n_features = len(rows), X.shape[1]
        # Any point among the rows will do. A median ignores outliers and turns a constant into exact zeros.
        some = np.sort(X[rows[:: n_rows // 32 + 1]], axis=0)
        self._centre = some[len(some) // 2].astype(np.float64)
        self._basis = None
        origin = self._centre
        if n_rows <= min(0.7 * n_features, _MOST_ROWS_TO_ROTATE):
            self._basis, triangle = linalg.qr((X[rows] - origin).T, mode="economic", check_finite=False)
            X, origin = triangle.T, np.zeros(n_rows)
        self._source = X, (np.arange(n_rows) if len(X) == n_rows else rows), origin
        self.dtype, self.width = dtype, int(X.shape[1]) + 1
        self.columns = np.empty((self.width, n_rows), dtype)
        self.columns[-1] = 1
        for batch in self._batches(1):
            self.columns[:-1, batch] = (X[batch if len(X) == n_rows else rows[batch]] - origin).T

    def scores(self, parameters: Floats) -> Reals:
        return np.dot(parameters.astype(self.dtype, copy=False), self.columns)  # type: ignore[no-any-return]

    def sums(self, values: Reals) -> Floats:
        """Return each column's sum over the rows, weighted by each row of `values`."""
        return np.dot(self.columns, values.T).T.astype(np.float64, order="C")  # type: ignore[no-any-return]

    def sums_of_squares(self, values: Reals) -> Floats:
        return np.asarray(
            sum(values[:, rows] @ (self.columns[:, rows] ** 2).T for rows in self._batches(1)), np.float64
        )

    def gram(self, roots: Reals) -> Floats:
        """Return ``AᵀA``, where A holds a copy of the columns for each row of `roots`, scaled by it."""
        size = len(roots) * self.width
        total = np.zeros((size, size))
        for rows in self._batches(len(roots)):
            scaled = (roots[:, np.newaxis, rows] * self.columns[:, rows]).reshape(size, -1)
            total += scaled.dot(scaled.T)
        return total

    def take(self, rows: Indices) -> Reals:
        """Return some rows, with one more axis than `rows` has."""
        return self.columns.T[rows]

    def gram_of(self, some: Indices, roots: Reals) -> Floats:
        """Return `gram` of a few rows. They are read from X, where each row's values lie together."""
        X, rows, origin = self._source
        # `take` is much the quicker, but would first copy the whole of an X that lies column by column.
        picked = X.take(rows[some], axis=0) if X.flags.c_contiguous else X[rows[some]]
        scaled = np.empty((len(some), self.width), self.dtype)
        scaled[:, :-1], scaled[:, -1] = np.subtract(picked, origin, out=picked), 1
        scaled *= roots[:, np.newaxis]
        return np.asarray(np.dot(scaled.T, scaled), dtype=np.float64)

    @cached_property
    def draws(self) -> Reals:
        """A fixed uniform number for each row, for sampling."""
        draws: Reals = np.random.default_rng(0).random(self.columns.shape[1], dtype=np.float32)
        return draws

    @cached_property
    def largest(self) -> float:
        """The largest size of any value."""
        return float(max(self.columns.max(), -self.columns.min()))

    @cached_property
    def collinearity(self) -> float:
        """A column's squared correlations with all others, summed, beyond chance: the mean over columns."""
        some = self.columns[:-1, :: self.columns.shape[1] // 128 + 1].astype(np.float64)
        some -= some.mean(axis=1, keepdims=True)
        lengths = np.linalg.norm(some, axis=1, keepdims=True)
        some = (some / lengths)[lengths[:, 0] > 0]
        n_columns, n_rows = some.shape
        return float(np.square(some.T @ some).sum() / max(n_columns, 1) - 1 - n_columns / n_rows)

    def product_cost(self, n_scores: int) -> float:
        return float(self.columns.nbytes) * (0.035 + 0.008 * n_scores)

    def gram_cost(self, n_copies: int) -> float:
        return 1e4 + float(self.columns.nbytes) * n_copies * (0.4 + 0.006 * n_copies * self.width)

    def encode(self, coef: Floats, intercept: Floats) -> Floats:
        """Return the parameters that give the same scores on these rows."""
        rotated = coef if self._basis is None else coef @ self._basis
        return np.concatenate([rotated, (intercept + coef @ self._centre)[:, np.newaxis]], axis=1)

    def decode(self, parameters: Floats) -> tuple[Floats, Floats]:
        """Return the coefficients and intercepts for the original columns."""
        coef = parameters[:, :-1] if self._basis is None else parameters[:, :-1] @ self._basis.T
        return coef, parameters[:, -1] - coef @ self._centre

    def _batches(self, n_copies: int) -> list[slice]:
        size = max(_VALUES_IN_CACHE // (n_copies * self.width), 512)
        return [slice(start, start + size) for start in range(0, self.columns.shape[1], size)]


class Submatrix(DenseMatrix):
    """Most rows of a `DenseMatrix`, without a copy: the other rows get a weight of 0.

    It shares the whole's attributes, so its costs and its description of the columns are the whole's too.
    """

    def __init__(self, whole: DenseMatrix, rows: Indices) -> None:
        vars(self).update(vars(whole), draws=whole.draws[rows])
        self._whole, self._rows = whole, rows

    def scores(self, parameters: Floats) -> Reals:
        return self._selected(self._whole.scores(parameters))

    def cached_scores(self, parameters: Floats) -> Reals:
        return self._selected(self._whole.cached_scores(parameters))

    def sums(self, values: Reals) -> Floats:
        return self._whole.sums(self._padded(values))

    def sums_of_squares(self, values: Reals) -> Floats:
        return self._whole.sums_of_squares(self._padded(values))

    def gram(self, roots: Reals) -> Floats:
        return self._whole.gram(self._padded(roots))

    def take(self, rows: Indices) -> Reals:
        return self._whole.take(self._rows[rows])

    def gram_of(self, some: Indices, roots: Reals) -> Floats:
        return self._whole.gram_of(self._rows[some], roots)

    def _selected(self, scores: Reals) -> Reals:
        rows = as_slice(self._rows)
        return scores[:, rows] if isinstance(rows, slice) else scores.take(rows, axis=1)

    def _padded(self, values: Reals) -> Reals:
        return padded(values, self._rows, self.columns.shape[1])


def padded(values: NDArray[Any], rows: Indices, n_rows: int) -> NDArray[Any]:
    """Put the `values` of some ascending `rows` among zeros for the other rows, along the last axis."""
    if len(rows) == n_rows:
        return values
    complete = np.zeros((*values.shape[:-1], n_rows), values.dtype)
    complete[..., as_slice(rows)] = values
    return complete


class SparseMatrix(_ScoreCache):
    """The columns that these rows use and a column of ones, with the methods of `DenseMatrix`."""

    dtype = np.float64

    def __init__(self, X: Features) -> None:
        n_rows, self._n_features = X.shape
        self._used = np.flatnonzero(np.bincount(X.indices, minlength=self._n_features))
        self.width = len(self._used) + 1
        ones = sparse.csr_array(np.ones((n_rows, 1)))
        self._rows = sparse.hstack([sparse.csr_array(X)[:, self._used], ones], format="csr", dtype=np.float64)
        self.columns = self._rows.T
        self._n_pairs = float(np.square(np.diff(self._rows.indptr), dtype=np.float64).sum())

    def scores(self, parameters: Floats) -> Reals:
        return np.ascontiguousarray((self._rows @ parameters.T).T)

    def sums(self, values: Reals) -> Floats:
        return np.ascontiguousarray((self.columns @ values.T).T)

    def sums_of_squares(self, values: Reals) -> Floats:
        return np.ascontiguousarray((self._squares @ values.T).T)

    def gram(self, roots: Reals) -> Floats:
        scaled = sparse.hstack([sparse.diags_array(root) @ self._rows for root in roots], format="csr")
        return np.asarray((scaled.T @ scaled).toarray(order="C"))

    def product_cost(self, n_scores: int) -> float:
        return float(1e4 + n_scores * (0.7 * self._rows.nnz + 3 * self.width))

    def gram_cost(self, n_copies: int) -> float:
        return 3e5 * n_copies + 4 * self._n_pairs * n_copies**2

    def encode(self, coef: Floats, intercept: Floats) -> Floats:
        return np.column_stack([coef[:, self._used], intercept])

    def decode(self, parameters: Floats) -> tuple[Floats, Floats]:
        coef = np.zeros((len(parameters), self._n_features))
        coef[:, self._used] = parameters[:, :-1]
        return coef, parameters[:, -1]

    @cached_property
    def _squares(self) -> Any:
        return self.columns.power(2)


Matrix: TypeAlias = DenseMatrix | SparseMatrix
