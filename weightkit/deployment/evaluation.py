"""Estimating a model's error on target rows that it was not fitted on."""

import warnings
from collections.abc import Callable

import attrs
import numpy as np
import pandas as pd

from weightkit.core import DataError, Floats, Learner, TransferWarning
from weightkit.core.folds import target_folds
from weightkit.deployment.model import fit_rows
from weightkit.tables import Table
from weightkit.utils.validation import read_sample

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
    """Cross-validated `scores`: by metric, the model's, its interval, and a constant's."""

    scores: pd.DataFrame
    n_rows: int
    n_folds: int

    @property
    def method(self) -> str:
        """How the scores were made."""
        return (
            f"On {self.n_rows} target rows held out in {self.n_folds} folds, with the whole fit repeated "
            "for each. The 90% interval resamples the rows. The constant is the target's mean, or its "
            "class shares."
        )


def evaluate(estimator: Learner, table: Table, seed: int) -> Evaluation:
    """Cross-validate over the target's rows, honouring groups, time and exact copies."""
    sample, _ = read_sample(
        table.X,
        table.y,
        None,
        table.sample_domain,
        table.groups,
        time=table.time,
        task=table.task,
        target_domain=table.target,
    )
    folds = target_folds(sample, _N_FOLDS, seed)
    if not folds:
        raise DataError("--evaluate needs two or more independent target rows. Add rows, or leave it out.")
    classes = sample.classes
    truth = (sample.y if classes is None else sample.y[:, np.newaxis] == classes).astype(np.float64)
    outputs, constants = np.zeros_like(truth), np.zeros_like(truth)
    for train, test in folds:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", TransferWarning)  # The fit on all the rows gives them.
            model = fit_rows(estimator, table, train)
        if classes is None:
            outputs[test] = model.predict(table.X.iloc[test])
        else:
            outputs[np.ix_(test, np.searchsorted(classes, model.classes_))] = model.predict_proba(
                table.X.iloc[test]
            )
        constants[test] = truth[train[sample.domains.is_target[train]]].mean(axis=0)
    rows = np.concatenate([test for _, test in folds])
    units = pd.factorize(sample.units[rows])[0]
    rng, truth, ones = np.random.default_rng(seed), truth[rows], np.ones(len(rows))
    scores = {}
    for name, metric in _METRICS[table.task].items():
        resampled = [
            metric(truth, outputs[rows], rng.exponential(size=units.max() + 1)[units])
            for _ in range(_N_RESAMPLES)
        ]
        interval = np.quantile(resampled, [0.05, 0.95])
        scores[name] = [metric(truth, outputs[rows], ones), *interval, metric(truth, constants[rows], ones)]
    frame = pd.DataFrame.from_dict(scores, orient="index", columns=["model", "low", "high", "constant"])
    return Evaluation(frame, len(rows), len(folds))
