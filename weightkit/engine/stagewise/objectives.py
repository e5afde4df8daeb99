"""The losses that a stagewise sum descends. Labels and scores have shape (n_rows, n_outputs)."""

import math
from typing import ClassVar, TypeAlias

import attrs
import numpy as np
from scipy.special import expit, softmax

from weightkit.core import Floats, Indices, Labels
from weightkit.core.outputs import one_hot

_LEAST_PROBABILITY = 1e-12
_MOST_NEWTON_STEPS = 30
_RIDGE = 0.05
_ROUNDING = 1e-9


@attrs.frozen
class SquaredError:
    """Half the squared residual, whose minimiser is the mean."""

    classes: ClassVar[None] = None
    largest_step: ClassVar[float] = math.inf

    def encode(self, y: Labels) -> Floats:
        """Return the labels in the shape of the scores."""
        return y[:, np.newaxis]

    def unit(self, labels: Floats) -> float:
        """Return a power of two near the labels' spread, since learners may work in single precision."""
        return 2.0 ** math.frexp(np.abs(labels - np.median(labels)).mean())[1]

    def intercept(self, labels: Floats, weights: Floats) -> Floats:
        """Return the best constant scores."""
        return np.asarray(labels[0] + np.average(labels - labels[0], axis=0, weights=weights))

    def shift(self, labels: Floats, scores: Floats, weights: Floats) -> Floats:
        """Return the best constant to add to the scores."""
        return self.intercept(labels - scores, weights)

    def derivatives(self, labels: Floats, scores: Floats, weights: Floats) -> tuple[Floats, Floats]:
        """Return the weighted loss's gradient and curvature in each score. `weights` is a column."""
        return (scores - labels) * weights, weights

    def losses(self, labels: Floats, scores: Floats) -> Floats:
        """Return each row's loss, up to a constant factor."""
        return np.asarray((scores - labels)[:, 0] ** 2)

    def outputs(self, scores: Floats) -> Floats:
        """Return the predicted numbers or the class probabilities."""
        return scores[:, 0]

    def scores(self, outputs: Floats) -> Floats:
        """Return the scores that give these outputs."""
        return outputs.reshape(-1, 1).astype(np.float64)


@attrs.frozen
class PinballLoss(SquaredError):
    """The loss whose minimiser is a quantile; at ½ it is the absolute error.

    It has no curvature. The density of the residuals at that quantile takes its place, estimated as
    ``sqrt(q·(1 − q)) / (2·median |residual|)``, so that the steps shrink as the fit improves.
    A tree takes only its splits from that: each leaf's value is the quantile of its residuals.
    """

    quantile: float = 0.5

    def intercept(self, labels: Floats, weights: Floats) -> Floats:
        return quantiles(labels[:, 0], weights, self.quantile)

    def derivatives(self, labels: Floats, scores: Floats, weights: Floats) -> tuple[Floats, Floats]:
        residuals = scores - labels
        missed = (scores != labels) & (weights > 0)
        spread = quantiles(np.abs(residuals[missed]), weights[missed], 0.5)[0] if missed.any() else 0.0
        slopes = (residuals > 0) * (1 - self.quantile) - (residuals < 0) * self.quantile
        return slopes * weights * (2 * spread / math.sqrt(self.quantile * (1 - self.quantile))), weights

    def losses(self, labels: Floats, scores: Floats) -> Floats:
        residuals = (labels - scores)[:, 0]
        return np.asarray(np.maximum(self.quantile * residuals, (self.quantile - 1) * residuals))


@attrs.frozen(eq=False)
class LogLoss:
    """The negative log-likelihood of the classes: one score for two classes, else one for each."""

    # A learner with no penalty would follow a confidently wrong row's Newton step to infinity.
    largest_step: ClassVar[float] = 30.0

    classes: Labels

    def encode(self, y: Labels) -> Floats:
        return np.asfortranarray(one_hot(y, self.classes[1:] if len(self.classes) == 2 else self.classes))

    def unit(self, labels: Floats) -> float:
        return 1.0

    def intercept(self, labels: Floats, weights: Floats) -> Floats:
        shares = np.average(labels, axis=0, weights=weights)
        if len(self.classes) == 2:
            shares = np.array([1 - shares[0], shares[0]])
        return np.asarray(self.scores(shares[np.newaxis])[0])

    def shift(self, labels: Floats, scores: Floats, weights: Floats) -> Floats:
        """Take bounded Newton steps, with a slight ridge for a class that holds no weight."""
        shift = np.zeros(scores.shape[1])
        column = weights[:, np.newaxis]
        for _ in range(_MOST_NEWTON_STEPS):
            gradients, curvatures = self.derivatives(labels, scores + shift, column)
            step = ((gradients.sum(axis=0) + _RIDGE * shift) / (curvatures.sum(axis=0) + _RIDGE)).clip(-1, 1)
            shift -= step
            if np.abs(step).max() < 0.05:
                break
        return shift

    def derivatives(self, labels: Floats, scores: Floats, weights: Floats) -> tuple[Floats, Floats]:
        n_outputs = scores.shape[1]
        probabilities = expit(scores) if n_outputs == 1 else softmax(scores, axis=1)
        curvatures = probabilities * (1 - probabilities) * weights
        if n_outputs > 1:  # Friedman's factor, for the one score that is redundant.
            curvatures *= n_outputs / (n_outputs - 1)
        return (probabilities - labels) * weights, curvatures

    def losses(self, labels: Floats, scores: Floats) -> Floats:
        log_total = np.logaddexp(0, scores[:, 0]) if scores.shape[1] == 1 else np.logaddexp.reduce(scores, 1)
        return np.asarray(log_total - (labels * scores).sum(axis=1))

    def outputs(self, scores: Floats) -> Floats:
        return np.asarray(expit(scores * [-1, 1]) if scores.shape[1] == 1 else softmax(scores, axis=1))

    def scores(self, outputs: Floats) -> Floats:
        logs = np.log(outputs.clip(min=_LEAST_PROBABILITY))
        return np.asarray(logs[:, 1:] - logs[:, :1] if len(self.classes) == 2 else logs)


Objective: TypeAlias = SquaredError | LogLoss


def predictions(objective: Objective, scores: Floats) -> Labels:
    """Return the likeliest classes, or the predicted numbers."""
    if objective.classes is None:
        return objective.outputs(scores)
    return objective.classes.take(scores[:, 0] > 0 if scores.shape[1] == 1 else scores.argmax(axis=1))


def quantiles(
    values: Floats, weights: Floats, quantile: float, groups: Indices | None = None, n_groups: int = 0
) -> Floats:
    """Return each group's lowest value with this share of the weight at or below it; 0 if it has none."""
    groups = np.zeros(len(values), np.intp) if groups is None else groups
    totals = np.bincount(groups, weights, n_groups)
    order = values.argsort()
    if len(totals) > 1:
        order = order[groups[order].astype(np.min_scalar_type(len(totals))).argsort(kind="stable")]
    order = order[weights[order] > 0]
    has_weight = totals > 0
    # Each group's shares add up to 1, so a light group loses no precision to a heavy one.
    reached = np.cumsum(weights[order] / totals[groups[order]])
    wanted = np.arange(has_weight.sum()) + max(quantile - _ROUNDING, _ROUNDING)
    found = np.zeros(len(totals))
    found[has_weight] = values[order.take(reached.searchsorted(wanted), mode="clip")]
    return found
