"""The ways in which a table's rows might belong together. Spelling plays no part in them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from bagrisk.core.arrays import Array
from bagrisk.tables.cells import MISSING, numbers
from bagrisk.tables.groups import LEAST_GROUPS, Groups, groups_in_column
from bagrisk.tables.leakage import OF_FILE_ORDER, USUAL, Threshold
from bagrisk.tables.replicates import label_copies, label_replicates

LEAST_VALUES, MOST_COLUMNS, RUNS = 8, 60, 8
LARGE_CLASS = 50  # rows, on average
MOSTLY = 0.9  # of the steps between rows, for a column to count as sorted
FILE_ORDER = "order"
# Ranks. Every column repeats in identical rows, so those come before a column of numbers.
LABEL, IDENTICAL_ROWS, NUMBERS, REPLICATES, ORDER = range(5)


@dataclass(frozen=True, eq=False)
class Partition:
    """Sets of rows, which matter if their leak passes the `threshold`.

    Of two that matter about as much, the one of lower `rank` is taken. One that has `times` is an
    order, and its sets are runs of consecutive rows. One by a column of numbers has its `values`.
    """

    name: str
    groups: Groups
    rank: int
    threshold: Threshold = USUAL
    times: Array | None = None
    is_file_order: bool = False
    values: Array | None = None

    @property
    def is_by_column(self) -> bool:
        """Whether the sets are the equal cells of a column, which is the one called `name`."""
        return self.rank in (LABEL, NUMBERS)


def of_columns(
    columns: Mapping[str, Sequence[str]], measurements: Sequence[str], response: Array
) -> list[Partition]:
    """Columns of many values, which most rows share with another, and none has a quarter of.

    A label ranks before the `measurements`, which are fitted as numbers. Of very many columns,
    those whose sets differ most in the target are kept.
    """
    rows, found, numeric = len(response), dict[bytes, Partition](), set(measurements)
    # Of columns that make the same sets, the first gives the name: a label, or else whole numbers.
    for name in sorted(columns, key=lambda name: (name in numeric, "." in columns[name][0])):
        if LEAST_VALUES <= len(set(columns[name])) <= 0.75 * rows:
            groups = groups_in_column(name, columns[name])
            sizes = np.bincount(groups.labels)
            if 2 * sizes[sizes > 1].sum() >= rows >= 4 * sizes.max():
                partition = Partition(name, groups, LABEL)
                if name in numeric:
                    partition = Partition(name, groups, NUMBERS, values=numbers(columns[name]))
                found.setdefault(groups.labels.tobytes(), partition)
    ranked = sorted(
        found.values(), key=lambda partition: -_between_sets(partition.groups, response)
    )
    return ranked[:MOST_COLUMNS]


def has_few_large_classes(cells: Sequence[str]) -> bool:
    """Whether a column looks like a grade or a region, whose classes new rows will share.

    That is at most √n classes, of `LARGE_CLASS` rows on average. A column of too few classes to
    hold any out raises no such question, and does not count.
    """
    count = sum(cell.casefold() not in MISSING for cell in set(cells))
    return count >= LEAST_GROUPS and count * max(count, LARGE_CLASS) <= len(cells)


def of_like_rows(values: Array, features: Array, response: Array) -> Iterator[Partition]:
    """Identical rows, and those with replicates too.

    `values` are the columns as they were read, and `features` the same with classes spelt out.
    """
    copies = Groups.of(label_copies(values, response), "identical rows")
    # One row stands for its copies, which would otherwise count as evidence of replicates.
    firsts = np.unique(copies.labels, return_index=True)[1]
    labels = label_replicates(features[firsts], response[firsts])[copies.labels]
    scans = Groups.of(labels, "replicates of one target value")
    # A few settings, each measured many times, are a designed experiment.
    is_design = copies.count < LEAST_GROUPS and (response != response[firsts][copies.labels]).any()
    if 1 < copies.count < len(response) and not is_design:
        yield Partition("identical rows", copies, IDENTICAL_ROWS)
    if 1 < scans.count < copies.count:
        yield Partition("replicates", scans, REPLICATES)


def of_orders(dates: Mapping[str, Array], response: Array) -> Iterator[Partition]:
    """The order of each date column; or else the file's, unless that is sorted by the target."""
    if len(response) < 3 * RUNS:
        return
    dated = {name: times for name, times in dates.items() if len(np.unique(times)) >= RUNS}
    for name, times in dated.items():
        yield order_of_column(name, times)
        # A steady drift moves the mean so little for one run in eight that it can stay under 1.25.
        yield order_of_column(name, times, RUNS // 2)
    if not dated and not is_sorted(response):
        times = np.arange(float(len(response)))
        runs = runs_in(times, RUNS, "the order of the rows")
        yield Partition(FILE_ORDER, runs, ORDER, OF_FILE_ORDER, times, is_file_order=True)


def order_of_column(name: str, times: Array, runs: int = RUNS) -> Partition:
    return Partition(name, runs_in(times, runs, f"the column {name}"), ORDER, times=times)


def runs_in(times: Array, count: int, *sources: str) -> Groups:
    """So many runs of about equal length, numbered in time. Rows of one time stay together."""
    distinct, places = np.unique(times, return_inverse=True)
    count = min(count, len(distinct))
    return Groups(places * count // len(distinct), sources)


def is_sorted(values: Array) -> bool:
    """Whether nearly all its changes go one way, as they do too if it is sorted in a few parts."""
    steps = np.diff(values[~np.isnan(values)])
    return max((steps > 0).sum(), (steps < 0).sum()) >= MOSTLY * np.count_nonzero(steps)


def _between_sets(groups: Groups, response: Array) -> float:
    """The share of the target's variance between the sets, in deviations above chance."""
    rows, count = len(response), groups.count
    share = groups.means(response)[groups.labels].var() / (response.var() or 1.0)
    chance = (count - 1) / (rows - 1)
    return float((share - chance) / np.sqrt(chance * (1 - chance)))
