"""Tests of whether some labels are worse than others. Each returns a one-sided p-value."""

import numpy as np
from scipy.special import ndtr
from scipy.stats import hypergeom, rankdata

from weightkit.core import Floats, Indices, Mask
from weightkit.labels.arrays import sums_by
from weightkit.labels.vouching import standard_score

_N_PERMUTATIONS = 2000
_MOST_PERMUTED = 50  # With more checks on each side, the normal approximation is as good.
_TOO_LARGE = 0.1  # A p-value that is not worth refining.


def chance_of_checks(losses: Floats, is_inside: Mask, units: Indices) -> float:
    """Test whether the checks inside found more error than those outside.

    This is Fisher's exact test for losses of 0 or 1, and otherwise Wilcoxon's rank-sum test. Where checks
    share a unit, the test by units must agree.
    """
    n_checks, n_inside = len(losses), int(is_inside.sum())
    ranks = rankdata(losses)
    if not 0 < n_inside < n_checks or ranks[is_inside].mean() <= ranks.mean():
        return 1.0
    if np.isin(losses, (0, 1)).all():
        chance = float(hypergeom.sf(losses[is_inside].sum() - 1, n_checks, losses.sum(), n_inside))
    else:
        chance = _chance_of_ranks(ranks, is_inside)
    if np.bincount(units).max() > 1:
        chance = max(chance, chance_of_excess(ranks, is_inside, units))
    return chance


def _chance_of_ranks(ranks: Floats, is_inside: Mask) -> float:
    """Return the p-value of the rank sum. Ties skew it where a side is small, so then it is also permuted."""
    n_checks, n_inside = len(ranks), int(is_inside.sum())
    centred = ranks - ranks.mean()
    excess = centred[is_inside].sum()
    n_drawn = min(n_inside, n_checks - n_inside)
    chance = float(ndtr(-excess / np.sqrt(ranks.var(ddof=1) * n_inside * (1 - n_inside / n_checks))))
    if chance > _TOO_LARGE or n_drawn > _MOST_PERMUTED:
        return chance
    if n_drawn < n_inside:
        centred = -centred  # The smaller side is drawn, and what the outside lacks the inside has.
    rng = np.random.default_rng(0)
    sums = np.array([rng.choice(centred, n_drawn, replace=False).sum() for _ in range(_N_PERMUTATIONS)])
    return max(chance, float(np.mean(sums >= excess - 1e-9)))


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
    total = np.where(has_pair, total, 2.0)  # Any total that is safe to divide by.
    centres = sums_by(items, peers[:, np.newaxis] * answers) / total[:, np.newaxis]
    distances = ((answers - centres[items]) ** 2).sum(axis=1)
    variances = np.bincount(items, peers * distances) / total
    among_peers = 2 * variances / (1 - squared_votes / total**2)
    return np.where(has_pair[items], distances + (variances - among_peers)[items], 0.0)
