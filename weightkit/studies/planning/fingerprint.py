"""Fingerprints of data and settings that are the same in every process. Pickles are not."""

import hashlib
import inspect
from collections.abc import Hashable, Mapping, Set
from functools import partial
from pickle import PicklingError
from types import FunctionType, MethodType, ModuleType
from typing import Any, TypeAlias

import attrs
import joblib
import numpy as np
import pandas as pd
from scipy import sparse

FINGERPRINT_VERSION = 2

_Scalar: TypeAlias = str | bytes | int | float | np.generic | None


def fingerprint(value: Any) -> str:
    """Return a digest of `value`'s content. A class or a function counts by its name, not by its code."""
    return _digest([value], {}, [])


def identity(value: Any) -> Hashable:
    """Return a key that equal values share within this process. It tells two lambdas apart."""
    named: list[type | FunctionType] = []
    digest = _digest([value], {}, named)
    return digest, tuple(each if isinstance(each, type) else _function_key(each) for each in named)


def _digest(value: Any, seen: dict[int, tuple[Any, str]], named: list[type | FunctionType]) -> str:
    """Return the digest of `value`, and add the classes and functions in it to `named`."""
    if isinstance(value, _Scalar):
        return repr(value)
    if isinstance(value, type | FunctionType):
        named.append(value)
    if id(value) not in seen:
        seen[id(value)] = value, "itself"  # Holding the value keeps its address from being reused.
        digests = [_digest(part, seen, named) for part in _parts(value)]
        if isinstance(value, Set):
            digests.sort()
        seen[id(value)] = value, hashlib.sha256(repr(digests).encode()).hexdigest()
    return seen[id(value)][1]


def _parts(value: Any) -> Any:
    """Return the things that define `value`. Stored studies hold digests of their data: keep those alike."""
    if isinstance(value, type):
        return value.__name__, ()
    if isinstance(value, FunctionType | ModuleType):
        return [value.__name__]
    if isinstance(value, list | tuple | Set):
        return value
    if isinstance(value, Mapping):
        return value.items()
    if sparse.issparse(value) or hasattr(value, "__array__"):
        return _table_parts(value)
    if isinstance(value, MethodType):
        return value.__func__, value.__self__
    if isinstance(value, partial):
        return value.func, value.args, value.keywords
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
    content: Any = cells
    if cells.dtype == object and pd.api.types.infer_dtype(cells.ravel()) == "string":
        content = repr(cells.tolist())  # Text is hashed much sooner as one repr than cell by cell.
    try:
        return list(getattr(table, "columns", [])), joblib.hash(content)
    except (PicklingError, TypeError):
        return cells.tolist()  # A side column may hold anything, such as functions.


def _settings(value: Any) -> Any:
    if hasattr(value, "get_params"):
        return value.get_params(deep=False)
    if attrs.has(type(value)):
        return {field.name: getattr(value, field.name) for field in attrs.fields(type(value)) if field.init}
    slots = {name: getattr(value, name, None) for name in getattr(value, "__slots__", ())}
    return getattr(value, "__dict__", slots) or repr(value).partition(" at 0x")[0]


def _function_key(function: FunctionType) -> Hashable:
    """Return a key that is the same for a lambda that was written twice, or made twice by one function."""
    on_any_line = function.__code__.replace(co_firstlineno=1, co_linetable=b"")
    bound = [
        *(function.__defaults__ or ()),
        *(function.__kwdefaults__ or {}).values(),
        *inspect.getclosurevars(function).nonlocals.values(),
    ]
    values = tuple(repr(each) if isinstance(each, _Scalar) else id(each) for each in bound)
    return on_any_line, id(function.__globals__), values
