"""Turning the user's models into a study's methods: as they are, as variants, or at grid points."""

from collections.abc import Container, Iterable, Mapping
from itertools import product
from typing import Any

import attrs
import numpy as np
from sklearn.base import clone
from sklearn.utils import get_tags

from weightkit import registry
from weightkit.core import Learner, SchemeError, Task, WeightkitError
from weightkit.estimators import BoostingClassifier, BoostingRegressor
from weightkit.estimators.booster import Booster
from weightkit.scheme import Scheme, describe
from weightkit.studies.models import last_step
from weightkit.studies.records import LARGEST_NUMBER, Method, Setting
from weightkit.studies.shapley import Orders, coalitions

BOOSTERS = {"classification": BoostingClassifier, "regression": BoostingRegressor}
_TASKS: dict[str | None, Task] = {"classifier": "classification", "regressor": "regression"}


@attrs.frozen
class Entrant:
    """A method with its unfitted estimator."""

    method: Method
    estimator: Learner


def read_models(models: Any) -> dict[str, Learner]:
    """Return the models by name, checked."""
    if not isinstance(models, Mapping) or not models:
        raise SchemeError(
            f"models must map names to estimators, as in {{'mine': model}}; got {models!r:.80}."
        )
    for name, model in models.items():
        if not isinstance(name, str) or not name:
            raise SchemeError(f"A model's name must be text; got {name!r}.")
        if isinstance(model, type) or not all(hasattr(model, method) for method in ("fit", "get_params")):
            raise SchemeError(
                f"{name!r} must be an estimator, such as BoostingClassifier(scheme); got {model!r:.80}."
            )
    return dict(models)


def task_of(models: Iterable[Learner], y: Any) -> Task:
    """Return the task that the models declare. If none does, floats in `y` make it a regression."""
    kinds = {get_tags(model).estimator_type for model in models if hasattr(model, "__sklearn_tags__")}
    tasks = {_TASKS[kind] for kind in kinds if kind in _TASKS}
    if len(tasks) > 1:
        raise SchemeError("The models mix classifiers and regressors. Run one study for each kind.")
    return tasks.pop() if tasks else "regression" if np.asarray(y).dtype.kind == "f" else "classification"


def entrant(estimator: Learner, name: str, **fields: Any) -> Entrant:
    """Describe an estimator for the manifest."""
    final = last_step(estimator)
    try:
        scheme = _document(final._scheme()) if isinstance(final, Booster) else None
    except SchemeError:
        scheme = None  # An impossible corner of a grid fails in its fits, and spares the other points.
    method = Method(name, fields.pop("role", "model"), " ".join(repr(estimator).split()), scheme, **fields)
    return Entrant(method, estimator)


def variants(booster: Booster, orders: Orders) -> list[Entrant]:
    """Return the booster with each set of its rules that an ablation tries."""
    scheme, settings = booster._scheme(), booster.get_params(deep=False)
    general = BOOSTERS[booster._task]()
    shared = {name: settings[name] for name in general.get_params(deep=False) if name in settings}
    # A user's subclass of the general booster may have changed more than the scheme.
    template = booster if "scheme" in settings else general.set_params(**shared)
    found: dict[str, Entrant] = {}
    for coalition in coalitions(list(scheme.rules), orders):
        on = tuple(rule for rule in scheme.rules if rule in coalition)
        is_full = len(on) == len(scheme.rules)
        name = unused("all rules" if is_full else "+".join(on) or "no rules", found, "variant")
        model = clone(template).set_params(scheme=scheme.without(*scheme.rules.keys() - coalition))
        found[name] = entrant(model, name, role="model" if is_full else "variant", rules=on)
    return list(found.values())


def grid_points(models: Mapping[str, Learner], grid: Any) -> list[Entrant]:
    """Return each model at each point of a grid over one or two parameters."""
    axes = _read_grid(grid)
    found: dict[str, Entrant] = {}
    for (family, model), values in product(models.items(), product(*axes.values())):
        params = dict(zip(axes, values, strict=True))
        stored = {path: _setting(value) for path, value in params.items()}
        point = ", ".join(f"{path}={shown(value)}" for path, value in stored.items())
        name = unused(f"{family}: {point}" if len(models) > 1 else point, found, "again")
        estimator = clone(model).set_params(**clone(params, safe=False))
        found[name] = entrant(estimator, name, family=family, params=stored)
    return list(found.values())


def shown(value: Setting) -> str:
    """Write a parameter's value briefly."""
    return f"{value:.5g}" if isinstance(value, float) else str(value)


def unused(name: str, taken: Container[str], mark: str) -> str:
    """Return `name`, marked as often as it takes to make it new."""
    return unused(f"{name} ({mark})", taken, mark) if name in taken else name


def _document(scheme: Scheme) -> Any:
    try:
        return registry.scheme_to_dict(scheme)
    except WeightkitError:
        return repr(scheme)


def _read_grid(grid: Any) -> dict[str, list[Any]]:
    if not isinstance(grid, Mapping) or len(grid) not in (1, 2):
        raise SchemeError(
            f"grid must map one or two parameters to their values, as in {{'n_estimators': [5, 20]}}; "
            f"got {grid!r:.80}."
        )
    axes = {}
    for path, values in grid.items():
        axes[path] = list(values) if isinstance(values, Iterable) and not isinstance(values, str) else []
        if not axes[path]:
            raise SchemeError(f"grid[{path!r}] must be a list of values; got {values!r:.80}.")
        if str(path).rpartition("__")[2] in ("random_state", "target_domain"):
            raise SchemeError(f"A study sets {path} itself, alike for every method. Take it out of the grid.")
    return axes


def _setting(value: Any) -> Setting:
    if isinstance(value, np.generic):
        value = value.item()
    if (
        value is None
        or isinstance(value, str)
        or (isinstance(value, int | float) and abs(value) <= LARGEST_NUMBER)
    ):
        return value
    return " ".join(describe(value).split())
