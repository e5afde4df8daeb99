"""The estimators that correct a model of the source."""

import warnings
from collections.abc import Hashable, Iterator
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils import check_array, gen_batches

from weightkit.core import (
    DataError,
    Features,
    Floats,
    Indices,
    Labels,
    Learner,
    RandomState,
    Sample,
    SchemeError,
    Task,
    TransferWarning,
)
from weightkit.core.arrays import count_rows, take_rows
from weightkit.core.metrics import as_outputs, model_outputs
from weightkit.core.outputs import widened
from weightkit.core.seeds import run_seed
from weightkit.engine.adapter import learner_tags
from weightkit.estimators.base import TransferClassifier, TransferEstimator, TransferRegressor
from weightkit.estimators.protocol import fit_transfer
from weightkit.estimators.residual.correction import Correction
from weightkit.estimators.residual.source_ensemble import SourceEnsemble, why_no_trees
from weightkit.tables.encoding.doubts import warn_of_doubts
from weightkit.tables.encoding.encoder import TableEncoder
from weightkit.tables.silence import TableReader, is_silenced, silenced, with_silence

_MAX_TABLE_WIDTH = 500
_ROWS_PER_BATCH = 2500  # The smooth features of many more would no longer fit the processor's cache.


def is_table(X: Features) -> bool:
    """Tell whether `X` has rows and columns, and is neither sparse nor very wide."""
    if isinstance(X, list | tuple):
        X = np.asarray(X, dtype=object)
    is_dense = isinstance(X, np.ndarray | pd.DataFrame) or hasattr(X, "iter_columns")
    return is_dense and len(X.shape) == 2 and X.shape[1] <= _MAX_TABLE_WIDTH


def source_model_classes(model: Learner, task: Task) -> Labels | None:
    """Check that a source model suits the task, and return its classes if it is a frozen classifier."""
    if not hasattr(model, "predict"):
        raise SchemeError(f"source_model must be a model with predict; got {model!r:.80}.")
    if not isinstance(model, FrozenEstimator):
        return None
    classes = getattr(model, "classes_", None)
    if (classes is None) != (task == "regression"):
        found = "has no classes_" if classes is None else "is a classifier"
        raise SchemeError(f"source_model {found}, so it does not suit {task}.")
    return None if classes is None else np.asarray(classes)


def frozen_source(model: Learner) -> FrozenEstimator | None:
    """Return the frozen model that `model` is, or that it corrects."""
    is_residual = type(model) in (ResidualTransferClassifier, ResidualTransferRegressor)
    source = model.source_model if is_residual else model
    return source if isinstance(source, FrozenEstimator) else None


def class_warnings(sample: Sample, source_model: Learner) -> Iterator[str]:
    """Yield a warning if the source and the target seem to name their classes differently."""
    if sample.classes is None:
        return
    is_target, is_frozen = sample.domains.is_target, isinstance(source_model, FrozenEstimator)
    source = np.unique(source_model.classes_ if is_frozen else sample.y[~is_target]).tolist()
    target = np.unique(sample.y[is_target]).tolist()
    # Source rows may simply lack a class; a renaming also leaves one that the target lacks.
    if set(target) - set(source) and (is_frozen or set(source) - set(target)):
        yield (
            f"The classes differ: the {'source_model knows' if is_frozen else 'source rows hold'} "
            f"{source!r:.80}, and the target rows hold {target!r:.80}. Each counts as its own class. "
            "If they mean the same, write the target's labels as the source does."
        )


