"""Reading a column of dates as days since 1970, in a format that is found from its cells."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from bagrisk.core.arrays import Array
from bagrisk.tables.cells import MISSING, is_number

ISO = "ISO8601"  # 2021-01-04, with or without a time, as a workbook's dates are written too
_IN_NUMBERS = ("%d.%m.", "%d/%m/", "%m/%d/", "%d-%m-", "%m-%d-")
_WITH_NAME = ("%d-{}-", "%d {} ", "%d/{}/", "%d{}", "{} %d, ", "{} %d ", "{}-%d-")
_NAMES = ("%b", "%B")
_BEFORE_YEAR = (*_IN_NUMBERS, *(start.format(name) for start in _WITH_NAME for name in _NAMES))
_SHORT_YEAR_FIRST = ("%y.%m.%d", "%y/%m/%d", "%y-%m-%d")
_DAYS = (*(start + year for year in ("%Y", "%y") for start in _BEFORE_YEAR), *_SHORT_YEAR_FIRST)
_MONTHS = ("%m/%Y", *(f"{name}{mark}%Y" for name in _NAMES for mark in " -"))
_TIMES_24 = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f")
_TIMES_12 = (" %I:%M %p", " %I:%M:%S %p", " %I:%M%p", " %I:%M:%S%p")
FORMATS = (
    ISO,
    *(day + time for time in _TIMES_24 + _TIMES_12 for day in _DAYS),
    *(day + time for time in _TIMES_12 for day in ("%Y-%m-%d", "%Y/%m/%d")),
    *_MONTHS,
)
EPOCH = pd.Timestamp("1970-01-01", tz="UTC")
# The years 50 to 68 are parsed as 2050 to 2068, though they may well be those before 1969.
FIRST_DOUBTFUL_DAY = (pd.Timestamp("2050-01-01", tz="UTC") - EPOCH).days
WIDER_GAP = 3  # a reading has scattered the dates if its longest gap is this many times another's


def date_formats(cells: Sequence[str]) -> list[str]:
    """Return the formats that read every cell that is not missing as a valid date."""
    first = next((cell for cell in cells if cell.casefold() not in MISSING), "")
    if len(first) < len("1/1/21") or not re.search(r"\d\d", first) or is_number(first):
        return []
    formats = [
        pattern
        for pattern in FORMATS
        if (pattern == ISO or _punctuation(pattern) == _punctuation(first))
        and not np.isnan(days([first], pattern)).any()
    ]
    distinct = _distinct(cells) if formats else []
    return [pattern for pattern in formats if not np.isnan(days(distinct, pattern)).any()]


def days(cells: Sequence[str], date_format: str) -> Array:
    """Return each cell's date as days since 1970, or NaN if it does not match `date_format`."""
    dates = pd.to_datetime(pd.Series(cells), format=date_format, errors="coerce", utc=True)
    return ((dates - EPOCH) / pd.Timedelta(days=1)).to_numpy(np.float64)


def likely_formats(cells: Sequence[str], formats: Sequence[str]) -> list[str]:
    """Return the valid `formats` of a column, less those that the column itself rules out.

    Nearly every date such as 13/04/21 is also valid with the year first, as 21 April 2013. That
    reading is dropped if it scatters dates that are close together, or disorders sorted ones.
    """
    distinct = _distinct(cells)
    year_first = [pattern for pattern in formats if pattern.startswith(_SHORT_YEAR_FIRST)]
    usual = [pattern for pattern in formats if pattern not in year_first]
    return usual + [
        rival
        for rival in year_first
        if not any(_is_tidier(days(distinct, one), days(distinct, rival)) for one in usual)
    ]


def doubt_about_dates(cells: Sequence[str], formats: Sequence[str]) -> str:
    """Return the reason why a column's dates are ambiguous, or "" if they are certain.

    `formats` are the formats that can read the cells, as `likely_formats` returns them.
    """
    orders = {"".join(re.findall("%([dmy])", each.lower().replace("%b", "%m"))) for each in formats}
    if len({order.startswith("y") for order in orders}) > 1:
        return "the year could come first or last"
    if len(orders) > 1:
        return "the day and the month could be either way round"
    if "%y" in formats[0] and days(_distinct(cells), formats[0]).max() >= FIRST_DOUBTFUL_DAY:
        return "a year from 50 to 68 could be of either century"
    return ""


def certain_days(cells: Sequence[str]) -> Array | None:
    """Return a column as days, if every cell is a date that can be read in just one way."""
    if not (formats := date_formats(cells)):
        return None
    formats = likely_formats(cells, formats)
    if doubt_about_dates(cells, formats):
        return None
    times = days(cells, formats[0])
    return None if np.isnan(times).any() else times


def _distinct(cells: Sequence[str]) -> list[str]:
    return [cell for cell in dict.fromkeys(cells) if cell.casefold() not in MISSING]


def _punctuation(text: str) -> str:
    """Return the punctuation of a date or of a date format.

    A format with other punctuation than a date's can be ruled out without parsing the date.
    """
    return re.sub(r"[%\w\s]", "", text)


def _is_tidier(times: Array, rival: Array) -> bool:
    """Return whether `times` is a clearly more orderly reading of a column's dates than `rival`.

    If just one reading is sorted, that one is the more orderly. Otherwise `times` wins only if its
    longest gap between dates is much shorter than the rival's.
    """
    if _is_monotone(times) != _is_monotone(rival):
        return _is_monotone(times)
    gap, rival_gap = (np.diff(np.sort(each)).max(initial=0) for each in (times, rival))
    return bool(WIDER_GAP * gap < rival_gap)


def _is_monotone(times: Array) -> bool:
    steps = np.diff(times)
    return bool((steps >= 0).all() or (steps <= 0).all())
