"""Going up the sizes until the limit of one metric is known well enough.

A pilot at three sizes shows the scatter and the term in 1/n. It is then set aside, so that the
choices that it makes do not bias the result. The main run follows, and is topped up or moved to
larger sizes if it falls short. Every choice follows from the replicates and from operation counts,
never from a clock, so the result is the same on any number of workers.
"""

import math
from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bagrisk.execution import machine
from bagrisk.execution.runner import Runner, bytes_per_worker
from bagrisk.metrics import MEASURED
from bagrisk.model.arrays import Array
from bagrisk.model.scenario import MAX_COLUMNS
from bagrisk.montecarlo.cost import operations
from bagrisk.montecarlo.trial import Trial, draws_for
from bagrisk.study.case import Case
from bagrisk.study.measuring import Request, merged
from bagrisk.study.sizes import Sizes
from bagrisk.study.tables import results_table
from bagrisk.verdicts.extrapolation import LEAST_REPS, Line, fit_line, plan_reps
from bagrisk.verdicts.first_look import rounded_up

PILOT_REPS = 16
# A seed is at most 1e15, so these streams are no case's own: a first look is never reused.
PILOT_SEEDS, MAIN_SEEDS = 2 * 10**15, 4 * 10**15
OPERATIONS_PER_SECOND = 3e10  # of the one core that a budget speaks of
USUAL_SCATTER = 0.5  # times 1/√n, for a forecast before the pilot
MOST_REPS = 2_000_000

Values = dict[Trial, Array]
# From a case at some size, and its replicates of the metric, to y as a share of the scale.
Share = Callable[[Case, Array], Array]


@dataclass(frozen=True)
class Climb:
    """The last line that was fitted, if any; and why it is not good enough, if it is not."""

    line: Line | None
    shortfall: str = ""


