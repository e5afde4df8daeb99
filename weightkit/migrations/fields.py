"""Giving a stored attrs object the fields that its class has gained since."""

from collections.abc import Callable
from typing import Any

import attrs


def fill_new_fields(loaded: Any) -> None:
    """Give a loaded attrs object the default of each field that its class has gained since it was stored."""
    for field in getattr(loaded, "__attrs_attrs__", ()):
        if field.default is attrs.NOTHING or hasattr(loaded, field.name):
            continue
        value = field.default
        if isinstance(value, attrs.Factory):  # type: ignore[arg-type]
            value = value.factory(loaded) if value.takes_self else value.factory()
        object.__setattr__(loaded, field.name, field.converter(value) if field.converter else value)


def _update_attributes(loaded: Any, state: dict[str, Any]) -> None:
    vars(loaded).update(state)


def filling_new_fields(kind: type) -> Callable[[Any, Any], None]:
    """Return a `__setstate__` for `kind` that ends with `fill_new_fields`."""
    set_state = getattr(kind, "__setstate__", _update_attributes)

    def __setstate__(self: Any, state: Any) -> None:
        set_state(self, state)
        fill_new_fields(self)

    return __setstate__