class ResidualEstimator(TableReader, TransferEstimator):
    """The base of the two residual estimators."""

    def __init__(
        self,
        source_model: Learner = None,
        *,
        encode: bool = True,
        target_domain: Hashable = None,
        random_state: RandomState = None,
    ) -> None:
        self.source_model = source_model
        self.encode = encode
        self.target_domain = target_domain
        self.random_state = random_state

    def fit_sample(self, sample: Sample) -> Iterator[str]:
        """Fit the source model, unless it is frozen, and then its correction."""
        seed = run_seed(self.random_state)
        source = self._fit_source(sample, seed)
        encoder = source.encoder if isinstance(source, SourceEnsemble) else self._fit_encoder(sample.X)
        # Copies count as one row of their total weight; as several they would show a noise of 0.
        target = sample.indices("target")
        _, first, copy_of = np.unique(sample.copies[target], return_index=True, return_inverse=True)
        rows, mass = target[first], np.bincount(copy_of, sample.mass[target]).astype(np.float64)
        X = sample.features(rows)
        columns = self._columns(X, silenced(encoder))
        outputs = _source_outputs(silenced(source), X, columns, sample.classes)
        importances = source.importances if isinstance(source, SourceEnsemble) else None
        self._correction = Correction.fit(columns, outputs, as_outputs(sample)[rows], mass, importances, seed)
        if encoder is None and not is_silenced(self):
            warn_of_doubts(self.source_model, sample.X, sample.y)

        self.source_model_, self._encoder = source, encoder
        self.source_share_ = self._correction.source_share
        is_target = sample.domains.is_target
        share = 0.0 if is_target.all() else self.source_share_
        totals = np.where(is_target, sample.mass[is_target].sum(), sample.mass[~is_target].sum())
        self.row_relevance_ = sample.for_every_row(
            np.where(is_target, 1 - share, share) * sample.mass / totals
        )
        if isinstance(source, SourceEnsemble) and (warning := why_no_trees()):
            yield warning
        yield from class_warnings(sample, self.source_model)
        if source is None:
            yield (
                "There is nothing to transfer from, so this is a smooth model of the target rows alone. Pass "
                "source_model, or sample_domain with source rows whose labels differ."
            )

    def with_fitted_source(self, sample: Sample) -> Self:
        """Return an unfitted copy whose source model is already fitted on the sample's source rows.

        The automatic estimators use it to fit the source once for all folds of the target.
        """
        source = self._fit_source(sample, run_seed(self.random_state))
        is_frozen = source is None or isinstance(source, SourceEnsemble | FrozenEstimator)
        copy: Self = clone(self).set_params(source_model=source if is_frozen else FrozenEstimator(source))
        return copy

    def source_outputs(self, X: Any) -> Floats:
        """Return the probabilities or numbers of the source model alone, before the correction."""
        X = self.check_features(X)
        encoder, source = self._checking_parts()
        outputs = _source_outputs(source, X, self._columns(X, encoder), getattr(self, "classes_", None))
        if not len(outputs):
            raise DataError("This model was fitted without a source.")
        return np.asarray(outputs.mean(axis=0))

    def correct(self, X: Features, outputs: Floats) -> Floats:
        """Return the probabilities or numbers for `X`, given what the frozen source model gave for it."""
        if hasattr(self, "classes_"):
            outputs = widened(outputs, self.source_model_, self.classes_)
        batches = self._batches(X, with_silence(self._encoder, is_silenced(self)))
        corrected = [self._correction(columns, outputs[np.newaxis, rows]) for rows, columns in batches]
        return np.concatenate(corrected)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = self.encode
        if self.encode and self.source_model is not None and (accepted := learner_tags(self.source_model)):
            tags.input_tags.sparse = accepted.input_tags.sparse
        return tags

    def _known_classes(self) -> Labels | None:
        if isinstance(self.source_model, SourceEnsemble):
            return self.source_model.classes
        return None if self.source_model is None else source_model_classes(self.source_model, self._task)

    def _fit_encoder(self, X: Features) -> TableEncoder | None:
        if self.source_model is None and sparse.issparse(X):
            raise DataError("Sparse X needs a source_model here. Pass one, or use an automatic estimator.")
        if not self.encode or (self.source_model is not None and not is_table(X)):
            return None
        encoder: TableEncoder = with_silence(TableEncoder(), is_silenced(self))
        return encoder.fit(X)

    def _fit_source(self, sample: Sample, seed: int) -> Any:
        self._known_classes()
        if isinstance(self.source_model, SourceEnsemble | FrozenEstimator):
            return self.source_model
        source = sample.take(~sample.domains.is_target)
        if self.source_model is not None:
            if not source.n_rows:
                raise DataError(
                    "There are no source rows to fit source_model on. If it is fitted already, wrap it in "
                    "sklearn.frozen.FrozenEstimator."
                )
            model, side = clone(silenced(self.source_model)), source.side.to_frame()
            fit_transfer(model, source.X, source.y, sample_weight=source.mass, side=side)
            return with_silence(model, False)  # The user may take it, as `source_model_`.
        if len(np.unique(source.y)) < 2:
            return None
        encoder = silenced(self._fit_encoder(sample.X))
        with warnings.catch_warnings(action="ignore", category=TransferWarning):
            return SourceEnsemble.fit(source, encoder, seed)

    def _columns(self, X: Features, encoder: TableEncoder | None) -> Any:
        """Return the columns that the correction uses: none if X is no table that could be encoded."""
        if encoder is not None:
            return encoder.encode(X)
        if self.encode:
            return np.zeros((count_rows(X), 0))
        return check_array(X, dtype=np.float64)

    def _batches(self, X: Features, encoder: TableEncoder | None) -> Iterator[tuple[Indices, Floats]]:
        """Yield each batch's rows and their columns. The encoder reads all rows at once, so it warns once."""
        encoded = None if encoder is None else encoder.encode(X)
        for batch in gen_batches(count_rows(X), _ROWS_PER_BATCH):
            rows = np.arange(batch.start, batch.stop)
            if encoded is None:
                yield rows, self._columns(take_rows(X, rows), None)
            else:
                yield rows, encoded[rows]

    def _checking_parts(self) -> tuple[TableEncoder | None, Any]:
        """Return the encoder and the source model for later rows. The first of them checks the rows."""
        if self._encoder is None:
            return None, with_silence(self.source_model_, is_silenced(self))
        return with_silence(self._encoder, is_silenced(self)), silenced(self.source_model_)

    def _combine(self, X: Features) -> Floats:
        encoder, source = self._checking_parts()
        classes = getattr(self, "classes_", None)
        corrected = []
        for rows, columns in self._batches(X, encoder):
            outputs = _source_outputs(source, take_rows(X, rows), columns, classes)
            corrected.append(self._correction(columns, outputs))
        return np.concatenate(corrected)


