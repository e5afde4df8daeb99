"""The paper's methods, and its way of scoring them."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import attrs
import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from weightkit import parts, schemes
from weightkit.core import TransferWarning
from weightkit.core.seeds import derive_seed
from weightkit.datasets import Dataset
from weightkit.estimators import BoostingClassifier
from weightkit.model_selection import TargetShuffleSplit
from weightkit.scheme import Scheme

ROUNDS = 20


def resampled(scheme: Scheme, **slots: Any) -> Scheme:
    """Return the scheme as the authors' demo trains it: every learner on a weighted resample."""
    return attrs.evolve(scheme, trainer=parts.Resampled(), **slots)


METHODS = {
    "AdaBoost T": resampled(schemes.adaboost(), initial=parts.TargetShare(1.0)),
    "AdaBoost T&S": resampled(schemes.adaboost()),
    "TrAdaBoost": resampled(schemes.tradaboost()),
    "TransferBoost": resampled(schemes.transferboost()),
    "gapBoost": resampled(schemes.gapboost()),
}
PLAIN = {"plain, target only": schemes.target_only(), "plain, pooled": schemes.pooled()}


@attrs.frozen
class Trial:
    """Some methods on one task, with a number or a fraction of its target rows labelled.

    `part` tells apart the problems that are averaged into one task.
    """

    data: Dataset
    n_labelled: float
    methods: Mapping[str, Scheme]
    part: int = 0


def run_trials(
    trials: Sequence[Trial], repeats: int, seed: int, n_jobs: int, advance: Callable[[], None]
) -> pd.DataFrame:
    """Return each fit's test error in percent, and whether it warned. `advance` is called after each split.

    A split and its seeds depend on the task and the repeat, and on nothing else that runs.
    """
    jobs = (delayed(_score)(trial, repeat, seed) for trial in trials for repeat in range(repeats))
    rows = []
    for scores in Parallel(n_jobs, return_as="generator")(jobs):
        rows += scores
        advance()
    return pd.DataFrame(rows)


def _score(trial: Trial, repeat: int, seed: int) -> list[dict[str, Any]]:
    data = trial.data
    seed = derive_seed(seed, data.name, trial.part, repeat)
    splitter = TargetShuffleSplit(data.sample_domain, 1, n_labelled=trial.n_labelled, random_state=seed)
    train, test = next(splitter.split())
    X, y, sample_domain = data.X[train], data.y[train], data.sample_domain[train]
    split = {"task": data.name, "part": trial.part, "labelled": trial.n_labelled, "repeat": repeat}
    rows = []
    for method, scheme in trial.methods.items():
        model = BoostingClassifier(scheme, n_estimators=ROUNDS, random_state=seed)
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", TransferWarning)
            model.fit(X, y, sample_domain=sample_domain)
        error = 100 * np.mean(model.predict(data.X[test]) != data.y[test])
        rows.append({**split, "method": method, "error": error, "warned": bool(caught)})
    return rows


def average(scores: pd.DataFrame, *by: str) -> pd.DataFrame:
    """Return the ``mean`` error of each group, and its standard error ``sem`` over the repeats."""
    per_repeat = scores.groupby([*by, "repeat"], sort=False)["error"].mean()
    return per_repeat.groupby(list(by), sort=False).agg(["mean", "sem"])
