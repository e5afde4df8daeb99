"""Estimating a model's error on target rows that it was not fitted on."""

import warnings
from collections.abc import Callable
from functools import partial

import attrs
import numpy as np
import pandas as pd

from weightkit.core import DataError, Floats, Learner, TransferWarning
from weightkit.core.arrays import Features, Indices
from weightkit.core.folds import held_out_rows, out_of_fold, scored_rows, target_folds
from weightkit.core.metrics import as_outputs, model_outputs
from weightkit.core.validation import read_sample
from weightkit.deployment.model import fit_rows
from weightkit.tables import Table
from weightkit.tables.checks.typed_checks import CHECKED

_N_FOLDS, _N_RESAMPLES = 5, 400

_Metric = Callable[[Floats, Floats, Floats], float]
"""Takes the truth, the outputs and each row's weight. For classes, the first two have a column for each."""

_METRICS: dict[str, dict[str, _Metric]] = {
    "classification": {
        "accuracy": lambda y, p, w: float(np.average(y.argmax(axis=1) == p.argmax(axis=1), weights=w)),
        "Brier score": lambda y, p, w: float(np.average(((y - p) ** 2).sum(axis=1), weights=w)),
    },
    "regression": {
        "root mean squared error": lambda y, p, w: float(np.sqrt(np.average((y - p) ** 2, weights=w))),
        "mean absolute error": lambda y, p, w: float(np.average(np.abs(y - p), weights=w)),
    },
}


@attrs.frozen(eq=False)
class Evaluation:
    """Cross-validated `scores`: for each metric, the model's score, its interval, and a constant's score."""

    scores: pd.DataFrame
    n_rows: int
    n_folds: int
    may_be_doubted: bool = False
    has_domains: bool = True

    @property
    def method(self) -> str:
        """How the scores were made."""
        caveat = " If the rows were checked for being doubted, they are harder than the rest of the table."
        rows, owner = "rows", "label"
        if self.has_domains:
            rows, owner = "target rows", "target"
        return (
            f"On {self.n_rows} {rows} held out in {self.n_folds} folds, with the whole fit repeated "
            f"for each. The 90% interval resamples the rows. The constant is the {owner}'s mean, or its "
            f"class shares.{caveat if self.may_be_doubted else ''}"
        )


def evaluate(estimator: Learner, table: Table, seed: int) -> Evaluation:
    """Cross-validate over the target's rows, honouring groups, time, exact copies and `picked`."""
    sample, _ = read_sample(
        table.X,
        table.y,
        None,
        table.sample_domain,
        table.groups,
        time=table.time,
        side=table.side,
        task=table.task,
        target_domain=table.target,
    )
    folds = target_folds(sample, _N_FOLDS, seed)
    if not folds:
        raise DataError(
            "--evaluate needs two or more independent rows to hold out. Add rows, or leave it out."
        )

    def fit(train: Indices) -> Callable[[Features], Floats]:
        return partial(model_outputs, fit_rows(estimator, table, train), classes=sample.classes)

    # The fit on all the rows has given the warnings.
    with warnings.catch_warnings(action="ignore", category=TransferWarning):
        outputs = out_of_fold(sample, folds, fit)
    rows, all_truth, is_scored = held_out_rows(folds), as_outputs(sample), sample.rows(scored_rows(sample))
    means = [all_truth[train[is_scored[train]]].mean(axis=0) for train, _ in folds]
    constants = np.repeat(means, [len(test) for _, test in folds], axis=0)
    truth, ones = all_truth[rows], np.ones(len(rows))
    units = pd.factorize(sample.units[rows])[0]
    rng = np.random.default_rng(seed)
    scores = {}
    for name, metric in _METRICS[table.task].items():
        resampled = [
            metric(truth, outputs, rng.exponential(size=units.max() + 1)[units]) for _ in range(_N_RESAMPLES)
        ]
        interval = np.quantile(resampled, [0.05, 0.95])
        scores[name] = [metric(truth, outputs, ones), *interval, metric(truth, constants, ones)]
    frame = pd.DataFrame.from_dict(scores, orient="index", columns=["model", "low", "high", "constant"])
    may_be_doubted = table.target == CHECKED and "picked" not in sample.side
    return Evaluation(frame, len(rows), len(folds), may_be_doubted, has_domains=table.target is not None)
