"""Stand-ins for the inverse Hessian, from its diagonal up to all of it, and what each costs to build."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy.linalg.blas import dtrsv
from scipy.linalg.lapack import dpotrf, dtrtri

from weightkit.core import Floats
from weightkit.learners.design import DenseDesign, Design, Reals
from weightkit.learners.losses import Loss, MultinomialLoss

Inverse: TypeAlias = Callable[[Floats], Floats]

_MOST_VALUES = 2**23
_SAMPLED_PER_COLUMN = 70
_SMALLEST_SINGLE_PIVOT = 1e-4
_FREE_ITERATIONS = 20


class PrecisionError(ArithmeticError):
    """The problem is beyond the floating-point type that it was tried in."""


class Preconditioner(NamedTuple):
    """One way to stand in for the inverse Hessian.

    Attributes
    ----------
    build : callable
        Takes the design, the loss, and what to add to the Hessian's diagonal.
    cost : float
        Of building it, in iterations of the solver.
    earned_at : float
        The iteration from which it is worth that cost.
    close : bool
        Whether its steps are nearly Newton's.
    """

    build: Callable[[Design, Loss, Floats], Inverse]
    cost: float
    earned_at: float
    close: bool


def preconditioners(design: Design, n_scores: int, n_rows: int) -> list[Preconditioner]:
    """List those that fit in memory, the weakest first."""
    width, binary = design.width, n_scores == 1
    iteration = 5e4 + 2 * design.product_cost(n_scores) + 8 * n_scores * n_rows

    def cost(n_copies: int, share_of_rows: float = 1.0) -> float:
        size = n_copies * width
        return (share_of_rows * design.gram_cost(n_copies) + 5e3 + 5 * size**2 + 0.015 * size**3) / iteration

    ladder = [Preconditioner(_diagonal, 5, 0, close=False)]
    free = _FREE_ITERATIONS
    if design.dtype is np.float32 and width**2 <= _MOST_VALUES:
        sampled = cost(1, min(3 * _SAMPLED_PER_COLUMN * width / n_rows, 1))
        ladder.append(Preconditioner(_sampled, sampled, sampled - free, close=binary))
        free = -10 if binary else -30
    if n_scores * width**2 <= _MOST_VALUES:
        by_class = n_scores * cost(1)
        ladder.append(Preconditioner(_by_class, by_class, by_class - free, close=binary))
        if not binary and (n_scores * width) ** 2 <= _MOST_VALUES:
            whole = by_class + cost(n_scores)
            ladder.append(Preconditioner(_whole, whole, whole - free, close=True))
    return ladder


def _diagonal(design: Design, loss: Loss, ridge: Floats) -> Inverse:
    """Invert the diagonal that the Hessian would have if the columns were centred."""
    curvatures = loss.curvatures
    sums, squares = design.sums(curvatures), design.sums_of_squares(curvatures)
    totals = sums[:, -1:] + ridge[-1]
    means = sums / totals
    # On term counts the Hessian is the bare penalty in most directions. A tenth heeds that, and scales too.
    diagonal = 0.1 * np.maximum(squares - means * sums, 1e-7 * squares) + ridge
    diagonal[:, -1:], means[:, -1] = 0.1 * totals, 0

    def inverse(gradient: Floats) -> Floats:
        step: Floats = (gradient - means * gradient[:, -1:]) / diagonal
        step[:, -1] -= np.vecdot(means, step)
        return step

    return inverse


def _sampled(design: Design, loss: Loss, ridge: Floats) -> Inverse:
    """Invert one Hessian for all the scores, taken from rows that are sampled by their curvature."""
    assert isinstance(design, DenseDesign)
    curvatures = loss.curvatures
    mean = curvatures[0] if len(curvatures) == 1 else curvatures.mean(axis=0)
    factor = _cholesky(_sampled_gram(design, mean), ridge, design)
    if len(curvatures) == 1:
        return lambda gradient: _solve(factor, gradient[0])[np.newaxis]
    root = np.tril(dtrtri(factor, lower=1)[0])
    inverse, totals = root.T @ root, curvatures.sum(axis=1, keepdims=True)
    scales = (totals.mean() / totals).clip(0.1, 10)
    return lambda gradient: scales * (gradient @ inverse)


def _sampled_gram(design: DenseDesign, curvatures: Reals) -> Floats:
    """Take each row with a chance in proportion to its curvature, and scale it up to make good the rest."""
    unit = curvatures.sum() / (_SAMPLED_PER_COLUMN * design.width)
    rows = np.flatnonzero(curvatures > unit * design.draws)
    if 2 * len(rows) > len(curvatures):
        return design.gram(np.sqrt(curvatures)[np.newaxis])
    return design.gram_of(rows, np.sqrt(np.maximum(curvatures[rows], unit)))


def _by_class(design: Design, loss: Loss, ridge: Floats) -> Inverse:
    """Invert each score's own block of the Hessian. With one score, that is all of it."""
    factors = [_cholesky(design.gram(root[np.newaxis]), ridge, design) for root in np.sqrt(loss.curvatures)]
    return lambda gradient: np.array(list(map(_solve, factors, gradient)))


def _whole(design: Design, loss: Loss, ridge: Floats) -> Inverse:
    assert isinstance(loss, MultinomialLoss)
    n_classes, width = len(loss.intercept), design.width
    hessian = -design.gram(loss.couplings)
    blocks = hessian.reshape(n_classes, width, n_classes, width)
    for k, root in enumerate(np.sqrt(loss.curvatures)):
        blocks[k, :, k] = design.gram(root[np.newaxis])
    # The loss is flat when every class moves alike. Curving those directions changes no Newton step.
    diagonal = hessian.diagonal().reshape(n_classes, width)
    columns, heaviest = np.arange(width - 1), diagonal[:, -1].argmax()
    blocks[:, columns, :, columns] += diagonal[:, :-1].mean(axis=0)[:, np.newaxis, np.newaxis] / n_classes
    blocks[heaviest, -1, heaviest, -1] *= 2
    factor = _cholesky(hessian, np.tile(ridge, n_classes), design)
    return lambda gradient: _solve(factor, gradient.ravel()).reshape(gradient.shape)


def _cholesky(hessian: Floats, ridge: Floats, design: Design) -> Floats:
    diagonal = hessian.reshape(-1)[:: len(hessian) + 1]
    diagonal += ridge
    if not diagonal.max() < np.inf:
        raise PrecisionError
    factor: Floats
    if design.dtype is np.float32:
        factor, failed = dpotrf(hessian.T, lower=1, clean=0)
        if not failed and (factor.diagonal() ** 2 / diagonal).min() > _SMALLEST_SINGLE_PIVOT:
            return factor
        raise PrecisionError
    # Damping slows the steps along directions that are flat to rounding, and leaves the optimum alone.
    for damping in (1e-14, 1e-11, 1e-7, 1e-2):
        diagonal *= 1 + damping
        factor, failed = dpotrf(hessian.T, lower=1, clean=0)
        if not failed:
            return factor
    raise PrecisionError


def _solve(factor: Floats, vector: Floats) -> Floats:
    solution: Floats = dtrsv(factor, dtrsv(factor, vector, lower=1), lower=1, trans=1)
    return solution
