"""Judging labels by trusted rows that have no first label.

A model of the trusted rows stands in for the truth. Labels are contradicted where they fit it clearly worse
than the held-out trusted rows beside them do. The trusted rows may have been chosen by their features or by
their labels, so they speak only for the region and the classes that they cover, and never for class shares.
"""

from collections.abc import Callable, Iterable, Iterator
from itertools import product
from typing import TypeAlias

import attrs
import numpy as np

from weightkit.core import Floats, Mask
from weightkit.labels.arrays import safe_scale
from weightkit.labels.classes import calibrated
from weightkit.labels.design import Design
from weightkit.labels.evidence import Evidence
from weightkit.labels.sampling import imbalance_in_scores
from weightkit.learners.bayesian_linear import Prior

MIN_TRUSTED = 10
_MIN_OF_CLASS = 3  # Trusted rows. Fewer do not speak for their class.
_STANDARD_ERRORS = 2.7  # A one-sided test then has a level of about 0.35%.

Regions: TypeAlias = Callable[[Floats, Floats, Mask], Iterable[Mask]]
"""Given each item's misfit and its weight, and the trusted items, yields disjoint regions of like misfit."""


def whole_table(misfit: Floats, weights: Floats, is_trusted: Mask) -> list[Mask]:
    """Return one region."""
    return [np.ones(len(misfit), dtype=bool)]


@attrs.frozen(eq=False)
class Contradiction:
    """Items whose labels the trusted rows contradict, and for each its likely truth and spread about that."""

    rows: Mask
    outputs: Floats
    spread: float


def contradictions(items: Evidence, design: Design, truth: Floats, regions: Regions) -> list[Contradiction]:
    """Return what the `truth` of the design's checked items, which have no first label, says of the rest."""
    is_trusted = np.zeros(len(items.first), dtype=bool)
    is_trusted[design.checked] = True
    labels = items.first.copy()
    labels[design.checked] = truth
    is_judged = _covered(items, is_trusted, truth)
    if is_judged.sum() < MIN_TRUSTED:
        return []
    comparison = _Comparison(items, design, labels, is_judged, is_trusted, regions)
    if items.is_number:
        return list(comparison.of_numbers())
    return list(comparison.of_classes())


def _covered(items: Evidence, is_trusted: Mask, truth: Floats) -> Mask:
    """Return the labelled items that lie in the region and the classes of the trusted ones."""
    shift = imbalance_in_scores(np.column_stack([items.features, items.outputs]), is_trusted)
    first = items.first
    is_covered = items.has_first & ~shift.is_uncovered
    if not is_covered.any():
        return is_covered
    if not items.is_number:
        return np.asarray(is_covered & (truth.sum(axis=0) >= _MIN_OF_CLASS)[first.argmax(axis=1)])
    if _may_be_chosen_by_label(items, is_trusted, truth):
        return np.zeros(len(first), dtype=bool)
    if shift.is_found:
        is_covered &= (truth.min() <= first) & (first <= truth.max())
    return is_covered


def _may_be_chosen_by_label(items: Evidence, is_trusted: Mask, truth: Floats) -> bool:
    """Tell whether the trusted numbers differ from the others as they would if chosen by their labels.

    Such a choice shifts the model's outputs and its residuals alike, each in proportion to its variance.
    """
    outputs, residuals = items.outputs[items.has_first], (items.first - items.outputs)[items.has_first]
    bias, error = _excess(truth - items.outputs[is_trusted], residuals)
    shift, error_of_shift = _excess(items.outputs[is_trusted], outputs)
    if abs(bias) <= _STANDARD_ERRORS * error and abs(shift) <= _STANDARD_ERRORS * error_of_shift:
        return False
    # Both sides are multiplied by the outputs' variance, which may be 0.
    unexplained = bias * outputs.var() - shift * residuals.var()
    its_error = np.hypot(error * outputs.var(), error_of_shift * residuals.var())
    return bool(abs(unexplained) <= _STANDARD_ERRORS * its_error)


