"""The model of wrong numbers.

One Gaussian process predicts the correction that a first label needs, and a second how far off that
prediction is.
"""

from itertools import product

import numpy as np
from scipy.special import expit
from scipy.stats import foldnorm, median_abs_deviation

from weightkit.core import Floats
from weightkit.labels.design import Design
from weightkit.labels.evidence import Evidence, shrunken_means
from weightkit.labels.posterior import N_DRAWS, LabelPosterior
from weightkit.utils.bayesian_linear import Prior, fit_posteriors

C = {
    "shares": (0.0, 0.5, 1.0),
    "sd": (0.25, 0.3, 0.3, 0.3, 0.3, 0.1),
    "lin": (0.02, 0.5),
    "smooth": (0.02, 0.4, 3.0),
    "eff": (0.02, 0.5),
    "svar": (0.03, 0.03),
    "sscales": (0.01, 0.1, 0.5),
    "least": 0.3,
    "reweigh": 0,
    "tail": 4.0,
    "smean": 0.1,
}
_OUTLIER = 4.0  # In robust deviations.


def number_posterior(evidence: Evidence, design: Design, truth: Floats, seed: int) -> LabelPosterior:
    """Return the posterior, given the `truth` of the design's checked rows."""
    rng, unit = np.random.default_rng(seed), _unit(evidence)
    terms = [term / unit for term in _terms(evidence)]
    needed = (truth - evidence.first[design.checked]) / unit
    if not len(needed):
        return _without_checks(evidence, unit * terms[2], rng)
    level = (evidence.first - evidence.first.mean()) / unit
    model = design.with_blocks([np.ones(len(level)), *terms, level], [evidence.annotators, evidence.groups])
    problem = model.problem(needed, logistic=False)
    priors = _priors(model, problem.features, needed)
    [fit] = fit_posteriors([problem], [priors], seed)
    misses = needed - fit.left_out_scores()
    corrections = model.scores(fit.mean[np.newaxis])[:, 0]
    relative = _relative_spread(evidence, design, terms[0], corrections, misses, seed)
    if C["reweigh"]:
        weights = relative[design.checked] ** -float(C["reweigh"])
        problem = model.problem(needed, logistic=False, weights=weights / weights.mean())
        [fit] = fit_posteriors([problem], [priors], seed)
        misses = needed - fit.left_out_scores()
    scores = model.scores(np.vstack([fit.mean, fit.draw(N_DRAWS, rng)]))
    corrections = scores[:, 0]
    squares = (misses / relative[design.checked]) ** 2
    spread = relative * np.sqrt(squares.mean())
    variances = _draw_variances(squares * (1 - fit.leverages()), rng)
    noise = relative[:, np.newaxis] * np.sqrt(variances) * rng.normal(size=(len(level), N_DRAWS))
    return from_corrections(evidence, unit * corrections, unit * spread, unit * (scores[:, 1:] + noise))


def from_corrections(
    evidence: Evidence, corrections: Floats, spread: Floats, draws: Floats
) -> LabelPosterior:
    """Return the posterior whose corrections have these means, deviations and joint draws."""
    unit = _unit(evidence)
    spread = np.maximum(spread, 1e-12 * unit)
    is_material = np.abs(corrections) > np.maximum(0.1 * spread, 1e-3 * unit)
    doubt = foldnorm.mean(np.abs(corrections) / spread, scale=spread)
    return LabelPosterior(
        outputs=evidence.first + corrections,
        suggested=evidence.first + corrections * is_material,
        doubt=doubt,
        trust=trust_in_numbers(evidence, doubt),
        precision=trust_in_numbers(evidence, spread),
        losses=draws**2,
    )


def trust_in_numbers(evidence: Evidence, errors: Floats) -> Floats:
    """Return ``1 / (1 + z²)``, where z is an error over the usual distance of a label from its model."""
    return 1 / (1 + (errors / _robust_deviation(evidence)) ** 2)


def _unit(evidence: Evidence) -> float:
    return float(evidence.first.std() or np.abs(evidence.first).max() or 1.0)


