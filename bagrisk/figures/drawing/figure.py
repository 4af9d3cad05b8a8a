"""Drawing a whole figure: its panels in a grid, and below them the legend, key and footer."""

import math
from string import ascii_lowercase

from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.legend import Legend
from matplotlib.text import Text
from matplotlib.transforms import blended_transform_factory

from bagrisk.figures.content.chart import Chart, Naming, Panel
from bagrisk.figures.drawing import heatmaps, lines
from bagrisk.figures.drawing.canvas import new_figure
from bagrisk.figures.drawing.grids import draw_profile, draw_table
from bagrisk.figures.drawing.legends import legend_below, place_inside
from bagrisk.figures.drawing.looks import BLANK, Entries, Looks
from bagrisk.figures.drawing.style import GREY, Style, Tell, styled
from bagrisk.figures.drawing.symbols import digits_needed, phrase
from bagrisk.figures.drawing.texts import fitted, is_math, joined, settle_layout

MARGIN, GAP = 0.05, 0.04  # inches: at the edges, and between the rows of text below the panels
LEAST_PANEL_WIDTH = 2.3
KEY_STYLE = {"labelcolor": GREY, "handlelength": 1.2, "columnspacing": 0.9}


def draw_chart(chart: Chart, style: Style, tell: Tell) -> Figure:
    """Return the Matplotlib figure of a chart. Notes on fonts and on lack of room go to `tell`."""
    texts = repr((chart.title, chart.options, _namings(chart), [p.options for p in chart.panels]))
    with styled(texts, tell, style):
        page = _Page(chart, chart.options.legend)
        if page.lacks_room_inside:
            tell("The legend would cover data inside a panel, so it stands below them.")
            page = _Page(chart, "below")
    if not page.fits:
        tell("The figure is too small for its text; raise its size, or lower its font_size.")
    return page.figure


def _namings(chart: Chart) -> list[Naming]:
    series = [each.naming + each.style for panel in chart.panels for each in panel.series]
    return [chart.naming, *(panel.naming for panel in chart.panels), *series]


