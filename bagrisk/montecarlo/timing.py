"""The time that one whole fit takes."""

from dataclasses import replace
from itertools import islice
from time import perf_counter

import numpy as np

from bagrisk.core.arrays import Array
from bagrisk.core.streams import Streams
from bagrisk.ensembles.bag import Member
from bagrisk.learners.ridge.ensemble import bagged_coefficients
from bagrisk.montecarlo.nonlinear import objective_of, observed
from bagrisk.montecarlo.trial import draw_members, members_needed
from bagrisk.populations.sample import Size, draw_sample
from bagrisk.scenario import Scenario


def time_fit(scenario: Scenario, streams: Streams) -> float:
    """Seconds to draw the members and any random features, and to fit them to one response.

    Drawing X and y is not timed.
    """
    population = scenario.population
    if population.features is not None:  # no test row is timed
        population = replace(population, features=replace(population.features, test_n=1))
    sample = draw_sample(population, streams, size=Size.DRAWN)
    signal, noise = sample.responses[:, :1], sample.responses[:, -1:]
    response = observed(scenario, scenario.r * signal, scenario.sigma * noise)
    rows = np.ascontiguousarray(sample.real_design.matrix)

    start = perf_counter()
    members = list(islice(draw_members(scenario, streams), members_needed(scenario)))
    if sample.redrawn is None:
        _fit(scenario, rows, response, members, streams)
    else:
        sharing = [[member] for member in members] if population.draws_features_anew else [members]
        for number, group in enumerate(sharing):
            _fit(scenario, sample.redrawn(number).design.matrix, response, group, streams)
    return perf_counter() - start


def _fit(
    scenario: Scenario, rows: Array, response: Array, members: list[Member], streams: Streams
) -> None:
    estimator = scenario.estimator
    if estimator.is_least_squares:
        bagged_coefficients(rows, response, members, estimator.ridge)
    else:
        rng = streams.named("solver")
        list(objective_of(scenario).solve(rows, response, members, estimator.ridge, rng))
