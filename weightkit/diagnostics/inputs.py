"""Reading what a diagnostic is given: rows with a source, and a fitted model that may end a pipeline."""

import warnings
from collections.abc import Hashable
from typing import Any

import attrs
import numpy as np
from sklearn.base import is_classifier
from sklearn.utils.validation import check_is_fitted

from weightkit.core import DataError, Floats, Learner, Sample, SchemeError, Task, TransferWarning
from weightkit.core.errors import choices
from weightkit.core.sample import ANY_TASK
from weightkit.core.task import doubt_about_task, guess_task
from weightkit.core.validation import numeric, read_sample
from weightkit.estimators.protocol import final_features, final_step
from weightkit.estimators.resolve import resolve_learner
from weightkit.tables.encoding.doubts import warn_of_doubts
from weightkit.tables.encoding.encoder import TableEncoder
from weightkit.tables.silence import silenced, with_silence
from weightkit.tables.values.columns import as_text


def with_source(
    X: Any,
    y: Any,
    sample_domain: Any,
    target_domain: Hashable,
    task: Task | None,
    groups: Any = None,
    time: Any = None,
    side: Any = None,
) -> Sample:
    """Return the checked sample, which must hold a source."""
    if task not in (None, *ANY_TASK):
        raise SchemeError(f"task cannot be {task!r}. {choices(task, sorted(ANY_TASK))}")
    if task is None:
        task = guess_task(y)
        if doubt := doubt_about_task(y, task):
            warnings.warn(doubt, TransferWarning, stacklevel=3)
    sample, _ = read_sample(
        X, y, None, sample_domain, groups, time=time, side=side, task=task, target_domain=target_domain
    )
    if not sample.domains.source_names:
        raise DataError("There are no source rows to compare the target with. Mark them in sample_domain.")
    return sample


def as_numbers(X: Any, *, is_silent: bool = False) -> Any:
    """Return `X` as finite floats, through a `TableEncoder` if it is a raw table."""
    if (numbers := numeric(X)) is not None:
        return numbers
    if np.ndim(X) != 2:
        raise DataError(
            "X must be a table of rows and columns here. Pass its rows as numbers (in suggest_labels, as "
            "features=)."
        )
    return with_silence(TableEncoder(), is_silent).set_output(transform="default").fit_transform(X)


def with_learner(sample: Sample, estimator: Learner | str | None) -> tuple[Sample, Learner]:
    """Return the learner, and the sample as it takes it: encoded, unless the learner is the user's own.

    Doubtful columns get their warning here, and the learner is silenced.
    """
    if estimator is None or isinstance(estimator, str):
        sample = attrs.evolve(sample, X=as_numbers(sample.X))
    learner = resolve_learner(estimator, sample.task)
    warn_of_doubts(learner, sample.X, sample.y)
    return sample, silenced(learner)


def unwrap(model: Any, X: Any) -> tuple[Learner, Any]:
    """Return a `TableModel`'s estimator, and the features of the frame or file; any other model as it is."""
    return (model.estimator_, model.schema_.features(X)) if hasattr(model, "schema_") else (model, X)


def fitted_step(model: Learner) -> Learner:
    """Return the fitted estimator that ends the model, inside any `TableModel`, pipelines and searches."""
    step = final_step(model.estimator_ if hasattr(model, "schema_") else model)
    return fitted_step(step.best_estimator_) if hasattr(step, "best_estimator_") else step


def fitted_features(model: Learner, X: Any) -> Any:
    """Return `X` as the `fitted_step` receives it."""
    step, X = final_step(model), final_features(model, X)
    return fitted_features(step.best_estimator_, X) if hasattr(step, "best_estimator_") else X


def training_rows(
    model: Learner, attribute: str, cure: str, X: Any, y: Any, sample_domain: Any
) -> tuple[Learner, Sample, Floats]:
    """Return the estimator, the sample that it was fitted on, and its attribute that runs over the rows."""
    table_target = getattr(model, "target_", None) if hasattr(model, "schema_") else None
    model, X = unwrap(model, X)
    step = fitted_step(model)
    check_is_fitted(step)
    if not hasattr(step, attribute):
        raise DataError(f"{type(step).__name__} has no {attribute}. {cure}")
    values = getattr(step, attribute)
    task: Task = "classification" if is_classifier(step) else "regression"
    if table_target is not None:  # A file's domains, and the classes that are no numbers, were read as text.
        sample_domain = list(map(as_text, sample_domain))
        y = list(map(as_text, y)) if task == "classification" and isinstance(step.classes_[0], str) else y
    sample = with_source(X, y, sample_domain, table_target or getattr(step, "target_domain", None), task)
    if values.shape[-1] != sample.n_rows:
        raise DataError(
            f"The model was fitted on {values.shape[-1]} rows, not {sample.n_rows}. Pass those rows."
        )
    return model, sample, values
