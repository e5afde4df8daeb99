"""Parts for the `trainer` slot: how weighted rows become a model."""

import attrs

from weightkit.core import FitRequest, Trained, effective_size, number, one_of
from weightkit.core.logweights import as_slice


@attrs.frozen
class Weighted:
    """Pass the weights to the learner, scaled to sum to the mass of its rows.

    A learner that takes no `sample_weight` gets a seeded resample instead, unless the weights are equal.

    Parameters
    ----------
    effective_size : bool
        Scale the weights to sum to their effective sample size, ``(Σw)² / Σw²``. A penalised learner then
        shrinks more when a few rows carry most of the weight.
    scale : float above 0
        Multiplies the weights. For a penalised learner, 0.1 is a penalty ten times as strong.
    """

    effective_size: bool = attrs.field(default=False, validator=one_of(False, True))
    scale: float = attrs.field(default=1.0, validator=number(above=0))

    def train(self, request: FitRequest) -> Trained:
        weights = request.weights
        scale = self.scale
        if self.effective_size:
            scale *= effective_size(weights, request.sample.mass[as_slice(request.rows)]) / weights.sum()
        return request.learn(weights * scale)


@attrs.frozen
class Resampled:
    """Fit each learner on a seeded draw by the weights, with replacement and as large as its rows.

    A learner that takes weights gets each row's count as its weight; any other gets repeated rows.
    """

    def train(self, request: FitRequest) -> Trained:
        return request.learn(request.weights, resample=True)
