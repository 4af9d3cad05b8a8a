"""`Dataset`, which holds a table's training rows as numbers, with their groups or times."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bagrisk.core.arrays import Array, Indices
from bagrisk.tables.encoding import Encoding
from bagrisk.tables.groups import Groups


@dataclass(frozen=True, eq=False)
class Dataset:
    """The rows that a fit is trained on, before gaps are filled in and categories are encoded.

    Attributes
    ----------
    values : the numeric columns, then each category's class codes from 0. NaN is a missing cell.
    response : the target of each row.
    groups : which rows are held out together.
    class_counts : the number of classes in each category.
    has_classes : whether the target has two classes, which are coded as 0 and 1.
    times : each row's time, if a fit is to be tested on later rows.
    """

    values: Array
    response: Array
    groups: Groups
    class_counts: Sequence[int] = ()
    has_classes: bool = False
    times: Array | None = None

    @property
    def feature_count(self) -> int:
        return self.values.shape[1] - len(self.class_counts) + sum(self.class_counts)

    @property
    def is_by_rows(self) -> bool:
        """Whether single rows are held out, because there are no groups and no order in time."""
        return self.times is None and self.groups.count == len(self.response)

    def features(self, shown: Indices | slice = slice(None)) -> Array:
        """Return the features of all rows, with gaps filled in and categories one-hot encoded.

        The medians and the classes' shares that this needs are learnt from the `shown` rows alone.
        """
        encoding = Encoding.learn(self.values[shown], self.class_counts, medians=self._has_gaps)
        return encoding.features(self.values)

    @cached_property
    def _has_gaps(self) -> bool:
        return bool(np.isnan(self.values).any())

    def independent(self) -> "Dataset":
        """Return the same rows with no groups and no order in time."""
        return replace(self, groups=Groups.singles(len(self.response)), times=None)

    def subset(self, chosen: Indices) -> "Dataset":
        return replace(
            self,
            values=self.values[chosen],
            response=self.response[chosen],
            groups=Groups.of(self.groups.labels[chosen]),
            times=None if self.times is None else self.times[chosen],
        )
