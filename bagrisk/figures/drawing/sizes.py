"""Drawing simulated means at several n against 1/n, with lines that extrapolate them to n = ∞."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bagrisk.figures.content.chart import Naming
from bagrisk.figures.drawing.canvas import colours, new_figure
from bagrisk.figures.drawing.style import Tell, style_of, styled
from bagrisk.figures.drawing.symbols import metric_words, phrase
from bagrisk.figures.drawing.texts import is_math, joined, typeset, wrapped
from bagrisk.spec.figure import FigureSpec

MOST_LINES = 7


def draw_sizes(
    sizes: pd.DataFrame,
    naming: Sequence[Naming],
    title: str | None,
    options: FigureSpec,
    tell: Tell,
) -> Figure:
    """Return a figure that shows how simulations approach their limits as the rows n grow.

    The table `sizes` has simulations at several n. Their ratios to the limit are drawn against 1/n,
    with fitted lines that extrapolate to n = ∞. `naming` has each line's settings, for the legend.
    """
    with styled(f"{title}{naming}", tell, style_of(options)):
        width = options.size[0] if options.size else 5.8
        figure = new_figure(width, max(0.69 * width, 2.8))
        title = title or "Simulations and their limits"
        draw_lines_in_n(figure.subplots(), sizes, naming, "simulation / its limit")
        figure.suptitle(wrapped(title, 10 * width), parse_math=is_math(title))
        return figure


def draw_lines_in_n(axes: Axes, sizes: pd.DataFrame, naming: Sequence[Naming], ylabel: str) -> None:
    """Draw the simulations in `sizes` against 1/n, with the lines that extrapolate them to 1/n = 0.

    The values are ratios to a reference, such as the theory. If there are more than `MOST_LINES`
    lines, only those with intercepts farthest from 1 are drawn. `naming` has the settings of each
    line, for the legend.
    """
    lines = [rows for _, rows in sizes.groupby("line")]
    lines.sort(key=lambda rows: -abs(rows["intercept"].iloc[0] - 1))
    shown = sorted(lines[:MOST_LINES], key=lambda rows: rows["line"].iloc[0])
    axes.axhline(1, color="0.75", linewidth=0.8)
    reach = 1 / min(rows["size"].min() for rows in shown)
    handles, labels = [], []
    for index, (rows, colour) in enumerate(zip(shown, colours(len(shown)), strict=True)):
        first, ends = rows.iloc[0], np.array([0, 1 / rows["size"].min()])
        metric = metric_words(first["metric"]) if sizes["metric"].nunique() > 1 else ""
        labels.append(wrapped(joined([phrase(naming[first["line"] - 1]), metric]), 44, 2))
        axes.errorbar(1 / rows["size"], rows["share"], rows["share_se"], fmt="o", color=colour)
        handles += axes.plot(ends, first["intercept"] + first["slope"] * ends, color=colour)
        # Intercepts stand side by side, left of 0, so that their error bars can be told apart.
        place, error = -0.02 * reach * index, first["intercept_se"]
        axes.errorbar(place, first["intercept"], error, fmt="D", color=colour, mfc="white")
    ticks = [1 / reach / factor for factor in (1, 0.5, 0.25)]
    axes.set_xticks([0, *(1 / n for n in ticks)], ["0", *(f"1/{n:.0f}" for n in ticks)])
    part = f" ({len(shown)} of {len(lines)} lines)" if len(lines) > len(shown) else ""
    axes.set(xlabel=f"1/n, with each intercept ± s.e. at 0{part}", ylabel=ylabel)
    axes.margins(y=0.1)
    if any(labels):
        typeset(axes.legend(handles, labels, loc="best"), labels)
