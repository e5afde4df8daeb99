"""What an automatic fit tells its user: the report, and the warnings."""

import warnings
from collections import defaultdict
from collections.abc import Iterator, Mapping

import numpy as np
from sklearn.frozen import FrozenEstimator

from weightkit.core import Floats, Sample, TransferWarning
from weightkit.core.folds import count_overlap, count_scored_units, scored_rows
from weightkit.estimators.auto.defaults import LEAST_MEAN_WEIGHT
from weightkit.estimators.auto.differences import describe_differences
from weightkit.estimators.auto.mode import Mode
from weightkit.estimators.auto.plan import Plan
from weightkit.estimators.auto.report import TransferReport
from weightkit.estimators.auto.verdict import Judgement
from weightkit.estimators.auto.weighing import Weighing
from weightkit.estimators.protocol import final_step
from weightkit.estimators.residual.estimators import class_warnings
from weightkit.estimators.residual.source_ensemble import why_no_trees
from weightkit.registry import Candidate
from weightkit.scheme import Scheme


def write_report(
    plan: Plan, candidates: Mapping[str, Candidate], weighing: Weighing, judgement: Judgement
) -> TransferReport:
    """Return the report of the verdict, the weights and the rows."""
    candidate_weights = dict.fromkeys(candidates, 0.0)
    kind_weights: dict[str, float] = defaultdict(float)
    for name, by_sharpness in weighing.weights.items():
        candidate_weights[name] = float(by_sharpness.sum())
        kind_weights[_kind(candidates[name], plan)] += candidate_weights[name]

    sample = plan.sample
    n_target = len(sample.indices("target"))
    return TransferReport(
        verdict=judgement.verdict,
        loss_ratio=judgement.loss_ratio,
        pooled_ratio=judgement.pooled_ratio,
        obstacle=judgement.obstacle,
        candidate_weights=candidate_weights,
        kind_weights=dict(kind_weights),
        source_weights=weighing.source_weights,
        target_weight=weighing.target_weight,
        differences=describe_differences(sample, plan.seed),
        n_target=n_target,
        n_independent=count_scored_units(sample),
        n_unscored=n_target - len(scored_rows(sample)),
        n_overlapping=count_overlap(sample),
    )


def _kind(candidate: Candidate, plan: Plan) -> str:
    """Return the kind of model that the report counts a candidate under."""
    if candidate.kind is not None:
        return candidate.kind
    if not isinstance(candidate.estimator, Scheme):
        return type(final_step(candidate.estimator)).__name__
    if candidate.estimator.is_stagewise:
        return "gradient boosting"
    if plan.has_own_learner:
        return type(final_step(plan.learner)).__name__
    return "linear model"


class NoSourceWarning(TransferWarning):
    """An automatic fit had no source. A caller that has none on purpose filters it by this category."""


def warn_if_no_source(sample: Sample, source_model: FrozenEstimator | None) -> None:
    """Warn the caller of `fit`, who may have forgotten `sample_domain`."""
    if not sample.domains.source_names and source_model is None:
        warnings.warn(
            "There are no source rows, so every row was taken for the target and nothing was "
            "transferred. Pass sample_domain to fit, or a source_model.",
            NoSourceWarning,
            stacklevel=4,
        )


def fit_warnings(
    plan: Plan, source_model: FrozenEstimator | None, failures: Mapping[str, Exception], outputs: Floats
) -> Iterator[str]:
    """Yield the reasons not to trust the model. `outputs` are its predictions for some target rows."""
    sample = plan.sample
    if plan.mode is Mode.MIXED and (no_trees := why_no_trees()):
        yield no_trees
    yield from class_warnings(sample, source_model)

    names_by_cause: dict[str, list[str]] = defaultdict(list)
    for name, error in failures.items():
        names_by_cause[str(error)].append(repr(name))
    for cause, names in names_by_cause.items():
        yield f"Left out {', '.join(names)}, which could not be fitted: {cause}"

    if sample.mass[sample.domains.is_target].mean() < LEAST_MEAN_WEIGHT:
        yield (
            "The target rows weigh far less than the source's, so little is learnt from them. If that is not "
            "meant, scale their sample_weight to a mean near 1."
        )
    if _is_flat(outputs, sample):
        yield (
            "The model predicts all but the same for every target row. Either the columns say nothing about "
            "the label, or the learner cannot split so few rows: let its leaves be smaller, or label more."
        )


def _is_flat(outputs: Floats, sample: Sample) -> bool:
    """Return whether the outputs barely vary, although the target's labels do."""
    labels = sample.y[sample.domains.is_target]
    if (labels == labels[0]).all():
        return False
    least_range = 0.005  # Of a probability.
    if sample.task == "regression":
        least_range = 0.01 * np.ptp(labels)
    return bool(np.ptp(outputs, axis=0).max() < least_range)
