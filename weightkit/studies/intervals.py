"""Paired intervals that allow for splits that overlap, and for one finite pool of target rows.

The quantity is the expected score, or difference of scores, on new target rows, after training on this
source and on `n_labelled` new target labels. Its estimate is the mean over R repeats, whose variance has
four parts:

    splits:  s² / R, where s² is the variance between the repeats. More repeats shrink only this part.
    tested:  every repeat is scored on much the same rows. Leaving each group of target rows out of all
             the scores (a jackknife) shows how far the mean depends on which rows happen to be there.
    trained: labels are dealt from a shuffled deck of the N target rows, n to a repeat. Once the deck is
             reshuffled, two repeats share n/N of their labels, and so at most n/N of the variance that
             comes from the labels (Hoeffding's bound for a U-statistic).
    both:    a row that flatters a method in the test tends to in training too. So few repeats cannot
             measure that correlation, which is taken as ½, midway between none and its bound.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from weightkit.core import Floats

LEVEL = 0.95


class Estimate(NamedTuple):
    """A mean and its interval, which is NaN with fewer than two repeats."""

    mean: float
    low: float
    high: float
    repeats: int


def estimate(values: Floats, n_labelled: int, n_target: int, *, picked_from: int = 1) -> Estimate:
    """Return the mean of a score or a contrast of scores, with its interval.

    Parameters
    ----------
    values : ndarray of shape (n_repeats, 1 + n_groups) or (n_samples, n_repeats, 1 + n_groups)
        The value on all test rows, then without each group. Repeats with NaN are left out. A first axis
        holds independent approximations, as of a sampled Shapley value, whose spread widens the interval.
    n_labelled, n_target : int
        n and N: the target rows that each repeat trains on, and all of them.
    picked_from : int
        The number of candidates that this one is the best of; Bonferroni's correction allows for it.
    """
    samples = values.reshape(-1, *values.shape[-2:])
    samples = samples[:, ~np.isnan(samples).any(axis=(0, 2))]
    n_repeats = samples.shape[1]
    mean = float(samples[..., 0].mean()) if n_repeats else np.nan
    if n_repeats < 2:
        return Estimate(mean, np.nan, np.nan, n_repeats)
    parts = _variance_parts(samples.mean(axis=0), n_labelled, n_target)
    if len(samples) > 1:
        parts.append((samples[..., 0].mean(axis=1).var(ddof=1) / len(samples), len(samples) - 1))
    variances, freedoms = np.array(parts).T
    total = variances.sum()
    if total == 0:
        return Estimate(mean, mean, mean, n_repeats)
    freedom = 1 / ((variances / total) ** 2 / freedoms).sum()  # Welch and Satterthwaite
    margin = float(stdtrit(freedom, 1 - (1 - LEVEL) / 2 / picked_from) * np.sqrt(total))
    return Estimate(mean, mean - margin, mean + margin, n_repeats)


def _variance_parts(values: Floats, n_labelled: int, n_target: int) -> list[tuple[float, int]]:
    """Return the variance that rests on the repeats and that on the groups, each with its freedom."""
    whole, left_out = values[:, 0], values[:, 1:]
    n_repeats, n_groups = left_out.shape
    influence = (n_groups - 1) * (left_out.mean(axis=1, keepdims=True) - left_out)
    between_repeats = whole.var(ddof=1)
    # What one repeat's score varies by through its own test rows, beyond what all repeats have in common.
    noise = influence.var(axis=0, ddof=1).sum() / (n_groups * (n_groups - 1))
    tested = max(influence.mean(axis=0).var(ddof=1) / n_groups - noise / n_repeats, 0.0)
    trained = n_labelled / n_target * max(between_repeats - noise, 0.0)
    deck_sizes = np.bincount(np.arange(n_repeats) // (n_target // n_labelled))
    pairs_from_two_decks = 1 - ((deck_sizes / n_repeats) ** 2).sum()
    both = np.sqrt(tested) * np.sqrt(trained)
    return [
        (between_repeats / n_repeats + pairs_from_two_decks * trained, n_repeats - 1),
        (tested + both, n_groups - 1),
    ]
