"""Loss functions: the cost of giving the score u = xᵀb to a row whose response is y."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from bagrisk.core.arrays import Array

USUAL_HUBER_CORNER = 1.345  # 95% as efficient as least squares under standard normal noise


class Loss(ABC):
    """A loss ℓ(y, u) of a response y and a score u, which is convex in u.

    Each method acts on arrays entry by entry.

    Attributes
    ----------
    needs_labels : whether y must be ±1. Without a penalty, such a loss has no minimiser if the
        labels are linearly separable.
    """

    needs_labels = False

    @property
    def is_quadratic(self) -> bool:
        """Whether the loss is the squared error (y − u)²/2, so that a ridge fit is linear in y."""
        return False

    @property
    def usual_gradient(self) -> float:
        """A rough bound on |∂ℓ/∂u|, the size of the loss's slope in the score, on a usual row."""
        return 0.5

    @abstractmethod
    def value(self, y: Array, u: Array) -> Array: ...

    @abstractmethod
    def negative_gradient(self, y: Array, u: Array) -> Array:
        """Return −∂ℓ/∂u, minus the derivative of the loss in the score u, at the response y."""

    @abstractmethod
    def curvature(self, y: Array, u: Array) -> Array:
        """Return ∂²ℓ/∂u², the second derivative of the loss in the score u. It is at most 1."""


@dataclass(frozen=True)
class Huber(Loss):
    """Huber's loss, which is quadratic for small residuals and linear for large ones.

    For the residual e = y − u and k = `corner`, the loss is e²/2 up to |e| = k, and k|e| − k²/2
    beyond. An infinite corner gives the squared loss.
    """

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
        return y - u if self.corner == math.inf else (y - u).clip(-self.corner, self.corner)

    def curvature(self, y: Array, u: Array) -> Array:
        return (np.abs(y - u) <= self.corner).astype(u.dtype)


@dataclass(frozen=True)
class Logistic(Loss):
    """The logistic loss log(1 + exp(−yu)), for a label y = ±1 and a score u."""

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
