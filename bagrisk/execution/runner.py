"""Running trials: reuse the replicates that are finished, and run the rest."""

import math
import random
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from bagrisk.core.arrays import Array
from bagrisk.core.errors import InputError, size_in_words
from bagrisk.core.listener import Listener
from bagrisk.core.threads import one_thread
from bagrisk.execution import machine
from bagrisk.execution.cache import Cache, Replicates
from bagrisk.execution.cluster import check_address, run_on_cluster
from bagrisk.execution.failures import Failures
from bagrisk.execution.tasks import Outcome, Task, plan_tasks
from bagrisk.execution.workers import needs_workers, run_locally
from bagrisk.montecarlo.cost import operations, peak_bytes
from bagrisk.montecarlo.paths import paths_of
from bagrisk.montecarlo.probe import measured_operations
from bagrisk.montecarlo.timing import time_fit
from bagrisk.montecarlo.trial import Trial

Rounds = Sequence[tuple[Trial, int]]  # trials to time, and how often
START_SECONDS = 1.0  # for the workers and the figure
MOST_PROBES = 16


@dataclass(frozen=True)
class Forecast:
    """An estimate of the work in a run, made before it starts.

    Attributes
    ----------
    replicates : the number of replicates in all.
    cached : how many of those the cache already has.
    workers : the number of processes that would be used.
    seconds, memory_bytes : the expected wall time, and the peak memory of all the workers.
    """

    replicates: int
    cached: int
    workers: int
    seconds: float
    memory_bytes: float


