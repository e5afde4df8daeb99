"""The factor that brings each source's labels to the target's scale, in a regression.

Labels also spread differently where the features do. So a source is judged on the target's own rows, by how
a model of it predicts their labels. A source that drowns the target, and that no factor suits, gets 0.
"""

import math
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import attrs
import numpy as np

from weightkit.core import Floats, Indices, Sample
from weightkit.core.seeds import at_most
from weightkit.engine.stagewise.objectives import quantiles
from weightkit.engine.stagewise.predicted import Predicted, standard_deviation

Probe: TypeAlias = Callable[[Indices, Indices], Floats]
"""Fits a quick model to the first rows, and returns its predictions for the second."""

_FEWEST_ROWS = 10  # For a slope.
_FEW_ROWS = 30  # With fewer, a true slope often cannot be told from 0.
_ROWS_FOR_A_TAIL = 60
_MOST_NEAR = 0.8  # With a larger share of the source near the target, a second model gains nothing.
_SMALL_SOURCE = 150  # Alone, it has too few rows near a narrow target.
_MOST_ROWS = 1000
_LEAST_RATIO = 1.25  # The trees make up for a smaller one at little cost.
_NOISY_RATIO = 1.5  # A source that is unrelated to the target drowns it sooner.
_DROWNING_RATIO = 2.5
_HOPELESS_RATIO = 5.0
_TELLING_SHARE = 0.15  # Of the rows: more than a stray few.
_LEAST_PRODUCT = 0.5  # Of each domain's slope on the other's model: 1 for a true factor and flawless models.


class _Model(NamedTuple):
    """What a model of one domain predicts for both, and its `_breadth`."""

    source: Predicted
    target: Predicted
    breadth: float


def source_scales(sample: Sample, probe: Probe) -> Floats:
    """Return a factor for each source. It is 1 unless the labels are shown to be on another scale."""
    scales = np.ones(len(sample.domains.source_names))
    if sample.classes is not None or not len(scales):
        return scales
    sample = _with_mass_in_rows(sample)
    target = np.sort(at_most(_MOST_ROWS, sample.indices("target")))
    if not len(target) or np.ptp(sample.y[target]) <= sample.resolution:
        return scales
    sources = [np.sort(at_most(_MOST_ROWS, rows)) for rows in sample.sources]
    # One model of the target clears most sources, which then need no model of their own.
    predictions = np.zeros(sample.n_rows)
    drawn = np.concatenate([target, *sources])
    predictions[drawn] = probe(target, drawn)
    centred = _centred(sample)
    ours = Predicted(centred[target], predictions[target], sample.mass[target])
    for codes in _pools(sample, sources, predictions):
        rows = np.sort(at_most(_MOST_ROWS, np.concatenate([sources[code] for code in codes])))
        theirs = Predicted(centred[rows], predictions[rows], sample.mass[rows])
        if _is_suspect(theirs, ours):
            of_target = _Model(theirs, ours, _breadth(ours.predictions, theirs.predictions))
            scales[codes] = _scale(_like_with_like(sample, rows, target, probe), of_target)
    return scales


def _with_mass_in_rows(sample: Sample) -> Sample:
    """Return the sample with no more mass in a domain than it has rows. Survey weights add no evidence."""
    domains = sample.domains.codes + 1
    means = np.bincount(domains, sample.mass) / np.maximum(np.bincount(domains), 1)
    if means.max() <= 1:
        return sample
    return attrs.evolve(sample, mass=sample.mass / np.maximum(means, 1)[domains])


def _centred(sample: Sample) -> Floats:
    """Return each label less its domain's median, since an offset is no scale."""
    domains = sample.domains.codes + 1
    medians = quantiles(sample.y, sample.mass, 0.5, domains, len(sample.domains.source_names) + 1)
    return np.asarray(sample.y - medians[domains])


