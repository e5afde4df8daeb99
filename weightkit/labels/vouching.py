"""How far held-out checks bear out the model's proposals."""

from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from weightkit.core import Floats, Indices, Mask
from weightkit.labels.checks import Checks
from weightkit.labels.posterior import Proposal
from weightkit.labels.votes import Items

# What proposals must gain to be taken, and what the weakest must lose to be dropped, in standard errors.
_GAIN_OVER_CLASS, _GAIN_OVER_VOTE, _GAIN_OVER_NUMBER, _HARM = 1.0, 2.0, 0.5, 1.2
# By how much the out-of-fold model must favour a class, to count as a second witness for it.
_LEAD_OVER_LABEL, _LEAD_OVER_VOTE = 0.15, 0.3
_FEW_CHECKS = 6.0  # They say little of the standard error too, so n checks must gain by this / n more.
_LEAST_PILE, _TIMES_THE_NEXT = 0.1, 5
_LEAST_MARGIN = 0.1  # By which a suggested class must be likelier than the label.


@attrs.frozen(eq=False)
class Verdict:
    """What is left of a proposal. An item for which nothing is borne out keeps its label, for certain.

    Attributes
    ----------
    outputs, spread : ndarray
        As in the proposal.
    suggested : ndarray of shape (n_items,)
        A number, or a class's position.
    is_contradicted : ndarray of shape (n_items,)
        Whether the change rests on trusted rows, and not on checks.
    """

    outputs: Floats
    spread: Floats
    suggested: NDArray[Any]
    is_contradicted: Mask


def judge_classes(
    pooled: Items, proposal: Proposal, checks: Checks, checked: Indices, truth: Floats
) -> Verdict:
    """Score the proposed classes by the checks that they get right, and the probabilities by Brier score."""
    items = pooled.evidence
    n_items, labels, likeliest = len(items.first), items.first.argmax(axis=1), proposal.outputs.argmax(axis=1)
    true_classes, units = truth.argmax(axis=1), checks.units[checked]
    is_open = checks.is_covered & ~_is_spared(
        labels, likeliest, labels[checked][labels[checked] != true_classes]
    )
    changes = (proposal.outputs - items.first) * is_open[:, np.newaxis]
    outputs = items.first + step_borne_out(truth - items.first[checked], changes[checked]) * changes

    margins = _leads(proposal.outputs, likeliest, labels) * is_open
    is_proposed, is_tried = margins > _LEAST_MARGIN, margins[checked] > 0
    # Changes that the out-of-fold model favoured before any check need only be confirmed. The others were
    # learnt from the checks that now judge them, and a pattern that is chance flatters itself.
    least_leads = np.where(pooled.has_several, _LEAD_OVER_VOTE, _LEAD_OVER_LABEL)
    is_learnt = is_proposed & (_leads(items.outputs, likeliest, labels) <= least_leads)
    bars = np.where(pooled.has_several, _GAIN_OVER_VOTE, _GAIN_OVER_CLASS)
    bar = bars[is_learnt].sum() / max(is_proposed.sum(), 1) + _allowance(units)
    gains = 1.0 * (true_classes == likeliest[checked]) - (true_classes == labels[checked])
    least = least_borne_out(margins[checked][is_tried], gains[is_tried], units[is_tried], bar)
    is_changed = is_proposed & (margins > least)

    # An item with no label has only the model to go by.
    outputs[~items.has_first] = proposal.outputs[~items.has_first]
    suggested = np.where(is_changed | ~items.has_first, likeliest, labels)
    return Verdict(outputs, np.zeros(n_items), suggested, np.zeros(n_items, dtype=bool))


def _leads(probabilities: Floats, classes: Indices, others: Indices) -> Floats:
    rows = np.arange(len(classes))
    return np.asarray(probabilities[rows, classes] - probabilities[rows, others])


