"""The factor that brings each source's labels to the target's scale, in a regression.

A true factor shows in three ways: in the ratio of the labels' spreads, in the slope of the target's labels on
a model of the source, and inversely in the slope of the source's labels on a model of the target. None will
do alone. The spreads also differ when the features do, and both slopes fall when part of a source is wrong.
"""

import math
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from weightkit.core import Floats, Indices, Sample
from weightkit.engine.stagewise.objectives import quantiles
from weightkit.utils.sampling import at_most

Probe: TypeAlias = Callable[[Indices, Indices], Floats]
"""Fits a quick model to the first rows, and returns its predictions for the second."""

_FEWEST_TARGET_ROWS = 5
_FEWEST_ROWS_TO_MODEL = 30
_MOST_ROWS = 1000
_STANDARD_ERRORS = 3.0
_LEAST_RATIO = 1.25  # The trees make up for a smaller one at little cost.
_DROWNING_RATIO = 2.5
_HOPELESS_RATIO = 5.0
_NOISY_RATIO = 1.5  # A source that is unrelated to the target drowns it sooner.
_LEAST_PRODUCT = 0.5  # Of the two slopes, which is 1 for a true factor and flawless models.
_UNRELATED_SPREAD = 0.1  # What is left of such a source's spread, as a share of the target's.


class _Slope(NamedTuple):
    value: float
    error: float

    def differs_from(self, other: float) -> bool:
        return abs(self.value - other) > _STANDARD_ERRORS * self.error


def source_scales(sample: Sample, probe: Probe) -> Floats:
    """Return a factor for each source. It is 1 unless the labels are shown to be on another scale."""
    scales = np.ones(len(sample.domains.source_names))
    if sample.classes is not None or not len(scales) or sample.size("target") < _FEWEST_TARGET_ROWS:
        return scales
    target = np.sort(at_most(_MOST_ROWS, sample.indices("target")))
    target_spread = _spread(sample, target)
    if not target_spread:
        return scales
    sources = [np.sort(at_most(_MOST_ROWS, rows)) for rows in sample.sources]
    # One model of the target clears most sources, which then need no model of their own.
    of_target = np.zeros(sample.n_rows)
    of_target[np.concatenate(sources)] = probe(target, np.concatenate(sources))
    for code, rows in enumerate(sources):
        spread = _spread(sample, rows)
        if spread:
            backwards = _slope(sample, rows, of_target[rows])
            scales[code] = _scale(sample, rows, target, target_spread / spread, backwards, probe)
    return scales


def _scale(
    sample: Sample, source: Indices, target: Indices, ratio: float, backwards: _Slope, probe: Probe
) -> float:
    """Return one source's factor. `ratio` is the spread of the target's labels over that of its own."""
    n_rows = min(sample.size(source), sample.size(target))
    if sample.size(source) < _FEWEST_ROWS_TO_MODEL:
        # Few labels are often alike, or spread widely, by chance.
        return ratio if _side(ratio, _DROWNING_RATIO, n_rows / 4) < 0 else 1.0

    side = _side(ratio, _LEAST_RATIO, n_rows)
    is_related = backwards.differs_from(0)
    is_reversed = is_related and backwards.value < 0
    is_rescaled = is_related and side * (backwards.value - 1) < 0
    drowns_target = _side(ratio, _DROWNING_RATIO if is_related else _NOISY_RATIO, n_rows) < 0
    if not (is_reversed or is_rescaled or drowns_target):
        return 1.0
    predictions, on_source = np.split(probe(source, np.r_[target, source]), [len(target)])
    forwards = _slope(sample, target, predictions)
    # A source whose features range more widely differs no longer on the rows that are like the target's.
    local_spread = _spread(sample, source[_nearest(on_source, predictions)])
    local_ratio = ratio
    if local_spread and forwards.error < math.inf:
        local_ratio = _spread(sample, target) / local_spread
    if not forwards.differs_from(1):
        # The slope may say nothing, as when the target lies outside the source's range.
        if not forwards.differs_from(0) and _side(max(ratio, local_ratio), _HOPELESS_RATIO, n_rows) < 0:
            return ratio
        return 1.0
    if not is_reversed and _side(local_ratio, _LEAST_RATIO) != side:
        return 1.0

    is_rescaled = is_rescaled and _side(forwards.value, _LEAST_RATIO) == side
    if (is_reversed or is_rescaled) and forwards.value * backwards.value > _LEAST_PRODUCT:
        return forwards.value
    is_of_use = forwards.differs_from(0) and forwards.value > 1 / _DROWNING_RATIO
    if is_of_use or not drowns_target:
        return 1.0
    # No factor makes this source right, but its errors must not outweigh the target's own.
    noise = np.median(np.abs(sample.y[source] - on_source))
    if noise < _DROWNING_RATIO * _spread(sample, target) and _is_partly_right(sample, target, predictions):
        return 1.0
    if is_related:
        return math.copysign(min(abs(forwards.value), ratio), backwards.value)
    return ratio * _UNRELATED_SPREAD


def _side(ratio: float, least: float, n_rows: float = math.inf) -> int:
    """Return 1 for a ratio above `least`, -1 for one below its inverse, and otherwise 0.

    A ratio of the spreads of `n_rows` labels must also be about two standard errors from 1.
    """
    least = max(least, math.exp(2.4 / math.sqrt(n_rows)))
    return int(ratio > least) - int(ratio < 1 / least)


def _nearest(values: Floats, wanted: Floats) -> Indices:
    """Return the positions of the few `values` on either side of each that is wanted."""
    order = values.argsort(kind="stable")
    positions = values[order].searchsorted(wanted)[:, np.newaxis] + np.arange(-3, 3)
    return order.take(positions.ravel(), mode="clip")


def _is_partly_right(sample: Sample, target: Indices, predictions: Floats) -> bool:
    """Return whether the source's model is close on many target rows, and far too extreme on others."""
    spread = _spread(sample, target)
    errors = np.abs(sample.y[target] - predictions) / spread
    mass = sample.mass[target]
    return bool(min(np.average(errors < 0.5, weights=mass), np.average(errors > 3, weights=mass)) > 0.15)


def _slope(sample: Sample, rows: Indices, predictions: Floats) -> _Slope:
    """Regress the labels of `rows` on their predictions, with a standard error (HC3) for unequal noise."""
    if np.ptp(predictions) <= 1e-12 * np.abs(predictions).max():
        return _Slope(0.0, math.inf)
    mass = sample.mass[rows]
    x = predictions - np.average(predictions, weights=mass)
    y = sample.y[rows] - np.average(sample.y[rows], weights=mass)
    unit = np.abs(x).max()  # Squares of the labels themselves might overflow.
    x, y = x / unit, y / unit
    slope = mass @ (x * y) / (mass @ x**2)
    leverages = 1 / mass.sum() + x**2 / (mass @ x**2)
    residuals = (y - slope * x) / np.maximum(1 - leverages, 0.1)
    error = np.hypot.reduce(np.sqrt(mass) * x * residuals) / (mass @ x**2)
    return _Slope(float(slope), float(error))


def _spread(sample: Sample, rows: Indices) -> float:
    """Return the median distance from the median, among the labels that are not tied with it."""
    y, mass = sample.y[rows], sample.mass[rows]
    [median] = quantiles(y, mass, 0.5)
    distances = np.abs(y - median)
    differs = distances > 1e-12 * abs(median)
    if not differs.any():
        return 0.0
    return float(quantiles(distances[differs], mass[differs], 0.5)[0])
