"""Array types, and row access for every container that a learner may take."""

import hashlib
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.intp]
Mask: TypeAlias = NDArray[np.bool_]
Labels: TypeAlias = NDArray[Any]
"""Class labels, or the target values of a regression."""
Features: TypeAlias = Any
"""An array, a sparse matrix, a data frame or a list: whatever the learner takes."""
Learner: TypeAlias = Any
"""A scikit-learn-style estimator."""


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    """Return `array` if it cannot be written to, or else such a view of it."""
    if not array.flags.writeable:
        return array  # The engine tells by identity that weights have not moved.
    view = array.view()
    view.setflags(write=False)
    return view


def count_rows(X: Features) -> int:
    """Return the number of rows of `X`."""
    return int(X.shape[0]) if hasattr(X, "shape") else len(X)


def take_rows(X: Features, rows: Indices) -> Features:
    """Return the given rows of `X`, in the same kind of container."""
    if hasattr(X, "iloc"):
        return X.iloc[rows]
    if isinstance(X, list | tuple):
        return [X[row] for row in rows]
    return X.take(rows) if hasattr(X, "take") and not isinstance(X, np.ndarray) else X[rows]


def has_blanks(X: Features) -> Mask:
    """Return whether each numeric column holds a NaN or an infinity, with no temporary of the size of X."""
    if sparse.issparse(X):
        rows = X.tocsr()
        return np.bincount(rows.indices[~np.isfinite(rows.data)], minlength=X.shape[1]) > 0
    return np.asarray(~(np.isfinite(X.min(axis=0)) & np.isfinite(X.max(axis=0))))


def digest(*arrays: NDArray[Any]) -> bytes:
    """Fingerprint numeric arrays, for use as a cache key or a seed."""
    fingerprint = hashlib.sha256()
    for array in arrays:
        fingerprint.update(np.ascontiguousarray(array).data)
    return fingerprint.digest()
