"""What every weightkit estimator shares: its learner, its input checks and its tags."""

from collections.abc import Hashable
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_array, get_tags
from sklearn.utils.validation import check_is_fitted, validate_data

from weightkit import learners
from weightkit.core import Features, Floats, Labels, Learner, Mask, Sample, SchemeError, Task
from weightkit.core.seeds import RandomState
from weightkit.registry import default_registry
from weightkit.scheme import Scheme
from weightkit.utils.validation import read_sample, sliceable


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
    if isinstance(learner, type) or not all(
        hasattr(learner, name) for name in ("fit", "predict", "get_params")
    ):
        raise SchemeError(
            "estimator must be an instance with fit, predict and get_params, or a registered name; "
            f"got {estimator!r:.80}."
        )
    return learner


def check_learner_task(learner: Learner, task: Task) -> None:
    """Refuse a classifier for numbers, or a regressor for classes."""
    kind = get_tags(learner).estimator_type if isinstance(learner, BaseEstimator) else None
    if kind == ("regressor" if task == "classification" else "classifier"):
        default = type(resolve_learner(None, task)).__name__
        raise SchemeError(
            f"{type(learner).__name__} is a {kind}, which does not suit {task}. Try learners.{default}()."
        )


class TransferEstimator(BaseEstimator):
    """An estimator that takes `sample_domain` and hands X to a base learner as it came."""

    __metadata_request__fit: ClassVar[dict[str, bool]] = {"sample_domain": True}
    _task: ClassVar[Task]

    estimator: Learner | str | None
    target_domain: Hashable
    random_state: RandomState

    def set_params(self, **params: Any) -> Self:
        """Set parameters. ``estimator__C`` also reaches the default learner, or one given by name."""
        if any(key.startswith("estimator__") for key in params):
            params["estimator"] = resolve_learner(params.get("estimator", self.estimator), self._task)
        super().set_params(**params)
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        learner = resolve_learner(self.estimator, self._task) if self.estimator is None else self.estimator
        if isinstance(learner, BaseEstimator):
            accepted = get_tags(learner).input_tags
            for name in ("sparse", "allow_nan", "string", "categorical", "positive_only"):
                setattr(tags.input_tags, name, getattr(accepted, name))
        return tags

    def _combine(self, X: Features) -> Floats:
        """Return class probabilities, or in a regression the predicted numbers."""
        raise NotImplementedError

    def _read(self, X: Any, y: Any, sample_weight: Any, sample_domain: Any) -> tuple[Learner, Sample, Mask]:
        learner = resolve_learner(self.estimator, self._task)
        check_learner_task(learner, self._task)
        sample, present = read_sample(
            X, y, sample_weight, sample_domain, task=self._task, target_domain=self.target_domain
        )
        return learner, sample, present

    def _remember_inputs(self, sample: Sample) -> None:
        """Called once a fit has succeeded, so that a failed one leaves the earlier model whole."""
        self.__dict__.pop("n_features_in_", None)
        validate_data(self, sample.X, skip_check_array=True)
        if sample.classes is not None:
            self.classes_ = sample.classes

    def _checked(self, X: Any) -> Features:
        check_is_fitted(self)
        X = sliceable(X)
        if hasattr(self, "n_features_in_") and getattr(X, "ndim", 2) == 1:
            check_array(X, dtype=None)  # Raises scikit-learn's advice on reshaping.
        return validate_data(self, X, reset=False, skip_check_array=True)


class TransferClassifier(ClassifierMixin, TransferEstimator):
    """The three outputs of a classifier, all from one set of probabilities so that they agree."""

    _task = "classification"

    def predict(self, X: Any) -> Labels:
        """Return the likeliest class of each row, shape (n_rows,)."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[likeliest])

    def predict_proba(self, X: Any) -> Floats:
        """Return each class's probability, shape (n_rows, n_classes). Under a hard vote it is its share."""
        return self._combine(self._checked(X))

    def decision_function(self, X: Any) -> Floats:
        """Return ``p(second class) − p(first class)``; with more than two classes, the probabilities."""
        return as_decision(self.predict_proba(X))


class TransferRegressor(RegressorMixin, TransferEstimator):
    """The output of a regressor."""

    _task = "regression"

    def predict(self, X: Any) -> Floats:
        """Return the predicted number for each row, shape (n_rows,)."""
        return self._combine(self._checked(X))


def as_decision(probabilities: Floats) -> Floats:
    """Turn class probabilities into scikit-learn's shape for decision scores."""
    return probabilities[:, 1] - probabilities[:, 0] if probabilities.shape[1] == 2 else probabilities
