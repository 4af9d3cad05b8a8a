"""Orthonormal bases of random subspaces, for orthogonal sketches."""

import numpy as np
from scipy.linalg import blas, lapack

from bagrisk.core.arrays import Array

LEAST_INVERSE_CONDITION = 1e-3  # of R; the columns are then orthonormal to ten digits or more


def orthonormal_columns(matrix: Array) -> Array:
    """Return the factor Q of a tall matrix's QR factorisation, up to the signs of its columns.

    R is the Cholesky factor of the Gram matrix, which takes half the time of Householder's method.
    That method is kept for a nearly square matrix, whose Gram matrix would lose digits.
    """
    lower, failed = lapack.dpotrf((matrix.T @ matrix).T, lower=True, overwrite_a=True)
    if failed or not matrix.size or lapack.dtrcon(lower, uplo="L")[0] < LEAST_INVERSE_CONDITION:
        return np.linalg.qr(matrix)[0]
    return blas.dtrsm(1.0, lower, matrix, side=1, lower=True, trans_a=True)
