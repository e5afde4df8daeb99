"""Getting per-row arguments, such as weights and groups, through pipelines and meta-estimators."""

import inspect
from typing import Any

from sklearn import config_context
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import StackingClassifier, StackingRegressor, VotingClassifier, VotingRegressor
from sklearn.feature_selection import RFE, RFECV
from sklearn.linear_model import RANSACRegressor
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV, RandomizedSearchCV
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier, OutputCodeClassifier
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from weightkit.core.arrays import Features, Floats, Learner
from weightkit.core.folds import takes_groups
from weightkit.core.outputs import safe_input
from weightkit.engine.adapter.inspection import final_step, wrapped_estimator

# A signature does not show what a meta-estimator does with its keywords, so the known ones are listed.
_FORWARD_KEYWORDS = (TransformedTargetRegressor, GridSearchCV, RandomizedSearchCV, RFE)
_FORWARD_WEIGHTS = (CalibratedClassifierCV, RANSACRegressor)
_COMMITTEES = (VotingClassifier, VotingRegressor, StackingClassifier, StackingRegressor)
_NEED_ROUTING = (OneVsRestClassifier, OneVsOneClassifier, OutputCodeClassifier, FixedThresholdClassifier)


def fit_keyword(learner: Learner, name: str) -> str | None:
    """Return the keyword by which `name` reaches the estimator that does the learning, if it can."""
    if isinstance(learner, Pipeline):
        step, last = learner.steps[-1]
        keyword = None if _has_sampler(learner) else fit_keyword(last, name)
        return keyword and f"{step}__{keyword}"
    if name == "sample_weight":
        inner = wrapped_estimator(learner)
        if isinstance(learner, _FORWARD_KEYWORDS) and not isinstance(learner, RFECV):
            return name if inner is None else fit_keyword(inner, name)
        if isinstance(learner, _FORWARD_WEIGHTS + _COMMITTEES):
            members = [member for _, member in getattr(learner, "estimators", ())]
            parts = [inner, getattr(learner, "final_estimator", None), *members]
            return name if all(fit_keyword(p, name) == name for p in parts if hasattr(p, "fit")) else None
    return name if has_fit_parameter(learner, name) else None


def takes_weights(learner: Learner) -> bool:
    """Say whether `fit_with` can hand weights to the learner."""
    return bool(fit_keyword(learner, "sample_weight")) or _routed_estimator(learner) is not None


def metadata_takers(model: Learner, name: str) -> dict[str, Learner]:
    """Return the parts of the model that take `name`, by the keyword of `fit` that reaches each."""
    if isinstance(model, Pipeline):
        return {
            f"{prefix}__{keyword}": taker
            for prefix, step in model.steps
            for keyword, taker in metadata_takers(step, name).items()
        }
    if has_fit_parameter(model, name):
        return {name: model}
    inner = wrapped_estimator(model)
    if inner is None or not inspect.getfullargspec(inspect.unwrap(model.fit)).varkw:
        return {}
    takers = metadata_takers(inner, name)
    if name == "groups" and hasattr(model, "cv"):
        # A search keeps this keyword for its splitter.
        takers.pop(name, None)
        if takes_groups(model.cv):
            takers[name] = model
    return takers


def fit_with(model: Learner, X: Features, y: Any, weights: Floats | None, params: dict[str, Any]) -> None:
    """Fit the model in place, whether metadata routing is on or off, and leave `X` as it was."""
    routed = None if weights is None else _routed_estimator(model)
    with config_context(enable_metadata_routing=routed is not None):
        if routed is not None:
            for part in model.get_params().values():
                if hasattr(part, "set_fit_request") and has_fit_parameter(part, "sample_weight"):
                    part.set_fit_request(sample_weight=part is routed)
        if weights is not None:
            params = {**params, fit_keyword(model, "sample_weight") or "sample_weight": weights}
        model.fit(safe_input(model, X), y, **params)


def _routed_estimator(learner: Learner) -> Learner | None:
    """Return the estimator that weights reach by metadata routing alone, if there is one."""
    final = final_step(learner)
    if not isinstance(final, _NEED_ROUTING) or _has_sampler(learner) or _has_sampler(final.estimator):
        return None
    inner = final_step(final.estimator)
    return inner if hasattr(inner, "set_fit_request") and has_fit_parameter(inner, "sample_weight") else None


def _has_sampler(learner: Learner) -> bool:
    """Say whether a step adds or drops rows, as imbalanced-learn's do, so that weights would not line up."""
    return isinstance(learner, Pipeline) and any(hasattr(step, "fit_resample") for _, step in learner.steps)
