"""The paper's methods, and its way of scoring them."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import attrs
import pandas as pd

from weightkit import parts, schemes
from weightkit.core import Indices, TransferWarning, WeightkitError
from weightkit.core.seeds import derive_seed
from weightkit.datasets import Dataset
from weightkit.estimators import BoostingClassifier
from weightkit.model_selection import TargetShuffleSplit
from weightkit.scheme import Scheme
from weightkit.studies.api import compare_tasks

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
BASELINES = {"plain, target only": schemes.target_only(), "plain, pooled": schemes.pooled()}


@attrs.frozen
class Condition:
    """Some methods on one task, with a number or a fraction of its target rows labelled.

    `part` tells apart the problems that are averaged into one task.
    """

    data: Dataset
    n_labelled: float
    methods: Mapping[str, Scheme]
    part: int = 0

    def seed(self, study_seed: int, repeat: int) -> int:
        """Return the seed of a split and of its fits, which depends on nothing else that runs."""
        return derive_seed(study_seed, self.data.name, self.part, repeat)

    def split(self, seed: int) -> tuple[Indices, Indices]:
        """Return the training rows and the test rows."""
        domains = self.data.sample_domain
        return next(TargetShuffleSplit(domains, 1, n_labelled=self.n_labelled, random_state=seed).split())


def measure(conditions: Sequence[Condition], repeats: int, seed: int, **running: Any) -> pd.DataFrame:
    """Return each fit's test error in percent, and whether it warned. `running` goes to `compare_tasks`."""
    named = {f"{each.data.name} #{number}": each for number, each in enumerate(conditions)}

    def models(task: Dataset) -> dict[str, BoostingClassifier]:
        methods = named[task.name].methods
        return {name: BoostingClassifier(scheme, n_estimators=ROUNDS) for name, scheme in methods.items()}

    def splits(task: Dataset) -> list[tuple[Indices, Indices]]:
        return [named[task.name].split(seed_of(task, repeat)) for repeat in range(repeats)]

    def seed_of(task: Dataset, repeat: int) -> int:
        return named[task.name].seed(seed, repeat)

    tasks = [attrs.evolve(each.data, name=name) for name, each in named.items()]
    with warnings.catch_warnings(action="ignore", category=TransferWarning):  # The result counts them.
        study = compare_tasks(models, tasks, cv=splits, random_state=seed_of, baselines=False, **running)
    if not study.failures.empty:
        raise WeightkitError(
            f"{len(study.failures)} fits failed. The first: {study.failures['error'].iloc[0]}"
        )
    fits = study.fits
    fitted = [named[name] for name in fits["task"]]
    return pd.DataFrame(
        {
            "task": [each.data.name for each in fitted],
            "part": [each.part for each in fitted],
            "labelled": [each.n_labelled for each in fitted],
            "repeat": fits["repeat"],
            "method": fits["method"],
            "error": 100 * (1 - fits["score"]),
            "warned": fits["warnings"].map(bool),
        }
    )


def average(scores: pd.DataFrame, *by: str) -> pd.DataFrame:
    """Return the ``mean`` error of each group, and its standard error ``sem`` over the repeats."""
    per_repeat = scores.groupby([*by, "repeat"], sort=False)["error"].mean()
    return per_repeat.groupby(list(by), sort=False).agg(["mean", "sem"])
