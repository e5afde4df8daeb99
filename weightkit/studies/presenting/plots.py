"""The pictures of a study of one task."""

from collections.abc import Sequence
from itertools import cycle
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from weightkit.core import WeightkitError
from weightkit.core.errors import choices
from weightkit.estimators.protocol import BASELINES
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
from weightkit.reporting.wording import numbers
from weightkit.studies.planning.methods import shown
from weightkit.studies.planning.records import Method
from weightkit.studies.planning.variants import NO_RULES
from weightkit.studies.presenting.terms import terms
from weightkit.studies.statistics.analysis import Analysis

_DASHES = ("-", "--", ":")
_BY_READING = {"helps": COLOURS[0], "hurts": COLOURS[1]}
_MOST_ROWS, _MOST_CURVES, _MOST_SOURCES = 24, len(COLOURS), 6


def for_page(analysis: Analysis) -> dict[str, Any]:
    """Return the inline images of a report, with None for those that this study cannot give."""
    plan, flow = analysis.plan, analysis.flow(analysis.verdict.method)
    n_parameters = len(plan.models[0].params)
    if n_parameters == 2:  # A heat map holds one model, where curves share a picture.
        families = dict.fromkeys(method.family for method in plan.models)
        sweeps = [inline_image(sweep, analysis, family) for family in families]
    else:
        sweeps = [inline_image(sweep, analysis, None)] if n_parameters else []
    return {
        "effects": inline_image(effects, analysis) if plan.rules else None,
        "sweeps": sweeps,
        "scores": inline_image(scores, analysis) if plan.models[0].baselines or not plan.has_source else None,
        "flow": None if flow.empty else inline_image(weight_flow, flow),
    }


def effects(analysis: Analysis, ax: Canvas) -> Axes:
    """Draw each rule's Shapley value as a bar, with marks for the rule alone and added last."""
    table = analysis.effects
    if table.empty:
        raise WeightkitError("Only an ablation has rule effects. Use plot_scores.")
    axes = canvas(ax, 1.5 + 0.45 * len(table))
    rows = _bars(axes, table, "shapley", "low", "high")
    fired = (table["reading"] != "never fired").to_numpy()
    style: dict[str, Any] = {"color": "black", "linestyle": "", "markersize": 5, "markerfacecolor": "white"}
    marks = [
        *axes.plot(table["alone"][fired], rows[fired] - 0.2, marker="o", **style),
        *axes.plot(-table["removal"][fired], rows[fired] + 0.2, marker="D", **style),
    ]
    for row in rows[~fired].tolist():
        axes.annotate("never fired", (0, row), (5, 0), textcoords="offset points", va="center", color=GREY)
    axes.set_xlabel(f"Gain in {label(analysis.plan.scoring)}: Shapley value and 95% interval")
    place: dict[str, Any] = {"loc": "lower center", "bbox_to_anchor": (0.5, 1), "ncols": 2}
    axes.legend(marks, ["as the only rule", "added to all the others"], frameon=False, **place)
    return axes


def scores(analysis: Analysis, ax: Canvas) -> Axes:
    """Draw the gains over the baseline, or the scores if a model has none; identical variants once."""
    plan = analysis.plan
    identical = analysis.identical_variants()
    summary = analysis.summary.drop([name for names in identical.values() for name in names])
    others = summary[summary["role"] != "baseline"].sort_values("role", kind="stable")
    table = summary.drop(others.index[_MOST_ROWS:])
    if plan.has_source or all(method.baselines for method in plan.models):
        table = table[(table["reading"] != "") & table["gain"].notna()]
        axes = canvas(ax, 1.0 + 0.26 * len(table))
        _bars(axes, table, "gain", "gain_low", "gain_high")
        axes.set_xlabel(f"Gain in {label(plan.scoring)} over {terms(plan).baseline}, with 95% interval")
    else:
        table = table[table["score"].notna()]
        axes = canvas(ax, 1.0 + 0.26 * len(table))
        rows = _interval_rows(axes, table, "low", "high")
        axes.scatter(table["score"], rows, color=_colours(table), edgecolors="black", zorder=3)
        axes.set_xlabel(f"{label(plan.scoring)}, with 95% interval")
    for row, (tick, name) in enumerate(zip(axes.get_yticklabels(), table.index, strict=True)):
        tick.set(fontweight="bold" if table["role"][name] == "model" else "normal")
        tick.set(fontstyle="italic" if table["role"][name] == "baseline" else "normal")
        if name in identical:
            note = f"and {len(identical[name])} identical"
            place = axes.get_yaxis_transform()
            axes.text(1.01, row, note, transform=place, va="center", color=GREY, fontsize="small")
    if len(others) > _MOST_ROWS:
        n_methods = (analysis.summary["role"] != "baseline").sum()
        axes.set_title(f"The best {_MOST_ROWS} of {n_methods}, and the baselines", fontsize="medium")
    return axes


