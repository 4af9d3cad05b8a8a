"""The quick rule: one size, with an allowance for the term of order 1/n.

    tolerance = z · (standard error) + allowance · scale + floor

The allowance is an empirical bound, so a case that exceeds the tolerance does not yet disagree.
`in_limit.py` and `at_size.py` have the rules that can say so.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from bagrisk.core.arrays import Array

LEVEL = 1e-3  # the chance that Monte Carlo error alone fails a case, in a whole run
LARGEST_TOLERANCE = 0.25  # as a share of the scale; a wider one could hide too much to agree


@dataclass(frozen=True, eq=False)
class FirstLook:
    """Replicates' `values` against a limit that is `expected`, in a run of so many `comparisons`.

    The `allowance` is a share of the `scale`, and the `floor` is for rounding. A limit that is
    itself a mean of random terms has an `expected_se`.
    """

    values: Array
    expected: float
    scale: float
    allowance: float
    floor: float
    comparisons: int
    expected_se: float = 0.0

    @property
    def finite_size(self) -> float:
        if self.allowance == math.inf:
            return math.inf
        is_zero_here_too = max(abs(self.expected), np.abs(self.values).max()) <= self.floor
        return 0.0 if is_zero_here_too else self.allowance * self.scale

    @property
    def tolerance(self) -> float:
        return self._sampling_error(len(self.values)) + self.finite_size + self.floor

    @property
    def differs(self) -> bool:
        return abs(self.values.mean() - self.expected) > self.tolerance

    @property
    def is_sharp(self) -> bool:
        """Whether the tolerance is narrow enough for agreement to mean something."""
        return self.tolerance <= self._room

    @property
    def needs_more_rows(self) -> bool:
        """Whether the allowance, more than the Monte Carlo error, is what makes it too wide."""
        return self.allowance > LARGEST_TOLERANCE or self.finite_size > 0.6 * self._room

    def growth_needed(self) -> float:
        """The factor on n that leaves half of the room for Monte Carlo error."""
        return 2 * self.allowance / LARGEST_TOLERANCE

    def reps_needed(self, growth: float = 1.0) -> int | None:
        """At that factor on n. A fifth is spared, because the scatter is itself an estimate."""
        room = 0.8 * math.sqrt(growth) * (self._room - self.finite_size / growth)
        counts = map(rounded_up, len(self.values) * 1.1 ** np.arange(170))
        return next((reps for reps in counts if self._sampling_error(reps) < room), None)

    @property
    def _room(self) -> float:
        return LARGEST_TOLERANCE * self.scale + self.floor

    def _sampling_error(self, reps: int) -> float:
        if len(self.values) == 1:
            return math.inf
        quantile = -float(stdtrit(reps - 1, LEVEL / self.comparisons / 2))
        return quantile * math.hypot(self.values.std(ddof=1) / math.sqrt(reps), self.expected_se)


def rounded_up(count: float) -> int:
    """To two digits."""
    unit = 10 ** max(0, math.floor(math.log10(count)) - 1)
    return math.ceil(count / unit) * unit
