"""The time that one whole fit takes."""

from itertools import islice
from time import perf_counter

import numpy as np

from bagrisk.estimator.ensemble import bagged_coefficients
from bagrisk.model.scenario import Scenario
from bagrisk.montecarlo.replicate import draw_members, members_needed
from bagrisk.montecarlo.sample import draw_sample
from bagrisk.montecarlo.streams import Streams


def time_fit(scenario: Scenario, streams: Streams) -> float:
    """Seconds to draw the members and fit them to one response. Drawing X and y is not timed."""
    sample, estimator = draw_sample(scenario.population, streams), scenario.estimator
    response = scenario.r * sample.responses[:, :1] + scenario.sigma * sample.responses[:, -1:]
    stream = draw_members(estimator.sampling, scenario.population.n, streams)
    size = members_needed(estimator)
    rows = np.ascontiguousarray(sample.design.matrix)
    start = perf_counter()
    bagged_coefficients(rows, response, list(islice(stream, size)), estimator.ridge)
    return perf_counter() - start
