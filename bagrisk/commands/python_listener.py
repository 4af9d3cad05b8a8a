"""Reporting to a caller in Python: notes become warnings, and a notebook gets a progress bar."""

import inspect
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from bagrisk.core.errors import Note
from bagrisk.core.listener import Advance, Listener, now_and_then

SECONDS_BETWEEN_UPDATES = 0.3


class PythonListener(Listener):
    def tell(self, message: str) -> None:
        warnings.warn(message, Note, stacklevel=_depth_of_caller())

    @contextmanager
    def progress(self, total: float, stage: str) -> Iterator[Advance]:
        ipython = sys.modules.get("IPython")
        if ipython is None or not hasattr(ipython.get_ipython(), "kernel"):
            yield lambda amount: None
            return
        bar = ipython.display.display(_bar(stage, 0), raw=True, display_id=True)
        try:
            yield now_and_then(
                total, SECONDS_BETWEEN_UPDATES, lambda x: bar.update(_bar(stage, x), raw=True)
            )
        finally:
            bar.update({"text/plain": ""}, raw=True)


def _bar(stage: str, share: float) -> dict[str, str]:
    html = f'{stage} <progress value="{share:.3f}"></progress> {share:.0%}'
    return {"text/html": html, "text/plain": f"{stage}: {share:.0%} done"}


def _depth_of_caller() -> int:
    """Return the stack level of the first caller outside bagrisk, at which a warning points."""
    frame, depth = inspect.currentframe(), 0
    while frame and frame.f_globals.get("__name__", "").startswith(("bagrisk.", "contextlib")):
        frame, depth = frame.f_back, depth + 1
    return depth
