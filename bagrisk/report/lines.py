"""A line panel: the theory as lines, and the simulation as markers in the same colour."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from bagrisk.charts.chart import Naming, Panel, Series
from bagrisk.report.canvas import GREY, colours, label_axis
from bagrisk.report.ranges import XRange, y_limits
from bagrisk.report.symbols import metric_words, phrase

MARKERS = "osD^vP<X>"
MARKER_SIZES = {"o": 5.0, "s": 3.4, "D": 2.9}  # each shows around the next, where points coincide
ABOVE = 6  # Matplotlib's caret
DASHES = ["-", (0, (4, 2)), (0, (6, 1.5, 1, 1.5)), (0, (2, 1)), (0, (8, 2))]
MOST_LEGEND_ENTRIES = 18
THRESHOLD: dict[str, Any] = {"linestyle": ":", "linewidth": 0.9, "alpha": 0.7}


@dataclass(frozen=True)
class Look:
    """A series whose curve repeats an earlier one's borrows that line, and draws none."""

    colour: Any
    marker: str
    line: tuple[Any, Any]  # its colour and dashes
    draws_line: bool = True


def draw_lines(axes: Axes, panel: Panel) -> None:
    x_range = XRange(panel)
    x_range.apply(axes)
    axes.set_yscale(panel.yscale)
    axes.set_ylim(y_limits(panel, x_range))
    _label_y(axes, panel)
    if panel.relative_to is not None:
        axes.axhline(1, color="0.75", linewidth=0.8, zorder=0)
    thresholds: dict[float, set[Any]] = {}
    for series, look in zip(panel.series, _looks(panel), strict=True):
        _draw_theory(axes, series, look, x_range)
        _draw_simulation(axes, series.points, look, x_range)
        for threshold in series.thresholds:
            thresholds.setdefault(threshold, set()).add(look.colour)
    for threshold, owners in thresholds.items() if len(thresholds) <= 8 else ():
        colour = owners.pop() if len(owners) == 1 else GREY
        axes.axvline(threshold, color=colour, zorder=0, **THRESHOLD)


def legend_entries(panel: Panel) -> list[Line2D]:
    """A handle for each colour, then one for each style. Of very many, an even choice."""
    by_colour: dict[str, Line2D] = {}
    by_style: dict[str, Line2D] = {}
    has_styles = any(series.style for series in panel.series)
    for series, look in zip(panel.series, _looks(panel), strict=True):
        marker = look.marker if len(series.points) else "none"
        has_theory = len(series.curve) + len(series.marks) > 0
        colour, dashes = look.line
        if has_styles:
            style = by_style.setdefault(phrase(series.style), Line2D([], [], color=GREY, ls="none"))
            # A borrowed line stands for a style only where nothing else could.
            is_blank = marker == "none" and style.get_linestyle() == "None"
            if has_theory and (look.draws_line or is_blank):
                style.set_linestyle(dashes)
            if marker != "none":
                style.set_marker(marker)
            handle = Line2D([], [], color=look.colour, linewidth=3.5)
        else:
            handle = Line2D([], [], color=colour, ls=dashes if has_theory else "", marker=marker)
            handle.set(markerfacecolor=look.colour, markeredgecolor=look.colour)
        by_colour.setdefault(phrase(_colour_naming(panel, series)), handle)
    entries = []
    for handles in (by_colour, by_style):
        named = [(text, handle) for text, handle in handles.items() if text]
        chosen = np.linspace(0, len(named) - 1, min(len(named), MOST_LEGEND_ENTRIES)).round()
        for text, handle in (named[int(i)] for i in chosen):
            handle.set_label(text)
            entries.append(handle)
        if len(named) > len(chosen):
            entries.append(Line2D([], [], ls="none", label=f"and {len(named) - len(chosen)} more"))
    return entries


