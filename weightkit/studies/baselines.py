"""The three plain baselines, for each distinct learner of a study."""

from collections.abc import Sequence

import attrs
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from weightkit import schemes
from weightkit.core import Learner, Task
from weightkit.estimators.base import TransferEstimator, check_learner_task, resolve_learner
from weightkit.studies.fingerprint import fingerprint
from weightkit.studies.methods import BOOSTERS, Entrant, entrant, unused
from weightkit.studies.models import domain_takers, last_step, wrapped
from weightkit.studies.records import BASELINES


def with_baselines(entrants: Sequence[Entrant], task: Task) -> list[Entrant]:
    """Return the entrants, each linked to the baselines of its learner, and then those baselines.

    The first learner's have the plain names, and stand in for entrants that are the very same baselines.
    """
    pooled = _pooled_by_name(entrants, task)
    learners = {name: fingerprint(model) for name, model in pooled.items()}
    main = next(iter(learners.values()))
    kept = [each for each in entrants if not (_is_baseline(each) and learners[each.method.name] == main)]
    kept = kept or list(entrants)
    taken = {each.method.name for each in kept}
    trios: dict[str, tuple[str, ...]] = {}
    baselines = []
    for name, learner in learners.items():
        if learner not in trios:
            suffix = f" [{name}]" if trios else ""
            trio = trios[learner] = tuple(unused(kind + suffix, taken, "baseline") for kind in BASELINES)
            for kind, own_name in zip(BASELINES, trio, strict=True):
                model = clone(pooled[name])
                last_step(model).set_params(scheme=kind)
                baselines.append(entrant(model, own_name, role="baseline", baselines=trio))
    linked = (attrs.evolve(each.method, baselines=trios[learners[each.method.name]]) for each in kept)
    return [*map(Entrant, linked, (each.estimator for each in kept)), *baselines]


def _pooled_by_name(entrants: Sequence[Entrant], task: Task) -> dict[str, Learner]:
    """Return `_pooled` for each entrant, ours first. One that hides its learner borrows the first."""
    ours_first = sorted(
        entrants, key=lambda each: not isinstance(last_step(each.estimator), TransferEstimator)
    )
    found = {each.method.name: _pooled(each.estimator, task) for each in ours_first}
    first = next((model for model in found.values() if model is not None), BOOSTERS[task]("pooled"))
    return {name: first if model is None else model for name, model in found.items()}


def _pooled(model: Learner, task: Task) -> Learner | None:
    """Return one pooled fit of the model's learner, or None for a transfer method that hides its learner."""
    if isinstance(model, Pipeline):
        final = _pooled(model[-1], task)
        return None if final is None else clone(model).set_params(**{model.steps[-1][0]: final})
    if isinstance(model, TransferEstimator):
        learner = resolve_learner(model.estimator, task)
        check_learner_task(learner, task)
        return BOOSTERS[task]("pooled", learner)
    if not domain_takers(model):
        return BOOSTERS[task]("pooled", model)
    inner = wrapped(model)
    return None if inner is None else _pooled(inner, task)


def _is_baseline(each: Entrant) -> bool:
    name, final = each.method.name, last_step(each.estimator)
    return name in BASELINES and getattr(final, "scheme", None) in (name, getattr(schemes, name)())
