"""The ridge fit to a whole table, with a fixed weight ω_i for each row and the penalty L.

With G the matrix that takes ω∘y to the fitted values, and the leverage h_i = ω_i G_ii,

    c_i  = G_ii/(1 − h_i)                       row i's susceptibility, with itself left out
    T_ij = G_ij²/((1 − h_i)² (1 − h_j)²)        how row j's scatter reaches row i; T_ii = 0

`Primal` works with the columns, and never forms an N × N matrix. `Dual` works with a kernel.
"""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, cholesky, lapack

from bagrisk.core.arrays import Array, Indices

SMALL_SLACK = 1e-2  # below this 1 − h, a row's diagonal term would swamp the others in a product


class Smoother(ABC):
    """The ridge fit to a whole table, with a fixed weight for each row and a fixed penalty.

    It stands for the mean of the fits to random training sets. Its transfer matrix T gives their
    variance: T_ij is how much the variance of row j's gradient adds to that of row i's prediction,
    in a fit that leaves row i out.

    Attributes
    ----------
    susceptibilities : each row's susceptibility c, with that row left out of the fit.
    """

    susceptibilities: Array

    @abstractmethod
    def left_out_residuals(self, y: Array) -> Array:
        """Return each row's residual from the fit to `y` that leaves that row out."""

    @abstractmethod
    def set_residuals(self, y: Array, rows: Indices) -> Array:
        """Return the residuals of `rows` from the fit to `y` that leaves all of them out."""

    @abstractmethod
    def transfer(self, values: Array) -> Array:
        """Return the variance of each row's prediction, in a fit that leaves that row out.

        `values[j]` is the variance of the noise in row j's gradient. The result is linear in
        `values`, and the matrix of that map is called the transfer matrix T.
        """

    @abstractmethod
    def transfer_rows(self, rows: Indices) -> Array:
        """Return the given `rows` of the transfer matrix T, of shape (len(rows), N).

        T_ij is how much the variance of row j's gradient adds to that of row i's prediction, in a
        fit that leaves row i out.
        """

    @abstractmethod
    def test_predictions(self, y: Array) -> Array:
        """Return the predictions of the fit to `y` on the rows of the separate test table."""

    @abstractmethod
    def test_transfer(self, values: Array) -> Array:
        """Return the variance of the prediction for each row of the separate test table.

        `values[j]` is the variance of the noise in training row j's gradient.
        """

    @abstractmethod
    def test_transfer_rows(self, rows: Indices) -> tuple[Array, Array]:
        """Return how noise in training reaches the given test `rows`, and their susceptibilities.

        The first result is a matrix. Entry (i, j) is how much the variance of training row j's
        gradient adds to the variance of the prediction for test row i.
        """


