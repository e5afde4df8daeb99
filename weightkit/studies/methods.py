"""Turning the user's models into a study's methods: variants, grid points and baselines."""

import inspect
from collections.abc import Container, Iterable, Mapping, Sequence
from itertools import product
from typing import Any

import attrs
import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from weightkit import registry, schemes
from weightkit.core import Learner, SchemeError, Task, WeightkitError
from weightkit.core.plain import fit_keyword
from weightkit.estimators import BoostingClassifier, BoostingRegressor
from weightkit.estimators.base import TransferEstimator, check_learner_task, resolve_learner
from weightkit.estimators.booster import Booster
from weightkit.scheme import Scheme, describe
from weightkit.studies.fingerprint import fingerprint
from weightkit.studies.records import BASELINES, Method, Setting
from weightkit.studies.shapley import Orders, coalitions

_BOOSTERS = {"classification": BoostingClassifier, "regression": BoostingRegressor}
_TASKS: dict[str | None, Task] = {"classifier": "classification", "regressor": "regression"}


@attrs.frozen
class Entrant:
    """A method with its unfitted estimator."""

    method: Method
    estimator: Learner


def last_step(model: Learner) -> Learner:
    """Return the estimator that ends a pipeline, or the model itself."""
    return last_step(model[-1]) if isinstance(model, Pipeline) else model


def first_steps(model: Learner) -> list[Learner]:
    """Return the transformers that come before `last_step`."""
    if not isinstance(model, Pipeline):
        return []
    return [
        *(step for _, step in model.steps[:-1] if step not in (None, "passthrough")),
        *first_steps(model[-1]),
    ]


def params_named(model: Learner, name: str) -> list[str]:
    """Return the paths of the model's parameters of this name, at any depth."""
    return [path for path in model.get_params() if path.rpartition("__")[2] == name]


def domain_keyword(model: Learner) -> str | None:
    """Return the keyword by which `sample_domain` reaches the model, also inside a search, if it can."""
    if isinstance(model, Pipeline):
        keyword = domain_keyword(model[-1])
        return keyword and f"{model.steps[-1][0]}__{keyword}"
    inner = getattr(model, "estimator", None)
    forwards = hasattr(inner, "fit") and inspect.getfullargspec(inspect.unwrap(model.fit)).varkw
    return fit_keyword(model, "sample_domain") or (domain_keyword(inner) if forwards else None)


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
    except WeightkitError:
        scheme = None  # Settings that make no scheme fail in the fit, and are reported with it.
    method = Method(name, fields.pop("role", "model"), " ".join(repr(estimator).split()), scheme, **fields)
    return Entrant(method, estimator)


def variants(booster: Booster, orders: Orders) -> list[Entrant]:
    """Return the booster with each set of its rules that an ablation tries."""
    scheme, settings = booster._scheme(), booster.get_params(deep=False)
    general = _BOOSTERS[booster._task]()
    shared = {name: settings[name] for name in general.get_params(deep=False) if name in settings}
    # A user's subclass of the general booster may have changed more than the scheme.
    template = booster if "scheme" in settings else general.set_params(**shared)
    found: dict[str, Entrant] = {}
    for coalition in coalitions(list(scheme.rules), orders):
        on = tuple(rule for rule in scheme.rules if rule in coalition)
        is_full = len(on) == len(scheme.rules)
        name = _unused("all rules" if is_full else "+".join(on) or "no rules", found, "variant")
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
        name = _unused(f"{family}: {point}" if len(models) > 1 else point, found, "again")
        estimator = clone(model).set_params(**clone(params, safe=False))
        found[name] = entrant(estimator, name, family=family, params=stored)
    return list(found.values())


def shown(value: Setting) -> str:
    """Write a parameter's value briefly."""
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def with_baselines(entrants: Sequence[Entrant], task: Task) -> list[Entrant]:
    """Add the three baselines for each distinct learner. The first learner's have the plain names."""
    entrants = [each for each in entrants if not _is_baseline(each)] or entrants
    taken = {each.method.name for each in entrants}
    plain = {each.method.name: _pooled(each.estimator, task) for each in entrants}
    ours_first = sorted(
        entrants, key=lambda each: not isinstance(last_step(each.estimator), TransferEstimator)
    )
    known = [model for each in ours_first if (model := plain[each.method.name]) is not None]
    fallback = known[0] if known else _BOOSTERS[task]("pooled")
    trios: dict[str, tuple[str, ...]] = {}
    chosen, baselines = {}, []
    for name in (each.method.name for each in ours_first):
        model = fallback if plain[name] is None else plain[name]
        key = fingerprint(model)
        if key not in trios:
            suffix = f" [{name}]" if trios else ""
            trios[key] = tuple(_unused(kind + suffix, taken, "baseline") for kind in BASELINES)
            for kind, own_name in zip(BASELINES, trios[key], strict=True):
                baseline = clone(model)
                last_step(baseline).set_params(scheme=kind)
                baselines.append(entrant(baseline, own_name, role="baseline", baselines=trios[key]))
            taken.update(trios[key])
        chosen[name] = trios[key]
    linked = [
        Entrant(attrs.evolve(each.method, baselines=chosen[each.method.name]), each.estimator)
        for each in entrants
    ]
    return linked + baselines


def _pooled(model: Learner, task: Task) -> Learner | None:
    """Return one pooled fit of the model's learner, or None for a transfer method that hides its learner."""
    if isinstance(model, Pipeline):
        final = _pooled(model[-1], task)
        return None if final is None else clone(model).set_params(**{model.steps[-1][0]: final})
    if isinstance(model, TransferEstimator):
        learner = resolve_learner(model.estimator, task)
        check_learner_task(learner, task)
        return _BOOSTERS[task]("pooled", learner)
    if not domain_keyword(model):
        return _BOOSTERS[task]("pooled", model)
    inner = getattr(model, "estimator", getattr(model, "base_estimator", None))
    return _pooled(inner, task) if hasattr(inner, "get_params") else None


def _is_baseline(each: Entrant) -> bool:
    name, final = each.method.name, last_step(each.estimator)
    return name in BASELINES and getattr(final, "scheme", None) in (name, getattr(schemes, name)())


def _unused(name: str, taken: Container[str], mark: str) -> str:
    return _unused(f"{name} ({mark})", taken, mark) if name in taken else name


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
    if value is None or isinstance(value, int | str) or (isinstance(value, float) and np.isfinite(value)):
        return value
    return " ".join(describe(value).split())
