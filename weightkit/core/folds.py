"""Holding target rows out, so that no training row gives a test row away.

A *unit* is a set of rows that are not independent of each other: a group, a row with its exact copies, or
else one row. No unit is on both sides of a split. Only the `scored_rows` are ever tested on.
"""

import heapq
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components

from weightkit.core.arrays import Features, Floats, Indices, Labels, Mask
from weightkit.core.errors import DataError
from weightkit.core.sample import Sample
from weightkit.core.side import Side

Split: TypeAlias = tuple[Indices, Indices]
"""The row numbers of a training set and of a test set."""


def target_folds(sample: Sample, n_folds: int, seed: int, cv: Any = None) -> list[Split]:
    """Return stratified folds of the target rows, each with the rows that may be trained on.

    There are `n_folds`, or fewer if there are too few units; none if nothing can be held out. With
    ``sample.time`` each fold trains on earlier target rows alone, and the earliest rows are in no fold.
    `cv`, the user's own splitter or list of splits, takes the place of all this.
    """
    if cv is not None:
        return custom_folds(sample, cv)
    require_random_checks(sample)
    if sample.time is not None:
        return forward_folds(sample, scored_rows(sample), n_folds)
    n_folds = min(n_folds, count_scored_units(sample))
    if n_folds < 2:
        return []
    return dealt_folds(sample, n_folds, np.random.default_rng(seed), stratify=True)


def out_of_fold(
    sample: Sample, folds: Iterable[Split], fit: Callable[[Indices], Callable[[Features], Floats]]
) -> Floats:
    """Return the outputs on `held_out_rows`, each from a model that was fitted without its fold.

    `fit` takes a fold's training rows, and returns the fitted model's function from features to outputs.
    """
    return np.concatenate([fit(train)(sample.features(test)) for train, test in folds])


def held_out_rows(folds: Iterable[Split]) -> Indices:
    """Return the test rows, fold after fold."""
    return np.concatenate([test for _, test in folds])


def held_out_folds(sample: Sample, target: Indices, n_folds: int, seed: int) -> list[Split]:
    """Return unstratified folds of these target rows, as `Round.held_out` uses; none if there is one unit."""
    if sample.time is not None:
        return forward_folds(sample, target, n_folds)
    units = pd.factorize(sample.units[target])[0]
    order = np.random.default_rng(seed).permutation(units.max() + 1)
    if len(order) < 2:
        return []
    position = np.argsort(order)[units]
    shuffled = np.argsort(position, kind="stable")
    starts = np.cumsum([len(part) for part in np.array_split(order, min(n_folds, len(order)))])[:-1]
    tests = np.split(target[shuffled], np.searchsorted(position[shuffled], starts))
    return [split_off(sample, test) for test in tests]


def fold_of_every_row(sample: Sample, rows: Indices, n_folds: int, seed: int) -> Indices:
    """Return a fold number for each row. A group or a set of copies has one, whatever its rows' domains.

    The units that hold `rows` are spread over the folds evenly, by size, domain and label.
    """
    units = sample.copies
    if sample.groups is not None:
        units = _joined(units, sample.groups)
    _, first_rows, units = np.unique(units, return_index=True, return_inverse=True)
    sizes = np.bincount(units[rows], minlength=len(first_rows))
    labels = np.zeros(len(first_rows), dtype=np.intp)  # The labels of other rows must not shape the folds.
    held, firsts = np.unique(units[rows], return_index=True)
    labels[held] = np.unique(sample.y[rows[firsts]], return_inverse=True)[1]
    shuffled = np.random.default_rng(seed).permutation(len(first_rows))
    order = np.lexsort((shuffled, labels, sample.domains.is_target[first_rows], -sizes))
    return np.asarray(np.argsort(order)[units] % n_folds)


