"""A measure of how far the columns' variances in n training rows lie from the whole table's.

The theory needs fixed features, and so standardises by the whole table's variances. A replicate
uses its own. The two differ where a few rare values set a column's variance.
"""

from functools import lru_cache

import numpy as np

from bagrisk.core.arrays import Array
from bagrisk.populations.table import TableData

SETS, SETS_AT_ONCE = 200, 20


@lru_cache(maxsize=1024)
def rescaling(data: TableData, n: float) -> float:
    """Return how much standardising on n random rows differs from doing so on the whole table.

    The result is the mean of (a column's variance in the table)/(its variance in the n rows), less
    1. The mean is over the columns that vary in those rows, and over draws from a fixed seed. It is
    0 if replicates keep the whole table's scales, and do not standardise on their training rows.
    """
    if not data.learns_scales:
        return 0.0
    x, squares = _about_medians(data)
    n = round(n)  # a curve passes between the whole numbers
    whole, rng, means = x.var(axis=0), np.random.default_rng(0), []
    for _ in range(SETS // SETS_AT_ONCE):
        shares = np.zeros((SETS_AT_ONCE, data.rows))
        for row in shares:
            row[rng.choice(data.rows, n, replace=False)] = 1 / n
        mean_squares = shares @ squares
        variances = mean_squares - (shares @ x) ** 2
        for own, varies in zip(variances, variances > 1e-12 * mean_squares, strict=True):
            if varies.any():
                means.append(np.mean(whole[varies] / own[varies]))
    return float(np.mean(means)) - 1 if means else np.inf


@lru_cache(maxsize=1)
def _about_medians(data: TableData) -> tuple[Array, Array]:
    """Return X with each column's median subtracted, and the squares of those entries.

    Unlike a mean, a median is not moved by an outlier, so the variance of a subset of the rows
    keeps its digits.
    """
    x = data.x.array - np.median(data.x.array, axis=0)
    return x, x**2
