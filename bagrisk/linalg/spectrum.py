"""The singular values and left vectors of a matrix, from its Gram matrix or from an SVD."""

import math
from dataclasses import dataclass

import numpy as np

from bagrisk.core.arrays import Array
from bagrisk.linalg.svd import thin_svd

EPSILON, TINY = float(np.finfo(float).eps), 1e-300


@dataclass(frozen=True, eq=False)
class Spectrum:
    """A matrix is `left` diag(`values`) `right`, once a `constant` column is projected out of it.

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
    """Return the spectrum of A, from AAᵀ. A value that is lost in rounding takes that size."""
    squares, vectors = np.linalg.eigh(without(constant, without(constant, gram).T))
    rounding = EPSILON * squares.max(initial=0) + TINY
    values = np.sqrt(np.maximum(squares, rounding))
    return Spectrum(restored(constant, vectors), values, None, rounding / values, constant)


def spectrum_by_svd(matrix: Array, constant: Array | None = None) -> Spectrum:
    """Return the spectrum of a matrix, without the values below LAPACK's usual cut-off."""
    matrix = without(constant, matrix)
    left, values, right = thin_svd(matrix)
    blur = EPSILON * values.max(initial=0)
    kept = values > max(matrix.shape) * blur
    return Spectrum(restored(constant, left[:, kept]), values[kept], right[kept], blur, constant)


def reflected(column: Array, matrix: Array) -> Array:
    """Return H times the matrix, where the reflection H takes the column onto the first axis."""
    mirror = column.copy()
    mirror[0] += math.copysign(float(np.linalg.norm(mirror)), mirror[0])
    return matrix - np.outer(mirror, 2 * (mirror @ matrix) / (mirror @ mirror))


def without(constant: Array | None, matrix: Array) -> Array:
    """Return the matrix on a basis of what is orthogonal to the constant column, with a row less.

    Centring would keep that row, and leave in it a false direction made of rounding.
    """
    return matrix if constant is None else reflected(constant, matrix)[1:]


def restored(constant: Array | None, vectors: Array) -> Array:
    """Return vectors that are on the basis of `without` in the original coordinates."""
    if constant is None:
        return vectors
    return reflected(constant, np.vstack([np.zeros(vectors.shape[1]), vectors]))
