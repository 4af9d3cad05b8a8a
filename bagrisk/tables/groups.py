"""Groups of a table's rows that belong together, and so are held out together."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from bagrisk.core.arrays import Array, Indices
from bagrisk.core.errors import SettingError, excerpt
from bagrisk.tables.cells import MISSING

LEAST_GROUPS = 5


@dataclass(frozen=True, eq=False)
class Groups:
    """A division of a table's rows into groups that are held out together.

    Attributes
    ----------
    labels : each row's group, numbered from 0.
    sources : phrases for messages that say how the groups arose, such as "the column site".
    """

    labels: Indices
    sources: tuple[str, ...] = ()

    @classmethod
    def of(cls, labels: Sequence[object] | Indices, *sources: str) -> Self:
        """Return the groups of rows with equal `labels`, numbered from 0 in order of appearance."""
        return cls(pd.factorize(np.asarray(labels, object), use_na_sentinel=False)[0], sources)

    @classmethod
    def singles(cls, rows: int) -> Self:
        return cls(np.arange(rows))

    @property
    def count(self) -> int:
        return int(self.labels.max()) + 1

    def means(self, values: Array) -> Array:
        """Return each group's mean of `values`, which has one entry for each row."""
        return np.bincount(self.labels, values) / np.bincount(self.labels)

    def mean_and_error(self, values: Array) -> tuple[float, float]:
        """Return the mean of `values` over the rows, and its standard error.

        The standard error treats groups, not rows, as independent. It is NaN for a single group.
        """
        mean, count = float(values.mean()), self.count
        if count == 1:
            return mean, np.nan
        totals = np.bincount(self.labels, values - mean)
        return mean, float(np.sqrt(totals @ totals * count / (count - 1))) / len(values)

    def residuals_of_mean(self, response: Array) -> Array:
        """Return each row's `response` less the mean response of the rows outside its group."""
        centred = response - response.mean()
        totals, sizes = np.bincount(self.labels, centred), np.bincount(self.labels)
        return centred + (totals / (len(response) - sizes))[self.labels]

    def checked(self, remedy: str) -> Self:
        """Return these groups, or raise an error that ends in `remedy` if there are too few."""
        if self.count < min(LEAST_GROUPS, len(self.labels)):
            raise SettingError(
                "groups",
                f"the {len(self.labels):,} rows make only {self.count} group(s), by "
                f"{' and '.join(self.sources)}, and {LEAST_GROUPS} are needed; {remedy}",
            )
        return self


def groups_in_column(name: str, cells: Sequence[str]) -> Groups:
    """Return the groups of rows with equal cells in a column. A row with a gap stands alone."""
    labels = [row if cell.casefold() in MISSING else cell for row, cell in enumerate(cells)]
    return Groups.of(labels, f"the column {name}")


def named_groups(name: str, cells: Sequence[str]) -> Groups:
    """Return the groups that the user's `--groups` column makes, or raise a `SettingError`.

    A column is refused if most of it is empty, no value repeats, or it makes too few groups.
    """
    groups, empty = groups_in_column(name, cells), sum(c.casefold() in MISSING for c in cells)
    if 2 * empty > len(cells):
        problem = f"{empty:,} of its {len(cells):,} cells are empty; name the group in every row"
    elif groups.count == len(cells):
        problem = "no two rows have the same value; if they are independent, give --groups none"
    else:
        return groups.checked("name a column that has more, or give --groups none")
    raise SettingError("groups", f"in the column {excerpt(name)}, {problem}")