class Ladder:
    """One metric of one case, to be resolved to `within`, for at most `budget` seconds of a core.

    Without `share`, y is the metric over its mean in the pilot, which is then kept as `unit`.
    """

    def __init__(
        self,
        case: Case,
        metric: str,
        share: Share | None,
        *,
        within: float,
        budget: float,
        comparisons: int,
    ) -> None:
        self.metric, self.share, self.unit = metric, share, 1.0
        self.within, self.budget, self.comparisons = within, budget, comparisons
        self.case = case.sharpened(metric, within / 20) if share else case
        self.sizes = Sizes(self.case, has_formula=share is not None)
        self._spent: Request = {}
        self.result = Climb(None)

    def guess(self) -> Request:
        """What the climb is likely to ask for, before anything is known of the scatter."""
        if self._obstacle(first := self.sizes.first_useful(self.metric, self.within)):
            return {}
        cases = self._cases(first)
        deviations = [USUAL_SCATTER / math.sqrt(case.population.n) for case in cases]
        main = self._main(cases, self._plan(cases, deviations, 0.0))
        return self._pilot(cases) | (main if self._seconds(main) <= self.budget else {})

    def climb(self) -> Generator[Request, Values, None]:
        """Ask for replicates, round by round, and leave the outcome in `result`."""
        first = self.sizes.first_useful(self.metric, self.within)
        while not (obstacle := self._obstacle(first)):
            cases = self._cases(first)
            pilot = yield from self._run(cases, self._pilot(cases))
            if any(np.isnan(sample).any() for sample in pilot):
                obstacle = f"this member has no {self.metric}, since it is not linear in y"
                break
            is_promising = not self._line(cases, pilot).is_too_curved(self.within)
            # Sizes that do not promise are still tried if no larger ones can be.
            if is_promising or self._obstacle(first + 1):
                is_over = yield from self._main_run(cases, pilot)
                if is_over:
                    return
            first += 1
        self.result = Climb(self.result.line, obstacle)

    def _main_run(self, cases: list[Case], pilot: list[Array]) -> Generator[Request, Values, bool]:
        """True once the limit is resolved or the budget spent; False if the sizes must go up."""
        reps = self._plan_from(cases, pilot)
        if self._seconds(self._main(cases, reps)) > self.budget:
            reps = self._short(cases, reps)
        while True:
            samples = yield from self._run(cases, self._main(cases, reps))
            line = self._line(cases, samples)
            self.result = Climb(line)
            if line.is_too_curved(self.within):
                return False
            if line.resolves(self.within, self.comparisons):
                return True
            # Each round adds a fifth at least, so that there are few.
            planned = zip(self._plan_from(cases, samples), reps, strict=True)
            reps = [max(new, math.ceil(1.2 * old)) for new, old in planned]
            if (needed := self._seconds(self._main(cases, reps))) > self.budget:
                self.result = Climb(line, _over_budget(needed))
                return True

    def _run(self, cases: list[Case], request: Request) -> Generator[Request, Values, list[Array]]:
        """The values of y at each size."""
        is_first = not self._spent
        self._spent = merged([self._spent, request])
        values = yield request
        column = MEASURED.index(self.metric)
        samples = [values[trial][:count, column] for trial, count in request.items()]
        if self.share is not None:
            return [self.share(case, sample) for case, sample in zip(cases, samples, strict=True)]
        if is_first:  # a metric that is 0 but for rounding must not be resolved relative to itself
            least_unit = cases[-1].rounding / self.within**2
            self.unit = max(abs(float(samples[-1].mean())), least_unit) or 1.0
        return [sample / self.unit for sample in samples]

    def _obstacle(self, first: int) -> str:
        """Why the three sizes from that many doublings cannot be tried; empty if they can."""
        if not self.sizes.converges(first):
            return (
                "on this spectrum true features do not approach the limit; try features: surrogate"
            )
        cases = self._cases(first)
        for case in cases if self.share else ():
            if self.metric not in case.claimed_at_size:
                return f"at n = {case.population.n:,}, {case.why_no_limit}"
        largest = cases[-1].population
        if largest.n * largest.gamma > MAX_COLUMNS or (
            bytes_per_worker([self._trial(cases[-1], MAIN_SEEDS)]) > machine.memory_bytes()
        ):
            return f"it needs n = {largest.n:,}, which is too large for this machine"
        least = self._pilot(cases) | self._main(cases, [LEAST_REPS] * len(cases))
        if (needed := self._seconds(least)) > self.budget:
            return f"it needs sizes up to n = {largest.n:,}; " + _over_budget(4 * needed)
        return ""

    def _cases(self, first: int) -> list[Case]:
        return [self.sizes.doubled(first + step) for step in range(3)]

    def _trial(self, case: Case, seeds: int) -> Trial:
        trial = case.trial
        draws = draws_for(trial.scenario, many=True)  # most of the scatter comes from them
        return replace(trial, seed=seeds + trial.seed, draws=draws)

    def _pilot(self, cases: list[Case]) -> Request:
        return {self._trial(case, PILOT_SEEDS): PILOT_REPS for case in cases}

    def _main(self, cases: list[Case], reps: Sequence[int]) -> Request:
        return {
            self._trial(case, MAIN_SEEDS): count for case, count in zip(cases, reps, strict=True)
        }

    def _plan(self, cases: list[Case], deviations: list[float], next_order: float) -> list[int]:
        costs = [operations([self._trial(case, MAIN_SEEDS)]) for case in cases]
        return plan_reps(
            deviations, costs, self.within, next_order, self.comparisons, self._theory_error(cases)
        )

    def _plan_from(self, cases: list[Case], samples: list[Array]) -> list[int]:
        deviations = [float(sample.std(ddof=1)) for sample in samples]
        return self._plan(cases, deviations, self._line(cases, samples).next_order)

    def _line(self, cases: list[Case], samples: list[Array]) -> Line:
        return fit_line([case.population.n for case in cases], samples, self._theory_error(cases))

    def _theory_error(self, cases: list[Case]) -> float:
        """As a share of the limit. The largest size has the most weight in the intercept."""
        error = cases[-1].claim_error(self.metric) if self.share else 0.0
        return error / abs(cases[-1].claimed_at_size[self.metric]) if error else 0.0

    def _short(self, cases: list[Case], planned: list[int]) -> list[int]:
        """What cannot be resolved still gets a tenth of the budget, to show a gross error."""
        share = self.budget / 10 / self._seconds(self._main(cases, planned))
        return [max(LEAST_REPS, int(share * count)) for count in planned]

    def _seconds(self, request: Request) -> float:
        """Of all that has been asked for, with this request too."""
        if sum(request.values()) > MOST_REPS:
            return max(math.nextafter(self.budget, math.inf), _seconds(request))
        return _seconds(merged([self._spent, request]))


def climb_all(ladders: Sequence[Ladder], runner: Runner) -> None:
    """All climb together, a round at a time, so that they share the workers and the replicates."""
    climbs = [ladder.climb() for ladder in ladders]
    requests = {climb: request for climb in climbs if (request := next(climb, None))}
    values: Values = {}
    while requests:
        values |= runner.replicates(merged(list(requests.values())), known=values)
        for climb in list(requests):
            try:
                requests[climb] = climb.send(values)
            except StopIteration:
                del requests[climb]


def sizes_table(ladders: Mapping[tuple[Case, str], Ladder]) -> pd.DataFrame:
    """A row for each size of each line. `share` is the simulation over the theory, or its limit."""
    results = []
    for number, ((case, metric), ladder) in enumerate(ladders.items(), 1):
        if (line := ladder.result.line) is None:
            continue
        unit = 1.0 if ladder.share or abs(line.intercept) < 1e-6 else line.intercept
        for size, mean, error in zip(line.sizes, line.means, line.errors, strict=True):
            shares = {"share": mean, "share_se": error, "intercept": line.intercept}
            shares |= {"intercept_se": line.intercept_se, "slope": line.slope}
            row = {"metric": metric, "line": number, "size": size}
            results.append((case, row | {name: value / unit for name, value in shares.items()}))
    return results_table(results)


def _seconds(request: Request) -> float:
    total = sum(operations([trial]) * count for trial, count in request.items())
    return total / OPERATIONS_PER_SECOND


def _over_budget(seconds: float) -> str:
    return f"going on would take about budget = {rounded_up(1.3 * seconds):,} seconds of one core"
