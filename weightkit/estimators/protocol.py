"""What counts as a transfer estimator, and how to handle any model alike, in a pipeline or not."""

from collections.abc import Hashable, Iterable
from typing import Any, Protocol, Self, runtime_checkable

import numpy as np
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from weightkit.core import DataError, Features, Labels, Learner, Rows, Sample, read_mass
from weightkit.core.arrays import count_rows
from weightkit.core.outputs import safe_input
from weightkit.core.side import read_side
from weightkit.engine.adapter import (
    clone_learner,
    final_step,
    fit_with,
    metadata_takers,
    weight_keyword,
    wrapped_estimator,
)

__all__ = [
    "BASELINES",
    "SupportsTransfer",
    "final_features",
    "final_step",
    "fit_keywords",
    "fit_on_sample",
    "fit_transfer",
    "metadata_takers",
    "named_target",
    "params_named",
    "set_target",
    "takes_target_name",
    "with_final_step",
    "wrapped_estimator",
]

BASELINES = ("target_only", "pooled", "balanced")
"""The keys of a transfer estimator's ``baselines()``."""


class _ChecksSignature(type(Protocol)):  # type: ignore[misc]
    def __instancecheck__(cls, instance: object) -> bool:
        # A runtime protocol looks at names alone, and so would accept every estimator.
        return bool(super().__instancecheck__(instance) and has_fit_parameter(instance, "sample_domain"))


@runtime_checkable
class SupportsTransfer(Protocol, metaclass=_ChecksSignature):
    """A transfer estimator: any scikit-learn estimator whose `fit` takes `sample_domain`.

    `fit` may also take `sample_weight`, `groups`, `time` and `side`. All else is optional, and is used if
    present:

    - ``get_scheme()``, the scheme that it would run, and ``with_scheme(scheme)``, an unfitted copy that
      runs another. Ablations need both.
    - ``baselines()``: unfitted estimators on the same learner, under the names ``"target_only"``,
      ``"pooled"`` and ``"balanced"``.
    - Once fitted, ``row_relevance_``, ``domain_shares_``, ``scheme_`` and ``history_``, as in
      `BoostingClassifier`.

    Examples
    --------
    >>> from sklearn.linear_model import Ridge
    >>> from weightkit import BoostingRegressor
    >>> isinstance(BoostingRegressor(), SupportsTransfer), isinstance(Ridge(), SupportsTransfer)
    (True, False)
    """

    def fit(self, X: Any, y: Any, *, sample_domain: Any = None) -> Self: ...
    def predict(self, X: Any) -> Labels: ...
    def get_params(self, deep: bool = True) -> dict[str, Any]: ...


def with_final_step(model: Learner, step: Learner) -> Learner:
    """Return an unfitted copy of the model with `step` in the place of its `final_step`."""
    if not isinstance(model, Pipeline):
        return step
    return clone_learner(model).set_params(**{model.steps[-1][0]: with_final_step(model[-1], step)})


def final_features(model: Learner, X: Features) -> Features:
    """Return `X` as the `final_step` of a fitted model receives it."""
    if not isinstance(model, Pipeline):
        return X
    for _, step in model.steps[:-1]:
        X = step.transform(safe_input(step, X)) if hasattr(step, "transform") else X
    return final_features(model[-1], X)


def params_named(model: Learner, *names: str) -> dict[str, Any]:
    """Return the model's parameters that have one of these names, at any depth, by their paths."""
    return {path: value for path, value in model.get_params().items() if path.rpartition("__")[2] in names}


def named_target(models: Iterable[Learner]) -> Hashable:
    """Return the `target_domain` that the models name, if any does."""
    named = (target for model in models for target in params_named(model, "target_domain").values())
    targets = list(dict.fromkeys(target for target in named if target is not None))
    if len(targets) > 1:
        raise DataError(f"The models name different targets, {targets}. Pass the study's as target_domain.")
    return targets[0] if targets else None


def takes_target_name(model: Learner) -> bool:
    """Return whether every part that takes `sample_domain` can be told which value is the target."""
    return all(hasattr(taker, "target_domain") for taker in metadata_takers(model, "sample_domain").values())


def set_target(model: Learner, target_domain: Hashable) -> Learner:
    """Name the target in place. Unless the model `takes_target_name`, it then wants signed domains."""
    target_domain = target_domain if takes_target_name(model) else None
    for taker in metadata_takers(model, "sample_domain").values():
        if hasattr(taker, "target_domain"):
            taker.set_params(target_domain=target_domain)
    return model


def fit_keywords(model: Learner, metadata: dict[str, Any]) -> dict[str, Any]:
    """Return the keywords of `fit` that hand each given argument to every part of the model that takes it."""
    return {
        keyword: values
        for name, values in metadata.items()
        if values is not None
        for keyword in metadata_takers(model, name)
    }


def fit_transfer(
    model: Learner,
    X: Features,
    y: Any,
    *,
    sample_weight: Any = None,
    sample_domain: Any = None,
    groups: Any = None,
    time: Any = None,
    side: Any = None,
) -> Learner:
    """Fit `model` in place and return it, with each argument handed to every part of it that takes one.

    A model that takes no `sample_domain` is so fitted on the pooled rows. Unequal weights that it cannot
    take are an error.
    """
    side = read_side(side, count_rows(X)).to_frame()
    params = fit_keywords(
        model, {"sample_domain": sample_domain, "groups": groups, "time": time, "side": side}
    )
    weights = read_mass(sample_weight, count_rows(X))
    if (weights != 1).any() and (keyword := weight_keyword(model)):
        params[keyword] = weights
    elif np.ptp(weights) > 0:
        raise DataError(
            f"{type(final_step(model)).__name__} takes no sample_weight. Leave the weights out, or make "
            "it the learner of a boosting estimator with the scheme 'pooled', which resamples."
        )
    fit_with(model, X, y, params)
    return model


def fit_on_sample(model: Learner, sample: Sample, rows: Rows | None = None) -> Learner:
    """Fit `model` in place on the sample, or on its given rows, with all that is known of each row."""
    train = sample if rows is None else sample.take(rows)
    return fit_transfer(model, train.X, train.y, sample_weight=train.mass, **train.metadata())
