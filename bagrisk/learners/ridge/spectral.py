"""Ridge fits at many penalties from one SVD, with each row's exact leave-one-out residual.

Let the weighted rows be U diag(s) Vᵀ, and z the weighted targets. Let P = U(s² + nλ)⁻¹Uᵀ, and N the
projection on the orthogonal complement of U and the intercept's column. Then

    coefficients = V s (s² + nλ)⁻¹Uᵀz      residuals = Nz + nλPz      1 − leverage = diag(N + nλP)

and a row's left-out residual is the ratio of the last two. Where N_ii vanishes the penalty cancels,
which gives the limit λ → 0. Neither N nor P is ever formed.
"""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from bagrisk.core.arrays import Array
from bagrisk.linalg.spectrum import Spectrum

SMALL_SLACK = 1e-3  # below this, 1 − leverage has lost too many digits to cancellation


class SpectralFits:
    """Ridge fits to k weighted `targets`, at L `penalties` nλ, from one SVD of the weighted rows.

    The targets have the shape (rows, k). Each result that depends on the penalty has the penalties
    on its last axis.
    """

    def __init__(self, spectrum: Spectrum, targets: Array, penalties: Array) -> None:
        self.spectrum, self.targets, self.penalties = spectrum, targets, penalties
        self.projected = spectrum.left.T @ targets  # Uᵀz
        self.gains = 1 / (spectrum.values[:, None] ** 2 + penalties)  # (r, L)
        self.shrunk = self.projected[:, :, None] * self.gains[:, None]  # (r, k, L)

    def combination(self, basis: Array) -> Array:
        """Return `basis` times the shrunken targets (s² + nλ)⁻¹Uᵀz, of shape (rows, k, L).

        U and s are the r left singular vectors and values, and z holds the k targets. `basis` has
        the shape (rows, r), and there are L penalties.
        """
        return np.tensordot(basis, self.shrunk, 1)

    @cached_property
    def duals(self) -> Array:
        """The dual coefficients: the transposed weighted rows times these are the coefficients.

        They are U(s² + nλ)⁻¹Uᵀz, for the left singular vectors U, their values s and the targets z.
        """
        return self.combination(self.spectrum.left)

    @cached_property
    def residuals(self) -> Array:
        return self.outside[:, :, None] + self.penalties * self.duals

    def left_out(self) -> Array:
        """Return the weighted leave-one-out residuals, of shape (rows, targets, penalties)."""
        if len(self.targets) == 1 and self.spectrum.constant is not None:
            # Without its only row the bag is empty, and predicts 0.
            return self.targets[:, :, None].repeat(len(self.penalties), axis=2)
        left = self.spectrum.left
        inner = left**2 @ self.gains
        if self.is_square:
            return self.duals / inner[:, None]
        slack, outside = 1 - np.vecdot(self.spanned, self.spanned), self.outside.copy()
        small = np.flatnonzero(slack < SMALL_SLACK)
        units = np.zeros((len(slack), len(small)))
        units[small, np.arange(len(small))] = 1
        slack[small], outside[small] = self.slack_along(units)
        vanishes = self.vanishes(slack, left)
        slack[vanishes], outside[vanishes] = 0, 0
        factors = np.where(vanishes[:, None], 1.0, self.penalties)
        numerators = outside[:, :, None] + factors[:, None] * self.duals
        denominators = slack[:, None] + factors * inner
        return numerators / denominators[:, None]

    def slack_along(self, vectors: Array) -> tuple[Array, Array]:
        """Return the unpenalised fit's 1 − leverage and residuals along each of the `vectors`.

        For a column f with an entry for each row, they are fᵀNf and fᵀNz. Here z holds the targets,
        and N = I − H for the hat matrix H at λ = 0. Both results come from the vector Nf, which
        loses no digits to cancellation.
        """
        vectors = self._beyond(self._beyond(vectors))
        return (vectors**2).sum(axis=0), vectors.T @ self.outside

    def vanishes(self, slack: Array, on_left: Array) -> NDArray[np.bool_]:
        """Return True for each `slack`, a value of 1 − leverage at λ = 0, that is 0 up to rounding.

        Each slack belongs to a row, or to a unit combination f of rows. `on_left` holds fᵀU for the
        bag's left singular vectors U. With f left out, the bag's least singular value is about
        √(slack/‖fᵀU/s‖²), where s holds the singular values. The slack counts as 0 if that value
        could be rounding error.
        """
        return slack <= on_left**2 @ (100 * self.spectrum.blur / self.spectrum.values) ** 2

    @cached_property
    def spanned(self) -> Array:
        """An orthonormal basis, as columns, of the fitted values that a fit to the bag can have.

        It holds the left singular vectors of the weighted rows, and any intercept's column.
        """
        left, constant = self.spectrum.left, self.spectrum.constant
        if constant is None:
            return left
        return np.column_stack([left, constant / np.linalg.norm(constant)])

    @property
    def is_square(self) -> bool:
        """True if least squares on the bag's rows fits any targets exactly.

        That is so when the rank of the features, plus 1 for an intercept, equals the row count.
        """
        return len(self.spectrum.values) + (self.spectrum.constant is not None) == len(self.targets)

    @cached_property
    def outside(self) -> Array:
        """The weighted residuals of least squares with no penalty, of shape (rows, targets)."""
        return np.zeros(self.targets.shape) if self.is_square else self._beyond(self.targets)

    def _beyond(self, vectors: Array) -> Array:
        """Return each column of `vectors` less its least-squares fit on the bag's rows."""
        return vectors - self.spanned @ (self.spanned.T @ vectors)
