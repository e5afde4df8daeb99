"""The textbook preparation of a table, which the commands' studies fit inside each split."""

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.utils import get_tags

from weightkit.core import Learner
from weightkit.tables.encoding.encoder import TableEncoder
from weightkit.tables.reading.table import Table

_MOST_DENSE_CELLS = 4_000_000


def study_inputs(table: Table, learner: Learner | None) -> tuple[pd.DataFrame, ColumnTransformer]:
    """Return the features, and an unfitted transformer that imputes, scales and one-hot encodes them.

    A missing category is a category of its own. Dates and text go through `TableEncoder`.
    """
    types = np.array([column.type for column in table.schema.columns])
    numbers, categories, others = (
        np.flatnonzero(np.isin(types, wanted)).tolist()
        for wanted in (["number"], ["category"], ["date", "text"])
    )
    X = table.X.copy()
    for name in X.columns[categories]:
        X[name] = X[name].astype(object).where(X[name].notna(), "")
    standardise = make_pipeline(SimpleImputer(strategy="median", keep_empty_features=True), StandardScaler())
    steps = [
        ("numbers", standardise, numbers),
        ("categories", OneHotEncoder(handle_unknown="ignore"), categories),
    ]
    if others:
        steps.append(("dates_and_text", TableEncoder(), others))
    # Dense is quicker, and suits every learner, until the one-hot columns would take much memory.
    is_large = len(X) * X.iloc[:, categories].nunique().sum() > _MOST_DENSE_CELLS
    allow_sparse = not hasattr(learner, "__sklearn_tags__") or get_tags(learner).input_tags.sparse
    transformer = ColumnTransformer(steps, sparse_threshold=0.5 if is_large and allow_sparse else 0.02)
    return X, transformer.set_output(transform="default")
