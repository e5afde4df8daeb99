"""Paired intervals that allow for splits that overlap, and for one finite pool of target rows.

The quantity is the expected score, or difference of scores, on new target rows, after training on this
source and on `n_labelled` new target labels. Its estimate is the mean over R repeats, whose variance has
four parts:

    splits:  s² / R, where s² is the variance between the repeats. More repeats shrink only this part.
    tested:  every repeat is scored on much the same rows. Leaving each block of target rows out of all
             the scores (a jackknife) shows how far the mean depends on which rows happen to be there.
    trained: labels are dealt from a shuffled deck of the N target rows, n to a repeat. Once the deck is
             reshuffled, two repeats share n/N of their labels, and so at most n/N of the variance that
             comes from the labels (Hoeffding's bound for a U-statistic).
    both:    a row that flatters a method in the test tends to in training too. So few repeats cannot
             measure that correlation, which is taken as ½, midway between none and its bound.

Where rows come in groups or exact copies, blocks and decks are made of whole groups, and n and N count those.
"""

from typing import NamedTuple

import numpy as np

from weightkit.core import Floats
from weightkit.reporting.intervals import t_margin


class Estimate(NamedTuple):
    """A mean and its interval, which is NaN with fewer than two repeats."""

    mean: float
    low: float
    high: float
    repeats: int


def estimate(
    values: Floats, shared: float, n_disjoint: int, *, picked_from: int = 1, most_freedom: float = np.inf
) -> Estimate:
    """Return the mean of a score or a contrast of scores, with its interval.

    Parameters
    ----------
    values : ndarray of shape (n_repeats, 1 + n_blocks) or (n_samples, n_repeats, 1 + n_blocks)
        The value on all test rows, then without each block. Repeats with NaN are left out. A first axis
        holds independent approximations, as of a sampled Shapley value, whose spread widens the interval.
    shared : float
        n/N: the share of their labels that two repeats from different decks have in common.
    n_disjoint : int
        The number of repeats that are dealt from one deck.
    picked_from : int
        The number of candidates that this one is the best of; Bonferroni's correction allows for it.
    most_freedom : float
        A limit on the degrees of freedom.
    """
    samples = values.reshape(-1, *values.shape[-2:])
    samples = samples[:, ~np.isnan(samples).any(axis=(0, 2))]
    n_repeats = samples.shape[1]
    mean = float(samples[..., 0].mean()) if n_repeats else np.nan
    if n_repeats < 2:
        return Estimate(mean, np.nan, np.nan, n_repeats)
    parts = _variance_parts(samples.mean(axis=0), shared, n_disjoint)
    if len(samples) > 1:
        parts.append((samples[..., 0].mean(axis=1).var(ddof=1) / len(samples), len(samples) - 1))
    variances, freedoms = np.array(parts).T
    total = variances.sum()
    if total == 0:
        return Estimate(mean, mean, mean, n_repeats)
    freedom = 1 / ((variances / total) ** 2 / freedoms).sum()  # Welch and Satterthwaite
    margin = t_margin(total, min(freedom, most_freedom), picked_from)
    return Estimate(mean, mean - margin, mean + margin, n_repeats)


def _variance_parts(values: Floats, shared: float, n_disjoint: int) -> list[tuple[float, int]]:
    """Return the variance that rests on the repeats and that on the blocks, each with its freedom."""
    whole, left_out = values[:, 0], values[:, 1:]
    n_repeats, n_blocks = left_out.shape
    influence = (n_blocks - 1) * (left_out.mean(axis=1, keepdims=True) - left_out)
    between_repeats = whole.var(ddof=1)
    # What one repeat's score varies by through its own test rows, beyond what all repeats have in common.
    noise = influence.var(axis=0, ddof=1).sum() / (n_blocks * (n_blocks - 1))
    tested = max(influence.mean(axis=0).var(ddof=1) / n_blocks - noise / n_repeats, 0.0)
    trained = shared * max(between_repeats - noise, 0.0)
    deck_sizes = np.bincount(np.arange(n_repeats) // n_disjoint)
    pairs_from_two_decks = 1 - ((deck_sizes / n_repeats) ** 2).sum()
    both = np.sqrt(tested) * np.sqrt(trained)
    return [
        (between_repeats / n_repeats + pairs_from_two_decks * trained, n_repeats - 1),
        (tested + both, n_blocks - 1),
    ]
