"""What the label model concludes."""

from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from weightkit.core import Floats, Indices

N_DRAWS = 200
_LEAST_PROBABILITY = 0.05  # Of a class that gets a row to train on.


@attrs.frozen(eq=False)
class LabelPosterior:
    """What each row's true label is likely to be.

    Attributes
    ----------
    outputs : ndarray of shape (n_rows,) or (n_rows, n_classes)
        The true label's mean, or its probabilities.
    suggested : ndarray of shape (n_rows,)
        A number, or a class's position. It is the first label unless another is clearly better.
    doubt : ndarray of shape (n_rows,)
        The probability that the first label is wrong, or its expected absolute error.
    trust : ndarray of shape (n_rows,)
        From 0 to 1: the weight for training on the first label.
    precision : ndarray of shape (n_rows,)
        From 0 to 1: the weight for training on `outputs`.
    losses : ndarray of shape (n_rows, N_DRAWS)
        Joint draws of whether the first label is wrong, or of its squared error.
    """

    outputs: Floats
    suggested: NDArray[Any]
    doubt: Floats
    trust: Floats
    precision: Floats
    losses: NDArray[Any]


def training_rows(posterior: LabelPosterior) -> tuple[Indices, NDArray[Any], Floats]:
    """Return the row numbers, the numbers or class positions, and the weights to train on.

    A row comes once for each of its likely classes.
    """
    outputs = posterior.outputs
    if outputs.ndim == 1:
        return np.arange(len(outputs)), posterior.suggested, posterior.precision
    likely = outputs * (outputs >= np.minimum(outputs.max(axis=1, keepdims=True), _LEAST_PROBABILITY))
    rows, classes = np.nonzero(likely)
    return rows, classes, (posterior.precision / likely.sum(axis=1))[rows] * likely[rows, classes]
