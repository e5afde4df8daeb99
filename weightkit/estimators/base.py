"""The base classes of transfer estimators: they check the arguments, and leave the method to a subclass."""

import warnings
from collections.abc import Iterable
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted

from weightkit.core import Features, Floats, Labels, Sample, Task, TransferWarning
from weightkit.core.validation import check_columns, read_sample, sliceable
from weightkit.estimators.fit_warnings import data_warnings, warn_if_source_was_missed
from weightkit.migrations import VersionedState


class TransferEstimator(VersionedState, BaseEstimator):
    """Base class for an estimator that learns from source and target rows.

    A subclass writes `fit_sample`, and receives the arguments of `fit` checked and resolved. If it has a
    `target_domain` parameter, that names the target. Add scikit-learn's `ClassifierMixin` or
    `RegressorMixin` and write `predict`, or start from `TransferClassifier` or `TransferRegressor`.

    Examples
    --------
    >>> from sklearn.base import RegressorMixin
    >>> class TargetMean(RegressorMixin, TransferEstimator):
    ...     def fit_sample(self, sample):
    ...         target = sample.rows("target")
    ...         self.mean_ = np.average(sample.y[target], weights=sample.mass[target])
    ...
    ...     def predict(self, X):
    ...         return np.full(len(self.check_features(X)), self.mean_)
    >>> TargetMean().fit([[0], [1], [2]], [9, 1, 3], sample_domain=[0, -1, -1]).predict([[5]])
    array([2.])
    """

    __metadata_request__fit: ClassVar[dict[str, bool]] = {
        "sample_domain": True,
        "groups": True,
        "time": True,
        "side": True,
    }

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        sample_domain: Any = None,
        groups: Any = None,
        *,
        time: Any = None,
        side: Any = None,
    ) -> Self:
        """Fit on source and target rows together.

        Parameters
        ----------
        X : array, sparse matrix, data frame or list, with n_rows rows
        y : array-like of shape (n_rows,)
        sample_weight : array-like of shape (n_rows,), optional
            A row of weight 3 behaves as three rows, so the scale matters: keep the mean near 1.
        sample_domain : array-like of shape (n_rows,), optional
            Negative integers, or `target_domain`, or the name ``"target"``, mark the target rows. Each
            other value is one source. Without it, every row is a target row.
        groups : array-like of shape (n_rows,), optional
            Rows of one group, such as one patient's visits, are held out together.
        time : array-like of shape (n_rows,), optional
            Numbers or dates. Held-out target rows are then predicted from earlier target rows alone.
        side : mapping or data frame, optional
            Named columns for rules alone, with one value of any type per row. They are no features, and
            are not needed to predict. Only ``item`` and ``picked`` change the folds.

        Returns
        -------
        self
        """
        target_domain = getattr(self, "target_domain", None)
        sample, _ = read_sample(
            X,
            y,
            sample_weight,
            sample_domain,
            groups,
            time=time,
            side=side,
            task=self._task,
            target_domain=target_domain,
            known_classes=self._known_classes(),
        )
        messages = list(self.fit_sample(sample) or ())
        # Only now, so that a failed fit leaves the earlier model whole.
        self._remember_inputs(sample)
        warn_if_source_was_missed(sample)
        for message in dict.fromkeys([*data_warnings(sample), *messages]):
            warnings.warn(message, TransferWarning, stacklevel=2)
        return self

    def fit_sample(self, sample: Sample) -> Iterable[str] | None:
        """Fit on the checked rows and set the fitted attributes, but for ``classes_`` and the feature names.

        Returns
        -------
        iterable of str, or None
            Reasons not to trust the result. `fit` issues each as a `TransferWarning`.
        """
        raise NotImplementedError(f"{type(self).__name__} must define fit_sample(sample), or fit itself.")

    def check_features(self, X: Any) -> Features:
        """Return `X` for a prediction, once the model is known to be fitted and the columns to match."""
        check_is_fitted(self)
        X = sliceable(X)
        if hasattr(self, "n_features_in_") and getattr(X, "ndim", 2) == 1:
            check_array(X, dtype=None)  # Raises scikit-learn's advice on reshaping.
        check_columns(self, X, reset=False)
        return X

    @property
    def _task(self) -> Task:
        # The tags of a subclass may depend on the task, so the mixins are asked first.
        if isinstance(self, RegressorMixin):
            return "regression"
        return "classification" if isinstance(self, ClassifierMixin) or is_classifier(self) else "regression"

    def _known_classes(self) -> Labels | None:
        """Return the classes that count even if `y` lacks them, such as those of a fitted source model."""
        return None

    def _remember_inputs(self, sample: Sample) -> None:
        self.__dict__.pop("n_features_in_", None)
        check_columns(self, sample.X, reset=True)
        if sample.classes is not None:
            self.classes_ = sample.classes

    def _combine(self, X: Features) -> Floats:
        """Return class probabilities, or a regression's predictions, for a checked `X`."""
        method = "predict_proba" if self._task == "classification" else "predict"
        raise NotImplementedError(f"{type(self).__name__} must define {method}(X).")


class TransferClassifier(ClassifierMixin, TransferEstimator):
    """Base class for a transfer classifier. A subclass writes `fit_sample` and `predict_proba`.

    `predict` and `decision_function` follow from the probabilities, so that the three agree.
    """

    def predict(self, X: Any) -> Labels:
        """Return the likeliest class of each row, shape (n_rows,)."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[likeliest])

    def predict_proba(self, X: Any) -> Floats:
        """Return each class's probability, shape (n_rows, n_classes)."""
        return np.asarray(self._combine(self.check_features(X)))

    def decision_function(self, X: Any) -> Floats:
        """Return ``p(second class) − p(first class)``; with more than two classes, the probabilities."""
        return as_decision(self.predict_proba(X))


class TransferRegressor(RegressorMixin, TransferEstimator):
    """Base class for a transfer regressor. A subclass writes `fit_sample` and `predict`."""

    def predict(self, X: Any) -> Floats:
        """Return the prediction for each row, shape (n_rows,)."""
        return np.asarray(self._combine(self.check_features(X)))


def as_decision(probabilities: Floats) -> Floats:
    """Turn class probabilities into scikit-learn's shape for decision scores."""
    return probabilities[:, 1] - probabilities[:, 0] if probabilities.shape[1] == 2 else probabilities
