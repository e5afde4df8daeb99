"""The rows of a task, and their splits into training rows and unseen target rows."""

from collections.abc import Hashable, Iterable
from functools import cached_property
from typing import Any, Literal

import attrs
import numpy as np
import pandas as pd

from weightkit.core import DataError, Features, Indices, Labels, Learner, Sample, Task
from weightkit.core.arrays import take_rows
from weightkit.core.folds import (
    Split,
    count_overlap,
    related_rows,
    require_random_checks,
    scored_rows,
    split_off,
)
from weightkit.core.seeds import derive_seed
from weightkit.core.validation import one_per_row, read_sample, sliceable
from weightkit.datasets import Dataset
from weightkit.engine.adapter import clone_learner, seed_learner
from weightkit.estimators.protocol import fit_keywords, set_target, takes_target_name
from weightkit.studies.planning.records import Dependence, units_to_label
from weightkit.tables.silence import silenced

MOST_BLOCKS = 20


@attrs.frozen(eq=False)
class PreparedSplit:
    """One repeat's row numbers, their preprocessed features, and the jackknife block of each test row."""

    train: Indices
    test: Indices
    X_train: Features
    X_test: Features
    test_blocks: Indices


@attrs.frozen(eq=False, slots=False)
class TaskData:
    """Every row of a task, and how a split of them is drawn and prepared.

    Attributes
    ----------
    metadata : dict
        The arguments of `fit` that have a value per row, by name. The models get the user's own values,
        where `sample` holds codes and ranks.
    given : tuple of Split
        The user's own splits, if any, which take the place of the drawn ones.
    """

    sample: Sample
    metadata: dict[str, Any]
    target_domain: Hashable
    preprocess: Learner | None
    seed: int
    given: tuple[Split, ...] = ()

    @cached_property
    def target(self) -> Indices:
        """The target rows that are labelled or tested on. Any other was picked for its doubt."""
        return scored_rows(self.sample)

    @cached_property
    def units(self) -> Indices:
        """The independent unit of each target row, numbered from 0."""
        return pd.factorize(self.sample.units[self.target])[0]

    @property
    def has_source(self) -> bool:
        """Whether there are source rows. Without any, every row is a target row."""
        return bool(self.sample.domains.source_names)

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
        drawn: Literal["random", "time"] = "random" if sample.time is None else "time"
        return Dependence(
            n_unscored=len(sample.indices("target")) - len(self.target),
            split="given" if self.given else drawn,
            has_groups=sample.groups is not None,
            n_units=self.n_units if self.n_units < len(self.target) else None,
            n_overlapping=count_overlap(sample),
            n_leaking=sum(int(related_rows(sample, train)[test].sum()) for train, test in self.given),
        )

    def check_size(self, n_labelled: int) -> None:
        """Refuse a number of labels that would leave no later row, or no other group, to test on."""
        row = "target row" if self.has_source else "row"
        if self.n_units < 2:
            raise DataError(f"The {row}s are all one group, so none can be held out. Pass finer groups.")
        if self.given:
            return
        if self.sample.time is None:
            most, cause = len(self.target) - np.bincount(self.units).min(), f"no group of {row}s"
        else:
            times = self.sample.time[self.target]
            most, cause = (times < times.max()).sum(), f"no later {row}"
        if n_labelled > most:
            cure = f"Label at most {most}." if most else f"Give the {row}s more than one time."
            raise DataError(f"Labelling {n_labelled} {row}s leaves {cause} to test on. {cure}")

    def seeded_copy(self, model: Learner, seed: int) -> Learner:
        """Return a fresh copy of the model that has this seed and knows the study's target."""
        return set_target(seed_learner(clone_learner(model), seed, overwrite=True), self.target_domain)

    def fit_params(self, model: Learner, rows: Indices) -> dict[str, Any]:
        """Return the `metadata` of these rows as keywords of `fit`, for each part that takes them."""
        metadata = {name: take_rows(values, rows) for name, values in self.metadata.items()}
        if self.has_source and not takes_target_name(model):
            metadata["sample_domain"] = self.sample.domains.signed()[rows]
        return fit_keywords(model, metadata)

    def split(self, n_labelled: int, repeat: int, n_repeats: int, seed: int) -> PreparedSplit:
        """Return one repeat's rows, preprocessed."""
        train, test = self.given[repeat] if self.given else self._draw(n_labelled, repeat, n_repeats)
        X_train, X_test = take_rows(self.sample.X, train), take_rows(self.sample.X, test)
        if self.preprocess is not None:
            transformer = self.seeded_copy(self.preprocess, seed)
            params = self.fit_params(transformer, train)
            X_train = sliceable(transformer.fit_transform(X_train, self.sample.y[train], **params))
            X_test = sliceable(silenced(transformer).transform(X_test))
        return PreparedSplit(train, test, X_train, X_test, self._blocks[np.searchsorted(self.target, test)])

    def _draw(self, n_labelled: int, repeat: int, n_repeats: int) -> Split:
        """Train on the source and a few target rows, less any that is a test row's copy or in its group."""
        if self.sample.time is None:
            labelled, tested = self._deal(n_labelled, repeat)
        else:
            labelled, tested = self._slide(n_labelled, repeat, n_repeats)
        unscored = np.setdiff1d(self.sample.indices("target"), self.target)
        if self.sample.time is not None:
            unscored = unscored[self.sample.time[unscored] < self.sample.time[self.target[tested]].min()]
        usable = np.sort(np.concatenate([self.sample.indices("source"), unscored, self.target[labelled]]))
        return split_off(self.sample, self.target[np.sort(tested)], usable)

    @cached_property
    def _blocks(self) -> Indices:
        """The jackknife block of each target row."""
        if self.sample.time is None:
            return self._random("groups").permutation(self.n_units)[self.units] % self.n_blocks
        # Neighbours in time are alike, so they are left out together.
        first_times = pd.Series(self.sample.time[self.target]).groupby(self.units).min()
        ranks = np.argsort(np.argsort(first_times.to_numpy(), kind="stable"))
        return ranks[self.units] * self.n_blocks // self.n_units

    def _deal(self, n_labelled: int, repeat: int) -> tuple[Indices, Indices]:
        """Label the next units of a shuffled deck, so that repeats share as few labels as they can."""
        hand_size = units_to_label(n_labelled, len(self.target), self.n_units)
        deck, hand = divmod(repeat, self.n_units // hand_size)
        shuffled = np.roll(self._random("deck", deck).permutation(self.n_units), -hand * hand_size)
        within_unit = self._random("rows", repeat).permutation(len(self.target))
        order = np.lexsort([within_unit, np.argsort(shuffled)[self.units]])
        if self.sample.task == "classification":
            order = _with_second_class(order, self.sample.y[self.target], self.units, n_labelled)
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
            half = early[: max(len(early) // 2, 1)]
            labelled, tested, _ = window_of(order[np.isin(self.units[order], half)])
        if not len(tested):
            raise DataError(
                "Every later row to test on shares a group with a labelled one. Label fewer rows."
            )
        return labelled, tested

    def _random(self, *purpose: str | int) -> np.random.Generator:
        return np.random.default_rng(derive_seed(self.seed, *purpose))


def read_dataset(dataset: Dataset, task: Task, target_domain: Hashable) -> tuple[Sample, dict[str, Any]]:
    """Return the checked sample and its `TaskData.metadata`.

    Checking here makes a fault in the data one error, and not hundreds of failed fits.
    """
    metadata = {"sample_domain": dataset.sample_domain, "groups": dataset.groups, "time": dataset.time}
    sample, _ = read_sample(
        dataset.X, dataset.y, **metadata, side=dataset.side, task=task, target_domain=target_domain
    )
    if dataset.sample_domain is not None and not sample.domains.source_names:
        raise DataError(
            "A study of transfer needs source rows, and there are none. Mark them in sample_domain, or leave "
            "it out to study the rules on one data set."
        )
    if sample.domains.is_target.sum() < 2:
        rows = "target rows" if sample.domains.source_names else "rows"
        raise DataError(f"A study needs two {rows} at least: one to train on and one to test on.")
    require_random_checks(sample)
    given = {
        name: one_per_row(name, values, sample.n_rows)
        for name, values in metadata.items()
        if values is not None
    }
    return sample, given | ({"side": sample.side.to_frame()} if sample.side else {})


def exact_splits(sample: Sample, splits: Iterable[Any]) -> list[Split]:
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
    is_scored = sample.rows(scored_rows(sample))
    if not all(is_scored[test].all() for _, test in found):
        raise DataError("cv tests on rows that 'picked' does not mark as random. Test on those alone.")
    return found


def _with_second_class(order: Indices, y: Labels, units: Indices, n_labelled: int) -> Indices:
    """If the labelled rows hold one class, make room among them for the next unit that has another."""
    other = int((y[order] != y[order[0]]).argmax())
    if not other >= n_labelled > 1:
        return order
    rest = np.delete(order, other)
    siblings = (units[rest] == units[order[other]]) & (units[order[other]] != units[order[0]])
    arrivals = np.append(order[other], rest[siblings])
    return np.insert(rest[~siblings], n_labelled - min(len(arrivals), n_labelled // 2), arrivals)