def key_entries(panels: list[Panel]) -> list[Line2D]:
    """What lines, markers and dots mean, for those that appear."""
    lines = [panel for panel in panels if panel.kind == "line" and panel.series]
    every = [series for panel in lines for series in panel.series]
    near = [flag for series in every for flag in series.points["near_threshold"]]
    marker = {"linestyle": "none", "marker": "o"}
    keys: list[tuple[bool, str, dict[str, Any]]] = [
        (any(len(series.curve) + len(series.marks) for series in every), "theory", {}),
        (not all(near), "simulation ± s.e.", marker),
        (any(series.thresholds for series in every), "threshold", THRESHOLD),
        (any(near), "too near a threshold", marker | {"markerfacecolor": "white"}),
        (any(map(_has_points_above, lines)), "off the scale", marker | {"marker": ABOVE}),
    ]
    return [Line2D([], [], color=GREY, label=text, **style) for shown, text, style in keys if shown]


def _has_points_above(panel: Panel) -> bool:
    top = y_limits(panel, XRange(panel))[1]
    return any((series.points["value"] > top).any() for series in panel.series)


def _colour_naming(panel: Panel, series: Series) -> Naming:
    """With several metrics, colours tell those apart too."""
    metric = (("label", metric_words(series.metric)),)
    return series.naming + (metric if len(panel.metrics) > 1 else ())


def _looks(panel: Panel) -> list[Look]:
    namings = [_colour_naming(panel, series) for series in panel.series]
    hues = {naming: i for i, naming in enumerate(dict.fromkeys(namings))}
    styles = {style: i for i, style in enumerate(dict.fromkeys(s.style for s in panel.series))}
    palette = colours(len(hues))
    looks: list[Look] = []
    drawn: dict[tuple[str, ...], Look] = {}
    for series, naming in zip(panel.series, namings, strict=True):
        colour, style = palette[hues[naming]], styles[series.style]
        marker = MARKERS[(style if any(styles) else hues[naming]) % len(MARKERS)]
        look = Look(colour, marker, (colour, DASHES[style % len(DASHES)]))
        shape = tuple(f"{x} {y:.9g}" for x, y in series.curve.itertuples(index=False, name=None))
        first = drawn.setdefault(shape, look) if shape else look
        looks.append(look if first is look else replace(look, line=first.line, draws_line=False))
    return looks


def _label_y(axes: Axes, panel: Panel) -> None:
    name = panel.metrics[0] if len(panel.metrics) == 1 else "value"
    if len(panel.metrics) == 2:
        name = " and ".join(map(metric_words, panel.metrics))
    if panel.relative_to is None:
        label_axis(axes.yaxis, name)
    else:
        baseline = phrase(panel.relative_to).replace("$", r"\$") or "theory"
        label_axis(axes.yaxis, name, f"\nrelative to {baseline}")


def _draw_theory(axes: Axes, series: Series, look: Look, x_range: XRange) -> None:
    """Matplotlib breaks a line at a value that is not finite."""
    colour, dashes = look.line
    if look.draws_line:
        axes.plot(
            x_range.positions(series.curve["x"]), series.curve["value"], color=colour, ls=dashes
        )
    style: dict[str, Any] = {"ls": "none", "marker": "_", "markersize": 15, "markeredgewidth": 1.3}
    axes.plot(
        x_range.positions(series.marks["x"]), series.marks["value"], color=look.colour, **style
    )


def _draw_simulation(axes: Axes, points: pd.DataFrame, look: Look, x_range: XRange) -> None:
    top = axes.get_ylim()[1]
    for near, rows in points.groupby("near_threshold"):
        x, values = x_range.positions(rows["x"]), rows["value"].to_numpy(float)
        above = values > top
        style = {"color": look.colour, "mfc": "white" if near else look.colour, "ls": "none"}
        errors = rows["se"].fillna(0).to_numpy(float)[~above]
        axes.errorbar(
            x[~above],
            values[~above],
            errors,
            marker=look.marker,
            ms=MARKER_SIZES.get(look.marker),
            lw=0.9,
            zorder=3,
            **style,
        )
        if above.any():  # an arrowhead on the edge, so that no result goes unseen
            axes.plot(x[above], np.full(above.sum(), top), marker=ABOVE, clip_on=False, **style)