def learning_curves(analyses: Sequence[Analysis], ax: Canvas) -> Axes:
    """Draw the best models' scores, and the baselines', against the number of labels."""
    plan = analyses[0].plan
    sizes = [analysis.n_labelled for analysis in analyses]
    table = pd.concat([analysis.summary for analysis in analyses])
    means = table.loc[table["role"] == "model", "score"].groupby(level=0).mean()
    best = set(means.nlargest(_MOST_CURVES).index)
    models = [method for method in plan.models if method.name in best] or plan.models[:1]
    axes = canvas(ax, 3.8)
    lines = {
        method.name: _curve(axes, sizes, table.loc[[method.name]], colour, band=len(models) <= 3)
        for method, colour in zip(models, COLOURS, strict=False)
    }
    for name, dashes in zip(models[0].baselines, _DASHES, strict=False):
        lines[name] = axes.plot(sizes, table.loc[[name], "score"], dashes, color=GREY, marker=".")[0]
    _numeric_axis(axes, sizes)
    axes.set(xlabel=terms(plan).labelled_rows, ylabel=label(plan.scoring))
    _legend(axes, list(lines.values()), list(lines))
    if len(means) > len(best):
        axes.set_title(f"The best {len(best)} of {len(means)}, and the baselines", fontsize="medium")
    return axes


def sweep(analysis: Analysis, model: str | None, ax: Canvas) -> Axes:
    """Draw a sweep over one parameter as curves, and over two as a heat map."""
    if not analysis.plan.models[0].params:
        raise WeightkitError("Only a sweep has parameter curves. Use plot_scores.")
    families: dict[str, list[Method]] = {}
    for method in analysis.plan.models:
        families.setdefault(method.family, []).append(method)
    if model is not None and model not in families:
        raise WeightkitError(f"The sweep has no model {model!r}. {choices(model, families)}")
    best = next(method for method in analysis.plan.models if method.name == analysis.verdict.method)
    axes = canvas(ax, 3.8)
    if len(best.params) == 2:
        _parameter_grid(axes, analysis, families[model or best.family])
    else:
        _parameter_curves(axes, analysis, {model: families[model]} if model else families, best)
    return axes


def weight_flow(flow: pd.DataFrame, ax: Canvas) -> Axes:
    """Stack the target's and the heaviest sources' shares of the weight by round."""
    shares, names = flow.to_numpy().T, list(flow.columns)
    if len(names) > _MOST_SOURCES + 2:
        by_weight = 1 + np.argsort(-shares[1:].sum(axis=1), kind="stable")
        kept, rest = [0, *by_weight[:_MOST_SOURCES]], by_weight[_MOST_SOURCES:]
        shares = np.vstack([shares[kept], shares[rest].sum(axis=0)])
        names = [*(names[at] for at in kept), f"{len(rest)} other sources"]
    axes = canvas(ax, 3.0)
    edges, steps = np.arange(len(flow) + 1) + 0.5, np.column_stack([shares, shares[:, -1]])
    colours = [COLOURS[0], *mpl.colormaps["YlOrBr"](np.linspace(0.2, 0.85, len(names) - 1))]
    areas = axes.stackplot(edges, steps, colors=colours, step="post")
    axes.set(xlabel="Round", ylabel="Share of the weight", xlim=edges[[0, -1]], ylim=(0, 1))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    if names[0] != "target":
        names[0] += " (target)"
    _legend(axes, areas[::-1], names[::-1])
    return axes


