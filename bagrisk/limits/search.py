"""The best of several settings at once, for a theory that is slow or has few digits.

A coarse grid finds the valley, and a simplex goes down it. Each setting is then tried at the end
that ties prefer, with the others free to follow.
"""

import math
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import cache
from itertools import product

import numpy as np
from scipy.optimize import minimize

from bagrisk.limits.theory import limit_of, why_undefined
from bagrisk.model.scenario import Scenario

Point = dict[str, float]
GRID_POINTS = {1: 17, 2: 8, 3: 5, 4: 4}  # on each axis, by the number of axes
LEAST_RATIO = 1e-6


@dataclass(frozen=True)
class Axis:
    """A setting's `usual` range, the `widest` that is searched, and the end that ties go to."""

    usual: tuple[float, float]
    widest: tuple[float, float]
    preferred: float


def search(scenario: Scenario, names: Collection[str], tie: float) -> Scenario:
    """The scenario of least risk over the named settings. `tie` is the risk's relative error."""
    axes = {name: axis for name, axis in _axes(scenario).items() if name in names}

    @cache
    def risk_of(trial: Scenario) -> float:
        return math.inf if why_undefined(trial) else limit_of(trial).metrics["risk"]

    def risk(point: Point) -> float:
        return risk_of(_moved(scenario, point))

    grids = [np.geomspace(*axis.usual, GRID_POINTS[len(axes)]).tolist() for axis in axes.values()]
    start = min((dict(zip(axes, row, strict=True)) for row in product(*grids)), key=risk)
    best, free = _downhill(risk, start, axes, tie), dict(axes)
    for name, axis in axes.items():
        others = {other: free[other] for other in free if other != name}
        at_end = _downhill(risk, best | {name: axis.preferred}, others, tie)
        if risk(at_end) <= risk(best) * (1 + 10 * tie):
            best, free = at_end, others
    # No fit at all may be as good, or the only one of finite risk.
    penalty = "ridge" if "ridge" in axes else "lasso"
    if penalty in axes:
        nothing = {name: axis.preferred for name, axis in axes.items()} | {penalty: math.inf}
        if risk(nothing) <= risk(best) * (1 + tie):
            best = nothing
    return _moved(scenario, best)


def _axes(scenario: Scenario) -> dict[str, Axis]:
    """In the order in which ties are broken."""
    largest, power = scenario.estimator.sampling.largest_theta, scenario.population.row_power
    # The lasso is held against a column's noise.
    size = math.sqrt(scenario.population.gamma * power)
    if scenario.population.response == "linear":
        spread = math.sqrt(scenario.r**2 * power + scenario.sigma**2) or 1.0
        size *= min(spread, getattr(scenario.estimator.loss, "corner", math.inf))
    return {
        "column_share": Axis((0.05, 1.0), (LEAST_RATIO, 1.0), 1.0),
        "theta": Axis((0.03, min(largest, 0.98)), (LEAST_RATIO, largest), largest),
        "ridge": Axis((1e-3 * power, 30 * power), (1e-7 * power, 1e9 * power), 0.0),
        "lasso": Axis((3e-3 * size, 3 * size), (1e-6 * size, 30 * size), 0.0),
    }


def _moved(scenario: Scenario, point: Point) -> Scenario:
    changes: dict[str, object] = {name: value for name, value in point.items() if name != "theta"}
    if "theta" in point:
        changes["sampling"] = scenario.estimator.sampling.with_theta(point["theta"])
    return replace(scenario, estimator=replace(scenario.estimator, **changes))  # type: ignore[arg-type]


def _downhill(
    risk: Callable[[Point], float], start: Point, free: dict[str, Axis], tie: float
) -> Point:
    """Nelder and Mead's method on the logarithms of the `free` settings."""
    if not free or not 0 < risk(start) < math.inf:
        return start
    low, high = np.array([axis.widest for axis in free.values()]).T

    def at(logs: np.ndarray) -> Point:
        # A simplex that is clipped to an end collapses there, so it is reflected instead.
        values = np.maximum(np.exp(np.log(high) - np.abs(np.log(high) - logs)), low)
        return start | dict(zip(free, np.minimum(values, high).tolist(), strict=True))

    first = np.log([start[name] for name in free])
    simplex = np.vstack([first, first - 0.4 * np.eye(len(free))])
    options = {"initial_simplex": simplex, "xatol": 1e-3, "fatol": tie, "maxfev": 300 * len(free)}
    found = minimize(
        lambda logs: min(risk(at(logs)) / risk(start), 1e9),
        first,
        method="Nelder-Mead",
        options=options,
    )
    return at(found.x)
