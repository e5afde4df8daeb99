"""A named thing that a plugin offers."""

import inspect
import re
from collections.abc import Callable
from typing import Any, Literal, TypeAlias

import attrs
import numpy as np

from weightkit.core import RegistryError, Rule, SchemeError, WeightkitError
from weightkit.core.errors import choices
from weightkit.core.slots import SLOTS
from weightkit.registry.candidate import Candidate, is_estimator
from weightkit.registry.settings import parameters, takes_any_keyword
from weightkit.scheme import Scheme

Kind: TypeAlias = Literal["scheme", "rule", "part", "learner", "candidate"]

KINDS: tuple[Kind, ...] = ("scheme", "rule", "part", "learner", "candidate")
BUILT_IN = "weightkit"


@attrs.frozen
class Component:
    """A rule, part, learner, scheme or candidate, with where it came from.

    Attributes
    ----------
    name, plugin : str
        Together they make ``plugin:name``.
    kind : {"scheme", "rule", "part", "learner", "candidate"}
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

    def build(self, /, **settings: Any) -> Any:
        """Return the component with these settings, or raise a `SchemeError` that names the wrong one."""
        known = parameters(self.factory)
        for name in settings:
            if name not in known and not takes_any_keyword(self.factory):
                raise SchemeError(f"{self.full_name} has no setting {name!r:.60}. {choices(name, known)}")
        try:
            return self.factory(**settings)
        except Exception as error:
            raise SchemeError(f"Cannot build {self.full_name}: {cause_of(error)}") from error


def as_component(name: object, offered: Any, plugin: str, package: str, version: str) -> Component:
    """Check what a plugin offered under `name`, and tell its kind."""
    if not isinstance(name, str) or not re.fullmatch(r"[\w-]+", name):
        raise RegistryError("a name must be made of letters, digits, '_' and '-'")
    if isinstance(offered, Scheme):
        summary = f"A scheme of the rules: {', '.join(offered.rules) or 'none'}."
        return Component(name, plugin, "scheme", lambda: offered, summary, package, version)
    if isinstance(offered, Candidate) or is_estimator(offered):
        estimator = offered.estimator if isinstance(offered, Candidate) else offered
        summary = f"A candidate: {type(estimator).__name__}."
        return Component(name, plugin, "candidate", lambda: offered, summary, package, version)
    kind = _kind(offered)
    parameters(offered)  # Raises now if it has no signature to read, and not in the middle of a command.
    # Not inspect.getdoc, which would describe an undocumented rule by its base's docstring.
    summary = (offered.__doc__ or "").strip().partition("\n")[0]
    return Component(name, plugin, kind, offered, summary, package, version)


def kind_of_class(kind: type) -> Kind | None:
    """Tell by its methods what a class's instances are, if they are components at all."""
    if issubclass(kind, np.ndarray | np.generic):  # Their method `choose` would pass for a member part's.
        return None
    if issubclass(kind, Scheme):
        return "scheme"
    if issubclass(kind, Rule):
        return "rule"
    if all(hasattr(kind, method) for method in ("fit", "predict", "get_params")):
        return "learner"
    return "part" if slots_of(kind) else None


def slots_of(kind: type) -> list[str]:
    """Return the slots that a class's instances can fill."""
    return [slot for slot, protocol in SLOTS.items() if issubclass(kind, protocol)]


def cause_of(error: BaseException) -> str:
    """Return an error's text, preceded by its type unless it is one of weightkit's own."""
    return str(error) if isinstance(error, WeightkitError) else f"{type(error).__name__}: {error}"


def _kind(offered: Any) -> Kind:
    if inspect.isabstract(offered):
        missing = ", ".join(sorted(offered.__abstractmethods__))
        raise RegistryError(f"{offered.__name__} is abstract; define {missing}")
    if isinstance(offered, type):
        if kind := kind_of_class(offered):
            return kind
    elif callable(offered):
        built = offered()
        if isinstance(built, Scheme):
            return "scheme"
        if isinstance(built, Candidate) or is_estimator(built):
            return "candidate"
    raise RegistryError(
        f"{offered!r:.60} is no component; offer the class of a rule, part or learner, a Scheme or a "
        "Candidate, or a function of no required arguments that returns one of those two"
    )
