"""When the replicates themselves show that their mean and its standard error cannot be trusted."""

import numpy as np

from bagrisk.core.arrays import Array

LEAST_REPS = 5  # with fewer, the standard error is the only guide
DOMINANT_SHARE, DOMINANT_FACTOR = 0.2, 10
LEAST_EVENTS = 10


def is_dominated(values: Array, floor: float) -> bool:
    """Whether one value is a fifth of the sum of all, and many times a usual one of the others.

    Values under the `floor` are 0 but for rounding. They say nothing of the tail, so the usual
    value is the median of the rest. Values that are all 0 or 1 count an event, and have no tail.
    """
    *others, largest = np.sort(np.abs(values)).tolist()
    if len(values) < LEAST_REPS or largest <= floor or np.isin(values, (0, 1)).all():
        return False
    usual = float(np.median([value for value in others if value > floor] or [0.0]))
    return largest > max(DOMINANT_FACTOR * usual, DOMINANT_SHARE * (largest + sum(others)))


def is_mostly_zero(values: Array, floor: float) -> bool:
    """Whether too few of the values differ from 0 to give their mean a standard error."""
    return int((np.abs(values) > floor).sum()) < min(LEAST_EVENTS, len(values) / 2)
