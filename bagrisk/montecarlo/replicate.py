"""One replicate of several trials that share their data."""

import math
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property, partial
from itertools import islice, zip_longest
from pkgutil import resolve_name
from typing import Any

import numpy as np

from bagrisk.core.arrays import Array
from bagrisk.core.errors import in_case
from bagrisk.core.streams import Streams
from bagrisk.ensembles.bag import Bag
from bagrisk.ensembles.samplings import Sampling
from bagrisk.learners.predictor import LeftOut, Linear
from bagrisk.learners.ridge.learner import Ridge
from bagrisk.learners.ridge.path import RidgePath
from bagrisk.metrics import MEASURED, METRICS
from bagrisk.montecarlo.cost import MOST_KEPT_SKETCHINGS, numbers_kept
from bagrisk.montecarlo.fitting import added, fit_ensembles, left_out_ensembles, predictions_of
from bagrisk.montecarlo.measurement import ExactMeasurement, Measurement
from bagrisk.montecarlo.own_metrics import FittedEnsemble
from bagrisk.montecarlo.path_measurement import all_at_once, one_of
from bagrisk.montecarlo.sources import measure_sources
from bagrisk.montecarlo.trial import Trial, by_members, by_sample
from bagrisk.populations.population import Population
from bagrisk.populations.sample import Sample
from bagrisk.scenario import Scenario


def run_replicate(trials: Sequence[Trial], replicate: int) -> Array:
    """Draw, fit and measure replicate number `replicate`; return a row of metrics for each trial.

    A trial is one problem to simulate. Its row follows its `columns`, with NaN for a metric that it
    does not have. The trials must have the same seed and number of metrics, and populations that
    can share one draw of the data (an equal `family`).
    """
    streams, groups = Streams(trials[0].seed, replicate), by_sample(trials)
    samples = trials[0].scenario.population.draw_each(list(groups), streams)
    if len(groups) > 1:
        samples = _sharing_designs(samples, [population for population, _ in groups])
    bags, metrics = _SharedBags(streams), dict[Trial, list[float]]()
    for group in groups.values():
        with in_case(group[0].name):
            sample = next(samples)
        ridge_fit = cache(partial(_ridge_fit, sample))
        for alike in by_members(group):
            with in_case(alike[0].name):
                fits = _Fits(alike, sample, bags, ridge_fit)
                metrics |= {trial: fits.measure(trial) for trial in alike}
    return np.array([metrics[trial] for trial in trials])


def _sharing_designs(samples: Iterator[Sample], populations: list[Population]) -> Iterator[Sample]:
    """Yield the `samples` of the `populations`, with one `Design` for neighbours of the same X.

    A sweep over the signal, the noise or the test rows then factorises each member only once.
    """
    keys, kept = [population.design_key for population in populations], None
    for key, next_key in zip_longest(keys, keys[1:]):
        sample = next(samples)
        if kept is not None and kept.is_same(sample.design):
            sample = replace(sample, design=kept)
        kept = sample.design if key == next_key else None
        if kept is not None:
            kept.keep_factors()
        yield sample


class _SharedBags:
    """The bags of one replicate, cached so that the cases of a sweep draw their rows only once."""

    def __init__(self, streams: Streams) -> None:
        self.streams = streams
        self._drawn: dict[tuple[Sampling, int], list[Bag]] = {}

    def first(self, scenario: Scenario, count: int) -> Iterable[Bag]:
        """Return the replicate's first `count` bags for the scenario's ensemble."""
        ensemble, n = scenario.ensemble, scenario.population.n
        bags: Iterable[Bag] = islice(ensemble.draw_rows(self.streams, n), count)
        if numbers_kept(scenario, count):
            if len(self._drawn.get((ensemble.sampling, n), ())) < count:
                self._make_room(ensemble.sampling)
                self._drawn[ensemble.sampling, n] = list(bags)
            bags = self._drawn[ensemble.sampling, n][:count]
        return ensemble.with_columns(bags, self.streams, scenario.population.fitted_columns)

    def _make_room(self, sampling: Sampling) -> None:
        """Free memory in a replicate's cache of bags, before bags are drawn by a new `sampling`.

        Dense sketch matrices are large, so only those of a few samplings are kept. If `sampling`
        draws such matrices and the cache is full, the most recently added ones are dropped.
        """
        dense = [key for key in self._drawn if key[0].mixes_rows]
        if sampling.mixes_rows and len(dense) >= MOST_KEPT_SKETCHINGS:
            del self._drawn[dense[-1]]


def _ridge_fit(sample: Sample, ridge: float | tuple[float, ...]) -> Linear:
    learner = RidgePath(ridges=ridge) if isinstance(ridge, tuple) else Ridge(ridge)
    return learner.fit_bag(sample.design, sample.responses, Bag(np.ones(sample.design.n)))


