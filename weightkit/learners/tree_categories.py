"""The categorical columns of trees: which they are, their codes, and whether small categories matter."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from weightkit.core import DataError, Features, Floats, Indices, SchemeError

_LARGEST_PLAIN_CODE = 1000
_FEW_ROWS = 20  # LightGBM wants ten rows of a category in the leaf to be split, which holds a part of them.
_STANDARD_ERRORS = 3.0
_LEAST_SHARE = 0.05  # Of the gradients' sum of squares.


def categorical_columns(chosen: Any, fitted: Any) -> Indices:
    """Return the positions that a mask, positions or names pick among the columns that `fitted` has seen."""
    picks = np.atleast_1d([] if chosen is None else chosen).tolist()
    n_columns = fitted.n_features_in_
    if picks and all(isinstance(pick, bool) for pick in picks):
        if len(picks) != n_columns:
            raise SchemeError(
                f"As a mask, categorical_features needs a value for each of the {n_columns} columns; "
                f"got {len(picks)}."
            )
        return np.flatnonzero(picks)
    positions: dict[Any, int] = {index: index % n_columns for index in range(-n_columns, n_columns)}
    positions |= {name: index for index, name in enumerate(getattr(fitted, "feature_names_in_", []))}
    if unknown := [pick for pick in picks if pick not in positions]:
        raise SchemeError(
            f"categorical_features holds {unknown[0]!r}, which is none of X's {n_columns} columns. "
            "Give positions, a mask, or the names of a frame's columns."
        )
    return np.unique([positions[pick] for pick in picks]).astype(np.intp)


def column_of(X: Features, column: int) -> Floats:
    """Return one column of a dense or sparse X."""
    if sparse.issparse(X):
        return np.asarray(X[:, [column]].toarray().ravel())
    return np.asarray(X[:, column])


def large_codes(X: Features, categorical: Indices) -> dict[int, Floats]:
    """Check the categories' codes, and return the sorted codes of each column that must be `renumbered`.

    LightGBM stores a split as one bit for each number up to the largest code.
    """
    found = {}
    for column in categorical.tolist():
        codes = np.unique(column_of(X, column))
        if len(wrong := codes[(codes % 1 > 0) | (codes < -1)]):
            raise DataError(
                f"A column among categorical_features holds {wrong[0]:g}, which is no code. Number its "
                "categories from 0, with NaN or -1 for a blank, or give it the dtype 'category' in a frame."
            )
        if (codes > max(_LARGEST_PLAIN_CODE, len(codes))).any():
            found[column] = np.union1d(codes[codes > 0], [0.0])  # A sparse X needs 0 to stay 0.
    return found


def renumbered(X: Features, codes_by_column: dict[int, Floats]) -> Features:
    """Return X with each of these codes replaced by its position. Any other code becomes a blank."""
    if not codes_by_column:
        return X
    X = X.copy()
    for column, codes in codes_by_column.items():
        if sparse.issparse(X):
            values, cells = X.data, X.indices == column
        else:
            values, cells = X[:, column], slice(None)
        positions = codes.searchsorted(values[cells])
        is_known = codes.take(positions, mode="clip") == values[cells]
        values[cells] = np.where(is_known, positions, np.nan)
    return X


class SmallCategories(NamedTuple):
    """The rows that lie in one column's small categories, and the code of each."""

    rows: Indices
    codes: Indices


def small_categories(X: Features, rows: Indices | None, categorical: Indices) -> list[SmallCategories]:
    """Return those of each column that has any, among these `rows` of X (None for all)."""
    found = []
    for column in categorical.tolist():
        values = column_of(X, column)
        if rows is not None:
            values = values[rows]
        known = np.flatnonzero(values >= 0)
        codes = values[known].astype(np.intp)
        is_small = np.bincount(codes)[codes] < _FEW_ROWS
        if is_small.any():
            found.append(SmallCategories(known[is_small], codes[is_small]))
    return found


def categories_matter(small: SmallCategories, gradients: Floats) -> bool:
    """Return whether the gradients of rows that share a category agree, beyond chance and enough to count.

    This is the score test of a random effect: the sum of ``g_i·g_j`` over such pairs, against its deviation.
    """
    n_others = np.maximum(np.bincount(small.codes) - 1, 1)
    agreement = variance = explained = 0.0
    for values in gradients[small.rows].T:
        sums, squares, fourth_powers = (np.bincount(small.codes, values**power) for power in (1, 2, 4))
        agreement += (sums**2 - squares).sum()
        explained += ((sums**2 - squares) / n_others).sum()
        variance += 2 * (squares**2 - fourth_powers).sum()
    # The outputs of several classes are not independent, so each is counted as a copy of the others.
    deviation = np.sqrt(max(variance, 0.0) * gradients.shape[1])
    return bool(agreement > _STANDARD_ERRORS * deviation and explained > _LEAST_SHARE * (gradients**2).sum())
