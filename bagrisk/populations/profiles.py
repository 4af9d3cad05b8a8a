"""Variance profiles: rows that fall in classes, each with variances of its own."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from bagrisk.core.arrays import Array, Frozen, Indices, split_by_shares


class RowClasses(NamedTuple):
    """`counts[c]` rows, which stand for a share `shares[c]`, have the `variances[c]`."""

    variances: Array
    shares: Array
    counts: Indices


@dataclass(frozen=True)
class Profile:
    """A share `shares[c]` of the rows have independent entries of variance S_cj.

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
        """S, of shape (classes, d)."""
        return np.tile(self.pattern.array, self.tile)

    def counts(self, rows: int) -> Indices:
        """How many of that many rows are in each class. They are fixed, not drawn."""
        return split_by_shares(rows, self.shares)

    def repeated(self, times: int) -> "Profile":
        return replace(self, tile=times * self.tile)

    def at_size(self, rows: int) -> "Profile":
        """The profile as it is on that many rows, after rounding."""
        return replace(self, shares=tuple((self.counts(rows) / rows).tolist()))
