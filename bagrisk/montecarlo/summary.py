"""Summarising independent values."""

import math

from bagrisk.model.arrays import Array


def mean_and_error(values: Array) -> tuple[float, float]:
    """Their mean, and its standard error, which a single value does not have."""
    error = values.std(ddof=1) / math.sqrt(len(values)) if len(values) > 1 else math.nan
    return float(values.mean()), float(error)
