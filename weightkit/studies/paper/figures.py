"""Drawing Figures 1 to 3 from their scores."""

from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from weightkit.reporting.pictures import heat_map
from weightkit.studies.paper.experiments import with_settings
from weightkit.studies.paper.protocol import BASELINES, METHODS, average

_COLOURS = dict(zip(METHODS, ["#0072B2", "#56B4E9", "#E69F00", "#009E73", "#D55E00"], strict=True))
_STYLES: dict[str, dict[str, Any]] = {
    **{name: {"color": colour} for name, colour in _COLOURS.items()},
    **{name: {"color": "0.3", "linestyle": line} for name, line in zip(BASELINES, ["--", ":"], strict=True)},
}
_ERROR = "Test error (%)"


def draw_target_sizes(scores: pd.DataFrame) -> Figure:
    """Figure 1: learning curves on the paper's three example tasks, and on average."""
    panels = {task: scores[scores["task"] == task] for task in ("comp vs sci", "comp vs rec", "rec vs talk")}
    panels["Mean of the six tasks"] = scores
    figure, axes = _row_of(len(panels))
    percents = 100 * scores["labelled"].unique()
    for ax, (title, rows) in zip(axes, panels.items(), strict=True):
        for method, fits in rows.groupby("method", sort=False):
            _curve(ax, percents, average(fits, "labelled"), str(method))
        ax.set(title=title, xlabel="Target rows labelled (%)", xscale="log", ylim=(0, None))
        ax.set_xticks(percents, [f"{percent:g}" for percent in percents])
        ax.minorticks_off()
    return _with_legend(figure, axes[0])


def draw_source_penalties(scores: pd.DataFrame) -> Figure:
    """Figure 2: gapBoost against exp(ρ_S), with the other methods as level lines."""
    panels = _by_size(with_settings(scores))
    figure, axes = _row_of(len(panels))
    for ax, (title, rows) in zip(axes, panels.items(), strict=True):
        for method, error in average(rows[rows["factor"].isna()], "method")["mean"].items():
            ax.axhline(error, label=str(method), **_STYLES[str(method)])
        curve = average(rows, "factor").sort_index()
        _curve(ax, curve.index, curve, "gapBoost")
        ax.set(title=title, xlabel=r"exp($\rho_S$)")
    return _with_legend(figure, axes[0])


def draw_penalties_and_bonuses(scores: pd.DataFrame) -> Figure:
    """Figure 3: the agreement variant's error over exp(ρ_S) and exp(ρ_T)."""
    panels = _by_size(with_settings(scores))
    figure, axes = _row_of(len(panels))
    for ax, (title, rows) in zip(axes, panels.items(), strict=True):
        errors = rows.pivot_table("error", index="bonus", columns="factor")
        heat_map(ax, errors.to_numpy(float), errors.map("{:.1f}".format))
        ax.set_xticks(range(errors.shape[1]), [f"{factor:g}" for factor in errors.columns])
        ax.set_yticks(range(errors.shape[0]), [f"{bonus:g}" for bonus in errors.index])
        ax.set(title=title, xlabel=r"exp($\rho_S$)")
    axes[0].set_ylabel(r"exp($\rho_T$)")
    figure.suptitle(f"{_ERROR}; lighter is better, and each panel has its own scale")
    return figure


def _by_size(scores: pd.DataFrame) -> dict[str, pd.DataFrame]:
    sizes = scores["labelled"]
    panels = {f"{100 * size:g}% labelled": scores[sizes == size] for size in sizes.unique()}
    return {**panels, "Mean over the sizes": scores}


def _row_of(count: int) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(3 * max(count, 4), 3.4), layout="constrained")
    return figure, [figure.add_subplot(1, count, place + 1) for place in range(count)]


def _curve(ax: Axes, x: ArrayLike, errors: pd.DataFrame, method: str) -> None:
    bars = errors["sem"].fillna(0)
    ax.errorbar(x, errors["mean"], bars, label=method, marker="o", markersize=3, **_STYLES[method])


def _with_legend(figure: Figure, first: Axes) -> Figure:
    first.set_ylabel(_ERROR)
    figure.legend(*first.get_legend_handles_labels(), loc="outside lower center", ncols=7, frameon=False)
    return figure
