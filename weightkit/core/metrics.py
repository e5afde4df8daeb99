"""Comparing outputs, which are class probabilities or numbers, with the labels."""

from functools import partial

import numpy as np
from scipy import sparse
from sklearn.utils.sparsefuncs import mean_variance_axis

from weightkit.core.arrays import Features, Floats, Labels, Learner
from weightkit.core.outputs import class_probabilities, one_hot, output_of
from weightkit.core.sample import Sample


def as_outputs(sample: Sample) -> Floats:
    """Return what a flawless model would output: one-hot rows, or the numbers themselves."""
    return sample.y if sample.classes is None else one_hot(sample.y, sample.classes)


def model_outputs(model: Learner, X: Features, classes: Labels | None) -> Floats:
    """Return any fitted model's numbers, or its probability for each of `classes`."""
    if classes is None:
        return output_of(model, X, "predict").astype(np.float64).ravel()
    return class_probabilities(model, partial(output_of, model, X), classes)


def column_variances(X: Features) -> Floats:
    """Return each column's variance, taken about its mean so that a huge constant column has none."""
    if sparse.issparse(X):
        return np.asarray(mean_variance_axis(X.astype(np.float64), axis=0)[1])
    return np.asarray(np.var(np.asarray(X), axis=0, dtype=np.float64))


def squared_loss(residuals: Floats) -> Floats:
    """Return each row's squared residual; summed over the classes, that is the Brier loss."""
    return np.asarray((residuals.reshape(len(residuals), -1) ** 2).sum(axis=1))


def correlation(outputs: Floats, truth: Floats, mass: Floats) -> float:
    """Return the weighted correlation, pooled over the classes; 0 if either side is constant."""
    shares = mass / mass.sum()
    # Subtracting the first row first makes a constant side exactly 0.
    shifted = [side.reshape(len(side), -1) - side[0] for side in (outputs, truth)]
    first, second = (np.sqrt(shares)[:, np.newaxis] * (side - shares @ side) for side in shifted)
    norms = np.linalg.norm(first) * np.linalg.norm(second)
    return float(np.vdot(first, second) / norms) if norms > 0 else 0.0


def is_partly_unshifted(differences: Floats, offset: float, mass: Floats) -> bool:
    """Return whether over 15% of the differences between two domains lie near 0, and far from `offset`.

    The median difference is then that of a faulty part of the source, and no offset of the whole.
    """
    return bool(np.average(np.abs(differences) < abs(offset) / 3, weights=mass) > 0.15)
