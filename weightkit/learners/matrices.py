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
_LEAST_BATCH = 512  # Rows. Smaller batches would spend their time in Python.
_MOST_ROWS_TO_ROTATE = 400  # The QR factorisation grows with the square of the rows.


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
    """Centred columns and a column of ones. Few rows of many columns are rotated into the space they span.

    The penalised optimum lies in that space, so rotating loses nothing and leaves one column for each row.

    Attributes
    ----------
    columns : ndarray of shape (width, n_rows)
        ``X[rows] - origin`` and the ones, transposed. X is the rotated data if there is a `basis`, and
        `centre` is the point of the original data that became 0.
    """

    def __init__(
        self, X: Features, rows: Indices, origin: Floats, columns: Reals, centre: Floats, basis: Floats | None
    ) -> None:
        self._source = X, rows, origin
        self._centre = centre
        self._basis = basis
        self.columns = columns
        self.dtype = columns.dtype.type
        self.width = len(columns)

    @staticmethod
    def of(X: Features, rows: Indices, dtype: type[np.floating[Any]]) -> "DenseMatrix":
        """Return the model matrix of some ascending `rows` of X."""
        n_rows, n_features = len(rows), X.shape[1]
        # Any point among the rows will do. A median ignores outliers and turns a constant into exact zeros.
        some = np.sort(X[rows[:: n_rows // 32 + 1]], axis=0)
        centre = some[len(some) // 2].astype(np.float64)
        if n_rows > min(0.7 * n_features, _MOST_ROWS_TO_ROTATE):
            return DenseMatrix(X, rows, centre, _columns(X, rows, centre, dtype), centre, basis=None)
        basis, triangle = linalg.qr((X[rows] - centre).T, mode="economic", check_finite=False)
        rotated, rows, origin = triangle.T, np.arange(n_rows), np.zeros(n_rows)
        return DenseMatrix(rotated, rows, origin, _columns(rotated, rows, origin, dtype), centre, basis)

    @property
    def is_rotated(self) -> bool:
        """Whether the columns are coordinates in the span of these rows, and not those of X."""
        return self._basis is not None

    def scores(self, parameters: Floats) -> Reals:
        return np.dot(parameters.astype(self.dtype, copy=False), self.columns)  # type: ignore[no-any-return]

    def sums(self, values: Reals) -> Floats:
        """Return each column's sum over the rows, weighted by each row of `values`."""
        return np.dot(self.columns, values.T).T.astype(np.float64, order="C")  # type: ignore[no-any-return]

    def sums_of_squares(self, values: Reals) -> Floats:
        """Return `sums` of the squared columns."""
        batches = _batches(self.columns.shape[1], self.width)
        total = sum(values[:, rows] @ (self.columns[:, rows] ** 2).T for rows in batches)
        return np.asarray(total, np.float64)

    def gram(self, roots: Reals) -> Floats:
        """Return ``AᵀA``, where A holds a copy of the columns for each row of `roots`, scaled by it."""
        size = len(roots) * self.width
        total = np.zeros((size, size))
        for rows in _batches(self.columns.shape[1], size):
            scaled = (roots[:, np.newaxis, rows] * self.columns[:, rows]).reshape(size, -1)
            total += scaled.dot(scaled.T)
        return total

    def take(self, rows: Indices) -> Reals:
        """Return some rows, with one more axis than `rows` has."""
        return self.columns.T[rows]

    def gram_of(self, some: Indices, roots: Reals) -> Floats:
        """Return `gram` of a few rows. They are read from X, where each row's values lie together."""
        X, rows, origin = self._source
        picked = _take(X, rows[some])
        picked -= origin
        scaled = np.empty((len(some), self.width), self.dtype)
        scaled[:, :-1] = picked
        scaled[:, -1] = 1
        scaled *= roots[:, np.newaxis]
        return np.asarray(np.dot(scaled.T, scaled), dtype=np.float64)

    @cached_property
    def draws(self) -> Reals:
        """A fixed uniform number for each row, for sampling."""
        n_rows: int = self.columns.shape[1]
        return np.random.default_rng(0).random(n_rows, dtype=np.float32)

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
        """Return the cost of `scores` or `sums`."""
        return float(self.columns.nbytes) * (0.035 + 0.008 * n_scores)

    def gram_cost(self, n_copies: int) -> float:
        """Return the cost of `gram` with so many rows of roots."""
        return 1e4 + float(self.columns.nbytes) * n_copies * (0.4 + 0.006 * n_copies * self.width)

    def encode(self, coef: Floats, intercept: Floats) -> Floats:
        """Return the parameters that give the same scores on these rows."""
        at_centre = intercept + coef @ self._centre
        if self._basis is not None:
            coef = coef @ self._basis
        return np.concatenate([coef, at_centre[:, np.newaxis]], axis=1)

    def decode(self, parameters: Floats) -> tuple[Floats, Floats]:
        """Return the coefficients and intercepts for the original columns."""
        coef = parameters[:, :-1]
        if self._basis is not None:
            coef = coef @ self._basis.T
        return coef, parameters[:, -1] - coef @ self._centre


def _columns(X: Features, rows: Indices, origin: Floats, dtype: type[np.floating[Any]]) -> Reals:
    """Return ``X[rows] - origin`` and a column of ones, transposed. Batches keep the copy in the cache."""
    width = X.shape[1] + 1
    columns = np.empty((width, len(rows)), dtype)
    columns[-1] = 1
    for batch in _batches(len(rows), width):
        if len(rows) == len(X):
            columns[:-1, batch] = (X[batch] - origin).T  # A slice saves a copy.
        else:
            columns[:-1, batch] = (X[rows[batch]] - origin).T
    return columns


def _batches(n_rows: int, values_per_row: int) -> list[slice]:
    size = max(_VALUES_IN_CACHE // values_per_row, _LEAST_BATCH)
    return [slice(start, start + size) for start in range(0, n_rows, size)]


def _take(X: Features, rows: Indices) -> Features:
    # `take` is much the quicker, but would first copy the whole of an X that lies column by column.
    if X.flags.c_contiguous:
        return X.take(rows, axis=0)
    return X[rows]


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
        if isinstance(rows, slice):
            return scores[:, rows]
        return scores.take(rows, axis=1)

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

    def __init__(self, rows: Any, used: Indices, n_features: int) -> None:
        self._rows = rows
        self._used = used
        self._n_features = n_features
        self.columns = rows.T
        self.width = len(used) + 1

    @staticmethod
    def of(X: Features) -> "SparseMatrix":
        """Return the model matrix of all the rows of X, which is in CSR format."""
        n_rows, n_features = X.shape
        used = np.flatnonzero(np.bincount(X.indices, minlength=n_features))
        ones = sparse.csr_array(np.ones((n_rows, 1)))
        rows = sparse.hstack([sparse.csr_array(X)[:, used], ones], format="csr", dtype=np.float64)
        return SparseMatrix(rows, used, n_features)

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
    def _n_pairs(self) -> float:
        """The number of products in a Gram matrix: one for each pair of values in a row."""
        return float(np.square(np.diff(self._rows.indptr), dtype=np.float64).sum())

    @cached_property
    def _squares(self) -> Any:
        return self.columns.power(2)


Matrix: TypeAlias = DenseMatrix | SparseMatrix
