"""One member's weighted rows, decomposed once so that ridge can be solved at any penalty."""

from functools import cached_property

import numpy as np

from bagrisk.core.arrays import Array
from bagrisk.ensembles.bag import Bag
from bagrisk.learners.ridge.spectral import SpectralFits
from bagrisk.linalg.design import Design
from bagrisk.linalg.spectrum import (
    Spectrum,
    gram_without,
    restored,
    spectrum_by_svd,
    spectrum_of_gram,
    without,
)
from bagrisk.linalg.tridiagonal import Tridiagonal


class DecomposedBag:
    """One member's least-squares problem, with the decompositions that serve all its penalties.

    A is the matrix of the bag's rows on its own columns, each times the root of its weight, or
    mixed by the bag's sketch.

    Attributes
    ----------
    rows : the numbers of the rows of X that the member uses.
    targets : the responses, weighted as A is.
    constant : the intercept's column of ones, weighted as A is; or None without an intercept.
    """

    def __init__(self, design: Design, responses: Array, bag: Bag, *, intercept: bool) -> None:
        self.design, self.bag = design, bag
        self.rows = np.arange(design.n) if bag.weights is None else bag.rows
        self.roots = np.empty(0) if bag.weights is None else np.sqrt(bag.weights[self.rows])
        self.targets = self._weighted(responses[self.rows])
        self.constant = self._weighted(np.ones((len(self.rows), 1)))[:, 0] if intercept else None
        self.is_empty = len(self.rows) == 0 or bag.own_columns(design.matrix[:1]).size == 0
        is_plain = bag.weights is not None and bag.has_all_columns
        self.shares_gram = is_plain and len(self.rows) <= design.d
        self.is_whole = is_plain and len(self.rows) == design.n and bag.is_subset

    @cached_property
    def origin(self) -> Array:
        """The point that is subtracted from every row: the bag's first row, or 0 with no intercept.

        With an intercept, a column that is constant in the bag then becomes exactly 0.
        """
        return self.design.matrix[self.rows[0]] * (self.constant is not None)

    @cached_property
    def features(self) -> Array:
        """The matrix A: the bag's rows less `origin`, on the bag's own columns, and weighted."""
        rows = self.design.matrix.take(self.rows, 0)
        if self.constant is not None:
            rows -= self.origin
        return self._weighted(self.bag.own_columns(rows))

    @cached_property
    def is_wide(self) -> bool:
        return self.shares_gram or len(self.features) <= self.features.shape[1]

    @property
    def size(self) -> int:
        """The number of rows or of columns in the bag, whichever is smaller."""
        if self.is_empty:
            return 0
        return len(self.rows) if self.shares_gram else min(self.features.shape)

    @cached_property
    def gram(self) -> Array:
        """The Gram matrix of the bag's weighted rows A: the smaller of AAᵀ and AᵀA.

        The intercept's column has already been projected out of AᵀA, but not out of AAᵀ.
        """
        if self.shares_gram:
            block = self.design.gram_block(self.rows)
            return block if self.bag.is_subset else self.roots[:, None] * block * self.roots
        if self.is_wide:
            return self.features @ self.features.T
        centred = without(self.constant, self.features)
        return centred.T @ centred

    @cached_property
    def of_gram(self) -> Spectrum:
        """The singular values and left singular vectors that the bag's Gram matrix gives.

        They are those of the matrix A of weighted rows if A is wide, and otherwise those of Aᵀ.
        """
        if self.is_whole and self.constant is None:
            return self.design.spectrum
        return spectrum_of_gram(self.gram, self.constant if self.is_wide else None)

    @cached_property
    def tridiagonal(self) -> Tridiagonal:
        """The tridiagonal form of the bag's Gram matrix, with any intercept projected out."""
        if self.is_whole and self.constant is None:
            return self.design.tridiagonal
        return Tridiagonal(gram_without(self.constant if self.is_wide else None, self.gram))

    def conditions(self, penalties: Array) -> Array:
        """Return the condition number of the member's fit, at each penalty nλ."""
        squares = self.of_gram.values**2
        least = squares.min(initial=np.inf) + penalties
        return (squares.max(initial=0) + penalties) / least

    def scaled_condition(self) -> float:
        """Return the Gram matrix's condition number, once its diagonal is scaled to 1."""
        lengths = np.sqrt(self.gram.diagonal())
        if not lengths.all():
            return np.inf
        squares = np.linalg.eigvalsh(self.gram / np.outer(lengths, lengths))
        return float(squares[-1] / squares[0]) if squares[0] > 0 else np.inf

    def growth(self, penalties: Array) -> Array:
        """Return, for each penalty nλ, how much a fit by the bag's Gram matrix magnifies rounding.

        The factor is the fit's condition number. It is larger for a wide bag with an intercept,
        whose Gram matrix is formed, and so rounded, before it is centred.
        """
        least = self.of_gram.values.min(initial=np.inf) ** 2 + penalties
        return self.conditions(penalties) + self._taken_off() / least

    def is_well_conditioned(self, penalty: float, most_growth: float) -> bool:
        """Return whether a fit at the `penalty` nλ magnifies rounding by less than `most_growth`.

        The test needs only the tridiagonal form of the Gram matrix, and not its eigenvectors.
        """
        least, largest = self.tridiagonal.extremes
        return bool(largest + penalty + self._taken_off() < most_growth * (least + penalty))

    def by_tridiagonal(self, penalties: Array) -> Array:
        """Return the member's coefficients for k responses at L penalties nλ, in shape (·, k, L).

        They are dual coefficients if the bag is wide.
        """
        if not self.is_wide:
            centred = self.targets - self._along_constant(self.targets)
            return self.tridiagonal.solve(self.features.T @ centred, penalties)
        duals = self.tridiagonal.solve(without(self.constant, self.targets), penalties)
        whole = restored(self.constant, duals.reshape(len(duals), -1))
        return whole.reshape(-1, *duals.shape[1:])

    def _taken_off(self) -> float:
        """Return the eigenvalue that centring takes off a wide bag's Gram matrix, or else 0."""
        if self.constant is None or not self.is_wide:
            return 0.0
        return float(self.mean_row(self.gram) @ self.constant)

    def by_gram(self, penalties: Array, *, leaves_out: bool) -> SpectralFits:
        """Return the member's ridge fits at each penalty nλ, by diagonalising its Gram matrix.

        Pass `leaves_out=True` if the fits' residuals or leverages will be read. Otherwise a quicker
        method may be used, whose residuals are not those of the bag's rows.
        """
        found = self.of_gram
        if self.is_wide:
            return SpectralFits(found, self.targets, penalties)
        to_left, right = found.left / found.values, found.left.T
        if not leaves_out:  # U is slow to form, and the coefficients need only Uᵀz
            centred = self.targets - self._along_constant(self.targets)
            square = Spectrum(np.eye(len(right)), found.values, right)
            return SpectralFits(square, to_left.T @ (self.features.T @ centred), penalties)
        left = (self.features - self._along_constant(self.features)) @ to_left
        spectrum = Spectrum(left, found.values, right, found.blur, self.constant)
        return SpectralFits(spectrum, self.targets, penalties)

    def by_svd(self, penalties: Array) -> SpectralFits:
        """Return the member's fits at each penalty nλ, from an SVD of its weighted rows.

        This is slower than using the Gram matrix, but accurate at any condition number.
        """
        return SpectralFits(self.of_svd, self.targets, penalties)

    @cached_property
    def of_svd(self) -> Spectrum:
        return spectrum_by_svd(self.features, self.constant)

    def slack(self, eigenvalues: Array, penalties: Array) -> Array:
        """Return the mean of 1 − leverage over all n rows, at each penalty.

        `eigenvalues` are those of the bag's Gram matrix.
        """
        n, squares = self.design.n, eigenvalues[:, None]
        unspanned = n - len(squares) - (self.constant is not None)
        return (unspanned + (penalties / (squares + penalties)).sum(axis=0)) / n

    def mean_row(self, weighted: Array) -> Array:
        """Return the weighted mean of a matrix that has a row for each row of the bag.

        The argument `weighted` is that matrix with each row already times the root of its weight.
        The mean is found by regressing it on the intercept's column, which is weighted likewise.
        """
        assert self.constant is not None
        return self.constant @ weighted / (self.constant @ self.constant)

    def _along_constant(self, weighted: Array) -> Array | float:
        return 0.0 if self.constant is None else np.outer(self.constant, self.mean_row(weighted))

    def _weighted(self, rows: Array) -> Array:
        if self.bag.sketch is not None:
            return self.bag.sketch @ rows
        return rows if self.bag.is_subset else self.roots[:, None] * rows
