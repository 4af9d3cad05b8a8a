"""The singular values and left vectors of a matrix, from its Gram matrix or from an SVD."""

import math
from dataclasses import dataclass

import numpy as np

from bagrisk.core.arrays import Array
from bagrisk.linalg.svd import thin_svd

EPSILON, TINY = float(np.finfo(float).eps), 1e-300


@dataclass(frozen=True, eq=False)
class Spectrum:
    """The singular value decomposition U diag(`values`) Vᵀ of a matrix with m rows.

    If there is a `constant` column, it is projected out of the matrix first.

    Attributes
    ----------
    left, values : U, of shape (m, r), and the r singular values, which are all above 0.
    right : Vᵀ, or None if it has not been formed.
    blur : how far rounding may have moved each singular value.
    constant : an intercept's column, of shape (m,), if there is one. U is orthogonal to it.
    """

    left: Array
    values: Array
    right: Array | None = None
    blur: Array | float = 0.0
    constant: Array | None = None


def spectrum_of_gram(gram: Array, constant: Array | None = None) -> Spectrum:
    """Return the singular values and left vectors of a matrix A, from its Gram matrix AAᵀ.

    An eigenvalue of `gram` that is below the rounding error is raised to the size of that error.
    Any `constant` column, which is an intercept's, is projected out first.
    """
    squares, vectors = np.linalg.eigh(gram_without(constant, gram))
    rounding = EPSILON * squares.max(initial=0) + TINY
    values = np.sqrt(np.maximum(squares, rounding))
    return Spectrum(restored(constant, vectors), values, None, rounding / values, constant)


def spectrum_by_svd(matrix: Array, constant: Array | None = None) -> Spectrum:
    """Return a matrix's SVD, without the singular values below LAPACK's usual cut-off.

    Any `constant` column, which is an intercept's, is projected out first.
    """
    matrix = without(constant, matrix)
    left, values, right = thin_svd(matrix)
    blur = EPSILON * values.max(initial=0)
    kept = values > max(matrix.shape) * blur
    return Spectrum(restored(constant, left[:, kept]), values[kept], right[kept], blur, constant)


def reflected(column: Array, matrix: Array) -> Array:
    """Return H @ `matrix`, for the Householder reflection H that takes `column` onto axis 0."""
    mirror = column.copy()
    mirror[0] += math.copysign(float(np.linalg.norm(mirror)), mirror[0])
    return matrix - np.outer(mirror, 2 * (mirror @ matrix) / (mirror @ mirror))


def without(constant: Array | None, matrix: Array) -> Array:
    """Return `matrix` in a basis orthogonal to the vector `constant`, and so with one row less.

    Centring would keep that row, and leave in it a false direction made of rounding. If `constant`
    is None, the matrix is returned unchanged.
    """
    return matrix if constant is None else reflected(constant, matrix)[1:]


def gram_without(constant: Array | None, gram: Array) -> Array:
    """Return the Gram matrix AAᵀ with the vector `constant` projected out of A's columns."""
    return without(constant, without(constant, gram).T)


def restored(constant: Array | None, vectors: Array) -> Array:
    """Convert `vectors` from the basis orthogonal to `constant` back to the original coordinates.

    This undoes the change of basis that the function `without` makes.
    """
    if constant is None:
        return vectors
    return reflected(constant, np.vstack([np.zeros(vectors.shape[1]), vectors]))
