"""A heat map, with labelled contours and its least value marked."""

from typing import Any

import numpy as np
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm, Normalize
from matplotlib.contour import ContourSet
from matplotlib.lines import Line2D
from matplotlib.text import Text

from bagrisk.figures.content.chart import Panel
from bagrisk.figures.drawing.canvas import draw_guides, is_inside, label_axis
from bagrisk.figures.drawing.looks import Entries
from bagrisk.figures.drawing.symbols import axis_label, rounded_text, tick_text
from bagrisk.figures.drawing.texts import joined
from bagrisk.spec.panels import HeatmapPanel

STAR: dict[str, Any] = {"marker": "*", "ms": 10, "mfc": "white", "mec": "black", "ls": "none"}
VALLEY: dict[str, Any] = {"color": "#FF5A36", "linewidth": 1.4}
CONTOUR_SHARES = (0.04, 0.15, 0.35, 0.6, 0.85)  # of the map that lies below each


def draw_heatmap(axes: Axes, panel: Panel) -> None:
    """Draw a heat map panel, with its contours, its minimum and a colour bar.

    The highest twentieth of the map has one colour, so that a spike leaves contrast elsewhere.
    """
    options = panel.options
    assert isinstance(options, HeatmapPanel)
    assert panel.surface is not None
    x, y, values = panel.surface
    areas = np.outer(_widths(y, panel.yscale), _widths(x, panel.xscale))
    is_finite = np.isfinite(values)
    low, *levels, high = np.quantile(
        values[is_finite] if is_finite.any() else [0.0],
        [0, *CONTOUR_SHARES, 0.95],
        weights=areas[is_finite] if is_finite.any() else None,
        method="inverted_cdf",
    )
    has_contrast = high - low > 1e-9 * abs(low)
    high = high if has_contrast else low + (abs(low) or 1.0)
    norm = LogNorm(low, high) if high > 8 * low > 0 else Normalize(low, high)
    shown = np.minimum(values, 2 * high)

    axes.set(xscale=panel.xscale, yscale=panel.yscale)
    mesh = axes.pcolormesh(x, y, shown, norm=norm, shading="gouraud", rasterized=True)
    if has_contrast:  # the lowest contour would only fringe a level valley
        levels = levels[1:] if len(panel.least) > 1 else levels
        axes.contour(x, y, shown, _rounded(levels, low), colors="white", linewidths=0.5)
    axes.set(xlim=options.xlim or (x[0], x[-1]), ylim=options.ylim or (y[0], y[-1]))
    draw_guides(axes, options, "white")
    label_axis(axes.xaxis, panel.x, options.xlabel)
    label_axis(axes.yaxis, panel.y, options.ylabel)
    least = _draw_least(axes, panel)
    bar = axes.figure.colorbar(mesh, ax=axes, extend="max")
    label_axis(
        bar.ax.yaxis, "", options.colorlabel or joined([axis_label(panel.color), least], "; ")
    )


def key_entries(panels: list[Panel]) -> Entries:
    """Return the key's entries for the marks of the heat maps' minima: a star, or a valley line."""
    counts, entries = [len(panel.least) for panel in panels], {}
    if 1 in counts:
        entries["least"] = Line2D([], [], **STAR)
    if max(counts, default=0) > 1:
        entries["least, all along"] = Line2D([], [], **VALLEY)
    return entries


def label_contours(axes: Axes) -> None:
    """Label the axes' contours wherever a label fits inside and overlaps no mark or other label.

    The figure's layout must be final.
    """
    for contours in [each for each in axes.collections if isinstance(each, ContourSet)]:
        kept: list[Text] = []
        taken = [line.get_window_extent() for line in axes.lines if line.get_marker() == "*"]
        paths = [line.get_transform().transform_path(line.get_path()) for line in axes.lines]
        for label in contours.clabel(
            fmt=tick_text, inline=False, fontsize=rcParams["legend.fontsize"]
        ):
            label.set(rotation=0, bbox={"fc": "black", "alpha": 0.45, "lw": 0, "pad": 0.8})
            box = label.get_window_extent().padded(2)
            is_new = [each.get_text() for each in kept].count(label.get_text()) < 2
            is_clear = not any(path.intersects_bbox(box, filled=False) for path in paths)
            if is_inside(box, axes) and is_new and is_clear and not box.count_overlaps(taken):
                kept.append(label)
                taken.append(box)
            else:
                label.remove()


def _draw_least(axes: Axes, panel: Panel) -> str:
    """Mark a heat map's minimum, and return a text such as "least 0.42", or "" if it has none."""
    least = panel.least
    if least.empty:
        return ""
    is_in_view = axes.viewLim.contains(least["x"].iloc[0], least["y"].iloc[0])
    style = VALLEY if len(least) > 1 else STAR | {"clip_on": not is_in_view}
    axes.plot(least["x"], least["y"], zorder=5, scalex=False, scaley=False, **style)
    return f"least {rounded_text(least['value'].min(), 3)}"


def _widths(places: Any, scale: str) -> Any:
    """Return the spacing around each of a heat map's unevenly spaced grid positions `places`.

    If the axis's `scale` is "log", the spacing is that of the positions' logarithms.
    """
    return np.gradient(np.log(places) if scale == "log" else places)


def _rounded(levels: list[float], low: float) -> list[float]:
    """Return the contours' levels, which lie above `low`, rounded to few digits.

    A level moves by under a third of its gap from the one before.
    """
    rounded: list[float] = []
    for level in levels:
        gap = level - (rounded[-1] if rounded else low)
        if gap > 1e-9 * abs(level):
            tries = (float(f"{level:.{digits}g}") for digits in range(1, 18))
            rounded.append(next(each for each in tries if abs(each - level) < gap / 3))
    return rounded
