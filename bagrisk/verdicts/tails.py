"""When the replicates themselves show that their mean and its standard error cannot be trusted."""

import numpy as np

from bagrisk.model.arrays import Array

LEAST_REPS = 5  # with fewer, the standard error is the only guide
DOMINANT_SHARE, DOMINANT_FACTOR = 0.2, 8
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


def may_miss_events(values: Array, expected: float, event_size: float, floor: float) -> bool:
    """Whether nearly all the values are 0, and so few events would make up the `expected` mean.

    An event is a replicate whose value is not 0, and is taken to be at most of `event_size`.
    """
    events = int((np.abs(values) > floor).sum())
    if expected <= floor or events >= min(LEAST_EVENTS, len(values) / 2):
        return False
    return expected * len(values) < LEAST_EVENTS * event_size
