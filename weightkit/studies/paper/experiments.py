"""What Table 2 and Figures 1 to 3 measure."""

import math
from collections.abc import Mapping, Sequence
from itertools import permutations, product
from pathlib import Path

import numpy as np
import pandas as pd

from weightkit import parts, schemes
from weightkit.datasets import NEWSGROUPS_TASKS, OFFICE_DOMAINS, Dataset, load_newsgroups, load_office_caltech
from weightkit.scheme import Scheme
from weightkit.studies.paper.protocol import BASELINES, METHODS, Condition, resampled

_TABLE_METHODS = {
    **METHODS,
    "gapBoost, agreement": resampled(schemes.gapboost_agreement()),
    "TrAdaBoost, all vote": resampled(schemes.tradaboost(), combiner=parts.WeightedVote()),
    **BASELINES,
}
# Whether the features are whitened, and the methods that get them.
_TABLE = {True: _TABLE_METHODS, False: {f"{name}, unwhitened": scheme for name, scheme in BASELINES.items()}}


def newsgroups_table(folder: Path) -> list[Condition]:
    """Table 2, top: six tasks, with a tenth of the target labelled."""
    return [
        Condition(load_newsgroups(folder, task, whiten=whiten), 0.1, methods)
        for task in NEWSGROUPS_TASKS
        for whiten, methods in _TABLE.items()
    ]


def office_table(folder: Path) -> list[Condition]:
    """Table 2, bottom: twelve tasks, each of five pairs of classes, with ten target rows labelled."""
    conditions = []
    for (source, target), (whiten, methods) in product(permutations(OFFICE_DOMAINS, 2), _TABLE.items()):
        data = load_office_caltech(folder, source, target, whiten=whiten)
        for pair in np.unique(data.y // 2).tolist():
            rows = data.y // 2 == pair
            assert data.sample_domain is not None
            two_classes = Dataset(data.X[rows], data.y[rows], data.sample_domain[rows], data.name)
            conditions.append(Condition(two_classes, 10, methods, pair))
    return conditions


def target_sizes(folder: Path, fractions: Sequence[float]) -> list[Condition]:
    """Figure 1: every method, at each labelled fraction of the target."""
    return _on_newsgroups(folder, fractions, {**METHODS, **BASELINES})


def source_penalties(folder: Path, fractions: Sequence[float], factors: Sequence[float]) -> list[Condition]:
    """Figure 2: gapBoost at each exp(ρ_S), beside the other methods."""
    others = {name: scheme for name, scheme in {**METHODS, **BASELINES}.items() if name != "gapBoost"}
    return _on_newsgroups(folder, fractions, {**others, **_gapboost_grid(factors, [1])})


def penalties_and_bonuses(
    folder: Path, fractions: Sequence[float], factors: Sequence[float], bonuses: Sequence[float]
) -> list[Condition]:
    """Figure 3: the agreement variant at each exp(ρ_S) and exp(ρ_T)."""
    return _on_newsgroups(folder, fractions, _gapboost_grid(factors, bonuses))


def with_settings(scores: pd.DataFrame) -> pd.DataFrame:
    """Add the ``factor`` exp(ρ_S) and the ``bonus`` exp(ρ_T) of each method that is a point of a grid."""
    settings = scores["method"].str.extract(r"^gapBoost\((?P<factor>.+), (?P<bonus>.+)\)$")
    return scores.join(settings.astype(float))


def _gapboost_grid(factors: Sequence[float], bonuses: Sequence[float]) -> dict[str, Scheme]:
    return {
        f"gapBoost({factor:g}, {bonus:g})": resampled(
            schemes.gapboost_agreement(math.log(factor), math.log(bonus))
        )
        for factor, bonus in product(factors, bonuses)
    }


def _on_newsgroups(
    folder: Path, fractions: Sequence[float], methods: Mapping[str, Scheme]
) -> list[Condition]:
    tasks = [load_newsgroups(folder, task) for task in NEWSGROUPS_TASKS]
    return [Condition(data, fraction, methods) for data in tasks for fraction in sorted(set(fractions))]
