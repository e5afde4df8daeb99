"""Encoding a raw table as numbers, for linear models or for trees."""

from typing import Any, Literal, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags, check_array
from sklearn.utils.validation import check_is_fitted

from weightkit.core import DataError, Floats, Mask
from weightkit.core.arrays import has_blanks
from weightkit.core.validation import check_columns
from weightkit.migrations import VersionedState
from weightkit.tables.encoding.column_encoders import (
    CategoryEncoder,
    ColumnEncoder,
    DateEncoder,
    EmptyEncoder,
    NumberEncoder,
    TextEncoder,
)
from weightkit.tables.encoding.frames import infer_column, read_as_fitted
from weightkit.tables.encoding.scaler import Scaler
from weightkit.tables.silence import TableReader, is_silenced, silenced
from weightkit.tables.values.cells import Column
from weightkit.tables.values.columns import refuse_repeated_names, split_columns
from weightkit.tables.values.drift import check_drift
from weightkit.tables.values.messages import Messages


class TableEncoder(TableReader, TransformerMixin, VersionedState, BaseEstimator):
    """Encode a raw table as numbers.

    Takes a pandas or polars frame, an array of any dtype, or a sparse matrix. Each column's type is
    decided in `fit`. A row's output never depends on the other rows being transformed, and the fitted
    encoder holds no training rows. Columns of text are read as a file's are, so they may turn out to be
    numbers or dates. A `TransferWarning` names a column whose reading is in doubt, or whose later values
    are unlike the fitted ones.

    | Column | ``"linear"`` | ``"tree"`` |
    |---|---|---|
    | Numbers, booleans, durations | ``asinh((x - median) / IQR)``, standardised | As they are |
    | Missing or infinite numbers | The median, and an indicator | NaN |
    | Categories | One-hot; the rare and unseen share a column | Codes; NaN if rare, unseen or missing |
    | Dates | Time, and yearly, weekly and daily waves | Time, and calendar fields |
    | Free text | Length, and tf-idf of the commonest words | Length, and components of that tf-idf |

    With ``"linear"``, a column that is neither skewed nor heavy-tailed stays all but straight, and the two
    values of a two-valued column end up 1 apart. Fifty or more continuous columns on one scale, such as an
    embedding or principal components, keep their proportions.

    The output is dense, unless X was sparse in `fit`: then it is neither scaled nor made dense.
    With ``"tree"``, a numeric array without infinities is returned itself, not copied.

    Parameters
    ----------
    kind : {"linear", "tree"}, default="linear"
        The kind of model that the output is for.
    min_frequency : int, default=3
        A category or a word in fewer rows than this is rare.
    max_categories : int, default=250
        All but this many of a column's commonest categories are rare, which bounds the output's width.

    Attributes
    ----------
    feature_origins_ : ndarray of shape (n_outputs,)
        For each output, the position of the column of X that it came from.
    is_categorical_ : ndarray of shape (n_outputs,)
        Whether each output holds ordinal codes. None does with ``"linear"``.
    column_types_ : list of str
        For each column of X: ``"number"``, ``"category"``, ``"date"``, ``"text"`` or ``"empty"``.
    columns_ : tuple of Column
        How each column is read. Empty if X was a numeric array or a sparse matrix.

    Examples
    --------
    >>> import pandas as pd
    >>> X = pd.DataFrame({"age": [30, 41, None, 58], "town": ["Ayr", "Ayr", "Ayr", "Rye"]})
    >>> TableEncoder("tree").fit_transform(X).tolist()
    [[30.0, 0.0], [41.0, 0.0], [nan, 0.0], [58.0, nan]]
    >>> TableEncoder("linear").fit(X).get_feature_names_out().tolist()
    ['age', 'town=Ayr', 'town (other)', 'age (missing)']
    """

    _had_blanks: Mask | None = None  # For numeric arrays, which have no `columns_`. Release 0.2 stored none.

    def __init__(
        self, kind: Literal["linear", "tree"] = "linear", *, min_frequency: int = 3, max_categories: int = 250
    ) -> None:
        self.kind = kind
        self.min_frequency = min_frequency
        self.max_categories = max_categories

    def fit(self, X: Any, y: Any = None, *, is_target: Mask | None = None) -> Self:
        """Decide each column's type, and learn its scale, categories or words.

        Given `is_target`, a mask of the rows, up to 100 words that are ten times as common there as in the
        other rows get an output each, so that a small target's own words are not lost.
        """
        if self.kind not in ("linear", "tree"):
            raise DataError(f"kind must be 'linear' or 'tree'; got {self.kind!r}.")
        X = self._validate(X, reset=True)
        messages = Messages()
        read = []
        if not _is_numeric(X):
            read = [infer_column(given, messages, self.min_frequency) for given in split_columns(X)]
        self.columns_ = tuple(column for column, _ in read)
        self.column_types_ = [column.type for column in self.columns_] or ["number"] * X.shape[1]
        self.encoders_ = [self._fit_column(column, values, is_target) for column, values in read]
        self._had_blanks = None if read else has_blanks(X)
        self.is_sparse_ = sparse.issparse(X)

        outputs = self._unscaled_outputs()
        self.scaler_ = None
        if self.kind == "linear" and not self.is_sparse_:
            unscaled = self._stack([values for _, values in read]) if read else X
            numbers = np.flatnonzero([output.role == "number" for output in outputs])
            self.scaler_ = Scaler.fit(_finite(unscaled), numbers)
            flagged = [outputs[position] for position in self.scaler_.flagged]
            outputs += [_Output(each.origin, f"{each.suffix} (missing)", "flag") for each in flagged]
        self.feature_origins_ = np.array([output.origin for output in outputs], dtype=np.intp)
        self.suffixes_ = np.array([output.suffix for output in outputs], dtype=str)
        self.is_categorical_ = np.array([output.role == "code" for output in outputs], dtype=bool)
        if not is_silenced(self):
            messages.warn()
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """Fit, and return the encoded rows."""
        return silenced(self.fit(X)).encode(X)

    def transform(self, X: Any) -> Any:
        """Return the encoded rows, of shape (n_rows, n_outputs)."""
        return self.encode(X)

    def encode(self, X: Any) -> Any:
        """Return the encoded rows as an array or a sparse matrix, whatever output scikit-learn is set to."""
        check_is_fitted(self)
        X = self._validate(X, reset=False)
        if _is_numeric(X) and self._had_blanks is not None and not is_silenced(self):
            _warn_of_blanks(X, np.flatnonzero(has_blanks(X) & ~self._had_blanks).tolist())
        if self.is_sparse_:
            return self._encode_sparse(X)
        if sparse.issparse(X):
            X = X.toarray()
        unscaled = self._encode_unscaled(X)
        if self.scaler_ is None:
            return unscaled
        return self.scaler_.transform(unscaled)

    def get_feature_names_out(self, input_features: Any = None) -> Any:
        """Return each output's name, which begins with that of its column."""
        check_is_fitted(self)
        fitted = getattr(self, "feature_names_in_", None)
        if input_features is not None:
            names = list(input_features)
        elif fitted is not None:
            names = list(fitted)
        else:
            names = [f"x{position}" for position in range(self.n_features_in_)]
        if fitted is not None and names != list(fitted):
            raise DataError("input_features is not equal to feature_names_in_.")
        if len(names) != self.n_features_in_:
            raise DataError(f"input_features should have length equal to {self.n_features_in_}.")
        outputs = zip(self.feature_origins_, self.suffixes_, strict=True)
        return np.array([f"{names[position]}{suffix}" for position, suffix in outputs], dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        return tags

    def _validate(self, X: Any, *, reset: bool) -> Any:
        if not hasattr(X, "columns"):
            if isinstance(X, list | tuple) and np.asarray(X).dtype.kind == "U":
                X = np.array(X, dtype=object)  # Or NumPy would turn the numbers into text too.
            X = check_array(X, accept_sparse="csr", dtype=None, ensure_all_finite=False)
        elif 0 in X.shape:
            raise DataError(f"X has shape {X.shape}. Pass at least one row and one column.")
        refuse_repeated_names(X)
        check_columns(self, X, reset=reset)
        return X

    def _fit_column(self, column: Column, values: pd.Series, is_target: Mask | None) -> ColumnEncoder:
        linear = self.kind == "linear"
        if column.type == "number":
            return NumberEncoder()
        if column.type == "category":
            return CategoryEncoder.fit(values, linear, self.min_frequency, self.max_categories)
        if column.type == "text":
            return TextEncoder.fit(values, linear, self.min_frequency, column.tokenizer, is_target)
        if column.type == "date":
            return DateEncoder(linear)
        return EmptyEncoder()

    def _column_encoders(self) -> list[ColumnEncoder]:
        """Return an encoder for each column, also if X was a numeric array, for which none is stored."""
        return self.encoders_ or [NumberEncoder()] * len(self.column_types_)

    def _unscaled_outputs(self) -> list["_Output"]:
        return [
            _Output(position, suffix, encoder.role(suffix))
            for position, encoder in enumerate(self._column_encoders())
            for suffix in encoder.suffixes
        ]

    def _encode_sparse(self, X: Any) -> Any:
        if not _is_numeric(X):
            X = self._encode_unscaled(X)
        X = sparse.csr_matrix(X)
        if not np.isfinite(X.data).all():
            X = X.copy()
            X.data[~np.isfinite(X.data)] = 0.0 if self.kind == "linear" else np.nan
        return X

    def _encode_unscaled(self, X: Any) -> Any:
        if _is_numeric(X) and all(held == "number" for held in self.column_types_):
            return _finite(X)
        return _finite(self._stack(self._read(X)))

    def _read(self, X: Any) -> list[pd.Series]:
        """Return the values of a later table's columns. Unless silent, warn of what is odd about them."""
        columns = self.columns_ or self._columns_of_array()
        messages = Messages(n_rows=X.shape[0])
        read = []
        for given, column in zip(split_columns(X), columns, strict=True):
            values = read_as_fitted(given, column, messages)
            if not is_silenced(self):
                check_drift(values, column, messages)
            read.append(values)
        messages.raise_faults()
        if not is_silenced(self):
            messages.warn()
        return read

    def _columns_of_array(self) -> tuple[Column, ...]:
        """Return how a later table is read if the fitted X was a numeric array."""
        had_blanks = [True] * len(self.column_types_)
        if self._had_blanks is not None:
            had_blanks = self._had_blanks.tolist()
        return tuple(Column("", "number", has_missing=had) for had in had_blanks)

    def _stack(self, columns: list[pd.Series]) -> Floats:
        pairs = zip(self._column_encoders(), columns, strict=True)
        return np.column_stack([encoder.transform(column) for encoder, column in pairs])


class _Output(NamedTuple):
    """One column of the result: the position of the column of X that it came from, its suffix and role."""

    origin: int
    suffix: str
    role: str


def _warn_of_blanks(X: Any, positions: list[int]) -> None:
    """Warn about these columns of a numeric array, which had no blanks in fitting, as about a frame's."""
    messages = Messages(n_rows=X.shape[0])
    for position in positions:
        values = _finite(X[:, [position]].toarray().ravel() if sparse.issparse(X) else X[:, position])
        check_drift(pd.Series(values, name=position), Column("", "number", has_missing=False), messages)
    messages.warn()


def _finite(encoded: Any) -> Any:
    """Return the array with NaN for infinities."""
    # Two reductions find an infinity without a temporary of the size of X.
    if np.isinf([np.fmin.reduce(encoded, axis=None), np.fmax.reduce(encoded, axis=None)]).any():
        return np.where(np.isinf(encoded), np.nan, encoded)
    return encoded


def _is_numeric(X: Any) -> bool:
    return bool(sparse.issparse(X) or (isinstance(X, np.ndarray) and X.dtype.kind in "biuf"))
