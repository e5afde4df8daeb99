"""From a scheme to plain data that is valid as both TOML and JSON."""

import math
from collections.abc import Mapping
from enum import Enum
from typing import Any

import numpy as np

from weightkit.core import FormatError
from weightkit.registry.component import kind_of_class
from weightkit.registry.reading import AS, CLASS, FORMAT_VERSION, MARK, TOO_DEEP, scheme_from_dict, within
from weightkit.registry.registry import Registry, default_registry
from weightkit.registry.settings import is_record, settings_of
from weightkit.scheme import Scheme


def scheme_to_dict(scheme: Scheme, registry: Registry | None = None) -> dict[str, Any]:
    """Return a scheme as tables, lists, text and finite numbers, with every setting written out.

    Parameters
    ----------
    scheme : Scheme
    registry : Registry, optional
        Must hold every class in the scheme. The default has the built-ins and the installed plugins.

    Raises
    ------
    FormatError
        If a class is not registered, or the scheme would not read back as it is.

    Examples
    --------
    >>> from weightkit.rules import Clip
    >>> scheme_to_dict(Scheme([Clip()]))["rules"]
    [{'class': 'clip', 'as': 'clip', 'cap': '@none', 'exact': False}]
    """
    if not isinstance(scheme, Scheme):
        raise FormatError(f"Expected a Scheme, such as a fitted model's scheme_; got {scheme!r:.60}.")
    with within("Cannot store the scheme"):
        try:
            body = _Writer(registry or default_registry()).scheme(scheme)
        except RecursionError:
            raise FormatError(TOO_DEEP) from None
        document = {"format_version": FORMAT_VERSION, **body}
        _check_same(scheme, scheme_from_dict(document, registry))
    return document


class _Writer:
    def __init__(self, registry: Registry) -> None:
        self._registry = registry

    def scheme(self, scheme: Scheme) -> dict[str, Any]:
        rules = []
        for name, rule in scheme.rules.items():
            with within(f"rule {name!r}"):
                table = self._component(rule)
            rules.append({CLASS: table.pop(CLASS), AS: str(name), **table})
        counterpart = {} if scheme.counterpart is None else {"counterpart": scheme.counterpart}
        return {**self._table(counterpart), "rules": rules, **self._table(scheme.slots)}

    def _component(self, component: object) -> dict[str, Any]:
        return {CLASS: self._registry.name_of(type(component)), **self._table(settings_of(component))}

    def _table(self, values: Mapping[str, object]) -> dict[str, Any]:
        table = {}
        for key, value in values.items():
            with within(key):
                table[key] = self._value(value)
        return table

    def _value(self, value: Any) -> Any:
        if isinstance(value, Enum):
            return self._value(value.value)
        if isinstance(value, np.generic):
            value = value.item()
        if value is None or (isinstance(value, float) and not math.isfinite(value)):
            return f"{MARK}{value}".lower()
        if isinstance(value, str):
            return MARK + value if value.startswith(MARK) else value
        if isinstance(value, int | float):
            return value
        if isinstance(value, Scheme):
            return self.scheme(value)
        if kind_of_class(type(value)):
            return self._component(value)
        return self._container(settings_of(value) if is_record(type(value)) else value)

    def _container(self, value: Any) -> Any:
        if isinstance(value, tuple):
            return [self._value(item) for item in value]
        if isinstance(value, list):
            return {"@list": self._value(tuple(value))}
        if isinstance(value, set | frozenset):
            return {"@set": self._value(tuple(sorted(value, key=repr)))}
        if isinstance(value, np.ndarray) and value.ndim:
            return {"@array": self._rows(value)}
        if isinstance(value, Mapping):
            plain = all(type(key) is str and key[:1] != MARK and key not in (CLASS, "rules") for key in value)
            return self._table(value) if plain else {"@dict": self._value(tuple(value.items()))}
        raise FormatError(
            f"A scheme file cannot hold {value!r:.60}. Use numbers, text, None, collections of those, "
            "or a registered rule, part or learner."
        )

    def _rows(self, array: Any) -> list[Any]:
        return [self._rows(row) if array.ndim > 1 else self._value(row) for row in array]


def _check_same(given: Any, read: Any) -> None:
    """Raise unless `read` equals `given`. Learners and arrays have no usable `==`, so go by settings."""
    if type(given) is type(read) and (kind_of_class(type(given)) or is_record(type(given))):
        if not isinstance(given, Mapping):
            given, read = settings_of(given), settings_of(read)
    elif isinstance(given, tuple | list) and type(given) is type(read):
        given, read = dict(enumerate(given)), dict(enumerate(read))
    if isinstance(given, Mapping) and isinstance(read, Mapping) and given.keys() == read.keys():
        for key in given:
            with within(key):
                _check_same(given[key], read[key])
    elif not _equal(given, read):
        raise FormatError(
            f"{given!r:.60} would read back as {read!r:.60}. Give the setting a value of its declared "
            "type, and keep it as it was passed."
        )


def _equal(given: Any, read: Any) -> bool:
    if isinstance(given, np.ndarray) and given.shape != np.shape(read):
        return False
    both_nan = (given != given) & (read != read)
    return bool(np.all((given == read) | both_nan))
