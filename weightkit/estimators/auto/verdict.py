"""Whether the source helped, judged without letting a choice score itself."""

import math
from collections.abc import Mapping
from typing import Literal, TypeAlias

import attrs
import numpy as np
from scipy import stats

from weightkit import schemes
from weightkit.core import Floats, Sample, effective_size, to_log
from weightkit.estimators.auto.averaging import average_weights
from weightkit.estimators.auto.candidates import FEWEST_ROWS
from weightkit.estimators.auto.trials import Plan, Trials
from weightkit.utils.metrics import as_outputs, correlation, squared_loss

Reading: TypeAlias = Literal["helps", "hurts", "cannot tell"]

_DRAWS_PER_FOLD = 5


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


def cross_fitted_loss(trials: Trials, priors: Mapping[str, float], seed: int) -> Floats:
    """Return each row's loss under an average of these candidates that was chosen on the other folds."""
    (residuals, prior_weights), losses = trials.stacked(priors), np.zeros(len(trials.mass))
    for fold in np.unique(trials.folds):
        held = trials.folds == fold
        weights = average_weights(
            residuals[:, :, ~held], prior_weights, trials.mass[~held], seed, _DRAWS_PER_FOLD
        )
        losses[held] = squared_loss(np.tensordot(weights, residuals[:, :, held]))
    return losses


def paired_ratio(losses: Floats, baseline: Floats, mass: Floats) -> LossRatio:
    """Compare two sets of losses row by row, with Student's interval for the logarithm of their ratio."""
    shares = mass / mass.sum()
    n_rows, mean, baseline_mean = effective_size(mass, np.ones(len(mass))), shares @ losses, shares @ baseline
    if n_rows < FEWEST_ROWS - 1e-9 or not mean or not baseline_mean:
        return LossRatio()
    variance = shares @ (losses / mean - baseline / baseline_mean) ** 2 / (n_rows - 1)
    ratio, factor = (
        float(mean / baseline_mean),
        math.exp(stats.t.ppf(0.975, n_rows - 1) * math.sqrt(variance)),
    )
    return LossRatio(ratio, ratio / factor, ratio * factor)


def judge(
    trials: Trials | None, priors: Mapping[str, float], sample: Sample, plan: Plan, source_shares: Floats
) -> tuple[Reading, LossRatio, LossRatio]:
    """Return the verdict, and the loss ratios with the source weighted at its best and with it pooled.

    Noise, and even flipped labels, can lower the loss by shrinking the model, so "helps" also needs a model
    of the source alone to predict the target. And careful weights make any source nearly harmless, so
    "hurts" also covers a source that is harmful as it stands and shows no sign of being of use.
    """
    if trials is None or not 0 < len(trials.target_only) < len(trials.residuals):
        return "cannot tell", LossRatio(), LossRatio()
    baseline, with_source = (
        cross_fitted_loss(
            trials, {name: priors[name] for name in trials.residuals if name in names}, plan.seed
        )
        for names in (trials.target_only, trials.residuals.keys() - trials.target_only)
    )
    best = paired_ratio(with_source, baseline, trials.mass)
    pooled = (
        LossRatio()
        if trials.pooled is None
        else paired_ratio(squared_loss(trials.pooled), baseline, trials.mass)
    )
    if best.estimate < 1 and _source_predicts_target(sample, plan, source_shares):
        return "helps" if best.high < 1 else "cannot tell", best, pooled
    return "hurts" if max(best.low, pooled.low) > 1 else "cannot tell", best, pooled


def _source_predicts_target(sample: Sample, plan: Plan, source_shares: Floats) -> bool:
    """Test, one-sided at 5%, whether a fit on the sources alone correlates with the target's labels."""
    if not source_shares.any():
        return False
    start = np.zeros(sample.n_rows)
    for rows, share in zip(sample.sources, source_shares, strict=True):
        start[rows] = share * sample.mass[rows] / sample.mass[rows].sum()
    outputs = plan.run(schemes.pooled(), sample, to_log(start)).ensemble.combine(sample.features("target"))
    target = sample.indices("target")
    skill = correlation(outputs, as_outputs(sample)[target], sample.mass[target])
    return bool(skill * math.sqrt(len(target) - 1) > stats.norm.ppf(0.95))
