"""The findings over many tasks, in sentences and in tables of text."""

import math
from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd
from sklearn.metrics import get_scorer_names

from weightkit.core import Floats
from weightkit.reporting.wording import counted, intervals, listed, numbers
from weightkit.studies.planning.records import Plan, TaskPlan
from weightkit.studies.presenting.terms import terms
from weightkit.studies.presenting.text import about_rules, kept
from weightkit.studies.statistics.across_tasks import FEWEST_COLLECTIONS, AcrossTasks, collections_needed

LEGEND = (
    "Ranks, gains and effects are averaged within each collection of tasks, and then over the collections, "
    "which are what the tests count. P-values are Wilcoxon's signed-rank test, corrected by Holm's method; "
    "brackets are uncorrected 95% t intervals. Wins, ties and losses count tasks."
)
_MOST_VARIANTS = 3
_MOST_NAMES = 6
_UNLIKE_SCALES = 20


def setting(plan: Plan) -> str:
    """Return what was run, in one sentence."""
    tasks = plan.tasks
    kinds = [
        f"{len(alike)} {kind}, scored by {_scorers(alike)}"
        for kind in ("classification", "regression")
        if (alike := [task for task in tasks if task.task == kind])
    ]
    positives = listed(dict.fromkeys(task.pos_label for task in tasks if task.pos_label), "or")
    collections = counted(len({task.collection for task in tasks}), "collection")
    return (
        f"{plan.kind.capitalize()} on {counted(len(tasks), 'task')} in {collections} ({'; '.join(kinds)}). "
        f"Splits of each: {_span(len(task.seeds) for task in tasks)}. "
        f"{terms(plan).labelled_rows}: {_span(size for task in tasks for size in task.n_labelled)}."
        + (f" The positive class is {positives}." if positives else "")
        + kept(tasks[0])
    )


def answer(results: AcrossTasks) -> list[str]:
    """Return the findings, the most important first."""
    sentences = [_about_rules(results)] if len(results.effects) else []
    best = results.ranks.index[0]
    sentences.append(f"'{best}' has the best mean rank, {results.ranks.iloc[0]:.2f} of {len(results.ranks)}.")
    if results.n_collections < FEWEST_COLLECTIONS:
        return [
            *sentences,
            f"No test is possible: that takes {FEWEST_COLLECTIONS} independent collections of tasks, and "
            f"there {'is' if results.n_collections == 1 else 'are'} {results.n_collections}. The ranks and "
            "effects describe these tasks alone.",
        ]
    sentences += _about_tests(results, best)
    if _has_unlike_scales(results):
        sentences.append("The tasks' scores are on unlike scales, so trust the ranks above the mean gains.")
    return sentences


def main_tables(results: AcrossTasks) -> list[pd.DataFrame]:
    """Return the rules' effects, if any, and the ranks of `shown_methods`."""
    ranks = ranks_table(results).loc[shown_methods(results)]
    return [effects_table(results), ranks] if len(results.effects) else [ranks]


def shown_methods(results: AcrossTasks) -> list[str]:
    """Return the models, the baselines and an ablation's best few variants, in order of rank."""
    variants = [name for name in results.ranks.index if results.methods[name].role == "variant"]
    idle = set(results.effects.index[results.effects["reading"] == "never fired"])
    best = [name for name in variants if idle.isdisjoint(results.methods[name].rules or ())][:_MOST_VARIANTS]
    return [name for name in results.ranks.index if name in best or name not in variants]


def ranks_table(results: AcrossTasks) -> pd.DataFrame:
    """Return each method's mean rank and its gain over target-only, as text."""
    summary = results.summary
    heading = f"gain over {terms(results.analyses[0].plan).baseline}"
    table = _contrasts(summary[summary["reading"] != ""], "gain", heading)
    table = table.reindex(summary.index, fill_value="") if len(table) else pd.DataFrame(index=summary.index)
    table.insert(0, "mean rank", [f"{rank:.2f}" for rank in summary["rank"]])
    return table


