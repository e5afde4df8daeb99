"""A stored model as the source of a new fit."""

import functools
import os
from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, is_classifier
from sklearn.frozen import FrozenEstimator
from sklearn.utils import get_tags
from sklearn.utils.metaestimators import available_if

from weightkit.core import DataError, FormatError
from weightkit.deployment.model import TableModel
from weightkit.deployment.storage import load_archive, read_file
from weightkit.tables import Schema, Table
from weightkit.tables.names import match


@attrs.frozen(eq=False, slots=False)
class Source:
    """A source model's estimator, and what is known of its columns.

    It is stored as the bytes of its file, `content`, since skops would write its thousands of objects once
    for every reference to it. If opening the file needed --trust, `content` is None and the objects are
    stored, so that opening the new model needs --trust too.
    """

    estimator: Any = attrs.field(repr=False)
    schema: Schema = attrs.field(repr=False)
    content: bytes | None = attrs.field(repr=False)

    def __getstate__(self) -> dict[str, Any]:
        return dict(vars(self)) if self.content is None else {"content": self.content}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state if state["content"] is None else vars(_reopen(state["content"])))


@functools.lru_cache(maxsize=1)
def _reopen(content: bytes) -> Source:
    return _open(content, "The source model", ())


def _open(content: bytes, path: object, trusted: Sequence[str]) -> Source:
    model = load_archive(content, path, trusted)
    estimator = model.estimator_ if isinstance(model, TableModel) else model
    schema = model.schema_ if isinstance(model, TableModel) else Schema(())
    if not (hasattr(estimator, "predict") and hasattr(estimator, "n_features_in_")):
        raise FormatError(f"{path} holds a {type(model).__name__}, which is not a fitted estimator.")
    return Source(estimator, schema, None if trusted else content)


def load_source(path: str | os.PathLike[str], trusted: Sequence[str]) -> Source:
    """Open a model file or a plain skops file."""
    return _open(read_file(path), path, trusted)


class OnColumns(BaseEstimator):
    """Runs a source model on its own columns of a wider frame. `columns` maps the frame's names to them."""

    def __init__(self, source: Source, columns: dict[str, str]) -> None:
        self.source = source
        self.columns = columns

    @property
    def model(self) -> Any:
        """The source's fitted estimator."""
        return self.source.estimator

    def fit(self, X: Any, y: Any) -> Any:
        """Do nothing, since the model is fitted."""
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __sklearn_tags__(self) -> Any:
        return get_tags(self.model)

    @property
    def classes_(self) -> Any:
        """The model's classes."""
        return self.model.classes_

    def predict(self, X: pd.DataFrame) -> Any:
        return self.model.predict(self._select(X))

    @available_if(lambda self: hasattr(self.model, "predict_proba"))  # type: ignore[untyped-decorator]
    def predict_proba(self, X: pd.DataFrame) -> Any:
        return self.model.predict_proba(self._select(X))

    def _select(self, X: pd.DataFrame) -> Any:
        selected = X[list(self.columns)].rename(columns=self.columns)
        return selected if hasattr(self.model, "feature_names_in_") else selected.to_numpy()


def freeze_source(source: Source, table: Table) -> FrozenEstimator:
    """Return the model as the `source_model` of a fit on `table`, if it predicts the same kind of label."""
    model = source.estimator
    if is_classifier(model) != (table.task == "classification"):
        raise DataError(
            f"The source model does not suit {table.task} of {table.label!r}. Check --label and --task."
        )
    if is_classifier(model) and not set(np.asarray(model.classes_).tolist()) & set(table.y.tolist()):
        raise DataError(
            f"The source model's classes, {np.asarray(model.classes_).tolist()[:5]}, are not those of "
            f"{table.label!r}, {np.unique(table.y).tolist()[:5]}. Check --label and --above."
        )
    in_file_order = [name for name in table.descriptions if name in table.X]
    names = list(getattr(model, "feature_names_in_", in_file_order))
    if len(names) != model.n_features_in_:
        raise DataError(
            f"The source model takes {model.n_features_in_} columns by position, and the table has "
            f"{len(names)} features. Leave the others out with --drop."
        )
    if absent := [name for name in names if match(name, table.X.columns) is None]:
        raise DataError(f"The source model needs these columns as features: {', '.join(absent)}. Add them.")
    return FrozenEstimator(OnColumns(source, {str(match(name, table.X.columns)): name for name in names}))
