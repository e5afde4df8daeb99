"""The reasons not to take a study's numbers at face value, and what it did about dependent rows."""

import math
from collections.abc import Sequence

from weightkit.reporting.wording import counted, listed, numbers
from weightkit.studies.planning.records import TaskPlan
from weightkit.studies.statistics.analysis import Analysis

_IMBALANCED = 0.8
_FEW_GROUPS = 10


def caveats(analyses: Sequence[Analysis]) -> list[str]:
    """Return one sentence for each kind of caveat. Of many tasks, it names the first that it applies to."""
    found: dict[str, dict[str, str]] = {}
    for analysis in analyses:
        for kind, sentence in (_about_scores(analysis) | _about_rows(analysis.plan)).items():
            found.setdefault(kind, {}).setdefault(analysis.plan.name, sentence)
    lines = []
    for by_task in found.values():
        (task, sentence), *others = by_task.items()
        likewise = f" (and likewise on {counted(len(others), 'more task')})" if others else ""
        lines.append(f"On '{task}'{likewise}: {sentence}" if task else sentence)
    return lines


def _about_scores(analysis: Analysis) -> dict[str, str]:
    plan, fits, found = analysis.plan, analysis.outcomes, {}
    shown = [method.name for method in plan.methods if method.role != "variant"]
    if voters := [repr(name) for name in shown if any(fit.scored_votes for fit in fits[name])]:
        found["votes"] = (
            f"The probabilities of {listed(voters, most=6)} are vote shares: a hard vote has few distinct "
            f"values, which costs it in {plan.scoring} whatever the source is worth. To score the members' "
            "own probabilities, give the scheme combiner=parts.SoftVote()."
        )
    if constants := [name for name in shown if analysis.is_constant(name)]:
        is_constant = [fit.is_constant for fit in fits[constants[0]]]
        found["constant baseline"] = (
            f"The baseline {constants[0]!r} is a constant in {sum(is_constant)} of {len(is_constant)} "
            f"splits: its learner learns nothing from {counted(analysis.n_labelled, 'row')}, so a gain over "
            "it proves nothing about the source. Use a learner that can fit so few rows, or label more."
        )
    if sentence := _about_constant_score(analysis):
        found["constant score"] = sentence
    return found


def _about_constant_score(analysis: Analysis) -> str | None:
    plan, best = analysis.plan, analysis.summary.loc[analysis.verdict.method].to_dict()
    if plan.constant is None or math.isnan(best["score"]):
        return None
    constant, is_accuracy = plan.constant, plan.scoring == "accuracy"
    # With imbalanced classes, the whole interval of the accuracy must lie above the constant's.
    is_imbalanced = is_accuracy and constant.score >= _IMBALANCED
    if best["low" if is_imbalanced else "score"] > constant.score + 1e-9:
        return None
    (score,) = numbers([constant.score], sign="")
    rate = f", the majority rate ({constant.score:.1%} of the target rows)" if is_accuracy else ""
    ranking = "roc_auc" if plan.n_classes == 2 else "roc_auc_ovr"
    is_unsuitable = is_accuracy or plan.scoring in ("f1", "recall", "jaccard")
    cure = f" Score by {ranking} or balanced_accuracy to see what the models know." if is_unsuitable else ""
    return (
        f"A constant, always predicting {constant.prediction}, scores {score}{rate}, and no model is "
        f"clearly better.{cure}"
    )


def _about_rows(plan: TaskPlan) -> dict[str, str]:
    rows, found = plan.dependence, {}
    relation = "share a group with, or are copies of," if rows.has_groups else "are exact copies of"
    if rows.n_unscored:
        found["picked"] = (
            f"Only the {plan.n_target:,} random checks are scored. The other {rows.n_unscored:,} checked "
            "rows are trained on besides the labelled ones, by target-only too."
        )
    if rows.n_leaking:
        found["leak"] = (
            f"Your own splits were used as given, and {rows.n_leaking:,} of their test rows {relation} "
            "training rows. That flatters the scores."
        )
        return found
    if rows.n_overlapping:
        found["overlap"] = (
            f"The source overlaps the target: {rows.n_overlapping:,} source rows {relation} target rows. "
            "Each is left out of training in every split that tests on its counterpart."
        )
    if rows.n_units and not rows.has_groups:
        found["copies"] = (
            f"Exact copies of other rows make up {plan.n_target - rows.n_units:,} of the target rows. Copies "
            "stay on one side of each split, and the intervals count them once."
        )
    if rows.has_groups and (rows.n_units or plan.n_target) < _FEW_GROUPS:
        found["few groups"] = "The target has so few groups that the intervals are rough."
    return found
