"""A row of a user's table, and what a cell holds: a number, a word, or a mark for a missing one."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bagrisk.core.arrays import Array

LARGEST_VALUE = 1e30
MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "?", ".", "-"}
# Among numbers these mark a missing one too, but among words they may name a class.
MISSING_NUMBER = MISSING | {"none"}
WITH_COMMA = re.compile(r"[+-]?\d*,\d+([eE][+-]?\d+)?")
# For each decimal mark, a number that has the other mark between its thousands.
WITH_THOUSANDS = {
    ".": re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?"),
    ",": re.compile(r"[+-]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?"),
}
DATE_OR_LABEL = re.compile(r"\d{1,2}\.\d{1,2}\.(\d{4}|\d{2})|#\d+")
DAMAGED_NUMBER = re.compile(
    r"\W{0,2}\d[\d.,'\s]*([^\W\d]{0,3}|\W)"  # 5 mg, $1,200, <3
    r"|[+-]?\d*[.,]\d+\s?[^\W\d]\S*"  # 5.2 mmol/L
    r"|[+-]?[\d.]+e[+-]?\d+|[+-]?inf(inity)?"
    r"|#[A-Z/0]+[!?]",  # a spreadsheet's error
    re.IGNORECASE,
)
SPREADSHEET_ERROR = re.compile(r"#[A-Z/0]+[!?]|#N/A")


def number(cell: str, decimal: str | None = None) -> float:
    """Return the number in a cell's text, or NaN if the text is not a finite number.

    If the `decimal` mark is given, as a point or a comma, the other mark may separate thousands.
    Otherwise either one marks decimals.
    """
    text = cell.replace("−", "-")
    if decimal is not None:
        other = "," if decimal == "." else "."
        if other in text and not WITH_THOUSANDS[decimal].fullmatch(text):
            return math.nan
        text = text.replace(other, "")
    elif "," in text and not WITH_COMMA.fullmatch(text):
        return math.nan
    try:
        value = float(text.replace(",", "."))
    except ValueError:
        return math.nan
    return value if math.isfinite(value) and "_" not in text else math.nan


def numbers(cells: Sequence[str], decimal: str | None = None) -> Array:
    """Return an array of the number in each cell, with NaN for a cell that is no finite number.

    This is several times as fast as calling `number` on each, where all the cells are plain.
    """
    if decimal != "," and "_" not in "".join(cells):
        with suppress(ValueError):
            values = np.fromiter(map(float, cells), float, len(cells))
            return np.where(np.isfinite(values), values, math.nan)
    return np.array([number(cell, decimal) for cell in cells], dtype=float)


def per_cent(cell: str, decimal: str | None = None) -> float:
    """Return the value of a cell such as 27.5%, which is 0.275 as in a spreadsheet; or NaN."""
    return number(cell[:-1].strip(), decimal) / 100 if cell.endswith("%") else math.nan


def number_text(value: float) -> str:
    """Return the shortest text that reads back as `value`, with 1.0 written as 1."""
    return repr(value).removesuffix(".0")


def is_number(cell: str) -> bool:
    return math.isfinite(number(cell.strip()))


def is_word(cell: str) -> bool:
    """Return whether a cell is text: not a number, with or without a unit, nor a missing value."""
    if cell.casefold() in MISSING or is_number(cell):
        return False
    return bool(DATE_OR_LABEL.fullmatch(cell)) or not DAMAGED_NUMBER.fullmatch(cell)


@dataclass(frozen=True, eq=False)
class Row:
    """One row of a user's file: its line number, and its cells without the spaces around them."""

    line: int
    cells: list[str]
    starts_quoted: bool = False
    is_hidden: bool = False  # in a workbook

    @cached_property
    def numeric(self) -> int:
        """The count of the row's cells that are numbers."""
        return sum(map(is_number, self.cells))

    @property
    def filled(self) -> int:
        return len(self.cells) - self.cells.count("")

    @property
    def has_hash(self) -> bool:
        """Whether the row starts with #, as a comment does, but as a name such as #12 does too.

        A spreadsheet's error, such as #DIV/0!, does not count.
        """
        return self.cells[0].startswith("#") and not SPREADSHEET_ERROR.fullmatch(self.cells[0])

    def trimmed(self, start: int, end: int) -> "Row":
        """Return the row without the cells before `start` and from `end` on, if those are empty."""
        first = 0 if any(self.cells[:start]) else start
        last = len(self.cells) if any(self.cells[end:]) else end
        is_whole = first == 0 and last >= len(self.cells)
        return self if is_whole else replace(self, cells=self.cells[first:last])
