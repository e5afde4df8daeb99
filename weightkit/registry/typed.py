"""Checking a setting against its declared type with cattrs, without coercing it."""

from collections.abc import Callable, Mapping, Sequence
from enum import Enum
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

import cattrs

from weightkit.core import FormatError
from weightkit.registry.component import Kind, kind_of_class
from weightkit.registry.settings import is_record

_SCALARS: dict[Any, tuple[type, ...]] = {
    bool: (bool,),
    int: (int,),
    float: (int, float),
    str: (str,),
    bytes: (),
    NoneType: (NoneType,),
}
_MISFITS = (TypeError, ValueError, LookupError, AttributeError, cattrs.errors.ForbiddenExtraKeysError)


class Types:
    """Gives values their declared types. `build` makes a component from a bare name."""

    def __init__(self, build: Callable[[str, Kind], object]) -> None:
        self._build = build
        self._converter = cattrs.Converter(forbid_extra_keys=True, detailed_validation=False)
        for scalar in _SCALARS:
            self._converter.register_structure_hook(scalar, _scalar)
        hooks: list[tuple[Callable[[Any], bool], Callable[[Any, Any], Any]]] = [
            (_is_opaque, lambda value, kind: value),
            (_is_collection, self._collection),
            (_is_component, self._component),
            (lambda kind: get_origin(kind) is Literal, _literal),
            (_is_union, self._union),
        ]
        for applies, hook in hooks:  # The later hook wins.
            self._converter.register_structure_hook_func(applies, hook)

    def conform(self, value: object, kind: Any) -> Any:
        """Return `value` as a `kind`, or raise a `FormatError` if that would change its meaning."""
        try:
            return self._converter.structure(value, kind)
        except FormatError:
            raise
        except _MISFITS as error:
            hint = ' Write None as "@none".' if NoneType in get_args(kind) else ""
            raise FormatError(f"It must be {type_name(kind)}; got {value!r:.60}.{hint}") from error

    def _union(self, value: object, kind: Any) -> Any:
        # Looking a name up comes last, so that "auto" in `Learner | Literal["auto"]` stays text.
        for member in sorted(get_args(kind), key=_is_component):
            try:
                return self._converter.structure(value, member)
            except FormatError:
                raise
            except _MISFITS:
                continue
        raise TypeError

    def _component(self, value: object, kind: Any) -> object:
        family = kind_of_class(kind)
        assert family is not None
        built = self._build(value, family) if isinstance(value, str) else value
        if not isinstance(built, kind):
            raise TypeError
        return built

    def _collection(self, value: Any, kind: Any) -> Any:
        """Unlike cattrs's own hooks, never split text or turn a table into its keys."""
        origin, inner = get_origin(kind) or kind, get_args(kind)
        if isinstance(value, tuple) and origin in (list, set, frozenset):
            value = origin(value)
        if isinstance(value, str) or not isinstance(value, origin):
            raise TypeError
        if not inner:
            return value
        structure = self._converter.structure
        if isinstance(value, dict):
            return {structure(key, inner[0]): structure(item, inner[-1]) for key, item in value.items()}
        kinds = inner if origin is tuple and ... not in inner else inner[:1] * len(value)
        return type(value)(structure(item, each) for item, each in zip(value, kinds, strict=True))


def type_name(kind: Any) -> str:
    """Write an annotation briefly."""
    if _is_union(kind):
        return " or ".join(map(type_name, get_args(kind)))
    if get_origin(kind) is Literal:
        return " or ".join(map(repr, get_args(kind)))
    if kind is NoneType:
        return "None"
    return kind.__name__ if isinstance(kind, type) else str(kind)


def _scalar(value: object, kind: Any) -> object:
    base = next(base for base in kind.__mro__ if base in _SCALARS)
    if type(value) not in _SCALARS[base]:
        raise TypeError
    return value if kind is base else kind(value)  # A subclass, such as a StrEnum.


def _literal(value: object, kind: Any) -> object:
    if not any(type(value) is type(option) and value == option for option in get_args(kind)):
        raise TypeError
    return value


def _is_union(kind: Any) -> bool:
    return get_origin(kind) in (Union, UnionType)


def _is_component(kind: Any) -> bool:
    checkable = not getattr(kind, "_is_protocol", False) or kind._is_runtime_protocol
    return isinstance(kind, type) and checkable and kind_of_class(kind) is not None


def _is_collection(kind: Any) -> bool:
    return (get_origin(kind) or kind) in (tuple, list, set, frozenset, dict, Sequence, Mapping)


def _is_opaque(kind: Any) -> bool:
    """Tell whether only the component's own validators can judge a value of this type."""
    return not (is_record(kind) or (isinstance(kind, type) and issubclass(kind, Enum)))
