"""Limiting linear algebra (BLAS) to one thread, and pausing Python's garbage collector.

The number of threads would change the last digits of results, and small solves gain nothing.
"""

import gc
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cache

import scipy.linalg  # noqa: F401  (it loads a BLAS of its own, which the controller must see)
from threadpoolctl import ThreadpoolController


def one_thread() -> AbstractContextManager[object]:
    """Return a context manager that limits BLAS to one thread, and restores the limit on exit."""
    return _controller().limit(limits=1)


def can_limit_threads() -> bool:
    """Return whether the BLAS library's threads can be limited. Apple's Accelerate's cannot."""
    return bool(_controller().select(user_api="blas").lib_controllers)


@cache
def _controller() -> ThreadpoolController:
    return ThreadpoolController()


@contextmanager
def no_cycle_collection() -> Iterator[None]:
    """Return a context manager that pauses Python's garbage collector.

    Its search for reference cycles takes a third of the time to build a large grid of cases.
    """
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
