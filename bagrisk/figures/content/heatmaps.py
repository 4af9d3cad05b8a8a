"""Computing a heat map: a metric's limit over a grid of two settings, and where it is least.

The region of low values can be a valley far narrower than an even grid's step. So the lowest point
is first found along each line of a coarse grid, and new grid lines are drawn through those points.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import scipy  # its slower parts load on first use
from scipy.optimize import minimize_scalar

from bagrisk.core.arrays import Array
from bagrisk.core.threads import no_cycle_collection
from bagrisk.figures.content import curves
from bagrisk.figures.content.chart import Panel, Surface
from bagrisk.figures.content.layout import Layout, finite_values
from bagrisk.spec.panels import HeatmapPanel
from bagrisk.study.case import Case
from bagrisk.study.claims import solve_together

SIDE, COSTLY_SIDE = 41, 13
FINER, FURTHER_VALUES = 6, 6  # for the drawing: times as many lines, and times as many true values
TIE = 1e-5  # relative; a valley whose floor is this level is marked along its length
Point = tuple[float, float]
Height = Callable[[float], float]
LEAST_DOUBT = 1e-3  # in the logarithm of the value


class _Values:
    """A cache of a heat map's metric at points (x, y), which are values of the map's two settings.

    All other settings are those of the case `first`.
    """

    def __init__(self, first: Case, spec: HeatmapPanel) -> None:
        self._first, self._spec, self._known = first, spec, dict[Point, float]()

    @no_cycle_collection()
    def at(self, points: Sequence[Point]) -> list[float]:
        spec, new = self._spec, [point for point in points if point not in self._known]
        cases = [self._first.moved_to({spec.x: x, spec.y: y}) for x, y in new]
        if spec.color in self._first.theory.names:
            solve_together(case.theory for case in cases)
            found = (case.theory.metrics for case in cases)
        else:
            found = (curves.formula_metrics(case) for case in cases)
        for point, metrics in zip(new, found, strict=True):
            self._known[point] = metrics.get(spec.color, math.nan)
        return [self._known[point] for point in points]


def with_heatmap(panel: Panel, layout: Layout, spec: HeatmapPanel) -> Panel:
    """Return the panel with a heat map's cells, its lowest points, and a fine surface to draw."""
    first, yscale = layout.cases[0], layout.scale("yscale", spec.y)
    side, most = (COSTLY_SIDE, COSTLY_SIDE // 2) if curves.is_costly(first) else (SIDE, SIDE)
    side = math.ceil(side * math.sqrt(layout.fineness))

    def even(variable: str, scale: str, count: int = side) -> list[float]:
        values = finite_values(layout.cases, variable)
        return curves.spaced(values, scale, count) if is_smooth(variable) else values

    def is_smooth(variable: str) -> bool:
        return curves.is_smooth(variable) and not curves.takes_whole_numbers(layout.cases, variable)

    values = _Values(first, spec)
    xs, ys = even(spec.x, panel.xscale), even(spec.y, yscale)
    values.at(list(product(xs, ys)))

    def value(x: float, y: float) -> float:
        return values.at([(x, y)])[0]

    along_x = [(_floor(lambda x, y=y: value(x, y), xs, is_smooth(spec.x)), y) for y in ys]  # type: ignore[misc]
    along_y = [(x, _floor(lambda y, x=x: value(x, y), ys, is_smooth(spec.y))) for x in xs]  # type: ignore[misc]
    xs = _with_lines(xs, [x for x, _ in along_x], most)
    ys = _with_lines(ys, [y for _, y in along_y], most)

    def table(points: Sequence[Point]) -> pd.DataFrame:
        return pd.DataFrame(points, columns=["x", "y"]).assign(value=values.at(points))

    cells = table([(x, y) for x in xs for y in ys])
    least = _least(cells, table(sorted({*along_x, *along_y})))
    coarse = Surface(np.array(xs), np.array(ys), cells["value"].to_numpy().reshape(len(xs), -1).T)
    fine = even(spec.x, panel.xscale, FINER * side), even(spec.y, yscale, FINER * side)
    most_values = 0 if curves.is_costly(first) else FURTHER_VALUES * side**2
    surface = _fine_surface(coarse, fine, (panel.xscale, yscale), values.at, most_values)
    return replace(
        panel, y=spec.y, yscale=yscale, color=spec.color, cells=cells, least=least, surface=surface
    )


def _floor(height: Height, grid: Sequence[float], is_smooth: bool) -> float:
    """Return the value of one setting that minimises `height`, a heat map's metric along a line.

    The values in `grid` are tried. `is_smooth` is True if the setting may lie between them, and the
    two lowest local minima are then refined by a search between their neighbours.
    """

    def finite(point: float) -> float:
        return min(1e100, height(point))  # NaN too counts as high

    heights = np.array([finite(point) for point in grid])
    found = [grid[int(heights.argmin())]]
    walls = np.r_[np.inf, heights, np.inf]
    dips = np.flatnonzero((heights < walls[:-2]) & (heights <= walls[2:]))
    lowest = dips[heights[dips].argsort()[:2]].tolist()
    for dip in lowest if is_smooth else ():
        low, high = grid[max(dip - 1, 0)], grid[min(dip + 1, len(grid) - 1)]
        inward = grid[dip] + 1e-3 * (low + high - 2 * grid[dip])
        if 0 < dip < len(grid) - 1 or finite(inward) < heights[dip]:
            options = {"xatol": 3e-4 * (high - low)}
            found.append(float(minimize_scalar(finite, bounds=(low, high), options=options).x))
    return min(found, key=finite)


def _with_lines(grid: list[float], floors: list[float], most: int) -> list[float]:
    """Return one axis's sorted `grid` of a heat map, with up to `most` of `floors` added.

    `floors` are the places on that axis where the metric is least along a line of the map. If there
    are too many, they are picked at even steps through the list.
    """
    new = list(dict.fromkeys(floor for floor in floors if floor not in grid))
    chosen = np.linspace(0, len(new) - 1, min(len(new), most)).round().astype(int)
    return sorted({*grid, *(new[index] for index in chosen)})


def _least(cells: pd.DataFrame, floors: pd.DataFrame) -> pd.DataFrame:
    """Return the points to mark as a heat map's minimum, as a table of x, y and value.

    `floors` has the lowest point along each grid line. If more than four of them tie for the
    minimum, they are all returned, and otherwise the single lowest point is. The result is empty if
    more than a fifth of the `cells` tie.
    """
    every = pd.concat([floors, cells], ignore_index=True)
    lowest = every["value"].min()
    level = lowest + TIE * abs(lowest)
    if not np.isfinite(lowest) or (cells["value"] <= level).mean() > 0.2:
        return cells[:0]
    ties = floors[floors["value"] <= level]
    return ties if len(ties) > 4 else every.loc[[every["value"].idxmin()]]


def _fine_surface(
    coarse: Surface,
    fine: tuple[Sequence[float], Sequence[float]],
    scales: tuple[str, str],
    values_at: Callable[[list[tuple[float, float]]], list[float]],
    most_values: int,
) -> Surface:
    """Return a heat map's values on a grid so fine that its contours and its ridges look smooth.

    The values are a cubic interpolation of the `coarse` ones. Where the cubic differs most from a
    linear interpolation, up to `most_values` true values from `values_at` take its place.
    """
    x, y = (np.array(axis, dtype=float) for axis in fine)
    is_finite = np.isfinite(coarse.values)
    if not is_finite.any():
        return coarse
    filled = np.where(is_finite, coarse.values, coarse.values[is_finite].max())
    is_positive = filled.min() > 0
    heights = np.log(filled) if is_positive else filled / (np.abs(filled).max() or 1.0)

    def refined(grid: Array, *, cubic: bool) -> Array:
        for axis, (old, new, scale) in enumerate(
            [(coarse.y, y, scales[1]), (coarse.x, x, scales[0])]
        ):
            old, new = (np.log(each) if scale == "log" else each for each in (old, new))
            if cubic and len(old) > 2:
                grid = scipy.interpolate.Akima1DInterpolator(
                    old, grid, axis, method="makima", extrapolate=True
                )(new)
            else:
                grid = scipy.interpolate.make_interp_spline(old, grid, 1, axis=axis)(new)
        return grid

    smooth = np.maximum(refined(heights, cubic=True), heights.min())
    doubt = scipy.ndimage.maximum_filter(np.abs(smooth - refined(heights, cubic=False)), 5)
    values = np.exp(smooth) if is_positive else smooth * np.abs(filled).max()
    values[refined(np.isnan(coarse.values) * 1.0, cubic=False) > 1e-9] = np.nan
    places = np.argsort(-doubt, axis=None, kind="stable")[:most_values]
    rows, columns = np.unravel_index(places[doubt.flat[places] > LEAST_DOUBT], doubt.shape)
    values[rows, columns] = values_at(list(zip(x[columns].tolist(), y[rows].tolist(), strict=True)))
    return Surface(x, y, values)
