"""The model of wrong classes. It ranks and proposes; nothing here is taken on trust.

A prior that needs no check weighs the item's answers and the out-of-fold model. Two logistic Gaussian
processes on the checks then correct it: one for which class is true, and one for whether the label is.
"""

from itertools import product

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, log_expit, logit, softmax

from weightkit.core import Floats
from weightkit.labels.arrays import shrunken_means
from weightkit.labels.design import Design
from weightkit.labels.evidence import Evidence
from weightkit.labels.posterior import Proposal
from weightkit.labels.votes import Items
from weightkit.learners.bayesian_linear import Prior, fit_posteriors

# The prior's weights, in log-odds.
_FIRST_LABEL = 1.8
_SKILL = 3.0
_CONFIDENCE = 0.8
_MODEL = 1.2
_SEVERAL_ANSWERS = 0.3  # Of their log-likelihood: answers for one item tend to err alike.

_LEAST_PROBABILITY = 0.02  # The out-of-fold model rules no class out.
_BALANCING = 0.75  # People and rules name a rare class only with reason, so its rarity counts less.
_LEAST_SHARE = 0.002  # Of wrong labels. With none, every label would have infinite odds.
_MOST_ODDS = 15.0  # As a logarithm.
# The prior's part in the ranking with no checks, and the number of checks that halves it.
_PRIOR_IN_RANKING, _CHECKS_THAT_HALVE_IT = 0.5, 50


def propose_classes(items: Items, design: Design | None, truth: Floats) -> Proposal:
    """Return each item's probabilities, given the one-hot `truth` of the design's checked items, if any."""
    evidence = items.evidence
    first = evidence.first
    wrong_share = _visible_share(evidence)
    skill = _skill(evidence)
    guesses = _model_guesses(evidence.outputs, wrong_share)
    prior = _prior(items, skill, guesses)
    prior_odds = _odds_of_label(prior, first)
    if design is None:
        outputs = _with_odds_of_label(prior, first, prior_odds, wrong_share)
        # An item with no label has none to be right, and without checks a vote measures its own doubt.
        is_kept = ~evidence.has_first | items.has_several
        outputs[is_kept] = prior[is_kept]
        return Proposal.of_classes(outputs)

    effects = [first.argmax(axis=1), evidence.annotators]
    probabilities = calibrated(prior, design.with_blocks([], effects), truth)
    model_odds = log_odds((guesses * first).sum(axis=1) / guesses.sum(axis=1))
    predictors = [model_odds, skill, evidence.confidence]
    odds = _whether_right(
        evidence, design, _odds_of_label(probabilities, first), predictors, wrong_share, truth
    )
    wrong_share = float(expit(-odds).mean())
    # A few unlucky checks can upset the ranking, so the prior keeps a part in it, but not in the share.
    odds += (prior_odds - odds) * _PRIOR_IN_RANKING / (1 + len(truth) / _CHECKS_THAT_HALVE_IT)
    outputs = _with_odds_of_label(probabilities, first, odds, wrong_share)
    outputs[~evidence.has_first] = probabilities[~evidence.has_first]
    return Proposal.of_classes(outputs)


def _model_guesses(outputs: Floats, wrong_share: float) -> Floats:
    """Return the out-of-fold model's support for each class. The rows do not sum to 1."""
    # The model has learnt the wrong labels too, as a floor under every class.
    floor = wrong_share / (outputs.shape[1] - 1)
    guesses = np.maximum(outputs - floor, 0) + _LEAST_PROBABILITY
    guesses /= guesses.mean(axis=0) ** _BALANCING
    return np.asarray(guesses)


def _prior(items: Items, skill: Floats, guesses: Floats) -> Floats:
    """Return the probabilities before any check: the answers and the model, added in log-odds."""
    evidence = items.evidence
    # The worst annotator's answer counts a little against its class.
    weights = np.maximum(_FIRST_LABEL + _SKILL * skill + _CONFIDENCE * evidence.confidence, -1.0)
    weights[~evidence.has_first] = 0
    answers = weights[:, np.newaxis] * evidence.first
    answers[items.has_several] = _SEVERAL_ANSWERS * items.combined[items.has_several]
    return np.asarray(softmax(answers + _MODEL * np.log(guesses), axis=1))


def _odds_of_label(probabilities: Floats, first: Floats) -> Floats:
    return log_odds((probabilities * first).sum(axis=1))


def _with_odds_of_label(probabilities: Floats, first: Floats, odds: Floats, wrong_share: float) -> Floats:
    """Give each label its log-odds, shifted so that this share is wrong. The other classes share the rest."""
    right = expit(odds + _shift_to(wrong_share, odds))[:, np.newaxis]
    others = (probabilities + 1e-12) * (1 - first)
    others /= others.sum(axis=1, keepdims=True)
    return np.asarray(right * first + (1 - right) * others)


