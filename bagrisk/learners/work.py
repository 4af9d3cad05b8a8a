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
    """Entry k of each grows as the k-th power of the size.

    `shared` is done once for all the problems that are solved together, and `own` is the sum of
    what is done for each.
    """

    shared: Array = field(default_factory=lambda: np.zeros(4))
    own: Array = field(default_factory=lambda: np.zeros(4))

    def scaled(self, size: float, batches: float, problems: float) -> float:
        """The total, at those multiples of the size, of the batches and of the problems."""
        return float((batches * self.shared + problems * self.own) @ size ** np.arange(4.0))


_CURRENT: ContextVar[Work | None] = ContextVar("work", default=None)


@contextmanager
def counting() -> Iterator[Work]:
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
    """Outside `counting` it does nothing."""
    if (work := _CURRENT.get()) is not None:
        total = work.shared if shared else work.own
        total += (constant, linear, quadratic, cubic)
