"""Whether the source helped, judged on held-out rows that played no part in choosing the weights."""

import math

import attrs
import numpy as np
from scipy import stats

from weightkit.core import Floats, effective_size
from weightkit.core.metrics import correlation, squared_loss
from weightkit.estimators.auto.averaging import HeldOut
from weightkit.estimators.auto.defaults import MIN_UNITS
from weightkit.reporting.intervals import Answer, t_margin


@attrs.frozen
class LossRatio:
    """A held-out squared loss divided by target-only's, with its 95% interval. Below 1 is better.

    It is NaN, between 0 and infinity, when there was nothing to measure it on.
    """

    estimate: float = attrs.field(default=math.nan, eq=repr)
    low: float = 0.0
    high: float = math.inf

    def __str__(self) -> str:
        return f"{self.estimate:.2f} times (95% interval {self.low:.2f} to {self.high:.2f})"


@attrs.frozen
class Judgement:
    """A verdict on the source, with its evidence. `TransferReport` describes the fields."""

    verdict: Answer = "cannot tell"
    loss_ratio: LossRatio = attrs.field(factory=LossRatio)
    pooled_ratio: LossRatio = attrs.field(factory=LossRatio)
    obstacle: str = ""


def paired_ratio(losses: Floats, baseline: Floats, mass: Floats) -> LossRatio:
    """Compare the losses of independent units in pairs, with Student's interval for the log ratio."""
    shares = mass / mass.sum()
    n_units = effective_size(mass, np.ones(len(mass)))
    mean, baseline_mean = shares @ losses, shares @ baseline
    if n_units < MIN_UNITS - 1e-9 or not mean or not baseline_mean:
        return LossRatio()
    variance = shares @ (losses / mean - baseline / baseline_mean) ** 2 / (n_units - 1)
    ratio = float(mean / baseline_mean)
    factor = math.exp(t_margin(variance, n_units - 1))
    return LossRatio(ratio, ratio / factor, ratio * factor)


def judge(
    held_out: HeldOut, baseline: Floats, weighted: Floats, pooled: Floats | None, source_alone: Floats | None
) -> Judgement:
    """Return the verdict, and the loss ratios with the source weighted at its best and with it pooled.

    Noise, and even flipped labels, can lower the loss by shrinking the model, so "helps" also needs a model
    of the source alone to predict the target. Careful weights make any source nearly harmless, so "hurts"
    also covers one that is harmful as it stands, unless it predicts the target. Harm that lies only in
    the class frequencies or the mean never counts.
    """
    units = np.unique(held_out.units, return_inverse=True)[1]
    mass = np.bincount(units, held_out.mass).astype(np.float64)

    def by_unit(values: Floats) -> Floats:
        columns = values.reshape(len(values), -1).T
        return np.array([np.bincount(units, held_out.mass * column) / mass for column in columns]).T

    def ratio(outputs: Floats) -> LossRatio:
        losses, base = (by_unit(squared_loss(each - held_out.truth))[:, 0] for each in (outputs, baseline))
        return paired_ratio(losses, base, mass)

    def is_harmful(outputs: Floats | None) -> bool:
        return outputs is not None and ratio(outputs).low > 1 and ratio(_recentred(outputs, held_out)).low > 1

    weighted_ratio = ratio(weighted)
    pooled_ratio = LossRatio() if pooled is None else ratio(pooled)
    skill = 0.0 if source_alone is None else correlation(by_unit(source_alone), by_unit(held_out.truth), mass)
    source_predicts_target = skill * math.sqrt(len(mass) - 1) > stats.norm.ppf(0.95)
    if source_predicts_target and weighted_ratio.high < 1:
        return Judgement("helps", weighted_ratio, pooled_ratio)
    if is_harmful(weighted) or (not source_predicts_target and is_harmful(pooled)):
        return Judgement("hurts", weighted_ratio, pooled_ratio)
    return Judgement("cannot tell", weighted_ratio, pooled_ratio)


def _recentred(outputs: Floats, held_out: HeldOut) -> Floats:
    """Give the outputs the target's mean, or by proportional fitting its class frequencies."""
    shares = held_out.mass / held_out.mass.sum()
    if outputs.ndim == 1:
        return np.asarray(outputs + shares @ (held_out.truth - outputs))
    for _ in range(20):
        outputs = (outputs + 1e-12) * (shares @ held_out.truth) / (shares @ outputs + 1e-12)
        outputs /= outputs.sum(axis=1, keepdims=True)
    return outputs
