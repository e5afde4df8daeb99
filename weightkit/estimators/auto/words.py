"""Sparse features for a table with free text, of which a dense encoding can keep only the commonest words."""

from contextlib import suppress
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.feature_extraction.text import TfidfVectorizer

from weightkit.core import Features
from weightkit.migrations import VersionedState
from weightkit.tables.encoding.encoder import TableEncoder
from weightkit.tables.silence import silenced
from weightkit.tables.values.columns import sentences, split_columns

_MAX_TERMS = 50_000
_TEXT_SCALE = 3.0
"""A row of TF-IDF has length 1 in all, and so would be penalised far more than the standardised columns."""


def text_columns(encoder: TableEncoder) -> list[int]:
    """Return the positions of the columns that a fitted encoder took for free text."""
    return [position for position, held in enumerate(encoder.column_types_) if held == "text"]


class WordFeatures(VersionedState, BaseEstimator):
    """The TF-IDF of each text column's words and pairs of words, beside the encoded other columns.

    It warns of nothing, since the automatic estimator or the audit that uses it has checked the table.
    """

    def fit(self, X: Features, y: Any = None) -> Self:
        """Learn the encoding, and the terms that occur in two rows or more."""
        self.encoder_ = silenced(TableEncoder()).fit(X)
        self.words_ = {}
        for position in text_columns(self.encoder_):
            words = TfidfVectorizer(ngram_range=(1, 2), min_df=2, max_features=_MAX_TERMS, sublinear_tf=True)
            words.set_params(**self.encoder_.columns_[position].tokenizer)
            with suppress(ValueError):  # No term is in two rows, so the encoder's columns stay.
                self.words_[position] = words.fit(_texts(X, position))
        return self

    def transform(self, X: Features) -> Any:
        """Return a sparse matrix."""
        is_other = ~np.isin(self.encoder_.feature_origins_, list(self.words_))
        others = sparse.csr_matrix(silenced(self.encoder_).encode(X)[:, is_other])
        terms = [
            _TEXT_SCALE * words.transform(_texts(X, position)) for position, words in self.words_.items()
        ]
        return sparse.hstack([others, *terms], format="csr")


def _texts(X: Features, position: int) -> list[str]:
    column = split_columns(np.array(X, dtype=object) if isinstance(X, list | tuple) else X)[position]
    return sentences(column)