class _Page:
    """One drawing of a chart, which the constructor makes, with `legend` below, inside or none.

    Attributes
    ----------
    figure : the finished figure.
    fits : whether all the text fits in the figure.
    lacks_room_inside : whether a legend found no free place inside its panel.
    """

    def __init__(self, chart: Chart, legend: str) -> None:
        self.chart, self.legend, self.digits = chart, legend, digits_needed(set(_namings(chart)))
        self.line_panels = [each for each in chart.panels if each.kind == "line" and each.series]
        self.looks = Looks(self.line_panels, self.digits)
        count, size = len(chart.panels), chart.options.size or ()
        across = 3 if count in (3, 5, 6) or count > 8 else min(count, 2)
        if size:
            across = min(across, max(1, int(size[0] / LEAST_PANEL_WIDTH)))
        across = min(chart.options.columns or across, count)
        self.width = size[0] if size else across * (5.8 if count == 1 else 4.4)
        rows = [chart.panels[start : start + across] for start in range(0, count, across)]
        heights = [max(_height(panel, self.width / across) for panel in row) for row in rows]

        self.figure = figure = new_figure(self.width, sum(heights))
        below, above = self._draw_below(), self._draw_title()
        figure.set_figheight(size[1] if len(size) == 2 else round(sum(heights) + below + above, 1))
        share = min(below / figure.get_figheight(), 0.9)
        figure.set_layout_engine(ConstrainedLayoutEngine(rect=(0, share, 1, 1 - share)))
        grid = figure.add_gridspec(len(rows), across, height_ratios=heights)
        self.axes = {panel: figure.add_subplot(grid[k]) for k, panel in enumerate(chart.panels)}
        for panel, axes in self.axes.items():
            self._draw_panel(axes, panel)
        headings = {axes: self._heading(panel) for panel, axes in self.axes.items()}
        self.fits = settle_layout(figure, headings, across)
        for axes in self.axes.values():
            heatmaps.label_contours(axes)
        self.lacks_room_inside = legend == "inside" and not self._draw_legends_inside()

    def _draw_panel(self, axes: Axes, panel: Panel) -> None:
        if panel.is_empty or panel.has_no_ratio:
            axes.set(xticks=[], yticks=[])
            message = "No case has a value to draw.\nThe table's column reason says why."
            if not panel.is_empty:
                message = "No ratio can be drawn: what relative_to\nnames is 0, or has no value."
            axes.text(0.5, 0.5, message, color=GREY, ha="center", va="center")
        elif panel.kind == "line":
            lines.draw_lines(axes, panel, self.looks.of(panel))
        else:
            draw = {"heatmap": heatmaps.draw_heatmap, "profile": draw_profile, "table": draw_table}
            draw[panel.kind](axes, panel)

    def _letters(self, panels: list[Panel]) -> str:
        return f"({', '.join(ascii_lowercase[self.chart.panels.index(each)] for each in panels)})"

    def _heading(self, panel: Panel) -> str:
        title = panel.options.title or phrase(panel.naming, self.digits)
        letter = self._letters([panel])
        has_letter = self.chart.options.letters and len(self.chart.panels) > 1
        return joined([letter if has_letter and not title.startswith(letter) else "", title], " ")

    def _draw_title(self) -> float:
        """Draw the title, and return its height in inches."""
        if not (text := self.chart.title):
            return 0.0
        title = self.figure.suptitle("", parse_math=is_math(text))
        title.set_text(fitted(self.figure, text, self.width - 2 * MARGIN, title))
        return self._inches(title) + 2 * GAP

    def _draw_below(self) -> float:
        """Draw the footer, key and legends from the bottom up. Return their height in inches."""
        figure, room = self.figure, self.width - 2 * MARGIN
        rows = self._footer_and_key(room)
        if self.legend == "below":
            rows += [legend_below(figure, entries, room) for entries in reversed(self._legends())]
        up_in_inches = blended_transform_factory(figure.transFigure, figure.dpi_scale_trans)
        height = MARGIN
        for row in rows:
            if isinstance(row, Legend):
                row.set_bbox_to_anchor((0.5, height), up_in_inches)
            else:
                row.set(position=(0.5, height), transform=up_in_inches)
            height += self._inches(row) + GAP
        return height - GAP if rows else 0.0

    def _footer_and_key(self, room: float) -> list[Legend | Text]:
        """Make a figure's footer text and its key to the kinds of line and marker, and return them.

        The list has one Matplotlib object for each row below the panels. The footer and the key
        share a row if together they are at most `room` inches wide.
        """
        figure, footer = self.figure, self.chart.options.footer
        caption = phrase(self.chart.naming) if footer is True else footer or ""
        further = lines.further_key(self.line_panels) | heatmaps.key_entries(self.chart.panels)
        key = lines.basic_key(self.line_panels) | further
        # A legend inside shows lines and markers itself, but nothing else that needs a key.
        if self.legend == "none" or (self.legend == "inside" and not footer and not further):
            key = {}
        rows: list[Legend | Text] = []
        if key and caption:
            both = legend_below(figure, key | {caption: BLANK}, math.inf, **KEY_STYLE)
            if both.get_window_extent().width <= room * figure.dpi:
                return [both]
            both.remove()
        if caption:
            style = {"size": rcParams["legend.fontsize"], "parse_math": is_math(caption)}
            text = figure.text(0, 0, "", color=GREY, ha="center", va="bottom", **style)
            text.set_text(fitted(figure, caption, room, text))
            rows.append(text)
        return [*rows, legend_below(figure, key, room, **KEY_STYLE)] if key else rows

    def _legends(self) -> list[Entries]:
        """Return the entries of each legend that stands below the panels.

        Panels that share colours share one legend. Otherwise each legend starts with the letters or
        numbers of its panels.
        """
        legends = self.looks.legends()
        if self.looks.shares_colours:
            shared = {text: each for _, entries in legends for text, each in entries.items()}
            return [shared] if shared else []
        return [{self._names(panels): BLANK} | entries for panels, entries in legends]

    def _names(self, panels: list[Panel]) -> str:
        if self.chart.options.letters:
            return self._letters(panels)
        numbers = ", ".join(str(self.chart.panels.index(panel) + 1) for panel in panels)
        return f"panel {numbers}:"

    def _draw_legends_inside(self) -> bool:
        """Draw a legend inside each line panel, and return False if one finds no room.

        A panel gets no legend if those of earlier panels already show all of its entries.
        """
        shown: set[str] = set()
        for panel in self.line_panels:
            entries = self.looks.entries(panel)
            if entries.keys() <= shown:
                continue
            may_grow = getattr(panel.options, "ylim", None) is None
            if not place_inside(self.axes[panel], entries, may_grow=may_grow):
                return False
            shown |= entries.keys() if self.looks.shares_colours else set()
        return True

    def _inches(self, artist: Legend | Text) -> float:
        return artist.get_window_extent().height / self.figure.dpi


def _height(panel: Panel, width: float) -> float:
    """Return the height in inches of a panel `width` inches wide, with its heading and labels."""
    if panel.kind != "table":
        return min(0.8 * width, 3.6) if width > 2.5 else max(0.9 * width, 1.8)
    rows = max(len(series.marks) or len(series.points) for series in panel.series)
    return 0.3 * (min(rows, 24) + 1) + 0.7
