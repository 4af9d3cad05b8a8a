"""`at: size`: doubling the replicates of the case as it is, until its mean is sharp enough."""

import math

from bagrisk.core.arrays import Array
from bagrisk.execution import machine
from bagrisk.execution.runner import bytes_per_worker
from bagrisk.study.means import (
    NOT_LINEAR,
    RARE_OUTLIERS,
    Estimate,
    estimate_of,
    why_events_are_too_rare,
)
from bagrisk.study.measuring import Request, by_metric
from bagrisk.study.refinement import USUAL_SCATTER, Refinement, Rounds
from bagrisk.verdicts.at_size import Gap
from bagrisk.verdicts.summary import mean_and_error

FIRST_REPS = 32


class Doubling(Refinement):
    """A refinement at one size. It leaves the `gap` to the theory, and all that was `measured`."""

    gap: Gap | None = None
    measured: dict[str, Array] | None = None

    def guess(self) -> Request:
        scatter = USUAL_SCATTER / math.sqrt(self.case.population.n)
        reps = max(FIRST_REPS, round((10 * scatter / self.within) ** 2))
        request = {self._trial(self.case): reps}
        return request if self.budget.allows(request) else {}

    def rounds(self) -> Rounds:
        case, trial = self.case, self._trial(self.case)
        reps = max(FIRST_REPS, self._least_reps(case))
        if bytes_per_worker([trial]) > machine.memory_bytes():
            self.shortfall = f"n = {case.population.n:,} is too large for this machine"
            return
        doubt = RARE_OUTLIERS if reps > FIRST_REPS else ""
        needed = float(reps)  # for the advice, if the budget ends first
        while self.budget.allows({trial: reps}):
            self.budget.spend({trial: reps})
            values = yield {trial: reps}
            self.measured = by_metric(trial, values[trial][:reps])
            doubt = self._doubt(self.measured)
            self.gap = None if doubt else self._gap(self.measured[self.metric])
            if doubt and not self._is_worth_more_reps(doubt, case, reps):
                self.shortfall = doubt
                return
            if self.gap is not None and self.gap.is_settled(self.within):
                return
            reps *= 2
            needed = max(reps, 2 * self.gap.reps_to_settle(self.within) if self.gap else 0)
        advice = self.budget.advice({trial: math.ceil(needed)})
        self.shortfall = f"{doubt}; {advice}" if doubt else advice

    def estimate(self, measured: dict[str, Array]) -> Estimate:
        draws = self._trial(self.case).draws
        return estimate_of(self.case, self.metric, measured, draws, self.within)

    def _doubt(self, measured: dict[str, Array]) -> str:
        """Why these replicates give no mean to go by; or nothing."""
        if self.metric not in measured:
            return NOT_LINEAR.format(self.metric)
        if (reason := self.estimate(measured).reason) or not self.judges:
            return reason
        return why_events_are_too_rare(self.case, self.metric, measured[self.metric])

    def _gap(self, values: Array) -> Gap:
        """Without a theory, the mean stands in its place."""
        mean, error = mean_and_error(values)
        case, metric = self.case, self.metric
        if self.judges:
            expected, scale = case.claimed_at_size[metric], case.scale_of(metric)
        else:
            expected, scale = mean, max(abs(mean), case.rounding / self.within**2) or 1.0
        error = math.hypot(error / scale, self._theory_error(case))
        return Gap((mean - expected) / scale, error, len(values), self.comparisons)
