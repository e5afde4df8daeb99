"""What the model proposes, and what is left of that once the checks have judged it."""

from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from weightkit.core import Floats, Indices, Mask
from weightkit.labels.checks import Bias

_LEAST_PROBABILITY = 0.05  # Of a class that gets a row to train on.


@attrs.frozen(eq=False)
class Proposal:
    """The model's view of each item's true label. That of a checked item is formed without its unit's checks.

    Attributes
    ----------
    outputs : ndarray of shape (n_items,) or (n_items, n_classes)
        The true label's mean, or its probabilities.
    spread : ndarray of shape (n_items,)
        The deviation of a true number about that mean. It is 0 for classes.
    unexplained : ndarray of shape (n_items,)
        The part of a number's distance from its model that may be an error of a kind that no check met.
    scales : ndarray of shape (n_items,)
        The size in which a number's errors are measured: the same for all, or growing with the label.
    """

    outputs: Floats
    spread: Floats
    unexplained: Floats
    scales: Floats

    @classmethod
    def of_classes(cls, probabilities: Floats) -> "Proposal":
        """Return the proposal of these probabilities."""
        n_items = len(probabilities)
        return cls(probabilities, np.zeros(n_items), np.zeros(n_items), np.ones(n_items))


@attrs.frozen(eq=False)
class HeldOut:
    """What estimates are made from. Each array has a value for every row.

    Attributes
    ----------
    is_known : ndarray of bool
        Whether the row, or another answer for its item, was checked.
    weights : ndarray
        For a random check, the share of its item's rows that were checked; 0 for every other row. An item of
        many answers is likelier to be hit by a random row, and this weighs that out.
    units : ndarray of int
        Codes of what was drawn independently.
    outputs, spread, unexplained, suggested : ndarray
        The model's view of the row and the label that would be suggested, had it not been checked.
    doubt : ndarray
        The model's doubt in that suggestion.
    is_contradicted : ndarray of bool
        Whether the row lies in a region where trusted rows contradict the labels.
    biases : tuple of str
        In what checks were found to differ from a random sample.
    """

    is_known: Mask
    weights: Floats
    units: Indices
    outputs: Floats
    spread: Floats
    unexplained: Floats
    suggested: NDArray[Any]
    doubt: Floats
    is_contradicted: Mask
    biases: tuple[Bias, ...]


@attrs.frozen(eq=False)
class LabelPosterior:
    """What each row's true label is likely to be. Only `doubt` goes beyond what the evidence bears out.

    Attributes
    ----------
    outputs : ndarray of shape (n_rows,) or (n_rows, n_classes)
        The number, or the classes' probabilities, to train on. For a checked item it is the truth.
    suggested : ndarray of shape (n_rows,)
        A number, or a class's position.
    doubt : ndarray of shape (n_rows,)
        The model's probability that the first label is wrong, or its expected absolute error.
    trust : ndarray of shape (n_rows,)
        From 0 to 1: the weight for training on the first label.
    precision : ndarray of shape (n_rows,)
        From 0 to 1: the weight for training on `outputs`.
    held_out : HeldOut
    """

    outputs: Floats
    suggested: NDArray[Any]
    doubt: Floats
    trust: Floats
    precision: Floats
    held_out: HeldOut


def training_rows(posterior: LabelPosterior) -> tuple[Indices, NDArray[Any], Floats]:
    """Return the row numbers, the numbers or class positions, and the weights to train on.

    A row comes once for each of its likely classes.
    """
    outputs = posterior.outputs
    if outputs.ndim == 1:
        return np.arange(len(outputs)), posterior.suggested, posterior.precision
    least = np.minimum(outputs.max(axis=1, keepdims=True), _LEAST_PROBABILITY)  # The likeliest always stays.
    likely = np.where(outputs >= least, outputs, 0.0)
    rows, classes = np.nonzero(likely)
    return rows, classes, (posterior.precision / likely.sum(axis=1))[rows] * likely[rows, classes]
