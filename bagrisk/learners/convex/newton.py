"""Solving convex problems one by one with Newton's method, which copes with ill-conditioning.

With a lasso it is an active-set method. While no coefficient changes sign the objective is smooth,
so each step keeps the signs, and a coefficient that reaches 0 stays there until it is let in again.
Every step lowers the objective.
"""

from itertools import count

import numpy as np
from scipy.optimize import brentq

from bagrisk.core.arrays import Array
from bagrisk.core.errors import RunError
from bagrisk.learners.convex.hessian import Hessian
from bagrisk.learners.convex.problem import CERTIFIED, Problems

NEARLY = 0.85  # a column is nearly in use if its gradient is this share of the lasso
# A small violation can hide a large error where the problem is ill-conditioned.
TOLERANCE = CERTIFIED / 100


def solve_by_newton(problems: Problems, starts: Array) -> Array:
    """Return the minimisers of J problems, of shape (J, d), by Newton's method from `starts`.

    Each problem is solved on the columns that are in use or nearly so. Its optimality conditions
    are then checked on all the columns, and any columns that break them are added for another pass.
    """
    with np.errstate(all="ignore"):  # a start may have diverged
        is_useful = problems.values(starts) < problems.values(np.zeros_like(starts))
    found, is_candidate = starts * is_useful[:, None], np.zeros(starts.shape, dtype=bool)
    is_due = np.ones(len(found), dtype=bool)
    for attempt in count():
        gradients, row_gradients = problems.gradients(found)
        if attempt:
            is_due = ~(problems.violations(found, gradients, row_gradients) <= CERTIFIED)
        if not is_due.any():
            break
        is_near = np.abs(gradients) >= NEARLY * problems.lasso * problems.penalised
        is_new = ~is_candidate & ((found != 0) | is_near)
        is_new &= problems.masks is None or problems.masks > 0
        if attempt and not is_new[is_due].any(axis=1).all():
            raise _failure(problems.violations(found, gradients, row_gradients).max())
        is_candidate[is_due] |= is_new[is_due]
        for number in np.flatnonzero(is_due).tolist():
            columns = is_candidate[number].nonzero()[0]
            if (problem := problems.alone(number, columns)).features.size:
                found[number, columns] = _minimise(problem, found[number, columns])
    return found


def _minimise(problem: Problems, current: Array) -> Array:
    """Return the minimiser of one problem, by Newton steps from the coefficients `current`.

    Every row must have a positive weight. The caller checks that the result is optimal.
    """
    may_grow, violation, hessian = True, np.inf, Hessian(problem)
    for _ in range(200 + 30 * min(problem.features.shape)):
        gradients, row_gradients = problem.gradients(current[None])
        before = violation
        violation = problem.violations(current[None], gradients, row_gradients)[0]
        _refuse_if_separated(problem, current)
        if violation <= TOLERANCE or before <= violation <= CERTIFIED:  # only rounding is left
            break
        slopes = problem.least_subgradients(current[None], gradients)[0]
        hessian.move_to(current)
        current, may_grow = _step(problem, current, slopes, hessian, may_grow)
    return current


def _failure(violation: float) -> RunError:
    return RunError(
        f"a member's optimality conditions hold only to {violation:.0e}, and must to "
        f"{CERTIFIED:g}; the problem is too ill-conditioned, so raise ridge or lasso"
    )


def _refuse_if_separated(problem: Problems, coefficients: Array) -> None:
    is_free = problem.loss.needs_labels and problem.ridge == problem.lasso == 0
    if is_free and (problem.responses[0] * (problem.features @ coefficients) > 0).all():
        raise RunError(
            f"the labels of a bag of {len(problem.features)} rows are separable, so the logistic "
            "loss has no minimiser; give a ridge or a lasso, or raise n or theta"
        )


def _step(
    problem: Problems, current: Array, slopes: Array, hessian: Hessian, may_grow: bool
) -> tuple[Array, bool]:
    """Take one Newton step on a convex problem, from the coefficients `current`.

    `slopes` is the objective's least-norm subgradient there. With a lasso, `may_grow` lets
    coefficients that are 0 become non-zero. Return the new coefficients, and the next step's
    `may_grow`, which is true if no coefficient reached 0 in this step.
    """
    if problem.lasso == 0:
        direction = hessian.newton_step(slopes, np.arange(len(current)))
        return current + _best_length(problem, current, direction, np.inf) * direction, True

    is_entering = (current == 0) & (slopes != 0) & (may_grow or not slopes[current != 0].any())
    signs = np.where(is_entering, -np.sign(slopes), np.sign(current))
    value = problem.values(current[None])[0]
    while True:
        direction = hessian.newton_step(slopes, signs.nonzero()[0])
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


def _best_length(problem: Problems, current: Array, direction: Array, longest: float) -> float:
    """Return a step length along `direction`: the full step, or where the objective stops falling.

    The length is at most 1 and at most `longest`. The search uses the objective's slope, which
    keeps more digits than its value.
    """
    scores, change = problem.features @ current, problem.features @ direction
    signs = np.sign(np.where(current == 0, direction, current))
    of_slopes = problem.penalised * direction
    from_penalty = (problem.ridge * current + problem.lasso * signs) @ of_slopes
    growth, weighted = problem.ridge * (of_slopes @ of_slopes), problem.weights[0] * change

    def slope(length: float) -> float:
        row_gradients = problem.loss.negative_gradient(
            problem.responses[0], scores + length * change
        )
        return from_penalty + length * growth - weighted @ row_gradients

    first, length = slope(0.0), min(1.0, longest)
    if first >= 0:
        return 0.0
    if slope(length) <= -0.01 * first:
        return length
    # A flat direction can be too long by many orders of magnitude.
    while slope(length / 16) > 0:
        length /= 16
    return brentq(slope, length / 16, length, xtol=1e-300, rtol=1e-10)
