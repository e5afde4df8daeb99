"""Which rows the target's learner misjudges only because their class is rare."""

import numpy as np

from weightkit.core import Floats, Sample

_RARE = 2.5


def rarity(sample: Sample) -> Floats:
    """Return how many times as large the commonest class is as each row's, or 1 if it is under 2.5 times."""
    sizes = np.bincount(sample.class_codes, sample.mass)
    ratio = sizes.max() / sizes[sample.class_codes]
    return np.where(ratio >= _RARE, ratio, 1.0)
