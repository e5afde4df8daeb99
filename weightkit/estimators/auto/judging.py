"""Judging the source: what stands in the way of a verdict, and which outputs `verdict.judge` compares."""

from collections.abc import Callable
from contextlib import suppress

import attrs
import numpy as np

from weightkit import schemes
from weightkit.core import EmptyFitError, Features, Floats, Indices, to_log
from weightkit.core.arrays import digest
from weightkit.core.folds import Split, out_of_fold, why_too_few_checks
from weightkit.engine import boost
from weightkit.estimators.auto.assessment import Assessment
from weightkit.estimators.auto.cross_validation import CrossValidation, FoldOutputs, joined
from weightkit.estimators.auto.defaults import MIN_UNITS, SOURCE_MODEL
from weightkit.estimators.auto.plan import Plan
from weightkit.estimators.auto.verdict import Judgement, judge
from weightkit.estimators.auto.weighing import Weighing
from weightkit.tables.silence import silenced

_DOUBTED_CHECKS = (
    "The checked rows were far more doubtful than the rest, so they are no random sample and cannot score a "
    "model. This one learns from every row's label as corrected by the model of wrong labels, which allows "
    "for that. For a verdict, say in the side column 'picked' which rows were checked at random."
)
_CONSTANT_BASELINE = "Target-only predicts the same for every row, so a gain over it proves nothing."


def judge_source(
    plan: Plan, validation: CrossValidation, assessment: Assessment | None, weighing: Weighing
) -> Judgement:
    """Return whether the source helped, or why that cannot be told."""
    if obstacle := why_too_few_checks(plan.sample, MIN_UNITS):
        return Judgement(obstacle=obstacle)
    if plan.has_doubted_checks:
        return Judgement(obstacle=_DOUBTED_CHECKS)
    if assessment is None or not weighing.source_weights:
        return Judgement()
    if obstacle := _why_no_comparison(validation):
        return Judgement(obstacle=obstacle)

    judgement = judge(
        assessment.held_out,
        baseline=assessment.cross_fitted(uses_source=False),
        weighted=assessment.cross_fitted(uses_source=True),
        pooled=_pooled_outputs(plan, validation),
        source_alone=_source_alone_outputs(plan, validation, weighing),
    )
    baselines = [validation.outputs[name] for name, fit in validation.passed.items() if not fit.uses_source]
    if not np.isnan(judgement.loss_ratio.estimate) and all(_is_constant(each) for each in baselines):
        return attrs.evolve(judgement, verdict="cannot tell", obstacle=_CONSTANT_BASELINE)
    return judgement


def _why_no_comparison(validation: CrossValidation) -> str:
    """Return why there is no comparison, if the fits all use the source or none does; else ``""``."""
    uses_source = [fit.uses_source for fit in validation.passed.values()]
    if all(uses_source):
        missing = "target-only model"
    elif not any(uses_source):
        missing = "model that uses the source"
    else:
        return ""
    if not validation.failures:
        return f"There is no {missing} to compare."
    name, error = next(iter(validation.failures.items()))
    return f"No {missing} could be fitted. {name!r}: {error}"


def _is_constant(by_fold: list[FoldOutputs]) -> bool:
    """Return whether the predictions are constant in every fold of two or more rows."""
    folds = [fold.plain for fold in by_fold if len(fold.plain) > 1]
    return bool(folds) and all(np.allclose(outputs, outputs[0], rtol=1e-12, atol=0) for outputs in folds)


def _pooled_outputs(plan: Plan, validation: CrossValidation) -> Floats | None:
    """Return the held-out outputs with the source as it stands: its rows pooled, or else its model."""
    by_fold = validation.pooled
    if not plan.sample.domains.source_names:
        by_fold = validation.outputs.get(SOURCE_MODEL)
    if by_fold is None:
        return None
    return joined(by_fold)


def _source_alone_outputs(plan: Plan, validation: CrossValidation, weighing: Weighing) -> Floats | None:
    """Return the mean held-out outputs of models that saw no target row; None if there are none.

    They are the candidates' own source models, and the learner on the sources at their weighed shares.
    """
    outputs = []
    for by_fold in validation.outputs.values():
        of_source_model = [fold.of_source_model for fold in by_fold if fold.of_source_model is not None]
        if len(of_source_model) == len(by_fold):
            outputs.append(np.concatenate(of_source_model))
    shares = np.array([weighing.source_weights[name] for name in plan.sample.domains.source_names])
    if shares.any():
        # A learner that cannot fit the source alone gives no sign that it is of use.
        with suppress(ValueError):
            outputs.append(_learner_on_source(plan, shares, validation.folds))
    if not outputs:
        return None
    return np.asarray(np.mean(outputs, axis=0))


def _learner_on_source(plan: Plan, shares: Floats, folds: list[Split]) -> Floats:
    sample = plan.learner_sample
    weights = np.zeros(sample.n_rows)
    for rows, share in zip(sample.sources, shares, strict=True):
        weights[rows] = share * sample.mass[rows] / sample.mass[rows].sum()
    models: dict[bytes, Callable[[Features], Floats]] = {}

    def fit(train: Indices) -> Callable[[Features], Floats]:
        source_rows = train[~sample.domains.is_target[train]]
        if not weights[source_rows].any():
            raise EmptyFitError("Every source row that has weight is related to the held-out rows.")
        key = digest(source_rows)
        if key not in models:  # Most folds have the same source rows.
            start = to_log(weights * sample.rows(source_rows))
            run = boost(
                schemes.pooled(), silenced(plan.learner), sample, n_rounds=1, seed=plan.seed, start=start
            )
            models[key] = run.ensemble.combine
        return models[key]

    return out_of_fold(sample, folds, fit)
