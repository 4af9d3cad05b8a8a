"""Who hears what a run has to say."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

Advance = Callable[[float], None]


class Listener:
    """This one is deaf. The command line has one that prints."""

    def show(self, text: str) -> None:
        """A result."""

    def tell(self, message: str) -> None:
        """A note beside the results."""

    def report(self, message: str) -> None:
        """How the work goes. It says nothing about the results."""

    @contextmanager
    def progress(self, total: float) -> Iterator[Advance]:
        """Work of that size, and a function to call with each amount that is done."""
        yield lambda amount: None
