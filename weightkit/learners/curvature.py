"""Stand-ins for the inverse Hessian, from its diagonal up to all of it, and what each costs to build."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotrs

from weightkit.core import Floats
from weightkit.learners.design import Design
from weightkit.learners.losses import Loss, MultinomialLoss

Inverse: TypeAlias = Callable[[Floats], Floats]

_MOST_VALUES = 2**23
_SMALLEST_SINGLE_PIVOT = 1e-4
_TINY = 1e-200


class PrecisionError(ArithmeticError):
    """The problem is beyond the floating-point type that it was tried in."""


class Preconditioner(NamedTuple):
    """One way to stand in for the inverse Hessian, with its cost in iterations of the solver."""

    build: Callable[[Design, Loss, Floats], Inverse]
    cost: float
    exact: bool


def preconditioners(design: Design, n_scores: int, n_rows: int) -> list[Preconditioner]:
    """List those that fit in memory, the weakest first."""
    width = design.width
    iteration = 3e4 + 2 * design.product_cost(n_scores) + 4 * n_scores * n_rows
    ladder = [Preconditioner(_diagonal, 10, exact=False)]
    if n_scores * width**2 <= _MOST_VALUES:
        cost = n_scores * (design.gram_cost(1) + _factoring_cost(width))
        ladder.append(Preconditioner(_by_class, cost / iteration, exact=n_scores == 1))
        if n_scores > 1 and (n_scores * width) ** 2 <= _MOST_VALUES:
            cost += design.gram_cost(n_scores) + _factoring_cost(n_scores * width)
            ladder.append(Preconditioner(_whole, cost / iteration, exact=True))
    return ladder


def _factoring_cost(size: int) -> float:
    return 5e3 + 3 * size**2 + 0.008 * size**3


def _diagonal(design: Design, loss: Loss, penalties: Floats) -> Inverse:
    """Invert the diagonal that the Hessian would have if the columns were centred."""
    curvatures = loss.curvatures
    sums = design.sums(curvatures)
    totals = sums[:, -1:] + _TINY
    means = sums / totals
    squares = design.sums_of_squares(curvatures)
    diagonal = np.maximum(squares - means * sums, 1e-7 * squares) + penalties + _TINY
    diagonal[:, -1:], means[:, -1] = totals, 0

    def inverse(gradient: Floats) -> Floats:
        step: Floats = (gradient - means * gradient[:, -1:]) / diagonal
        step[:, -1] -= np.vecdot(means, step)
        return step

    return inverse


def _by_class(design: Design, loss: Loss, penalties: Floats) -> Inverse:
    """Invert each score's own block of the Hessian. With one score, that is all of it."""
    roots = np.sqrt(loss.curvatures)
    factors = [_cholesky(design.gram(root[np.newaxis]), penalties, design) for root in roots]
    return lambda gradient: np.array([dpotrs(factor, gradient[k], 1)[0] for k, factor in enumerate(factors)])


def _whole(design: Design, loss: Loss, penalties: Floats) -> Inverse:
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
    factor = _cholesky(hessian, np.tile(penalties, n_classes), design)
    return lambda gradient: dpotrs(factor, gradient.ravel(), 1)[0].reshape(gradient.shape)


def _cholesky(hessian: Floats, penalties: Floats, design: Design) -> Floats:
    diagonal = hessian.reshape(-1)[:: len(hessian) + 1]
    diagonal += penalties + _TINY
    if design.dtype is np.float32:
        factor, failed = dpotrf(hessian.T, lower=1, clean=0)
        if not failed and (factor.diagonal() ** 2 / diagonal).min() > _SMALLEST_SINGLE_PIVOT:
            return factor  # type: ignore[no-any-return]
        raise PrecisionError
    # Damping slows the steps along directions that are flat to rounding, and leaves the optimum alone.
    for damping in (1e-14, 1e-11, 1e-7, 1e-2):
        diagonal *= 1 + damping
        factor, failed = dpotrf(hessian.T, lower=1, clean=0)
        if not failed:
            return factor  # type: ignore[no-any-return]
    raise PrecisionError
