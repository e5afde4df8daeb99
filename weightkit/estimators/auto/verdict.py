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
    if n_units < MIN_UNITS - 1e-9 or mean == 0 or baseline_mean == 0:
        return LossRatio()
    # The variance of the log ratio, by the delta method.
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
    weighted_ratio = _loss_ratio(weighted, baseline, held_out)
    pooled_ratio = LossRatio()
    if pooled is not None:
        pooled_ratio = _loss_ratio(pooled, baseline, held_out)
    source_predicts_target = source_alone is not None and _has_skill(source_alone, held_out)

    if source_predicts_target and weighted_ratio.high < 1:
        return Judgement("helps", weighted_ratio, pooled_ratio)
    if _is_harmful(weighted, baseline, held_out):
        return Judgement("hurts", weighted_ratio, pooled_ratio)
    if not source_predicts_target and pooled is not None and _is_harmful(pooled, baseline, held_out):
        return Judgement("hurts", weighted_ratio, pooled_ratio)
    return Judgement("cannot tell", weighted_ratio, pooled_ratio)


def _loss_ratio(outputs: Floats, baseline: Floats, held_out: HeldOut) -> LossRatio:
    losses, mass = _by_unit(squared_loss(outputs - held_out.truth), held_out)
    baseline_losses, _ = _by_unit(squared_loss(baseline - held_out.truth), held_out)
    return paired_ratio(losses[:, 0], baseline_losses[:, 0], mass)


def _is_harmful(outputs: Floats, baseline: Floats, held_out: HeldOut) -> bool:
    """Return whether the loss is significantly above the baseline's, even with the outputs recentred."""
    if _loss_ratio(outputs, baseline, held_out).low > 1:
        return _loss_ratio(_recentred(outputs, held_out), baseline, held_out).low > 1
    return False


def _has_skill(outputs: Floats, held_out: HeldOut) -> bool:
    """Return whether the outputs correlate with the truth, by a one-sided test at 5%."""
    predicted, mass = _by_unit(outputs, held_out)
    truth, _ = _by_unit(held_out.truth, held_out)
    z_score = correlation(predicted, truth, mass) * math.sqrt(len(mass) - 1)
    return bool(z_score > stats.norm.ppf(0.95))


def _by_unit(values: Floats, held_out: HeldOut) -> tuple[Floats, Floats]:
    """Return each independent unit's mean values, shape (n_units, n_columns), and each unit's weight."""
    units = np.unique(held_out.units, return_inverse=True)[1]
    mass = np.bincount(units, held_out.mass).astype(np.float64)
    columns = values.reshape(len(values), -1).T
    means = [np.bincount(units, held_out.mass * column) / mass for column in columns]
    return np.array(means).T, mass


def _recentred(outputs: Floats, held_out: HeldOut) -> Floats:
    """Give the outputs the target's mean, or by proportional fitting its class frequencies."""
    shares = held_out.mass / held_out.mass.sum()
    if outputs.ndim == 1:
        return np.asarray(outputs + shares @ (held_out.truth - outputs))
    for _ in range(20):
        outputs = (outputs + 1e-12) * (shares @ held_out.truth) / (shares @ outputs + 1e-12)
        outputs /= outputs.sum(axis=1, keepdims=True)
    return outputs
