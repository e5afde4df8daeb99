"""Deciding whether the fits in a folder may be mixed with new ones.

Fingerprints show other data or settings. Edited code shows when each method is fitted again on a stored
split: in its score, its outputs, or the weight that its rules moved.
"""

import re
import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from weightkit.core import FormatError, TransferWarning
from weightkit.studies.planning.fingerprint import fingerprint
from weightkit.studies.planning.records import Key, Outcome, Plan, TaskPlan
from weightkit.studies.running import storage

Outcomes: TypeAlias = Generator[Outcome, None, None]
RunFits: TypeAlias = Callable[[Sequence[Key]], Outcomes]

_TOLERANCE = 1e-7  # Far above what another processor's rounding does, and below any edit that matters.
_SHARES_TOLERANCE = 1e-5  # Shares are stored rounded.


def resume(folder: Path, plan: Plan, notes: str, run_fits: RunFits) -> tuple[dict[Key, Outcome], str]:
    """Return the folder's fits and the notes to keep, or raise if they belong to another study."""
    earlier = storage.manifest_in(folder)
    if earlier is None:
        return {}, notes
    outcomes = storage.read_fits(folder, earlier)
    finished = [outcome for outcome in outcomes.values() if outcome.error is None]
    changed = list(dict.fromkeys(_changed_settings(earlier.plan, plan)))
    if not finished:  # There is nothing to mix or to lose, so any study may take the folder.
        if changed:
            return {}, notes
        return {}, notes or earlier.notes
    if earlier.version == 1:
        raise FormatError(
            f"{folder} holds a study of format version 1, which cannot be resumed. Read it with "
            "Study.load, or run the study again in another folder."
        )
    if not changed:
        changed = _changed_behaviour(finished, run_fits)
    if changed:
        raise FormatError(
            f"{folder} holds a study that differs from this one in its {', '.join(changed)}. "
            "Resume it as it began, or choose another folder."
        )
    if (release := earlier.plan.versions.get("weightkit")) != plan.versions["weightkit"]:
        warnings.warn(
            f"The stored fits were made by weightkit {release}. They were kept, since each method's first "
            "split gives what it gave. To have every fit from this version, choose another folder.",
            TransferWarning,
            stacklevel=5,
        )
    return outcomes, notes or earlier.notes


def _changed_settings(earlier: Plan, plan: Plan) -> Iterator[str]:
    """Yield the name of each thing in which the two plans differ."""
    if [task.name for task in earlier.tasks] != [task.name for task in plan.tasks]:
        yield "tasks"
        return
    for old, new in zip(earlier.tasks, plan.tasks, strict=True):
        n_seeds = min(len(old.seeds), len(new.seeds))  # More repeats are not also another seed.
        before = _settings(earlier, old, n_seeds)
        after = _settings(plan, new, n_seeds)
        if old.fingerprint_version != new.fingerprint_version:
            before |= _settings_in_words(old)
            after |= _settings_in_words(new)
        yield from (name for name in after | before if before.get(name) != after.get(name))


def _settings(plan: Plan, task: TaskPlan, n_seeds: int) -> dict[str, Any]:
    """Return all that must stay the same, under the names that a refusal uses."""
    return {
        **task.fingerprints,
        "scorer": (task.fingerprints.get("scorer"), task.pos_label, task.scorers, _other_labels(task)),
        "methods": [method.name for method in task.methods],
        "n_labelled": task.n_labelled,
        "repeats": len(task.seeds),
        "seed": (plan.seed, task.seeds[:n_seeds]),
        "repeated rows": (task.dependence.n_units, task.dependence.n_overlapping),
        "version of scikit-learn": plan.versions.get("scikit-learn"),
    }


def _other_labels(task: TaskPlan) -> list[str | None]:
    return [each.pos_label for each in task.other_scorers]


def _settings_in_words(task: TaskPlan) -> dict[str, Any]:
    """Return stand-ins for the fingerprints that differ between versions. The refits check the rest."""
    return {
        "models": [re.sub(r" at 0x\w+", "", model.description) for model in task.models],
        "scorer": (task.scorers, task.pos_label),
        "preprocessing": task.fingerprints.get("preprocessing") != fingerprint(None),
    }


def _changed_behaviour(finished: Sequence[Outcome], run_fits: RunFits) -> list[str]:
    """Fit each method again on its first stored split, and describe the first that gives another result."""
    stored = _first_splits(finished)
    differing = {new.key: new for new in run_fits(list(stored)) if not _agree(stored[new.key], new)}
    if not differing:
        return []
    # A method that does not even agree with itself cannot be checked, but it has not been shown to differ.
    unsteady = {new.method for new in run_fits(sorted(differing)) if not _agree(differing[new.key], new)}
    changed = [key for key in differing if key.method not in unsteady]
    if changed:
        key = min(changed)
        return [_describe_change(stored[key], differing[key])]
    warnings.warn(
        f"The stored fits of {', '.join(map(repr, sorted(unsteady)))} were kept unchecked, since two "
        "fits on one split differ. Draw random numbers from random_state or round.random alone.",
        TransferWarning,
        stacklevel=6,
    )
    return []


def _first_splits(finished: Sequence[Outcome]) -> dict[Key, Outcome]:
    """Return the earliest repeat of each method, for each task and each number of labels."""
    first: dict[Key, Outcome] = {}
    for outcome in sorted(finished, key=lambda outcome: outcome.key):
        first.setdefault(outcome.key._replace(repeat=0), outcome)
    return {outcome.key: outcome for outcome in first.values()}


def _describe_change(old: Outcome, new: Outcome) -> str:
    if new.error:
        evidence = f"now fails with {new.error}"
    elif f"{old.score:.6g}" != f"{new.score:.6g}":
        evidence = f"scored {old.score:.6g} and now scores {new.score:.6g}"
    elif old.other_scores != new.other_scores:
        evidence = "now gets another score from one of the later scorers"
    else:
        evidence = "now gives other outputs"
    where = f" on {new.task!r}" if new.task else ""
    return f"behaviour: fitted again on a stored split{where}, {new.method!r} {evidence}"


def _agree(old: Outcome, new: Outcome) -> bool:
    if old.score is None or new.score is None:
        return old.score is new.score
    moved_now = [new.moved.get(rule, np.nan) for rule in old.moved]
    return (
        _close([old.score, *old.left_out], [new.score, *new.left_out])
        and all(
            _close([before.score, *before.left_out], [after.score, *after.left_out])
            for before, after in zip(old.other_scores, new.other_scores, strict=True)
        )
        and _close(list(old.moved.values()), moved_now)
        and (not old.checksums or _close(old.checksums, new.checksums))
        and (not old.shares or not new.shares or _close(old.shares, new.shares, _SHARES_TOLERANCE))
    )


def _close(before: Any, after: Any, tolerance: float = _TOLERANCE) -> bool:
    margin = tolerance * np.max(np.abs(before), initial=0) + 1e-13
    return np.shape(before) == np.shape(after) and bool(np.allclose(before, after, rtol=0, atol=margin))
