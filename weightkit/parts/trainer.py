"""Parts for the `trainer` slot: how weighted rows become a model."""

import attrs

from weightkit.core import FitRequest, Trained, effective_size, one_of


@attrs.frozen
class Weighted:
    """Pass the weights to the learner, scaled to sum to the mass of its rows.

    A learner that takes no `sample_weight` gets a seeded resample instead, unless the weights are equal.

    Parameters
    ----------
    effective_size : bool
        Scale the weights to sum to their effective sample size, ``(Σw)² / Σw²``. A penalised learner then
        shrinks more when a few rows carry most of the weight.
    """

    effective_size: bool = attrs.field(default=False, validator=one_of(False, True))

    def train(self, request: FitRequest) -> Trained:
        weights = request.weights
        if self.effective_size:
            weights = weights / weights.sum() * effective_size(weights, request.sample.mass[request.rows])
        return request.learn(weights)


@attrs.frozen
class Resampled:
    """Fit each learner on a seeded draw by the weights, with replacement and as large as its rows.

    A learner that takes weights gets each row's count as its weight; any other gets repeated rows.
    """

    def train(self, request: FitRequest) -> Trained:
        return request.learn(request.weights, resample=True)
