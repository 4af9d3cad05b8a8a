"""Rows that nearly repeat an earlier row, target included.

Where the columns can fit almost any target, such a pair is the only evidence on the noise, and it
says that there is none. One pair can then move the whole forecast.
"""

import numpy as np
from numpy.typing import NDArray

from bagrisk.core.arrays import Array
from bagrisk.forecasting.sample import standardised

LEAST_COLUMNS_PER_ROW = 0.5  # a taller table has enough other evidence on the noise
NEAR_ROW = 0.2  # of the median distance from a row to its nearest distinct neighbour
NEAR_TARGET = 0.1  # of the target's standard deviation


def is_repeat(features: Array, response: Array) -> NDArray[np.bool_]:
    """Mark each row that is very near an earlier row, in both its features and its response.

    `features` has the shape (N, d), and distances are taken on its standardised columns. No row
    of a tall table is marked.
    """
    rows, count = features.shape
    if count < LEAST_COLUMNS_PER_ROW * rows:
        return np.zeros(rows, dtype=bool)
    columns = standardised(features)
    lengths = np.vecdot(columns, columns)
    squares = lengths[:, None] + lengths - 2 * (columns @ columns.T)
    is_distinct = squares > 1e-10 * lengths.mean()
    usual = np.median(np.where(is_distinct, squares, np.inf).min(axis=1))
    has_near_target = np.abs(response[:, None] - response) < NEAR_TARGET * response.std()
    return np.tril((squares < NEAR_ROW**2 * usual) & has_near_target, -1).any(axis=1)
