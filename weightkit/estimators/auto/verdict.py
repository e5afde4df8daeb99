"""Whether the source helped, judged on held-out rows that played no part in choosing the weights."""

import math
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress

import attrs
import numpy as np
from scipy import stats

from weightkit import schemes
from weightkit.core import EmptyFitError, Features, Floats, Indices, Learner, Sample, effective_size, to_log
from weightkit.core.arrays import digest
from weightkit.core.folds import Split, out_of_fold
from weightkit.core.metrics import correlation, squared_loss
from weightkit.engine import boost
from weightkit.estimators.auto.averaging import HeldOut
from weightkit.estimators.auto.cross_validation import FittedCandidate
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
) -> tuple[Answer, LossRatio, LossRatio]:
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
        return "helps", weighted_ratio, pooled_ratio
    if is_harmful(weighted) or (not source_predicts_target and is_harmful(pooled)):
        return "hurts", weighted_ratio, pooled_ratio
    return "cannot tell", weighted_ratio, pooled_ratio


def missing_side(fits: Iterable[FittedCandidate], failures: Mapping[str, Exception]) -> str:
    """Return why there is no comparison, if the fits all use the source or none does; else ``""``."""
    sides = {fit.uses_source for fit in fits}
    if len(sides) == 2:
        return ""
    side = "target-only model" if True in sides else "model that uses the source"
    if not failures:
        return f"There is no {side} to compare."
    name, error = next(iter(failures.items()))
    return f"No {side} could be fitted. {name!r}: {error}"


def is_constant(fit: FittedCandidate) -> bool:
    """Return whether the predictions are constant in every fold of two or more rows."""
    folds = [outputs for outputs in fit.fold_outputs if len(outputs) > 1]
    return bool(folds) and all(np.allclose(outputs, outputs[0], rtol=1e-12, atol=0) for outputs in folds)


def source_alone_outputs(
    fits: Iterable[FittedCandidate],
    learner: Learner,
    sample: Sample,
    shares: Floats,
    folds: list[Split],
    seed: int,
) -> Floats | None:
    """Return the mean held-out outputs of models that saw no target row; None if there are none.

    They are the candidates' own source models, and the learner with the sources at these shares.
    """
    outputs = [
        np.concatenate(fit.fold_source_outputs) for fit in fits if len(fit.fold_source_outputs) == len(folds)
    ]
    if shares.any():
        # A learner that cannot fit the source alone gives no sign that it is of use.
        with suppress(ValueError):
            outputs.append(_learner_on_source(learner, sample, shares, folds, seed))
    return np.mean(outputs, axis=0) if outputs else None


def _learner_on_source(
    learner: Learner, sample: Sample, shares: Floats, folds: list[Split], seed: int
) -> Floats:
    weights = np.zeros(sample.n_rows)
    for rows, share in zip(sample.sources, shares, strict=True):
        weights[rows] = share * sample.mass[rows] / sample.mass[rows].sum()
    models: dict[bytes, Callable[[Features], Floats]] = {}

    def fit(train: Indices) -> Callable[[Features], Floats]:
        source_rows = train[~sample.domains.is_target[train]]
        if not weights[source_rows].any():
            raise EmptyFitError("Every source row that has weight is related to the held-out rows.")
        if (key := digest(source_rows)) not in models:  # Most folds have the same source rows.
            start = to_log(weights * sample.rows(source_rows))
            run = boost(schemes.pooled(), learner, sample, n_rounds=1, seed=seed, start=start)
            models[key] = run.ensemble.combine
        return models[key]

    return out_of_fold(sample, folds, fit)


def _recentred(outputs: Floats, held_out: HeldOut) -> Floats:
    """Give the outputs the target's mean, or by proportional fitting its class frequencies."""
    shares = held_out.mass / held_out.mass.sum()
    if outputs.ndim == 1:
        return np.asarray(outputs + shares @ (held_out.truth - outputs))
    for _ in range(20):
        outputs = (outputs + 1e-12) * (shares @ held_out.truth) / (shares @ outputs + 1e-12)
        outputs /= outputs.sum(axis=1, keepdims=True)
    return outputs
