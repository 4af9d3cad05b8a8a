"""Setting out a legend: below the panels, or inside a panel where it covers no data."""

import math
from itertools import product
from typing import Any

import numpy as np
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.path import Path
from matplotlib.text import Text

from bagrisk.figures.drawing.canvas import is_inside
from bagrisk.figures.drawing.looks import Entries
from bagrisk.figures.drawing.texts import fitted, typeset

SPACING: dict[str, Any] = {"columnspacing": 1.2, "handlelength": 2.6, "handletextpad": 0.5}
SPACING |= {"labelspacing": 0.3, "borderpad": 0.1}
CORNERS = ("upper right", "upper left", "lower right", "lower left")
SIDES = ("upper center", "center right", "center left", "lower center")
HEADROOMS = (1, 1.15, 1.3, 1.5, 1.8, 2.2)


def legend_below(figure: Figure, entries: Entries, inches: float, **options: Any) -> Legend:
    """Return a legend in the fewest rows that fit in `inches`. It has still to be placed."""
    options |= {"loc": "lower center", "borderaxespad": 0}
    legend = _made(figure, entries, list(entries), 1, options)
    # A handle and its gaps take four times the size of the type.
    room = inches - 4 * legend.get_texts()[0].get_fontproperties().get_size_in_points() / 72
    texts = [fitted(figure, text, room, legend.get_texts()[0]) for text in entries]
    for columns in dict.fromkeys(math.ceil(len(texts) / rows) for rows in range(1, len(texts) + 1)):
        legend.remove()
        legend = _made(figure, entries, texts, columns, options)
        if legend.get_window_extent().width <= inches * figure.dpi:
            break
    return legend


def place_inside(axes: Axes, entries: Entries, *, may_grow: bool) -> bool:
    """Put a legend where it covers no data, and return whether there was such a place.

    With `may_grow`, the y axis is lengthened if that makes room.
    """
    figure, (low, high) = axes.get_figure(root=True), axes.get_ylim()
    assert figure is not None
    like = Text(fontsize=rcParams["legend.fontsize"])
    texts = [fitted(figure, text, 0.7 * axes.bbox.width / figure.dpi, like) for text in entries]
    scale = axes.yaxis.get_transform()
    bottom, top = scale.transform(np.array([low, high]))
    for headroom in HEADROOMS if may_grow else HEADROOMS[:1]:
        axes.set_ylim(
            low, scale.inverted().transform(np.array([bottom + headroom * (top - bottom)]))[0]
        )
        strokes = _strokes(axes)
        for columns, place in product(range(1, min(len(texts), 3) + 1), CORNERS + SIDES):
            legend = _made(axes, entries, texts, columns, {"loc": place})
            box = legend.get_window_extent()
            padded = box.padded(4 * figure.dpi / 72)
            covers = (path.intersects_bbox(padded, is_filled) for path, is_filled in strokes)
            if is_inside(box, axes) and not any(covers):
                return True
            legend.remove()
    axes.set_ylim(low, high)
    return False


def _made(
    parent: Figure | Axes, entries: Entries, texts: list[str], columns: int, options: dict[str, Any]
) -> Legend:
    legend = parent.legend(list(entries.values()), texts, ncols=columns, **SPACING | options)
    return typeset(legend, texts)


def _strokes(axes: Axes) -> list[tuple[Path, bool]]:
    """Return all that the axes show as unbroken paths in pixels, each with whether it is filled."""
    pieces = []
    for line in axes.lines:
        with np.errstate(all="ignore"):
            points = line.get_transform().transform(np.asarray(line.get_xydata()))
        is_finite = np.isfinite(points).all(axis=1)
        if line.get_linestyle() == "None":
            pieces += [np.array([point, point]) for point in points[is_finite]]
        else:
            edges = np.flatnonzero(np.diff(np.r_[False, is_finite, False]))
            pieces += [points[start:end] for start, end in edges.reshape(-1, 2)]
    strokes = [(Path(piece), False) for piece in pieces]
    for many in axes.collections:
        paths = map(many.get_transform().transform_path, many.get_paths())
        strokes += [(path, isinstance(many, PolyCollection)) for path in paths]
    return strokes
