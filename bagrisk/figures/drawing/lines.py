"""A line panel: the theory as lines, and the simulation as markers in the same colour."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from bagrisk.figures.content.chart import Panel, Series
from bagrisk.figures.drawing.canvas import draw_guides, label_axis
from bagrisk.figures.drawing.coincidence import curve_depths, marker_depths
from bagrisk.figures.drawing.learning import FORECAST, draw_learning
from bagrisk.figures.drawing.looks import MARKER_SIZES, Entries, Look, is_repeat
from bagrisk.figures.drawing.ranges import XRange, y_limits
from bagrisk.figures.drawing.slopes import draw_slopes
from bagrisk.figures.drawing.style import GREY
from bagrisk.figures.drawing.symbols import axis_label, metric_words, phrase
from bagrisk.figures.drawing.texts import joined
from bagrisk.spec.panels import LinePanel

ABOVE = 6  # Matplotlib's caret
THRESHOLD: dict[str, Any] = {"linestyle": ":", "linewidth": 0.9, "alpha": 0.7}
BAND_OPACITY, MOST_THRESHOLDS = 0.18, 8


def draw_lines(axes: Axes, panel: Panel, looks: list[Look]) -> None:
    assert isinstance(panel.options, LinePanel)
    x_range = XRange(panel)
    x_range.apply(axes)
    axes.set_yscale(panel.yscale)
    axes.set_ylim(y_limits(panel, x_range))
    label_axis(axes.yaxis, "", panel.options.ylabel or _y_label(panel))
    draw_guides(axes, panel.options)
    if panel.relative_to is not None:
        axes.axhline(1, color="0.75", linewidth=0.8, zorder=0)

    def in_axes(table: pd.DataFrame) -> Any:
        places = np.column_stack([x_range.positions(table["x"]), table["value"].to_numpy(float)])
        with np.errstate(all="ignore"):
            return (axes.transData - axes.transAxes).transform(places)

    drawn = [
        series.curve[:0] if is_repeat(panel, series) else series.curve for series in panel.series
    ]
    curves, points = list(map(in_axes, drawn)), [in_axes(series.points) for series in panel.series]
    for index, (series, look) in enumerate(zip(panel.series, looks, strict=True)):
        others = [k for k in range(index + 1, len(looks)) if looks[k].colour != look.colour]
        _draw_band(axes, series, look, x_range)
        _draw_curve(
            axes, drawn[index], look, curve_depths(curves[index], [curves[k] for k in others])
        )
        style: dict[str, Any] = {"ls": "none", "marker": "_", "ms": 15, "mew": 1.3}
        axes.plot(
            x_range.positions(series.marks["x"]), series.marks["value"], color=look.colour, **style
        )
        depths = marker_depths(points[index], points[index + 1 :])
        beneath = [points[k] for k in range(index) if looks[k].colour == look.colour]
        placed = series.points.assign(
            depth=depths, on_own=marker_depths(points[index], beneath) > 0
        )
        _draw_simulation(axes, placed, look, x_range)
    if panel.table_rows:
        draw_learning(axes, panel, looks)
    _draw_thresholds(axes, panel, looks)
    draw_slopes(axes, panel.options.slope, [*curves, *points])


def key_entries(panels: list[Panel]) -> Entries:
    """What lines, markers and dots mean, for those that appear."""
    every = [each for panel in panels for each in panel.series if each.center != "points"]
    sources = {series.source for series in every if len(series.curve) + len(series.marks)}
    near = [flag for series in every for flag in series.points["near_threshold"]]
    are_medians = all(series.center == "median" for series in every if len(series.points))
    marker = {"linestyle": "none", "marker": "o"}
    has_thresholds = any(series.thresholds for series in every)
    hollow = marker | {"markerfacecolor": "white"}
    too_near = "too near it" if has_thresholds else "too near a threshold"
    keys: list[tuple[bool, str, dict[str, Any]]] = [
        (bool(sources), "theory" if "theory" in sources else "formula", {}),
        (not all(near), f"{'simulated median' if are_medians else 'simulation'} ± s.e.", marker),
        (has_thresholds, "threshold", THRESHOLD),
        (any(near), "erratic mean" if any(p.table_rows for p in panels) else too_near, hollow),
        (any(len(series.forecast) for series in every), "forecast, with its range", FORECAST),
        (any(map(_has_points_above, panels)), "off the scale", marker | {"marker": ABOVE}),
    ]
    for panel in panels:
        if isinstance(panel.options, LinePanel) and (band := panel.options.band):
            text = f"{100 * band[0]:g}% to {100 * band[1]:g}% of fits"
            style = {"linewidth": 6, "alpha": 1.5 * BAND_OPACITY, "solid_capstyle": "butt"}
            keys.append((any(len(series.band) for series in panel.series), text, style))
    return {text: Line2D([], [], color=GREY, **style) for shown, text, style in keys if shown}


def _has_points_above(panel: Panel) -> bool:
    top = y_limits(panel, XRange(panel))[1]
    return any((series.points["value"] > top).any() for series in panel.series)


def _y_label(panel: Panel) -> str:
    label = axis_label(panel.metrics[0]) if len(panel.metrics) == 1 else "value"
    if len(panel.metrics) == 2:
        label = " and ".join(map(metric_words, panel.metrics))
    if panel.relative_to is None:
        return label
    return joined([label, "relative to", phrase(panel.relative_to) or "theory"], " ")


def _draw_curve(axes: Axes, curve: pd.DataFrame, look: Look, depths: Any) -> None:
    """Matplotlib breaks a line at a value that is not finite."""
    x, values = curve["x"].to_numpy(float), curve["value"].to_numpy(float)
    axes.plot(x, values, color=look.colour, linestyle=look.dashes)
    for depth in np.unique(depths[depths > 0]):
        factor = 1 + 1.25 * depth
        # Matplotlib would lengthen the dashes with the width.
        dashes = look.dashes if look.dashes == "-" else (0, np.divide(look.dashes[1], factor))
        style = {"linewidth": factor * rcParams["lines.linewidth"], "solid_capstyle": "butt"}
        hidden = np.where(depths >= depth, values, np.nan)
        axes.plot(x, hidden, color=look.colour, linestyle=dashes, zorder=2 - depth / 10, **style)


def _draw_band(axes: Axes, series: Series, look: Look, x_range: XRange) -> None:
    """A ribbon along the scale, and a bar where a case stands alone."""
    is_number = np.array([not isinstance(x, str) for x in series.band["x"]], dtype=bool)
    is_joined = is_number & (series.band["x"][is_number].nunique() == is_number.sum() > 1)
    style: dict[str, Any] = {"color": look.colour, "alpha": BAND_OPACITY, "zorder": 1}
    if len(ribbon := series.band[is_joined].astype(float).sort_values("x")):
        axes.fill_between(ribbon["x"], ribbon["low"], ribbon["high"], linewidth=0, **style)
    if len(bars := series.band[~is_joined]):
        axes.vlines(x_range.positions(bars["x"]), bars["low"], bars["high"], linewidth=9, **style)


def _draw_simulation(axes: Axes, points: pd.DataFrame, look: Look, x_range: XRange) -> None:
    (left, right), top = axes.get_xlim(), axes.get_ylim()[1]
    for (near, depth, on_own), rows in points.groupby(["near_threshold", "depth", "on_own"]):
        x, values = x_range.positions(rows["x"]), rows["value"].to_numpy(float)
        below, above = values <= top, (values > top) & (left <= x) & (x <= right)
        style = {"color": look.colour, "mfc": "white" if near else look.colour, "ls": "none"}
        if on_own and not near:  # it would not show against its own colour
            style |= {"mec": "white", "mew": 0.5}
        size = MARKER_SIZES.get(look.marker, 4) * rcParams["lines.markersize"] / 4 + 1.4 * depth
        errors = rows["se"].fillna(0).to_numpy(float)[below]
        axes.errorbar(
            x[below], values[below], errors, marker=look.marker, ms=size, lw=0.9, zorder=3, **style
        )
        if above.any():  # an arrowhead on the edge, so that no result goes unseen
            axes.plot(x[above], np.full(above.sum(), top), marker=ABOVE, clip_on=False, **style)


def _draw_thresholds(axes: Axes, panel: Panel, looks: list[Look]) -> None:
    """Each in its series' colour, or in grey if several share it."""
    thresholds: dict[float, set[Any]] = {}
    for series, look in zip(panel.series, looks, strict=True):
        for threshold in series.thresholds:
            thresholds.setdefault(threshold, set()).add(look.colour)
    for threshold, owners in thresholds.items() if len(thresholds) <= MOST_THRESHOLDS else ():
        colour = owners.pop() if len(owners) == 1 else GREY
        axes.axvline(threshold, color=colour, zorder=0, **THRESHOLD)
