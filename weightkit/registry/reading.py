"""From plain data to a scheme. Every class comes from the registry, and nothing is imported or evaluated."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from weightkit.core import FormatError, WeightkitError
from weightkit.core.errors import choices
from weightkit.core.slots import SLOTS
from weightkit.registry.component import Kind
from weightkit.registry.registry import Registry, default_registry
from weightkit.registry.settings import declared_type, is_default
from weightkit.registry.typed import Types
from weightkit.scheme import Scheme

FORMAT_VERSION = 1

# Python's keywords cannot be the name of a setting, so these two never clash with one.
CLASS = "class"
AS = "as"

MARK = "@"
CONSTANTS = {"@none": None, "@inf": math.inf, "@-inf": -math.inf, "@nan": math.nan}
"""The values that TOML or JSON lacks."""

MAX_BYTES = 1_000_000
MAX_DEPTH = 32
MAX_RULES = 1_000
MAX_VALUES = 100_000
MAX_INTEGER_BITS = 128

TOO_DEEP = f"It is nested more than {MAX_DEPTH} levels deep, which is the limit. Flatten it."

_SCHEME_KEYS = ("rules", *SLOTS, "counterpart")


def _array(values: Any) -> object:
    # One long text would set the width of every item, so a small file could fill the memory.
    if not all(isinstance(value, int | float) for value in np.array(values, dtype=object).flat):
        raise TypeError("it must hold numbers only, in rows of one length")
    return np.array(values)


_CONTAINERS: dict[str, Callable[[Any], object]] = {
    "@list": list,
    "@set": frozenset,
    "@dict": dict,
    "@array": _array,
}


def scheme_from_dict(document: Mapping[str, Any], registry: Registry | None = None) -> Scheme:
    """Build a scheme from what `scheme_to_dict` returned, or from the same written by hand.

    Parameters
    ----------
    document : mapping
    registry : Registry, optional
        Where names are looked up. The default has the built-ins and the installed plugins.

    Raises
    ------
    FormatError
        Says where the document is wrong, and how.

    Examples
    --------
    >>> scheme_from_dict({"format_version": 1, "rules": ["error_upweight", {"class": "clip", "cap": 0.1}]})
    Scheme(rules={'error': ErrorUpweight(), 'clip': Clip(cap=0.1)})
    """
    _check_limits(document)
    if not isinstance(document, Mapping):
        raise FormatError(f"A scheme must be a table with a format_version and rules; got {document!r:.60}.")
    body = dict(document)
    version = body.pop("format_version", None)
    if type(version) is not int or version < 1:
        got = "none" if version is None else f"{version!r:.60}"
        raise FormatError(f"A scheme file starts with format_version = {FORMAT_VERSION}; this one has {got}.")
    if version > FORMAT_VERSION:
        raise FormatError(
            f"This scheme has format version {version}, which is newer than the version {FORMAT_VERSION} "
            "that this weightkit reads. Upgrade weightkit."
        )
    return _Reader(registry or default_registry()).scheme(body)


@contextmanager
def within(place: Any) -> Iterator[None]:
    """Put `place` in front of any error, so that it reads ``file: rule 2: cap: what is wrong``."""
    try:
        yield
    except WeightkitError as error:
        raise FormatError(f"{place}: {error}") from error.__cause__ or error


def _check_limits(document: object) -> None:
    """Refuse a document that is too deep or too large, before anything recurses into it."""
    level, n_values = [document], 1
    for _ in range(MAX_DEPTH + 1):
        inner: list[object] = []
        for value in level:
            if isinstance(value, Mapping | list | tuple):
                n_values += len(value)
                if n_values > MAX_VALUES:
                    raise FormatError(f"It holds more than {MAX_VALUES:,} values, which is the limit.")
                inner.extend(value.values() if isinstance(value, Mapping) else value)
            elif isinstance(value, int) and value.bit_length() > MAX_INTEGER_BITS:
                raise FormatError(f"It holds an integer of over {MAX_INTEGER_BITS} bits. Write a float.")
        if not inner:
            return
        level = inner
    raise FormatError(TOO_DEEP)


class _Reader:
    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._types = Types(self._component)
        self._n_rules = 0

    def scheme(self, table: Mapping[str, Any]) -> Scheme:
        arguments: dict[str, Any] = {}
        for key, value in table.items():
            if key not in _SCHEME_KEYS:
                raise FormatError(f"A scheme has no key {key!r:.60}. {choices(key, _SCHEME_KEYS)}")
            if key == "rules":
                arguments[key] = self._rules(value)
                continue
            with within(key):
                if key == "counterpart":
                    arguments[key] = self._types.conform(self._value(value), str | None)
                else:
                    arguments[key] = self._component(value, "part")
        with within("The scheme"):
            return Scheme(**arguments)

    def _rules(self, entries: object) -> dict[str, Any]:
        if not isinstance(entries, list | tuple):
            raise FormatError(f"rules must be a list, in TOML one [[rules]] table each; got {entries!r:.60}.")
        self._n_rules += len(entries)
        if self._n_rules > MAX_RULES:
            raise FormatError(f"There are {self._n_rules:,} rules or more, and the limit is {MAX_RULES:,}.")
        names, rules = [], []
        for position, entry in enumerate(entries, start=1):
            with within(f"rule {position}"):
                table = dict(entry) if isinstance(entry, Mapping) else {CLASS: entry}
                with within(AS):
                    names.append(self._types.conform(table.pop(AS, None), str | None))
                rules.append(self._component(table, "rule"))
        unnamed = [rule for name, rule in zip(names, rules, strict=True) if name is None]
        default_names = iter(Scheme(unnamed).rules)
        names = [next(default_names) if name is None else name for name in names]
        for name, count in Counter(names).items():
            if count > 1:
                raise FormatError(f"{count} rules are named {name!r}. Give each its own name with '{AS}'.")
        return dict(zip(names, rules, strict=True))

    def _component(self, entry: object, kind: Kind | None) -> Any:
        table = dict(entry) if isinstance(entry, Mapping) else {CLASS: entry}
        name = table.pop(CLASS, None)
        if not isinstance(name, str):
            raise FormatError(
                f"Expected a registered name, or a table whose '{CLASS}' is one; got {entry!r:.60}."
            )
        component = self._registry.get(name, kind)
        settings = {}
        for key, value in table.items():
            with within(key):
                settings[str(key)] = self._setting(value, component.factory, key)
        return component.build(**settings)

    def _setting(self, entry: object, factory: Any, name: str) -> Any:
        declared = declared_type(factory, name)
        if declared is Scheme and isinstance(entry, Mapping) and CLASS not in entry:
            return self.scheme(entry)
        value = self._value(entry)
        # A default is valid whatever its annotation says, as in `cap: float = None`.
        return value if is_default(factory, name, value) else self._types.conform(value, declared)

    def _value(self, value: object) -> Any:
        if isinstance(value, str):
            return _text(value)
        if value is None or isinstance(value, int | float):
            return value
        if isinstance(value, list | tuple):
            return tuple(map(self._value, value))
        if not isinstance(value, Mapping):
            raise FormatError(f"A scheme file cannot hold a {type(value).__name__}. Put text in quotes.")
        if CLASS in value:
            return self._component(value, None)
        if "rules" in value:
            return self.scheme(value)
        if any(str(key).startswith(MARK) for key in value):
            return self._container(value)
        return {key: self._value(item) for key, item in value.items()}

    def _container(self, table: Mapping[str, object]) -> object:
        (tag, items), *others = table.items()
        if others or tag not in _CONTAINERS or not isinstance(items, list | tuple):
            raise FormatError(f"A table with an '{MARK}' key holds one list. {choices(tag, _CONTAINERS)}")
        values = self._value(items)
        try:
            return _CONTAINERS[tag](values)
        except (TypeError, ValueError) as error:
            raise FormatError(f"{items!r:.60} is no valid {tag}: {error}.") from error


def _text(text: str) -> object:
    if text in CONSTANTS:
        return CONSTANTS[text]
    if text.startswith(MARK) and not text.startswith(2 * MARK):
        raise FormatError(
            f"{text!r:.60} means nothing. {choices(text, CONSTANTS)} For text, double the {MARK}."
        )
    return text.removeprefix(MARK)
