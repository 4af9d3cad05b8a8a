"""A wide random matrix whose first d columns serve as X, for every d of a sweep over γ.

Drawing X and forming K = XXᵀ cost more than the members do once d is a few times n. With an
identity covariance, a whole sweep pays for both about once.
"""

from functools import partial

import numpy as np

from bagrisk.core.arrays import Array
from bagrisk.core.streams import Streams
from bagrisk.linalg.design import Design
from bagrisk.populations.entries import ENTRIES
from bagrisk.populations.linear_law import LinearLaw


class SharedColumns:
    """One random matrix with independent entries, whose first d columns serve as X for any d.

    `widest` is the population with the most columns that will be asked for. The X for a given d is
    the same, bit for bit, however wide that is.
    """

    def __init__(self, widest: LinearLaw, streams: Streams) -> None:
        self.n = n = widest.n
        rng = streams.named("columns", n, widest.entries)
        self._columns = ENTRIES[widest.entries](rng, (widest.d, n))
        self._summed = 0  # the columns in `_sum`
        self._sum: Array | float = 0.0

    def design(self, d: int) -> Design:
        """Return the training matrix X made of the shared random matrix's first d columns."""
        return Design(self._columns[:d].T, gram=partial(self._gram, d) if d >= self.n else None)

    def _gram(self, d: int) -> Array:
        """Return XXᵀ for the first d columns. That is quickest if the calls come in ascending d."""
        if d < self._summed:
            self._sum, self._summed = 0.0, 0
        # Whole blocks of n are added in order, so K's bits do not depend on the other d's.
        for start in range(self._summed, d - self.n + 1, self.n):
            self._sum, self._summed = self._plus(start, start + self.n), start + self.n
        return self._plus(self._summed, d)

    def _plus(self, start: int, end: int) -> Array:
        """Return the Gram matrix XXᵀ summed so far, plus the part from columns `start` to `end`.

        XXᵀ is a sum over the columns of X, so it is accumulated as d grows.
        """
        block = self._columns[start:end]
        product = block.T @ block
        return np.add(product, self._sum, out=product)
