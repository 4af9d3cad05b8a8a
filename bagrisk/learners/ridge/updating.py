"""Least squares that takes its rows in batches, and keeps only a triangular factor of them.

For weighted rows [X y] = Q [R z] with p columns in X, the factor [R z] has at most p rows. It has
the same least-squares fit as the rows themselves, at any penalty.
"""

import numpy as np
from scipy.linalg import blas, lapack

from bagrisk.core.arrays import Array
from bagrisk.linalg import cholesky

# Of the Gram matrix with a unit diagonal. Above it, an update keeps eleven digits.
LEAST_EIGENVALUE = 1e-4


def updated_factor(factor: Array, rows: Array) -> Array:
    """Return the factor [R z] of the earlier rows, which have that `factor`, and of these `rows`.

    A Gram matrix is several times as quick as QR, but squares the condition number. So it serves
    only where the columns are far from collinear.
    """
    stacked = np.vstack([factor, rows])
    columns = stacked.shape[1] - 1
    if len(stacked) > columns and (quick := _by_gram_matrix(stacked)) is not None:
        return quick
    return np.linalg.qr(stacked, mode="r")[:columns]


def _by_gram_matrix(rows: Array) -> Array | None:
    """Return the factor [R z] of the rows [X y], or None if it would lose too many digits."""
    products = blas.dsyrk(1.0, rows.T, lower=True)
    lengths = np.sqrt(products.diagonal()[:-1])
    if not (lengths > 1e-140).all():
        return None
    scaled = products[:-1, :-1] / lengths / lengths[:, None]
    lower = cholesky.factorise(scaled, size=LEAST_EIGENVALUE * cholesky.LARGEST_CONDITION)
    if lower is None:
        return None
    targets = lapack.dtrtrs(lower, products[-1, :-1] / lengths, lower=True)[0]
    return np.column_stack([np.triu(lower.T) * lengths, targets])
