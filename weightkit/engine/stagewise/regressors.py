"""Any regressor as the learner of a stagewise sum."""

import attrs
import numpy as np

from weightkit.core import Features, Floats, Indices, Learner, Sample
from weightkit.core.arrays import count_rows
from weightkit.core.outputs import leaves_of, output_of
from weightkit.core.seeds import derive_seed
from weightkit.engine.adapter import LearnerAdapter
from weightkit.engine.fitter import resampled


@attrs.frozen(eq=False)
class RegressorSteps:
    """For each round, one fitted regressor per output; None where the loss had no curvature left."""

    models: list[list[Learner]]
    gains: Floats | None

    def total(self, X: Features, start: int, stop: int) -> Floats:
        return _total(self.models[start:stop], X, len(self.models[0]))

    def importances(self) -> Floats | None:
        return self.gains


class RegressorGrower:
    """Fits a clone of the learner to each Newton step, with the curvatures as the rows' weights."""

    def __init__(
        self, learner: Learner, sample: Sample, rows: Indices, n_outputs: int, seed: int, largest_step: float
    ) -> None:
        self._learner = learner
        self._sample = sample.take(rows)
        self._seed = seed
        self._largest_step = largest_step
        self._models: list[list[Learner]] = []
        self._gains: list[Floats | None] = []
        self._total = np.zeros((len(rows), n_outputs))

    def grow(self, gradients: Floats, curvatures: Floats) -> Floats:
        curvatures = np.maximum(curvatures, np.abs(gradients) / self._largest_step)
        steps = np.divide(-gradients, curvatures, out=np.zeros(gradients.shape), where=curvatures > 0)
        models = [self._fit(steps[:, k], curvatures[:, k], k) for k in range(steps.shape[1])]
        self._models.append(models)
        fitted = _total([models], self._sample.X, len(models))
        for model, gain in zip(models, (curvatures * fitted**2).sum(axis=0), strict=True):
            if model is not None:
                shares = _importances(model)
                self._gains.append(None if shares is None else gain * shares)
        self._total = self._total + fitted
        return self._total

    def total(self, X: Features, start: int, stop: int) -> Floats:
        return _total(self._models[start:stop], X, self._total.shape[1])

    def importances(self) -> Floats | None:
        known = [gains for gains in self._gains if gains is not None]
        return np.sum(known, axis=0) if known and len(known) == len(self._gains) else None

    def leaves(self, X: Features, step: int) -> Indices | None:
        one_leaf = np.zeros((count_rows(X), 1), dtype=np.intp)
        found = [one_leaf if model is None else leaves_of(model, X) for model in self._models[step]]
        trees = [leaves for leaves in found if leaves is not None]
        return np.hstack(trees) if len(trees) == len(found) else None

    def finish(self) -> RegressorSteps:
        return RegressorSteps(self._models, self.importances())

    def _fit(self, steps: Floats, weights: Floats, output: int) -> Learner:
        rows = np.flatnonzero(weights)
        if not len(rows):
            return None
        adapter = LearnerAdapter(self._learner, attrs.evolve(self._sample, y=steps))
        seed = derive_seed(self._seed, len(self._models), output)
        rows, weights, _ = resampled(rows, weights[rows], seed, takes_weights=adapter.takes_weights)
        return adapter.fit(rows, weights, warm=True if self._models else None, seed=seed)[0]


def _total(rounds: list[list[Learner]], X: Features, n_outputs: int) -> Floats:
    total = np.zeros((count_rows(X), n_outputs))
    for models in rounds:
        for output, model in enumerate(models):
            if model is not None:
                total[:, output] += output_of(model, X, "predict").ravel()
    return total


def _importances(model: Learner) -> Floats | None:
    """Return each column's share in one model, if the model tells."""
    values = getattr(model, "feature_importances_", None)
    if values is None and hasattr(model, "coef_"):
        values = np.square(model.coef_).ravel()
    return None if values is None else np.asarray(values / (np.sum(values) or 1))
