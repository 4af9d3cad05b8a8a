"""Reading a user's file as text, with clear errors for a bad path, size or encoding."""

from codecs import BOM_UTF8
from pathlib import Path

from bs4 import UnicodeDammit

from bagrisk.core.errors import InputError


def check_readable(path: Path, most_bytes: float) -> None:
    """Raise an `InputError` unless `path` is a file of at most `most_bytes` bytes."""
    if not path.is_file():
        raise InputError(f"{path}: " + ("this is not a file" if path.exists() else "no such file"))
    if (size := path.stat().st_size) > most_bytes:
        raise InputError(f"{path}: it has {size:,} bytes, and the limit is {most_bytes:,.0f}")


def read_text(path: Path) -> str:
    """Return the text of a file in UTF-8, UTF-16 or Windows-1252, or raise an `InputError`."""
    try:
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    if not content.removeprefix(BOM_UTF8):  # which the call below takes for a failure
        return ""
    decoded = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"])
    text, encoding = decoded.unicode_markup, decoded.original_encoding or "utf-8"
    # Where those fail it guesses, or replaces characters, and two names can become one.
    is_exact = encoding.startswith(("utf-", "windows-1252"))
    if text is None or "\0" in text or decoded.contains_replacement_characters or not is_exact:
        raise InputError(
            f"{path}: this is not text in UTF-8, UTF-16 or Windows-1252; save it as UTF-8"
        )
    return text
