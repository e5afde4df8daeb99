"""The label model's steps in order: pool the answers, propose, and let the checks judge."""

from copy import deepcopy

import attrs
import numpy as np

from weightkit.core import Floats, Indices, Labels, Mask
from weightkit.labels.answers import doubt_of, held_out_of, posterior_of, settle
from weightkit.labels.arrays import first_rows, squared_errors
from weightkit.labels.checks import Checks, read_checks
from weightkit.labels.classes import propose_classes
from weightkit.labels.design import Design
from weightkit.labels.evidence import Evidence
from weightkit.labels.numbers import propose_numbers, usual_distance
from weightkit.labels.posterior import LabelPosterior, Proposal
from weightkit.labels.trusted import MIN_TRUSTED, Contradiction, Regions, contradictions, whole_table
from weightkit.labels.values import gross_outliers, nearest_possible
from weightkit.labels.votes import Items, pool_answers
from weightkit.labels.vouching import Verdict, judge_classes, judge_numbers

_NO_TRUTH = np.zeros(0)
_MOST_TRAINING_CHECKS = 2000  # More would only cost memory; the others still judge.


def label_posterior(
    evidence: Evidence,
    checked: Indices,
    truth: Floats,
    seed: int,
    *,
    picked: Labels | None = None,
    regions: Regions = whole_table,
    may_lack_confirmations: bool = False,
) -> LabelPosterior:
    """Return each row's posterior, given the `truth` (numbers, or one-hot) of the `checked` rows.

    A check settles every answer for its item. `picked` says for every row why it was checked: "random",
    "doubt" or None. If no checked item has a first label they are trusted rows, which judge in `regions`.
    A column of checks `may_lack_confirmations`, where an estimator's target is what its user says it is.
    """
    # From rows to items. The answers for one item share their truth, so its first check stands for all.
    firsts = first_rows(evidence.items[checked])
    known, known_truth = evidence.items[checked[firsts]], truth[firsts]
    reasons = np.full(len(known), None)
    if picked is not None:
        reasons = picked[checked[firsts]]
    pooled = pool_answers(evidence, known, known_truth)
    items = pooled.evidence
    model = _Model.of(pooled, known, known_truth, seed)

    # Only a pair, an item with both a first label and a check, shows how the labels err.
    is_paired = items.has_first[known]
    pairs, pair_truth = known[is_paired], known_truth[is_paired]
    proposal = model.propose()
    doubts = _doubts_before_checks(evidence, items, proposal)
    checks = read_checks(
        items, pairs, pair_truth, reasons[is_paired], doubts, may_lack_confirmations=may_lack_confirmations
    )
    has_usable_pair = not model.is_outlier[pairs].all()
    if has_usable_pair and "corrections" not in checks.biases:
        proposal = model.propose(*model.design(pairs, pair_truth, checks))

    if evidence.is_number:
        verdict = judge_numbers(pooled, proposal, checks, pairs, pair_truth)
    else:
        verdict = judge_classes(pooled, proposal, checks, pairs, pair_truth)
    if len(pairs) == 0 and len(known) >= MIN_TRUSTED:
        design, trusted_truth = model.design(known, known_truth, checks)
        found = contradictions(model.usable.evidence, design, trusted_truth, regions)
        proposal, verdict = _overruled(proposal, verdict, found)

    scale = 1.0
    if evidence.is_number:
        scale = usual_distance(model.usable.evidence)
        suggested = nearest_possible(verdict.suggested, evidence.first[evidence.has_first], truth)
        # A gross outlier that stays would spoil any fit, so it gets next to no weight.
        stays = model.is_outlier & (verdict.outputs == items.first)
        spread = np.where(stays, np.abs(items.first - items.outputs), verdict.spread)
        verdict = attrs.evolve(verdict, suggested=suggested, spread=spread)

    # From items back to rows.
    held_out = held_out_of(evidence, checked, checks, proposal, verdict)
    posterior = posterior_of(evidence, proposal, verdict, held_out, scale)
    settle(posterior, evidence, checked, truth, scale)
    return posterior


@attrs.frozen(eq=False)
class _Model:
    """The model of the items' labels. It sees the `usable` items, in which a gross outlier is no label.

    A gross outlier `is_kept` as it is, wholly in doubt, unless checks found some wrong and none right.
    """

    items: Evidence
    usable: Items
    is_outlier: Mask
    is_kept: Mask
    seed: int

    @classmethod
    def of(cls, pooled: Items, known: Indices, truth: Floats, seed: int) -> "_Model":
        items = pooled.evidence
        none = np.zeros(len(items.first), dtype=bool)
        if not items.is_number:
            return cls(items, pooled, none, none, seed)
        is_outlier = gross_outliers(items.first, items.has_first, items.features)
        first = np.where(is_outlier, items.outputs, items.first)
        usable = attrs.evolve(items, first=first, has_first=items.has_first & ~is_outlier)
        is_nearer_model = np.abs(truth - first[known]) < np.abs(truth - items.first[known])
        is_refuted = is_nearer_model[is_outlier[known]]
        is_kept = is_outlier
        if is_refuted.any() and is_refuted.all():
            is_kept = none
        usable_items = Items(usable, pooled.has_several & ~is_outlier, pooled.combined)
        return cls(items, usable_items, is_outlier, is_kept, seed)

    def design(self, checked: Indices, truth: Floats, checks: Checks) -> tuple[Design, Floats]:
        """Return the design for learning from these items, and the truth of those that it takes."""
        usable = np.flatnonzero(~self.is_outlier[checked])
        some = np.sort(np.random.default_rng(self.seed).permutation(usable)[:_MOST_TRAINING_CHECKS])
        return Design.of(self.items, checked[some], checks.units[checked[some]], self.seed), truth[some]

    def propose(self, design: Design | None = None, truth: Floats = _NO_TRUTH) -> Proposal:
        """Return the proposal given the `truth` of the design's items; by default, before any check."""
        if not self.items.is_number:
            return propose_classes(self.usable, design, truth)
        proposal = propose_numbers(self.usable, design, truth)
        first = self.items.first
        return attrs.evolve(
            proposal,
            outputs=np.where(self.is_kept, first, proposal.outputs),
            unexplained=np.where(self.is_kept, np.abs(first - self.items.outputs), proposal.unexplained),
        )


def _doubts_before_checks(evidence: Evidence, items: Evidence, prior: Proposal) -> Floats:
    """Return two columns by which items might be picked: their answers' greatest doubt, and the misfit."""
    greatest = np.zeros(len(items.first))
    np.maximum.at(greatest, evidence.items, doubt_of(evidence.first, prior, evidence.items))
    if items.is_number:
        return np.column_stack([greatest, items.first - items.outputs])
    return np.column_stack([greatest, squared_errors(items.first, items.outputs)])


def _overruled(proposal: Proposal, verdict: Verdict, found: list[Contradiction]) -> tuple[Proposal, Verdict]:
    """Return copies in which the trusted rows have their way, wherever they contradict the labels."""
    proposal, verdict = deepcopy(proposal), deepcopy(verdict)
    for each in found:
        proposal.outputs[each.rows] = verdict.outputs[each.rows] = each.outputs
        proposal.spread[each.rows] = verdict.spread[each.rows] = each.spread
        proposal.unexplained[each.rows] = 0.0
        verdict.is_contradicted[each.rows] = True
        if each.outputs.ndim == 1:
            verdict.suggested[each.rows] = each.outputs
        else:
            verdict.suggested[each.rows] = each.outputs.argmax(axis=1)
    return proposal, verdict
