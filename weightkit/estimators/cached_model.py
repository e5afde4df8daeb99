"""A stand-in for a fitted model, so that scoring many subsets of the test rows predicts them once."""

from functools import wraps
from typing import Any

import numpy as np

from weightkit.core import Features, Indices, Labels, Learner
from weightkit.core.arrays import take_rows

_CACHED_METHODS = ("predict", "predict_proba", "predict_log_proba", "decision_function")


class CachedModel:
    """A fitted model that keeps its outputs on the test rows `X`. Everything else is the model's own."""

    def __init__(self, model: Learner, X: Features) -> None:
        self._model = model
        self._X = X
        self._last_subset = X
        self._last_rows: Indices | slice = slice(None)
        self.cached_outputs: dict[str, Labels] = {}

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """The model's class, since a user's scorer may ask `isinstance`."""
        return type(self._model)

    def test_output(self, method: str) -> Labels:
        """Return what one of the model's methods gives on all the test rows."""
        if method not in self.cached_outputs:
            self.cached_outputs[method] = np.asarray(getattr(self._model, method)(self._X))
        return self.cached_outputs[method]

    def test_rows(self, rows: Indices | slice) -> Features:
        """Return these test rows, and recognise them when a scorer hands them back. A slice means all."""
        if isinstance(rows, slice):
            self._last_subset = self._X
        else:
            self._last_subset = take_rows(self._X, rows)
        self._last_rows = rows
        return self._last_subset

    def __getitem__(self, step: Any) -> Any:
        return self._model[step]

    def __getattr__(self, name: str) -> Any:
        attribute = getattr(self._model, name)
        if name not in _CACHED_METHODS:
            return attribute

        @wraps(attribute)  # scikit-learn's scorers go by the method's name.
        def cached(X: Features, **options: Any) -> Any:
            if X is not self._last_subset or options:
                return attribute(X, **options)
            return self.test_output(name)[self._last_rows].copy()  # The scorer may write to it.

        return cached
