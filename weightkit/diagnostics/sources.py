"""Which sources, and which of their rows, serve the target."""

from collections.abc import Hashable
from typing import Any

import attrs
import numpy as np
import pandas as pd
from sklearn.base import is_classifier
from sklearn.utils.validation import check_is_fitted

from weightkit import schemes
from weightkit.core import DataError, Learner, RandomState, Task, check_number, run_seed
from weightkit.diagnostics.gap import check_same_rows
from weightkit.diagnostics.linear import with_source
from weightkit.estimators.auto.candidates import FEWEST_ROWS
from weightkit.estimators.auto.trials import Plan, run_trials
from weightkit.estimators.auto.verdict import paired_ratio
from weightkit.estimators.base import resolve_learner
from weightkit.utils.metrics import as_outputs, squared_loss


def rank_sources(
    X: Any,
    y: Any,
    *,
    sample_domain: Any,
    target_domain: Hashable = None,
    estimator: Learner | str | None = None,
    task: Task | None = None,
    n_folds: int = 5,
    random_state: RandomState = 0,
) -> pd.DataFrame:
    """Rank the sources by how much each, on its own, lowers the held-out loss on the target.

    Each source is pooled with the target at equal shares, on the same folds of the target rows. The loss is
    the Brier loss or the squared error. The intervals are for one source at a time: among many sources,
    the first place is partly luck.

    Parameters
    ----------
    X, y, sample_domain, target_domain, estimator, random_state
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
    check_number("n_folds", n_folds, low=2, whole=True)
    sample = with_source(X, y, sample_domain, target_domain, task)
    if len(sample.indices("target")) < FEWEST_ROWS:
        raise DataError(f"Ranking sources takes at least {FEWEST_ROWS} target rows. Label more.")
    plan = Plan(resolve_learner(estimator, sample.task), 1, n_folds, None, run_seed(random_state))
    rows = []
    for source in sample.sources:
        pair = {"with": schemes.balanced(), "without": schemes.target_only()}
        trials = run_trials(pair, sample.take(sample.with_target(source)), plan)
        for error in trials.failures.values():
            raise error
        ratio = paired_ratio(
            squared_loss(trials.residuals["with"][0]),
            squared_loss(trials.residuals["without"][0]),
            trials.mass,
        )
        rows.append((len(source), *attrs.astuple(ratio)))
    names = pd.Index(sample.domains.source_names, name="source", tupleize_cols=False)
    ranking = pd.DataFrame(rows, index=names, columns=["n_rows", "loss_ratio", "low", "high"])
    return ranking.sort_values("loss_ratio", kind="stable")


def trusted_rows(model: Any, X: Any, y: Any, *, sample_domain: Any) -> pd.DataFrame:
    """List the source rows that a model was fitted on, from the most trusted to the least.

    Weight alone would mislead, since error upweighting raises exactly the rows that look mislabelled.
    A row is trusted when the model both leans on it and bears its label out:
    ``trust = relevance · (1 − loss)``.

    Parameters
    ----------
    model : fitted weightkit estimator
    X, y, sample_domain
        What it was fitted on.

    Returns
    -------
    DataFrame
        Indexed by row position: ``source``; ``relevance``, where 1 is the weight of an average source row;
        ``loss``, which is ``1 − p(label)`` or the residual over the largest; and ``trust``.
        Take ``.head()`` or ``.tail()``.
    """
    check_is_fitted(model)
    task: Task = "classification" if is_classifier(model) else "regression"
    sample = with_source(X, y, sample_domain, model.target_domain, task)
    check_same_rows(model, sample.n_rows)
    rows, features = sample.indices("source"), sample.features("source")
    if task == "classification":
        truth = as_outputs(attrs.evolve(sample, classes=model.classes_))[rows]
        loss = 1 - (model.predict_proba(features) * truth).sum(axis=1)
    else:
        loss = np.abs(model.predict(features) - sample.y[rows])
        loss /= loss.max() or 1
    relevance = model.row_relevance_[rows] / (model.row_relevance_[rows].mean() or 1)
    columns = {
        "source": [sample.domains.source_names[code] for code in sample.domains.codes[rows]],
        "relevance": relevance,
        "loss": loss,
        "trust": relevance * (1 - loss),
    }
    frame = pd.DataFrame(columns, index=pd.Index(rows, name="row"))
    return frame.sort_values(["trust", "loss"], ascending=[False, True])
