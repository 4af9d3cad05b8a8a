"""Panels that are grids of values: profiles and tables."""

import math

import numpy as np
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.transforms import Bbox

from bagrisk.figures.content.chart import Panel, Series
from bagrisk.figures.drawing.style import GREY
from bagrisk.figures.drawing.symbols import metric_words, phrase, tick_words
from bagrisk.figures.drawing.texts import is_math, joined, wrapped
from bagrisk.spec.settings import declared

MOST_TABLE_ROWS, MOST_TABLE_COLUMNS = 24, 6


def draw_profile(axes: Axes, panel: Panel) -> None:
    """Draw a variance profile, with an image for each class of rows, all on one colour scale."""
    classes = panel.cells.groupby("series")
    across = math.ceil(math.sqrt(1.5 * len(classes)))
    for index, (_, cells) in enumerate(classes):
        image = cells.pivot(index="y", columns="x", values="value")
        top, left = np.multiply(divmod(index, across), 1.06)
        extent = (left, left + 1, top + 1, top)
        drawn = axes.imshow(image, "magma", vmin=0, vmax=panel.cells["value"].max(), extent=extent)
    axes.set(xlim=(0, 1.06 * across), ylim=(1.06 * math.ceil(len(classes) / across), 0))
    axes.set_axis_off()
    axes.figure.colorbar(drawn, ax=axes, shrink=0.75, label=panel.color)


def draw_table(axes: Axes, panel: Panel) -> None:
    """Draw a panel as a table of text, with a row for each x and a column for each series.

    A cell shows the simulation if there is one, and otherwise the theory.
    """
    columns = [_cells(series) for series in panel.series[:MOST_TABLE_COLUMNS]]
    xs = list(dict.fromkeys(x for column in columns for x in column))
    header = [declared(panel.x).symbol or panel.x]
    for series in panel.series[:MOST_TABLE_COLUMNS]:
        metric = metric_words(series.metric) if len(panel.metrics) > 1 else ""
        name = joined([phrase(series.naming), metric])
        header.append(wrapped(name or metric_words(series.metric), 54 / len(columns), 2))
    rows = [
        [tick_words(panel.x, panel.ticks[x]), *(column.get(x, "") for column in columns)]
        for x in xs[:MOST_TABLE_ROWS]
    ]
    widths = [0.13, *[0.87 / len(columns)] * len(columns)]
    table = axes.table(rows, colLabels=header, cellLoc="center", colWidths=widths, bbox=Bbox.unit())
    for (row, column), cell in table.get_celld().items():
        cell.get_text().set_parse_math(row == 0 and is_math(header[column]))
        cell.visible_edges = "TB" if row == 0 else "B" if row == len(rows) else ""
    axes.set(xticks=[], yticks=[], frame_on=False)
    is_cut = len(xs) > MOST_TABLE_ROWS or len(panel.series) > MOST_TABLE_COLUMNS
    notes = [", ".join(map(metric_words, panel.metrics))]
    if panel.relative_to is not None:
        notes.append(f"relative to {phrase(panel.relative_to) or 'theory'}")
    if any(len(series.points) for series in panel.series):
        notes.append("mean ± s.e.")
    notes += [panel.note, "the CSV has the rest" if is_cut else ""]
    axes.set_xlabel(
        "; ".join(filter(None, notes)), color=GREY, fontsize=rcParams["legend.fontsize"]
    )


def _cells(series: Series) -> dict[float | str, str]:
    cells = {x: tick_words("", value) for x, value in series.marks.itertuples(index=False)}
    for x, value, error, _ in series.points.itertuples(index=False):
        places = max(0, 1 - math.floor(math.log10(error))) if error > 1e-9 * abs(value) else None
        cells[x] = f"{value:.4g}" if places is None else f"{value:.{places}f} ± {error:.{places}f}"
    return cells
