"""The settings of a rule, part or learner: the arguments of its constructor."""

import dataclasses
import inspect
import sys
from functools import lru_cache
from typing import Any, get_type_hints

import attrs

from weightkit.core import FormatError

_Parameter = inspect.Parameter
_signature = lru_cache(inspect.signature)


def parameters(factory: Any) -> dict[str, inspect.Parameter]:
    """Return the named arguments of a class or function, the keyword-only ones last."""
    named = (_Parameter.POSITIONAL_OR_KEYWORD, _Parameter.KEYWORD_ONLY)
    return {name: one for name, one in _signature(factory).parameters.items() if one.kind in named}


def takes_any_keyword(factory: Any) -> bool:
    """Tell whether a class or function has ``**keywords``."""
    return any(one.kind is _Parameter.VAR_KEYWORD for one in _signature(factory).parameters.values())


def is_record(kind: Any) -> bool:
    """Tell whether `kind` is an attrs class or a dataclass."""
    return isinstance(kind, type) and (attrs.has(kind) or dataclasses.is_dataclass(kind))


def settings_of(component: Any) -> dict[str, Any]:
    """Return the keyword arguments that build `component` again, defaults included."""
    kind = type(component)
    if hasattr(component, "get_params"):
        return dict(component.get_params(deep=False))
    stored_as = {field.alias: field.name for field in attrs.fields(kind)} if attrs.has(kind) else {}
    try:
        return {name: getattr(component, stored_as.get(name, name)) for name in parameters(kind)}
    except AttributeError as error:
        raise FormatError(
            f"{kind.__name__} does not keep its argument {error.name!r} under that name. "
            "Make it an @attrs.frozen class."
        ) from error


def is_default(factory: Any, name: str, value: object) -> bool:
    """Tell whether `value` is the default of one setting, down to its type."""
    parameter = parameters(factory).get(name)
    return parameter is not None and repr(value) == repr(parameter.default)


def declared_type(kind: Any, name: str) -> Any:
    """Return the annotation of one setting, or `Any` if it has none that can be resolved."""
    parameter = parameters(kind).get(name)
    if parameter is None or parameter.annotation is _Parameter.empty:
        return Any
    if not isinstance(parameter.annotation, str):
        return parameter.annotation
    owners = (base for base in getattr(kind, "__mro__", ()) if name in inspect.get_annotations(base))
    module = sys.modules.get(next(owners, kind).__module__)
    holder = type("Holder", (), {"__annotations__": {name: parameter.annotation}})
    try:
        return get_type_hints(holder, getattr(module, "__dict__", {}))[name]
    except (NameError, AttributeError, TypeError):  # Imported for type checkers only, or local to a function.
        return Any
