"""The responses that one X is fitted to, and how a metric is averaged over them.

Every array has a column for each response. A quadratic metric comes as the inner products of two
*sides*, which for a finite ensemble are one and the same; see `montecarlo/measurement.py`.
"""

import math
from dataclasses import dataclass

import numpy as np

from bagrisk.core.arrays import Array

LINEAR_TO = 1e-6  # a fit is linear in y if it is so to this relative accuracy


@dataclass(frozen=True)
class Responses:
    """So many `draws` of y itself. In the linear model, y = `r` · signal + `sigma` · noise."""

    draws: int
    r: float = 1.0
    sigma: float = 1.0

    @property
    def count(self) -> int:
        """About the number of columns."""
        return self.draws

    def combined(self, signals: Array, noises: Array) -> Array:
        """The columns that are fitted, from signals and noise vectors of size 1."""
        return self.r * signals + self.sigma * noises

    def observed(self, columns: Array) -> Array:
        """The same quantity for responses that could be observed. It is NaN if there are none."""
        return columns

    def mean_square(self, left: Array, right: Array) -> float:
        """The mean over the responses of the two sides' inner product."""
        return float(_products(left, right).mean())

    def bias_and_variance(self, left: Array, right: Array, fit: Array) -> tuple[float, float]:
        """The parts of `mean_square` that the signal and the noise make, for a linear `fit`."""
        return math.nan, math.nan


@dataclass(frozen=True)
class SignalsAndNoises(Responses):
    """Signals and then noise vectors, at size 1, for a fit that is linear in y.

    Their fits give the bias and the variance, and scale to any r and σ. If they `are_bases`,
    the mean over them is the exact expectation of a quadratic form.
    """

    are_bases: bool = False

    @property
    def count(self) -> int:
        return 2 * self.draws

    def combined(self, signals: Array, noises: Array) -> Array:
        return np.hstack([signals, noises])

    def observed(self, columns: Array) -> Array:
        if self.are_bases:
            return np.full((len(columns), 1), np.nan)
        signals, noises = np.hsplit(columns, [-self.draws])
        signals, noises = self.r * signals, self.sigma * noises
        return np.hstack([signals + noises, signals - noises])

    def mean_square(self, left: Array, right: Array) -> float:
        return sum(self.bias_and_variance(left, right, left))

    def bias_and_variance(self, left: Array, right: Array, fit: Array) -> tuple[float, float]:
        signals, noises = np.split(_products(left, right), [-self.draws])
        return self.r**2 * float(signals.mean()), self.sigma**2 * float(noises.mean())


class AntitheticPairs(Responses):
    """Each signal with a noise vector added, and with it taken away; and last, one signal alone.

    The noise is symmetric, so those are fair draws. The last shows whether the fit is linear in y.
    If so, half the sum and half the difference of a pair are the fits to its signal and its noise.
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
