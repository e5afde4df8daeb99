"""Fitting `Ridge` on weighted subsets of one sample."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy.linalg.lapack import dpocon, dpotrf, dpotrs

from weightkit.core import Floats, Indices, Labels, Learner
from weightkit.learners.base import PreparedLearner
from weightkit.learners.losses import SquaredLoss
from weightkit.learners.matrices import DenseMatrix, padded
from weightkit.learners.subsets import Solution, Subset, is_large, rescaled

_TOLERANCE = 1e-9
_ROWS_PER_BLOCK = 4096
_SMALLEST_RECIPROCAL_CONDITION = 1e-6
_DROPPED_BITS = 20


class _NormalEquations:
    """Solves well-conditioned ridge problems on a tall matrix directly, in one pass over its rows.

    The fits of one round give their common rows weights in the same proportions. So each block of rows keeps
    its last Gram matrix, and computes it again only when the proportions within the block have changed.
    """

    def __init__(self, matrix: DenseMatrix, y: Floats) -> None:
        self._matrix = matrix
        self._centre = np.median(y[:: len(y) // 32 + 1])
        self._y = y - self._centre
        self._blocks: dict[int, tuple[Floats, Floats]] = {}

    def solve(self, weights: Floats, penalty: float) -> Solution | None:
        """Return the solution for a weight on every row, or None if it would not be accurate."""
        gram = self._gram(weights)
        hessian = gram[:-1, :-1] + np.diag(np.append(np.full(len(gram) - 2, penalty), 0))
        scales = hessian.diagonal() ** -0.5
        hessian *= np.outer(scales, scales)
        factor, failed = dpotrf(hessian)
        if failed or not np.isfinite(factor).all():
            return None
        parameters = scales * dpotrs(factor, scales * gram[-1, :-1])[0]
        is_accurate = dpocon(factor, np.linalg.norm(hessian, 1))[0] > _SMALLEST_RECIPROCAL_CONDITION
        # Rules scale the residuals by the largest, so those of an exact fit must be refined to rounding.
        is_inexact = gram[-1, -1] - parameters @ gram[-1, :-1] > 1e-8 * gram[-1, -1]
        coef, intercept = self._matrix.decode(parameters[np.newaxis])
        return Solution(coef, intercept + self._centre, 1) if is_accurate and is_inexact else None

    def _gram(self, weights: Floats) -> Floats:
        """Return the weighted Gram matrix of the columns and y."""
        columns = self._matrix.columns
        total = np.zeros((len(columns) + 1,) * 2)
        for start in range(0, len(weights), _ROWS_PER_BLOCK):
            rows = slice(start, start + _ROWS_PER_BLOCK)
            if not (largest := weights[rows].max()):
                continue
            shares = _rounded(weights[rows] / largest)
            cached = self._blocks.get(start)
            if cached is None or not (cached[0] == shares).all():
                roots = np.sqrt(shares)
                scaled = np.empty((len(total), len(shares)))
                np.multiply(columns[:, rows], roots, out=scaled[:-1])
                np.multiply(self._y[rows], roots, out=scaled[-1])
                cached = self._blocks[start] = shares, np.dot(scaled, scaled.T)
            total += largest * cached[1]
        return total


def _rounded(values: Floats) -> Floats:
    """Round to 1e-10 of each value, within the tolerance, so that equal proportions compare equal."""
    bits = values.view(np.int64) + (1 << _DROPPED_BITS - 1)
    bits &= -1 << _DROPPED_BITS
    return bits.view(np.float64)


class PreparedRidge(PreparedLearner[Subset]):
    """`Ridge` with its training data. A warm start is a solution, and whether it was found directly."""

    @cached_property
    def _whole(self) -> Subset:
        return Subset(self.X, np.arange(len(self.y)))

    @cached_property
    def _equations(self) -> _NormalEquations:
        assert isinstance(self._whole.double, DenseMatrix)
        return _NormalEquations(self._whole.double, self.y)

    def subset(self, rows: Indices) -> Subset:
        return Subset(self.X, rows, self._whole)

    def solve(self, subset: Subset, weights: Floats, warm: Any) -> tuple[dict[str, Any], Any]:
        weights, penalty = rescaled(weights, self.unfitted.alpha)
        guess, was_direct = (None, True) if warm is None else warm
        rows = subset.rows
        direct = None
        # Once the direct way has failed, later rounds would most likely waste it too.
        if was_direct and is_large(self.X) and len(rows) >= 0.8 * (rows[-1] - rows[0]) > _ROWS_PER_BLOCK:
            with np.errstate(all="ignore"):
                direct = self._equations.solve(padded(weights, rows, len(self.y)), penalty)
        solution = direct or _descend(subset, self.y[rows], weights, penalty, guess)
        coef = solution.coef[0].astype(self.X.dtype)
        intercept = float(solution.intercept[0])
        return {"coef_": coef, "intercept_": intercept}, (solution, direct is not None)

    def output(self, model: Learner, method: str, rows: Indices) -> Labels:
        if len(rows) < len(self.y) or not is_large(self.X) or self.X.dtype != np.float64:
            return super().output(model, method, rows)
        matrix = self._whole.double  # It lies column by column, which makes the product quicker than X's.
        parameters = matrix.encode(model.coef_[np.newaxis], np.array([model.intercept_]))
        return self.select(matrix.scores(parameters)[0], rows)


def _descend(subset: Subset, y: Floats, weights: Floats, penalty: float, warm: Solution | None) -> Solution:
    """Solve any problem by the general solver, with `y` moved and scaled to lie within ±1."""
    centre = y[weights.argmax()]
    y = y - centre
    scale = np.abs(y).max() or 1.0
    guess = None
    # With few columns the first step is Newton's, and lands on the optimum from anywhere.
    if warm is not None and subset.X.shape[1] > 32:
        guess = Solution(warm.coef / scale, (warm.intercept - centre) / scale, 0)
    coef, intercept, n_iterations = subset.minimise(
        lambda weights: SquaredLoss(y / scale, weights), weights, penalty, _TOLERANCE, guess, single=False
    )
    return Solution(coef * scale, intercept * scale + centre, n_iterations)
