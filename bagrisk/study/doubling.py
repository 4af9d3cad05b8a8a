"""Doubling a case's replicates until a metric's mean is precise, for a spec's `at: size`."""

import math
from dataclasses import replace
from typing import Any

from bagrisk.core.arrays import Array
from bagrisk.core.reasons import Cause, Reason, joined
from bagrisk.execution import machine
from bagrisk.execution.runner import bytes_per_worker
from bagrisk.study.means import Estimate, estimate_of, why_events_are_too_rare
from bagrisk.study.measuring import Request, by_metric
from bagrisk.study.refinement import USUAL_SCATTER, Refinement, Rounds
from bagrisk.verdicts.at_size import Gap
from bagrisk.verdicts.judgement import AGREE, DISAGREE, Judgement
from bagrisk.verdicts.summary import mean_and_error

FIRST_REPS = 32


class Doubling(Refinement):
    """A simulation in rounds, each of which doubles the replicates at the case's own size.

    It stops once one metric's mean is precise enough, or the budget of CPU time ends.

    Attributes
    ----------
    gap : the relative gap between the latest mean and the theory; None without a reliable mean.
    measured : each metric's value in every replicate so far; None before the first round.
    """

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
            self.shortfall = Cause.TOO_LARGE(case.population.n)
            return
        doubt = Cause.RARE_OUTLIERS() if reps > FIRST_REPS else None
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
        self.shortfall = joined(doubt, self.budget.advice({trial: math.ceil(needed)}))

    def judgement(self, first: Judgement, *, has_first_look: bool) -> Judgement:
        gap, within = self.gap, self.within
        if gap is None or self.measured is None:
            return first
        estimate, scale = self._estimate(self.measured), self.case.scale_of(self.metric)
        found = replace(first, simulation=estimate.mean, se=estimate.error)
        if gap.is_within(within):
            return replace(found, tolerance=within * scale, verdict=AGREE, reason=None)
        found = replace(found, tolerance=gap.tolerance(within) * scale)
        if not gap.is_settled(within):
            return found
        reason = Cause.DIFFERS_AT_SIZE(self.case.population.n, found.simulation, found.theory)
        return replace(found, verdict=DISAGREE, reason=reason)

    def columns(self) -> dict[str, Any]:
        """Return the metric's mean, standard error and number of replicates, by column name."""
        if not self.measured:
            return {}
        estimate, metric = self._estimate(self.measured), self.metric
        reps = len(next(iter(self.measured.values())))
        return {metric: estimate.mean, f"{metric}_se": estimate.error, f"{metric}_reps": reps}

    def _estimate(self, measured: dict[str, Array]) -> Estimate:
        draws = self._trial(self.case).draws
        return estimate_of(self.case, self.metric, measured, draws, self.within)

    def _doubt(self, measured: dict[str, Array]) -> Reason | None:
        """Return why the simulated mean of the metric being refined is unreliable; else None.

        `measured` has each metric's value in every replicate so far.
        """
        if self.metric not in measured:
            return Cause.NOT_LINEAR(self.metric)
        if (reason := self._estimate(measured).reason) or not self.judges:
            return reason
        return why_events_are_too_rare(self.case, self.metric, measured[self.metric])

    def _gap(self, values: Array) -> Gap:
        """Return the relative gap between the mean of `values` and the theory, with its error.

        `values` is the metric in each replicate. If only an estimate is wanted, and no verdict,
        the gap is 0, and its relative standard error alone decides when to stop.
        """
        mean, error = mean_and_error(values)
        case, metric = self.case, self.metric
        if self.judges:
            expected, scale = case.claim.at_size[metric], case.scale_of(metric)
        else:
            expected, scale = mean, max(abs(mean), case.rounding / self.within**2) or 1.0
        error = math.hypot(error / scale, self._theory_error(case))
        return Gap((mean - expected) / scale, error, len(values), self.comparisons)
