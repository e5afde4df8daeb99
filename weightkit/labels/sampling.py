"""Whether some rows are a random sample of the table, and which part of it they speak for.

Every test is Fisher's exact one: a random sample's count within a part of the table is hypergeometric.
Bonferroni's correction allows for the number of parts.
"""

import attrs
import numpy as np
from scipy.stats import hypergeom

from weightkit.core import Floats, Indices, Mask

_LEVEL = 0.002  # Of each family of tests. A false alarm costs an estimate, so it must be rare.
_LEVEL_OF_CLUSTERING = 0.02  # A false alarm only widens an interval.
# The test of clustering simulates so many random samples, of at most so many rows.
_N_DRAWS = 200
_MOST_DRAWN = 2000
_ENOUGH = 4  # So many sampled rows speak for a part of the table, however large.


@attrs.frozen(eq=False)
class Imbalance:
    """How a sample differs from a random one.

    Attributes
    ----------
    is_found : bool
        Whether any part of the table has too many or too few sampled rows for chance.
    is_uncovered : ndarray of shape (n_rows,)
        The rows of the parts that have too few, and next to none.
    """

    is_found: bool
    is_uncovered: Mask


def imbalance_in_scores(scores: Floats, is_sampled: Mask) -> Imbalance:
    """Test the tails of each column: the rows beyond the sample's 1st, 2nd, 4th, ... most extreme value."""
    n_rows, n_sampled = len(is_sampled), int(is_sampled.sum())
    is_found, is_uncovered = False, np.zeros(n_rows, dtype=bool)
    if not 0 < n_sampled < n_rows:
        return Imbalance(is_found, is_uncovered)
    ranks = 2 ** np.arange(n_sampled.bit_length())
    level = _LEVEL / (4 * len(ranks) * scores.shape[1])  # Two tails, and too few or too many in each.
    for column in scores.T:
        for values in (column, -column):
            ordered, sampled = np.sort(values), np.sort(values[is_sampled])
            cuts = sampled[-ranks]
            n_beyond, n_sampled_beyond = (_count_above(each, cuts) for each in (ordered, sampled))
            is_short = _chance_of_few(n_sampled_beyond, n_rows, n_beyond, n_sampled) < level
            # Too many at or above a cut are too few below it.
            n_below, n_sampled_below = np.searchsorted(ordered, cuts), np.searchsorted(sampled, cuts)
            is_crowded = _chance_of_few(n_sampled_below, n_rows, n_below, n_sampled) < level
            if is_short.any() or is_crowded.any():
                is_found = True
            is_uncovered |= values > cuts[is_short & (n_sampled_beyond < _ENOUGH)].min(initial=np.inf)
    return Imbalance(is_found, is_uncovered & ~is_sampled)


def imbalance_in_codes(codes: Indices, is_sampled: Mask) -> Imbalance:
    """Test the rows of each code, such as an annotator or a class."""
    codes = np.unique(codes, return_inverse=True)[1]
    sizes = np.bincount(codes)
    counts = np.bincount(codes[is_sampled], minlength=len(sizes))
    n_rows, n_sampled = len(codes), counts.sum()
    level = _LEVEL / (2 * len(sizes))
    is_short = _chance_of_few(counts, n_rows, sizes, n_sampled) < level
    is_crowded = _chance_of_few(n_sampled - counts, n_rows, n_rows - sizes, n_sampled) < level
    # Many small codes may each lack a sampled row by chance, but not all of them together.
    is_absent = counts == 0
    is_shunned = _chance_of_few(0, n_rows, sizes[is_absent].sum(), n_sampled) < level
    is_uncovered = is_short & (counts < _ENOUGH)
    if is_crowded.any() and is_shunned:
        is_uncovered |= is_absent
    return Imbalance(bool(is_short.any() or is_crowded.any()), is_uncovered[codes] & ~is_sampled)


def is_clustered(groups: Indices, is_sampled: Mask) -> bool:
    """Return whether the sampled rows share their groups more often than random rows would.

    Then it is groups that were sampled. Rows that were drawn one by one are independent in any groups.
    """
    rng = np.random.default_rng(0)
    sampled = rng.permutation(np.flatnonzero(is_sampled))[:_MOST_DRAWN]
    sizes = np.bincount(groups)
    if len(sampled) < 2 or sizes.max() == 1:
        return False

    def chi_square(rows: Indices) -> float:
        codes, counts = np.unique(groups[rows], return_counts=True)
        return float(np.sum(counts * (counts - 1) / sizes[codes]))

    by_chance = [chi_square(rng.choice(len(groups), len(sampled), replace=False)) for _ in range(_N_DRAWS)]
    return bool(chi_square(sampled) > np.quantile(by_chance, 1 - _LEVEL_OF_CLUSTERING) + 1e-9)


def differs_in_rate(is_hit: Mask, is_sampled: Mask) -> bool:
    """Return whether the sampled rows have more hits, or fewer, than chance would give them."""
    n_rows, n_hits = len(is_hit), is_hit.sum()
    n_sampled, count = is_sampled.sum(), is_hit[is_sampled].sum()
    too_few = _chance_of_few(count, n_rows, n_hits, n_sampled)
    too_many = _chance_of_few(n_sampled - count, n_rows, n_rows - n_hits, n_sampled)
    return bool(min(too_few, too_many) < _LEVEL_OF_CLUSTERING)


def _count_above(ordered: Floats, cuts: Floats) -> Indices:
    return len(ordered) - np.searchsorted(ordered, cuts, side="right")


def _chance_of_few(count: Indices | int, n_rows: int, size: Indices | int, n_sampled: int) -> Floats:
    """Return the probability that a random sample has at most `count` rows in a part of that `size`."""
    # SciPy's `sf` is compiled, where its `cdf` sums in Python.
    return np.asarray(hypergeom.sf(n_sampled - count - 1, n_rows, n_rows - size, n_sampled))
