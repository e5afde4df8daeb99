"""The rows of a study, and their splits into training rows and unseen target rows."""

from collections.abc import Hashable
from copy import deepcopy
from typing import Any

import attrs
import numpy as np

from weightkit.core import DataError, Domains, Features, Indices, Labels, Learner, Task, take_rows
from weightkit.core.seeds import derive_seed
from weightkit.studies.models import domain_takers, seeded
from weightkit.utils.validation import read_sample, sliceable

MOST_GROUPS = 20


@attrs.frozen(eq=False)
class Rows:
    """Some rows of the data. `domain` holds the user's own values, and `signed` is negative on the target."""

    X: Features
    y: Labels
    domain: Labels
    signed: Indices

    def take(self, rows: Indices) -> "Rows":
        """Return the given rows."""
        return Rows(take_rows(self.X, rows), self.y[rows], self.domain[rows], self.signed[rows])

    def domains_for(self, model: Learner) -> dict[str, Labels]:
        """Return the domains as keywords of `fit`: by name for the parts that can be told the target."""
        return {
            keyword: self.domain if hasattr(taker, "target_domain") else self.signed
            for keyword, taker in domain_takers(model).items()
        }


@attrs.frozen(eq=False)
class Split:
    """All the source and a few target rows to train on, and the other target rows with their groups."""

    train: Rows
    test: Rows
    test_groups: Indices

    def copy(self) -> "Split":
        """Return a split of its own for a model that might write to its input."""
        return deepcopy(self)


@attrs.frozen(eq=False)
class Data:
    """Every row of a study, and how a split of them is prepared."""

    rows: Rows
    task: Task
    target_domain: Hashable
    preprocess: Learner | None
    seed: int

    @property
    def target(self) -> Indices:
        """The row numbers of the target."""
        return np.flatnonzero(self.rows.signed < 0)

    @property
    def n_groups(self) -> int:
        """The number of groups that the target rows are dealt into, once for all splits."""
        return min(MOST_GROUPS, len(self.target))

    def ready(self, model: Learner, seed: int) -> Learner:
        """Return a fresh copy of the model that has this seed and knows the study's target."""
        copy = seeded(model, seed)
        for taker in domain_takers(copy).values():
            if hasattr(taker, "target_domain"):
                taker.set_params(target_domain=self.target_domain)
        return copy

    def split(self, n_labelled: int, repeat: int, seed: int) -> Split:
        """Label the next target rows of a shuffled deck, so that repeats share as few labels as they can."""
        target = self.target
        deck, hand = divmod(repeat, len(target) // n_labelled)
        shuffled = np.random.default_rng(derive_seed(self.seed, "deck", deck)).permutation(len(target))
        order = np.roll(shuffled, -hand * n_labelled)
        if self.task == "classification":
            _bring_second_class(order, self.rows.y[target], n_labelled)
        tested = np.sort(order[n_labelled:])
        groups = np.random.default_rng(derive_seed(self.seed, "groups")).permutation(len(target))
        train = self.rows.take(np.setdiff1d(np.arange(len(self.rows.y)), target[tested]))
        test = self.rows.take(target[tested])
        if self.preprocess is not None:
            transformer = self.ready(self.preprocess, seed)
            train = attrs.evolve(
                train,
                X=sliceable(transformer.fit_transform(train.X, train.y, **train.domains_for(transformer))),
            )
            test = attrs.evolve(test, X=sliceable(transformer.transform(test.X)))
        return Split(train, test, groups[tested] % self.n_groups)


def read_rows(
    X: Any, y: Any, sample_domain: Any, target_domain: Hashable, task: Task
) -> tuple[Rows, Domains]:
    """Check the data once, so that a fault in it is one error and not hundreds of failed fits."""
    sample, _ = read_sample(X, y, None, sample_domain, task=task, target_domain=target_domain)
    if not sample.domains.source_names:
        raise DataError("A study needs source rows, and there are none. Mark them in sample_domain.")
    domain = np.asarray(sample_domain, dtype=object if isinstance(sample_domain, list | tuple) else None)
    return Rows(sample.X, sample.y, domain, sample.domains.signed()), sample.domains


def _bring_second_class(order: Indices, y: Labels, n_labelled: int) -> None:
    """If the labelled rows hold one class, swap the last of them for the next row of another."""
    other = int((y[order] != y[order[0]]).argmax())
    if other >= n_labelled > 1:
        order[[n_labelled - 1, other]] = order[[other, n_labelled - 1]]
