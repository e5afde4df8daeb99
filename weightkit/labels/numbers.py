"""The model of wrong numbers.

One Gaussian process predicts the correction that a first label needs, and a second how far off that
prediction is. Both work in units of the labels' deviation.
"""

from itertools import product

import attrs
import numpy as np
from scipy.special import expit
from scipy.stats import foldnorm, median_abs_deviation

from weightkit.core import Floats
from weightkit.labels.design import Design
from weightkit.labels.evidence import Evidence, shrunken_means, tamed
from weightkit.labels.posterior import N_DRAWS, LabelPosterior
from weightkit.utils.bayesian_linear import Prior, fit_posteriors

_OUTLIER = 4.0  # In robust deviations.
_CHECKS_THAT_SUFFICE = 10
_WILD_IS_WRONG = 0.3
_SLOPE_VARIANCE = 0.25
_LEAST_SPREAD = 0.4
_STRATA = (0.4, 0.7, 0.88, 0.96, 1.0)
_UNSEEN_ERROR = 3.0  # Times the usual variance.
_MODEL_ERROR = 0.17  # Of a mean square, as a share of it.


def number_posterior(evidence: Evidence, design: Design, truth: Floats, seed: int) -> LabelPosterior:
    """Return the posterior, given the `truth` of the design's checked rows."""
    rng, unit, checked = np.random.default_rng(seed), _unit(evidence), design.checked
    tame = attrs.evolve(evidence, first=tamed(evidence.first, evidence.has_first))
    overshoot = evidence.first - tame.first
    is_confirmed = np.abs(truth - evidence.first[checked]) < np.abs(truth - tame.first[checked])
    terms = [term / unit for term in _terms(tame)]
    corrections, spread, draws = _without_checks(tame, terms[0], rng)
    if len(truth):
        # A few checks cannot tell the noise's size, so they take over by degrees.
        share = min(len(truth) / _CHECKS_THAT_SUFFICE, 1.0)
        tame_truth = truth - is_confirmed * overshoot[checked]
        learnt, learnt_spread, learnt_draws = _from_checks(tame, design, terms, tame_truth, seed)
        corrections = (1 - share) * corrections + share * learnt
        spread = (1 - share) * spread + share * learnt_spread
        draws = np.where(rng.random(N_DRAWS) < share, learnt_draws, draws)

    # A wild label is always doubted, but replaced only if the checks found errors, and no wild label right.
    is_wild = overshoot != 0
    to_model = (evidence.outputs - evidence.first)[is_wild] / unit
    if (truth != evidence.first[checked]).any() and not is_confirmed.any():
        corrections[is_wild] = to_model
        draws[is_wild] = to_model[:, np.newaxis]
    else:
        spread[is_wild] = np.abs(to_model) / 2
        draws[is_wild] = np.outer(to_model, rng.random(N_DRAWS) < _WILD_IS_WRONG)
    return from_corrections(evidence, unit * corrections, unit * spread, unit * draws)


def _from_checks(
    evidence: Evidence, design: Design, terms: list[Floats], truth: Floats, seed: int
) -> tuple[Floats, Floats, Floats]:
    """Return the corrections, their deviations and their joint draws."""
    rng, unit, checked = np.random.default_rng(seed), _unit(evidence), design.checked
    needed = (truth - evidence.first[checked]) / unit
    model = design.with_blocks([np.ones(len(terms[0])), *terms], [evidence.annotators, evidence.groups])
    problem = model.problem(needed, logistic=False)
    [fit] = fit_posteriors([problem], [_priors(model, problem.features, needed)], seed)
    scores = model.scores(np.vstack([fit.mean, fit.draw(N_DRAWS, rng)]))
    corrections, draws = scores[:, 0], scores[:, 1:]
    corrections[checked] = fit.left_out_scores()
    spread = _spread(evidence, design, terms[0], corrections, needed - corrections[checked], seed)

    draws = draws + spread[:, np.newaxis] * rng.normal(size=draws.shape)
    is_open = ~np.isin(evidence.items, evidence.items[checked])
    if is_open.any():
        # The draws say where the error lies. How large it is in all, the checks say more reliably.
        expected = corrections**2 + spread**2
        variance = float(np.mean(spread[is_open] ** 2))
        totals = _draw_mean_squares(needed**2, expected[checked], expected[is_open], variance, rng)
        draws *= np.sqrt(totals / (np.mean(draws[is_open] ** 2, axis=0) + 1e-300))
    return corrections, spread, draws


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
    first = tamed(evidence.first, evidence.has_first)
    return float(first.std() or np.abs(first).max() or 1.0)


def _robust_deviation(evidence: Evidence) -> float:
    gaps = (evidence.outputs - tamed(evidence.first, evidence.has_first))[evidence.has_first]
    return float(max(median_abs_deviation(gaps, scale="normal"), 0.1 * gaps.std(), 1e-6 * _unit(evidence)))


