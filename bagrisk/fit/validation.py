"""Cross-validating the whole choice: each fold learns its own medians, classes, scales and θ."""

import math
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, replace

import numpy as np

from bagrisk.core.arrays import Array, Indices
from bagrisk.core.streams import Streams
from bagrisk.core.threads import one_thread
from bagrisk.execution import machine
from bagrisk.execution.workers import run_locally
from bagrisk.fit.calibration import Calibration
from bagrisk.fit.candidates import Search
from bagrisk.fit.selection import Selection, choose
from bagrisk.tables.dataset import Dataset
from bagrisk.tables.groups import Groups

FOLDS = 5
# A small table is split into folds again, until about this many rows have been predicted.
PREDICTIONS_WANTED, MOST_REPEATS = 250, 4
OPERATIONS_PER_BAG = 2e7  # the time that a small one takes, as floating-point operations
NEEDED_NEXT = ("matplotlib.figure",)  # slow to import
COPIES_IN_MEMORY = 10  # of the table, in one worker


@dataclass(frozen=True, eq=False)
class Validation:
    """The choice on all rows; and the `tested` rows' residuals when it is made without them.

    The residuals have a row for each split into folds, and for two classes are of probabilities.
    `of_mean` are those of predicting the mean, and `of_last`, in time, the last value. `units` are
    the independent sets among the tested rows. `mean_score` is the mean's error with its standard
    error, found as the candidates' are.
    """

    selection: Selection
    calibration: Calibration | None
    mean_score: tuple[float, float]
    tested: Indices
    units: Groups
    residuals: Array
    of_mean: Array
    of_last: Array | None = None


@dataclass(frozen=True, eq=False)
class _Fold:
    """The choice without the `held` rows, which belong to one `repeat` of the folds."""

    rows: Dataset
    search: Search
    repeat: int
    held: Indices

    @property
    def operations(self) -> float:
        n, d = len(self.rows.response), self.rows.feature_count
        members: float = len(self.search.scalings) * sum(self.search.bags)
        members *= 0.1 if self.search.skips_bags else 1
        members *= sum(1 if share == 1 else 4 for share in self.search.column_shares)
        return members * (OPERATIONS_PER_BAG + 4 * n * min(n, d) ** 2) + 20 * n * d * min(n, d)

    def run(self) -> tuple[Selection | None, Array, Array]:
        """The choice itself if no row is held; and the held rows' two kinds of residual."""
        everything, held = self.rows, self.held
        kept = np.delete(np.arange(len(everything.response)), held)
        rows, features = everything.subset(kept), everything.features(kept)
        with one_thread():
            selection = choose(features[kept], rows.response, rows.groups, self.search)
            fit, observed = selection.fit, everything.response[held]
            predicted = features[held] @ fit.coefficients + fit.intercept
        if len(held) and (calibration := _calibration(rows, selection)):
            predicted = calibration(predicted)
        return (
            None if len(held) else selection,
            observed - predicted,
            observed - rows.response.mean(),
        )


def cross_validate(
    rows: Dataset,
    search: Search,
    folds: int,
    jobs: int | None = None,
    advance: Callable[[float], None] = lambda share: None,
    selection: Selection | None = None,
) -> Validation:
    """Folds hold whole groups. The result is the same on any number of `jobs`.

    The choice on all rows is made too, unless it is given as `selection`.
    """
    whole = _Fold(rows, search, 0, np.zeros(0, dtype=np.intp))
    if search.skips_bags:
        # On so many rows, a choice between just two scalings adds no optimism that would show.
        selection = selection or whole.run()[0]
        assert selection is not None
        search = replace(search, standardize=selection.best.candidate.standardize)
    count = rows.groups.count
    repeats = min(
        math.ceil(PREDICTIONS_WANTED / len(rows.response)), 1 if folds == count else MOST_REPEATS
    )
    repeats = repeats if folds else 0
    tasks = [] if selection else [whole]
    for repeat in range(repeats):
        shuffled = Streams(search.seed, repeat).named("folds", count).permutation(count)
        fold_of = (shuffled % folds)[rows.groups.labels]
        tasks += [_Fold(rows, search, repeat, np.flatnonzero(fold_of == k)) for k in range(folds)]

    needed = COPIES_IN_MEMORY * 8 * len(rows.response) * rows.feature_count + machine.WORKER_BYTES
    workers = machine.workers_for(len(tasks), needed, jobs)
    residuals, of_mean = np.zeros((2, repeats, len(rows.response)))
    with closing(run_locally(tasks, workers, NEEDED_NEXT)) as finished:
        for task, (chosen, ours, means) in finished:
            if chosen is None:
                residuals[task.repeat, task.held], of_mean[task.repeat, task.held] = ours, means
            else:
                selection = chosen
            advance(1 / len(tasks))
    assert selection is not None
    return Validation(
        selection,
        _calibration(rows, selection),
        mean_score=rows.groups.mean_and_error(rows.groups.residuals_of_mean(rows.response) ** 2),
        tested=np.arange(len(rows.response)),
        units=rows.groups,
        residuals=residuals,
        of_mean=of_mean,
    )


def _calibration(rows: Dataset, selection: Selection) -> Calibration | None:
    """Leaving a row out moves the mean away from its class. That shift is taken off its score."""
    # A choice that was made in time has no residuals for the first rows, and its own calibration.
    if not rows.has_classes or np.isnan(selection.fit.left_out_residuals).any():
        return None
    scores = rows.response - selection.fit.left_out_residuals
    if rows.groups.count > 1:
        mean_of_others = rows.response - rows.groups.residuals_of_mean(rows.response)
        scores += rows.response.mean() - mean_of_others
    return Calibration.learn(scores, rows.response)