def _sizes(trial: Trial) -> list[int]:
    """Return the numbers of members whose mean fits are needed to measure a trial's metrics.

    A replicate fits k members. The result is [k] if those are the whole ensemble. Otherwise it is
    [k/2, k], since comparing two halves removes the bias from fitting only some members.
    """
    return [trial.members] if trial.fits_all_members else [trial.members // 2, trial.members]


class _Fits:
    """One replicate's fitted ensembles, shared by the trials whose members are the same fits."""

    def __init__(
        self,
        trials: Sequence[Trial],
        sample: Sample,
        bags: _SharedBags,
        ridge_fit: Callable[[Any], Linear],
    ) -> None:
        self.sample, self.bags, self.ridge_fit = sample, bags, ridge_fit
        self.scenario = trials[0].shared
        self.sizes = {size for trial in trials for size in _sizes(trial)}
        drawn, rng = bags.first(self.scenario, max(self.sizes)), bags.streams.named("solver")
        self.means, self.support = fit_ensembles(self.scenario, sample, drawn, self.sizes, rng)

    def measure(self, trial: Trial) -> list[float]:
        """Return the trial's metrics in this replicate, in the order of its `columns`."""
        measurement, values = self._measurement(trial), []
        if trial.scenario.learner.fits > 1:
            return _along_path(measurement, [*MEASURED, *map(str, trial.further)])
        for metric in (*MEASURED, *trial.further):
            if isinstance(metric, str):
                applies = metric in trial.built_in_metrics
                values.append(_value(metric, measurement) if applies else math.nan)
                continue
            bags = self.bags.first(self.scenario, trial.members)
            fitted = FittedEnsemble(trial, self.sample, bags, self.bags.streams.named("solver"))
            with in_case(trial.name):
                values.append(fitted.measure(metric))
        return values

    def _measurement(self, trial: Trial) -> Measurement:
        scenario, sample = trial.scenario, self.sample
        left, right = _sides(trial, self.means, partial(added, sample=sample))
        kind: type[Measurement] = ExactMeasurement
        if not isinstance(left, Linear) or sample.moments is None:
            kind, is_whole, left = Measurement, left is right, predictions_of(left, sample)
            right = left if is_whole else predictions_of(right, sample)
        responses = scenario.population.responses(trial.request)

        def ridge() -> Linear | None:
            if trial.is_its_equivalent_ridge:
                return left
            penalty = trial.equivalent_ridge
            return None if penalty is None else self.ridge_fit(penalty)

        def left_out() -> tuple[LeftOut, LeftOut]:
            if isinstance(left.left_out, LeftOut):
                return left.left_out, right.left_out
            return _sides(trial, self._left_out, operator.add)

        support = self.support.squeeze()[()]
        sources = cache(partial(measure_sources, trial, self.bags.streams))
        return kind(scenario, sample, responses, (left, right), support, ridge, left_out, sources)

    @cached_property
    def _left_out(self) -> dict[int, LeftOut]:
        bags = self.bags.first(self.scenario, max(self.sizes))
        return left_out_ensembles(self.scenario, self.sample, bags, self.sizes)


def _sides(
    trial: Trial, means: Mapping[int, Any], add: Callable[[Any, Any], Any]
) -> tuple[Any, Any]:
    """Return two fits whose product estimates any quadratic form of the ensemble without bias.

    `means` maps a number of members to their mean fit. Let the k fitted members have the mean A,
    and let D be half the difference between the means of their two halves. A·A holds a share 1/k
    of a member's variance, and so does D·D. An ensemble of B members holds 1/B of it, so the two
    fits are A ± D √(1 − k/B). For B = ∞ they are the two halves.
    """
    whole = means[trial.members]
    if trial.fits_all_members:
        return whole, whole
    spread = add(means[trial.members // 2], whole * -1)
    spread *= math.sqrt(1 - trial.members / trial.scenario.ensemble.bags)
    return add(whole, spread), add(whole, spread * -1)


def _along_path(path: Measurement, metrics: Sequence[str]) -> list[float]:
    """Return the named metrics of an ensemble that was fitted at several values of a penalty.

    `path` holds all those fits. The list has every metric at the first penalty, then every metric
    at the second, and so on.
    """
    fits, together = path.scenario.learner.fits, all_at_once(path)
    alone, values = cache(partial(one_of, path)), np.full((fits, len(metrics)), math.nan)
    for column, name in zip(values.T, metrics, strict=True):
        if not METRICS[name].applies(path.scenario):
            continue
        if path.is_quadratic(name):
            column[:] = _value(name, together)
        else:
            column[:] = [_value(name, alone(place)) for place in range(fits)]
    return values.ravel().tolist()


def _value(name: str, measurement: Measurement) -> float:
    if function := METRICS[name].measure:
        return resolve_name(function)(measurement)
    return getattr(measurement, name)
