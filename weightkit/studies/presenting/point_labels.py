"""Writing names beside the points of a scatter plot so that they cover neither points nor each other."""

from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.transforms import Bbox

from weightkit.core import Floats
from weightkit.reporting.pictures import GREY

# All lengths are in typographic points.
_FONT_SIZE = 8.0
_CHARACTER_WIDTH = 0.6 * _FONT_SIZE
_MARKER_RADIUS = 6.0
_DISTANCES = (9, 16, 26, 40, 58, 80)
# The diagonals come first, since a point's intervals run along the axes.
_ANGLES = np.radians([30, 150, 330, 210, 0, 180, 90, 270, 60, 120, 300, 240])


def name_points(axes: Axes, points: Floats, names: Sequence[str], *, avoid: Floats) -> None:
    """Write each name at the nearest free place to its point, with a line to it if that is far.

    The axes' limits must be final. `avoid` holds all the points that are drawn.
    """
    to_points = 72 / axes.figure.dpi
    frame = Bbox(axes.bbox.get_points() * to_points)
    taken = [
        Bbox([centre - _MARKER_RADIUS, centre + _MARKER_RADIUS])
        for centre in axes.transData.transform(avoid) * to_points
    ]
    for point, name in zip(points, names, strict=True):
        centre = axes.transData.transform(point) * to_points
        places = list(_places(centre, len(name) * _CHARACTER_WIDTH))
        # `min` takes the first of those that tie, which is the nearest.
        distance, box = min(places, key=lambda place: _collisions(place[1], taken, frame))
        taken.append(box)
        line = None
        if distance > _DISTANCES[0]:
            line = {"arrowstyle": "-", "color": GREY, "linewidth": 0.5, "shrinkA": 0, "shrinkB": 4}
        axes.annotate(
            name,
            tuple(point),
            tuple(box.get_points().mean(axis=0) - centre),
            textcoords="offset points",
            ha="center",
            va="center",
            fontsize=_FONT_SIZE,
            arrowprops=line,
            zorder=5,
        ).set_in_layout(False)


def _places(centre: Floats, width: float) -> Iterator[tuple[int, Bbox]]:
    """Yield the boxes that a name may take around a point, each with its distance, the nearest first."""
    half = np.array([width, 1.3 * _FONT_SIZE]) / 2
    for distance in _DISTANCES:
        for angle in _ANGLES:
            direction = np.array([np.cos(angle), np.sin(angle)])
            middle = centre + distance * direction + half * np.sign(direction.round(6))
            yield distance, Bbox([middle - half, middle + half])


def _collisions(box: Bbox, taken: Sequence[Bbox], frame: Bbox) -> tuple[bool, int]:
    is_inside = frame.contains(*box.min) and frame.contains(*box.max)
    return not is_inside, box.count_overlaps(taken)
