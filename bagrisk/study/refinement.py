"""Simulating in rounds until one metric of one case is known well enough.

Every choice follows from the replicates and from counts of operations, so the result is the same
on any number of workers.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Generator, Sequence
from dataclasses import replace
from typing import Any

from bagrisk.core.arrays import Array
from bagrisk.core.reasons import Cause, Reason
from bagrisk.execution.runner import Runner
from bagrisk.metrics import traits_of
from bagrisk.montecarlo.cost import OPERATIONS_PER_SECOND, operations
from bagrisk.montecarlo.probe import measured_operations
from bagrisk.montecarlo.trial import FEW_MEMBERS, Trial, draws_for
from bagrisk.study.case import Case
from bagrisk.study.means import rare_outliers, reps_for_events
from bagrisk.study.measuring import Request, merged
from bagrisk.verdicts.first_look import rounded_up
from bagrisk.verdicts.judgement import Judgement

MOST_REPS = 2_000_000  # in one request, whatever the budget
# A seed is at most 1e15, so these streams are no case's own: a first look is never reused.
PILOT_SEEDS, MAIN_SEEDS = 2 * 10**15, 4 * 10**15
USUAL_SCATTER = 0.5  # of one replicate, times 1/√n, for a forecast before any is run
MOST_DOUBTFUL_REPS = 1024  # a mean that is still no estimate after these is given up
BUDGET = 600.0  # seconds of one core, for each verdict

Values = dict[Trial, Array]
Rounds = Generator[Request, Values, None]


class Budget:
    """A limit on CPU time, in `seconds`, and the replicates that have been asked for."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self._spent: Request = {}

    def spend(self, request: Request) -> None:
        self._spent = merged([self._spent, request])

    def allows(self, request: Request) -> bool:
        return self.seconds_with(request) <= self.seconds

    def seconds_with(self, request: Request) -> float:
        """Return the seconds that the `request` and all those already spent would take."""
        total, correction = 0.0, 1.0
        reps = merged([self._spent, request])
        for trial in sorted(reps, key=lambda trial: trial.scenario.population.n):
            rough = operations([trial])
            if total <= self.seconds:  # beyond that, even a probe would be waste
                correction = measured_operations(trial) / rough
            total += reps[trial] * rough * correction / OPERATIONS_PER_SECOND
        if sum(request.values()) > MOST_REPS:
            return max(math.nextafter(self.seconds, math.inf), total)
        return total

    def advice(self, request: Request, factor: float = 1.0) -> Reason:
        """Return the advice to raise the budget, so that it pays for `factor` times a request."""
        return Cause.NEEDS_BUDGET(rounded_up(max(1.3 * factor * self.seconds_with(request), 1.0)))


class Refinement(ABC):
    """Rounds that resolve a relative error of `within`, in at most `budget` seconds of one core.

    If it `judges`, the metric is taken relative to the theory, in a run of so many `comparisons`.
    `shortfall` says why the result is not good enough, if it is not.
    """

    def __init__(
        self,
        case: Case,
        metric: str,
        within: float,
        budget: float,
        *,
        judges: bool,
        comparisons: int = 1,
    ) -> None:
        self.case = case.sharpened(metric, within / 20) if judges else case
        self.metric, self.within, self.budget = metric, within, Budget(budget)
        self.judges, self.comparisons = judges, comparisons
        self.shortfall: Reason | None = None

    @abstractmethod
    def guess(self) -> Request:
        """What it is likely to ask for, before anything is known of the scatter."""

    @abstractmethod
    def rounds(self) -> Rounds:
        """Ask for replicates, and be sent their values."""

    @abstractmethod
    def judgement(self, first: Judgement, *, has_first_look: bool) -> Judgement:
        """Return the `first` judgement with what the rounds found, and their verdict if any."""

    @abstractmethod
    def columns(self) -> dict[str, Any]:
        """Return what the rounds add to the case's row in the simulation's table."""

    def _trial(self, case: Case, seeds: int = MAIN_SEEDS) -> Trial:
        """The case's trial, made for its mean alone: with many responses, and few members."""
        trial = case.simulation.trial
        further = tuple(metric for metric in trial.further if str(metric) == self.metric)
        trial = replace(trial, seed=seeds + trial.seed, further=further)
        if self._few_members_will_do() and trial.members > FEW_MEMBERS:
            trial = replace(trial, most_members=FEW_MEMBERS)
        return replace(trial, draws=draws_for(trial.scenario, many_for=trial.members))

    def _few_members_will_do(self) -> bool:
        # On Gaussian rows most metrics are functions of means over pairs, whose bias falls as 1/n.
        traits = traits_of(self.metric)
        vanishes = self.case.at == "limit" and self.case.population.law.has_normal_rows
        return traits.by_pairs or (vanishes and not traits.needs_all_members)

    def _least_reps(self, case: Case) -> int:
        """0, unless outliers that matter are so rare that a few replicates would show none.

        Then it is enough to draw so many that their share of the noise is known to `within`/7.
        """
        share, chance = rare_outliers(case, self.metric)
        each = chance * case.population.n * self._trial(case).draws
        if share < self.within / 4 or each >= 1:
            return 0
        # The square of a normal outlier has a root mean square of √3 times its mean.
        return math.ceil(max(30, 3 * (7 * share / self.within) ** 2) / each)

    def _is_worth_more_reps(self, doubt: Reason, case: Case, reps: int) -> bool:
        """Whether more replicates are worth trying, against that reason to doubt these."""
        if doubt.cause is Cause.RARE_EVENT:
            return reps_for_events(case, self.metric) <= MOST_DOUBTFUL_REPS
        is_by_chance = doubt in (Cause.DOMINATED(self.metric), Cause.NEGATIVE_MEAN(self.metric))
        return is_by_chance and reps < MOST_DOUBTFUL_REPS

    def _theory_error(self, case: Case) -> float:
        """Return the standard error of the claim, as a share of its scale."""
        return case.claim.error(self.metric) / case.scale_of(self.metric) if self.judges else 0.0


def refine_all(refinements: Sequence[Refinement], runner: Runner) -> None:
    """All go on together, a round at a time, so that they share the workers and the replicates."""
    generators = {refinement.rounds(): refinement for refinement in refinements}
    requests = {rounds: request for rounds in generators if (request := next(rounds, None))}
    values: Values = {}
    number = 0
    while requests:
        number += 1
        stage = (
            f"Round {number}, for the {len(requests)} of {len(refinements)} results not yet settled"
        )
        values |= runner.replicates(merged(list(requests.values())), values, stage)
        for rounds in list(requests):
            if failure := next(filter(None, map(runner.failures.reason, requests[rounds])), None):
                generators[rounds].shortfall = failure
                del requests[rounds]
                continue
            try:
                requests[rounds] = rounds.send(values)
            except StopIteration:
                del requests[rounds]
