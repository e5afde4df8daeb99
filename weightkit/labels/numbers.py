"""The model of wrong numbers. It ranks and proposes; nothing here is taken on trust.

One Gaussian process on the checks predicts the correction that a label needs, and a second how far off that
prediction is.
"""

from itertools import product

import numpy as np
from scipy.special import erf, expit
from scipy.stats import median_abs_deviation

from weightkit.core import Floats, Indices
from weightkit.labels.arrays import shrunken_means
from weightkit.labels.design import Design
from weightkit.labels.evidence import Evidence
from weightkit.labels.posterior import Proposal
from weightkit.labels.votes import Items
from weightkit.learners.bayesian_linear import Prior

_OUTLIER = 4.0  # In robust deviations.
_REACH = 4.0  # Times the largest value among the checks.
_SLOPE_VARIANCE = 0.15
_LEAST_SPREAD = 0.4  # Of the average spread.
_LEAST_SCALE = 0.05  # Of the labels' mean size.
_CLEARLY_LIKELIER = 0.25  # A log-likelihood ratio, for each check.
_LEAST_CHECKS = 16  # Fewer must show as much in all as so many.


def propose_numbers(items: Items, design: Design | None, truth: Floats) -> Proposal:
    """Return each item's likely number, given the `truth` of the design's checked items, if any."""
    evidence, first = items.evidence, items.evidence.first
    distance = np.abs(first - evidence.outputs)
    if design is None:
        unexplained = (distance + 0.1 * np.median(distance)) * np.exp(-evidence.confidence / 2) / 2
        return Proposal(first, np.zeros(len(first)), unexplained, np.ones(len(first)))

    checked = design.checked
    scales = _scales(first, checked, truth)
    needed = (truth - first[checked]) / scales[checked]
    terms = [term / scales for term in _terms(items)]
    model = design.with_blocks([np.ones(len(first)), *terms], [evidence.annotators, evidence.groups])
    problem = model.problem(needed, logistic=False)
    corrections = model.held_out_fit(problem, _priors(model, problem.features, needed))

    # No check can vouch for a change far larger than any that it showed, or that was tried on it.
    shown = min(np.abs(needed).max(), np.abs(corrections[checked]).max())
    corrections[np.abs(corrections) > _REACH * shown] = 0.0
    spread = _spread(evidence, design, scales, terms[0], corrections, needed - corrections[checked])
    is_like_checks = distance / scales <= _REACH * (distance / scales)[checked].max()
    # By the rule of succession, n checks that met no such error leave it a chance of 1 / (n + 2).
    n_alike = np.where(is_like_checks, len(checked), 0)
    return Proposal(first + scales * corrections, scales * spread, distance / (n_alike + 2), scales)


def expected_error(offsets: Floats, spread: Floats) -> Floats:
    """Return the mean absolute value of normal errors with these means and deviations."""
    sizes = np.abs(offsets)
    z = sizes / np.maximum(spread, 1e-9 * sizes + 1e-300)
    return np.asarray(spread * np.sqrt(2 / np.pi) * np.exp(-(z**2) / 2) + sizes * erf(z / np.sqrt(2)))


def usual_distance(evidence: Evidence) -> float:
    """Return the robust deviation of the labels from their model. It is positive."""
    gaps = (evidence.outputs - evidence.first)[evidence.has_first]
    size = np.abs(evidence.first).max() or 1.0
    if not len(gaps):
        return float(size)
    return float(max(median_abs_deviation(gaps, scale="normal"), 0.1 * gaps.std(), 1e-9 * size))


def _scales(first: Floats, checked: Indices, truth: Floats) -> Floats:
    """Return the labels' deviation; or each label's own size, if the errors clearly grow with it."""
    constant = np.full(len(first), first.std() or np.abs(first).max() or 1.0)
    errors = np.abs(truth - first[checked])
    is_wrong = errors > 0
    if not is_wrong.any() or not first.any():
        return constant
    sizes = np.abs(first) + _LEAST_SCALE * np.abs(first).mean()

    def log_likelihood(scales: Floats) -> float:  # Of Laplace's distribution, at its best scale.
        scales = scales[checked][is_wrong]
        return float(-np.log(scales).sum() - len(scales) * np.log(np.mean(errors[is_wrong] / scales)))

    least_ratio = _CLEARLY_LIKELIER * max(is_wrong.sum(), _LEAST_CHECKS)
    if log_likelihood(sizes) - log_likelihood(constant) > least_ratio:
        return np.asarray(sizes)
    return constant


