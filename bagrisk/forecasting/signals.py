"""The signals that a table leaves plausible, as a posterior on a grid.

A signal has two numbers. A direction of eigenvalue t explains a variance of y that goes as
t^(1 + α), and all directions together explain S times as much as the noise does.
"""

import numpy as np
from scipy.special import softmax

from bagrisk.core.arrays import Array
from bagrisk.forecasting.sample import SampleSpectrum

ALIGNMENTS = np.linspace(-0.8, 1.6, 13)  # α
SIGNAL_TO_NOISE = np.geomspace(1e-2, 1e4, 40)  # S
_LOG_PRIOR = (
    -0.5 * ((ALIGNMENTS[:, None] - 0.3) / 0.5) ** 2
    + 0.5 * np.log(SIGNAL_TO_NOISE)
    - 2.5 * np.log1p(SIGNAL_TO_NOISE)
)


def signal_shares(eigenvalues: Array, counts: Array | float = 1.0) -> Array:
    """Return the share of the signal at each eigenvalue, with a row for each of `ALIGNMENTS`."""
    variances = counts * eigenvalues ** (1 + ALIGNMENTS[:, None])
    return variances / variances.sum(axis=1, keepdims=True)


def signal_posterior(sample: SampleSpectrum) -> Array:
    """Return the probability of each signal, with a row for each α and a column for each S.

    The response's projections are taken as independent and normal, and the scale of the noise is
    integrated out.
    """
    rows, shares = sample.rows, signal_shares(sample.eigenvalues)
    variances = 1 + rows * SIGNAL_TO_NOISE[:, None] * shares[:, None, :]
    outside = sample.least_squares_residuals @ sample.least_squares_residuals
    squares = (sample.projections**2 / variances).sum(axis=2) + outside
    log_likelihood = -0.5 * np.log(variances).sum(axis=2) - 0.5 * (rows - 1) * np.log(squares)
    return softmax(log_likelihood + _LOG_PRIOR)
