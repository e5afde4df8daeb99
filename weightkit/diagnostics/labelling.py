"""Which unlabelled target rows to label next."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import is_classifier
from sklearn.decomposition import TruncatedSVD

from weightkit.core import DataError, Floats, Indices, check_number
from weightkit.core.arrays import count_rows
from weightkit.core.outputs import output_of
from weightkit.diagnostics.inputs import as_numbers, fitted_features, unwrap
from weightkit.tables.silence import reads_tables, silenced

_MAX_COLUMNS = 100
_MAX_GREEDY_PICKS = 200


def suggest_labels(model: Any, X: Any, n: int | None = None, *, features: Any = None) -> Indices:
    """Rank unlabelled target rows by how much a label would help, the most helpful first.

    Each pick is the row whose label would most reduce a linear model's variance over all of `X`, given the
    picks before it, with each row counted by the model's uncertainty about its class. So the picks are
    uncertain, typical of the target, and unlike each other. After 200 picks the rest keep their last order.

    Parameters
    ----------
    model : fitted estimator
        A regressor, or a classifier with `predict_proba`.
    X : array, sparse matrix, frame or list, with n_rows rows
        The unlabelled target rows, as the model takes them.
    n : int, optional
        How many rows to return. The default is all.
    features : numeric array or sparse matrix with n_rows rows, optional
        The same rows as numbers on comparable scales, if `X` is no table, such as a list of texts.
        By default it is `X`, after the transforms if `model` is a pipeline; a raw table is encoded.

    Returns
    -------
    ndarray of shape (n,)
        Positions in `X`.

    Examples
    --------
    >>> import weightkit as wk
    >>> X, y, domain = (data := wk.datasets.make_shift(random_state=0)).X, data.y, data.sample_domain
    >>> model = wk.BoostingClassifier("balanced").fit(X, y, sample_domain=domain)
    >>> suggest_labels(model, X[domain < 0], 5).shape
    (5,)
    """
    estimator, X = unwrap(model, X)
    if n is not None:
        check_number("n", n, 1, count_rows(X), whole=True)
    if estimator is not model:  # A schema has checked the rows.
        estimator = silenced(estimator)
    uncertainty = _uncertainty(estimator, X)
    was_checked = is_classifier(estimator) and reads_tables(estimator)  # By that prediction.
    if features is None:
        features = fitted_features(silenced(estimator) if was_checked else estimator, X)
        features = as_numbers(features, is_silent=was_checked)
    else:
        features = as_numbers(features)
    if count_rows(features) != len(uncertainty):
        raise DataError(
            f"features has {count_rows(features)} rows and X has {len(uncertainty)}. Pass the same rows."
        )
    return _greedy_order(_reduced(features), uncertainty, min(n or len(uncertainty), _MAX_GREEDY_PICKS))[:n]


def _uncertainty(model: Any, X: Any) -> Floats:
    if not is_classifier(model):
        return np.ones(count_rows(X))
    top_two = np.sort(output_of(model, X, "predict_proba"), axis=1)[:, -2:]
    # The variance of a choice between the two likeliest classes; the floor ranks unanimous rows too.
    return np.asarray(top_two.prod(axis=1) / top_two.sum(axis=1) ** 2 + 1e-3)


def _reduced(numbers: Any) -> Floats:
    """Return few, centred columns of mean variance 1, and a constant one."""
    if numbers.shape[1] > _MAX_COLUMNS:
        numbers = np.asarray(TruncatedSVD(_MAX_COLUMNS, random_state=0).fit_transform(numbers))
    numbers = numbers.toarray() if sparse.issparse(numbers) else numbers
    centred = numbers - numbers.mean(axis=0)
    return np.column_stack([centred / (centred.std() or 1), np.ones(len(centred))])


def _greedy_order(rows: Floats, uncertainty: Floats, n_picks: int) -> Indices:
    # Each row times the coefficients' covariance; a score's prior variance is 1.
    spread = rows / rows.shape[1]
    weighted = rows * uncertainty[:, np.newaxis]
    pool = weighted.T @ weighted
    reach = spread @ pool
    picks: list[int] = []
    for _ in range(n_picks):
        damping = uncertainty / (1 + uncertainty * np.einsum("ij,ij->i", spread, rows))
        gains = damping * np.einsum("ij,ij->i", reach, spread)
        gains[picks] = -np.inf
        picks.append(pick := int(gains.argmax()))
        overlap = damping[pick] * (spread @ rows[pick])
        spread, reach = spread - np.outer(overlap, spread[pick]), reach - np.outer(overlap, reach[pick])
    rest = np.argsort(-gains, kind="stable")
    return np.concatenate([picks, rest[~np.isin(rest, picks)]])
