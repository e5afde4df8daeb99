"""Approximations to the inverse Hessian, from its diagonal up to all of it, and the cost of each."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy.linalg.blas import dtrsv
from scipy.linalg.lapack import dpotrf, dtrtri, get_lapack_funcs

from weightkit.core import Floats
from weightkit.learners.losses import MultinomialLoss, SmoothLoss
from weightkit.learners.matrices import DenseMatrix, Matrix, Reals

Inverse: TypeAlias = Callable[[Floats], Floats]

_MOST_VALUES = 2**23  # That a preconditioner may hold: 64 MB.
_SAMPLED_PER_COLUMN = 70  # Rows. The sampled Hessian is then off by about 1 / √70.
_SMALLEST_SINGLE_PIVOT = 1e-4  # Of its diagonal entry. A smaller one has too few digits left.
_HEAD_START = 20  # Iterations that any fit is expected to take, and so may spend at once on a preconditioner.
_MOST_HEAVY_ROWS = 64
_DIAGONAL_COST, _HEAVY_ROWS_COST = 5, 9  # In iterations.


class PrecisionError(ArithmeticError):
    """The problem is beyond the floating-point type that it was tried in."""


class Preconditioner(NamedTuple):
    """One approximation to the inverse Hessian.

    Attributes
    ----------
    build : callable
        Takes the model matrix, the loss, and what to add to the Hessian's diagonal.
    cost : float
        Of building it, in iterations of the solver.
    earned_at : float
        The iteration from which it is worth that cost.
    is_accurate : bool
        Whether its steps are nearly Newton's.
    is_local : bool
        Whether it holds only near the scores that it was built at, and so waits for the steps to be short.
    """

    build: Callable[[Matrix, SmoothLoss, Floats], Inverse]
    cost: float
    earned_at: float
    is_accurate: bool
    is_local: bool = False


def preconditioners(matrix: Matrix, n_scores: int, n_rows: int) -> list[Preconditioner]:
    """List those that suit the problem and fit in memory, the weakest first.

    One is earned when the iterations so far, and a head start, have cost as much as it would. The head start
    shrinks with each cheaper one that may well finish the fit.
    """
    width = matrix.width
    has_one_score = n_scores == 1
    is_single = matrix.dtype is np.float32
    # In rough nanoseconds: Python's overhead, two products with the matrix, and the loss.
    iteration_cost = 5e4 + 2 * matrix.product_cost(n_scores) + 8 * n_scores * n_rows

    def hessian_cost(n_blocks: int, share_of_rows: float = 1.0) -> float:
        """Return the cost, in iterations, of summing a Hessian and then factorising it."""
        size = n_blocks * width
        summing = share_of_rows * matrix.gram_cost(n_blocks)
        return (summing + 5e3 + 5 * size**2 + 0.015 * size**3) / iteration_cost

    ladder = [Preconditioner(_diagonal, _DIAGONAL_COST, earned_at=0, is_accurate=False)]
    head_start = _HEAD_START

    if is_single and width**2 <= _MOST_VALUES:
        cost = hessian_cost(1, min(3 * _SAMPLED_PER_COLUMN * width / n_rows, 1))
        ladder.append(Preconditioner(_sampled, cost, cost - head_start, is_accurate=has_one_score))
        head_start = -10
        if not has_one_score:
            head_start = -30  # It is rougher then, and needs longer.

    n_heavy = min(n_rows // 4, _MOST_HEAVY_ROWS)
    if (
        not has_one_score
        and isinstance(matrix, DenseMatrix)
        and hessian_cost(n_scores) > 30  # Or Newton's own steps are cheap enough.
        and 24 <= n_rows <= 30 * width  # Among more rows, a few say little.
        and n_scores * n_heavy * width <= _MOST_VALUES
        and matrix.collinearity < 1.5  # Or a diagonal cannot stand in for the other rows.
    ):
        build = partial(_heavy_rows, n_heavy)
        ladder.append(Preconditioner(build, _HEAVY_ROWS_COST, earned_at=0, is_accurate=False, is_local=True))
        if is_single:
            head_start -= 15
        else:
            head_start -= 40

    if n_scores * width**2 <= _MOST_VALUES:
        cost = n_scores * hessian_cost(1)
        ladder.append(Preconditioner(_block_diagonal, cost, cost - head_start, is_accurate=has_one_score))
        if not has_one_score and (n_scores * width) ** 2 <= _MOST_VALUES:
            cost += hessian_cost(n_scores)
            ladder.append(Preconditioner(_full_hessian, cost, cost - head_start, is_accurate=True))
    return ladder


def _diagonal(matrix: Matrix, loss: SmoothLoss, ridge: Floats) -> Inverse:
    """Invert the diagonal that the Hessian would have if the columns were centred."""
    curvatures = loss.curvatures
    sums, squares = matrix.sums(curvatures), matrix.sums_of_squares(curvatures)
    totals = sums[:, -1:] + ridge[-1]
    means = sums / totals
    centred_squares = np.maximum(squares - means * sums, 1e-7 * squares)  # The floor is for cancellation.
    # On term counts the Hessian is the bare penalty in most directions. Taking a tenth of the loss's part
    # stays near that, and still evens out the columns' scales.
    diagonal = 0.1 * centred_squares + ridge
    diagonal[:, -1:] = 0.1 * totals
    means[:, -1] = 0  # The column of ones is not centred.

    def inverse(gradient: Floats) -> Floats:
        step: Floats = (gradient - means * gradient[:, -1:]) / diagonal
        step[:, -1] -= np.vecdot(means, step)
        return step

    return inverse


def _heavy_rows(n_heavy: int, matrix: Matrix, loss: SmoothLoss, ridge: Floats) -> Inverse:
    """Invert each class's block of the Hessian, from its rows of most curvature and a diagonal for the rest.

    Once the scores have taken shape, few rows lie near any one class's boundary. The Woodbury identity then
    needs a factorisation only as large as their number.
    """
    assert isinstance(matrix, DenseMatrix)
    curvatures, dtype = loss.curvatures, matrix.dtype
    sums, squares = matrix.sums(curvatures), matrix.sums_of_squares(curvatures)
    means = sums / (sums[:, -1:] + ridge[-1])
    means[:, -1] = 0

    # The heavy rows, centred and weighted: shape (n_classes, n_heavy, width).
    heavy = np.argpartition(curvatures, -n_heavy)[:, -n_heavy:]
    rows = matrix.take(heavy)
    rows -= means.astype(dtype)[:, np.newaxis]
    rows *= np.sqrt(np.take_along_axis(curvatures, heavy, axis=1))[..., np.newaxis]

    # The diagonal of the other rows. Its floor bounds the cancellation in the identity.
    rest = np.maximum(squares - means * sums - np.einsum("krc,krc->kc", rows, rows), 0.01 * squares)
    scales = 1 / np.sqrt(rest + ridge)
    rows *= scales.astype(dtype)[:, np.newaxis]

    # In these scales a block is I + RᵀR. With I + RRᵀ = LLᵀ and the basis B = L⁻¹R, its inverse is I − BᵀB.
    potrf, trtri = get_lapack_funcs(("potrf", "trtri"), dtype=dtype)
    inner = rows @ rows.mT + np.eye(n_heavy, dtype=dtype)
    for block in inner:
        factor, failed = potrf(block.T, lower=1)
        if failed:
            raise PrecisionError
        block[:] = trtri(factor, lower=1, overwrite_c=1)[0]
    basis = inner @ rows

    def inverse(gradient: Floats) -> Floats:
        step: Floats = (gradient - means * gradient[:, -1:]) * scales
        step -= ((basis @ step.astype(dtype)[..., np.newaxis]).mT @ basis)[:, 0]
        step *= scales
        step[:, -1] -= np.vecdot(means, step)
        return step

    return inverse


def _sampled(matrix: Matrix, loss: SmoothLoss, ridge: Floats) -> Inverse:
    """Invert one Hessian for all the scores, taken from rows that are sampled by their curvature."""
    assert isinstance(matrix, DenseMatrix)
    curvatures = loss.curvatures
    if len(curvatures) == 1:
        factor = _cholesky(_sampled_gram(matrix, curvatures[0]), ridge, matrix.dtype)
        return lambda gradient: _solve(factor, gradient[0])[np.newaxis]
    factor = _cholesky(_sampled_gram(matrix, curvatures.mean(axis=0)), ridge, matrix.dtype)
    inverse_factor = np.tril(dtrtri(factor, lower=1)[0])
    inverse = inverse_factor.T @ inverse_factor
    # A class with less curvature than the mean takes longer steps, within limits.
    totals = curvatures.sum(axis=1, keepdims=True)
    scales = (totals.mean() / totals).clip(0.1, 10)
    return lambda gradient: scales * (gradient @ inverse)


def _sampled_gram(matrix: DenseMatrix, curvatures: Reals) -> Floats:
    """Take each row with a chance in proportion to its curvature, and scale it up to make good the rest."""
    unit = curvatures.sum() / (_SAMPLED_PER_COLUMN * matrix.width)
    rows = np.flatnonzero(curvatures > unit * matrix.draws)
    if 2 * len(rows) > len(curvatures):  # Sampling would save little.
        return matrix.gram(np.sqrt(curvatures)[np.newaxis])
    return matrix.gram_of(rows, np.sqrt(np.maximum(curvatures[rows], unit)))


def _block_diagonal(matrix: Matrix, loss: SmoothLoss, ridge: Floats) -> Inverse:
    """Invert each score's own block of the Hessian. With one score, that is all of it."""
    factors = [
        _cholesky(matrix.gram(root[np.newaxis]), ridge, matrix.dtype) for root in np.sqrt(loss.curvatures)
    ]
    if len(factors) == 1:
        return lambda gradient: _solve(factors[0], gradient[0])[np.newaxis]
    return lambda gradient: np.array(list(map(_solve, factors, gradient)))


