"""The rows of a task, and their splits into training rows and unseen target rows."""

from collections.abc import Hashable, Iterable
from functools import cached_property
from typing import Any

import attrs
import numpy as np
import pandas as pd

from weightkit.core import DataError, Features, Indices, Labels, Learner, Sample, Task, take_rows
from weightkit.core.folds import Split as RowSplit
from weightkit.core.folds import count_overlap, related_rows, split_off
from weightkit.core.seeds import derive_seed
from weightkit.datasets import Dataset
from weightkit.engine.adapter import clone_learner, seed_learner
from weightkit.estimators.protocol import metadata_takers
from weightkit.studies.planning.records import Dependence, units_to_label
from weightkit.utils.validation import read_sample, sliceable

MOST_BLOCKS = 20


@attrs.frozen(eq=False)
class Rows:
    """Some rows of a task. `domain` holds the user's own values, and `signed` is negative on the target."""

    X: Features
    y: Labels
    domain: Labels
    signed: Indices
    groups: Labels | None = None
    time: Labels | None = None

    def take(self, rows: Indices) -> "Rows":
        """Return the given rows."""
        others = (self.y, self.domain, self.signed, self.groups, self.time)
        taken: list[Any] = [None if values is None else values[rows] for values in others]
        return Rows(take_rows(self.X, rows), *taken)

    def fit_params(self, model: Learner) -> dict[str, Labels]:
        """Return the keywords of `fit` for the domains, groups and time, for each part that takes them."""
        domain = self.domain if _takes_target_name(model) else self.signed
        metadata = {"sample_domain": domain, "groups": self.groups, "time": self.time}
        return {
            keyword: values
            for name, values in metadata.items()
            if values is not None
            for keyword in metadata_takers(model, name)
        }


@attrs.frozen(eq=False)
class Split:
    """The source and a few target rows to train on, and other target rows with their jackknife blocks."""

    train: Rows
    test: Rows
    test_blocks: Indices


