"""What one cell of a table holds: a number, a word, or a mark for a missing value."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress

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


def number(cell: str, decimal: str | None = None) -> float:
    """The cell's value, or NaN if it is not a finite number.

    Given the `decimal` mark, the other may separate thousands. Otherwise either marks decimals.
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
    """`number` for each cell, several times as fast where all are plain."""
    if decimal != "," and "_" not in "".join(cells):
        with suppress(ValueError):
            values = np.fromiter(map(float, cells), float, len(cells))
            return np.where(np.isfinite(values), values, math.nan)
    return np.array([number(cell, decimal) for cell in cells], dtype=float)


def per_cent(cell: str, decimal: str | None = None) -> float:
    """The value of a cell such as 27.5%, which is 0.275 as in a spreadsheet; or NaN."""
    return number(cell[:-1].strip(), decimal) / 100 if cell.endswith("%") else math.nan


def is_number(cell: str) -> bool:
    return math.isfinite(number(cell.strip()))


def is_word(cell: str) -> bool:
    """Not a number, a number with a unit or a currency, or a mark for a missing one."""
    if cell.casefold() in MISSING or is_number(cell):
        return False
    return bool(DATE_OR_LABEL.fullmatch(cell)) or not DAMAGED_NUMBER.fullmatch(cell)
