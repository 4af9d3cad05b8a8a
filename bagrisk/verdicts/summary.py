"""Summarising independent values."""

import math

import numpy as np

from bagrisk.core.arrays import Array


def mean_and_error(values: Array) -> tuple[float, float]:
    """The mean, and its standard error, which a single value does not have."""
    if len(values) < 2:
        return float(values.mean()), math.nan
    unit = 2.0 ** math.frexp(np.abs(values).max())[1]  # so that no square overflows, and exactly
    return float(values.mean()), float((values / unit).std(ddof=1) * unit / math.sqrt(len(values)))


def median_and_error(values: Array) -> tuple[float, float]:
    """The median, and half of the distance between the ranks one standard error either side."""
    shift = 0.5 / math.sqrt(len(values))
    low, median, high = np.quantile(values, [0.5 - shift, 0.5, 0.5 + shift]).tolist()
    return median, (high - low) / 2 if len(values) > 1 else math.nan
