"""A line panel: the theory as lines, and the simulation as markers in the same colour."""

from typing import Any

import numpy as np
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.lines import Line2D
from matplotlib.transforms import offset_copy

from bagrisk.figures.content.chart import Panel, Series
from bagrisk.figures.drawing.canvas import draw_guides, label_axis
from bagrisk.figures.drawing.curves import THIN, draw_curves, links_without_theory
from bagrisk.figures.drawing.looks import MARKER_SIZES, Entries, Look
from bagrisk.figures.drawing.ranges import XRange, y_limits
from bagrisk.figures.drawing.slopes import draw_slopes
from bagrisk.figures.drawing.style import GREY
from bagrisk.figures.drawing.symbols import axis_label, metric_words, phrase
from bagrisk.figures.drawing.texts import joined
from bagrisk.metrics import SHARE_OF_MEMBERS
from bagrisk.spec.panels import LinePanel

ABOVE = 6  # Matplotlib's caret
THRESHOLD: dict[str, Any] = {"linestyle": ":", "linewidth": 0.9, "alpha": 0.7}
FORECAST: dict[str, Any] = {"linestyle": (0, (3, 1.5))}
MARK: dict[str, Any] = {"ls": "none", "marker": "_", "ms": 15, "mew": 1.3}  # a theory's lone value
BAND_OPACITY, FORECAST_OPACITY, MOST_THRESHOLDS = 0.18, 0.22, 8
STACK_OPACITY = 0.35
MARKERS_TOUCH = 0.012  # as a share of the axes


def draw_lines(axes: Axes, panel: Panel, looks: list[Look]) -> None:
    """Draw a line panel on the axes. `looks` has each series' colour, marker and dashes."""
    assert isinstance(panel.options, LinePanel)
    x_range = XRange(panel)
    x_range.apply(axes)
    axes.set_yscale(panel.yscale)
    axes.set_ylim(y_limits(panel, x_range))
    label_axis(axes.yaxis, "", panel.options.ylabel or _y_label(panel))
    draw_guides(axes, panel.options)
    if panel.relative_to is not None:
        axes.axhline(1, color="0.75", linewidth=0.8, zorder=0)

    if panel.options.stack:
        _fill_stack(axes, panel, looks)
    draw_curves(axes, panel, looks, x_range)
    markers: dict[Any, Any] = {}  # by colour: the places of those that are drawn so far
    for series, look in zip(panel.series, looks, strict=True):
        _draw_band(axes, series, look, x_range)
        _draw_forecast(axes, series, look)
        marks = series.marks
        axes.plot(x_range.positions(marks["x"]), marks["value"], color=look.colour, **MARK)
        for link in links_without_theory(panel, series):
            axes.plot(*link.T, color=look.colour, ls=look.dashes, linewidth=THIN, zorder=1.5)
        beneath = markers.get(look.colour, np.empty((0, 2)))
        _draw_simulation(axes, series, look, x_range, beneath)
        markers[look.colour] = np.vstack([beneath, x_range.in_axes(axes, series.points)])
    if panel.table_rows:
        _mark_table_size(axes, panel.table_rows)
    _draw_thresholds(axes, panel, looks)
    tables = [each.curve for each in panel.series] + [each.points for each in panel.series]
    draw_slopes(axes, panel.options.slope, [x_range.in_axes(axes, table) for table in tables])


def basic_key(panels: list[Panel]) -> Entries:
    """Return the entries of a figure's key that say: a line is theory, a marker is simulation.

    An entry is left out if no panel has such a line, or such a filled marker.
    """
    every = [(p, series) for p in panels for series in p.series if series.center != "points"]
    sources = {series.source for _, series in every if len(series.curve) + len(series.marks)}
    simulated = [series for _, series in every if len(series.points)]
    entries = {}
    if sources:
        entries["theory" if "theory" in sources else "formula"] = _handle()
    if not all(series.points["near_threshold"].all() for series in simulated):
        are_medians = all(series.center == "median" for series in simulated)
        are_joined = any(links_without_theory(panel, series) for panel, series in every)
        text = "simulated median ± s.e." if are_medians else "simulation ± s.e."
        entries[text] = _handle(marker="o", linewidth=THIN if are_joined else 0)
    return entries


def further_key(panels: list[Panel]) -> Entries:
    """Return the key's entries for thresholds, hollow markers, forecasts, arrowheads and bands.

    A legend of the series would not explain those marks. Only the ones in use get an entry.
    """
    every = [series for panel in panels for series in panel.series]
    entries, too_near = {}, "too near a threshold"
    if any(series.thresholds for series in every):
        entries["threshold"], too_near = _handle(**THRESHOLD), "too near it"
    if any(series.points["near_threshold"].any() for series in every):
        text = "erratic mean" if any(panel.table_rows for panel in panels) else too_near
        entries[text] = _handle(linestyle="none", marker="o", markerfacecolor="white")
    if any(len(series.forecast) for series in every):
        entries["forecast, with its range"] = _handle(**FORECAST)
    if any(map(_has_points_above, panels)):
        entries["off the scale"] = _handle(linestyle="none", marker=ABOVE)
    for panel in panels:
        band = panel.options.band if isinstance(panel.options, LinePanel) else None
        if band and any(len(series.band) for series in panel.series):
            text = f"{100 * band[0]:g}% to {100 * band[1]:g}% of fits"
            entries[text] = _handle(linewidth=6, alpha=1.5 * BAND_OPACITY, solid_capstyle="butt")
    return entries


def _handle(**style: Any) -> Line2D:
    return Line2D([], [], color=GREY, **style)


