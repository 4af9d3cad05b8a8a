"""The theory along an axis, on a dense grid that closes in on the threshold."""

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
    """Whether the theory is defined between any two of its values."""
    setting = declared(variable)
    return isinstance(setting.kind, Number) and (setting.smooth or not setting.kind.integer)


def can_move(cases: Sequence[Case], variable: str) -> bool:
    """Whether the cases lie on one smooth curve, on which the theory can be found anywhere."""
    numbers = all(is_finite(lookup(case.settings, variable)) for case in cases)
    differing = [
        name
        for name in varying(cases)
        if name == variable or not all(is_simulation_only(name, case.settings) for case in cases)
    ]
    return is_smooth(variable) and numbers and differing == [variable]


def spaced(values: Sequence[float], scale: str, count: int) -> list[float]:
    """`count` points from the first value to the last, rounded as a range's are."""
    grid = (np.geomspace if scale == "log" else np.linspace)(values[0], values[-1], count)
    return [values[0], *(float(f"{x:.12g}") for x in grid[1:-1]), values[-1]]


def formula_metrics(case: Case) -> dict[str, float]:
    """Return the metrics of a user's formula, which need have none between the spec's cases."""
    try:
        return case.formula_metrics
    except InputError:
        return {}


def is_costly(case: Case) -> bool:
    return BEST in case.settings.values() or case.coverage.theory.is_slow(case.scenario)


def takes_whole_numbers(cases: Sequence[Case], variable: str) -> bool:
    """Whether it is a user's parameter that may be a count, since all its values are whole."""
    return is_param(variable) and all(
        isinstance(lookup(case.settings, variable), int) for case in cases
    )


def on_whole_columns(case: Case, variable: str, grid: Sequence[float]) -> list[float]:
    """Return the grid moved to whole numbers of columns, if the spectrum depends on their number.

    Between them d is rounded while d/n is not, which would give the curve teeth.
    """
    columns_per_unit = {"d": 1, "gamma": case.population.n}.get(variable)
    if columns_per_unit is None or case.population.growth.has_limit:
        return list(grid)
    whole = {round(x * columns_per_unit) / columns_per_unit for x in grid}
    return sorted({grid[0], grid[-1], *(x for x in whole if grid[0] < x < grid[-1])})


def dense_grid(
    values: Sequence[float], scale: str, count: int, thresholds: Sequence[float]
) -> list[float]:
    """The cases' own values and an even grid, with more points on both sides of each threshold."""
    grid = {*values, *(spaced(values, scale, count) if count > len(values) else [])}
    for threshold in thresholds:
        offsets = TOWARDS_THRESHOLD[-math.ceil(count / 4) :]
        near = threshold * np.r_[1 - offsets, 1 + offsets]
        grid |= {threshold, *(float(f"{x:.12g}") for x in near if count > len(values))}
    return sorted(x for x in grid if values[0] <= x <= values[-1])


def find_threshold(along: Along, low: float, high: float) -> list[float]:
    """Where members begin to interpolate, if that is between the two ends."""
    if BEST in along(low).settings.values():
        return []
    first, last = along(low).theory.excess, along(high).theory.excess
    if not first * last <= 0 or first == last:
        return []
    root = brentq(lambda x: along(x).theory.excess, low, high, xtol=1e-300, rtol=1e-15, maxiter=500)
    return [min(float(f"{root:.12g}"), root, key=lambda x: abs(along(x).theory.excess))]
