"""Choosing the settings that are `best` by simulation, for a table where the theory does not hold.

The choice uses separate replicates. Made on the reported ones, it would flatter the result.
Each setting is scanned on a coarse grid, and then on a fine one around the least mean.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bagrisk.core.arrays import Array
from bagrisk.execution.runner import Runner
from bagrisk.metrics import MEASURED
from bagrisk.montecarlo.trial import Trial
from bagrisk.scenario import Scenario
from bagrisk.study.case import Case

SEARCH_SEEDS = 6 * 10**15  # beyond any seed, and beyond those of the refinements
LEAST_REPS, MOST_REPS = 30, 100
SHARES, FINER = 8, 4  # points in the coarse grid of a share; fine steps in a coarse one


def choose_best(cases: Sequence[Case], runner: Runner) -> None:
    """Tune by simulation the `best` settings of each case that `awaits_choice`, in place.

    Each case takes the values that gave the least mean of the metric that it minimises.
    """
    searches = [_Search(case) for case in cases if case.awaits_choice]
    for step in range(max((len(search.steps) for search in searches), default=0)):
        due = {search: search.trials(step) for search in searches if step < len(search.steps)}
        request = {trial: search.reps for search, own in due.items() for trial in own.values()}
        values = runner.replicates(request, stage=f"Choosing best, round {step + 1}")
        for search, own in due.items():
            search.move_to_least(step, {value: values[trial] for value, trial in own.items()})
    for search in searches:
        search.case.adopt_choice(search.best)


def first_request(cases: Sequence[Case]) -> dict[Trial, int]:
    """Return the number of replicates, by trial, with which tuning by simulation would start.

    Some cases tune their `best` settings by a simulated grid search. The result covers the first
    grid of each such case, and serves to estimate the cost of a run.
    """
    searches = [_Search(case) for case in cases if case.awaits_choice]
    return {trial: search.reps for search in searches for trial in search.trials(0).values()}


class _Search:
    """The grid search, by simulation, for one case's settings that are `best`.

    Each of `steps` is the name of a setting to scan, and whether that scan uses the fine grid.
    `best` is the scenario with the best values found so far.
    """

    def __init__(self, case: Case) -> None:
        trial = case.simulation.trial
        self.case, self.best = case, trial.scenario
        self.metric = case.settings["minimize"] or case.main_metric
        self.reps = min(max(case.settings["reps"], LEAST_REPS), MOST_REPS)
        self.steps = [(name, False) for name in case.tuned] * min(len(case.tuned), 2)
        self.steps += [(name, True) for name in case.tuned]
        own = [metric for metric in trial.further if str(metric) == self.metric]
        further = () if self.metric in MEASURED else tuple(own or [self.metric])
        self._trial = replace(trial, seed=SEARCH_SEEDS + trial.seed, further=further)

    def trials(self, step: int) -> dict[float, Trial]:
        """Return a trial to simulate for each value on one grid of a grid search, keyed by value.

        The search tunes one setting, such as `ridge`, in each step, and `step` is the step's index.
        The values are in order of preference: of two with the same mean, the earlier is chosen.
        """
        name, is_fine = self.steps[step]
        values = _coarse_grid(self.best, name)
        if is_fine:
            values = _fine_grid(values, self.best.value(name))
        scenarios = {value: self.best.with_setting(name, value) for value in values}
        return {
            value: replace(self._trial, scenario=replace(each, learner=each.learner.simplified()))
            for value, each in scenarios.items()
        }

    def move_to_least(self, step: int, replicates: dict[float, Array]) -> None:
        """Finish one step of a grid search, by keeping the value with the least simulated error.

        Step number `step` tunes one setting, such as `ridge`. `replicates` maps each value that was
        tried to its simulated metrics. The winner is stored in the scenario `self.best`.
        """
        column = self._trial.columns.index(self.metric)
        means = np.array([rows[: self.reps, column].mean() for rows in replicates.values()])
        least = int(np.where(means >= 0, means, np.inf).argmin())  # a failed trial has NaN
        self.best = self.best.with_setting(self.steps[step][0], list(replicates)[least])


def _coarse_grid(scenario: Scenario, name: str) -> list[float]:
    """Return log-spaced values for the first pass of a grid search over the setting `name`.

    The first value, which wins a tie, is the largest share of rows or columns, or no penalty.
    """
    population = scenario.population
    if name == "theta":
        largest = scenario.ensemble.sampling.largest_theta
        return np.geomspace(largest, min(3 / population.n, 0.9), SHARES).tolist()
    if name == "column_share":
        return np.geomspace(1, min(1 / population.fitted_columns, 0.9), SHARES).tolist()
    least, total = population.variance_range
    low, high = 1e-6 * least, 100 * total
    if name == "lasso":  # it is held against a column's covariance with y
        size = math.sqrt(population.d * population.response_variance)
        low, high = 1e-4 * size * math.sqrt(least), size * math.sqrt(total)
    decades = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    return [0.0, *(10.0**decade for decade in decades), math.inf]


def _fine_grid(coarse: list[float], best: float) -> list[float]:
    """Return the values for the second, finer pass of a grid search over one setting.

    `best` won the first pass, over the values `coarse`. The result is `best`, and values on a log
    scale between it and its neighbours in `coarse`.
    """
    inner = sorted(value for value in coarse if 0 < value < math.inf)
    if best not in inner:
        return [best]
    place = inner.index(best)
    neighbours = inner[max(place - 1, 0) : place] + inner[place + 1 : place + 2]
    between = (np.geomspace(best, other, FINER + 1)[1:-1] for other in neighbours)
    return [best, *(float(f"{value:.3g}") for values in between for value in values)]
