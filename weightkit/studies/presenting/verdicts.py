"""The verdict of a study in sentences, and how the other methods stand beside its model."""

import math
from collections.abc import Iterator

from weightkit.reporting.intervals import answer_between
from weightkit.reporting.wording import counted, interval, numbers
from weightkit.studies.statistics.analysis import Analysis

_COMPARISONS = {"helps": "beats", "hurts": "loses to", "cannot tell": "is not clearly different from"}


def about_methods(analysis: Analysis) -> list[str]:
    """Return the verdict, and then what qualifies it."""
    if analysis.plan.has_source:
        sentences = [_about_transfer(analysis), *_about_baselines(analysis)]
    elif any(each.reference for each in analysis.plan.models):
        sentences = [_about_all_rules(analysis), *_about_top_score(analysis)]
    else:
        sentences = _about_plain_models(analysis)
    return [*sentences, *_about_runner_up(analysis)]


def _about_transfer(analysis: Analysis) -> str:
    verdict = analysis.verdict
    labels = f"With {counted(verdict.n_labelled, 'target label')}"
    baseline = next(each.reference for each in analysis.plan.models if each.name == verdict.method)
    if baseline is None:
        return f"{labels}, '{analysis.summary.index[0]}' scores best. There are no baselines."
    if analysis.outcomes[verdict.method] and not analysis.outcomes[baseline]:
        return f"{labels}, {baseline} could not be fitted, so this study cannot tell whether transfer helps."
    if math.isnan(verdict.gain):
        return f"{labels}, too many fits failed to tell whether transfer helps."
    subject = "the full scheme" if analysis.plan.rules else f"'{verdict.method}'"
    picked = f", the best of {verdict.picked_from}," if verdict.picked_from > 1 else ""
    found = f"transfer by {subject}{picked} {verdict.answer}"
    if verdict.answer == "cannot tell":
        found = f"this study cannot tell whether transfer by {subject}{picked} helps"
    gain = interval(verdict.gain, verdict.low, verdict.high)
    allowance = ", allowing for that choice" if picked else ""
    return f"{labels}, {found}: {gain} in {analysis.plan.scoring} against target only{allowance}."


def _about_baselines(analysis: Analysis) -> Iterator[str]:
    summary, verdict = analysis.summary, analysis.verdict
    baselines = summary.index[summary["role"] == "baseline"]
    if baselines.empty:
        return
    best = baselines[0]
    lead = analysis.difference(verdict.method, best, len(baselines) * verdict.picked_from)
    if not lead.repeats:
        return
    if any(each.name == verdict.method and each.reference == best for each in analysis.plan.models):
        yield "Target only is the best of the baselines."
    else:
        comparison = _COMPARISONS[answer_between(lead.low, lead.high)]
        yield f"It {comparison} the best baseline, {best}: {interval(*lead[:3])}."


def _about_all_rules(analysis: Analysis) -> str:
    """Return the verdict of a study with no source."""
    verdict = analysis.verdict
    size = f"With {counted(verdict.n_labelled, 'training row')}"
    if math.isnan(verdict.gain):
        return f"{size}, too many fits failed to tell whether the rules help."
    subject = "the rules together" if analysis.plan.rules else f"the rules of '{verdict.method}'"
    allowance = ""
    if verdict.picked_from > 1:
        subject += f", the best of {verdict.picked_from},"
        allowance = ", allowing for that choice"
    found = {
        "helps": f"{subject} help",
        "hurts": f"{subject} hurt",
        "cannot tell": f"this study cannot tell whether {subject} help",
    }[verdict.answer]
    gain = interval(verdict.gain, verdict.low, verdict.high)
    return f"{size}, {found}: {gain} in {analysis.plan.scoring} against no rules{allowance}."


def _about_top_score(analysis: Analysis) -> Iterator[str]:
    """Name the method that scores best, unless the verdict has compared it already."""
    best, judged = analysis.summary.index[0], analysis.verdict.method
    reference = next(each.reference for each in analysis.plan.models if each.name == judged)
    if best not in (judged, reference) and analysis.difference(best, judged).mean > 0:
        yield f"{_lead_of(analysis, best, judged)}."


def _about_plain_models(analysis: Analysis) -> list[str]:
    """Return the findings of a study with no source in which no model has a baseline."""
    best, *others = analysis.summary.index
    size = f"With {counted(analysis.n_labelled, 'training row')}"
    if others and analysis.difference(best, others[0]).repeats:
        found = _lead_of(analysis, best, others[0])
    else:
        (score,) = numbers([analysis.summary["score"][best]], sign="")
        found = f"'{best}' scores {score} in {analysis.plan.scoring}"
    return [f"{size}, {found}.", "No model has a baseline with no rules, so there is no verdict on rules."]


def _lead_of(analysis: Analysis, best: str, other: str) -> str:
    lead = analysis.difference(best, other, picked_from=len(analysis.plan.methods) - 1)
    comparison = _COMPARISONS[answer_between(lead.low, lead.high)]
    return f"'{best}' scores best, and {comparison} '{other}': {interval(*lead[:3])}"


def _about_runner_up(analysis: Analysis) -> Iterator[str]:
    """Name a model that scores less than the best, and yet shows that the source, or its rules, help."""
    verdict, models = analysis.verdict, {each.name: each for each in analysis.plan.models}
    for name in analysis.summary.index[analysis.summary["reading"] == "helps"]:
        if verdict.answer != "helps" and name in models and not analysis.plan.rules:
            gain = analysis.gain(models[name], verdict.picked_from)
            if gain.low > 0:
                found = f"The rules of '{name}', which scores less, do help"
                if analysis.plan.has_source:
                    found = f"Transfer by '{name}', which scores less, does help"
                yield f"{found}: {interval(*gain[:3])}."
                return
