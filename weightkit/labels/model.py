"""The label model's steps in order: pool the answers, propose, and let the checks judge."""

import attrs
import numpy as np

from weightkit.core import Floats, Indices, Labels, Mask
from weightkit.labels.checks import Checks, read_checks
from weightkit.labels.classes import propose_classes
from weightkit.labels.design import Design
from weightkit.labels.evidence import Evidence, first_rows, squared_errors, wild_numbers
from weightkit.labels.numbers import expected_error, propose_numbers, usual_distance
from weightkit.labels.posterior import HeldOut, LabelPosterior, Proposal
from weightkit.labels.trusted import MIN_TRUSTED, Regions, contradictions, whole_table
from weightkit.labels.votes import Items, pool_answers
from weightkit.labels.vouching import Verdict, judge_classes, judge_numbers, nearest_possible

_MOST_TEACHING = 2000  # Checks. More would only cost memory; the others still judge.
_TIE_BREAK = 0.01  # Doubt that nothing bears out may lower a weight by this much, so that weights still rank.


def label_posterior(
    evidence: Evidence,
    checked: Indices,
    truth: Floats,
    seed: int,
    *,
    picked: Labels | None = None,
    regions: Regions = whole_table,
) -> LabelPosterior:
    """Return each row's posterior, given the `truth` (numbers, or one-hot) of the `checked` rows.

    A check settles every answer for its item. `picked` says for every row why it was checked: "random",
    "doubt" or None. If no checked item has a first label they are trusted rows, judged in `regions`.
    """
    # The answers for one item share their truth, so its first check stands for all.
    firsts = first_rows(evidence.items[checked])
    known, known_truth = evidence.items[checked[firsts]], truth[firsts]
    reasons = np.full(len(known), None) if picked is None else picked[checked[firsts]]
    items = pool_answers(evidence, known, known_truth)
    is_paired = items.evidence.has_first[known]
    pairs, pair_truth = known[is_paired], known_truth[is_paired]

    usable, is_wild = _without_wild_numbers(items)
    prior = _propose(usable, None, pair_truth)
    doubts = _doubts_before_checks(evidence, items.evidence, prior, is_wild)
    checks = read_checks(items.evidence, pairs, pair_truth, reasons[is_paired], doubts)

    proposal = prior
    teaching = np.sort(np.random.default_rng(seed).permutation(len(pairs))[:_MOST_TEACHING])
    teaching = teaching[~is_wild[pairs[teaching]]]
    if len(teaching):
        design = Design.of(usable.evidence, pairs[teaching], checks.units[pairs[teaching]], seed)
        proposal = _propose(usable, design, pair_truth[teaching])
    proposal = _leave_alone(proposal, items.evidence.first, is_wild, items.evidence.outputs)

    if evidence.is_number:
        verdict = judge_numbers(items.evidence, proposal, checks, pairs, pair_truth)
    else:
        verdict = judge_classes(items.evidence, proposal, checks, pairs, pair_truth)
    if not len(pairs) and len(known) >= MIN_TRUSTED:
        some = np.sort(np.random.default_rng(seed).permutation(len(known))[:_MOST_TEACHING])
        design = Design.of(usable.evidence, known[some], checks.units[known[some]], seed)
        proposal, verdict = _by_trusted_rows(
            usable.evidence, design, known_truth[some], regions, proposal, verdict
        )
    if evidence.is_number:
        verdict = _to_possible_values(verdict, evidence, items.evidence.first, truth)
        verdict.spread[is_wild] = np.abs(items.evidence.first - items.evidence.outputs)[is_wild]

    scale = usual_distance(usable.evidence) if evidence.is_number else 1.0
    posterior = _for_rows(
        evidence, proposal, verdict, _held_out(evidence, checked, checks, proposal, verdict), scale
    )
    _settle(posterior, evidence, checked, truth, scale)
    return posterior


def _propose(items: Items, design: Design | None, truth: Floats) -> Proposal:
    if items.evidence.is_number:
        return propose_numbers(items, design, truth)
    return propose_classes(items, design, truth)


def _without_wild_numbers(items: Items) -> tuple[Items, Mask]:
    """Return the items as if the wild ones had no label, and which those are."""
    evidence = items.evidence
    if not evidence.is_number:
        return items, np.zeros(len(evidence.first), dtype=bool)
    is_wild = wild_numbers(evidence.first, evidence.has_first, evidence.features)
    first = np.where(is_wild, evidence.outputs, evidence.first)
    evidence = attrs.evolve(evidence, first=first, has_first=evidence.has_first & ~is_wild)
    return Items(evidence, items.has_several & ~is_wild, items.pooled), is_wild


