"""What each column of a user's table is for. Where that is unclear, the user is asked."""

import math
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from bagrisk.applied.values import class_codes
from bagrisk.errors import InputError, excerpt
from bagrisk.files.cells import is_word, numbers
from bagrisk.files.column_choice import choose_columns, split_names
from bagrisk.files.tables import NamedTable

NO_GROUPS = "none"
ALWAYS_FEW_CLASSES, MOST_CLASSES = 4, 50


@dataclass(frozen=True)
class ColumnFlags:
    """What the user has said about the columns. Each entry is as it was typed."""

    targets: Sequence[str]
    features: Sequence[str] = ()
    drop: Sequence[str] = ()
    categories: Sequence[str] = ()
    keep: Sequence[str] = ()
    groups: str | None = None
    missing: str = "refuse"
    na: Sequence[str] = ()


@dataclass
class Roles:
    """The columns by their places in the table."""

    targets: list[int]
    groups: int | None
    dropped: list[int]  # by --drop, or for not being in --features
    kept: set[int]  # to be fitted as they are, however they look
    numbers: list[int] = field(default_factory=list)
    categories: list[int] = field(default_factory=list)
    identifiers: list[int] = field(default_factory=list)  # they name the rows, and are not fitted


def assign_roles(table: NamedTable, flags: ColumnFlags) -> Roles:
    """Every column's role, or one error that asks about all the ambiguous ones."""
    roles, candidates, declared = _from_flags(table, flags)
    questions = []
    for column in candidates:
        cells = table.columns[column]
        if column in declared:
            roles.categories.append(column)
        elif not table.is_text(column):
            roles.numbers.append(column)
            if column not in roles.kept and _counts_rows(cells):
                questions.append((column, "holds whole numbers that count the rows", "--keep"))
        elif len(set(cells)) == len(cells):
            roles.identifiers.append(column)
        elif doubt := _doubt_about_classes(cells):
            questions.append((column, doubt, "--categories"))
        else:
            roles.categories.append(column)
    if questions:
        raise InputError(_ask(table, questions))
    if not roles.numbers and not roles.categories:
        raise InputError(f"{table.path}: beside the target, it has no column of numbers to fit on")
    roles.identifiers += [column for column in roles.dropped if _tells_rows_apart(table, column)]
    return roles


def _from_flags(table: NamedTable, flags: ColumnFlags) -> tuple[Roles, list[int], set[int]]:
    """The roles that the flags settle, the columns that may be features, and the categories."""
    targets = list(dict.fromkeys(map(table.column, split_names(table, flags.targets))))
    groups = None
    if flags.groups is not None and flags.groups.casefold() != NO_GROUPS:
        groups = table.column(flags.groups)
    for name in split_names(table, flags.drop):
        if table.find(name) in targets:
            raise InputError(f"--drop: {excerpt(name)} is the target")
    others = {*range(len(table.names))} - {*targets, *table.indexes}
    candidates = others - choose_columns(table, "--drop", flags.drop)
    if flags.features:
        candidates &= choose_columns(table, "--features", flags.features)
    declared = choose_columns(table, "--categories", flags.categories)
    kept = choose_columns(table, "--keep", flags.keep)
    if groups is not None and groups not in declared | kept:
        candidates.discard(groups)
    roles = Roles(targets, groups, sorted(others - candidates - {groups}), kept)
    return roles, sorted(candidates), declared


def _counts_rows(cells: Sequence[str]) -> bool:
    """Whole numbers such as 101, 102, 105; or, for several scans of a sample, 1, 1, 2, 2."""
    if len(cells) < 5 or not cells[0].removesuffix(".0").isdigit():
        return False
    values = numbers(cells)
    if not (values == np.round(values)).all():
        return False
    distinct, steps = len(np.unique(values)), np.diff(values)
    is_dense = np.ptp(values) < 1.5 * distinct
    is_ordered = (steps >= 0).all() or (steps <= 0).all()
    if distinct == len(values):
        return bool(is_dense or (is_ordered and distinct >= 10))
    return bool(is_dense and is_ordered and distinct >= max(8, len(values) / 12))


def _doubt_about_classes(cells: Sequence[str]) -> str:
    """Why a column of text may not be a category; empty if it plainly is one."""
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
    """For each column, what is odd about it and the flag that would fit it."""
    lines = [f"{table.path}: say what to do with {len(questions)} column(s), and run this again."]
    for column, doubt, to_fit in questions:
        name, cells = shlex.quote(table.names[column]), table.columns[column]
        options = {f"--drop {name}": "leave it out", f"{to_fit} {name}": "fit it"}
        if len(set(cells)) < len(cells):
            options[f"--groups {name}"] = "hold its rows out together"
        lines.append(f"  {excerpt(table.names[column])} {doubt}:")
        width = max(map(len, options))
        lines += [f"    {flag:{width}}  to {meaning}" for flag, meaning in options.items()]
    if len(questions) > 1:
        flags = " ".join(f"--drop {shlex.quote(table.names[column])}" for column, *_ in questions)
        lines.append(f"  To leave them all out: {flags}")
    return "\n".join(lines)
