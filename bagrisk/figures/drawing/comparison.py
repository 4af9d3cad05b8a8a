"""The figure of the verdicts, which compare each simulation with its theory."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from bagrisk.figures.content.chart import Naming
from bagrisk.figures.drawing.canvas import label_axis, new_figure, palette
from bagrisk.figures.drawing.sizes import draw_lines_in_n
from bagrisk.figures.drawing.style import GREY, Tell, style_of, styled
from bagrisk.figures.drawing.texts import is_math, wrapped
from bagrisk.reports.verdicts import judged_value, share_of_tolerance
from bagrisk.spec.figure import FigureSpec

LEAST_PANEL_WIDTH = 2.8
LOOKS: dict[str, dict[str, Any]] = {
    "agree": {"marker": "o"},
    "disagree": {"marker": "X", "markersize": 7},
    "inconclusive": {"marker": "o", "markerfacecolor": "white"},
}


def draw_comparison(
    table: pd.DataFrame,
    sizes: pd.DataFrame,
    naming: Sequence[Naming],
    title: str | None,
    options: FigureSpec,
    tell: Tell,
) -> Figure:
    """Return the figure of `compare`: simulation against theory, and the gaps between them.

    `table` has the verdicts. A gap is shown as a multiple of the largest that its verdict
    tolerates. If the table `sizes` has rows, a third panel shows the simulations at several n
    against 1/n, and `naming` has the settings of each line there. The figure takes the width of
    `options.size`, if given. In a narrow one the panels form a column.
    """
    count = 3 if len(sizes) else 2
    width = options.size[0] if options.size else 4.4 * count
    rows, across = (1, count) if width >= LEAST_PANEL_WIDTH * count else (count, 1)
    with styled(f"{title}{naming}", tell, style_of(options)):
        figure = new_figure(width, rows * min(0.8 * width / across, 3.3) + 0.7)
        left, right, *others = figure.subplots(rows, across)
        if len(sizes):
            draw_lines_in_n(others[0], sizes, naming, "simulation / theory")
        _draw_verdicts(left, right, table)
        handles, labels = right.get_legend_handles_labels()
        figure.legend(handles, labels, loc="outside lower center", ncols=4 if width > 5 else 2)
        title = title or "Simulation against theory"
        figure.suptitle(wrapped(title, 10 * width), parse_math=is_math(title))
        return figure


def _draw_verdicts(left: Axes, right: Axes, table: pd.DataFrame) -> None:
    """Draw each verdict on two axes.

    `left` shows the simulation against the theory, and `right` their gap in units of the tolerance.
    """
    table = table.assign(simulation=judged_value(table))
    shares = share_of_tolerance(table)
    reach = float(np.clip(1.1 * shares.fillna(0).abs().max(), 1.5, 6))
    values = table[["theory", "simulation"]].to_numpy().ravel()
    values = values[np.isfinite(values)] if np.isfinite(values).any() else np.array([0.0, 1.0])
    is_log = values.max() > 30 * values.min() > 1e-9 * values.max()
    left.set(xscale="log" if is_log else "linear", yscale="log" if is_log else "linear")
    diagonal = [values.min() - 0.1 * abs(values.min()), values.max() + 0.1 * abs(values.max())]
    left.plot(diagonal, diagonal, color="0.75", linewidth=0.8)
    right.axhspan(-1, 1, color="0.93", label="within tolerance")
    right.axhline(0, color="0.75", linewidth=0.8)
    colours = dict(zip(LOOKS, [*(2 * palette())[:2], GREY], strict=True))
    for verdict, look in LOOKS.items():
        own = table[table["verdict"] == verdict]
        look = {"color": colours[verdict], **look}
        left.plot(own["theory"], own["simulation"], ls="none", **look)
        heights, label = shares[own.index].clip(-reach, reach), f"{verdict} ({len(own)})"
        right.plot(own.index + 1, heights, ls="none", label=label, **look)
    right.set(xlim=(0, len(table) + 1), ylim=(-1.05 * reach, 1.05 * reach))
    right.xaxis.set_major_locator(MaxNLocator(integer=True))
    right.set(xlabel="row of comparison.csv", ylabel="(simulation − theory) / tolerance")
    label_axis(left.xaxis, "theory")
    label_axis(left.yaxis, "simulation")
