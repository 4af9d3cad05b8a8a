"""The results of forecasting a table's error with more rows, and the reasons for giving none."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from bagrisk.core.arrays import Array
from bagrisk.forecasting.curves import PlausibleCurves

LEAST_ROWS = 30
FARTHEST_MULTIPLE = 8  # of the table's rows; the method was tested no further
DEFAULT_MULTIPLES = (2, 4, 8)


class NoForecast(Enum):
    """A reason why a table gets no forecast."""

    FEW_ROWS = auto()
    FEW_DISTINCT_ROWS = auto()
    GROUPS = auto()
    TIME = auto()
    CONSTANT_TARGET = auto()
    CONSTANT_COLUMNS = auto()
    EXACT_FIT = auto()
    OTHER_TEST_ROWS = auto()
    KERNEL = auto()


@dataclass(frozen=True, eq=False)
class Ratios:
    """The forecast squared error at several numbers of rows, relative to that at the table's size.

    Attributes
    ----------
    n : the numbers of training rows.
    ratio : the error at each n, divided by the error at the table's own size.
    low, high : the ends of each ratio's 80% range.
    """

    n: Array
    ratio: Array
    low: Array
    high: Array


@dataclass(frozen=True)
class PresentError:
    """The leave-one-out squared error of tuned ridge on the table, in the target's units.

    Attributes
    ----------
    error, error_se : that error, and its standard error.
    mean_error : the same error for predicting the mean.
    has_skill : whether ridge beats the mean by more than luck would explain.
    """

    error: float
    error_se: float
    mean_error: float
    has_skill: bool


@dataclass(frozen=True, eq=False)
class ErrorForecast:
    """How the squared error of tuned ridge would fall beyond a table's own `rows`.

    Attributes
    ----------
    today : the error at the table's own size, which is far less certain than the ratios.
    curves : the learning curves that the rows leave plausible.
    has_extreme_rows : whether a few rows, far outside the others' scale, add much to the error.
    """

    rows: int
    today: PresentError
    curves: PlausibleCurves
    has_extreme_rows: bool

    @property
    def repeats(self) -> int:
        """The number of the table's rows that the forecast ignored as near-duplicates."""
        return self.rows - self.curves.rows

    @property
    def default_sizes(self) -> list[int]:
        return [multiple * self.rows for multiple in DEFAULT_MULTIPLES]

    @property
    def largest_size(self) -> int:
        return FARTHEST_MULTIPLE * self.rows

    def covers(self, n: float) -> bool:
        """Whether there is a forecast for n rows: more than the table has, up to `largest_size`."""
        return self.rows < n <= self.largest_size

    def at(self, sizes: Sequence[float] | Array) -> Ratios:
        """Return the forecast error at each number of rows in `sizes`, over the error at present.

        Each ratio comes with its 80% range. Raise ValueError unless each size is above the table's
        own and at most `largest_size`.
        """
        if not all(map(self.covers, sizes)):
            raise ValueError(f"sizes must be above {self.rows}, and at most {self.largest_size}")
        distinct_share = self.curves.rows / self.rows
        found = [self.curves.ratio_and_range(n * distinct_share) for n in sizes]
        return Ratios(np.array(sizes), *np.reshape(found, (-1, 3)).T)
