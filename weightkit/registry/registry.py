"""Turning names into components."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextvars import ContextVar
from functools import cache, cached_property
from importlib import metadata
from typing import Any

import attrs

from weightkit.core import Learner, RegistryError
from weightkit.core.errors import choices
from weightkit.registry import builtin
from weightkit.registry.candidate import Candidate
from weightkit.registry.component import BUILT_IN, Component, Kind
from weightkit.registry.loading import PROJECT, Failure, Installed, Loaded, load_plugin
from weightkit.scheme import Scheme, snake_case

_LOADING: ContextVar[tuple[str, ...]] = ContextVar("loading_plugins", default=())


class Registry:
    """The components of weightkit and its plugins, by name.

    A name is ``plugin:name``, or bare when only one plugin has it. Built-in names are reserved. Plugins
    load one at a time and only when a name needs them; a broken one is listed in `failures`.

    Parameters
    ----------
    plugins : mapping from name to plugin, or list of plugins
        Modules or objects with a ``weightkit_components`` hook, or the mappings that such a hook
        returns. In a list, each goes by its ``__name__``.
    autoload : bool
        Also use the plugins installed under the ``weightkit`` entry-point group.

    Examples
    --------
    >>> registry = Registry(autoload=False)
    >>> registry.get("clip").kind
    'rule'
    >>> list(registry.scheme("gapboost").rules)
    ['error', 'gap', 'target', 'clip']
    >>> mine = Registry({"mine": {"gentle": registry.scheme("gapboost", rho_source=-0.1)}})
    >>> mine.get("gentle").full_name
    'mine:gentle'
    """

    def __init__(
        self, plugins: Mapping[str, object] | Iterable[object] = (), *, autoload: bool = True
    ) -> None:
        if isinstance(plugins, Mapping):
            self._given = list(plugins.items())
        elif isinstance(plugins, Iterable) and not isinstance(plugins, str):
            self._given = [(getattr(plugin, "__name__", type(plugin).__name__), plugin) for plugin in plugins]
        else:
            raise RegistryError(f"plugins must be a list, or a mapping by name; got {plugins!r:.60}.")
        self._autoload = autoload
        self._loaded: dict[str, Loaded] = {}

    def get(self, name: str, kind: Kind | None = None) -> Component:
        """Return the component of this name, which must be of `kind` if that is given."""
        found = self._find(name)
        if len(found) > 1:
            raise RegistryError(_clash(name, found))
        if found and kind in (None, found[0].kind):
            return found[0]
        cure = choices(name, [component.full_name for component in self.components(kind)], most=40)
        if found:
            raise RegistryError(f"{name!r} is a {found[0].kind}, not a {kind}. {cure}")
        problems = "".join(f"\nCould not use {failure}" for failure in self.failures)
        raise RegistryError(f"No {kind or 'component'} is named {name!r}. {cure}{problems}")

    def scheme(self, name: str, /, **settings: Any) -> Scheme:
        """Build the scheme of this name."""
        scheme: Scheme = self.get(name, "scheme").build(**settings)
        return scheme

    def learner(self, name: str, /, **settings: Any) -> Learner:
        """Build the learner of this name."""
        return self.get(name, "learner").build(**settings)

    def candidate(self, name: str, /, **settings: Any) -> Candidate:
        """Build the candidate of this name. A scheme or a learner serves as one, with a prior of 1."""
        component = self.get(name)
        if component.kind not in ("scheme", "learner"):
            component = self.get(name, "candidate")
        built = component.build(**settings)
        return built if isinstance(built, Candidate) else Candidate(built)

    def components(self, kind: Kind | None = None) -> list[Component]:
        """Return every component, or those of one kind: the built-ins, then each plugin's by its name."""
        components = [component for loaded in self._all() for component in loaded.components.values()]
        return [component for component in components if kind in (None, component.kind)]

    def of_plugin(self, plugin: str) -> tuple[list[Component], list[Failure]]:
        """Return what one plugin offers, and its `failures`. It may go by the name of its package."""
        if plugin != BUILT_IN and plugin not in self._sources:
            plugin = self._plugin_of_package(plugin)
        return (
            [component for component in self.components() if component.plugin == plugin],
            [failure for failure in self.failures if failure.plugin == plugin],
        )

    def name_of(self, kind: type) -> str:
        """Return the full name under which a class is registered."""
        for loaded in self._all():
            for component in loaded.components.values():
                if component.factory is kind:
                    return component.full_name
        raise RegistryError(
            f"{kind.__name__} is not registered. Install a plugin that offers it, or pass "
            f"registry=Registry({{'mine': {{{snake_case(kind)!r}: {kind.__name__}}}}})."
        )

    @property
    def failures(self) -> list[Failure]:
        """Every plugin and component that could not be loaded, and every name that clashes."""
        failures = [failure for loaded in self._all() for failure in loaded.failures]
        by_name = defaultdict(list)
        for component in self.components():
            by_name[component.name].append(component)
        for name, found in by_name.items():
            rivals = [component for component in found if component.plugin != BUILT_IN]
            if len(rivals) < len(found):
                failures += [
                    Failure(one.plugin, f"{name!r} is a built-in name. Write {one.full_name!r}.")
                    for one in rivals
                ]
            elif len(rivals) > 1:
                failures += [Failure(one.plugin, _clash(name, rivals)) for one in rivals]
        return failures

    def _plugin_of_package(self, package: str) -> str:
        for plugin, sources in self._sources.items():
            held_in = [
                one.point.dist.name for one in sources if isinstance(one, Installed) and one.point.dist
            ]
            if _canonical(package) in map(_canonical, [plugin, *held_in]):
                return plugin
        known = choices(package, [BUILT_IN, *self._sources])
        raise RegistryError(f"No plugin named {package!r} is installed. {known}")

    def _all(self) -> Iterator[Loaded]:
        yield self._built_in
        yield from map(self._load, self._sources)

    def _find(self, name: str) -> list[Component]:
        plugin, qualified, bare = name.rpartition(":")
        if plugin == BUILT_IN or (not qualified and bare in self._built_in.components):
            loaded = [self._built_in]
        else:
            loaded = [self._load(each) for each in self._sources if not qualified or each == plugin]
        return [one.components[bare] for one in loaded if bare in one.components]

    def _load(self, plugin: str) -> Loaded:
        if plugin in _LOADING.get():  # The plugin is looking a name up while it loads.
            return Loaded({}, [])
        if plugin not in self._loaded:
            token = _LOADING.set((*_LOADING.get(), plugin))
            try:
                self._loaded[plugin] = _load_unless_ambiguous(plugin, self._sources[plugin])
            finally:
                _LOADING.reset(token)
        return self._loaded[plugin]

    @cached_property
    def _built_in(self) -> Loaded:
        loaded = load_plugin(BUILT_IN, builtin)
        version = metadata.version(PROJECT)
        for name, component in loaded.components.items():
            loaded.components[name] = attrs.evolve(component, package=PROJECT, version=version)
        return loaded

    @cached_property
    def _sources(self) -> dict[str, list[Any]]:
        sources = defaultdict(list)
        for name, source in self._given:
            sources[name].append(source)
        given_modules = {getattr(source, "__name__", None) for _, source in self._given}
        entry_points = metadata.entry_points(group=PROJECT) if self._autoload else ()
        for point in entry_points:
            if point.value not in given_modules:
                sources[point.name].append(Installed(point))
        return dict(sorted(sources.items()))


@cache
def default_registry() -> Registry:
    """Return the registry of the built-ins and the installed plugins, in which estimators look names up."""
    return Registry()


def _load_unless_ambiguous(plugin: str, sources: list[object]) -> Loaded:
    """Load a plugin. If several have its name they all fail, so that no result depends on load order."""
    if plugin == BUILT_IN:
        cause = "that plugin name is reserved. Rename the plugin."
    elif len(sources) > 1:
        holders = " and ".join(sorted(map(str, sources)))
        cause = f"the plugin name is taken by {holders}. Rename or uninstall one."
    else:
        return load_plugin(plugin, sources[0])
    return Loaded({}, [Failure(plugin, cause)])


def _canonical(package: str) -> str:
    return re.sub(r"[-_.]+", "-", package).lower()


def _clash(name: str, rivals: list[Component]) -> str:
    return f"Several plugins offer {name!r}. Write {' or '.join(repr(one.full_name) for one in rivals)}."