def _is_spared(labels: Indices, likeliest: Indices, found_wrong: Indices) -> Mask:
    """Return the items of each class that the model would mostly do away with, though no check faulted it.

    The model may merely have failed to learn a rare class, and checks of other classes cannot tell.
    """
    is_overruled = np.bincount(labels, likeliest != labels) > np.bincount(labels) / 2
    is_overruled[found_wrong] = False
    return np.asarray(is_overruled[labels])


def judge_numbers(
    pooled: Items, proposal: Proposal, checks: Checks, checked: Indices, truth: Floats
) -> Verdict:
    """Score the proposed numbers by their squared error on the checks, in the proposal's scales."""
    items = pooled.evidence
    changes = (proposal.outputs - items.first) / proposal.scales
    needed = (truth - items.first[checked]) / proposal.scales[checked]
    tried, units = changes[checked], checks.units[checked]
    gains = needed**2 - (needed - tried) ** 2
    # A label that many rows share, such as no rain, is another kind than the rest, and has its own judges.
    is_in_pile = _in_pile(items.first)
    is_changed = np.zeros(len(changes), dtype=bool)
    for is_of_kind in (~is_in_pile, is_in_pile):
        own = is_of_kind[checked]
        if is_of_kind is is_in_pile and 2 * np.count_nonzero(needed[own]) <= own.sum():
            continue  # Most of these are exactly right, and an average would make every one wrong.
        bar = _GAIN_OVER_NUMBER + _allowance(units[own])
        least = least_borne_out(np.abs(tried[own]), gains[own], units[own], bar)
        is_changed |= is_of_kind & checks.is_covered & (np.abs(changes) > least)
    outputs = np.where(is_changed, proposal.outputs, items.first)
    spread = proposal.spread * checks.is_covered
    return Verdict(outputs, spread, outputs.copy(), np.zeros(len(outputs), dtype=bool))


def _in_pile(numbers: Floats) -> Mask:
    """Return the rows of the commonest number, if it dwarfs every other. A rating's levels are all alike."""
    _, codes, counts = np.unique(numbers, return_inverse=True, return_counts=True)
    largest, second = np.sort(np.append(counts, 0))[[-1, -2]]
    is_pile = largest >= max(_LEAST_PILE * len(numbers), _TIMES_THE_NEXT * second)
    return np.asarray((codes == counts.argmax()) & is_pile)


def least_borne_out(strengths: Floats, gains: Floats, units: Indices, bar: float) -> float:
    """Return the strength above which proposals are to be taken; infinity if none is.

    Each check's proposal was made without it. It has a `strength`, and a `gain` over leaving the label alone.
    The weakest proposals are dropped if they did harm. The others are taken if together they gained, by
    more than `bar` standard errors.
    """
    order = np.argsort(strengths, kind="stable")
    strengths, gains, units = strengths[order], gains[order], units[order]
    n_dropped = int(np.append(0, gains.cumsum()).argmin())
    if standard_score(gains[:n_dropped], units[:n_dropped]) > -_HARM:
        n_dropped = 0
    if standard_score(gains[n_dropped:], units[n_dropped:]) <= bar:
        return np.inf
    if not n_dropped:
        return 0.0
    first_gain = n_dropped + np.argmax(gains[n_dropped:] > 0)
    return float(strengths[n_dropped - 1] + strengths[first_gain]) / 2


def step_borne_out(needed: Floats, proposed: Floats) -> float:
    """Return the largest part of the `proposed` changes, up to all, that loses nothing on the checks.

    In squared error that is twice the least-squares step.
    """
    size = np.sum(proposed**2)
    if not size:
        return 0.0
    return float(np.clip(2 * np.sum(needed * proposed) / size, 0, 1))


def standard_score(values: Floats, units: Indices) -> float:
    """Return the sum of the values over its standard error, were their mean 0 and the units independent."""
    totals = np.bincount(units, values)
    if not totals.any():
        return 0.0
    return float(totals.sum() / np.linalg.norm(totals))


def _allowance(units: Indices) -> float:
    return _FEW_CHECKS / max(len(np.unique(units)), 1)
