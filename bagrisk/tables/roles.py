"""Deciding what each column of a user's table is for. Where that is unclear, an error asks.

A flag picks columns by name, by a pattern (nm*), or by a range (900:1700).
"""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

import numpy as np

from bagrisk.core.errors import InputError, excerpt
from bagrisk.core.quoting import shell_quoted
from bagrisk.tables.cells import is_number, is_word, number, numbers
from bagrisk.tables.dates import date_formats
from bagrisk.tables.named_table import NamedTable
from bagrisk.tables.partitions import is_sorted
from bagrisk.tables.values import class_codes

NONE = "none"
LEAST_COUNTED_ROWS = 20
ALWAYS_FEW_CLASSES, MOST_CLASSES = 4, 50
LAST_NUMBER = re.compile(r"(\d+(?:\.\d+)?)\D*$")


@dataclass(frozen=True)
class ColumnFlags:
    """The user's options about a table's columns, such as `--drop`, each as it was typed."""

    targets: Sequence[str]
    features: Sequence[str] = ()
    drop: Sequence[str] = ()
    categories: Sequence[str] = ()
    keep: Sequence[str] = ()
    groups: str | None = None
    missing: str = "refuse"
    na: Sequence[str] = ()
    time: str | None = None
    positive: str | None = None


@dataclass
class Roles:
    """The role of each column of a table, such as target or category, given by column index."""

    targets: list[int]
    groups: int | None
    time: int | None
    dropped: list[int]  # by --drop, or for not being in --features
    kept: set[int]  # to be fitted as they are, however they look
    named: set[int]  # by name in --features
    declared: set[int]  # by --categories
    numbers: list[int] = field(default_factory=list)
    dates: list[int] = field(default_factory=list)  # those of the numbers that are days
    categories: list[int] = field(default_factory=list)
    identifiers: list[int] = field(default_factory=list)  # they name the rows, and are not fitted


def assign_roles(table: NamedTable, flags: ColumnFlags) -> Roles:
    """Return every column's role, or raise one error that asks about all the ambiguous ones."""
    roles, candidates = _from_flags(table, flags)
    questions = []
    for column in candidates:
        cells = table.columns[column]
        if column in roles.declared or _is_typed_as_classes(table, column, roles):
            roles.categories.append(column)
        elif not table.is_text(column):
            roles.numbers.append(column)
            if column not in roles.kept and _counts_rows(table, column, roles.targets[0]):
                questions.append((column, "holds whole numbers that count the rows", "--keep"))
        elif column in roles.kept | roles.named and date_formats(cells[:3]):
            roles.numbers.append(column)
            roles.dates.append(column)
        elif len(set(cells)) == len(cells):
            if column in roles.kept:
                problem = "is text that differs in every row, and no date such as 2021-01-04"
                raise InputError(f"--keep: {excerpt(table.names[column])} {problem}")
            roles.identifiers.append(column)
        elif not (doubt := _doubt_about_classes(cells)):
            roles.categories.append(column)
        elif date_formats(cells):
            roles.identifiers.append(column)
        else:
            questions.append((column, doubt, "--categories"))
    if questions:
        raise InputError(_ask(table, questions))
    if not roles.numbers and not roles.categories:
        raise InputError(f"{table.path}: beside the target, it has no column of numbers to fit on")
    roles.identifiers += [column for column in roles.dropped if _tells_rows_apart(table, column)]
    return roles


def _from_flags(table: NamedTable, flags: ColumnFlags) -> tuple[Roles, list[int]]:
    """Return the columns' roles as far as the user's options, such as `--drop`, settle them.

    The second result has the indices of the columns that remain as possible features.
    """
    targets = list(dict.fromkeys(map(table.column, _split_names(table, flags.targets))))
    groups, time = (
        None if name is None or name.casefold() == NONE else table.column(name)
        for name in (flags.groups, flags.time)
    )
    if groups is not None and time is not None:
        raise InputError("--time: a fit holds out later rows or --groups, not both; give one")
    if time in targets:
        raise InputError(f"--time: {excerpt(table.names[time])} is the target")
    for name in _split_names(table, flags.drop):
        if table.find(name) in targets:
            raise InputError(f"--drop: {excerpt(name)} is the target")
    others = {*range(len(table.names))} - {*targets, *table.indexes}
    candidates = others - _choose_columns(table, "--drop", flags.drop)
    if flags.features:
        candidates &= _choose_columns(table, "--features", flags.features)
    declared = _choose_columns(table, "--categories", flags.categories)
    kept = _choose_columns(table, "--keep", flags.keep)
    named = {j for j in map(table.find, _split_names(table, flags.features)) if j is not None}
    if groups not in declared | kept:
        candidates -= {groups}
    if time not in declared | kept | named:
        candidates -= {time}
    dropped = sorted(others - candidates - {groups})
    return Roles(targets, groups, time, dropped, kept, named, declared), sorted(candidates)


