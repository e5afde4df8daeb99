"""The import hook through which a pickle or a model file finds a class under its old path."""

import importlib
import sys
from functools import partial
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

import attrs

from weightkit.migrations.fields import filling_new_fields
from weightkit.migrations.paths import MOVED


def _moved_from(module: str, name: str) -> Any:
    """Import what has left `module`. It serves as that module's ``__getattr__``."""
    if name not in MOVED[module]:
        raise AttributeError(f"module {module!r} has no attribute {name!r}")
    new_module, _, new_name = MOVED[module][name].partition(":")
    return getattr(importlib.import_module(new_module), new_name)


def _held_modules(package: str) -> bool:
    return any(old.startswith(f"{package}.") for old in MOVED)


class Migrator(MetaPathFinder, Loader):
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
                kind.__setstate__ = filling_new_fields(kind)  # type: ignore[attr-defined]
        if module.__name__ in MOVED:
            names["__getattr__"] = partial(_moved_from, module.__name__)
        if _held_modules(module.__name__):
            names.setdefault("__path__", [])
