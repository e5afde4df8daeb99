"""Turning the user's models into a study's methods: as they are, or at grid points."""

import warnings
from collections.abc import Container, Iterable, Mapping
from itertools import product
from typing import Any

import attrs
import numpy as np
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV, ParameterGrid, RandomizedSearchCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.utils import get_tags

from weightkit.core import Learner, SchemeError, Task, TransferWarning
from weightkit.core.sample import ANY_TASK
from weightkit.core.task import guess_task, task_by_dtype
from weightkit.core.validation import numeric
from weightkit.engine.adapter import clone_learner
from weightkit.estimators.boosting import scheme_estimator
from weightkit.estimators.protocol import final_step, metadata_takers, wrapped_estimator
from weightkit.estimators.resolve import resolve_scheme
from weightkit.estimators.search import TargetSearchCV
from weightkit.scheme import Scheme, describe
from weightkit.studies.planning.records import LARGEST_NUMBER, Method, Role, Setting
from weightkit.studies.stored_schemes import scheme_fields
from weightkit.tables import TableEncoder

_TASKS: dict[str | None, Task] = {"classifier": "classification", "regressor": "regression"}


@attrs.frozen
class MethodSpec:
    """A method's record, with its unfitted estimator."""

    method: Method
    estimator: Learner


def read_models(models: Any) -> dict[str, Learner]:
    """Return the models by name, checked."""
    check_named(models)
    for name, model in models.items():
        _check_model(name, model)
    return dict(models)


def check_named(models: Any) -> None:
    """Refuse anything but a mapping with at least one model."""
    if not isinstance(models, Mapping) or not models:
        raise SchemeError(
            f"models must map names to estimators, as in {{'mine': model}}; got {models!r:.80}."
        )


def task_of(models: Iterable[Learner], y: Any) -> Task:
    """Return the task that the models declare. If none does, it is guessed from the labels."""
    tasks = {task for model in models if (task := declared_task(model))}
    if len(tasks) > 1:
        raise SchemeError("The models mix classifiers and regressors. Run one study for each kind.")
    if tasks:
        return tasks.pop()
    return guess_task(y, if_whole=task_by_dtype(y))


def declared_task(model: Learner) -> Task | None:
    """Return the kind of task that an estimator's tags name."""
    if not hasattr(model, "__sklearn_tags__"):
        return None
    return _TASKS.get(get_tags(model).estimator_type)


def for_kind(value: Any, task: Task) -> Any:
    """Return the value, or from a dict with one for each kind of task, that for `task` (None if absent)."""
    if isinstance(value, Mapping) and value and value.keys() <= ANY_TASK:
        return value.get(task)
    return value


def is_raw_table(X: Any) -> bool:
    """Return whether X is a table that holds text or missing values."""
    return len(getattr(X, "shape", ())) == 2 and numeric(X) is None


def encoded(model: Learner, is_raw: bool) -> Learner:
    """Return the model, behind a `TableEncoder` if its rows are to hold text or missing values."""
    return make_pipeline(TableEncoder().set_output(transform="default"), model) if is_raw else model


def estimators_by_kind(name: str, model: Any, *, is_raw: bool) -> dict[Task | None, Learner]:
    """Return what a method of a multi-task study runs on each kind of task; under None, on any kind."""
    if isinstance(model, Scheme | str):
        scheme = resolve_scheme(model)
        needs_encoding = is_raw and not scheme.is_stagewise  # Gradient boosting encodes a table itself.
        return {task: encoded(scheme_estimator(scheme, task), needs_encoding) for task in scheme.tasks}
    if isinstance(model, Mapping) and model:
        members = list(model.values())
    elif isinstance(model, list | tuple) and model:
        members = list(model)
    else:
        members = [model]
    for member in members:
        _check_model(name, member)
    kinds = list(model) if isinstance(model, Mapping) else [declared_task(member) for member in members]
    if len(set(kinds)) < len(kinds) or not set(kinds) <= {*ANY_TASK, None}:
        raise SchemeError(
            f"{name!r} must have one estimator for each kind of task, as in "
            "{'classification': classifier, 'regression': regressor}."
        )
    return dict(zip(kinds, members, strict=True))


def method_spec(estimator: Learner, name: str, role: Role = "model", **fields: Any) -> MethodSpec:
    """Describe an estimator for the manifest."""
    if (scheme := scheme_of(estimator)) is not None:
        fields |= scheme_fields(scheme)
    description = " ".join(repr(estimator).split())
    return MethodSpec(Method(name, role, description, **fields), estimator)


def scheme_of(estimator: Learner) -> Scheme | None:
    """Return the scheme that the estimator itself runs, if it has one."""
    final = final_step(estimator)
    if not hasattr(final, "get_scheme"):
        return None
    try:
        scheme: Scheme = final.get_scheme()
    except SchemeError:
        return None  # An impossible corner of a grid fails in its fits, and spares the other points.
    return scheme


