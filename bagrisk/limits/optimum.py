"""The search for the θ, α, λ and λ₁ at which the risk, or another metric, is least.

The risk can have several valleys, with a spike or a kink at the threshold between them, and is
often flat. So one setting is scanned over its whole range, and its deepest valleys are refined by
Brent's method. Several settings start from the valleys of a coarse grid, and go down by Nelder and
Mead's method, in turn with scans of each. Ties are broken by rule.
"""

import math
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import compress, product
from typing import Any

import numpy as np
import scipy  # its slower parts load on first use
from numpy.polynomial.polynomial import polyfit
from scipy.optimize import minimize, minimize_scalar

from bagrisk.core.arrays import Array
from bagrisk.core.errors import RunError, SettingError
from bagrisk.ensembles.samplings import RatioSampling
from bagrisk.limits.theories import theory_of
from bagrisk.limits.theory import Guarded, Theory
from bagrisk.limits.tunable import TUNABLES, Penalty, Tunable
from bagrisk.scenario import Scenario

Risk = Callable[[Scenario], float]  # infinite where there is no estimator, or no value

START_POINTS = {2: 8, 3: 5, 4: 4}  # on each axis of the coarse grid, by the number of axes
MOST_VALLEYS, MOST_ROUNDS, MOST_STEPS_NEARBY = 3, 4, 12
LEAST_PENALTY, LARGEST_PENALTY = 1e-70, 1e70
COARSE_MARGIN = 1.15  # a valley that a coarse risk puts this much too high is not the deepest
HUGE = 1e100  # in place of an infinite risk, through which no parabola passes


@dataclass(frozen=True)
class Effort:
    """How thoroughly to search for the best settings.

    Attributes
    ----------
    tie : the relative difference within which two risks count as equal.
    fineness : a multiplier on the number of points in the grids.
    """

    tie: float
    fineness: int


USUAL, FOR_SLOW_THEORY, FOR_FORMULA = Effort(1e-11, 2), Effort(1e-7, 1), Effort(1e-11, 6)
FOR_DRAWS = Effort(1e-5, 1)  # a mean over a few draws of random features has no more digits


def tuned(
    scenario: Scenario,
    names: Collection[str],
    value: Risk | None = None,
    *,
    metric: str | None = None,
) -> Scenario:
    """Return the scenario with the settings in `names` chosen to minimise `value`.

    By default `value` is the theory's limit of `metric`, or of the scenario's main metric. The
    search does not ask where the theory holds: an optimum that was bent to stay there would be no
    optimum.
    """
    free, effort = [setting for setting in TUNABLES if setting.name in names], FOR_FORMULA
    coarse = None
    if free and value is None:
        is_main, metric = metric in (None, scenario.main_metric), metric or scenario.main_metric
        theory = theory_of(scenario)
        if not is_main:
            _check_scored(scenario, names, metric)
        value = partial(_limiting_value, metric=metric)
        effort = FOR_SLOW_THEORY if theory.is_slow(scenario) else USUAL
        # A user's sampling need not come nearer to all the rows as θ grows.
        takes_all = theory.all_rows_are_best and isinstance(
            scenario.ensemble.sampling, RatioSampling
        )
        if is_main and {"theta", "ridge"} <= {*names} and takes_all:
            largest = scenario.with_setting("theta", scenario.ensemble.sampling.largest_theta)
            return tuned(largest, {*names} - {"theta"})
        guide = theory.guide(scenario) if isinstance(theory, Guarded) else None
        if isinstance(theory, Guarded) and scenario.population.features:
            coarse, effort = partial(_limiting_value, metric=metric, coarse=True), FOR_DRAWS
        if is_main and {*names} == {"ridge"} and guide:
            guided = partial(_value_by, guide, metric=metric)
            guess = _Search(guided, effort).best(scenario, free)
            nearby = _best_ridge_nearby(guess, value)
            if nearby and not _is_beaten_afar(nearby, coarse or value):
                return nearby
            if value(guess) == value(scenario.with_setting("ridge", math.inf)) == math.inf:
                return guess  # the theory itself has no value to go by
    best = _Search(value, effort, coarse).best(scenario, free) if free and value else scenario
    return replace(best, learner=best.learner.simplified())


