"""A file of numbers: a spectrum, a matrix, a signal or a profile."""

import re
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import numpy as np
from numpy.typing import NDArray

from bagrisk.errors import InputError
from bagrisk.files.sheets import MISSING, MOST_BYTES, Row, Sheet, read_sheet
from bagrisk.files.text import check_readable
from bagrisk.model.arrays import Array

LARGEST_VALUE = 1e30
MISTYPED_NUMBER = re.compile(r"[+-]?[\d.,]+\S{0,3}|\S?[.,]\d+|#.*")
# In a file of one column, no other cell can show that "~2.5" or "about 2.5" is not a header.
HEDGED_NUMBER = re.compile(r"[~<>≈≤≥]\s*\d.*|\S+ [+-]?\d*[.,]\d+|[+-]?\d*[.,]\d+ \S+")


@dataclass(frozen=True, eq=False)
class NumberFile:
    """A two-dimensional array, and where in its file each value stands."""

    path: Path
    values: Array
    lines: list[int] | None = None
    skipped_columns: int = 0

    def error(self, problem: str, row: int, column: int | None = None) -> InputError:
        place = f"row {row + 1}" if self.lines is None else f"line {self.lines[row]}"
        if column is not None:
            place += f", column {column + 1 + self.skipped_columns}"
        return InputError(f"{self.path}, {place}: {problem}")

    def require(self, holds: NDArray[np.bool], problem: str) -> None:
        """Refuse the first value where the condition fails."""
        for row, column in np.argwhere(~holds)[:1]:
            raise self.error(f"{self.values[row, column]:g} {problem}", row, column)


def read_numbers(path: Path, *, may_be_one_column: bool = False) -> NumberFile:
    """Titles, a header, and a first column of row names or an unnamed index are left out."""
    if path.suffix.lower() == ".npy":
        file = NumberFile(path, _load_npy(path, may_be_one_column))
    else:
        sheet = read_sheet(path, may_be_one_column=may_be_one_column)
        start = _first_data_row(sheet)
        rows = sheet.body(start)
        skipped = int(sheet.width > 1 and _has_row_names(sheet, start, rows))
        values = sheet.numbers(rows, list(range(skipped, sheet.width)))
        file = NumberFile(path, values, [row.line for row in rows], skipped)
    file.require(np.abs(file.values) <= LARGEST_VALUE, f"is not a number within ±{LARGEST_VALUE:g}")
    return file


def _first_data_row(sheet: Sheet) -> int:
    """The first row that could be data, even damaged data: that must be refused, not skipped."""
    typical = median([row.numeric for row in sheet.rows if row.numeric] or [1])
    for index, row in enumerate(sheet.rows):
        if row.is_remark or not _may_be_data(row, sheet.width, typical):
            continue
        if row.cells == ["", *map(str, range(sheet.width - 1))]:  # pandas' own column names
            return index + 1
        if row.cells == list(map(str, range(sheet.width))) and index == 0:
            whole = any(cell.isdigit() for other in sheet.rows[1:] for cell in other.cells)
            if sheet.width > 2 or (len(sheet.rows) > 1 and not whole):
                raise InputError(
                    f"{sheet.path}, line {row.line}: this could be data, or the column numbers "
                    "that pandas writes; delete it if it is a header, or else write its 0 as 0.0"
                )
        return index
    return len(sheet.rows)


def _may_be_data(row: Row, width: int, typical: float) -> bool:
    filled = [cell for cell in row.cells if cell]
    damaged = sum(c.casefold() in MISSING or bool(MISTYPED_NUMBER.fullmatch(c)) for c in filled)
    if width == 1 and HEDGED_NUMBER.fullmatch(" ".join(filled)):
        return True
    count = max(row.numeric, damaged)
    return 2 * count > len(filled) or (2 * count >= typical and len(filled) == width)


def _has_row_names(sheet: Sheet, start: int, rows: list[Row]) -> bool:
    if start > 0:
        header = sheet.rows[start - 1].cells
        if len(header) == sheet.width and header[0] in ("", "Unnamed: 0"):
            return True
        counted = [row.cells[0] for row in rows] == [str(i + 1) for i in range(len(rows))]
        if len(header) == sheet.width - 1 and counted and len(rows) > 2:  # R's write.table
            return True
    names = [row.cells[0] for row in rows if np.isnan(row.numbers[0])]
    is_name = [n.casefold() not in MISSING and not MISTYPED_NUMBER.fullmatch(n) for n in names]
    return sum(is_name) == len(rows) and (len(rows) > 1 or start > 0)


def _load_npy(path: Path, vector_is_column: bool) -> Array:
    check_readable(path, MOST_BYTES)
    try:
        values = np.lib.format.open_memmap(path, mode="r")
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: this is not an .npy array of numbers ({error})") from None
    if values.dtype.kind not in "biuf" or values.ndim not in (1, 2) or values.size == 0:
        raise InputError(
            f"{path}: it holds {values.dtype} values of shape {values.shape}; "
            "give real numbers in one or two dimensions"
        )
    table = np.array(values, dtype=np.float64, ndmin=2)
    return table.T if values.ndim == 1 and vector_is_column else table
