"""The rows of one linear fit, and minimising a loss on them in the cheapest precision that will do."""

import warnings
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from weightkit.core import DataError, Features, Floats, Indices
from weightkit.learners.losses import SmoothLoss
from weightkit.learners.matrices import DenseMatrix, Matrix, Reals, SparseMatrix, Submatrix
from weightkit.learners.preconditioners import PrecisionError
from weightkit.learners.solver import MAX_ITERATIONS, Descent

_LARGE = 2**19


class Solution(NamedTuple):
    """A linear model in the columns of X, with one row of `coef` for each score."""

    coef: Floats
    intercept: Floats
    n_iterations: int


def is_large(X: Features) -> bool:
    """Tell whether X is dense, tall, and so large that a fit's time goes into reading it from memory."""
    return not sparse.issparse(X) and X.size >= _LARGE and len(X) >= 10 * X.shape[1]


class Subset:
    """Some rows of X, as a model matrix in either precision. Each is built when first used.

    A subset with most of the rows of a large X borrows the matrices of `whole`, the subset of all rows, so
    that the fits of a round read one copy of the data and it stays in the processor's cache.
    """

    def __init__(self, X: Features, rows: Indices, whole: "Subset | None" = None) -> None:
        self.X = X
        self.rows = rows
        self._is_all = len(rows) == X.shape[0]
        self._whole = whole if self._is_all or (is_large(X) and len(rows) >= 0.8 * len(X)) else None

    @cached_property
    def single(self) -> DenseMatrix:
        if self._whole:
            return self._whole.single if self._is_all else Submatrix(self._whole.single, self.rows)
        return DenseMatrix(self.X, self.rows, np.float32)

    @cached_property
    def double(self) -> Matrix:
        if self._whole:
            whole = self._whole.double
            return whole if self._is_all or isinstance(whole, SparseMatrix) else Submatrix(whole, self.rows)
        if sparse.issparse(self.X):
            return SparseMatrix(self.X[self.rows])
        return DenseMatrix(self.X, self.rows, np.float64)

    def minimise(
        self,
        loss_for: Callable[[Reals], SmoothLoss],
        weights: Floats,
        penalty: float,
        tolerance: float,
        guess: Solution | None,
        *,
        single: bool,
    ) -> Solution:
        """Minimise the penalised loss. With `single`, try single precision first."""
        with np.errstate(all="ignore"):
            for in_single in (True, False) if single else (False,):
                matrix = self.single if in_single else self.double
                loss = loss_for(weights.astype(matrix.dtype, copy=False))
                descent = Descent(matrix, loss, penalty, len(weights))
                try:
                    if guess is not None:
                        descent.approach(matrix.encode(guess.coef, guess.intercept))
                    converged = descent.run(tolerance)
                except PrecisionError:
                    continue
                if not converged:
                    warnings.warn(
                        f"The fit had not converged after {MAX_ITERATIONS} iterations. "
                        "Scale the columns, or penalise more.",
                        ConvergenceWarning,
                        stacklevel=2,
                    )
                coef, intercept = matrix.decode(descent.parameters)
                return Solution(coef, intercept, descent.n_iterations)
        raise DataError("X holds values too large to square. Scale its columns.")


def rescaled(weights: Floats, penalty: float) -> tuple[Floats, float]:
    """Divide the objective by the largest weight, and keep every term clear of underflow."""
    largest = float(weights.max())
    relative = weights / largest
    return np.maximum(relative, 1e-30, out=relative), min(penalty / largest, 1e100)
