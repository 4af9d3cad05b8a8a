"""Which rows belong together, and so are held out together."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from bagrisk.applied.replicates import label_copies, label_replicates
from bagrisk.errors import SettingError
from bagrisk.files.cells import MISSING, is_word
from bagrisk.model.arrays import Array, Indices

LEAST_GROUPS = 5


@dataclass(frozen=True, eq=False)
class Groups:
    """Each row's group, numbered from 0 in order of appearance, and in words how they arose."""

    labels: Indices
    sources: tuple[str, ...] = ()

    @classmethod
    def of(cls, labels: Sequence[object] | Indices, *sources: str) -> Self:
        numbers: dict[object, int] = {}
        labels = labels.tolist() if isinstance(labels, np.ndarray) else labels
        return cls(np.array([numbers.setdefault(one, len(numbers)) for one in labels]), sources)

    @classmethod
    def singles(cls, rows: int) -> Self:
        return cls(np.arange(rows))

    @property
    def count(self) -> int:
        return int(self.labels.max()) + 1

    def means(self, values: Array) -> Array:
        """Each group's mean of a value that every row has."""
        return np.bincount(self.labels, values) / np.bincount(self.labels)

    def mean_and_error(self, values: Array) -> tuple[float, float]:
        """The mean over the rows, and a standard error that counts groups, not rows."""
        mean, count = float(values.mean()), self.count
        if count == 1:
            return mean, np.nan
        totals = np.bincount(self.labels, values - mean)
        return mean, float(np.sqrt(totals @ totals * count / (count - 1))) / len(values)

    def joined(self, other: "Groups") -> "Groups":
        """The smallest groups that split none of either's."""
        labels = self.labels
        while True:
            before = labels
            for partition in (other, self):
                least = np.full(partition.count, len(labels))
                np.minimum.at(least, partition.labels, labels)
                labels = least[partition.labels]
            if np.array_equal(before, labels):
                merged = Groups.of(labels)
                adds = other.sources if merged.count < self.count else ()
                return Groups(merged.labels, self.sources + adds)

    def checked(self, remedy: str) -> Self:
        """These groups, if there are enough of them to hold some out."""
        if self.count < min(LEAST_GROUPS, len(self.labels)):
            raise SettingError(
                "groups",
                f"the {len(self.labels):,} rows make only {self.count} group(s), by "
                f"{' and '.join(self.sources)}, and {LEAST_GROUPS} are needed; {remedy}",
            )
        return self


def find_groups(values: Array, features: Array, response: Array, start: Groups) -> Groups:
    """Add identical rows and replicates to the groups in `start`.

    `values` are the columns as they were read, and `features` the same with classes spelt out.
    """
    copies = Groups.of(label_copies(values, response), "identical rows")
    # One row stands for its copies, which would otherwise count as evidence of replicates.
    firsts = np.unique(copies.labels, return_index=True)[1]
    labels = label_replicates(features[firsts], response[firsts])[copies.labels]
    scans = Groups.of(labels, "replicates of one target value")
    return start.joined(copies).joined(scans)


def groups_in_dropped(columns: Mapping[str, Sequence[str]], rows: int) -> Groups:
    """The groups of the one dropped column that has many small sets, as a cage or a batch does."""
    found: dict[bytes, tuple[str, Groups]] = {}
    for name, cells in columns.items():
        classes = set(cells)
        is_many = len(classes) >= 10 or len(classes) >= max(LEAST_GROUPS, rows / 30)
        if is_many and len(classes) < rows and all(map(_is_label, classes)):
            groups = groups_in_column(name, cells)
            sizes = np.bincount(groups.labels)
            # A few ties in a measurement, or one set that holds most rows, are not batches.
            if 2 * sizes[sizes > 1].sum() >= rows >= 2 * sizes.max():
                found.setdefault(groups.labels.tobytes(), (name, groups))
    if len(found) > 1:
        flags = " or ".join(f"--groups {shlex.quote(name)}" for name, _ in list(found.values())[:8])
        raise SettingError(
            "groups",
            f"{len(found)} of the columns that are left out could say which rows belong together; "
            f"give {flags}, or --groups none if the rows are independent",
        )
    return next(iter(found.values()))[1] if found else Groups.singles(rows)


def groups_in_column(name: str, cells: Sequence[str]) -> Groups:
    """A row whose cell is missing stands alone."""
    labels = [row if cell.casefold() in MISSING else cell for row, cell in enumerate(cells)]
    return Groups.of(labels, f"the column {name}")


def _is_label(cell: str) -> bool:
    return cell.removesuffix(".0").isdigit() or is_word(cell) or cell.casefold() in MISSING
