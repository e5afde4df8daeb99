"""Minimising a weighted loss plus an L2 penalty.

The method is nonlinear conjugate gradients, preconditioned by a Hessian that is rebuilt only when progress
has slowed. With a fresh Hessian a step is Newton's. A hard problem earns a costlier preconditioner once it
has spent as much on iterations as that would cost.
"""

import math

import numpy as np

from weightkit.core import Floats
from weightkit.learners.curvature import PrecisionError, preconditioners
from weightkit.learners.design import Design, Reals
from weightkit.learners.losses import Loss

MAX_ITERATIONS = 3000
_FREE_ITERATIONS = 20
_MAX_TRIALS = 60
_FLAT_ENOUGH = 0.1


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
        self.n_iterations = 0

    def approach(self, guess: Floats) -> None:
        """Go towards an earlier solution as far as that helps, so that a bad one does no harm."""
        direction = guess - self.parameters
        change = self._design.scores(direction)
        slope = float(np.vdot(self._loss.slopes, change))
        if slope < 0:
            self._search(direction, change, slope, length=1.0)

    def run(self, tolerance: float) -> bool:
        """Iterate until the scores are within about `tolerance` of the optimum, and say if they got there."""
        design, loss = self._design, self._loss
        ladder = preconditioners(design, *self._scores.shape)
        rounding = float(np.finfo(design.dtype).eps)
        stale, moves, decrements = True, [], []
        for self.n_iterations in range(1, MAX_ITERATIONS + 1):
            gradient = design.sums(loss.slopes)
            gradient += self._penalties * self.parameters
            if stale:
                budget = _FREE_ITERATIONS + self.n_iterations
                chosen = next(step for step in reversed(ladder) if step.cost <= budget)
                total = float(loss.curvatures.sum())
                # Without this, the intercept of a class that has next to no weight would take wild steps.
                ridge = np.maximum(self._penalties, 0)
                ridge[-1] = 1e-12 * total + 1e-100
                inverse, age, noise = chosen.build(design, loss, ridge), 0, rounding * total
            newton = inverse(gradient)
            if len(newton) > 1:
                # Moving every class alike changes only the penalty, which is least at a mean of 0.
                newton[:, :-1] -= newton[:, :-1].sum(axis=0) / len(newton)
            decrement = float(np.vdot(gradient, newton))
            if not math.isfinite(decrement):
                raise PrecisionError
            if decrement <= 10 * rounding * noise:
                return True
            if (
                decrement < noise
                and len(decrements) > 8
                and decrement > 0.5 * min(decrements[:-8])
                and (chosen.exact or design.dtype is np.float32 and decrement < 1e-3 * noise)
            ):
                if design.dtype is np.float32:
                    raise PrecisionError
                return True
            if age:
                # Polak and Ribière's rule, restarted whenever it would not lead downhill.
                keep = max(decrement - float(np.vdot(gradient, previous)), 0) / decrements[-1]
                direction = keep * direction - newton
                slope = float(np.vdot(gradient, direction))
            if not age or slope > -0.1 * decrement:
                direction, slope = -newton, -decrement
            moves.append(self._search(direction, design.scores(direction), slope))
            decrements.append(decrement)
            previous, age = newton, age + 1
            goal = tolerance * min(max(_size(self._scores), 0.01), 1)
            window = 1 if chosen.exact else 4
            if len(moves) >= window and sum(moves[-window:]) <= goal:
                return True
            rate = moves[-1] / moves[-2] if len(moves) > 1 and moves[-2] else 0.0
            if chosen.exact:
                left = math.log(goal / moves[-1]) / math.log(rate) if 0 < rate < 1 else math.inf
                stale = chosen.cost < 0.5 or (age > 1 and left > chosen.cost + 2 and age >= chosen.cost / 2)
            else:
                stale = age >= max(chosen.cost, 5, self.n_iterations / 2)
        return False

    def _search(self, direction: Floats, change: Reals, slope: float, length: float | None = None) -> float:
        """Move to near the lowest point on a line that starts downhill, and return how far the scores moved."""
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
