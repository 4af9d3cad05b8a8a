"""Refinements: simulating in rounds until one metric of one case is known precisely enough.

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
MOST_DOUBTFUL_REPS = 1024  # a mean still unreliable after this many is given up
BUDGET = 600.0  # seconds of one core, for each verdict

Values = dict[Trial, Array]
Rounds = Generator[Request, Values, None]


class Budget:
    """A limit on CPU time, in `seconds`, with a record of the replicates charged to it so far."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self._spent: Request = {}

    def spend(self, request: Request) -> None:
        """Charge some replicates to this budget of CPU time. No replicate is charged twice.

        `request` maps each trial (a problem to simulate) to a number of replicates.
        """
        self._spent = merged([self._spent, request])

    def allows(self, request: Request) -> bool:
        """Return whether this budget of CPU time covers some more replicates, beside those spent.

        `request` maps each trial (a problem to simulate) to a number of replicates.
        """
        return self.seconds_with(request) <= self.seconds

    def seconds_with(self, request: Request) -> float:
        """Return the estimated CPU seconds for the replicates charged so far, and some more.

        `request` maps each trial (a problem to simulate) to the number of replicates now wanted.
        """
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
        """Return a `Reason` that tells the user how large a budget of CPU seconds to ask for.

        The seconds cover `factor` times the cost of the replicates that were already charged and
        of those in `request`, which maps each trial to a number of replicates.
        """
        return Cause.NEEDS_BUDGET(rounded_up(max(1.3 * factor * self.seconds_with(request), 1.0)))


class Refinement(ABC):
    """The base class for simulating one metric of one case in rounds, until it is precise enough.

    Parameters
    ----------
    case, metric : the case to simulate, and the name of the metric to estimate.
    within : the relative error to resolve.
    budget : the most CPU time to use, in seconds.
    judges : whether to give a verdict. The metric is then taken relative to the theory.
    comparisons : the number of verdicts in the run, which share one chance of a false alarm.

    Attributes
    ----------
    shortfall : the reason why the result is not precise enough; None if it is.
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
        """Return about how many replicates of each trial this refinement will need.

        The guess is made before any simulation, to forecast the run's cost.
        """

    @abstractmethod
    def rounds(self) -> Rounds:
        """Run the refinement as a generator, which yields requests for replicates.

        After each request, the caller sends back the values of those replicates.
        """

    @abstractmethod
    def judgement(self, first: Judgement, *, has_first_look: bool) -> Judgement:
        """Return the metric's verdict and its evidence, once the rounds of simulation have run.

        `first` is the record from before the rounds, of which an updated copy is returned.
        `has_first_look` says whether `first` already has a simulation at the case's own size.
        """

    @abstractmethod
    def columns(self) -> dict[str, Any]:
        """Return this refinement's estimate of its metric, as table cells keyed by column name.

        The cells are added to the case's row in the table of simulation results.
        """

    def _trial(self, case: Case, seeds: int = MAIN_SEEDS) -> Trial:
        """Return the description of the case's simulation, adapted to estimate one metric cheaply.

        Its seed is offset by `seeds`. It draws many responses y in each replicate, and fits only
        a few members where that leaves the mean unbiased, at least in the limit.
        """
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
        """Return the fewest replicates that would draw enough of the noise's rare outliers.

        It is 0 if outliers are common or matter little. Otherwise it is the number that gives
        their share of the noise's variance to within a seventh of the relative error `within`.
        """
        share, chance = rare_outliers(case, self.metric)
        each = chance * case.population.n * self._trial(case).draws
        if share < self.within / 4 or each >= 1:
            return 0
        # The square of a normal outlier has a root mean square of √3 times its mean.
        return math.ceil(max(30, 3 * (7 * share / self.within) ** 2) / each)

    def _is_worth_more_reps(self, doubt: Reason, case: Case, reps: int) -> bool:
        """Return whether a mean of `reps` replicates that is unreliable may improve with more.

        `doubt` is the reason why the mean is unreliable. More replicates can help, up to a cap, if
        non-zero values are rare, one value dominates, or the mean is negative by chance.
        """
        if doubt.cause is Cause.RARE_EVENT:
            return reps_for_events(case, self.metric) <= MOST_DOUBTFUL_REPS
        is_by_chance = doubt in (Cause.DOMINATED(self.metric), Cause.NEGATIVE_MEAN(self.metric))
        return is_by_chance and reps < MOST_DOUBTFUL_REPS

    def _theory_error(self, case: Case) -> float:
        """Return the claimed value's own standard error, relative to the metric's scale.

        It is 0 for a refinement that gives no verdict.
        """
        return case.claim.error(self.metric) / case.scale_of(self.metric) if self.judges else 0.0


def refine_all(refinements: Sequence[Refinement], runner: Runner) -> None:
    """Simulate until each refinement's metric is precise enough, or the refinement gives up.

    A refinement estimates one metric of one case in rounds, and keeps its own results. All advance
    together, a round at a time, so that they share the workers and the replicates.
    """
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