class Primal(Smoother):
    """The weighted ridge fit to a whole table, computed on its columns with no N × N matrix.

    The matrix that takes the weighted targets to the fitted values is held as ZZᵀ.

    Parameters
    ----------
    axes : shape (N, k). Orthonormal columns that span the table's features.
    test_axes : the test rows' coordinates on the same axes.
    penalties, weights : the penalty on each axis, and the weight of each row.
    test_beyond : the part of each test row's susceptibility that lies off all the axes.
    """

    def __init__(
        self, axes: Array, test_axes: Array, penalties: Array, weights: Array, test_beyond: Array
    ) -> None:
        self._test_beyond = test_beyond
        rows = axes * np.sqrt(weights)[:, None]
        factor = cholesky(rows.T @ rows + np.diag(penalties), check_finite=False)
        self._whitening = lapack.dtrtri(factor)[0]
        whitened = blas.dtrmm(1.0, self._whitening, rows.T, trans_a=True, overwrite_b=True).T
        self._weighted_z, self._test_axes, self._weights = whitened, test_axes, weights
        self._diagonal = np.vecdot(whitened, whitened) / weights
        self._slack = np.maximum(1 - weights * self._diagonal, 1e-15)
        self.susceptibilities = self._diagonal / self._slack

    @cached_property
    def _z(self) -> Array:
        """Z, made in place. The search for the rows' weights needs only its rows' lengths."""
        return np.divide(self._weighted_z, np.sqrt(self._weights)[:, None], out=self._weighted_z)

    def _residuals(self, y: Array) -> Array:
        return y - self._z @ ((self._weights * y) @ self._z)

    def left_out_residuals(self, y: Array) -> Array:
        return self._residuals(y) / self._slack

    def set_residuals(self, y: Array, rows: Indices) -> Array:
        """Return the residuals of `rows` from the ridge fit to `y` that leaves all of them out.

        They are (I − H)⁻¹ times the ordinary residuals, where H is the hat matrix's block on those
        rows. The system has an unknown for each of `rows`, or for each of the fit's coefficients if
        those are fewer.
        """
        z, residuals = self._z[rows], self._residuals(y)[rows]
        weighted = z.T * self._weights[rows]
        if len(rows) <= z.shape[1]:
            system = np.eye(len(rows)) - z @ weighted
            return np.asarray(np.linalg.solve(system, residuals), np.float64)
        system = np.eye(z.shape[1]) - weighted @ z
        return residuals + z @ np.linalg.solve(system, weighted @ residuals)

    def transfer(self, values: Array) -> Array:
        """Return the variance of each row's prediction, in a fit that leaves that row out.

        `values[j]` is the variance of the noise in row j's gradient. No N × N matrix is formed:
        for G = ZZᵀ, which takes weighted targets to fitted values, Σ_j G_ij² x_j is
        z_iᵀ(Zᵀ diag(x) Z)z_i. Rows of high leverage are summed directly.
        """
        heavy, heavy_rows = self._heavy
        scaled = values / self._slack**2
        scaled[heavy] = 0
        sums = _quadratic_forms(self._z, _weighted_gram(self._z, scaled))
        result = (sums - self._diagonal**2 * scaled) / self._slack**2 + values[heavy] @ heavy_rows
        result[heavy] = heavy_rows @ values
        return result

    @cached_property
    def _heavy(self) -> tuple[Indices, Array]:
        """The indices of the rows whose leverage is near 1, and a matrix with a row for each.

        Entry (i, j) is how much the variance of row j's gradient adds to that of the i-th such
        row's left-out prediction. It is formed in full, since the shortcut used for other rows
        would lose digits. The leverages add up to at most the number of coefficients, so such rows
        are few.
        """
        heavy = np.flatnonzero(self._slack < SMALL_SLACK)
        return heavy, self.transfer_rows(heavy)

    def transfer_rows(self, rows: Indices) -> Array:
        block = (self._z[rows] / self._slack[rows, None]) @ self._z.T
        block /= self._slack
        block[np.arange(len(rows)), rows] = 0
        return np.square(block, out=block)

    def test_predictions(self, y: Array) -> Array:
        return self._test_axes @ (self._whitening @ ((self._weights * y) @ self._z))

    def test_transfer(self, values: Array) -> Array:
        test = self._test_axes @ self._whitening
        return _quadratic_forms(test, _weighted_gram(self._z, values / self._slack**2))

    def test_transfer_rows(self, rows: Indices) -> tuple[Array, Array]:
        test = self._test_axes[rows] @ self._whitening
        susceptibilities = np.vecdot(test, test) + self._test_beyond[rows]
        return (test @ self._z.T / self._slack) ** 2, susceptibilities


def _weighted_gram(rows: Array, weights: Array) -> Array:
    """Return the lower triangle of Zᵀ diag(`weights`) Z, for `rows` Z and weights of any sign."""
    gram = np.zeros((rows.shape[1],) * 2, order="F")
    for sign in (1.0, -1.0):
        if len(chosen := np.flatnonzero(sign * weights > 0)):
            scaled = rows.take(chosen, 0, mode="clip")
            scaled *= np.sqrt(sign * weights[chosen])[:, None]
            gram = blas.dsyrk(sign, scaled.T, 1.0, gram, lower=True, overwrite_c=True)
    return gram


