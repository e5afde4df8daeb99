"""Measures of a regression's labels beside a model's predictions for them, safe at any magnitude."""

import math
from typing import NamedTuple

import numpy as np

from weightkit.core import Floats, Mask
from weightkit.engine.stagewise.objectives import quantiles

_STANDARD_ERRORS = 3.0


class Slope(NamedTuple):
    """A slope and its standard error."""

    value: float
    error: float

    @property
    def least(self) -> float:
        """How far from 0 the slope is shown to be. It is negative if the slope may be 0."""
        return abs(self.value) - _STANDARD_ERRORS * self.error

    @property
    def is_negative(self) -> bool:
        return self.value < 0 < self.least


class Predicted(NamedTuple):
    """Some rows' labels, with what a model predicts for them."""

    y: Floats
    predictions: Floats
    mass: Floats

    @property
    def errors(self) -> Floats:
        return self.y - self.predictions

    @property
    def deviation(self) -> float:
        return standard_deviation(self.y, self.mass)

    @property
    def spread(self) -> float:
        return _spread(self.y, self.mass)

    @property
    def slope(self) -> Slope:
        """The slope of the labels on the predictions."""
        return _slope(self.predictions, self.y, self.mass)

    @property
    def inverse_slope(self) -> Slope:
        """The slope of the predictions on the labels."""
        return _slope(self.y, self.predictions, self.mass)

    @property
    def overshoot(self) -> float:
        """The size of the predictions over that of the labels."""
        return float((self.mass @ np.abs(self.predictions)) / (self.mass @ np.abs(self.y)))

    @property
    def is_missed(self) -> bool:
        """Whether the model does worse than a constant, even with its offset removed."""
        return standard_deviation(self.errors, self.mass) >= self.deviation

    def spans(self, values: Floats) -> Mask:
        return np.asarray((self.y.min() <= values) & (values <= self.y.max()))


def _slope(x: Floats, y: Floats, mass: Floats) -> Slope:
    """Regress `y` on `x`, with a standard error (HC3) for unequal noise."""
    if np.ptp(x) <= 1e-12 * np.abs(x).max():
        return Slope(0.0, math.inf)
    x = x - np.average(x, weights=mass)
    y = y - np.average(y, weights=mass)
    unit = np.abs(x).max()  # Squares of the labels themselves might overflow.
    x, y = x / unit, y / unit
    slope = mass @ (x * y) / (mass @ x**2)
    leverages = 1 / mass.sum() + x**2 / (mass @ x**2)
    residuals = (y - slope * x) / np.maximum(1 - leverages, 0.1)
    error = np.hypot.reduce(np.sqrt(mass) * x * residuals) / (mass @ x**2)
    return Slope(float(slope), float(error))


def standard_deviation(values: Floats, mass: Floats) -> float:
    """Return the standard deviation, without squares that might overflow."""
    distances = np.abs(values - np.average(values, weights=mass))
    return float(np.hypot.reduce(np.sqrt(mass / mass.sum()) * distances))


def _spread(values: Floats, mass: Floats) -> float:
    """Return the median distance from the median, among the values that are not tied with it."""
    [median] = quantiles(values, mass, 0.5)
    distances = np.abs(values - median)
    differs = distances > 1e-12 * abs(median)
    if not differs.any():
        return 0.0
    return float(quantiles(distances[differs], mass[differs], 0.5)[0])
