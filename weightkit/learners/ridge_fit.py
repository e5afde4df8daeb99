"""Fitting `Ridge` on weighted subsets of one sample."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy.linalg.lapack import dpocon, dpotrf, dpotrs

from weightkit.core import Floats, Indices, Labels, Learner
from weightkit.learners.base import PreparedLearner
from weightkit.learners.losses import SquaredLoss
from weightkit.learners.matrices import DenseMatrix, padded
from weightkit.learners.subsets import DENSE_SHARE, Solution, Subset, is_large, rescaled

_TOLERANCE = 1e-9
_ROWS_PER_BLOCK = 4096
_SMALLEST_RECIPROCAL_CONDITION = 1e-6  # Below it, rounding in the normal equations nears the tolerance.
_EXACT_FIT = 1e-8  # The share of y's sum of squares that an exact fit may leave.
_DROPPED_BITS = 20  # Of a double's 52, which leaves about ten digits.
_FEW_COLUMNS = 32


class _NormalEquations:
    """Solves well-conditioned ridge problems on a tall matrix directly, in one pass over its rows.

    The fits of one round give their common rows weights in the same proportions. So each block of rows keeps
    its last Gram matrix, and computes it again only when the proportions within the block have changed.
    """

    def __init__(self, matrix: DenseMatrix, centred_y: Floats, centre: float) -> None:
        self._matrix = matrix
        self._y = centred_y
        self._centre = centre
        self._blocks: dict[int, tuple[Floats, Floats]] = {}

    def solve(self, weights: Floats, penalty: float) -> Solution | None:
        """Return the solution for a weight on every row, or None if it would not be accurate."""
        gram = self._gram(weights)
        moments, sum_of_squares = gram[-1, :-1], gram[-1, -1]
        penalties = np.full(self._matrix.width, penalty, dtype=np.float64)
        penalties[-1] = 0
        hessian = gram[:-1, :-1] + np.diag(penalties)
        # With a unit diagonal, the condition number does not depend on the columns' units.
        scales = hessian.diagonal() ** -0.5
        hessian *= np.outer(scales, scales)
        factor, failed = dpotrf(hessian)
        if failed or not np.isfinite(factor).all():
            return None
        parameters = scales * dpotrs(factor, scales * moments)[0]
        is_accurate = dpocon(factor, np.linalg.norm(hessian, 1))[0] > _SMALLEST_RECIPROCAL_CONDITION
        # Rules scale the residuals by the largest, so those of an exact fit must be refined to rounding.
        has_residuals = sum_of_squares - parameters @ moments > _EXACT_FIT * sum_of_squares
        if not (is_accurate and has_residuals):
            return None
        coef, intercept = self._matrix.decode(parameters[np.newaxis])
        return Solution(coef, intercept + self._centre, n_iterations=1)

    def _gram(self, weights: Floats) -> Floats:
        """Return the weighted Gram matrix of the columns and, last, y."""
        size = self._matrix.width + 1
        total = np.zeros((size, size))
        for start in range(0, len(weights), _ROWS_PER_BLOCK):
            rows = slice(start, start + _ROWS_PER_BLOCK)
            largest = weights[rows].max()
            if largest > 0:
                total += largest * self._block_gram(rows, _rounded(weights[rows] / largest))
        return total

    def _block_gram(self, rows: slice, proportions: Floats) -> Floats:
        if rows.start in self._blocks:
            last_proportions, last_gram = self._blocks[rows.start]
            if (last_proportions == proportions).all():
                return last_gram
        roots = np.sqrt(proportions)
        scaled = np.empty((self._matrix.width + 1, len(proportions)))
        np.multiply(self._matrix.columns[:, rows], roots, out=scaled[:-1])
        np.multiply(self._y[rows], roots, out=scaled[-1])
        gram: Floats = np.dot(scaled, scaled.T)
        self._blocks[rows.start] = proportions, gram
        return gram


def _rounded(values: Floats) -> Floats:
    """Round to 1e-10 of each value, within the tolerance, so that equal proportions compare equal."""
    half_unit = 1 << (_DROPPED_BITS - 1)
    bits = values.view(np.int64) + half_unit
    bits &= -1 << _DROPPED_BITS  # Clear the low bits.
    return bits.view(np.float64)


class PreparedRidge(PreparedLearner[Subset]):
    """`Ridge` with its training data. A warm start is a solution, and whether it was found directly."""

    @cached_property
    def _whole(self) -> Subset:
        return Subset(self.X, np.arange(len(self.y)))

    @cached_property
    def _equations(self) -> _NormalEquations:
        assert isinstance(self._whole.double, DenseMatrix)
        centre = np.median(self.y[:: len(self.y) // 32 + 1])  # Any value among the labels will do.
        return _NormalEquations(self._whole.double, self.y - centre, centre)

    def subset(self, rows: Indices) -> Subset:
        return Subset(self.X, rows, self._whole)

    def solve(self, subset: Subset, weights: Floats, warm: Any) -> tuple[dict[str, Any], Any]:
        weights, penalty = rescaled(weights, self.unfitted.alpha)
        guess, try_directly = None, True
        if warm is not None:
            # Once the direct way has failed, later rounds would most likely waste it too.
            guess, try_directly = warm
        solution = None
        if try_directly:
            solution = self._solve_directly(subset.rows, weights, penalty)
        is_direct = solution is not None
        if solution is None:
            solution = _solve_iteratively(subset, self.y[subset.rows], weights, penalty, guess)
        fitted = {"coef_": solution.coef[0].astype(self.X.dtype), "intercept_": float(solution.intercept[0])}
        return fitted, (solution, is_direct)

    def _solve_directly(self, rows: Indices, weights: Floats, penalty: float) -> Solution | None:
        """Solve the normal equations, if the rows are most of a long stretch of a large X."""
        if not is_large(self.X):
            return None
        enough_rows = DENSE_SHARE * (rows[-1] - rows[0])
        if len(rows) < enough_rows or enough_rows <= _ROWS_PER_BLOCK:
            return None
        with np.errstate(all="ignore"):
            return self._equations.solve(padded(weights, rows, len(self.y)), penalty)

    def output(self, model: Learner, method: str, rows: Indices) -> Labels:
        if len(rows) < len(self.y) or not is_large(self.X) or self.X.dtype != np.float64:
            return super().output(model, method, rows)
        matrix = self._whole.double  # It lies column by column, which makes the product quicker than X's.
        parameters = matrix.encode(model.coef_[np.newaxis], np.array([model.intercept_]))
        return self.select(matrix.scores(parameters)[0], rows)


def _solve_iteratively(
    subset: Subset, y: Floats, weights: Floats, penalty: float, warm: Solution | None
) -> Solution:
    """Solve any problem by conjugate gradients, with `y` moved and scaled to lie within ±1."""
    centre = y[weights.argmax()]
    y = y - centre
    scale = np.abs(y).max()
    if scale == 0:
        scale = 1.0
    guess = None
    # With few columns the first step is Newton's, and lands on the optimum from anywhere.
    if warm is not None and subset.X.shape[1] > _FEW_COLUMNS:
        guess = Solution(warm.coef / scale, (warm.intercept - centre) / scale, 0)
    coef, intercept, n_iterations = subset.minimise(
        lambda weights: SquaredLoss(y / scale, weights), weights, penalty, _TOLERANCE, guess, try_single=False
    )
    return Solution(coef * scale, intercept * scale + centre, n_iterations)
