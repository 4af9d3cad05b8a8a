"""File operations that survive a crash: writing a new file, and moving old ones to `earlier/`."""

import os
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from itertools import count
from pathlib import Path

from bagrisk.core.errors import RunError

EARLIER = "earlier"


def write_durably(path: Path, content: bytes, *, shown_as: Path | None = None) -> None:
    """Write a file that does not exist yet, and return once it is on the disk.

    A failure leaves no partial file. Its message calls the file `shown_as`, or else by its path.
    """
    try:
        with path.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        if not isinstance(error, FileExistsError):
            path.unlink(missing_ok=True)
        raise RunError(f"cannot write {shown_as or path}: {error.strerror}") from None


def move_to_earlier(folder: Path, names: Sequence[str], record: Path) -> Path:
    """Move the named files of `folder` to a new `earlier/<date and time>/`, and return that path.

    `record`, the `run.json` that describes the files, is copied first, so that even after a crash
    no file is without it. If a file cannot be moved, as when a spreadsheet has it open on Windows,
    all are put back.
    """
    shelf = _new_shelf(folder / EARLIER)
    moved = []
    try:
        if record.exists():
            write_durably(shelf / record.name, record.read_bytes())
        for name in names:
            _move(folder / name, shelf / name)
            moved.append(name)
    except BaseException:
        for name in moved:
            (shelf / name).rename(folder / name)
        (shelf / record.name).unlink(missing_ok=True)
        with suppress(OSError):
            shelf.rmdir()
        raise
    return shelf


def _new_shelf(earlier: Path) -> Path:
    earlier.mkdir(exist_ok=True)
    if not (earlier / ".gitignore").exists():  # so that the user's repository ignores it too
        write_durably(earlier / ".gitignore", b"*\n")
    now = f"{datetime.now():%Y-%m-%d_%H-%M-%S}"
    shelf, numbers = earlier / now, count(2)
    while shelf.exists():
        shelf = earlier / f"{now}_{next(numbers):02}"
    shelf.mkdir()
    return shelf


def _move(source: Path, target: Path) -> None:
    try:
        source.rename(target)
    except OSError as error:
        raise RunError(
            f"cannot move {source} aside: {error.strerror}. Nothing was replaced. "
            "If another program has the file open, close it and run the command again"
        ) from None
