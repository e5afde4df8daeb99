"""Estimates from random checks, which hold however wrong the model is. A good model makes them narrower.

Each is the mean over the unchecked rows, by model-assisted survey sampling (Särndal, Swensson and Wretman
1992). The variance is counted by the units that were drawn, and includes that of the unchecked rows' own
mean. A few checks tend to miss the rare large errors, so a pseudo-check stands in for those.

`weights` say how much each check counts, and `units` are codes from 0. The formulas were written from
memory of their sources, and are tested by simulation.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from weightkit.core import Floats, Indices
from weightkit.labels.arrays import sums_by

MIN_UNITS = 2
_TAIL = 0.05  # On each side of a 90% interval.
# The pseudo-check's weight, in checks.
# That of a number is already among the largest errors that the table allows.
_PSEUDO_CLASS, _PSEUDO_NUMBER = 1.0, 0.5


class Interval(NamedTuple):
    """An estimate and the limits of its 90% interval: numbers, or arrays with one for each class."""

    value: Floats
    low: Floats
    high: Floats


def difference_estimate(
    residuals: Floats, weights: Floats, units: Indices, predicted: Floats, unseen: float | None
) -> Interval:
    """Return the true mean of each column: that of the model's values, plus that of its errors on the checks.

    This is also prediction-powered inference (Angelopoulos, Bates, Fannjiang, Jordan and Zrnic 2023).

    Parameters
    ----------
    residuals : ndarray of shape (n_checks, n_columns)
        The truth minus the value of a model that was fitted without it.
    predicted : ndarray of shape (n_unchecked, n_columns)
    unseen : float or None
        The size of a residual that the checks may have missed. None for the shares of classes.
    """
    n_units = units.max() + 1
    shares = weights / weights.sum()
    bias = shares @ residuals
    by_unit = sums_by(units, shares[:, np.newaxis] * (residuals - bias))
    variance = (by_unit**2).sum(axis=0) * n_units / (n_units - 1)
    if unseen is None:
        variance += _PSEUDO_CLASS / n_units**2
    else:
        variance += _PSEUDO_NUMBER * (unseen / n_units) ** 2
    variance *= 1 + len(weights) / len(predicted)  # The unchecked rows' own mean varies too.
    margin = special.stdtrit(n_units - 1, 1 - _TAIL) * np.sqrt(variance)
    value = predicted.mean(axis=0) + bias
    return Interval(value, value - margin, value + margin)


def ratio_estimate(
    losses: Floats, expected: Floats, weights: Floats, units: Indices, unchecked: Floats, worst: float | None
) -> tuple[float, float, float]:
    """Return the mean loss: what the model expects, times the ratio of found to expected on the checks.

    Losses are skewed, so each limit is a quantile of a gamma distribution with the estimate's moments, after
    a pseudo-check (Fay and Feuer 1997); for a share, of a beta distribution (Korn and Graubard 1998).

    Parameters
    ----------
    losses, expected : ndarray of shape (n_checks,)
        What each check found, and the positive loss that a model without it expected.
    unchecked : ndarray of shape (n_unchecked,)
        The loss that the model expects of each unchecked row.
    worst : float or None
        The size of a loss that the checks may have missed. None if a loss is 0 or 1.
    """
    n_units, usual = units.max() + 1, unchecked.mean()
    scale = n_units / weights.sum()  # A unit of average size then counts as one check.
    found, foreseen = (scale * np.bincount(units, weights * each) for each in (losses, expected))
    inflation = (1 + len(weights) / len(unchecked)) * n_units / (n_units - 1)
    tail = special.ndtr(special.stdtrit(n_units, _TAIL))  # The variance is itself an estimate.
    is_share = worst is None
    if worst is None:
        pseudo, worst = _PSEUDO_CLASS, 1.0
    else:
        pseudo = _PSEUDO_NUMBER

    def limit(loss: float, expectation: float, probability: float) -> float:
        """Return a quantile of the mean, after a pseudo-check that expected one loss and found another."""
        total = foreseen.sum() + pseudo * expectation
        ratio = (found.sum() + pseudo * loss) / total
        squares = np.sum((found - ratio * foreseen) ** 2) + pseudo * (loss - ratio * expectation) ** 2
        variance = inflation * squares * (usual / total) ** 2
        return _quantile(ratio * usual, variance, probability, is_share=is_share)

    value = float(usual * found.sum() / foreseen.sum())
    low = limit(0.0, upper_tail_mean(unchecked, n_units), tail)  # A much doubted label proves right.
    high = limit(worst, usual, 1 - tail)  # An ordinary one proves very wrong.
    if is_share:
        value = min(value, 1.0)
    return value, min(low, value), max(high, value)


def upper_tail_mean(values: Floats, n_checks: int) -> float:
    """Return the mean of the largest values, as many as would lie beyond the largest of `n_checks`."""
    return float(np.sort(values)[-max(len(values) // (n_checks + 1), 1) :].mean())


def _quantile(mean: float, variance: float, probability: float, *, is_share: bool) -> float:
    if mean <= 0 or variance <= 0:
        return mean
    if not is_share:
        return float(special.gammaincinv(mean**2 / variance, probability) * variance / mean)
    mean = min(mean, 1 - min(np.sqrt(variance), 1) / 2)  # A ratio may put a share at 1 or above.
    n_effective = max(mean * (1 - mean) / variance - 1, 1.0)
    return float(special.betaincinv(mean * n_effective, (1 - mean) * n_effective, probability))
