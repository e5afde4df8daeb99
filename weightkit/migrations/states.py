"""The version of a stored object's attributes, and the way from an older one to today's."""

import inspect
from typing import Any

STATE_VERSION = 4
_VERSION_KEY = "_weightkit_state_version"  # Absent in version 1.


class VersionedState:
    """Stores the state's version with a model, upgrades an older state and refuses a newer one."""

    def __getstate__(self) -> dict[str, Any]:
        state: Any = super().__getstate__()
        return {**(state or {}), _VERSION_KEY: STATE_VERSION}

    def __setstate__(self, state: dict[str, Any]) -> None:
        from weightkit.core import FormatError  # This module loads at start-up, which NumPy would slow.

        state = dict(state)
        version = state.pop(_VERSION_KEY, 1)
        if version > STATE_VERSION:
            raise FormatError(
                f"This {type(self).__name__} was stored with state version {version}, which is newer than "
                f"the version {STATE_VERSION} that this weightkit reads. Upgrade weightkit."
            )
        for old_version in range(version, STATE_VERSION):
            self._upgrade(state, old_version)
        vars(self).update(_default_parameters(type(self)) | state)

    def _upgrade(self, state: dict[str, Any], version: int) -> None:
        """Rewrite a state of `version`, in place, as one of the next version."""


def _default_parameters(kind: type) -> dict[str, Any]:
    """Return the defaults of the constructors in `kind`'s ancestry, which a user's subclass may call."""
    return {
        name: parameter.default
        for ancestor in reversed(kind.__mro__)
        if "__init__" in vars(ancestor) and ancestor.__module__.startswith("weightkit.")
        for name, parameter in inspect.signature(vars(ancestor)["__init__"]).parameters.items()
        if parameter.default is not parameter.empty
    }
