"""Listeners, which receive a run's results, notes and progress."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

Advance = Callable[[float], None]


class Listener:
    """The base class for a receiver of a run's messages and progress. It ignores them all.

    The command line uses a subclass that prints them.
    """

    def show(self, text: str) -> None:
        """Receive the text of a result, such as a table."""

    def tell(self, message: str) -> None:
        """Receive a note that the user should read beside the results."""

    def report(self, message: str) -> None:
        """Receive a message about the progress of the work, which does not bear on the results."""

    @contextmanager
    def progress(self, total: float, stage: str) -> Iterator[Advance]:
        """Return a context manager that tracks a named `stage` with a `total` amount of work.

        It gives a function to call with each further amount that is done.
        """
        yield lambda amount: None


class Recorder(Listener):
    """A listener that collects a run's notes in `notes`, for work done in another process."""

    def __init__(self) -> None:
        self.notes: list[str] = []

    def tell(self, message: str) -> None:
        self.notes.append(message)


def now_and_then(total: float, seconds: float, show: Callable[[float], None]) -> Advance:
    """Return a function to call with each amount of work done, which reports progress at intervals.

    It calls `show` with the share of `total` done so far, at most once every `seconds`.
    """
    done, last = 0.0, time.monotonic()

    def advance(amount: float) -> None:
        nonlocal done, last
        done += amount
        if time.monotonic() - last > seconds:
            last = time.monotonic()
            show(done / total)

    return advance
