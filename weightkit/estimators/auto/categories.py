"""Sparse features for columns of many categories, of which a dense encoding can keep only the commonest."""

import sys
from collections.abc import Sequence

from sklearn.compose import ColumnTransformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from weightkit.core import Learner
from weightkit.tables.encoding.column_encoders import CategoryEncoder
from weightkit.tables.encoding.encoder import TableEncoder


def wide_columns(encoder: TableEncoder) -> list[int]:
    """Return the positions of the columns whose categories reached a fitted encoder's limit."""
    return [
        position
        for position, column in enumerate(encoder.encoders_)
        if isinstance(column, CategoryEncoder) and len(column.names) == encoder.max_categories
    ]


def linear_encoder(n_columns: int, wide: Sequence[int]) -> Learner:
    """Return a `TableEncoder`. With `wide` columns its output is sparse, and has all their categories."""
    encoder = TableEncoder()
    if wide:
        codes = TableEncoder("tree", max_categories=sys.maxsize)
        one_hot = make_pipeline(codes, OneHotEncoder(handle_unknown="ignore"))
        others = [position for position in range(n_columns) if position not in wide]
        encoder = ColumnTransformer(
            [("others", encoder, others), ("wide", one_hot, list(wide))], sparse_threshold=1
        )
    return encoder.set_output(transform="default")  # Arrays, however scikit-learn is configured.
