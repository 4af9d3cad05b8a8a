"""Solving with a symmetric matrix at many shifts, through its tridiagonal form.

That form takes a quarter of the time of the eigenvectors, and serves as well for a few hundred
solves.
"""

from functools import cached_property

import numpy as np
from scipy.linalg import eigvalsh_tridiagonal, lapack

from bagrisk.core.arrays import Array

BLOCK = 64  # LAPACK's work space, for each row or column


class Tridiagonal:
    """A symmetric matrix A of at least two rows, held as QTQᵀ for a tridiagonal T."""

    def __init__(self, matrix: Array) -> None:
        found = lapack.dsytrd(matrix.T, lower=True, lwork=BLOCK * len(matrix))
        reflections, self._diagonal, self._beside, self._scales, _ = found
        self._reflections = np.asfortranarray(reflections[1:, :-1])

    @cached_property
    def extremes(self) -> tuple[float, float]:
        """The least and the largest eigenvalue."""
        ends = ((place, place) for place in (0, len(self._diagonal) - 1))
        least, largest = (eigvalsh_tridiagonal(self._diagonal, self._beside, "i", e) for e in ends)
        return float(least[0]), float(largest[0])

    @cached_property
    def eigenvalues(self) -> Array:
        return eigvalsh_tridiagonal(self._diagonal, self._beside, lapack_driver="sterf")

    def solve(self, right_sides: Array, shifts: Array) -> Array:
        """Return (A + shift · I)⁻¹ times the k `right_sides`, for L `shifts`, in shape (·, k, L).

        Each shifted matrix must be positive definite.
        """
        (size, k), turned = right_sides.shape, self._times_q(right_sides.copy("F"), "T")
        solved = np.empty((k, len(shifts), size))
        for place, shift in enumerate(shifts):
            solved[:, place] = lapack.dptsv(self._diagonal + shift, self._beside, turned)[2].T
        return self._times_q(solved.reshape(-1, size).T, "N").reshape(size, k, -1)

    def _times_q(self, columns: Array, transpose: str) -> Array:
        """Multiply `columns` in place by Q, or by Qᵀ if `transpose` is "T", and return them."""
        space = BLOCK * (columns.shape[1] + BLOCK + 1)
        operands = self._reflections, self._scales, columns[1:]
        columns[1:] = lapack.dormqr("L", transpose, *operands, space)[0]
        return columns
