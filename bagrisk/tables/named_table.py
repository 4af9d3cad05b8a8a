"""Reading a table that has a header, so that its columns can be found by name."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path
from unicodedata import normalize

import numpy as np

from bagrisk.core.arrays import Array
from bagrisk.core.errors import InputError, excerpt, suggestion
from bagrisk.tables.cells import (
    LARGEST_VALUE,
    MISSING,
    MISSING_NUMBER,
    Row,
    is_number,
    is_word,
    number,
    numbers,
    per_cent,
)
from bagrisk.tables.dates import ISO, date_formats, days, doubt_about_dates, likely_formats
from bagrisk.tables.in_memory import ColumnTypes, TypedFile
from bagrisk.tables.sheets import Reading, Sheet, mark_problem, read_sheet

# What pandas and readr call an unnamed column that they have read and written again.
UNNAMED = re.compile(r"|Unnamed: \d+(\.\d+)?|\.\.\.\d+")


class NamedTable:
    """A user's table of text cells, whose columns are found by name.

    The header is the first full row that holds one of the `wanted` names.

    Attributes
    ----------
    names : the name of each column.
    columns : the cells of each column, in the order of `names`.
    lines : the line of the file on which each row stands.
    indexes : the columns that hold no data, such as row names.
    typed_categories, typed_digits : the columns that a DataFrame held as categories, and as
        strings of digits.
    """

    def __init__(
        self, path: Path | TypedFile, wanted: Collection[str], reading: Reading | None = None
    ) -> None:
        file = path if isinstance(path, TypedFile) else TypedFile(path, ColumnTypes())
        self.path, self.reading = file.path, reading or Reading()
        self.sheet = read_sheet(self.path, reading, may_be_one_column=len(wanted) == 1)
        start = _header_row(self.sheet, wanted)
        header, rows = self.sheet.rows[start], self.sheet.body(start + 1)
        self.comments = len(self.sheet.rows) - start - 1 - len(rows)
        self.has_units = _are_units(rows[0], rows[1:4])
        rows = rows[self.has_units :]
        self.lines = [row.line for row in rows]
        self.hidden_lines = {row.line for row in rows if row.is_hidden}
        self.columns: list[tuple[str, ...]] = list(zip(*(row.cells for row in rows), strict=True))
        self.names = self._names(header, rows[0])
        self._by_key: dict[str, list[int]] = defaultdict(list)
        for column, name in enumerate(self.names):
            self._by_key[_key(name)].append(column)
        self.typed_categories = set(map(self.find, file.types.categories))
        self.typed_digits = set(map(self.find, file.types.digits))
        self._refuse_transposed(wanted, header)
        self.indexes = self._indexes(header)
        self._refuse_repeated_names(header)

    def find(self, name: str) -> int | None:
        """Return the index of the column called `name`, or None if there is none.

        Without an exact match, a single column whose name differs only in form will do: Mass for
        MASS, or 1100 for 1100.0.
        """
        alike = self._by_key.get(_key(name), [])
        for column in alike:
            if self.names[column] == name.strip():
                return column
        return alike[0] if len(alike) == 1 else None

    def column(self, name: str) -> int:
        if (column := self.find(name)) is None:
            raise _no_column(self.path, name, self.names)
        return column

    def error(self, row: int, column: int, problem: str) -> InputError:
        return self.sheet.error(self.lines[row], problem, self.names[column] or column + 1)

    def numbers(self, columns: Sequence[int], missing: Collection[str], remedy: str) -> Array:
        """Return the columns as an array, with NaN for a cell that is empty or one of `missing`.

        The usual marks for a gap, such as NA, are NaN too. Any other cell that is no number is
        refused, by a message that ends in the `remedy`.
        """
        values = np.empty((len(self.lines), len(columns)))
        for place, column in enumerate(columns):
            values[:, place] = self.lenient_numbers(column)
        codes = {code.casefold() for code in missing}
        for row, place in np.argwhere(~(np.abs(values) <= LARGEST_VALUE)):
            cell = self.columns[columns[place]][row]
            if cell.casefold() not in MISSING_NUMBER and cell.casefold() not in codes:
                raise self.error(row, columns[place], _why_no_number(cell, remedy))
        if self.reading.decimal is None:
            texts = [self._without_per_cent(column) for column in columns]
            if doubtful := self.sheet.doubtful_mark(texts):
                column, row = columns[doubtful[0]], doubtful[1]
                remedy = "give the decimal mark, as --decimal . or --decimal ,"
                raise self.error(row, column, mark_problem(self.columns[column][row], remedy))
        values[np.isin(values, [number(code) for code in codes])] = np.nan
        return values

    def lenient_numbers(self, column: int) -> Array:
        """Return a column as numbers, with NaN and no error for each cell that is no number.

        Cells such as 27.5% are read as percentages only if the column has no plain number.
        """
        cells, decimal = self.columns[column], self.reading.decimal
        values = numbers(cells, decimal)
        if np.isnan(values).all():
            return np.array([per_cent(cell, decimal) for cell in cells])
        return values

    def days(self, column: int, missing: Collection[str], usual: str = "") -> tuple[Array, str]:
        """Return a column's dates as days since 1970, and the format in which they were read.

        The format `usual` is taken if it reads every cell that is not missing. Otherwise the format
        is found from the cells, and an ambiguous one is an error.
        """
        cells, marks = self.columns[column], MISSING | {code.casefold() for code in missing}
        filled = [cell for cell in cells if cell.casefold() not in marks]
        formats = date_formats(filled)
        if usual in formats or not filled:
            return days(cells, usual or ISO), usual or ISO
        if not formats:
            raise self._unread_date(column, marks)
        formats = likely_formats(filled, formats)
        if doubt := doubt_about_dates(filled, formats):
            raise self.error(0, column, f"in this column {doubt}; write the dates as 2021-01-04")
        return days(cells, formats[0]), formats[0]

    def _unread_date(self, column: int, marks: Collection[str]) -> InputError:
        """Return the error for the first cell that breaks the format of the dates above it."""
        cells = self.columns[column]
        rows = [row for row, cell in enumerate(cells) if cell.casefold() not in marks]
        filled = [cells[row] for row in rows]
        breaks = [int(np.isnan(days(filled, each)).argmax()) for each in date_formats(filled[:1])]
        row = rows[max(breaks, default=0)]
        form = "in the form of those above" if breaks else "such as 2021-01-04"
        return self.error(row, column, f"{excerpt(cells[row])} is not a date {form}")

    def is_text(self, column: int) -> bool:
        """Whether a column holds names rather than numbers, by its dtype or by its cells."""
        return column in self.typed_categories or self.has_words(column)

    def has_words(self, column: int) -> bool:
        """Whether most of a column's filled cells are words, or all are names of classes."""
        sample = self.columns[column][:: 1 + len(self.lines) // 200]
        others = [sample[row] for row in np.flatnonzero(np.isnan(numbers(sample)))]
        filled = [cell for cell in others if cell.casefold() not in MISSING]
        if len(others) == len(sample) and _are_classes(self.columns[column]):
            return True
        return 2 * sum(map(is_word, filled)) > len(sample) - len(others) + len(filled)

    def _without_per_cent(self, column: int) -> Sequence[str]:
        cells = self.columns[column]
        return [cell.rstrip("% ") for cell in cells] if "%" in "".join(cells[:50]) else cells

    def _names(self, header: Row, first: Row) -> list[str]:
        names, width = _header_names(header, self.sheet.width), self.sheet.width
        # R's write.table gives the row names no heading, and quotes both.
        is_from_r = header.starts_quoted and first.starts_quoted
        if len(names) == width - 1 and (is_from_r or self.reading.row_names):
            return ["", *names]
        if len(names) != width:
            hint = ". If the first column names the rows, give --row-names"
            raise self.sheet.error(
                header.line,
                f"the header has {len(names)} names and the rows have {width} cells; look for a "
                f"missing name, or a decimal comma{hint if len(names) == width - 1 else ''}",
            )
        return names

    def _refuse_transposed(self, wanted: Collection[str], header: Row) -> None:
        """Raise an error if the table seems to have its variables in rows, and not in columns.

        `wanted` holds the column names that are sought. The signs are that one of them heads a
        first column of distinct texts, and that at least half of the `header` is numbers.
        """
        is_first = any(self.find(name) == 0 for name in wanted)
        names = self.columns[0]
        has_names = len(set(names)) == len(names) > 2 and self.is_text(0)
        if is_first and has_names and 2 * header.numeric >= len(header.cells):
            raise _transposed(self.sheet, header)

    def _indexes(self, header: Row) -> list[int]:
        """Return the columns that hold no data: row names, and empty columns with no heading."""
        indexes = [0] if self.reading.row_names else []
        for column, name in enumerate(self.names):
            if column in indexes or not UNNAMED.fullmatch(name):
                continue
            cells, leads = self.columns[column], column == len(indexes)
            counts = all(cell.isdigit() or is_word(cell) for cell in cells)
            if not any(cells) or (leads and (not name or counts)):
                indexes.append(column)
            elif not name:
                raise self.sheet.error(header.line, "it has no name; give it one", column + 1)
        return indexes

    def _refuse_repeated_names(self, header: Row) -> None:
        for name, count in Counter(filter(None, self.names)).items():
            if count > 1:
                first, second, *_ = (j + 1 for j, other in enumerate(self.names) if other == name)
                problem = f"columns {first} and {second} are both named {excerpt(name)}"
                raise self.sheet.error(header.line, f"{problem}; rename or remove one")


def _are_units(row: Row, below: list[Row]) -> bool:
    """Return whether `row` gives the columns' units, judged by the rows `below` it.

    Such a row has no number, and has words above two or more columns of numbers.
    """
    if len(below) < 3 or row.numeric:
        return False
    columns = zip(row.cells, *(other.cells for other in below), strict=True)
    above_numbers = [first for first, *others in columns if all(map(is_number, others))]
    is_unit = [cell == "%" or is_word(cell) for cell in above_numbers]
    return sum(is_unit) >= 2


def _are_classes(cells: Sequence[str]) -> bool:
    """Return whether cells that are not numbers, such as 1st and 12A, look like class names.

    They do if they repeat, and are not all numbers with one and the same unit.
    """
    distinct = {cell for cell in set(cells) if cell.casefold() not in MISSING}
    units = {re.sub(r"[-+\d.,'\s]", "", cell) for cell in distinct}
    return len(units) > 1 and 2 * len(distinct) <= len(cells)


def _key(name: str) -> str:
    """Return the form in which names are compared: Mass equals MASS, and 1100 equals 1100.0."""
    if is_number(name):
        return repr(number(name.strip()))
    return normalize("NFKC", name.strip()).casefold()


def _header_names(header: Row, width: int) -> list[str]:
    """Return the names in a header, without the # that NumPy writes before them."""
    first, *others = header.cells
    if first == "#":
        return others if len(others) == width else ["#", *others]
    return [first.removeprefix("# "), *others]


def _header_row(sheet: Sheet, wanted: Collection[str]) -> int:
    keys, names_seen = set(map(_key, wanted)), None
    for index, row in enumerate(sheet.rows):
        names = _header_names(row, sheet.width)
        filled = len(names) - names.count("")
        if len(names) < sheet.width - 1 or filled < min(sheet.width / 2 + 0.5, sheet.width - 1):
            continue  # a title
        if keys & set(map(_key, names)):
            return index
        if names_seen is None and not row.has_hash and row.numeric < filled:
            names_seen = names
        if 2 * row.numeric >= filled and not row.has_hash:
            break  # the numbers have begun
    for row in sheet.rows:
        if _key(row.cells[0]) in keys and not is_number(row.cells[0]) and row.numeric > 1:
            raise _transposed(sheet, row)
    if names_seen is None:
        raise InputError(
            f"{sheet.path}: it has no header; put the columns' names on its first line"
        )
    raise _no_column(sheet.path, next(iter(wanted)), names_seen)


def _transposed(sheet: Sheet, row: Row) -> InputError:
    problem = f"{excerpt(row.cells[0])} names a row, so the table looks transposed"
    return sheet.error(row.line, f"{problem}; if its samples are columns, give --transpose")


def _why_no_number(cell: str, remedy: str) -> str:
    if is_number(cell) and abs(number(cell)) > LARGEST_VALUE:
        return f"{number(cell):g} is beyond ±{LARGEST_VALUE:g}; rescale the column"
    if np.isfinite(per_cent(cell)):
        remedy = "give every number in its column a per cent sign, or none"
    for mark in ".,":
        if np.isfinite(number(cell, mark)):
            remedy = f"if {mark!r} marks decimals in this file, give --decimal {mark}"
    return f"{excerpt(cell)} is not a finite number; {remedy}"


def _no_column(path: Path, name: str, names: Sequence[str]) -> InputError:
    problem = f"no column is named {excerpt(name)}{suggestion(name, names)}"
    return InputError(f"{path}: {problem}; it has {first_few(names, 8)}")


def first_few(names: Sequence[str], most: int) -> str:
    """Return up to `most` of the names, joined for a message, with dots if there are more."""
    return ", ".join(map(excerpt, names[:most])) + (", ..." if len(names) > most else "")