def _pools(sample: Sample, sources: list[Indices], predictions: Floats) -> list[list[int]]:
    """Return the sets of sources to judge as one. Small ones whose labels are of a size go together."""
    pools, small = [], []
    for code, rows in enumerate(sources):
        y, mass = sample.y[rows], sample.mass[rows]
        if not y.any():
            continue
        is_reversed = mass.sum() >= _FEW_ROWS and Predicted(y, predictions[rows], mass).slope.is_negative
        if mass.sum() > _SMALL_SOURCE or is_reversed:
            pools.append([code])
        else:
            small.append((quantiles(np.abs(y[y != 0]), mass[y != 0], 0.5)[0], sample.size(rows), code))
    last_size, last_rows = 0.0, math.inf
    for size, n_rows, code in sorted(small):
        if not last_size or size / last_size > _beyond_chance(_LEAST_RATIO, min(n_rows, last_rows) / 4):
            pools.append([])
        pools[-1].append(code)
        last_size, last_rows = size, n_rows
    return pools


def _is_suspect(source: Predicted, target: Predicted) -> bool:
    """Return whether a source is far wider than the target, or at odds with the target's model."""
    if not source.spread or not target.spread:
        return False
    if _is_wider(source, target, _DROWNING_RATIO) or _has_outliers(source, target):
        return True
    slope = source.slope
    if slope.least <= 0:
        return _is_wider(source, target, _NOISY_RATIO)
    if slope.value > 1:
        return _is_wider(source, target, _LEAST_RATIO)
    return slope.value < 0 or _is_wider(target, source, _LEAST_RATIO)


def _like_with_like(sample: Sample, source: Indices, target: Indices, probe: Probe) -> _Model:
    """Model the source where the target lies.

    A model of a broad source is coarse within a narrow target, so it only picks the rows for a second one.
    """
    on_target, on_source = np.split(probe(source, np.r_[target, source]), [len(target)])
    breadth = _breadth(on_source, on_target)
    order = on_source.argsort(kind="stable")
    first, last = on_source[order].searchsorted([on_target.min(), on_target.max()])
    margin = _FEW_ROWS // 2
    near = np.sort(source[order[max(first - margin, 0) : last + margin]])
    if len(near) < _MOST_NEAR * len(source):
        source = near
        on_target, on_source = np.split(probe(source, np.r_[target, source]), [len(target)])
    return _Model(
        Predicted(sample.y[source], on_source, sample.mass[source]),
        Predicted(sample.y[target], on_target, sample.mass[target]),
        breadth,
    )


def _breadth(on_own_rows: Floats, on_others: Floats) -> float:
    """Return how much more a model varies on its own domain: a ratio that the features alone may explain."""
    own, other = (standard_deviation(values, np.ones(len(values))) for values in (on_own_rows, on_others))
    if own >= _DROWNING_RATIO * other:
        return _DROWNING_RATIO
    return max(own / other, 1.0)


def _scale(of_source: _Model, of_target: _Model) -> float:
    """Return one source's factor: a conversion if one is shown, else 0 if it drowns the target, else 1."""
    source, target = of_source.source, of_source.target
    if _is_partly_right(source, target):
        return 1.0
    n_rows = min(source.mass.sum(), target.mass.sum())
    # The size of a few labels says more than their slope.
    if n_rows < _FEW_ROWS and target.overshoot > _HOPELESS_RATIO:
        factor = 1 / target.overshoot
        return 0.0 if _is_wild(source, target, factor) else factor
    if n_rows < _FEWEST_ROWS:
        return 1.0
    if _shows_a_factor(of_source, of_target):
        factor = _conversion(target)
        if 1 / _LEAST_RATIO < factor < _LEAST_RATIO:
            return 1.0
        if not _is_wild(source, target, factor):
            return factor
    return 0.0 if _drowns(of_source, of_target) else 1.0