def _check_scored(scenario: Scenario, names: Collection[str], metric: str) -> None:
    """Raise `SettingError` if the theory gives no value of `metric` for this scenario.

    A search is to minimise `metric` over the settings in `names`. The theory may still have the
    metric at one end of a setting's range. Without this check the search would pass over every
    other value, and call that end the best.
    """
    theory = theory_of(scenario)
    if not theory.why_undefined(scenario):
        with suppress(RunError):
            limit = theory.limit(scenario)
            if not (limit.refusal or metric in limit.metrics):
                raise unscored(names, metric)


def unscored(names: Collection[str], metric: str) -> SettingError:
    """Return the `SettingError` to raise when a search cannot minimise `metric`.

    The error says that the metric does not exist at most values of the settings being searched,
    whose names are `names`.
    """
    where = f"at most values of {' and '.join(names)}"
    return SettingError("minimize", f"{where}, there is no {metric} for this case")


def _limiting_value(scenario: Scenario, *, metric: str, coarse: bool = False) -> float:
    theory = theory_of(scenario)
    try:
        if theory.why_undefined(scenario):
            return math.inf
        if isinstance(theory, Guarded):
            return theory.rough_value(scenario, metric, coarse=coarse)
        return _value_by(theory, scenario, metric=metric)
    except RunError:  # the equations fail only at the threshold with a tiny penalty: the spike
        return math.inf


def _value_by(theory: Theory[Any], scenario: Scenario, *, metric: str) -> float:
    """Return the theory's limit of `metric` for a search, or infinity if it has none.

    A metric that is withheld raises `SettingError`, since a search must not pass over it.
    """
    limit = theory.limit(scenario)
    if metric in limit.withheld:
        raise SettingError("minimize", limit.withheld[metric].problem)
    return limit.metrics.get(metric, math.inf)


def _is_beaten_afar(valley: Scenario, value: Risk) -> bool:
    """Return whether a far larger or smaller ridge has a lower value than this local minimum."""
    others = (valley.value("ridge") * factor for factor in (0.01, 100, math.inf))
    return any(value(valley.with_setting("ridge", ridge)) < value(valley) for ridge in others)


def _best_ridge_nearby(guess: Scenario, value: Risk) -> Scenario | None:
    """Return `guess` with its ridge moved to the nearest local minimum of `value`.

    The search walks downhill in log λ, and refines the minimum by parabolas. Return None if the
    guess is 0 or infinite, or no finite minimum is found within `MOST_STEPS_NEARBY` steps.
    """
    if not 0 < (ridge := guess.value("ridge")) < math.inf:
        return None

    @cache
    def height(log: float) -> float:
        return min(value(guess.with_setting("ridge", ridge * math.exp(log))), HUGE)

    centre = 0.0
    for _ in range(MOST_STEPS_NEARBY):
        lowest = min(centre, centre + 0.5, centre - 0.5, key=height)
        if lowest == centre:
            break
        centre = lowest
    else:
        return None
    if height(centre) == HUGE:
        return None
    # Two parabolas, each through the lowest point so far and its neighbours at that distance.
    for step in (0.5, 0.1):
        below, middle, above = (height(centre + offset) for offset in (-step, 0, step))
        if (curvature := below - 2 * middle + above) > 0:
            centre = min(centre, centre + step * (below - above) / (2 * curvature), key=height)
    return guess.with_setting("ridge", ridge * math.exp(centre))


