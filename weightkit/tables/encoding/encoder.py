"""Encoding a raw table as numbers, for linear models or for trees."""

from typing import Any, Literal, Self

import attrs
import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.utils import Tags, check_array
from sklearn.utils.validation import check_is_fitted

from weightkit.core import DataError, Floats, Mask
from weightkit.core.arrays import has_blanks
from weightkit.core.validation import check_columns
from weightkit.migrations import VersionedState
from weightkit.tables.alerts import checks_drift, warn, warning_once
from weightkit.tables.encoding.frames import infer_column, read_as_fitted
from weightkit.tables.values.cells import Column
from weightkit.tables.values.columns import distinct_cells, refuse_repeated_names, sentences, split_columns
from weightkit.tables.values.drift import check_drift
from weightkit.tables.values.messages import Messages

_MAX_WORDS = 300
_MAX_OWN_WORDS = 100
_OWN_WORD_RATIO = 10
_MIN_OWN_WORD_ROWS = 5
_TEXT_COMPONENTS = 16
_LIGHT_TAIL = 4.0  # In interquartile ranges: 5.4 deviations of a normal column.
_MIN_EMBEDDING_WIDTH = 50


class TableEncoder(TransformerMixin, VersionedState, BaseEstimator):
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
        given = [] if _is_numeric(X) else split_columns(X)
        read = [infer_column(column, messages, self.min_frequency) for column in given]
        self.columns_ = tuple(column for column, _ in read)
        self.column_types_ = [column.type for column in self.columns_] or ["number"] * X.shape[1]
        self.encoders_ = [self._fit_column(*each, is_target) for each in read]
        outputs = [
            (position, suffix, encoder.role(suffix))
            for position, encoder in enumerate(self.encoders_ or [_Number()] * X.shape[1])
            for suffix in encoder.suffixes
        ]
        self._had_blanks = None if read else has_blanks(X)
        self.is_sparse_ = sparse.issparse(X)
        self.scaler_ = None
        if self.kind == "linear" and not self.is_sparse_:
            scaled = np.flatnonzero([role == "number" for *_, role in outputs])
            self.scaler_ = _Scaler.fit(
                _finite(self._stack([values for _, values in read]) if read else X), scaled
            )
            outputs += [(outputs[i][0], f"{outputs[i][1]} (missing)", "flag") for i in self.scaler_.flagged]
        self.feature_origins_ = np.array([position for position, *_ in outputs], dtype=np.intp)
        self.suffixes_ = np.array([suffix for _, suffix, _ in outputs], dtype=str)
        self.is_categorical_ = np.array([role == "code" for *_, role in outputs], dtype=bool)
        warn(messages.warnings())
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """Fit, and return the encoded rows."""
        with warning_once(drift=False):
            return self.fit(X).encode(X)

    def transform(self, X: Any) -> Any:
        """Return the encoded rows, of shape (n_rows, n_outputs)."""
        return self.encode(X)

    def encode(self, X: Any) -> Any:
        """Return the encoded rows as an array or a sparse matrix, whatever output scikit-learn is set to."""
        check_is_fitted(self)
        X = self._validate(X, reset=False)
        if _is_numeric(X) and self._had_blanks is not None and checks_drift():
            _warn_of_blanks(X, np.flatnonzero(has_blanks(X) & ~self._had_blanks).tolist())
        if self.is_sparse_:
            X = sparse.csr_matrix(X if _is_numeric(X) else self._encode(X))
            if not np.isfinite(X.data).all():
                X = X.copy()
                X.data[~np.isfinite(X.data)] = 0.0 if self.kind == "linear" else np.nan
            return X
        encoded = self._encode(X.toarray() if sparse.issparse(X) else X)
        return encoded if self.scaler_ is None else self.scaler_.transform(encoded)

    def get_feature_names_out(self, input_features: Any = None) -> Any:
        """Return each output's name, which begins with that of its column."""
        check_is_fitted(self)
        fitted = getattr(self, "feature_names_in_", None)
        names = fitted if input_features is None else input_features
        names = [f"x{position}" for position in range(self.n_features_in_)] if names is None else list(names)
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
                X = np.array(X, dtype=object)
            X = check_array(X, accept_sparse="csr", dtype=None, ensure_all_finite=False)
        elif 0 in X.shape:
            raise DataError(f"X has shape {X.shape}. Pass at least one row and one column.")
        refuse_repeated_names(X)
        check_columns(self, X, reset=reset)
        return X

    def _upgrade(self, state: dict[str, Any], version: int) -> None:
        if version == 2 and "encoders_" in state:
            pairs = zip(state["column_types_"], state["encoders_"], strict=False)
            # Its rare categories are not known, so none counts as unseen.
            columns = (
                Column("", held, categories=tuple(getattr(encoder, "names", ())), rare_share=1.0)
                for held, encoder in pairs
            )
            state.setdefault("columns_", tuple(columns))

    def _fit_column(self, column: Column, values: pd.Series, is_target: Mask | None) -> "_Encoder":
        linear = self.kind == "linear"
        if column.type == "number":
            return _Number()
        if column.type == "category":
            return _Categories.fit(values, linear, self.min_frequency, self.max_categories)
        if column.type == "text":
            return _Text.fit(values, linear, self.min_frequency, column.tokenizer, is_target)
        return _Dates(linear) if column.type == "date" else _Empty()

    def _encode(self, X: Any) -> Any:
        """Return the outputs before scaling."""
        if _is_numeric(X) and all(held == "number" for held in self.column_types_):
            return _finite(X)
        messages, read = Messages(n_rows=X.shape[0]), []
        had_blanks = [True] * X.shape[1] if self._had_blanks is None else self._had_blanks.tolist()
        columns = self.columns_ or [Column("", "number", has_missing=had) for had in had_blanks]
        for given, column in zip(split_columns(X), columns, strict=True):
            read.append(read_as_fitted(given, column, messages))
            if checks_drift():
                check_drift(read[-1], column, messages)
        messages.raise_faults()
        warn(messages.warnings())
        return _finite(self._stack(read))

    def _stack(self, columns: list[pd.Series]) -> Floats:
        pairs = zip(self.encoders_ or [_Number()] * len(columns), columns, strict=True)
        return np.column_stack([encoder.transform(column) for encoder, column in pairs])


