"""Handling any scikit-learn estimator alike: pipelines, searches, seeds and domains."""

import inspect

from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from weightkit.core import Learner


def last_step(model: Learner) -> Learner:
    """Return the estimator that ends a pipeline, or the model itself."""
    return last_step(model[-1]) if isinstance(model, Pipeline) else model


def first_steps(model: Learner) -> list[Learner]:
    """Return the transformers that come before `last_step`."""
    if not isinstance(model, Pipeline):
        return []
    return [*(step for _, step in model.steps[:-1] if hasattr(step, "fit")), *first_steps(model[-1])]


def wrapped(model: Learner) -> Learner | None:
    """Return the estimator that a search or another library's transfer method is built on."""
    inner = getattr(model, "estimator", getattr(model, "base_estimator", None))
    return inner if hasattr(inner, "fit") else None


def params_named(model: Learner, name: str) -> list[str]:
    """Return the paths of the model's parameters of this name, at any depth."""
    return [path for path in model.get_params() if path.rpartition("__")[2] == name]


def seeded(model: Learner, seed: int) -> Learner:
    """Return a fresh copy of the model with every `random_state` set to `seed`."""
    copy = clone(model)
    copy.set_params(**dict.fromkeys(params_named(model, "random_state"), seed))
    return copy


def domain_takers(model: Learner) -> dict[str, Learner]:
    """Return the parts of the model that take `sample_domain`, by the keyword of `fit` that reaches each."""
    if isinstance(model, Pipeline):
        steps = [(name, domain_takers(step)) for name, step in model.steps]
        return {f"{name}__{keyword}": taker for name, takers in steps for keyword, taker in takers.items()}
    if has_fit_parameter(model, "sample_domain"):
        return {"sample_domain": model}
    inner = wrapped(model)
    return (
        domain_takers(inner)
        if inner is not None and inspect.getfullargspec(inspect.unwrap(model.fit)).varkw
        else {}
    )
