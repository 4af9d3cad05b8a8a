"""One replicate of several trials that share their data."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from bagrisk.estimator.ensemble import nested_ensembles
from bagrisk.model.arrays import Array
from bagrisk.model.samplings import Sampling
from bagrisk.model.scenario import Estimator, Population, Scenario
from bagrisk.montecarlo.columns import SharedColumns
from bagrisk.montecarlo.sample import DRAWS, Sample, draw_sample
from bagrisk.montecarlo.streams import Streams

MEASURED = (
    "risk",
    "bias",
    "variance",
    "test_error",
    "train_error",
    "norm2",
    "adversarial_risk",
    "ridge_distance2",
)
# Each of the two independent ensembles that stand for an infinite one has this many members.
HALF_OF_INFINITY = 25

Sides = tuple[Array, Array]


@dataclass(frozen=True)
class Trial:
    """A scenario to simulate. `ridge_distance2` is measured from the fit at `reference_ridge`.

    Where there is no equivalent ridge that is infinite, and costs no fit.
    """

    scenario: Scenario
    reference_ridge: float
    seed: int


def run_replicate(trials: Sequence[Trial], replicate: int) -> Array:
    """The `MEASURED` metrics, one row per trial. The trials share a `family_of` and a seed."""
    streams, groups = Streams(trials[0].seed, replicate), by_population(trials)
    *_, widest = groups
    columns = SharedColumns(widest, streams) if widest.is_white else None
    metrics: dict[Trial, list[float]] = {}
    for population, group in groups.items():
        metrics |= _run_on(draw_sample(population, streams, columns), group, streams)
    return np.array([metrics[trial] for trial in trials])


def by_population(trials: Sequence[Trial]) -> dict[Population, list[Trial]]:
    """The trials that share their data, in ascending order of d."""
    groups = defaultdict(list)
    for trial in sorted(trials, key=lambda trial: trial.scenario.population.d):
        groups[trial.scenario.population].append(trial)
    return groups


def nests(trials: Sequence[Trial]) -> dict[tuple[Sampling, float], dict[Estimator, int]]:
    """By sampling and penalty, the estimators that share their first members, with their sizes."""
    groups: dict[tuple[Sampling, float], dict[Estimator, int]] = defaultdict(dict)
    for estimator in (trial.scenario.estimator for trial in trials):
        groups[estimator.sampling, estimator.ridge][estimator] = members_needed(estimator)
    return groups


def members_needed(estimator: Estimator) -> int:
    """How many members a replicate of this estimator solves."""
    if estimator.sampling.is_constant():
        return 1
    return 2 * HALF_OF_INFINITY if estimator.bags == math.inf else int(estimator.bags)


def draw_members(sampling: Sampling, n: int, streams: Streams) -> Iterator[Array]:
    """Endless members, of which every ensemble takes the first."""
    rng = streams.named("members", n, sampling)
    while True:
        yield sampling.draw(rng, n)


def _run_on(sample: Sample, trials: Sequence[Trial], streams: Streams) -> dict[Trial, list[float]]:
    fits = _fit_all(sample, trials, streams)

    @cache
    def reference(ridge: float) -> Array:
        all_rows = [np.ones(sample.design.n)]
        return nested_ensembles(sample.design, sample.responses, all_rows, ridge, [1])[1]

    return {
        t: _measure(sample, t.scenario, fits[t.scenario.estimator], reference(t.reference_ridge))
        for t in trials
    }


def _fit_all(sample: Sample, trials: Sequence[Trial], streams: Streams) -> dict[Estimator, Sides]:
    """Coefficients for the two sides of a quadratic form.

    A finite ensemble stands on both. For B = ∞ two independent ensembles do, which leaves out
    exactly the pairs of a member with itself, and so has no bias.
    """
    fits = {}
    for (sampling, ridge), sizes in nests(trials).items():
        halved = {e for e, size in sizes.items() if e.bags == math.inf and size > 1}
        wanted = {*sizes.values(), *([HALF_OF_INFINITY] if halved else [])}
        members = draw_members(sampling, sample.design.n, streams)
        means = nested_ensembles(sample.design, sample.responses, members, ridge, wanted)
        for estimator, size in sizes.items():
            first = means[HALF_OF_INFINITY] if estimator in halved else means[size]
            fits[estimator] = (first, 2 * means[size] - first if estimator in halved else first)
    return fits


def _measure(sample: Sample, scenario: Scenario, sides: Sides, reference: Array) -> list[float]:
    def vectors(coefficients: Array) -> list[Array]:
        test, train = sample.test_residuals(coefficients), sample.train_residuals(coefficients)
        return [test, train, coefficients, coefficients - reference]

    def from_signal_and_noise(left: Array, right: Array) -> tuple[float, float]:
        products = np.einsum("ij,ij->j", left, right)
        signal, noise = products[:-DRAWS].mean(), products[-DRAWS:].mean()
        return scenario.r**2 * signal, scenario.sigma**2 * noise

    left = vectors(sides[0])
    right = left if sides[1] is sides[0] else vectors(sides[1])
    (bias, variance), *others = map(from_signal_and_noise, left, right)
    train_error, norm2, distance2 = map(sum, others)
    risk = bias + variance
    adversarial_risk = scenario.adversarial_risk(risk, norm2)
    test_error = risk + scenario.sigma**2
    return [risk, bias, variance, test_error, train_error, norm2, adversarial_risk, distance2]
