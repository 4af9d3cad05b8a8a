"""Panels that are grids of values: heat maps, profiles and tables."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm, Normalize
from matplotlib.transforms import Bbox

from bagrisk.charts.chart import Panel, Series
from bagrisk.report.canvas import GREY, label_axis, wrapped
from bagrisk.report.symbols import metric_words, phrase, tick_text

MOST_TABLE_ROWS, MOST_TABLE_COLUMNS = 24, 6


def draw_heatmap(axes: Axes, panel: Panel) -> None:
    """The highest twentieth of the values share one colour, so that a spike leaves contrast."""
    grid = panel.cells.pivot(index="y", columns="x", values="value")
    values = grid.to_numpy(float)
    finite = values[np.isfinite(values)]
    low, high = np.quantile(finite, [0, 0.95]) if len(finite) else (0.0, 1.0)
    high = high if high > low else low + (abs(low) or 1.0)
    norm = LogNorm(low, high) if high > 8 * low > 0 else Normalize(low, high)
    shown = np.minimum(values, 2 * high)
    axes.set(xscale=panel.xscale, yscale=panel.yscale)
    mesh = axes.pcolormesh(
        grid.columns, grid.index, shown, norm=norm, shading="gouraud", rasterized=True
    )
    if len(finite) and finite.max() > low:
        levels = np.unique(np.quantile(finite, [0.08, 0.25, 0.5, 0.75]))
        axes.contour(grid.columns, grid.index, shown, levels, colors="white", linewidths=0.5)
    if len(finite) and finite.max() > low:
        least = panel.cells.loc[panel.cells["value"].idxmin()]
        star: dict[str, Any] = {"mfc": "white", "mec": "black", "ms": 10, "clip_on": False}
        axes.plot(
            least["x"], least["y"], "*", label=f"least: {least['value']:.3g}", zorder=5, **star
        )
        axes.legend(
            loc="lower right",
            bbox_to_anchor=(1, 1),
            borderpad=0,
            borderaxespad=0.3,
            handletextpad=0.2,
        )
    label_axis(axes.xaxis, panel.x)
    label_axis(axes.yaxis, panel.y)
    label_axis(axes.figure.colorbar(mesh, ax=axes, extend="max").ax.yaxis, panel.color)


def draw_profile(axes: Axes, panel: Panel) -> None:
    """Each class as an image, on one colour scale."""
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
    """A row for each x and a column for each series: the simulation, or else the theory."""
    columns = [_cells(series) for series in panel.series[:MOST_TABLE_COLUMNS]]
    xs = list(dict.fromkeys(x for column in columns for x in column))
    header = [phrase(((panel.x, ""),)).removesuffix(" = ") or panel.x]
    for series in panel.series[:MOST_TABLE_COLUMNS]:
        metric = metric_words(series.metric) if len(panel.metrics) > 1 else ""
        name = ", ".join(filter(None, [phrase(series.naming), metric]))
        header.append(wrapped(name or metric_words(series.metric), 54 / len(columns), 2))
    rows = [
        [tick_text(x), *(column.get(x, "") for column in columns)] for x in xs[:MOST_TABLE_ROWS]
    ]
    widths = [0.13, *[0.87 / len(columns)] * len(columns)]
    table = axes.table(rows, colLabels=header, cellLoc="center", colWidths=widths, bbox=Bbox.unit())
    for (row, _), cell in table.get_celld().items():
        cell.visible_edges = "TB" if row == 0 else "B" if row == len(rows) else ""
    axes.set(xticks=[], yticks=[], frame_on=False)
    is_cut = len(xs) > MOST_TABLE_ROWS or len(panel.series) > MOST_TABLE_COLUMNS
    notes = [", ".join(map(metric_words, panel.metrics))]
    if panel.relative_to is not None:
        notes.append(f"relative to {phrase(panel.relative_to) or 'theory'}")
    if any(len(series.points) for series in panel.series):
        notes.append("mean ± s.e.")
    notes += [panel.note, "the CSV has the rest" if is_cut else ""]
    axes.set_xlabel(wrapped("; ".join(filter(None, notes)), 70), color=GREY, fontsize=8)


def _cells(series: Series) -> dict[float | str, str]:
    cells = {x: tick_text(f"{value:.4g}") for x, value in series.marks.itertuples(index=False)}
    for x, value, error, _ in series.points.itertuples(index=False):
        places = max(0, 1 - math.floor(math.log10(error))) if error > 1e-9 * abs(value) else None
        cells[x] = f"{value:.4g}" if places is None else f"{value:.{places}f} ± {error:.{places}f}"
    return cells
