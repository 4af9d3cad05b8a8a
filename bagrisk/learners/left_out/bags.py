"""The input and output of the left-out solvers: `NestedBags` of rows, and their `Solutions`.

Bags are nested if each holds all the rows of the one before. A bag takes whole groups of rows.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bagrisk.core.arrays import Array, Indices


@dataclass(frozen=True, eq=False)
class NestedBags:
    """A sequence of bags in which each contains the one before, so one factorisation serves all.

    `rows` lists the largest bag's rows, group after group, and `weights` their weights w > 0.
    The groups have `group_sizes` rows each. Bag k holds the first `ends[k]` rows.
    """

    rows: Indices
    weights: Array
    group_sizes: Indices
    ends: Indices

    @cached_property
    def holds(self) -> Array:
        """A matrix of shape (rows, bags) that is 1 where a bag holds a row, and 0 elsewhere."""
        return (np.arange(len(self.rows))[:, None] < self.ends).astype(np.float64)

    def select(self, chosen: Indices) -> "NestedBags":
        """Return only the bags whose numbers are `chosen`, which must be ascending."""
        ends = self.ends[chosen]
        groups = np.searchsorted(self.group_sizes.cumsum(), ends[-1], side="right")
        largest = slice(ends[-1])
        return NestedBags(
            self.rows[largest], self.weights[largest], self.group_sizes[:groups], ends
        )

    def groups_by_size(self, least: int = 1) -> Iterator[Indices]:
        """Yield, for each group size from `least` up, where the groups of that size lie in `rows`.

        Each result is an array of indices, of shape (groups, size).
        """
        if len(self.group_sizes) == len(self.rows):
            if least == 1:
                yield np.arange(len(self.rows))[:, None]
            return
        starts = self.group_sizes.cumsum() - self.group_sizes
        for size in np.unique(self.group_sizes[self.group_sizes >= least]):
            yield starts[self.group_sizes == size, None] + np.arange(size)


@dataclass(frozen=True, eq=False)
class Solutions:
    """The fits of several bags or penalties on a table's principal axes, with one column for each.

    `optimism` is each row's residual with its group left out, less its ordinary residual. It is 0
    for a row outside the bag, whose ordinary residual is a left-out one already.
    """

    coefficients: Array  # (axes, fits)
    intercepts: Array  # (fits,)
    optimism: Array  # (rows of the bag, fits)
