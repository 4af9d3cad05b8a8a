"""A user's file as text."""

import math
from pathlib import Path

from charset_normalizer import from_bytes

from bagrisk.errors import InputError

ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # by preference: almost any bytes are valid in the last


def check_readable(path: Path, most_bytes: float) -> None:
    if not path.is_file():
        raise InputError(f"{path}: " + ("this is not a file" if path.exists() else "no such file"))
    if (size := path.stat().st_size) > most_bytes:
        raise InputError(f"{path}: it has {size:,} bytes, and the limit is {most_bytes:,.0f}")


def read_text(path: Path) -> str:
    try:
        readings = from_bytes(path.read_bytes(), cp_isolation=ENCODINGS, threshold=math.inf)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    text = min(readings, key=lambda reading: ENCODINGS.index(reading.encoding), default=None)
    if text is None or "\0" in str(text):
        raise InputError(f"{path}: this is not text in UTF-8, UTF-16 or Windows-1252")
    return str(text)
