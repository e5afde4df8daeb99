"""Looking into a learner, copying it and seeding it, also where it bends scikit-learn's conventions."""

import copy
import inspect
from typing import Any

from sklearn.base import BaseEstimator, clone
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from weightkit.core.arrays import Learner


def final_step(model: Learner) -> Learner:
    """Return the estimator that ends a pipeline, or the model itself."""
    return final_step(model[-1]) if isinstance(model, Pipeline) else model


def wrapped_estimator(model: Learner) -> Learner | None:
    """Return the estimator that a search, or another library's transfer method, is built on."""
    for name in ("estimator", "base_estimator", "regressor"):
        if hasattr(inner := getattr(model, name, None), "fit"):
            return inner
    return None


def learner_tags(learner: Learner) -> Any:
    """Return the learner's scikit-learn tags, or None if it declares none."""
    if not hasattr(final_step(learner), "__sklearn_tags__"):
        return None
    try:
        return get_tags(learner)
    except AttributeError:  # A mixin without BaseEstimator, or a wrapper around a learner that has no tags.
        return None


def clone_learner(learner: Learner) -> Learner:
    """Return an unfitted copy, also of a learner whose `get_params` copies its lists, as CatBoost's does."""
    try:
        return clone(learner)
    except RuntimeError:
        if isinstance(learner, BaseEstimator):
            return copy.deepcopy(learner)
        return type(learner)(**copy.deepcopy(learner.get_params(deep=False)))


def seed_learner(model: Learner, seed: int, *, overwrite: bool) -> Learner:
    """Set, in place, each of the model's unset seeds; with `overwrite`, every seed."""
    return set_seeds(model, find_seeds(model), seed, overwrite=overwrite)


def find_seeds(model: Learner) -> dict[str, Any]:
    """Return the model's seeds and its unseeded splitters, by parameter path."""
    params = model.get_params()
    seeds = {path: value for path, value in params.items() if path.rpartition("__")[2] == "random_state"}
    for prefix, part in [("", model), *((f"{path}__", value) for path, value in params.items())]:
        if hasattr(part, "split") and hasattr(part, "random_state"):
            if getattr(part, "shuffle", True) and part.random_state is None:
                seeds[prefix.removesuffix("__")] = part
        elif _omits_unset_seed(part) and f"{prefix}random_state" not in params:
            alias = f"{prefix}random_seed"
            seeds[alias if alias in params else f"{prefix}random_state"] = params.get(alias)
    return seeds


def set_seeds(model: Learner, seeds: dict[str, Any], seed: int, *, overwrite: bool) -> Learner:
    """Seed the model in place, given what `find_seeds` found in it or in the learner it is a clone of."""
    params: dict[str, Any] = {}
    for path, value in seeds.items():
        if hasattr(value, "split"):
            params[path] = copy.copy(value)
            params[path].random_state = seed
        elif overwrite or value is None:
            params[path] = seed
    if params:
        model.set_params(**params)
    return model


def _omits_unset_seed(part: Any) -> bool:
    """Tell whether `get_params` may leave out a `random_state` that the constructor takes."""
    is_foreign = hasattr(part, "set_params") and not isinstance(part, BaseEstimator | type)
    return is_foreign and "random_state" in inspect.signature(type(part)).parameters
