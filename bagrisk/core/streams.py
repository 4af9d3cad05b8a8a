"""Random streams, each named by what it draws."""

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
    """A part of a stream's name that enters its key without quotes."""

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
        """Return the stream of that name, which each training set has for itself."""
        further = (self.training_set,) if self.training_set else ()
        return self.common(*further, *name)

    def common(self, *name: object) -> Generator:
        """Return a stream that all the training sets share, as for β and for the test rows."""
        digest = hashlib.sha256(repr((self.seed, self.replicate, *name)).encode()).digest()
        return Generator(SFC64(int.from_bytes(digest)))


def seed_global_generators(seed: int) -> None:
    """Seed NumPy's and Python's, which `KFold(shuffle=True)` uses. Borrow them first."""
    np.random.seed(seed)  # noqa: NPY002
    random.seed(seed)


@contextmanager
def borrowed_global_generators() -> Iterator[None]:
    """Keep our other threads off the global generators, and give the user their state back."""
    with _GLOBAL_GENERATORS:
        numpy_state, python_state = np.random.get_state(), random.getstate()  # noqa: NPY002
        try:
            yield
        finally:
            np.random.set_state(numpy_state)  # noqa: NPY002
            random.setstate(python_state)
