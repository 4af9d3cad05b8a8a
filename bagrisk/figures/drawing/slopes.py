"""Guide lines of a given slope on log axes, each beside the series that is most like it."""

from collections.abc import Sequence

import numpy as np
from matplotlib import rcParams
from matplotlib.axes import Axes

from bagrisk.core.arrays import Array
from bagrisk.figures.drawing.style import GREY
from bagrisk.figures.drawing.symbols import tick_text

START, END, GAP = 0.55, 0.9, 0.07  # as shares of the axes


def draw_slopes(axes: Axes, slopes: Sequence[float], series: Sequence[Array]) -> None:
    """Each of the `series` has the places of its points, (points, 2), as shares of the axes."""
    if not slopes:
        return
    width, height = (np.ptp(np.log(limits)) for limits in (axes.get_xlim(), axes.get_ylim()))
    trends = [trend for places in series if (trend := _trend(places)) is not None]
    for slope in slopes:
        rise = slope * width / height
        _, middle = min(trends, key=lambda trend: abs(trend[0] - rise), default=(0.0, 0.5))
        reach = min((END - START) / 2, 0.3 / (abs(rise) or 1e-9))
        margin = abs(rise) * reach + GAP
        side = -1 if middle - GAP > margin else 1
        middle = float(np.clip(middle + side * GAP, margin, 1 - margin))
        centre, offsets = (START + END) / 2, np.array([-reach, reach])
        axes.plot(
            centre + offsets, middle + rise * offsets, color=GREY, lw=0.8, transform=axes.transAxes
        )
        axes.text(
            centre,
            middle + side * GAP / 5,
            f"slope {tick_text(float(f'{slope:.3g}'))}",
            color=GREY,
            size=rcParams["legend.fontsize"],
            ha="right" if side * rise >= 0 else "left",
            va="top" if side < 0 else "bottom",
            transform=axes.transAxes,
        )


def _trend(places: Array) -> tuple[float, float] | None:
    """The slope of a series near where a guide lies, and its height there."""
    x, y = places[np.isfinite(places).all(axis=1) & (places[:, 0] > START - 0.1)].T
    if len(set(x)) < 2:
        return None
    rise, height = np.polyfit(x - (START + END) / 2, y, 1)
    return float(rise), float(height)
