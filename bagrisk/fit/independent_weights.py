"""Drawing the random weights of a member's rows, so that they are the same in any batches.

A weight depends only on the seed, the member's number and the row's number.
"""

from functools import lru_cache

import numpy as np

from bagrisk.core.arrays import Array
from bagrisk.core.streams import Streams
from bagrisk.ensembles.samplings import Sampling

BLOCK = 4096  # rows whose weights are drawn together


def weights_of_rows(sampling: Sampling, seed: int, member: int, start: int, stop: int) -> Array:
    """Return one member's weights for the rows from `start` up to `stop`.

    The sampling must have independent weights. A row gets the same weight however many rows come
    with it, and so a stream and a single fit draw the same bags.
    """
    blocks = range(start // BLOCK, (stop - 1) // BLOCK + 1)
    drawn = [_block_of_weights(sampling, seed, member, block) for block in blocks]
    return np.concatenate(drawn)[start % BLOCK :][: stop - start]


@lru_cache(maxsize=128)  # the next batch of a stream usually needs the same block
def _block_of_weights(sampling: Sampling, seed: int, member: int, block: int) -> Array:
    rng = Streams(seed, 0).named("row weights", sampling.stream_name, member, block)
    return sampling.draw(rng, BLOCK)
