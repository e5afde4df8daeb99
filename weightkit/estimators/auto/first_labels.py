"""Out-of-fold models of the first labels: the costly part of the label model's evidence."""

import warnings
from collections.abc import Callable
from functools import partial

import attrs
import numpy as np
from scipy import sparse
from scipy.optimize import nnls
from sklearn.base import clone
from sklearn.dummy import DummyClassifier, DummyRegressor

from weightkit import schemes
from weightkit.core import Features, Floats, Indices, Learner, Mask, Sample
from weightkit.core.domains import read_domains
from weightkit.core.folds import Split, held_out_folds, held_out_rows, out_of_fold
from weightkit.core.metrics import as_outputs, column_variances, model_outputs
from weightkit.estimators.auto.words import WordFeatures, text_columns
from weightkit.estimators.residual.source_ensemble import boosted_trees, linear_model, why_no_trees
from weightkit.labels import Evidence, first_labels
from weightkit.labels.arrays import first_rows
from weightkit.labels.evidence import annotators_of, count_votes, few_columns, items_of
from weightkit.labels.values import gross_outliers
from weightkit.reporting.progress import progress_bar
from weightkit.tables.encoding.encoder import TableEncoder
from weightkit.tables.silence import silenced, with_silence

_N_FOLDS = 5
_PENALTIES = (0.1, 1.0, 10.0)  # Times the features' total variance.
_N_TREES = 60
_MAX_TEXT_COMPONENTS = 30
_SECONDS_BEFORE_PROGRESS = 3.0


def gather_evidence(
    sample: Sample, seed: int, *, progress: bool | None = False, is_silent: bool = True
) -> Evidence:
    """Return the evidence for a sample with the side column ``first_label``. It reads no true label.

    Linear models and boosted trees are fitted out of fold, and stacked. `progress` is as for `progress_bar`.
    Unless `is_silent`, doubtful columns get a warning.
    """
    labels, has_first = first_labels(sample)
    encoded = _encode(sample.X, is_silent)
    dense = few_columns(encoded, seed)
    items = items_of(sample)
    votes = count_votes(labels, has_first, annotators_of(sample, has_first), items)
    is_taught = votes > 0
    if sample.classes is None:
        is_taught &= ~gross_outliers(labels, has_first, dense)
    # Copies and folds depend on y and on the domains, so the true labels are kept out of both.
    domains = read_domains(None, n_rows=sample.n_rows)
    mass = sample.mass * np.where(is_taught, votes, 1.0)
    cheap = Sample(sample.X, labels, domains, mass, sample.classes, _held_together(sample, items))
    folds = _folds(cheap, seed)
    variance = float(column_variances(encoded).sum()) or 1.0
    models = [(linear_model(sample.task, penalty * variance), encoded) for penalty in _PENALTIES]
    if why_no_trees() is None:
        trees = boosted_trees(sample.task, schemes.gradient_pooled(), _N_TREES, max_features=0.5)
        columns = dense[:, :_MAX_TEXT_COMPONENTS] if sparse.issparse(encoded) else encoded
        models.append((trees.set_params(random_state=seed), columns))
    outputs = []
    with progress_bar(progress, 0, len(models) * len(folds), delay=_SECONDS_BEFORE_PROGRESS) as advance:
        for model, X in models:
            rows = attrs.evolve(cheap, X=X)
            outputs.append(out_of_fold(rows, folds, partial(_fit, model, rows, is_taught, advance)))
    in_order = np.array(outputs)[:, np.argsort(held_out_rows(folds))]
    weights = _stacking_weights(in_order[:, is_taught], as_outputs(cheap)[is_taught])
    return Evidence.of(sample, np.tensordot(weights, in_order, 1), dense, seed)


def _encode(X: Features, is_silent: bool) -> Features:
    encoder = with_silence(TableEncoder(), is_silent).fit(X)
    if text_columns(encoder):
        return WordFeatures().fit(X).transform(X)
    return silenced(encoder).encode(X)


def _held_together(sample: Sample, items: Indices) -> Indices | None:
    """Return the groups for the folds. The answers for one item never part."""
    if sample.groups is not None and sample.groups.max() > 0:
        return sample.groups[first_rows(items)][items]
    if items.max() + 1 < sample.n_rows:
        return items
    return None


def _folds(sample: Sample, seed: int) -> list[Split]:
    """Return folds that keep the groups whole, unless there is only one."""
    rows = np.arange(sample.n_rows)
    folds = held_out_folds(sample, rows, _N_FOLDS, seed)
    return folds or [(np.setdiff1d(rows, test), test) for test in (rows[::2], rows[1::2])]


def _fit(
    model: Learner, sample: Sample, is_taught: Mask, advance: Callable[[], None], train: Indices
) -> Callable[[Features], Floats]:
    rows = train[is_taught[train]] if is_taught[train].any() else np.flatnonzero(is_taught)
    if len(np.unique(sample.y[rows])) < 2:
        model = DummyRegressor() if sample.classes is None else DummyClassifier()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "No tree found a split")  # A constant is evidence too.
        fitted = clone(model).fit(sample.features(rows), sample.y[rows], sample_weight=sample.mass[rows])
    advance()
    return partial(model_outputs, fitted, classes=sample.classes)


def _stacking_weights(outputs: Floats, labels: Floats) -> Floats:
    """Return the weights, of sum 1, under which the models' average has the least squared error."""
    residuals = (outputs - labels).reshape(len(outputs), -1).T
    residuals /= np.linalg.norm(residuals) or 1.0
    # Whatever the sum that the last equation settles for, the proportions are the best ones.
    weights = nnls(np.vstack([residuals, np.ones(len(outputs))]), np.append(np.zeros(len(residuals)), 1))[0]
    return np.asarray(weights / weights.sum())
