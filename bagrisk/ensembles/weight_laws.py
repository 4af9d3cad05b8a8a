"""The distributions that a row's weight w in one member has as n grows, for each sampling.

Each is held as a finite list of values and probabilities. For a continuous distribution these are
a quadrature rule, whose means are exact to rounding.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from bagrisk.core.arrays import Array


@dataclass(frozen=True, eq=False)
class WeightLaw:
    """The law of a row's weight in one member, as n grows.

    Attributes
    ----------
    values : the weights above 0 that a row can take.
    probabilities : the chance of each value. They add up to `theta`.
    theta : the chance of a weight above 0. Otherwise the weight is 0.
    """

    values: Array
    probabilities: Array
    theta: float

    @property
    def is_constant(self) -> bool:
        """Whether the law gives every row one and the same weight."""
        return self.theta == 1 and len(self.values) == 1


def proportional(values: Array, masses: Array, theta: float) -> WeightLaw:
    """Return the weight law that spreads the chance θ over `values`, in proportion to `masses`."""
    return WeightLaw(values, theta * (masses / masses.sum()), theta)


def bernoulli(theta: float) -> WeightLaw:
    """Return the law of a weight that is 1 with probability `theta`, and otherwise 0."""
    return proportional(np.ones(1), np.ones(1), theta)


def poisson(theta: float) -> WeightLaw:
    """Return the law of a Poisson weight w with mean −log(1 − θ), so that P(w > 0) = θ."""
    mean = -math.log1p(-theta)
    counts = np.arange(1, mean + 10 * math.sqrt(mean) + 20).astype(np.float64)
    return proportional(counts, np.cumprod(mean / counts, dtype=np.float64), theta)


def exponential() -> WeightLaw:
    """Return the law of an Exp(1) weight w, as the trapezoid rule in log w.

    Integrands such as 1/(1 + wc) turn at w = 1/c, and the susceptibility c is huge near the
    threshold: a grid in log w resolves that at every c, and Gauss–Laguerre does not.
    """
    values = np.exp(np.arange(-100, 4.5, 0.25))
    return proportional(values, values * np.exp(-values), 1.0)


def marchenko_pastur(theta: float) -> WeightLaw:
    """Return the Marchenko–Pastur law: that of SᵀS's eigenvalues w, for a Gaussian sketch S.

    Its density is √((b − w)(w − a))/(2πw) on [a, b] = [(1 − √θ)², (1 + √θ)²], of mass θ.
    The trapezoid rule in u, for w = a + (b − a)s and s = 1/(1 + e⁻ᵘ), resolves both edges.
    """
    growth = np.exp(np.arange(-140, 30, 0.5))
    rise, fall = growth / (1 + growth), 1 / (1 + growth)
    root = math.sqrt(theta)
    values = (1 - root) ** 2 + 4 * root * rise
    return proportional(values, (rise * fall) ** 1.5 / values, theta)


def weight_law(values: ArrayLike, probabilities: ArrayLike) -> WeightLaw:
    """Return the law of a row's weight, as the `law` method of a `Sampling` must give it.

    Parameters
    ----------
    values : the weights that a row can take, none of them negative.
    probabilities : the chance of each value. Whatever they leave of 1 goes to the weight 0.
    """
    weights = np.array(values, dtype=np.float64, ndmin=1)
    chances = np.array(probabilities, dtype=np.float64, ndmin=1)
    is_paired = weights.shape == chances.shape
    if not is_paired or min(weights.min(), chances.min()) < 0 or chances.sum() > 1 + 1e-9:
        raise ValueError("give weights from 0, each with a probability, which add up to at most 1")
    kept = (weights > 0) & (chances > 0)
    return proportional(weights[kept], chances[kept], min(math.fsum(chances[kept]), 1.0))
