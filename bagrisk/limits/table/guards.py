"""Two measures of how far to trust the predicted errors of a fit to rows drawn from a table.

The theory takes each row's susceptibility to be the same in every training set, and its score to be
normal. `scatter` measures how much the susceptibilities vary. `absent` measures the error that is
missed when a bag may lack all rows of a rare kind. Throughout, `losses` is each row's expected loss
E_i, for one member.
"""

import math
from collections.abc import Callable
from functools import lru_cache

import numpy as np

from bagrisk.core.arrays import Array, Indices
from bagrisk.limits.table.squared import Problem, Solution
from bagrisk.populations.table import TableData

PROBED_ROWS, NUMBERS_AT_ONCE = 500, 5_000_000
LEAST_CHANCE = 1e-4


def scatter(problem: Problem, solution: Solution, losses: Array) -> float:
    """Return how much a table's rows' susceptibilities vary from one training set to another.

    The theory takes them to be fixed, so a large value means that it fails. They vary where a
    row's few near twins may or may not be drawn. For row i, the relative variance of 1 + c_i is
    u_i = (a_i/(θn/N))² Σ_j T_ij² s_j². Here a and s² are the mean and the variance of the slope of
    a row's gradient in its score, and T_ij is how much row j's randomness adds to the variance of
    row i's score. `solution` holds all three.

    The result is √(Σ E_i u_i²/Σ E_i), for the rows' expected `losses` E. A few rows decide it, so
    rows are probed at even steps of the cumulative loss.
    """
    smoother = solution.smoother
    rows, counts = _probed(np.argsort(smoother.susceptibilities, kind="stable"), losses)
    blocks = _blocks(rows, len(losses))
    sums = np.concatenate(
        [smoother.transfer_rows(block) ** 2 @ solution.gain_variances for block in blocks]
    )
    variances = (solution.gains[rows] / (problem.share * problem.theta)) ** 2 * sums
    return math.sqrt(counts @ variances**2 / PROBED_ROWS)


def scatter_on_test(problem: Problem, solution: Solution, losses: Array) -> float:
    """Return how much a separate test table's susceptibilities vary between training sets.

    The theory takes them to be fixed, so a large value means that it fails. The result is the root
    mean square of their relative variances, weighted by the test rows' expected `losses`. A test
    row's gradient is taken to be that of the squared loss, since `solution` has none for it.
    """
    rows, counts = _probed(np.argsort(losses, kind="stable"), losses)
    variances = []
    for block in _blocks(rows, len(problem.y)):
        transfer, susceptibilities = solution.smoother.test_transfer_rows(block)
        gains = problem.weights / (1 + np.outer(susceptibilities, problem.weights))
        sums = transfer**2 @ solution.gain_variances
        variances.append((gains @ problem.chances / problem.theta) ** 2 * sums)
    return math.sqrt(counts @ np.concatenate(variances) ** 2 / PROBED_ROWS)


def _probed(order: Indices, losses: Array) -> tuple[Indices, Indices]:
    """Choose a few of a table's rows to examine, favouring those with large `losses`.

    The rows are put in the given `order`, and `PROBED_ROWS` evenly spaced points are taken along
    the running sum of their losses. Return the rows that those points hit, and each one's hits.
    """
    steps = (np.arange(PROBED_ROWS) + 0.5) / PROBED_ROWS * losses.sum()
    places = np.minimum(np.searchsorted(losses[order].cumsum(), steps), len(order) - 1)
    rows, counts = np.unique(order[places], return_counts=True)
    return rows, counts


def _blocks(rows: Indices, width: int) -> list[Indices]:
    return np.array_split(rows, math.ceil(len(rows) * width / NUMBERS_AT_ONCE))


def absent(
    problem: Problem,
    solution: Solution,
    losses: Array,
    data: TableData,
    loss_at: Callable[[Array, Array], Array],
) -> float:
    """Return about the share by which a table's theory is too low, as bags may miss a rare class.

    A rare class is the set of rows that lie off one column's commonest value. Each adds the chance
    that no other of its rows is in the bag, times the rise in its rows' losses that follows. The
    sum is divided by that of `losses`, the rows' expected losses. `loss_at` takes y and a score.
    """
    total = 0.0
    for rows in (rows for rows in _rare_sets(data) if len(rows) > 1):
        chance = max(1 - problem.share * problem.theta, 0.0) ** (len(rows) - 1)
        if chance < LEAST_CHANCE:
            break
        try:
            residuals = solution.smoother.set_residuals(solution.targets, rows)
        except np.linalg.LinAlgError:  # without them, the fit has no solution
            return math.inf
        rises = loss_at(problem.y[rows], solution.targets[rows] - residuals) - losses[rows]
        total += chance * max(float(rises.sum()), 0.0)
    return total / (float(losses.sum()) or 1.0)


def absent_on_test(
    problem: Problem,
    solution: Solution,
    losses: Array,
    data: TableData,
    loss_at: Callable[[Array, Array], Array],
) -> float:
    """Return about the share by which the predicted loss on a test table is too low.

    The cause is that a bag may miss a rare class: the training rows that lie off one column's
    commonest value. The test table may have many rows like them. Each class adds the chance that
    the bag has none of it, times the rise that follows in `losses`, the test rows' expected
    losses. `loss_at` takes y and a score.
    """
    assert data.test_y is not None
    smoother, total = solution.smoother, 0.0
    for rows in _rare_sets(data):
        chance = max(1 - problem.share * problem.theta, 0.0) ** len(rows)
        if chance < LEAST_CHANCE:
            break
        # Rows whose targets are what the others predict leave the fit as it is without them.
        targets = solution.targets.copy()
        try:
            targets[rows] -= smoother.set_residuals(solution.targets, rows)
        except np.linalg.LinAlgError:
            return math.inf
        rises = loss_at(data.test_y.array, smoother.test_predictions(targets)) - losses
        total += chance * max(float(rises.sum()), 0.0)
    return total / (float(losses.sum()) or 1.0)


@lru_cache(maxsize=2)
def _rare_sets(data: TableData) -> list[Indices]:
    """Return, for each column, the indices of the rows that lie off its commonest value.

    Each distinct set is given once, the smallest first. A column that is constant, or that repeats
    no value, gives none.
    """
    sets = {}
    for column in data.x.array.T:
        values, counts = np.unique(column, return_counts=True)
        rows = np.flatnonzero(column != values[counts.argmax()])
        if len(rows) and counts.max() > 1:
            sets[rows.tobytes()] = rows
    return sorted(sets.values(), key=len)
