"""Deciding which rows of a table are held out together when a fit is validated.

The user may name groups of rows, or an order in time. Otherwise trial fits look for groups or an
order that raise the validation error when they are held out.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bagrisk.core.arrays import Array, Indices
from bagrisk.core.errors import SettingError, excerpt
from bagrisk.tables import partitions
from bagrisk.tables.dataset import Dataset
from bagrisk.tables.dates import certain_days
from bagrisk.tables.groups import groups_in_column, named_groups
from bagrisk.tables.leakage import LEAST_DEVIATIONS, RidgeProbe
from bagrisk.tables.named_table import NamedTable
from bagrisk.tables.partitions import Partition
from bagrisk.tables.roles import ColumnFlags, Roles
from bagrisk.tables.trials import HeldOut, Trial, comes_in_runs

LEAST_ROWS, LEAST_TIMES = 8, 7
USELESS = 1.05  # a column whose removal multiplies the error by no more than this


@dataclass(frozen=True, eq=False)
class KnownClasses:
    """The columns of a few large classes, such as regions, that are not held out as groups.

    A reported error therefore holds only for new rows of the same classes. `if_new` is the column
    whose classes would raise the error most if they were new, where that rise matters.
    """

    columns: list[str]
    if_new: HeldOut | None = None


@dataclass(frozen=True, eq=False)
class Decision:
    """The decision about how a table's rows are held out in validation.

    Attributes
    ----------
    held_out : the groups or the order in time that is held out, or None for single rows.
    known_classes : the columns whose classes new rows are assumed to share.
    unfitted : a numeric column that proves to be only the groups' label, and so is not fitted.
    """

    held_out: HeldOut | None = None
    known_classes: KnownClasses | None = None
    unfitted: int | None = None


@dataclass(frozen=True, eq=False)
class TableRows:
    """A table with its columns' `roles`, and the indices `kept` of the rows that are fitted."""

    table: NamedTable
    roles: Roles
    kept: Indices

    def cells(self, column: int) -> list[str]:
        cells = self.table.columns[column]
        return list(cells) if len(self.kept) == len(cells) else [cells[row] for row in self.kept]

    def places(self) -> dict[str, int]:
        """Return a map from each column's name to its index, for all columns but the targets.

        A column with no name is listed as "row".
        """
        names = enumerate(self.table.names)
        return {name or "row": j for j, name in names if j not in self.roles.targets}


def decide_held_out(
    source: TableRows, rows: Dataset, flags: ColumnFlags, trials: Sequence[Trial]
) -> Decision:
    """Decide which rows validation holds out together: single rows, groups, or later rows in time.

    A column of groups or times that the user named in `flags` decides. Otherwise each of `trials`
    is called in turn. It makes a quick fit, and looks for groups or periods whose holding out
    changes the error. The first to find some decides.
    """
    table, roles = source.table, source.roles
    if roles.time is not None:
        return Decision(
            HeldOut(partitions.order_of_column(table.names[roles.time], _times(source)))
        )
    if roles.groups is not None:
        name = table.names[roles.groups]
        groups = named_groups(name, source.cells(roles.groups))
        return Decision(HeldOut(Partition(name, groups, partitions.LABEL)))
    if flags.groups is not None or len(rows.response) < LEAST_ROWS:
        return Decision()

    features = rows.features()
    candidates, classes = _candidates(source, rows, features, with_orders=flags.time is None)
    if not candidates and not classes:
        return Decision()
    probe = RidgeProbe(features, rows.response)

    def what_matters(among: Sequence[Partition]) -> HeldOut | None:
        return next(filter(None, (trial(probe, among) for trial in trials)), None)

    sortings = [one for one in candidates if _follows_classes(probe, one, classes)]
    found = what_matters([one for one in candidates if one not in sortings])
    if found and (times := found.partition.times) is not None:
        # Later rows belong to new classes of a column such as the year.
        classes = [one for one in classes if not comes_in_runs(one, times)]
    # A sorting is never held out, but its serial correlation can show that the classes matter.
    if_new = what_matters(classes) or (what_matters(classes + sortings) if sortings else None)
    known = _known_classes(
        source, classes, if_new if if_new and if_new.partition in classes else None
    )
    if found is None:
        return Decision(known_classes=known)
    if found.partition.times is None:
        found.partition.groups.checked(
            "give --groups COLUMN, or --groups none if rows are independent"
        )
    return Decision(found, known, _label_among_numbers(source, rows, probe, found.partition))


