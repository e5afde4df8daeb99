"""The one hook by which a plugin hands over its components, and the loading of one plugin."""

import sys
from collections.abc import Mapping
from importlib.metadata import EntryPoint

import attrs
import pluggy

from weightkit.core import RegistryError
from weightkit.registry.component import Component, as_component, cause_of

PROJECT = "weightkit"
"""The name of the pluggy project, and of the entry-point group."""

hookimpl = pluggy.HookimplMarker(PROJECT)


@pluggy.HookspecMarker(PROJECT)
def weightkit_components() -> Mapping[str, object]:
    """Return the plugin's components by name. It is called once per registry, and never during a fit.

    Returns
    -------
    mapping from str to component
        A component is the class of a rule, of a part or of a learner; or a `Scheme` or a `Candidate`, or a
        function that returns one. Its kind follows from the methods it has, and an estimator instance
        stands for a candidate. Names are made of letters, digits, ``_`` and ``-``.

    Examples
    --------
    >>> import weightkit as wk
    >>> @wk.hookimpl
    ... def weightkit_components():
    ...     return {"gentle_gapboost": wk.schemes.gapboost(rho_source=-0.1)}
    """
    raise NotImplementedError


@attrs.frozen
class Failure:
    """A plugin, or one of its components, that could not be used, and why."""

    plugin: str
    cause: str

    def __str__(self) -> str:
        return f"plugin {self.plugin!r}: {self.cause}"


@attrs.frozen
class Loaded:
    """The components and the failures of one plugin."""

    components: dict[str, Component]
    failures: list[Failure]


@attrs.frozen
class Installed:
    """An entry point, wrapped for `isinstance`: the importlib_metadata backport changes its class."""

    point: EntryPoint

    def __str__(self) -> str:
        return self.point.value


def load_plugin(name: str, source: object) -> Loaded:
    """Load a plugin object or entry point. Whatever it raises, even `SystemExit`, becomes a `Failure`."""
    distribution = source.point.dist if isinstance(source, Installed) else None
    package, version = (distribution.name, distribution.version) if distribution else ("", "")
    try:
        offered = _call_hook(name, source.point.load() if isinstance(source, Installed) else source)
    except (Exception, SystemExit) as error:
        return Loaded({}, [Failure(name, cause_of(error))])
    loaded = Loaded({}, [])
    for key, value in offered.items():
        try:
            loaded.components[key] = as_component(key, value, name, package, version)
        except (Exception, SystemExit) as error:
            loaded.failures.append(Failure(name, f"component {key!r}: {cause_of(error)}"))
    return loaded


def _call_hook(name: str, plugin: object) -> dict[str, object]:
    if isinstance(plugin, Mapping):
        return dict(plugin)
    # pluggy isolates nothing, so each plugin gets a manager to itself.
    manager = pluggy.PluginManager(PROJECT)
    manager.add_hookspecs(sys.modules[__name__])
    manager.register(plugin, name)
    manager.check_pending()
    if not manager.hook.weightkit_components.get_hookimpls():
        raise RegistryError("it has no weightkit_components function marked with @weightkit.hookimpl")
    offered = next(iter(manager.hook.weightkit_components()), None)
    if not isinstance(offered, Mapping):
        raise RegistryError(
            f"weightkit_components must return a mapping from name to component; got {offered!r:.60}"
        )
    return dict(offered)