def _parameter_curves(
    axes: Axes, analysis: Analysis, families: dict[str, list[Method]], best: Method
) -> None:
    (parameter,) = best.params
    values: list[Any] = list(dict.fromkeys(method.params[parameter] for method in analysis.plan.models))
    is_numeric = all(type(value) in (int, float) for value in values)
    place = {value: value if is_numeric else position for position, value in enumerate(values)}
    lines = {}
    for (family, methods), colour in zip(families.items(), cycle(COLOURS)):
        ordered = sorted(methods, key=lambda method: place[method.params[parameter]])
        x = [place[method.params[parameter]] for method in ordered]
        table = analysis.summary.loc[[method.name for method in ordered]]
        lines[family] = _curve(axes, x, table, colour, band=len(families) <= 3)
    kinds = BASELINES if analysis.plan.has_source else (NO_RULES,)
    linked = [method for method in ordered if method.baselines]
    for position, kind in enumerate(kinds[: len(best.baselines)]):
        # The baselines follow the parameter if it is the learner's.
        x = [place[method.params[parameter]] for method in linked]
        levels = analysis.summary.loc[[method.baselines[position] for method in linked], "score"]
        lines[f"{kind} (baseline)"] = axes.plot(x, levels, _DASHES[position], color=GREY)[0]
    if is_numeric:
        _numeric_axis(axes, values)
    else:
        category_ticks(axes, [label(shown(value)) for value in values])
    axes.set(xlabel=label(parameter), ylabel=label(analysis.plan.scoring))
    _legend(axes, list(lines.values()), list(lines))


def _parameter_grid(axes: Axes, analysis: Analysis, methods: Sequence[Method]) -> None:
    """Colour each pair of values by its gain, or with no baseline by its score, and write its score."""
    down, across = methods[0].params
    rows = list(dict.fromkeys(method.params[down] for method in methods))
    columns = list(dict.fromkeys(method.params[across] for method in methods))
    summary = analysis.summary.loc[[method.name for method in methods]]
    has_gains = any(method.baselines for method in methods)
    coloured = summary["gain"] if has_gains else summary["score"]
    values = np.full((len(rows), len(columns)), np.nan)
    texts = np.full(values.shape, "", dtype=object)
    for method, value, text in zip(methods, coloured, numbers(summary["score"], sign=""), strict=True):
        cell = rows.index(method.params[down]), columns.index(method.params[across])
        values[cell] = value
        texts[cell] = text
    reach = None
    meaning = label(analysis.plan.scoring)
    if has_gains:
        reach = np.abs(np.nan_to_num(values)).max() or 1.0
        meaning = f"Gain over {terms(analysis.plan).baseline}"
    has_room = len(columns) <= 10 and len(rows) <= 14
    image = heat_map(axes, values, texts if has_room else [], reach=reach, fontsize="small")
    category_ticks(axes, [label(shown(value)) for value in columns])
    axes.set_yticks(range(len(rows)), [label(shown(value)) for value in rows])
    axes.set(xlabel=label(across), ylabel=label(down))
    axes.set_title(f"{label(methods[0].family)}: {label(analysis.plan.scoring)}", fontsize="medium")
    axes.figure.colorbar(image, ax=axes, label=meaning)


def _bars(axes: Axes, table: pd.DataFrame, mean: str, low: str, high: str) -> Any:
    axes.barh(np.arange(len(table)), table[mean], 0.62, color=_colours(table))
    rows = _interval_rows(axes, table, low, high)
    axes.axvline(0, color=GREY, linewidth=0.8)
    return rows


def _interval_rows(axes: Axes, table: pd.DataFrame, low: str, high: str) -> Any:
    """Draw each row's interval beside its name, from the top down, and return their heights."""
    rows = np.arange(len(table))
    axes.hlines(rows, table[low], table[high], color="black", linewidth=1.2)
    axes.set_yticks(rows, [label(name) for name in table.index])
    axes.set_ylim(len(table) - 0.4, -0.6)
    axes.use_sticky_edges = False
    axes.locator_params(axis="x", nbins=6)
    return rows


def _colours(table: pd.DataFrame) -> list[str]:
    return [_BY_READING.get(each, "#bdbdbd") for each in table["reading"]]


def _curve(axes: Axes, x: Sequence[float], table: pd.DataFrame, colour: str, *, band: bool) -> Any:
    if band:
        axes.fill_between(x, table["low"], table["high"], color=colour, alpha=0.12, linewidth=0)
    return axes.plot(x, table["score"], marker="o", markersize=4, color=colour)[0]


def _numeric_axis(axes: Axes, values: Sequence[float]) -> None:
    if min(values) > 0 and max(values) / min(values) >= 8:
        axes.set_xscale("log")
        axes.set_xticks(values, [shown(value) for value in values])
        axes.minorticks_off()


def _legend(axes: Axes, handles: Sequence[Any], names: Sequence[str]) -> None:
    legend = axes.legend(
        handles, ["-"] * len(names), loc="center left", bbox_to_anchor=(1, 0.5), frameon=False
    )
    # Set afterwards, since a legend drops any name that begins with an underscore.
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set_text(label(name))
