"""The engine's objects inside a `Reweighter`, as the arrays and builtins that its pickle holds.

The keys are a stored format: to rename or add one, see `weightkit.migrations`.
"""

from typing import Any

import attrs
import numpy as np

from weightkit.core import Domains, Sample
from weightkit.core.level import LevelState
from weightkit.core.sample import UnlabelledSample
from weightkit.engine.history import Entry, Recorder
from weightkit.engine.ledger import Ledger
from weightkit.engine.step import Step
from weightkit.engine.tracks import Past, Weights


def store_sample(sample: Sample) -> dict[str, Any]:
    """Return the rows, without anything that the sample has worked out from them."""
    return {
        "X": sample.X,
        "y": sample.y if sample.has_labels else None,
        "domains": attrs.asdict(sample.domains, recurse=False),
        "mass": sample.mass,
        "classes": sample.classes,
        "groups": sample.groups,
        "time": sample.time,
        "present": sample.present,
        "side": dict(sample.side),
        "row_names": sample.row_names,
        "index_names": sample.index_names,
        "source_was_missed": sample.source_was_missed,
    }


def restore_sample(stored: dict[str, Any]) -> Sample:
    """Undo `store_sample`."""
    fields = dict(stored)
    fields["domains"] = Domains(**stored["domains"])
    source_was_missed = fields.pop("source_was_missed")
    if fields["y"] is None:
        fields["y"] = np.empty(0)
        sample: Sample = UnlabelledSample(**fields)
    else:
        sample = Sample(**fields)
    if source_was_missed:
        sample.rows("source")  # The sample notes the request, so each update still warns of the idle rule.
    return sample


def store_step(step: Step) -> dict[str, Any]:
    """Return the weights and the rules' states. A level's state is its memory, and an entry in ``levels``."""
    states = dict(step.states)
    levels = {}
    for name, state in step.states.items():
        if isinstance(state, LevelState):
            states[name] = state.memory
            levels[name] = state.applied
    return attrs.asdict(step, recurse=False) | {
        "states": states,
        "levels": levels,
        "past": _store_past(step.past),
        "ledger": _store_ledger(step.ledger),
    }


def restore_step(stored: dict[str, Any]) -> Step:
    """Undo `store_step`."""
    fields = dict(stored)
    fields["past"] = _restore_past(stored["past"])
    fields["states"] = dict(stored["states"])
    for name, applied in fields.pop("levels").items():
        fields["states"][name] = LevelState(stored["states"][name], applied)
    if fields.get("ledger") is not None:
        fields["ledger"] = Ledger(**fields["ledger"])
    return Step(**fields)


def store_recorder(recorder: Recorder) -> dict[str, Any]:
    """Return the history's entry for each update so far."""
    return {"entries": [attrs.asdict(entry, recurse=False) for entry in recorder.history.entries]}


def restore_recorder(stored: dict[str, Any], sample: Sample) -> Recorder:
    """Return a recorder that goes on after the stored entries."""
    recorder = Recorder(sample)
    recorder.history.entries.extend(Entry(**entry) for entry in stored["entries"])
    return recorder


def _store_ledger(ledger: Ledger | None) -> dict[str, Any] | None:
    if ledger is None:
        return None
    return {"start": ledger.start, "carried": ledger.carried, "fixed": ledger.fixed}


def _store_past(past: Past | None) -> dict[str, Any] | None:
    if past is None:
        return None
    stored: dict[str, Any] = {
        "carried": (past.carried.logs, past.carried.values),
        "fixed_levels": past.fixed_levels,
    }
    # While these two are one object the engine runs each rule once, so they must come back as one.
    if past.start is not past.carried:
        stored["start"] = (past.start.logs, past.start.values)
    return stored


def _restore_past(stored: dict[str, Any] | None) -> Past | None:
    if stored is None:
        return None
    carried = start = Weights(*stored["carried"])
    if "start" in stored:
        start = Weights(*stored["start"])
    return Past(carried, stored["fixed_levels"], start)
