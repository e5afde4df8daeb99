"""Splitters, and a search, that train on all the source and test on target rows only."""

from collections.abc import Hashable, Iterator
from typing import Any, ClassVar

import numpy as np
from sklearn.model_selection import BaseCrossValidator

from weightkit.core import DataError, Indices, Sample, check_number, folds, read_domains
from weightkit.core.arrays import count_rows
from weightkit.core.seeds import RandomState, run_seed
from weightkit.core.validation import read_groups, read_time, sliceable
from weightkit.estimators.search import TargetSearchCV
from weightkit.limits import MAX_SPLITS

__all__ = ["TargetKFold", "TargetSearchCV", "TargetShuffleSplit", "TargetTimeSplit"]

_PER_ROW = ("sample_domain", "time")


class _TargetSplitter(BaseCrossValidator):
    """Holds the domains itself, so that it works with metadata routing on or off."""

    __metadata_request__split: ClassVar[dict[str, bool]] = {"groups": True}

    sample_domain: Any
    target_domain: Hashable
    n_splits: int

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Return the number of splits."""
        return self.n_splits

    def __repr__(self) -> str:
        settings = (f"{name}={value!r}" for name, value in vars(self).items() if name not in _PER_ROW)
        return f"{type(self).__name__}(<{len(self.sample_domain)} domains>, {', '.join(settings)})"

    def _read(self, X: Any, y: Any, groups: Any, time: Any = None) -> Sample:
        """Gather what a split depends on. Without `X`, no row is taken for a copy of another."""
        domains = read_domains(self.sample_domain, self.target_domain, None if X is None else count_rows(X))
        n_rows = len(domains.codes)
        if y is None and getattr(self, "stratify", False):
            raise DataError("stratify=True needs the labels. Pass y to split.")
        labels = np.zeros(n_rows) if y is None else np.asarray(y).reshape(n_rows, -1)[:, 0]
        features = np.arange(n_rows)[:, np.newaxis] if X is None else sliceable(X)
        groups = read_groups(groups, n_rows)
        time = read_time(time, domains.is_target)
        return Sample(features, labels, domains, np.ones(n_rows), None, groups, time)


class TargetKFold(_TargetSplitter):
    """K folds of the target rows; every training set also holds all the source rows.

    The rows of one of the `groups` given to `split`, and exact copies in its `X`, stay in one fold. Source
    rows that share a group with that fold, or copy one of its rows, are left out of its training set.

    Parameters
    ----------
    sample_domain : array-like of shape (n_rows,)
        The same as is passed to `fit`.
    n_splits : int, at least 2
    target_domain : hashable, optional
        The target's value, if it is neither negative nor ``"target"``.
    shuffle : bool
        Deal the target rows out in a random order. Otherwise they are dealt out in turn.
    stratify : bool
        Spread each class, or in a regression each range of y, evenly over the folds.
    random_state : int or generator, optional
        Used with `shuffle`.

    Examples
    --------
    >>> for train, test in TargetKFold([0, 0, -1, -1], n_splits=2).split():
    ...     print(train, test)
    [0 1 3] [2]
    [0 1 2] [3]
    """

    def __init__(
        self,
        sample_domain: Any,
        n_splits: int = 5,
        *,
        target_domain: Hashable = None,
        shuffle: bool = False,
        stratify: bool = False,
        random_state: RandomState = None,
    ) -> None:
        check_number("n_splits", n_splits, low=2, high=MAX_SPLITS, whole=True)
        self.sample_domain = sample_domain
        self.n_splits = n_splits
        self.target_domain = target_domain
        self.shuffle = shuffle
        self.stratify = stratify
        self.random_state = random_state

    def split(self, X: Any = None, y: Any = None, groups: Any = None) -> Iterator[tuple[Indices, Indices]]:
        """Yield the ascending row numbers of each training set and test set."""
        sample = self._read(X, y, groups)
        n_units = folds.count_units(sample)
        if n_units < self.n_splits:
            what = "target rows" if n_units == sample.rows("target").sum() else "groups of target rows"
            raise DataError(f"{n_units} {what} cannot fill {self.n_splits} folds. Lower n_splits.")
        rng = np.random.default_rng(run_seed(self.random_state)) if self.shuffle else None
        yield from folds.dealt_folds(sample, self.n_splits, rng, stratify=self.stratify)


class TargetShuffleSplit(_TargetSplitter):
    """Random splits that train on all the source and a few target rows, and test on the other target rows.

    Groups and exact copies stay on one side, as in `TargetKFold`.

    Parameters
    ----------
    sample_domain : array-like of shape (n_rows,)
        The same as is passed to `fit`.
    n_splits : int, at least 1
    n_labelled : int, or float between 0 and 1
        The number, or the fraction, of the target rows to train on; with groups, as near as they allow.
    target_domain : hashable, optional
        The target's value, if it is neither negative nor ``"target"``.
    stratify : bool
        Keep the classes' proportions, or in a regression the spread of y, among the labelled rows.
    random_state : int or generator, optional

    Examples
    --------
    >>> splitter = TargetShuffleSplit([0, 0, -1, -1, -1], n_splits=1, n_labelled=1, random_state=0)
    >>> [(len(train), len(test)) for train, test in splitter.split()]
    [(3, 2)]
    """

    def __init__(
        self,
        sample_domain: Any,
        n_splits: int = 10,
        *,
        n_labelled: float = 0.5,
        target_domain: Hashable = None,
        stratify: bool = False,
        random_state: RandomState = None,
    ) -> None:
        check_number("n_splits", n_splits, low=1, high=MAX_SPLITS, whole=True)
        self.sample_domain = sample_domain
        self.n_splits = n_splits
        self.n_labelled = n_labelled
        self.target_domain = target_domain
        self.stratify = stratify
        self.random_state = random_state

    def split(self, X: Any = None, y: Any = None, groups: Any = None) -> Iterator[tuple[Indices, Indices]]:
        """Yield the ascending row numbers of each training set and test set."""
        sample = self._read(X, y, groups)
        n_labelled = count_labelled(self.n_labelled, len(sample.indices("target")))
        rng = np.random.default_rng(run_seed(self.random_state))
        for _ in range(self.n_splits):
            yield folds.random_split(sample, n_labelled, rng, stratify=self.stratify)


class TargetTimeSplit(_TargetSplitter):
    """Splits that label the earliest target rows and test on later ones, with all the source trained on.

    The target rows are cut into periods of about equal size, and each split tests on one period with all
    the earlier ones labelled. Rows of one time stay on one side, as do groups and exact copies.

    Parameters
    ----------
    sample_domain : array-like of shape (n_rows,)
        The same as is passed to `fit`.
    n_splits : int, at least 1
    time : array-like of shape (n_rows,), optional
        Numbers, dates or ISO 8601 text; a source row's may be missing. The default is the order of the rows.
    n_labelled : int, or float between 0 and 1, optional
        The number, or the fraction, of the target rows in the first period. The rest fill the others.
    future_source : bool
        Train also on the source rows whose time is not before the test period.
    target_domain : hashable, optional
        The target's value, if it is neither negative nor ``"target"``.

    Examples
    --------
    >>> for train, test in TargetTimeSplit([0, -1, -1, -1], 2, time=[0, 2023, 2021, 2022]).split():
    ...     print(train, test)
    [0 2] [3]
    [0 2 3] [1]
    """

    def __init__(
        self,
        sample_domain: Any,
        n_splits: int = 5,
        *,
        time: Any = None,
        n_labelled: float | None = None,
        future_source: bool = True,
        target_domain: Hashable = None,
    ) -> None:
        check_number("n_splits", n_splits, low=1, high=MAX_SPLITS, whole=True)
        self.sample_domain = sample_domain
        self.n_splits = n_splits
        self.time = time
        self.n_labelled = n_labelled
        self.future_source = future_source
        self.target_domain = target_domain

    def split(self, X: Any = None, y: Any = None, groups: Any = None) -> Iterator[tuple[Indices, Indices]]:
        """Yield the ascending row numbers of each training set and test set."""
        time = np.arange(len(self.sample_domain)) if self.time is None else self.time
        sample = self._read(X, y, groups, time)
        assert sample.time is not None
        target = sample.indices("target")
        n_labelled = None if self.n_labelled is None else count_labelled(self.n_labelled, len(target))
        splits = folds.forward_folds(sample, target, self.n_splits, n_labelled)
        if len(splits) < self.n_splits:
            raise DataError(
                f"The target rows' times and groups allow {len(splits)} of the {self.n_splits} splits. "
                "Lower n_splits, or pass finer times."
            )
        for train, test in splits:
            is_future = sample.time[train] >= sample.time[test].min()
            yield train if self.future_source else train[~is_future], test


def count_labelled(n_labelled: float, n_target: int, *, has_source: bool = True) -> int:
    """Turn a number or a fraction of the target rows into a count that leaves some to test on."""
    check_number("n_labelled", n_labelled, above=0)
    count = max(round(n_labelled * n_target), 1) if n_labelled < 1 else n_labelled
    if count != int(count) or count >= n_target:
        rows = "target rows" if has_source else "rows"
        raise DataError(
            f"n_labelled={n_labelled!r} must leave some of the {n_target} {rows} to test on. "
            f"Pass a whole number below {n_target}, or a fraction below 1."
        )
    return int(count)
