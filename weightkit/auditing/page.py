"""The picture and the table of rows on an audit's page."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy import sparse

from weightkit.core import Features, Indices, Labels
from weightkit.reporting import pictures
from weightkit.reporting.wording import numbers, printable

_MOST_CLASSES, _MOST_POINTS = 12, 1000
_MOST_ROWS, _MOST_COLUMNS, _LONGEST_CELL = 30, 12, 400


def most_doubted(rows: pd.DataFrame, items: Indices) -> Indices:
    """Return the positions of the rows to check next: one for each item that no check has settled."""
    doubt = rows["doubt"].to_numpy()
    is_open = (doubt > 0) & ~np.isin(items, items[rows["checked"]])
    ranked = np.flatnonzero(is_open)[np.argsort(-doubt[is_open], kind="stable")]
    return ranked[~pd.Index(items[ranked]).duplicated()][:_MOST_ROWS]


def describe_rows(rows: pd.DataFrame, positions: Indices, annotator: Labels | None) -> pd.DataFrame:
    """Return what the audit says of some rows, as text."""
    chosen = rows.iloc[positions]
    is_changed = chosen["suggested"] != chosen["label"]
    columns = {
        "Label": list(map(_cell, chosen["label"])),
        "Suggested": np.where(is_changed, list(map(_cell, chosen["suggested"])), "").tolist(),
        "Doubt": numbers(chosen["doubt"], sign=""),
    }
    if annotator is not None:
        columns["Annotator"] = list(map(_cell, annotator[positions]))
    return pd.DataFrame(columns, chosen.index)


def telling_cells(X: Features, segments: Iterable[str]) -> tuple[pd.DataFrame, int]:
    """Return a few columns as text, and the number left out. Text and the segments' columns are preferred."""
    cells, conditions = _as_frame(X), " ".join(segments)
    is_dull = [dtype.kind != "O" and f"{name} " not in conditions for name, dtype in cells.dtypes.items()]
    shown = np.sort(np.argsort(is_dull, kind="stable")[:_MOST_COLUMNS])
    return cells.iloc[:, shown].astype(object).map(_cell), cells.shape[1] - len(shown)


def picture(rows: pd.DataFrame, confusions: pd.DataFrame) -> str | None:
    """Return how the first labels in `rows` go wrong, as an image. Two classes need none."""
    if confusions.empty:
        return pictures.inline_image(_draw_corrections, rows)
    return pictures.inline_image(_draw_confusions, confusions) if len(confusions) > 2 else None


def _draw_confusions(confusions: pd.DataFrame, figure: Figure) -> None:
    wrong = confusions.to_numpy() * (1 - np.eye(len(confusions)))
    commonest_pairs = np.column_stack(divmod(np.argsort(-wrong, axis=None, kind="stable"), len(wrong)))
    shown = np.sort(pd.unique(commonest_pairs.ravel())[:_MOST_CLASSES])
    counts = wrong[np.ix_(shown[::-1], shown)]
    names = [pictures.label(str(name), longest=26) for name in confusions.index[shown]]
    axes = pictures.canvas(figure, 1.2 + 0.3 * len(shown) + 0.045 * max(map(len, names)))
    pictures.heat_map(
        axes, counts, np.where(counts >= 0.5, np.char.mod("%.0f", counts), ""), fontsize="small"
    )
    pictures.category_ticks(axes, names)
    axes.set_yticks(range(len(names)), names[::-1])
    axes.set(xlabel="true label", ylabel="first label")
    if len(shown) < len(confusions):
        axes.set_title(f"The {len(shown)} most confused of {len(confusions)} classes", fontsize="medium")


def _draw_corrections(rows: pd.DataFrame, figure: Figure) -> None:
    axes = pictures.canvas(figure, 3.8)
    axes.axhline(0, color=pictures.GREY, linewidth=0.8)
    for is_checked, name, size, alpha in [(False, "suggested", 8, 0.3), (True, "checked", 22, 0.85)]:
        some = rows[rows["checked"] == is_checked]
        if len(some):
            some = some.sample(min(len(some), _MOST_POINTS), random_state=0)
            style: dict[str, Any] = {
                "color": pictures.COLOURS[is_checked],
                "alpha": alpha,
                "linewidths": 0,
                "label": name,
            }
            axes.scatter(some["label"], some["suggested"] - some["label"], size, **style)
    axes.set(xlabel="first label", ylabel="correction")
    figure.legend(loc="outside upper right", ncols=2, frameon=False)


def _as_frame(X: Any) -> pd.DataFrame:
    if sparse.issparse(X):  # A few of its columns would show nothing but zeros.
        return pd.DataFrame(index=range(X.shape[0]))
    if isinstance(X, pd.DataFrame | pd.Series):
        return pd.DataFrame(X)
    if hasattr(X, "columns"):
        return pd.DataFrame({name: X[name].to_list() for name in X.columns})
    return pd.DataFrame(X).infer_objects().add_prefix("x")


def _cell(value: Any) -> str:
    if pd.isna(value):
        return ""
    is_fraction = isinstance(value, float | np.floating)
    text = (
        np.format_float_positional(value, 6, fractional=abs(value) >= 1e6, trim="-")
        if is_fraction
        else str(value)
    )
    if isinstance(value, pd.Timestamp):
        text = text.removesuffix(" 00:00:00")
    text = printable(" ".join(text.split()))
    return text if len(text) <= _LONGEST_CELL else f"{text[:_LONGEST_CELL]}…"
