"""The rows of one linear fit, and minimising a loss on them in the cheapest precision that will do."""

import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from weightkit.core import DataError, Features, Floats, Indices
from weightkit.learners.losses import SmoothLoss
from weightkit.learners.matrices import DenseMatrix, Matrix, Reals, SparseMatrix, Submatrix
from weightkit.learners.objective import Objective
from weightkit.learners.preconditioners import PrecisionError
from weightkit.learners.solver import MAX_ITERATIONS, conjugate_gradients

_LARGE = 2**19  # Values. In double precision that is 4 MB, about a processor's cache.
DENSE_SHARE = 0.8  # From this share on, passing over the other rows too is cheaper than a copy without them.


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
        self._has_all_rows = len(rows) == X.shape[0]
        self._lender = None
        if self._has_all_rows or (is_large(X) and len(rows) >= DENSE_SHARE * len(X)):
            self._lender = whole

    @cached_property
    def single(self) -> DenseMatrix:
        """The matrix in single precision, which only a dense X has."""
        if self._lender is None:
            return DenseMatrix.of(self.X, self.rows, np.float32)
        if self._has_all_rows:
            return self._lender.single
        return Submatrix(self._lender.single, self.rows)

    @cached_property
    def double(self) -> Matrix:
        """The matrix in double precision."""
        if self._lender is None:
            if sparse.issparse(self.X):
                return SparseMatrix.of(self.X[self.rows])
            return DenseMatrix.of(self.X, self.rows, np.float64)
        whole = self._lender.double
        if self._has_all_rows:
            return whole
        assert isinstance(whole, DenseMatrix)  # Only a dense X is large.
        return Submatrix(whole, self.rows)

    def single_if_built(self) -> DenseMatrix | None:
        """Return the matrix in single precision, if a fit has already paid for it."""
        return vars(self).get("single")

    def minimise(
        self,
        loss_for: Callable[[Reals], SmoothLoss],
        weights: Floats,
        penalty: float,
        tolerance: float,
        guess: Solution | None,
        *,
        try_single: bool,
    ) -> Solution:
        """Minimise the penalised loss. `loss_for` makes the loss, in the precision of the weights it gets."""

        def solve_on(matrix: Matrix) -> Solution:
            loss = loss_for(weights.astype(matrix.dtype, copy=False))
            objective = Objective.at_intercept(matrix, loss, penalty, len(weights))
            if guess is not None:
                objective.warm_start(matrix.encode(guess.coef, guess.intercept))
            n_iterations, has_converged = conjugate_gradients(objective, tolerance)
            if not has_converged:
                warnings.warn(
                    f"The fit had not converged after {MAX_ITERATIONS} iterations. "
                    "Scale the columns, or penalise more.",
                    ConvergenceWarning,
                    stacklevel=3,
                )
            coef, intercept = matrix.decode(objective.parameters)
            return Solution(coef, intercept, n_iterations)

        with np.errstate(all="ignore"):  # The solver finds an overflow itself, and raises PrecisionError.
            if try_single:
                with suppress(PrecisionError):
                    return solve_on(self.single)
            try:
                return solve_on(self.double)
            except PrecisionError:
                raise DataError("X holds values too large to square. Scale its columns.") from None


def rescaled(weights: Floats, penalty: float) -> tuple[Floats, float]:
    """Divide the objective by the largest weight, and keep every term clear of underflow."""
    largest = float(weights.max())
    relative = weights / largest
    return np.maximum(relative, 1e-30, out=relative), min(penalty / largest, 1e100)
