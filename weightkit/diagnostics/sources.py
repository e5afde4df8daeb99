"""Which sources, and which of their rows, serve the target."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from weightkit import schemes
from weightkit.core import DataError, Floats, Indices, Learner, RandomState, Task, check_number, run_seed
from weightkit.core.folds import count_units, held_out_rows, out_of_fold, related_rows, target_folds
from weightkit.core.metrics import as_outputs, squared_loss
from weightkit.core.seeds import derive_seed
from weightkit.diagnostics.inputs import with_learner, with_source
from weightkit.engine import boost
from weightkit.estimators.auto.verdict import paired_ratio
from weightkit.estimators.resolve import check_learner_task
from weightkit.limits import MAX_SPLITS
from weightkit.scheme import Scheme

_MIN_TARGET_UNITS = 5


def rank_sources(
    X: Any,
    y: Any,
    *,
    sample_domain: Any,
    target_domain: Hashable = None,
    groups: Any = None,
    time: Any = None,
    side: Any = None,
    estimator: Learner | str | None = None,
    task: Task | None = None,
    n_folds: int = 5,
    cv: Any = None,
    random_state: RandomState = 0,
) -> pd.DataFrame:
    """Rank the sources by how much each, on its own, lowers the held-out loss on the target.

    Each source is pooled with the target at equal shares, on the same folds of the target rows. The loss is
    the Brier loss or the squared error. The intervals are for one source at a time: among many sources,
    the first place is partly luck.

    Parameters
    ----------
    X, y, sample_domain, target_domain, groups, time, side, estimator, cv, random_state
        As for the estimators.
    task : {"classification", "regression"}, optional
        As in `performance_gap`.
    n_folds : int, at least 2

    Returns
    -------
    DataFrame
        Indexed by source, the best first: ``n_rows``, and ``loss_ratio`` to target-only with the limits
        ``low`` and ``high`` of its 95% interval. Below 1, the source helps.

    Examples
    --------
    >>> from weightkit.datasets import make_shift
    >>> data = make_shift(600, 30, n_sources=2, concept_shift=0.0, random_state=0)
    >>> y = np.where(data.sample_domain == 0, 1 - data.y, data.y)
    >>> rank_sources(data.X, y, sample_domain=data.sample_domain).index.tolist()
    [1, 0]
    """
    check_number("n_folds", n_folds, low=2, high=MAX_SPLITS, whole=True)
    sample = with_source(X, y, sample_domain, target_domain, task, groups, time, side)
    sample, learner = with_learner(sample, estimator)
    seed = run_seed(random_state)
    check_learner_task(learner, sample.task)
    folds = target_folds(sample, n_folds, derive_seed(seed, "folds"), cv)
    if not folds or count_units(sample) < _MIN_TARGET_UNITS:
        raise DataError(
            f"Ranking sources takes at least {_MIN_TARGET_UNITS} target rows that differ in their group, and "
            "two different times if there is a time. Label more."
        )
    tested = held_out_rows(folds)
    units = pd.factorize(sample.units[tested])[0]
    sizes = np.bincount(units).astype(np.float64)

    def unit_losses(scheme: Scheme, rows: Indices) -> Floats:
        def fit(train: Indices) -> Any:
            training = sample.take(np.intersect1d(train, rows))
            return boost(scheme, learner, training, n_rounds=1, seed=seed).ensemble.combine

        residuals = out_of_fold(sample, folds, fit) - as_outputs(sample)[tested]
        return np.bincount(units, squared_loss(residuals)) / sizes

    rows = []
    for source in sample.sources:
        pair = sample.with_target(source)
        ratio = paired_ratio(
            unit_losses(schemes.balanced(), pair), unit_losses(schemes.target_only(), pair), sizes
        )
        rows.append((len(source), ratio.estimate, ratio.low, ratio.high))
    names = pd.Index(sample.domains.source_names, name="source", tupleize_cols=False)
    ranking = pd.DataFrame(rows, index=names, columns=["n_rows", "loss_ratio", "low", "high"])
    return ranking.sort_values("loss_ratio", kind="stable")


def overlapping_rows(
    X: Any, y: Any, *, sample_domain: Any, target_domain: Hashable = None, groups: Any = None
) -> Indices:
    """Return the positions of the source rows that are copies of a target row, or share a group with one.

    These rows are kept out of training whenever their target row is held out.

    Examples
    --------
    >>> X, y = [[0.3], [1.2], [0.8], [2.5]], [0, 1, 0, 1]
    >>> overlapping_rows(X, y, sample_domain=[0, 0, -1, -1], groups=["ann", "bo", "bo", "cy"])
    array([1])
    """
    sample = with_source(X, y, sample_domain, target_domain, None, groups)
    return np.flatnonzero(related_rows(sample, sample.indices("target")) & ~sample.domains.is_target)
