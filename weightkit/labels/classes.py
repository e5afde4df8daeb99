"""The model of wrong classes.

A prior that needs no check weighs the first label, the out-of-fold model and the item's other answers.
Two logistic Gaussian processes then correct it: one for which class is true, and one for whether the first
label is.
"""

from itertools import product

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, log_expit, logit, softmax

from weightkit.core import Floats, Indices
from weightkit.labels.design import Design
from weightkit.labels.evidence import Evidence, shrunken_means
from weightkit.labels.posterior import N_DRAWS, LabelPosterior
from weightkit.utils.bayesian_linear import Prior, fit_posteriors

# The prior's weights, in log-odds.
_FIRST_LABEL = 1.8
_SKILL = 3.0
_MODEL = 1.2
_OTHER_ANSWERS = 0.6  # Of a first label's weight: answers for one item tend to err alike.

_LEAST_PROBABILITY = 0.02
_BALANCING = 0.75  # People and rules name a rare class only with reason, so its rarity counts less.
_LEAST_SHARE = 0.002
_MARGIN = 1.25  # A suggestion must be this many times as likely as the first label.
_RISK = 0.1
_RISK_WITHOUT_CHECKS = 0.35  # The draws are then so vague that nothing would be suggested.


def class_posterior(evidence: Evidence, design: Design, truth: Floats, seed: int) -> LabelPosterior:
    """Return the posterior, given the one-hot `truth` of the design's checked rows."""
    first, rng = evidence.first, np.random.default_rng(seed)
    share, skill = _visible_share(evidence), _skill(evidence)
    # The model has learnt the wrong labels too, as a floor under every class.
    guesses = np.maximum(evidence.outputs - share / (first.shape[1] - 1), 0) + _LEAST_PROBABILITY
    guesses /= guesses.mean(axis=0) ** _BALANCING
    answer = np.maximum(_FIRST_LABEL + _SKILL * skill, -1.0)[:, np.newaxis] * first
    others = evidence.item_sums(answer) - answer
    prior = softmax(answer + _MODEL * np.log(guesses) + _OTHER_ANSWERS * others, axis=1)
    probabilities = _which_class(evidence, design, prior, truth, seed)

    odds, support = (
        _log_odds((each * first).sum(axis=1) / each.sum(axis=1)) for each in (probabilities, guesses)
    )
    agreement = (others * first).sum(axis=1) - (others * (1 - first)).max(axis=1)
    share = max(share, _outvoted_share(evidence))
    right, draws = _whether_right(evidence, design, odds, [support, skill, agreement], share, truth, seed)
    rivals = (probabilities + 1e-12) * (1 - first)
    outputs = right * first + (1 - right) * rivals / rivals.sum(axis=1, keepdims=True)
    outputs = evidence.item_sums(outputs) + 1e-12 * outputs
    outputs /= outputs.sum(axis=1, keepdims=True)
    return from_probabilities(
        evidence, outputs, 1 - draws, rng, _RISK if len(truth) else _RISK_WITHOUT_CHECKS
    )


def from_probabilities(
    evidence: Evidence, outputs: Floats, doubts: Floats, rng: np.random.Generator, risk: float = _RISK
) -> LabelPosterior:
    """Return the posterior with these probabilities. `doubts` are joint draws of each row's doubt."""
    trust = (outputs * evidence.first).sum(axis=1)
    return LabelPosterior(
        outputs=outputs,
        suggested=_suggestions(evidence, outputs, doubts, risk),
        doubt=1 - trust,
        trust=trust,
        precision=np.ones(len(trust)),
        losses=rng.random(doubts.shape) < doubts,
    )


def _suggestions(evidence: Evidence, outputs: Floats, doubts: Floats, risk: float) -> Indices:
    """Change labels, the clearest first, while that pays in all but the unluckiest `risk` of draws."""
    suggested: Indices = evidence.first.argmax(axis=1)
    trust, likeliest = (outputs * evidence.first).sum(axis=1), outputs.max(axis=1)
    rows = np.flatnonzero(likeliest > _MARGIN * trust)
    if not len(rows):
        return suggested
    rows = rows[np.argsort((trust - likeliest)[rows], kind="stable")]
    luck = doubts[rows] - np.median(doubts[rows], axis=1, keepdims=True)
    gains = (likeliest - trust)[rows, np.newaxis] + luck * (1 + likeliest[rows] / (1 - trust[rows]))[
        :, np.newaxis
    ]
    changed = rows[: np.append(0, np.quantile(gains.cumsum(axis=0), risk, axis=1)).argmax()]
    # The answers for an item that is changed all get the same suggestion.
    is_changed = np.isin(evidence.items, evidence.items[changed])
    return np.where(is_changed, outputs.argmax(axis=1), suggested)


