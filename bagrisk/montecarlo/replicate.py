"""One replicate of several trials that share their data."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, partial
from itertools import islice
from pkgutil import resolve_name

import numpy as np

from bagrisk.core.arrays import Array
from bagrisk.core.streams import Streams
from bagrisk.ensembles.bag import Bag
from bagrisk.ensembles.samplings import Sampling
from bagrisk.learners.predictor import Linear
from bagrisk.learners.ridge.learner import Ridge
from bagrisk.metrics import MEASURED, METRICS
from bagrisk.montecarlo.fitting import Fit, added, fit_ensembles, predictions_of
from bagrisk.montecarlo.measurement import ExactMeasurement, Measurement
from bagrisk.montecarlo.trial import Trial, by_members, by_sample
from bagrisk.populations.sample import Sample
from bagrisk.scenario import Scenario

MOST_KEPT_WEIGHTS = 100_000


def run_replicate(trials: Sequence[Trial], replicate: int) -> Array:
    """The `MEASURED` metrics, one row per trial, with NaN for one that a trial does not have.

    The trials share their seed, and their populations a `family`.
    """
    streams, groups = Streams(trials[0].seed, replicate), by_sample(trials)
    samples = trials[0].scenario.population.draw_each(list(groups), streams)
    bags, metrics = _SharedBags(streams), {}
    for sample, group in zip(samples, groups.values(), strict=True):
        ridge_fit = cache(partial(_ridge_fit, sample))
        for alike in by_members(group):
            scenario, sizes = alike[0].shared, {size for trial in alike for size in _sizes(trial)}
            drawn = bags.first(scenario, max(sizes))
            means, support = fit_ensembles(scenario, sample, drawn, sizes, streams.named("solver"))
            for trial in alike:
                metrics[trial] = _measure(trial, sample, means, support, ridge_fit)
    return np.array([metrics[trial] for trial in trials])


class _SharedBags:
    """The first bags of one replicate, whose rows are drawn once for all the cases of a sweep."""

    def __init__(self, streams: Streams) -> None:
        self.streams = streams
        self._drawn: dict[tuple[Sampling, int], list[Bag]] = {}

    def first(self, scenario: Scenario, count: int) -> Iterable[Bag]:
        ensemble, n = scenario.ensemble, scenario.population.n
        bags: Iterable[Bag] = islice(ensemble.draw_rows(self.streams, n), count)
        if not ensemble.sampling.mixes_rows and count * n <= MOST_KEPT_WEIGHTS:
            if len(self._drawn.get((ensemble.sampling, n), ())) < count:
                self._drawn[ensemble.sampling, n] = list(bags)
            bags = self._drawn[ensemble.sampling, n][:count]
        return ensemble.with_columns(bags, self.streams, scenario.population.fitted_columns)


def _ridge_fit(sample: Sample, ridge: float) -> Linear:
    all_rows = Bag(np.ones(sample.design.n))
    return Ridge(ridge).fit_ensembles(sample.design, sample.responses, [all_rows], [1])[1]


def _sizes(trial: Trial) -> list[int]:
    """The ensembles whose means the trial needs."""
    return [trial.members] if trial.fits_all_members else [trial.members // 2, trial.members]


def _sides(trial: Trial, means: Mapping[int, Fit], sample: Sample) -> tuple[Fit, Fit]:
    """Two sides whose product has the mean of the ensemble's own, in any quadratic form.

    Let k members have the mean A, and let D be half the difference of their two halves. A·A has a
    share 1/k of a member's variance, and so has D·D. An ensemble of B has 1/B of it, and so the
    sides are A ± D √(1 − k/B). For B = ∞ they are the two halves.
    """
    whole = means[trial.members]
    if trial.fits_all_members:
        return whole, whole
    spread = added(means[trial.members // 2], whole * -1, sample)
    spread *= math.sqrt(1 - trial.members / trial.scenario.ensemble.bags)
    return added(whole, spread, sample), added(whole, spread * -1, sample)


def _measure(
    trial: Trial,
    sample: Sample,
    means: Mapping[int, Fit],
    support: float,
    ridge_fit: Callable[[float], Linear],
) -> list[float]:
    scenario, (left, right) = trial.scenario, _sides(trial, means, sample)
    kind: type[Measurement] = ExactMeasurement
    if not isinstance(left, Linear) or sample.moments is None:
        kind, is_whole, left = Measurement, left is right, predictions_of(left, sample)
        right = left if is_whole else predictions_of(right, sample)
    ridge = None if trial.equivalent_ridge is None else partial(ridge_fit, trial.equivalent_ridge)
    responses = scenario.population.responses(trial.request)
    measurement = kind(scenario, sample, responses, (left, right), support, ridge)
    return [_value(name, measurement) for name in MEASURED]


def _value(name: str, measurement: Measurement) -> float:
    metric = METRICS[name]
    if not metric.applies(measurement.scenario):
        return math.nan
    if metric.measure:
        return resolve_name(metric.measure)(measurement)
    return getattr(measurement, name)
