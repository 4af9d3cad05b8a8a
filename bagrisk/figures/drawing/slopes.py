"""Guide lines of a given slope on log axes, each drawn below the series of the nearest slope."""

from collections.abc import Sequence

import numpy as np
from matplotlib import rcParams
from matplotlib.axes import Axes

from bagrisk.core.arrays import Array
from bagrisk.figures.drawing.style import GREY
from bagrisk.figures.drawing.symbols import rounded_text

# As shares of the axes: where a guide's middle may be, half its width, and its gap from the data.
CENTRES, REACH, GAP = (0.7, 0.5, 0.3), 0.16, 0.08


def draw_slopes(axes: Axes, slopes: Sequence[float], series: Sequence[Array]) -> None:
    """Draw a short labelled guide line for each of the `slopes`, on log-log axes.

    Each of the `series` is an array of points (x, y), as shares of the axes' width and height.
    """
    taken: list[tuple[float, float]] = []
    for slope in slopes:
        width, height = (np.ptp(np.log(limits)) for limits in (axes.get_xlim(), axes.get_ylim()))
        rise = slope * width / height
        reach = min(REACH, 0.25 / (abs(rise) or 1e-9))
        margin = abs(rise) * reach + GAP / 2
        for centre in CENTRES:
            trends = [trend for places in series if (trend := _trend(places, centre))]
            _, middle = min(trends, key=lambda trend: abs(trend[0] - rise), default=(0.0, 0.5))
            is_free = all(x != centre or abs(y - middle) > GAP for x, y in taken)
            if is_free and middle - GAP > margin:
                break
        taken.append((centre, middle))
        middle, offsets = float(np.clip(middle - GAP, margin, 1 - margin)), np.r_[-reach, reach]
        axes.plot(
            centre + offsets, middle + rise * offsets, c=GREY, lw=0.8, transform=axes.transAxes
        )
        axes.text(
            centre,
            middle - GAP / 5,
            f"slope {rounded_text(slope, 3)}",
            color=GREY,
            size=rcParams["legend.fontsize"],
            ha="right" if rise < 0 else "left",
            va="top",
            transform=axes.transAxes,
        )


def _trend(places: Array, centre: float) -> tuple[float, float] | None:
    """Return the slope and height of a line fitted to the points `places` near x = `centre`.

    The result is None if fewer than two distinct x lie near there.
    """
    x, y = places[np.isfinite(places).all(axis=1) & (np.abs(places[:, 0] - centre) < 2 * REACH)].T
    if len(set(x)) < 2:
        return None
    rise, height = np.polyfit(x - centre, y, 1)
    return float(rise), float(height)
