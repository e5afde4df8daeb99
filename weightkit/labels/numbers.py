"""The model of wrong numbers. It ranks and proposes; nothing here is taken on trust.

The checks teach two Bayesian regressions. The first predicts the correction that a label needs: the truth
less the label. The second, in `spread`, predicts how far off that prediction is. Both measure in the labels'
`scales`, and predict a checked item without its own check.

A residual is a label less the out-of-fold model's output. It is part error, and part real.
"""

from itertools import product

import numpy as np
from scipy.special import erf, expit
from scipy.stats import median_abs_deviation

from weightkit.core import Floats, Indices
from weightkit.labels.arrays import safe_scale, shrunken_means
from weightkit.labels.design import Design
from weightkit.labels.evidence import Evidence
from weightkit.labels.posterior import Proposal
from weightkit.labels.spread import predict_spread
from weightkit.labels.votes import Items
from weightkit.learners.bayesian_linear import Prior

_OUTLIER = 4.0  # The residual, in robust deviations, from which a label counts as an outlier.
_MOST_EXTRAPOLATION = 4.0  # The checks speak for values up to so many times their own largest.

# Errors are measured relative to the label only if that is clearly likelier than one scale for all.
_CLEARLY_LIKELIER = 0.25  # A log-likelihood ratio, for each check that found an error.
_LEAST_CHECKS = 16  # Fewer must show as much in all as so many.
_LEAST_SCALE = 0.05  # Of the labels' mean size, so that a label of 0 can be wrong too.

# What the correction may be, as prior slopes of its terms. The checks weigh these by their evidence.
_HYPOTHESES: tuple[dict[str, float], ...] = (
    {},  # The labels are right.
    {"outlier_to_model": 1.0},  # All but the outliers are.
    {"to_model": 0.5},  # The truth is halfway to the model.
    {"to_model": 1.0},  # The model is right.
)
_SLOPE_VARIANCE = 0.15  # The checks may move a slope by about 0.4.
# The variances to try for each block of the design, from negligible to large, as multiples of the noise's.
_EFFECT_VARIANCES = (0.02, 0.5)
_LINEAR_VARIANCES = (0.02, 0.5, 5.0)
_SMOOTH_VARIANCES = (0.02, 0.4, 4.0)


def propose_numbers(items: Items, design: Design | None, truth: Floats) -> Proposal:
    """Return each item's likely number, given the `truth` of the design's checked items, if any."""
    evidence = items.evidence
    if design is None:
        return _before_checks(evidence)

    first, checked = evidence.first, design.checked
    scales = _scales(first, checked, truth)
    needed = (truth - first[checked]) / scales[checked]
    terms = _terms(items, scales)
    corrections = _predict_corrections(evidence, design, terms, needed)
    misses = needed - corrections[checked]
    spread = predict_spread(evidence, design, first / scales, terms["to_model"], corrections, misses)
    return Proposal(
        outputs=first + scales * corrections,
        spread=scales * spread,
        unexplained=_unexplained(evidence, checked, scales),
        scales=scales,
    )


def expected_error(offsets: Floats, spread: Floats) -> Floats:
    """Return the mean absolute value of normal errors with these means and deviations (a folded normal)."""
    sizes = np.abs(offsets)
    z = sizes / np.maximum(spread, 1e-9 * sizes + 1e-300)  # Finite, even with no spread.
    return np.asarray(spread * np.sqrt(2 / np.pi) * np.exp(-(z**2) / 2) + sizes * erf(z / np.sqrt(2)))


def usual_distance(evidence: Evidence) -> float:
    """Return the robust deviation of the labels from their model. It is positive."""
    differences = (evidence.outputs - evidence.first)[evidence.has_first]
    size = safe_scale(np.abs(evidence.first).max())
    if len(differences) == 0:
        return float(size)
    # The median deviation is 0 if the model fits most labels exactly, and the other if it fits all.
    return float(max(median_abs_deviation(differences, scale="normal"), 0.1 * differences.std(), 1e-9 * size))


def _before_checks(evidence: Evidence) -> Proposal:
    """Keep every label, and doubt it by half of its residual; by less if its labeller was sure."""
    n_items = len(evidence.first)
    distances = np.abs(evidence.first - evidence.outputs)
    floor = 0.1 * np.median(distances)  # A label that agrees with the model may be wrong too.
    unexplained = (distances + floor) * np.exp(-evidence.confidence / 2) / 2
    return Proposal(evidence.first, np.zeros(n_items), unexplained, np.ones(n_items))


def _scales(first: Floats, checked: Indices, truth: Floats) -> Floats:
    """Return the labels' deviation; or each label's own size, if the errors clearly grow with it."""
    deviation = first.std()
    if deviation == 0:
        deviation = safe_scale(np.abs(first).max())
    constant = np.full(len(first), deviation)
    errors = np.abs(truth - first[checked])
    is_wrong = errors > 0
    if not is_wrong.any() or not first.any():
        return constant

    proportional: Floats = np.abs(first) + _LEAST_SCALE * np.abs(first).mean()
    wrong, errors = checked[is_wrong], errors[is_wrong]
    log_ratio = _log_likelihood(errors, proportional[wrong]) - _log_likelihood(errors, constant[wrong])
    if log_ratio > _CLEARLY_LIKELIER * max(len(errors), _LEAST_CHECKS):
        return proportional
    return constant


