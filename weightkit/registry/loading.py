"""Loading one plugin, so that whatever goes wrong in it stays in it."""

from collections.abc import Mapping
from importlib.metadata import EntryPoint

import attrs
import pluggy

from weightkit.core import RegistryError
from weightkit.registry import hooks
from weightkit.registry.component import Component, as_component, cause_of


@attrs.frozen
class Failure:
    """A plugin, or one of its components, that could not be used, and why."""

    plugin: str
    cause: str

    def __str__(self) -> str:
        return f"plugin {self.plugin!r}: {self.cause}"


@attrs.frozen
class Loaded:
    """What one plugin gave."""

    components: dict[str, Component]
    failures: list[Failure]


@attrs.frozen
class Installed:
    """Marks an entry point, whose own class changes once anything imports the importlib_metadata backport."""

    point: EntryPoint

    def __str__(self) -> str:
        return self.point.value


def load_plugin(name: str, source: object) -> Loaded:
    """Load a plugin object or entry point. Nothing that it raises, not even `SystemExit`, gets out."""
    loaded = Loaded({}, [])
    distribution = source.point.dist if isinstance(source, Installed) else None
    origin = (distribution.name, distribution.version) if distribution else ("", "")
    try:
        offered = _call_hook(name, source.point.load() if isinstance(source, Installed) else source)
    except (Exception, SystemExit) as error:
        return Loaded({}, [Failure(name, cause_of(error))])
    for key, value in offered.items():
        try:
            loaded.components[key] = as_component(key, value, name, *origin)
        except (Exception, SystemExit) as error:
            loaded.failures.append(Failure(name, f"component {key!r}: {cause_of(error)}"))
    return loaded


def _call_hook(name: str, plugin: object) -> dict[str, object]:
    if isinstance(plugin, Mapping):
        return dict(plugin)
    # pluggy isolates nothing, so each plugin gets a manager to itself.
    manager = pluggy.PluginManager(hooks.PROJECT)
    manager.add_hookspecs(hooks)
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
