"""Deciding whether the fits in a folder may be mixed with new ones."""

import re
import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from weightkit.core import FormatError, TransferWarning
from weightkit.studies.planning.records import Key, Outcome, Plan, TaskPlan
from weightkit.studies.running import storage

Outcomes: TypeAlias = Generator[Outcome, None, None]

_TOLERANCE = 1e-7  # Far above what another processor's rounding does, and below any edit that matters.
_SHARES_TOLERANCE = 1e-5  # Shares are stored rounded.


def resume(
    folder: Path, plan: Plan, notes: str, run_fits: Callable[[Sequence[Key]], Outcomes]
) -> tuple[dict[Key, Outcome], str]:
    """Return the folder's fits and the notes to keep, or raise if they belong to another study."""
    earlier = storage.manifest_in(folder)
    if earlier is None:
        return {}, notes
    outcomes = storage.read_fits(folder, earlier)
    finished = [outcome for outcome in outcomes.values() if outcome.error is None]
    changed = list(dict.fromkeys(_differences(earlier, plan)))
    if not finished:
        return {}, notes or ("" if changed else earlier.notes)
    if not changed:
        changed = _changed_behaviour(finished, run_fits)
    if changed:
        raise FormatError(
            f"{folder} holds a study that differs from this one in its {', '.join(changed)}. "
            "Resume it as it began, or choose another folder."
        )
    return outcomes, notes or earlier.notes


def _differences(earlier: storage.Manifest, plan: Plan) -> Iterator[str]:
    if [task.name for task in earlier.plan.tasks] != [task.name for task in plan.tasks]:
        yield "tasks"
        return
    for old, new in zip(earlier.plan.tasks, plan.tasks, strict=True):
        n_seeds = min(len(old.seeds), len(new.seeds))
        before, after = _compared(earlier.plan, old, n_seeds), _compared(plan, new, n_seeds)
        if earlier.version == 1:
            # Estimators have gained parameters since, and so other fingerprints. The refits show any change.
            for compared, task in ((before, old), (after, new)):
                compared["models"] = [re.sub(r" at 0x\w+", "", each.description) for each in task.models]
                compared |= dict.fromkeys(["preprocessing", "version of weightkit"])
                compared["scorer"] = task.fingerprints.get("scorer")
        yield from (name for name in after | before if before.get(name) != after.get(name))


def _compared(plan: Plan, task: TaskPlan, n_seeds: int) -> dict[str, Any]:
    return {
        **task.fingerprints,
        "scorer": (task.fingerprints.get("scorer"), task.pos_label),
        "methods": [method.name for method in task.methods],
        "n_labelled": task.n_labelled,
        "repeats": len(task.seeds),
        "seed": (plan.seed, task.seeds[:n_seeds]),
        "repeated rows": (task.dependence.n_units, task.dependence.n_overlapping),
        **{f"version of {name}": plan.versions.get(name) for name in ("weightkit", "scikit-learn")},
    }


def _changed_behaviour(stored: Sequence[Outcome], run_fits: Callable[[Sequence[Key]], Outcomes]) -> list[str]:
    """Fit each method again on its first stored split, to catch a change that the fingerprints miss."""
    first: dict[Key, Outcome] = {}
    for outcome in sorted(stored, key=lambda outcome: outcome.key):
        first.setdefault(outcome.key._replace(repeat=0), outcome)
    expected = {outcome.key: outcome for outcome in first.values()}
    differing = {new.key: new for new in run_fits(list(expected)) if not _agree(expected[new.key], new)}
    # A method that does not even agree with itself cannot be checked, but it has not been shown to differ.
    again = list(run_fits(sorted(differing))) if differing else []
    unsteady = {new.method for new in again if not _agree(differing[new.key], new)}
    if changed := sorted(key for key in differing if key.method not in unsteady):
        key = changed[0]
        old, new = expected[key], differing[key]
        evidence = f"now fails with {new.error}" if new.error else "now gives other outputs"
        if new.score is not None and f"{old.score:.6g}" != f"{new.score:.6g}":
            evidence = f"scored {old.score:.6g} and now scores {new.score:.6g}"
        where = f" on {key.task!r}" if key.task else ""
        return [f"behaviour: fitted again on a stored split{where}, {key.method!r} {evidence}"]
    if unsteady:
        warnings.warn(
            f"The stored fits of {', '.join(map(repr, sorted(unsteady)))} were kept unchecked, since two "
            "fits on one split differ. Draw random numbers from random_state or round.random alone.",
            TransferWarning,
            stacklevel=6,
        )
    return []


def _agree(old: Outcome, new: Outcome) -> bool:
    if old.score is None or new.score is None:
        return old.score is new.score
    moved_now = [new.moved.get(rule, np.nan) for rule in old.moved]
    return (
        _close([old.score, *old.left_out], [new.score, *new.left_out])
        and _close(list(old.moved.values()), moved_now)
        and (not old.checksums or _close(old.checksums, new.checksums))
        and (not old.shares or not new.shares or _close(old.shares, new.shares, _SHARES_TOLERANCE))
    )


def _close(before: Any, after: Any, tolerance: float = _TOLERANCE) -> bool:
    margin = tolerance * np.max(np.abs(before), initial=0) + 1e-13
    return np.shape(before) == np.shape(after) and bool(np.allclose(before, after, rtol=0, atol=margin))
