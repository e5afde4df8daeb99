"""A study's findings in sentences and in tables of text, for the terminal and the report alike."""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd

from weightkit.reporting.intervals import answer_between
from weightkit.reporting.wording import counted, interval, intervals, listed, numbers
from weightkit.studies.planning.records import Plan
from weightkit.studies.statistics.analysis import Analysis

LEGEND = (
    "Brackets are 95% intervals for the expected result on new target rows, given this source and as many "
    "new target labels. They are paired, and allow for the splits sharing one pool of rows."
)
_MOST_TROUBLES = 3
_SPLITS = {"random": "split", "time": "forward split", "given": "given split"}


def setting(plan: Plan) -> str:
    """Return what was run, in one sentence."""
    (task,) = plan.tasks
    rows = task.dependence
    is_named = len(task.sources) <= 4 and not all(name.isdigit() for name in task.sources)
    sources = listed(task.sources) if is_named else counted(len(task.sources), "source")
    target = "" if task.target in ("target", "-1") else f" for {task.target}"
    groups = f" (in {counted(rows.n_units or task.n_target, 'group')})" if rows.has_groups else ""
    in_time = " in time" if rows.split == "time" else ""
    positive = f" with {task.pos_label} as the positive class" if task.pos_label else ""
    return (
        f"{plan.kind.capitalize()}{target}: {task.n_source:,} source rows ({sources}), "
        f"{listed(map(str, task.n_labelled), 'or')} of {task.n_target:,} target rows{groups} labelled, "
        f"{counted(len(task.seeds), _SPLITS[rows.split])}{in_time}, scored by {task.scoring}{positive}."
    )


def answer(analysis: Analysis) -> list[str]:
    """Return the findings, the most important first."""
    effects = analysis.effects
    sentences = [about_rules(effects), *_about_partners(effects)] if analysis.plan.rules else []
    return [*sentences, _about_transfer(analysis), *_about_baselines(analysis), *_about_runner_up(analysis)]


def troubles(failures: pd.DataFrame, warnings: pd.DataFrame, n_fits: int) -> list[str]:
    """Return one line for the failed fits, and one for each of the commonest warnings."""
    lines = []
    if len(failures):
        first = failures.iloc[0]
        where = f" on {first['task']!r}" if "task" in first else ""
        lines.append(
            f"{len(failures)} of {n_fits} fits failed and are left out; see study.failures. "
            f"The first, of {first['method']}{where}, said: {first['error']}"
        )
    for message, fits, methods in warnings.head(_MOST_TROUBLES).itertuples(index=False):
        lines.append(f"{fits} of {n_fits} fits ({listed(methods, most=4)}) gave {message}")
    if len(warnings) > _MOST_TROUBLES:
        lines.append(f"There are {len(warnings)} kinds of warning in all; see study.warnings.")
    return lines


def main_tables(analysis: Analysis) -> list[pd.DataFrame]:
    """Return the rules' effects, if any, and the scores of the models, the baselines and the best variant."""
    summary = analysis.summary
    idle = set(analysis.effects.index[analysis.effects["reading"] == "never fired"])
    with_idle = {each.name for each in analysis.plan.methods if idle.intersection(each.rules or ())}
    # The best variant comes first, unless it holds a rule that never fired.
    variants = sorted(summary.index[summary["role"] == "variant"], key=lambda name: name in with_idle)
    scores = summary_table(summary.drop(variants[1:]), analysis.plan.scoring)
    return [effects_table(analysis.effects), scores] if analysis.plan.rules else [scores]


def effects_table(effects: pd.DataFrame) -> pd.DataFrame:
    """Return the rules' effects as text."""
    columns = {
        "Shapley value": intervals(effects, "shapley", "low", "high"),
        "reading": effects["reading"],
        "if removed": numbers(effects["removal"]),
        "alone": numbers(effects["alone"]),
        "weight moved": [
            f"{100 * moved:.2g}%" if moved < 0.1 else f"{moved:.0%}" for moved in effects["moved"]
        ],
    }
    return pd.DataFrame(columns, index=effects.index)


