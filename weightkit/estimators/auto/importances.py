"""How much the predictions for target rows depend on each column of X."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import gen_batches

from weightkit.core import Features, Floats, Indices, Learner, Sample
from weightkit.core.metrics import column_variances
from weightkit.estimators.auto.average import Average
from weightkit.estimators.auto.averaging import scaled_to_one
from weightkit.estimators.protocol import final_step
from weightkit.estimators.residual.estimators import is_table
from weightkit.tables.silence import silenced

_SHUFFLED_ROWS = 3000  # Over all columns, to keep the cost to that of one modest prediction.
_MIN_ROWS_PER_COLUMN, _MAX_ROWS_PER_COLUMN = 20, 200
_MIN_TARGET_ROWS = 10


def probe_rows(sample: Sample, seed: int) -> Indices:
    """Return some target rows in random order; any rows, if the target's are too few to vary."""
    rows = sample.indices("target")
    if len(rows) < _MIN_TARGET_ROWS:
        rows = sample.indices("all")
    return np.random.default_rng(seed).permutation(rows)[:_MAX_ROWS_PER_COLUMN]


def column_importances(average: Average, X: Features) -> Floats | None:
    """Return `permutation_importances`; for sparse or very wide X, where that is slow, the models' own.

    None if the models have neither importances nor coefficients, or if X has no columns.
    """
    if is_table(X):
        return permutation_importances(average, X)
    return _own_importances(average, X)


def permutation_importances(predict: Callable[[Features], Floats], X: Features) -> Floats:
    """Return each column's share of the mean squared change in the outputs when it alone is shuffled.

    The rows of `X` must be in random order, since each takes the column's value from a later one.
    """
    n_given, n_columns = X.shape if hasattr(X, "shape") else (len(X), len(X[0]))
    n_rows = int(np.clip(_SHUFFLED_ROWS // n_columns, _MIN_ROWS_PER_COLUMN, _MAX_ROWS_PER_COLUMN))
    # Too few rows are used again, each time with the values of a row that is one further on.
    own = np.arange(n_rows) % n_given
    other = (own + 1 + np.arange(n_rows) // n_given) % n_given
    # Each copy of the rows has one column shuffled, except the first. Many copies go into one prediction.
    is_shuffled = np.eye(n_columns + 1, n_columns, -1, dtype=bool)[:, np.newaxis]
    outputs = []
    for copies in gen_batches(n_columns + 1, _SHUFFLED_ROWS // n_rows + 1):
        rows = np.where(is_shuffled[copies], other[:, np.newaxis], own[:, np.newaxis])
        outputs.append(predict(_gather(X, rows.reshape(-1, n_columns))).reshape(len(rows), -1))
    before, *after = np.concatenate(outputs)
    changes = scaled_to_one(np.array(after) - before)
    return as_shares((changes**2).mean(axis=1))


def as_shares(sizes: Floats) -> Floats:
    """Scale the sizes to a sum of 1, unless they are all 0."""
    total = float(sizes.sum())
    if total == 0:
        return sizes
    return sizes / total


def _gather(X: Features, rows: Indices) -> Features:
    """Return a table like `X` whose column j holds the rows ``rows[:, j]`` of that column."""
    if isinstance(X, pd.DataFrame):
        columns = [X.iloc[each, [position]].reset_index(drop=True) for position, each in enumerate(rows.T)]
        return pd.concat(columns, axis=1)
    if hasattr(X, "iter_columns"):
        return type(X)([column.gather(each) for column, each in zip(X.iter_columns(), rows.T, strict=True)])
    if isinstance(X, np.ndarray):
        return np.take_along_axis(X, rows, axis=0)
    return [[X[row][position] for position, row in enumerate(each)] for each in rows]


def _own_importances(average: Average, X: Features) -> Floats | None:
    if getattr(X, "ndim", None) != 2:
        return None
    found = []
    for term in average.terms:
        if term.is_encoded and average.encoder is not None:
            sizes = _model_importances(term.model, silenced(average.encoder).encode(X))
            if sizes is not None:  # Add up the encoded columns that came from each column of X.
                sizes = np.bincount(average.encoder.feature_origins_, sizes, X.shape[1])
        else:
            sizes = _model_importances(term.model, X)
        if sizes is not None:
            found.append(term.weights.sum() * sizes)
    if not found:
        return None
    return as_shares(np.sum(found, axis=0))


def _model_importances(model: Learner, X: Features) -> Any:
    """Return a model's importances, or each column's share of a linear one's variance, or its members'."""
    model = final_step(getattr(model, "source_model_", model))
    sizes, coef = getattr(model, "feature_importances_", None), getattr(model, "coef_", None)
    if sizes is None and coef is not None and coef.shape[-1] == X.shape[1]:
        coef = coef.toarray() if sparse.issparse(coef) else np.atleast_2d(coef)
        sizes = (coef**2).sum(axis=0) * column_variances(X)
    if sizes is None:
        members = (_model_importances(member, X) for member in getattr(model, "estimators_", ()))
        sizes = np.sum([each for each in members if each is not None], axis=0)
    if np.shape(sizes) != X.shape[1:]:
        return None
    return as_shares(sizes)
