"""Sums and means by code, and the loss of a label."""

import numpy as np
import pandas as pd
from scipy import sparse

from weightkit.core import Floats, Indices


def first_rows(codes: Indices) -> Indices:
    """Return the position at which each code first appears, in the order of the codes."""
    return np.unique(codes, return_index=True)[1]


def sums_by(codes: Indices, values: Floats) -> Floats:
    """Return the sum of the `values`, along their first axis, for each code."""
    n_rows = len(codes)
    shape = (codes.max() + 1, n_rows)
    return np.asarray(sparse.csr_array((np.ones(n_rows), (codes, np.arange(n_rows))), shape) @ values)


def means_by(codes: Indices, values: Floats) -> Floats:
    """Return the mean of the `values`, along their first axis, for each code. Every code must occur."""
    return np.asarray((sums_by(codes, values).T / np.bincount(codes)).T)


def safe_scale(scale: float) -> float:
    """Return `scale`, or 1 in place of 0, so that it can be divided by."""
    if scale == 0:
        return 1.0
    return scale


def squared_errors(labels: Floats, truth: Floats) -> Floats:
    """Return each number's squared error, or for one-hot labels the probability that they are wrong."""
    if labels.ndim == 1:
        return (labels - truth) ** 2
    return np.asarray(np.maximum(1 - (labels * truth).sum(axis=1), 0))


def shrunken_means(values: Floats, codes: Indices) -> Floats:
    """Return how far the mean of each row's code lies from the overall mean, less the part that is chance.

    This is the empirical Bayes estimate of a random effect. A code of -1 gives 0.
    """
    is_coded = codes >= 0
    if not is_coded.any():
        return np.zeros(len(codes))
    own = pd.factorize(codes[is_coded])[0]
    centred = values[is_coded] - values[is_coded].mean()
    counts = np.bincount(own)
    means = np.bincount(own, centred) / counts
    # The variances within and between the codes, by the method of moments.
    within = np.sum((centred - means[own]) ** 2) / max(len(own) - len(counts), 1)
    if within == 0:  # As when every code has one row.
        within = centred.var()
    between = max(counts @ means**2 - len(counts) * within, 0.0) / len(own)
    effects = np.zeros(len(codes))
    if between > 0:
        effects[is_coded] = (means * between / (between + within / counts))[own]
    return effects
