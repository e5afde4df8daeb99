"""Encoding one column as numbers: an encoder for each type of column."""

from typing import Any, Literal, Self

import attrs
import numpy as np
import pandas as pd
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer

from weightkit.core import Floats, Mask
from weightkit.tables.values.columns import distinct_cells, sentences

_MAX_WORDS = 300
_MAX_OWN_WORDS = 100
_OWN_WORD_RATIO = 10
_MIN_OWN_WORD_ROWS = 5
_TEXT_COMPONENTS = 16


class ColumnEncoder:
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
class NumberEncoder(ColumnEncoder):
    """Leaves numbers as they are."""

    def transform(self, column: pd.Series) -> Floats:
        return column.to_numpy(np.float64)


@attrs.frozen
class EmptyEncoder(ColumnEncoder):
    """A column that had no values in `fit`, so that nothing was learnt about any that it has later."""

    def transform(self, column: pd.Series) -> Floats:
        return np.full(len(column), np.nan)


@attrs.frozen
class CategoryEncoder(ColumnEncoder):
    """One-hot columns or ordinal codes. It forgets the rare values, which may identify rows."""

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
        if self.has_missing:
            suffixes.append(" (missing)")
        return suffixes

    def role(self, suffix: str) -> Literal["code", "flag"]:
        return "flag" if self.one_hot else "code"

    def transform(self, column: pd.Series) -> Floats:
        codes, names = distinct_cells(column)
        known = {name: position for position, name in enumerate(self.names)}
        other = len(known)
        missing = other + 1 if self.has_missing else other
        # A missing value has the code -1, which picks the last position.
        positions = np.array([*(known.get(name, other) for name in names), missing])
        if self.one_hot:
            return np.asarray(np.eye(missing + 1).take(positions.take(codes), axis=0))
        return np.where(positions < other, positions, np.nan).take(codes)


@attrs.frozen
class DateEncoder(ColumnEncoder):
    """The time in days, and then either `waves` of the year, the week and the day, or calendar fields."""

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
class TextEncoder(ColumnEncoder):
    """A text's length, and then the tf-idf of its `words`, or else the `components` of that."""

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
        own = []
        if is_target is not None:
            own = _own_words(texts, np.asarray(is_target, dtype=bool), tokenizer)
        if own:
            weights = words.set_params(vocabulary=sorted({*words.vocabulary_, *own})).fit_transform(texts)
        if linear or min(weights.shape) <= _TEXT_COMPONENTS:
            return cls(words, None)
        components = TruncatedSVD(_TEXT_COMPONENTS, random_state=0).fit(weights).components_
        if own:  # Each of the target's own words is a component by itself.
            singly = np.eye(weights.shape[1])[[words.vocabulary_[word] for word in own]]
            components = np.vstack([components, singly])
        return cls(words, components)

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
        if self.components is None:
            return np.column_stack([length, weights.toarray()])
        return np.column_stack([length, weights @ self.components.T])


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
