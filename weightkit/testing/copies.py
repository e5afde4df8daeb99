"""Copies of a component: by pickle, by scheme file, and as bytes to compare."""

import io
import pickle
import tomllib
from collections.abc import Iterator, Mapping
from types import FunctionType
from typing import Any

import numpy as np
import tomli_w

from weightkit.registry import Registry, scheme_from_dict, scheme_to_dict
from weightkit.registry.component import kind_of_class
from weightkit.registry.settings import is_record, settings_of
from weightkit.scheme import Scheme


class _Pickler(pickle.Pickler):
    """Stores objects of the given types by their `id` alone, and records every object in `seen`."""

    def __init__(self, *by_identity: type) -> None:
        self.file = io.BytesIO()
        self._by_identity = by_identity
        self.seen: dict[int, Any] = {}
        super().__init__(self.file)

    def persistent_id(self, value: Any) -> int | None:
        self.seen[id(value)] = value
        return id(value) if isinstance(value, self._by_identity) else None


def through_pickle(value: Any) -> Any:
    """Return an unpickled copy. Classes go by identity, since one from a notebook has no import path."""
    pickler = _Pickler(type)
    pickler.dump(value)

    class Unpickler(pickle.Unpickler):
        def persistent_load(self, key: int) -> Any:
            return pickler.seen[key]

    return Unpickler(io.BytesIO(pickler.file.getvalue())).load()


def held_by(value: Any) -> list[Any]:
    """Return every object that a pickle of `value` would hold."""
    pickler = _Pickler(type, FunctionType)
    pickler.dump(value)
    return list(pickler.seen.values())


def snapshot(value: Any) -> bytes | str:
    """Return something that compares equal for as long as `value` is unchanged."""
    if isinstance(value, np.ndarray):
        return value.tobytes()
    pickler = _Pickler(type, FunctionType)
    pickler.fast = True  # Otherwise the bytes depend on which equal objects are also identical.
    try:
        pickler.dump((value, getattr(value, "__dict__", None)))
    except Exception:  # It cannot be pickled, which the law `pickle` reports.
        return repr(value)
    return pickler.file.getvalue()


def components_in(value: Any) -> Iterator[Any]:
    """Yield every rule, part and learner within `value`, however deep."""
    kind = kind_of_class(type(value))
    if kind not in (None, "scheme"):
        yield value
    if isinstance(value, Mapping):
        value = tuple(value.values())
    elif kind or is_record(type(value)):
        value = tuple(settings_of(value).values())
    if isinstance(value, tuple | list | set | frozenset):
        for item in value:
            yield from components_in(item)


def through_file(scheme: Scheme) -> Scheme:
    """Return the scheme as read back from a file's text, with its classes in a temporary registry."""
    kinds = dict.fromkeys(map(type, components_in(scheme)))
    registry = Registry({"checked": {f"n{n}": kind for n, kind in enumerate(kinds)}}, autoload=False)
    text = tomli_w.dumps(scheme_to_dict(scheme, registry))
    return scheme_from_dict(tomllib.loads(text), registry)
