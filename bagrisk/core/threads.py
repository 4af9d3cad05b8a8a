"""One BLAS thread: their number would change the last digits, and small solves gain nothing."""

import gc
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cache

import scipy.linalg  # noqa: F401  (it loads a BLAS of its own, which the controller must see)
from threadpoolctl import ThreadpoolController


def one_thread() -> AbstractContextManager[object]:
    """The caller's own setting comes back afterwards."""
    return _controller().limit(limits=1)


def can_limit_threads() -> bool:
    """Whether `one_thread` has any effect. On Apple's Accelerate it has none."""
    return bool(_controller().select(user_api="blas").lib_controllers)


@cache
def _controller() -> ThreadpoolController:
    return ThreadpoolController()


@contextmanager
def no_cycle_collection() -> Iterator[None]:
    """Pause Python's search for cycles, which takes a third of the time to build a large grid."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
