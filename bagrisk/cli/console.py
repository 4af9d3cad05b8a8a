"""Printing results, notes and progress at the terminal, and turning errors into exit statuses."""

import errno
import os
import shutil
import sys
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager

import typer

from bagrisk.core.errors import InputError, RunError
from bagrisk.core.listener import Advance, Listener, now_and_then

DISAGREEMENT, BAD_INPUT, FAILED, INTERRUPTED = 1, 2, 3, 130
SECONDS_BETWEEN_LOG_LINES = 15


def show(text: str, *, err: bool = False) -> None:
    """Print `text` to standard output, or with `err` to standard error.

    A closed pipe, as after `| head`, is ignored, so that the exit status is unchanged.
    """
    try:
        typer.echo(text, err=err)
    except OSError as error:
        if error.errno not in (errno.EPIPE, errno.EINVAL):  # Windows raises the second
            raise
        # Python flushes the stream again as it exits, and that must not fail either.
        os.dup2(os.open(os.devnull, os.O_WRONLY), (sys.stderr if err else sys.stdout).fileno())


def tell(message: str) -> None:
    """Print a note to standard error, wrapped to the width of the terminal.

    In a log file the note is not wrapped, so that it can be searched for.
    """
    if sys.stderr.isatty():
        wrapper = textwrap.TextWrapper(
            shutil.get_terminal_size().columns, break_long_words=False, break_on_hyphens=False
        )
        message = "\n".join(map(wrapper.fill, message.splitlines()))
    show(message, err=True)


@contextmanager
def reported() -> Iterator[None]:
    """Open a block in which any exception prints a message, and exits with the matching status."""
    try:
        yield
        return
    except typer.Exit:
        raise
    except KeyboardInterrupt:
        message, status = "Interrupted. The same command goes on from here.", INTERRUPTED
    except InputError as error:
        message, status = f"Error: {error}", BAD_INPUT
    except (RunError, OSError) as error:
        message, status = f"Failed: {error}", FAILED
    except MemoryError:
        message, status = "Failed: out of memory; lower --jobs, or the sizes", FAILED
    except Exception:  # Python's own status for this, 1, would read as a disagreement
        sys.excepthook(*sys.exc_info())
        message, status = "Failed: this is a fault in bagrisk", FAILED
    tell(message)
    raise typer.Exit(status)


class Terminal(Listener):
    """The command line's listener, through which a command prints.

    Results go to standard output, and notes and progress to standard error.
    """

    def show(self, text: str) -> None:
        show(text)

    def tell(self, message: str) -> None:
        tell(message)

    def report(self, message: str) -> None:
        tell(message)

    @contextmanager
    def progress(self, total: float, stage: str) -> Iterator[Advance]:
        """Open a block that shows the progress of `stage`, and yield a function that advances it.

        `total` is the whole amount of work. A terminal gets a bar, and a log an occasional line.
        """
        if not sys.stderr.isatty():
            yield now_and_then(
                total, SECONDS_BETWEEN_LOG_LINES, lambda x: tell(f"{stage}: {x:.0%} done")
            )
            return
        from rich.console import Console
        from rich.progress import Progress

        with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
            task = bar.add_task(stage, total=total)
            yield lambda amount: bar.advance(task, amount)
