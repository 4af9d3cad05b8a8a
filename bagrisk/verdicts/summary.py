"""Summaries of independent replicates, and checks for a mean that cannot be trusted."""

import math

import numpy as np

from bagrisk.core.arrays import Array

LEAST_REPS = 5  # with fewer, the standard error is the only guide
DOMINANT_SHARE, DOMINANT_FACTOR = 0.2, 10
LEAST_EVENTS = 10


def mean_and_error(values: Array) -> tuple[float, float]:
    """Return the mean of the values and its standard error, which is NaN for a single value."""
    if len(values) < 2:
        return float(values.mean()), math.nan
    unit = 2.0 ** math.frexp(np.abs(values).max())[1]  # so that no square overflows, and exactly
    return float(values.mean()), float((values / unit).std(ddof=1) * unit / math.sqrt(len(values)))


def median_and_error(values: Array) -> tuple[float, float]:
    """Return the median of the values and its standard error, which is NaN for a single value.

    The error is half the distance between the quantiles at ½ ± 1/(2√k), for k values.
    """
    shift = 0.5 / math.sqrt(len(values))
    low, median, high = np.quantile(values, [0.5 - shift, 0.5, 0.5 + shift]).tolist()
    return median, (high - low) / 2 if len(values) > 1 else math.nan


def is_dominated(values: Array, floor: float) -> bool:
    """Return whether one extreme value dominates the mean, which then cannot be trusted.

    A value dominates if its magnitude is over a fifth of the sum of all, and over ten times the
    median of the others. That median ignores values under `floor`, which are 0 but for rounding
    and say nothing of the tail. Values that are all 0 or 1 count an event, and have no tail.
    """
    *others, largest = np.sort(np.abs(values)).tolist()
    if len(values) < LEAST_REPS or largest <= floor or np.isin(values, (0, 1)).all():
        return False
    usual = float(np.median([value for value in others if value > floor] or [0.0]))
    return largest > max(DOMINANT_FACTOR * usual, DOMINANT_SHARE * (largest + sum(others)))


def is_mostly_zero(values: Array, floor: float) -> bool:
    """Return whether too few of the values differ from 0 to give their mean a standard error.

    A value whose magnitude is at most `floor` counts as 0.
    """
    return int((np.abs(values) > floor).sum()) < min(LEAST_EVENTS, len(values) / 2)
