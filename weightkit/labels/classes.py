"""The model of wrong classes.

Two logistic Gaussian processes follow each other. The first asks which class is true, and the second
whether the first label is. Both start from priors that work with no checked row.
"""

from itertools import product

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, log_expit, logit, softmax

from weightkit.core import Floats
from weightkit.labels.design import Design
from weightkit.labels.evidence import Evidence, shrunken_means
from weightkit.labels.posterior import N_DRAWS, LabelPosterior
from weightkit.utils.bayesian_linear import Prior, fit_posteriors

C = {
    "floor": 0.02,
    "first": 1.0,
    "slope": 0.8,
    "votes": 1.0,
    "skill": 2.0,
    "deconv": 1.0,
    "cscales": (0.05, 0.5, 3.0, 12.0),
    "rscales": (0.03, 0.5, 4.0),
    "cvar": (0.25, 0.3, 0.3),
    "rvar": (1.0, 0.05, 0.1, 1.0, 0.1),
    "ann": 0.4,
    "own": 0.15,
    "margin": 0.15,
    "alone": 0.7,
    "lin": 1.0,
    "cslope": 0.02,
}
_LEAST_SHARE = 0.002


def class_posterior(evidence: Evidence, design: Design, truth: Floats, seed: int) -> LabelPosterior:
    """Return the posterior, given the one-hot `truth` of the design's checked rows."""
    first, rng = evidence.first, np.random.default_rng(seed)
    share = visible_share(evidence)
    guesses = np.maximum(evidence.outputs - C["deconv"] * share / (first.shape[1] - 1), 0) + C["floor"]
    skill = _skill(evidence)
    voices = np.maximum(C["first"] + C["skill"] * skill, -1.0)[:, np.newaxis] * first
    others = evidence.item_sums(voices) - voices
    prior = softmax(C["slope"] * np.log(guesses) + voices + C["votes"] * others, axis=1)
    probabilities = _which_class(evidence, design, prior, truth, seed)

    odds = _log_odds((probabilities * first).sum(axis=1))
    support = _log_odds((guesses * first).sum(axis=1) / guesses.sum(axis=1))
    agreement = (others * first).sum(axis=1) - (others * (1 - first)).max(axis=1)
    terms = [np.ones(len(odds)), *(term - term.mean() for term in (odds, support, skill, agreement))]
    design = design.with_blocks(terms, [evidence.annotators, first.argmax(axis=1)])
    is_right = (truth * first[design.checked]).sum(axis=1)
    priors = _priors_of_being_right(design, odds.mean(), share)
    [fit] = fit_posteriors([design.problem(is_right, logistic=True)], [priors], seed)
    scores = design.scores(np.vstack([fit.mean, fit.draw(N_DRAWS, rng)]))
    # MacKay's approximation of the mean probability, which unlike the draws' mean has no noise to rank by.
    right = expit(scores[:, :1] / np.sqrt(1 + np.pi / 8 * scores[:, 1:].var(axis=1, keepdims=True)))
    if len(truth) == 0:
        right = expit(design.scores(priors[0].mean[np.newaxis]))
    rivals = (probabilities + 1e-12) * (1 - first)
    outputs = right * first + (1 - right) * rivals / rivals.sum(axis=1, keepdims=True)
    totals = evidence.item_sums(outputs) + 1e-12 * outputs
    is_wrong = rng.random((len(first), N_DRAWS)) > expit(scores[:, 1:])
    return from_probabilities(evidence, totals / totals.sum(axis=1, keepdims=True), is_wrong)


def from_probabilities(evidence: Evidence, outputs: Floats, is_wrong: Floats) -> LabelPosterior:
    """Return the posterior that has these probabilities and these draws."""
    trust = (outputs * evidence.first).sum(axis=1)
    return LabelPosterior(
        outputs=outputs,
        suggested=(outputs + C["margin"] * evidence.first).argmax(axis=1),
        doubt=1 - trust,
        trust=trust,
        precision=np.ones(len(trust)),
        losses=is_wrong,
    )


