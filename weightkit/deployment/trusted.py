"""The types that a model file may hold without the user's consent, besides those that skops itself trusts.

A type belongs here if weightkit stores it, and building it from any state runs no code of the file's choice.
Never remove one: earlier files hold it.
"""

from collections.abc import Iterable

from weightkit.registry import default_registry

_STORED = {}
STORED_TYPES = frozenset(f"{module}.{name}" for module, names in _STORED.items() for name in names.split())


def untrusted(types: Iterable[str]) -> list[str]:
    """Return the types that are neither stored by weightkit nor registered components."""
    unknown = set(types) - STORED_TYPES
    factories = [component.factory for component in default_registry().components()] if unknown else []
    return sorted(
        unknown - {f"{kind.__module__}.{kind.__name__}" for kind in factories if isinstance(kind, type)}
    )
