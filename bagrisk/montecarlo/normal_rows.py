"""Expectations over a new, normally distributed row, for metrics that are not quadratic in the fit.

A *score* is a linear function of a new row, so any two scores are jointly normal. A score is given
as a column of d + 1 numbers: its slopes on the row's d uncorrelated coordinates of variance 1, and
then its intercept. Each function returns one mean for each column.

An ensemble's score is passed as two estimates, `left` and `right`. Their product replaces its
square, which removes the bias from fitting only some members. If all were fitted, they are equal.

The class of a row with the true score u* is 1 with probability expit(u*), and otherwise −1.
"""

import math

import numpy as np
from scipy.special import erf, expit, ndtr

from bagrisk.core.arrays import Array

TINY = 1e-100  # stands in for a deviation of 0
# The midpoint rule for a standard normal variable. A kink at 0 falls between two nodes.
NODES = (np.arange(-350, 350)[:, None] + 0.5) / 50
MASSES = np.exp(-(NODES[:, 0] ** 2) / 2) / np.exp(-(NODES**2) / 2).sum()


def error_rate(truth: Array, left: Array, right: Array) -> Array:
    """Return the probability of misclassifying a new normal row, P(sign u ≠ y), for each column.

    `truth` has the coefficients of the true score, which gives the label y. `left` and `right` are
    two estimates of the coefficients of the fit's score u. A score of 0 is half an error.
    """
    intercept, along, across = _regression(truth, left, right)
    says_one = ndtr((intercept + along * NODES) / (across + TINY))
    is_one = expit(_deviation(truth, truth) * NODES)
    return MASSES @ (is_one * (1 - says_one) + (1 - is_one) * says_one)


def log_loss(truth: Array, left: Array, right: Array) -> Array:
    """Return the expected logistic loss on a new normal row, E log(1 + exp(−yu)), for each column.

    `truth` has the coefficients of the true score, which gives the label y. `left` and `right` are
    two estimates of the coefficients of the fit's score u. The loss is computed as
    log(1 + exp(u)), minus u where the label is 1.
    """
    intercept, along, across = _regression(truth, left, right)
    softplus = np.logaddexp(0, intercept + np.hypot(along, across) * NODES)
    is_one = expit(_deviation(truth, truth) * NODES)
    return MASSES @ (softplus - is_one * (intercept + along * NODES))


def absolute_residual(left: Array, right: Array, sigma: float) -> Array:
    """Return the expected absolute residual on a new normal row, E|e + ε|, for each column.

    e is the fit's error, whose coefficients `left` and `right` both estimate. ε is normal noise
    with the standard deviation `sigma`.
    """
    return folded_mean((left[-1] + right[-1]) / 2, np.hypot(_deviation(left, right), sigma))


def _deviation(left: Array, right: Array) -> Array:
    """Return the standard deviation of a linear function of a new normal row.

    `left` and `right` are two estimates of its coefficients. The variance is their inner product,
    without the intercept. That can be negative, and is then taken as 0.
    """
    return np.sqrt(np.maximum(np.vecdot(left[:-1].T, right[:-1].T), 0.0))


def _regression(truth: Array, left: Array, right: Array) -> tuple[Array, Array, Array]:
    """Regress a fit's linear score u for a new normal row on the row's true score.

    Return (b, a, s) in u = b + a z + s z′, where z is the standardised true score and z′ is an
    independent standard normal variable. `truth` has the true score's coefficients. `left` and
    `right` are two estimates of those of u.
    """
    centre = (left + right) / 2
    along = np.vecdot(truth[:-1].T, centre[:-1].T) / (_deviation(truth, truth) + TINY)
    return centre[-1], along, np.sqrt(np.maximum(_deviation(left, right) ** 2 - along**2, 0.0))


def folded_mean(mean: Array, deviation: Array | float) -> Array:
    """Return E|x| for a normal variable x with the given mean and standard deviation."""
    ratio = np.clip(mean / (deviation + TINY), -40, 40) / math.sqrt(2)
    return mean * erf(ratio) + deviation * math.sqrt(2 / math.pi) * np.exp(-(ratio**2))
