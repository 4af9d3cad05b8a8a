"""A whole figure: its panels in a grid, each with its legend below it, where it covers no data."""

import math
from string import ascii_lowercase

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from bagrisk.charts.chart import Chart, Panel
from bagrisk.report.canvas import GREY, new_figure, saved, styled, wrapped
from bagrisk.report.grids import draw_heatmap, draw_profile, draw_table
from bagrisk.report.lines import draw_lines, key_entries, legend_entries
from bagrisk.report.symbols import phrase

DRAW = {"line": draw_lines, "heatmap": draw_heatmap, "profile": draw_profile, "table": draw_table}
LINE_HEIGHT = 0.18  # inches, for a line of small text
LETTERS_PER_INCH = 15


@styled()
def draw_chart(chart: Chart, file_format: str = "png") -> bytes:
    count = len(chart.panels)
    across = 3 if count in (3, 5, 6) or count > 8 else min(count, 2)
    width = 5.8 if count == 1 else 4.4
    legends = [_Legend(legend_entries(p) if p.kind == "line" else [], width) for p in chart.panels]
    heights = []
    for start in range(0, count, across):
        heights.append(max(map(_height, chart.panels[start : start + across])))
        heights.append(max(legend.height for legend in legends[start : start + across]))
    key = _Legend(key_entries(chart.panels), across * width)
    caption = wrapped(phrase(chart.naming), across * width * LETTERS_PER_INCH)
    title = wrapped(chart.title or "", across * width * 10)
    heights.append(key.height)
    margins = (
        0.5 * len(heights) - 0.3 + LINE_HEIGHT * (title + caption).count("\n") + 0.3 * bool(title)
    )

    figure = new_figure(across * width, sum(heights) + margins)
    grid = figure.add_gridspec(len(heights), across, height_ratios=heights, hspace=0)
    for index, (panel, legend) in enumerate(zip(chart.panels, legends, strict=True)):
        row, column = divmod(index, across)
        axes = figure.add_subplot(grid[2 * row, column])
        if panel.is_empty:
            _draw_nothing(axes)
        else:
            DRAW[panel.kind](axes, panel)
        letter = f"({ascii_lowercase[index]}) " if count > 1 else ""
        heading = letter + (panel.options.title or phrase(panel.naming))
        axes.set_title(wrapped(heading, (width - 0.6) * 13, 2), loc="left", pad=8)
        legend.draw(figure.add_subplot(grid[2 * row + 1, column]))
    key.draw(figure.add_subplot(grid[-1, :]))
    _add_texts(figure, title, caption)
    return saved(figure, file_format)


def _draw_nothing(axes: Axes) -> None:
    axes.set(xticks=[], yticks=[])
    message = "No case has a value to draw.\nThe table's column reason says why."
    axes.text(0.5, 0.5, message, color=GREY, ha="center", va="center")


def _height(panel: Panel) -> float:
    if panel.kind != "table":
        return 2.9
    rows = max(len(series.marks) or len(series.points) for series in panel.series)
    return 0.3 * (min(rows, 24) + 1)


def _add_texts(figure: Figure, title: str, caption: str) -> None:
    if title:
        figure.suptitle(title)
    figure.supxlabel(caption, color=GREY, fontsize=8)


class _Legend:
    """Handles set out in as many columns as fit."""

    def __init__(self, handles: list[Line2D], width: float) -> None:
        self.handles, letters = handles, (width - 0.2) * LETTERS_PER_INCH
        self.texts = [wrapped(str(handle.get_label()), letters - 8) for handle in handles]
        lengths = [len(text) + 7 for text in self.texts]

        def fits(rows: int) -> bool:
            return sum(max(lengths[i : i + rows]) for i in range(0, len(lengths), rows)) <= letters

        rows = next(filter(fits, range(1, len(handles))), len(handles) or 1)
        self.columns = math.ceil(len(handles) / rows)
        self.height = LINE_HEIGHT * (rows + "".join(self.texts).count("\n")) if handles else 0.01

    def draw(self, axes: Axes) -> None:
        axes.set_axis_off()
        if self.handles:
            spacing = {
                "borderpad": 0,
                "borderaxespad": 0,
                "columnspacing": 1.3,
                "handlelength": 2.4,
            }
            legend = axes.legend(
                self.handles, self.texts, loc="upper center", ncols=self.columns, **spacing
            )
            legend.set_in_layout(False)
