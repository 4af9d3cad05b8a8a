"""The cost of a replicate whose solver is iterative or a user's own, from a few real fits.

Our own solvers count their steps, so the result is the same on every machine. A user's member can
only be timed.
"""

import math
from dataclasses import replace
from functools import lru_cache
from itertools import islice
from time import perf_counter

import numpy as np

from bagrisk.core.arrays import Array, Frozen
from bagrisk.core.errors import InputError, RunError
from bagrisk.core.streams import Streams
from bagrisk.ensembles.bag import Member
from bagrisk.learners.convex.members import MEMBERS_AT_ONCE
from bagrisk.learners.work import counting
from bagrisk.montecarlo.cost import OPERATIONS_PER_SECOND, operations, user_fit_operations
from bagrisk.montecarlo.nonlinear import objective_of, observed
from bagrisk.montecarlo.trial import Trial, draw_members
from bagrisk.populations.covariances import Explicit
from bagrisk.populations.sample import Size, draw_sample
from bagrisk.populations.signals import RANDOM_SIGNAL
from bagrisk.scenario import Scenario

STREAMS = Streams(seed=0, replicate=-1)  # those of no replicate
LEAST_ROWS, LEAST_COUNT = 48, 8
MOST_MEMBERS, MOST_PROBLEMS = 6, 12
# A probe is not repeated at twice the size once it has taken this many operations.
ENOUGH_OPERATIONS = 3e9
MOST_GROWTH = 1.7  # of the number of steps, for each doubling of the size
MOST_TIMED_OPERATIONS = 3e11


def measured_operations(trial: Trial) -> float:
    """The work of one replicate."""
    return _measured(replace(trial, seed=0, equivalent_ridge=trial.equivalent_ridge and 1.0))


@lru_cache(maxsize=1024)
def _measured(trial: Trial) -> float:
    estimator = trial.scenario.estimator
    if estimator.is_least_squares:
        return operations([trial])
    solving = _counted(trial) if estimator.objective is None else _timed(trial)
    return operations([trial], solving)


def _counted(trial: Trial) -> float | None:
    """From the largest of some doubling sizes that is quick. None if none could be solved."""
    members = min(trial.members, MOST_MEMBERS)
    draws = min(trial.draws, MOST_PROBLEMS // members)
    problems = trial.members * trial.draws / (members * draws)
    # The work that a batch shares is done for each member, where each has an X of its own.
    at_once = 1 if trial.scenario.population.draws_features_anew else MEMBERS_AT_ONCE
    batches: float = math.ceil(trial.members / at_once)
    if _solves_members_apart(trial.scenario):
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
    if len(estimates) < 2 or trial.scenario.estimator.lasso == 0:
        return estimates[-1] if estimates else None
    # A larger lasso has more columns to let in, and so takes more steps.
    growth = min(max(estimates[-1] / estimates[-2], 1.0), MOST_GROWTH)
    return estimates[-1] * growth ** math.log2(size)


def _solves_members_apart(scenario: Scenario) -> bool:
    estimator = scenario.estimator
    has_dense_columns = estimator.takes_columns and not estimator.subsamples_columns
    return has_dense_columns or estimator.sampling.mixes_rows


def _timed(trial: Trial) -> float | None:
    """Rounded to a power of 2, so that a decision which rests on it seldom varies."""
    sizes = _smaller(trial.scenario)
    quick = [size for size in sizes if user_fit_operations(size) <= MOST_TIMED_OPERATIONS]
    scenario = quick[-1] if quick else sizes[0]
    try:
        problem = _problem(scenario, 1, 1)
        _solve(scenario, *problem)  # the first call pays for imports and checks
        start = perf_counter()
        _solve(scenario, *problem)
    except InputError:  # the run itself will say what is wrong, if it fails at the real size too
        return None
    each = 2 ** round(math.log2((perf_counter() - start) * OPERATIONS_PER_SECOND))
    growth = user_fit_operations(trial.scenario) / user_fit_operations(scenario)
    return trial.members * trial.fits_per_member * each * growth


def _problem(scenario: Scenario, members: int, draws: int) -> tuple[Array, Array, list[Member]]:
    sample = draw_sample(scenario.population, STREAMS, draws, size=Size.DRAWN)
    signals, noises = np.hsplit(sample.responses, [-draws])
    responses = observed(scenario, scenario.r * signals, scenario.sigma * noises)
    drawn = list(islice(draw_members(scenario, STREAMS), members))
    return sample.real_design.matrix, responses, drawn


def _solve(scenario: Scenario, rows: Array, responses: Array, members: list[Member]) -> None:
    ridge, rng = scenario.estimator.ridge, STREAMS.named("solver")
    list(objective_of(scenario).solve(rows, responses, members, ridge, rng))


def _smaller(scenario: Scenario) -> list[Scenario]:
    """Like problems at half the size, a quarter and so on, from the least up to itself."""
    least = max(LEAST_ROWS, LEAST_COUNT / min(scenario.counts_per_row()))
    n = scenario.population.n
    halvings = range(max(0, math.floor(math.log2(n / least))), 0, -1)
    return [*(_shrunk(scenario, round(n / 2**times)) for times in halvings), scenario]


def _shrunk(scenario: Scenario, n: int) -> Scenario:
    """What a file fixes cannot shrink. Of that only the spread of the variances is kept."""
    population = scenario.population
    covariance, features = population.covariance, population.features
    variances = covariance.spectrum.array if isinstance(covariance, Explicit) else None
    if population.profile is not None:
        variances = population.profile.variances.mean(axis=0)
    if variances is not None:
        shares = np.linspace(1, 0, round(population.gamma * n))
        covariance = Explicit(Frozen(np.quantile(variances, shares)))
    population = replace(
        population,
        n=n,
        covariance=covariance,
        signal=population.signal if population.signal.is_random else RANDOM_SIGNAL,
        profile=None,
        test_profile=None,
        features=features and replace(features, weight_profile=None, test_n=1),
    )
    return replace(scenario, population=population)
