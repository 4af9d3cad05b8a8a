"""One replicate of several trials that share their data."""

import math
from collections.abc import Collection, Iterable, Sequence
from functools import cache, partial

import numpy as np

from bagrisk.core.arrays import Array
from bagrisk.core.streams import Streams
from bagrisk.ensembles.bag import Member
from bagrisk.learners.ridge.ensemble import nested_ensembles
from bagrisk.metrics import MEASURED, METRICS
from bagrisk.montecarlo.moments import Ensembles, Fit, Moments
from bagrisk.montecarlo.nonlinear import fit_real_responses
from bagrisk.montecarlo.own_features import fit_own_features
from bagrisk.montecarlo.trial import (
    SharedMembers,
    Trial,
    by_members,
    by_population,
)
from bagrisk.populations.sample import Sample, draw_sample, is_reduced, size_needed
from bagrisk.populations.shared_columns import SharedColumns
from bagrisk.scenario import Scenario


def run_replicate(trials: Sequence[Trial], replicate: int) -> Array:
    """The `MEASURED` metrics, one row per trial, with NaN for one that a trial does not have.

    The trials share their seed and their draws, and their populations a `family_of`.
    """
    streams, groups = Streams(trials[0].seed, replicate), by_population(trials)
    draws = trials[0].draws
    # The widest draw that is made column by column serves the narrower ones.
    white = [
        t.scenario.population
        for t in trials
        if t.scenario.population.is_white
        and not is_reduced(t.scenario.population, draws, size_needed(t.scenario))
    ]
    columns = SharedColumns(max(white, key=lambda one: one.d), streams) if white else None
    members = SharedMembers(streams)
    metrics: dict[Trial, list[float]] = {}
    for population, group in groups.items():
        for size, exact in {(size_needed(trial.scenario), trial.exact) for trial in group}:
            sample = draw_sample(population, streams, draws, columns, size=size, exact=exact)
            alike = [t for t in group if (size_needed(t.scenario), t.exact) == (size, exact)]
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
        sizes = {size for trial in group for size in _sizes(trial)}
        ensembles = _fit(sample, shared, sizes, members)
        for trial in group:
            fit = Fit(*_sides(trial, ensembles.means), ensembles.splits, ensembles.support)
            ridge = (
                None
                if trial.equivalent_ridge is None
                else partial(ridge_fit, trial.equivalent_ridge)
            )
            moments = Moments(trial.scenario, ensembles.sample, fit, ridge)
            metrics[trial] = [_measure(name, moments) for name in MEASURED]
    return metrics


def _fit(
    sample: Sample, scenario: Scenario, sizes: Collection[int], shared: SharedMembers
) -> Ensembles:
    members, estimator = shared.first(scenario, max(sizes)), scenario.estimator
    rng = None if scenario.is_linear_fit else shared.streams.named("solver")

    def fit(sample: Sample, members: Iterable[Member], sizes: Collection[int]) -> Ensembles:
        if rng is not None:
            return fit_real_responses(sample, scenario, members, sizes, rng)
        design, responses = sample.design, sample.responses
        if estimator.subsamples_columns and sample.basis is not None:
            means = nested_ensembles(sample.real_design, responses, members, estimator.ridge, sizes)
            return Ensembles(sample, {size: sample.basis.T @ mean for size, mean in means.items()})
        return Ensembles(
            sample, nested_ensembles(design, responses, members, estimator.ridge, sizes)
        )

    if scenario.population.draws_features_anew:
        return fit_own_features(sample, members, sizes, lambda own, member: fit(own, [member], [1]))
    return fit(sample, members, sizes)


def _sizes(trial: Trial) -> list[int]:
    """The ensembles whose means the trial needs."""
    return [trial.members] if trial.fits_all_members else [trial.members // 2, trial.members]


def _sides(trial: Trial, means: dict[int, Array]) -> tuple[Array, Array]:
    """Two sides whose product has the mean of the ensemble's own, in any quadratic form.

    Let k members have the mean A, and let D be half the difference of their two halves. A·A has a
    share 1/k of a member's variance, and so has D·D. An ensemble of B has 1/B of it, and so the
    sides are A ± D √(1 − k/B). For B = ∞ they are the two halves.
    """
    whole = means[trial.members]
    if trial.fits_all_members:
        return whole, whole
    spread = means[trial.members // 2] - whole
    spread *= math.sqrt(1 - trial.members / trial.scenario.estimator.bags)
    return whole + spread, whole - spread


def _measure(name: str, moments: Moments) -> float:
    metric = METRICS[name]
    return (
        metric.measure(moments) if metric.measure and metric.applies(moments.scenario) else np.nan
    )
