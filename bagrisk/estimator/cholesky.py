"""Cholesky factors that are known to be accurate.

A Gram matrix squares the condition number of its rows, and LAPACK can factorise a singular one
without complaint. A factor is therefore handed out only with a bound on the condition number.
"""

from scipy.linalg import lapack

from bagrisk.model.arrays import Array

LARGEST_CONDITION = 1e10


def factorise(matrix: Array, *, certified: bool = False) -> Array | None:
    """L with LLᵀ = `matrix`, or None if that is too ill-conditioned to solve this way.

    `matrix` is in Fortran order. Its lower triangle is read, and overwritten. `certified` says
    that the caller has already bounded its condition number.
    """
    trace = matrix.trace()  # at least the largest eigenvalue
    factor, failed = lapack.dpotrf(matrix, lower=True, clean=False, overwrite_a=True)
    if failed or not (certified or _eigenvalue_floor(factor) * LARGEST_CONDITION > trace):
        return None
    return factor


def solve(factor: Array, right_sides: Array) -> Array:
    """(LLᵀ)⁻¹ `right_sides`."""
    return lapack.dpotrs(factor, right_sides, lower=True)[0]


def eigenvalue_floor(matrix: Array) -> float:
    """LAPACK's estimate of 1/‖A⁻¹‖₁, which is below A's least eigenvalue; 0 if A is singular."""
    factor, failed = lapack.dpotrf(matrix.T, lower=True, clean=False)
    return 0.0 if failed else _eigenvalue_floor(factor)


def _eigenvalue_floor(factor: Array) -> float:
    return lapack.dpocon(factor, 1.0, uplo="L")[0]
