"""Assembling what an automatic estimator predicts with: the calibrated average, and a regression's errors."""

from collections.abc import Callable
from typing import Literal

import numpy as np

from weightkit.core import Floats, Sample
from weightkit.core.folds import held_out_rows
from weightkit.estimators.auto import defaults
from weightkit.estimators.auto.assessment import Assessment
from weightkit.estimators.auto.average import Average, HeldOutErrors, Term
from weightkit.estimators.auto.calibration import Calibration
from weightkit.estimators.auto.cross_validation import CrossValidation, joined
from weightkit.estimators.auto.mode import Mode
from weightkit.estimators.auto.plan import Plan
from weightkit.estimators.auto.weighing import Weighing


def build_average(
    plan: Plan,
    validation: CrossValidation,
    assessment: Assessment | None,
    weighing: Weighing,
    calibration: Calibration | Literal[False] | None,
) -> Average:
    """Return the weighted sum of the fitted candidates, calibrated if they are classifiers."""
    terms = []
    for name, weights in weighing.weights.items():
        fit = validation.fits[name]
        terms.append(Term(fit.model, bool(fit.recipe.encode), fit.sharpening, weights))

    # The mix keeps its encoder even if no term needs it, since it also checks the rows to predict.
    encoder = None
    if plan.mode is Mode.MIXED or any(term.is_encoded for term in terms):
        encoder = plan.encoding.encoder

    calibrator = None
    if assessment is not None and calibration is not False and plan.sample.task == "classification":
        calibrator = _fit_calibrator(calibration or _default_calibration(validation), assessment)
    return Average(terms, plan.sample.classes, encoder, calibrator, _floor(plan.sample))


def held_out_errors(
    plan: Plan, validation: CrossValidation, assessment: Assessment | None, weighing: Weighing
) -> HeldOutErrors:
    """Return the errors of a regression's average on the held-out rows, for its prediction intervals."""
    sample = plan.sample
    if sample.task == "classification" or not validation.folds:
        return HeldOutErrors(np.zeros(0), np.zeros(0))
    if assessment is not None:
        residuals = assessment.cross_fitted().clip(min=_floor(sample)) - assessment.held_out.truth
        return HeldOutErrors.of(residuals, assessment.held_out.effective_mass)

    # The checks were doubted. So rows of every kind were held out, and the label model draws their truth.
    assert plan.label_model is not None
    rows = held_out_rows(validation.folds)
    outputs = sum(weight * joined(validation.outputs[name]) for name, weight in weighing.weights.items())
    residuals = np.maximum(outputs, _floor(sample)) - plan.label_model.draw_truth(rows)
    mass = sample.mass[rows]
    return HeldOutErrors.of(residuals, mass / mass.mean())


def _floor(sample: Sample) -> float:
    """Return the least prediction. Numbers that reach down to exactly 0 are taken for counts or amounts."""
    if sample.task == "regression" and sample.y.min() == 0:
        return 0.0
    return -np.inf


def _default_calibration(validation: CrossValidation) -> Calibration:
    if all(len(fit.sharpening.sharpnesses) > 1 for fit in validation.fits.values()):
        return defaults.CALIBRATION_AFTER_SHARPENING
    return defaults.CALIBRATION


def _fit_calibrator(calibration: Calibration, assessment: Assessment) -> Callable[[Floats], Floats]:
    held_out = assessment.held_out
    return calibration.fit(assessment.cross_fitted(), held_out.truth, held_out.effective_mass)
