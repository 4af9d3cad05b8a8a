"""Two measures of when the row-by-row theory fails.

It takes each row's susceptibility to be the same in every training set, and its score to be normal.
`losses` is each row's expected loss E_i, for one member.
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
    """How much the susceptibilities vary, as where a row's few near twins may or may not be drawn.

    The relative variance of 1 + c_i is u_i = (a_i/(θn/N))² Σ_j T_ij² s_j², and this is
    √(Σ E_i u_i²/Σ E_i). A few rows decide it, so they are taken at even steps of the cumulative E.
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
    """Return `scatter` for the rows of another table, whose expected losses are `losses`.

    Such a row has no a_i of its own, and takes the one that the squared loss would give it.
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
    """Return the rows at even steps of the cumulative loss, and how many steps each has."""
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
    """About the share by which the theory is too low, since a rare class may miss a bag altogether.

    For each set of rows that lie off a column's commonest value, it is the chance that no other of
    them is in the bag, times what their losses then rise by. `loss_at` takes y and a score.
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
    """Return `absent` for the rows of another table, which may have many of a rare class.

    For each rare set, it is the chance that the bag has none of it, times what the test rows'
    losses then rise by.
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
    """Return the rows that lie off each column's commonest value, the smallest set first."""
    sets = {}
    for column in data.x.array.T:
        values, counts = np.unique(column, return_counts=True)
        rows = np.flatnonzero(column != values[counts.argmax()])
        if len(rows) and counts.max() > 1:
            sets[rows.tobytes()] = rows
    return sorted(sets.values(), key=len)
