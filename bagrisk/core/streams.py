"""Random streams, each named by what it draws."""

import hashlib
from dataclasses import dataclass

from numpy.random import SFC64, Generator


@dataclass(frozen=True)
class Streams:
    """The random numbers of one replicate.

    A stream depends on the seed, the replicate and its own name alone, so a case gets the same
    numbers in any sweep, in any order and on any worker.
    """

    seed: int
    replicate: int

    def named(self, *name: object) -> Generator:
        digest = hashlib.sha256(repr((self.seed, self.replicate, *name)).encode()).digest()
        return Generator(SFC64(int.from_bytes(digest)))
