"""Estimating the cost of a replicate from a few real fits, for an iterative or a user's learner.

The built-in solvers count their steps, so their estimate is the same on every machine. A user's
member can only be timed.
"""

import math
from dataclasses import replace
from functools import lru_cache
from itertools import islice
from time import perf_counter

from bagrisk.core.errors import InputError, RunError
from bagrisk.core.streams import Streams
from bagrisk.ensembles.bag import Bag
from bagrisk.learners.predictor import Linear
from bagrisk.learners.work import counting
from bagrisk.montecarlo.cost import OPERATIONS_PER_SECOND, operations, workload
from bagrisk.montecarlo.fitting import predictions_of
from bagrisk.montecarlo.trial import Trial
from bagrisk.populations.sample import DrawRequest, Sample
from bagrisk.scenario import Scenario

STREAMS = Streams(seed=0, replicate=-1)  # used by no real replicate
MOST_MEMBERS, MOST_PROBLEMS = 6, 12
# A probe is not repeated at twice the size once it has taken this many operations.
ENOUGH_OPERATIONS = 3e9
MOST_GROWTH = 1.7  # of the number of steps, for each doubling of the size
MOST_TIMED_OPERATIONS = 3e11


def measured_operations(trial: Trial) -> float:
    """Return the estimated floating-point operations in one replicate of the trial.

    If the learner's cost is not known in advance, a few real fits are run to measure it.
    """
    return _measured(replace(trial, seed=0, equivalent_ridge=trial.equivalent_ridge and 1.0))


@lru_cache(maxsize=1024)
def _measured(trial: Trial) -> float:
    probes = {"known": lambda trial: None, "counted": _counted, "timed": _timed}
    return operations([trial], probes[trial.scenario.learner.cost](trial))


def _counted(trial: Trial) -> float | None:
    """Return the operations to fit one replicate's members, from an iterative solver's own counts.

    The solver runs on doubling sizes while that is quick, and the last count is scaled up to the
    trial's size. Return None if no size could be solved.
    """
    members = min(trial.members, MOST_MEMBERS)
    draws = min(trial.draws, MOST_PROBLEMS // members)
    problems = trial.members * trial.draws / (members * draws)
    # The work that a batch shares is done for each member, where each has an X of its own.
    ensemble, learner = trial.scenario.ensemble, trial.scenario.learner
    batches: float = math.ceil(
        trial.members / (1 if trial.scenario.has_own_features else learner.batch)
    )
    if ensemble.mixes_columns or ensemble.sampling.mixes_rows:
        batches = trial.members / members
    estimates, size = [], 1.0
    for scenario in _smaller(trial.scenario):
        try:
            with counting() as work:
                _solve(scenario, *_problem(scenario, members, draws))
        except (InputError, RunError):  # so few rows may leave a bag with no minimiser
            continue
        size = trial.scenario.population.n / scenario.population.n
        estimates.append(work.scaled(size, batches, problems))
        if len(estimates) > 1 and work.scaled(1, 1, 1) > ENOUGH_OPERATIONS:
            break
    if len(estimates) < 2 or trial.scenario.value("lasso") == 0:
        return estimates[-1] if estimates else None
    # A larger lasso has more columns to let in, and so takes more steps.
    growth = min(max(estimates[-1] / estimates[-2], 1.0), MOST_GROWTH)
    return estimates[-1] * growth ** math.log2(size)


def _timed(trial: Trial) -> float | None:
    """Return the operations to fit one replicate's members, from timing one fit of a user's member.

    The time is rounded to a power of 2, so that decisions based on it seldom vary between runs.
    Return None if the fit fails.
    """

    def guess(scenario: Scenario) -> float:
        return scenario.learner.operations(
            workload(Trial(scenario, None, 0))._replace(members=1, responses=1)
        )

    sizes = _smaller(trial.scenario)
    quick = [size for size in sizes if guess(size) <= MOST_TIMED_OPERATIONS]
    scenario = quick[-1] if quick else sizes[0]
    try:
        problem = _problem(scenario, 1, 1)
        _solve(scenario, *problem)  # the first call pays for imports and checks
        start = perf_counter()
        _solve(scenario, *problem)
    except InputError:  # the run itself will say what is wrong, if it fails at the real size too
        return None
    each = 2 ** round(math.log2((perf_counter() - start) * OPERATIONS_PER_SECOND))
    fits = trial.members * workload(trial).responses
    return fits * each * guess(trial.scenario) / guess(scenario)


def _problem(scenario: Scenario, members: int, draws: int) -> tuple[Sample, list[Bag]]:
    population = scenario.population
    sample = population.on_features(population.draw(DrawRequest(draws), STREAMS), STREAMS)
    bags = scenario.ensemble.draw(STREAMS, population.n, population.fitted_columns)
    return sample, list(islice(bags, members))


def _solve(scenario: Scenario, sample: Sample, bags: list[Bag]) -> None:
    rng = STREAMS.named("solver")
    for member in scenario.learner.fit(sample.design, sample.responses, bags, rng):
        if not isinstance(member, Linear):  # its predictions may be most of the work
            predictions_of(member, sample)


def _smaller(scenario: Scenario) -> list[Scenario]:
    """Return the scenario at about n/2, n/4 and so on, smallest first, and last at its own n.

    The sizes go no lower than the least n that is worth simulating.
    """
    population = scenario.population
    halvings = range(max(0, math.floor(math.log2(population.n / scenario.least_rows()))), 0, -1)
    smaller = [population.resized(round(population.n / 2**times)) for times in halvings]
    return [replace(scenario, population=each) for each in (*smaller, population)]