def _robust_deviation(evidence: Evidence) -> float:
    gaps = (evidence.outputs - evidence.first)[evidence.has_first]
    return float(max(median_abs_deviation(gaps, scale="normal"), 0.25 * gaps.std(), 1e-6 * _unit(evidence)))


def _terms(evidence: Evidence) -> list[Floats]:
    """Return what may be part of the correction.

    These are the way to the consensus of the model and the item's answers; the way from there to the model;
    the former again if the label is an outlier; and the biases of the annotator and of the group.
    """
    residuals = evidence.first - evidence.outputs
    bias = shrunken_means(residuals, evidence.annotators)
    squares = (residuals - bias) ** 2
    weights = 1 / np.maximum(1 + shrunken_means(squares, evidence.annotators) / (squares.mean() or 1), 0.2)
    shared = evidence.item_sums(weights * (residuals - bias)) / (evidence.item_sums(weights) + 1)
    way = shared - (residuals - bias)
    is_outlier = expit(3 * (np.abs(residuals) / _robust_deviation(evidence) - _OUTLIER))
    return [way - bias, shared, -is_outlier * residuals, bias, shrunken_means(residuals, evidence.groups)]


def _priors(design: Design, features: Floats, needed: Floats) -> list[Prior]:
    """List the priors: the labels are right, or all but the outliers are, or the consensus is."""
    slopes = {(0, 0, 0, 0): 1.0, (0, 0, 0, 1): 0.5, (0, 1, 0, 0): 1.0, (0, 0.5, 0, 0): 1.0}
    has_effects = any(len(levels) for _, levels in design.effects)
    priors = []
    for start, probability in slopes.items():
        mean = design.padded(start)
        unexplained = np.var(needed - features @ mean) if len(needed) > 4 else np.mean(needed**2)
        for effect, linear, smooth in product(C["eff"][: 1 + has_effects], C["lin"], C["smooth"]):
            noise = unexplained / (1 + effect + linear + smooth) + 1e-6
            level = 0.1 + np.mean(needed) ** 2 / noise
            variances = [level, *(np.array(C["sd"][:]) ** 2 / noise), effect, effect, linear, smooth]
            priors.append(Prior(mean, np.array(variances), probability))
    return priors


def _relative_spread(
    evidence: Evidence, design: Design, way: Floats, corrections: Floats, misses: Floats, seed: int
) -> Floats:
    """Return how far off each row's correction is likely to be, where 1 is usual among the checked rows."""
    sizes = np.abs(misses) / (np.abs(misses).mean() or 1)
    distance = np.abs(way) / (np.abs(way).mean() or 1)
    terms = [
        distance - 1,
        shrunken_means(distance, evidence.annotators),
        np.abs(corrections - corrections.mean()) / (corrections.std() or 1) - 0.8,
        (evidence.first - evidence.first.mean()) / _unit(evidence),
    ]
    design = design.with_blocks([np.ones(len(way)), *terms], [evidence.annotators])
    mean = design.padded([1, C["smean"], 0.5])
    priors = [
        Prior(mean, np.array([1, C["svar"][0], 0.25, C["svar"][1], C["svar"][1], scale, scale, scale]), 1.0)
        for scale in C["sscales"]
    ]
    [fit] = fit_posteriors([design.problem(sizes, logistic=False)], [priors], seed)
    return np.maximum(design.scores(fit.mean[np.newaxis])[:, 0], C["least"])


def _draw_variances(squares: Floats, rng: np.random.Generator) -> Floats:
    """Draw the mean square by the Bayesian bootstrap, with room for a larger error than any yet seen."""
    weights = rng.exponential(size=(N_DRAWS, len(squares) + 1))
    return np.asarray(weights @ np.append(squares, C["tail"] * squares.mean()) / weights.sum(axis=1))


def _without_checks(evidence: Evidence, corrections: Floats, rng: np.random.Generator) -> LabelPosterior:
    """Correct the outliers alone. Of the other labels' distance from the model, any part may be error."""
    gaps = evidence.outputs - evidence.first
    draws = corrections[:, np.newaxis] + np.outer(gaps - corrections, rng.random(N_DRAWS) ** 3)
    return from_corrections(
        evidence, corrections, 0.25 * np.abs(gaps) + 0.1 * _robust_deviation(evidence), draws
    )