def _shows_a_factor(of_source: _Model, of_target: _Model) -> bool:
    """Return whether the target's labels follow the source's model, but clearly on another scale.

    Noise flattens the slope of the labels on the predictions, and that of the predictions on the labels too.
    So a slope below 1 shows nothing, and one above 1 does.
    """
    source, target = of_source.source, of_source.target
    forwards, backwards = target.slope, target.inverse_slope
    if forwards.least <= 0:
        return False
    if backwards.least > 1 and abs(backwards.value) > _LEAST_RATIO * of_source.breadth:
        return True
    if _is_wider(source, target, _DROWNING_RATIO) and target.overshoot > _DROWNING_RATIO:
        return abs(forwards.value) < 1 / _DROWNING_RATIO
    if forwards.value < 0:
        return forwards.value * of_target.source.slope.value > _LEAST_PRODUCT
    return forwards.least > _LEAST_RATIO * of_target.breadth


def _conversion(target: Predicted) -> float:
    """Return the ratio of the means, which shows a change of unit best, if the two slopes allow it."""
    forwards, backwards = target.slope, target.inverse_slope
    ours, theirs = (np.average(values, weights=target.mass) for values in (target.y, target.predictions))
    if abs(ours) > target.deviation / 2 and np.sign(ours) * np.sign(theirs) == np.sign(forwards.value):
        ratio = float(ours / theirs)
        is_between = forwards.least < abs(ratio) and abs(ratio) * backwards.least < 1
        if is_between and (abs(ratio) < 1) == (abs(forwards.value) < 1):
            return ratio
    return forwards.value


def _drowns(of_source: _Model, of_target: _Model) -> bool:
    """Return whether the source, as it is, is of no use to the target and outweighs it."""
    source, target = of_source.source, of_source.target
    if not target.is_missed:
        return False
    if _is_wider(source, target, _HOPELESS_RATIO) and target.overshoot > _DROWNING_RATIO:
        return True
    if not _is_wild(source, target, 1.0):
        return False
    is_unrelated = max(target.slope.least, of_target.source.slope.least) <= 0
    # Skewed labels often differ in spread by chance, but then the target's range still holds nearly all.
    reaches_further = np.average(~target.spans(source.y), weights=source.mass) > _TELLING_SHARE
    if is_unrelated and reaches_further and _is_wider(source, target, _NOISY_RATIO):
        return True
    return _has_outliers(source, target)


def _has_outliers(source: Predicted, target: Predicted) -> bool:
    """Return whether the source's labels stray far beyond the target's whole range, as heavy tails do not."""
    clipped = np.clip(source.y, *np.quantile(source.y, [0.005, 0.995]))
    # A small target may well have missed the tail.
    reach = np.ptp(target.y) * math.sqrt(max(_ROWS_FOR_A_TAIL / target.mass.sum(), 1))
    return bool(standard_deviation(clipped, source.mass) > reach)


def _is_wider(first: Predicted, second: Predicted, ratio: float) -> bool:
    """Return whether the first labels spread over `ratio` times as widely, and not by chance."""
    return first.spread > _beyond_chance(ratio, min(first.mass.sum(), second.mass.sum())) * second.spread


def _is_wild(source: Predicted, target: Predicted, factor: float) -> bool:
    """Return whether the source, times `factor`, is mostly noise, and noise that outweighs the target."""
    noise = standard_deviation(source.errors, source.mass)
    most = _beyond_chance(_LEAST_RATIO, target.mass.sum()) * target.deviation
    return noise > source.deviation / 2 and abs(factor) * noise > most


def _is_partly_right(source: Predicted, target: Predicted) -> bool:
    """Return whether the source is right in one region and extreme in another, as trees can tell apart."""
    is_inside = target.spans(target.predictions)
    is_close = is_inside & (np.abs(target.errors) < target.spread / 2)
    is_extreme = ~is_inside & (np.abs(target.errors) > 3 * target.spread)
    shares = [np.average(rows, weights=target.mass) for rows in (is_close, is_extreme)]
    return bool(
        min(shares) > _TELLING_SHARE and np.median(np.abs(source.errors)) < _DROWNING_RATIO * target.spread
    )


def _beyond_chance(ratio: float, n_rows: float) -> float:
    """Return `ratio`, or if it is more, two standard errors of a ratio of the spreads of `n_rows` labels."""
    return max(ratio, math.exp(2.4 / math.sqrt(max(n_rows, 0.25))))