def _warn_of_blanks(X: Any, positions: list[int]) -> None:
    """Warn about these columns of a numeric array, which had no blanks in fitting, as about a frame's."""
    messages = Messages(n_rows=X.shape[0])
    for position in positions:
        values = _finite(X[:, [position]].toarray().ravel() if sparse.issparse(X) else X[:, position])
        check_drift(pd.Series(values, name=position), Column("", "number", has_missing=False), messages)
    warn(messages.warnings())


def _finite(encoded: Any) -> Any:
    """Return the array with NaN for infinities."""
    # Two reductions find an infinity without a temporary of the size of X.
    if np.isinf([np.fmin.reduce(encoded, axis=None), np.fmax.reduce(encoded, axis=None)]).any():
        return np.where(np.isinf(encoded), np.nan, encoded)
    return encoded


def _is_numeric(X: Any) -> bool:
    return bool(sparse.issparse(X) or (isinstance(X, np.ndarray) and X.dtype.kind in "biuf"))


@attrs.frozen(eq=False)
class _Scaler:
    """Compresses the tails of the `scaled` columns and standardises them; adds indicators for `flagged`."""

    scaled: Any
    flagged: Any
    median: Floats
    spread: Floats
    mean: Floats
    gain: Floats

    @classmethod
    def fit(cls, encoded: Any, scaled: Any) -> Self:
        values = encoded[:, scaled].astype(np.float64, copy=False)
        missing = np.isnan(values)
        values[:, missing.all(axis=0)] = 0.0
        quantile = np.nanquantile if missing.any() else np.quantile
        low, median, high = quantile(values, [0.25, 0.5, 0.75], axis=0).reshape(3, -1)
        # A column that is mostly one value has no interquartile range, or one of rounding errors alone.
        noise = 1e-14 * np.abs(median)
        distances = np.abs(values - median)
        spread = np.where(high - low > noise, high - low, np.nanmean(distances, axis=0))
        spread = np.where(np.nanmax(distances, axis=0) > noise, spread, np.inf)
        with np.errstate(over="ignore", invalid="ignore"):
            scaled_values = np.nan_to_num((values - median) / spread).clip(-1e6, 1e6)
        lowest, highest = scaled_values.min(axis=0), scaled_values.max(axis=0)
        is_two_valued = ((scaled_values == lowest) | (scaled_values == highest) | missing).all(axis=0)
        if _is_embedding(scaled_values, spread):
            spread = np.full_like(spread, 100 * spread.max())
            compressed = _compress(values, median, spread)
            deviation = np.full_like(spread, np.sqrt(compressed.var(axis=0).mean()))
        else:
            has_light_tails = np.maximum(-lowest, highest) < _LIGHT_TAIL
            is_symmetric = np.abs(scaled_values.mean(axis=0)) < 0.15
            # Under a wide spread, asinh is all but straight.
            spread = np.where(has_light_tails & is_symmetric, 100 * spread, spread)
            compressed = _compress(values, median, spread)
            deviation = np.where(is_two_valued, np.ptp(compressed, axis=0), compressed.std(axis=0))
        gain = np.divide(1.0, deviation, out=np.zeros_like(deviation), where=deviation > 0)
        flagged = scaled[missing.any(axis=0) & ~missing.all(axis=0)]
        return cls(scaled, flagged, median, spread, compressed.mean(axis=0), gain)

    def transform(self, encoded: Any) -> Floats:
        output = np.hstack([encoded, np.isnan(encoded[:, self.flagged])], dtype=np.float64)
        values = _compress(output[:, self.scaled], self.median, self.spread)
        values -= self.mean
        values *= self.gain
        output[:, self.scaled] = values
        return output


