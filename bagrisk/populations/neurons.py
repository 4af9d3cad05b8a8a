"""The neurons of random features: one draw of the weights W, and their inputs Wx/√d."""

import math

import numpy as np

from bagrisk.core.arrays import Array
from bagrisk.core.streams import Streams

LEAST_IN_BLOCK, BLOCKS_PER_N = 128, 4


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
        self._inputs: dict[tuple[str, int], Array] = {}  # by the rows' name and first neuron

    def weights(self, m: int) -> Array:
        """Return the first m rows of W/√d."""
        drawn, d = self._weights.shape
        if m > drawn:
            more = self._rng.standard_normal((m - drawn, d))
            more /= math.sqrt(d)
            self._weights = np.vstack([self._weights, more]) if drawn else more
        return self._weights[:m]

    def inputs(self, rows: Array, name: str, m: int) -> Array:
        """Return the inputs Wx/√d of the first m neurons, as a new array of shape (rows, m).

        `name` stands for the `rows`, which must be the same in every call with that name.
        """
        weights, blocks = self.weights(m), []
        for start in range(0, m, self._block):
            own, block = weights[start : start + self._block], self._inputs.get((name, start))
            if block is None or block.shape[1] != len(own):
                block = self._inputs[name, start] = rows @ own.T
            blocks.append(block)
        return np.hstack(blocks)
