"""Dates in a column, as days since 1970."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from bagrisk.core.arrays import Array
from bagrisk.tables.cells import MISSING, is_number

ISO = "ISO8601"  # 2021-01-04, with or without a time, as a workbook's dates are written too
_DAYS = ("%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y", "%d-%b-%Y", "%d %b %Y")
FORMATS = (ISO, *(day + time for time in ("", " %H:%M", " %H:%M:%S") for day in _DAYS))
EPOCH = pd.Timestamp("1970-01-01", tz="UTC")


def date_formats(cells: Sequence[str]) -> list[str]:
    """The formats that read every cell that is not missing. With two, day and month could swap."""
    first = next((cell for cell in cells if cell.casefold() not in MISSING), "")
    if len(first) < len("2021-01") or not first[0].isdigit() or is_number(first):
        return []
    distinct = [cell for cell in dict.fromkeys(cells) if cell.casefold() not in MISSING]
    return [
        pattern
        for pattern in FORMATS
        if not np.isnan(days(distinct[:1], pattern)).any()
        and not np.isnan(days(distinct, pattern)).any()
    ]


def days(cells: Sequence[str], date_format: str) -> Array:
    """NaN for a cell that is no date of that format."""
    dates = pd.to_datetime(pd.Series(cells), format=date_format, errors="coerce", utc=True)
    return ((dates - EPOCH) / pd.Timedelta(days=1)).to_numpy(np.float64)
