"""What plots share: axes, colours, safe labels, the heat map, and a picture inside a page."""

import base64
import io
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeAlias

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import AxesImage

from weightkit.core import Floats
from weightkit.reporting.wording import printable

Canvas: TypeAlias = Axes | Figure | None

# Okabe and Ito's colours, which stay apart for colour-blind readers.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#8c6d31")
GREY = "#6b6b6b"


def label(name: str, longest: int = 48) -> str:
    """Shorten a user's name, and keep matplotlib from reading it as a formula."""
    text = printable(name)
    half = longest // 2
    return (text if len(text) <= longest else f"{text[:half]}…{text[-half:]}").replace("$", r"\$")


def canvas(ax: Canvas, height: float) -> Axes:
    """Return the axes to draw on: the user's, or new ones on a figure as high as the plot needs."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.figure()
    if isinstance(ax, Figure):
        ax.set(size_inches=(7, height), layout_engine="constrained")
        ax = ax.add_subplot()
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def category_ticks(axes: Axes, labels: Sequence[str], *, on_top: bool = False) -> None:
    """Label the positions 0, 1, ... of the x axis, at a slant if the labels would collide."""
    if max(map(len, labels)) * len(labels) > 44:
        axes.set_xticks(range(len(labels)), labels, rotation=35, ha="left" if on_top else "right")
    else:
        axes.set_xticks(range(len(labels)), labels)


def heat_map(
    axes: Axes, values: Floats, texts: Any, *, reach: float | None = None, fontsize: str = "medium"
) -> AxesImage:
    """Colour a grid, with its first row lowest, and write each cell's text in it.

    With a `reach`, the colours run from red at ``-reach`` to blue at ``reach``. Without, they run from white
    at the least value to blue at the greatest. `texts` has the shape of `values`, or is empty.
    """
    scale: dict[str, Any] = {"cmap": "RdBu", "vmin": -reach, "vmax": reach} if reach else {"cmap": "Blues"}
    image = axes.imshow(values, origin="lower", aspect="auto", **scale)
    is_dark = np.abs(values) > 0.6 * reach if reach else values > np.interp(0.6, [0, 1], image.get_clim())
    for (row, column), text in np.ndenumerate(texts):
        colour = "white" if is_dark[row, column] else "black"
        axes.text(column, row, text, ha="center", va="center", color=colour, fontsize=fontsize)
    return image


def inline_image(draw: Callable[..., object], *arguments: Any) -> str:
    """Return ``draw(*arguments, figure)`` as the ``src`` of an image, whose text uses the browser's fonts."""
    figure = Figure()
    with _in_browser_fonts():
        draw(*arguments, figure)
    return inline_figure(figure)


def inline_figure(figure: Figure) -> str:
    """Return a finished figure as the ``src`` of an image."""
    image = io.BytesIO()
    with _in_browser_fonts():
        figure.savefig(image, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode()


@contextmanager
def _in_browser_fonts() -> Iterator[None]:
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "weightkit"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield
