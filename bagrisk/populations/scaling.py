"""Filling and scaling a table's columns from the training rows alone, so no test row leaks in."""

import numpy as np
from numpy.typing import NDArray

from bagrisk.core.arrays import Array


def with_medians(training: Array, test: Array) -> tuple[Array, Array]:
    """Return both sets of rows, with the training rows' median of its column for each NaN."""
    known = ~np.isnan(training)
    # NaN sorts last. This is far quicker than `nanmedian`, which goes column by column.
    ordered, counts = np.sort(training, axis=0), known.sum(axis=0)
    middles = np.take_along_axis(ordered, np.array([(counts - 1) // 2, counts // 2]), axis=0)
    medians = np.nan_to_num(middles.mean(axis=0))
    # A column that the training rows wholly lack says nothing of the test rows either.
    is_gap = np.isnan(test) | (counts == 0)
    return np.where(known, training, medians), np.where(is_gap, medians, test)


def standardized(training: Array, test: Array) -> tuple[Array, Array]:
    """Return both sets of rows, scaled so that the training columns have mean 0 and variance 1.

    A column that is constant among the training rows becomes 0 in both, and so gets no weight.
    """
    centre = training.mean(axis=0)
    centred, factors = training - centre, np.zeros(training.shape[1])
    varies = varying_columns(training)
    factors[varies] = (np.vecdot(centred.T, centred.T)[varies] / len(training)) ** -0.5
    return centred * factors, (test - centre) * factors


def varying_columns(rows: Array) -> NDArray[np.bool_]:
    """Return a mask of the columns whose values differ by more than rounding."""
    low, high = rows.min(axis=0), rows.max(axis=0)
    return high - low > 4 * np.finfo(float).eps * np.maximum(high, -low)