def _quadratic_forms(rows: Array, lower: Array) -> Array:
    """Return zᵀMz for each z of `rows`, where M is symmetric and has the triangle `lower`."""
    folded = 2 * lower - np.diag(lower.diagonal())
    return np.vecdot(blas.dtrmm(1.0, folded, rows.T, lower=True).T, rows)


class Grams(NamedTuple):
    """A kernel's values on a table and on its test table.

    Attributes
    ----------
    train : shape (N, N), among the table's rows.
    test : shape (test rows, N), between the test rows and the table's rows.
    test_diagonal : the kernel of each test row with itself.
    """

    train: Array
    test: Array
    test_diagonal: Array


class Dual(Smoother):
    """The weighted ridge fit to a whole table, computed from its kernel matrix K.

    It holds (K + diag(`penalty`/`weights`))⁻¹, with any intercept projected out.
    """

    def __init__(self, grams: Grams, penalty: float, weights: Array, has_intercept: bool) -> None:
        gram, test_gram, self._test_diagonal = grams
        system = gram.copy()
        system[np.diag_indices_from(system)] += penalty / weights
        factor = cholesky(system.T, overwrite_a=True, check_finite=False)
        self._root = root = lapack.dtrtri(factor, overwrite_c=True)[0]  # the inverse is its square
        self._diagonal = np.einsum("ij,ij->i", root, root)
        self._intercept = np.zeros(len(gram))  # b₀ is this times y
        self._intercept_variance = 0.0
        self._sums = root @ root.sum(axis=0) * has_intercept
        if has_intercept:
            self._intercept_variance = 1 / self._sums.sum()
            self._intercept = self._sums * self._intercept_variance
            self._diagonal -= self._sums * self._intercept
        self._test_gram, self._penalty = test_gram, penalty
        self.susceptibilities = np.maximum(1 / (penalty * self._diagonal) - 1 / weights, 1e-300)

    @cached_property
    def _inverse(self) -> Array:
        """The whole inverse. The search for the rows' weights needs only its diagonal."""
        inverse = lapack.dlauum(self._root, overwrite_c=True)[0]
        inverse += np.triu(inverse, 1).T
        inverse -= np.outer(self._sums, self._intercept)
        return inverse.T  # its rows are then contiguous

    def left_out_residuals(self, y: Array) -> Array:
        return self._inverse @ y / self._diagonal

    def set_residuals(self, y: Array, rows: Indices) -> Array:
        own = self._inverse[rows]
        return np.asarray(np.linalg.solve(own[:, rows], own @ y), np.float64)

    def transfer(self, values: Array) -> Array:
        return self._transfer @ values

    def transfer_rows(self, rows: Indices) -> Array:
        return self._transfer[rows]

    @cached_property
    def _transfer(self) -> Array:
        matrix = self._inverse / (self._penalty * self._diagonal)
        matrix /= self._diagonal[:, None]
        np.fill_diagonal(matrix, 0)
        return np.square(matrix, out=matrix)

    def test_predictions(self, y: Array) -> Array:
        return self._test_gram @ (self._inverse @ y) + self._intercept @ y

    def test_transfer(self, values: Array) -> Array:
        shares = self._test_gram @ self._inverse + self._intercept
        return (shares / (self._penalty * self._diagonal)) ** 2 @ values

    def test_transfer_rows(self, rows: Indices) -> tuple[Array, Array]:
        """Return how noise in training reaches the given test `rows`, and their susceptibilities.

        Entry (i, j) of the first result is how much the variance of training row j's gradient adds
        to that of the prediction for test row i. A susceptibility is the variance that kriging
        leaves at that row, divided by the penalty.
        """
        kernel = self._test_gram[rows]
        shares = kernel @ self._inverse + self._intercept
        explained = np.vecdot(kernel, shares + self._intercept) - self._intercept_variance
        left = np.maximum(self._test_diagonal[rows] - explained, 0.0)
        return (shares / (self._penalty * self._diagonal)) ** 2, left / self._penalty
