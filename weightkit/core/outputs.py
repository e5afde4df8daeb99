"""Reading any model's outputs safely, and the members' outputs as a combiner sees them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeAlias

import numpy as np
from scipy.special import softmax
from sklearn.pipeline import Pipeline

from weightkit.core.arrays import Features, Floats, Indices, Labels, Learner

Reader: TypeAlias = Callable[[Sequence[int]], Iterable[Labels]]
"""Gives one output for each member whose position it is handed."""

_RESPECT_INPUT = ("weightkit", "sklearn", "lightgbm", "xgboost", "catboost")
"""The libraries whose estimators write to X only if a ``copy`` parameter is False."""
_CHEAP_TO_COPY = 100_000


def output_of(model: Learner, X: Features, method: str, fitted_on: str | None = None) -> Labels:
    """Return what one of the model's methods gives on `X`, as an array. `fitted_on` describes its rows."""
    try:
        return np.asarray(getattr(model, method)(safe_input(model, X)))
    except ValueError as error:
        if fitted_on:
            add_to_message(error, f"This learner was fitted on {fitted_on}, and then asked about other rows.")
        if "unknown categor" in str(error).lower():
            add_to_message(
                error,
                "A learner that is fitted on one domain or one fold does not see every category. Set its "
                "encoder's handle_unknown, as in OneHotEncoder(handle_unknown='ignore'), or encode X first.",
            )
        raise


def leaves_of(model: Learner, X: Features) -> Indices | None:
    """Return each row's leaf in each of the model's trees, shape (n_rows, n_trees); None if it has none."""
    if isinstance(model, Pipeline):
        return leaves_of(model[-1], model[:-1].transform(safe_input(model, X)) if len(model) > 1 else X)
    if not hasattr(model, "apply"):
        return None
    leaves = output_of(model, X, "apply")
    return leaves.reshape(len(leaves), -1).astype(np.intp)


def add_to_message(error: Exception, text: str) -> None:
    """Add to the message of a learner's error, and keep its type."""
    if text in str(error):
        return
    if error.args == (str(error),):
        error.args = (f"{error}\n{text}",)
    else:
        error.add_note(text)


def safe_input(model: Learner, X: Features) -> Features:
    """Return `X`, or a copy of it if the model might write to it."""
    if type(model).__module__.startswith("weightkit.learners") or not hasattr(X, "copy"):
        return X
    if getattr(X, "size", 0) > _CHEAP_TO_COPY and not _might_write(model):
        return X
    # A read-only view is no protection, since scikit-learn makes such a view writeable.
    return X.copy(order="K") if isinstance(X, np.ndarray) else X.copy()


def _might_write(model: Learner) -> bool:
    if not hasattr(model, "get_params"):
        return True
    params = model.get_params()
    parts = [model, *(value for value in params.values() if hasattr(value, "fit"))]
    return any(type(part).__module__.partition(".")[0] not in _RESPECT_INPUT for part in parts) or any(
        callable(value) or (value is False and path.rpartition("__")[2].startswith("copy"))
        for path, value in params.items()
    )


def one_hot(labels: Labels, classes: Labels) -> Floats:
    """Return 1 in each row's class and 0 elsewhere, shape (n_rows, n_classes)."""
    return np.asarray(labels[:, np.newaxis] == classes, dtype=np.float64)


def decide(outputs: Floats, classes: Labels | None) -> Labels:
    """Turn outputs into predictions: the likeliest class, or the numbers as they are."""
    if classes is None:
        return outputs
    # Comparing two columns is several times quicker than argmax.
    return classes.take(outputs[:, 1] > outputs[:, 0] if len(classes) == 2 else outputs.argmax(axis=1))


def class_probabilities(model: Learner, output: Callable[[str], Labels], classes: Labels) -> Floats:
    """Return one column of probabilities for each of `classes`, for any classifier.

    `output` runs one of the model's methods. Without `predict_proba`, the decision scores go through a
    softmax; without those, the predicted class gets all the probability.
    """
    if hasattr(model, "predict_proba"):
        return widened(output("predict_proba"), model, classes)
    probabilities = one_hot(output("predict").ravel(), np.asarray(getattr(model, "classes_", classes)))
    if hasattr(model, "decision_function"):
        probabilities = _softened(probabilities, output("decision_function"))
    return widened(probabilities, model, classes)


def widened(probabilities: Floats, model: Learner, classes: Labels) -> Floats:
    """Add a column of zeros for each of `classes` that the model never saw."""
    if probabilities.shape[1] == len(classes):
        return np.asarray(probabilities, dtype=np.float64)
    complete = np.zeros((len(probabilities), len(classes)))
    complete[:, np.searchsorted(classes, model.classes_)] = probabilities
    return complete


def _softened(predicted: Floats, scores: Floats) -> Floats:
    """Return the softmax of decision scores, whose likeliest class is the one-hot `predicted` one."""
    if scores.ndim == 1:
        scores = np.column_stack([np.zeros(len(scores)), scores])
    if scores.shape != predicted.shape:
        return predicted
    soft: Floats = softmax(scores, axis=1)
    # An SVC settles ties between classes in its own way; its prediction must stay the likeliest class.
    overruled = soft.argmax(axis=1) != predicted.argmax(axis=1)
    return np.where(overruled[:, np.newaxis], (soft + 2 * predicted) / 3, soft)


class _RunningMean:
    """A weighted mean that reads only the members whose weight has changed since it was last taken."""

    def __init__(self, read: Reader) -> None:
        self._read = read
        self._weights = np.zeros(0)
        self._total: Floats = np.zeros(())

    def __call__(self, weights: Floats) -> Floats:
        change = weights.copy()
        change[: len(self._weights)] -= self._weights
        if np.count_nonzero(change) >= np.count_nonzero(weights):
            change = weights
            self._total = np.zeros(())
        members = np.flatnonzero(change).tolist()
        for member, output in zip(members, self._read(members), strict=True):
            self._total = self._total + change[member] * output
        self._weights = weights.copy()
        mean: Floats = self._total / weights.sum()
        return mean


class MemberOutputs:
    """The members' outputs on some rows. `say` holds each member's weight; one of weight 0 is never run.

    Attributes
    ----------
    classes : ndarray or None
        The sorted class labels; None in a regression.
    """

    def __init__(self, classes: Labels | None, predictions: Reader, probabilities: Reader) -> None:
        self.classes = classes
        self._predictions = predictions
        self._read: dict[int, Labels] = {}
        self._hard = _RunningMean(self._ballots)
        self._soft = _RunningMean(predictions if classes is None else probabilities)

    def predictions(self, members: Iterable[int]) -> Labels:
        """Return the predictions of the members at these positions, shape (n_members, n_rows)."""
        members = list(members)
        unread = [member for member in members if member not in self._read]
        self._read.update(zip(unread, self._predictions(unread), strict=True))
        return np.array([self._read[member] for member in members])

    def vote_shares(self, say: Floats) -> Floats:
        """Return each class's share of the weighted votes, shape (n_rows, n_classes)."""
        # Rounded so that a tie stays a tie in whatever order the votes were added.
        return np.abs(self._hard(say).round(12))

    def mean(self, say: Floats) -> Floats:
        """Return the weighted mean of the members' class probabilities, or of a regression's predictions."""
        mean = self._soft(say)
        return mean if self.classes is None else mean.clip(0, 1)

    def _ballots(self, members: Sequence[int]) -> Iterator[Floats]:
        assert self.classes is not None
        return (one_hot(labels, self.classes) for labels in self._predictions(members))
