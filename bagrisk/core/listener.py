"""Who hears what a run has to say."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

Advance = Callable[[float], None]


class Listener:
    """A receiver of a run's messages, which ignores them. The command line's prints them."""

    def show(self, text: str) -> None:
        """A result."""

    def tell(self, message: str) -> None:
        """A note beside the results."""

    def report(self, message: str) -> None:
        """How the work goes. It says nothing about the results."""

    @contextmanager
    def progress(self, total: float, stage: str) -> Iterator[Advance]:
        """A stage of work of that size, and a function to call with each amount done."""
        yield lambda amount: None


class Recorder(Listener):
    """A listener that keeps the `notes`, for work in another process."""

    def __init__(self) -> None:
        self.notes: list[str] = []

    def tell(self, message: str) -> None:
        self.notes.append(message)


def now_and_then(total: float, seconds: float, show: Callable[[float], None]) -> Advance:
    """A counter of work that shows the share done, at most once in so many seconds."""
    done, last = 0.0, time.monotonic()

    def advance(amount: float) -> None:
        nonlocal done, last
        done += amount
        if time.monotonic() - last > seconds:
            last = time.monotonic()
            show(done / total)

    return advance
