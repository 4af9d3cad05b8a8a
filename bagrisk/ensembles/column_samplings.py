"""The ways in which one member of an ensemble draws its own columns.

The member fits on XS in place of X, for a random S of shape (d, m) with m = round(αd). If its
coefficients there are b, its estimate of β is Sb.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from bagrisk.core.arrays import Array, Indices
from bagrisk.ensembles.orthonormal import orthonormal_columns

# Each gives the columns of the identity that make up S, in ascending order; or S itself.
ColumnDraw = Callable[[Generator, int, float], Indices | Array]


def subsample(rng: Generator, d: int, share: float) -> Indices:
    return np.sort(rng.permutation(d)[: round(share * d)])


def bernoulli(rng: Generator, d: int, share: float) -> Indices:
    return np.flatnonzero(rng.random(d) < share)


def orthogonal(rng: Generator, d: int, share: float) -> Array:
    # The estimate depends on SSᵀ alone, so the signs that QR picks do not matter.
    return orthonormal_columns(rng.standard_normal((d, round(share * d))))


def gaussian(rng: Generator, d: int, share: float) -> Array:
    return rng.standard_normal((d, round(share * d))) / math.sqrt(d)


COLUMN_SAMPLINGS: dict[str, ColumnDraw] = {
    "subsample": subsample,
    "bernoulli": bernoulli,
    "orthogonal": orthogonal,
    "gaussian": gaussian,
}
DENSE = ("orthogonal", "gaussian")
