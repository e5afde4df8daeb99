"""Rules that value a source row by what it does for the target's rows."""

from itertools import product

import attrs
import numpy as np
from sklearn.metrics import pairwise_distances_chunked

from weightkit.core import CLASSIFICATION, Floats, Indices, Mask, Round, number, to_log
from weightkit_noise.base import SourceLevel, scaled_features
from weightkit_noise.rare_classes import least_multiplier, rarity


@attrs.frozen
class TargetAlignment(SourceLevel):
    """Weigh a row by how far a step along its gradient would lower the target's loss.

    The multiplier is ``max(0, g · G)``, scaled to a mean of 1, where g is the row's gradient and G the
    target's. A tree's parameters are its leaves, so ``g · G`` is the row's residual times the sum of the
    target's residuals in its leaf. A member without leaves, as in a `Reweighter`, is taken to be linear in
    `X`: for a network, pass its embedding as `X`. The paper uses one mini-batch's product. One tree's is
    mostly noise, so the memory adds it up over the rounds. A class with few rows in the target keeps a least
    multiplier, as in `KNNShapley`.

    Parameters
    ----------
    warm_up : float between 0 and 1
        The fraction of the rounds in which the products are only added up.

    References
    ----------
    Ren, Zeng, Yang and Urtasun (2018), Learning to reweight examples for robust deep learning. Checked
    against the authors' code.
    """

    warm_up: float = attrs.field(default=0.1, validator=number(0, 1))

    def remember(self, round: Round, memory: Floats | None) -> Floats:
        sample, leaves = round.sample, round.member.leaves
        residuals = round.member.residuals.reshape(sample.n_rows, -1)
        of_target = residuals * (sample.mass * sample.rows("target"))[:, np.newaxis]
        if leaves is None:
            X = scaled_features(self, sample)
            pull = X @ (X.T @ of_target) + of_target.sum(axis=0)
        else:
            pull = _totals_by_leaf(of_target, leaves, is_sum=round.ensemble is round.member)
        alignment: Floats = (residuals * pull).sum(axis=1)
        return alignment if memory is None else memory + alignment

    def log_level(self, round: Round, memory: Floats) -> Floats:
        rows, positive = round.sample.rows(self.on), memory.clip(0)
        mean = np.average(positive[rows], weights=round.sample.mass[rows])
        if round.progress <= self.warm_up or mean == 0:
            return np.zeros(len(memory))
        least = least_multiplier(round.sample, round.sample.indices("target"))
        return to_log(np.maximum(positive / mean, least))


@attrs.frozen
class KNNShapley(SourceLevel):
    """Weigh a source row by its Shapley value to a nearest-neighbour classifier of the target's rows.

    Sort the N source rows by their distance from a target row, with ``m = 1`` where the labels match. Then
    ``s[N] = m[N] / max(k, N)`` and ``s[i] = s[i+1] + (m[i] − m[i+1]) / max(k, i)``. The memory is the mean of
    s over the target rows. Distances are Euclidean, on the columns of ``TableEncoder("linear")``. Rows at one
    distance are valued together, so that their order does not matter.

    The paper ends at the values. Here a row below 0 gets 0, and the multiplier rises to 1 with the value.

    A rare class's rows would all be below 0, since most of the target rows near them are of other classes. So
    what a row is worth to a target row of its own class is multiplied by the rarity of `SmallLoss`. And a
    class with under ten rows in the target keeps a least multiplier, which is 1 if it has none.

    Parameters
    ----------
    k : int, at least 1
        The number of neighbours.
    ramp : float, at least 0
        The value that earns a multiplier of 1, in units of the mean absolute value. With 0, every row that is
        not below 0 gets 1, and so do many wrong labels that lie far from any target row.
    max_target_rows : int, at least 1
        A larger target is sampled, since each of its rows costs one sort of the source.

    References
    ----------
    Jia et al. (2019), Efficient task-specific data valuation for nearest neighbor algorithms. Checked against
    the authors' code, and against Shapley values by enumeration.
    """

    tasks = CLASSIFICATION
    fixed = True

    k: int = attrs.field(default=10, validator=number(low=1, whole=True))
    ramp: float = attrs.field(default=1.0, validator=number(low=0))
    max_target_rows: int = attrs.field(default=500, validator=number(low=1, whole=True))

    def remember(self, round: Round, memory: None) -> Floats:
        sample, X = round.sample, scaled_features(self, round.sample)
        source, target = sample.indices("source"), self._judges(round)
        values, rarities = np.zeros(sample.n_rows), rarity(sample)
        if len(source):
            chunks = pairwise_distances_chunked(X[target], X[source], working_memory=16)
            for row, distances in zip(target, (each for chunk in chunks for each in chunk), strict=True):
                matches = sample.y[source] == sample.y[row]
                weight = sample.mass[row] * np.where(matches, rarities[row], 1)
                values[source] += weight * self._values(distances, matches, sample.mass[source])
        return (values / float(sample.mass[target].sum())).round(14)  # So that a value of 0 has no sign.

    def log_level(self, round: Round, memory: Floats) -> Floats:
        sample = round.sample
        full = self.ramp * (sample.mass @ np.abs(memory)) / sample.size("source")
        multiplier = (memory / full).clip(0, 1) if full else memory >= 0
        multiplier = np.maximum(multiplier, least_multiplier(sample, self._judges(round)))
        return to_log(np.where(sample.rows("source"), multiplier, 1))

    def _judges(self, round: Round) -> Indices:
        """Return the target rows that value the source. Within a round, they are the same at each call."""
        target = round.sample.indices("target")
        if len(target) <= self.max_target_rows:
            return target
        return round.random("target rows").choice(target, self.max_target_rows, replace=False)

    def _values(self, distances: Floats, matches: Mask, mass: Floats) -> Floats:
        """Return each source row's value to one target row. A ring holds the rows at one distance."""
        ring = np.unique(distances.round(6), return_inverse=True)[1]
        size = np.bincount(ring, mass)
        rank, m = size.cumsum(), np.bincount(ring, mass * matches) / size
        steps = -np.diff(m, append=0) / np.maximum(self.k, rank)
        of_ring = steps[::-1].cumsum()[::-1]
        within_ring = (matches - m[ring]) / np.maximum(self.k, rank - size / 2)[ring]
        return np.asarray(of_ring[ring] + within_ring)


def _totals_by_leaf(values: Floats, leaves: Indices, *, is_sum: bool) -> Floats:
    """Return, for each row and class, the total of `values` in the row's leaves."""
    trees, classes = leaves.reshape(len(values), -1).T, range(values.shape[1])
    has_tree_per_class = is_sum and len(trees) == len(classes)
    totals = np.zeros(values.shape)
    for leaf, column in zip(trees, classes, strict=True) if has_tree_per_class else product(trees, classes):
        totals[:, column] += np.bincount(leaf, values[:, column])[leaf]
    return totals
