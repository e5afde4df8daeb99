"""Planning a study of many tasks: their names and collections, and the methods that suit each."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import attrs

from weightkit.core import DataError, Learner, SchemeError, Task, WeightkitError
from weightkit.core.task import guess_task, task_by_dtype
from weightkit.datasets import Dataset
from weightkit.studies.planning.methods import (
    check_named,
    estimators_by_kind,
    method_spec,
    split_pipeline,
    unused,
)
from weightkit.studies.planning.planner import PlannedTask, Settings, plan_task
from weightkit.studies.planning.variants import check_ablatable, plan_variants

_ABLATED = "model"


def plan_comparison(models: Any, tasks: Any, settings: Settings, seed: int) -> list[PlannedTask]:
    """Plan each task with those of the models that suit it."""
    planned, unrun = [], None
    for name, dataset in _named(tasks):
        with _about(name):
            offered = _by_kind(models(dataset) if callable(models) else models, settings.is_raw(dataset.X))
            task = _kind_of(dataset, offered.values())
            specs = [method_spec(model, method) for method, model in _suited(offered, task).items()]
            planned.append(plan_task(dataset, task, specs, settings, seed, name=name))
        unrun = (set(offered) if unrun is None else unrun) - {each.method.name for each in specs}
    if unrun:
        raise SchemeError(f"{min(unrun)!r} suits none of the tasks. Leave it out, or add a task of its kind.")
    return _collected_by_data(planned)


def plan_ablation(
    model: Any, keep: Any, also: Any, tasks: Any, settings: Settings, seed: int
) -> list[PlannedTask]:
    """Plan each task with the variants of the model that suits it, and with any other models."""
    planned = []
    if isinstance(keep, Iterator):  # Every task reads it.
        keep = list(keep)
    for name, dataset in _named(tasks):
        with _about(name):
            is_raw = settings.is_raw(dataset.X)
            offered = _by_kind({_ABLATED: model}, is_raw)
            task = _kind_of(dataset, offered.values())
            estimator, preprocess = _suited(offered, task)[_ABLATED], settings.preprocess
            check_ablatable(estimator)
            if not also:
                preprocess, estimator = split_pipeline(estimator, preprocess)
            ablation = plan_variants(estimator, task, seed, keep)
            specs = list(ablation.variants)
            for method, other in _suited(_by_kind(also, is_raw) if also else {}, task).items():
                specs.append(method_spec(other, unused(method, {each.method.name for each in specs}, "also")))
            task_settings = attrs.evolve(settings, preprocess=preprocess)
            planned.append(plan_task(dataset, task, specs, task_settings, seed, ablation, name=name))
    return _collected_by_data(planned)


def _named(tasks: Any) -> Iterator[tuple[str, Dataset]]:
    """Yield the tasks under distinct names: a second ``shift`` becomes ``shift (2)``."""
    members = tasks.values() if isinstance(tasks, Mapping) else tasks
    datasets = list(members) if isinstance(members, Iterable) else []
    if not datasets or not all(isinstance(each, Dataset) for each in datasets):
        raise DataError(
            "tasks must be a list of datasets.Dataset(X, y, sample_domain, name), such as "
            f"datasets.each_target returns; got {tasks!r:.80}."
        )
    names = list(tasks) if isinstance(tasks, Mapping) else [each.name for each in datasets]
    taken: set[str] = set()
    for given, dataset in zip(names, datasets, strict=True):
        name = stem = str(given) or "task"
        number = 1
        while name in taken:
            number += 1
            name = f"{stem} ({number})"
        taken.add(name)
        yield name, dataset


def _by_kind(models: Any, is_raw: bool) -> dict[str, dict[Task | None, Learner]]:
    check_named(models)
    return {name: estimators_by_kind(name, model, is_raw=is_raw) for name, model in models.items()}


def _suited(offered: Mapping[str, Mapping[Task | None, Learner]], task: Task) -> dict[str, Learner]:
    found = {name: by_kind.get(task, by_kind.get(None)) for name, by_kind in offered.items()}
    return {name: model for name, model in found.items() if model is not None}


def _kind_of(dataset: Dataset, offered: Iterable[Mapping[Task | None, Learner]]) -> Task:
    """Tell the kind of task from its labels and, where those are whole numbers, from the models."""
    kinds = {kind for each in offered for kind in each}
    declared = [kind for kind in kinds if kind is not None]
    if_whole = declared[0] if len(declared) == 1 else task_by_dtype(dataset.y)
    task = guess_task(dataset.y, if_whole=if_whole)
    if not kinds & {task, None}:
        raise SchemeError(
            f"its labels make it a {task}, and no model suits that. For tasks of both kinds, pass "
            "a method as {'classification': classifier, 'regression': regressor}."
        )
    return task


def _collected_by_data(planned: list[PlannedTask]) -> list[PlannedTask]:
    """Put tasks that hold the very same data in one collection, whatever they were called."""
    collections: dict[str, str] = {}
    together = []
    for each in planned:
        collection = collections.setdefault(each.plan.fingerprints["data"], each.plan.collection)
        together.append(attrs.evolve(each, plan=attrs.evolve(each.plan, collection=collection)))
    return together


@contextmanager
def _about(task: str) -> Iterator[None]:
    """Put the task's name before any error."""
    try:
        yield
    except WeightkitError as error:
        raise type(error)(f"Task {task!r}: {error}") from error
