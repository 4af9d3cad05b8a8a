"""How a fit scales the columns, and which of them each member takes."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from bagrisk.core.arrays import Array, Indices
from bagrisk.core.streams import Streams


@dataclass(frozen=True, eq=False)
class ColumnSummary:
    """Each column's mean, variance and range over a number of `rows`."""

    rows: int
    means: Array
    variances: Array
    lows: Array
    highs: Array

    @classmethod
    def of(cls, table: Array) -> "ColumnSummary":
        return cls(len(table), table.mean(0), table.var(0), table.min(0), table.max(0))

    def joined(self, other: "ColumnSummary") -> "ColumnSummary":
        """Return the summary of both sets of rows, by Chan, Golub and LeVeque's update."""
        share, gap = other.rows / (self.rows + other.rows), other.means - self.means
        variances = (1 - share) * (self.variances + share * gap**2) + share * other.variances
        lows, highs = np.minimum(self.lows, other.lows), np.maximum(self.highs, other.highs)
        means = self.means + share * gap
        return ColumnSummary(self.rows + other.rows, means, variances, lows, highs)

    def factors(self, has_intercept: bool, standardize: bool) -> Array:
        """Return the factor that scales each column before a fit: 1, or 1/sd with `standardize`.

        A constant column gets 0, and so the coefficient 0. The exception is a fit with neither an
        intercept nor standardising, where the factor stays 1.
        """
        rounding = 4 * np.finfo(float).eps * np.maximum(-self.lows, self.highs)
        varies = self.highs - self.lows > rounding
        if standardize:
            return np.divide(1, np.sqrt(self.variances), out=np.zeros(len(varies)), where=varies)
        return (varies | (not has_intercept)).astype(np.float64)


def own_columns(seed: int, d: int, share: float) -> Iterator[Indices]:
    """Yield, without end, the sorted indices of the columns that each member in turn takes.

    A member takes a random `share` of the `d` columns, and at least one.
    """
    rng = Streams(seed, 0).named("columns", d)
    while True:
        yield np.sort(rng.permutation(d)[: max(1, round(share * d))])
