"""Telling any learner each row's domain."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.utils import get_tags

from weightkit.core import Floats, Labels, Learner
from weightkit.migrations import VersionedState

_MAX_DOMAINS = 30


class DomainColumns(VersionedState, BaseEstimator):
    """Appends a 0/1 column for the target and for each of the largest sources to a dense X.

    It predicts for the target. If it saw no target row, it averages its predictions for the `n_averaged`
    largest sources, or with 0 predicts at the columns' means.
    """

    def __init__(self, estimator: Learner, n_averaged: int = 0) -> None:
        self.estimator = estimator
        self.n_averaged = n_averaged

    def fit(self, X: Floats, y: Labels, sample_weight: Any = None, sample_domain: Any = None) -> Self:
        """Fit a clone of the estimator. Negative values of `sample_domain` mark the target."""
        codes = np.maximum(sample_domain, -1)
        domains, counts = np.unique(codes, return_counts=True)
        domains = domains[np.lexsort((-counts, domains >= 0))][:_MAX_DOMAINS]
        columns = np.asarray(codes[:, np.newaxis] == domains, dtype=np.float64)
        n_averaged = 1 if domains[0] < 0 else self.n_averaged
        self.settings_ = np.eye(len(domains))[:n_averaged] if n_averaged else columns.mean(0, keepdims=True)
        self.estimator_ = clone(self.estimator).fit(np.hstack([X, columns]), y, sample_weight=sample_weight)
        if hasattr(self.estimator_, "classes_"):
            self.classes_ = self.estimator_.classes_
        return self

    def predict(self, X: Floats) -> Labels:
        """Return the predicted numbers or classes."""
        if hasattr(self, "classes_"):
            return np.asarray(self.classes_[self.predict_proba(X).argmax(axis=1)])
        return self._average(self.estimator_.predict, X)

    def predict_proba(self, X: Floats) -> Floats:
        """Return a classifier's probabilities."""
        return self._average(self.estimator_.predict_proba, X)

    def __sklearn_tags__(self) -> Any:
        return get_tags(self.estimator)

    def _average(self, method: Any, X: Floats) -> Floats:
        outputs = [method(np.hstack([X, np.tile(setting, (len(X), 1))])) for setting in self.settings_]
        return np.asarray(np.mean(outputs, axis=0))
