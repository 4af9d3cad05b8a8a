"""Interpolating ridge fits at many penalties from the fits at a few, to rounding error.

A ridge fit is a sum of terms v/(s + λ), over the eigenvalues s of its Gram matrix. Over four
decades of λ, some 36 of the functions s ↦ 1/(s + λ) span all the others to ten digits, for every
s ≥ 0. So one matrix of weights serves every member, and only those few need the large products.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.linalg import qr, solve_triangular

from bagrisk.core.arrays import Array, Indices
from bagrisk.core.threads import one_thread

LARGEST_ERROR = 1e-10  # relative, in any 1/(s + λ)
LARGEST_SHARE = 0.7  # of the penalties; with more nodes than this, nothing is gained
PER_DECADE, BEYOND = 24, 1e3  # the eigenvalues that are tried, and how far past the penalties


class Interpolation(NamedTuple):
    """A rule that gives the ridge fits at L penalties from the fits at J of them.

    Attributes
    ----------
    nodes : the indices of the J penalties at which the fits are solved.
    weights : of shape (J, L). The fits at the nodes, times this matrix, are the fits at all L.
    """

    nodes: Indices
    weights: Array


@lru_cache(maxsize=64)
def interpolation(penalties: tuple[float, ...]) -> Interpolation | None:
    """Return a rule that gives the ridge fits at all the penalties from the fits at a few.

    The result is None if no rule is both short and accurate.
    """
    values = np.array(penalties)
    zero, positive = np.flatnonzero(values == 0), np.flatnonzero(values)
    if len(positive) == 0:
        return None
    with one_thread():  # the result is kept, and must not depend on who asked first
        chosen, own, error = _skeleton(values[positive])
    if len(chosen) > LARGEST_SHARE * len(values) or error > LARGEST_ERROR:
        return None
    weights = np.zeros((len(chosen) + len(zero), len(values)))
    weights[: len(chosen), positive] = own
    weights[len(chosen) :, zero] = np.eye(len(zero))  # λ = 0 is a node of its own
    return Interpolation(np.r_[positive[chosen], zero], weights)


def _skeleton(penalties: Array) -> tuple[Indices, Array, float]:
    """Choose a few of the positive `penalties`, whose ridge fits determine the fits at all of them.

    Return the chosen indices, the matrix of weights that combines their fits into all the fits, and
    the largest relative error of doing so. The choice is made by a pivoted QR factorisation.
    """
    low, high = penalties.min() / BEYOND, penalties.max() * BEYOND
    grid = np.geomspace(low, high, round(PER_DECADE * math.log10(high / low)))
    # At these scales no row and no column is lost beside the others.
    roots = np.sqrt(penalties)
    gains = roots / (np.r_[0, grid, 1e9 * high][:, None] + penalties)
    gains /= gains.max(axis=1, keepdims=True)
    triangle, order = qr(gains, mode="r", pivoting=True)
    count = np.count_nonzero(np.abs(triangle.diagonal()) > max(LARGEST_ERROR * gains.min(), 1e-13))
    chosen, weights = order[:count], np.empty((count, len(penalties)))
    weights[:, order] = solve_triangular(triangle[:count, :count], triangle[:count])
    error = np.abs(gains[:, chosen] @ weights / gains - 1).max()
    return chosen, roots[chosen, None] * weights / roots, float(error)
