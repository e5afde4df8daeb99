"""Linear models, one for each domain, tied together by the squared trace norm of their coefficients."""

import warnings
from collections.abc import Callable
from itertools import accumulate, pairwise
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy.optimize import minimize
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import StandardScaler

from weightkit.core import Features, Floats, Indices

Loss: TypeAlias = Callable[[Floats, Floats], tuple[Floats, Floats]]
"""From scores and goals, both (n_rows, n_outputs), to each row's loss and its slope in the scores."""

OFFSET_PENALTY = 0.1
"""On each domain's departure from the common intercept, so that a one-class domain has a finite one."""


class Solution(NamedTuple):
    """Coefficients, shape (n_domains, n_outputs, n_features), and intercepts, (n_domains, n_outputs)."""

    coef: Floats
    intercept: Floats
    n_iterations: int


def solve(problem: "Problem", *, tol: float, max_iter: int) -> Solution:
    """Return the models at the problem's minimum."""
    options = {"maxiter": max_iter, "maxfun": 20 * max_iter, "gtol": tol, "ftol": 1e-15, "maxcor": 20}
    result = minimize(problem.objective, problem.start(), jac=True, method="L-BFGS-B", options=options)
    if result.nit >= max_iter:
        message = (
            f"The fit had not converged after {max_iter} iterations. Raise max_iter, or scale the columns."
        )
        warnings.warn(message, ConvergenceWarning, stacklevel=4)
    U, V, common, offsets = problem.unpack(result.x)
    return Solution(*problem.models(U, V / np.linalg.norm(V), common + offsets), result.nit)


class Problem:
    """``Σ mass·loss + penalty/2·‖W‖_*²``, where W has a column for each domain and output.

    ``‖W‖_*²`` is the least ``‖U‖²`` over all ways to write ``W = U·V'`` with ``‖V‖ = 1``. In U and V the
    objective is smooth, and at full rank every local minimum is a global one. They travel with the
    intercepts in one vector, each entry scaled so that the curvature along it is near 1.
    """

    def __init__(
        self, X: Features, goals: Floats, mass: Floats, domain: Indices, loss: Loss, penalty: float
    ) -> None:
        order = np.argsort(domain, kind="stable")
        _, self.starts, self.sizes = np.unique(domain[order], return_index=True, return_counts=True)
        self.rows = [slice(start, start + size) for start, size in zip(self.starts, self.sizes, strict=True)]
        self.blocks = [X[order[rows]] for rows in self.rows]
        self.goals, self.mass, self.loss, self.penalty = goals[order], mass[order], loss, penalty
        moments = StandardScaler(with_mean=False).fit(X, sample_weight=mass)
        self.centre: Floats = moments.mean_
        masses = np.add.reduceat(self.mass, self.starts)
        self.total = float(masses.sum())
        n_features, n_outputs, n_domains = X.shape[1], goals.shape[1], len(masses)
        n_columns = n_domains * n_outputs
        rank = min(n_features, n_columns)
        self.shapes = [(n_features, rank), (n_columns, rank), (1, n_outputs), (n_domains, n_outputs)]
        self.ends = list(accumulate(rows * columns for rows, columns in self.shapes))
        curvatures = [
            self.total * moments.var_ / n_columns / 4 + penalty,
            np.repeat(masses, n_outputs) * 6 + penalty,  # A step in V is magnified by the length of U.
            np.array([self.total / 4]),
            masses / 4 + OFFSET_PENALTY,
        ]
        by_entry = [
            np.repeat(rows, columns) for rows, (_, columns) in zip(curvatures, self.shapes, strict=True)
        ]
        self.scale = np.sqrt(self.total / np.concatenate(by_entry))

    def start(self) -> Floats:
        blocks = [np.zeros(shape) for shape in self.shapes]
        # Any V of full rank would do, but a structured one can sit on a saddle.
        blocks[1] = np.linalg.qr(np.random.default_rng(0).normal(size=self.shapes[1]))[0]
        blocks[1] /= np.linalg.norm(blocks[1])
        start: Floats = np.concatenate(blocks, axis=None) / self.scale
        return start

    def unpack(self, vector: Floats) -> list[Floats]:
        vector = vector * self.scale
        places = zip(pairwise([0, *self.ends]), self.shapes, strict=True)
        return [vector[start:end].reshape(shape) for (start, end), shape in places]

    def models(self, U: Floats, unit: Floats, at_centre: Floats) -> tuple[Floats, Floats]:
        coef = (unit @ U.T).reshape(*at_centre.shape, -1)
        return coef, at_centre - coef @ self.centre

    def objective(self, vector: Floats) -> tuple[float, Floats]:
        U, V, common, offsets = self.unpack(vector)
        length = np.linalg.norm(V)
        unit = V / length
        coef, intercept = self.models(U, unit, common + offsets)
        scores = np.concatenate([X @ domain_coef.T for X, domain_coef in zip(self.blocks, coef, strict=True)])
        losses, slopes = self.loss(scores + intercept.repeat(self.sizes, axis=0), self.goals)
        slopes *= self.mass[:, np.newaxis]
        penalties = self.penalty * np.vdot(U, U) + OFFSET_PENALTY * np.vdot(offsets, offsets)
        value = self.mass @ losses + penalties / 2
        by_coef = np.array([slopes[rows].T @ X for X, rows in zip(self.blocks, self.rows, strict=True)])
        by_intercept = np.add.reduceat(slopes, self.starts)
        by_column = (by_coef - by_intercept[..., np.newaxis] * self.centre).reshape(len(V), -1)
        by_unit = by_column @ U
        gradient = [
            by_column.T @ unit + self.penalty * U,
            (by_unit - unit * np.vdot(unit, by_unit)) / length,
            by_intercept.sum(axis=0),
            by_intercept + OFFSET_PENALTY * offsets,
        ]
        return float(value) / self.total, np.concatenate(gradient, axis=None) * self.scale / self.total
