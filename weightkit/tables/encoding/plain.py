"""Arrays of finite numbers, which trees take as they are."""

from typing import Any

import numpy as np

from weightkit.core import Features, Indices, Mask
from weightkit.core.arrays import has_blanks
from weightkit.tables.encoding.encoder import TableEncoder
from weightkit.tables.silence import TableReader, is_silenced, with_silence


def is_plain(X: Features) -> bool:
    """Return whether `X` is a dense array of rows and columns that holds finite numbers alone."""
    is_numeric = type(X) is np.ndarray and X.ndim == 2 and X.size > 0 and X.dtype.kind in "biuf"
    return is_numeric and not has_blanks(X).any()


class PlainNumbers(TableReader):
    """Stands in for a ``TableEncoder("tree")`` of a plain array, which has nothing to learn but its width."""

    def __init__(self, n_columns: int) -> None:
        self.n_features_in_ = n_columns

    @property
    def feature_origins_(self) -> Indices:
        """Each output is the column of X at its own position."""
        return np.arange(self.n_features_in_)

    @property
    def is_categorical_(self) -> Mask:
        """No output holds codes."""
        return np.zeros(self.n_features_in_, dtype=bool)

    def encode(self, X: Features) -> Any:
        """Return a plain array as it is. Any other rows are read and checked as a table of numbers."""
        if is_plain(X) and X.shape[1] == self.n_features_in_:
            return X
        encoder = TableEncoder("tree").fit(np.zeros((1, self.n_features_in_)))
        return with_silence(encoder, is_silenced(self)).encode(X)
