"""The design matrix X, with the products and factorisations that all members share."""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from bagrisk.core.arrays import Array, Indices
from bagrisk.linalg import cholesky
from bagrisk.linalg.spectrum import Spectrum, spectrum_of_gram

# Past this many rows per column, K = XXᵀ would dwarf X.
TALLEST_SHARED_GRAM = 4


class Design:
    """The design matrix X, which caches its Gram matrix K = XXᵀ and its factorisations.

    Attributes
    ----------
    matrix : X, of shape (n, d).
    is_wide : whether n ≤ d.
    shares_gram : whether K is small enough to form once, for all members to take blocks of.
    """

    def __init__(self, matrix: ArrayLike, *, gram: Array | None = None) -> None:
        # Members gather rows, but hardly ever if K is at hand.
        self.matrix: Array = np.asarray(matrix, np.float64, order="C" if gram is None else "K")
        if gram is not None:
            self.gram = gram
        self.n, self.d = self.matrix.shape
        self.is_wide = self.n <= self.d
        self.shares_gram = self.n <= TALLEST_SHARED_GRAM * self.d

    @cached_property
    def gram(self) -> Array:
        return self.matrix @ self.matrix.T

    @cached_property
    def transposed(self) -> Array:
        """A copy of Xᵀ in which each column of X is contiguous in memory."""
        return np.ascontiguousarray(self.matrix.T)

    @cached_property
    def spectrum(self) -> Spectrum:
        """The singular values and left vectors of X if it is wide, and otherwise those of Xᵀ.

        They are found from the smaller of the two Gram matrices.
        """
        return spectrum_of_gram(self.gram if self.is_wide else self.matrix.T @ self.matrix)

    def gram_block(self, rows: Indices) -> Array:
        """Return a fresh copy of XXᵀ on the ascending indices `rows`, in Fortran order."""
        if len(rows) == self.n:
            return self.gram.copy().T
        if not self.shares_gram:
            chosen = self.matrix.take(rows, 0)
            return (chosen @ chosen.T).T
        return cholesky.block(self.gram, rows)

    def factored(self, penalty: float) -> cholesky.Bounded:
        """Return the Cholesky factor of XXᵀ + `penalty` · I, with bounds on the eigenvalues.

        If X has more rows than columns, XᵀX + `penalty` · I is factored instead.
        """
        if self.is_wide and penalty == 0:
            return self._factored_gram
        system = self.gram.copy() if self.is_wide else self.matrix.T @ self.matrix
        return cholesky.with_bounds(cholesky.add_to_diagonal(system, penalty))

    def certifies(self, least_penalty: float) -> bool:
        """Return whether every principal block of XXᵀ is sure to be well conditioned, if penalised.

        The penalty on the block's diagonal is at least `least_penalty`. A block's eigenvalues lie
        between those of XXᵀ (Cauchy's interlacing), so one check serves all the blocks.
        """
        _, least, largest = self._factored_gram if self.is_wide else (None, 0.0, self._trace)
        return (least + least_penalty) * cholesky.LARGEST_CONDITION > largest

    @cached_property
    def _factored_gram(self) -> cholesky.Bounded:
        return cholesky.with_bounds(self.gram)

    @cached_property
    def _trace(self) -> float:
        return float(np.vdot(self.matrix, self.matrix))
