"""Array types, a hashable read-only array, and functions to apportion counts and label rows."""

import hashlib
from collections.abc import Iterable
from itertools import accumulate, pairwise

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[np.float64]
Indices = NDArray[np.intp]


class Frozen:
    """A read-only array that compares, hashes and prints by its contents.

    A scenario that holds one can still key a dictionary or the cache.
    """

    def __init__(self, values: ArrayLike) -> None:
        self.array: Array = np.array(values, dtype=np.float64, order="C")
        self.array.flags.writeable = False
        self._identity = f"{self.array.shape}:{hashlib.sha256(self.array.data).hexdigest()}"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Frozen) and self._identity == other._identity

    def __hash__(self) -> int:
        return hash(self._identity)

    def __repr__(self) -> str:
        return f"Frozen({self._identity})"

    def __str__(self) -> str:
        return f"array {'×'.join(map(str, self.array.shape))} ({self._identity[-6:]})"


def split_by_shares(total: int, shares: Iterable[float]) -> tuple[int, ...]:
    """Return whole counts that add up to `total`, each within 1 of `total` times its share."""
    ends = [0, *(round(end * total) for end in accumulate(shares))]
    return tuple(end - start for start, end in pairwise(ends))


def label_equal_rows(matrix: Array) -> Indices:
    """Return an integer label for each row of the matrix, from 0 up. Equal rows share a label."""
    labels: dict[bytes, int] = {}
    rows = np.ascontiguousarray(matrix + 0.0)  # −0 is 0
    return np.array([labels.setdefault(row.tobytes(), len(labels)) for row in rows], dtype=np.intp)
