"""Tasks, a worker's units of work: each is some replicates of trials that share their data."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from bagrisk.core.arrays import Array
from bagrisk.core.errors import RunError, UserCodeError
from bagrisk.core.threads import one_thread
from bagrisk.execution.failures import Failure
from bagrisk.metrics import MEASURED
from bagrisk.montecarlo.cost import operations, shared_drawing
from bagrisk.montecarlo.replicate import run_replicate
from bagrisk.montecarlo.trial import Trial, by_sample

# About a quarter of a second: long enough to hide a task's overhead, and little to lose.
TASK_OPERATIONS = 1e10
MOST_SHARED_OPERATIONS = 1e11
WORTH_OF_SKETCHES = 5  # dense ones are so slow to draw that sharing them repays a longer task
# Every replicate has at least one of these metrics, unless it overflowed.
MAIN_METRICS = [MEASURED.index(name) for name in ("risk", "test_error", "log_loss")]

Outcome = Array | Failure  # a trial's metrics, of shape (replicates, metrics), or why it has none


@dataclass(frozen=True)
class Task:
    """A range of `replicates` of `trials` that share their data, and its cost in `operations`."""

    trials: tuple[Trial, ...]
    replicates: range
    operations: float

    def run(self) -> list[Outcome]:
        """Run the task, and return each trial's array (replicates, metrics), or its failure."""
        with one_thread():
            return self._outcomes(self.trials)

    def _outcomes(self, trials: tuple[Trial, ...]) -> list[Outcome]:
        rows = []
        for replicate in self.replicates:
            try:
                rows.append(_checked_replicate(trials, replicate))
            except (RunError, UserCodeError) as error:
                if len(trials) == 1:
                    return [(replicate, error)]
                # A trial's values do not depend on the others, so each can go on alone.
                return [outcome for trial in trials for outcome in self._outcomes((trial,))]
        return list(np.stack(rows, axis=1))


def _checked_replicate(trials: tuple[Trial, ...], replicate: int) -> Array:
    metrics = run_replicate(trials, replicate)
    by_fit = metrics.reshape(len(trials) * trials[0].scenario.learner.fits, -1)
    if np.isinf(metrics).any() or np.isnan(by_fit[:, MAIN_METRICS]).all(axis=1).any():
        raise RunError("a replicate overflowed floating point; rescale the problem")
    return metrics


def plan_tasks(reps: Mapping[Trial, int], finished: Mapping[Trial, Collection[int]]) -> list[Task]:
    """Divide the replicates that remain to be run into tasks for the workers, longest first.

    For each trial (a problem to simulate), `reps` has the number of replicates wanted, and
    `finished` the indices of those that are done.
    """
    families: dict[object, list[Trial]] = defaultdict(list)
    for trial in reps:
        shape = len(trial.further), trial.scenario.learner.fits
        key = trial.scenario.population.family, trial.seed, trial.draws, shape
        families[key].append(trial)
    tasks = [
        task
        for family in families.values()
        for trials in _batches(family)
        for task in _split(trials, [reps[t] for t in trials], [finished[t] for t in trials])
    ]
    return sorted(tasks, key=lambda task: -task.operations)


def _batches(family: list[Trial]) -> Iterator[list[Trial]]:
    """Split trials that could share their bags or their data into batches, and yield each batch.

    A batch has populations of neighbouring d. Its cost is capped, because sharing is not worth a
    task that would be slow to redo after an interruption. A draw that is slow by itself is shared
    until it is half of the batch's cost.
    """
    batch: list[Trial] = []
    cost = 0.0
    for trials in by_sample(family).values():
        own = operations(trials)
        if any(trial.scenario.ensemble.sampling.mixes_rows for trial in trials):
            own /= WORTH_OF_SKETCHES
        keys = [trial.shared.population.draw_key for trial in (trials[0], *batch[-1:])]
        saved = min(shared_drawing(trials[0]), own) if batch and keys[0] == keys[1] else 0.0
        if batch and cost + own - saved > max(MOST_SHARED_OPERATIONS, 2 * saved):
            yield batch
            batch, cost, saved = [], 0.0, 0.0
        batch, cost = batch + trials, cost + own - saved
    yield batch


def _split(trials: list[Trial], reps: list[int], finished: list[Collection[int]]) -> Iterator[Task]:
    """Divide the unfinished replicates of trials that share their data into tasks of similar cost.

    For each trial, `reps` has the number of replicates wanted, and `finished` the indices of those
    that are done. Each task takes about `TASK_OPERATIONS` floating-point operations.
    """

    def lacking(replicate: int) -> list[int]:
        return [i for i, n in enumerate(reps) if replicate < n and replicate not in finished[i]]

    for indices, run in groupby(range(max(reps)), lacking):
        if indices:
            replicates, needed = list(run), tuple(trials[i] for i in indices)
            cost = operations(needed)
            size = max(1, round(TASK_OPERATIONS / cost))
            for start in replicates[::size]:
                chunk = range(start, min(start + size, replicates[-1] + 1))
                yield Task(needed, chunk, cost * len(chunk))
