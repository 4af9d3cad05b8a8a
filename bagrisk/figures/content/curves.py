"""Choosing the points of a theory curve: a dense grid that closes in on the threshold."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from scipy.optimize import brentq

from bagrisk.core.errors import InputError
from bagrisk.figures.content.layout import is_finite
from bagrisk.spec.kinds import Number
from bagrisk.spec.own import is_param
from bagrisk.spec.settings import declared, is_simulation_only
from bagrisk.spec.values import BEST, lookup
from bagrisk.study.case import Case
from bagrisk.study.result_tables import varying

POINTS = 200
COSTLY_POINTS = 40
TOWARDS_THRESHOLD = np.geomspace(1e-4, 0.05, 10)

Along = Callable[[float], Case]


def is_smooth(variable: str) -> bool:
    """Return whether the theory is defined between any two values of the setting `variable`."""
    setting = declared(variable)
    return isinstance(setting.kind, Number) and (setting.smooth or not setting.kind.integer)


def can_move(cases: Sequence[Case], variable: str) -> bool:
    """Return whether the cases lie on one smooth curve along the setting `variable`.

    If so, the theory can be evaluated anywhere between them.
    """
    numbers = all(is_finite(lookup(case.settings, variable)) for case in cases)
    differing = [
        name
        for name in varying(cases)
        if name == variable or not all(is_simulation_only(name, case.settings) for case in cases)
    ]
    return is_smooth(variable) and numbers and differing == [variable]


def spaced(values: Sequence[float], scale: str, count: int) -> list[float]:
    """Return `count` points from the first of `values` to the last, even on a linear or log scale.

    The inner points are rounded to 12 digits, as the values of a range in a spec are.
    """
    grid = (np.geomspace if scale == "log" else np.linspace)(values[0], values[-1], count)
    return [values[0], *(float(f"{x:.12g}") for x in grid[1:-1]), values[-1]]


def formula_metrics(case: Case) -> dict[str, float]:
    """Return the metrics that the user's formula gives for a case, or none if the formula fails.

    A formula need not be defined between the spec's own cases, where a curve also evaluates it.
    """
    try:
        return case.formula_metrics
    except InputError:
        return {}


def is_costly(case: Case) -> bool:
    """Return whether a case's theory is slow to evaluate, so that a figure needs fewer points."""
    return BEST in case.settings.values() or case.coverage.theory.is_slow(case.scenario)


def takes_whole_numbers(cases: Sequence[Case], variable: str) -> bool:
    """Return whether `variable` is a user's parameter with only integer values, as a count has."""
    return is_param(variable) and all(
        isinstance(lookup(case.settings, variable), int) for case in cases
    )


def on_whole_columns(case: Case, variable: str, grid: Sequence[float]) -> list[float]:
    """Return the x values `grid` of a theory curve, moved so that each gives a whole number d.

    They move only if `variable` is `d` or `gamma`, and the covariance's eigenvalues depend on the
    number of columns d. Between whole numbers, d would be rounded while d/n is not, which would
    make the curve jagged.
    """
    columns_per_unit = {"d": 1, "gamma": case.population.n}.get(variable)
    if columns_per_unit is None or case.population.growth.has_limit:
        return list(grid)
    whole = {round(x * columns_per_unit) / columns_per_unit for x in grid}
    return sorted({grid[0], grid[-1], *(x for x in whole if grid[0] < x < grid[-1])})


def dense_grid(
    values: Sequence[float], scale: str, count: int, thresholds: Sequence[float]
) -> list[float]:
    """Return the sorted x values of a theory curve, within the range of the cases' own `values`.

    They always include the `values` and the interpolation `thresholds`. If `count` exceeds the
    number of `values`, they also include `count` points that are even on the axis's `scale`, and
    extra points on both sides of each threshold.
    """
    grid = {*values, *(spaced(values, scale, count) if count > len(values) else [])}
    for threshold in thresholds:
        offsets = TOWARDS_THRESHOLD[-math.ceil(count / 4) :]
        near = threshold * np.r_[1 - offsets, 1 + offsets]
        grid |= {threshold, *(float(f"{x:.12g}") for x in near if count > len(values))}
    return sorted(x for x in grid if values[0] <= x <= values[-1])


def find_threshold(along: Along, low: float, high: float) -> list[float]:
    """Return a list with the interpolation threshold between `low` and `high`, or an empty list.

    `along` gives the case at any x. No threshold is sought if a setting is `best`.
    """
    if BEST in along(low).settings.values():
        return []
    first, last = along(low).theory.excess, along(high).theory.excess
    if not first * last <= 0 or first == last:
        return []
    root = brentq(lambda x: along(x).theory.excess, low, high, xtol=1e-300, rtol=1e-15, maxiter=500)
    return [min(float(f"{root:.12g}"), root, key=lambda x: abs(along(x).theory.excess))]
