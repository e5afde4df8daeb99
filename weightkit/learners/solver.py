"""Minimising a weighted loss plus an L2 penalty.

The method is nonlinear conjugate gradients, preconditioned by a Hessian that is rebuilt only when progress
has slowed. With a fresh Hessian a step is Newton's. A hard problem earns a costlier preconditioner once it
has spent as much on iterations as that would cost.
"""

import math
from functools import cached_property

import numpy as np

from weightkit.core import Floats
from weightkit.learners.losses import SmoothLoss
from weightkit.learners.matrices import Matrix, Reals
from weightkit.learners.preconditioners import Inverse, PrecisionError, Preconditioner, preconditioners

MAX_ITERATIONS = 3000
_MAX_SINGLE_ITERATIONS = 300
_MAX_SEARCH_STEPS = 60
_NEAR = 0.5
_FLAT_ENOUGH = 0.1


class _Progress:
    """How far each iteration moved the scores, and its Newton decrement: twice the gain expected."""

    def __init__(self) -> None:
        self.moves: list[float] = []
        self.decrements: list[float] = []

    def left_after(self, decrement: float) -> float:
        """Estimate the distance left after a step with this decrement, if convergence is fast."""
        squared_rate = decrement / self.decrements[-1] if self.moves else 1.0
        if squared_rate > 0.1:
            return math.inf
        # One lucky iteration must not promise another.
        return self.moves[-1] * math.sqrt(squared_rate * max(squared_rate, 0.01))

    def has_settled(self, goal: float, window: int) -> bool:
        return len(self.moves) >= window and sum(self.moves[-window:]) <= goal

    def iterations_to(self, goal: float) -> float:
        before, last = self.moves[-2:]
        return math.log(goal / last) / math.log(last / before) if last < before else math.inf