def _full_hessian(matrix: Matrix, loss: SmoothLoss, ridge: Floats) -> Inverse:
    """Invert the Hessian of a softmax, with the blocks that couple its classes."""
    assert isinstance(loss, MultinomialLoss)
    n_classes, width = len(loss.intercept), matrix.width
    hessian = -matrix.gram(loss.couplings)
    blocks = hessian.reshape(n_classes, width, n_classes, width)
    for k, root in enumerate(np.sqrt(loss.curvatures)):
        blocks[k, :, k] = matrix.gram(root[np.newaxis])
    # The loss is flat when every class moves alike. Curving those directions changes no Newton step.
    diagonal = hessian.diagonal().reshape(n_classes, width)
    columns = np.arange(width - 1)
    heaviest = diagonal[:, -1].argmax()
    blocks[:, columns, :, columns] += diagonal[:, :-1].mean(axis=0)[:, np.newaxis, np.newaxis] / n_classes
    blocks[heaviest, -1, heaviest, -1] *= 2
    factor = _cholesky(hessian, np.tile(ridge, n_classes), matrix.dtype)
    return lambda gradient: _solve(factor, gradient.ravel()).reshape(gradient.shape)


def _cholesky(hessian: Floats, ridge: Floats, dtype: type) -> Floats:
    """Factorise ``hessian + diag(ridge)`` in place. `dtype` is the precision that `hessian` was summed in."""
    diagonal = hessian.reshape(-1)[:: len(hessian) + 1]  # A view that can be written to.
    diagonal += ridge
    if not diagonal.max() < np.inf:  # NaN too.
        raise PrecisionError
    factor: Floats
    if dtype is np.float32:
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
    """Return the solution of the system whose Cholesky factor is `factor`."""
    solution: Floats = dtrsv(factor, dtrsv(factor, vector, lower=1), lower=1, trans=1)
    return solution
