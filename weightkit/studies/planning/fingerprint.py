"""Fingerprints of data and models that are the same in every process. Pickles are not."""

import hashlib
import inspect
from collections.abc import Mapping, Set
from functools import partial
from pickle import PicklingError
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import attrs
import joblib
import numpy as np
import pandas as pd
from scipy import sparse

_LIBRARIES = ("weightkit", "sklearn", "builtins")  # Their versions stand for their code.


def fingerprint(value: Any) -> str:
    """Return a digest of `value`'s content, including the code of the user's own classes and functions."""
    return _digest([value], {})


def _digest(value: Any, seen: dict[int, tuple[Any, str]]) -> str:
    if value is None or isinstance(value, str | bytes | int | float | np.generic):
        return repr(value)
    if id(value) not in seen:
        seen[id(value)] = value, "itself"  # Holding the value keeps its address from being reused.
        digests = [_digest(part, seen) for part in _parts(value)]
        text = repr(sorted(digests) if isinstance(value, Set) else digests)
        seen[id(value)] = value, hashlib.sha256(text.encode()).hexdigest()
    return seen[id(value)][1]


def _parts(value: Any) -> Any:
    """Return the things that define `value`."""
    if isinstance(value, type):
        return value.__name__, _user_methods(value)
    if isinstance(value, list | tuple | Set):
        return value
    if isinstance(value, Mapping):
        return value.items()
    if isinstance(value, ModuleType):
        return [value.__name__]
    if sparse.issparse(value) or hasattr(value, "__array__"):
        return _table_parts(value)
    if isinstance(value, CodeType | FunctionType | MethodType | partial):
        return _code_parts(value)
    if isinstance(value, np.random.RandomState | np.random.Generator):
        return [joblib.hash(value)]
    return type(value), _settings(value)


def _table_parts(table: Any) -> Any:
    if sparse.issparse(table):
        rows = table.tocsr()
        return rows.shape, rows.data, rows.indices, rows.indptr
    if isinstance(table, pd.DataFrame):
        return table.items()
    cells = np.ascontiguousarray(table)
    # Text is hashed much sooner as one repr than cell by cell.
    is_text = cells.dtype == object and pd.api.types.infer_dtype(cells.ravel()) == "string"
    content = repr(cells.tolist()) if is_text else cells
    try:
        return list(getattr(table, "columns", [])), joblib.hash(content)
    except (PicklingError, TypeError):
        return cells.tolist()  # A side column may hold anything, such as functions.


def _code_parts(code: CodeType | FunctionType | MethodType | partial[Any]) -> Any:
    if isinstance(code, CodeType):
        return code.co_code, code.co_consts, code.co_names
    if isinstance(code, MethodType):
        return code.__func__, code.__self__
    if isinstance(code, partial):
        return code.func, code.args, code.keywords
    if _is_library(code):
        return [code.__qualname__]
    used = inspect.getclosurevars(code)
    constants = [
        each for each in {**used.globals, **used.nonlocals}.items() if isinstance(each[1], int | float | str)
    ]
    return code.__code__, code.__defaults__, code.__kwdefaults__, dict(sorted(constants))


def _settings(value: Any) -> Any:
    if hasattr(value, "get_params"):
        return value.get_params(deep=False)
    if attrs.has(type(value)):
        return {field.name: getattr(value, field.name) for field in attrs.fields(type(value)) if field.init}
    slots = {name: getattr(value, name, None) for name in getattr(value, "__slots__", ())}
    return getattr(value, "__dict__", slots) or repr(value).partition(" at 0x")[0]


def _user_methods(kind: type) -> list[FunctionType]:
    """Return the methods that the user wrote, so that editing a rule counts as changing a setting."""
    return [
        member
        for base in kind.__mro__
        if not _is_library(base)
        for name, member in vars(base).items()
        if isinstance(member, FunctionType) and (name == "__call__" or not name.startswith("__"))
    ]


def _is_library(code: type | FunctionType) -> bool:
    return str(code.__module__).partition(".")[0] in _LIBRARIES
