"""The features that Python hands an audit."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from weightkit.core import Features, Indices
from weightkit.reporting.wording import listed
from weightkit.tables.checks.non_features import describe_left_out, non_features
from weightkit.tables.values.columns import distinct_cells, split_columns

_MOST_COLUMNS_OF_AN_ANSWER = 3
_MOST_ANSWERS = 10


def as_table(X: Features) -> Features:
    """Return a frame or a matrix. A list of texts or of numbers becomes a frame of one column."""
    if isinstance(X, list | tuple):
        X = np.array(X, dtype=object)
    if len(X.shape) != 1:
        return X
    column = pd.Series(np.asarray(X)).infer_objects()
    return column.to_frame(getattr(X, "name", None) or ("x0" if column.dtype.kind in "biuf" else "text"))


def without_non_features(X: Features, labels: Sequence[pd.Series], notes: list[str]) -> Features:
    """Return X without an audit's output, copies of the `labels` and row numbers, and note which."""
    frame = _as_frame(X)
    if frame is None or not (left_out := non_features(frame, labels)):
        return X
    notes.append(describe_left_out(frame.columns.tolist(), left_out))
    kept = [position for position in range(frame.shape[1]) if position not in left_out]
    if not kept:  # The annotators and the item's other answers may still say something.
        return pd.DataFrame({"constant": 0.0}, index=frame.index)
    if isinstance(X, np.ndarray):
        return X[:, kept]
    return frame.iloc[:, kept]


def note_on_items(X: Features, groups: Indices, annotator: Any, checks: pd.Series) -> str | None:
    """Return a note if the groups look like several answers for one item, but for a few columns."""
    sizes = np.bincount(groups)[groups]
    frame = _as_frame(X)
    if frame is None or np.mean(sizes > 1) < 0.5:
        return None
    if (checks.groupby(groups).nunique() > 1).any():  # One thing has one true label.
        return None
    same, differing = [], []
    for name, column in frame.items():
        codes = pd.Series(distinct_cells(column)[0])
        share_differing = np.mean((codes.groupby(groups).transform("nunique") > 1)[sizes > 1])
        if share_differing > 0.1:
            differing.append(repr(name))
        elif codes.nunique() > 1:
            same.append(name)
        if len(differing) > _MOST_COLUMNS_OF_AN_ANSWER:
            return None
    if annotator is None:
        # The rows of a patient or a shop also share some columns, but fewer.
        are_items = len(same) > len(differing) and np.median(sizes) <= _MOST_ANSWERS
    else:
        answers_again = pd.DataFrame({"group": groups, "annotator": annotator}).duplicated()
        are_items = len(same) >= len(differing) and answers_again.mean() < 0.1
    if not differing or not are_items:
        return None
    return (
        f"The rows of a group are equal but for {listed(differing)}, so they count as different things, with "
        "no vote among them. If they are answers for one thing, pass the groups as item= (--item)."
    )


def _as_frame(X: Features) -> pd.DataFrame | None:
    if isinstance(X, pd.DataFrame):
        return X
    if sparse.issparse(X) or len(X.shape) != 2 or not X.shape[1]:
        return None
    if hasattr(X, "columns"):
        return pd.concat(split_columns(X), axis="columns")
    return pd.DataFrame(np.asarray(X), copy=False)