def _is_embedding(scaled_values: Floats, spread: Floats) -> bool:
    """Tell whether the columns are many, continuous (few rows sit at the median) and alike in scale."""
    return bool(
        len(spread) >= _MIN_EMBEDDING_WIDTH
        and spread.max() < 30 * spread.min()
        and (scaled_values == 0).mean(axis=0).max() < 0.25
    )


def _compress(values: Floats, median: Floats, spread: Floats) -> Floats:
    """Return ``asinh((values - median) / spread)``, and 0 for NaN, in the memory of `values`."""
    with np.errstate(over="ignore", invalid="ignore"):
        values -= median
        values /= spread
    np.arcsinh(np.nan_to_num(values, copy=False), out=values)
    return values


class _Encoder:
    """Encodes one column. Each output is named by the column's name and a suffix."""

    __slots__ = ()

    @property
    def suffixes(self) -> list[str]:
        return [""]

    def role(self, suffix: str) -> Literal["number", "code", "flag"]:
        """Return whether an output is a number to be scaled, an ordinal code, or already within [-1, 1]."""
        return "number"

    def transform(self, column: pd.Series) -> Floats:
        raise NotImplementedError


@attrs.frozen
class _Number(_Encoder):
    def transform(self, column: pd.Series) -> Floats:
        return column.to_numpy(np.float64)


@attrs.frozen
class _Empty(_Encoder):
    """A column that had no values in `fit`, so that nothing was learnt about any that it has later."""

    def transform(self, column: pd.Series) -> Floats:
        return np.full(len(column), np.nan)


@attrs.frozen
class _Categories(_Encoder):
    """Unlike scikit-learn's encoders, this forgets the rare values, which may identify rows."""

    one_hot: bool
    names: list[str]
    has_missing: bool

    @classmethod
    def fit(cls, column: pd.Series, one_hot: bool, min_frequency: int, max_categories: int) -> Self:
        codes, names = distinct_cells(column)
        n_missing, *counts = np.bincount(codes + np.intp(1), minlength=len(names) + 1).tolist()
        frequent = sorted((-n, name) for name, n in zip(names, counts, strict=True) if n >= min_frequency)
        return cls(one_hot, sorted(name for _, name in frequent[:max_categories]), n_missing > 0)

    @property
    def suffixes(self) -> list[str]:
        if not self.one_hot:
            return [""]
        suffixes = [*(f"={name}" for name in self.names), " (other)"]
        return [*suffixes, " (missing)"] if self.has_missing else suffixes

    def role(self, suffix: str) -> Literal["code", "flag"]:
        return "flag" if self.one_hot else "code"

    def transform(self, column: pd.Series) -> Floats:
        codes, names = distinct_cells(column)
        known = {name: position for position, name in enumerate(self.names)}
        other = len(known)
        positions = np.array([*(known.get(name, other) for name in names), other + self.has_missing])
        if self.one_hot:
            return np.asarray(np.eye(other + 1 + self.has_missing).take(positions.take(codes), axis=0))
        return np.where(positions < other, positions, np.nan).take(codes)


