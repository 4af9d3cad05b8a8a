"""Counting the work of an iterative solver, whose number of steps cannot be foreseen.

Work is in floating-point operations, or in as many as would take the same time. It is kept apart
by how it grows with the size of the problem, so that a count on a small one scales to a large one.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

import numpy as np

from bagrisk.core.arrays import Array


@dataclass
class Work:
    """A solver's count of floating-point operations, split by how they grow with problem size.

    Entry k of each array, for k from 0 to 3, grows as the k-th power of the size.

    Attributes
    ----------
    shared : the work that is done once for all the problems that are solved together.
    own : the work that is done for each problem separately, summed over the problems.
    """

    shared: Array = field(default_factory=lambda: np.zeros(4))
    own: Array = field(default_factory=lambda: np.zeros(4))

    def scaled(self, size: float, batches: float, problems: float) -> float:
        """Return the total work, extrapolated to a larger job.

        The arguments are the factors by which the problem size, the number of batches and the
        number of problems exceed those of the job that was counted.
        """
        return float((batches * self.shared + problems * self.own) @ size ** np.arange(4.0))


_CURRENT: ContextVar[Work | None] = ContextVar("work", default=None)


@contextmanager
def counting() -> Iterator[Work]:
    """Open a block that yields a `Work`, to which each call of `count` inside the block adds."""
    token = _CURRENT.set(work := Work())
    try:
        yield work
    finally:
        _CURRENT.reset(token)


def count(
    *,
    constant: float = 0,
    linear: float = 0,
    quadratic: float = 0,
    cubic: float = 0,
    shared: bool = False,
) -> None:
    """Add floating-point operations to the count of the enclosing `counting` block, if any.

    Each amount is named by how it grows with the size of the problem. `shared` marks work that is
    done once for all the problems that are solved together.
    """
    if (work := _CURRENT.get()) is not None:
        total = work.shared if shared else work.own
        total += (constant, linear, quadratic, cubic)
