"""The columns that a flag picks: by name, by a pattern (nm*), or by a range (900:1700)."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase

from bagrisk.core.errors import InputError, excerpt
from bagrisk.tables.cells import is_number, number
from bagrisk.tables.named_table import NamedTable

LAST_NUMBER = re.compile(r"(\d+(?:\.\d+)?)\D*$")


def split_names(table: NamedTable, texts: Iterable[str]) -> list[str]:
    """A comma separates names, unless a column has it in its own."""
    return [
        name.strip()
        for text in texts
        for name in (text.split(",") if table.find(text) is None else [text])
    ]


def choose_columns(table: NamedTable, flag: str, texts: Iterable[str]) -> set[int]:
    """Each name, pattern or range must pick at least one column."""
    chosen: set[int] = set()
    for text in split_names(table, texts):
        if table.find(text) is not None or not re.search(r"[*?\[:]", text):
            chosen.add(table.column(text))
        elif matches := _in_range(table, text) if ":" in text else _matching(table, text):
            chosen.update(matches)
        else:
            raise InputError(f"{flag}: no column of {table.path} matches {excerpt(text)}")
    return chosen


def _matching(table: NamedTable, pattern: str) -> list[int]:
    names = enumerate(table.names)
    return [j for j, name in names if name and fnmatchcase(name.casefold(), pattern.casefold())]


def _in_range(table: NamedTable, text: str) -> list[int]:
    """Between two numbers, by the number that ends a name; between two names, by position."""
    first, _, last = (part.strip() for part in text.partition(":"))
    if not (is_number(first) and is_number(last)):
        start, end = sorted([table.column(first), table.column(last)])
        return list(range(start, end + 1))
    low, high = sorted([number(first), number(last)])
    found = ((j, LAST_NUMBER.search(name)) for j, name in enumerate(table.names))
    return [j for j, match in found if match and low <= float(match[1]) <= high]
