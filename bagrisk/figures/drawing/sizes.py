"""Simulations at several sizes against 1/n, with the lines whose intercepts are their limits."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bagrisk.figures.drawing.canvas import colours, new_figure
from bagrisk.figures.drawing.style import Tell, styled
from bagrisk.figures.drawing.symbols import DECLARED, metric_words, phrase
from bagrisk.figures.drawing.texts import is_math, wrapped

MOST_LINES = 7


def draw_sizes(sizes: pd.DataFrame, naming: Sequence[str], title: str | None, tell: Tell) -> Figure:
    with styled(f"{title}{set(sizes['label'])}", tell):
        figure, title = new_figure(5.8, 4), title or "Simulations and their limits"
        draw_lines_in_n(figure.subplots(), sizes, naming, "simulation / its limit")
        figure.suptitle(wrapped(title, 60), parse_math=is_math(title))
        return figure


def draw_lines_in_n(axes: Axes, sizes: pd.DataFrame, naming: Sequence[str], ylabel: str) -> None:
    """Draw the lines; or, of many, those whose intercepts lie farthest from 1."""
    lines = [rows for _, rows in sizes.groupby("line")]
    lines.sort(key=lambda rows: -abs(rows["intercept"].iloc[0] - 1))
    shown = sorted(lines[:MOST_LINES], key=lambda rows: rows["line"].iloc[0])
    axes.axhline(1, color="0.75", linewidth=0.8)
    reach = 1 / min(rows["size"].min() for rows in shown)
    for index, (rows, colour) in enumerate(zip(shown, colours(len(shown)), strict=True)):
        first, ends = rows.iloc[0], np.array([0, 1 / rows["size"].min()])
        label = _name(first, naming, sizes["metric"].nunique() > 1)
        axes.errorbar(1 / rows["size"], rows["share"], rows["share_se"], fmt="o", color=colour)
        axes.plot(ends, first["intercept"] + first["slope"] * ends, color=colour, label=label)
        # Intercepts stand side by side, left of 0, so that their error bars can be told apart.
        place, error = -0.02 * reach * index, first["intercept_se"]
        axes.errorbar(place, first["intercept"], error, fmt="D", color=colour, mfc="white")
    ticks = [1 / reach / factor for factor in (1, 0.5, 0.25)]
    axes.set_xticks([0, *(1 / n for n in ticks)], ["0", *(f"1/{n:.0f}" for n in ticks)])
    part = f" ({len(shown)} of {len(lines)} lines)" if len(lines) > len(shown) else ""
    axes.set(xlabel=f"1/n, with each intercept ± s.e. at 0{part}", ylabel=ylabel)
    axes.margins(y=0.1)
    axes.legend(loc="best")


def _name(row: pd.Series, naming: Sequence[str], with_metric: bool) -> str:
    values = ((name, row[name]) for name in naming if name in DECLARED and pd.notna(row.get(name)))
    parts = [phrase(tuple(values)), metric_words(row["metric"]) if with_metric else ""]
    return wrapped(", ".join(filter(None, parts)), 40, 1)
