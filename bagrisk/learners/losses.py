"""What a member pays for giving the score u = xᵀb to a row whose response is y."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from bagrisk.core.arrays import Array

USUAL_HUBER_CORNER = 1.345  # 95% as efficient as least squares under standard normal noise


class Loss(ABC):
    """A function ℓ(y, u) that is convex in u. Each method acts entry by entry.

    A loss that `needs_labels` takes y = ±1, and has no minimiser where they can be separated.
    """

    needs_labels = False

    @property
    def is_quadratic(self) -> bool:
        """Whether it is (y − u)²/2, so that a ridge fit is linear in y."""
        return False

    @property
    def usual_gradient(self) -> float:
        """About the most that |∂ℓ/∂u| comes to on a usual row."""
        return 0.5

    @abstractmethod
    def value(self, y: Array, u: Array) -> Array: ...

    @abstractmethod
    def negative_gradient(self, y: Array, u: Array) -> Array:
        """−∂ℓ/∂u."""

    @abstractmethod
    def curvature(self, y: Array, u: Array) -> Array:
        """∂²ℓ/∂u², which is at most 1."""


@dataclass(frozen=True)
class Huber(Loss):
    """For e = y − u, it is e²/2 up to the `corner` |e| = k, and k|e| − k²/2 beyond."""

    corner: float = USUAL_HUBER_CORNER

    @property
    def is_quadratic(self) -> bool:
        return self.corner == math.inf

    @property
    def usual_gradient(self) -> float:
        return self.corner

    def value(self, y: Array, u: Array) -> Array:
        clipped = self.negative_gradient(y, u)
        return clipped * (y - u - clipped / 2)

    def negative_gradient(self, y: Array, u: Array) -> Array:
        return np.clip(y - u, -self.corner, self.corner)

    def curvature(self, y: Array, u: Array) -> Array:
        return (np.abs(y - u) <= self.corner).astype(u.dtype)


@dataclass(frozen=True)
class Logistic(Loss):
    """log(1 + exp(−yu)), for labels y = ±1."""

    needs_labels = True

    def value(self, y: Array, u: Array) -> Array:
        return np.logaddexp(0, -y * u)

    def negative_gradient(self, y: Array, u: Array) -> Array:
        # NumPy's exp is several times as fast as SciPy's expit. The cap keeps it finite.
        return y / (1 + np.exp(np.minimum(y * u, 80)))

    def curvature(self, y: Array, u: Array) -> Array:
        odds = np.exp(-np.abs(u))
        return odds / (1 + odds) ** 2


SQUARED = Huber(math.inf)
LOGISTIC = Logistic()
LOSSES: dict[str, Loss] = {"squared": SQUARED, "huber": Huber(), "logistic": LOGISTIC}
