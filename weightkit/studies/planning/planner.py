"""From a task, its methods and the user's settings to a plan and all that its fits need."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from os import PathLike
from typing import Any

import attrs
import numpy as np

from weightkit.core import DataError, Labels, Learner, Sample, SchemeError, Task, check_number
from weightkit.core.folds import Split, custom_folds
from weightkit.core.seeds import RandomState, derive_seed
from weightkit.datasets import Dataset
from weightkit.estimators.protocol import named_target
from weightkit.estimators.scorers import Scorer
from weightkit.limits import MAX_SPLITS
from weightkit.model_selection import count_labelled
from weightkit.studies.planning.baselines import with_baselines, with_no_rules, with_pooled_trees
from weightkit.studies.planning.fingerprint import FINGERPRINT_VERSION, fingerprint
from weightkit.studies.planning.methods import MethodSpec, check_searches, for_kind, is_raw_table, schemes_of
from weightkit.studies.planning.records import Criterion, TaskPlan
from weightkit.studies.planning.scoring import best_constant, read_scorers
from weightkit.studies.planning.splits import TaskData, exact_splits, read_dataset
from weightkit.studies.planning.variants import Ablation

_DEFAULT_LABELS = 30


def _reusable(value: Any) -> Any:
    """Return an iterator as a list, since every task reads it, and anything else as it is."""
    if isinstance(value, Iterator):
        return list(value)
    return value


@attrs.frozen(eq=False, kw_only=True)
class Settings:
    """The arguments that all kinds of study share; see `ablate` and `compare_tasks`."""

    n_labelled: float | Iterable[float] | None = attrs.field(converter=_reusable)
    repeats: int
    scoring: Any
    pos_label: Hashable
    cv: Any = attrs.field(converter=_reusable)
    preprocess: Learner | None
    random_state: RandomState | Callable[[Dataset, int], int]
    n_jobs: int | None
    out: str | PathLike[str] | None
    progress: bool | None
    client: Any
    notes: str
    target_domain: Hashable = None
    baselines: bool = True
    pooled_trees: bool = False

    def is_raw(self, X: Any) -> bool:
        """Return whether the models would get a table that holds text or missing values."""
        return self.preprocess is None and is_raw_table(X)

    def __attrs_post_init__(self) -> None:
        check_number("repeats", self.repeats, low=1, high=MAX_SPLITS, whole=True)
        if self.cv is not None and self.n_labelled is not None:
            raise DataError("cv decides which rows are labelled. Leave out either cv or n_labelled.")
        methods = ("fit_transform", "transform", "get_params")
        if self.preprocess is not None and (
            isinstance(self.preprocess, type) or not all(hasattr(self.preprocess, name) for name in methods)
        ):
            raise SchemeError(
                f"preprocess must be a transformer, such as StandardScaler(); got {self.preprocess!r:.80}."
            )


@attrs.frozen(eq=False)
class PlannedTask:
    """A task's plan, with the objects that cannot be stored: its data, scorers and methods."""

    plan: TaskPlan
    data: TaskData
    scorers: tuple[Scorer, ...]
    specs: Sequence[MethodSpec]


