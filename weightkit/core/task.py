"""Telling classes from amounts, where the user has not said which the labels are."""

from typing import Any

import numpy as np
import pandas as pd

from weightkit.core.sample import Task

_FEW_CLASSES = 10
_MOST_UNORDERED_CODES = 20
_MOST_CODES = 100
_MOST_POSSIBLE_CLASSES = 200
_MIN_ROWS_PER_CLASS = 5
_MIN_ROWS_PER_CODE = 10  # With fewer, it does not show whether the counts thin out.


def guess_task(y: Any, *, if_whole: Task | None = None) -> Task:
    """Return the task that the labels suggest: a classification for names, and a regression for fractions.

    Whole numbers could be either, however they are stored, and give `if_whole` if that is set. Otherwise
    they are classes if there are at most 10 different ones, or if they look like the codes of classes.
    """
    if isinstance(getattr(y, "dtype", None), pd.CategoricalDtype):
        return "classification"
    labels = _as_series(y)
    if labels.dtype.kind not in "iuf":
        return "classification"
    if (labels % 1 != 0).any():
        return "regression"
    if if_whole is not None:
        return if_whole
    counts = labels.value_counts().sort_index()
    if len(counts) <= _FEW_CLASSES or _look_like_codes(counts):
        return "classification"
    return "regression"


def task_by_dtype(y: Any) -> Task:
    """Return what whole numbers mean in a training loop: integers are classes, and so are two floats."""
    labels = _as_series(y)
    if labels.dtype.kind == "f" and labels.nunique() > 2:
        return "regression"
    return "classification"


def doubt_about_task(y: Any, guess: Task) -> str | None:
    """Return a message if the labels are whole numbers that could as well be read the other way."""
    labels = _as_series(y)
    is_declared = isinstance(getattr(y, "dtype", None), pd.CategoricalDtype)
    if is_declared or labels.dtype.kind not in "iuf" or (labels % 1 != 0).any():
        return None
    count = labels.nunique()
    if not _FEW_CLASSES < count <= min(_MOST_POSSIBLE_CLASSES, len(labels) / _MIN_ROWS_PER_CLASS):
        return None
    reading, other = "amounts", "classification"
    if guess == "classification":
        reading, other = "classes", "regression"
    return (
        f"The labels are {count} different whole numbers, and are read as {reading}. "
        f"Pass task={guess!r} if that is right, and task={other!r} if not."
    )


def _as_series(y: Any) -> pd.Series:
    return pd.Series(np.ravel(y)).dropna().infer_objects()


def _look_like_codes(counts: pd.Series) -> bool:
    """Tell the codes of classes from counts and scores, which thin out towards an end of their range."""
    n_values = len(counts)
    if n_values > _MOST_CODES or counts.mean() < _MIN_ROWS_PER_CODE:
        return False
    is_numbered = counts.index[0] in (0, 1) and counts.index[-1] <= 1.1 * n_values
    if n_values > _MOST_UNORDERED_CODES and not is_numbered:
        return False
    n_at_end = n_values // 5
    thinner_end = min(counts.iloc[:n_at_end].mean(), counts.iloc[-n_at_end:].mean())
    return bool(thinner_end > counts.mean() / 4)
