"""A weighted loss plus an L2 penalty, at the parameters that the solver has reached, and the line search."""

import math
from functools import cached_property
from typing import Self

import numpy as np

from weightkit.core import Floats
from weightkit.learners.losses import SmoothLoss
from weightkit.learners.matrices import Matrix, Reals

_MAX_SEARCH_STEPS = 60
_WOLFE_CURVATURE = 0.1  # The share of the slope that may remain. It is the usual one for conjugate gradients.
_QUADRATIC_WITHIN = 0.01  # Over so short a move of the scores, the loss is a parabola.
_LONGEST_FIRST_MOVE = 20  # Of the scores. Log-odds that move further leave no curvature to steer by.
_MOST_GROWTH = 4  # Of the step's length, from one trial to the next.


class Objective:
    """The function to minimise, and the current point. The `loss` holds its derivatives at `scores`.

    Attributes
    ----------
    penalties : ndarray of shape (width,)
        The penalty on each column. That of the intercept, which is last, is 0.
    parameters : ndarray of shape (n_scores, width)
    scores : ndarray of shape (n_scores, n_rows)
    is_single : bool
        Whether the matrix and the scores are in single precision. The parameters never are.
    """

    def __init__(
        self, matrix: Matrix, loss: SmoothLoss, penalties: Floats, parameters: Floats, scores: Reals
    ) -> None:
        self.matrix = matrix
        self.loss = loss
        self.penalties = penalties
        self.parameters = parameters
        self.scores = scores
        self.is_single = matrix.dtype is np.float32

    @classmethod
    def at_intercept(cls, matrix: Matrix, loss: SmoothLoss, penalty: float, n_rows: int) -> Self:
        """Return the objective at the best model that has no coefficients."""
        n_scores = len(loss.intercept)
        penalties = np.zeros(matrix.width)
        penalties[:-1] = penalty
        parameters = np.zeros((n_scores, matrix.width))
        parameters[:, -1] = loss.intercept
        scores = np.empty((n_scores, n_rows), matrix.dtype)
        scores[:] = loss.intercept[:, np.newaxis]
        loss.move_to(scores)
        return cls(matrix, loss, penalties, parameters, scores)

    @cached_property
    def class_shares(self) -> Floats:
        """An equal share for each class. A product with these is quicker than `mean`."""
        return np.full(len(self.parameters), 1 / len(self.parameters))

    def gradient(self) -> Floats:
        """Return the gradient in the parameters."""
        gradient = self.matrix.sums(self.loss.slopes)
        gradient += self.penalties * self.parameters
        return gradient

    def warm_start(self, guess: Floats) -> None:
        """Go from the intercept towards an earlier solution as far as helps, so a bad one does no harm."""
        change = self.matrix.cached_scores(guess) - self.scores
        slope = float(np.vdot(self.loss.slopes, change))  # The penalty has no slope at the intercept.
        if slope < 0:
            self.line_search(guess - self.parameters, change, slope, first_length=1.0)

    def line_search(
        self, direction: Floats, change: Reals, slope: float, first_length: float | None = None
    ) -> float:
        """Move to near the lowest point along `direction`, and return how far the scores moved.

        This is Newton's method in the step's length, which falls back on bisection if it leaves the bracket.
        A step of length 1 adds `change` to the scores, so no trial needs a product with the matrix. `slope`
        is the objective's derivative at length 0, and is negative.
        """
        loss, start = self.loss, self.scores
        penalised = self.penalties * direction
        penalty_slope = float(np.vdot(penalised, self.parameters))
        penalty_curvature = float(np.vdot(penalised, direction))
        unit_move = root_mean_square(change)
        low, high = 0.0, math.inf  # The lowest point lies between these lengths.
        length, trial_slope = 0.0, slope
        for trial in range(_MAX_SEARCH_STEPS):
            if trial == 0 and first_length is not None:
                length = first_length
            else:
                curvature = loss.curvature_along(change) + penalty_curvature
                length = _newton_length(length, trial_slope, curvature, unit_move)
            if not low < length < high:
                length = (low + high) / 2

            self.scores = length * change
            self.scores += start
            loss.move_to(self.scores)
            moved = length * unit_move
            if trial == 0 and moved < _QUADRATIC_WITHIN:
                break  # Newton's length is then exact, and the slope after it may be mere rounding.

            trial_slope = float(np.vdot(loss.slopes, change)) + penalty_slope + length * penalty_curvature
            if trial_slope < 0:
                low = length
                steepness = -trial_slope
            else:
                high = length
                # Far beyond the lowest point even a slight upward slope adds up, so it must be slighter.
                steepness = trial_slope * max(moved, 1)
            if steepness <= -_WOLFE_CURVATURE * slope:
                break
        self.parameters = self.parameters + length * direction
        return moved


def _newton_length(length: float, slope: float, curvature: float, unit_move: float) -> float:
    """Return the next length to try: Newton's, but within a limit, since the curvature may vanish."""
    proposed = math.inf
    if curvature > 0:
        proposed = length - slope / curvature
    if unit_move > 0:
        return min(proposed, _MOST_GROWTH * length + _LONGEST_FIRST_MOVE / unit_move)
    return proposed


def root_mean_square(values: Reals) -> float:
    """Return the root mean square, or 0 of no values."""
    if values.size == 0:
        return 0.0
    return math.sqrt(float(np.vdot(values, values)) / values.size)
