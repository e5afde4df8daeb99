"""The weighted losses of the linear learners, by their first and second derivatives in the scores."""

from typing import Protocol

import numpy as np

from weightkit.core import Floats, Indices
from weightkit.learners.matrices import Reals


class SmoothLoss(Protocol):
    """A loss at some scores. Its arrays have shape (n_scores, n_rows).

    Attributes
    ----------
    intercept : ndarray of shape (n_scores,)
        The best scores that are the same for every row.
    slopes, curvatures : ndarray
        The first and second derivatives in each score, set by `move_to`.
    """

    intercept: Floats
    slopes: Reals

    @property
    def curvatures(self) -> Reals: ...

    def move_to(self, scores: Reals) -> None:
        """Take the derivatives at these scores."""

    def curvature_along(self, change: Reals) -> float:
        """Return the second derivative along a change in the scores."""


class _OneScore:
    slopes: Reals
    curvatures: Reals

    def curvature_along(self, change: Reals) -> float:
        return float(np.vdot(self.curvatures * change, change))


class SquaredLoss(_OneScore):
    """Half the squared residual."""

    def __init__(self, y: Floats, weights: Reals) -> None:
        self._y, self.curvatures = y, weights[np.newaxis]
        self.intercept: Floats = self.curvatures @ y / weights.sum()

    def move_to(self, scores: Reals) -> None:
        self.slopes = self.curvatures * (scores - self._y)


class BinaryLoss(_OneScore):
    """The log loss of two classes, whose `signs` are −1 and +1."""

    def __init__(self, signs: Reals, weights: Reals, class_weights: Floats) -> None:
        self._signs, self._weights = signs[np.newaxis], weights[np.newaxis]
        self._steepest_slopes = -self._signs * weights
        self.intercept = np.log(class_weights[1:] / class_weights[0])

    def move_to(self, scores: Reals) -> None:
        # The probability of the wrong class, 1 / (1 + exp(margin)), computed in place.
        wrong = scores * self._signs
        np.exp(wrong, out=wrong)
        wrong += 1
        np.reciprocal(wrong, out=wrong)
        self.slopes = wrong * self._steepest_slopes
        self.curvatures = 1 - wrong
        self.curvatures *= wrong
        self.curvatures *= self._weights


class MultinomialLoss:
    """The log loss of a softmax over three or more classes."""

    def __init__(self, codes: Indices, weights: Reals, class_weights: Floats) -> None:
        self._true = codes * len(codes) + np.arange(len(codes))  # Positions in the flattened scores.
        self._weights = weights
        self._ones = np.ones(len(class_weights), weights.dtype)  # A product sums the classes fastest.
        self.intercept = np.log(class_weights / class_weights.max())

    def move_to(self, scores: Reals) -> None:
        shares = np.subtract(scores, np.maximum.reduce(scores), order="C")  # So that `flat` is a view.
        np.exp(shares, out=shares)
        shares *= 1 / np.dot(self._ones, shares)
        self._probabilities, self.slopes = shares, shares * self._weights
        # The true class takes the sum of the others, since 1 − p rounds to 0 on a confident row.
        flat = self.slopes.reshape(-1)
        flat[self._true] = 0
        self._missed = np.dot(self._ones, self.slopes)
        flat[self._true] = -self._missed

    @property
    def curvatures(self) -> Reals:
        curvatures: Reals = self.slopes * (1 - self._probabilities)
        curvatures.put(self._true, self._missed * self._probabilities.take(self._true))
        return curvatures

    @property
    def couplings(self) -> Reals:
        """Minus the product of two rows of this is the mixed derivative in those two classes' scores."""
        couplings: Reals = self._probabilities * np.sqrt(self._weights)
        return couplings

    def curvature_along(self, change: Reals) -> float:
        # Each row adds the variance of its change, over the classes' probabilities.
        squares = change - np.dot(self._ones, self._probabilities * change)
        squares *= squares
        squares *= self._probabilities
        return float(np.dot(np.dot(self._ones, squares), self._weights))
