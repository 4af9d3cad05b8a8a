"""The rule for a verdict at one size, from the replicates alone.

Let g = simulation/theory − 1 be the relative gap, e its standard error, z a quantile of Student's
t, and η the relative error to resolve (`within`). The verdict is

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
    """The relative gap between a simulated mean and the theory, at one size.

    Attributes
    ----------
    value : the gap, simulation/theory − 1.
    error : the standard error of the gap.
    reps : the number of replicates in the mean.
    comparisons : the number of verdicts in the run, which share one chance of a false alarm.
    """

    value: float
    error: float
    reps: int
    comparisons: int

    @property
    def uncertainty(self) -> float:
        """The half-width of the confidence interval for the gap."""
        return quantile(self.reps - 1, self.comparisons) * self.error

    def is_within(self, within: float) -> bool:
        """Return whether the simulation surely matches the theory to the relative error `within`.

        True gives the verdict `agree`.
        """
        return abs(self.value) + self.uncertainty < least_shift(within) * (1 - 1e-9)

    def tolerance(self, within: float) -> float:
        """Return how large |simulation/theory − 1| must be for the verdict `disagree`.

        That is half of the relative error `within`, plus the half-width of the gap's confidence
        interval. A mean below the theory must also miss by three such half-widths, because a sample
        that has missed a long upper tail looks too low.
        """
        caution = CAUTION_BELOW * self.uncertainty if self.value < 0 else 0.0
        return max(within / 2 + self.uncertainty, caution)

    def is_settled(self, within: float) -> bool:
        """Return whether the simulation is precise enough to `agree` or `disagree` with theory.

        `within` is the relative error that the verdict must resolve.
        """
        return self.is_within(within) or abs(self.value) > self.tolerance(within)

    def reps_to_settle(self, within: float) -> float:
        """Return about how many replicates in all it would take to reach `agree` or `disagree`.

        This assumes that the relative gap between simulation and theory keeps its present value.
        `within` is the relative error that the verdict must resolve.
        """
        size = abs(self.value)
        room = max(least_shift(within) - size, min(size - within / 2, size / CAUTION_BELOW))
        return self.reps * (self.uncertainty / room) ** 2
