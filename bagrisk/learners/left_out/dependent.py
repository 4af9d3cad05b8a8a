"""The solver for least squares without a penalty on nested bags with linearly dependent rows.

One factorisation gives every bag's fit and leave-one-out residuals. Let T be the map of
`contrasts.py`, which weights the rows and removes the intercept. Take the rows of A = TX in order,
and call one *new* if those before it do not span it. Each of the others gives a vector q with
Aᵀq = 0, which ends at that row. Made orthonormal, these vectors are the columns of Q, and a smaller
bag has just the leading ones. The fit leaves the residuals QQᵀTy, and fits the rest exactly, which
the new rows alone can do, as in `wide.py`.

A row of X on which TᵀQ is not 0 is spanned by the others. Its left-out residual is its ordinary
residual over 1 − leverage. Any other row's is given by the formula of `wide.py`.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import blas, lapack

from bagrisk.core.arrays import Array
from bagrisk.learners.left_out.axes import Axes
from bagrisk.learners.left_out.bags import NestedBags, Solutions
from bagrisk.learners.left_out.contrasts import Contrasts
from bagrisk.learners.left_out.wide import intercepts_of, inverse_factor, is_near_rounding
from bagrisk.linalg import cholesky

# Shares of the Gram matrix's trace: a ridge that lets it be factorised, and a new row's pivot.
TRIAL_RIDGE, LEAST_PIVOT = 1e-14, 1e-9
# A 1 − leverage below the first is rounding, and one above the second is not.
NO_SLACK, CLEAR_SLACK = 1e-20, 1e-12


def solve_dependent(
    axes: Axes, response: Array, bags: NestedBags, has_intercept: bool
) -> Solutions | None:
    """Return each nested bag's least-squares fit and left-out residuals, for dependent rows.

    The fits have no penalty, and some rows may be linear combinations of others. `axes` holds the
    table on its principal axes. Each row must be a group of its own. The result is None if rounding
    leaves it unclear which rows depend on which.
    """
    rows, targets = axes.rows.take(bags.rows, 0), response[bags.rows]
    contrasts, weights = Contrasts(bags.weights, has_intercept), bags.weights[:, None]
    matrix, size = contrasts.of(rows), bags.weights @ np.vecdot(rows, rows)
    is_new = _new_rows(matrix, size)
    if not 0 < is_new.sum() <= axes.count:
        return None
    inverse = inverse_factor(matrix[is_new], 0.0, size)
    if inverse is None or is_near_rounding(axes, inverse, weights.max()):
        return None
    null = _null_vectors(matrix, is_new, inverse)
    if np.linalg.norm(null.T @ matrix) > axes.rounding * np.sqrt(weights.max()):
        return None

    embedded = np.zeros((len(matrix), len(inverse)))
    embedded[is_new] = inverse.T
    columns, beyond = contrasts.transposed(embedded), contrasts.transposed(null)  # Rᵀ and TᵀQ
    leading = bags.holds[1:] if has_intercept else bags.holds
    unfitted = (targets @ beyond)[:, None] * leading[~is_new]  # QᵀTy, in each bag
    whitened = (targets @ columns)[:, None] - inverse @ (null[is_new] @ unfitted)
    duals = columns @ (whitened * leading[is_new])
    coefficients = rows.T @ duals

    residuals, slack = beyond @ unfitted / weights, beyond**2 @ leading[~is_new] / weights
    is_spanned = slack > CLEAR_SLACK
    if (slack[~is_spanned] > NO_SLACK).any():
        return None
    numerators = np.where(is_spanned, residuals * (1 - slack), duals)
    denominators = np.where(is_spanned, slack, columns**2 @ leading[is_new])
    optimism = np.divide(numerators, denominators, out=np.zeros_like(duals), where=bags.holds > 0)
    misses = targets[:, None] - rows @ coefficients
    return Solutions(coefficients, intercepts_of(bags, misses, has_intercept), optimism)


def _new_rows(matrix: Array, size: float) -> NDArray[np.bool_]:
    """Return a guess at which rows of `matrix` are not spanned by the rows before them.

    `size` is the sum of squares of the data, which sets the scale of the test.
    """
    gram = blas.dsyrk(1.0, matrix.T, trans=1, lower=True)
    cholesky.add_to_diagonal(gram, TRIAL_RIDGE * size)
    factor, failed = lapack.dpotrf(gram, lower=True, clean=False, overwrite_a=True)
    return (factor.diagonal() ** 2 > LEAST_PIVOT * size) & (not failed)


def _null_vectors(matrix: Array, is_new: NDArray[np.bool_], inverse: Array) -> Array:
    """Return orthonormal columns q with `matrix`ᵀq = 0, one for each row that earlier rows span.

    `is_new` marks the other rows, and `inverse` is the inverse Cholesky factor of their Gram
    matrix.
    """
    new, others = np.flatnonzero(is_new), np.flatnonzero(~is_new)
    vectors = np.zeros((len(matrix), len(others)))
    vectors[others, np.arange(len(others))] = 1
    for _ in range(2):  # the second pass wins back the digits that the Gram matrix lost
        whitened = inverse @ (matrix[new] @ (matrix.T @ vectors))
        vectors[new] -= inverse.T @ (whitened * (new[:, None] < others))
    return np.linalg.qr(vectors)[0]
