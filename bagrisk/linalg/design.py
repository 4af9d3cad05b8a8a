"""The design matrix X, with the products and factorisations that all members share."""

from collections.abc import Callable, Hashable
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import blas, lapack

from bagrisk.core.arrays import Array, Indices
from bagrisk.linalg import cholesky
from bagrisk.linalg.spectrum import Spectrum, spectrum_of_gram
from bagrisk.linalg.tridiagonal import Tridiagonal

# Past this many rows per column, K = XXᵀ would dwarf X.
TALLEST_SHARED_GRAM = 4
MOST_KEPT_ENTRIES = 4_000_000  # in all the factors of members that one X keeps


class Design:
    """The design matrix X, which caches its Gram matrix K = XXᵀ and its factorisations.

    `gram`, if given, is a function that has a quicker way to form K.

    Attributes
    ----------
    matrix : X, of shape (n, d).
    is_wide : whether n ≤ d.
    shares_gram : whether K is small enough to form once, for all members to take blocks of.
    """

    def __init__(self, matrix: ArrayLike, *, gram: Callable[[], Array] | None = None) -> None:
        # Members gather rows, but hardly ever if K is at hand.
        self.matrix: Array = np.asarray(matrix, np.float64, order="C" if gram is None else "K")
        self.n, self.d = self.matrix.shape
        self.is_wide = self.n <= self.d
        self.shares_gram = self.n <= TALLEST_SHARED_GRAM * self.d
        self._form_gram = gram
        self._factored: dict[float, cholesky.Bounded] = {}
        self._operators: dict[float, Array] = {}
        self._kept: dict[Hashable, Array] = {}
        self._room = 0

    @cached_property
    def gram(self) -> Array:
        return self._form_gram() if self._form_gram else self.matrix @ self.matrix.T

    @cached_property
    def smaller_gram(self) -> Array:
        """The smaller of the two Gram matrices: XXᵀ if X is wide, and otherwise XᵀX."""
        return self.gram if self.is_wide else self.matrix.T @ self.matrix

    @cached_property
    def gram_norm(self) -> float:
        """An upper bound on the largest eigenvalue of XXᵀ: the smaller Gram matrix's 1-norm."""
        return float(lapack.dlange("1", self.smaller_gram.T))

    @cached_property
    def gram_trace(self) -> float:
        """The trace of XXᵀ, which is the sum of the squares of X."""
        if self.is_wide:
            return float(self.gram.trace())
        return float(np.vdot(self.matrix, self.matrix))

    @cached_property
    def transposed(self) -> Array:
        """A copy of Xᵀ in which each column of X is contiguous in memory."""
        return np.ascontiguousarray(self.matrix.T)

    @cached_property
    def spectrum(self) -> Spectrum:
        """The singular values and left vectors of X if it is wide, and otherwise those of Xᵀ.

        They are found from the smaller of the two Gram matrices.
        """
        return spectrum_of_gram(self.smaller_gram)

    @cached_property
    def tridiagonal(self) -> Tridiagonal:
        """The tridiagonal form of the smaller of the two Gram matrices."""
        return Tridiagonal(self.smaller_gram)

    def gram_block(self, rows: Indices) -> Array:
        """Return a fresh copy of XXᵀ on the ascending indices `rows`, in Fortran order."""
        if len(rows) == self.n:
            return self.gram.copy().T
        if not self.shares_gram:
            chosen = self.matrix.take(rows, 0)
            return (chosen @ chosen.T).T
        return cholesky.block(self.gram.T, rows)

    def factored(self, penalty: float) -> cholesky.Bounded:
        """Return the Cholesky factor of XXᵀ + `penalty` · I, with bounds on the eigenvalues.

        If X has more rows than columns, XᵀX + `penalty` · I is factored instead. The last result
        is kept, for the other ensembles on this X.
        """
        if penalty not in self._factored:
            system = cholesky.add_to_diagonal(self.smaller_gram.copy().T, penalty)
            self._factored = {penalty: cholesky.with_bounds(system)}
        return self._factored[penalty]

    def residual_operator(self, penalty: float) -> Array:
        """Return the matrix M that takes y to the residuals of ridge on all rows, up to a factor.

        M is (XXᵀ + `penalty` · I)⁻¹ if X is wide, and otherwise I − X(XᵀX + `penalty` · I)⁻¹Xᵀ. It
        is in Fortran order, and only its lower triangle is filled. The last result is kept.
        """
        if penalty not in self._operators:
            factor = self.factored(penalty).factor
            if self.is_wide:
                operator = lapack.dpotri(factor, lower=True)[0]
            else:
                whitened = blas.dtrsm(1.0, factor, self.matrix.T, lower=True)
                operator = blas.dsyrk(-1.0, whitened, trans=True, lower=True)
                cholesky.add_to_diagonal(operator, 1.0)
            self._operators = {penalty: operator}
        return self._operators[penalty]

    def is_same(self, other: "Design") -> bool:
        """Return whether `other` holds the same X, in the same order in memory."""
        mine, theirs = self.matrix, other.matrix
        return mine.strides == theirs.strides and np.array_equal(mine, theirs)

    def keep_factors(self) -> None:
        """Begin to keep members' Cholesky factors, because other responses will be fitted on X."""
        if not self._kept:
            self._room = MOST_KEPT_ENTRIES

    def member_factor(self, key: Hashable, factorise: Callable[[], Array | None]) -> Array | None:
        """Return the result of `factorise`, or the factor that was kept under `key` before.

        The key must hold all that the factor depends on, beside X.
        """
        if key in self._kept:
            return self._kept[key]
        factor = factorise()
        if factor is not None and factor.size <= self._room:
            self._kept[key], self._room = factor, self._room - factor.size
        return factor
