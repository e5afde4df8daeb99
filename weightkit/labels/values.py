"""Which values a number can take, and which are slips."""

import numpy as np

from weightkit.core import Floats, Mask

_MOST_DECIMALS = 4
_MOST_LEVELS = 20
_ROWS_PER_LEVEL = 5
_WILD_GAP = 20.0
_MOST_WILD = 0.05
_SET_APART = 5.0  # In standard errors.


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
    if least >= 0:
        return float(least / 4)
    return -np.inf


def wild_numbers(numbers: Floats, has_first: Mask, features: Floats) -> Mask:
    """Return the mask of slips such as 99999, which would spoil every fit.

    They are a few numbers, beyond a gap many times as wide as all the others, that no feature sets apart.
    The tail of a skewed label has no such gap, and a dear category has its feature.
    """
    is_wild = np.zeros(len(numbers), dtype=bool)
    if not has_first.any():
        return is_wild
    distances = np.abs(numbers - np.median(numbers[has_first])) * has_first
    largest = np.sort(distances)[::-1][: 2 + int(_MOST_WILD * len(numbers))]
    is_gap = (largest[:-1] > _WILD_GAP * largest[1:]) & (largest[1:] > 0)
    if not is_gap.any():
        return is_wild
    is_wild = distances >= largest[:-1][is_gap].min()
    differences = np.abs(features[is_wild].mean(axis=0) - features.mean(axis=0))
    standard_errors = features.std(axis=0) / np.sqrt(is_wild.sum())
    is_set_apart = is_wild.sum() > 1 and (differences > _SET_APART * standard_errors + 1e-9).any()
    return np.asarray(is_wild & (not is_set_apart))
