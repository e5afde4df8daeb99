"""Whether the source helped, judged without letting a choice score itself."""

import math
from typing import Literal, TypeAlias

import attrs
import numpy as np
from scipy import stats

from weightkit.core import Floats, Indices, Mask, effective_size
from weightkit.estimators.auto.averaging import Averaging, HeldOut, StackedAveraging
from weightkit.estimators.auto.defaults import MIN_UNITS
from weightkit.utils.intervals import t_margin
from weightkit.utils.metrics import correlation, squared_loss

Verdict: TypeAlias = Literal["helps", "hurts", "cannot tell"]

_STACKING_DRAWS_PER_FOLD = 5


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


def cross_fitted(held_out: HeldOut, models: Mask, folds: Indices, averaging: Averaging, seed: int) -> Floats:
    """Return each row's output under an average of these models that was chosen on the other folds."""
    if isinstance(averaging, StackedAveraging):
        averaging = attrs.evolve(averaging, n_draws=_STACKING_DRAWS_PER_FOLD)
    outputs = np.zeros(held_out.truth.shape)
    for fold in np.unique(folds):
        rows = folds == fold
        others = ~np.isin(held_out.units, held_out.units[rows])
        weights = (
            averaging.weigh(held_out.subset(models, others), seed)
            if others.any()
            else held_out.priors[models]
        )
        outputs[rows] = np.tensordot(weights / weights.sum(), held_out.outputs[models][:, rows], axes=1)
    return outputs


def paired_ratio(losses: Floats, baseline: Floats, mass: Floats) -> LossRatio:
    """Compare the losses of independent units in pairs, with Student's interval for the log ratio."""
    shares = mass / mass.sum()
    n_units, mean, baseline_mean = (
        effective_size(mass, np.ones(len(mass))),
        shares @ losses,
        shares @ baseline,
    )
    if n_units < MIN_UNITS - 1e-9 or not mean or not baseline_mean:
        return LossRatio()
    variance = shares @ (losses / mean - baseline / baseline_mean) ** 2 / (n_units - 1)
    ratio = float(mean / baseline_mean)
    factor = math.exp(t_margin(variance, n_units - 1))
    return LossRatio(ratio, ratio / factor, ratio * factor)


def judge(
    held_out: HeldOut, baseline: Floats, weighted: Floats, pooled: Floats | None, source_alone: Floats | None
) -> tuple[Verdict, LossRatio, LossRatio]:
    """Return the verdict, and the loss ratios with the source weighted at its best and with it pooled.

    Noise, and even flipped labels, can lower the loss by shrinking the model, so "helps" also needs a model
    of the source alone to predict the target. Careful weights make any source nearly harmless, so "hurts"
    also covers one that is harmful as it stands; but not if it predicts the target, or if the harm lies
    only in its class frequencies or its mean.
    """
    units = np.unique(held_out.units, return_inverse=True)[1]
    mass = np.bincount(units, held_out.mass).astype(np.float64)

    def by_unit(values: Floats) -> Floats:
        columns = values.reshape(len(values), -1).T
        return np.array([np.bincount(units, held_out.mass * column) / mass for column in columns]).T

    def ratio(outputs: Floats) -> LossRatio:
        losses, base = (by_unit(squared_loss(each - held_out.truth))[:, 0] for each in (outputs, baseline))
        return paired_ratio(losses, base, mass)

    ratios = ratio(weighted), LossRatio() if pooled is None else ratio(pooled)
    skill = 0.0 if source_alone is None else correlation(by_unit(source_alone), by_unit(held_out.truth), mass)
    if skill * math.sqrt(len(mass) - 1) > stats.norm.ppf(0.95):
        return "helps" if ratios[0].high < 1 else "cannot tell", *ratios
    is_harmful = any(
        outputs is not None and as_it_is.low > 1 and ratio(_recentred(outputs, held_out)).low > 1
        for outputs, as_it_is in zip((weighted, pooled), ratios, strict=True)
    )
    return "hurts" if is_harmful else "cannot tell", *ratios


def _recentred(outputs: Floats, held_out: HeldOut) -> Floats:
    """Give the outputs the target's mean, or by proportional fitting its class frequencies."""
    shares = held_out.mass / held_out.mass.sum()
    if outputs.ndim == 1:
        return np.asarray(outputs + shares @ (held_out.truth - outputs))
    for _ in range(20):
        outputs = (outputs + 1e-12) * (shares @ held_out.truth) / (shares @ outputs + 1e-12)
        outputs /= outputs.sum(axis=1, keepdims=True)
    return outputs
