"""From the `scheme` and `estimator` parameters to the objects that they name."""

import copy
from typing import TYPE_CHECKING, Any, Self, cast

from sklearn.base import BaseEstimator

from weightkit import learners
from weightkit.core import Learner, SchemeError, Task
from weightkit.engine.adapter import clone_learner, final_step, learner_tags
from weightkit.registry import default_registry
from weightkit.scheme import Scheme


def resolve_scheme(scheme: Scheme | str) -> Scheme:
    """Return the scheme itself, or the registered scheme of that name."""
    if isinstance(scheme, str):
        return default_registry().scheme(scheme)
    if not isinstance(scheme, Scheme):
        cure = (
            "Call it first."
            if callable(scheme)
            else "A learner goes in estimator=, and rules in Scheme(rules)."
        )
        raise SchemeError(f"scheme must be a Scheme or a registered name; got {scheme!r:.80}. {cure}")
    return scheme


def resolve_learner(estimator: Learner | str | None, task: Task) -> Learner:
    """Return the learner itself, the registered learner of that name, or the default for `task`."""
    if estimator is None:
        return learners.Logistic() if task == "classification" else learners.Ridge()
    learner = default_registry().learner(estimator) if isinstance(estimator, str) else estimator
    # The class is asked too, since a meta-estimator may offer `predict` only once it is fitted.
    final = final_step(learner)
    if isinstance(learner, type) or not all(
        hasattr(final, name) or hasattr(type(final), name) for name in ("fit", "predict", "get_params")
    ):
        raise SchemeError(
            "estimator must be an instance with fit, predict and get_params, or a registered name; "
            f"got {estimator!r:.80}."
        )
    return learner


def check_learner_task(learner: Learner, task: Task) -> None:
    """Refuse a classifier in a regression, or a regressor in a classification."""
    tags = learner_tags(learner)
    kind = tags.estimator_type if tags else getattr(final_step(learner), "_estimator_type", None)
    if kind == ("regressor" if task == "classification" else "classifier"):
        default = type(resolve_learner(None, task)).__name__
        raise SchemeError(
            f"{type(learner).__name__} is a {kind}, which does not suit {task}. Try learners.{default}()."
        )


class LearnerMixin(BaseEstimator):
    """For a transfer estimator that hands X, as it came, to the learner in its `estimator` parameter."""

    estimator: Learner | str | None

    if TYPE_CHECKING:

        @property
        def _task(self) -> Task: ...

    def set_params(self, **params: Any) -> Self:
        """Set parameters. ``estimator__C`` also reaches the default learner, or one given by name."""
        if any(key.startswith("estimator__") for key in params):
            params["estimator"] = self._resolve_learner(params.get("estimator", self.estimator))
        super().set_params(**params)
        return self

    def __sklearn_clone__(self) -> Self:
        if not hasattr(self.estimator, "fit") or isinstance(self.estimator, type):
            return cast(Self, super().__sklearn_clone__())
        bare = copy.copy(self)
        bare.estimator = None
        twin: Self = bare.__sklearn_clone__()
        twin.estimator = clone_learner(self.estimator)
        return twin

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        learner = self._resolve_learner(None) if self.estimator is None else self.estimator
        if accepted := learner_tags(learner):
            for name in ("sparse", "allow_nan", "string", "categorical", "positive_only"):
                setattr(tags.input_tags, name, getattr(accepted.input_tags, name))
        return tags

    def _resolve_learner(self, estimator: Learner | str | None) -> Learner:
        return resolve_learner(estimator, self._task)

    def _learner(self) -> Learner:
        """Return the learner to fit, checked against the task."""
        learner = self._resolve_learner(self.estimator)
        check_learner_task(learner, self._task)
        return learner
