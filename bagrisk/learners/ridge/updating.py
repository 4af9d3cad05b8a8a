"""Least squares that takes its rows in batches, and keeps only a triangular factor of them.

For weighted rows [X y] = Q [R z] with p columns in X, the factor [R z] has at most p rows. It has
the same least-squares fit as the rows themselves, at any penalty.
"""

from functools import lru_cache

import numpy as np
from scipy.linalg import blas, lapack

from bagrisk.core.arrays import Array
from bagrisk.linalg import cholesky

# Of the Gram matrix with a unit diagonal. Above it, an update keeps eleven digits.
LEAST_EIGENVALUE = 1e-4


def updated_factor(factor: Array, rows: Array) -> Array:
    """Return the triangular QR factor of a least-squares problem after new `rows` [X y] are added.

    `factor` is [R z], for the earlier rows' X = QR and z = Qᵀy, and the result has the same form.
    Updating through the Gram matrix is several times as quick as QR, but squares the condition
    number. So that is done only where the columns are far from collinear.
    """
    columns = rows.shape[1] - 1
    if len(factor) + len(rows) > columns and (quick := _by_gram_matrix(factor, rows)) is not None:
        return quick
    return np.asarray(np.linalg.qr(np.vstack([factor, rows]), mode="r"))[:columns]


def _by_gram_matrix(factor: Array, rows: Array) -> Array | None:
    """Add new `rows` [X y] to the triangular QR `factor` of earlier rows, by Cholesky's method.

    Return the factor of all the rows, or None if this method would lose many digits.
    """
    products = blas.dsyrk(1.0, rows.T, 1.0, (factor.T @ factor).T, lower=True, overwrite_c=True)
    lengths = np.sqrt(products.diagonal()[:-1])
    if not (lengths > 1e-140).all():
        return None
    scaled = products[:-1, :-1] / lengths / lengths[:, None]
    scaled *= _lower_triangle(len(scaled))  # LAPACK leaves the other triangle as it finds it
    lower = cholesky.factorise(scaled, size=LEAST_EIGENVALUE * cholesky.LARGEST_CONDITION)
    if lower is None:
        return None
    targets = lapack.dtrtrs(lower, products[-1, :-1] / lengths, lower=True)[0]
    return np.column_stack([lower.T * lengths, targets])


@lru_cache(maxsize=2)
def _lower_triangle(size: int) -> Array:
    return np.asfortranarray(np.tri(size))
