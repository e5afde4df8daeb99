"""A study's findings in sentences and in tables of text, for the terminal and the report alike."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from weightkit.reporting.wording import counted, interval, intervals, listed, numbers
from weightkit.studies.planning.methods import shown
from weightkit.studies.planning.records import Plan, TaskPlan
from weightkit.studies.presenting.terms import terms
from weightkit.studies.presenting.verdicts import about_methods
from weightkit.studies.statistics.analysis import Analysis

_MOST_TROUBLES = 3
_MOST_CHOICES = 3
_FEW_SPLITS = 5
_SPLITS = {"random": "split", "time": "forward split", "given": "given split"}


def setting(plan: Plan) -> str:
    """Return what was run, in a sentence or two."""
    (task,) = plan.tasks
    rows = task.dependence
    groups = f" (in {counted(rows.n_units or task.n_target, 'group')})" if rows.has_groups else ""
    sizes = f"{listed(map(str, task.n_labelled), 'or')} of {task.n_target:,} {terms(task).row}s{groups}"
    if rows.has_groups and rows.split == "random":  # Groups stay whole, so a split may hold fewer rows.
        sizes = f"up to {sizes}"
    if task.has_source:
        is_named = len(task.sources) <= 4 and not all(name.isdigit() for name in task.sources)
        sources = listed(task.sources) if is_named else counted(len(task.sources), "source")
        target = "" if task.target in ("target", "-1") else f" for {task.target}"
        data = f"{target}: {task.n_source:,} source rows ({sources}), {sizes} labelled"
    else:
        data = f" on one data set: {sizes} trained on"
    in_time = " in time" if rows.split == "time" else ""
    splits = f"{counted(len(task.seeds), _SPLITS[rows.split])}{in_time}"
    labels = dict.fromkeys(filter(None, [task.pos_label, *(each.pos_label for each in task.other_scorers)]))
    positive = f" with {listed(labels, 'or')} as the positive class" if labels else ""
    return (
        f"{plan.kind.capitalize()}{data}, {splits}, scored by {listed(task.scorers)}{positive}.{kept(task)}"
    )


def legend(plan: Plan) -> str:
    """Return how to read the intervals."""
    if 1 < len(plan.tasks[0].seeds) < _FEW_SPLITS:
        return f"{terms(plan).legend} So few splits make them wide: more repeats would narrow them."
    return terms(plan).legend


def kept(task: TaskPlan) -> str:
    """Return a sentence, after a space, on the rules that an ablation keeps on; nothing if there are none."""
    if not task.kept:
        return ""
    return f" Every variant keeps {listed(map(repr, task.kept))}."


def answer(analysis: Analysis) -> list[str]:
    """Return the findings, the most important first."""
    sentences = []
    if analysis.plan.rules:
        sentences += [about_rules(analysis.effects), *_about_partners(analysis.effects)]
    return [*sentences, *about_methods(analysis)]


def under_scorer(name: str, sentences: Sequence[str]) -> list[str]:
    """Return the findings, with the name of the scorer that they are by before the first."""
    return [f"By {name}: {sentences[0]}", *sentences[1:]]


def about_choices(analysis: Analysis) -> list[str]:
    """Return a sentence for each of the first tuned models, on the parameters that it chose most often."""
    sentences = []
    for name, fits in analysis.outcomes.items():
        chosen = Counter(
            ", ".join(f"{path}={shown(value)}" for path, value in fit.choice.items())
            for fit in fits
            if fit.choice
        )
        for choice, count in chosen.most_common(1):
            sentences.append(f"'{name}' chose {choice} in {count} of {counted(chosen.total(), 'split')}.")
    if len(sentences) > _MOST_CHOICES:
        return [*sentences[:_MOST_CHOICES], "For the other tuned models, see study.choices."]
    return sentences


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
    scores = summary_table(summary.drop(variants[1:]), analysis.plan)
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


def summary_table(summary: pd.DataFrame, task: TaskPlan) -> pd.DataFrame:
    """Return the methods' scores as text: with their gains, or if none has a baseline, their intervals."""
    has_gain = summary["reading"] != ""
    if not has_gain.any() and not task.has_source:
        scores = [each.replace("+", "") for each in intervals(summary, "score", "low", "high")]
        return pd.DataFrame({task.scoring: scores}, index=summary.index)
    cells = [
        numbers(summary["score"], sign=""),
        np.where(has_gain, intervals(summary, "gain", "gain_low", "gain_high"), "").tolist(),
        summary["reading"].tolist(),
    ]
    headings = [task.scoring, f"gain over {terms(task).baseline}", "reading"]  # A scorer may have any name.
    return pd.DataFrame(cells, headings, summary.index).T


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
