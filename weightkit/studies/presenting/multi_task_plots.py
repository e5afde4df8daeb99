"""The pictures of a study of many tasks."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from weightkit.core import WeightkitError
from weightkit.reporting.pictures import (
    COLOURS,
    GREY,
    Canvas,
    canvas,
    category_ticks,
    heat_map,
    inline_image,
    label,
)
from weightkit.reporting.wording import counted
from weightkit.studies.presenting.multi_task_text import shown_methods, task_names, written
from weightkit.studies.presenting.terms import terms
from weightkit.studies.statistics.across_tasks import AcrossTasks

_MOST_NAMED_TASKS, _MOST_WRITTEN_COLUMNS = 60, 9


def for_page(results: AcrossTasks) -> dict[str, str | None]:
    """Return the inline images of a report, with None for those that this study cannot give."""
    has_gains = results.summary["reading"].astype(bool).any()
    return {
        "ranks": inline_image(critical_differences, results),
        "effects": None if results.effects.empty else inline_image(effects, results),
        "gains": inline_image(gains, results) if has_gains else None,
    }


def critical_differences(results: AcrossTasks, ax: Canvas) -> Axes:
    """Draw the mean ranks on a line, with a bar under each run of methods that cannot be told apart."""
    ranks = results.ranks[shown_methods(results)]
    is_tested = results.pairwise["p_value"].notna().any()
    runs = dict.fromkeys(tuple(name for name in run if name in ranks) for run in results.cliques())
    cliques = [run for run in runs if len(run) > 1 and not any({*run} < {*other} for other in runs)]
    if not is_tested:
        cliques = []
    n_left = (len(ranks) + 1) // 2
    top = 0.9 + 0.45 * len(cliques)
    last = max(len(results.ranks), 2)
    axes = canvas(ax, 1.1 + 0.27 * (top + n_left))
    margin = 0.04 * (last - 1)
    for position, (name, rank) in enumerate(ranks.items()):
        is_left, role = position < n_left, results.methods[str(name)].role
        row = top + position if is_left else top + len(ranks) - 1 - position
        edge = 1 - margin if is_left else last + margin
        colour = GREY if role == "baseline" else "black"
        axes.plot([rank, rank, edge], [0, row, row], color=colour, linewidth=0.9, clip_on=False)
        axes.annotate(
            f"{label(str(name), 30)}  {rank:.2f}" if is_left else f"{rank:.2f}  {label(str(name), 30)}",
            (edge, row),
            (-4 if is_left else 4, 0),
            textcoords="offset points",
            ha="right" if is_left else "left",
            va="center",
            fontstyle="italic" if role == "baseline" else "normal",
            annotation_clip=False,
        )
    for row, run in enumerate(cliques):
        ends = ranks[run[0]] - margin / 4, ranks[run[-1]] + margin / 4
        axes.hlines(0.5 + 0.45 * row, *ends, color=COLOURS[0], linewidth=4, zorder=3, clip_on=False)
    axes.set(xlim=(1, last), ylim=(top + n_left - 0.5, 0), yticks=[])
    axes.spines[:].set_visible(False)
    axes.spines["top"].set_visible(True)
    axes.xaxis.tick_top()
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set_title(f"Mean rank over {counted(results.n_collections, 'collection')}", fontsize="medium")
    axes.set_xlabel(
        "A bar joins methods that cannot be told apart" if is_tested else "No test is possible", color=GREY
    )
    return axes


def effects(results: AcrossTasks, ax: Canvas) -> Axes:
    """Draw each rule's Shapley value on each task."""
    if results.effects.empty:
        raise WeightkitError("Only an ablation has rule effects. Use plot_scores.")
    return _by_task(results, results.task_effects, results.task_readings, "Shapley value", ax)


def gains(results: AcrossTasks, ax: Canvas) -> Axes:
    """Draw each method's gain over target-only on each task."""
    names = [name for name in shown_methods(results) if results.summary["reading"][name]]
    baseline = terms(results.analyses[0].plan).baseline
    if not names:
        raise WeightkitError(f"A study without baselines has no gains over {baseline}. Use plot_ranks.")
    values, readings = (results.by_task("summary", column, names) for column in ("gain", "reading"))
    return _by_task(results, values, readings, f"Gain over {baseline}", ax)


def _by_task(
    results: AcrossTasks, table: pd.DataFrame, readings: pd.DataFrame, title: str, ax: Canvas
) -> Axes:
    """Draw a heat map with a row for each task, and a star on each cell that is clearly not 0."""
    values = table.to_numpy(dtype=float)
    n_tasks, n_columns = table.shape
    axes = canvas(ax, 1.6 + 0.27 * min(n_tasks, _MOST_NAMED_TASKS))
    texts: Any = []
    if n_tasks <= _MOST_NAMED_TASKS:
        digits = written(results, values) if n_columns <= _MOST_WRITTEN_COLUMNS else ""
        stars = np.where(readings.isin(("helps", "hurts")), "*", "")
        texts = np.where(np.isfinite(values), np.strings.add(digits, stars), "")
        axes.set_yticks(range(n_tasks), [label(name, 36) for name in task_names(results)], fontsize="small")
        axes.set_xlabel("* its 95% interval within the task excludes 0", color=GREY)
    else:
        axes.set_ylabel("Task, in the order given")
    # A quantile sets the scale, so that one extreme task does not leave all the others white.
    sizes = np.abs(np.nan_to_num(values))
    reach = np.quantile(sizes, 0.95, method="higher") or sizes.max() or 1.0
    image = heat_map(axes, values, texts, reach=reach, fontsize="x-small")
    axes.invert_yaxis()
    category_ticks(axes, [label(name, 24) for name in table.columns], on_top=True)
    axes.xaxis.tick_top()
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    axes.figure.colorbar(image, ax=axes, label=title, extend="both" if sizes.max() > reach else "neither")
    return axes
