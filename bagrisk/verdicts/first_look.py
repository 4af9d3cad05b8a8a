"""The first look: a quick comparison at one size, with an allowance for the term of order 1/n.

    tolerance = z · (standard error) + allowance · scale + floor

Here z is a quantile of Student's t, and the floor allows for floating-point error. The allowance
is an empirical bound, so a case that exceeds the tolerance does not yet disagree. `in_limit.py`
and `at_size.py` have the rules that can give that verdict.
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
    """A quick comparison of the replicates at one size with a limit, allowing for finite n.

    Attributes
    ----------
    values : the metric in each replicate.
    expected : the limit that the theory claims.
    scale : the magnitude against which a gap is judged, which is usually that of the limit.
    allowance : how far the mean at this n may lie from the limit, as a share of `scale`.
    floor : the magnitude below which a difference is only floating-point error.
    comparisons : the number of verdicts in the run, which share one chance of a false alarm.
    expected_se : the limit's own standard error, if it is a mean of random terms.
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
        """The part of the tolerance that allows for finite n, in the metric's own units."""
        if self.allowance == math.inf:
            return math.inf
        is_zero_here_too = max(abs(self.expected), np.abs(self.values).max()) <= self.floor
        return 0.0 if is_zero_here_too else self.allowance * self.scale

    @property
    def tolerance(self) -> float:
        """How far the mean may lie from the limit, by Monte Carlo error, finite n and rounding."""
        return self._sampling_error(len(self.values)) + self.finite_size + self.floor

    @property
    def differs(self) -> bool:
        return abs(self.values.mean() - self.expected) > self.tolerance

    @property
    def is_sharp(self) -> bool:
        """Whether the gap allowed between mean and limit is narrow enough to give `agree`.

        The gap allowed may be about a quarter of the metric's scale. More could hide a real error.
        """
        return self.tolerance <= self._room

    @property
    def needs_more_rows(self) -> bool:
        """Whether a larger n, and not more replicates, is the way to sharpen this first look.

        The gap that is tolerated between simulation and limit allows for finite n and for Monte
        Carlo error. True means that the allowance for finite n takes up most of the room.
        """
        return self.allowance > LARGEST_TOLERANCE or self.finite_size > 0.6 * self._room

    def growth_needed(self) -> float:
        """Return the factor by which n must grow before a first look can give a verdict.

        The allowance for finite n shrinks as 1/n. At the larger n it is half of the widest
        tolerance that can give `agree`, which leaves the other half for Monte Carlo error.
        """
        return 2 * self.allowance / LARGEST_TOLERANCE

    def reps_needed(self, growth: float = 1.0) -> int | None:
        """Return how many replicates a first look needs for a verdict, at `growth` times this n.

        A margin of a fifth is kept, because the replicates' standard deviation is itself an
        estimate. Return None if no feasible number would do.
        """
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
    """Return `count` rounded up to a whole number with at most two significant digits."""
    unit = 10 ** max(0, math.floor(math.log10(count)) - 1)
    return math.ceil(count / unit) * unit
