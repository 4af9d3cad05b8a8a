"""Estimates the eigenvalues of a population's covariance from a sample of its rows.

Ridge with the penalty L on n rows acts as ridge with a larger penalty κ on the whole population:

    n − 1 = Σ_k w_k a_k + L/κ        a_k = t_k/(t_k + κ)

where w_k directions have the eigenvalue t_k. The sum is the fit's degrees of freedom, which can be
computed from the sample for every L. On a fixed grid of t_k, that gives linear equations for w.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls

from bagrisk.core.arrays import Array
from bagrisk.forecasting.sample import SampleSpectrum

EQUATIONS, GRID_POINTS = 60, 50
FIT_WEIGHT, SMOOTHNESS_WEIGHT, TOTAL_WEIGHT = 10, 10, 3
MOST_DIRECTIONS_PER_ROW = 100
BISECTIONS = 50


@dataclass(frozen=True, eq=False)
class PopulationSpectrum:
    """The estimated eigenvalues of the covariance of the population behind a table.

    Attributes
    ----------
    eigenvalues : a grid of eigenvalues.
    counts : the number of directions with each eigenvalue, which need not be whole.
    penalties : the ridge penalties over which the least error is sought.
    """

    eigenvalues: Array
    counts: Array
    penalties: Array

    def learnt_shares(self, n: float) -> Array:
        """Return a = t/(t + κ), the share of each direction that ridge learns from n rows.

        The result has a row for each of the `penalties`, and a column for each eigenvalue t.
        """
        low = self.penalties / (n - 1)
        high = (self.penalties + self.counts @ self.eigenvalues) / (n - 1)
        for _ in range(BISECTIONS):
            kappa = np.sqrt(low * high)
            shares = self.eigenvalues / (self.eigenvalues + kappa[:, None])
            is_too_small = shares @ self.counts + self.penalties / kappa > n - 1
            low, high = np.where(is_too_small, kappa, low), np.where(is_too_small, high, kappa)
        return shares


def estimate_population(sample: SampleSpectrum) -> PopulationSpectrum:
    """Estimate the eigenvalues of the population's covariance from those of a sample.

    On a grid of eigenvalues, find the smooth, non-negative counts of directions that best
    reproduce ridge's degrees of freedom on the sample, over a range of penalties.
    """
    rows, observed = sample.rows, sample.eigenvalues
    penalties = np.geomspace(observed.min() / 10, 10 * observed.max(), EQUATIONS)
    freedom = (observed / (observed + penalties[:, None])).sum(axis=1)
    kappa = penalties / (rows - 1 - freedom)

    least, directions = kappa.min(), len(observed)
    if sample.is_wide:
        least, directions = least / 10, min(sample.columns, MOST_DIRECTIONS_PER_ROW * rows)
    grid = np.geomspace(least, 1.2 * observed.max() / rows, GRID_POINTS)

    weights = FIT_WEIGHT / np.sqrt(freedom + 1)
    fit = weights[:, None] * grid / (grid + kappa[:, None])
    curvature = np.diff(np.eye(GRID_POINTS), 2, axis=0) * SMOOTHNESS_WEIGHT / np.sqrt(directions)
    matrix = np.vstack([fit, curvature, np.full(GRID_POINTS, TOTAL_WEIGHT)])
    wanted = np.r_[weights * freedom, np.zeros(len(curvature)), TOTAL_WEIGHT * directions]
    if sample.is_wide:
        # One more unknown counts the directions that are too faint for the sample to see.
        matrix = np.column_stack([matrix, np.r_[np.zeros(len(matrix) - 1), TOTAL_WEIGHT]])
    counts, _ = nnls(matrix, wanted, maxiter=100 * GRID_POINTS)
    return PopulationSpectrum(grid, counts[:GRID_POINTS], sample.penalties)
