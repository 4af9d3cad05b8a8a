"""A heat map's values on a grid so fine that its contours and its ridges look smooth."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.interpolate import Akima1DInterpolator, make_interp_spline
from scipy.ndimage import maximum_filter

from bagrisk.core.arrays import Array
from bagrisk.figures.content.chart import Surface

LEAST_DOUBT = 1e-3  # in the logarithm of the value


def fine_surface(
    coarse: Surface,
    fine: tuple[Sequence[float], Sequence[float]],
    scales: tuple[str, str],
    values_at: Callable[[list[tuple[float, float]]], list[float]],
    most_values: int,
) -> Surface:
    """Return a cubic interpolation, with true values where it is furthest from a linear one."""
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
                grid = Akima1DInterpolator(old, grid, axis, method="makima", extrapolate=True)(new)
            else:
                grid = make_interp_spline(old, grid, 1, axis=axis)(new)
        return grid

    smooth = np.maximum(refined(heights, cubic=True), heights.min())
    doubt = maximum_filter(np.abs(smooth - refined(heights, cubic=False)), 5)
    values = np.exp(smooth) if is_positive else smooth * np.abs(filled).max()
    values[refined(np.isnan(coarse.values) * 1.0, cubic=False) > 1e-9] = np.nan
    places = np.argsort(-doubt, axis=None, kind="stable")[:most_values]
    rows, columns = np.unravel_index(places[doubt.flat[places] > LEAST_DOUBT], doubt.shape)
    values[rows, columns] = values_at(list(zip(x[columns].tolist(), y[rows].tolist(), strict=True)))
    return Surface(x, y, values)
