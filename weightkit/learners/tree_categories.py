"""The categorical columns of trees: which they are, their codes, and whether small categories matter."""

from typing import Any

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


def small_categories(X: Features, rows: Indices | None, categorical: Indices) -> list[Any]:
    """Return, for each column that has small categories, a sparse matrix that sums `rows` by them."""
    found = []
    for column in categorical.tolist():
        codes = column_of(X, column)
        if rows is not None:
            codes = codes[rows]
        known = np.flatnonzero(codes >= 0)
        categories = codes[known].astype(np.intp)
        is_small = np.bincount(categories)[categories] < _FEW_ROWS
        if is_small.any():
            cells = categories[is_small], known[is_small]
            shape = categories.max() + 1, len(codes)
            found.append(sparse.csr_array((np.ones(is_small.sum()), cells), shape))
    return found


def categories_matter(by_category: Any, gradients: Floats) -> bool:
    """Return whether the gradients of rows that share a category agree, beyond chance and enough to count.

    This is the score test of a random effect: the sum of ``g_i·g_j`` over such pairs, against its deviation.
    """
    squares = gradients**2
    sums_of_squares = by_category @ squares
    agreements = ((by_category @ gradients) ** 2 - sums_of_squares).sum(axis=1)
    variance = 2 * (sums_of_squares**2 - by_category @ squares**2).sum()
    # The outputs of several classes are not independent, so each is counted as a copy of the others.
    deviation = np.sqrt(max(variance, 0.0) * gradients.shape[1])
    explained = agreements @ (1 / np.maximum(by_category.sum(axis=1) - 1, 1))
    return bool(agreements.sum() > _STANDARD_ERRORS * deviation and explained > _LEAST_SHARE * squares.sum())
