"""Ridge fits and left-out residuals for nested bags with more rows than the table's rank.

The solver uses the normal equations, written for the table's left singular vectors, with a constant
column for an intercept. So they are well conditioned however collinear the columns are, unless the
bag is nearly square or misses a principal axis. For the bag's hat matrix H, a group g that is left
out has the residuals

    (I − H_gg)⁻¹ (its ordinary residuals)
"""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import blas, lapack

from bagrisk.core.arrays import Array, Indices
from bagrisk.learners.left_out.axes import Axes
from bagrisk.learners.left_out.bags import NestedBags, Solutions

# Rounding errors grow by at most the condition of the normal equations over the least
# 1 − leverage. That bound is cautious: up to here, left-out residuals keep eight digits.
LARGEST_GROWTH = 1e9
SMALL_LEVERAGE = 0.01
CACHED_ROWS = 512  # a block of this many rows stays in the processor's cache


def solve_tall(
    axes: Axes, response: Array, bags: NestedBags, penalty: float, has_intercept: bool
) -> tuple[Solutions, Indices]:
    """Fit ridge at the `penalty` nλ to nested bags that have more rows than the table's rank.

    `axes` is the table in the coordinates of its principal components. The first result has each
    bag's coefficients, its intercept, and the change in each row's residual when the row's group is
    left out. The second lists the bags that could not be solved accurately, whose results are 0.
    """
    roots = np.sqrt(bags.weights)
    rows = _weighted_rows(axes, bags, has_intercept)
    targets = roots * response[bags.rows]
    penalties = np.zeros(rows.shape[1])
    penalties[: axes.count] = penalty / axes.lengths**2
    groups = list(bags.groups_by_size(least=2))

    normal, moments, start = np.diag(penalties), np.zeros(len(penalties)), 0
    solutions, inverses = np.zeros((len(penalties), len(bags.ends))), []
    for number, end in enumerate(bags.ends):
        added = rows[start:end]
        normal += added.T @ added
        moments += targets[start:end] @ added
        start = end
        root, condition = _inverse_root(normal, penalties)
        inverses.append((root, condition / LARGEST_GROWTH))
        solutions[:, number] = (root @ moments) @ root if condition < LARGEST_GROWTH else 0

    residuals = targets - solutions.T @ rows.T
    optimism, unsolved = np.zeros_like(residuals), []
    leverages = _Leverages(rows)
    for number, (end, (root, least_slack)) in enumerate(zip(bags.ends, inverses, strict=True)):
        inside = [places[places[:, 0] < end] for places in groups]
        found = _optimism(leverages, root, residuals[number, :end], inside, least_slack)
        if found is None:
            unsolved.append(number)
            solutions[:, number] = 0
        else:
            optimism[number, :end] = found / roots[:end]

    coefficients = solutions[: axes.count] / axes.lengths[:, None]
    intercepts = solutions[-1] * _constant(axes) if has_intercept else np.zeros(len(bags.ends))
    return Solutions(coefficients, intercepts, optimism.T), np.array(unsolved, dtype=np.intp)


def _constant(axes: Axes) -> float:
    """Return 1/√n, the value that fills the intercept's column in a fit to a table of n rows.

    The fit's other columns are the table's left singular vectors, whose length is about 1 too.
    """
    return len(axes.scores) ** -0.5


def _weighted_rows(axes: Axes, bags: NestedBags, has_intercept: bool) -> Array:
    rows = np.full((len(bags.rows), axes.count + has_intercept), _constant(axes))
    rows[:, : axes.count] = axes.scores.take(bags.rows, 0)
    if (bags.weights != 1).any():
        rows *= np.sqrt(bags.weights)[:, None]
    return rows


def _inverse_root(normal: Array, penalties: Array) -> tuple[Array, float]:
    """Return the inverse Cholesky factor of the `normal` equations, and a rough condition number.

    Rounding errors grow with that number, which is infinite if the factorisation fails.
    """
    factor, failed = lapack.dpotrf(normal, lower=True, clean=True)
    if failed:
        return factor, np.inf
    root = lapack.dtrtri(factor, lower=True, overwrite_c=True)[0]
    # Each axis counts at the usual size, so that one which the bag misses shows as singular.
    sizes = (normal.diagonal() - penalties).max() + penalties
    return root, float(np.einsum("ij,ij->j", root, root) @ sizes)


class _Leverages:
    """A calculator of the leverages of a bag's rows, which on a large table is most of the work."""

    def __init__(self, rows: Array) -> None:
        self.rows = rows

    def of(self, root: Array, end: int) -> Array:
        """Return the leverages of the first `end` rows, in a ridge fit to just those rows.

        `root` is the inverse Cholesky factor of that fit's normal equations. Small leverages may be
        found in single precision, which is twice as quick and errs by under 1e-8 for them.
        """
        if len(root) > end * SMALL_LEVERAGE / 2 or np.linalg.cond(root) > 3:
            return _squared_lengths(blas.dtrmm, root, self.rows[:end])
        leverage = _squared_lengths(blas.strmm, root.astype(np.float32), self._singles[:end])
        large = np.flatnonzero(leverage > SMALL_LEVERAGE)
        leverage[large] = _squared_lengths(blas.dtrmm, root, self.rows[large])
        return leverage

    @cached_property
    def _singles(self) -> NDArray[np.float32]:
        return self.rows.astype(np.float32)


def _squared_lengths(multiply: Any, root: NDArray[Any], rows: NDArray[Any]) -> Array:
    """Return ‖`root` x‖² for each row x, where `multiply` is a BLAS triangular product."""
    lengths = np.empty(len(rows))
    for start in range(0, len(rows), CACHED_ROWS):
        whitened = multiply(1.0, root, rows[start : start + CACHED_ROWS].T, lower=True).T
        lengths[start : start + CACHED_ROWS] = np.einsum("ij,ij->i", whitened, whitened)
    return lengths


def _optimism(
    leverages: _Leverages, root: Array, residuals: Array, groups: list[Indices], least_slack: float
) -> Array | None:
    """Return each row's residual with its group left out, less its ordinary residual.

    `root` is the inverse Cholesky factor of the bag's normal equations. `groups` holds the rows of
    the groups with several rows, in one array for each size. The result is None if it would be
    inaccurate, which is when some group's 1 − leverage is below `least_slack`.
    """
    if least_slack >= 1:
        return None
    leverage = leverages.of(root, len(residuals))
    if 1 - leverage.max() < least_slack:
        return None
    optimism = residuals * leverage / (1 - leverage)
    for places in groups:
        blocks, own = np.tensordot(leverages.rows[places], root.T, 1), residuals[places, None]
        # (I − VVᵀ)⁻¹ = I + V(I − VᵀV)⁻¹Vᵀ, and the smaller of the two systems is solved.
        is_large = blocks.shape[1] > blocks.shape[2]
        products = blocks.mT @ blocks if is_large else blocks @ blocks.mT
        slack = np.eye(products.shape[1]) - products
        try:
            np.linalg.cholesky(slack - least_slack * np.eye(products.shape[1]))
        except np.linalg.LinAlgError:
            return None
        if is_large:
            optimism[places] = (blocks @ np.linalg.solve(slack, blocks.mT @ own))[..., 0]
        else:
            optimism[places] = np.linalg.solve(slack, products @ own)[..., 0]
    return optimism