class _Search:
    """A search for the settings at which `risk` is least. It caches every value of the risk.

    `coarse`, if given, is a quicker and less accurate risk, which is used to find the valleys.
    """

    def __init__(self, risk: Risk, effort: Effort, coarse: Risk | None = None) -> None:
        self.risk, self.tie, self.fineness = cache(risk), effort.tie, effort.fineness
        self.coarse = cache(coarse) if coarse else self.risk

    def best(self, scenario: Scenario, free: list[Tunable]) -> Scenario:
        """Return the scenario with the `free` settings at the least risk that is found."""
        if len(free) == 1:
            return self._scanned(scenario, free[0])
        bottoms = [self._downhill(start, free) for start in self._starts(scenario, free)]
        best = self._descended(min(bottoms, key=self.risk), free)
        # Each setting is tried at the end that a tie goes to, with the others free to follow.
        for setting in list(free):
            others = [other for other in free if other is not setting]
            at_end = self._descended(best.with_setting(setting.name, setting.ends(best)[0]), others)
            if self.risk(at_end) <= self.risk(best) * (1 + 10 * self.tie):
                best, free = at_end, others
        return best

    def _starts(self, scenario: Scenario, free: Sequence[Tunable]) -> list[Scenario]:
        """Return starting points for a search: scenarios at the lowest local minima of the risk.

        The minima are those on a coarse grid over the `free` settings.
        """
        count, points = START_POINTS[len(free)], []
        for places in product(range(count), repeat=len(free)):
            point = scenario
            for setting, place in zip(free, places, strict=True):
                point = point.with_setting(setting.name, float(setting.starts(point, count)[place]))
            points.append(point)
        risks = np.reshape([self.risk(point) for point in points], [count] * len(free))
        lowest_near = scipy.ndimage.minimum_filter(np.minimum(risks, HUGE), 3, mode="nearest")
        is_valley = (risks <= lowest_near).ravel()
        valleys = {self.risk(points[i]): points[i] for i in np.flatnonzero(is_valley)}
        return [valleys[risk] for risk in sorted(valleys)[:MOST_VALLEYS]] or [scenario]

    def _descended(self, point: Scenario, free: Sequence[Tunable]) -> Scenario:
        """Return the scenario `point` with its `free` settings moved to lower the risk.

        Each round searches the whole range of one setting at a time, and then moves all of them
        downhill together. The rounds stop when the former gains nothing, or at `MOST_ROUNDS`.
        """
        for _ in range(MOST_ROUNDS):
            before = self.risk(point)
            for setting in reversed(free):
                point = self._scanned(point, setting)
            if len(free) < 2 or not self.risk(point) < before * (1 - 10 * self.tie):
                break
            point = self._downhill(point, free)
        return point

    def _downhill(self, start: Scenario, settings: Sequence[Tunable]) -> Scenario:
        """Return the scenario `start` with its `settings` moved to a local minimum of the risk.

        This is Nelder and Mead's method on their logarithms. A setting that is 0 or infinite stays
        as it is.
        """
        free = [setting for setting in settings if 0 < start.value(setting.name) < math.inf]
        if len(free) < 2 or not 0 < self.risk(start) < math.inf:
            return start
        ranges = np.sort([setting.ends(start) for setting in free])
        low, high = np.clip(ranges, LEAST_PENALTY, LARGEST_PENALTY).T

        def at(logs: Array) -> Scenario:
            # A simplex that is clipped to an end collapses there, so it is reflected instead.
            values = np.clip(np.exp(np.minimum(logs, 2 * np.log(high) - logs)), low, high)
            point = start
            for setting, value in zip(free, values.tolist(), strict=True):
                point = point.with_setting(setting.name, value)
            return point

        first = np.log([start.value(setting.name) for setting in free])
        options = {
            "initial_simplex": np.vstack([first, first - 0.4 * np.eye(len(free))]),
            "fatol": self.tie,
            "xatol": math.inf,  # along a flat valley the settings never settle
            "maxfev": 150 * self.fineness * len(free),
        }
        found = minimize(
            lambda logs: min(self.risk(at(logs)) / self.risk(start), HUGE),
            first,
            method="Nelder-Mead",
            options=options,
        )
        return min(start, at(found.x), key=self.risk)

    def _scanned(self, point: Scenario, setting: Tunable) -> Scenario:
        """Return `point` with one `setting` at the least risk over its whole range.

        A tie goes to an end of the range, or else to the largest value.
        """

        def risk(value: float) -> float:
            return self.risk(point.with_setting(setting.name, value))

        def coarse(value: float) -> float:
            return self.coarse(point.with_setting(setting.name, value))

        ends = setting.ends(point)
        grid = sorted(setting.grid(point, self.fineness).tolist())
        if isinstance(setting, Penalty):
            grid = self._extended(risk, grid)
        else:
            # Two values that differ only by rounding would cut a valley in half.
            grid = sorted({float(f"{value:.10g}") for value in (*grid, *ends)})
        heights = [coarse(value) for value in grid]
        lowest = min(range(len(grid)), key=lambda place: (heights[place], -place))
        candidates = {grid[_nearest_valley(risk, grid, lowest)], *ends, point.value(setting.name)}
        valleys = self._valleys(heights)
        if self.coarse is not self.risk and len(valleys) > 1:
            depths = [min(heights[k], coarse(self._bottom(coarse, grid, k))) for k in valleys]
            valleys = list(compress(valleys, np.less_equal(depths, COARSE_MARGIN * min(depths))))
        for place in {_nearest_valley(risk, grid, place) for place in valleys}:
            candidates |= {grid[place], self._bottom(risk, grid, place)}
        least = min(candidates, key=lambda value: (risk(value), -value))
        tying = [end for end in ends if risk(end) <= risk(least) * (1 + self.tie)]
        return point.with_setting(setting.name, tying[0] if tying else least)

    def _extended(self, risk: Callable[[float], float], grid: list[float]) -> list[float]:
        """Return `grid`, a list of penalties to try, with more added beyond its ends.

        Each end is extended by factors of 10 for as long as the function `risk` keeps falling.
        """
        while grid[0] > LEAST_PENALTY and risk(grid[0]) < risk(grid[1]) * (1 - self.tie):
            if risk(0.0) <= risk(grid[0]) <= risk(0.0) * (1 + 100 * self.tie):
                break
            grid = [grid[0] / 10, *grid]
        while grid[-1] < LARGEST_PENALTY and risk(grid[-1]) < risk(grid[-2]) * (1 - self.tie):
            grid = [*grid, grid[-1] * 10]
        return grid

    def _valleys(self, risks: list[float]) -> list[int]:
        """Return the indices of the deepest local minima of `risks`, ignoring level stretches."""
        places = []
        for place, risk in enumerate(risks):
            around = risks[max(place - 1, 0) : place + 2]
            if risk == min(around) and max(around) > risk * (1 + self.tie):
                places.append(place)
        return sorted(places, key=risks.__getitem__)[:MOST_VALLEYS]

    def _bottom(self, risk: Callable[[float], float], grid: list[float], place: int) -> float:
        """Refine a minimum found on a grid: return the setting's value at which `risk` is least.

        `risk` is a function of one setting, and `grid[place]` is a local minimum among that
        setting's `grid` of values. The search stays between the two neighbouring grid values.
        """

        def height(log: float) -> float:
            return min(risk(math.exp(log)), HUGE)

        low, high = math.log(grid[max(place - 1, 0)]), math.log(grid[min(place + 1, len(grid) - 1)])
        step = (high - low) * math.sqrt(self.tie)
        if place in (0, len(grid) - 1):
            inwards = low + 10 * step if place == 0 else high - 10 * step
            if height(inwards) >= risk(grid[place]):
                return grid[place]
        found = minimize_scalar(height, bounds=(low, high), options={"xatol": step})
        if self.fineness == 1:
            return math.exp(found.x)
        return math.exp(_polished(height, found.x, min(0.25, found.x - low, high - found.x)))


def _nearest_valley(risk: Callable[[float], float], grid: list[float], place: int) -> int:
    """Return the index of the local minimum of `risk` on the `grid` that is downhill of `place`."""
    while True:
        around = (other for other in (place, place - 1, place + 1) if 0 <= other < len(grid))
        lowest = min(around, key=lambda other: risk(grid[other]))
        if lowest == place:
            return place
        place = lowest


def _polished(height: Callable[[float], float], bottom: float, reach: float) -> float:
    """Return a more accurate minimiser of `height` near `bottom`, from a polynomial fit.

    Comparing heights finds half the digits at best. The slope of a polynomial that is fitted
    within `reach` of `bottom` finds more. If it does not help, `bottom` is returned.
    """
    offsets, level = np.linspace(-0.99, 0.99, 17), height(bottom)
    fit = polyfit(offsets, [height(bottom + reach * offset) - level for offset in offsets], 8)
    if abs(fit[1]) < fit[2]:
        polished = bottom - reach * fit[1] / (2 * fit[2])
        if height(polished) <= level * (1 + 1e-14):
            return polished
    return bottom
