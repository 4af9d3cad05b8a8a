"""Timing the fit of one whole ensemble."""

from dataclasses import replace
from itertools import islice
from time import perf_counter

from bagrisk.core.streams import Streams
from bagrisk.linalg.design import Design
from bagrisk.montecarlo.fitting import fit_members
from bagrisk.montecarlo.trial import Trial
from bagrisk.populations.sample import DrawRequest


def time_fit(trial: Trial, replicate: int) -> float:
    """Return the seconds that it takes to fit the trial's ensemble to one response.

    The time includes drawing the bags and any random features, but not drawing X and y.
    """
    scenario, streams = trial.scenario, Streams(trial.seed, replicate)
    population = scenario.population
    drawn = population.draw(DrawRequest(), streams)
    # A fresh design shares no Gram matrix with the draw.
    drawn = replace(drawn, design=Design(drawn.design.matrix))

    start = perf_counter()
    sample = population.on_features(drawn, streams)
    bags = scenario.ensemble.draw(streams, population.n, population.fitted_columns)
    bags, whole = islice(bags, trial.members), None
    if not scenario.has_own_features:
        whole = scenario.learner.fit_ensembles(
            sample.design, sample.responses, bags, [trial.members]
        )
    if whole is None:
        list(fit_members(scenario, sample, bags, streams.named("solver")))
    return perf_counter() - start
