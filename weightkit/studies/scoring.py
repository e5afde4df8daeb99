"""Scoring a model on the test rows, and again with each group of them left out, for any scorer."""

import math
import warnings
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeAlias

import numpy as np
from sklearn import config_context
from sklearn.metrics import get_scorer, get_scorer_names

from weightkit.core import DataError, Features, Indices, Labels, Learner, SchemeError, Task, take_rows
from weightkit.core.errors import choices
from weightkit.studies.records import LARGEST_NUMBER
from weightkit.studies.splits import Split

Scoring: TypeAlias = str | Callable[[Learner, Features, Labels], float]

_OUTPUTS = ("predict", "predict_proba", "predict_log_proba", "decision_function")

# scikit-learn's checks on twenty subsets cost more than a small fit, so the commonest scorers skip them.
_QUICK: dict[Scoring, Callable[[Labels, Labels], Any]] = {
    "accuracy": lambda y, predicted: np.mean(y == predicted),
    "r2": lambda y, predicted: 1 - np.mean((y - predicted) ** 2) / np.var(y),
    "neg_mean_squared_error": lambda y, predicted: -np.mean((y - predicted) ** 2),
    "neg_root_mean_squared_error": lambda y, predicted: -np.sqrt(np.mean((y - predicted) ** 2)),
}


def read_scoring(scoring: Any, task: Task) -> tuple[Scoring, str]:
    """Return the checked scorer and its name."""
    if scoring is None:
        scoring = "accuracy" if task == "classification" else "r2"
    if isinstance(scoring, str):
        if scoring not in get_scorer_names():
            raise SchemeError(f"There is no scorer {scoring!r}. {choices(scoring, get_scorer_names())}")
        return scoring, scoring
    is_metric = getattr(scoring, "__module__", "").startswith("sklearn.metrics") and hasattr(
        scoring, "__name__"
    )
    if not callable(scoring) or is_metric:
        raise SchemeError(
            f"scoring must be one scorer: a name, make_scorer(metric), or a function of (model, X, y); "
            f"got {scoring!r:.80}."
        )
    return scoring, getattr(scoring, "__name__", "score")


def score(model: Learner, scoring: Scoring, split: Split, n_groups: int) -> tuple[float, tuple[float, ...]]:
    """Return the score on all the test rows, and the score without each group of them."""
    test, scorer = split.test, get_scorer(scoring)
    replay = _Replay(model, test.X)
    whole = float(scorer(replay, test.X, test.y))
    if not abs(whole) <= LARGEST_NUMBER:
        raise DataError(f"The score is {whole}. Leave more target rows to test on, or choose another scorer.")

    def without(group: int) -> float:
        rows = np.flatnonzero(split.test_groups != group)
        if len(rows) in (0, len(test.y)):
            return whole
        if isinstance(scoring, str) and scoring in _QUICK:
            return float(_QUICK[scoring](test.y[rows], replay.output("predict").ravel()[rows]))
        try:
            return float(scorer(replay, replay.narrow(rows), test.y[rows]))
        except ValueError:
            return math.nan

    with config_context(skip_parameter_validation=True), np.errstate(all="ignore"):
        left_out = [without(group) for group in range(n_groups)]
    usable = np.abs(left_out) <= LARGEST_NUMBER
    if not usable.all():
        warnings.warn(
            "The score hangs on very few test rows, so the intervals may be too narrow.", stacklevel=1
        )
    return whole, tuple(np.where(usable, left_out, whole).tolist())


class _Replay:
    """Stands in for a fitted model, and predicts the test rows once however often they are scored."""

    def __init__(self, model: Learner, X: Features) -> None:
        self._model, self._X = model, X
        self._outputs: dict[str, Labels] = {}
        self._subset: tuple[Features, Indices | slice] = X, slice(None)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return type(self._model)

    def output(self, method: str) -> Labels:
        if method not in self._outputs:
            self._outputs[method] = np.asarray(getattr(self._model, method)(self._X))
        return self._outputs[method]

    def narrow(self, rows: Indices) -> Features:
        """Return these test rows, and know them when a scorer hands them back."""
        self._subset = take_rows(self._X, rows), rows
        return self._subset[0]

    def __getitem__(self, step: Any) -> Any:
        return self._model[step]

    def __getattr__(self, name: str) -> Any:
        attribute = getattr(self._model, name)
        if name not in _OUTPUTS:
            return attribute

        @wraps(attribute)
        def replayed(X: Features, **options: Any) -> Any:
            known, rows = self._subset
            return self.output(name)[rows].copy() if X is known and not options else attribute(X, **options)

        return replayed
