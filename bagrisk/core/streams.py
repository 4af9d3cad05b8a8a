"""Reproducible streams of random numbers, each named after what it draws."""

import hashlib
import random
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
from numpy.random import SFC64, Generator

_GLOBAL_GENERATORS = threading.RLock()


class StreamName(str):
    """A string whose `repr` has no quotes, for part of the name that seeds a random stream."""

    __repr__ = str.__str__


@dataclass(frozen=True)
class Streams:
    """The random numbers of one replicate.

    A stream depends on the seed, the replicate and its own name alone, so a case gets the same
    numbers in any sweep, in any order and on any worker. A replicate may draw further training
    sets, which are numbered from 1.
    """

    seed: int
    replicate: int
    training_set: int = 0

    def named(self, *name: object) -> Generator:
        """Return a new random generator, seeded by the run's seed, the replicate and `name`.

        If a replicate draws several training sets, each set gets an independent generator.
        """
        further = (self.training_set,) if self.training_set else ()
        return self.common(*further, *name)

    def common(self, *name: object) -> Generator:
        """Return a new random generator, seeded by the run's seed, the replicate and `name`.

        A replicate may draw several independent training sets. This generator is the same for all
        of them, and draws what they share, such as the true coefficients and the test rows.
        """
        digest = hashlib.sha256(repr((self.seed, self.replicate, *name)).encode()).digest()
        return Generator(SFC64(np.frombuffer(digest[::-1], "<u4")))  # quicker than as one integer


def seed_global_generators(seed: int) -> None:
    """Seed the global random generators of NumPy and Python, which a user's code may draw from.

    `KFold(shuffle=True)` does so, for example. Call this inside `borrowed_global_generators`.
    """
    np.random.seed(seed)  # noqa: NPY002
    random.seed(seed)


@contextmanager
def borrowed_global_generators() -> Iterator[None]:
    """Return a context manager for using the global random generators of NumPy and Python.

    It keeps bagrisk's other threads off them, and restores their states when it exits.
    """
    with _GLOBAL_GENERATORS:
        numpy_state, python_state = np.random.get_state(), random.getstate()  # noqa: NPY002
        try:
            yield
        finally:
            np.random.set_state(numpy_state)  # noqa: NPY002
            random.setstate(python_state)
