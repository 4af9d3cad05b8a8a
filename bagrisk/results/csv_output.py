"""Converting result tables to CSV in full precision, and adding columns that label their rows."""

import csv
import io
import math
from collections.abc import Iterable, Sequence

import pandas as pd

from bagrisk.tables.cells import number, number_text

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def csv_bytes(table: pd.DataFrame, with_point: Iterable[str] = ()) -> bytes:
    """Return a table as CSV, in full precision, with `inf` for infinity and nothing for no value.

    In the columns `with_point`, the float 1.0 is not shortened to 1.
    """
    table = table.assign(**{name: _as_python_prints(table[name]) for name in with_point})
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(_cell, table.columns))
    writer.writerows(map(_cell, row) for row in table.itertuples(index=False, name=None))
    return text.getvalue().encode()


def _as_python_prints(numbers: pd.Series) -> list[str]:
    """Return the numbers as text in which 1.0 differs from 1. A missing value becomes ""."""
    return ["" if pd.isna(value) else str(value) for value in numbers.astype(object)]


def with_labels(labels: Iterable[tuple[str, Sequence[str]]], results: pd.DataFrame) -> pd.DataFrame:
    """Return the results with further columns in front, one for each (name, cells) in `labels`.

    A name that the results already have gets an underscore at its end.
    """
    table = results.copy()
    for position, (name, cells) in enumerate(labels):
        while name in table:
            name += "_"
        table.insert(position, name, list(cells))
    return table


def _cell(value: object) -> str:
    if value is None or value is pd.NA:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return "" if math.isnan(value) else number_text(float(value))
    text = str(value)
    # A spreadsheet would run such text as a formula; after an apostrophe it stays text.
    return "'" + text if text.startswith(FORMULA_STARTS) and math.isnan(number(text)) else text
