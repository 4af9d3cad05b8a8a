"""A forecast of the error with more rows, as a figure."""

import numpy as np
from matplotlib import ticker
from matplotlib.figure import Figure

from bagrisk.figures.drawing.canvas import colours, new_figure
from bagrisk.figures.drawing.style import GREY
from bagrisk.figures.drawing.texts import wrapped
from bagrisk.forecasting.outcomes import ErrorForecast, Ratios

CURVE_POINTS = 40
LEAST_SPAN = 0.1  # of the vertical axis, so that a slight gain looks slight


def draw_forecast(forecast: ErrorForecast, asked: Ratios, target: str) -> Figure:
    """Return a figure of the forecast error against the number of rows, with its 80% range.

    The error is a share of the error at the table's present size. The sizes that were `asked` for
    are marked. Call this function within `styled`.
    """
    rows, (colour,) = forecast.rows, colours(1)
    curve = forecast.at(np.geomspace(rows, forecast.largest_size, CURVE_POINTS + 1)[1:])
    sizes = np.append(rows, curve.n)
    ratio, low, high = (np.append(1, values) for values in (curve.ratio, curve.low, curve.high))

    figure = new_figure(5.6, 4.0)
    axes = figure.subplots()
    axes.axhline(1, color=GREY, linestyle=":", linewidth=0.8)
    axes.plot(rows, 1, "o", color="black", zorder=3, label=f"your {rows:,} rows")
    axes.plot(sizes, ratio, "--", color=colour, label="forecast")
    axes.fill_between(sizes, low, high, color=colour, alpha=0.18, linewidth=0, label="80% range")
    axes.plot(asked.n, asked.ratio, "o", color=colour, markerfacecolor="white")

    span = max(1 - low.min(), LEAST_SPAN)
    axes.set(xscale="log", ylim=(max(1 - 1.1 * span, 0), 1 + 0.08 * span))
    ticks = [rows, *forecast.default_sizes]
    axes.set_xticks(ticks, [f"{n:,}" for n in ticks])
    axes.xaxis.set_minor_locator(ticker.NullLocator())
    axes.yaxis.set_major_locator(ticker.MaxNLocator(steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_formatter(ticker.PercentFormatter(1, decimals=0))
    axes.set(xlabel="training rows", ylabel="squared error, as a share of today's")
    title = wrapped(f"Tuned ridge for {target}", 65, 2)
    if not forecast.today.has_skill:
        title += "\nIt shows no skill yet, so more rows may bring none"
    axes.set_title(title, loc="left")
    axes.legend(loc="lower left")
    return figure