def _is_typed_as_classes(table: NamedTable, column: int, roles: Roles) -> bool:
    """Return whether a column is to be read as a category because of its DataFrame dtype.

    A column of dtype `category` is, unless all its cells differ. A column of strings of digits is
    if it has few distinct values, and the user has not named it in `--keep`.
    """
    cells = table.columns[column]
    if column in table.typed_categories:
        return len(set(cells)) < len(cells)
    return column in table.typed_digits - roles.kept and not _doubt_about_classes(cells)


def _counts_rows(table: NamedTable, column: int, target: int) -> bool:
    """Return whether a column of whole numbers seems only to number the rows or the samples.

    Either its values are distinct and nearly consecutive, as 101, 102, 104 are, or both the column
    and the `target` column are sorted. In a table that is sorted by its target, the number of a row
    or a sample gives the target away.
    """
    cells = table.columns[column]
    if len(cells) < 5 or not cells[0].removesuffix(".0").isdigit():
        return False
    values = numbers(cells)
    if not (values == np.round(values)).all():
        return False
    distinct = len(np.unique(values))
    if distinct == len(values) and np.ptp(values) < 1.5 * distinct:
        return bool(values.min() <= 1 or distinct >= LEAST_COUNTED_ROWS)
    if distinct < LEAST_COUNTED_ROWS or not is_sorted(values):
        return False
    if table.is_text(target):
        return is_sorted(class_codes(table.columns[target], ())[1])
    return is_sorted(table.lenient_numbers(target))


def _doubt_about_classes(cells: Sequence[str]) -> str:
    """Return the reason why a column of text may not be a category, or "" if it plainly is one."""
    classes, _ = class_codes(cells, ())
    # A category has no more classes than rows in a class.
    if len(classes) > max(ALWAYS_FEW_CLASSES, min(math.sqrt(len(cells)), MOST_CLASSES)):
        return f"has {len(classes):,} classes in {len(cells):,} rows"
    spellings: dict[str, str] = {}
    for name in classes:
        if (other := spellings.setdefault(re.sub(r"[\s.]", "", name.casefold()), name)) != name:
            return f"has both {excerpt(other)} and {excerpt(name)}, which may be one class"
    return ""


def _tells_rows_apart(table: NamedTable, column: int) -> bool:
    cells = table.columns[column]
    return len(set(cells)) == len(cells) and all(cell.isdigit() or is_word(cell) for cell in cells)


def _ask(table: NamedTable, questions: list[tuple[int, str, str]]) -> str:
    """Return the error message that asks the user what to do with ambiguous columns.

    Each question is a column's index, the reason for doubt, and the flag that would fit the column.
    """
    lines = [f"{table.path}: say what to do with {len(questions)} column(s), and run this again."]
    for column, doubt, to_fit in questions:
        name, cells = shell_quoted(table.names[column]), table.columns[column]
        options = {f"--drop {name}": "leave it out", f"{to_fit} {name}": "fit it"}
        if len(set(cells)) < len(cells):
            options[f"--groups {name}"] = "hold its rows out together"
        lines.append(f"  {excerpt(table.names[column])} {doubt}:")
        width = max(map(len, options))
        lines += [f"    {flag:{width}}  to {meaning}" for flag, meaning in options.items()]
    if len(questions) > 1:
        flags = " ".join(f"--drop {shell_quoted(table.names[column])}" for column, *_ in questions)
        lines.append(f"  To leave them all out: {flags}")
    return "\n".join(lines)


def _split_names(table: NamedTable, texts: Iterable[str]) -> list[str]:
    """Return the column names in a flag's texts, split at commas unless a text is itself a name."""
    return [
        name.strip()
        for text in texts
        for name in (text.split(",") if table.find(text) is None else [text])
    ]


def _choose_columns(table: NamedTable, flag: str, texts: Iterable[str]) -> set[int]:
    """Return the columns that a flag picks. Each name, pattern or range must pick at least one."""
    chosen: set[int] = set()
    for text in _split_names(table, texts):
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
    """Return the columns in a range such as a:z, or 900:1700.

    Two names pick columns by position. Two numbers pick them by the number that ends each name.
    """
    first, _, last = (part.strip() for part in text.partition(":"))
    if not (is_number(first) and is_number(last)):
        start, end = sorted([table.column(first), table.column(last)])
        return list(range(start, end + 1))
    low, high = sorted([number(first), number(last)])
    found = ((j, LAST_NUMBER.search(name)) for j, name in enumerate(table.names))
    return [j for j, match in found if match and low <= float(match[1]) <= high]
