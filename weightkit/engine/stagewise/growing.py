"""One stagewise sum while it grows, with its scores on the training rows."""

from functools import cached_property, partial

import attrs
import numpy as np

from weightkit.core import Features, Floats, Grower, Indices, Labels, Sample, Trained
from weightkit.core.arrays import read_only
from weightkit.engine.stagewise.model import Sum
from weightkit.engine.stagewise.objectives import Objective, PinballLoss, predictions, quantiles
from weightkit.engine.stagewise.offsets import domain_offsets


class GrowingSum:
    """Adds steps to `model` on fixed rows. `encoded` is the sample as the learner sees it.

    Attributes
    ----------
    offsets : ndarray of shape (n_sources + 1,)
        What each domain's training rows score on top of the model, by the domain's code.
    """

    def __init__(
        self, model: Sum, grower: Grower, sample: Sample, encoded: Sample, rows: Indices, unit: float
    ) -> None:
        self.model = model
        self.rows = rows
        self.offsets = np.zeros(len(sample.domains.source_names) + 1)
        self._grower = grower
        self._sample = sample
        self._encoded = encoded
        self._unit = unit
        self._labels = model.objective.encode(sample.y[rows])
        self._may_have_offsets = sample.classes is None and np.ptp(sample.domains.codes[rows]) > 0
        self._others = np.flatnonzero(~sample.rows(rows))
        start = model.starting_scores(sample.X)
        self._base = start[rows]
        self._other_scores = start[self._others]
        self._scores = self._base
        self._shifts = [np.zeros(start.shape[1])]

    def refit_intercept(self, weights: Floats) -> None:
        """Add the constant that fits these weights best, as part of the next step."""
        self._shifts[-1] = shift = self.model.objective.shift(self._labels, self._scores, weights)
        self._base = self._base + shift
        self._scores = self._scores + shift

    def residual_offsets(self) -> Floats:
        """Return the `domain_offsets` that the sum has yet to explain."""
        if not self._may_have_offsets:
            return np.zeros(len(self.offsets))
        return domain_offsets((self._labels - self._scores)[:, 0], self._sample, self.rows)

    def add_offsets(self, offsets: Floats, weights: Floats) -> None:
        """Add a constant to each domain's training scores, and refit the intercept if any is not 0."""
        if offsets.any():
            self.offsets = self.offsets + offsets
            by_row = offsets[self._sample.domains.codes[self.rows], np.newaxis]
            self._base = self._base + by_row
            self._scores = self._scores + by_row
            self.refit_intercept(weights)

    def step(self, weights: Floats) -> None:
        """Add one step, given a weight for each of `rows`."""
        model = self.model
        if isinstance(model.objective, PinballLoss):  # A few heavy rows would give a leaf a wild quantile.
            weights = np.minimum(weights, self._sample.mass[self.rows])
        gradients, curvatures = model.objective.derivatives(
            self._labels, self._scores, weights[:, np.newaxis]
        )
        if self._unit != 1:
            gradients /= self._unit
        if isinstance(model.objective, PinballLoss) and hasattr(self._grower, "grow_with_leaves"):
            residuals = (self._labels - self._scores)[:, 0] / self._unit
            best = partial(quantiles, residuals, weights, model.objective.quantile)
            self._scores = model.rate * self._grower.grow_with_leaves(gradients, curvatures, best)
        else:
            self._scores = model.rate * self._grower.grow(gradients, curvatures)
        self._scores += self._base
        self._shifts.append(np.zeros(gradients.shape[1]))
        self.model = attrs.evolve(model, shifts=self._shifts, n_steps=model.n_steps + 1)

    def follow(self) -> Trained:
        """Return the sum so far, with its outputs on every row. Call it once after each step."""
        model = self.model
        scores = self._scores
        if len(self._others):
            self._other_scores += model.added(self._other_features, model.n_steps - 1, model.n_steps)
            scores = np.empty((self._sample.n_rows, scores.shape[1]))
            scores[self.rows] = self._scores
            domains = self._sample.domains.codes[self._others]
            scores[self._others] = self._other_scores + self.offsets[domains, np.newaxis]
        output = partial(_output, model.objective, read_only(scores), self._sample)
        leaves = getattr(self._grower, "leaves", None)
        return Trained(
            model, output, self._sample, leaves and partial(leaves, self._encoded.X, model.n_steps - 1)
        )

    def freeze(self) -> Trained:
        """Return the finished sum, whose outputs on other rows are computed when first asked for."""
        model = self.finished(self.model.n_steps)
        sample = self._sample
        encoded = self._encoded
        offsets = self.offsets
        scores = np.full((sample.n_rows, self._scores.shape[1]), np.nan)
        scores[self.rows] = self._scores

        def output(method: str, rows: Indices) -> Labels:
            if len(unknown := rows[np.isnan(scores[rows, 0])]):
                # All rows need no copy of the features, which matters when nearly all are unknown.
                unknown = sample.indices("all") if 2 * len(unknown) > len(scores) else unknown
                scores[unknown] = model.start + model.added(encoded.features(unknown), 0, model.n_steps)
                scores[unknown] += offsets[sample.domains.codes[unknown], np.newaxis]
            return _output(model.objective, scores, sample, method, rows)

        return Trained(model, output, sample)

    def finished(self, n_steps: int) -> Sum:
        """Return the first `n_steps` steps as a model that holds no training row."""
        shifts = np.array(self._shifts[:n_steps])
        return attrs.evolve(self.model, steps=self._grower.finish(), shifts=shifts, n_steps=n_steps)

    @cached_property
    def _other_features(self) -> Features:
        return self._encoded.features(self._others)


def _output(objective: Objective, scores: Floats, sample: Sample, method: str, rows: Indices) -> Labels:
    picked = scores if rows is sample.indices("all") else scores[rows]
    return predictions(objective, picked) if method == "predict" else objective.outputs(picked)
