"""Simulating cases: checking and forecasting the cost, and measuring each replicate's metrics."""

from collections.abc import Collection, Iterable, Sequence

import numpy as np

from bagrisk.core.arrays import Array
from bagrisk.core.errors import duration_in_words, size_in_words
from bagrisk.execution import machine
from bagrisk.execution.runner import Forecast, Rounds, Runner, bytes_per_worker
from bagrisk.metrics import GIVEN_X, SECONDS
from bagrisk.montecarlo.cost import OPERATIONS_PER_SECOND, operations
from bagrisk.montecarlo.trial import Trial
from bagrisk.study.case import Case
from bagrisk.study.simulated_best import choose_best, first_request

MOST_REPLICATES = 20_000_000  # over all cases; their metrics are held in memory
MOST_MEMBERS = 1_000_000  # in one replicate, which cannot be resumed halfway
MOST_SECONDS = 365 * 86_400  # of one core

Request = dict[Trial, int]  # how many replicates of each
# For each case, each metric's value in every replicate.
Measurements = dict[Case, dict[str, Array]]


def check_size(cases: Sequence[Case], runner: Runner, given_x: Collection[Case] = ()) -> None:
    """Raise an `InputError`, before any work is done, if the cases cannot be simulated.

    A case may need too many replicates or members, too much memory or time, or have no defined fit.
    `given_x` has the cases whose metrics are also wanted conditional on the training matrix X. The
    memory for that is checked too.
    """
    if (total := sum(case.settings["reps"] for case in cases)) > MOST_REPLICATES:
        problem = f"the cases have {total:,} replicates; the limit is {MOST_REPLICATES:,}"
        raise cases[0].spec.place_of("reps").error(problem)
    unfitted = {case: why for case in cases if (why := case.simulation.why_no_fit)}
    for case, refusal in unfitted.items():
        if case.spec.timed or unfitted.keys() == set(cases):
            raise case.spec.place_of(refusal.setting).error(refusal.problem)
    available = machine.memory_bytes()
    for case in cases:
        trial = case.simulation.trial
        needed = bytes_per_worker([trial.given_x() if case in given_x else trial])
        if needed > available and (runner.scheduler is None or case.spec.timed):
            population = case.population
            raise case.spec.place_of("n").error(
                f"a replicate with n = {population.n:,} and {population.fitted_columns:,} "
                f"columns needs about {size_in_words(needed)} of memory, and this "
                f"machine has {size_in_words(available)}; lower n, gamma or width"
            )
        if trial.members > MOST_MEMBERS:
            raise case.spec.place_of("bags").error(
                f"{trial.members:,} members would take about {_duration([case])} of one core, "
                f"and the limit is {MOST_MEMBERS:,}; give bags: inf, which is as good"
            )
    if runner.scheduler is None and _seconds(cases) > MOST_SECONDS:
        slowest = max(cases, key=lambda case: _seconds([case]))
        raise slowest.spec.place_of("reps").error(
            f"the run would take about {_duration(cases)} of one core, and the limit without a "
            f"cluster is {duration_in_words(MOST_SECONDS)}; lower reps, n or bags"
        )


def _seconds(cases: Sequence[Case]) -> float:
    """Return a rough estimate of the CPU seconds to simulate the cases, with no shared draws."""
    reps = merged({case.simulation.trial: case.settings["reps"]} for case in cases)
    return sum(operations([trial]) * count for trial, count in reps.items()) / OPERATIONS_PER_SECOND


def _duration(cases: Sequence[Case]) -> str:
    return duration_in_words(_seconds(cases))


def measure(cases: Sequence[Case], runner: Runner, given_x: Collection[Case] = ()) -> Measurements:
    """Simulate or time the cases, and return each case's metrics in every replicate.

    The cases in `given_x` also get each metric conditional on the replicate's training matrix X,
    under the metric's name plus `_given_x`. Call `check_size` first.
    """
    choose_best(cases, runner)
    given_x = [case for case in given_x if not case.simulation.why_no_fit]
    values = runner.replicates(merged([_reps_by_trial(cases), request_given_x(given_x)]))
    timed = [case for case in cases if case.spec.timed]
    seconds = runner.timings(_rounds(timed))
    measured = {case: {SECONDS: times} for case, times in zip(timed, seconds, strict=True)}
    for case in (case for case in cases if case.spec.is_simulated):
        simulation, measured[case] = case.simulation, {}
        if not simulation.why_no_fit:
            trial = simulation.trial
            measured[case] = by_metric(trial, values[trial][: case.settings["reps"]])
            simulation.failure = None if measured[case] else runner.failures.reason(trial)
    for case in given_x:
        trial = case.simulation.trial.given_x()
        found = by_metric(trial, values[trial][: case.settings["reps"]])
        # A metric with no exact mean given X keeps its mean over the replicate's responses.
        found = measured[case] | found
        measured[case] |= {name + GIVEN_X: column for name, column in found.items()}
    return measured


def request_given_x(cases: Iterable[Case]) -> Request:
    """Return the simulations that measure the cases' metrics conditional on the training matrix X.

    The result maps each `Trial`, a problem to simulate, to its number of replicates.
    """
    return merged({case.simulation.trial.given_x(): case.settings["reps"]} for case in cases)


def by_metric(trial: Trial, replicates: Array) -> dict[str, Array]:
    """Split a trial's array (replicates, metrics) into one vector for each metric, by name.

    A metric that is NaN in any replicate is left out.
    """
    columns = zip(trial.columns, replicates.T, strict=True)
    return {name: values for name, values in columns if not np.isnan(values).any()}


def forecast(cases: Sequence[Case], runner: Runner, further: Sequence[Request] = ()) -> Forecast:
    """Return the expected time and memory to simulate the cases and any `further` requests."""
    reps = merged([_reps_by_trial(cases), first_request(cases), *further])
    return runner.forecast(reps, _rounds([case for case in cases if case.spec.timed]))


def merged(requests: Iterable[Request]) -> Request:
    """Return one request for replicates that covers all the `requests`.

    A request maps each `Trial`, a problem to simulate, to a number of replicates. The largest
    number for each trial is kept.
    """
    reps: Request = {}
    for request in requests:
        for trial, count in request.items():
            reps[trial] = max(count, reps.get(trial, 0))
    return reps


def _reps_by_trial(cases: Sequence[Case]) -> Request:
    fitted = [case for case in cases if case.spec.is_simulated and not case.simulation.why_no_fit]
    return merged({case.simulation.trial: case.settings["reps"]} for case in fitted)


def _rounds(timed: Sequence[Case]) -> Rounds:
    return [(case.simulation.trial, case.settings["reps"]) for case in timed]
