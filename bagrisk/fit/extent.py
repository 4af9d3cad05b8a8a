"""The region that the training rows cover, so that a new row far outside it can be flagged."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from bagrisk.core.arrays import Array

FARTHER = 1.5  # times the distance of the farthest training row
RANGES_BEYOND = 2  # in a single column


@dataclass(frozen=True, eq=False)
class Extent:
    """A summary of the region that the training rows cover, for flagging new rows outside it.

    Attributes
    ----------
    mean, scale : each column's mean and standard deviation.
    low, high : each column's least and largest value.
    farthest : the largest distance of a training row from the mean, in standard deviations.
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
        """Return whether each row is far from the training rows, overall or in a single column.

        A column that was constant in the training rows does not count.
        """
        excess = np.maximum(self.low - rows, rows - self.high)
        is_beyond = (excess > RANGES_BEYOND * (self.high - self.low)) & (self.scale > 0)
        is_far = _distances(rows, self.mean, self.scale) > FARTHER * self.farthest
        return is_far | is_beyond.any(axis=1)


def _distances(rows: Array, mean: Array, scale: Array) -> Array:
    varies = scale > 0
    return np.linalg.norm((rows[:, varies] - mean[varies]) / scale[varies], axis=1)
