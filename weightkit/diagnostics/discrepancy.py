"""The Y-discrepancy between the source and the target."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from weightkit import schemes
from weightkit.core import DataError, Learner, RandomState, Sample, check_number, run_seed
from weightkit.diagnostics.linear import with_source
from weightkit.engine import boost
from weightkit.estimators.base import resolve_learner


def y_discrepancy(
    X: Any,
    y: Any,
    *,
    sample_domain: Any,
    target_domain: Hashable = None,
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
    X, y, sample_domain, target_domain, estimator, random_state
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
    check_number("n_folds", n_folds, low=2, whole=True)
    sample = with_source(X, y, sample_domain, target_domain, "classification")
    return estimate_discrepancy(
        sample, resolve_learner(estimator, sample.task), n_folds, run_seed(random_state)
    )


def estimate_discrepancy(sample: Sample, learner: Learner, n_folds: int, seed: int) -> float:
    """Return `y_discrepancy` for a checked sample."""
    source, target, classes = sample.rows("source"), sample.rows("target"), sample.classes
    if classes is None or len(classes) != 2:
        raise DataError(
            "The Y-discrepancy estimate is for two classes. Use performance_gap, or merge classes."
        )
    if min(source.sum(), target.sum()) < 2:
        raise DataError("The Y-discrepancy estimate holds rows out, so it needs two rows of each domain.")
    is_second = (sample.y == classes[1]) != source
    flipped = Sample(sample.X, classes[is_second.astype(int)], sample.domains, sample.mass, classes)
    order = np.lexsort((np.random.default_rng(seed).random(sample.n_rows), is_second, target))
    missed = np.zeros(sample.n_rows, dtype=bool)
    for fold in range(min(n_folds, sample.n_rows)):
        test = order[fold::n_folds]
        run = boost(
            schemes.balanced(), learner, flipped.take(np.setdiff1d(order, test)), n_rounds=1, seed=seed
        )
        missed[test] = run.ensemble.predict(flipped.features(test)) != flipped.y[test]
    return max(float(1 - missed[source].mean() - missed[target].mean()), 0.0)
