"""A table whose columns are found by name."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np

from bagrisk.errors import InputError, excerpt, suggestion
from bagrisk.files.arrays import LARGEST_VALUE
from bagrisk.files.sheets import MISSING, Row, Sheet, read_sheet
from bagrisk.model.arrays import Array

# What pandas and readr call an unnamed column that they have read and written again.
UNNAMED = re.compile(r"|Unnamed: \d+(\.\d+)?|\.\.\.\d+")
NUMBER_WITH_UNIT = re.compile(r"\W{0,2}\d[\d.,'\s]*([^\W\d]{0,3}|\W)")


class NamedTable:
    """Its header is the first full row that holds one of the `wanted` names."""

    def __init__(self, path: Path, wanted: Collection[str]) -> None:
        self.path, self._sheet = path, read_sheet(path, may_be_one_column=len(wanted) == 1)
        start = _header_row(self._sheet, wanted)
        header, self.rows = self._sheet.rows[start], self._sheet.body(start + 1)
        self.names = _names(header, self._sheet.width)
        if len(self.names) < self._sheet.width and self._starts_with_row_names():
            self.names.insert(0, "")  # as R's write.table leaves it
        if len(self.names) != self._sheet.width:
            raise InputError(
                f"{path}, line {header.line}: the header has {len(self.names)} names and the rows "
                f"have {self._sheet.width} cells; look for a missing name, or a decimal comma"
            )
        self.unnamed = self._check_names(header)
        self._folded: dict[str, list[int]] = defaultdict(list)
        for column, name in enumerate(self.names):
            self._folded[name.casefold()].append(column)

    def find(self, name: str) -> int | None:
        """The column of that name or, if there is just one, of that name in another letter case."""
        columns = self._folded.get(name.strip().casefold(), [])
        exact = [column for column in columns if self.names[column] == name.strip()]
        return next(iter(exact or columns[: len(columns) == 1]), None)

    def column(self, name: str) -> int:
        if (column := self.find(name)) is None:
            raise _no_column(self.path, name, self.names)
        return column

    def texts(self, column: int) -> list[str]:
        return [row.cells[column] for row in self.rows]

    def numbers(self, columns: list[int]) -> Array:
        values = self._sheet.numbers(self.rows, columns, self.names)
        for i, j in np.argwhere(np.abs(values) > LARGEST_VALUE)[:1]:
            problem = f"{values[i, j]:g} is beyond ±{LARGEST_VALUE:g}; rescale the column"
            raise self._sheet.error(self.rows[i], columns[j], self.names, problem)
        sums = values[:-1].sum(axis=0)
        is_exact = np.allclose(values[-1], sums, rtol=1e-6, atol=0)
        if len(values) > 4 and np.count_nonzero(sums) > 1 and is_exact:
            raise self._sheet.summary_error(self.rows[-1])
        return values

    def text_columns(self) -> list[int]:
        """Those in which most cells are words."""
        numeric = np.sum([np.isfinite(row.numbers) for row in self.rows], axis=0)
        return [
            column
            for column in np.flatnonzero(2 * numeric < len(self.rows)).tolist()
            if 2 * sum(map(_is_word, self.texts(column))) > len(self.rows)
        ]

    def is_identifier(self, column: int) -> bool:
        """Whether it tells every row apart, by a word or a whole number."""
        cells = self.texts(column)
        return len(set(cells)) == len(cells) and all(c.isdigit() or _is_word(c) for c in cells)

    def _starts_with_row_names(self) -> bool:
        cells = self.texts(0)
        counts = all(map(str.isdecimal, cells)) and (np.diff(list(map(float, cells))) > 0).all()
        return bool(counts) or all(map(_is_word, cells))

    def _check_names(self, header: Row) -> list[int]:
        """The unnamed columns: an index, or an empty one. Any other needs a name of its own."""
        unnamed = [j for j, name in enumerate(self.names) if UNNAMED.fullmatch(name)]
        for count, column in enumerate(unnamed):
            if column > count and not self.names[column] and any(self.texts(column)):
                raise self._sheet.error(header, column, None, "it has no name; give it one")
        counts = Counter(name for name in self.names if name)
        for name in (name for name, count in counts.items() if count > 1):
            first, second, *_ = (j + 1 for j, other in enumerate(self.names) if other == name)
            raise InputError(
                f"{self.path}, line {header.line}: columns {first} and {second} are both named "
                f"{excerpt(name)}; rename or remove one"
            )
        return unnamed


def _is_word(cell: str) -> bool:
    """Not a number, a number with a unit or a currency, or a mark for a missing one."""
    is_number = re.fullmatch(r"[+-]?[\d.]+e[+-]?\d+", cell, re.IGNORECASE)
    return not (is_number or cell.casefold() in MISSING or NUMBER_WITH_UNIT.fullmatch(cell))


def _names(header: Row, width: int) -> list[str]:
    """NumPy writes its header as a comment."""
    first, *others = header.cells
    if first == "#":
        return others if len(others) == width else ["", *others]
    return [first.removeprefix("# "), *others]


def _header_row(sheet: Sheet, wanted: Collection[str]) -> int:
    folded = {name.strip().casefold() for name in wanted}
    counting = list(map(str, range(sheet.width)))
    first: Sequence[str] | None = None
    for index, row in enumerate(sheet.rows):
        if row.numeric == len(row.cells) and row.cells != counting:
            break  # the numbers have begun
        names = _names(row, sheet.width)
        filled = sum(map(bool, names))
        if len(names) >= sheet.width - 1 and (
            2 * filled > sheet.width or filled == 1 == sheet.width - 1
        ):
            if folded & {name.casefold() for name in names}:
                return index
            first = names if first is None and not row.is_remark else first
    if first is None:
        raise InputError(
            f"{sheet.path}: it has no header; put the columns' names on its first line"
        )
    raise _no_column(sheet.path, next(iter(wanted)), first)


def _no_column(path: Path, name: str, names: Sequence[str]) -> InputError:
    shown = ", ".join(map(excerpt, names[:8])) + (", ..." if len(names) > 8 else "")
    return InputError(
        f"{path}: no column is named {excerpt(name)}{suggestion(name, names)}; it has {shown}"
    )
