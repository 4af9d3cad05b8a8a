"""The signals that a table leaves plausible, and the learning curve of the best ridge under each.

A signal has two numbers. A direction of eigenvalue t explains a variance of y that goes as
t^(1 + α), and all directions together explain S times as much as the noise does. The table gives
a posterior on a grid of both. In units of the noise, ridge on n rows has the squared error

    (1 + S b)(1 + 2/n)/(1 − D/(n − 1))

Here b is the share of the signal that is left as squared bias, and D the degrees of freedom that
add variance. The 2/n pays for the intercept and for the tuning.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import softmax

from bagrisk.core.arrays import Array
from bagrisk.forecasting.population import PopulationSpectrum
from bagrisk.forecasting.sample import SampleSpectrum

ALIGNMENTS = np.linspace(-0.8, 1.6, 13)  # α
SIGNAL_TO_NOISE = np.geomspace(1e-2, 1e4, 40)  # S
_LOG_PRIOR = (
    -0.5 * ((ALIGNMENTS[:, None] - 0.3) / 0.5) ** 2
    + 0.5 * np.log(SIGNAL_TO_NOISE)
    - 2.5 * np.log1p(SIGNAL_TO_NOISE)
)
MOST_VARIANCE_SHARE = 0.999
QUANTILES = (0.1, 0.5, 0.9)


def signal_shares(eigenvalues: Array, counts: Array | float = 1.0) -> Array:
    """Return how the signal's variance is shared among the eigenvalues, under each power law.

    The result has a row for each exponent α in `ALIGNMENTS`. There the share at the eigenvalue t
    is proportional to t^(1 + α) times `counts`, the number of directions with that eigenvalue.
    """
    variances = counts * eigenvalues ** (1 + ALIGNMENTS[:, None])
    return variances / variances.sum(axis=1, keepdims=True)


def signal_posterior(sample: SampleSpectrum) -> Array:
    """Return the posterior probability of each signal on a grid, given the table's response.

    The grid has a row for each of `ALIGNMENTS`, which say how much the signal favours large
    eigenvalues, and a column for each ratio in `SIGNAL_TO_NOISE`. The response's projections on
    the eigenvectors are taken as independent and normal, and the noise's scale is integrated out.
    """
    rows, shares = sample.rows, signal_shares(sample.eigenvalues)
    variances = 1 + rows * SIGNAL_TO_NOISE[:, None] * shares[:, None, :]
    outside = sample.least_squares_residuals @ sample.least_squares_residuals
    squares = (sample.projections**2 / variances).sum(axis=2) + outside
    log_likelihood = -0.5 * np.log(variances).sum(axis=2) - 0.5 * (rows - 1) * np.log(squares)
    return softmax(log_likelihood + _LOG_PRIOR)


@dataclass(frozen=True, eq=False)
class PlausibleCurves:
    """The learning curves of tuned ridge that are plausible, given one table.

    Attributes
    ----------
    rows : the number of the table's rows that the curves were estimated from.
    population : the estimated spectrum of the covariance.
    variance_shares : for each penalty, the share of the table's left-out error that is variance.
    posterior : the probability of each signal, as `signal_posterior` gives it.
    is_wide : whether the table has at least as many columns as rows.
    """

    rows: int
    population: PopulationSpectrum
    variance_shares: Array
    posterior: Array
    is_wide: bool

    def ratio_and_range(self, n: float) -> tuple[float, float, float]:
        """Forecast tuned ridge's error on n training rows, as a multiple of its present error.

        The present error is that with as many rows as the table has. Return the forecast ratio,
        and the lower and upper ends of an 80% interval for it.
        """
        changes = np.log(self._least_errors(n) / self._errors_today)
        # The grid of penalties is coarse enough to show a rise of a few parts in a million.
        changes = np.minimum(changes, 0).ravel()
        low, middle, high = np.quantile(
            changes, QUANTILES, weights=self.posterior.ravel(), method="inverted_cdf"
        )
        # The model is only roughly true. These constants were chosen on real tables.
        slack = max(0.01, 1.2 / self.rows) + 0.3 * abs(middle)
        below = np.hypot(middle - low, slack) * (2 if self.is_wide else 1)
        above = np.hypot(high - middle, slack)
        ratio, least, most = np.exp([middle, middle - below, min(0, middle + above)]).tolist()
        return ratio, least, most

    def _least_errors(self, n: float) -> Array:
        """Return ridge's squared error on n rows at its best penalty, for each possible signal.

        The possible signals form a grid, with a row for each way to spread the signal over the
        eigenvalues, and a column for each signal-to-noise ratio. The noise has variance 1.
        """
        spectrum = self.population
        learnt = spectrum.learnt_shares(n)
        freedom = self._unevenness * (learnt**2 @ spectrum.counts)
        variance_share = np.minimum(freedom / (n - 1), MOST_VARIANCE_SHARE)
        bias = signal_shares(spectrum.eigenvalues, spectrum.counts) @ ((1 - learnt) ** 2).T
        errors = (1 + SIGNAL_TO_NOISE[:, None] * bias[:, None, :]) / (1 - variance_share)
        return (1 + 2 / n) * errors.min(axis=2)

    @cached_property
    def _errors_today(self) -> Array:
        return self._least_errors(self.rows)

    @cached_property
    def _unevenness(self) -> Array:
        """For each penalty, a factor that corrects ridge's variance for non-Gaussian rows.

        The factor is the variance that leave-one-out measures on the table, divided by the
        variance that theory predicts for as many Gaussian rows.
        """
        freedom = self.population.learnt_shares(self.rows) ** 2 @ self.population.counts
        return self.variance_shares * self.rows / (freedom + 1)
