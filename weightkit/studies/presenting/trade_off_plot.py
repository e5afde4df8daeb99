"""The picture of a trade-off between two scorers: a named point for each method."""

from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from weightkit.reporting.pictures import COLOURS, GREY, Canvas, canvas, label
from weightkit.studies.planning.methods import shown
from weightkit.studies.planning.records import Method
from weightkit.studies.presenting.point_labels import name_points
from weightkit.studies.presenting.trade_off import TradeOff
from weightkit.studies.statistics.analysis import without_rounding

_STYLES: dict[str, dict[str, Any]] = {
    "variant": {"marker": "o", "color": COLOURS[5], "markersize": 5.5},
    "baseline": {"marker": "s", "color": GREY, "markersize": 6},
    "model": {"marker": "o", "color": COLOURS[0], "markersize": 7},
}
_FRONT: dict[str, Any] = {
    "marker": "o",
    "color": "black",
    "markersize": 12,
    "fillstyle": "none",
    "markeredgewidth": 0.8,
}
_MOST_NAMES = 24
_MOST_INTERVALS = 12


def trade_off(found: TradeOff, ax: Canvas) -> Axes:
    """Draw each method at its results under two scorers, and ring those that no other beats in both."""
    axes = canvas(ax, 5.0)
    points = found.values.dropna().set_axis(["x", "y"], axis="columns")
    methods = [found.methods[name] for name in points.index]
    swept = [each for each in methods if each.params]
    legend = _draw_sweep(axes, points, swept)
    for role, style in _STYLES.items():
        if names := [each.name for each in methods if each.role == role and not each.params]:
            legend[f"{role}s"] = axes.plot(*points.loc[names].to_numpy().T, linestyle="", zorder=3, **style)[
                0
            ]
    best = found.front
    legend["beaten by none"] = axes.plot(*points.loc[best].to_numpy().T, linestyle="", zorder=4, **_FRONT)[0]
    axes.margins(0.12)
    axes.set(xlim=axes.get_xlim(), ylim=axes.get_ylim())  # The points set the scale, not their intervals.
    if intervals := _draw_intervals(
        axes, points, found, [each for each in methods if each.role != "variant"]
    ):
        legend["95% interval"] = intervals

    x_name, y_name = map(label, found.values.columns)
    if found.is_ranks:
        axes.invert_xaxis()
        axes.invert_yaxis()
        x_name, y_name = f"Mean rank in {x_name}", f"Mean rank in {y_name}"
    axes.set(xlabel=f"{x_name} (better to the right)", ylabel=f"{y_name} (better upwards)")
    place: dict[str, Any] = {"loc": "lower center", "bbox_to_anchor": (0.5, 1), "ncols": 5}
    if swept:  # The names of its curves are long.
        place["ncols"] = 3
    if swept and len(swept[0].params) == 2:
        place |= {
            "title": f"Beside each point: {label(list(swept[0].params)[-1])}",
            "title_fontsize": "small",
        }
    key = axes.legend(list(legend.values()), ["-"] * len(legend), frameon=False, fontsize="small", **place)
    for text, name in zip(key.get_texts(), legend, strict=True):
        text.set_text(label(name, 30))  # Set afterwards, since a legend drops a name that begins with "_".
    texts = _names(points, methods, best)
    name_points(axes, points.loc[list(texts)].to_numpy(), list(texts.values()), avoid=points.to_numpy())
    return axes


def _draw_sweep(axes: Axes, points: pd.DataFrame, methods: list[Method]) -> dict[str, Line2D]:
    """Join the points along the last parameter, and return a line for each model and value of the other."""
    curves: dict[str, list[Method]] = {}
    has_families = len({each.family for each in methods}) > 1
    for method in methods:
        *fixed, last = method.params
        words = [method.family] if has_families else []
        words += [f"{path}={shown(method.params[path])}" for path in fixed]
        curves.setdefault(", ".join(words) or last, []).append(method)
    lines = {}
    for (name, curve), colour in zip(curves.items(), cycle(COLOURS)):
        is_numeric = all(type(_last_value(each)) in (int, float) for each in curve)
        if is_numeric:
            curve.sort(key=_last_value)
        x, y = points.loc[[each.name for each in curve]].to_numpy().T
        style = "-" if is_numeric else ""  # Other values have no order for a line to follow.
        lines[name] = axes.plot(x, y, marker="o", linestyle=style, linewidth=1, color=colour, zorder=3)[0]
    return lines


def _draw_intervals(
    axes: Axes, points: pd.DataFrame, found: TradeOff, methods: list[Method]
) -> Line2D | None:
    """Cross these methods' points with their intervals, if they are few. Return a line for the legend."""
    margins = found.margins.loc[[each.name for each in methods]].dropna()
    if not 0 < len(margins) <= _MOST_INTERVALS:
        return None
    style: dict[str, Any] = {"color": "#d9d9d9", "linewidth": 0.8, "zorder": 1}
    (x, y), (across, up) = points.loc[margins.index].to_numpy().T, margins.to_numpy().T
    axes.hlines(y, x - across, x + across, **style)
    axes.vlines(x, y - up, y + up, **style)
    return Line2D([], [], **style)


def _names(points: pd.DataFrame, methods: list[Method], best: list[str]) -> dict[str, str]:
    """Return the text for each point to name, the most important first. Methods at one place share one."""
    places = points.apply(without_rounding).to_numpy().tolist()
    together: dict[tuple[float, ...], list[Method]] = {}
    for method, place in zip(methods, places, strict=True):
        together.setdefault(tuple(place), []).append(method)
    names = {}
    for group in sorted(together.values(), key=lambda group: group[0].name not in best):
        n_named = np.clip(sum(each.role != "variant" for each in group), 1, 2)
        text = " = ".join(_short_name(each) for each in group[:n_named])
        if len(group) > n_named:
            text += f" (and {len(group) - n_named} more)"
        names[group[0].name] = text
    return dict(list(names.items())[:_MOST_NAMES])


def _short_name(method: Method) -> str:
    if method.params:
        return label(shown(_last_value(method)), 30)
    return label(method.name, 30)


def _last_value(method: Method) -> Any:
    return list(method.params.values())[-1]
