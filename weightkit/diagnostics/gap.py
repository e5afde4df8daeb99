"""The performance gap between the source and the target."""

import math
from collections.abc import Hashable
from typing import Any

import attrs
import numpy as np
import pandas as pd

from weightkit.core import Floats, Task
from weightkit.diagnostics.inputs import fitted_features, training_rows, with_source
from weightkit.diagnostics.linear import ConvexLoss, LinearProblem
from weightkit.tables.silence import silenced


@attrs.frozen
class Gap:
    """The performance gap. Its total is never negative, though one half can be.

    Attributes
    ----------
    source : float
        ``L_S(h_T) − L_S(h_S)``: what the target's model loses on the source.
    target : float
        ``L_T(h_S) − L_T(h_T)``: what the source's model loses on the target.
    norm_bound : float
        Lemma 1's H, which bounds the norm of the model fitted on both domains.
    """

    source: float
    target: float
    norm_bound: float

    @property
    def total(self) -> float:
        """The gap, ∇."""
        return self.source + self.target


def measure_gap(problem: LinearProblem, weights: Floats) -> Gap:
    """Return the gap under weights that sum to 1."""
    source, target = problem.sample.rows("source"), problem.sample.rows("target")
    h_source, h_target = (
        problem.solve(weights, rows, problem.eta * problem.penalty) for rows in (source, target)
    )
    excess = weights * (problem.losses(h_target) - problem.losses(h_source))
    on_source, on_target = float(excess[source].sum()), float(-excess[target].sum())
    from_gap = max(on_source + on_target, 0) / (2 * problem.penalty * (1 - 2 * problem.eta))
    return Gap(on_source, on_target, math.sqrt(from_gap + (np.sum(h_source**2) + np.sum(h_target**2)) / 2))


def performance_gap(
    X: Any,
    y: Any,
    *,
    sample_domain: Any,
    target_domain: Hashable = None,
    weights: Any = None,
    task: Task | None = None,
    loss: ConvexLoss | None = None,
    penalty: float | None = None,
    eta: float = 0.25,
) -> Gap:
    """Measure how much the linear model of each domain loses on the other domain.

    ``∇ = [L_S(h_T) − L_S(h_S)] + [L_T(h_S) − L_T(h_T)]``, where L is a domain's part of the weighted loss,
    and h_S and h_T minimise their own part plus ``η·λ·‖h‖²``. Wang, Mendez, Cai and Eaton (2019).

    Parameters
    ----------
    X : array, frame or sparse matrix of shape (n_rows, n_features)
        Standardise it, and a numeric y too: every coefficient is penalised, the intercept included. A table
        that holds more than finite numbers goes through a `TableEncoder`.
    y, sample_domain, target_domain
        As for the estimators. All sources count as one.
    weights : array-like of shape (n_rows,), optional
        Rescaled to sum to 1. The default is uniform.
    task : {"classification", "regression"}, optional
        By default, text and up to 10 different whole numbers are classes, as are more that look like codes.
    loss : {"logistic", "hinge", "squared", "absolute"}, optional
        The default is logistic in a classification and squared in a regression.
    penalty : float above 0, optional
        λ. The default matches the default learners.
    eta : float strictly between 0 and ½

    Examples
    --------
    >>> from weightkit.datasets import make_shift
    >>> near, far = (make_shift(concept_shift=shift, random_state=0) for shift in (0.0, 1.0))
    >>> gaps = [performance_gap(data.X, data.y, sample_domain=data.sample_domain) for data in (near, far)]
    >>> gaps[0].total < gaps[1].total
    True
    """
    problem = LinearProblem.of(with_source(X, y, sample_domain, target_domain, task), loss, penalty, eta)
    return measure_gap(problem, problem.shares(weights))


def rounds_of(
    model: Any, X: Any, y: Any, sample_domain: Any, loss: ConvexLoss | None, penalty: float | None, eta: float
) -> tuple[LinearProblem, Floats]:
    """Return the linear problem of a fitted booster's rows, and the weights of its rounds."""
    cure = "Fit a boosting estimator with keep_weights=True."
    model, sample, weights = training_rows(model, "sample_weights_", cure, X, y, sample_domain)
    sample = attrs.evolve(sample, X=fitted_features(silenced(model), sample.X))
    return LinearProblem.of(sample, loss, penalty, eta), weights


def gap_by_round(
    model: Any,
    X: Any,
    y: Any,
    *,
    sample_domain: Any,
    loss: ConvexLoss | None = None,
    penalty: float | None = None,
    eta: float = 0.25,
) -> pd.DataFrame:
    """Follow the `performance_gap` along the rounds of a booster fitted with ``keep_weights=True``.

    Pass the rows that it was fitted on. If it ends a pipeline, the gap is measured on the transformed rows.

    Returns
    -------
    DataFrame
        One row per round, with the columns ``source``, ``target`` and ``total``.
    """
    problem, weights = rounds_of(model, X, y, sample_domain, loss, penalty, eta)
    gaps = [measure_gap(problem, one_round) for one_round in weights]
    halves = [(gap.source, gap.target, gap.total) for gap in gaps]
    rounds = pd.RangeIndex(1, len(gaps) + 1, name="round")
    return pd.DataFrame(halves, index=rounds, columns=["source", "target", "total"])