def plan_task(
    dataset: Dataset,
    task: Task,
    specs: Sequence[MethodSpec],
    settings: Settings,
    seed: int,
    ablation: Ablation | None = None,
    name: str = "",
) -> PlannedTask:
    """Check one task, add the baselines to its methods, and decide its splits and seeds."""
    target_domain = settings.target_domain
    if dataset.sample_domain is None:
        if target_domain is not None:
            raise DataError(
                "target_domain is a value of sample_domain, which is missing. Pass both, or neither."
            )
    elif target_domain is None and not name:  # Among many tasks, each marks its own target.
        target_domain = named_target([each.estimator for each in specs])
    sample, metadata = read_dataset(dataset, task, target_domain)
    for each in specs:
        check_searches(each, has_source=bool(sample.domains.source_names))
        for scheme in schemes_of(each.estimator):
            scheme.check_side(sample.side)
    given = _given_splits(settings.cv, dataset, sample)
    data = TaskData(sample, metadata, target_domain, settings.preprocess, seed, tuple(given))
    sizes = _sizes(dataset.n_labelled if settings.n_labelled is None else settings.n_labelled, data)
    data.check_size(sizes[-1])
    target_y = sample.y[data.target]
    scorers = read_scorers(for_kind(settings.scoring, task), sample.classes, target_y, settings.pos_label)
    lead, *others = (
        _criterion(scorer.with_side(sample.side.take(data.target)), target_y) for scorer in scorers
    )
    given_X = sample.X if settings.preprocess is None else None
    if settings.baselines and data.has_source:
        specs = with_baselines(specs, task, given_X)
    elif settings.baselines:
        specs = with_no_rules(specs, task, given_X)
    if settings.pooled_trees:
        specs = with_pooled_trees(specs, task)
    plan = TaskPlan(
        name=name,
        collection=name if dataset.collection is None else str(dataset.collection),
        task=task,
        n_classes=0 if sample.classes is None else len(sample.classes),
        scoring=lead.scoring,
        pos_label=lead.pos_label,
        constant=lead.constant,
        other_scorers=tuple(others),
        seeds=_seeds(dataset, settings, seed, n_repeats=len(given) or settings.repeats),
        n_labelled=sizes,
        target=str(sample.domains.target_name),
        sources=tuple(map(str, sample.domains.source_names)),
        n_target=len(data.target),
        n_source=len(sample.indices("source")),
        n_blocks=data.n_blocks,
        dependence=data.dependence(),
        methods=tuple(each.method for each in specs),
        rules=specs[0].method.rules or (),
        orders=ablation.orders if ablation else (),
        kept=ablation.kept if ablation else (),
        fingerprints=_fingerprints(data, specs, scorers),
        fingerprint_version=FINGERPRINT_VERSION,
    )
    return PlannedTask(plan, data, scorers, specs)


def _criterion(scorer: Scorer, y: Labels) -> Criterion:
    pos_label = None
    if scorer.pos_label is not None:
        pos_label = repr(np.asarray(scorer.pos_label).item())
    return Criterion(scorer.name, pos_label, best_constant(scorer, y))


def _fingerprints(data: TaskData, specs: Sequence[MethodSpec], scorers: Sequence[Scorer]) -> dict[str, str]:
    """Return a digest of each thing that must be the same on resuming, under the name that a refusal uses."""
    sample = data.sample
    compared: dict[str, Any] = {
        "data": [sample.X, sample.y, sample.domains.signed()],
        "models": [each.estimator for each in specs],
        "scorer": scorers[0].scoring,
        "preprocessing": data.preprocess,
    }
    if len(scorers) > 1:
        compared["scorer"] = [scorer.scoring for scorer in scorers]
    if sample.groups is not None:
        compared["groups"] = sample.groups
    if sample.time is not None:
        compared["time"] = sample.time
    if sample.side:
        compared["side columns"] = {name: sample.side[name] for name in sorted(sample.side, key=str)}
    if data.given:
        compared["splits"] = data.given
    return {name: fingerprint(value) for name, value in compared.items()}


def _seeds(dataset: Dataset, settings: Settings, seed: int, *, n_repeats: int) -> tuple[int, ...]:
    """Return the models' seed for each repeat: from the user's function, or else from the study's seed."""
    if callable(settings.random_state):
        return tuple(int(settings.random_state(dataset, repeat)) for repeat in range(n_repeats))
    return tuple(derive_seed(seed, "repeat", repeat) for repeat in range(n_repeats))


def _given_splits(cv: Any, dataset: Dataset, sample: Sample) -> list[Split]:
    if callable(cv) and not hasattr(cv, "split"):
        cv = cv(dataset)
        if not hasattr(cv, "split"):
            return exact_splits(sample, cv)
    if cv is None:
        return []
    return custom_folds(sample, cv)


def _sizes(n_labelled: float | Iterable[float] | None, data: TaskData) -> tuple[int, ...]:
    """Return the numbers of target rows to label, ascending; with the user's own splits, their mean."""
    if data.given:
        by_split = [np.isin(data.target, train).sum() for train, _ in data.given]
        return (max(round(np.mean(by_split)), 1),)
    if n_labelled is None and not data.has_source:
        return (len(data.target) // 2,)
    if n_labelled is None:
        return (min(_DEFAULT_LABELS, len(data.target) // 2),)
    sizes: Any = n_labelled
    if isinstance(sizes, str) or not isinstance(sizes, Iterable):
        sizes = [sizes]
    counts = sorted({count_labelled(size, len(data.target), has_source=data.has_source) for size in sizes})
    if not counts:
        raise DataError("n_labelled is empty. Pass a count, a fraction, or a list of them.")
    return tuple(counts)
