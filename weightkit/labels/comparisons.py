"""Tests of whether some labels are worse than others. Each returns a one-sided p-value."""

import numpy as np
from scipy.special import ndtr
from scipy.stats import rankdata

from weightkit.core import Floats, Indices, Mask
from weightkit.labels.evidence import sums_by
from weightkit.labels.vouching import standard_score

_N_PERMUTATIONS = 4000
_MOST_PERMUTED = 200  # With more checks on each side, the normal approximation is as good.
_TOO_LARGE = 0.1  # A p-value that is not worth refining.


def chance_of_checks(losses: Floats, is_inside: Mask, units: Indices) -> float:
    """Test whether the checks inside found more error than those outside, by their ranks.

    This is Wilcoxon's rank-sum test by permutation, which for losses of 0 or 1 is Fisher's exact test.
    Where checks share a unit, the test by units must agree.
    """
    n_inside = int(is_inside.sum())
    if not 0 < n_inside < len(losses):
        return 1.0
    ranks = rankdata(losses)
    chance = 0.0
    if np.bincount(units).max() > 1 or min(n_inside, len(losses) - n_inside) > _MOST_PERMUTED:
        chance = chance_of_excess(ranks, is_inside, units)
    if chance > _TOO_LARGE or min(n_inside, len(losses) - n_inside) > _MOST_PERMUTED:
        return chance
    if 2 * n_inside > len(losses):  # The smaller side is quicker to draw.
        ranks, is_inside, n_inside = -ranks, ~is_inside, len(losses) - n_inside
    rng, observed = np.random.default_rng(0), ranks[is_inside].sum()
    if observed <= n_inside * ranks.mean():
        return 1.0
    sums = np.array([rng.choice(ranks, n_inside, replace=False).sum() for _ in range(_N_PERMUTATIONS)])
    return max(chance, float(np.mean(sums >= observed)))


def chance_of_excess(values: Floats, is_inside: Mask, units: Indices) -> float:
    """Test whether the values inside are higher than the others: a score test with clustered errors."""
    return float(ndtr(-standard_score((values - values.mean()) * (is_inside - is_inside.mean()), units)))


def excess_disagreement(answers: Floats, items: Indices, peers: Floats) -> Floats:
    """Return how much more each answer differs from its item's peers than they differ among themselves.

    Its mean is 0 for an annotator who is as good as the peers, however hard the items. `peers` is each
    answer's vote as a peer, and the result is for the answers that have none. It is 0 where the item has
    fewer than two peers.
    """
    answers = answers.reshape(len(answers), -1)
    answers = answers - answers.mean(axis=0)
    total, squared_votes = np.bincount(items, peers), np.bincount(items, peers**2)
    has_pair = total > 1.5
    total = np.where(has_pair, total, 2.0)
    centres = sums_by(items, peers[:, np.newaxis] * answers) / total[:, np.newaxis]
    distances = ((answers - centres[items]) ** 2).sum(axis=1)
    variances = np.bincount(items, peers * distances) / total
    among_peers = 2 * variances / (1 - squared_votes / total**2)
    return np.asarray((distances + (variances - among_peers)[items]) * has_pair[items])
