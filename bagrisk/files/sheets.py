"""The one reader of users' tables: text or a workbook in, rows of cells and numbers out."""

import csv
import math
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from bagrisk.errors import InputError, excerpt
from bagrisk.files.text import check_readable, read_text
from bagrisk.model.arrays import Array

MOST_BYTES = 2e9
DELIMITERS = "\t;,| "
MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "inf", "-inf", "?", ".", "-"}
WITH_COMMA = re.compile(r"[+−-]?\d*,\d+([eE][+-]?\d+)?")
SUMMARY = re.compile(r"(grand )?(totals?|sum|mean|average):?", re.IGNORECASE)
LIKE_THOUSANDS = re.compile(r"[+−-]?[1-9]\d{0,2},\d{3}")


@dataclass(frozen=True, eq=False)
class Row:
    """A row that is not blank. `numbers` is NaN where a cell is not a finite number."""

    line: int
    cells: list[str]
    numbers: Array

    @cached_property
    def numeric(self) -> int:
        return int(np.isfinite(self.numbers).sum())

    @property
    def is_remark(self) -> bool:
        return self.cells[0].startswith("#") and not re.fullmatch(r"#[A-Z/0]+[!?]?", self.cells[0])

    def trimmed(self, start: int, end: int) -> "Row":
        """Without the cells before `start` and from `end` on, where those are empty."""
        kept = slice(
            0 if any(self.cells[:start]) else start, None if any(self.cells[end:]) else end
        )
        return Row(self.line, self.cells[kept], self.numbers[kept])


@dataclass(frozen=True, eq=False)
class Sheet:
    """The rows of a file, of which most have `width` cells."""

    path: Path
    rows: list[Row]
    width: int

    def body(self, start: int) -> list[Row]:
        """The data from that row on: without comments, not ragged, and with one decimal mark."""
        rows = [row for row in self.rows[start:] if not self._is_comment(row)]
        if not rows:
            raise InputError(f"{self.path}: it has no rows of numbers")
        for row in rows:
            if len(row.cells) != self.width:
                raise InputError(
                    f"{self.path}, line {row.line}: this row has {len(row.cells)} cells and most "
                    f"have {self.width}; look for a missing or stray separator, or a decimal comma"
                )
        last = rows[-1]
        if SUMMARY.fullmatch(last.cells[0]) and sum(r.cells[0] == last.cells[0] for r in rows) == 1:
            raise self.summary_error(last)
        return rows

    def summary_error(self, row: Row) -> InputError:
        return InputError(
            f"{self.path}, line {row.line}: this looks like a summary of the rows above; "
            "remove it or, if it is data, move it up"
        )

    def numbers(self, rows: list[Row], columns: list[int], names: list[str] | None = None) -> Array:
        """Those cells as an array, or an error that names the first that is no number."""
        values = np.array([row.numbers for row in rows]).take(columns, axis=1)
        for i, j in np.argwhere(np.isnan(values))[:1]:
            cell = rows[i].cells[columns[j]]
            problem = f"{excerpt(cell)} is not a finite number" if cell else "the cell is empty"
            remedy = "correct it, remove the row, or --drop the column" if names else "correct it"
            raise self.error(rows[i], columns[j], names, f"{problem}; {remedy}")
        self._check_commas(rows, columns, names)
        return values

    def error(self, row: Row, column: int, names: list[str] | None, problem: str) -> InputError:
        name = excerpt(names[column]) if names and names[column] else column + 1
        return InputError(f"{self.path}, line {row.line}, column {name}: {problem}")

    def _is_comment(self, row: Row) -> bool:
        return row.is_remark and (len(row.cells) != self.width or row.numeric == 0)

    def _check_commas(self, rows: list[Row], columns: list[int], names: list[str] | None) -> None:
        """A comma is a decimal mark if no number has a point, and one cannot mean thousands."""

        def having(mark: str) -> Iterator[tuple[Row, int]]:
            marked = (row for row in rows if mark in "".join(row.cells))
            return ((row, j) for row in marked for j in columns if mark in row.cells[j])

        first = next(having(","), None)
        if first and (
            any(having("."))
            or all(LIKE_THOUSANDS.fullmatch(row.cells[j]) for row, j in having(","))
        ):
            row, j = first
            raise self.error(
                row,
                j,
                names,
                f"the comma in {excerpt(row.cells[j])} could mark decimals or thousands; "
                "write all numbers with decimal points, and no thousands separators",
            )