@attrs.frozen(eq=False)
class _Comparison:
    """The judged and the trusted items, each with its only label."""

    items: Evidence
    design: Design
    labels: Floats
    is_judged: Mask
    is_trusted: Mask
    regions: Regions

    def of_classes(self) -> Iterator[Contradiction]:
        """Yield each region in which labels turn into other classes at a rate above 0.

        The trusted items are tried as they are, and reweighted to the others' class shares. Both must agree.
        """
        labels, checked = self.labels, self.design.checked
        n_others = labels.shape[1] - 1
        ratios = labels[self.is_judged].mean(axis=0) / np.maximum(labels[checked].mean(axis=0), 1e-12)
        weightings = [np.ones(len(labels)), np.maximum(labels @ ratios, 1e-3)]
        stand_ins = [
            calibrated(self.items.outputs, self.design, labels[checked], weights[checked])
            for weights in weightings
        ]
        # How much less probability a label gets than a right one would. Its mean is the rate times the span.
        shortfalls = [(each * (each - labels)).sum(axis=1) for each in stand_ins]
        if_right = (stand_ins[0] ** 2).sum(axis=1)
        # The shortfall of a label that has turned into another class at random.
        span = np.maximum(if_right - (1 - if_right) / n_others, 1e-3)
        for rows, trusted in self._split(shortfalls[0] / span, span**2):
            tests = [
                _excess(shortfall[rows], shortfall[trusted], weights[trusted])
                for shortfall, weights in zip(shortfalls, weightings, strict=True)
            ]
            if all(excess > _STANDARD_ERRORS * error for excess, error in tests):
                unweighted_excess, _ = tests[0]
                rate = np.clip(unweighted_excess / span[rows].mean(), 0.01, 0.99)
                # Bayes' rule, for labels that turn at this rate.
                outputs = stand_ins[0][rows] * np.where(labels[rows], 1 - rate, rate / n_others)
                yield Contradiction(rows, outputs / outputs.sum(axis=1, keepdims=True), 0.0)

    def of_numbers(self) -> Iterator[Contradiction]:
        """Yield each region whose labels have a bias, or a scatter beyond that of the truth."""
        gaps = _number_stand_in(self.items, self.design, self.labels[self.design.checked]) - self.labels
        misfit = np.abs(gaps) / safe_scale(np.abs(gaps).mean())
        for rows, trusted in self._split(misfit, np.ones(len(gaps))):
            own, natural = gaps[rows], gaps[trusted]
            bias, error = _excess(own, natural)
            is_biased = abs(bias) > _STANDARD_ERRORS * error
            if not is_biased:
                bias = 0.0
            scatter, error = _excess(np.abs(own - own.mean()), np.abs(natural - natural.mean()))
            noise = 0.0  # The share of the gaps' variance that is the labels' error.
            if scatter > _STANDARD_ERRORS * error:
                noise = max(1 - natural.var() / own.var(), 0.0)
            if is_biased or noise > 0:
                outputs = self.labels[rows] + bias + noise * (own - own.mean())
                yield Contradiction(rows, outputs, float(np.sqrt(noise * natural.var())))

    def _split(self, misfit: Floats, weights: Floats) -> Iterator[tuple[Mask, Mask]]:
        """Yield the judged and the trusted items of each region."""
        weights = np.where(self.is_judged, weights, 0.0)
        for region in self.regions(misfit, weights, self.is_trusted):
            yield region & self.is_judged, region & self.is_trusted


def _number_stand_in(items: Evidence, design: Design, truth: Floats) -> Floats:
    """Return the first labels' model, corrected on the trusted items by a line and a Gaussian process."""
    unit = safe_scale(items.first.std())
    needed = (truth - items.outputs[design.checked]) / unit
    design = design.with_terms([np.ones(len(items.first)), (items.outputs - items.outputs.mean()) / unit])
    priors = [
        Prior(design.padded([needed.mean()]), np.array([1.0, slope, linear, smooth]), 1.0)
        for slope, linear, smooth in product((0.1, 100.0), (0.02, 0.5, 20.0), (0.02, 0.5, 20.0))
    ]
    return np.asarray(
        items.outputs + unit * design.held_out_fit(design.problem(needed, logistic=False), priors)
    )


def _excess(values: Floats, others: Floats, weights: Floats | None = None) -> tuple[float, float]:
    """Return the mean of `values` less the weighted mean of `others`, and a cautious standard error."""
    if weights is None:
        weights = np.ones(len(others))
    mean = np.average(others, weights=weights)
    variance = max(values.var(), np.average((others - mean) ** 2, weights=weights))
    error = np.sqrt(variance * (1 / len(values) + np.sum(weights**2) / weights.sum() ** 2))
    return float(values.mean() - mean), float(error)
