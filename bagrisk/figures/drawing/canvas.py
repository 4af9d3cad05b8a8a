"""Making and saving a Matplotlib figure, with the colours and axis helpers that panels share."""

import io
from typing import Any

import matplotlib
import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

from bagrisk.figures.drawing.style import GREY, current_style, without_glyph_warnings
from bagrisk.figures.drawing.symbols import axis_label, tick_text
from bagrisk.figures.drawing.texts import is_math
from bagrisk.spec.panels import AxesPanel

WITHOUT_DATE = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}


class StyledFigure(Figure):
    """A figure that is saved with the Matplotlib settings that were in force when it was made."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        FigureCanvasAgg(self)  # text can then be measured, with no display
        self._style: Any = current_style()

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with matplotlib.rc_context(self._style), without_glyph_warnings():
            super().savefig(*arguments, **options)

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        """Return the figure as a PNG for a notebook, to be shown at 100 pixels to the inch."""
        return saved(self, "png"), {"width": round(100 * self.get_figwidth())}


def new_figure(width: float, height: float) -> Figure:
    """Return an empty figure with constrained layout, whose `width` and `height` are in inches."""
    return StyledFigure((width, height), layout="constrained")


def saved(figure: Figure, file_format: str) -> bytes:
    content = io.BytesIO()
    figure.savefig(content, format=file_format, metadata=WITHOUT_DATE.get(file_format))
    return content.getvalue()


def palette() -> list[Any]:
    return matplotlib.rcParams["axes.prop_cycle"].by_key().get("color", ["black"])


def colours(count: int) -> list[Any]:
    """Return `count` colours: the style's own, or a gradient if the style has too few."""
    if count <= len(palette()):
        return palette()[:count]
    return [tuple(colour) for colour in matplotlib.colormaps["viridis"](np.linspace(0, 0.9, count))]


def label_axis(axis: Axis, name: str, label: str | None = None) -> None:
    """Label an axis with `label`, or else with the usual label for `name`, and format its ticks.

    Ticks are plain numbers, or powers of ten if very large or small. The axis's limits must be set
    already.
    """
    label = label or axis_label(name)
    axis.set_label_text(label, parse_math=is_math(label))
    (low, high), is_log = sorted(axis.get_view_interval()), axis.get_scale() == "log"
    if is_log:
        if high < 300 * low:
            steps = (1, 2, 5) if high > 5 * low else (1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8)
            axis.set_major_locator(ticker.LogLocator(subs=steps))
        axis.set_minor_formatter(ticker.NullFormatter())
    as_power = is_log and (low <= 1e-4 or high >= 1e5)
    axis.set_major_formatter(lambda value, _: tick_text(value, as_power=as_power))


def is_inside(box: Bbox, axes: Axes) -> bool:
    """Whether a box, in pixels, lies wholly within the axes."""
    return axes.bbox.contains(*box.p0) and axes.bbox.contains(*box.p1)


def draw_guides(axes: Axes, options: AxesPanel, colour: str = GREY) -> None:
    """Draw dashed horizontal and vertical lines at a panel's `hline` and `vline` values.

    The limits of the axes do not change.
    """
    limits = {"xlim": axes.get_xlim(), "ylim": axes.get_ylim()}
    for places, draw in ((options.hline, axes.axhline), (options.vline, axes.axvline)):
        for place in places:
            draw(place, color=colour, linewidth=0.7, linestyle=(0, (5, 3)), zorder=1.5)
    axes.set(**limits)
