"""Cross-validating the whole procedure of choosing and fitting a model.

Each fold learns its own medians, classes and column scales, and chooses its own candidate.
"""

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
    """The model chosen on all rows, and the residuals of rows that were held out of the choice.

    Attributes
    ----------
    selection : the candidates' scores and the chosen fit, on all rows.
    calibration : for two classes, the map from the chosen fit's score to a probability.
    mean_score : the error of predicting the mean and its standard error, found as a candidate's.
    tested : the indices of the rows that were held out.
    units : the independent sets among the tested rows.
    residuals : the tested rows' residuals, of shape (splits into folds, tested rows). For two
        classes they are those of the probabilities.
    of_mean : the same residuals for predicting the mean.
    of_last : the same residuals for predicting the last value, in validation in time.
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
    """One task of cross-validation: choosing and fitting a model without the `held` rows.

    `repeat` numbers the split into folds that the task belongs to.
    """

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
        """Choose and fit a model without this fold's held-out rows, and test it on those rows.

        Return three results. The first is the candidates' errors and the chosen fit, but only if no
        row is held out, and otherwise None. The second is the held-out rows' residuals under the
        model. The third is their residuals when the training rows' mean is the prediction.
        """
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
    """Cross-validate the whole search, by repeating the choice of a model in each of the `folds`.

    Folds hold whole groups, and the result does not depend on the number of `jobs`. The choice on
    all rows is made too, unless it is given as `selection`.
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
    """Return the map from the chosen fit's scores to probabilities, or None without two classes.

    It is learnt from the left-out scores. Leaving a row out moves the mean away from its class, so
    that shift is first taken off its score. The result is also None if some row has no such score.
    """
    # A choice that was made in time has no residuals for the first rows, and its own calibration.
    if not rows.has_classes or np.isnan(selection.fit.left_out_residuals).any():
        return None
    scores = rows.response - selection.fit.left_out_residuals
    if rows.groups.count > 1:
        mean_of_others = rows.response - rows.groups.residuals_of_mean(rows.response)
        scores += rows.response.mean() - mean_of_others
    return Calibration.learn(scores, rows.response)
