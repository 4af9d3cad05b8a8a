"""Coding a column's classes as numbers, and checking a table for missing values.

The checks refuse missing cells, and numbers such as −999 that probably stand for a missing value.
"""

import unicodedata
from collections.abc import Collection, Sequence

import numpy as np

from bagrisk.core.arrays import Array
from bagrisk.core.errors import excerpt
from bagrisk.core.quoting import shell_quoted
from bagrisk.tables.cells import MISSING, is_number, number, number_text
from bagrisk.tables.named_table import NamedTable

MISSING_CODES = (-9999, -999, -99, -9, 99, 999, 9999, 99999)


def class_name(cell: str, na: Collection[str], literal: Collection[str] = ()) -> str | None:
    """Return the name of the class in a cell, with 1.0 written as 1; or None for a missing cell.

    `na` has the user's own codes for a missing cell. A usual mark, such as NA, names a class if it
    is among the `literal` ones.
    """
    if is_number(cell):
        is_code = number(cell) in map(number, na)
        return None if is_code else number_text(number(cell))
    is_usual_mark = cell.casefold() in MISSING and cell not in literal
    if is_usual_mark or cell.casefold() in map(str.casefold, na):
        return None
    return unicodedata.normalize("NFKC", cell)


def class_codes(
    cells: Sequence[str], na: Collection[str], literal: Collection[str] = ()
) -> tuple[list[str], Array]:
    """Return a column's sorted class names, and each cell's index among them, or NaN if missing."""
    names = {cell: class_name(cell, na, literal) for cell in set(cells)}
    classes = sorted({name for name in names.values() if name is not None})
    places = {name: place for place, name in enumerate(classes)}
    codes = {cell: np.nan if name is None else places[name] for cell, name in names.items()}
    return classes, np.array([codes[cell] for cell in cells], dtype=np.float64)


def find_class(name: str, classes: Sequence[str]) -> int:
    """Return the index of the class `name` among `classes`, or −1 if it is not there.

    Without an exact match, a single class that differs only in letter case will do.
    """
    if name in classes:
        return classes.index(name)
    alike = [place for place, each in enumerate(classes) if each.casefold() == name.casefold()]
    return alike[0] if len(alike) == 1 else -1


def refuse_missing(table: NamedTable, columns: Sequence[int], values: Array) -> None:
    gaps = np.isnan(values)
    if gaps.any():
        row, place = np.argwhere(gaps)[0]
        cell = table.columns[columns[place]][row]
        problem = f"{excerpt(cell)} marks a missing value" if cell else "the cell is empty"
        name, remedy = shell_quoted(table.names[columns[place]]), ""
        if cell.isalpha() and table.is_text(columns[place]):
            remedy = f". If it names a class, give --keep {name}"
        raise table.error(
            row,
            columns[place],
            f"{problem} ({gaps.sum():,} missing in {gaps.any(axis=1).sum():,} row(s)); fill it in, "
            f"or give --missing drop or --missing median{remedy}",
        )


def refuse_missing_codes(table: NamedTable, columns: Sequence[int], values: Array) -> None:
    """Refuse a value such as −9 or 999 that stands apart from the rest of its column."""
    for place in np.flatnonzero(np.isin(values, MISSING_CODES).any(axis=0)).tolist():
        column = values[:, place]
        others = column[np.isfinite(column) & ~np.isin(column, MISSING_CODES)]
        for code in MISSING_CODES:
            if len(others) >= 4 and code in column and _stands_apart(code, others):
                raise table.error(
                    int(np.argmax(column == code)),
                    columns[place],
                    f"{code} is far from the other values, and may mark a missing one. If so, give "
                    f"--na={code} with --missing drop or median; if it is real, give "
                    f"--keep {shell_quoted(table.names[columns[place]])}",
                )


def _stands_apart(code: int, others: Array) -> bool:
    distance = max(others.min() - code, code - others.max())
    return bool(distance > 3 * np.ptp(others) or code < 0 <= others.min())
