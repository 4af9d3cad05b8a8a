"""The lines of a panel's series: the theory's curves, and thin lines where there is no theory."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.transforms import Bbox, TransformedBbox

from bagrisk.core.arrays import Array
from bagrisk.figures.content.chart import Panel, Series
from bagrisk.figures.drawing.looks import SOLID, Look, is_repeat
from bagrisk.figures.drawing.ranges import XRange

THIN = 0.7  # points
SOLID_PATTERN = (3.5, 0)  # a solid line, as dashes with no gap
# As shares of the axes: where curves are compared, how near equal ones are, and for how long.
PLACES, EQUAL, SHORTEST_STRETCH = np.linspace(0, 1, 501), 0.002, 0.06


def draw_curves(axes: Axes, panel: Panel, looks: Sequence[Look], x_range: XRange) -> None:
    """Draw each series' theory curve, so that curves which coincide all stay visible.

    Where one curve covers another, the hidden one is drawn again on top in dashes, so both colours
    show. Those dashes have no white between them, and so cannot be taken for a dashed line style.
    """
    drawn = [
        (series.curve, look)
        for series, look in zip(panel.series, looks, strict=True)
        if len(series.curve) and not is_repeat(panel, series)
    ]
    drawn.sort(key=lambda pair: pair[1].dashes == SOLID)  # a dashed curve goes under the solid ones

    def plot(curve: Any, look: Look, dashes: Any) -> Any:
        x, values = curve["x"].to_numpy(float), curve["value"].to_numpy(float)
        return axes.plot(x, values, color=look.colour, linestyle=dashes)[0]

    for curve, look in drawn:
        plot(curve, look, look.dashes)

    # The lower curve is drawn again in part, which can never break a line that should be solid.
    above: list[tuple[Array, Any]] = []  # the heights and the dashes of later curves
    for curve, look in reversed(drawn):
        x, y = x_range.in_axes(axes, curve).T
        heights = np.interp(PLACES, x, y, left=np.nan, right=np.nan)
        covering = [other for other, dashes in above if dashes in (SOLID, look.dashes)]
        for left, right, count in _hidden_stretches(heights, covering):
            stretch = TransformedBbox(Bbox([[left, 0], [right, 1]]), axes.transAxes)
            plot(curve, look, _one_dash_in(count + 1, look.dashes)).set_clip_box(stretch)
        above.append((heights, look.dashes))


def links_without_theory(panel: Panel, series: Series) -> list[Array]:
    """Return the segments that join a series' neighbouring simulated points where it has no theory.

    Each segment is an array of two points (x, value), of which at least one has no theory value. A
    point whose x is not a finite number is never joined, nor is a series with two points at one x.
    """
    if series.points.empty:
        return []
    points = series.points.loc[[not isinstance(x, str) for x in series.points["x"]]]
    is_users_own, is_ratio_to_theory = series.center == "points", panel.relative_to == ()
    if is_users_own or is_ratio_to_theory or points["x"].duplicated().any():
        return []
    # Where means and medians are both drawn, only one of the two series holds their theory.
    sharing = [series] + [
        other
        for other in panel.series
        if (other.metric, other.naming) == (series.metric, series.naming)
        and other.center != series.center
    ]
    tables = [table.dropna() for each in sharing for table in (each.curve, each.marks)]
    with_theory = {x for table in tables for x in table["x"]}
    rows = points.sort_values("x")[["x", "value"]].to_numpy(float)
    pairs = (rows[start : start + 2] for start in range(len(rows) - 1))
    return [pair for pair in pairs if not with_theory.issuperset(pair[:, 0])]


def _hidden_stretches(heights: Array, others: Sequence[Array]) -> list[tuple[float, float, int]]:
    """Return (left, right, count) for each stretch where `count` of the `others` hide a curve.

    Each curve is given by its heights at `PLACES`, an even grid across the axes. Curves that meet
    only briefly are taken to cross, and not to hide each other.
    """
    with np.errstate(invalid="ignore"):
        counts = (np.abs(np.reshape(others, (-1, len(PLACES))) - heights) < EQUAL).sum(axis=0)
    stretches = []
    for count, run in groupby(zip(PLACES, counts, strict=True), key=lambda pair: pair[1]):
        places = [place for place, _ in run]
        if count and places[-1] - places[0] > SHORTEST_STRETCH:
            stretches.append((places[0], places[-1], count))
    return stretches


def _one_dash_in(count: int, dashes: Any) -> tuple[int, tuple[float, ...]]:
    """Return the line style that keeps one in every `count` repeats of the pattern `dashes`."""
    *start, gap = pattern = SOLID_PATTERN if dashes == SOLID else dashes[1]
    return 0, (*start, gap + (count - 1) * sum(pattern))
