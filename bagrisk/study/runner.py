"""Measuring cases: reuse what is finished, and run the rest."""

import random
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bagrisk.errors import InputError, RunError
from bagrisk.estimator.threads import one_thread
from bagrisk.execution import machine
from bagrisk.execution.workers import run_locally
from bagrisk.model.arrays import Array
from bagrisk.montecarlo.cost import operations, peak_bytes
from bagrisk.montecarlo.replicate import MEASURED, Trial
from bagrisk.montecarlo.streams import Streams
from bagrisk.montecarlo.timing import time_fit
from bagrisk.study.cache import Cache
from bagrisk.study.cluster import check_address, run_on_cluster
from bagrisk.study.resolved import Resolved
from bagrisk.study.settings import SECONDS
from bagrisk.study.tasks import Task, plan_tasks

MOST_REPLICATES = 20_000_000  # over all cases; their metrics are held in memory

Advance = Callable[[float], None]
# For each case, each metric's value in every replicate.
Measurements = dict[Resolved, dict[str, Array]]


@contextmanager
def _no_progress(total: float) -> Iterator[Advance]:
    yield lambda amount: None


@dataclass(frozen=True)
class Estimate:
    """What a run would do."""

    replicates: int
    cached: int
    workers: int
    seconds: float
    memory_bytes: float


@dataclass(frozen=True)
class Runner:
    """Where replicates run and are kept, and who hears of it."""

    jobs: int | None = None
    scheduler: str | None = None
    cache_path: Path | None = None
    tell: Callable[[str], None] = lambda message: None
    progress: Callable[[float], AbstractContextManager[Advance]] = _no_progress

    def check(self, cases: Sequence[Resolved]) -> None:
        """Refuse at once what cannot be run."""
        if self.jobs is not None and (not isinstance(self.jobs, int) or self.jobs < 1):
            raise InputError(f"jobs: {self.jobs!r} is not allowed; give a whole number from 1")
        if self.scheduler is not None:
            check_address(self.scheduler)
        if (total := sum(case.settings["reps"] for case in cases)) > MOST_REPLICATES:
            raise (
                cases[0]
                .case.place_of("reps")
                .error(f"the cases have {total:,} replicates; the limit is {MOST_REPLICATES:,}")
            )
        available = machine.memory_bytes()
        for case in cases:
            needed = peak_bytes(case.trial) + machine.WORKER_BYTES
            if needed > available and (self.scheduler is None or case.case.timed):
                population = case.population
                raise case.case.place_of("n").error(
                    f"a replicate with n = {population.n:,} and {population.fitted_columns:,} "
                    f"columns needs about {machine.size_in_words(needed)} of memory, and this "
                    f"machine has {machine.size_in_words(available)}; lower n, gamma or width"
                )

    def measure(self, cases: Sequence[Resolved]) -> Measurements:
        self.check(cases)
        values = self._replicates(_reps_by_trial(cases))
        measured = self._time([case for case in cases if case.case.timed])
        for case in cases:
            if case.is_simulated:
                columns = values[case.trial][: case.settings["reps"]].T
                metrics = case.with_rescaled(dict(zip(MEASURED, columns, strict=True)))
                measured[case] = {k: v for k, v in metrics.items() if k in case.measured_metrics}
        return measured

    def estimate(self, cases: Sequence[Resolved]) -> Estimate:
        """Count the work, and write nothing."""
        self.check(cases)
        reps = _reps_by_trial(cases)
        finished = Cache.peek(self.cache_path, reps, self.tell)
        tasks, timed = plan_tasks(reps, finished), [case for case in cases if case.case.timed]
        needed = _peak([case.trial for case in cases])
        workers = self._workers(tasks, needed)
        work = sum(task.operations for task in tasks) / workers
        work += sum(operations([case.trial]) * case.settings["reps"] for case in timed)
        total = sum(reps.values()) + sum(case.settings["reps"] for case in timed)
        cached, seconds = sum(map(len, finished.values())), work / machine.operations_per_second()
        return Estimate(total, cached, workers, seconds, workers * needed)

    def _replicates(self, reps: dict[Trial, int]) -> dict[Trial, Array]:
        if not reps:
            return {}
        values = {trial: np.full((count, len(MEASURED)), np.nan) for trial, count in reps.items()}
        with closing(Cache(self.cache_path, self.tell)) as cache:
            finished = cache.load(reps)
            for trial, rows in finished.items():
                for replicate, metrics in rows.items():
                    values[trial][replicate] = metrics
            if reused := sum(map(len, finished.values())):
                self.tell(f"Reused {reused:,} of {sum(reps.values()):,} replicates from the cache.")
            for task, results in self._run(plan_tasks(reps, finished)):
                if not np.isfinite(results).all():
                    raise RunError("a replicate overflowed floating point; rescale the problem")
                by_trial = list(zip(task.trials, results, strict=True))
                cache.store((trial, task.replicates, rows) for trial, rows in by_trial)
                for trial, metrics in by_trial:
                    values[trial][task.replicates] = metrics
        return values

    def _run(self, tasks: list[Task]) -> Iterator[tuple[Task, Array]]:
        if not tasks:
            return
        needed = _peak([trial for trials in {task.trials for task in tasks} for trial in trials])
        if self.scheduler is not None:
            results = run_on_cluster(tasks, self.scheduler, needed, self.tell)
        else:
            workers = self._workers(tasks, needed)
            if workers < self._workers(tasks, 1):
                self.tell(f"Memory allows {workers} worker(s) of {machine.size_in_words(needed)}.")
            results = run_locally(tasks, workers)
        with closing(results), self.progress(sum(task.operations for task in tasks)) as advance:
            for task, result in results:
                yield task, result
                advance(task.operations)

    def _workers(self, tasks: list[Task], needed_bytes: float) -> int:
        return machine.workers_for(len(tasks), needed_bytes, self.jobs)

    def _time(self, cases: list[Resolved]) -> Measurements:
        """The cases take shuffled turns, so that slow spells and cold caches hit all alike."""
        if not cases:
            return {}
        seconds: dict[Resolved, list[float]] = {case: [] for case in cases}
        reps = [case.settings["reps"] for case in cases]
        with one_thread(), self.progress(sum(reps)) as advance:
            for case in cases:  # the first call of a routine pays for loading it
                time_fit(case.trial.scenario, Streams(case.trial.seed, 0))
            for replicate in range(max(reps)):
                due = [case for case in cases if replicate < case.settings["reps"]]
                for case in random.Random(replicate).sample(due, len(due)):
                    streams = Streams(case.trial.seed, replicate)
                    seconds[case].append(time_fit(case.trial.scenario, streams))
                    advance(1)
        return {case: {SECONDS: np.array(times)} for case, times in seconds.items()}


def _reps_by_trial(cases: Sequence[Resolved]) -> dict[Trial, int]:
    reps: dict[Trial, int] = {}
    for case in cases:
        if case.is_simulated:
            reps[case.trial] = max(reps.get(case.trial, 0), case.settings["reps"])
    return reps


def _peak(trials: Sequence[Trial]) -> float:
    return max(map(peak_bytes, trials), default=0) + machine.WORKER_BYTES
