"""Reading what a diagnostic is given: rows with a source, and a fitted model that may end a pipeline."""

from collections.abc import Hashable
from typing import Any

from sklearn.base import is_classifier
from sklearn.utils.validation import check_is_fitted

from weightkit.core import ANY_TASK, DataError, Floats, Learner, Sample, SchemeError, Task
from weightkit.core.errors import choices
from weightkit.estimators.protocol import final_features, final_step
from weightkit.utils.validation import guess_task, read_sample

_MOST_CLASSES_GUESSED = 20


def with_source(
    X: Any,
    y: Any,
    sample_domain: Any,
    target_domain: Hashable,
    task: Task | None,
    groups: Any = None,
    time: Any = None,
) -> Sample:
    """Return the checked sample, which must hold a source."""
    if task not in (None, *ANY_TASK):
        raise SchemeError(f"task cannot be {task!r}. {choices(task, sorted(ANY_TASK))}")
    task = task or guess_task(y, most_classes=_MOST_CLASSES_GUESSED)
    sample, _ = read_sample(
        X, y, None, sample_domain, groups, time=time, task=task, target_domain=target_domain
    )
    if not sample.domains.source_names:
        raise DataError("There are no source rows to compare the target with. Mark them in sample_domain.")
    return sample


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