def _candidates(
    source: TableRows, rows: Dataset, features: Array, *, with_orders: bool
) -> tuple[list[Partition], list[Partition]]:
    """Return two lists of ways to divide the rows into sets: those to try holding out, and others.

    The second list has a division for each column of a few large classes, such as regions, which
    new rows are assumed to share. `with_orders` adds orders in time to the first list.
    """
    names, roles = source.table.names, source.roles
    columns = {name: source.cells(place) for name, place in source.places().items()}
    by_columns = partitions.of_columns(columns, [names[j] for j in roles.numbers], rows.response)
    by_categories = [
        Partition(names[j], groups_in_column(names[j], columns[names[j]]), partitions.LABEL)
        for j in roles.categories
    ]
    classes = {
        partition.name: partition
        for partition in by_categories + by_columns
        if partitions.has_few_large_classes(columns[partition.name])
    }
    candidates = [partition for partition in by_columns if partition.name not in classes]
    candidates += partitions.of_like_rows(rows.values, features, rows.response)
    if with_orders:
        dated = {
            name: times
            for name, cells in columns.items()
            if (times := certain_days(cells)) is not None
        }
        candidates += partitions.of_orders(dated, rows.response)
    return candidates, list(classes.values())


def _known_classes(
    source: TableRows, classes: Sequence[Partition], if_new: HeldOut | None
) -> KnownClasses | None:
    """Return the columns, such as a region, whose classes new rows are assumed to share; or None.

    `classes` has the rows' grouping by each column that has a few large classes. Such a column is
    returned if it is fitted as a category. So is the column that `if_new` names, which is the one
    whose classes would raise the error most if new rows did not share them.
    """
    named = {source.table.names[column] for column in source.roles.categories}
    named |= {if_new.partition.name} if if_new else set()
    columns = [partition.name for partition in classes if partition.name in named]
    return KnownClasses(columns, if_new) if columns else None


def _follows_classes(probe: RidgeProbe, order: Partition, classes: Sequence[Partition]) -> bool:
    """Return True if what looks like a trend in time is only the file being sorted by a category.

    `order` is the supposed order in time, and `classes` has the rows' grouping by each category.
    The result is True if `order` is the file's row order, some category's classes come in unbroken
    runs, and the ridge fit `probe` has no serial correlation of residuals within those classes.
    """
    times = order.times
    if times is None or not order.is_file_order:
        return False
    return any(
        probe.serial_correlation(times, within=partition.groups) < LEAST_DEVIATIONS / probe.n**0.5
        for partition in classes
        if comes_in_runs(partition, times)
    )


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


def _label_among_numbers(
    source: TableRows, rows: Dataset, probe: RidgeProbe, found: Partition
) -> int | None:
    """Return the index of a numeric column that only identifies groups and should not be fitted.

    `found` is the grouping of rows that validation holds out. If it comes from a feature of whole
    numbers, such as a patient number, the ridge fit `probe` is repeated without that feature. The
    result is the feature's column if it hardly lowers the error on new groups and the user did not
    ask to fit it, and otherwise None.
    """
    roles = source.roles
    column = source.table.find(found.name) if found.is_by_column else None
    is_free = column in roles.numbers and column not in roles.kept | roles.named
    if column is None or not is_free or rows.values.shape[1] == 1:
        return None
    place = roles.numbers.index(column)
    if np.nanmax(rows.values[:, place] % 1) > 0:
        return None
    others = replace(rows, values=np.delete(rows.values, place, axis=1))
    without = RidgeProbe(others.features(), rows.response).held_out_error(found.groups)
    return column if without <= USELESS * probe.held_out_error(found.groups) else None
