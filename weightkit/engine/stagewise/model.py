"""A fitted stagewise sum."""

from collections.abc import Iterator, Sequence
from functools import partial

import attrs
import numpy as np

from weightkit.core import Features, Floats, Labels, Learner, Steps
from weightkit.core.arrays import count_rows
from weightkit.core.outputs import class_probabilities, output_of
from weightkit.engine.stagewise.inputs import Inputs
from weightkit.engine.stagewise.objectives import Objective, predictions


@attrs.frozen(eq=False)
class Sum:
    """Scores a row, as one of the target, at ``start + Σ (shift + rate · step)``.

    Attributes
    ----------
    start : ndarray of shape (n_outputs,), or fitted model
        Constant scores, or a model of the labels whose outputs give them.
    shifts : sequence of ndarray of shape (n_outputs,)
        For each round, the constant that refitted the intercept; 0 unless the weights had moved.
    rate : float
        The learning rate, times the unit in which the steps were fitted.
    source_scales : tuple of float
        What each source's labels were multiplied by. Empty if stored by release 0.3 or earlier.
    """

    objective: Objective
    inputs: Inputs
    start: Floats | Learner
    steps: Steps
    shifts: Sequence[Floats] | Floats
    n_steps: int
    rate: float
    source_scales: tuple[float, ...] = ()

    @property
    def classes_(self) -> Labels | None:
        return self.objective.classes

    def scores(self, X: Features) -> Floats:
        """Return the raw scores, shape (n_rows, n_outputs)."""
        return self.starting_scores(X) + self.added(self.inputs(X), 0, self.n_steps)

    def combine(self, X: Features) -> Floats:
        """Return class probabilities, or in a regression the predicted numbers."""
        return self.objective.outputs(self.scores(X))

    def staged(self, X: Features) -> Iterator[Floats]:
        """Yield what `combine` would give had boosting stopped after each round."""
        scores = self.starting_scores(X)
        features = self.inputs(X)
        for step in range(self.n_steps):
            scores = scores + self.added(features, step, step + 1)
            yield self.objective.outputs(scores)

    def predict(self, X: Features) -> Labels:
        return predictions(self.objective, self.scores(X))

    def predict_proba(self, X: Features) -> Floats:
        return self.combine(X)

    def added(self, features: Features, start: int, stop: int) -> Floats:
        """Return what the rounds from `start` to before `stop` add to the scores, given the `inputs`."""
        shift = np.sum(self.shifts[start:stop], axis=0)
        return np.asarray(shift + self.rate * self.steps.total(features, start, stop))

    def starting_scores(self, X: Features) -> Floats:
        """Return the scores before any step."""
        if isinstance(self.start, np.ndarray):
            return np.broadcast_to(self.start, (count_rows(X), len(self.start)))
        output = partial(output_of, self.start, X)
        if self.classes_ is None:
            return self.objective.scores(output("predict"))
        return self.objective.scores(class_probabilities(self.start, output, self.classes_))