def schemes_of(model: Learner | None) -> list[Scheme]:
    """Return the schemes that the model and its learner will run; for a search, its first candidate's."""
    final = final_step(model)
    if final is None or isinstance(final, FrozenEstimator):
        return []
    try:
        if isinstance(final, TargetSearchCV):
            first = clone(next(iter(ParameterGrid(final.param_grid)), {}), safe=False)
            return schemes_of(clone_learner(final.estimator).set_params(**first))
        own = [final.get_scheme()] if hasattr(final, "get_scheme") else []
    except SchemeError:
        return []  # As in `scheme_of`.
    return own + schemes_of(wrapped_estimator(final))


def check_searches(spec: MethodSpec, *, has_source: bool) -> None:
    """Refuse a scikit-learn search that cannot follow the splits, and warn of one that scores the source."""
    for part in (spec.estimator, *spec.estimator.get_params().values()):
        if not isinstance(part, GridSearchCV | RandomizedSearchCV):
            continue
        subject = f"The {type(part).__name__} in {spec.method.name!r}"
        cure = "Use weightkit.TargetSearchCV, which tunes on the target rows that each split labels."
        if hasattr(part.cv, "sample_domain"):
            raise SchemeError(f"{subject} has a cv of all the rows, and a study fits on some of them. {cure}")
        ignores_domains = isinstance(part.cv, int | None) or type(part.cv).__module__.startswith("sklearn.")
        if has_source and ignores_domains and metadata_takers(part, "sample_domain"):
            warnings.warn(f"{subject} scores source rows too. {cure}", TransferWarning, stacklevel=4)


def split_pipeline(model: Learner, preprocess: Learner | None) -> tuple[Learner | None, Learner]:
    """Return all that comes before the final step, to be fitted once for every variant, and that step."""
    steps = [] if preprocess is None else [preprocess]
    n_given = len(steps)
    while isinstance(model, Pipeline):
        steps += [step for _, step in model.steps[:-1] if hasattr(step, "fit")]
        model = model[-1]
    if len(steps) == n_given:
        return preprocess, model
    return make_pipeline(*steps), model


def grid_points(models: Mapping[str, Learner], grid: Any) -> list[MethodSpec]:
    """Return each model at each point of a grid over one or two parameters."""
    axes = _read_grid(grid)
    found: dict[str, MethodSpec] = {}
    for (family, model), values in product(models.items(), product(*axes.values())):
        params = dict(zip(axes, values, strict=True))
        stored = {path: as_setting(value) for path, value in params.items()}
        point = ", ".join(f"{path}={shown(value)}" for path, value in stored.items())
        name = unused(f"{family}: {point}" if len(models) > 1 else point, found, "again")
        estimator = clone_learner(model).set_params(**clone(params, safe=False))
        found[name] = method_spec(estimator, name, family=family, params=stored)
    return list(found.values())


def shown(value: Setting) -> str:
    """Write a parameter's value briefly."""
    return f"{value:.5g}" if isinstance(value, float) else str(value)


def unused(name: str, taken: Container[str], mark: str) -> str:
    """Return `name`, marked as often as it takes to make it new."""
    while name in taken:
        name = f"{name} ({mark})"
    return name


def _check_model(name: Any, model: Any) -> None:
    if not isinstance(name, str) or not name:
        raise SchemeError(f"A model's name must be text; got {name!r}.")
    if isinstance(model, type) or not all(hasattr(model, method) for method in ("fit", "get_params")):
        raise SchemeError(
            f"{name!r} must be an estimator, such as BoostingClassifier(scheme); got {model!r:.80}."
        )


def _read_grid(grid: Any) -> dict[str, list[Any]]:
    if not isinstance(grid, Mapping) or len(grid) not in (1, 2):
        raise SchemeError(
            f"grid must map one or two parameters to their values, as in {{'n_estimators': [5, 20]}}; "
            f"got {grid!r:.80}."
        )
    axes: dict[str, list[Any]] = {}
    for path, values in grid.items():
        axes[path] = []
        if isinstance(values, Iterable) and not isinstance(values, str):
            axes[path] = list(values)
        if not axes[path]:
            raise SchemeError(f"grid[{path!r}] must be a list of values; got {values!r:.80}.")
        if str(path).rpartition("__")[2] in ("random_state", "target_domain"):
            raise SchemeError(f"A study sets {path} itself, alike for every method. Take it out of the grid.")
    return axes


def as_setting(value: Any) -> Setting:
    """Return a parameter's value as it is if JSON can hold it, and otherwise in words."""
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, int | float) and abs(value) <= LARGEST_NUMBER:
        return value
    return " ".join(describe(value).split())
