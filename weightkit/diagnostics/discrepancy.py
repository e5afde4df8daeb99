"""The Y-discrepancy between the source and the target."""

from collections.abc import Hashable
from typing import Any

import attrs
import numpy as np
import pandas as pd

from weightkit import schemes
from weightkit.core import DataError, Learner, RandomState, Sample, check_number, run_seed
from weightkit.core.folds import Split, forward_folds, split_off
from weightkit.diagnostics.inputs import with_learner, with_source
from weightkit.engine import boost
from weightkit.limits import MAX_SPLITS


def y_discrepancy(
    X: Any,
    y: Any,
    *,
    sample_domain: Any,
    target_domain: Hashable = None,
    groups: Any = None,
    time: Any = None,
    side: Any = None,
    estimator: Learner | str | None = None,
    n_folds: int = 5,
    random_state: RandomState = 0,
) -> float:
    """Estimate, for two classes, how differently one classifier can score on the two domains.

    The source's labels are flipped, each domain gets half of the weight, and the result is
    ``1 − 2·error`` of a learner fitted on that. The error is measured on held-out rows, since in-sample
    a flexible learner gives 1 on any data.

    Parameters
    ----------
    X, y, sample_domain, target_domain, groups, time, side, estimator, random_state
        As for `BoostingClassifier`. All sources count as one.
    n_folds : int, at least 2

    Returns
    -------
    float
        From 0, where no classifier tells the domains apart, to 1, where the source is the target's opposite.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.linspace(-1, 1, 200).reshape(-1, 1)
    >>> domain = np.tile([0, -1], 100)
    >>> y_discrepancy(X, (X[:, 0] > 0) == (domain < 0), sample_domain=domain) > 0.9
    True
    """
    check_number("n_folds", n_folds, low=2, high=MAX_SPLITS, whole=True)
    sample = with_source(X, y, sample_domain, target_domain, "classification", groups, time, side)
    return estimate_discrepancy(*with_learner(sample, estimator), n_folds, run_seed(random_state))


def estimate_discrepancy(sample: Sample, learner: Learner, n_folds: int, seed: int) -> float:
    """Return `y_discrepancy` for a checked sample."""
    source, target, classes = sample.rows("source"), sample.rows("target"), sample.classes
    if classes is None or len(classes) != 2:
        raise DataError(
            "The Y-discrepancy estimate is for two classes. Use performance_gap, or merge classes."
        )
    is_second = (sample.y == classes[1]) != source
    flipped = attrs.evolve(sample, y=classes[is_second.astype(int)])
    missed = np.full(sample.n_rows, np.nan)
    for train, test in _folds_of_both_domains(flipped, n_folds, seed):
        run = boost(schemes.balanced(), learner, flipped.take(train), n_rounds=1, seed=seed)
        missed[test] = run.ensemble.predict(flipped.features(test)) != flipped.y[test]
    return max(float(1 - np.nanmean(missed[source]) - np.nanmean(missed[target])), 0.0)


def _folds_of_both_domains(sample: Sample, n_folds: int, seed: int) -> list[Split]:
    """Deal out the units of each domain and class in turn. With a time, the target's folds go forward."""
    is_target = sample.domains.is_target
    units = pd.factorize(sample.units)[0]
    first_rows = np.unique(units, return_index=True)[1]
    shuffle = np.random.default_rng(seed).random(len(first_rows))
    classes = np.unique(sample.y, return_inverse=True)[1]
    order = np.lexsort((shuffle, classes[first_rows], is_target[first_rows]))
    fold_of = np.argsort(order)[units] % n_folds
    if sample.time is None:
        splits = [split_off(sample, np.flatnonzero(fold_of == fold)) for fold in range(n_folds)]
    else:
        splits = []
        for fold, (train, test) in enumerate(forward_folds(sample, sample.indices("target"), n_folds)):
            source_test = np.flatnonzero(~is_target & (fold_of == fold))
            splits.append(split_off(sample, np.union1d(test, source_test), train))
    splits = [(train, test) for train, test in splits if len(test)]
    if not splits or any(len(np.unique(is_target[train])) < 2 for train, _ in splits):
        raise DataError(
            "The Y-discrepancy estimate holds rows out, so it needs two rows of each domain that differ in "
            "their group and their time."
        )
    return splits
