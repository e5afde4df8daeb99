"""From several answers for an item to one label.

Classes are pooled by MACE (Hovy, Berg-Kirkpatrick, Vaswani and Hovy 2013), which is Dawid and Skene's (1979)
model with fewer parameters. An annotator knows the true class with some probability, their competence, and
otherwise guesses by a habit of their own. So an answer that someone gives to everything counts for little.
"""

import attrs
import numpy as np
from scipy.special import softmax

from weightkit.core import Floats, Indices, Mask
from weightkit.labels.arrays import first_rows, means_by, safe_scale, shrunken_means, sums_by
from weightkit.labels.evidence import Evidence

_N_STEPS = 60  # Of expectation-maximisation.
_FIRST_COMPETENCE = 0.2
_ANSWERS_OF_PRIOR = 5  # An annotator starts as if with so many average answers.
_LEAST_PROBABILITY = 0.02  # The out-of-fold model rules no answer out.
_MAJORITY = 0.7  # Its head start in log-odds, so that no chance difference in competence overturns it.
_OUTLIER = 3.0  # In typical differences between two answers.


@attrs.frozen(eq=False)
class Items:
    """The evidence with one row for each item.

    Attributes
    ----------
    evidence : Evidence
        Its first labels are the items' consensus. An item of several answers has no annotator.
    has_several : ndarray of shape (n_items,)
        Whether the item has more than one answer.
    combined : ndarray, shaped as the first labels
        For such an item, each class's log-likelihood, or the mean answer less its annotators' biases.
    """

    evidence: Evidence
    has_several: Mask
    combined: Floats


def pool_answers(evidence: Evidence, checked: Indices, truth: Floats) -> Items:
    """Return the items. The `truth` of the `checked` items shows how competent their annotators are."""
    items = evidence.items
    n_answers = np.bincount(items, evidence.has_first)
    has_several = n_answers > 1
    if len(n_answers) == len(items):
        return Items(evidence, has_several, evidence.first)

    # An item's row is that of its first answer, if it has one.
    order = np.argsort(~evidence.has_first, kind="stable")
    merged = evidence.take(order[first_rows(items[order])])
    labels, combined = merged.first.copy(), merged.first.copy()
    outputs = means_by(items, evidence.outputs)
    if has_several.any():
        voting = np.flatnonzero(has_several[items] & (evidence.votes > 0))
        answers = evidence.take(voting)
        voted = items[voting][first_rows(answers.items)]
        if evidence.is_number:
            labels[voted], combined[voted] = _pool_numbers(answers)
        else:
            known = np.zeros_like(labels)
            known[checked] = truth
            combined[voted] = _log_likelihoods(answers, known[voted])
            labels[voted] = _best_answers(answers, combined[voted], outputs[voted])
    merged = attrs.evolve(
        merged,
        first=labels,
        outputs=outputs,
        features=means_by(items, evidence.features),
        annotators=np.where(has_several, -1, merged.annotators),
        confidence=np.where(has_several, 0.0, merged.confidence),
    )
    return Items(merged, has_several, combined)


def _log_likelihoods(answers: Evidence, known: Floats) -> Floats:
    """Return the log-likelihood of each item's answers under each class, fitted by expectation-maximisation.

    `known` is one-hot for a checked item, and 0 for the others.
    """
    given, votes = answers.first, answers.votes
    who = answers.annotators + 1  # All the unnamed count as one annotator, 0.
    classes, is_known = given.argmax(axis=1), known.any(axis=1)
    n_given = np.bincount(who, votes)
    shares = np.full(given.shape[1], 1 / given.shape[1])

    def habits_from(guesses: Floats) -> Floats:
        counts = sums_by(who, guesses[:, np.newaxis] * given) + _ANSWERS_OF_PRIOR / len(shares)
        return np.asarray(counts / counts.sum(axis=1, keepdims=True))

    # Everyone starts as a guesser. Else those who agree only by habit would be taken to know, and stay so.
    competence, habits = np.full(len(n_given), _FIRST_COMPETENCE), habits_from(votes)
    for _ in range(_N_STEPS):
        # Expectation: each item's class, given the annotators.
        knowing = competence[who]
        guessing = (1 - knowing) * habits[who, classes]
        # An answer's weight is the log of its likelihood if it is the true class, over that if it is not.
        weights = votes * np.log1p(knowing / guessing * np.exp(answers.confidence / 2))
        log_likelihoods = sums_by(answers.items, weights[:, np.newaxis] * given)
        beliefs = softmax(log_likelihoods + np.log(shares), axis=1)
        beliefs[is_known] = known[is_known]

        # Maximisation: the annotators and the class shares, given which answers were known and not guessed.
        knew = votes * beliefs[answers.items, classes] * knowing / (knowing + guessing)
        usual = (knew.sum() + 1) / (votes.sum() + 2)
        competence = (np.bincount(who, knew) + _ANSWERS_OF_PRIOR * usual) / (n_given + _ANSWERS_OF_PRIOR)
        habits = habits_from(votes - knew)
        shares = (beliefs.sum(axis=0) + 1) / (beliefs.sum() + len(shares))
    return log_likelihoods


def _best_answers(answers: Evidence, log_likelihoods: Floats, outputs: Floats) -> Floats:
    """Return the likeliest of each item's answers, one-hot. The model's `outputs` settle a close vote."""
    scores = log_likelihoods + np.log(outputs + _LEAST_PROBABILITY)
    counts = sums_by(answers.items, answers.votes[:, np.newaxis] * answers.first)
    has_most_votes = np.isclose(counts, counts.max(axis=1, keepdims=True))
    scores[has_most_votes] += _MAJORITY
    scores[counts == 0] = -np.inf
    return np.asarray(np.eye(scores.shape[1])[scores.argmax(axis=1)])


def _pool_numbers(answers: Evidence) -> tuple[Floats, Floats]:
    """Return each item's mean answer, and the same without its annotators' biases.

    Answers far from the item's median are left out, and precise annotators weigh more.
    """
    given, items = answers.first, answers.items
    offsets = given - _medians(given, answers.votes, items)[items]
    order = np.argsort(items, kind="stable")
    differences = np.abs(np.diff(given[order]))[np.diff(items[order]) == 0]
    typical = 0.0
    if len(differences) > 0:
        typical = np.median(differences)
    is_near = np.abs(offsets) <= _OUTLIER * typical
    is_near |= np.bincount(items, is_near)[items] == 0  # An item with no near answer keeps them all.

    biases = shrunken_means(offsets, answers.annotators)
    squares = (offsets - biases) ** 2
    # In units of the mean square. Each answer draws the median towards itself, so a half is added to all.
    variances = 1.5 + shrunken_means(squares / safe_scale(squares.mean()), answers.annotators).clip(min=-1)
    weights = np.where(is_near, answers.votes / variances, 0.0)
    weights /= np.bincount(items, weights)[items]
    means = np.bincount(items, weights * offsets) + (given - offsets)[first_rows(items)]
    return means, means - np.bincount(items, weights * biases)


def _medians(values: Floats, weights: Floats, items: Indices) -> Floats:
    """Return each item's weighted median."""
    order = np.lexsort((values, items))
    totals = np.bincount(items, weights)
    # One running sum serves all the items. An item's median is where it passes half of that item's weight.
    passed = weights[order].cumsum()
    halves = totals.cumsum() - totals / 2
    lower, upper = (values[order][np.searchsorted(passed, halves + nudge)] for nudge in (-1e-6, 1e-6))
    return np.asarray((lower + upper) / 2)