def _log_likelihood(errors: Floats, scales: Floats) -> float:
    """Return that of Laplace errors with the best multiple of these scales, but for a constant."""
    return float(-np.log(scales).sum() - len(scales) * np.log(np.mean(errors / scales)))


def _terms(items: Items, scales: Floats) -> dict[str, Floats]:
    """Return what may be part of each item's correction, by name. The intercept is first."""
    evidence = items.evidence
    first = evidence.first
    residuals = first - evidence.outputs
    annotator_bias = shrunken_means(residuals, evidence.annotators)
    real_part = _real_part(residuals - annotator_bias, evidence)
    z_scores = np.abs(residuals) / usual_distance(evidence)

    def to_model_beyond(limit: float) -> Floats:
        """Return the step to the model, switched on smoothly as the z-score passes `limit`."""
        return np.asarray(-residuals * expit(3 * (z_scores - limit)))

    in_label_units = {
        "to_model": real_part - residuals,  # It stops short by the part of the residual that is real.
        "outlier_to_model": to_model_beyond(_OUTLIER),
        "mild_outlier_to_model": to_model_beyond(_OUTLIER / 2),
        "real_part": real_part,
        "to_unbiased_consensus": np.where(items.has_several, items.combined - first, 0.0),
        "annotator_bias": annotator_bias,
        "group_bias": shrunken_means(residuals, evidence.groups),
        "label": first - first.mean(),
        "offset": np.full(len(first), first.std()),  # It differs from the intercept if the scales vary.
    }
    return {"intercept": np.ones(len(first))} | {name: term / scales for name, term in in_label_units.items()}


def _real_part(residuals: Floats, evidence: Evidence) -> Floats:
    """Return how much of each residual is likely to be real: half, or less from a noisy or unsure person."""
    squares = residuals**2
    # Each annotator's variance, relative to that of all. Nobody is taken to be free of noise.
    variances = 1 + shrunken_means(squares / safe_scale(squares.mean()), evidence.annotators)
    noise_to_signal = np.maximum(variances, 0.2) * np.exp(-evidence.confidence)
    return np.asarray(residuals / (1 + noise_to_signal))


def _predict_corrections(
    evidence: Evidence, design: Design, terms: dict[str, Floats], needed: Floats
) -> Floats:
    """Regress the corrections that the checks `needed` on the terms, the annotators, the groups and x."""
    design = design.with_blocks(list(terms.values()), [evidence.annotators, evidence.groups])
    problem = design.problem(needed, logistic=False)
    priors = []
    for slopes in _HYPOTHESES:
        mean = design.padded([slopes.get(name, 0.0) for name in terms])
        priors += _priors_about(mean, needed - problem.features @ mean, design)
    corrections = design.held_out_fit(problem, priors)

    # No check can vouch for a change far larger than any that it showed, or that was tried on it.
    largest = min(np.abs(needed).max(), np.abs(corrections[design.checked]).max())
    corrections[np.abs(corrections) > _MOST_EXTRAPOLATION * largest] = 0.0
    return corrections


def _priors_about(mean: Floats, misses: Floats, design: Design) -> list[Prior]:
    """List the priors with this `mean`, which `misses` the checks by so much. Their variances differ."""
    effect_variances: tuple[float, ...] = _EFFECT_VARIANCES
    if not any(len(levels) for _, levels in design.effects):
        effect_variances = _EFFECT_VARIANCES[:1]  # With no annotator or group, the others would repeat it.
    bias = misses.mean()
    total_variance = misses.var() + bias**2 / len(misses)

    priors = []
    for effect, linear, smooth in product(effect_variances, _LINEAR_VARIANCES, _SMOOTH_VARIANCES):
        # The variances are multiples of the noise's, which is what the other blocks leave of the total.
        noise = total_variance / (1 + effect + linear + smooth) + 1e-6
        intercept = 0.1 + bias**2 / noise  # Wide enough to take up the bias.
        slopes = [_SLOPE_VARIANCE / noise] * (len(design.terms) - 1)
        variances = np.array([intercept, *slopes, effect, effect, linear, smooth])
        priors.append(Prior(mean, variances, probability=1.0))
    # A third of the probability goes to the misses being all noise.
    # Without it, the many terms would fit a few checks by chance.
    negligible = np.full(len(priors[0].variances), 1e-4)
    return [*priors, Prior(mean, negligible, probability=len(priors) / 2)]


def _unexplained(evidence: Evidence, checked: Indices, scales: Floats) -> Floats:
    """Return the part of each residual that may be an error of a kind that no check met."""
    distances = np.abs(evidence.first - evidence.outputs)
    relative = distances / scales
    is_like_checks = relative <= _MOST_EXTRAPOLATION * relative[checked].max()
    # By the rule of succession, n checks that met no such error leave it a chance of 1 / (n + 2).
    n_alike = np.where(is_like_checks, len(checked), 0)
    return np.asarray(distances / (n_alike + 2))
