"""A named thing that a plugin offers."""

import inspect
import re
from collections.abc import Callable
from typing import Any, Literal, TypeAlias

import attrs

from weightkit.core import RegistryError, Rule
from weightkit.core.slots import SLOTS
from weightkit.scheme import Scheme

Kind: TypeAlias = Literal["scheme", "rule", "part", "learner"]

KINDS: tuple[Kind, ...] = ("scheme", "rule", "part", "learner")
BUILT_IN = "weightkit"


@attrs.frozen
class Component:
    """A rule, part, learner or scheme, with where it came from.

    Attributes
    ----------
    name, plugin : str
        Together they make ``plugin:name``.
    kind : {"scheme", "rule", "part", "learner"}
    factory : callable
        Builds the component from its settings.
    summary : str
        The first line of its docstring.
    package, version : str
        Of the distribution that holds the plugin; empty if it was not installed as one.
    """

    name: str
    plugin: str
    kind: Kind
    factory: Callable[..., Any]
    summary: str
    package: str = ""
    version: str = ""

    @property
    def full_name(self) -> str:
        """The name that no other plugin can make ambiguous."""
        return self.name if self.plugin == BUILT_IN else f"{self.plugin}:{self.name}"


def as_component(name: object, offered: Any, plugin: str, package: str, version: str) -> Component:
    """Check what a plugin offered under `name`, and tell its kind."""
    if not isinstance(name, str) or not re.fullmatch(r"[\w-]+", name):
        raise RegistryError("a name must be made of letters, digits, '_' and '-'")
    if isinstance(offered, Scheme):
        summary = f"A scheme of the rules: {', '.join(offered.rules) or 'none'}."
        return Component(name, plugin, "scheme", lambda: offered, summary, package, version)
    summary = (inspect.getdoc(offered) or "").partition("\n")[0]
    return Component(name, plugin, _kind(offered), offered, summary, package, version)


def _kind(offered: Any) -> Kind:
    if not isinstance(offered, type):
        if callable(offered) and isinstance(offered(), Scheme):
            return "scheme"
    elif inspect.isabstract(offered):
        raise RegistryError(
            f"{offered.__name__} is abstract; define {', '.join(sorted(offered.__abstractmethods__))}"
        )  # type: ignore[attr-defined]
    elif issubclass(offered, Rule):
        return "rule"
    elif issubclass(offered, tuple(SLOTS.values())):
        return "part"
    elif all(hasattr(offered, method) for method in ("fit", "predict", "get_params")):
        return "learner"
    raise RegistryError(
        f"{offered!r:.60} is no component; offer the class of a rule, part or learner, a Scheme, "
        "or a function of no required arguments that returns a Scheme"
    )
