"""Judging labels by trusted rows that have no first label.

A model of the trusted rows stands in for the truth. Labels are contradicted where they fit it clearly worse
than the held-out trusted rows beside them do. The trusted rows may have been chosen by their features or by
their labels, so they speak only for the region and the classes that they cover, and never for class shares.
"""

from collections.abc import Callable, Iterable
from itertools import product
from typing import TypeAlias

import attrs
import numpy as np

from weightkit.core import Floats, Mask
from weightkit.labels.classes import calibrated
from weightkit.labels.design import Design
from weightkit.labels.evidence import Evidence
from weightkit.labels.sampling import imbalance_in_scores
from weightkit.utils.bayesian_linear import Prior

MIN_TRUSTED = 10
_MIN_OF_CLASS = 3
_STANDARD_ERRORS = 2.7
_LEAST_EXPLAINED = 0.1  # A share of the labels' variance.

Regions: TypeAlias = Callable[[Floats, Mask, Mask], Iterable[Mask]]
"""Given each item's misfit, the judged items and the trusted ones, yields disjoint regions of like misfit."""


def whole_table(misfit: Floats, is_judged: Mask, is_trusted: Mask) -> list[Mask]:
    """Return one region."""
    return [np.ones(len(misfit), dtype=bool)]


@attrs.frozen(eq=False)
class Contradiction:
    """Items whose labels the trusted rows contradict, and for each its likely truth and spread about that."""

    is_contradicted: Mask
    outputs: Floats
    spread: Floats


def contradictions(items: Evidence, design: Design, truth: Floats, regions: Regions) -> Contradiction:
    """Return what the `truth` of the design's checked items, which have no first label, says of the rest."""
    is_trusted = np.zeros(len(items.first), dtype=bool)
    is_trusted[design.checked] = True
    labels = items.first.copy()
    labels[design.checked] = truth
    shift = imbalance_in_scores(np.column_stack([items.features, items.outputs]), is_trusted)
    is_judged = items.has_first & ~shift.is_uncovered
    found = Contradiction(np.zeros(len(labels), dtype=bool), items.first.copy(), np.zeros(len(labels)))
    if items.is_number:
        # Rows that were chosen for their labels look like a bias, unless the features show that they weren't.
        misses = (labels - items.outputs)[items.has_first]
        if shift.is_found or misses.var() > (1 - _LEAST_EXPLAINED) * labels[items.has_first].var():
            is_judged &= (truth.min() <= labels) & (labels <= truth.max())
        judge = _judge_numbers
    else:
        is_judged &= labels @ (truth.sum(axis=0) >= _MIN_OF_CLASS) > 0
        judge = _judge_classes
    if is_judged.sum() >= MIN_TRUSTED:
        judge(items, design, labels, is_judged, is_trusted, regions, found)
    return found


def _judge_classes(
    items: Evidence,
    design: Design,
    labels: Floats,
    is_judged: Mask,
    is_trusted: Mask,
    regions: Regions,
    found: Contradiction,
) -> None:
    """Write into `found` each region in which labels turn into other classes at a rate above 0.

    The trusted rows are tried as they are, and reweighted to the others' class shares. Both must contradict.
    """
    truth, n_others = labels[design.checked], labels.shape[1] - 1
    shares = labels[is_judged].mean(axis=0) / np.maximum(labels[is_trusted].mean(axis=0), 1e-12)
    weightings = [np.ones(len(labels)), np.maximum(labels @ shares, 1e-3)]
    stand_ins = [calibrated(items.outputs, design, truth, each[design.checked]) for each in weightings]
    if_right = [(each**2).sum(axis=1) for each in stand_ins]
    shortfalls = [best - (each * labels).sum(axis=1) for best, each in zip(if_right, stand_ins, strict=True)]
    # A label's expected shortfall is its rate of being wrong, times this span.
    span = if_right[0] - (1 - if_right[0]) / n_others
    for region in regions(shortfalls[0] / max(span.mean(), 1e-3), is_judged, is_trusted):
        rows, trusted = region & is_judged, region & is_trusted
        tests = [
            _excess(shortfall[rows], shortfall[trusted], weights[trusted])
            for shortfall, weights in zip(shortfalls, weightings, strict=True)
        ]
        if all(is_clear and excess > 0 for excess, is_clear in tests):
            rate = np.clip(tests[0][0] / max(span[rows].mean(), 1e-3), 0.01, 0.99)
            outputs = stand_ins[0][rows] * np.where(labels[rows], 1 - rate, rate / n_others)
            found.outputs[rows] = outputs / outputs.sum(axis=1, keepdims=True)
            found.is_contradicted[rows] = True


def _judge_numbers(
    items: Evidence,
    design: Design,
    labels: Floats,
    is_judged: Mask,
    is_trusted: Mask,
    regions: Regions,
    found: Contradiction,
) -> None:
    """Write into `found` each region whose labels have a bias, or a scatter beyond that of the truth."""
    gaps = _number_stand_in(items, design, labels[design.checked]) - labels
    for region in regions(np.abs(gaps) / (np.abs(gaps).mean() or 1), is_judged, is_trusted):
        rows, trusted = region & is_judged, region & is_trusted
        own, natural, even = gaps[rows], gaps[trusted], np.ones(trusted.sum())
        bias, is_biased = _excess(own, natural, even)
        scatter, is_clear = _excess(np.abs(own - own.mean()), np.abs(natural - natural.mean()), even)
        is_scattered = is_clear and scatter > 0
        if is_biased:
            found.outputs[rows] += bias
        if is_scattered:
            share = max(1 - natural.var() / own.var(), 0)
            found.outputs[rows] += share * (own - own.mean())
            found.spread[rows] = np.sqrt(share * natural.var())
        found.is_contradicted[rows] = is_biased or is_scattered


def _number_stand_in(items: Evidence, design: Design, truth: Floats) -> Floats:
    """Return the first labels' model, corrected on the trusted items by a line and a Gaussian process."""
    unit = items.first.std() or 1.0
    needed = (truth - items.outputs[design.checked]) / unit
    design = design.with_terms([np.ones(len(items.first)), (items.outputs - items.outputs.mean()) / unit])
    priors = [
        Prior(design.padded([needed.mean()]), np.array([1.0, slope, linear, smooth]), 1.0)
        for slope, linear, smooth in product((0.1, 100.0), (0.02, 0.5, 20.0), (0.02, 0.5, 20.0))
    ]
    return np.asarray(
        items.outputs + unit * design.held_out_fit(design.problem(needed, logistic=False), priors)
    )


def _excess(values: Floats, trusted: Floats, weights: Floats) -> tuple[float, bool]:
    """Return the mean of `values` less the weighted mean of `trusted`, and whether it is beyond chance."""
    mean = np.average(trusted, weights=weights)
    variance = max(values.var(), np.average((trusted - mean) ** 2, weights=weights))
    error = np.sqrt(variance * (1 / len(values) + np.sum(weights**2) / weights.sum() ** 2))
    excess = float(values.mean() - mean)
    return excess, bool(abs(excess) > _STANDARD_ERRORS * error)