class Descent:
    """One minimisation, from the best constant scores.

    Attributes
    ----------
    parameters : ndarray of shape (n_scores, width)
    n_iterations : int
    """

    def __init__(self, matrix: Matrix, loss: SmoothLoss, penalty: float, n_rows: int) -> None:
        self._matrix, self._loss = matrix, loss
        self._penalties = np.zeros(matrix.width)
        self._penalties[:-1] = penalty
        self.parameters = np.zeros((len(loss.intercept), matrix.width))
        self.parameters[:, -1] = loss.intercept
        self._scores: Reals = np.empty((len(loss.intercept), n_rows), matrix.dtype)
        self._scores[:] = loss.intercept[:, np.newaxis]
        loss.move_to(self._scores)
        self._rounding = float(np.finfo(matrix.dtype).eps)
        self.n_iterations = 0

    def approach(self, guess: Floats) -> None:
        """Go towards an earlier solution as far as that helps, so that a bad one does no harm."""
        direction = guess - self.parameters
        change = self._matrix.cached_scores(guess) - self._scores
        slope = float(np.vdot(self._loss.slopes, change))
        if slope < 0:
            self._search(direction, change, slope, length=1.0)

    def run(self, tolerance: float) -> bool:
        """Iterate until the scores are within about `tolerance` of the optimum, and say if they got there."""
        ladder = preconditioners(self._matrix, *self._scores.shape)
        progress, has_local = _Progress(), any(each.local for each in ladder)
        direction = previous = self.parameters
        age, stale = 0, True
        while self.n_iterations < MAX_ITERATIONS:
            self.n_iterations += 1
            if stale:
                chosen = self._choose(ladder, progress)
                inverse, age = self._build(chosen), 0
            gradient, newton, decrement = self._newton_step(inverse)
            if self._is_lost_in_rounding(decrement, progress.decrements, close=chosen.close):
                return True
            goal = tolerance * min(max(_size(self._scores), 0.1), 1)
            if chosen.close and progress.left_after(decrement) <= goal:
                self.parameters -= newton
                return True
            # Polak and Ribière's rule, restarted whenever it would not lead downhill.
            keep = age and max(decrement - float(np.vdot(gradient, previous)), 0) / progress.decrements[-1]
            direction = keep * direction - newton
            slope = float(np.vdot(gradient, direction))
            if slope > -0.1 * decrement:
                direction, slope = -newton, -decrement
            progress.moves.append(self._step(direction, slope, 0.0 if chosen.close else goal))
            progress.decrements.append(decrement)
            previous, age = newton, age + 1
            if progress.has_settled(goal, 1 if chosen.close else 3):
                return True
            stale = self._is_stale(chosen, age, progress, goal) or (
                has_local and not chosen.local and self._choose(ladder, progress).local
            )
        return False

    def _is_stale(self, chosen: Preconditioner, age: int, progress: _Progress, goal: float) -> bool:
        """Tell whether a fresh preconditioner would pay for itself, `age` iterations after the last."""
        if chosen.close:
            is_slow = age > max(chosen.cost / 2, 1) and progress.iterations_to(goal) > chosen.cost + 2
            return is_slow or (chosen.cost < 0.4 and self._matrix.dtype is np.float64)
        if chosen.local and age < 30 and progress.has_settled(100 * goal, 3):
            return False  # The end is near.
        return age >= max(2 * chosen.cost, self.n_iterations * 0.6, 12)

    @cached_property
    def _class_mean(self) -> Floats:
        return np.full(len(self.parameters), 1 / len(self.parameters))

    def _choose(self, ladder: list[Preconditioner], progress: _Progress) -> Preconditioner:
        """Return the strongest preconditioner that is worth building now."""
        earned = [each for each in ladder if each.earned_at <= self.n_iterations]
        return earned[-2] if earned[-1].local and not progress.has_settled(_NEAR, 2) else earned[-1]

    def _build(self, preconditioner: Preconditioner) -> Inverse:
        self._total_curvature = float(self._loss.curvatures.sum())
        ridge = self._penalties + 1e-100
        # Without this, the intercept of a class that has next to no weight would take wild steps.
        ridge[-1] += (1e-12 if preconditioner.close else 1e-4) * self._total_curvature
        return preconditioner.build(self._matrix, self._loss, ridge)

    def _newton_step(self, inverse: Inverse) -> tuple[Floats, Floats, float]:
        """Return the gradient, the preconditioned gradient, and their product: the Newton decrement."""
        gradient = self._matrix.sums(self._loss.slopes)
        gradient += self._penalties * self.parameters
        step = inverse(gradient)
        if len(step) > 1:
            # Moving every class alike changes only the penalty, which is least at a mean of 0.
            mean = np.dot(self._class_mean, step)
            mean[-1] = 0
            step -= mean
        decrement = float(np.vdot(gradient, step))
        if not math.isfinite(decrement) or (decrement < 0 and self._matrix.dtype is np.float32):
            raise PrecisionError
        return gradient, step, decrement

    def _is_lost_in_rounding(self, decrement: float, earlier: list[float], *, close: bool) -> bool:
        """Tell whether the decrement is rounding error, or is minute and has stopped falling."""
        noise = self._rounding * self._total_curvature
        if decrement <= 10 * self._rounding * noise:
            return True
        stalled = close and decrement < noise and len(earlier) > 8 and decrement > min(earlier[:-8]) / 2
        if self._matrix.dtype is np.float32 and (stalled or len(earlier) > _MAX_SINGLE_ITERATIONS):
            raise PrecisionError
        return stalled

    def _step(self, direction: Floats, slope: float, short: float) -> float:
        """Search along `direction`, and return the size of the move.

        That is the change in the scores. If it is below `short`, the change in the coefficients counts too.
        """
        before = self.parameters
        moved = self._search(direction, self._matrix.scores(direction), slope)
        if moved >= short:
            return moved
        # On wide data the coefficients can still be moving where these rows' scores do not show it.
        coef = self.parameters[:, :-1]
        size = _size(coef) or math.inf
        return max(moved, _size(coef - before[:, :-1]) / size * min(_size(self._scores), 1))

    def _search(self, direction: Floats, change: Reals, slope: float, length: float | None = None) -> float:
        """Move to near the lowest point on a downhill line, and return how far the scores moved."""
        loss, start = self._loss, self._scores
        penalised = self._penalties * direction
        penalty_slope = float(np.vdot(penalised, self.parameters))
        penalty_curvature = float(np.vdot(penalised, direction))
        reach = _size(change)
        low, high, tried, slope_there = 0.0, math.inf, 0.0, slope
        for attempt in range(_MAX_SEARCH_STEPS):
            if length is None:
                curvature = loss.curvature_along(change) + penalty_curvature
                length = tried - slope_there / curvature if curvature > 0 else math.inf
                length = min(length, 4 * tried + 20 / reach if reach else math.inf)
            tried, length = length if low < length < high else (low + high) / 2, None
            self._scores = tried * change
            self._scores += start
            loss.move_to(self._scores)
            moved = tried * reach
            if moved < 0.01 and not attempt:
                break  # So short a step sees a parabola, and the slope after it may be mere rounding.
            slope_there = float(np.vdot(loss.slopes, change)) + penalty_slope + tried * penalty_curvature
            # Far beyond the lowest point even a slight upward slope adds up, so it must be slighter.
            if max(-slope_there, slope_there * max(moved, 1)) <= -_FLAT_ENOUGH * slope:
                break
            low, high = (tried, high) if slope_there < 0 else (low, tried)
        self.parameters = self.parameters + tried * direction
        return moved


def _size(scores: Reals) -> float:
    return math.sqrt(float(np.vdot(scores, scores)) / (scores.size or 1))
