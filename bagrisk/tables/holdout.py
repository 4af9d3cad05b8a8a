"""What is held out together: what the user names, or else what is found to change the error."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bagrisk.core.arrays import Array, Indices
from bagrisk.core.errors import SettingError, excerpt
from bagrisk.tables import partitions
from bagrisk.tables.dataset import Dataset
from bagrisk.tables.dates import certain_days
from bagrisk.tables.groups import named_groups
from bagrisk.tables.leakage import LEAST_DEVIATIONS, Leak, RidgeProbe
from bagrisk.tables.named_table import NamedTable
from bagrisk.tables.partitions import Partition
from bagrisk.tables.roles import ColumnFlags, Roles

LEAST_ROWS, LEAST_TIMES = 8, 7
USELESS = 1.05  # a column whose removal multiplies the error by no more than this
# An order matters at the high correlation; or at the lower one, if its ratio is this large too.
HIGH_CORRELATION, SOME_CORRELATION, RATIO_WITH_SOME = 0.7, 0.5, 1.35
TIE = 0.75  # a partition whose ratio is this share of the largest matters about as much


@dataclass(frozen=True, eq=False)
class HeldOut:
    """The `partition`, and its `leak` if that was measured rather than given.

    It has a `serial_correlation` if that is why it is held out.
    """

    partition: Partition
    leak: Leak | None = None
    serial_correlation: float | None = None


@dataclass(frozen=True, eq=False)
class TableRows:
    """The `kept` rows of a table, which are fitted to its column `target`."""

    table: NamedTable
    roles: Roles
    kept: Indices
    target: int

    def cells(self, column: int) -> list[str]:
        cells = self.table.columns[column]
        return list(cells) if len(self.kept) == len(cells) else [cells[row] for row in self.kept]

    def places(self) -> dict[str, int]:
        """The place of every column but the targets, by name."""
        names = enumerate(self.table.names)
        return {name or "row": j for j, name in names if j not in self.roles.targets}


def decide_held_out(
    source: TableRows, rows: Dataset, flags: ColumnFlags
) -> tuple[HeldOut | None, int | None]:
    """What to hold out, if not single rows; and a column of numbers that proves to be a label."""
    table, roles = source.table, source.roles
    if roles.time is not None:
        return HeldOut(partitions.order_of_column(table.names[roles.time], _times(source))), None
    if roles.groups is not None:
        name = table.names[roles.groups]
        return HeldOut(
            Partition(name, named_groups(name, source.cells(roles.groups)), partitions.LABEL)
        ), None
    if flags.groups is not None or len(rows.response) < LEAST_ROWS:
        return None, None

    columns = {name: source.cells(place) for name, place in source.places().items()}
    features = rows.features()
    measurements = [table.names[column] for column in roles.numbers]
    candidates = partitions.of_columns(columns, measurements, rows.response)
    candidates += partitions.of_like_rows(rows.values, features, rows.response)
    if flags.time is None:
        dated = {
            name: times
            for name, cells in columns.items()
            if (times := certain_days(cells)) is not None
        }
        candidates += partitions.of_orders(dated, rows.response)
    if not candidates or not (
        found := what_matters(RidgeProbe(features, rows.response), candidates)
    ):
        return None, None
    if found.partition.times is None:
        found.partition.groups.checked(
            "give --groups COLUMN, or --groups none if rows are independent"
        )
    return found, _label_among_numbers(source, rows, found)


def _times(source: TableRows) -> Array:
    table, column = source.table, source.roles.time
    assert column is not None
    if table.has_words(column):
        times = table.days(column, ())[0][source.kept]
    else:
        times = table.numbers([column], (), "--time needs dates or numbers")[source.kept, 0]
    if np.isnan(times).any():
        row = source.kept[np.isnan(times).argmax()]
        raise table.error(row, column, "the time is missing; fill it in, or remove the row")
    if (count := len(np.unique(times))) < LEAST_TIMES:
        problem = f"{excerpt(table.names[column])} has {count} times, and {LEAST_TIMES} are needed"
        raise SettingError("time", f"{problem} to train, choose and test on different ones")
    return times


def _label_among_numbers(source: TableRows, rows: Dataset, found: HeldOut) -> int | None:
    """The held-out column, if it is fitted as whole numbers that do nothing for new groups."""
    roles, column = source.roles, source.table.find(found.partition.name)
    is_free = column in roles.numbers and column not in roles.kept | roles.named
    if column is None or not is_free or rows.values.shape[1] == 1 or found.leak is None:
        return None
    place = roles.numbers.index(column)
    if np.nanmax(rows.values[:, place] % 1) > 0:
        return None
    others = replace(rows, values=np.delete(rows.values, place, axis=1))
    without = RidgeProbe(others.features(), rows.response).held_out_error(found.partition.groups)
    return column if without <= USELESS * found.leak.held_out else None


def what_matters(probe: RidgeProbe, candidates: Sequence[Partition]) -> HeldOut | None:
    """The partition that changes the error most. A tie goes to a label, and an order comes last."""
    mattering = [
        (partition, leak)
        for partition in candidates
        if (leak := probe.leak_that_matters(partition.groups, partition.threshold))
    ]
    if not mattering:
        return _by_serial_correlation(probe, candidates)
    # The excess is compared, so that a slight ratio never ties with one that matters.
    most = max(leak.ratio - 1 for _, leak in mattering)
    tied = [pair for pair in mattering if pair[1].ratio - 1 >= TIE * most]
    return HeldOut(*min(tied, key=lambda pair: (pair[0].rank, -pair[1].ratio)))


def _by_serial_correlation(probe: RidgeProbe, candidates: Sequence[Partition]) -> HeldOut | None:
    """An order in which each row's residual is much like the last.

    Two unrelated random walks often fit each other in every run, and fail only on what follows.
    If the likeness ends where some groups do, it is those that are held out.
    """
    for order in candidates:
        if order.times is None:
            continue
        times, correlation = order.times, probe.serial_correlation(order.times)
        if correlation < max(SOME_CORRELATION, LEAST_DEVIATIONS / probe.n**0.5):
            continue
        if correlation < HIGH_CORRELATION and probe.leak(order.groups).ratio < RATIO_WITH_SOME:
            continue
        sets = [
            partition
            for partition in candidates
            if partition.times is None and _are_runs(partition, times)
        ]
        ending = [s for s in sets if probe.serial_correlation(times, s.groups) < correlation / 2]
        found = min(ending, key=lambda partition: partition.rank, default=order)
        return HeldOut(found, probe.leak(found.groups), correlation)
    return None


def _are_runs(partition: Partition, times: Array) -> bool:
    labels = partition.groups.labels[np.argsort(times, kind="stable")]
    return bool(np.count_nonzero(np.diff(labels)) < partition.groups.count)