def read_sheet(path: Path, *, may_be_one_column: bool = False) -> Sheet:
    """Read delimited text, or the first sheet of an .xlsx workbook."""
    check_readable(path, MOST_BYTES)
    is_workbook = path.suffix.lower() == ".xlsx"
    lines = _workbook_lines(path) if is_workbook else _text_lines(path, may_be_one_column)
    stripped = ((line, [cell.strip() for cell in cells]) for line, cells in lines)
    rows = [
        Row(line, cells, np.array([*map(number, cells)])) for line, cells in stripped if any(cells)
    ]
    if not rows:
        raise InputError(f"{path}: the file is empty")
    # Spreadsheets pad a table with empty columns, at either end.
    width = _usual_length(rows)
    full = [row for row in rows if len(row.cells) == width and not row.is_remark]
    full = [row for row in full if row.numeric or sum(map(bool, row.cells)) > 1] or rows
    used = [j for j in range(width) if any(any(row.cells[j : j + 1]) for row in full)] or [0]
    rows = [row.trimmed(used[0], used[-1] + 1) for row in rows]
    return Sheet(path, rows, _usual_length(rows))


def _usual_length(rows: list[Row]) -> int:
    lengths = Counter(len(row.cells) for row in reversed(rows) if row.numeric and not row.is_remark)
    return lengths.most_common(1)[0][0] if lengths else len(rows[-1].cells)


def number(cell: str) -> float:
    """The cell's value, with either decimal mark; NaN if it is not a finite number."""
    if "," in cell and not WITH_COMMA.fullmatch(cell):
        return math.nan
    try:
        value = float(cell.replace(",", ".").replace("−", "-"))
    except ValueError:
        return math.nan
    return value if math.isfinite(value) and "_" not in cell else math.nan


def _text_lines(path: Path, may_be_one_column: bool) -> Iterator[tuple[int, list[str]]]:
    lines = re.findall(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", read_text(path))
    delimiter = _delimiter(lines, may_be_one_column)
    if delimiter == " ":
        lines = [line.strip() for line in lines]
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    try:
        for cells in reader:
            yield reader.line_num, cells
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: {error}; is a quote open?") from None


def _delimiter(lines: list[str], may_be_one_column: bool) -> str:
    """The separator that leaves the largest share of numbers in the last rows."""
    kept = [line.strip()[:5000] for line in lines if line.strip(DELIMITERS + '"\r\n')]
    kept = [line for line in kept if not line.startswith("#")]
    if may_be_one_column and _is_one_column(kept):
        return ";"

    def share_of_numbers(delimiter: str) -> float:
        rows = [
            [_is_number(cell) for cell in cells]
            for line in kept[-30:]
            for cells in csv.reader([line], delimiter=delimiter, skipinitialspace=True)
        ]
        splits = any(len(row) > 1 and any(row) for row in rows)
        return sum(sum(row) / len(row) for row in rows) if splits else 0.0

    # "1,5;2" has fewer numbers as "1", "5;2"; but "a;1,5" ties, and a semicolon is no accident.
    shares = {delimiter: share_of_numbers(delimiter) for delimiter in "," + DELIMITERS}
    return max(shares, key=lambda d: (shares[d], shares[d] > 0 and d in "\t;"))


def _is_one_column(lines: list[str]) -> bool:
    """Whether "1,5" is one number here: another line, or the header, has just one cell."""
    numeric = list(map(_is_number, lines))
    if True not in numeric or not all(numeric[(first := numeric.index(True)) :]):
        return False
    return "," not in lines[first - 1] if first else not all("," in line for line in lines)


def _is_number(cell: str) -> bool:
    return math.isfinite(number(cell.strip()))


def _workbook_lines(path: Path) -> Iterable[tuple[int, list[str]]]:
    from openpyxl import load_workbook

    try:
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):  # about styles
            sheet = load_workbook(file, read_only=True, data_only=True).worksheets[0]
            sheet.reset_dimensions()  # some programs record the wrong ones
            rows = [["" if cell is None else str(cell) for cell in row] for row in sheet.values]
    except Exception as error:  # a damaged archive can fail in any layer
        raise InputError(f"{path}: this is not a workbook that can be read ({error})") from None
    width = max(map(len, rows), default=0)
    return enumerate((row + [""] * (width - len(row)) for row in rows), 1)