def calibrated(prior: Floats, design: Design, truth: Floats, weights: Floats | None = None) -> Floats:
    """Correct each class's log-odds against the rest, by the design's effects and the features."""
    n_classes = prior.shape[1]
    scored = list(range(n_classes))
    if n_classes == 2:
        scored = [1]  # The first class's log-odds mirror the second's.
    odds = log_odds(prior[:, scored])
    designs = [design.with_terms([column, np.ones(len(odds))]) for column in odds.T]
    problems = [
        each.problem(truth[:, k], logistic=True, weights=weights)
        for each, k in zip(designs, scored, strict=True)
    ]
    # The variances are of the slope; of the intercept and each effect; and of the columns and the waves.
    n_levels = 1 + len(design.effects)
    priors = [
        Prior(designs[0].padded([1.0]), np.array([0.02, *[effect] * n_levels, 2 * scale, scale]), 1.0)
        for effect, scale in product((0.1, 1.5), (0.05, 0.5, 3.0, 12.0))
    ]
    fits = fit_posteriors(problems, [priors] * len(problems), design.seed)
    coefs = np.array([fit.mean for fit in fits])
    # The designs differ in their first column alone, so one serves for all the rest.
    other_coefs = coefs.copy()
    other_coefs[:, 0] = 0
    scores = odds * coefs[:, 0] + designs[0].scores(other_coefs)
    scores[design.checked] = np.column_stack([fit.left_out_scores(design.units) for fit in fits])
    if n_classes == 2:
        scores = np.hstack([-scores, scores])
    return np.asarray(softmax(log_expit(scores), axis=1))


def _visible_share(evidence: Evidence) -> float:
    """Return a cautious guess at the share of wrong labels, from the labels alone.

    Where a model is certain, only a wrong label disagrees with it. So the disagreement in the surest two
    quarters of the rows is extrapolated towards certainty, and a standard error is taken off.
    """
    outputs, first = evidence.outputs[evidence.has_first], evidence.first[evidence.has_first]
    disagrees = outputs.argmax(axis=1) != first.argmax(axis=1)
    surest, next_surest, *_ = np.array_split(disagrees[np.argsort(-outputs.max(axis=1), kind="stable")], 4)
    if len(next_surest) == 0 or not surest.any():
        return _LEAST_SHARE
    rate = surest.mean()
    estimate = rate**2 / max(next_surest.mean(), rate) - np.sqrt(rate * (1 - rate) / len(surest))
    return float(np.clip(estimate, _LEAST_SHARE, 1 - 1 / first.shape[1]))


def _skill(evidence: Evidence) -> Floats:
    """Return by how much, in log-odds, each row's annotator agrees more than others do with the model."""
    agreement = (evidence.outputs * evidence.first).sum(axis=1)
    # Someone who was given the hard rows is expected to agree less.
    effects = shrunken_means(agreement - (evidence.outputs**2).sum(axis=1), evidence.annotators)
    return log_odds(agreement.mean() + effects) - log_odds(agreement.mean())


def _whether_right(
    evidence: Evidence, design: Design, odds: Floats, predictors: list[Floats], share: float, truth: Floats
) -> Floats:
    """Return the log-odds that each label is right, from its `odds` so far and three `predictors`."""
    terms = [np.ones(len(odds)), *(term - term.mean() for term in (odds, *predictors))]
    design = design.with_blocks(terms, [evidence.annotators, evidence.first.argmax(axis=1)])
    # As many labels are wrong as show without checks, or as the odds say, or next to none.
    shifts = [(_shift_to(share, odds), 0.7), (0.0, 0.26), (_shift_to(_LEAST_SHARE, odds), 0.04)]
    variances = [1.0, 0.05, 0.1, 1.0, 0.5, 0.4, 0.3]  # Of the five terms and the two effects.
    priors = [
        Prior(
            design.padded([odds.mean() + shift, 1.0]),
            np.array([*variances, 2 * scale, scale]),
            probability / (1 + scale),
        )
        for (shift, probability), scale in product(shifts, (0.03, 0.5, 4.0))
    ]
    is_right = (truth * evidence.first[design.checked]).sum(axis=1)
    return design.held_out_fit(design.problem(is_right, logistic=True), priors).clip(-_MOST_ODDS, _MOST_ODDS)


def _shift_to(share: float, odds: Floats) -> float:
    """Return what must be added to the log-odds of being right, for that share of labels to be wrong."""
    return float(brentq(lambda shift: expit(-odds - shift).mean() - share, -50, 50))


def log_odds(probabilities: Floats) -> Floats:
    """Return the logits, kept finite."""
    return np.asarray(logit(np.clip(probabilities, 1e-4, 1 - 1e-4)))
