"""A small real task, from data that comes with scikit-learn."""

import numpy as np
import pandas as pd
from sklearn.datasets import load_digits

from weightkit.core import Floats
from weightkit.datasets.dataset import Dataset


def load_demo() -> Dataset:
    """Tell odd handwritten digits from even ones, when the handwriting changes its slant.

    Of each digit's 8×8 images, the third that leans furthest left is the source and the third that leans
    furthest right is the target. The whole source is worth about as much as 50 labelled target rows, so
    neither domain can be ignored. The digits are by Alpaydin and Kaynak (UCI, 1998).

    Returns
    -------
    Dataset
        64 pixels between 0 and 1; `y` is 1 for an odd digit.

    Examples
    --------
    >>> load_demo()
    <Dataset 'slanted digits': 596 source rows, 602 target rows, 64 features>
    """
    digits = load_digits()
    rank = pd.Series(_slant(digits.images).round(9)).groupby(digits.target).rank(pct=True).to_numpy()
    source, target = np.flatnonzero(rank <= 1 / 3), np.flatnonzero(rank > 2 / 3)
    rows = np.r_[source, target]
    sample_domain = np.repeat([0, -1], [len(source), len(target)])
    return Dataset(digits.data[rows] / 16, digits.target[rows] % 2, sample_domain, "slanted digits")


def _slant(images: Floats) -> Floats:
    """Return how many pixels each image's ink moves to the right for each pixel up."""
    ink = images.reshape(len(images), -1)
    ink = ink / ink.sum(axis=1, keepdims=True)
    down, right = (axis - (ink @ axis)[:, None] for axis in np.indices(images.shape[1:]).reshape(2, -1))
    slant: Floats = -(ink * down * right).sum(axis=1) / (ink * down**2).sum(axis=1)
    return slant
