"""How much the predictions for target rows depend on each column of X."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from weightkit.core import Features, Floats, Indices, Sample
from weightkit.estimators.auto.average import Average
from weightkit.estimators.protocol import final_step
from weightkit.estimators.residual.estimators import is_table
from weightkit.utils.metrics import column_variances

_SHUFFLED_ROWS = 3000  # Over all columns, to keep the cost to that of one modest prediction.
_ROWS_PER_COLUMN = (20, 200)


def probe_rows(sample: Sample, seed: int) -> Indices:
    """Return some target rows in random order; any rows, if the target's are too few to vary."""
    rows = sample.indices("target" if len(sample.indices("target")) >= 10 else "all")
    return np.random.default_rng(seed).permutation(rows)[: _ROWS_PER_COLUMN[1]]


def column_importances(average: Average, X: Features) -> Floats | None:
    """Return each column's share of the mean squared change in the outputs when it alone is shuffled.

    For sparse or very wide X that would take too long, so the models' own importances or coefficients
    stand in. None if there are neither, or if X has no columns.
    """
    if is_table(X):
        X = np.array(X, dtype=object) if isinstance(X, list) else X
        n_columns = X.shape[1]
        n_rows = np.clip(_SHUFFLED_ROWS // n_columns, *_ROWS_PER_COLUMN)
        # One block of rows as they are, then one for each column, in which that column comes from other rows.
        own = np.arange(n_rows) % X.shape[0]
        other = (own + 1 + np.arange(n_rows) // X.shape[0]) % X.shape[0]
        is_shuffled = np.eye(n_columns + 1, n_columns, -1, dtype=bool).repeat(n_rows, axis=0)
        rows = np.where(is_shuffled, *(np.tile(each, n_columns + 1)[:, np.newaxis] for each in (other, own)))
        outputs = average(_gather(X, rows)).reshape(n_columns + 1, -1)
        changes = outputs[1:] - outputs[0]
        sizes = ((changes / (np.abs(changes).max() or 1)) ** 2).mean(axis=1)
    else:
        sizes = _own_importances(average, X)
    return None if sizes is None else np.asarray(sizes / (sizes.sum() or 1))


def _gather(X: Features, rows: Indices) -> Features:
    """Return a table like `X` whose column j holds the rows ``rows[:, j]`` of that column."""
    if isinstance(X, pd.DataFrame):
        columns = [X.iloc[each, [position]].reset_index(drop=True) for position, each in enumerate(rows.T)]
        return pd.concat(columns, axis=1)
    if hasattr(X, "iter_columns"):
        return type(X)([column.gather(each) for column, each in zip(X.iter_columns(), rows.T, strict=True)])
    return np.take_along_axis(np.asarray(X), rows, axis=0)


def _own_importances(average: Average, X: Features) -> Any:
    if getattr(X, "ndim", 2) != 2 or not hasattr(X, "shape"):
        return None
    total = None
    for term in average.terms:
        inputs = average.encoder.transform(X) if average.encoder and term.is_encoded else X
        for model in getattr(term.model, "estimators_", [getattr(term.model, "source_model_", term.model)]):
            sizes = getattr(final_step(model), "feature_importances_", None)
            coef = getattr(final_step(model), "coef_", None)
            if sizes is None and coef is not None and coef.shape[-1] == inputs.shape[1]:
                coef = coef.toarray() if sparse.issparse(coef) else np.atleast_2d(coef)
                sizes = (coef**2).sum(axis=0) * column_variances(inputs)
            if sizes is not None and len(sizes) == inputs.shape[1]:
                if average.encoder and term.is_encoded:
                    sizes = np.bincount(average.encoder.feature_origins_, sizes, X.shape[1])
                total = term.weights.sum() * sizes / (sizes.sum() or 1) + (0 if total is None else total)
    return total
