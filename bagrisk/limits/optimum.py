"""The θ, λ and α of least limiting risk.

The risk can have several valleys, with a spike or a kink at the threshold between them, and is
often flat. So each search scans a grid, refines every valley in it, and breaks ties by rule.
"""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import cache

import numpy as np
from numpy.polynomial.polynomial import polyfit
from scipy.optimize import minimize_scalar

from bagrisk.limits.search import LEAST_RATIO, search
from bagrisk.limits.theory import limit_of, theory_of
from bagrisk.model.scenario import Scenario

LEAST_THETA = LEAST_SHARE = LEAST_RATIO
TIE = 1e-11  # relative; the limits are a little more accurate than this


def tuned(scenario: Scenario, names: Collection[str]) -> Scenario:
    """The scenario with those of `theta`, `ridge`, `lasso` and `column_share` at their best."""
    if names and (accuracy := theory_of(scenario).accuracy):
        return search(scenario, names, accuracy)
    if "column_share" in names:
        return with_best_column_share(scenario, lambda one: tuned(one, {*names} - {"column_share"}))
    if "theta" in names:
        return with_best_theta(scenario, best_ridge="ridge" in names)
    return with_best_ridge(scenario) if "ridge" in names else scenario


def with_best_column_share(scenario: Scenario, tune: Callable[[Scenario], Scenario]) -> Scenario:
    """The scenario at its best α, with the rest set by `tune` at each. Ties go to the largest α."""

    @cache
    def at(share: float) -> Scenario:
        return tune(replace(scenario, estimator=replace(scenario.estimator, column_share=share)))

    grid = {*np.geomspace(LEAST_SHARE, 0.05, 6), *np.linspace(0.1, 0.9, 9), 0.95, 0.99, 1.0}
    # Where nothing else is tuned there is a spike, with a valley on each side of it.
    untuned = replace(scenario, estimator=replace(scenario.estimator, column_share=0.5))
    if at(0.5) == untuned:
        threshold = 0.5 * scenario.estimator.theta / theory_of(untuned).threshold_theta(untuned)
        offsets = np.geomspace(1e-6, 0.3, 8)
        grid |= {*threshold * np.r_[1 - offsets, 1, 1 + offsets]}
    shares = sorted(float(share) for share in grid if LEAST_SHARE <= share <= 1)
    return at(_least(lambda share: limit_of(at(share)).metrics["risk"], shares, preferred=[1.0]))


def with_best_ridge(scenario: Scenario) -> Scenario:
    """The scenario at its best λ, from 0 to ∞. Ties go to 0, then to ∞."""

    def at(ridge: float) -> Scenario:
        return replace(scenario, estimator=replace(scenario.estimator, ridge=ridge))

    @cache
    def risk(ridge: float) -> float:
        return limit_of(at(ridge)).metrics["risk"]

    # The scale of λ is that of the features, so walk outwards until the risk is that of the end.
    grid = [1.0]
    for factor, end in ((0.25, 0.0), (4.0, math.inf)):
        ridge = 1.0
        while 1e-60 < ridge < 1e60 and (ridge == 1 or not _settled(risk, ridge, factor, end)):
            ridge *= factor
            grid.append(ridge)
    return at(_least(risk, sorted(grid), preferred=[0.0, math.inf]))


def with_best_theta(scenario: Scenario, *, best_ridge: bool = False) -> Scenario:
    """The scenario at its best θ, with λ tuned at each if asked. Ties go to the largest θ."""
    sampling = scenario.estimator.sampling

    @cache
    def at(theta: float) -> Scenario:
        estimator = replace(scenario.estimator, sampling=sampling.with_theta(theta))
        changed = replace(scenario, estimator=estimator)
        return with_best_ridge(changed) if best_ridge else changed

    largest = sampling.largest_theta
    if best_ridge and theory_of(scenario).largest_theta_is_best(scenario):
        return at(largest)
    grid = {*np.geomspace(LEAST_THETA, 0.05, 12), *np.linspace(0.1, 0.95, 18), largest}
    if not best_ridge:  # a tuned penalty leaves no spike
        offsets = np.geomspace(1e-7, 0.5, 16)
        threshold = theory_of(scenario).threshold_theta(scenario)
        grid |= {*threshold * np.r_[1 - offsets, 1, 1 + offsets]}
        grid |= {*(1 - offsets)}
    thetas = sorted(float(theta) for theta in grid if LEAST_THETA <= theta <= largest)
    return at(_least(lambda t: limit_of(at(t)).metrics["risk"], thetas, preferred=[largest]))


def _settled(risk: Callable[[float], float], ridge: float, factor: float, end: float) -> bool:
    if risk(end) == math.inf:  # at the threshold the risk only grows from here
        return risk(ridge) > 1e3 * min(risk(1.0), risk(math.inf))
    size = risk(end) or 1e-6 * risk(math.inf)
    return all(abs(risk(r) - risk(end)) <= 1e-9 * size for r in (ridge, ridge / factor))


def _least(risk: Callable[[float], float], grid: Sequence[float], preferred: list[float]) -> float:
    """The global minimiser. Among ties: the first of `preferred`, or else the largest."""
    values = [risk(point) for point in grid]
    found = dict(zip(grid, values, strict=True))
    for i, value in enumerate(values):
        left, right = max(i - 1, 0), min(i + 1, len(grid) - 1)
        sides = values[left], values[right]
        if value <= min(sides) and max(sides) > value * (1 + TIE):
            point = _refine(risk, grid[left], grid[right])
            if risk(point) < value:
                del found[grid[i]]
                found[point] = risk(point)
    found |= {point: risk(point) for point in preferred}
    ties = [point for point, value in found.items() if value <= min(found.values()) * (1 + TIE)]
    return next((point for point in preferred if point in ties), max(ties))


def _refine(risk: Callable[[float], float], low: float, high: float) -> float:
    """The bottom of the one valley between `low` and `high`."""

    def height(u: float) -> float:
        return min(risk(math.exp(u)), 1e100)  # parabolas cannot pass through infinity

    ends = math.log(low), math.log(high)
    bottom = minimize_scalar(height, bounds=ends, method="bounded", options={"xatol": 1e-10}).x
    # Comparing heights finds half the digits at best. The slope of a wide fit finds more.
    reach, level = min(0.25, bottom - ends[0], ends[1] - bottom), height(bottom)
    offsets = np.linspace(-0.99, 0.99, 17)
    fit = polyfit(offsets, [height(bottom + reach * offset) - level for offset in offsets], 8)
    if abs(fit[1]) < fit[2]:
        polished = bottom - reach * fit[1] / (2 * fit[2])
        bottom = polished if height(polished) <= level * (1 + 1e-14) else bottom
    return math.exp(bottom)
