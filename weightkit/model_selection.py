"""Splitters that train on all the source and test on target rows only."""

from collections.abc import Hashable, Iterator
from typing import Any

import numpy as np
from sklearn.model_selection import BaseCrossValidator

from weightkit.core import DataError, Indices, check_number, count_rows, read_domains
from weightkit.core.seeds import RandomState, run_seed

__all__ = ["TargetKFold", "TargetShuffleSplit"]


class _TargetSplitter(BaseCrossValidator):
    """Holds the domains itself, so that it works with metadata routing on or off."""

    sample_domain: Any
    target_domain: Hashable
    n_splits: int
    stratify: bool

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Return the number of splits."""
        return self.n_splits

    def __repr__(self) -> str:
        settings = (f"{name}={value!r}" for name, value in vars(self).items() if name != "sample_domain")
        return f"{type(self).__name__}(<{len(self.sample_domain)} domains>, {', '.join(settings)})"

    def _source_and_target(self, X: Any) -> tuple[Indices, Indices]:
        n_rows = None if X is None else count_rows(X)
        is_target = read_domains(self.sample_domain, self.target_domain, n_rows).is_target
        return np.flatnonzero(~is_target), np.flatnonzero(is_target)

    def _by_class(self, target: Indices, y: Any) -> Indices:
        """Group the rows by class, so that evenly spaced picks keep the classes' proportions."""
        if not self.stratify:
            return target
        if y is None:
            raise DataError("stratify=True needs the labels. Pass y to split.")
        return target[np.argsort(np.asarray(y).ravel()[target], kind="stable")]


class TargetKFold(_TargetSplitter):
    """K folds of the target rows; every training set also holds all the source rows.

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
        check_number("n_splits", n_splits, low=2, whole=True)
        self.sample_domain, self.n_splits, self.target_domain = sample_domain, n_splits, target_domain
        self.shuffle, self.stratify, self.random_state = shuffle, stratify, random_state

    def split(self, X: Any = None, y: Any = None, groups: Any = None) -> Iterator[tuple[Indices, Indices]]:
        """Yield the ascending row numbers of each training set and test set."""
        source, target = self._source_and_target(X)
        if len(target) < self.n_splits:
            raise DataError(f"{len(target)} target rows cannot fill {self.n_splits} folds. Lower n_splits.")
        if self.shuffle:
            target = np.random.default_rng(run_seed(self.random_state)).permutation(target)
        target = self._by_class(target, y)
        for fold in range(self.n_splits):
            test = np.sort(target[fold :: self.n_splits])
            yield np.union1d(source, np.setdiff1d(target, test)), test


class TargetShuffleSplit(_TargetSplitter):
    """Random splits that train on all the source and a few target rows, and test on the other target rows.

    Parameters
    ----------
    sample_domain : array-like of shape (n_rows,)
        The same as is passed to `fit`.
    n_splits : int, at least 1
    n_labelled : int, or float between 0 and 1
        The number, or the fraction, of the target rows to train on.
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
        check_number("n_splits", n_splits, low=1, whole=True)
        self.sample_domain, self.n_splits, self.n_labelled = sample_domain, n_splits, n_labelled
        self.target_domain, self.stratify, self.random_state = target_domain, stratify, random_state

    def split(self, X: Any = None, y: Any = None, groups: Any = None) -> Iterator[tuple[Indices, Indices]]:
        """Yield the ascending row numbers of each training set and test set."""
        source, target = self._source_and_target(X)
        n_labelled = count_labelled(self.n_labelled, len(target))
        rng = np.random.default_rng(run_seed(self.random_state))
        for _ in range(self.n_splits):
            picks = ((rng.random() + np.arange(n_labelled)) * len(target) / n_labelled).astype(np.intp)
            labelled = self._by_class(rng.permutation(target), y)[picks]
            yield np.union1d(source, labelled), np.setdiff1d(target, labelled)


def count_labelled(n_labelled: float, n_target: int) -> int:
    """Turn a number or a fraction of the target rows into a count that leaves some to test on."""
    check_number("n_labelled", n_labelled, above=0)
    count = max(round(n_labelled * n_target), 1) if n_labelled < 1 else n_labelled
    if count != int(count) or count >= n_target:
        raise DataError(
            f"n_labelled={n_labelled!r} must leave some of the {n_target} target rows to test on. "
            f"Pass a whole number below {n_target}, or a fraction below 1."
        )
    return int(count)
