"""The reasons not to take a study's numbers at face value, and what it did about dependent rows."""

import math
from collections.abc import Sequence
from itertools import groupby

from weightkit.estimators.protocol import BASELINES
from weightkit.reporting.wording import counted, listed, numbers
from weightkit.studies.planning.records import Method, TaskPlan
from weightkit.studies.presenting.terms import terms
from weightkit.studies.statistics.analysis import Analysis

_IMBALANCED = 0.8
_FEW_GROUPS = 10


def caveats(analyses: Sequence[Analysis]) -> list[str]:
    """Return one sentence for each kind of caveat. Of many tasks, it names the first that it applies to."""
    found: dict[str, dict[str, str]] = {}
    for task, by_size in groupby(analyses, key=lambda analysis: analysis.plan.name):
        for kind, sentence in _about_task(list(by_size)).items():
            found.setdefault(kind, {})[task] = sentence
    lines = []
    for by_task in found.values():
        (task, sentence), *others = by_task.items()
        likewise = f" (and likewise on {counted(len(others), 'more task')})" if others else ""
        lines.append(f"On '{task}'{likewise}: {sentence}" if task else sentence)
    return lines


def _about_task(by_size: Sequence[Analysis]) -> dict[str, str]:
    """Return each kind's first sentence, with its numbers of labels unless it holds at them all."""
    plan = by_size[0].plan
    said = {each.n_labelled: _about_idle_weights(each) | _about_scores(each) for each in by_size}
    found: dict[str, str] = {}
    for sentences in said.values():
        for kind, sentence in sentences.items():
            sizes = [str(size) for size in said if said[size].get(kind) == sentence]
            scope = f"With {listed(sizes, 'or')} {terms(plan).label}s: " if len(sizes) < len(said) else ""
            found.setdefault(kind, scope + sentence)
    return found | _about_rows(plan)


def _about_idle_weights(analysis: Analysis) -> dict[str, str]:
    """Name the rules, or else the whole models, that moved weight and changed no prediction."""
    plan = analysis.plan
    rules = [rule for rule in plan.rules if _changes_no_prediction(analysis, rule)]
    models = [each for each in plan.models if _predicts_as_with_no_rules(analysis, each)]
    sentences = []
    if rules:
        subject = "The rule" if len(rules) == 1 else "The rules"
        sentences.append(
            f"{subject} {listed(map(repr, rules), most=6)} moved weight, but changed no prediction in any "
            "variant or split."
        )
        # Their own sentence would add nothing if no rule at all changed a prediction.
        if len(rules) == (analysis.effects["fired"] > 0).sum():
            models = [each for each in models if each.rules is None]
    if models:
        names = listed((repr(each.name) for each in models), most=6)
        sentences.append(f"Under {names} the rules moved weight, but changed no prediction in any split.")
    if not sentences:
        return {}
    concerned = models or plan.models[:1]
    if all(fit.first_prevails for each in concerned for fit in analysis.outcomes[each.name]):
        combiner = "SoftVote" if plan.task == "classification" else "WeightedMean"
        sentences.append(
            "The first member outvotes all the rest, so their weights count for nothing. Use more rounds, a "
            f"weaker learner, or the scheme's combiner=parts.{combiner}()."
        )
    return {"idle weights": " ".join(sentences)}


def _changes_no_prediction(analysis: Analysis, rule: str) -> bool:
    """Return whether the rule fired, and yet each variant with it predicts as the one without it."""
    names = {frozenset(each.rules): each.name for each in analysis.plan.methods if each.rules is not None}
    pairs = [(name, names[on - {rule}]) for on, name in names.items() if rule in on and on - {rule} in names]
    return analysis.effects["fired"][rule] > 0 and all(analysis.predicts_alike(*pair) for pair in pairs)


def _predicts_as_with_no_rules(analysis: Analysis, model: Method) -> bool:
    """Return whether the model's rules fired in several splits, and never changed a prediction."""
    if sum(any(fit.moved.values()) for fit in analysis.outcomes[model.name]) < 2:
        return False
    ruleless = list(model.baselines)
    if analysis.plan.has_source:
        ruleless = [name for name, kind in zip(model.baselines, BASELINES, strict=False) if kind == "pooled"]
    if model.rules is not None and not analysis.plan.kept:
        ruleless += [each.name for each in analysis.plan.methods if each.rules == ()]
    return any(analysis.predicts_alike(model.name, name) for name in ruleless)


def _about_scores(analysis: Analysis) -> dict[str, str]:
    plan, fits, found = analysis.plan, analysis.outcomes, {}
    shown = [method.name for method in plan.methods if method.role != "variant"]
    if voters := [repr(name) for name in shown if any(fit.scored_votes for fit in fits[name])]:
        judged = "the source is" if plan.has_source else "the rules are"
        found["votes"] = (
            f"The probabilities of {listed(voters, most=6)} are vote shares: a hard vote has few distinct "
            f"values, which costs it in {plan.scoring} whatever {judged} worth. To score the members' "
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
    plan = analysis.plan
    best = analysis.summary.loc[analysis.verdict.method].to_dict()
    if not plan.has_source and not plan.rules:  # The verdict passes over models that have no rules.
        best = analysis.summary.query("role == 'model'").iloc[0].to_dict()
    if plan.constant is None or math.isnan(best["score"]):
        return None
    constant = plan.constant
    metric = constant.metric or plan.scoring
    is_accuracy = metric == "accuracy"
    # With imbalanced classes, the whole interval of the accuracy must lie above the constant's.
    is_imbalanced = is_accuracy and constant.score >= _IMBALANCED
    if best["low" if is_imbalanced else "score"] > constant.score + 1e-9:
        return None
    (score,) = numbers([constant.score], sign="")
    rate = f", the majority rate ({constant.score:.1%} of the {terms(plan).row}s)" if is_accuracy else ""
    by = f" in {plan.scoring}" if plan.other_scorers else ""
    ranking = "roc_auc" if plan.n_classes == 2 else "roc_auc_ovr"
    is_unsuitable = is_accuracy or metric in ("f1", "recall", "jaccard")
    cure = f" Score by {ranking} or balanced_accuracy to see what the models know." if is_unsuitable else ""
    return (
        f"A constant, always predicting {constant.prediction}, scores {score}{by}{rate}, and no model is "
        f"clearly better.{cure}"
    )


def _about_rows(plan: TaskPlan) -> dict[str, str]:
    rows, found = plan.dependence, {}
    relation = "share a group with, or are copies of," if rows.has_groups else "are exact copies of"
    if rows.n_unscored:
        by_baseline = ", by target-only too" if plan.has_source else ""
        found["picked"] = (
            f"Only the {plan.n_target:,} random checks are scored. The other {rows.n_unscored:,} checked "
            f"rows are trained on besides the labelled ones{by_baseline}."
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
            f"Exact copies of other rows make up {plan.n_target - rows.n_units:,} of the {terms(plan).row}s. "
            "Copies stay on one side of each split, and the intervals count them once."
        )
    if rows.has_groups and (rows.n_units or plan.n_target) < _FEW_GROUPS:
        subject = "The target has" if plan.has_source else "There are"
        found["few groups"] = f"{subject} so few groups that the intervals are rough."
    return found
