"""Prediction intervals that widen where the errors do: normalised conformal intervals.

The mean size of a held-out residual is estimated as a function of the prediction. An interval's
radius is that scale, times a quantile of the residuals over their own scales.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from bagrisk.core.arrays import Array

DEFAULT_LEVEL = 0.9
LEAST_ROWS_IN_BIN, MOST_BINS = 25, 12
MOST_SCORES = 1000  # if there are more scores, this many of their quantiles are kept


@dataclass(frozen=True)
class Intervals:
    """Normalised conformal prediction intervals, whose width depends on the prediction.

    An interval's radius is a quantile of `scores`, times the typical size of a residual there.

    Attributes
    ----------
    level : the default coverage, such as 0.9.
    units : the number of independent rows or groups that the residuals came from.
    knots, scales : the typical size of a residual is `scales` at the predictions `knots`. It is
        linear between them, and constant beyond.
    scores : the held-out residuals' sizes over their typical sizes, sorted.
    """

    level: float
    units: int
    knots: list[float]
    scales: list[float]
    scores: list[float]

    @classmethod
    def learn(cls, predictions: Array, residuals: Array, units: int, level: float) -> Self:
        """Return the intervals learnt from held-out `predictions` and their `residuals`.

        Both arrays have the shape (splits into folds, rows). `units` is the number of independent
        rows or groups, and `level` is the default coverage.
        """
        rows, sizes = predictions.shape[1], np.abs(residuals).ravel()
        bins = max(1, min(rows // LEAST_ROWS_IN_BIN, round(math.sqrt(rows) / 3), MOST_BINS))
        knots, scales = _scale_curve(predictions.ravel(), sizes, bins)
        scores = sizes / np.interp(predictions.ravel(), knots, scales)
        if bins > 1:  # a residual has raised its own scale, and a new one will not have
            scores *= (rows / bins - 1) / np.maximum(rows / bins - scores, 1)
        if len(scores) > MOST_SCORES:
            shares = np.arange(1, MOST_SCORES + 1) / MOST_SCORES
            scores = np.quantile(scores, shares, method="inverted_cdf")
        return cls(level, units, knots.tolist(), scales.tolist(), sorted(scores.tolist()))

    @property
    def highest_level(self) -> float:
        """The highest coverage that the intervals can give, which is `units`/(`units` + 1)."""
        return self.units / (self.units + 1)

    def supports(self, level: float) -> bool:
        return self._rank(level) <= self.units

    def _rank(self, level: float) -> int:
        """Return ⌈`level` · (`units` + 1)⌉, the conformal rank for the coverage `level`.

        Among `units` independent scaled residuals in ascending order, the one of that rank sets the
        interval's radius.
        """
        return math.ceil(level * (self.units + 1) - 1e-9)

    def radii(self, predictions: Array, level: float | None = None) -> Array:
        """Return the half-width of the interval about each prediction, at the coverage `level`.

        The result is NaN if there are too few independent units for that level: 90% needs nine.
        """
        level = level or self.level
        if not self.supports(level):
            return np.full(len(predictions), np.nan)
        quantile = np.quantile(self.scores, self._rank(level) / self.units, method="inverted_cdf")
        return quantile * np.interp(predictions, self.knots, self.scales)


def _scale_curve(predictions: Array, sizes: Array, bins: int) -> tuple[Array, Array]:
    """Return the knots and values of a curve of the residuals' size against the prediction.

    The predictions are cut into `bins`, and each bin gives its mean prediction and its mean of
    `sizes`. If the curve rises towards an end, the rise continues to the farthest prediction.
    """
    parts = np.array_split(np.argsort(predictions, kind="stable"), bins)
    knots, scales = (
        np.array([values[part].mean() for part in parts]) for values in (predictions, sizes)
    )
    scales = np.maximum(scales, 0.05 * sizes.mean() or 1.0)
    if bins == 1 or (np.diff(knots) <= 0).any():  # the predictions hardly vary
        return knots[:1], np.r_[sizes.mean() or 1.0]

    def beyond(place: float, last: int, inner: int) -> float:
        rise = max(scales[last] - scales[inner], 0.0) / abs(knots[last] - knots[inner])
        return scales[last] + rise * abs(place - knots[last])

    low, high, inner = predictions.min(), predictions.max(), min(2, bins - 1)
    ends = beyond(low, 0, inner), beyond(high, -1, -1 - inner)
    return np.r_[low, knots, high], np.r_[ends[0], scales, ends[1]]
