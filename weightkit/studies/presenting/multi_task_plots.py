"""The pictures of a study of many tasks."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from weightkit.core import WeightkitError
from weightkit.studies.presenting.multi_task_text import shown_methods, task_names, written
from weightkit.studies.presenting.plots import COLOURS, GREY, Canvas, canvas, label
from weightkit.studies.presenting.text import counted
from weightkit.studies.statistics.across_tasks import AcrossTasks

_MOST_NAMED_TASKS, _MOST_WRITTEN_COLUMNS = 60, 9


def critical_differences(results: AcrossTasks, ax: Canvas) -> Axes:
    """Draw the mean ranks on a line, with a bar under each run of methods that cannot be told apart."""
    ranks = results.ranks[shown_methods(results)]
    is_tested = results.pairwise["p_value"].notna().any()
    runs = dict.fromkeys(tuple(name for name in run if name in ranks) for run in results.cliques())
    cliques = [run for run in runs if len(run) > 1 and not any({*run} < {*other} for other in runs)] * int(
        is_tested
    )
    n_left, top = (len(ranks) + 1) // 2, 0.9 + 0.45 * len(cliques)
    axes, last = canvas(ax, 1.1 + 0.27 * (top + n_left)), max(len(results.ranks), 2)
    margin = 0.04 * (last - 1)
    for position, (name, rank) in enumerate(ranks.items()):
        is_left, role = position < n_left, results.methods[str(name)].role
        row, edge = (
            (top + position, 1 - margin) if is_left else (top + len(ranks) - 1 - position, last + margin)
        )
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
    return _heat_map(results, results.task_effects, results.task_readings, "Shapley value", ax)


def gains(results: AcrossTasks, ax: Canvas) -> Axes:
    """Draw each method's gain over target-only on each task."""
    names = [name for name in shown_methods(results) if results.summary["reading"][name]]
    if not names:
        raise WeightkitError("A study without baselines has no gains over target only. Use plot_ranks.")
    values, readings = (results.by_task("summary", column, names) for column in ("gain", "reading"))
    return _heat_map(results, values, readings, "Gain over target only", ax)


def _heat_map(
    results: AcrossTasks, table: pd.DataFrame, readings: pd.DataFrame, title: str, ax: Canvas
) -> Axes:
    values, (n_rows, n_columns) = table.to_numpy(dtype=float), table.shape
    axes = canvas(ax, 1.6 + 0.27 * min(n_rows, _MOST_NAMED_TASKS))
    # One wild task must not bleach all the others.
    sizes = np.abs(np.nan_to_num(values))
    reach = np.quantile(sizes, 0.95, method="higher") or sizes.max() or 1.0
    image = axes.imshow(values, cmap="RdBu", vmin=-reach, vmax=reach, aspect="auto")
    is_clear = readings.isin(("helps", "hurts")).to_numpy()
    if n_rows <= _MOST_NAMED_TASKS:
        axes.set_yticks(range(n_rows), [label(name, 36) for name in task_names(results)], fontsize="small")
        texts = written(results, values)
        for row, column in np.argwhere(np.isfinite(values)):
            colour = "white" if sizes[row, column] > 0.6 * reach else "black"
            text = texts[row][column] * (n_columns <= _MOST_WRITTEN_COLUMNS) + "*" * int(
                is_clear[row, column]
            )
            axes.text(column, row, text, ha="center", va="center", color=colour, fontsize="x-small")
        axes.set_xlabel("* its 95% interval within the task excludes 0", color=GREY)
    else:
        axes.set_ylabel("Task, in the order given")
    names = [label(name, 24) for name in table.columns]
    is_crowded = max(map(len, names)) * n_columns > 44
    axes.set_xticks(range(n_columns), names, rotation=35 * is_crowded, ha="left" if is_crowded else "center")
    axes.xaxis.tick_top()
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    axes.figure.colorbar(image, ax=axes, label=title, extend="both" if sizes.max() > reach else "neither")
    return axes
