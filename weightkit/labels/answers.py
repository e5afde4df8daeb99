"""From what is concluded of each item to each of its answers."""

import numpy as np

from weightkit.core import Floats, Indices
from weightkit.labels.arrays import squared_errors
from weightkit.labels.checks import Checks
from weightkit.labels.evidence import Evidence
from weightkit.labels.numbers import expected_error
from weightkit.labels.posterior import HeldOut, LabelPosterior, Proposal
from weightkit.labels.vouching import Verdict

_TIE_BREAK = 0.01  # Doubt that nothing bears out may lower a weight by this much, so that weights still rank.


def doubt_of(labels: Floats, proposal: Proposal, items: Indices) -> Floats:
    """Return the probability that each of the labels for these items is wrong, or its expected error."""
    if labels.ndim == 2:
        return squared_errors(labels, proposal.outputs[items])
    errors = expected_error(labels - proposal.outputs[items], proposal.spread[items])
    return np.asarray(errors + proposal.unexplained[items])


def held_out_of(
    evidence: Evidence, checked: Indices, checks: Checks, proposal: Proposal, verdict: Verdict
) -> HeldOut:
    """Return what the estimates need, given which rows were `checked`."""
    items = evidence.items
    shares = np.bincount(items[checked], minlength=items.max() + 1) / np.bincount(items)
    every_item = np.arange(len(shares))
    if evidence.is_number:
        remaining_doubt = doubt_of(verdict.suggested, proposal, every_item)
    else:
        remaining_doubt = 1 - proposal.outputs[every_item, verdict.suggested]
    return HeldOut(
        is_known=shares[items] > 0,
        weights=(shares * checks.weights)[items],
        units=checks.units[items],
        outputs=proposal.outputs[items],
        spread=proposal.spread[items],
        unexplained=proposal.unexplained[items],
        suggested=verdict.suggested[items],
        doubt=remaining_doubt[items],
        is_contradicted=verdict.is_contradicted[items],
        biases=checks.biases,
    )


def posterior_of(
    evidence: Evidence, proposal: Proposal, verdict: Verdict, held_out: HeldOut, scale: float
) -> LabelPosterior:
    """Return the posterior of each answer, before any is settled. `scale` is that of `_trust`."""
    items = evidence.items
    outputs, suggested = verdict.outputs[items], verdict.suggested[items]
    doubt = doubt_of(evidence.first, proposal, items)
    if evidence.is_number:
        trust = _trust(expected_error(evidence.first - outputs, verdict.spread[items]), scale)
        trust *= 1 - _TIE_BREAK * doubt / (doubt + scale)
        precision = _trust(verdict.spread[items], scale)
    else:
        trust = (1 - squared_errors(evidence.first, outputs)) * (1 - _TIE_BREAK * doubt)
        precision = np.ones(len(items))
    return LabelPosterior(outputs, suggested, doubt, trust, precision, held_out)


def _trust(errors: Floats, scale: float) -> Floats:
    """Return ``1 / (1 + z²)``, where z is an error over the usual distance of a label from its model."""
    return 1 / (1 + (errors / scale) ** 2)


def settle(
    posterior: LabelPosterior, evidence: Evidence, checked: Indices, truth: Floats, scale: float
) -> None:
    """Write in what is known: the truth of the checked rows and of the other answers for their items."""
    check_of_item = np.full(evidence.items.max() + 1, -1)
    check_of_item[evidence.items[checked]] = np.arange(len(checked))
    check = check_of_item[evidence.items]
    check[checked] = np.arange(len(checked))
    rows = np.flatnonzero(check >= 0)
    known = truth[check[rows]]
    errors = np.sqrt(squared_errors(evidence.first[rows], known))
    errors[~evidence.has_first[rows]] = 0.0
    posterior.outputs[rows] = known
    posterior.doubt[rows] = errors
    posterior.precision[rows] = 1.0
    if evidence.is_number:
        posterior.suggested[rows] = known
        posterior.trust[rows] = _trust(errors, scale)
    else:
        posterior.suggested[rows] = known.argmax(axis=1)
        posterior.trust[rows] = 1 - errors
