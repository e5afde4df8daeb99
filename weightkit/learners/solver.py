"""Minimising a weighted loss plus an L2 penalty.

The method is nonlinear conjugate gradients, preconditioned by a Hessian that is rebuilt only when progress
has slowed. With a fresh Hessian a step is Newton's. A hard problem earns a costlier preconditioner once it
has spent as much on iterations as that would cost.
"""

import math

import numpy as np

from weightkit.core import Floats
from weightkit.learners.curvature import Inverse, PrecisionError, Preconditioner, preconditioners
from weightkit.learners.design import Design, Reals
from weightkit.learners.losses import Loss

MAX_ITERATIONS = 3000
_MAX_SINGLE_ITERATIONS = 300
_MAX_TRIALS = 60
_FLAT_ENOUGH = 0.1


class _Progress:
    """How far each iteration moved the scores, and the gain that it promised."""

    def __init__(self) -> None:
        self.moves: list[float] = []
        self.decrements: list[float] = []

    def left_after(self, decrement: float) -> float:
        """Estimate the distance left after a step that promises this gain, if the steps shrink fast."""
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

    def __init__(self, design: Design, loss: Loss, penalty: float, n_rows: int) -> None:
        self._design, self._loss = design, loss
        self._penalties = np.full(design.width, penalty)
        self._penalties[-1] = 0
        self.parameters = np.zeros((len(loss.intercept), design.width))
        self.parameters[:, -1] = loss.intercept
        self._scores: Reals = np.empty((len(loss.intercept), n_rows), design.dtype)
        self._scores[:] = loss.intercept[:, np.newaxis]
        loss.move_to(self._scores)
        self._rounding = float(np.finfo(design.dtype).eps)
        self.n_iterations = 0

    def approach(self, guess: Floats) -> None:
        """Go towards an earlier solution as far as that helps, so that a bad one does no harm."""
        direction = guess - self.parameters
        change = self._design.remembered_scores(guess) - self._scores
        slope = float(np.vdot(self._loss.slopes, change))
        if slope < 0:
            self._search(direction, change, slope, length=1.0)

    def run(self, tolerance: float) -> bool:
        """Iterate until the scores are within about `tolerance` of the optimum, and say if they got there."""
        ladder = preconditioners(self._design, *self._scores.shape)
        progress = _Progress()
        direction = previous = self.parameters
        age, stale = 0, True
        while self.n_iterations < MAX_ITERATIONS:
            self.n_iterations += 1
            if stale:
                chosen = next(step for step in reversed(ladder) if step.earned_at <= self.n_iterations)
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
            progress.moves.append(self._step(direction, slope, close=chosen.close))
            progress.decrements.append(decrement)
            previous, age = newton, age + 1
            if progress.has_settled(goal, 1 if chosen.close else 3):
                return True
            if chosen.close:
                slow = age > max(chosen.cost / 2, 1) and progress.iterations_to(goal) > chosen.cost + 2
                stale = slow or (chosen.cost < 0.4 and self._design.dtype is np.float64)
            else:
                stale = age >= max(2 * chosen.cost, self.n_iterations * 0.6, 12)
        return False

    def _build(self, preconditioner: Preconditioner) -> Inverse:
        self._total_curvature = float(self._loss.curvatures.sum())
        ridge = self._penalties + 1e-100
        # Without this, the intercept of a class that has next to no weight would take wild steps.
        ridge[-1] += (1e-12 if preconditioner.close else 1e-4) * self._total_curvature
        return preconditioner.build(self._design, self._loss, ridge)

    def _newton_step(self, inverse: Inverse) -> tuple[Floats, Floats, float]:
        """Return the gradient, the step against it, and their product: twice the gain that it promises."""
        gradient = self._design.sums(self._loss.slopes)
        gradient += self._penalties * self.parameters
        step = inverse(gradient)
        if len(step) > 1:
            # Moving every class alike changes only the penalty, which is least at a mean of 0.
            step[:, :-1] -= step[:, :-1].sum(axis=0) / len(step)
        decrement = float(np.vdot(gradient, step))
        if not math.isfinite(decrement):
            raise PrecisionError
        return gradient, step, decrement

    def _is_lost_in_rounding(self, decrement: float, earlier: list[float], *, close: bool) -> bool:
        """Say whether the gain still promised is rounding error, or is minute and has stopped falling."""
        noise = self._rounding * self._total_curvature
        if decrement <= 10 * self._rounding * noise:
            return True
        stalled = close and decrement < noise and len(earlier) > 8 and decrement > min(earlier[:-8]) / 2
        if self._design.dtype is np.float32 and (stalled or len(earlier) > _MAX_SINGLE_ITERATIONS):
            raise PrecisionError
        return stalled

    def _step(self, direction: Floats, slope: float, *, close: bool) -> float:
        """Search along `direction`, and return the size of the move."""
        if close:
            return self._search(direction, self._design.scores(direction), slope)
        # On wide data the coefficients can still be moving where these rows' scores do not show it.
        coef = self.parameters[:, :-1]
        before = coef.copy()
        moved = self._search(direction, self._design.scores(direction), slope)
        size = float(np.linalg.norm(coef))
        share = float(np.linalg.norm(coef - before)) / size if size else 0.0
        return max(moved, share * min(_size(self._scores), 1))

    def _search(self, direction: Floats, change: Reals, slope: float, length: float | None = None) -> float:
        """Move to near the lowest point on a downhill line, and return how far the scores moved."""
        loss, start = self._loss, self._scores
        penalised = self._penalties * direction
        penalty_slope = float(np.vdot(penalised, self.parameters))
        penalty_curvature = float(np.vdot(penalised, direction))
        reach = _size(change)
        low, high, trial, trial_slope = 0.0, math.inf, 0.0, slope
        for attempt in range(_MAX_TRIALS):
            if length is None:
                curvature = loss.curvature_along(change) + penalty_curvature
                length = trial - trial_slope / curvature if curvature > 0 else math.inf
                length = min(length, 4 * trial + 20 / reach if reach else math.inf)
            trial, length = length if low < length < high else (low + high) / 2, None
            self._scores = start + trial * change
            loss.move_to(self._scores)
            moved = trial * reach
            if moved < 0.01 and not attempt:
                break  # So short a step sees a parabola, and the slope after it may be mere rounding.
            trial_slope = float(np.vdot(loss.slopes, change)) + penalty_slope + trial * penalty_curvature
            # Far beyond the lowest point even a slight upward slope adds up, so it must be slighter.
            if max(-trial_slope, trial_slope * max(moved, 1)) <= -_FLAT_ENOUGH * slope:
                break
            low, high = (trial, high) if trial_slope < 0 else (low, trial)
        self.parameters += trial * direction
        return moved


def _size(scores: Reals) -> float:
    return math.sqrt(float(np.vdot(scores, scores)) / scores.size)
