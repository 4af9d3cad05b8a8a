"""Summarising independent values."""

import math

import numpy as np

from bagrisk.core.arrays import Array


def mean_and_error(values: Array) -> tuple[float, float]:
    """The mean, and its standard error, which a single value does not have."""
    error = values.std(ddof=1) / math.sqrt(len(values)) if len(values) > 1 else math.nan
    return float(values.mean()), float(error)


def median_and_error(values: Array) -> tuple[float, float]:
    """The median, and half of the distance between the ranks one standard error either side."""
    shift = 0.5 / math.sqrt(len(values))
    low, median, high = np.quantile(values, [0.5 - shift, 0.5, 0.5 + shift]).tolist()
    return median, (high - low) / 2 if len(values) > 1 else math.nan
