"""Reading a fitted model's optional attributes, whether or not it ends a pipeline."""

from typing import Any

from sklearn.base import is_classifier
from sklearn.utils.validation import check_is_fitted

from weightkit.core import DataError, Floats, Learner, Sample, Task
from weightkit.diagnostics.linear import with_source
from weightkit.estimators.protocol import final_features, final_step


def fitted_step(model: Learner) -> Learner:
    """Return the fitted estimator that ends the model, inside any pipelines and searches."""
    step = final_step(model)
    return fitted_step(step.best_estimator_) if hasattr(step, "best_estimator_") else step


def fitted_features(model: Learner, X: Any) -> Any:
    """Return `X` as the `fitted_step` receives it."""
    step, X = final_step(model), final_features(model, X)
    return fitted_features(step.best_estimator_, X) if hasattr(step, "best_estimator_") else X


def training_rows(
    model: Learner, attribute: str, cure: str, X: Any, y: Any, sample_domain: Any
) -> tuple[Sample, Floats]:
    """Return the sample that the model was fitted on, and an attribute whose last axis runs over its rows."""
    step = fitted_step(model)
    check_is_fitted(step)
    if not hasattr(step, attribute):
        raise DataError(f"{type(step).__name__} has no {attribute}. {cure}")
    values = getattr(step, attribute)
    task: Task = "classification" if is_classifier(step) else "regression"
    sample = with_source(X, y, sample_domain, getattr(step, "target_domain", None), task)
    if values.shape[-1] != sample.n_rows:
        raise DataError(
            f"The model was fitted on {values.shape[-1]} rows, not {sample.n_rows}. Pass those rows."
        )
    return sample, values
