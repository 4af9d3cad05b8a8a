"""Reading delimited text, such as CSV, as rows of cells. The separator is found from the text."""

import csv
import io
from collections.abc import Iterator
from pathlib import Path

from bagrisk.core.errors import InputError
from bagrisk.files.text import read_text
from bagrisk.tables.cells import Row, is_number

SAMPLED_LINES, SAMPLED_CHARACTERS = 30, 5000


def read_delimited(path: Path, may_be_one_column: bool) -> tuple[list[Row], str]:
    """Return the rows of a delimited text file, and the separator that was found between cells.

    With `may_be_one_column`, a line such as "1,5" may be read as one number with a decimal comma.
    """
    lines = io.StringIO(read_text(path), newline="").readlines()
    filled = [line for line in lines if line.strip('\t;,| "\r\n') and not line.startswith("#")]
    separator = ";" if may_be_one_column and _is_one_column(filled) else _separator(filled or lines)
    if separator == " ":
        lines = [line.strip() for line in lines]
    return list(_rows(path, lines, separator)), separator


def _rows(path: Path, lines: list[str], separator: str) -> Iterator[Row]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        for cells in reader:
            starts_quoted = lines[reader.line_num - 1].startswith('"')
            yield Row(reader.line_num, list(map(str.strip, cells)), starts_quoted)
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: {error}; is a quote open?") from None


def _separator(lines: list[str]) -> str:
    """Return the separator that best splits the last lines: tab, `;`, `|`, space or comma."""
    sample = [line.strip(" \r\n")[:SAMPLED_CHARACTERS] for line in lines[-SAMPLED_LINES:]]

    def split(separator: str) -> list[list[bool]]:
        """For each cell of each line, whether it is a number."""
        rows = (csv.reader([line], delimiter=separator, skipinitialspace=True) for line in sample)
        return [list(map(is_number, cells)) for row in rows for cells in row if cells]

    # A comma may mark decimals, and a space may be in a name. These three are no accident.
    by_commas = split(",")
    for separator in "\t;|":
        rows = [row for row in split(separator) if len(row) > 1]
        if 2 * len(rows) >= len(sample) and sum(map(sum, rows)) >= sum(map(sum, by_commas)) / 2:
            return separator

    def share_of_numbers(rows: list[list[bool]]) -> float:
        is_table = any(len(row) > 1 and any(row) for row in rows)
        return sum(sum(row) / len(row) for row in rows) if is_table else 0.0

    return " " if share_of_numbers(split(" ")) > share_of_numbers(by_commas) else ","


def _is_one_column(lines: list[str]) -> bool:
    """Return whether the lines are one column of numbers, so that "1,5" has a decimal comma.

    Each line from the first number on must be a number. If a header stands above them, it must have
    no comma. With no header, at least one line must have no comma.
    """
    first = next((index for index, line in enumerate(lines) if is_number(line)), None)
    if first is None or not all(map(is_number, lines[first:])):
        return False
    return "," not in lines[first - 1] if first else not all("," in line for line in lines)
