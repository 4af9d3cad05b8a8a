"""Finds the rows of a table that nearly repeat an earlier row, target included.

Where the columns can fit almost any target, such a pair is the only evidence on the noise, and it
says that there is none. One pair can then move the whole forecast.
"""

import numpy as np
from numpy.typing import NDArray

from bagrisk.core.arrays import Array
from bagrisk.forecasting.sample import LEAST_EIGENVALUE, standardised

LEAST_COLUMNS_PER_ROW = 0.5  # a taller table has enough other evidence on the noise
NEAR_ROW = 0.2  # of the median distance from a row to its nearest distinct neighbour
NEAR_TARGET = 0.1  # of the target's standard deviation


def is_repeat(features: Array, response: Array) -> NDArray[np.bool_]:
    """Mark each row that is very near an earlier row, in both its features and its response.

    `features` has the shape (N, d), and distances are taken on its standardised columns. No row
    is marked in a tall table, nor in one whose many columns span only a few directions.
    """
    rows, count = features.shape
    none = np.zeros(rows, dtype=bool)
    if count < LEAST_COLUMNS_PER_ROW * rows:
        return none
    columns = standardised(features)
    gram = columns @ columns.T
    lengths = gram.diagonal()
    squares = lengths[:, None] + lengths - 2 * gram
    is_distinct = squares > LEAST_EIGENVALUE * lengths.mean()
    usual = np.median(np.where(is_distinct, squares, np.inf).min(axis=1))
    has_near_target = np.abs(response[:, None] - response) < NEAR_TARGET * response.std()
    repeats = np.tril((squares < NEAR_ROW**2 * usual) & has_near_target, -1).any(axis=1)
    if not repeats.any():
        return none
    rank = np.linalg.matrix_rank(gram, hermitian=True, rtol=LEAST_EIGENVALUE)
    return repeats if rank >= LEAST_COLUMNS_PER_ROW * np.count_nonzero(~repeats) else none
