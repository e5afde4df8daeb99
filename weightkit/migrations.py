"""Opening what an earlier release stored: its old import paths, and its old states.

A pickle or a model file names each class by the module that defined it, and holds its attributes as they
then were. To change a stored class:

- If it moves or is renamed, add it to `MOVED`, whether or not its module stays. Old files then find it, and
  trust it if they trust its new path (`weightkit.deployment.trusted` lists today's paths only).
- A new attrs field or constructor parameter needs only a default, which old objects take.
- For any other change of an estimator's attributes, raise `STATE_VERSION` and override
  `VersionedState._upgrade` in that estimator.
"""

import importlib
import inspect
import sys
from collections.abc import Callable
from functools import partial
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

import attrs

STATE_VERSION = 4
_VERSION_KEY = "_weightkit_state_version"  # Absent in version 1.
_PICKLED_RECORD = "weightkit.studies.running.storage:PickledRecord"

MOVED: dict[str, dict[str, str]] = {
    "weightkit.core.level": {"_State": "weightkit.core.level:LevelState"},
    "weightkit.core.plain": {"OneClass": "weightkit.engine.adapter.classes:OneClass"},
    "weightkit.estimators.auto.readings": {"Readings": "weightkit.estimators.auto.calibration:Sharpening"},
    "weightkit.estimators.residual.features": {
        "SmoothFeatures": "weightkit.learners.smooth_features:SmoothFeatures"
    },
    "weightkit.schemes.own": {"weightkit_blend": "weightkit.schemes:weightkit_blend"},
    "weightkit.studies.analysis": {"Analysis": _PICKLED_RECORD, "Verdict": "weightkit.studies:Verdict"},
    "weightkit.studies.intervals": {"Estimate": "weightkit.studies.statistics.intervals:Estimate"},
    "weightkit.studies.records": dict.fromkeys(["Design", "Method", "Outcome"], _PICKLED_RECORD),
    "weightkit.studies.shifts.plan": {"Plan": "weightkit.studies.shifts.methods:BenchSetup"},
    "weightkit.tables.cells": {"Column": "weightkit.tables.values.cells:Column"},
    "weightkit.tables.encoding": {
        name: f"weightkit.tables.encoding.encoder:{name}"
        for name in ["TableEncoder", "_Categories", "_Dates", "_Empty", "_Number", "_Scaler", "_Text"]
    },
    "weightkit.tables.schema": {"Schema": "weightkit.tables.reading.schema:Schema"},
    "weightkit.tables.training": {"Table": "weightkit.tables.reading.table:Table"},
    "weightkit.utils.smooth_features": {
        "SmoothFeatures": "weightkit.learners.smooth_features:SmoothFeatures"
    },
}
"""For each module that a release stored things under: where those that left it are, as ``module:name``."""


def current_path(path: str) -> str:
    """Return today's ``module.name`` of what a release stored as `path`."""
    module, _, name = path.rpartition(".")
    moved_to = MOVED.get(module, {}).get(name)
    return path if moved_to is None else current_path(moved_to.replace(":", "."))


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


def _filling_new_fields(kind: type) -> Callable[[Any, Any], None]:
    """Return a `__setstate__` for `kind` that ends with `fill_new_fields`."""
    set_state = getattr(kind, "__setstate__", _update_attributes)

    def __setstate__(self: Any, state: Any) -> None:
        set_state(self, state)
        fill_new_fields(self)

    return __setstate__


def _moved_from(module: str, name: str) -> Any:
    """Import what has left `module`. It serves as that module's ``__getattr__``."""
    if name not in MOVED[module]:
        raise AttributeError(f"module {module!r} has no attribute {name!r}")
    new_module, _, new_name = MOVED[module][name].partition(":")
    return getattr(importlib.import_module(new_module), new_name)


def _held_modules(package: str) -> bool:
    return any(old.startswith(f"{package}.") for old in MOVED)


class _Migrator(MetaPathFinder, Loader):
    """Adapts weightkit's modules to old files as they are imported, and stands in for those that are gone.

    Plain `pickle.load` and skops offer no hook but the import of a class's module.
    """

    def find_spec(self, fullname: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if not fullname.startswith("weightkit."):
            return None
        others = [
            each for each in sys.meta_path[sys.meta_path.index(self) + 1 :] if hasattr(each, "find_spec")
        ]
        spec = next(filter(None, (finder.find_spec(fullname, path, target) for finder in others)), None)
        if spec is None or spec.loader is None:  # The latter is a leftover folder.
            return ModuleSpec(fullname, self) if fullname in MOVED or _held_modules(fullname) else spec
        if not fullname.endswith(".__main__"):  # `python -m` asks its loader for the code.
            spec.loader, spec.loader_state = self, spec.loader
        return spec

    def exec_module(self, module: ModuleType) -> None:
        spec, names = module.__spec__, vars(module)
        if spec is not None and spec.loader_state is not None:
            module.__loader__ = spec.loader = spec.loader_state
            spec.loader_state.exec_module(module)
        for kind in list(names.values()):
            if isinstance(kind, type) and attrs.has(kind) and kind.__module__ == module.__name__:
                kind.__setstate__ = _filling_new_fields(kind)  # type: ignore[attr-defined]
        if module.__name__ in MOVED:
            names["__getattr__"] = partial(_moved_from, module.__name__)
        if _held_modules(module.__name__):
            names.setdefault("__path__", [])


sys.meta_path.insert(0, _Migrator())
