"""Tolerances that hold on any processor."""

import numpy as np


def rounding(condition, precision=np.float64):
    """The error that a problem of that condition leaves, with two digits spare for another BLAS."""
    return 100 * condition * float(np.finfo(precision).eps)
