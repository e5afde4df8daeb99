"""Minimising an `Objective` by preconditioned nonlinear conjugate gradients.

Each iteration applies the preconditioner, an approximate inverse Hessian, to the gradient. It combines that
approximate Newton step with the last direction by Polak and Ribière's rule, and searches along the result
(Nocedal and Wright 2006, section 5.2).

The preconditioner is rebuilt only when progress has slowed, and the directions then restart. With a fresh and
exact Hessian the step is Newton's. A hard problem moves on to a costlier preconditioner once it has spent
about as much on iterations as that one would cost. The rules for this are heuristics: they decide how soon
the optimum is reached, and not where it is.
"""

import math
from typing import NamedTuple

import numpy as np

from weightkit.core import Floats
from weightkit.learners.objective import Objective, root_mean_square
from weightkit.learners.preconditioners import Inverse, PrecisionError, Preconditioner, preconditioners
from weightkit.learners.progress import Progress

MAX_ITERATIONS = 3000
_MAX_SINGLE_ITERATIONS = 300  # A fit that needs more is ill-conditioned, and starts over in double precision.
_SUFFICIENT_DESCENT = 0.1  # A conjugate direction must have this share of the Newton step's slope.
_SHORT_MOVES = 0.5  # Once two moves total less, the curvatures are steady enough for a local preconditioner.
_LEAST_LIFETIME = 12  # Of a rough preconditioner, in iterations. Each restart forgets the earlier directions.
_CHEAP_HESSIAN = 0.4  # One that costs fewer iterations is rebuilt at every step, which is Newton's method.
_LIFETIME_SHARE = 0.6  # Of the iterations so far, so that a long fit restarts seldom.
# A local preconditioner is kept, up to this age, once its moves are within this multiple of the goal.
_MOST_FINISHING_AGE = 30
_NEAR_GOAL = 100


class Outcome(NamedTuple):
    """How a minimisation ended."""

    n_iterations: int
    has_converged: bool


class _NewtonStep(NamedTuple):
    """The gradient, the preconditioned gradient, and their product.

    The product is the squared Newton decrement: twice the gain expected from subtracting `step`.
    """

    gradient: Floats
    step: Floats
    decrement: float


def conjugate_gradients(objective: Objective, tolerance: float) -> Outcome:
    """Move `objective` until its scores are within about `tolerance` of the optimum, in root mean square.

    Raises `PrecisionError` if the problem is beyond the precision of its matrix.
    """
    ladder = preconditioners(objective.matrix, *objective.scores.shape)
    progress = Progress()
    epsilon = float(np.finfo(objective.matrix.dtype).eps)
    previous: tuple[_NewtonStep, Floats] | None = None
    must_rebuild = True
    for iteration in range(1, MAX_ITERATIONS + 1):
        if must_rebuild:
            preconditioner = _strongest_earned(ladder, iteration, progress)
            total_curvature = float(objective.loss.curvatures.sum())
            inverse = _build(preconditioner, objective, total_curvature)
            age = 0
            previous = None  # Restart: directions are conjugate only under one preconditioner.

        newton = _newton_step(objective, inverse)
        noise = epsilon * total_curvature
        if newton.decrement <= 10 * epsilon * noise:
            return Outcome(iteration, True)  # The step would change the scores by rounding error alone.
        has_stalled = preconditioner.is_accurate and progress.has_stalled(newton.decrement, noise)
        if objective.is_single and (has_stalled or len(progress.moves) > _MAX_SINGLE_ITERATIONS):
            raise PrecisionError
        if has_stalled:
            return Outcome(iteration, True)

        # Small scores are held to a tolerance that is smaller in proportion, down to a tenth.
        goal = tolerance * min(max(root_mean_square(objective.scores), 0.1), 1)
        if preconditioner.is_accurate and progress.distance_left_after(newton.decrement) <= goal:
            objective.parameters -= newton.step  # The last step needs no search, and no new scores.
            return Outcome(iteration, True)

        direction, slope = _conjugate_direction(newton, previous)
        previous = newton, direction
        progress.record(_move(objective, direction, slope, preconditioner, goal), newton.decrement)
        age += 1
        if _has_converged(preconditioner, progress, goal):
            return Outcome(iteration, True)

        must_rebuild = _is_stale(preconditioner, age, progress, goal, is_single=objective.is_single)
        if not must_rebuild and not preconditioner.is_local:
            # A local preconditioner is taken up as soon as the moves are short enough for it.
            must_rebuild = _strongest_earned(ladder, iteration, progress).is_local
    return Outcome(MAX_ITERATIONS, False)


