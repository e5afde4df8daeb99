"""How far held-out checks bear out the model's proposals."""

from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from weightkit.core import Floats, Indices, Mask
from weightkit.labels.checks import Checks
from weightkit.labels.posterior import Proposal
from weightkit.labels.votes import Items

# What proposals must gain on the checks to be taken, in standard errors. A vote is harder to beat.
_GAIN_OVER_CLASS, _GAIN_OVER_VOTE, _GAIN_OVER_NUMBER = 1.0, 2.0, 0.5
_HARM = 1.2  # What the weakest proposals must lose to be dropped, in standard errors.
# By how much the out-of-fold model must favour a class, to count as a second witness for it.
_LEAD_OVER_LABEL, _LEAD_OVER_VOTE = 0.15, 0.3
_FEW_CHECKS = 6.0  # They say little of the standard error too, so n checks must gain by this / n more.
# A point mass holds this share of the labels, and so many times as many as the next commonest value.
_LEAST_POINT_MASS, _TIMES_THE_NEXT = 0.1, 5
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
    n_items = len(items.first)
    labels = items.first.argmax(axis=1)
    likeliest = proposal.outputs.argmax(axis=1)
    true_classes = truth.argmax(axis=1)
    units = checks.units[checked]
    is_label_right = labels[checked] == true_classes
    may_change = checks.is_covered & ~_is_spared(labels, likeliest, labels[checked][~is_label_right])

    # The probabilities.
    changes = proposal.outputs - items.first
    changes[~may_change] = 0
    outputs = items.first + step_borne_out(truth - items.first[checked], changes[checked]) * changes

    # The classes.
    margins = _leads(proposal.outputs, likeliest, labels)
    margins[~may_change] = 0
    is_proposed = margins > _LEAST_MARGIN
    is_tried = margins[checked] > 0
    # Changes that the out-of-fold model favoured before any check need only be confirmed. The others were
    # learnt from the checks that now judge them, and a pattern that is chance flatters itself.
    least_leads = np.where(pooled.has_several, _LEAD_OVER_VOTE, _LEAD_OVER_LABEL)
    is_learnt = is_proposed & (_leads(items.outputs, likeliest, labels) <= least_leads)
    bars = np.where(pooled.has_several, _GAIN_OVER_VOTE, _GAIN_OVER_CLASS)
    bar = bars[is_learnt].sum() / max(is_proposed.sum(), 1) + _allowance(units)
    is_proposal_right = likeliest[checked] == true_classes
    gains = is_proposal_right.astype(np.float64) - is_label_right.astype(np.float64)
    least = least_borne_out(margins[checked][is_tried], gains[is_tried], units[is_tried], bar)
    is_changed = is_proposed & (margins > least)

    # An item with no label has only the model to go by.
    outputs[~items.has_first] = proposal.outputs[~items.has_first]
    suggested = np.where(is_changed | ~items.has_first, likeliest, labels)
    return Verdict(outputs, np.zeros(n_items), suggested, np.zeros(n_items, dtype=bool))


def _leads(probabilities: Floats, classes: Indices, others: Indices) -> Floats:
    """Return by how much each row's class in `classes` is likelier than that in `others`."""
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

    def borne_out_among(is_of_kind: Mask) -> Mask:
        """Return the items of a kind whose change is borne out by the checks of that kind."""
        own = is_of_kind[checked]
        bar = _GAIN_OVER_NUMBER + _allowance(units[own])
        least = least_borne_out(np.abs(tried[own]), gains[own], units[own], bar)
        return is_of_kind & checks.is_covered & (np.abs(changes) > least)

    # A label that many rows share, such as no rain, is another kind than the rest. If most of those are
    # exactly right they all stay, since an average would make every one wrong.
    is_in_mass = _in_point_mass(items.first)
    is_changed = borne_out_among(~is_in_mass)
    needed_in_mass = needed[is_in_mass[checked]]
    if np.count_nonzero(needed_in_mass) > len(needed_in_mass) / 2:
        is_changed |= borne_out_among(is_in_mass)
    outputs = np.where(is_changed, proposal.outputs, items.first)
    spread = np.where(checks.is_covered, proposal.spread, 0.0)
    return Verdict(outputs, spread, outputs.copy(), np.zeros(len(outputs), dtype=bool))


def _in_point_mass(numbers: Floats) -> Mask:
    """Return the rows of the commonest number, if it dwarfs every other. A rating's levels are all alike."""
    _, codes, counts = np.unique(numbers, return_inverse=True, return_counts=True)
    largest, second = np.sort(np.append(counts, 0))[[-1, -2]]
    if largest < max(_LEAST_POINT_MASS * len(numbers), _TIMES_THE_NEXT * second):
        return np.zeros(len(numbers), dtype=bool)
    return np.asarray(codes == counts.argmax())


def least_borne_out(strengths: Floats, gains: Floats, units: Indices, bar: float) -> float:
    """Return the strength above which proposals are to be taken; infinity if none is.

    Each check's proposal was made without it. It has a `strength`, and a `gain` over leaving the label alone.
    The weakest proposals are dropped if they did harm. The others are taken if together they gained, by
    more than `bar` standard errors.
    """
    order = np.argsort(strengths, kind="stable")
    strengths, gains, units = strengths[order], gains[order], units[order]
    n_dropped = int(np.append(0, gains.cumsum()).argmin())  # The weakest that together lose most.
    if standard_score(gains[:n_dropped], units[:n_dropped]) > -_HARM:
        n_dropped = 0
    if standard_score(gains[n_dropped:], units[n_dropped:]) <= bar:
        return np.inf
    if n_dropped == 0:
        return 0.0
    # Halfway between the last that is dropped and the first that gained.
    first_gain = n_dropped + np.argmax(gains[n_dropped:] > 0)
    return float(strengths[n_dropped - 1] + strengths[first_gain]) / 2


def step_borne_out(needed: Floats, proposed: Floats) -> float:
    """Return the largest part of the `proposed` changes, up to all, that loses nothing on the checks.

    In squared error that is twice the least-squares step.
    """
    size = np.sum(proposed**2)
    if size == 0:
        return 0.0
    return float(np.clip(2 * np.sum(needed * proposed) / size, 0, 1))


def standard_score(values: Floats, units: Indices) -> float:
    """Return the sum of the values over its standard error, were their mean 0 and the units independent."""
    totals = np.bincount(units, values)
    if not totals.any():
        return 0.0
    return float(totals.sum() / np.linalg.norm(totals))


def _allowance(units: Indices) -> float:
    """Return the further standard errors that so few independent checks must gain."""
    return _FEW_CHECKS / max(len(np.unique(units)), 1)
