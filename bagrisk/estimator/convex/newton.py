"""One problem by Newton's method, which does not mind a small penalty or correlated columns.

With a lasso it is an active-set method. While no coefficient changes sign the objective is smooth,
so each step keeps the signs, and a coefficient that reaches 0 stays there until it is let in again.
Every step lowers the objective.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import lapack
from scipy.optimize import brentq

from bagrisk.errors import RunError
from bagrisk.estimator.cholesky import add_to_diagonal, solve
from bagrisk.estimator.convex.problem import CERTIFIED, Problems
from bagrisk.model.arrays import Array
from bagrisk.model.losses import LOGISTIC

DAMPING = 1e-10  # of the mean curvature, so that a flat direction has a long step, but a step
# A small violation can hide a large error where the problem is ill-conditioned.
TOLERANCE = CERTIFIED / 100


def solve_by_newton(problem: Problems, start: Array) -> Array:
    """The minimiser (d,) of one problem, whose rows all have a positive weight."""
    current = np.zeros_like(start)
    if problem.values(start[None]) < problem.values(current[None]):
        current = start
    may_grow, violation = True, np.inf
    for _ in range(200 + 30 * min(problem.features.shape)):
        gradients, pulls = problem.gradients(current[None])
        before, violation = violation, problem.violations(current[None], gradients, pulls)[0]
        _refuse_if_separated(problem, current)
        if violation <= TOLERANCE or before <= violation <= CERTIFIED:  # rounding has the last word
            return current
        slopes = problem.least_subgradients(current[None], gradients)[0]
        current, may_grow = _step(problem, current, slopes, may_grow)
    raise RunError(
        f"a member's optimality conditions hold only to {violation:.0e}, and must to "
        f"{CERTIFIED:g}; the problem is too ill-conditioned, so raise ridge or lasso"
    )


def _refuse_if_separated(problem: Problems, coefficients: Array) -> None:
    is_free = problem.loss == LOGISTIC and problem.ridge == problem.lasso == 0
    if is_free and (problem.responses[0] * (problem.features @ coefficients) > 0).all():
        raise RunError(
            f"the labels of a bag of {len(problem.features)} rows are separable, so the logistic "
            "loss has no minimiser; give a ridge or a lasso, or raise n or theta"
        )


def _step(problem: Problems, current: Array, slopes: Array, may_grow: bool) -> tuple[Array, bool]:
    """The next coefficients, and whether the step ran its course, so that more may be let in."""
    if problem.lasso == 0:
        direction = _direction(problem, current, slopes, np.ones(len(current), dtype=bool))
        return current + _best_length(problem, current, direction, np.inf) * direction, True

    is_entering = (current == 0) & (slopes != 0) & (may_grow or not slopes[current != 0].any())
    signs = np.where(is_entering, -np.sign(slopes), np.sign(current))
    value = problem.values(current[None])[0]
    while True:
        direction = _direction(problem, current, slopes, signs != 0)
        with np.errstate(divide="ignore", invalid="ignore"):
            reach = np.where(direction * signs < 0, -current / direction, np.inf)
        # A long step may drop many coefficients at once.
        for length in (1.0, 0.25):
            moved = np.where(reach <= length, 0.0, current + length * direction)
            if reach.min() < length and problem.values(moved[None])[0] < value:
                return moved, False
        if reach.min() > 0:
            break
        signs[reach == 0] = 0  # these would enter with the wrong sign
    length = _best_length(problem, current, direction, reach.min())
    return np.where(reach <= length, 0.0, current + length * direction), length < reach.min()


def _direction(
    problem: Problems, current: Array, slopes: Array, is_free: NDArray[np.bool_]
) -> Array:
    """Newton's step in the free coefficients, through the smaller of the two Gram matrices."""
    weights, scores = problem.weights[0], problem.features @ current
    roots = np.sqrt(weights * problem.loss.curvature(problem.responses[0], scores))
    rows = problem.features.compress(is_free, axis=1) * roots[:, None]
    rows = rows if roots.all() else rows[roots > 0]
    ridge = max(problem.ridge, DAMPING * float(weights @ problem.row_power))
    direction, downhill = np.zeros_like(current), -slopes[is_free]
    if rows.size == 0:
        direction[is_free] = downhill / ridge
    elif len(rows) >= rows.shape[1]:
        direction[is_free] = _solve(rows.T @ rows, ridge, downhill)
    else:
        in_rows = _solve(rows @ rows.T, ridge, rows @ downhill)
        direction[is_free] = (downhill - in_rows @ rows) / ridge
    return direction


def _solve(gram: Array, ridge: float, right_side: Array) -> Array:
    matrix = add_to_diagonal(gram, ridge).T
    factor, failed = lapack.dpotrf(matrix, lower=True, clean=False, overwrite_a=True)
    if failed:
        raise RunError("a member's columns differ too much in size to be solved; raise ridge")
    return solve(factor, right_side)


def _best_length(problem: Problems, current: Array, direction: Array, longest: float) -> float:
    """Where the objective stops falling, found from its slope, which keeps more digits."""
    scores, change = problem.features @ current, problem.features @ direction
    signs = np.sign(np.where(current == 0, direction, current))
    from_penalty = (problem.ridge * current + problem.lasso * signs) @ direction
    growth, weighted = problem.ridge * (direction @ direction), problem.weights[0] * change

    def slope(length: float) -> float:
        pulls = problem.loss.pull(problem.responses[0], scores + length * change)
        return from_penalty + length * growth - weighted @ pulls

    first, length = slope(0.0), min(1.0, longest)
    if first >= 0:
        return 0.0
    if slope(length) <= -0.01 * first:
        return length
    # A flat direction can be too long by many orders of magnitude.
    while slope(length / 16) > 0:
        length /= 16
    return brentq(slope, length / 16, length, xtol=1e-300, rtol=1e-10)