def _leave_alone(proposal: Proposal, first: Floats, is_wild: Mask, outputs: Floats) -> Proposal:
    """Return the proposal with the wild numbers as they were, and wholly in doubt."""
    if not is_wild.any():
        return proposal
    return attrs.evolve(
        proposal,
        outputs=np.where(is_wild, first, proposal.outputs),
        unexplained=np.where(is_wild, np.abs(first - outputs), proposal.unexplained),
    )


def _doubts_before_checks(evidence: Evidence, items: Evidence, prior: Proposal, is_wild: Mask) -> Floats:
    """Return two columns by which items might be picked: their answers' greatest doubt, and the misfit."""
    prior = _leave_alone(prior, items.first, is_wild, items.outputs)
    greatest = np.zeros(len(items.first))
    np.maximum.at(greatest, evidence.items, _doubt(evidence.first, prior, evidence.items))
    if items.is_number:
        return np.column_stack([greatest, items.first - items.outputs])
    return np.column_stack([greatest, squared_errors(items.first, items.outputs)])


def _doubt(labels: Floats, proposal: Proposal, items: Indices) -> Floats:
    """Return the probability that each of the labels for these items is wrong, or its expected error."""
    if labels.ndim == 2:
        return squared_errors(labels, proposal.outputs[items])
    errors = expected_error(labels - proposal.outputs[items], proposal.spread[items])
    return np.asarray(errors + proposal.unexplained[items])


def _by_trusted_rows(
    items: Evidence, design: Design, truth: Floats, regions: Regions, proposal: Proposal, verdict: Verdict
) -> tuple[Proposal, Verdict]:
    """Return the proposal and the verdict, both overruled where trusted rows contradict the labels."""
    found = contradictions(items, design, truth, regions)
    rows = found.is_contradicted
    outputs, spread = proposal.outputs.copy(), proposal.spread.copy()
    outputs[rows] = verdict.outputs[rows] = found.outputs[rows]
    spread[rows] = verdict.spread[rows] = found.spread[rows]
    verdict.suggested[rows] = found.outputs[rows] if items.is_number else found.outputs[rows].argmax(axis=1)
    unexplained = np.where(rows, 0.0, proposal.unexplained)
    proposal = attrs.evolve(proposal, outputs=outputs, spread=spread, unexplained=unexplained)
    return proposal, attrs.evolve(verdict, is_contradicted=rows)


def _to_possible_values(verdict: Verdict, evidence: Evidence, consensus: Floats, truth: Floats) -> Verdict:
    """Return the verdict with suggestions that the label can take."""
    possible = nearest_possible(verdict.suggested, evidence.first[evidence.has_first], truth)
    return attrs.evolve(verdict, suggested=possible)


def _held_out(
    evidence: Evidence, checked: Indices, checks: Checks, proposal: Proposal, verdict: Verdict
) -> HeldOut:
    items = evidence.items
    shares = np.bincount(items[checked], minlength=items.max() + 1) / np.bincount(items)
    return HeldOut(
        is_known=shares[items] > 0,
        weights=(shares * checks.is_random)[items],
        units=checks.units[items],
        outputs=proposal.outputs[items],
        spread=proposal.spread[items],
        unexplained=proposal.unexplained[items],
        suggested=verdict.suggested[items],
        is_contradicted=verdict.is_contradicted[items],
        biases=checks.biases,
    )


def _for_rows(
    evidence: Evidence, proposal: Proposal, verdict: Verdict, held_out: HeldOut, scale: float
) -> LabelPosterior:
    """Return the posterior of each answer, from that of its item."""
    items = evidence.items
    outputs, suggested = verdict.outputs[items], verdict.suggested[items]
    doubt = _doubt(evidence.first, proposal, items)
    if evidence.is_number:
        remaining_doubt = _doubt(suggested, proposal, items)
        trust = _trust(expected_error(evidence.first - outputs, verdict.spread[items]), scale)
        trust *= 1 - _TIE_BREAK * doubt / (doubt + scale)
        precision = _trust(verdict.spread[items], scale)
    else:
        remaining_doubt = 1 - proposal.outputs[items, suggested]
        trust = (1 - squared_errors(evidence.first, outputs)) * (1 - _TIE_BREAK * doubt)
        precision = np.ones(len(items))
    return LabelPosterior(outputs, suggested, doubt, remaining_doubt, trust, precision, held_out)


def _trust(errors: Floats, scale: float) -> Floats:
    """Return ``1 / (1 + z²)``, where z is an error over the usual distance of a label from its model."""
    return 1 / (1 + (errors / scale) ** 2)


def _settle(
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
    posterior.remaining_doubt[rows] = 0.0
    posterior.precision[rows] = 1.0
    if evidence.is_number:
        posterior.suggested[rows] = known
        posterior.trust[rows] = _trust(errors, scale)
    else:
        posterior.suggested[rows] = known.argmax(axis=1)
        posterior.trust[rows] = 1 - errors
