"""Means over normal variables: closed forms, and quadrature rules that allow for kinks."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.polynomial.legendre import leggauss
from numpy.typing import ArrayLike
from scipy.special import expit, gammainc, ndtr

from bagrisk.core.arrays import Array

REACH = 8.5  # standard deviations; beyond them lies 2e-17 of the mass
TINY = 1e-140  # stands in for a deviation of 0; its square is still a number
_NODES, _WEIGHTS = leggauss(10)


def density(z: ArrayLike) -> Array:
    return np.exp(-np.square(np.minimum(np.abs(z), 40.0)) / 2) / math.sqrt(2 * math.pi)


def panels(breaks: ArrayLike) -> tuple[Array, Array]:
    """Return the nodes and weights of a Gauss–Legendre rule on each interval between `breaks`."""
    edges = np.unique(breaks)
    halves = np.diff(edges)[:, None] / 2
    return (edges[:-1, None] + halves * (1 + _NODES)).ravel(), (halves * _WEIGHTS).ravel()


@dataclass(frozen=True, eq=False)
class Clipped:
    """Closed-form means of a normal variable x ~ N(`mean`, `deviation`²) that is clipped.

    x = clip(x) + soft(x), where clip(x) limits x to ±`corner` and soft(x) is its soft-threshold.
    """

    mean: Array | float
    deviation: Array | float
    corner: Array | float

    @cached_property
    def _ends(self) -> tuple[Array, Array]:
        """The z-scores of −`corner` and +`corner`, between which a normal variable is clipped.

        The variable's sign is first flipped if needed, so that its mean is not negative.
        """
        size = np.abs(self.mean)
        low, high = (-self.corner - size) / self.deviation, (self.corner - size) / self.deviation
        return np.maximum(low, -40.0), np.clip(high, -40.0, 40.0)

    def clip_mean(self) -> Array:
        """Return the mean of the normal variable, once it is clipped to ±`corner`."""
        low, high = self._ends
        inside = np.abs(self.mean) * (ndtr(high) - ndtr(low))
        inside += self.deviation * (density(low) - density(high))
        return np.sign(self.mean) * (inside + self.corner * (ndtr(-high) - ndtr(low)))

    def clip_square(self) -> Array:
        """Return E[clip(x)²] for x ~ N(`mean`, `deviation`²), where clip limits x to ±`corner`."""
        low, high = self._ends
        size, deviation = np.abs(self.mean), self.deviation
        inside = size**2 * self.inside() + 2 * size * deviation * (density(low) - density(high))
        inside += deviation**2 * _between(1.5, low, high)
        return inside + self.corner**2 * self.outside()

    def inside(self) -> Array:
        """Return the probability that x ~ N(`mean`, `deviation`²) lies within ±`corner`."""
        low, high = self._ends
        return np.where(high < -1, ndtr(high) - ndtr(low), _between(0.5, low, high))

    def outside(self) -> Array:
        """Return the probability that x ~ N(`mean`, `deviation`²) lies beyond ±`corner`."""
        low, high = self._ends
        return ndtr(low) + ndtr(-high)

    def soft_mean(self) -> Array:
        """Return the mean of the normal variable, after soft-thresholding at `corner`."""
        above, below = self._excesses(1)
        return np.sign(self.mean) * (above - below)

    def soft_square(self) -> Array:
        """Return the mean square of the normal variable, after soft-thresholding at `corner`."""
        above, below = self._excesses(2)
        return above + below

    def soft_spread(self, decorrelation: Array) -> Array:
        """Return E[(soft(x₁) − soft(x₂))²]/2, where soft is soft-thresholding at `corner`.

        x₁ and x₂ are copies of the normal variable, with the correlation 1 − `decorrelation`.
        By Price's theorem the second derivative of E[soft(x₁) soft(x₂)] in the correlation cos ψ
        is a sum of normal densities at the corners. It is integrated twice from ψ = 0.
        """
        widest = 2 * np.arcsin(np.sqrt(decorrelation / 2))[:, None]
        angles, weights = (widest * part for part in panels([0, 0.002, 0.02, 0.15, 1]))
        levers = weights * 2 * np.sin((widest + angles) / 2) * np.sin((widest - angles) / 2)
        low, high = (end[:, None] for end in self._ends)
        together, apart = 1 + np.cos(angles), 2 * np.maximum(np.sin(angles), TINY) ** 2
        corners = np.exp(-(low**2) / together) + np.exp(-(high**2) / together)
        corners -= 2 * np.exp(-((high - low) ** 2) / apart - high * low / together)
        bend = np.vecdot(corners, levers) / (2 * math.pi)
        return self.deviation**2 * (decorrelation * self.outside() - bend)

    def _excesses(self, power: int) -> list[Array]:
        """Return E[max(x − corner, 0)^`power`] and E[max(−x − corner, 0)^`power`], at power 1 or 2.

        x is the normal variable that is clipped at ±`corner`, with its sign flipped if needed so
        that its mean is not negative.
        """
        low, high = self._ends
        size, deviation, excesses = np.abs(self.mean), self.deviation, []
        for gap, z in ((size - self.corner, -high), (-size - self.corner, low)):
            chance, edge = ndtr(z), deviation * density(z)
            first = gap * chance + edge
            excesses.append(first if power == 1 else gap * first + deviation**2 * chance)
        return excesses


def _between(shape: float, low: Array, high: Array) -> Array:
    """Return E[z^(2·shape − 1); low < z < high] for a standard normal z and `low` ≤ 0.

    A `shape` of 0.5 gives the interval's probability, and 1.5 its second moment. The result keeps
    its digits however narrow an interval about 0 is.
    """
    return (gammainc(shape, low**2 / 2) + np.sign(high) * gammainc(shape, high**2 / 2)) / 2


def smoothed_sigmoid(means: Array, deviation: float) -> tuple[Array, Array]:
    """Return E[s(x)] and E[s′(x)], for the logistic function s and a normal variable x.

    x has the standard `deviation`, and each result has an entry for each of its `means`. Both are
    found by the trapezoid rule.
    """
    if deviation <= 2:
        z = np.arange(-8, 8.1, 0.25)
        chances, masses = expit(means[:, None] + deviation * z), 0.25 * density(z)
        return chances @ masses, (chances * (1 - chances)) @ masses
    # Then σ is the sharper of the two, so integrate over the logistic variable instead.
    shifts = np.arange(-30, 30.1, 0.6)
    z, masses = (means[:, None] + shifts) / deviation, 0.6 * expit(shifts) * expit(-shifts)
    return ndtr(z) @ masses, density(z) @ masses / deviation