def _terms(items: Items) -> list[Floats]:
    """Return what may be part of the correction.

    These are the step to the model, for all labels, for outliers and for labels that are halfway there; the
    part of the distance that is likely to be real; the biases of an item's annotators, of its only annotator
    and of its group; the label; and a constant.
    """
    evidence = items.evidence
    residuals = evidence.first - evidence.outputs
    distance = np.abs(residuals) / usual_distance(evidence)
    bias = shrunken_means(residuals, evidence.annotators)
    squares = (residuals - bias) ** 2
    variances = 1 + shrunken_means(squares / (squares.mean() or 1.0), evidence.annotators)
    # Less of a distance is real if the annotator is noisy, or was unsure.
    kept = (residuals - bias) / (1 + np.maximum(variances, 0.2) * np.exp(-evidence.confidence))
    return [
        kept - residuals,
        *(-residuals * expit(3 * (distance - limit)) for limit in (_OUTLIER, _OUTLIER / 2)),
        kept,
        (items.combined - evidence.first) * items.has_several,
        bias,
        shrunken_means(residuals, evidence.groups),
        evidence.first - evidence.first.mean(),
        np.full(len(residuals), evidence.first.std()),
    ]


def _priors(design: Design, features: Floats, needed: Floats) -> list[Prior]:
    """List the priors: the labels are right, or all but the outliers are, or partly the model is."""
    effects = (0.02, 0.5) if any(len(levels) for _, levels in design.effects) else (0.02,)
    settings = list(product(effects, (0.02, 0.5, 5.0), (0.02, 0.4, 4.0)))
    priors = []
    # The slopes are of the intercept, the step to the model, and that step for outliers alone.
    for slopes in ([0, 0, 0], [0, 0, 1], [0, 0.5, 0], [0, 1, 0]):
        mean = design.padded(slopes)
        misses = needed - features @ mean
        unexplained = misses.var() + misses.mean() ** 2 / len(misses)
        for effect, linear, smooth in settings:
            # The variances are multiples of the noise's, which is what the other blocks leave unexplained.
            noise = unexplained / (1 + effect + linear + smooth) + 1e-6
            intercept = 0.1 + misses.mean() ** 2 / noise
            of_terms = [_SLOPE_VARIANCE / noise] * (len(design.terms) - 1)
            priors.append(Prior(mean, np.array([intercept, *of_terms, effect, effect, linear, smooth]), 1.0))
        # Or all the rest is noise. Else the many terms would fit a few checks by chance.
        priors.append(Prior(mean, np.full(len(design.terms) + 4, 1e-4), len(settings) / 2))
    return priors


def _spread(
    evidence: Evidence, design: Design, scales: Floats, to_model: Floats, corrections: Floats, misses: Floats
) -> Floats:
    """Return how far off each correction is likely to be, given the `misses` on the checked items."""
    checked = design.checked
    if not misses.any():
        return np.zeros(len(corrections))
    distance, size = _relative(to_model), _relative(corrections - corrections.mean())
    level = evidence.first / scales
    level -= level.mean()
    hints = [
        shrunken_means(distance, evidence.annotators),
        distance - 1,
        -evidence.confidence,
        size - 1,
        level,
    ]
    # A line is not followed far beyond the checks.
    hints = [hint.clip(2 * hint[checked].min() - 1, 2 * hint[checked].max() + 1) for hint in hints]
    design = design.with_blocks([np.ones(len(level)), *hints], [evidence.annotators])
    # The slopes and variances are of the constant and the hints; then come the annotators and the features.
    mean = design.padded([1.0, 0.5, 0.05, 0.3])
    priors = [
        Prior(mean, np.array([1.0, 0.25, 0.03, 0.25, 0.03, 0.03, *[scale] * 3]), 1.0)
        for scale in (0.01, 0.1, 0.5)
    ]
    relative = design.held_out_fit(design.problem(_relative(misses), logistic=False), priors)
    relative = np.maximum(relative, _LEAST_SPREAD)
    return np.asarray(relative * np.sqrt(np.mean(misses**2) / np.mean(relative[checked] ** 2)))


def _relative(values: Floats) -> Floats:
    return np.asarray(np.abs(values) / (np.abs(values).mean() or 1))
