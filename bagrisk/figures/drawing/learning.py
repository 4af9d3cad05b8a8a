"""What a panel of a table's learning curves draws over its lines and markers."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from bagrisk.figures.content.chart import Panel, Series
from bagrisk.figures.drawing.looks import Look
from bagrisk.figures.drawing.style import GREY

FORECAST: dict[str, Any] = {"linestyle": (0, (3, 1.5))}
FORECAST_OPACITY = 0.22


def draw_learning(axes: Axes, panel: Panel, looks: list[Look]) -> None:
    """Join the points that have no theory, continue any forecast, and mark the table's size."""
    for series, look in zip(panel.series, looks, strict=True):
        _join_points(axes, series, look)
        if len(forecast := series.forecast):
            axes.plot(forecast["x"], forecast["value"], color=look.colour, **FORECAST)
            style: dict[str, Any] = {"color": look.colour, "alpha": FORECAST_OPACITY, "lw": 0}
            axes.fill_between(forecast["x"], forecast["low"], forecast["high"], **style)
    axes.axvline(panel.table_rows, color="0.6", linewidth=0.8, zorder=0)
    axes.annotate(
        f"your {panel.table_rows:,} rows",
        (panel.table_rows, 1),
        xycoords=axes.get_xaxis_transform(),
        xytext=(0, 3),
        textcoords="offset points",
        ha="center",
        color=GREY,
        fontsize="small",
    )


def _join_points(axes: Axes, series: Series, look: Look) -> None:
    """A thin line joins two neighbours, unless the theory's curve runs between them."""
    points = series.points.sort_values("x")
    x, values = points["x"].to_numpy(float), points["value"].to_numpy(float)
    curve_x, curve = (series.curve[name].to_numpy(float) for name in ("x", "value"))
    for place in range(len(x) - 1):
        between = curve[(x[place] <= curve_x) & (curve_x <= x[place + 1])]
        if len(between) < 2 or not np.isfinite(between).all():
            pair = slice(place, place + 2)
            axes.plot(x[pair], values[pair], color=look.colour, linewidth=0.7, zorder=1.5)
