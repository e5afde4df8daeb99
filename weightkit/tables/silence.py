"""Which of the models that read one table may warn about it.

One call of `fit` or `predict` may hand a table to many members, folds and candidates. One reader checks the
table and warns. The caller gives it to `silenced` copies of the others, which read it and say nothing.
"""

from collections.abc import Iterable
from typing import Any, Self

import attrs
from sklearn.base import BaseEstimator

from weightkit.core import Learner

# Where pipelines, column transformers, searches, committees and other wrappers keep their parts. So does any
# attribute that holds one scikit-learn estimator.
_PARTS = (
    "steps",
    "transformers",
    "transformers_",
    "transformer_list",
    "estimator",
    "estimator_",
    "best_estimator_",
    "estimators",
    "estimators_",
    "calibrated_classifiers_",
)
# Beside an `estimator`, these hold its fitted copies, which all read the same columns.
_COPIES = ("estimators_", "calibrated_classifiers_")


class TableReader:
    """Marks a model that warns about the tables that it is given, unless it is a silenced copy.

    It answers for the readers inside it. A silent one still refuses a table that it cannot read.
    """

    _is_silent = False

    def __sklearn_clone__(self) -> Self:
        copy: Self = super().__sklearn_clone__()  # type: ignore[misc]
        if self._is_silent:
            copy._is_silent = True
        return copy


def is_silenced(reader: TableReader) -> bool:
    """Return whether the reader is to keep its warnings about tables to itself."""
    return reader._is_silent


def with_silence(model: Learner, is_silent: bool) -> Learner:
    """Return the model, fitted or not, with each of its table readers silent or not.

    The given model is never changed. The result is that model if no reader has to change, and otherwise a
    shallow copy that shares all that was fitted.
    """
    if isinstance(model, TableReader):
        if model._is_silent == is_silent:
            return model
        return _copy_with(model, {"_is_silent": is_silent})
    if type(model) in (list, tuple):
        items = [with_silence(item, is_silent) for item in model]
        if all(new is old for new, old in zip(items, model, strict=True)):
            return model
        return type(model)(items)
    parts = parts_of(model)
    changes = {}
    for name, part in parts.items():
        if name in _COPIES and "estimator" in parts:
            changed = _copies_with_silence(part, is_silent)
        else:
            changed = with_silence(part, is_silent)
        if changed is not part:
            changes[name] = changed
    if not changes:
        return model
    return _copy_with(model, changes)


def silenced(model: Learner) -> Learner:
    """Return the model with its table readers silent. So are those of its clones."""
    return with_silence(model, True)


def can_warn(model: Learner) -> bool:
    """Return whether the model holds a table reader that is not silent."""
    return silenced(model) is not model


def reads_tables(model: Learner) -> bool:
    """Return whether the model holds a table reader, silent or not."""
    return can_warn(with_silence(model, False))


def one_may_warn(models: Iterable[Learner], is_silent: bool) -> list[Learner]:
    """Return the models silenced. Unless `is_silent`, the one that reads most columns warns for them all.

    Another warns too only if it reads a column that would otherwise go unchecked.
    """
    result = [silenced(model) for model in models]
    if is_silent:
        return result
    columns = {position: _columns_read(model) for position, model in enumerate(result) if reads_tables(model)}
    widest_first = sorted(columns, key=lambda position: -len(columns[position]))
    checked: set[str] = set()
    for position in widest_first:
        if position == widest_first[0] or not columns[position] <= checked:
            result[position] = with_silence(result[position], False)
            checked |= columns[position]
    return result


def parts_of(model: Learner) -> dict[str, Any]:
    """Return the attributes of a wrapper that hold other models, alone or in lists."""
    if attrs.has(type(model)):
        return {name: getattr(model, name) for name in _PARTS if name in attrs.fields_dict(type(model))}
    # Not `hasattr`, which a frozen estimator passes on to the model inside it.
    held = getattr(model, "__dict__", {})
    parts = {name: part for name, part in held.items() if name in _PARTS or isinstance(part, BaseEstimator)}
    for name in _COPIES:
        if name in parts and "estimator" in parts and not reads_tables(parts["estimator"]):
            del parts[name]  # Such as the many trees of a forest, which need no search.
    return parts


def _columns_read(model: Learner) -> set[str]:
    """Return the names of the columns that the model's readers were fitted on."""
    if isinstance(model, TableReader):
        return set(getattr(model, "feature_names_in_", ()))
    inner = model
    if type(model) not in (list, tuple):
        inner = parts_of(model).values()
    return set().union(*map(_columns_read, inner))


def _copies_with_silence(copies: Any, is_silent: bool) -> Any:
    """Return the fitted copies of one model, of which at most one may warn."""
    if is_silent or not isinstance(copies, list):
        return with_silence(copies, is_silent)
    return one_may_warn(copies, is_silent=False)


def _copy_with(model: Learner, changes: dict[str, Any]) -> Learner:
    if attrs.has(type(model)):
        return attrs.evolve(model, **changes)
    # `copy.copy` would take the slow way of a pickle, through the model's stored state.
    copy = object.__new__(type(model))
    vars(copy).update(vars(model) | changes)
    return copy
