"""Classifiers on rows that lack some classes, and classifiers that want the classes as 0, 1, 2, ..."""

from collections.abc import Callable
from typing import Any

import attrs
import numpy as np
from sklearn.utils.metaestimators import available_if

from weightkit.core.arrays import Features, Floats, Labels, Learner, count_rows

_BY_CLASS = ("class", "prior", "sampling_strategy", "cost")
"""Words in the names of parameters that may hold one value per class."""


@attrs.frozen(eq=False)
class OneClass:
    """Stands in for a classifier whose rows all have one label, which most classifiers refuse."""

    classes_: Labels

    def predict(self, X: Any) -> Labels:
        return np.repeat(self.classes_, count_rows(X))


def _estimator_has(method: str) -> Callable[[Any], bool]:
    return lambda self: hasattr(self.estimator_, method)


@attrs.frozen(eq=False)
class CodedClassifier:
    """A classifier that was fitted on the positions of the labels in `classes_`, and predicts the labels."""

    estimator_: Learner
    classes_: Labels

    def predict(self, X: Features) -> Labels:
        return self.classes_[np.asarray(self.estimator_.predict(X)).astype(np.intp)]

    @available_if(_estimator_has("predict_proba"))  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Features) -> Floats:
        return np.asarray(self.estimator_.predict_proba(X))

    @available_if(_estimator_has("decision_function"))  # type: ignore[untyped-decorator]
    def decision_function(self, X: Features) -> Floats:
        return np.asarray(self.estimator_.decision_function(X))

    @available_if(_estimator_has("apply"))  # type: ignore[untyped-decorator]
    def apply(self, X: Features) -> Labels:
        return np.asarray(self.estimator_.apply(X))


def class_settings(learner: Learner, classes: Labels, kept: Labels, *, coded: bool) -> dict[str, Any]:
    """Return the learner's settings by class, cut down to the classes `kept`; if `coded`, keyed by code."""
    labels = classes.tolist()
    positions = np.searchsorted(classes, kept).tolist()
    new_keys = range(len(kept)) if coded else kept.tolist()
    settings: dict[str, Any] = {}
    for path, value in learner.get_params().items():
        name = path.rpartition("__")[2]
        if not any(word in name for word in _BY_CLASS):
            continue
        if isinstance(value, dict):
            old_keys = labels if value.keys() <= set(labels) else list(range(len(labels)))
            if value.keys() <= set(old_keys):
                pairs = zip(new_keys, (old_keys[position] for position in positions), strict=True)
                settings[path] = {new: value[old] for new, old in pairs if old in value}
        elif isinstance(value, list | tuple | np.ndarray) and len(value) == len(classes):
            narrowed = np.asarray(value)[positions]
            settings[path] = (narrowed / narrowed.sum() if "prior" in name else narrowed).tolist()
    return settings