def _newton_step(objective: Objective, inverse: Inverse) -> _NewtonStep:
    gradient = objective.gradient()
    step = inverse(gradient)
    if len(step) > 1:
        # Moving every class's coefficients alike changes only the penalty, which is least at a mean of 0.
        mean = np.dot(objective.class_shares, step)
        mean[-1] = 0
        step -= mean
    decrement = float(np.vdot(gradient, step))
    # The preconditioner is positive definite, so a negative decrement is rounding error.
    if not math.isfinite(decrement) or (decrement < 0 and objective.is_single):
        raise PrecisionError
    return _NewtonStep(gradient, step, decrement)


def _conjugate_direction(
    newton: _NewtonStep, previous: tuple[_NewtonStep, Floats] | None
) -> tuple[Floats, float]:
    """Return the direction to search along and the slope along it, given the `previous` step and direction.

    This is Polak and Ribière's rule with beta kept from being negative, known as PR+.
    """
    if previous is not None:
        last_newton, last_direction = previous
        overlap = float(np.vdot(newton.gradient, last_newton.step))
        beta = max(newton.decrement - overlap, 0) / last_newton.decrement
        direction = beta * last_direction - newton.step
        slope = float(np.vdot(newton.gradient, direction))
        if slope <= -_SUFFICIENT_DESCENT * newton.decrement:
            return direction, slope
    return -newton.step, -newton.decrement  # Restart.


def _move(
    objective: Objective, direction: Floats, slope: float, preconditioner: Preconditioner, goal: float
) -> float:
    """Search along `direction`, and return the size of the move, by which convergence is judged."""
    before = objective.parameters
    moved = objective.line_search(direction, objective.matrix.scores(direction), slope)
    if preconditioner.is_accurate or moved >= goal:
        return moved
    # On wide data the coefficients can still be moving where these rows' scores do not show it.
    coef = objective.parameters[:, :-1]
    size = root_mean_square(coef)
    if size == 0:
        return moved
    relative_change = root_mean_square(coef - before[:, :-1]) / size
    return max(moved, relative_change * min(root_mean_square(objective.scores), 1))


def _has_converged(preconditioner: Preconditioner, progress: Progress, goal: float) -> bool:
    if preconditioner.is_accurate:
        return progress.moved_at_most(goal, n_moves=1)  # A Newton step is as long as the way left.
    return progress.moved_at_most(goal, n_moves=3)  # Other steps can be short by chance.


def _strongest_earned(ladder: list[Preconditioner], iteration: int, progress: Progress) -> Preconditioner:
    """Return the strongest preconditioner that is worth building now."""
    for preconditioner in reversed(ladder):
        if iteration < preconditioner.earned_at:
            continue
        if not preconditioner.is_local or progress.moved_at_most(_SHORT_MOVES, n_moves=2):
            return preconditioner
    return ladder[0]


def _build(preconditioner: Preconditioner, objective: Objective, total_curvature: float) -> Inverse:
    ridge = objective.penalties + 1e-100  # Positive, even for a constant column with no penalty.
    # The intercept is damped, or that of a class with next to no weight would take huge steps.
    if preconditioner.is_accurate:
        ridge[-1] += 1e-12 * total_curvature
    else:
        ridge[-1] += 1e-4 * total_curvature
    return preconditioner.build(objective.matrix, objective.loss, ridge)


def _is_stale(
    preconditioner: Preconditioner, age: int, progress: Progress, goal: float, *, is_single: bool
) -> bool:
    """Tell whether a fresh preconditioner would pay for itself, `age` iterations after this one was built."""
    cost = preconditioner.cost
    if preconditioner.is_accurate:
        if cost < _CHEAP_HESSIAN and not is_single:
            return True
        # A fresh one would finish in about two iterations. The rate is known only after two moves.
        return age > max(cost / 2, 1) and progress.iterations_to(goal) > cost + 2
    is_young_and_local = preconditioner.is_local and age < _MOST_FINISHING_AGE
    if is_young_and_local and progress.moved_at_most(_NEAR_GOAL * goal, n_moves=3):
        return False
    n_iterations = len(progress.moves)
    return age >= max(2 * cost, _LIFETIME_SHARE * n_iterations, _LEAST_LIFETIME)
