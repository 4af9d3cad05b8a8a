"""The input and the output of the solvers that fit ridge to several bags of a table at once.

The input, `NestedBags`, is a sequence of bags in which each holds all the rows of the one before.
A bag takes whole groups of rows. The output, `Solutions`, has each bag's coefficients, and the
change in each row's residual when the row's group is left out of the fit.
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
        """Return the nested bags whose indices are `chosen`, which must be in ascending order."""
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
    """Several ridge fits to a table, one for each bag or penalty, along each array's last axis.

    Attributes
    ----------
    coefficients : the coefficients on the table's principal components.
    intercepts : the intercept of each fit.
    optimism : each row's residual with its group left out, less its ordinary residual. It is 0 for
        a row outside the bag, which the fit has not seen.
    """

    coefficients: Array  # (axes, fits)
    intercepts: Array  # (fits,)
    optimism: Array  # (rows of the bag, fits)
