"""Reading the parameters ``candidates`` and ``extra_candidates`` into `Candidate` objects by name."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import attrs

from weightkit import schemes
from weightkit.core import SchemeError, Task
from weightkit.estimators.auto.defaults import TARGET_ONLY
from weightkit.estimators.resolve import check_learner_task
from weightkit.registry import Candidate, default_registry
from weightkit.scheme import Scheme

Candidates: TypeAlias = Mapping[str, Any] | Iterable[Any]


def read_own_candidates(given: Candidates | None, task: Task) -> dict[str, Candidate]:
    """Return the user's ``candidates``, with target-only added if it is missing; none if none were given."""
    if given is None:
        return {}
    candidates = _read(given, task, noun="candidate")
    if TARGET_ONLY in candidates and not _is_target_only(candidates[TARGET_ONLY]):
        raise SchemeError(f"The name {TARGET_ONLY!r} is kept for the plain baseline. Rename that candidate.")
    baseline = schemes.target_only()
    if any(each.estimator == baseline for each in candidates.values()):
        return candidates
    return {TARGET_ONLY: Candidate(baseline)} | candidates


def read_extra_candidates(given: Candidates | None, task: Task) -> dict[str, Candidate]:
    """Return the user's ``extra_candidates``."""
    if given is None:
        return {}
    return _read(given, task, noun="extra candidate")


def _read(given: Candidates, task: Task, noun: str) -> dict[str, Candidate]:
    if isinstance(given, str) or hasattr(given, "fit") or not isinstance(given, Iterable):
        raise SchemeError(f"The {noun}s must be a list or a mapping; got {given!r:.80}. Wrap it in a list.")
    if not isinstance(given, Mapping):
        given = _by_name(given, noun)
    return {name: _resolve(_as_candidate(each), task) for name, each in given.items()}


def _by_name(listed: Iterable[Any], noun: str) -> dict[str, Candidate]:
    """Call each candidate by its registered name, or else by `noun` and its position."""
    named = {}
    for position, each in enumerate(listed, start=1):
        candidate = _as_candidate(each)
        if isinstance(candidate.estimator, str):
            named[candidate.estimator] = candidate
        else:
            named[f"{noun} {position}"] = candidate
    return named


def _as_candidate(given: Any) -> Candidate:
    if isinstance(given, Candidate):
        return given
    return Candidate(given)


def _resolve(candidate: Candidate, task: Task) -> Candidate:
    """Replace a registered name by what it stands for, and check that against the task."""
    while isinstance(candidate.estimator, str):  # A registered candidate may itself hold a name.
        candidate = _overridden(default_registry().candidate(candidate.estimator), by=candidate)
    if isinstance(candidate.estimator, Scheme):
        candidate.estimator.check_task(task)
    else:
        check_learner_task(candidate.estimator, task)
    return candidate


def _overridden(registered: Candidate, by: Candidate) -> Candidate:
    """Return a registered candidate with the options that the user set. The two priors multiply."""
    options = {
        field.name: getattr(by, field.name)
        for field in attrs.fields(Candidate)
        if field.kw_only and getattr(by, field.name) != field.default
    }
    return attrs.evolve(registered, prior=registered.prior * by.prior, **options)


def _is_target_only(candidate: Candidate) -> bool:
    """Return whether it is the target-only scheme under any trainer, which only scales its weights."""
    scheme, baseline = candidate.estimator, schemes.target_only()
    return isinstance(scheme, Scheme) and attrs.evolve(scheme, trainer=baseline.trainer) == baseline