def _source_outputs(source: Any, X: Features, columns: Floats, classes: Labels | None) -> Floats:
    """Return each source model's outputs, along a new first axis. `columns` is `X` encoded."""
    if source is None:
        return np.zeros((0, len(columns), *(() if classes is None else classes.shape)))
    if isinstance(source, SourceEnsemble):
        return source.outputs(columns)
    return model_outputs(source, X, classes)[np.newaxis]


class ResidualTransferClassifier(TransferClassifier, ResidualEstimator):
    """A model of the source, with a small Bayesian correction fitted on the target rows.

    The log-odds of each class are ``intercept + slope·source(x) + linear(x) + smooth(x)``. The slope's
    prior lies near 1, or with a small probability near 0, and the smooth term is a Gaussian process with a
    Matérn kernel. The sizes of the last two terms are averaged by their evidence, so that a few target rows
    do little more than recalibrate the source model, and many can overrule it.

    Parameters
    ----------
    source_model : classifier, optional
        It gets X as it came. A ``FrozenEstimator`` is used as it is, and needs no source rows; any other
        estimator is fitted on the source rows. The default averages boosted trees, randomised trees on a
        linear model, and a smooth model (on at most 20,000 rows).
    encode : bool
        Pass X through a `TableEncoder`. Without it X must be dense, finite and scaled. If X is sparse, has
        over 500 columns or is no table, a given `source_model` gets an intercept and a slope only.
    target_domain : hashable, optional
        The target's value in `sample_domain`, if it is neither negative nor ``"target"``.
    random_state : int or generator, optional

    Attributes
    ----------
    source_model_ : fitted model or None
        None if there was no source; this is then a smooth model of the target rows.
    source_share_ : float
        The source model's part in the variation of the scores on the target rows; 0 if its slope is not
        positive.
    row_relevance_ : ndarray of shape (n_rows,)
        `source_share_` spread over the source rows, and the rest over the target's.
    classes_ : ndarray of shape (n_classes,)
        Those of y and of a frozen `source_model`.

    Examples
    --------
    >>> from sklearn.frozen import FrozenEstimator
    >>> from sklearn.linear_model import LogisticRegression
    >>> from weightkit.datasets import make_shift
    >>> data = make_shift(500, 40, random_state=0)
    >>> old = LogisticRegression().fit(data.X[~data.is_target], data.y[~data.is_target])
    >>> model = ResidualTransferClassifier(FrozenEstimator(old), random_state=0)
    >>> model.fit(data.X[data.is_target], data.y[data.is_target]).source_share_ > 0.5
    True
    """


class ResidualTransferRegressor(TransferRegressor, ResidualEstimator):
    """A model of the source, with a small Bayesian correction fitted on the target rows.

    As `ResidualTransferClassifier`, with the prediction in place of the log-odds.

    Examples
    --------
    >>> from weightkit.datasets import make_shift
    >>> data = make_shift(300, 30, regression=True, random_state=0)
    >>> model = ResidualTransferRegressor(random_state=0)
    >>> model.fit(data.X, data.y, sample_domain=data.sample_domain).predict(data.X[:3]).shape
    (3,)
    """
