"""Getting per-row arguments, such as weights and groups, through pipelines and meta-estimators."""

import inspect
from typing import Any

from sklearn import config_context
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from weightkit.core.arrays import Features, Learner
from weightkit.core.folds import takes_groups
from weightkit.core.outputs import safe_input
from weightkit.engine.adapter.inspection import final_step, wrapped_estimator

# A signature does not show what a meta-estimator does with its keywords, so the known ones are listed.
# They are listed by name, which spares importing them.
_FORWARD_KEYWORDS = {"TransformedTargetRegressor", "GridSearchCV", "RandomizedSearchCV", "RFE"}
_FORWARD_WEIGHTS = {
    "CalibratedClassifierCV",
    "RANSACRegressor",
    "VotingClassifier",
    "VotingRegressor",
    "StackingClassifier",
    "StackingRegressor",
}
_NEED_ROUTING = {
    "OneVsRestClassifier",
    "OneVsOneClassifier",
    "OutputCodeClassifier",
    "FixedThresholdClassifier",
}


def fit_keyword(learner: Learner, name: str) -> str | None:
    """Return the keyword by which `name` reaches the estimator that does the learning, if it can."""
    if isinstance(learner, Pipeline):
        step, last = learner.steps[-1]
        keyword = None if _has_sampler(learner) else fit_keyword(last, name)
        return f"{step}__{keyword}" if keyword else None
    if name == "sample_weight":
        inner = wrapped_estimator(learner)
        if _is_one_of(learner, _FORWARD_KEYWORDS) and not _is_one_of(learner, {"RFECV"}):
            return name if inner is None else fit_keyword(inner, name)
        if _is_one_of(learner, _FORWARD_WEIGHTS):
            members = [member for _, member in getattr(learner, "estimators", ())]
            parts = [inner, getattr(learner, "final_estimator", None), *members]
            return name if all(fit_keyword(p, name) == name for p in parts if hasattr(p, "fit")) else None
    return name if has_fit_parameter(learner, name) else None


def weight_keyword(learner: Learner) -> str | None:
    """Return the keyword by which `fit_with` can hand weights to the learner, if it can."""
    return fit_keyword(learner, "sample_weight") if _routed_estimator(learner) is None else "sample_weight"


def takes_weights(learner: Learner) -> bool:
    """Tell whether `fit_with` can hand weights to the learner."""
    return weight_keyword(learner) is not None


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


def fit_with(model: Learner, X: Features, y: Any, params: dict[str, Any]) -> None:
    """Fit the model in place, whether metadata routing is on or off, and leave `X` as it was."""
    routed = _routed_estimator(model) if "sample_weight" in params else None
    with config_context(enable_metadata_routing=routed is not None):
        if routed is not None:
            for part in model.get_params().values():
                if hasattr(part, "set_fit_request") and has_fit_parameter(part, "sample_weight"):
                    part.set_fit_request(sample_weight=part is routed)
        model.fit(safe_input(model, X), y, **params)


def _routed_estimator(learner: Learner) -> Learner | None:
    """Return the estimator that weights reach by metadata routing alone, if there is one."""
    final = final_step(learner)
    if not _is_one_of(final, _NEED_ROUTING) or _has_sampler(learner) or _has_sampler(final.estimator):
        return None
    inner = final_step(final.estimator)
    return inner if hasattr(inner, "set_fit_request") and has_fit_parameter(inner, "sample_weight") else None


def _is_one_of(learner: Learner, names: set[str]) -> bool:
    return any(
        kind.__name__ in names and kind.__module__.startswith("sklearn.") for kind in type(learner).__mro__
    )


def _has_sampler(learner: Learner) -> bool:
    """Tell whether a step adds or drops rows, as imbalanced-learn's do, so that weights would not line up."""
    return isinstance(learner, Pipeline) and any(hasattr(step, "fit_resample") for _, step in learner.steps)
