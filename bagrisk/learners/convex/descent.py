"""Solving many convex problems at once by proximal gradient descent.

One step costs two matrix products for all the problems. Each problem takes Barzilai and Borwein's
two step lengths in turn, which adapt to its curvature. That is quick, but need not converge: the
problems that are left unsolved go on to `newton.py`.
"""

import numpy as np

from bagrisk.core.arrays import Array
from bagrisk.learners.convex.problem import Problems, shrink
from bagrisk.learners.work import count

STEPS_PER_CHECK = 3
EASING = 0.75  # what each step leaves of the lasso's excess


def descend(
    problems: Problems, start: Array, tolerance: float, most_steps: int, *, eased: bool = False
) -> tuple[Array, Array]:
    """Run proximal gradient descent from `start` on J problems at once.

    Return the coefficients, of shape (J, d), and the number of steps that each problem took to meet
    the `tolerance`, or infinity if it did not. If `eased`, the lasso penalty starts large and falls
    to its value, so that few columns enter in vain.
    """
    found, steps = start.copy(), np.full(len(start), np.inf)
    working, current = np.arange(len(start)), start
    gradients, row_gradients = problems.gradients(current)
    lengths = _first_lengths(problems, gradients)
    excess = np.abs(gradients).max(axis=1, keepdims=True) * (eased and problems.lasso > 0)
    for step in range(most_steps + 1):
        if step % STEPS_PER_CHECK == 0:
            is_done = problems.violations(current, gradients, row_gradients) <= tolerance
            found[working], steps[working[is_done]] = current, step
            if is_done.all():
                break
            if is_done.any():
                left = np.flatnonzero(~is_done)
                problems, working, current = problems.chosen(left), working[left], current[left]
                gradients, lengths, excess = gradients[left], lengths[left], excess[left]
        _count_step(problems)
        moved = current - lengths * gradients
        if problems.lasso > 0:
            excess = EASING * excess * (excess > 0.01 * problems.lasso)
            moved = shrink(moved, lengths * (problems.lasso + excess) * problems.penalised)
        new_gradients, row_gradients = problems.gradients(moved)
        move, change = moved - current, new_gradients - gradients
        if problems.lasso > 0:
            change *= move != 0  # the curvature along the columns in use is what matters
        if step % 2:
            lengths = _ratio(np.vecdot(move, move), np.vecdot(move, change), lengths)
        else:
            lengths = _ratio(np.vecdot(move, change), np.vecdot(change, change), lengths)
        current, gradients = moved, new_gradients
    return found, steps


def _count_step(problems: Problems) -> None:
    """Add the cost of one gradient step to the operation count that predicts a run's time.

    A step reads X twice for the whole batch, and multiplies by X twice for each problem.
    """
    (n, d), width = problems.features.shape, problems.features.itemsize
    count(constant=2.5e6, quadratic=3 * width * n * d, shared=True)
    many = len(problems.weights)
    count(linear=many * 40 * width * (n + d), quadratic=many * width * n * d / 2)


def _first_lengths(problems: Problems, gradients: Array) -> Array:
    """Return each problem's first step length for gradient descent, as a column.

    The length minimises the objective along the gradient, without the lasso's term, if the loss
    has its largest possible curvature, 1, at every row.
    """
    squares = np.vecdot(gradients, gradients)
    changes = gradients.astype(problems.features.dtype, copy=False) @ problems.features.T
    curvatures = np.vecdot(problems.weights, changes**2)
    return _ratio(squares, curvatures + problems.ridge * squares, np.zeros_like(gradients[:, :1]))


def _ratio(numerators: Array, denominators: Array, otherwise: Array) -> Array:
    """Return the ratios as a column, with `otherwise` where one is not positive and finite."""
    ratios = (numerators / denominators)[:, None]
    return np.where(np.isfinite(ratios) & (ratios > 0), ratios, otherwise)
