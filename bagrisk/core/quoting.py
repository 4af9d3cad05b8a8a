"""Quoting a word of a command line that a message offers for pasting."""

import re
import shlex
import sys

PLAIN_ON_WINDOWS = re.compile(r"[\w.:/\\+-]+")


def shell_quoted(word: str) -> str:
    """Return `word` as it must be typed to reach a program as one argument on this system.

    Windows gets double quotes, which both cmd and PowerShell read. No quoting that suits both
    stops cmd from expanding %NAME%, or PowerShell from expanding $name.
    """
    if sys.platform != "win32":
        return shlex.quote(word)
    if PLAIN_ON_WINDOWS.fullmatch(word):
        return word
    # Windows halves the backslashes before a quote, the closing one included.
    escaped = re.sub(r'(\\+)(?="|\Z)', r"\1\1", word).replace('"', '""')
    return f'"{escaped}"'
