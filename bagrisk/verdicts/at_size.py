"""A verdict at one size, from replicates alone.

Let g be simulation/theory − 1, with the standard error e, and let η be the share asked for. Then

    agree       if |g| + z·e < η/(1 + η)
    disagree    if |g| − z·e > η/2

and one of them holds once e is small enough. A theory that is too high by η has |g| = η/(1 + η).
"""

from dataclasses import dataclass

from bagrisk.verdicts.in_limit import least_shift, quantile

# A sample that has missed a long upper tail has too low a mean and too small an error. So a mean
# below the theory must also be this many times z·e below it.
CAUTION_BELOW = 3


@dataclass(frozen=True)
class Gap:
    """g as `value` and e as `error`, from so many `reps`, in a run of so many `comparisons`."""

    value: float
    error: float
    reps: int
    comparisons: int

    @property
    def uncertainty(self) -> float:
        return quantile(self.reps - 1, self.comparisons) * self.error

    def is_within(self, within: float) -> bool:
        return abs(self.value) + self.uncertainty < least_shift(within) * (1 - 1e-9)

    def tolerance(self, within: float) -> float:
        """The |g| beyond which it disagrees."""
        caution = CAUTION_BELOW * self.uncertainty if self.value < 0 else 0.0
        return max(within / 2 + self.uncertainty, caution)

    def is_settled(self, within: float) -> bool:
        return self.is_within(within) or abs(self.value) > self.tolerance(within)

    def reps_to_settle(self, within: float) -> float:
        """About how many it would take, if g stayed as it is."""
        size = abs(self.value)
        room = max(least_shift(within) - size, min(size - within / 2, size / CAUTION_BELOW))
        return self.reps * (self.uncertainty / room) ** 2
