"""Standardises a table and finds the eigenvectors of its Gram matrix, as a forecast's input."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import fdtrc

from bagrisk.core.arrays import Array
from bagrisk.linalg.svd import thin_svd

# As shares of the largest: eigenvalues that are usually rounding, and those that always are.
LEAST_EIGENVALUE, LEAST_FAINT_EIGENVALUE = 1e-10, 1e-22
FAINT_LEVEL = 1e-3  # of the test that faint directions carry a signal
LEAST_SPREAD = 1e-14  # of a column, as a share of its largest entry; less is rounding
# The ridge penalties, on the scale of the sample's eigenvalues: their usual range and number.
LEAST_PENALTY, LARGEST_PENALTY, PENALTIES = 1e-5, 1e5, 50
BELOW_SPECTRUM = 1000  # the factor by which they reach below the least eigenvalue, at least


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
    def penalties(self) -> Array:
        """The ridge penalties to try. They go lower where columns are nearly collinear."""
        step = math.log(LARGEST_PENALTY / LEAST_PENALTY) / (PENALTIES - 1)
        lower = math.log(LEAST_PENALTY * BELOW_SPECTRUM / self.eigenvalues.min()) / step
        return LEAST_PENALTY * np.exp(step * np.arange(-max(math.ceil(lower), 0), PENALTIES))

    @cached_property
    def projections(self) -> Array:
        """The response's coordinate along each eigenvector of XXᵀ, for the table's columns X."""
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
    """Return the eigenvalues and eigenvectors of ZZᵀ, for the standardised `columns` Z.

    Z has the shape (N, d). The standardised `response` is stored in the result, and also decides
    whether tiny eigenvalues are kept, or dropped as rounding.
    """
    vectors, singular_values, _ = thin_svd(columns)
    eigenvalues = singular_values**2
    rank = int(np.sum(eigenvalues > LEAST_EIGENVALUE * eigenvalues[0]))
    with_faint = int(np.sum(eigenvalues > LEAST_FAINT_EIGENVALUE * eigenvalues[0]))
    if with_faint > rank and _faint_directions_matter(vectors[:, :with_faint], rank, response):
        rank = with_faint
    scaled = eigenvalues[:rank] * len(response) / eigenvalues[:rank].sum()
    return SampleSpectrum(scaled, vectors[:, :rank], response, columns.shape[1])


def _faint_directions_matter(vectors: Array, strong: int, response: Array) -> bool:
    """Return whether the eigenvectors of tiny eigenvalue are real, and not only rounding.

    They are the `vectors` after the first `strong` ones, and an F-test of the response along them
    decides. With no residual to test against, they count if they are most of the directions, as
    where one huge factor is common to all the columns.
    """
    faint, freedom = vectors.shape[1] - strong, len(response) - 1 - vectors.shape[1]
    if freedom < 1:
        return faint > strong
    along = response @ vectors
    residual = np.sum((response - vectors @ along) ** 2) / freedom + np.finfo(float).eps
    return bool(fdtrc(faint, freedom, np.mean(along[strong:] ** 2) / residual) < FAINT_LEVEL)
