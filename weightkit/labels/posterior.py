"""What the label model concludes."""

from typing import Any

import attrs
from numpy.typing import NDArray

from weightkit.core import Floats

N_DRAWS = 200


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
