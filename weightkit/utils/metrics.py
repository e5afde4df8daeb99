"""Comparing outputs, which are class probabilities or numbers, with the labels."""

import numpy as np

from weightkit.core.arrays import Floats
from weightkit.core.outputs import one_hot
from weightkit.core.sample import Sample


def as_outputs(sample: Sample) -> Floats:
    """Return what a flawless model would output: one-hot rows, or the numbers themselves."""
    return sample.y if sample.classes is None else one_hot(sample.y, sample.classes)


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
