"""Telling a label that is unlikely because its class is rare from one that is unlikely because it is wrong.

An array has one number for each row, which is the same throughout a class.
"""

import numpy as np

from weightkit.core import Floats, Indices, Sample

_ENOUGH_ROWS = 10


def are_even(sample: Sample) -> bool:
    """Return whether no class is rare, and the target bears out the source's share of each."""
    return bool(relative_size(sample).min() >= 0.5 and plausible_share(sample).min() == 1)


def rarity(sample: Sample) -> Floats:
    """Return the factor by which a label's probability is raised before it is judged.

    It makes a class half as common as the commonest, so it is 1 unless the class is rarer than that. Only the
    `plausible_share` of it is granted: a class that is swollen with wrong labels is not excused for them.
    """
    if sample.classes is None:
        return np.ones(sample.n_rows)
    in_source, in_target = _class_sizes(sample)
    sizes = in_source + in_target
    ratio = np.divide(sizes.max(), sizes, out=np.ones(len(sizes)), where=sizes > 0)
    rarities: Floats = np.maximum(1, _plausible_shares(in_source, in_target) * ratio / 2)
    return rarities[sample.class_codes]


def relative_size(sample: Sample) -> Floats:
    """Return a class's size over the commonest's."""
    if sample.classes is None:
        return np.ones(sample.n_rows)
    sizes = sample.whole.class_sizes.sum(axis=0)
    return np.asarray(sizes / sizes.max())[sample.class_codes]


def plausible_share(sample: Sample) -> Floats:
    """Return the largest share of a class's source labels that can be right, by its count in the target.

    It is 1 for a class that either domain lacks.
    """
    return _plausible_shares(*_class_sizes(sample))[sample.class_codes]


def least_multiplier(sample: Sample, judges: Indices) -> Floats:
    """Return the multiplier that a row keeps because too few of the target rows `judges` are of its class.

    It falls from the `plausible_share` with none of them to 0 with ten, or with as many as any class has.
    """
    if sample.classes is None:
        return np.zeros(sample.n_rows)
    sizes = np.bincount(sample.class_codes[judges], sample.mass[judges], len(sample.classes))
    shortfall = np.maximum(0, 1 - sizes / min(_ENOUGH_ROWS, sizes.max()))
    return np.asarray(_plausible_shares(*_class_sizes(sample)) * shortfall)[sample.class_codes]


def _class_sizes(sample: Sample) -> tuple[Floats, Floats]:
    """Return the mass of each class in the source, and in the target. A batch is too small to tell them."""
    in_source, in_target = sample.whole.class_sizes
    return in_source, in_target


def _plausible_shares(in_source: Floats, in_target: Floats) -> Floats:
    if not in_source.any():
        return np.ones(len(in_source))
    expected = in_target.sum() * in_source / in_source.sum()
    at_most = (np.sqrt(in_target) + 1) ** 2  # Two standard errors above a Poisson count.
    return np.where(in_target > 0, at_most / np.maximum(at_most, expected), 1.0)
