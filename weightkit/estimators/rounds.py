"""Choosing the number of rounds on held-out target rows."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from weightkit.core import DataError, Floats, Sample
from weightkit.core.folds import Split
from weightkit.utils.metrics import as_outputs, squared_loss


def loss_by_round(
    fit: Callable[[Sample], Any], sample: Sample, folds: Sequence[Split], n_rounds: int
) -> Floats:
    """Return the held-out `squared_loss` after each round of the ensemble that `fit` returns."""
    if not folds:
        raise DataError(
            "Choosing the rounds needs at least two target rows that differ in their group and their time. "
            "Label more, or leave select_rounds off."
        )
    totals, truth = np.zeros(n_rounds), as_outputs(sample)
    for train, test in folds:
        losses = [
            sample.mass[test] @ squared_loss(stage - truth[test])
            for stage in fit(sample.take(train)).staged(sample.features(test))
        ]
        # A fit that stopped early predicts the same from then on.
        totals += np.pad(losses, (0, n_rounds - len(losses)), mode="edge")
    return np.asarray(totals / sample.mass[np.sort(np.concatenate([test for _, test in folds]))].sum())
