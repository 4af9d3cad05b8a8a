"""The look that all figures share, and saving one to bytes."""

import io
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib import ticker
from matplotlib.axis import Axis
from matplotlib.figure import Figure

from bagrisk.report.symbols import axis_label, tick_text

# Okabe and Ito's palette, without its yellow, which is faint on white.
PALETTE = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000"]
GREY = "#555555"
STYLE = {
    "font.size": 9,
    "axes.titlesize": 9.5,
    "figure.titlesize": 11,
    "legend.fontsize": 8,
    "legend.frameon": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "lines.linewidth": 1.3,
    "lines.markersize": 4,
    "lines.markeredgewidth": 0.9,
    "savefig.dpi": 160,
    "text.parse_math": False,  # users' text stays text; axis labels opt in
    "pdf.fonttype": 42,  # journals refuse Type 3
    "svg.hashsalt": "bagrisk",
}
WITHOUT_DATE = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}


@contextmanager
def styled() -> Iterator[None]:
    """Draw in our style, whatever the caller's, and leave theirs as it was."""
    with matplotlib.style.context(["default", STYLE]):
        yield


def new_figure(width: float, height: float) -> Figure:
    """A figure of that size in inches, which needs no display."""
    return Figure((width, height), layout="constrained")


def saved(figure: Figure, file_format: str) -> bytes:
    content = io.BytesIO()
    figure.savefig(content, format=file_format, metadata=WITHOUT_DATE.get(file_format))
    return content.getvalue()


def colours(count: int) -> list[Any]:
    if count <= len(PALETTE):
        return PALETTE[:count]
    return [tuple(colour) for colour in matplotlib.colormaps["viridis"](np.linspace(0, 0.9, count))]


def label_axis(axis: Axis, name: str, suffix: str = "") -> None:
    """Name the axis, and write its ticks as plain numbers. Its limits must be set already."""
    axis.set_label_text(axis_label(name) + suffix, parse_math=True)
    (low, high), is_log = sorted(axis.get_view_interval()), axis.get_scale() == "log"
    if is_log:
        if high < 300 * low:
            steps = (1, 2, 5) if high > 5 * low else (1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8)
            axis.set_major_locator(ticker.LogLocator(subs=steps))
        axis.set_minor_formatter(ticker.NullFormatter())
    as_power = is_log and (low <= 1e-4 or high >= 1e5)
    axis.set_major_formatter(lambda value, _: tick_text(value, as_power=as_power))


def wrapped(text: str, width: float, most_lines: int = 3) -> str:
    return "\n".join(textwrap.wrap(text, int(width), max_lines=most_lines, placeholder=" …"))