def _terms(evidence: Evidence) -> list[Floats]:
    """Return what may be part of the correction.

    These are the step to the consensus of the model and the item's answers; the step to the model, for
    outliers and for labels that are halfway there; the consensus's distance from the model; the biases of
    the annotator and of the group; and the label itself.
    """
    residuals = evidence.first - evidence.outputs
    bias = shrunken_means(residuals, evidence.annotators)
    squares = (residuals - bias) ** 2
    weights = 1 / np.maximum(1 + shrunken_means(squares, evidence.annotators) / (squares.mean() or 1), 0.2)
    shared = evidence.item_sums(weights * (residuals - bias)) / (evidence.item_sums(weights) + 1)
    distance = np.abs(residuals) / _robust_deviation(evidence)
    return [
        shared - residuals,
        *(-residuals * expit(3 * (distance - limit)) for limit in (_OUTLIER, _OUTLIER / 2)),
        shared,
        bias,
        shrunken_means(residuals, evidence.groups),
        evidence.first - evidence.first.mean(),
    ]


def _priors(design: Design, features: Floats, needed: Floats) -> list[Prior]:
    """List the priors: the labels are right, or all but the outliers are, or partly the consensus is."""
    effects = (0.02, 0.5) if any(len(levels) for _, levels in design.effects) else (0.02,)
    priors = []
    for slopes in ([0, 0, 0], [0, 0, 1], [0, 0.5, 0], [0, 1, 0]):
        mean = design.padded(slopes)
        misses = needed - features @ mean
        unexplained = (np.sum((misses - misses.mean()) ** 2) + misses.mean() ** 2) / len(misses)
        for effect, linear, smooth in product(effects, (0.02, 0.5, 5.0), (0.02, 0.4, 4.0)):
            # The variances are multiples of the noise's, which is what the other blocks leave unexplained.
            noise = unexplained / (1 + effect + linear + smooth) + 1e-6
            of_terms = [
                0.1 + misses.mean() ** 2 / noise,
                *[_SLOPE_VARIANCE / noise] * (len(design.terms) - 1),
            ]
            priors.append(Prior(mean, np.array([*of_terms, effect, effect, linear, smooth]), 1.0))
    return priors


def _spread(
    evidence: Evidence, design: Design, to_consensus: Floats, corrections: Floats, misses: Floats, seed: int
) -> Floats:
    """Return how far off each correction is likely to be, given the `misses` on the checked rows."""
    distance, size = (_relative(each) for each in (to_consensus, corrections - corrections.mean()))
    level = (evidence.first - evidence.first.mean()) / _unit(evidence)
    terms = [
        np.ones(len(level)),
        shrunken_means(distance, evidence.annotators),
        distance - 1,
        size - 1,
        level,
    ]
    design = design.with_blocks(terms, [evidence.annotators])
    mean = design.padded([1.0, 0.5, 0.05])
    priors = [
        Prior(mean, np.array([1.0, 0.25, 0.03, 0.03, 0.03, *[scale] * 3]), 1.0) for scale in (0.01, 0.1, 0.5)
    ]
    [fit] = fit_posteriors([design.problem(_relative(misses), logistic=False)], [priors], seed)
    relative = design.scores(fit.mean[np.newaxis])[:, 0]
    relative[design.checked] = fit.left_out_scores()
    relative = np.maximum(relative, _LEAST_SPREAD)
    return np.asarray(relative * np.sqrt(np.mean(misses**2) / np.mean(relative[design.checked] ** 2)))


def _relative(values: Floats) -> Floats:
    return np.asarray(np.abs(values) / (np.abs(values).mean() or 1))


def _draw_mean_squares(
    squares: Floats, expected: Floats, unchecked: Floats, variance: float, rng: np.random.Generator
) -> Floats:
    """Draw the unchecked rows' mean squared error, by the Bayesian bootstrap of a ratio estimator.

    The checks have the errors `squares` where the model `expected` others. Of the rest it expects
    `unchecked`. A check stands for the rows of like expected error, so those picked for doubt count less.
    """
    edges, usual = np.quantile(unchecked, _STRATA), unchecked.mean()
    strata = np.searchsorted(edges, expected)
    sizes = np.bincount(np.searchsorted(edges, unchecked), minlength=len(edges) + 1) + 1
    shares = sizes[strata] / np.bincount(strata)[strata]
    n_effective = shares.sum() ** 2 / np.sum(shares**2)
    # A few checks tend to miss the largest errors, so a made-up check with a large one is among them.
    weights = np.append(shares, shares.sum() / n_effective) * rng.exponential(size=(N_DRAWS, len(shares) + 1))
    found = weights @ np.append(squares, usual + _UNSEEN_ERROR * variance)
    ratios = found / (weights @ np.append(expected, usual) + 1e-300)
    # The bootstrap knows neither that a handful of checks say little, nor that the model is imperfect.
    return np.asarray(
        usual * ratios * rng.lognormal(0, np.hypot(3 / (n_effective + 1), _MODEL_ERROR), N_DRAWS)
    )


def _without_checks(
    evidence: Evidence, to_consensus: Floats, rng: np.random.Generator
) -> tuple[Floats, Floats, Floats]:
    """Correct only where an item's answers differ.

    Any part of a label's distance from the model may be error, and even an outlier may be right.
    """
    n_answers = np.maximum(evidence.item_sums(np.ones(len(to_consensus))), 1)
    to_mean = (evidence.item_sums(evidence.first) / n_answers - evidence.first) * evidence.has_first
    corrections = to_mean / _unit(evidence)
    parts = np.minimum(1.5 * rng.random(N_DRAWS) ** 4, 1)  # Mostly small, but in one draw of ten the whole.
    draws = corrections[:, np.newaxis] + np.outer(2 * (to_consensus - corrections), parts)
    return corrections, 0.3 * np.abs(to_consensus) + 0.05 * np.median(np.abs(to_consensus)), draws
