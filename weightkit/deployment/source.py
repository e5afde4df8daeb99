"""A stored model as the source of a new fit."""

import functools
import os
from collections.abc import Sequence
from typing import Any, SupportsIndex

import attrs
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, is_classifier
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.metaestimators import available_if

from weightkit.core import DataError, FormatError
from weightkit.deployment.model import TableModel
from weightkit.deployment.storage import load_archive, open_inner_archive, read_file
from weightkit.tables import Schema, Table
from weightkit.tables.silence import TableReader, is_silenced, with_silence
from weightkit.tables.values.names import fold, match


@attrs.frozen(eq=False, slots=False)
class Source:
    """A source model's estimator, and what is known of its columns.

    It is stored as the bytes of its file, `content`, since skops would write its thousands of objects once
    for every reference to it. They are opened with the consent that the new file is opened with. Version 0.2
    stored the objects, and no `content`, if they needed consent.
    """

    estimator: Any = attrs.field(repr=False)
    schema: Schema = attrs.field(repr=False)
    content: NDArray[np.uint8] | None = attrs.field(repr=False)  # skops repeats bytes, but not an array.
    trusted: tuple[str, ...] = attrs.field(default=(), init=False, repr=False)  # A file can call __init__.

    def __getstate__(self) -> dict[str, Any]:
        return dict(vars(self)) if self.content is None else {"content": self.content}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state["content"] is None:
            vars(self).update(state)
        else:
            content = memoryview(state["content"]).tobytes()
            open_inner_archive(lambda trusted: vars(self).update(vars(_reopen(content, trusted))))

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        """Let a pickle or a copy keep the consent. A model file must not, and skops does not call this."""
        if self.content is None:
            return super().__reduce_ex__(protocol)
        return _reopen, (self.content.tobytes(), self.trusted)


@functools.lru_cache(maxsize=1)
def _reopen(content: bytes, trusted: tuple[str, ...]) -> Source:
    return _open(content, "The source model", trusted)


def _open(content: bytes, path: object, trusted: tuple[str, ...]) -> Source:
    model = load_archive(content, path, trusted)
    estimator = model.estimator_ if isinstance(model, TableModel) else model
    schema = model.schema_ if isinstance(model, TableModel) else Schema(())
    if not (hasattr(estimator, "predict") and hasattr(estimator, "n_features_in_")):
        raise FormatError(f"{path} holds a {type(model).__name__}, which is not a fitted estimator.")
    source = Source(estimator, schema, np.frombuffer(content, np.uint8))
    vars(source)["trusted"] = trusted
    return source


def load_source(path: str | os.PathLike[str], trusted: Sequence[str]) -> Source:
    """Open a model file or a plain skops file."""
    return _open(read_file(path), path, tuple(trusted))


class OnColumns(TableReader, BaseEstimator):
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
        return with_silence(self.model, is_silenced(self)).predict(self._select(X))

    @available_if(lambda self: hasattr(self.model, "predict_proba"))  # type: ignore[untyped-decorator]
    def predict_proba(self, X: pd.DataFrame) -> Any:
        return with_silence(self.model, is_silenced(self)).predict_proba(self._select(X))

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
    return FrozenEstimator(OnColumns(source, _match_columns(model, table)))


def _match_columns(model: Any, table: Table) -> dict[str, str]:
    """Return the model's name for each of the table's columns that it takes, in its order."""
    columns = list(table.X.columns)
    names = [str(name) for name in getattr(model, "feature_names_in_", ())]
    # LightGBM numbers the columns of an array so.
    is_numbered = names == [f"Column_{position}" for position in range(len(names))]
    if not names or (is_numbered and not all(match(name, columns) for name in names)):
        if len(columns) != model.n_features_in_:
            raise DataError(
                f"The source model takes {model.n_features_in_} columns by position, and the table has "
                f"{len(columns)} features. Leave the others out with --drop."
            )
        in_file_order = [name for name in table.descriptions if name in columns]
        return dict(zip(in_file_order, names or in_file_order, strict=True))
    is_lightgbm = hasattr(model[0] if isinstance(model, Pipeline) else model, "booster_")
    found = {name: _columns_called(name, columns, is_lightgbm=is_lightgbm) for name in names}
    if absent := [name for name in names if not found[name]]:
        raise DataError(f"The source model needs these columns as features: {', '.join(absent)}. Add them.")
    matched: dict[str, str] = {}
    for name, (column, *others) in found.items():
        if others:
            raise DataError(
                f"The source model's column {name!r} could be {column!r} or {others[0]!r}, since LightGBM "
                "writes a space as an underscore. Rename or --drop the one that it was not fitted on."
            )
        if matched.setdefault(column, name) != name:
            raise DataError(
                f"The column {column!r} could be the source model's {matched[column]!r} or its {name!r}. "
                "Give the table both, under those names."
            )
    return matched


def _columns_called(name: str, columns: list[str], *, is_lightgbm: bool) -> list[str]:
    """Return the columns that a model's name may stand for. LightGBM, or its wrapper, writes _ for space."""
    if not is_lightgbm and (column := match(name, columns)):
        return [column]
    exact = [column for column in columns if column.replace(" ", "_") == name]
    spaced = fold(name.replace("_", " "))
    return exact or [column for column in columns if fold(column.replace("_", " ")) == spaced]
