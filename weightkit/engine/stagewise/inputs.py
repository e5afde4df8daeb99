"""What the learner of a stagewise sum sees: the encoded columns, and each row's domain."""

from typing import Any

import attrs
import numpy as np
from scipy import sparse

from weightkit.core import Domains, Features
from weightkit.core.arrays import count_rows

_MOST_MARKED_SOURCES = 20
_MANY_ROWS = 2**18


@attrs.frozen(eq=False)
class Inputs:
    """Encodes X, and appends columns that mark the sources: all of them together, then the largest singly.

    These marks are all 0 for a target row.

    Attributes
    ----------
    encoder : fitted TableEncoder or None
        None hands a frame to the learner as it came.
    n_marks : int
        0 if there was no source to tell the target from.
    """

    encoder: Any
    n_marks: int

    @classmethod
    def of(cls, encoder: Any, domains: Domains) -> "Inputs":
        """Return the inputs for training rows of these domains."""
        n_sources = len(domains.source_names)
        return cls(encoder, n_sources if n_sources < 2 else 1 + min(n_sources, _MOST_MARKED_SOURCES))

    def __call__(self, X: Features, domains: Domains | None = None, *, binned: bool = False) -> Features:
        """Return the learner's features. Without `domains`, every row is taken for the target.

        `binned` says that the learner bins its columns, so a large X may be copied in single precision.
        """
        if self.encoder is not None:
            X = self.encoder.encode(X)
        if not self.n_marks:
            return X
        marks = np.zeros((count_rows(X), self.n_marks), dtype=bool)
        if domains is not None:
            marks[:, 0] = ~domains.is_target
            largest = np.argsort(-np.bincount(domains.codes[marks[:, 0]]), kind="stable")[: self.n_marks - 1]
            marks[:, 1:] = domains.codes[:, np.newaxis] == np.sort(largest)
        if self.encoder is None:
            columns = {f"__source_{position}": mark * 1.0 for position, mark in enumerate(marks.T)}
            return X.assign(**columns) if hasattr(X, "assign") else X.with_columns(**columns)
        if sparse.issparse(X):
            return sparse.hstack([X, marks * 1.0], format="csr")
        is_single = binned and len(X) > _MANY_ROWS and _suits_single_precision(X)
        return np.concatenate([X, marks], axis=1, dtype="f4" if is_single else np.result_type(X, np.float32))


def _suits_single_precision(X: Features) -> bool:
    """Return whether no value overflows, and a sample of the rows keeps 99% of its distinct values."""
    if max(np.fmax.reduce(X, axis=None), -np.fmin.reduce(X, axis=None)) > np.finfo(np.float32).max.item():
        return False
    columns = X[:: len(X) // 4096 + 1].T
    return all(len(np.unique(each.astype(np.float32))) >= 0.99 * len(np.unique(each)) for each in columns)