def visible_share(evidence: Evidence) -> float:
    """Return a cautious estimate of the share of wrong labels, from the labels alone.

    Where a model is certain, only a wrong label disagrees with it. So the disagreement in the surest two
    quarters of the rows is extrapolated to certainty, and a standard error is taken off.
    """
    outputs, first = evidence.outputs[evidence.has_first], evidence.first[evidence.has_first]
    disagrees = outputs.argmax(axis=1) != first.argmax(axis=1)
    surest, next_surest, *_ = np.array_split(disagrees[np.argsort(-outputs.max(axis=1), kind="stable")], 4)
    if not len(next_surest):
        return _LEAST_SHARE
    rate = surest.mean()
    estimate = rate - max(next_surest.mean() - rate, 0) - 2 * np.sqrt(rate * (1 - rate) / len(surest))
    return float(max(estimate, _LEAST_SHARE))


def _skill(evidence: Evidence) -> Floats:
    """Return by how much, in log-odds, each row's annotator agrees more than others do with the rest."""
    first = evidence.first
    consensus = evidence.outputs + evidence.item_sums(first) - first * evidence.has_first[:, np.newaxis]
    consensus /= consensus.sum(axis=1, keepdims=True)
    agreement = (consensus * first).sum(axis=1)
    # Someone who was given the hard rows is expected to agree less.
    effects = shrunken_means(agreement - C.get("hard", 1.0) * (consensus**2).sum(axis=1), evidence.annotators)
    return _log_odds(agreement.mean() + effects) - _log_odds(agreement.mean())


def _which_class(evidence: Evidence, design: Design, prior: Floats, truth: Floats, seed: int) -> Floats:
    """Correct each class's log-odds against the rest. A checked row's come from the other checks."""
    n_classes = prior.shape[1]
    scored = [1] if n_classes == 2 else list(range(n_classes))
    odds = _log_odds(prior[:, scored])
    effects = [evidence.first.argmax(axis=1), evidence.annotators]
    designs = [design.with_blocks([column, np.ones(len(odds))], effects) for column in odds.T]
    problems = [each.problem(truth[:, k], logistic=True) for each, k in zip(designs, scored, strict=True)]
    mean = designs[0].padded([1.0, 0.0])
    priors = [
        Prior(mean, np.array([C["cslope"], *(size * np.array(C["cvar"])), C["lin"] * scale, scale]), 1.0)
        for size, scale in product(C.get("csizes", (0.3, 5.0)), C["cscales"])
    ]
    fits = fit_posteriors(problems, [priors] * len(problems), seed)
    shared = designs[0].scores(np.array([fit.mean * (designs[0].blocks > 0) for fit in fits]))
    scores = shared + odds * [fit.mean[0] for fit in fits]
    scores[design.checked] = np.column_stack([fit.left_out_scores() for fit in fits])
    return np.asarray(softmax(log_expit(np.hstack([-scores, scores]) if n_classes == 2 else scores), axis=1))


def _priors_of_being_right(design: Design, usual: float, share: float) -> list[Prior]:
    """List the priors: as few labels are wrong as can be seen without checks, or as many as is usual."""
    odds = design.terms[1]
    visible = brentq(lambda level: expit(-level - odds).mean() - share, -40, 40)
    return [
        Prior(
            design.padded([level, 1, 0, 0, 0]),
            np.array([*C["rvar"], C["ann"], C["own"], C["lin"] * scale, scale]),
            probability / (1 + scale),
        )
        for (level, probability), scale in product(
            [(visible, C["alone"]), (usual, 1 - C["alone"])], C["rscales"]
        )
    ]


def _log_odds(probabilities: Floats) -> Floats:
    return np.asarray(logit(np.clip(probabilities, 1e-4, 1 - 1e-4)))
