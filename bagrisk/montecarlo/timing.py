"""The time that one whole fit takes."""

from itertools import islice
from time import perf_counter

import numpy as np

from bagrisk.estimator.ensemble import bagged_coefficients
from bagrisk.model.scenario import Scenario
from bagrisk.montecarlo.nonlinear import objective_of, observed
from bagrisk.montecarlo.sample import Size, draw_sample
from bagrisk.montecarlo.streams import Streams
from bagrisk.montecarlo.trial import draw_members, members_needed


def time_fit(scenario: Scenario, streams: Streams) -> float:
    """Seconds to draw the members and fit them to one response. Drawing X and y is not timed."""
    sample, estimator = (
        draw_sample(scenario.population, streams, size=Size.DRAWN),
        scenario.estimator,
    )
    signal, noise = sample.responses[:, :1], sample.responses[:, -1:]
    response = observed(scenario, scenario.r * signal, scenario.sigma * noise)
    stream = draw_members(scenario, streams)
    size = members_needed(scenario)
    rows = np.ascontiguousarray(sample.design.matrix)
    start = perf_counter()
    members = list(islice(stream, size))
    if estimator.is_least_squares:
        bagged_coefficients(rows, response, members, estimator.ridge)
    else:
        rng = streams.named("solver")
        list(objective_of(scenario).solve(rows, response, members, estimator.ridge, rng))
    return perf_counter() - start
