"""How well a score u classifies a new row, if it and the true score u* are jointly normal."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, ndtr

from bagrisk.core.arrays import Array


@dataclass(frozen=True)
class NormalScores:
    """A test row's fitted score u and true score u* = xᵀβ, which are jointly normal with mean 0.

    The row's label is 1 with probability 1/(1 + exp(−u*)), and otherwise −1.

    Attributes
    ----------
    signal_power : the variance of u*.
    overlap : the covariance of u* and u.
    score_power : the variance of u.
    """

    signal_power: float
    overlap: float
    score_power: float

    def split(self) -> tuple[float, float]:
        """Return the sizes (a, b) of the true score's parts along and across the fitted score.

        The true score is a z₁ + b z₂, for independent standard normals of which z₁ is the fitted
        score scaled to variance 1.
        """
        if self.score_power <= 0:
            return 0.0, math.sqrt(self.signal_power)
        most = math.sqrt(self.signal_power)  # an estimate of q may be too small for q₀
        along = min(max(self.overlap / math.sqrt(self.score_power), -most), most)
        return along, math.sqrt((most - along) * (most + along))

    @property
    def error_rate(self) -> float:
        """The chance that the fitted score's sign is not the label. It is ½ for a score of 0."""
        along, across = self.split()
        deviation = math.sqrt(self.signal_power)
        z, masses = _half_normal(max(deviation, abs(along) / (across + 1e-6)))
        has_true_sign = ndtr(along * z / (across + 1e-100))
        return 0.5 - float(masses @ (np.tanh(deviation * z / 2) * (has_true_sign - 0.5)))

    @property
    def log_loss(self) -> float:
        """The mean logistic loss E log(1 + exp(−yu)) of the fitted score u against the label y.

        By Stein's lemma it is E log(2 cosh(u/2)) − `overlap` · E[σ′(u*)], for the logistic
        function σ and the true score u*.
        """
        signal, score = math.sqrt(self.signal_power), math.sqrt(max(self.score_power, 0.0))
        z, masses = _half_normal(max(signal, score))
        slope = masses @ (expit(signal * z) * expit(-signal * z))
        return float(masses @ np.logaddexp(score * z / 2, -score * z / 2) - self.overlap * slope)


def _half_normal(sharpness: float) -> tuple[Array, Array]:
    """Return quadrature nodes and masses for the mean of an even function of a standard normal.

    The nodes resolve a function that bends within 1/`sharpness` of 0.
    """
    scale, step = 1 / max(sharpness, 1.0), 0.08
    grid = np.arange(step / 2, math.asinh(9 / scale), step)
    z = scale * np.sinh(grid)
    return z, step * scale * np.cosh(grid) * np.exp(-(z**2) / 2) * math.sqrt(2 / math.pi)
