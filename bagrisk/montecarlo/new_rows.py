"""Means over a new row that are not quadratic in the fit, and so depend on the row's whole law.

A score is a linear function of a new row. It is given as a column of d + 1 numbers: its slopes on
the row's d uncorrelated coordinates of variance 1, and then its intercept. A fit's score comes as
two sides, `left` and `right`, as in `moments.Fit`. Each method returns one mean for each column.

The label of a row with the true score u* is 1 with probability expit(u*), and otherwise −1.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import erf, expit, ndtr

from bagrisk.core.arrays import Array

LEAST_NEW_ROWS = 1000
TINY = 1e-100  # stands in for a deviation of 0
# The midpoint rule for a standard normal variable. A kink at 0 falls between two nodes.
NODES = (np.arange(-350, 350)[:, None] + 0.5) / 50
MASSES = np.exp(-(NODES[:, 0] ** 2) / 2) / np.exp(-(NODES**2) / 2).sum()


class NewRows(ABC):
    @abstractmethod
    def error_rate(self, truth: Array, left: Array, right: Array) -> Array:
        """P(sign u ≠ y), for the fit's score u. A score of 0 guesses."""

    @abstractmethod
    def log_loss(self, truth: Array, left: Array, right: Array) -> Array:
        """E log(1 + exp(−yu))."""

    @abstractmethod
    def absolute_residual(self, left: Array, right: Array, sigma: float) -> Array:
        """E|e + ε|, for the score e of the fit's error and normal noise ε of deviation `sigma`."""


class GaussianRows(NewRows):
    """On Gaussian rows any two scores are exactly jointly normal, so nothing need be drawn."""

    def error_rate(self, truth: Array, left: Array, right: Array) -> Array:
        intercept, along, across = _regression(truth, left, right)
        says_one = ndtr((intercept + along * NODES) / (across + TINY))
        is_one = expit(_deviation(truth, truth) * NODES)
        return MASSES @ (is_one * (1 - says_one) + (1 - is_one) * says_one)

    def log_loss(self, truth: Array, left: Array, right: Array) -> Array:
        # The loss is log(1 + exp(u)), less u where the label is 1.
        intercept, along, across = _regression(truth, left, right)
        softplus = np.logaddexp(0, intercept + np.hypot(along, across) * NODES)
        is_one = expit(_deviation(truth, truth) * NODES)
        return MASSES @ (softplus - is_one * (intercept + along * NODES))

    def absolute_residual(self, left: Array, right: Array, sigma: float) -> Array:
        return _folded_mean((left[-1] + right[-1]) / 2, np.hypot(_deviation(left, right), sigma))


@dataclass(frozen=True, eq=False)
class DrawnRows(NewRows):
    """New `rows`, of shape (count, d). The mean over each one's label or noise is exact."""

    rows: Array

    def error_rate(self, truth: Array, left: Array, right: Array) -> Array:
        mean_label = np.tanh(self._scores(truth) / 2)
        return self._mean(lambda u: (1 - mean_label * np.sign(u)) / 2, left, right)

    def log_loss(self, truth: Array, left: Array, right: Array) -> Array:
        is_one = expit(self._scores(truth))
        return self._mean(lambda u: np.logaddexp(0, u) - is_one * u, left, right)

    def absolute_residual(self, left: Array, right: Array, sigma: float) -> Array:
        return self._mean(lambda e: _folded_mean(e, sigma), left, right)

    def _scores(self, score: Array) -> Array:
        return self.rows @ score[:-1] + score[-1]

    def _mean(self, loss: Callable[[Array], Array], left: Array, right: Array) -> Array:
        """The mean loss of the ensemble.

        The two sides of an infinite one are independent estimates of it. Their mean has an error
        with the law of half their difference. That is added at once and twice its variance, and a
        parabola leads back to no error: Cook and Stefanski's simulation extrapolation.
        """
        centre, error = self._scores((left + right) / 2), self._scores((left - right) / 2)
        if not error.any():
            return loss(centre).mean(axis=0)
        once, twice = ((loss(centre + e) + loss(centre - e)) / 2 for e in (error, 2**0.5 * error))
        return (3 * loss(centre) - 3 * once + twice).mean(axis=0)


def _deviation(left: Array, right: Array) -> Array:
    """A score's standard deviation. The product of two independent sides can fall below 0."""
    return np.sqrt(np.maximum(np.vecdot(left[:-1].T, right[:-1].T), 0.0))


def _regression(truth: Array, left: Array, right: Array) -> tuple[Array, Array, Array]:
    """(b, a, s) with u = b + a z + s z′, where z is the standardised true score and z′ is new."""
    centre = (left + right) / 2
    along = np.vecdot(truth[:-1].T, centre[:-1].T) / (_deviation(truth, truth) + TINY)
    return centre[-1], along, np.sqrt(np.maximum(_deviation(left, right) ** 2 - along**2, 0.0))


def _folded_mean(mean: Array, deviation: Array | float) -> Array:
    """E|x| for a normal x."""
    ratio = np.clip(mean / (deviation + TINY), -40, 40) / math.sqrt(2)
    return mean * erf(ratio) + deviation * math.sqrt(2 / math.pi) * np.exp(-(ratio**2))
