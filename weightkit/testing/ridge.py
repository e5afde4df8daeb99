"""Ridge regression as the learner of the kit's stagewise sums, which take thousands of tiny steps."""

from typing import Any, Self

import numpy as np

from weightkit.core import Features, Floats, Indices, Sample


class QuickRidge:
    """Prepares by keeping X, and grows a sum by solving for each step directly."""

    def prepare(self, sample: Sample) -> Self:
        self._X = sample.X
        return self

    def grower(self, rows: Indices, n_outputs: int, seed: int) -> "_Coefficients":
        return _Coefficients(_with_ones(self._X[rows]))


class _Coefficients:
    def __init__(self, X: Any) -> None:
        self._X = X
        self._steps: list[Floats] = []

    def grow(self, gradients: Floats, curvatures: Floats) -> Floats:
        X = self._X
        hessians = np.einsum("nk,ni,nj->kij", curvatures, X, X) + np.eye(X.shape[1])
        self._steps.append(np.linalg.solve(hessians, (-gradients.T @ X)[..., np.newaxis])[..., 0].T)
        return np.asarray(X @ sum(self._steps))

    def total(self, X: Features, start: int, stop: int) -> Floats:
        return np.asarray(_with_ones(X) @ sum(self._steps[start:stop]))

    def importances(self) -> None:
        return None

    def finish(self) -> Self:
        self._X = None
        return self


def _with_ones(X: Features) -> Floats:
    return np.column_stack([X, np.ones(len(X))])