def _visible_share(evidence: Evidence) -> float:
    """Return a cautious estimate of the share of wrong labels, from the labels alone.

    Where a model is certain, only a wrong label disagrees with it. So the disagreement in the surest two
    quarters of the rows is extrapolated towards certainty, and a standard error is taken off.
    """
    outputs, first = evidence.outputs[evidence.has_first], evidence.first[evidence.has_first]
    disagrees = outputs.argmax(axis=1) != first.argmax(axis=1)
    surest, next_surest, *_ = np.array_split(disagrees[np.argsort(-outputs.max(axis=1), kind="stable")], 4)
    if not (len(next_surest) and surest.any()):
        return _LEAST_SHARE
    rate = surest.mean()
    estimate = rate**2 / max(next_surest.mean(), rate) - np.sqrt(rate * (1 - rate) / len(surest))
    return float(np.clip(estimate, _LEAST_SHARE, 1 - 1 / first.shape[1]))


def _outvoted_share(evidence: Evidence) -> float:
    """Return the share of first labels that are wrong even if each item's commonest answer is right."""
    votes = evidence.item_sums(evidence.first)[evidence.has_first]
    return float(np.mean(1 - votes.max(axis=1) / votes.sum(axis=1))) if len(votes) else 0.0


def _skill(evidence: Evidence) -> Floats:
    """Return by how much, in log-odds, each row's annotator agrees more than others do with the rest."""
    first = evidence.first
    consensus = evidence.outputs + evidence.item_sums(first) - first * evidence.has_first[:, np.newaxis]
    consensus /= consensus.sum(axis=1, keepdims=True)
    agreement = (consensus * first).sum(axis=1)
    # Someone who was given the hard rows is expected to agree less.
    effects = shrunken_means(agreement - (consensus**2).sum(axis=1), evidence.annotators)
    return _log_odds(agreement.mean() + effects) - _log_odds(agreement.mean())


def _which_class(evidence: Evidence, design: Design, prior: Floats, truth: Floats, seed: int) -> Floats:
    """Correct each class's log-odds against the rest. A checked row's come from the other checks."""
    n_classes = prior.shape[1]
    scored = [1] if n_classes == 2 else list(range(n_classes))
    odds = _log_odds(prior[:, scored])
    effects = [evidence.first.argmax(axis=1), evidence.annotators]
    designs = [design.with_blocks([column, np.ones(len(odds))], effects) for column in odds.T]
    problems = [each.problem(truth[:, k], logistic=True) for each, k in zip(designs, scored, strict=True)]
    # The variances are of the slope; of the intercept and the two effects; and of the columns and waves.
    priors = [
        Prior(designs[0].padded([1.0]), np.array([0.02, effect, effect, effect, 2 * scale, scale]), 1.0)
        for effect, scale in product((0.1, 1.5), (0.05, 0.5, 3.0, 12.0))
    ]
    fits = fit_posteriors(problems, [priors] * len(problems), seed)
    coefs = np.array([fit.mean for fit in fits])
    # The designs differ in their first column alone, so one serves for all the rest.
    scores = odds * coefs[:, 0] + designs[0].scores(coefs * (designs[0].blocks > 0))
    scores[design.checked] = np.column_stack([fit.left_out_scores() for fit in fits])
    return np.asarray(softmax(log_expit(np.hstack([-scores, scores]) if n_classes == 2 else scores), axis=1))


def _whether_right(
    evidence: Evidence,
    design: Design,
    odds: Floats,
    hints: list[Floats],
    share: float,
    truth: Floats,
    seed: int,
) -> tuple[Floats, Floats]:
    """Return the probability that each first label is right, as a column, and joint draws of it."""
    terms = [np.ones(len(odds)), *(term - term.mean() for term in (odds, *hints))]
    design = design.with_blocks(terms, [evidence.annotators, evidence.first.argmax(axis=1)])

    def level_for(share: float) -> float:
        return float(brentq(lambda level: expit(-level - terms[1]).mean() - share, -50, 50))

    # As many labels are wrong as show without checks, or as the odds say, or next to none.
    levels = [(level_for(share), 0.7), (odds.mean(), 0.26), (level_for(_LEAST_SHARE), 0.04)]
    variances = [1.0, 0.05, 0.1, 1.0, 0.1, 0.4, 0.3]  # Of the five terms and the two effects.
    priors = [
        Prior(
            design.padded([level, 1.0]), np.array([*variances, 2 * scale, scale]), probability / (1 + scale)
        )
        for (level, probability), scale in product(levels, (0.03, 0.5, 4.0))
    ]
    is_right = (truth * evidence.first[design.checked]).sum(axis=1)
    [fit] = fit_posteriors([design.problem(is_right, logistic=True)], [priors], seed)
    centre = fit.mean if len(truth) else priors[0].mean
    scores = design.scores(np.vstack([centre, fit.draw(N_DRAWS, np.random.default_rng(seed))]))
    variance = scores[:, 1:].var(axis=1, keepdims=True) if len(truth) else 0.0
    # MacKay's approximation of the mean probability has less noise to rank by than the draws' mean.
    return expit(scores[:, :1] / np.sqrt(1 + np.pi / 8 * variance)), expit(scores[:, 1:])


def _log_odds(probabilities: Floats) -> Floats:
    return np.asarray(logit(np.clip(probabilities, 1e-4, 1 - 1e-4)))
