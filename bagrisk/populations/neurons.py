"""The neurons of random features: one draw of the weights W, and their inputs Wx/√d."""

import math
from typing import Any

import numpy as np

from bagrisk.core.arrays import Array
from bagrisk.core.streams import Streams

LEAST_IN_BLOCK, BLOCKS_PER_N = 128, 2


class Neurons:
    """An endless list of neurons with normal weights, of which a fit on m features has the first m.

    The cases of a sweep over m or the activation share one list, and so the slowest step, which is
    multiplying the rows by W. That is done in blocks of a fixed size, so that no bit of the result
    depends on the other cases.

    `member` is 0 for the neurons that all members share. Any other number gives a list of its own.
    """

    def __init__(self, n: int, d: int, streams: Streams, member: int) -> None:
        self.streams, self.owner = streams, [member] if member else []
        self._rng, self._weights = streams.named("weights", d, *self.owner), np.empty((0, d))
        self._block = max(n // BLOCKS_PER_N, LEAST_IN_BLOCK)
        self._inputs: dict[tuple[str, int, bool], Array] = {}  # of each block of neurons

    def weights(self, m: int) -> Array:
        """Return the first m rows of W/√d."""
        drawn, d = self._weights.shape
        if m > drawn:
            more = self._rng.standard_normal((m - drawn, d))
            more /= math.sqrt(d)
            self._weights = np.vstack([self._weights, more]) if drawn else more
        return self._weights[:m]

    def inputs(self, rows: Array, name: str, m: int, *, in_single: bool = False) -> Array:
        """Return the inputs Wx/√d of the first m neurons, as a new array of shape (rows, m).

        `name` stands for the `rows`, which must be the same in every call with that name. With
        `in_single` they are multiplied in single precision, which is twice as fast.
        """
        precision: Any = np.float32 if in_single else np.float64
        weights, blocks = self.weights(m), []
        for start in range(0, m, self._block):
            own, key = weights[start : start + self._block], (name, start, in_single)
            if key not in self._inputs or self._inputs[key].shape[1] != len(own):
                rows = rows.astype(precision, copy=False)
                self._inputs[key] = rows @ own.astype(precision, copy=False).T
            blocks.append(self._inputs[key])
        return np.concatenate(blocks, axis=1, dtype=np.float64)
