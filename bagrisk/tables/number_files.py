"""Reading a file or array of plain numbers, such as eigenvalues, coefficients or a matrix."""

import re
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import numpy as np
from numpy.typing import NDArray

from bagrisk.core.arrays import Array, Frozen
from bagrisk.core.errors import InputError, excerpt
from bagrisk.files.text import check_readable
from bagrisk.tables.cells import LARGEST_VALUE, MISSING_NUMBER, Row, is_number, numbers
from bagrisk.tables.sheets import MOST_BYTES, Sheet, mark_problem, read_sheet
from bagrisk.tables.summary_rows import has_summary_label, summary_error

MISTYPED_NUMBER = re.compile(r"[+-]?[\d.,]+\S{0,3}|\S?[.,]\d+|#.*")
# In a file of one column, no other cell can show that "~2.5" or "about 2.5" is not a header.
HEDGED_NUMBER = re.compile(r"[~<>≈≤≥]\s*\d.*|\S+ [+-]?\d*[.,]\d+|[+-]?\d*[.,]\d+ \S+")


@dataclass(frozen=True, eq=False)
class NumberFile:
    """A two-dimensional array that was read from a file, with each value's place for messages."""

    path: Path | Frozen
    values: Array
    lines: list[int] | None = None
    skipped_columns: int = 0

    def error(self, problem: str, row: int, column: int | None = None) -> InputError:
        place = f"row {row + 1}" if self.lines is None else f"line {self.lines[row]}"
        if column is not None:
            place += f", column {column + 1 + self.skipped_columns}"
        return InputError(f"{self.path}, {place}: {problem}")

    def require(self, holds: NDArray[np.bool], problem: str) -> None:
        """Raise an error for the first value where `holds` is false, naming the `problem`."""
        if not holds.all():
            row, column = np.argwhere(~holds)[0]
            raise self.error(f"{self.values[row, column]:g} {problem}", row, column)


def read_numbers(path: Path | Frozen, *, may_be_one_column: bool = False) -> NumberFile:
    """Read a file's numbers, without its titles, its header, and any row names or index."""
    if isinstance(path, Frozen):
        file = NumberFile(path, _as_table(path, path.array, may_be_one_column))
    elif path.suffix.lower() == ".npy":
        file = NumberFile(path, _as_table(path, _load_npy(path), may_be_one_column))
    else:
        sheet = read_sheet(path, may_be_one_column=may_be_one_column)
        start = _first_data_row(sheet)
        rows = sheet.body(start)
        skipped = int(sheet.width > 1 and _has_row_names(sheet, start, rows))
        if has_summary_label(rows[-1].cells[0]):
            raise summary_error(sheet, rows[-1].line)
        values = _numbers(sheet, rows, skipped)
        if not skipped:
            _refuse_labels(sheet, start, rows, values)
        file = NumberFile(path, values, [row.line for row in rows], skipped)
    file.require(np.abs(file.values) <= LARGEST_VALUE, f"is not a number within ±{LARGEST_VALUE:g}")
    return file


def _numbers(sheet: Sheet, rows: list[Row], skipped: int) -> Array:
    values = np.array([numbers(row.cells[skipped:]) for row in rows])
    if np.isnan(values).any():
        row, column = np.argwhere(np.isnan(values))[0]
        cell = rows[row].cells[skipped + column]
        problem = f"{excerpt(cell)} is not a finite number" if cell else "the cell is empty"
        raise sheet.error(rows[row].line, f"{problem}; correct it", int(skipped + column + 1))
    columns = list(zip(*(row.cells[skipped:] for row in rows), strict=True))
    if doubtful := sheet.doubtful_mark(columns):
        column, row = doubtful
        remedy = "save the file with commas between cells and points for decimals"
        problem = mark_problem(columns[column][row], remedy)
        raise sheet.error(rows[row].line, problem, skipped + column + 1)
    return values


def _refuse_labels(sheet: Sheet, start: int, rows: list[Row], values: Array) -> None:
    """Refuse a first column such as 0, 1, 2, which could be data or labels of the rows."""
    first, others = [row.cells[0] for row in rows], values[:, 1:]
    if others.size < 2 or not all(map(str.isdigit, first)) or len(set(first)) < len(first):
        return
    counts = len(rows) > 1 and values[0, 0] <= 1 and (np.diff(values[:, 0]) == 1).all()
    stands_out = len(rows) > 2 and not any(cell.isdigit() for row in rows for cell in row.cells[1:])
    has_header = start > 0 and sheet.rows[start - 1].filled == sheet.width > 1
    if sum([counts, stands_out, has_header]) >= 2:
        raise sheet.error(
            rows[0].line,
            "this column could be data, or labels of the rows; if they are labels, delete them or "
            f"leave their heading empty; if data, write {first[0]} as {first[0]}.0",
            1,
        )


def _is_damaged(cell: str) -> bool:
    """Return whether a cell is a number, a mark for a missing one, or looks like a mistyped one."""
    is_mark = cell.casefold() in MISSING_NUMBER or cell.casefold() in ("inf", "-inf")
    return is_mark or is_number(cell) or bool(MISTYPED_NUMBER.fullmatch(cell))


def _first_data_row(sheet: Sheet) -> int:
    """Return the index of the sheet's first row that could be data, below titles and any header.

    A row of mistyped numbers counts as data, so that it is refused later and not silently skipped.
    """
    typical = median([row.numeric for row in sheet.rows[-30:] if row.numeric] or [1])
    for index, row in enumerate(sheet.rows):
        if row.has_hash or not _may_be_data(row, sheet.width, typical):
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
    damaged = sum(map(_is_damaged, filled))
    if width == 1 and HEDGED_NUMBER.fullmatch(" ".join(filled)):
        return True
    return 2 * damaged > len(filled) or (2 * damaged >= typical and len(filled) == width)


def _has_row_names(sheet: Sheet, start: int, rows: list[Row]) -> bool:
    if start > 0:
        header = sheet.rows[start - 1].cells
        if len(header) == sheet.width and header[0] in ("", "Unnamed: 0"):
            return True
        counted = [row.cells[0] for row in rows] == [str(i + 1) for i in range(len(rows))]
        if len(header) == sheet.width - 1 and counted and len(rows) > 2:  # R's write.table
            return True
    are_names = not any(_is_damaged(row.cells[0]) for row in rows)
    return are_names and (len(rows) > 1 or start > 0)


def _load_npy(path: Path) -> Array:
    check_readable(path, MOST_BYTES)
    try:
        return np.lib.format.open_memmap(path, mode="r")
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: this is not an .npy array of numbers ({error})") from None


def _as_table(path: Path | Frozen, values: Array, vector_is_column: bool) -> Array:
    if values.dtype.kind not in "biuf" or values.ndim not in (1, 2) or values.size == 0:
        raise InputError(
            f"{path}: it holds {values.dtype} values of shape {values.shape}; "
            "give real numbers in one or two dimensions"
        )
    table = np.array(values, dtype=np.float64, ndmin=2)
    return table.T if values.ndim == 1 and vector_is_column else table