@dataclass(frozen=True)
class Runner:
    """The object that runs the replicates of trials, on this machine or a cluster, through a cache.

    Attributes
    ----------
    jobs : the most worker processes to use; None for all cores.
    scheduler : the address of a Dask scheduler; None to run on this machine.
    cache_path : the file that keeps finished replicates; None to keep none.
    listener : the receiver of notes and progress.
    failures : the record of the trials that have failed.
    """

    jobs: int | None = None
    scheduler: str | None = None
    cache_path: Path | None = None
    listener: Listener = field(default_factory=Listener)
    failures: Failures = field(default_factory=Failures)

    def __post_init__(self) -> None:
        if self.jobs is not None and (not isinstance(self.jobs, int) or self.jobs < 1):
            raise InputError(f"jobs: {self.jobs!r} is not allowed; give a whole number from 1")
        if self.scheduler is not None:
            check_address(self.scheduler)

    def replicates(
        self,
        reps: Mapping[Trial, int],
        known: Mapping[Trial, Array] | None = None,
        stage: str = "Simulating",
    ) -> dict[Trial, Array]:
        """Run the requested number of replicates of each trial, and return their metrics.

        Each trial gets an array (replicates, its `columns`). A failed replicate is a row of NaN,
        and `failures` has the reason. Replicates that are `known` from an earlier call are not run
        again, and all of them are returned. `stage` names the progress bar.

        Trials that differ only in a penalty are fitted together, where that is less work.
        """
        known = {trial: known[trial] for trial in reps if trial in known} if known else {}
        reps = {trial: max(count, len(known.get(trial, ()))) for trial, count in reps.items()}
        paths = paths_of({t: count for t, count in reps.items() if count > len(known.get(t, ()))})
        known_paths = {
            path: np.hstack([known[trial][:count] for trial in trials])
            for path, trials in paths.items()
            if (count := min(len(known.get(trial, ())) for trial in trials))
        }
        values = self._replicates(_joined(reps, paths), known | known_paths, stage)
        for path, trials in paths.items():
            columns = np.hsplit(values.pop(path), len(trials))
            if self.failures.reason(path):  # some of its penalties may not be at fault
                values |= self._replicates({trial: reps[trial] for trial in trials}, known, stage)
                continue
            for trial, rows in zip(trials, columns, strict=True):
                earlier = known.get(trial, rows[:0])
                values[trial] = np.vstack([earlier, rows[len(earlier) : reps[trial]]])
        self.failures.raise_if_code_is_broken(reps)
        return {trial: values[trial] for trial in reps}

    def _replicates(
        self, reps: Mapping[Trial, int], known: Mapping[Trial, Array], stage: str
    ) -> dict[Trial, Array]:
        """Return an array (replicates, metrics) for each trial, with as many rows as `reps` asks.

        Rows are taken from the earlier results in `known`, or from the cache, or else simulated
        now. Each trial is run as given, and is not merged with others that differ in a penalty.
        `stage` names the progress bar.
        """
        if not reps:
            return {}
        values = {
            trial: np.full((count, len(trial.columns)), np.nan) for trial, count in reps.items()
        }
        with closing(Cache(self.cache_path, self.listener.tell)) as cache:
            finished = cache.load(reps)
            stale = self._stale({t: rows for t, rows in finished.items() if t not in known})
            cache.forget(stale)
            finished |= {trial: {} for trial in stale}
            for trial, rows in finished.items():
                rows.update(enumerate(known.get(trial, ())))
                for replicate, metrics in rows.items():
                    values[trial][replicate] = metrics
            old = _total({trial: len(known.get(trial, ())) for trial in reps})
            if reused := _total({trial: len(rows) for trial, rows in finished.items()}) - old:
                total = _total(reps) - old
                self.listener.report(f"Reused {reused:,} of {total:,} replicates from the cache.")
            for task, outcomes in self._run(plan_tasks(reps, finished), stage):
                done = []
                for trial, outcome in zip(task.trials, outcomes, strict=True):
                    if isinstance(outcome, tuple):
                        self.failures.add(trial, outcome)
                    else:
                        values[trial][task.replicates] = outcome
                        done.append((trial, task.replicates, outcome))
                cache.store(done)
        return values

    def timings(self, rounds: Rounds) -> list[Array]:
        """Time the fit of each (trial, count) in `rounds`, and return an array of seconds for each.

        The trials take turns in shuffled order, so slow spells and cold caches affect all alike.
        """
        if not rounds:
            return []
        seconds: list[list[float]] = [[] for _ in rounds]
        counts = [count for _, count in rounds]
        with one_thread(), self.listener.progress(sum(counts), "Timing") as advance:
            for trial, _ in rounds:  # the first call of a routine pays for loading it
                time_fit(trial, 0)
            for replicate in range(max(counts)):
                due = [index for index, count in enumerate(counts) if replicate < count]
                for index in random.Random(replicate).sample(due, len(due)):
                    seconds[index].append(time_fit(rounds[index][0], replicate))
                    advance(1)
        return list(map(np.array, seconds))

    def forecast(self, reps: Mapping[Trial, int], rounds: Rounds = ()) -> Forecast:
        """Return the expected time and memory of a run, without running or writing anything.

        `reps` has the number of replicates to simulate for each trial. `rounds` has a (trial,
        count) pair for each trial whose fit is to be timed `count` times.
        """
        reps = _joined(reps, paths_of(reps))
        finished = Cache.peek(self.cache_path, reps, self.listener.tell)
        tasks = plan_tasks(reps, finished)
        needed = bytes_per_worker([*reps, *(trial for trial, _ in rounds)])
        workers = machine.workers_for(len(tasks), needed, self.jobs)
        if not needs_workers(tasks):
            workers = 1
        correction = _corrections([*reps, *(trial for trial, _ in rounds)])
        work = sum(task.operations * correction(task.trials) for task in tasks) / workers
        work += sum(operations([trial]) * correction([trial]) * count for trial, count in rounds)
        total = _total(reps) + sum(count for _, count in rounds)
        seconds = START_SECONDS + work / machine.operations_per_second()
        cached = _total({trial: len(rows) for trial, rows in finished.items()})
        return Forecast(total, cached, workers, seconds, workers * needed)

    def _stale(self, cached: Replicates) -> list[Trial]:
        """Return the trials with a user's code whose cached replicates cannot be trusted.

        A cache key covers the code, but not what the code reads as it runs: a file, or a library
        that has been upgraded. So one replicate is run again, and must match its cached values.
        """
        if self.cache_path is None:
            return []
        own = {trial: rows for trial, rows in cached.items() if trial.user_code}
        for code in dict.fromkeys(code for trial in own for code in trial.user_code):
            if code.left_out:
                self.listener.report(
                    f"No replicate of {code} is reused: it uses {code.left_out}, where an edit "
                    "could not be seen. To resume, import names at the top, with from ... import."
                )
        first = {trial: min(rows) for trial, rows in own.items() if rows}
        reps = {trial: replicate + 1 for trial, replicate in first.items()}
        tasks = plan_tasks(reps, {trial: range(first[trial]) for trial in first})
        confirmed = {
            trial
            for task, results in self._run(tasks, "Checking the cache")
            for trial, again in zip(task.trials, results, strict=True)
            if not isinstance(again, tuple)
            and np.allclose(again[0], own[trial][first[trial]], 1e-10, 0.0, equal_nan=True)
        }
        return [trial for trial in own if trial not in confirmed]

    def _run(self, tasks: list[Task], stage: str) -> Iterator[tuple[Task, list[Outcome]]]:
        if not tasks:
            return
        needed = bytes_per_worker({trial for task in tasks for trial in task.trials})
        if self.scheduler is not None:
            results = run_on_cluster(tasks, self.scheduler, needed, self.listener.tell)
        else:
            workers = machine.workers_for(len(tasks), needed, self.jobs)
            if workers < machine.workers_for(len(tasks), 1, self.jobs):
                size = size_in_words(needed)
                self.listener.tell(f"Memory allows {workers} worker(s) of {size}.")
            is_ours = not any(trial.user_code for task in tasks for trial in task.trials)
            results = run_locally(tasks, workers, is_cost_known=is_ours)
        total = sum(task.operations for task in tasks)
        with closing(results), self.listener.progress(total, stage) as advance:
            for task, result in results:
                yield task, result
                advance(task.operations)


