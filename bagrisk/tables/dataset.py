"""The numbers that a fit is trained on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bagrisk.core.arrays import Array, Indices
from bagrisk.tables.encoding import Encoding
from bagrisk.tables.groups import Groups


@dataclass(frozen=True, eq=False)
class Dataset:
    """`values` is as `Encoding` takes it, with `class_counts` classes.

    If it `has_classes`, the response is 0 or 1. With `times`, a fit is tested on later rows.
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
        return self.times is None and self.groups.count == len(self.response)

    def features(self, shown: Indices | slice = slice(None)) -> Array:
        """Every row's, with gaps filled in and classes spelt out by what the `shown` rows show."""
        encoding = Encoding.learn(self.values[shown], self.class_counts, medians=self._has_gaps)
        return encoding.features(self.values)

    @cached_property
    def _has_gaps(self) -> bool:
        return bool(np.isnan(self.values).any())

    def independent(self) -> "Dataset":
        return replace(self, groups=Groups.singles(len(self.response)), times=None)

    def subset(self, chosen: Indices) -> "Dataset":
        return replace(
            self,
            values=self.values[chosen],
            response=self.response[chosen],
            groups=Groups.of(self.groups.labels[chosen]),
            times=None if self.times is None else self.times[chosen],
        )
