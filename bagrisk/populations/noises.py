"""The distributions that the noise in y can have, before the setting `sigma` multiplies it.

Each is a standard normal times an independent random scale, so one representation serves them all.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from bagrisk.core.arrays import Array


class Noise(ABC):
    """The law of the noise before σ multiplies it: a standard normal times an independent scale.

    A subclass gives the law of that random scale, through `scales` and `mixture`.
    """

    @abstractmethod
    def scales(self, rng: Generator, shape: tuple[int, ...]) -> Array:
        """Return independent draws of the random scale that multiplies standard normal noise."""

    @abstractmethod
    def mixture(self) -> tuple[Array, Array]:
        """Return the distribution of s², where the noise is a standard normal times a random s.

        The result is a finite list of values and their probabilities, for taking means over s².
        """

    @property
    def variance(self) -> float:
        variances, probabilities = self.mixture()
        return float(probabilities @ variances)

    @property
    def has_fourth_moment(self) -> bool:
        """Whether the noise has a finite fourth moment.

        Without one, the simulated risk of least squares has no standard error.
        """
        return True

    @property
    def outlier_chance(self) -> float:
        """The chance that a row is an outlier, whose noise is of a separate, larger scale."""
        return 0.0

    @property
    def outlier_share(self) -> float:
        """The share of the noise's variance that a sample lacks if it happens to have no outlier.

        An outlier is a row whose noise has a separate, larger scale. Without such rows this is 0.
        """
        return 0.0


@dataclass(frozen=True)
class Outliers(Noise):
    """Gaussian noise that is `scale` times as large on a random `share` of the rows."""

    share: float
    scale: float

    def scales(self, rng: Generator, shape: tuple[int, ...]) -> Array:
        return np.where(rng.random(shape) < self.share, self.scale, 1.0)

    def mixture(self) -> tuple[Array, Array]:
        return np.array([1, self.scale**2]), np.array([1 - self.share, self.share])

    @property
    def outlier_chance(self) -> float:
        return self.share if self.scale > 1 else 1 - self.share

    @property
    def outlier_share(self) -> float:
        if not self.outlier_chance:
            return 0.0
        return max(1 - min(self.scale, 1.0) ** 2 / self.variance, 0.0)


@dataclass(frozen=True)
class Student(Noise):
    """Student's t with ν `degrees` of freedom, not rescaled. Its squared scale is ν/χ²_ν."""

    degrees: float

    def scales(self, rng: Generator, shape: tuple[int, ...]) -> Array:
        return np.sqrt(self.degrees / rng.chisquare(self.degrees, shape))

    def mixture(self) -> tuple[Array, Array]:
        """Return a quadrature rule for the squared scale ν/χ² of t noise with ν degrees of freedom.

        The result is the values and their probabilities. It is the trapezoid rule in
        x = log(χ²/ν), whose density is proportional to exp(ν(x − eˣ)/2).
        """
        half = self.degrees / 2
        step = 0.4 / math.sqrt(max(half, 1.0))
        logs = step * np.arange(-400, 30)
        masses = np.exp(half * (logs - np.expm1(logs)))
        kept = masses > 1e-12
        return np.exp(-logs[kept]), masses[kept] / masses[kept].sum()

    @property
    def variance(self) -> float:
        return self.degrees / (self.degrees - 2) if self.degrees > 2 else math.inf

    @property
    def has_fourth_moment(self) -> bool:
        return self.degrees > 4


GAUSSIAN = Outliers(share=0.0, scale=1.0)
