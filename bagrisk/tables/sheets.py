"""Reading a user's table, from delimited text or a workbook, into a rectangle of text cells."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice, zip_longest
from pathlib import Path

from bagrisk.core.errors import InputError, excerpt
from bagrisk.files.text import check_readable
from bagrisk.tables import workbooks
from bagrisk.tables.cells import WITH_THOUSANDS, Row, is_number
from bagrisk.tables.delimited import read_delimited

MOST_BYTES = 2e9
SAMPLED_ROWS = 200  # from the end, below any titles


@dataclass(frozen=True)
class Reading:
    """The user's options for reading a file: its sheet, orientation, decimal mark and row names."""

    sheet: str | None = None
    transpose: bool = False
    decimal: str | None = None
    row_names: bool = False


@dataclass(frozen=True, eq=False)
class Sheet:
    """The rows of a file that are not blank, of which most have `width` cells."""

    path: Path
    rows: list[Row]
    width: int
    name: str | None = None  # of the sheet in a workbook
    separator: str | None = None  # in text

    def error(self, line: int, problem: str, column: str | int | None = None) -> InputError:
        """Return an `InputError` that places a `problem` at a line, and any column, of the file.

        `column` is a name, or a number from 1.
        """
        place = f"{self.path}, line {line}"
        if column is not None:
            place += f", column {excerpt(column) if isinstance(column, str) else column}"
        return InputError(f"{place}: {problem}")

    def body(self, start: int) -> list[Row]:
        """Return the data rows from index `start` on, without comments.

        It is an error if there are none, or if a row does not have the sheet's `width`.
        """
        below = self.rows[start:]
        shapes = {_shape(row.cells[0]) for row in below[-SAMPLED_ROWS:] if not row.has_hash}
        rows = [row for row in below if not (row.has_hash and self._is_comment(row, shapes))]
        if not rows:
            sheet = f", sheet {excerpt(self.name)}" if self.name else ""
            raise InputError(f"{self.path}{sheet}: it has no rows of numbers")
        for row in rows:
            if len(row.cells) != self.width:
                raise self.error(
                    row.line,
                    f"this row has {len(row.cells)} cells and most have {self.width}; "
                    "look for a missing or stray separator, or a decimal comma",
                )
        return rows

    def _is_comment(self, row: Row, shapes: set[str]) -> bool:
        """Return whether a row that starts with # is a comment, and not data with a name like #12.

        A row with the wrong number of cells, or with no number, is a comment. Any other is one only
        if its # is followed by a space, by nothing, or by text that looks like the data rows' first
        cells. `shapes` has the patterns of those cells; if it is empty, the row is data.
        """
        if len(row.cells) != self.width or row.numeric == 0:
            return True
        rest = row.cells[0][1:]
        return bool(shapes) and (rest[:1] in ("", " ") or _shape(rest) in shapes)

    def doubtful_mark(self, columns: Sequence[Sequence[str]]) -> tuple[int, int] | None:
        """Return (column, row) of a number whose comma or point is ambiguous, or None if none is.

        In 1,234 or 1.234, the mark could separate either decimals or thousands. Commas are taken
        for decimal marks if no number has a point, and some comma cannot mean thousands. Points are
        doubted only if every one could mean thousands, in a text file that is not comma-separated,
        and the separator is `;` or the first column with a point also has a number without one.
        """
        texts = ["".join(cells) for cells in columns]
        mark = "," if any("," in text for text in texts) else "."
        if mark == "." and self.separator in (None, ","):
            return None
        marked = (
            (j, i)
            for j, cells in enumerate(columns)
            for i, cell in enumerate(cells)
            if mark in cell
        )
        first = next(marked, None)
        if first is None or (mark == "," and any("." in text for text in texts)):
            return first
        thousands = WITH_THOUSANDS["." if mark == "," else ","]
        if not all(thousands.fullmatch(c) for cells in columns for c in cells if mark in c):
            return None
        has_whole = any(mark not in cell and is_number(cell) for cell in columns[first[0]])
        return first if mark == "," or self.separator == ";" or has_whole else None


def mark_problem(cell: str, remedy: str) -> str:
    """Return the message for a cell whose comma or point could mark decimals or thousands."""
    mark = "comma" if "," in cell else "point"
    return f"the {mark} in {excerpt(cell)} could mark decimals or thousands; {remedy}"


def read_sheet(
    path: Path, reading: Reading | None = None, *, may_be_one_column: bool = False
) -> Sheet:
    """Return the rows of text cells in a delimited text file, or in one sheet of a workbook.

    `reading` may name the sheet, or ask to transpose it. With `may_be_one_column`, a line such as
    "1,5" may be read as one number with a decimal comma.
    """
    check_readable(path, MOST_BYTES)
    reading, name, separator = reading or Reading(), None, None
    if workbooks.is_workbook(path):
        rows, name = workbooks.read_workbook(path, reading.sheet)
    elif reading.sheet is not None:
        raise InputError(f"--sheet: {path} is not a workbook")
    else:
        rows, separator = read_delimited(path, may_be_one_column)
    rows = [row for row in rows if any(row.cells)]
    if not rows:
        raise InputError(f"{path}: the file is empty")
    rows = _without_padding(rows)
    sheet = Sheet(path, rows, _usual_width(rows), name, separator)
    return _transposed(sheet) if reading.transpose else sheet


def _usual_width(rows: list[Row]) -> int:
    """Return the commonest number of cells among the last rows, preferring rows with a number."""
    last = list(islice((row for row in reversed(rows) if not row.has_hash), SAMPLED_ROWS))
    last = [row for row in last if any(map(is_number, row.cells))] or last or rows[-1:]
    return Counter(len(row.cells) for row in last).most_common(1)[0][0]


def _without_padding(rows: list[Row]) -> list[Row]:
    """Return the rows without the empty columns that spreadsheets add at either end of a table."""
    width = _usual_width(rows)
    full = [row for row in rows if len(row.cells) == width and not row.has_hash]
    full = [row for row in full if row.filled > 1 or row.numeric] or rows
    used = [j for j in range(width) if any(any(row.cells[j : j + 1]) for row in full)] or [0]
    return [row.trimmed(used[0], used[-1] + 1) for row in rows]


def _transposed(sheet: Sheet) -> Sheet:
    """Return the sheet with each column as a row, without any title rows above the table.

    A new row's line number is the number of the column that it came from.
    """
    start = next(i for i, row in enumerate(sheet.rows) if row.filled >= min(sheet.width - 1, 2))
    first, rest = sheet.rows[start], sheet.body(start + 1)
    corner = [""] * (sheet.width - len(first.cells))  # R leaves it out
    columns = zip_longest(corner + first.cells, *(row.cells for row in rest), fillvalue="")
    rows = [Row(number, list(cells)) for number, cells in enumerate(columns, 1) if any(cells)]
    return Sheet(sheet.path, rows, len(rest) + 1, sheet.name, sheet.separator)


def _shape(cell: str) -> str:
    """Return a cell's pattern, with each run of digits as 0, so that run_7 matches run_12.

    Every number has the pattern "0".
    """
    return "0" if is_number(cell) else re.sub(r"\d+", "0", cell)