@attrs.frozen
class _Dates(_Encoder):
    waves: bool

    @property
    def suffixes(self) -> list[str]:
        if self.waves:
            waves = [f" ({wave} of {cycle})" for cycle in ("year", "week", "day") for wave in ("sin", "cos")]
            return ["", *waves]
        return ["", " (day of year)", " (day of month)", " (weekday)", " (hour)"]

    def transform(self, column: pd.Series) -> Floats:
        dates = pd.DatetimeIndex(column)
        seconds = dates.as_unit("s").to_numpy().astype(np.int64)
        days, hour = seconds / 86400, seconds % 86400 / 3600
        if self.waves:
            turns = (dates.day_of_year.to_numpy() / 366, dates.day_of_week.to_numpy() / 7, hour / 24)
            fields = [wave(2 * np.pi * turn) for turn in turns for wave in (np.sin, np.cos)]
        else:
            fields = [dates.day_of_year, dates.day, dates.day_of_week, hour]
        output = np.column_stack([days, *fields])
        output[dates.isna(), 0] = np.nan
        output[dates.isna(), 1:] = 0.0 if self.waves else np.nan
        return output

    def role(self, suffix: str) -> Literal["number", "flag"]:
        return "flag" if suffix else "number"


@attrs.frozen(eq=False)
class _Text(_Encoder):
    words: TfidfVectorizer | None
    components: Floats | None

    @classmethod
    def fit(
        cls, column: pd.Series, linear: bool, min_rows: int, tokenizer: dict[str, Any], is_target: Mask | None
    ) -> Self:
        texts = sentences(column)
        words = TfidfVectorizer(min_df=min_rows, max_features=_MAX_WORDS, sublinear_tf=True, **tokenizer)
        try:
            weights = words.fit_transform(texts)
        except ValueError:  # Every word is rare.
            return cls(None, None)
        own = [] if is_target is None else _own_words(texts, np.asarray(is_target, dtype=bool), tokenizer)
        if own:
            weights = words.set_params(vocabulary=sorted({*words.vocabulary_, *own})).fit_transform(texts)
        if linear or min(weights.shape) <= _TEXT_COMPONENTS:
            return cls(words, None)
        components = TruncatedSVD(_TEXT_COMPONENTS, random_state=0).fit(weights).components_
        singly = np.eye(weights.shape[1])[[words.vocabulary_[word] for word in own]]
        return cls(words, np.vstack([components, singly]) if own else components)

    @property
    def suffixes(self) -> list[str]:
        if self.components is not None:
            return [" (length)", *(f" (component {i + 1})" for i in range(len(self.components)))]
        words = [] if self.words is None else self.words.get_feature_names_out()
        return [" (length)", *(f" has {word}" for word in words)]

    def role(self, suffix: str) -> Literal["number", "flag"]:
        return "number" if suffix == " (length)" else "flag"

    def transform(self, column: pd.Series) -> Floats:
        texts = sentences(column)
        by_character = self.words is not None and self.words.analyzer == "char"
        length = np.array([len(text if by_character else text.split()) for text in texts], dtype=np.float64)
        if self.words is None:
            return length
        weights = self.words.transform(texts)
        return np.column_stack(
            [length, weights.toarray() if self.components is None else weights @ self.components.T]
        )


def _own_words(texts: Any, is_target: Mask, tokenizer: dict[str, Any]) -> list[str]:
    """Return the commonest of the words that the target's texts hold far more often than the others do."""
    if is_target.all() or not is_target.any():
        return []
    counter = CountVectorizer(binary=True, **tokenizer)
    holds = counter.fit_transform(texts)
    in_target, in_others = is_target @ holds, ~is_target @ holds
    # One row is added, since a few other rows may lack a word by chance.
    is_own = in_target / is_target.sum() >= _OWN_WORD_RATIO * (in_others + 1) / (~is_target).sum()
    own = np.flatnonzero(is_own & (in_target >= _MIN_OWN_WORD_ROWS))
    commonest = own[np.argsort(-in_target[own], kind="stable")[:_MAX_OWN_WORDS]]
    return list(counter.get_feature_names_out()[commonest])
