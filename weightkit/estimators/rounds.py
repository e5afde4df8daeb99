"""Choosing the number of rounds on held-out target rows."""

import numpy as np

from weightkit.core import DataError, Floats, Indices, Learner, Sample
from weightkit.core.seeds import derive_seed
from weightkit.engine import boost
from weightkit.model_selection import TargetKFold
from weightkit.scheme import Scheme
from weightkit.utils.metrics import as_outputs, squared_loss


def target_folds(sample: Sample, n_folds: int, seed: int) -> list[tuple[Indices, Indices]]:
    """Return stratified folds of the target rows: `n_folds`, or one per row if there are fewer rows."""
    n_folds = min(n_folds, len(sample.indices("target")))
    splitter = TargetKFold(sample.domains.codes, n_folds, shuffle=True, stratify=True, random_state=seed)
    return list(splitter.split(y=sample.y))


def loss_by_round(
    scheme: Scheme, learner: Learner, sample: Sample, *, n_rounds: int, n_folds: int, seed: int
) -> Floats:
    """Return the held-out `squared_loss` of the ensemble after each round, shape (n_rounds,)."""
    target = sample.indices("target")
    if len(target) < 2:
        raise DataError(
            "Choosing the rounds needs at least two target rows. Label more, or leave select_rounds off."
        )
    totals, truth = np.zeros(n_rounds), as_outputs(sample)
    for train, test in target_folds(sample, n_folds, derive_seed(seed, "rounds")):
        ensemble = boost(scheme, learner, sample.take(train), n_rounds=n_rounds, seed=seed).ensemble
        losses = [
            sample.mass[test] @ squared_loss(stage - truth[test])
            for stage in ensemble.staged(sample.features(test))
        ]
        # A fit that stopped early predicts the same from then on.
        totals += np.pad(losses, (0, n_rounds - len(losses)), mode="edge")
    return np.asarray(totals / sample.mass[target].sum())