def dealt_folds(
    sample: Sample, n_folds: int, rng: np.random.Generator | None, *, stratify: bool
) -> list[Split]:
    """Deal the target's units out, the largest first and each to the fold that has the fewest rows."""
    target, units = _target_units(sample)
    sizes = np.bincount(units)
    order = _unit_order(sample, rng, stratify=stratify)
    fold_of = np.empty(len(order), dtype=np.intp)
    loads = [(0, fold) for fold in range(n_folds)]
    for unit in order[np.argsort(-sizes[order], kind="stable")].tolist():
        load, fold = loads[0]
        fold_of[unit] = fold
        heapq.heapreplace(loads, (load + int(sizes[unit]), fold))
    return [split_off(sample, target[fold_of[units] == fold]) for fold in range(n_folds)]


def random_split(sample: Sample, n_labelled: int, rng: np.random.Generator, *, stratify: bool) -> Split:
    """Train on random whole units that hold as near to `n_labelled` target rows as they can."""
    target, units = _target_units(sample)
    sizes = np.bincount(units)
    if len(sizes) < 2:
        raise DataError("The target rows are all one group, so none can be held out. Pass finer groups.")
    n_picks = min(max(round(n_labelled / sizes.mean()), 1), len(sizes) - 1)
    picks = ((rng.random() + np.arange(n_picks)) * len(sizes) / n_picks).astype(np.intp)
    order = _unit_order(sample, rng, stratify=stratify)
    labelled = order[picks]
    if sizes[labelled].sum() != n_labelled:
        queue = np.concatenate([rng.permutation(labelled), rng.permutation(np.delete(order, picks))])
        labelled = queue[: np.abs(sizes[queue[:-1]].cumsum() - n_labelled).argmin() + 1]
    return split_off(sample, target[~np.isin(units, labelled)])


