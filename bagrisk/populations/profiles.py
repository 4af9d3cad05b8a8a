"""Variance profiles: rows that fall in classes, each with variances of its own."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from bagrisk.core.arrays import Array, Frozen, Indices, split_by_shares


class RowClasses(NamedTuple):
    """Rows divided into classes, each with variances of its own for the columns.

    Class c has `counts[c]` rows, stands for a share `shares[c]` of the population, and has the
    column variances `variances[c]`.
    """

    variances: Array
    shares: Array
    counts: Indices


@dataclass(frozen=True)
class Profile:
    """A variance profile: classes of rows whose entries are independent, with given variances.

    Class c holds a share `shares[c]` of the rows, and has the variance S_cj in column j. The table
    S is `pattern`, of shape (classes, columns), repeated `tile` times side by side.
    """

    pattern: Frozen
    shares: tuple[float, ...]
    tile: int = 1

    has_limit = True

    @property
    def d(self) -> int:
        return self.pattern.array.shape[1] * self.tile

    @property
    def variances(self) -> Array:
        """The variance of each column in each class of rows, of shape (classes, d)."""
        return np.tile(self.pattern.array, self.tile)

    def counts(self, rows: int) -> Indices:
        """Return how many of `rows` rows are in each class. The counts are fixed, not drawn."""
        return np.array(split_by_shares(rows, self.shares))

    def repeated(self, times: int) -> "Profile":
        return replace(self, tile=times * self.tile)

    def at_size(self, rows: int) -> "Profile":
        """Return the profile with its classes' shares rounded to whole rows, out of `rows`."""
        return replace(self, shares=tuple((self.counts(rows) / rows).tolist()))
