"""Solving a batch of convex problems on one X: by gradient steps, then by Newton's method."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from bagrisk.core.arrays import Array
from bagrisk.core.errors import RunError
from bagrisk.learners.convex.corrections import Corrections
from bagrisk.learners.convex.descent import descend
from bagrisk.learners.convex.newton import solve_by_newton
from bagrisk.learners.convex.problem import CERTIFIED, Problems
from bagrisk.learners.work import count
from bagrisk.linalg.cholesky import factorise, solve

# Single precision is twice as fast, and good for the first few digits.
ROUGH_TOLERANCE, ROUGH_STEPS = 3e-5, 105
# A problem that took longer than this is cheaper to finish by Newton's method.
FINE_STEPS = 90
LEAST_FOR_CORRECTIONS = 30_000  # entries of X
FINE_TOLERANCE = CERTIFIED / 4  # a coefficient's error can be some tens of times the violation


def solve_all(problems: Problems, starts: Array | None = None) -> Array:
    """Return the minimisers of J problems, of shape (J, d), each checked to be optimal.

    `starts` are guesses at the minimisers, such as those of a neighbouring penalty. A `RunError`
    is raised if a problem has no unique minimiser, or cannot be solved accurately.
    """
    features = problems.features
    n, d = features.shape
    count(constant=1e7, quadratic=150 * n * d, shared=True)
    if d == 0:
        return np.zeros((len(problems.weights), 0))
    if problems.ridge == problems.lasso == 0:
        _refuse_if_wide(problems)
    # Without a lasso, X = LQᵀ may be replaced by the n × n triangle L, and then b = Qz.
    is_plain = problems.lasso == 0 and problems.masks is None and not problems.has_intercept
    if is_plain and d > 1.5 * n:
        count(cubic=n * n * (d + n), shared=True)
        factor = factorise((features @ features.T).T)
        if factor is not None:
            triangle = np.tril(factor)
            if starts is not None:
                starts = solve(factor, features @ starts.T).T @ triangle
            scores = triangle @ solve_all(replace(problems, features=triangle), starts).T
            return solve(factor, scores).T @ features

    found, is_solved = _by_descent(problems, starts)
    unsolved = np.flatnonzero(~is_solved)
    if len(unsolved):
        found[unsolved] = solve_by_newton(problems.chosen(unsolved), found[unsolved])
    return found


def _refuse_if_wide(problems: Problems) -> None:
    used = problems.features.any(axis=0) * (1 if problems.masks is None else problems.masks)
    rows, columns = np.broadcast_arrays(np.count_nonzero(problems.weights, axis=1), used.sum(-1))
    if (rows < columns).any():
        worst = (rows - columns).argmin()
        raise RunError(
            f"a bag has {rows[worst]} rows for {columns[worst]:.0f} columns, so the loss has no "
            "unique minimiser; give a ridge or a lasso, or raise n or theta"
        )


def _by_descent(problems: Problems, starts: Array | None) -> tuple[Array, NDArray[np.bool_]]:
    """Return the coefficients after a limited number of gradient steps, and which are optimal.

    The second result has a flag for each problem. The first steps are taken in single precision.
    """
    with np.errstate(all="ignore"):  # a problem that diverges is started afresh
        single = problems.in_single_precision()
        zeros = np.zeros((len(single.weights), single.features.shape[1]), single.features.dtype)
        first = zeros if starts is None else starts.astype(zeros.dtype)
        rough, steps = descend(single, first, ROUGH_TOLERANCE, ROUGH_STEPS, eased=starts is None)
        found = np.nan_to_num(rough, posinf=0.0, neginf=0.0).astype(np.float64)
        is_near = steps <= FINE_STEPS
        # Separable labels make a gradient small with no minimiser near. Newton's method can tell.
        if problems.loss.needs_labels and problems.ridge == problems.lasso == 0:
            is_near[:] = False
        if len(near := np.flatnonzero(is_near)):
            fine, is_near[near] = _refined(problems.chosen(near), found[near], single.features)
            found[near] = np.nan_to_num(fine, posinf=0.0, neginf=0.0)
    return found, is_near


def _refined(problems: Problems, rough: Array, single: Array) -> tuple[Array, NDArray[np.bool_]]:
    """Return the coefficients after further steps from `rough` solutions, and which are optimal.

    A large X is multiplied as its copy `single`, in single precision. The test that a solution is
    optimal is always made in double.
    """
    if single.size >= LEAST_FOR_CORRECTIONS:
        corrections = Corrections.of(problems, rough, single)
        fine, steps = descend(corrections, rough, FINE_TOLERANCE, FINE_STEPS)
        violations = problems.violations(fine, *problems.gradients(fine))
        return fine, (steps <= FINE_STEPS) & (violations <= 2 * FINE_TOLERANCE)
    fine, steps = descend(problems, rough, FINE_TOLERANCE, FINE_STEPS)
    return fine, steps <= FINE_STEPS