def summary_table(summary: pd.DataFrame, scoring: str) -> pd.DataFrame:
    """Return the methods' scores as text."""
    gains = intervals(summary, "gain", "gain_low", "gain_high")
    columns = {
        scoring: numbers(summary["score"], sign=""),
        "gain over target only": np.where(summary["reading"] == "", "", gains),
        "reading": summary["reading"],
    }
    return pd.DataFrame(columns, index=summary.index)


def interactions_table(interactions: pd.DataFrame) -> pd.DataFrame:
    """Return the pairs' interactions as text."""
    pairs = pd.Index([" with ".join(pair) for pair in interactions.index], name="pair")
    return pd.DataFrame({"interaction": intervals(interactions, "interaction", "low", "high")}, index=pairs)


def gaps_table(gaps: pd.DataFrame) -> pd.DataFrame:
    """Return the performance gaps as text, each with its two halves."""
    columns = {
        f"{when} round (source + target)": [
            f"{total:.3g} ({source:.3g} + {target:.3g})"
            for total, source, target in gaps[[when, f"source_{when}", f"target_{when}"]].to_numpy()
        ]
        for when in ("first", "last")
    }
    return pd.DataFrame(columns, index=gaps.index)


def about_rules(effects: pd.DataFrame) -> str:
    """Return one sentence on what each rule does."""
    forms = {
        "helps": ("{} helps", "{} help"),
        "hurts": ("{} hurts", "{} hurt"),
        "cannot tell": ("{} has no clear effect", "{} have no clear effect"),
        "no test": ("{} cannot be tested", "{} cannot be tested"),
        "never fired": ("{} never fired", "{} never fired"),
        "fits failed": ("{} could not be measured", "{} could not be measured"),
    }
    clauses = []
    for words, (one, many) in forms.items():
        if rules := [f"'{rule}'" for rule in effects.index[effects["reading"] == words]]:
            clauses.append((one if len(rules) == 1 else many).format(listed(rules)))
    return f"Of the rules, {'; '.join(clauses)}."


def _about_partners(effects: pd.DataFrame) -> Iterator[str]:
    """Name each rule whose Shapley value is poor, although the full scheme does worse without it."""
    for rule, effect in effects.iterrows():
        removal = interval(effect["removal"], effect["removal_low"], effect["removal_high"])
        if effect["reading"] == "hurts" and effect["removal"] < 0:
            yield f"Yet '{rule}' does better beside all the other rules: removing it gives {removal}."
        elif effect["reading"] != "helps" and effect["removal_high"] < 0:
            yield f"Yet the full scheme needs '{rule}': removing it gives {removal}."


def _about_transfer(analysis: Analysis) -> str:
    verdict = analysis.verdict
    labels = f"With {counted(verdict.n_labelled, 'target label')}"
    baseline = next(each.target_only for each in analysis.plan.models if each.name == verdict.method)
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
    if any(each.name == verdict.method and each.target_only == best for each in analysis.plan.models):
        yield "Target only is the best of the baselines."
    else:
        words = {"helps": "beats", "hurts": "loses to", "cannot tell": "is not clearly different from"}
        comparison = words[answer_between(lead.low, lead.high)]
        yield f"It {comparison} the best baseline, {best}: {interval(*lead[:3])}."


def _about_runner_up(analysis: Analysis) -> Iterator[str]:
    """Name a model that scores less than the best, and yet shows that the source helps."""
    verdict, models = analysis.verdict, {each.name: each for each in analysis.plan.models}
    for name in analysis.summary.index[analysis.summary["reading"] == "helps"]:
        if verdict.answer != "helps" and name in models and not analysis.plan.rules:
            gain = analysis.gain(models[name], verdict.picked_from)
            if gain.low > 0:
                yield f"Transfer by '{name}', which scores less, does help: {interval(*gain[:3])}."
                return
