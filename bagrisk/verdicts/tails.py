"""When the replicates themselves show that their mean and its standard error cannot be trusted."""

import numpy as np

from bagrisk.core.arrays import Array

LEAST_REPS = 5  # with fewer, the standard error is the only guide
DOMINANT_SHARE, DOMINANT_FACTOR = 0.2, 10
LEAST_EVENTS = 10


def is_dominated(values: Array, floor: float) -> bool:
    """Whether one value is a fifth of the sum of all, and many times the median of the others.

    Values under the `floor` are 0 but for rounding.
    """
    *others, largest = np.sort(np.abs(values)).tolist()
    if len(values) < LEAST_REPS or largest <= floor:
        return False
    is_outlier = largest > DOMINANT_FACTOR * float(np.median(others))
    return is_outlier and largest > DOMINANT_SHARE * (largest + sum(others))


def is_mostly_zero(values: Array, floor: float) -> bool:
    """Whether too few of the values differ from 0 to give their mean a standard error."""
    return int((np.abs(values) > floor).sum()) < min(LEAST_EVENTS, len(values) / 2)
