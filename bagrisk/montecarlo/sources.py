"""Splitting the risk into squared bias and two variances, with two independent training sets.

The two sets share the true coefficients β and the test rows. Let A and B be the mean test errors
of k members on each set, and v the variance among one set's members. The unbiased estimates are

    squared_bias = A·B        member_variance = v        data_variance = ‖A − B‖²/2 − v/k
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from bagrisk.core.arrays import Array
from bagrisk.core.streams import Streams
from bagrisk.learners.predictor import Linear, Predictor
from bagrisk.montecarlo.fitting import fit_members
from bagrisk.montecarlo.trial import Trial
from bagrisk.populations.population import DrawsPairs
from bagrisk.populations.sample import Sample


class Sources(NamedTuple):
    """One replicate's estimates of the squared bias, and the variances over data and members."""

    squared_bias: float = math.nan
    data_variance: float = math.nan
    member_variance: float = math.nan


def measure_sources(trial: Trial, streams: Streams) -> Sources:
    """Return one replicate's estimates of the squared bias and the two variances of the risk.

    The variances are over the data and over the members. Members are fitted to two independent
    training sets. The estimates are NaN if those sets leave no row to test on, or if the trial
    averages over signal and noise exactly, and so draws neither.
    """
    scenario, count = trial.scenario, trial.members_for_sources
    population, streams = scenario.population, replace(streams, training_set=1)
    assert isinstance(population, DrawsPairs)
    both = streams, replace(streams, training_set=2)
    if trial.exact or (samples := population.draw_pair(trial.request, *both)) is None:
        return Sources()

    def members(sample: Sample, own: Streams) -> Iterator[tuple[Predictor, Sample]]:
        bags = islice(scenario.ensemble.draw(own, population.n, population.fitted_columns), count)
        return fit_members(scenario, sample, bags, own.named("solver"))

    fitted: Iterable[tuple[Predictor, Sample]] = chain(*map(members, samples, both))
    if samples[0].moments is not None:
        fitted = list(fitted)
    if samples[0].moments is not None and all(isinstance(fit, Linear) for fit, _ in fitted):
        errors = [_exact_errors(*pair) for pair in fitted]
    else:
        errors = [own.test.errors(fit.predict(own.test.rows)) for fit, own in fitted]

    product = population.responses(trial.request).mean_square
    first, second = (np.mean(half, axis=0) for half in (errors[:count], errors[count:]))
    deviations = [error - (first if k < count else second) for k, error in enumerate(errors)]
    scatter = sum(product(each, each) for each in deviations) / (2 * max(count - 1, 1))
    apart = product(first - second, first - second) / 2
    return Sources(product(first, second), apart - scatter / count, scatter)


def _exact_errors(fit: Predictor, sample: Sample) -> Array:
    """Return a linear fit's coefficients minus the true ones, with a column for each response.

    The coordinates are scaled by the population's moments, so that a column's squared length is the
    fit's exact risk. No test rows are needed.
    """
    assert isinstance(fit, Linear) and sample.moments is not None
    return sample.moments.score(fit.slopes, fit.intercepts) - sample.moments.true_score
