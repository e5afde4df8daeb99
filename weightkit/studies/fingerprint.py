"""Fingerprints of data and models that are the same in every process. Pickles are not."""

import inspect
from collections.abc import Mapping, Set
from functools import partial
from types import CodeType, FunctionType, MethodType
from typing import Any

import attrs
import joblib
import numpy as np
from scipy import sparse

_LIBRARIES = ("weightkit", "sklearn", "builtins")  # Their versions stand for their code.
_DEEPEST = 24


def fingerprint(value: Any) -> str:
    """Return a digest of `value`'s content, including the code of the user's own classes and functions."""
    return str(joblib.hash(_content(value, 0)))


def _content(value: Any, depth: int) -> Any:
    inner = partial(_content, depth=depth + 1)
    if value is None or isinstance(value, str | bytes | int | float | np.generic):
        return repr(value)
    if depth > _DEEPEST:
        return type(value).__name__
    if isinstance(value, type):
        return [value.__name__, inner(_own_methods(value))]
    if sparse.issparse(value):
        rows = value.tocsr()
        return inner([rows.shape, rows.data, rows.indices, rows.indptr])
    if hasattr(value, "__array__"):
        return [inner(list(getattr(value, "columns", []))), joblib.hash(np.ascontiguousarray(value))]
    if isinstance(value, Mapping):
        return inner(list(value.items()))
    if isinstance(value, Set):
        return sorted(map(fingerprint, value))
    if isinstance(value, list | tuple):
        return [inner(item) for item in value]
    return inner(_parts(value))


def _parts(value: Any) -> Any:
    """Return what defines an object that is no plain container."""
    if isinstance(value, CodeType):
        return value.co_code, value.co_consts, value.co_names
    if isinstance(value, FunctionType):
        if value.__module__.partition(".")[0] in _LIBRARIES:
            return value.__qualname__
        seen = inspect.getclosurevars(value)
        constants = [
            item for item in {**seen.globals, **seen.nonlocals}.values() if isinstance(item, int | float)
        ]
        return value.__code__, value.__defaults__, value.__kwdefaults__, constants
    if isinstance(value, MethodType):
        return value.__func__, value.__self__
    if isinstance(value, partial):
        return value.func, value.args, value.keywords
    if isinstance(value, np.random.RandomState | np.random.Generator):
        return joblib.hash(value)
    if hasattr(value, "get_params"):
        return type(value), value.get_params(deep=False)
    if attrs.has(type(value)):
        return type(value), attrs.asdict(
            value, recurse=False, filter=lambda field, _: field.init and bool(field.eq)
        )
    slots = {name: getattr(value, name, None) for name in getattr(value, "__slots__", ())}
    return type(value), getattr(value, "__name__", None), getattr(value, "__dict__", slots) or _printed(value)


def _printed(value: Any) -> str:
    """Return the repr, unless it holds an address."""
    return "" if " at 0x" in repr(value) else repr(value)


def _own_methods(kind: type) -> list[FunctionType]:
    """Return the methods that the user wrote, so that editing a rule counts as changing a setting."""
    return [
        member
        for base in kind.__mro__
        if base.__module__.partition(".")[0] not in _LIBRARIES
        for name, member in vars(base).items()
        if isinstance(member, FunctionType) and (name == "__call__" or not name.startswith("__"))
    ]
