"""The several response vectors y that are fitted on one X, and how a metric is averaged over them.

Every array has a column for each response. A quadratic metric, such as the risk, is computed from
the inner products of matching columns of two arrays of errors, `left` and `right`. For a finite
ensemble the two are the same array; see `montecarlo/measurement.py`.
"""

import math
from dataclasses import dataclass

import numpy as np

from bagrisk.core.arrays import Array

LINEAR_TO = 1e-6  # a fit is linear in y if it is so to this relative accuracy


@dataclass(frozen=True)
class Responses:
    """The layout of the responses that one X is fitted to: a column for each draw of y.

    Subclasses lay the columns out in other ways, which separate the bias from the variance.

    Attributes
    ----------
    draws : the number of draws of y.
    r, sigma : the scales in the linear model's y = `r` · signal + `sigma` · noise.
    """

    draws: int
    r: float = 1.0
    sigma: float = 1.0

    @property
    def count(self) -> int:
        """The approximate number of response vectors y that are fitted on one X."""
        return self.draws

    def combined(self, signals: Array, noises: Array) -> Array:
        """Return the response vectors y to fit, as columns, made from `signals` and `noises`.

        `signals` holds the noiseless responses for r = 1, and `noises` the noise for σ = 1. Here
        y = r · signal + σ · noise. A subclass may arrange the two in another way.
        """
        return self.r * signals + self.sigma * noises

    def observed(self, columns: Array) -> Array:
        """Convert results for the fitted response vectors into results for real draws of y.

        To separate bias from variance, a subclass may fit signal and noise apart, whereas a real y
        is their sum. `columns` holds a result, such as predictions, with a column for each fitted
        vector. The value is NaN if no real y can be made from those vectors.
        """
        return columns

    def mean_square(self, left: Array, right: Array) -> float:
        """Return a quadratic metric, such as the risk, averaged over the response vectors y.

        `left` and `right` hold errors, with a column for each response. The result is the mean
        inner product of their matching columns: a mean square, if both are one fit's errors.
        """
        return float(_products(left, right).mean())

    def bias_and_variance(self, left: Array, right: Array, fit: Array) -> tuple[float, float]:
        """Split a mean squared error into the parts due to the signal (bias) and noise (variance).

        The error is the mean inner product of matching columns of `left` and `right`, which have a
        column for each response vector. `fit` holds the fitted results, to test for linearity in
        y. Both parts are NaN unless the fit is linear, and the responses separate signal and noise.
        """
        return math.nan, math.nan


@dataclass(frozen=True)
class SignalsAndNoises(Responses):
    """Responses for a fit that is linear in y: signals first, then noise vectors, at r = σ = 1.

    Their fits give the bias and the variance, and scale to any r and σ. If `are_bases` is set, the
    columns are whole bases, and a quadratic form's mean over them is its exact expectation.
    """

    are_bases: bool = False

    @property
    def count(self) -> int:
        return 2 * self.draws

    def combined(self, signals: Array, noises: Array) -> Array:
        return np.concatenate([signals, noises], axis=1)

    def observed(self, columns: Array) -> Array:
        if self.are_bases:
            return np.full((len(columns), 1), np.nan)
        signals, noises = np.hsplit(columns, [-self.draws])
        signals, noises = self.r * signals, self.sigma * noises
        return np.hstack([signals + noises, signals - noises])

    def mean_square(self, left: Array, right: Array) -> float:
        return sum(self.bias_and_variance(left, right, left))

    def bias_and_variance(self, left: Array, right: Array, fit: Array) -> tuple[float, float]:
        products = _products(left, right).tolist()
        signals, noises = products[: -self.draws], products[-self.draws :]
        bias, variance = sum(signals) / len(signals), sum(noises) / len(noises)
        return self.r**2 * bias, self.sigma**2 * variance


class AntitheticPairs(Responses):
    """Responses in pairs, signal + noise and signal − noise, followed by the first signal alone.

    The noise is symmetric, so both of a pair are fair draws of y. The last column tests whether
    the fit is linear in y. If it is, half the sum and half the difference of a pair's fits are the
    fits to its signal and to its noise.
    """

    @property
    def count(self) -> int:
        return 2 * self.draws + 1

    def combined(self, signals: Array, noises: Array) -> Array:
        signals, noises = self.r * signals, self.sigma * noises
        return np.hstack([signals + noises, signals - noises, signals[:, :1]])

    def observed(self, columns: Array) -> Array:
        return columns[:, :-1]

    def mean_square(self, left: Array, right: Array) -> float:
        return float(_products(left, right)[:-1].mean())

    def bias_and_variance(self, left: Array, right: Array, fit: Array) -> tuple[float, float]:
        if np.abs(self._halves(fit)[0][:, 0] - fit[:, -1]).max() > LINEAR_TO * np.abs(fit).max():
            return math.nan, math.nan
        signals, noises = map(_products, self._halves(left), self._halves(right))
        return float(signals.mean()), float(noises.mean())

    def _halves(self, columns: Array) -> tuple[Array, Array]:
        plus, minus = np.hsplit(columns[:, :-1], 2)
        return (plus + minus) / 2, (plus - minus) / 2


def _products(left: Array, right: Array) -> Array:
    return np.einsum("ij,ij->j", left, right)
