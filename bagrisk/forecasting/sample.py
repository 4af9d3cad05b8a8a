"""A table as the forecast sees it: standardised, and on the eigenvectors of its rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bagrisk.core.arrays import Array
from bagrisk.linalg.svd import thin_svd

LEAST_EIGENVALUE = 1e-10  # as a share of the largest
LEAST_SPREAD = 1e-14  # of a column, as a share of its largest entry; less is rounding
# The ridge penalties that are tried, on the scale of the sample's eigenvalues.
PENALTIES = np.geomspace(1e-5, 1e5, 50)


@dataclass(frozen=True, eq=False)
class SampleSpectrum:
    """The eigendecomposition of ZZᵀ, for N rows of standardised columns Z.

    Attributes
    ----------
    eigenvalues : shape (rank,). They are scaled to sum to N.
    eigenvectors : shape (N, rank).
    response : shape (N,), with mean 0 and variance 1.
    columns : the number of columns of Z.
    """

    eigenvalues: Array
    eigenvectors: Array
    response: Array
    columns: int

    @property
    def rows(self) -> int:
        return len(self.response)

    @property
    def is_wide(self) -> bool:
        return self.columns >= self.rows

    @cached_property
    def projections(self) -> Array:
        """The response's coordinate along each eigenvector."""
        return self.response @ self.eigenvectors

    @cached_property
    def least_squares_residuals(self) -> Array:
        """The part of the response that lies outside the span of the columns."""
        return self.response - self.eigenvectors @ self.projections

    @cached_property
    def least_squares_slack(self) -> Array:
        """One minus each row's leverage, under least squares with an intercept."""
        leverages = 1 / self.rows + np.vecdot(self.eigenvectors, self.eigenvectors)
        return np.maximum(1 - leverages, 0)


def standardised(matrix: Array) -> Array:
    """Return the columns of `matrix` that vary, each with mean 0 and variance 1."""
    sizes = np.abs(matrix).max(axis=0)
    varies = np.ptp(matrix, axis=0) > LEAST_SPREAD * sizes
    columns = matrix[:, varies] / sizes[varies]  # so that no square overflows
    columns -= columns.mean(axis=0)
    columns -= columns.mean(axis=0)  # a large mean leaves rounding behind the first time
    columns /= columns.std(axis=0)
    return columns


def decompose(columns: Array, response: Array) -> SampleSpectrum:
    """Decompose standardised `columns`, of shape (N, d), with their standardised `response`."""
    vectors, singular_values, _ = thin_svd(columns)
    eigenvalues = singular_values**2
    rank = np.count_nonzero(eigenvalues > LEAST_EIGENVALUE * eigenvalues[0])
    scaled = eigenvalues[:rank] * len(response) / eigenvalues[:rank].sum()
    return SampleSpectrum(scaled, vectors[:, :rank], response, columns.shape[1])
