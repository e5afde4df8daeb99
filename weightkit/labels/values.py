"""Which values a number can take, and which are slips."""

import numpy as np

from weightkit.core import Floats, Mask

_MOST_DECIMALS = 4  # Labels with more are taken to be continuous.
# A label has levels, as a rating does, if its values are few and each comes often.
_MOST_LEVELS = 20
_ROWS_PER_LEVEL = 5
_OUTLIER_GAP = 20.0  # A gross outlier is so many times as far from the median as any ordinary number.
_MOST_OUTLIERS = 0.05  # As a share of the rows.
_SET_APART = 5.0  # In standard errors. It is high, since every feature is tested.


def nearest_possible(numbers: Floats, first: Floats, truth: Floats) -> Floats:
    """Return the nearest values that the label can take, going by the `first` labels and the checks' `truth`.

    A label of a few levels, such as a rating, keeps to those. Any other keeps its sign and its decimals,
    and its range at each end that the checks have not overstepped.
    """
    seen = np.concatenate([first, truth])
    levels = np.unique(seen)
    if len(levels) <= min(_MOST_LEVELS, len(seen) / _ROWS_PER_LEVEL):
        return np.asarray(levels[np.searchsorted((levels[:-1] + levels[1:]) / 2, numbers)])
    numbers = numbers.clip(_lower_limit(first, truth), -_lower_limit(-first, -truth))
    for decimals in range(_MOST_DECIMALS + 1):
        if np.allclose(levels.round(decimals), levels, rtol=1e-12, atol=0):
            return np.where(np.isin(numbers, levels), numbers, numbers.round(decimals) + 0.0)  # Never -0.
    return numbers


def _lower_limit(first: Floats, truth: Floats) -> float:
    least = truth.min(initial=np.inf)
    if least >= first.min():
        return float(first.min())
    if np.sum(truth == least) > 1:  # Values pile up at a limit.
        return float(least)
    if least >= 0:  # Leave room below, but keep the sign.
        return float(least / 4)
    return -np.inf


def gross_outliers(numbers: Floats, has_first: Mask, features: Floats) -> Mask:
    """Return the mask of slips such as 99999, which would spoil every fit.

    They are a few numbers, beyond a gap many times as wide as all the others, that no feature sets apart.
    The tail of a skewed label has no such gap, and an expensive category has its feature.
    """
    none = np.zeros(len(numbers), dtype=bool)
    if not has_first.any():
        return none
    distances = np.abs(numbers - np.median(numbers[has_first]))
    distances[~has_first] = 0
    largest = np.sort(distances)[::-1][: 2 + int(_MOST_OUTLIERS * len(numbers))]
    is_gap = (largest[:-1] > _OUTLIER_GAP * largest[1:]) & (largest[1:] > 0)
    if not is_gap.any():
        return none
    is_outlier: Mask = distances >= largest[:-1][is_gap].min()
    if is_outlier.sum() > 1 and _is_set_apart(is_outlier, features):
        return none
    return is_outlier


def _is_set_apart(is_inside: Mask, features: Floats) -> bool:
    """Tell whether some feature's mean over these rows is far from its mean over all."""
    differences = np.abs(features[is_inside].mean(axis=0) - features.mean(axis=0))
    standard_errors = features.std(axis=0) / np.sqrt(is_inside.sum())
    return bool((differences > _SET_APART * standard_errors + 1e-9).any())
