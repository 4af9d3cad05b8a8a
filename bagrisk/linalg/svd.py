"""The thin SVD of any finite matrix."""

import scipy.linalg

from bagrisk.core.arrays import Array


def thin_svd(matrix: Array) -> tuple[Array, Array, Array]:
    """Return the thin SVD of `matrix`: U, s and Vᵀ, for which it equals U diag(s) Vᵀ.

    LAPACK's quick driver now and then fails to converge, as on columns of 0 and 1 that repeat each
    other. Its slower one then takes over.
    """
    try:
        parts = scipy.linalg.svd(matrix, full_matrices=False, check_finite=False)
    except scipy.linalg.LinAlgError:
        parts = scipy.linalg.svd(matrix, full_matrices=False, lapack_driver="gesvd")
    left, values, right = parts
    return left, values, right
