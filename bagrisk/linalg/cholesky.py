"""Cholesky factors that are known to be accurate.

A Gram matrix squares the condition number of its rows, and LAPACK can factorise a singular one
without complaint. A factor is therefore handed out only with a bound on its least eigenvalue.
Matrices are in Fortran order, and only their lower triangles are read.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, lapack

from bagrisk.core.arrays import Array, Indices

LARGEST_CONDITION = 1e10
PROBES, LEAST_CHI_SQUARE = 8, 0.01


class Bounded(NamedTuple):
    """A Cholesky factor, with bounds on the least and largest eigenvalues of the factored matrix.

    If `least` is 0, the factorisation failed and `factor` is of no use.
    """

    factor: Array
    least: float
    largest: float


def factorise(matrix: Array, *, size: float | None = None, certified: bool = False) -> Array | None:
    """Return the Cholesky factor L, with LLᵀ = `matrix`, or None if that is too near singular.

    Parameters
    ----------
    matrix : a symmetric matrix, which is overwritten.
    size : the magnitude of the numbers whose rounding its entries carry. By default its trace.
    certified : whether the caller has already bounded its least eigenvalue.
    """
    least = 0.0 if certified else (size or matrix.trace()) / LARGEST_CONDITION
    factor, failed = lapack.dpotrf(matrix, lower=True, clean=False, overwrite_a=True)
    if failed:
        return None
    is_safe = certified or _is_far_above(factor, least) or least_eigenvalue(factor) > least
    return factor if is_safe else None


def certifies(penalty: float, trace: float) -> bool:
    """Return whether `penalty` is sure to make a Gram matrix of this `trace` well conditioned."""
    return bool(penalty * LARGEST_CONDITION > trace)


def _is_far_above(factor: Array, least: float) -> bool:
    """Return whether a quick test shows that LLᵀ's least eigenvalue s is above `least`.

    L is the Cholesky `factor`. For normal probe vectors G, ‖L⁻¹G‖² is at least a chi-squared
    variable divided by s, so the test wrongly says yes with a chance below 1e-10.
    """
    whitened = blas.dtrsm(1.0, factor, _probes(len(factor)), lower=True).ravel("K")
    return float(blas.ddot(whitened, whitened)) * float(least) < LEAST_CHI_SQUARE


@lru_cache(maxsize=256)
def _probes(size: int) -> Array:
    return np.random.default_rng(0).standard_normal((PROBES, size)).T


def solve(factor: Array, right_sides: Array) -> Array:
    """Return the solution x of LLᵀx = `right_sides`, where L is the Cholesky `factor`."""
    return lapack.dpotrs(factor, right_sides, lower=True)[0]


def with_bounds(matrix: Array) -> Bounded:
    """Return a symmetric matrix's Cholesky factor, with bounds on the matrix's eigenvalues.

    The matrix is overwritten, and must have both its triangles. None is refused for being
    ill-conditioned. The upper bound is the matrix's 1-norm.
    """
    largest = lapack.dlange("1", matrix)
    factor, failed = lapack.dpotrf(matrix, lower=True, clean=False, overwrite_a=True)
    return Bounded(factor, 0.0 if failed else least_eigenvalue(factor), largest)


def invert(factor: Array) -> Array:
    """Return the full symmetric inverse of LLᵀ, for a `factor` L that is 0 above its diagonal."""
    lower = lapack.dpotri(factor, lower=True)[0]
    return add_to_diagonal(np.add(lower, lower.T, order="C"), -lower.diagonal())


def least_eigenvalue(factor: Array) -> float:
    """Return an estimated lower bound on the least eigenvalue of A = LLᵀ, from its `factor` L.

    It is LAPACK's estimate of 1/‖A⁻¹‖₁.
    """
    return lapack.dpocon(factor, 1.0, uplo="L")[0]


def block(matrix: Array, rows: Indices) -> Array:
    """Return a fresh copy of a symmetric matrix's principal submatrix on the ascending `rows`."""
    # "wrap" has the quickest bounds check, and two takes beat one fancy index.
    return matrix.T.take(rows, 0, mode="wrap").take(rows, 1, mode="wrap").T


def add_to_diagonal(matrix: Array, amount: float | Array) -> Array:
    """Add `amount` to the matrix's diagonal in place, and return the matrix."""
    np.einsum("ii->i", matrix)[:] += amount
    return matrix
