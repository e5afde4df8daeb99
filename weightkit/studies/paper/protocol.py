"""The paper's methods, its published errors, and its way of scoring."""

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
from weightkit.studies.running.runner import check_size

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

# The error rates, in percent, that the paper prints in its Table 2.
PUBLISHED = pd.DataFrame.from_dict(
    {
        "comp vs sci": [12.45, 13.45, 12.03, 8.83, 7.68],
        "rec vs sci": [10.99, 11.79, 10.03, 7.93, 7.39],
        "comp vs talk": [11.83, 14.57, 10.67, 6.45, 7.10],
        "comp vs rec": [15.80, 17.50, 14.86, 12.11, 9.81],
        "rec vs talk": [12.08, 9.40, 12.21, 6.26, 5.66],
        "sci vs talk": [11.74, 10.52, 10.13, 6.45, 5.92],
        "amazon to caltech": [43.87, 27.76, 37.57, 27.86, 27.06],
        "amazon to dslr": [32.65, 28.33, 34.93, 28.96, 25.08],
        "amazon to webcam": [37.23, 26.94, 31.03, 26.95, 24.34],
        "caltech to amazon": [39.92, 20.32, 29.13, 19.68, 19.13],
        "caltech to dslr": [27.88, 25.69, 19.84, 23.44, 21.03],
        "caltech to webcam": [30.25, 24.50, 22.86, 23.41, 21.55],
        "dslr to amazon": [44.30, 40.86, 45.33, 40.50, 40.66],
        "dslr to caltech": [44.00, 40.09, 43.72, 40.35, 40.00],
        "dslr to webcam": [50.63, 49.64, 49.95, 49.63, 50.24],
        "webcam to amazon": [42.91, 37.22, 44.24, 37.02, 37.04],
        "webcam to caltech": [44.12, 37.93, 44.78, 37.79, 37.48],
        "webcam to dslr": [40.63, 45.52, 40.00, 44.88, 41.74],
    },
    orient="index",
    columns=["AdaBoost T", "AdaBoost T&S", "TrAdaBoost", "TransferBoost", "gapBoost"],
)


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
    check_size(repeats * sum(len(each.methods) for each in conditions))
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
