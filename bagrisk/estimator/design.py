"""The matrix X, with what all members share."""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from bagrisk.estimator.cholesky import LARGEST_CONDITION, eigenvalue_floor
from bagrisk.model.arrays import Array, Indices

# Past this many rows per column, K = XXᵀ would dwarf X.
TALLEST_SHARED_GRAM = 4


class Design:
    """X, of shape (n, d), and its Gram matrix K = XXᵀ once a member has needed it."""

    def __init__(self, matrix: ArrayLike) -> None:
        self.matrix: Array = np.ascontiguousarray(matrix, dtype=np.float64)
        self.n, self.d = self.matrix.shape

    @cached_property
    def gram(self) -> Array:
        return self.matrix @ self.matrix.T

    def gram_block(self, rows: Indices) -> Array:
        """A fresh copy of K on the given rows and columns, in Fortran order."""
        if self.n > TALLEST_SHARED_GRAM * self.d:
            chosen = self.matrix.take(rows, 0)
            return (chosen @ chosen.T).T
        # "wrap" skips the bounds check, and two takes beat one fancy index.
        return self.gram.take(rows, 0).take(rows, 1, mode="wrap").T

    def certifies(self, least_penalty: float) -> bool:
        """Whether every block of K, with at least that added to its diagonal, is well conditioned.

        A block's eigenvalues lie between K's (Cauchy's interlacing), so one check serves all.
        """
        least, largest = self._eigenvalue_bounds
        return (least + least_penalty) * LARGEST_CONDITION > largest

    @cached_property
    def _eigenvalue_bounds(self) -> tuple[float, float]:
        if self.n > self.d:
            return 0.0, float(np.vdot(self.matrix, self.matrix))
        return eigenvalue_floor(self.gram), float(np.abs(self.gram).sum(axis=0).max())
