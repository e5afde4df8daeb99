"""Opening models that an earlier release stored: their old import paths, and their old states.

A pickle names each class by the file that defined it, and holds its attributes as they then were. When a
class moves, add it to `MOVED`. When a fitted model's attributes change, raise `STATE_VERSION` and add a step
to `UPGRADES`. A new constructor parameter needs neither: an old model gets its default.
"""

import importlib
import inspect
import sys
from collections.abc import Callable
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

STATE_VERSION = 2
_VERSION_KEY = "_weightkit_state_version"  # Absent in version 1.
_PICKLED_RECORD = "weightkit.studies.running.storage:PickledRecord"

MOVED: dict[str, dict[str, str]] = {
    "weightkit.estimators.auto.readings": {"Readings": "weightkit.estimators.auto.calibration:Sharpening"},
    "weightkit.core.plain": {"OneClass": "weightkit.engine.adapter:OneClass"},
    "weightkit.studies.records": dict.fromkeys(["Design", "Method", "Outcome"], _PICKLED_RECORD),
    "weightkit.studies.analysis": {"Analysis": _PICKLED_RECORD, "Verdict": "weightkit.studies:Verdict"},
    "weightkit.studies.intervals": {"Estimate": "weightkit.studies.statistics.intervals:Estimate"},
    "weightkit.schemes.own": {"weightkit_blend": "weightkit.schemes:weightkit_blend"},
}
"""For each module that is gone: where each of its stored names is today."""


def _upgrade_from_1(state: dict[str, Any]) -> None:
    """An automatic model held (ensemble, sharpening, weights) triples; the sharpnesses were a constant."""
    if not isinstance(state.get("_average"), list):
        return
    average = importlib.import_module("weightkit.estimators.auto.average")
    terms = [
        average.Term(ensemble, False, type(old)(old.log_trained, old.log_expected, (1.0, 3.0, 9.0)), weights)
        for ensemble, old, weights in state["_average"]
    ]
    state["_average"] = average.Average(terms, state.get("classes_"))
    state.update(estimator_candidates_={}, _importances=None, _errors=None)


UPGRADES: dict[int, Callable[[dict[str, Any]], None]] = {1: _upgrade_from_1}
"""For each old state version: the step that rewrites such a state, in place, as one of the next version."""


class VersionedState:
    """Stores the state's version with a model, upgrades an older state and refuses a newer one."""

    def __getstate__(self) -> dict[str, Any]:
        state: Any = super().__getstate__()
        return {**(state or {}), _VERSION_KEY: STATE_VERSION}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        version = state.pop(_VERSION_KEY, 1)
        if version > STATE_VERSION:
            raise _located("weightkit.core:FormatError")(
                f"This {type(self).__name__} was stored with state version {version}, which is newer than "
                f"the version {STATE_VERSION} that this weightkit reads. Upgrade weightkit."
            )
        for old in range(version, STATE_VERSION):
            if old in UPGRADES:
                UPGRADES[old](state)
        vars(self).update(_default_parameters(type(self)) | state)


def _default_parameters(kind: type) -> dict[str, Any]:
    """Return the defaults of the constructors in `kind`'s ancestry, which a user's subclass may call."""
    return {
        name: parameter.default
        for ancestor in reversed(kind.__mro__)
        if "__init__" in vars(ancestor) and ancestor.__module__.startswith("weightkit.")
        for name, parameter in inspect.signature(vars(ancestor)["__init__"]).parameters.items()
        if parameter.default is not parameter.empty
    }


def _located(path: str) -> Any:
    """Import ``module:name`` on demand, since this module lies below the ones that it names."""
    module, _, name = path.partition(":")
    return getattr(importlib.import_module(module), name)


class _OldPaths(MetaPathFinder, Loader):
    """Stands in for each module of `MOVED`, so that plain `pickle.load` and skops find its classes."""

    def find_spec(self, fullname: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        return ModuleSpec(fullname, self) if fullname in MOVED else None

    def exec_module(self, module: ModuleType) -> None:
        vars(module).update({name: _located(path) for name, path in MOVED[module.__name__].items()})


sys.meta_path.append(_OldPaths())