def effects_table(results: AcrossTasks) -> pd.DataFrame:
    """Return each rule's effect across the tasks, as text."""
    return _contrasts(results.effects, "shapley", "Shapley value")


def pairs_table(results: AcrossTasks) -> pd.DataFrame:
    """Return the tests of the pairs of `shown_methods`, as text."""
    shown = set(shown_methods(results))
    pairs = results.pairwise.loc[[shown.issuperset(pair) for pair in results.pairwise.index]]
    table = _contrasts(pairs, "difference", "difference")
    return table.set_axis(pd.Index([" against ".join(pair) for pair in pairs.index], name="pair"))


def scores_table(results: AcrossTasks) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return each method's mean score by task and its mean rank, and a mask of each row's best.

    A score comes with the margin of its 95% interval, and a negated loss is written as the loss.
    """
    methods, losses = shown_methods(results), _loss_names(results)
    signs = np.array([[-1.0 if loss else 1.0] for loss in losses])
    means = results.means[methods].to_numpy(dtype=float)
    margins = results.by_task("summary", "high", methods).to_numpy(dtype=float) - means
    cells = np.array(
        written(results, np.hstack([signs * means + 0.0, margins]), sign="")
    )  # -0.0 + 0.0 is 0.0
    scores, margins_text = np.hsplit(cells, 2)
    with_margins = np.where(np.isnan(margins), scores, np.char.add(np.char.add(scores, " ± "), margins_text))
    ranks = [f"{rank:.2f}" for rank in results.ranks[methods]]

    notes = [f" ({loss}, lower is better)" if loss else "" for loss in losses]
    if len(set(notes)) == 1:
        heading, names = f"task{notes[0]}", task_names(results)
    else:
        heading, names = "task", [name + note for name, note in zip(task_names(results), notes, strict=True)]
    index = pd.Index([*names, "Mean rank"], name=heading)
    table = pd.DataFrame([*with_margins.tolist(), ranks], index, pd.Index(methods, name="method"))
    # Compare the rounded numbers, so that those which look equal are marked alike. The lowest rank is best.
    values = pd.DataFrame([*scores.tolist(), ranks], index, table.columns).apply(
        pd.to_numeric, errors="coerce"
    )
    values *= np.vstack([signs, [-1.0]])
    return table, values.eq(values.max(axis="columns"), axis="index")


def task_effects_table(results: AcrossTasks) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return each rule's Shapley value by task and overall, and a mask of those that are clearly not 0."""
    overall, clear = results.effects, ("helps", "hurts")
    rows = written(results, np.vstack([results.task_effects, overall["shapley"]]))
    summary = _contrasts(overall, "shapley", "")
    rows += [summary["wins/ties/losses"].tolist(), _p_values(overall["p_value"])]
    names = pd.Index([*task_names(results), "Mean", "Wins/ties/losses", "Corrected p"], name="task")
    table = pd.DataFrame(rows, names, overall.index)
    marked = pd.DataFrame(False, names, overall.index)
    marked.iloc[:-3] = results.task_readings.isin(clear).to_numpy()
    marked.iloc[-3] = overall["reading"].isin(clear).to_numpy()
    return table, marked


def written(results: AcrossTasks, values: Floats, sign: str = "+") -> list[list[str]]:
    """Write a table with a row for each task: all with the same decimals, unless the scales are unlike."""
    if _has_unlike_scales(results):
        return [numbers(row, sign) for row in values]
    return list(np.reshape(numbers(values.ravel(), sign), values.shape).tolist())


def task_names(results: AcrossTasks) -> list[str]:
    """Return a name for each row of the tables by task."""
    return [each if isinstance(each, str) else f"{each[0]}, {each[1]} labels" for each in results.index]


def _scorers(tasks: Iterable[TaskPlan]) -> str:
    return listed(dict.fromkeys(listed(task.scorers) for task in tasks), "or")


