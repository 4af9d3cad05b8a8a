"""Where the training rows lay, so that a new row far from all of them can be marked."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from bagrisk.core.arrays import Array

FARTHER = 1.5  # times the distance of the farthest training row
RANGES_BEYOND = 2  # in a single column


@dataclass(frozen=True, eq=False)
class Extent:
    """Each column's mean, standard deviation and range; and the farthest row's distance.

    A distance is measured from the mean, in standard deviations.
    """

    mean: Array
    scale: Array
    low: Array
    high: Array
    farthest: float

    @classmethod
    def of(cls, rows: Array) -> Self:
        low, high, mean = rows.min(axis=0), rows.max(axis=0), rows.mean(axis=0)
        scale = np.where(high > low, rows.std(axis=0), 0.0)
        return cls(mean, scale, low, high, float(_distances(rows, mean, scale).max()))

    def is_outside(self, rows: Array) -> NDArray[np.bool]:
        """Whether each row is far away as a whole, or in some one column that varied."""
        excess = np.maximum(self.low - rows, rows - self.high)
        is_beyond = (excess > RANGES_BEYOND * (self.high - self.low)) & (self.scale > 0)
        is_far = _distances(rows, self.mean, self.scale) > FARTHER * self.farthest
        return is_far | is_beyond.any(axis=1)


def _distances(rows: Array, mean: Array, scale: Array) -> Array:
    varies = scale > 0
    return np.linalg.norm((rows[:, varies] - mean[varies]) / scale[varies], axis=1)
