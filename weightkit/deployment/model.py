"""A fitted estimator together with the schema of its table."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.pipeline import Pipeline
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from weightkit.core import DataError, Floats, Labels, Learner, WeightkitError
from weightkit.core.arrays import take_rows
from weightkit.core.metrics import model_outputs
from weightkit.estimators import AutoTransferClassifier, AutoTransferRegressor
from weightkit.estimators.auto.importances import permutation_importances
from weightkit.estimators.auto.summary import NoSourceWarning
from weightkit.estimators.fit_warnings import MissedSourceWarning
from weightkit.estimators.protocol import final_features, final_step, fit_transfer
from weightkit.migrations import VersionedState
from weightkit.tables import Table
from weightkit.tables.silence import TableReader, is_silenced, reads_tables, silenced

AUTOMATIC = {"classification": AutoTransferClassifier, "regression": AutoTransferRegressor}


def _estimator_has(method: str) -> Callable[["TableModel"], bool]:
    return lambda model: hasattr(final_step(getattr(model, "estimator_", model.estimator)), method)


class TableModel(TableReader, VersionedState, BaseEstimator):
    """An estimator that reads later tables as its training table was read. ``weightkit fit`` saves one.

    Each predicting method takes a file's path, or a pandas or polars frame. See `weightkit.tables.Schema`.

    Parameters
    ----------
    estimator : estimator, optional
        A transfer estimator or a pipeline that ends in one, which takes a raw frame. Its `target_domain` is
        set from the table. The default is the automatic estimator with ``random_state=0``.

    Attributes
    ----------
    estimator_ : estimator
    schema_ : Schema
    label_ : str
        The label's column.
    target_ : str or None
        The target's name. None if the table had no domains: all its rows then count as the target's.
    task_ : {"classification", "regression"}
    n_target_, n_source_ : int
        The rows that it was fitted on.
    importances_ : dict from column name to float
        How much the predictions rest on each column, the largest first. Empty if the estimator cannot tell.

    Examples
    --------
    >>> table = read_table("heart.csv", label="ill", domain="hospital", target="va")  # doctest: +SKIP
    >>> save_model(TableModel().fit(table), "heart.skops")  # doctest: +SKIP
    >>> load_model("heart.skops").predict("tomorrow.csv")  # doctest: +SKIP
    """

    def __init__(self, estimator: Learner | None = None) -> None:
        self.estimator = estimator

    def fit(self, table: Table) -> Self:
        """Fit on what `weightkit.tables.read_table` returned."""
        if not isinstance(table, Table) or table.has_many_targets:
            raise DataError(
                "TableModel.fit takes what weightkit.tables.read_table returns, with at most one target."
            )
        is_target = table.is_target()
        self.estimator_ = fit_rows(self.estimator, table, np.arange(len(table.y)))
        self.schema_ = table.schema
        self.label_ = table.label
        self.target_ = table.target
        self.task_ = table.task
        self.n_target_ = int(is_target.sum())
        self.n_source_ = int((~is_target).sum())
        classes = np.unique(table.y) if table.task == "classification" else None
        importances = _importances(silenced(self.estimator_), table.X[is_target], classes)
        ranked = sorted(zip(table.X.columns, importances.tolist(), strict=False), key=lambda pair: -pair[1])
        self.importances_ = dict(ranked)
        return self

    @property
    def classes_(self) -> Labels:
        """The classes, in the order of the columns of `predict_proba`."""
        return np.asarray(self.estimator_.classes_)

    def predict(self, X: Any) -> Labels:
        """Return one prediction for each row."""
        estimator, features = self._read(X)
        return np.asarray(estimator.predict(features))

    @available_if(_estimator_has("predict_proba"))  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Floats:
        """Return each row's probability of each class."""
        estimator, features = self._read(X)
        return np.asarray(estimator.predict_proba(features))

    @available_if(_estimator_has("predict_interval"))  # type: ignore[untyped-decorator]
    def predict_interval(self, X: Any, coverage: float = 0.9) -> Floats:
        """Return the lower and the upper end of each row's interval."""
        estimator, features = self._read(X)
        return intervals(estimator, features, coverage)

    def _read(self, X: Any) -> tuple[Learner, pd.DataFrame]:
        """Return the estimator and the features. The schema checks those, so the estimator is silenced."""
        check_is_fitted(self)
        if is_silenced(self) and hasattr(X, "columns"):
            features = self.schema_.transform(X, warn=False)
        else:
            features = self.schema_.features(X)
        return silenced(self.estimator_), features


def fit_rows(estimator: Learner | None, table: Table, rows: Any) -> Any:
    """Return a copy of the estimator that is fitted on some of a table's rows."""
    model = AUTOMATIC[table.task](random_state=0) if estimator is None else clone(estimator)
    metadata = {name: take_rows(each, rows) for name, each in table.metadata().items() if each is not None}
    step = final_step(model)
    if "target_domain" in step.get_params(deep=False):
        step.set_params(target_domain=table.target)
    elif table.sample_domain is not None:
        domain = table.sample_domain[rows]
        metadata["sample_domain"] = np.where(domain == table.target, -1, pd.factorize(domain)[0])
    try:
        with _as_one_data_set() if table.sample_domain is None else nullcontext():
            return fit_transfer(model, table.X.iloc[rows], table.y[rows], **metadata)
    except WeightkitError:
        raise
    except ValueError as error:
        raise DataError(
            f"The learner cannot fit this table: {error}\nTry another --learner or --scheme."
        ) from error


@contextmanager
def _as_one_data_set() -> Iterator[None]:
    """Let the automatic estimator do without a source in silence, and refuse a scheme that needs one.

    Rules do not declare that need, so it shows only in the fit's warning.
    """
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", NoSourceWarning)
        warnings.simplefilter("error", MissedSourceWarning)
        try:
            yield
        except MissedSourceWarning:
            raise DataError(
                "The scheme tells rows apart by their domain, and the table has none. Pass --domain COLUMN "
                "and --target NAME, or choose a scheme whose rules act on all the rows: 'adaboost' does, and "
                "so does a rule with on='all'."
            ) from None


def intervals(estimator: Any, X: pd.DataFrame, coverage: float) -> Floats:
    """Call `predict_interval`, which a pipeline does not pass on."""
    step: Any = final_step(estimator)
    return np.asarray(step.predict_interval(final_features(estimator, X), coverage))


def _importances(estimator: Any, X: pd.DataFrame, classes: Labels | None) -> Floats:
    """Return the estimator's own importances, or else how far shuffling each column moves its output."""
    if not (isinstance(estimator, Pipeline) and reads_tables(estimator[0])):
        return np.asarray(getattr(estimator, "feature_importances_", []), dtype=np.float64)
    predict = partial(model_outputs, estimator, classes=classes)
    return permutation_importances(predict, X.sample(frac=1, random_state=0))