def forward_folds(sample: Sample, target: Indices, n_folds: int, n_first: int | None = None) -> list[Split]:
    """Cut these target rows into ``n_folds + 1`` periods, and test on each with the earlier ones labelled.

    The first period has about `n_first` rows; by default, as many as the others.
    """
    assert sample.time is not None
    times = np.sort(sample.time[target])
    # Rows of one time stay together, so a cut moves to the next time that begins.
    beginnings = np.append(np.flatnonzero(np.diff(times)) + 1, len(times))
    n_first = n_first or max(len(times) // (n_folds + 1), 1)
    even = n_first + np.arange(n_folds + 1) * (len(times) - n_first) // n_folds
    cuts = np.unique(beginnings[np.searchsorted(beginnings, even)])
    if len(cuts) == 1 and len(beginnings) > 1:
        cuts = beginnings[-2:]
    edges = np.append(times, np.inf)[cuts]
    splits = (split_in_time(sample, target, start, end) for start, end in pairwise(edges))
    return [split for split in splits if split is not None]


def split_in_time(sample: Sample, target: Indices, start: float, end: float = np.inf) -> Split | None:
    """Label the target rows before `start` and test on those until `end`; None if a side would be empty.

    The units that have rows on both sides alternate between the two, and lose their rows on the other.
    """
    assert sample.time is not None
    times = sample.time[target]
    early = target[times < start]
    test = target[(times >= start) & (times < end)]
    spanning = np.intersect1d(sample.units[early], sample.units[test])
    # A lone unit goes to the side that would otherwise be empty.
    needs_training_rows = np.isin(sample.units[early], spanning).all()
    training_units = spanning[::2] if needs_training_rows else spanning[1::2]
    test = test[~np.isin(sample.units[test], training_units)]
    is_usable = ~sample.domains.is_target | (sample.time < start)
    is_usable[scored_rows(sample)] = False
    train, test = split_off(sample, test, np.union1d(np.flatnonzero(is_usable), early))
    return (train, test) if len(test) and sample.domains.is_target[train].any() else None


def custom_folds(sample: Sample, cv: Any) -> list[Split]:
    """Return the folds of the user's splitter or list of splits, less the rows that give a test row away.

    A splitter that knows nothing of domains, such as ``GroupKFold``, splits the target rows alone, in time
    order if there is one, and all the source is trained on.
    """
    if isinstance(cv, str) or not (hasattr(cv, "split") or isinstance(cv, Iterable)):
        raise DataError(f"cv must be a splitter or a list of (train, test) row numbers; got {cv!r:.60}.")
    require_random_checks(sample)
    is_target, is_scored = sample.domains.is_target, sample.rows(scored_rows(sample))
    holds_rows = not hasattr(cv, "split") or hasattr(cv, "test_fold") or hasattr(cv, "sample_domain")
    if holds_rows or all(is_target[test].all() for _, test in _splits_of_all_rows(sample, cv)):
        splits = list(_splits_of_all_rows(sample, cv))
    else:
        rows = scored_rows(sample)
        if sample.time is not None:
            rows = rows[np.argsort(sample.time[rows], kind="stable")]
        splits = [
            (np.union1d(np.flatnonzero(~is_scored), rows[train]), rows[test])
            for train, test in _split(cv, sample.features(rows), sample, rows)
        ]
    folds = [split_off(sample, np.sort(test[is_scored[test]]), np.sort(train)) for train, test in splits]
    folds = [(train, test) for train, test in folds if len(test) and is_target[train].any()]
    if not folds:
        raise DataError(
            "No split of cv has target rows both to train on and to test on, once groups and copies are "
            "kept to one side. Use a splitter from weightkit.model_selection, or leave cv out."
        )
    return folds


def split_off(sample: Sample, test: Indices, train: Indices | None = None) -> Split:
    """Pair `test` with `train`, by default every row, less the rows that share a group or copy with it."""
    is_safe = ~related_rows(sample, test)
    return np.flatnonzero(is_safe) if train is None else train[is_safe[train]], test


def related_rows(sample: Sample, rows: Indices) -> Mask:
    """Return the mask of `rows` and of every row that shares a group with one of them or is its copy."""
    related = np.zeros(sample.n_rows, dtype=bool)
    for codes in (sample.copies, sample.groups):
        if codes is not None:
            is_hit = np.zeros(codes.max() + 1, dtype=bool)
            is_hit[codes[rows]] = True
            related |= is_hit[codes]
    return related


def keep_items_whole(groups: Indices | None, side: Side) -> Indices | None:
    """Return groups that hold all the rows of each item, if there is the side column ``item``."""
    if "item" not in side:
        return groups
    codes, names = pd.factorize(side["item"])
    items = np.where(codes < 0, len(names) - 1 + np.cumsum(codes < 0), codes)
    return items if groups is None else _joined(groups, items)


def _joined(codes: Indices, others: Indices) -> Indices:
    """Return codes under which rows that share either of their two codes are together."""
    others = others + codes.max() + 1
    links = coo_matrix((np.ones(len(codes)), (codes, others)), shape=(others.max() + 1,) * 2)
    return np.asarray(connected_components(links, directed=False)[1][codes], dtype=np.intp)


def count_units(sample: Sample) -> int:
    """Return the number of independent units among the target rows."""
    return len(np.unique(sample.units[sample.domains.is_target]))


def count_overlap(sample: Sample) -> int:
    """Return the number of source rows that share a group with a target row or are a copy of one."""
    return int(related_rows(sample, sample.indices("target"))[~sample.domains.is_target].sum())


def read_picked(picked: Any) -> Labels:
    """Return why each row was picked for a check: "random", "doubt", or None where that is not said."""
    codes, distinct = pd.factorize(np.asarray(picked, dtype=object))
    reasons = [str(value).strip().lower() or None for value in distinct]
    for code, reason in enumerate(reasons):
        if reason not in ("random", "doubt", None):
            raise DataError(
                f"picked is {distinct[code]!r:.40} in row {np.argmax(codes == code)}. It must be 'random' or "
                "'doubt', as in the audit's next_checks, and missing in the other rows."
            )
    return np.array([*reasons, None], dtype=object)[codes]


def scored_rows(sample: Sample) -> Indices:
    """Return the target rows that can score a model: all, unless the side column ``picked`` tells them apart.

    Rows that were checked for their doubt are harder than the rows to predict, so they are only trained on.
    If any row is marked as random, the same goes for the rows that have no mark.
    """
    target = sample.indices("target")
    if "picked" not in sample.side:
        return target
    reasons = read_picked(sample.side["picked"])[target]
    if (reasons == "random").any():
        return np.asarray(target[reasons == "random"])
    return np.asarray(target[reasons != "doubt"])


def count_scored_units(sample: Sample) -> int:
    """Return the number of independent units among the `scored_rows`."""
    return len(np.unique(sample.units[scored_rows(sample)]))


def why_too_few_checks(sample: Sample, least: int = 2) -> str:
    """Return the cause and the cure if ``picked`` leaves under `least` units to score on; else ``""``."""
    n_checked, n_random = len(sample.indices("target")), len(scored_rows(sample))
    if n_random == n_checked or count_scored_units(sample) >= least:
        return ""
    return (
        f"Only rows that were checked at random can score a model, and 'picked' says that of {n_random} of "
        f"the {n_checked} checked rows. It takes at least {least} independent ones, and a few dozen to say "
        "much. Check some random rows, and mark them 'random'."
    )


def require_random_checks(sample: Sample) -> None:
    """Refuse to hold rows out if too few were checked at random."""
    if cause := why_too_few_checks(sample):
        raise DataError(cause)


def takes_groups(cv: Any) -> bool:
    """Tell whether a splitter should be given `groups`. Those of scikit-learn's that ignore them warn."""
    if not type(cv).__module__.startswith("sklearn."):
        return hasattr(cv, "split")
    return bool(cv.get_metadata_routing().consumes("split", ["groups"]))


def _target_units(sample: Sample) -> tuple[Indices, Indices]:
    """Return the scored target rows, and their units numbered from 0 in order of appearance."""
    target = scored_rows(sample)
    return target, pd.factorize(sample.units[target])[0]


def _unit_order(sample: Sample, rng: np.random.Generator | None, *, stratify: bool) -> Indices:
    """Order the target's units; by label if `stratify`, so that evenly spaced picks keep the proportions."""
    target, units = _target_units(sample)
    sizes = np.bincount(units)
    order = np.arange(len(sizes)) if rng is None else rng.permutation(len(sizes))
    if not stratify:
        return order
    mean_rank = np.bincount(units, weights=np.unique(sample.y[target], return_inverse=True)[1]) / sizes
    return order[np.argsort(mean_rank[order], kind="stable")]


def _splits_of_all_rows(sample: Sample, cv: Any) -> Iterator[Split]:
    """Yield the splits of the rows as the user numbered them, rows of weight 0 included, as sample rows."""
    present = np.ones(sample.n_rows, dtype=bool) if sample.present is None else sample.present
    # An absent row borrows its neighbour's label and group, but not its features, lest it seem a copy.
    position = np.maximum(present.cumsum() - 1, 0)
    X = sample.X if present.all() else np.arange(len(present))[:, np.newaxis]
    for split in _split(cv, X, sample, position) if hasattr(cv, "split") else cv:
        try:
            train, test = (np.arange(len(present))[np.asarray(rows)] for rows in split)
        except (IndexError, TypeError, ValueError) as error:
            raise DataError(
                f"Each split of cv must be a pair of row numbers below {len(present)} ({error})."
            ) from None
        yield position[train[present[train]]], position[test[present[test]]]


def _split(cv: Any, X: Features, sample: Sample, rows: Indices) -> Iterable[Split]:
    groups = {"groups": sample.groups[rows]} if sample.groups is not None and takes_groups(cv) else {}
    splits: Iterable[Split] = cv.split(X, sample.y[rows], **groups)
    return splits