@attrs.frozen(eq=False, slots=False)
class TaskData:
    """Every row of a task, and how a split of them is drawn and prepared.

    `given` holds the user's own splits, if any, which take the place of the drawn ones.
    """

    sample: Sample
    rows: Rows
    target_domain: Hashable
    preprocess: Learner | None
    seed: int
    given: tuple[RowSplit, ...] = ()

    @property
    def target(self) -> Indices:
        """The row numbers of the target."""
        return self.sample.indices("target")

    @cached_property
    def units(self) -> Indices:
        """The independent unit of each target row, numbered from 0."""
        return pd.factorize(self.sample.units[self.target])[0]

    @property
    def n_units(self) -> int:
        """The number of independent units in the target."""
        return int(self.units.max()) + 1

    @property
    def n_blocks(self) -> int:
        """The number of blocks that the target's units are dealt into, once for all splits."""
        return min(MOST_BLOCKS, self.n_units)

    def dependence(self) -> Dependence:
        """Return the record of how the rows depend on each other."""
        sample = self.sample
        return Dependence(
            split="given" if self.given else "random" if sample.time is None else "time",
            has_groups=sample.groups is not None,
            n_units=self.n_units if self.n_units < len(self.target) else None,
            n_overlapping=count_overlap(sample),
            n_leaking=sum(int(related_rows(sample, train)[test].sum()) for train, test in self.given),
        )

    def check_size(self, n_labelled: int) -> None:
        """Refuse a number of labels that would leave no later row, or no other group, to test on."""
        if self.n_units < 2:
            raise DataError("The target rows are all one group, so none can be held out. Pass finer groups.")
        if self.given:
            return
        if self.sample.time is None:
            most, cause = len(self.target) - np.bincount(self.units).min(), "no group of target rows"
        else:
            times = self.sample.time[self.target]
            most, cause = (times < times.max()).sum(), "no later target row"
        if n_labelled > most:
            cure = f"Label at most {most}." if most else "Give the target rows more than one time."
            raise DataError(f"Labelling {n_labelled} target rows leaves {cause} to test on. {cure}")

    def ready(self, model: Learner, seed: int) -> Learner:
        """Return a fresh copy of the model that has this seed and knows the study's target."""
        copy = clone_learner(model)
        seed_learner(copy, seed, overwrite=True)
        target_domain = self.target_domain if _takes_target_name(copy) else None
        for taker in metadata_takers(copy, "sample_domain").values():
            if hasattr(taker, "target_domain"):
                taker.set_params(target_domain=target_domain)
        return copy

    def split(self, n_labelled: int, repeat: int, n_repeats: int, seed: int) -> Split:
        """Return one repeat's rows, preprocessed. No relative of a test row is among the training rows."""
        if self.given:
            train_rows, test_rows = self.given[repeat]
        else:
            if self.sample.time is None:
                labelled, tested = self._deal(n_labelled, repeat)
            else:
                labelled, tested = self._slide(n_labelled, repeat, n_repeats)
            usable = np.union1d(np.flatnonzero(self.rows.signed >= 0), self.target[labelled])
            train_rows, test_rows = split_off(self.sample, self.target[np.sort(tested)], usable)
        train, test = self.rows.take(train_rows), self.rows.take(test_rows)
        if self.preprocess is not None:
            transformer = self.ready(self.preprocess, seed)
            metadata = train.fit_params(transformer)
            train = attrs.evolve(train, X=sliceable(transformer.fit_transform(train.X, train.y, **metadata)))
            test = attrs.evolve(test, X=sliceable(transformer.transform(test.X)))
        return Split(train, test, self._blocks[np.searchsorted(self.target, test_rows)])

    @cached_property
    def _blocks(self) -> Indices:
        if self.sample.time is None:
            return self._random("groups").permutation(self.n_units)[self.units] % self.n_blocks
        # Neighbours in time are alike, so they are left out together.
        began = pd.Series(self.sample.time[self.target]).groupby(self.units).min()
        return (
            np.argsort(np.argsort(began.to_numpy(), kind="stable"))[self.units]
            * self.n_blocks
            // self.n_units
        )

    def _deal(self, n_labelled: int, repeat: int) -> tuple[Indices, Indices]:
        """Label the next units of a shuffled deck, so that repeats share as few labels as they can."""
        hand_size = units_to_label(n_labelled, len(self.target), self.n_units)
        deck, hand = divmod(repeat, self.n_units // hand_size)
        shuffled = np.roll(self._random("deck", deck).permutation(self.n_units), -hand * hand_size)
        within_unit = self._random("rows", repeat).permutation(len(self.target))
        order = np.lexsort([within_unit, np.argsort(shuffled)[self.units]])
        if self.sample.task == "classification":
            order = _with_second_class(order, self.rows.y[self.target], self.units, n_labelled)
        # The last unit is always tested, and the spare rows of a labelled unit are on neither side.
        labelled = order[:n_labelled][self.units[order[:n_labelled]] != self.units[order[-1]]]
        return labelled, np.flatnonzero(~np.isin(self.units, self.units[labelled]))

    def _slide(self, n_labelled: int, repeat: int, n_repeats: int) -> tuple[Indices, Indices]:
        """Label the earliest rows, and in each further repeat a window that lies a little later."""
        assert self.sample.time is not None
        times, rng = self.sample.time[self.target], self._random("rows", repeat)
        order = np.lexsort([rng.permutation(len(times)), times])
        order = order[times[order] < times.max()]

        def window_of(rows: Indices) -> tuple[Indices, Indices, Indices]:
            start = max(len(rows) - n_labelled, 0) * repeat // max(2 * (n_repeats - 1), 1)
            labelled = rows[start : start + n_labelled]
            later = np.flatnonzero(times > times[labelled].max())
            return labelled, later[~np.isin(self.units[later], self.units[labelled])], later

        labelled, tested, later = window_of(order)
        if 2 * len(tested) < len(later):  # Most groups span the whole period, so half are kept for the test.
            early = rng.permutation(np.unique(self.units[order]))
            labelled, tested, _ = window_of(
                order[np.isin(self.units[order], early[: max(len(early) // 2, 1)])]
            )
        if not len(tested):
            raise DataError("Every later target row shares a group with a labelled one. Label fewer rows.")
        return labelled, tested

    def _random(self, *purpose: str | int) -> np.random.Generator:
        return np.random.default_rng(derive_seed(self.seed, *purpose))


def read_rows(dataset: Dataset, task: Task, target_domain: Hashable) -> tuple[Sample, Rows]:
    """Check the data once, so that a fault in it is one error and not hundreds of failed fits."""
    per_row = dataset.sample_domain, dataset.groups, dataset.time
    sample, _ = read_sample(
        dataset.X, dataset.y, None, *per_row[:2], time=dataset.time, task=task, target_domain=target_domain
    )
    if not sample.domains.source_names:
        raise DataError("A study needs source rows, and there are none. Mark them in sample_domain.")
    if sample.domains.is_target.sum() < 2:
        raise DataError("A study needs two target rows at least: one to train on and one to test on.")
    domain, groups, time = map(_as_given, per_row)
    return sample, Rows(sample.X, sample.y, domain, sample.domains.signed(), groups, time)


def exact_splits(sample: Sample, splits: Iterable[Any]) -> list[RowSplit]:
    """Return pairs of row numbers as they are, once each is known to be a split of the target."""
    try:
        found = [(sample.indices(train), sample.indices(test)) for train, test in splits]
    except (TypeError, ValueError) as error:
        raise DataError(f"cv must give a splitter, or pairs of training and test rows ({error}).") from None
    is_target = sample.domains.is_target
    if not found or not all(
        len(test) and is_target[test].all() and is_target[train].any() and not np.isin(test, train).any()
        for train, test in found
    ):
        raise DataError("cv must give splits that each train on some target rows, and test on others alone.")
    return found


def params_named(model: Learner, name: str) -> list[str]:
    """Return the paths of the model's parameters of this name, at any depth."""
    return [path for path in model.get_params() if path.rpartition("__")[2] == name]


def with_params_named(model: Learner, **values: Any) -> Learner:
    """Return a fresh copy of the model in which the parameters of these names, at any depth, are set."""
    copy = clone_learner(model)
    copy.set_params(**{path: value for name, value in values.items() for path in params_named(model, name)})
    return copy


def _as_given(values: Any) -> Any:
    is_list = isinstance(values, list | tuple)
    return None if values is None else np.asarray(values, dtype=object if is_list else None).ravel()


def _takes_target_name(model: Learner) -> bool:
    return all(hasattr(taker, "target_domain") for taker in metadata_takers(model, "sample_domain").values())


def _with_second_class(order: Indices, y: Labels, units: Indices, n_labelled: int) -> Indices:
    """If the labelled rows hold one class, make room among them for the next unit that has another."""
    other = int((y[order] != y[order[0]]).argmax())
    if not other >= n_labelled > 1:
        return order
    rest = np.delete(order, other)
    siblings = (units[rest] == units[order[other]]) & (units[order[other]] != units[order[0]])
    arrivals = np.append(order[other], rest[siblings])
    return np.insert(rest[~siblings], n_labelled - min(len(arrivals), n_labelled // 2), arrivals)
