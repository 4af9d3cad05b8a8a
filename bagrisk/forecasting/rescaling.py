"""Left-out residuals in which a row does not help to scale the columns that predict it.

The formula for leave-one-out keeps the whole table's scales. That flatters a row that holds much
of a column's variance: as a new row, it would lie far outside the scale of the others. The few
such rows are refitted.
"""

import numpy as np
from scipy.linalg import solve

from bagrisk.core.arrays import Array

LARGE_SHARE = 0.25  # of a column's variance, in one row
MOST_REFITS = 30
ROUNDING = 1e-12


def rescale_extreme_rows(
    columns: Array, response: Array, residuals: Array, penalty: float
) -> Array:
    """Return the left-out `residuals`, with those of the most extreme rows found by refitting.

    `columns` is standardised, of shape (N, d), and `penalty` is added to its Gram matrix.
    """
    shares = columns**2 / (len(response) - 1)
    # A column that is constant without a row has no weight in its prediction, at any scale.
    largest = np.max(shares, axis=1, where=shares < 1 - ROUNDING, initial=0)
    extreme = np.argsort(-largest, kind="stable")[:MOST_REFITS]
    residuals = residuals.copy()
    for row in extreme[largest[extreme] > LARGE_SHARE]:
        residuals[row] = response[row] - _prediction(columns, response, row, penalty)
    return residuals


def _prediction(columns: Array, response: Array, row: int, penalty: float) -> float:
    """Predict one row by ridge on the other rows, which alone set the columns' scales."""
    x, y = np.delete(columns, row, axis=0), np.delete(response, row)
    centre, variances = x.mean(axis=0), x.var(axis=0)
    scales = np.where(variances > ROUNDING, np.sqrt(variances), np.inf)
    x, new = (x - centre) / scales, (columns[row] - centre) / scales
    if len(x) > x.shape[1]:
        gram, left, right = x.T @ x, new, x.T @ (y - y.mean())
    else:
        gram, left, right = x @ x.T, x @ new, y - y.mean()
    return float(y.mean() + left @ solve(gram + penalty * np.eye(len(gram)), right, assume_a="pos"))
