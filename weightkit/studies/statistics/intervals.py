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

A few repeats may agree by chance, and three things keep that from narrowing an interval:

- Each part of the variance has its own t quantile (Banerjee, 1961). Welch's pooled degrees of freedom
  would rise just when s² happens to be small.
- No interval is narrower than the jackknife alone makes it, since the test rows are few whatever the repeats.
- If nothing varies at all, some rows of another kind may only have been missed: see `margin_of_unseen_rows`.
"""

import math
from typing import NamedTuple

import numpy as np

from weightkit.core import Floats
from weightkit.reporting.intervals import LEVEL, mean_interval, t_margin

_FEWEST_TO_AGREE = 6  # Five draws have one sign by chance in 2 of 2**5 cases, which is more than 5%.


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
    averaged = samples.mean(axis=0)
    parts = _variance_parts(averaged, shared, n_disjoint)
    if len(samples) > 1:
        parts.append((samples[..., 0].mean(axis=1).var(ddof=1) / len(samples), len(samples) - 1))
    *margins, of_test_rows = (
        t_margin(variance, min(freedom, most_freedom), picked_from)
        for variance, freedom in [*parts, _jackknife_variance(averaged)]
    )
    margin = max(math.hypot(*margins), of_test_rows)
    return Estimate(mean, mean - margin, mean + margin, n_repeats)


def margin_of_unseen_rows(n_tested: int, picked_from: int = 1) -> float:
    """Return the largest share of rows that `n_tested` independent ones could well have missed.

    It is the "rule of three" (Hanley and Lippman-Hand, 1983).

    Examples
    --------
    >>> round(margin_of_unseen_rows(100), 3)
    0.03
    """
    return float(1 - ((1 - LEVEL) / picked_from) ** (1 / n_tested))


def interval_of_draws(values: Floats) -> tuple[float, float, float]:
    """Return the mean of independent draws, with Student's interval. A few that are all equal give none."""
    mean, low, high = mean_interval(values)
    if 0 < len(values) < _FEWEST_TO_AGREE and np.ptp(values) <= 1e-8 * abs(mean):
        return mean, math.nan, math.nan
    return mean, low, high


def _influence(values: Floats) -> Floats:
    """Return each block's influence on each repeat's value, by the jackknife."""
    left_out = values[:, 1:]
    return np.asarray((left_out.shape[1] - 1) * (left_out.mean(axis=1, keepdims=True) - left_out))


def _jackknife_variance(values: Floats) -> tuple[float, int]:
    """Return the variance of the mean that is due to the test rows alone, with its freedom."""
    by_block = _influence(values).mean(axis=0)
    return by_block.var(ddof=1) / len(by_block), len(by_block) - 1


def _variance_parts(values: Floats, shared: float, n_disjoint: int) -> list[tuple[float, int]]:
    """Return the variance that rests on the repeats and that on the blocks, each with its freedom."""
    influence = _influence(values)
    n_repeats, n_blocks = influence.shape
    between_repeats = values[:, 0].var(ddof=1)
    # What one repeat's score varies by through its own test rows, beyond what all repeats have in common.
    noise = influence.var(axis=0, ddof=1).sum() / (n_blocks * (n_blocks - 1))
    tested = max(_jackknife_variance(values)[0] - noise / n_repeats, 0.0)
    trained = shared * max(between_repeats - noise, 0.0)
    deck_sizes = np.bincount(np.arange(n_repeats) // n_disjoint)
    pairs_from_two_decks = 1 - ((deck_sizes / n_repeats) ** 2).sum()
    both = np.sqrt(tested) * np.sqrt(trained)
    return [
        (between_repeats / n_repeats + pairs_from_two_decks * trained, n_repeats - 1),
        (tested + both, n_blocks - 1),
    ]
