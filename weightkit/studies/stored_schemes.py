"""A method's scheme as plain data, and back again, even if it holds classes that no plugin offers.

Such a class is stored by its module and its name. Reading imports nothing: the class must be one of a
module that the program has imported already, and must be a rule, a part or a learner.
"""

import sys
from contextlib import suppress
from typing import Any

from weightkit.core import FormatError, RegistryError, WeightkitError
from weightkit.registry import Registry, default_registry, scheme_from_dict, scheme_to_dict
from weightkit.registry.component import Component, Kind, kind_of_class
from weightkit.scheme import Scheme
from weightkit.studies.planning.records import Method

_OWN = " in "  # No registered name has a space.


class _WithImportedClasses(Registry):
    """The default registry, and besides it each imported component, as ``Class in module``."""

    def name_of(self, kind: type) -> str:
        try:
            return default_registry().name_of(kind)
        except RegistryError:
            return f"{kind.__qualname__}{_OWN}{kind.__module__}"

    def get(self, name: str, kind: Kind | None = None) -> Component:
        if _OWN not in name:
            return default_registry().get(name, kind)
        class_name, _, module = name.partition(_OWN)
        found = getattr(sys.modules.get(module), "__dict__", {}).get(class_name)
        found_kind = kind_of_class(found) if isinstance(found, type) else None
        if found is None or found_kind is None or kind not in (None, found_kind):
            raise RegistryError(f"The class {name!r:.80} is not defined. Import or define it first.")
        return Component(class_name, module, found_kind, found, summary="")


def scheme_fields(scheme: Scheme) -> dict[str, Any]:
    """Return the fields in which a `Method` holds its scheme."""
    with suppress(WeightkitError):
        return {"scheme": scheme_to_dict(scheme)}
    with suppress(WeightkitError):
        return {"scheme": repr(scheme), "own_scheme": scheme_to_dict(scheme, _WithImportedClasses())}
    return {"scheme": repr(scheme)}


def stored_scheme(method: Method) -> Scheme:
    """Build the method's scheme from its record."""
    if method.scheme is None:
        raise WeightkitError(
            f"{method.name!r} runs no scheme of its own. For what a tuned model chose, see study.choices."
        )
    if isinstance(method.scheme, dict):
        return scheme_from_dict(method.scheme)
    if method.own_scheme is not None:
        return scheme_from_dict(method.own_scheme, _WithImportedClasses())
    raise FormatError(
        f"The scheme of {method.name!r} holds a class or a value that could be stored only in words. Build "
        f"it from your own scheme, as with scheme.without(...). It was {method.scheme}"
    )
