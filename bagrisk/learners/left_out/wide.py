"""Ridge fits for wide bags, with the residuals that each group of rows has when it is left out.

A bag is wide here if it has no more rows than the rank of the table X. The bags are nested, each
holding the rows of the one before, so one Cholesky factor L serves them all.

Let T be the matrix that weights a bag's rows and removes the intercept, and let A = TX. Let
LLᵀ = AAᵀ + nλI, R = L⁻¹T and z = Ry. The coefficients are XᵀRᵀz. With a group g left out, its
residuals are (P_gg)⁻¹(Py)_g for P = RᵀR, which is the regression of z on the group's columns of R.
A smaller bag has just the leading rows of R and z.
"""

import numpy as np
from scipy.linalg import blas, lapack

from bagrisk.core.arrays import Array, Indices
from bagrisk.learners.left_out.axes import Axes
from bagrisk.learners.left_out.bags import NestedBags, Solutions
from bagrisk.learners.left_out.blocks import regress_each
from bagrisk.learners.left_out.contrasts import Contrasts
from bagrisk.linalg import cholesky

LARGEST_GRAM_CONDITION = 1e7  # left-out residuals are ratios of small numbers, so this is strict
LARGEST_RESIDUAL, MOST_REFINEMENTS = 1e-9, 3  # of a fit that interpolates, relative to y
SAFETY = 1e3  # how far a bag's least singular value must be above rounding


def solve_wide(
    axes: Axes, response: Array, bags: NestedBags, penalty: float, has_intercept: bool
) -> Solutions | None:
    """Fit ridge at the `penalty` nλ to nested bags that have no more rows than the table's rank.

    `axes` is the table in the coordinates of its principal components. Return each bag's
    coefficients, its intercept, and the change in each row's residual when the row's group is left
    out. The result is None if the rows are too near to being linearly dependent.
    """
    rows, targets = axes.rows.take(bags.rows, 0), response[bags.rows]
    contrasts = Contrasts(bags.weights, has_intercept)
    inverse = inverse_factor(contrasts.of(rows), penalty, bags.weights @ np.vecdot(rows, rows))
    if inverse is None or is_near_rounding(axes, inverse, bags.weights.max()):
        return None

    columns = contrasts.transposed(inverse.T)  # Rᵀ
    whitened = targets @ columns  # z
    leading = bags.holds[1:] if has_intercept else bags.holds  # which rows of R each bag has
    duals = columns @ (whitened[:, None] * leading)
    coefficients = rows.T @ duals
    optimism = -penalty * duals / bags.weights[:, None]  # minus the ordinary residuals
    for places in bags.groups_by_size():
        optimism[places] += np.moveaxis(regress_each(columns[places], whitened, leading), 0, 2)

    for _ in range(MOST_REFINEMENTS + 1):
        misses = targets[:, None] - rows @ coefficients
        intercepts = intercepts_of(bags, misses, has_intercept)
        residuals = (misses - intercepts) * bags.holds
        if penalty or _is_interpolated(residuals, targets):
            return Solutions(coefficients, intercepts, optimism)
        coefficients += rows.T @ (columns @ (columns.T @ residuals * leading))
    return None


def _is_interpolated(residuals: Array, targets: Array) -> bool:
    """Return whether fits without a penalty pass through their own rows, as they must.

    Forming coefficients from dual ones loses the square of the condition number. Beside one huge
    column that can be every digit, and the residuals then show it.
    """
    return bool(np.abs(residuals).max() <= LARGEST_RESIDUAL * np.abs(targets).max())


def intercepts_of(bags: NestedBags, misses: Array, has_intercept: bool) -> Array:
    """Return each bag's intercept, which is the weighted mean of `misses` over the bag's rows.

    `misses` holds y − Xb for each bag's coefficients b, of shape (rows, bags). Without an
    intercept, the result is all 0.
    """
    if not has_intercept:
        return np.zeros(len(bags.ends))
    shares = bags.holds * bags.weights[:, None]
    return (shares * misses).sum(axis=0) / shares.sum(axis=0)


def sum_wide_bags(
    axes: Axes, response: Array, bags: Indices, penalty: float, has_intercept: bool
) -> Solutions | None:
    """Fit ridge to equal-sized bags with no more rows than the table's rank, and sum the fits.

    `axes` is the table in the coordinates of its principal components. `bags` holds row indices, of
    shape (bags, rows of each). Each row must have weight 1 and be a group of its own. Such bags
    share the matrix that removes the intercept, which saves most of the time that small bags take.

    Return the sums of the coefficients, of the intercepts, and of the change in each row's residual
    when that row is left out. The result is None if a bag is ill-conditioned.
    """
    size = bags.shape[1]
    contrasts = Contrasts(np.ones(size), has_intercept).of(np.eye(size))  # T
    lengths = np.vecdot(axes.rows, axes.rows)[bags].sum(axis=1)
    duals, diagonals = np.empty((2, *bags.shape))  # Py, and the diagonal of P
    for number, bag in enumerate(bags):
        inverse = inverse_factor(contrasts @ axes.rows[bag], penalty, lengths[number])
        if inverse is None or is_near_rounding(axes, inverse, 1.0):
            return None
        root = inverse @ contrasts  # R
        duals[number] = (root @ response[bag]) @ root
        diagonals[number] = np.einsum("ij,ij->j", root, root)

    by_row = np.zeros((len(bags), len(response)))
    np.put_along_axis(by_row, bags, duals, axis=1)
    coefficients = by_row @ axes.rows
    misses = np.take_along_axis(response - coefficients @ axes.rows.T, bags, axis=1)
    intercepts = misses.mean(axis=1, keepdims=True) * has_intercept
    if not (penalty or _is_interpolated(misses - intercepts, response)):
        return None
    optimism = np.bincount(bags.flat, (duals / diagonals - penalty * duals).flat, len(response))
    return Solutions(coefficients.sum(axis=0)[:, None], intercepts.sum(axis=0), np.c_[optimism])


def is_near_rounding(axes: Axes, inverse: Array, weight: float) -> bool:
    """Return True if a bag's rows are so nearly dependent that rounding may be all that parts them.

    `inverse` is the inverse Cholesky factor of the rows' Gram matrix, and `weight` is their largest
    weight. `axes`, the SVD of the whole table, gives the size of the data's rounding error.
    """
    return bool(SAFETY * axes.rounding * np.sqrt(weight) * np.linalg.norm(inverse) > 1)


def inverse_factor(matrix: Array, penalty: float, size: float) -> Array | None:
    """Return the inverse Cholesky factor L⁻¹, for LLᵀ = AAᵀ + `penalty` · I and A = `matrix`.

    `size` is the magnitude of the numbers whose rounding errors AAᵀ inherits. If those errors would
    spoil L, it is taken from the QR factorisation of Aᵀ instead, which is accurate only with no
    penalty. The result is None if neither method is accurate.
    """
    gram = cholesky.add_to_diagonal(blas.dsyrk(1.0, matrix.T, trans=1, lower=True), penalty)
    factor, failed = lapack.dpotrf(gram, lower=True, clean=True, overwrite_a=True)
    if not failed:
        inverse = lapack.dtrtri(factor, lower=True, overwrite_c=True)[0]
        if size * np.einsum("ij,ij->j", inverse, inverse).max() < LARGEST_GRAM_CONDITION:
            return inverse
    if penalty:
        return None
    triangle = np.triu(lapack.dgeqrt(min(len(matrix), 16), matrix.T)[0][: len(matrix)])
    inverse, failed = lapack.dtrtri(triangle.T, lower=True)
    return None if failed or not np.abs(inverse).max() < 1e150 else inverse
