"""Writing a new file so that it survives a crash."""

import os
from pathlib import Path

from bagrisk.core.errors import RunError


def write_durably(path: Path, content: bytes, *, shown_as: Path | None = None) -> None:
    """Write a file that does not exist yet, and return once it is on the disk.

    A failure leaves no part of it behind. Its message names `shown_as`, or else the path.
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
