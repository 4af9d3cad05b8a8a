"""Finding rows of totals, means or deviations under a table, which would pass for samples."""

import re
from collections.abc import Sequence

import numpy as np

from bagrisk.core.arrays import Array
from bagrisk.core.errors import InputError
from bagrisk.tables.sheets import Sheet

LAST_ROWS = 8
SUMMARY = re.compile(
    r"(grand )?(totals?|sum|mean|average|avg|median|minimum|maximum|std?\.? ?dev|std)[.:]?",
    re.IGNORECASE,
)


def has_summary_label(cell: str) -> bool:
    return bool(SUMMARY.fullmatch(cell))


def summary_error(sheet: Sheet, line: int) -> InputError:
    problem = "this looks like a summary of the rows above; remove it or, if it is data, move it up"
    return sheet.error(line, problem)


def first_summary_row(labels: Sequence[Sequence[str]], values: Array) -> int | None:
    """Return the index of the first summary row among a table's last rows, or None.

    A summary row has a word such as "Total" in one of the columns of `labels`, or its `values` are
    a statistic of the rows above.
    """
    count = len(values)
    for row in range(max(count - LAST_ROWS, 1), count):
        own = [cells[row] for cells in labels if cells.count(cells[row]) == 1]
        if any(map(has_summary_label, own)) or _sums_up(values[:row], values[row], own):
            return row
    return None


def _sums_up(above: Array, row: Array, labels: list[str]) -> bool:
    """Return whether `row` is a statistic, such as the sum or the mean, of the rows `above`.

    One statistic must match in every column that varies.
    """
    usable = np.isfinite(row) & np.isfinite(above).all(axis=0)
    above, row = above[:, usable], row[usable]
    if len(above) < 4:
        return False
    spread = above.std(axis=0, ddof=1)
    varies = spread > 0
    # With fewer columns, or for a sample that is least in all, a match could be chance.
    tolerance = 0.01 if varies.sum() > 2 else 1e-6
    statistics = [above.sum(axis=0), above.mean(axis=0), spread, above.std(axis=0)]
    if {"min", "max"} & {label.casefold() for label in labels}:
        statistics += [above.min(axis=0), above.max(axis=0)]
    matches = (np.abs(row - statistic) <= tolerance * spread for statistic in statistics)
    return bool(varies.sum() > 1 and any(match[varies].all() for match in matches))