def _loss_names(results: AcrossTasks) -> list[str]:
    """Return, for each task, the loss that its score negates, or else ``""``.

    A user's own scorer counts as one if it is nowhere positive.
    """
    scorings = np.array([each.plan.scoring for each in results.analyses])
    losses = {}
    for scoring in set(scorings.tolist()):
        if scoring.startswith("neg_") or scoring == "max_error":
            losses[scoring] = scoring.removeprefix("neg_").replace("_", " ").replace("brier", "Brier")
        elif scoring not in get_scorer_names() and not (results.means[scorings == scoring] > 0).any(
            axis=None
        ):
            losses[scoring] = f"negated {scoring}"
    return [losses.get(scoring, "") for scoring in scorings]


def _about_rules(results: AcrossTasks) -> str:
    effects = results.effects
    if effects["p_value"].notna().any():
        return about_rules(effects)
    values = numbers(effects["shapley"])
    clauses = [
        f"'{rule}' never fired" if reading == "never fired" else f"'{rule}' adds {value}"
        for rule, reading, value in zip(effects.index, effects["reading"], values, strict=True)
    ]
    return f"On these tasks, {listed(clauses)}."


def _about_tests(results: AcrossTasks, best: str) -> Iterator[str]:
    pairs, p_value = results.pairwise, results.friedman.p_value
    if not math.isnan(p_value):
        found = "differ" if p_value < 0.05 else "cannot be told apart"
        p = "p < 0.001" if p_value < 0.001 else f"p = {p_value:.3f}"
        yield f"Over {results.n_collections} collections the methods' ranks {found} (Friedman's test, {p})."
    better = pairs.index[pairs["reading"] == "better"]
    beaten = [f"'{other}'" for name, other in better if name == best]
    if beaten:
        yield f"It is clearly better than {listed(beaten, most=_MOST_NAMES)}."
    elif (needed := collections_needed(len(pairs))) > results.n_collections:
        yield f"Telling any of {len(pairs)} pairs apart takes {needed} collections, or fewer methods."
    elif len(pairs):
        yield "It is not clearly better than any other."
    readings = results.summary.query("role == 'model'")["reading"]
    for reading in ("helps", "hurts"):
        if names := [f"'{name}'" for name in readings.index[readings == reading]]:
            models = listed(names, most=_MOST_NAMES)
            if results.analyses[0].plan.has_source:
                yield f"Against target only, transfer by {models} {reading}."
            else:
                yield f"Against no rules, the rules of {models} {reading.removesuffix('s')}."


def _has_unlike_scales(results: AcrossTasks) -> bool:
    has_units = any(each.plan.task == "regression" and each.plan.scoring != "r2" for each in results.analyses)
    sizes = results.means.abs().median(axis="columns")
    return has_units and bool(sizes.max() > _UNLIKE_SCALES * sizes.min())


def _contrasts(table: pd.DataFrame, column: str, heading: str) -> pd.DataFrame:
    """Return a column of differences as text, with intervals and p-values where there was a test."""
    tested = table["p_value"].notna()
    table = table.assign(low=table["low"].where(tested), high=table["high"].where(tested))
    counts = table[["wins", "ties", "losses"]].to_numpy(dtype=int)
    columns = {
        heading: intervals(table, column, "low", "high"),
        "wins/ties/losses": ["/".join(map(str, row)) for row in counts],
    }
    tests = {"p": _p_values(table["p_value"]), "reading": table["reading"].tolist()} if tested.any() else {}
    return pd.DataFrame(columns | tests, index=table.index)


def _p_values(values: Iterable[float]) -> list[str]:
    return ["n/a" if math.isnan(p) else "<0.001" if p < 0.001 else f"{p:.3f}" for p in values]


def _span(values: Iterable[int]) -> str:
    ordered = sorted(set(values))
    return str(ordered[0]) if len(ordered) == 1 else f"{ordered[0]} to {ordered[-1]}"
