"""The picture of a trace: each group's weight by round, and what each rule did to it."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps, pyplot
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter, PercentFormatter

from weightkit.core import DataError, Indices
from weightkit.reporting.pictures import COLOURS, GREY, label

_MOST_GROUPS = 20
_N_COLUMNS = 3
_PANEL_INCHES = 2.7, 2.1
_LEAST_WEIGHT = 1e-4  # A group that falls further would squeeze the others into a line.
_DASHES = ("solid", (0, (4, 1.5)), (0, (1, 1)))


def draw_trace(
    weights: pd.DataFrame,
    multipliers: Mapping[str, pd.DataFrame],
    left_out: Mapping[str, pd.DataFrame],
    sizes: Indices,
    is_ordered: bool,
    figure: Figure | None,
) -> Figure:
    """Draw frames of rounds by groups: the weights, each rule's log-multiplier, and the shares left out."""
    if len(sizes) > _MOST_GROUPS:
        raise DataError(
            f"There are {len(sizes):,} groups, and a picture holds {_MOST_GROUPS}. Merge some, and pass them "
            "as by; by_round takes any number."
        )
    # A rule that only selects rows has nothing to show but whom it leaves out.
    multiplying = [rule for rule in multipliers if rule not in left_out or multipliers[rule].any(axis=None)]
    figure = figure or pyplot.figure()
    panels = _grid(figure, 1 + len(multiplying) + len(left_out))
    styles = _styles(weights.columns, is_ordered)

    first = panels.pop(0)
    _lines(first, weights.where(weights > 0), styles, "all rules together", "mean weight")
    _scale_weights(first, weights, sizes)
    for rule, logs in multipliers.items():
        if rule in multiplying:
            axes = panels.pop(0)
            _lines(axes, logs, styles, rule, "log-multiplier, centred")
            _mark_no_effect(axes, logs)
        if rule in left_out:
            axes = panels.pop(0)
            _lines(axes, left_out[rule], styles, rule, "rows left out")
            axes.yaxis.set_major_formatter(PercentFormatter(1))
    _legend(figure, first, panels, weights.columns, sizes)
    return figure


def _grid(figure: Figure, n_panels: int) -> list[Axes]:
    n_columns = 2 if n_panels == 4 else min(n_panels, _N_COLUMNS)
    n_rows = math.ceil(n_panels / n_columns)
    width, height = _PANEL_INCHES
    figure.set(size_inches=(width * n_columns, height * n_rows), layout_engine="constrained")
    return list(figure.subplots(n_rows, n_columns, squeeze=False, gridspec_kw={"wspace": 0.06}).flat)


def _styles(groups: pd.Index, is_ordered: bool) -> list[dict[str, Any]]:
    if is_ordered:
        shades = iter(colormaps["viridis"](np.linspace(0, 0.85, len(groups.dropna()))))
        return [{"color": GREY if is_missing else next(shades)} for is_missing in groups.isna()]
    cycles = (divmod(position, len(COLOURS)) for position in range(len(groups)))
    return [{"color": COLOURS[colour], "linestyle": _DASHES[cycle]} for cycle, colour in cycles]


def _lines(axes: Axes, table: pd.DataFrame, styles: list[dict[str, Any]], title: str, unit: str) -> None:
    # Groups that a rule treats alike share a line. With few, each is narrower than the last, so all show.
    widths = np.linspace(2.4, 1.2, len(styles)) if len(styles) <= 4 else np.full(len(styles), 1.1)
    marker = "o" if len(table) == 1 else None
    for values, style, width in zip(table.to_numpy().T, styles, widths, strict=True):
        axes.plot(table.index, values, linewidth=width, marker=marker, **style)
    axes.set_title(label(title, 28), loc="left", fontsize="medium")
    axes.set_xlabel("round", fontsize="small")
    axes.set_ylabel(unit, fontsize="small")
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
    axes.tick_params(labelsize="small")
    axes.spines[["top", "right"]].set_visible(False)


def _scale_weights(axes: Axes, weights: pd.DataFrame, sizes: Indices) -> None:
    values = weights.to_numpy()
    mean = np.average(values[0], weights=sizes)  # Above 1 if rows of no mass are in no group.
    low, high = max(values.min(), _LEAST_WEIGHT) / 1.2, values.max() * 1.2
    axes.set(yscale="log", ylim=(low, high))
    if high / low < 4:
        axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    elif high / low < 100:
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.yaxis.set_major_formatter(FuncFormatter(lambda weight, _: f"{weight:g}"))
    axes.yaxis.set_minor_formatter(NullFormatter())
    axes.axhline(mean, color=GREY, linewidth=0.5, zorder=0)


def _mark_no_effect(axes: Axes, logs: pd.DataFrame) -> None:
    axes.axhline(0, color=GREY, linewidth=0.5, zorder=0)
    if not logs.any(axis=None):
        for line in axes.lines[:-1]:
            line.set_visible(False)
        axes.set_yticks([0])
        backing = {"facecolor": "white", "edgecolor": "none"}
        axes.text(0.5, 0.5, "no effect", transform=axes.transAxes, ha="center", color=GREY, bbox=backing)


def _legend(figure: Figure, drawn: Axes, spare: list[Axes], groups: pd.Index, sizes: Indices) -> None:
    """Put the legend in a spare panel if it fits there, and else beside the panels."""
    names = [f"{label(name, 28)} ({size:,})" for name, size in zip(_names(groups), sizes, strict=True)]
    title = "rows" if groups.name is None else f"{label(str(groups.name), 28)} (rows)"
    options: dict[str, Any] = {"title": title, "frameon": False, "fontsize": "small", "alignment": "left"}
    lines = drawn.lines[: len(names)]
    for axes in spare:
        axes.set_axis_off()
    if spare and len(names) <= 10:
        spare[0].legend(lines, names, loc="center left", labelspacing=0.3, **options).set_in_layout(False)
        return
    per_column = int(figure.get_figheight() * 4.3)
    n_columns = math.ceil(len(names) / per_column)
    figure.legend(lines, names, loc="outside right upper", ncols=n_columns, labelspacing=0.3, **options)
    figure.set_figwidth(figure.get_figwidth() + n_columns * (0.6 + 0.07 * max(map(len, [title, *names]))))


def _names(groups: pd.Index) -> list[str]:
    ranges = [group for group in groups if isinstance(group, pd.Interval)]
    ends = _short_forms({end for each in ranges for end in (each.left, each.right)})
    names = []
    for group in groups:
        if isinstance(group, pd.Interval):
            names.append(" to ".join(dict.fromkeys([ends[group.left], ends[group.right]])))
        else:
            names.append("missing" if pd.isna(group) is True else _text(group))
    return names


def _short_forms(ends: set[Any]) -> dict[Any, str]:
    """Write the ends of ranges with the fewest digits that tell them all apart. Whole parts are exact."""
    if any(isinstance(end, pd.Timestamp | pd.Timedelta) for end in ends):
        days = {end: str(end.date()) for end in ends if isinstance(end, pd.Timestamp)}
        return days if len(set(days.values())) == len(ends) else {end: _text(end) for end in ends}
    for digits in range(3, 18):
        forms = {end: _rounded(float(end), digits) for end in ends}
        if len(set(forms.values())) == len(ends):
            break
    return forms


def _rounded(number: float, digits: int) -> str:
    if abs(number) >= 10**digits:
        return f"{number:.0f}"
    return np.format_float_positional(number, digits, fractional=False, trim="-")


def _text(value: Any) -> str:
    return str(value).removesuffix(" 00:00:00")
