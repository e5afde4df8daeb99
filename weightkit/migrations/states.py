"""The version of a stored object's attributes, and the way from an older one to today's."""

import copy
import importlib
import inspect
from typing import Any

STATE_VERSION = 5
_VERSION_KEY = "_weightkit_state_version"  # Absent in version 1.

UPGRADES = {
    "BaseStudy": "study",
    "Reweighter": "reweighter",
    "ShiftMap": "shift_map",
    "TableEncoder": "encoder",
    "_Automatic": "automatic",
}
"""For each class whose state has changed, by name: its module in `weightkit.migrations.upgrades`."""

ADDED: dict[str, dict[str, Any]] = {
    "Forest": {"typical": None, "codes": None},
    "Reweighter": {"_traced": None, "_records": None},
}
"""For each class, by name: the entries that its older states lack, with the values that they stand for."""


def with_version(state: dict[str, Any]) -> dict[str, Any]:
    """Return the state to store, marked with today's version."""
    return {**state, _VERSION_KEY: STATE_VERSION}


def upgraded(kind: type, stored: dict[str, Any]) -> dict[str, Any]:
    """Return a stored state of a `kind` as today's release would have stored it. A newer one is refused."""
    from weightkit.core import FormatError  # This module loads at start-up, which NumPy would slow.

    state = dict(stored)
    stored_version = state.pop(_VERSION_KEY, 1)
    if stored_version > STATE_VERSION:
        raise FormatError(
            f"This {kind.__name__} was stored with state version {stored_version}, which is newer than "
            f"the version {STATE_VERSION} that this weightkit reads. Upgrade weightkit."
        )
    names = [ancestor.__name__ for ancestor in _own_ancestors(kind)]
    modules = [f"weightkit.migrations.upgrades.{UPGRADES[name]}" for name in names if name in UPGRADES]
    for version in range(stored_version, STATE_VERSION):
        for module in modules:
            importlib.import_module(module).upgrade(state, version)
    for name in names:
        for key, value in ADDED.get(name, {}).items():
            state.setdefault(key, copy.deepcopy(value))
    return state


class VersionedState:
    """Stores an object's attributes with their version, and upgrades them when they are loaded."""

    def __getstate__(self) -> dict[str, Any]:
        state: Any = super().__getstate__()
        return with_version(state or {})

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(_default_parameters(type(self)) | upgraded(type(self), state))


def _own_ancestors(kind: type) -> list[type]:
    """Return weightkit's classes among `kind` and its bases, the most basic first."""
    return [ancestor for ancestor in reversed(kind.__mro__) if ancestor.__module__.startswith("weightkit.")]


def _default_parameters(kind: type) -> dict[str, Any]:
    """Return the defaults of the constructors in `kind`'s ancestry, which a user's subclass may call."""
    return {
        name: parameter.default
        for ancestor in _own_ancestors(kind)
        if "__init__" in vars(ancestor)
        for name, parameter in inspect.signature(vars(ancestor)["__init__"]).parameters.items()
        if parameter.default is not parameter.empty
    }