def _has_points_above(panel: Panel) -> bool:
    top = y_limits(panel, XRange(panel))[1]
    return any((series.points["value"] > top).any() for series in panel.series)


def _y_label(panel: Panel) -> str:
    label = axis_label(panel.metrics[0]) if len(panel.metrics) == 1 else "value"
    if len(panel.metrics) == 2:
        label = " and ".join(map(metric_words, panel.metrics))
    if isinstance(panel.options, LinePanel) and panel.options.stack:
        return "squared error, by source" if SHARE_OF_MEMBERS in panel.metrics else "stacked sum"
    if panel.relative_to is None:
        return label
    return joined([label, "relative to", phrase(panel.relative_to) or "theory"], " ")


def _fill_stack(axes: Axes, panel: Panel, looks: list[Look]) -> None:
    """Fill the area under each series of a stacked panel, down to the series before it.

    The areas follow the theory if every series has a curve, and otherwise the simulation.
    """
    stacked = [pair for pair in zip(panel.series, looks, strict=True) if pair[0].center == "mean"]
    has_theory = all(len(series.curve) for series, _ in stacked)
    bottom, top = axes.get_ylim()
    for layer, (series, look) in reversed(list(enumerate(stacked))):
        table = series.curve if has_theory else series.points
        table = table.loc[[not isinstance(x, str) for x in table["x"]]].sort_values("x")
        x, tops = table["x"].to_numpy(float), np.minimum(table["value"].to_numpy(float), 100 * top)
        # An opaque tint, so that each area covers the taller ones behind it.
        tint = 1 - STACK_OPACITY * (1 - np.array(to_rgb(look.colour)))
        floor = bottom if panel.yscale == "log" else 0
        axes.fill_between(x, floor, tops, color=tint, linewidth=0, zorder=-1 - layer / 100)


def _draw_forecast(axes: Axes, series: Series, look: Look) -> None:
    if len(forecast := series.forecast):
        axes.plot(forecast["x"], forecast["value"], color=look.colour, **FORECAST)
        style: dict[str, Any] = {"color": look.colour, "alpha": FORECAST_OPACITY, "lw": 0}
        axes.fill_between(forecast["x"], forecast["low"], forecast["high"], **style)


def _mark_table_size(axes: Axes, rows: int) -> None:
    axes.axvline(rows, color="0.6", linewidth=0.8, zorder=0)
    above = offset_copy(axes.get_xaxis_transform(), axes.get_figure(root=True), y=3, units="points")
    axes.text(rows, 1, f"your {rows:,} rows", transform=above, ha="center", c=GREY, size="small")


def _draw_band(axes: Axes, series: Series, look: Look, x_range: XRange) -> None:
    """Draw a series' band of quantiles: as a ribbon along x, or as a bar for an isolated case."""
    is_number = np.array([not isinstance(x, str) for x in series.band["x"]], dtype=bool)
    is_joined = is_number & (series.band["x"][is_number].nunique() == is_number.sum() > 1)
    style: dict[str, Any] = {"color": look.colour, "alpha": BAND_OPACITY, "zorder": 1}
    if len(ribbon := series.band[is_joined].astype(float).sort_values("x")):
        axes.fill_between(ribbon["x"], ribbon["low"], ribbon["high"], linewidth=0, **style)
    if len(bars := series.band[~is_joined]):
        axes.vlines(x_range.positions(bars["x"]), bars["low"], bars["high"], linewidth=9, **style)


def _draw_simulation(axes: Axes, series: Series, look: Look, x_range: XRange, beneath: Any) -> None:
    """Draw a series' points with their error bars.

    `beneath` has the places of earlier markers of the same colour, as shares of the axes. A marker
    that lies on one of those gets a white edge, without which it would not show.
    """
    (left, right), top = axes.get_xlim(), axes.get_ylim()[1]
    distances = np.abs(x_range.in_axes(axes, series.points)[:, None] - beneath).max(axis=2)
    points = series.points.assign(on_own=(distances < MARKERS_TOUCH).any(axis=1))
    for (near, on_own), rows in points.groupby(["near_threshold", "on_own"]):
        x, values = x_range.positions(rows["x"]), rows["value"].to_numpy(float)
        below, above = values <= top, (values > top) & (left <= x) & (x <= right)
        style = {"color": look.colour, "mfc": "white" if near else look.colour, "ls": "none"}
        if on_own and not near:
            style |= {"mec": "white", "mew": 0.5}
        size = MARKER_SIZES.get(look.marker, 4) * rcParams["lines.markersize"] / 4
        errors = rows["se"].fillna(0).to_numpy(float)[below]
        axes.errorbar(
            x[below], values[below], errors, marker=look.marker, ms=size, lw=0.9, zorder=3, **style
        )
        if above.any():  # an arrowhead on the edge, so that no result goes unseen
            axes.plot(x[above], np.full(above.sum(), top), marker=ABOVE, clip_on=False, **style)


def _draw_thresholds(axes: Axes, panel: Panel, looks: list[Look]) -> None:
    """Draw each threshold in its series' colour, or in grey if several series share it."""
    thresholds: dict[float, set[Any]] = {}
    for series, look in zip(panel.series, looks, strict=True):
        for threshold in series.thresholds:
            thresholds.setdefault(threshold, set()).add(look.colour)
    for threshold, owners in thresholds.items() if len(thresholds) <= MOST_THRESHOLDS else ():
        colour = owners.pop() if len(owners) == 1 else GREY
        axes.axvline(threshold, color=colour, zorder=0, **THRESHOLD)
