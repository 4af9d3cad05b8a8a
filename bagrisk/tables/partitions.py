"""Proposing ways to divide a table's rows into sets that validation might hold out together.

The sets come from a column's values, from identical rows and repeated measurements, or from an
order in time. They are found from the cells alone, and never from how a column's name is spelt.
"""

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
    """One way to divide a table's rows into sets, which might have to be held out together.

    Attributes
    ----------
    name : the column, or the other cause, that makes the sets.
    groups : the set of each row.
    rank : of two partitions that change the error about as much, the lower rank is taken.
    threshold : how large the partition's leak must be to matter.
    times : each row's time, if the partition is an order. Its sets are then consecutive runs.
    is_file_order : whether that order is just the order of the rows in the file.
    values : each row's value, if the sets come from a column of numbers.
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
        """Whether each set is the rows with equal cells in the column called `name`."""
        return self.rank in (LABEL, NUMBERS)


def of_columns(
    columns: Mapping[str, Sequence[str]], measurements: Sequence[str], response: Array
) -> list[Partition]:
    """Find the columns that could identify groups of rows, and return the grouping that each gives.

    Such a column has many values, at least half the rows share their value with another row, and no
    value has over a quarter of the rows. `measurements` names the columns that are fitted as
    numbers, whose groupings are marked as less preferred. Of very many columns, those whose groups
    differ most in the target are kept.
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
    """Return whether a column looks like a grade or a region, whose classes new rows will share.

    Such a column of n rows has at most √n classes, with at least `LARGE_CLASS` rows each on
    average. A column with too few classes to hold any out does not count.
    """
    count = sum(cell.casefold() not in MISSING for cell in set(cells))
    return count >= LEAST_GROUPS and count * max(count, LARGE_CLASS) <= len(cells)


def of_like_rows(values: Array, features: Array, response: Array) -> Iterator[Partition]:
    """Yield the partitions into identical rows and into replicates, where the table has any.

    Replicates are repeated measurements of one sample, and their sets include the identical rows.
    `values` are the columns as they were read, and `features` has their categories one-hot encoded.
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
    """Yield ways to cut a table's rows into consecutive periods of time, for validation to try.

    `dates` has the rows' times in each column of dates. If no column has enough distinct dates, the
    file's row order stands for time, unless the file is sorted by the target.
    """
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
    """Return the rows divided into `count` consecutive runs, numbered in the order of `times`.

    Each run has about as many distinct times, so rows of one time stay together. There are fewer
    runs if there are fewer times than `count`.
    """
    distinct, places = np.unique(times, return_inverse=True)
    count = min(count, len(distinct))
    return Groups(places * count // len(distinct), sources)


def is_sorted(values: Array) -> bool:
    """Return whether nearly all the changes between neighbouring `values` go in one direction.

    That also holds for values that are sorted within each of a few parts.
    """
    steps = np.diff(values[~np.isnan(values)])
    return max((steps > 0).sum(), (steps < 0).sum()) >= MOSTLY * np.count_nonzero(steps)


def _between_sets(groups: Groups, response: Array) -> float:
    """Return a score of how far the groups' mean responses differ by more than chance.

    It is the share of the response's variance that lies between the groups, less the share p that
    chance gives, over √(p(1 − p)).
    """
    rows, count = len(response), groups.count
    share = groups.means(response)[groups.labels].var() / (response.var() or 1.0)
    chance = (count - 1) / (rows - 1)
    return float((share - chance) / np.sqrt(chance * (1 - chance)))