def _joined(reps: Mapping[Trial, int], paths: Mapping[Trial, list[Trial]]) -> dict[Trial, int]:
    """Return the number of replicates to run for each trial, after merging some trials into paths.

    A path is one trial that fits several values of a penalty at once. `paths` maps each to the
    trials that it replaces, and it gets the largest of their counts in `reps`.
    """
    on_paths = {trial for trials in paths.values() for trial in trials}
    alone = {trial: count for trial, count in reps.items() if trial not in on_paths}
    return alone | {path: max(reps[trial] for trial in trials) for path, trials in paths.items()}


def _total(reps: Mapping[Trial, int]) -> int:
    """Return the total number of replicates in `reps`, which has a count for each trial.

    A trial that fits several values of a penalty at once is counted once for each value.
    """
    return sum(count * trial.scenario.learner.fits for trial, count in reps.items())


def _corrections(trials: Sequence[Trial]) -> Callable[[Sequence[Trial]], float]:
    """Return a function that gives the factor by which to correct a rough estimate of cost.

    The function takes some of the `trials`, and returns their measured operations divided by their
    estimated ones. The work of an iterative solver is measured by a few fits. Where many trials
    have such a solver, only a sample is measured, and the rest take the sample's overall ratio.
    """
    rough = {trial: operations([trial]) for trial in trials}
    iterative = [trial for trial in rough if trial.scenario.learner.cost != "known"]
    fits = max((trial.scenario.learner.fits for trial in iterative), default=1)
    chosen = random.Random(0).sample(iterative, min(len(iterative), math.ceil(MOST_PROBES / fits)))
    real = {trial: measured_operations(trial) for trial in chosen}
    usual = sum(real.values()) / (sum(rough[trial] for trial in chosen) or 1.0)
    real = rough | {trial: usual * rough[trial] for trial in iterative} | real
    return lambda some: sum(real[trial] for trial in some) / sum(rough[trial] for trial in some)


def bytes_per_worker(trials: Collection[Trial]) -> float:
    """Return the memory that one worker process needs in order to run any of the trials."""
    return max(map(peak_bytes, trials), default=0) + machine.WORKER_BYTES
