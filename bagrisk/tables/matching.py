"""Reading a table that has the columns of another, such as new rows for a fitted model."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bagrisk.core.arrays import Array
from bagrisk.core.errors import InputError
from bagrisk.tables.cells import numbers
from bagrisk.tables.in_memory import TypedFile
from bagrisk.tables.named_table import NamedTable, first_few
from bagrisk.tables.sheets import Reading
from bagrisk.tables.values import class_codes, find_class, refuse_missing


@dataclass(frozen=True)
class KnownColumns:
    """The columns that a table is expected to have, by name, as a fitted model knows them.

    Attributes
    ----------
    target, target_classes : the target's name, and its two classes if it has classes.
    numbers : the names of the numeric columns, dates included.
    categories : the classes of each category.
    dates : the format of each column of dates.
    """

    target: str
    target_classes: list[str]
    numbers: list[str]
    categories: dict[str, list[str]]
    dates: dict[str, str]


class Matched(NamedTuple):
    """A table that has been read by the columns that a model knows.

    Attributes
    ----------
    table : the whole table.
    columns : the index in the table of each known column.
    values : those columns as numbers and class codes, with −1 for a new class.
    unseen : by column, the classes that are new.
    """

    table: NamedTable
    columns: list[int]
    values: Array
    unseen: dict[str, list[str]]


def read_matching(
    known: KnownColumns, path: Path | TypedFile, reading: Reading, na: list[str], missing: str
) -> Matched:
    """Read from the table at `path` the columns that a fitted model uses, which `known` lists.

    The result's values are the numeric columns, then each category's class index, which is −1 for a
    class that the model has not seen. A missing cell, or one of the codes in `na`, is NaN, or an
    error if `missing` is "refuse".
    """
    names = [*known.numbers, *known.categories]
    table = NamedTable(path, names, reading)
    columns = _columns_in(table, names)
    parts, unseen = [_numbers(known, table, columns, na)], {}
    for (name, classes), column in zip(
        known.categories.items(), columns[len(known.numbers) :], strict=True
    ):
        places, unseen[name] = _class_places(table.columns[column], classes, na)
        parts.append(places[:, None])
    values = np.hstack(parts)
    if missing == "refuse":
        refuse_missing(table, columns, values)
    return Matched(table, columns, values, {name: new for name, new in unseen.items() if new})


def _numbers(known: KnownColumns, table: NamedTable, columns: list[int], na: list[str]) -> Array:
    """Return the table's known numeric columns as a matrix, with dates as days since 1970."""
    column_of = dict(zip(known.numbers, columns, strict=False))
    plain = [name for name in column_of if name not in known.dates]
    values = table.numbers([column_of[name] for name in plain], na, "correct it, or give --na")
    found = dict(zip(plain, values.T, strict=True))
    found |= {
        name: table.days(column_of[name], na, usual)[0] for name, usual in known.dates.items()
    }
    return np.array([found[name] for name in column_of]).reshape(-1, len(table.lines)).T


def _columns_in(table: NamedTable, names: list[str]) -> list[int]:
    columns, lacking, exact = [], [], set(names)
    for name in names:
        column = table.find(name)
        # Where the model has both x and X, one column cannot stand for the two.
        if column is None or (table.names[column] != name and table.names[column] in exact):
            lacking.append(name)
        else:
            columns.append(column)
    if lacking:
        shown = first_few(lacking, 20)
        raise InputError(f"{table.path}: it lacks {len(lacking):,} of the model's columns: {shown}")
    return columns


def _class_places(cells: Sequence[str], known: list[str], na: list[str]) -> tuple[Array, list[str]]:
    """Return each cell's index among the `known` classes, and the names of any new classes.

    The index is −1 for a new class, and NaN for a missing cell.
    """
    classes, codes = class_codes(cells, na, literal=known)
    places = [find_class(name, known) for name in classes]
    unseen = [name for name, place in zip(classes, places, strict=True) if place < 0]
    lookup = np.array([*places, np.nan])
    return lookup[np.nan_to_num(codes, nan=len(places)).astype(np.intp)], unseen


def observed_target(known: KnownColumns, table: NamedTable, na: list[str]) -> Array:
    """Return each row's value of the target, or NaN where the table lacks it or it is unreadable.

    A bad target is no error here, since it should not stop a prediction.
    """
    column = table.find(known.target)
    if column is None:
        return np.full(len(table.lines), np.nan)
    if known.target_classes:
        places, _ = _class_places(table.columns[column], known.target_classes, na)
        return np.where(places < 0, np.nan, places)
    values = table.lenient_numbers(column)
    return np.where(np.isin(values, numbers(na)), np.nan, values)
