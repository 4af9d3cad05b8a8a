"""One replicate of several trials that share their data."""

import math
from collections.abc import Collection, Sequence
from functools import cache, partial

import numpy as np

from bagrisk.estimator.ensemble import nested_ensembles
from bagrisk.metrics import MEASURED, METRICS
from bagrisk.model.arrays import Array
from bagrisk.model.members import Member
from bagrisk.model.scenario import Estimator, Scenario
from bagrisk.montecarlo.columns import SharedColumns
from bagrisk.montecarlo.moments import Fit, Moments
from bagrisk.montecarlo.nonlinear import fit_real_responses
from bagrisk.montecarlo.reduced import can_reduce
from bagrisk.montecarlo.sample import Sample, draw_sample
from bagrisk.montecarlo.streams import Streams
from bagrisk.montecarlo.trial import (
    MEMBERS_PER_HALF,
    SharedMembers,
    Trial,
    by_members,
    by_population,
    members_needed,
)


def run_replicate(trials: Sequence[Trial], replicate: int) -> Array:
    """The `MEASURED` metrics, one row per trial, with NaN for one that a trial does not have.

    The trials share their seed and their draws, and their populations a `family_of`.
    """
    streams, groups = Streams(trials[0].seed, replicate), by_population(trials)
    draws = trials[0].draws
    white = [one for one in groups if one.is_white and not can_reduce(one, draws)]
    columns = SharedColumns(white[-1], streams) if white else None
    members = SharedMembers(streams)
    metrics: dict[Trial, list[float]] = {}
    for population, group in groups.items():
        for full_size in {trial.scenario.estimator.needs_columns for trial in group}:
            sample = draw_sample(population, streams, draws, columns, full_size=full_size)
            alike = [t for t in group if t.scenario.estimator.needs_columns == full_size]
            metrics |= _measure_all(sample, alike, members)
    return np.array([metrics[trial] for trial in trials])


def _measure_all(
    sample: Sample, trials: Sequence[Trial], members: SharedMembers
) -> dict[Trial, list[float]]:
    @cache
    def ridge_fit(ridge: float) -> Array:
        all_rows = [Member(np.ones(sample.design.n))]
        return nested_ensembles(sample.design, sample.responses, all_rows, ridge, [1])[1]

    metrics = {}
    for shared, group in by_members(trials).items():
        sizes = {size for trial in group for size in _sizes(trial.scenario.estimator)}
        fitted, means, splits = _fit(sample, shared, sizes, members)
        for trial in group:
            fit = Fit(*_sides(trial.scenario.estimator, means), splits)
            moments = Moments(
                trial.scenario, fitted, fit, partial(ridge_fit, trial.equivalent_ridge)
            )
            metrics[trial] = [_measure(name, moments) for name in MEASURED]
    return metrics


def _fit(
    sample: Sample, scenario: Scenario, sizes: Collection[int], shared: SharedMembers
) -> tuple[Sample, dict[int, Array], bool]:
    """The sample as it was fitted, each ensemble's mean coefficients, and whether those split."""
    members, ridge = shared.first(scenario, max(sizes)), scenario.estimator.ridge
    if scenario.estimator.objective is not None:
        return fit_real_responses(sample, scenario, members, sizes, shared.streams)
    return sample, nested_ensembles(sample.design, sample.responses, members, ridge, sizes), True


def _sizes(estimator: Estimator) -> list[int]:
    """The ensembles whose means the estimator needs."""
    size = members_needed(estimator)
    return [MEMBERS_PER_HALF, size] if estimator.bags == math.inf and size > 1 else [size]


def _sides(estimator: Estimator, means: dict[int, Array]) -> tuple[Array, Array]:
    """One ensemble twice; or, for B = ∞, the means of the first and the second half."""
    *half, whole = (means[size] for size in _sizes(estimator))
    return (half[0], 2 * whole - half[0]) if half else (whole, whole)


def _measure(name: str, moments: Moments) -> float:
    metric = METRICS[name]
    return (
        metric.measure(moments) if metric.measure and metric.applies(moments.scenario) else np.nan
    )
