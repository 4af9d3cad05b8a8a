"""The refinement for `at: limit`, which extrapolates a metric in 1/n to estimate its limit.

A pilot run at three sizes shows the scatter and the term in 1/n. The pilot is then set aside, so
that the choices made from it do not bias the result. The main run follows, and gets more
replicates or larger sizes if it falls short. Where no built-in theory says that a limit exists,
a further, larger size must then confirm the fitted line.
"""

import math
from collections.abc import Generator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bagrisk.core.arrays import Array
from bagrisk.core.reasons import Cause, Reason, joined
from bagrisk.execution import machine
from bagrisk.execution.runner import bytes_per_worker
from bagrisk.metrics import LIMIT_SUFFIXES, MEASURED
from bagrisk.montecarlo.cost import operations
from bagrisk.populations.population import MAX_COLUMNS
from bagrisk.study.case import Case
from bagrisk.study.means import why_events_are_too_rare, why_tails_are_too_heavy
from bagrisk.study.measuring import Request
from bagrisk.study.refinement import PILOT_SEEDS, USUAL_SCATTER, Refinement, Rounds, Values
from bagrisk.study.result_tables import results_table
from bagrisk.study.sizes import Sizes
from bagrisk.verdicts.in_limit import LEAST_REPS, Line, fit_line, plan_reps
from bagrisk.verdicts.judgement import AGREE, DISAGREE, Judgement
from bagrisk.verdicts.summary import is_dominated

PILOT_REPS, LEAST_FURTHER_REPS = 16, 8
MOST_FURTHER_COST = 10  # as a multiple of the work before it
# An extrapolation gives up after this many refuted lines, or pilots that one replicate dominates.
MOST_FAILURES = 2


class FurtherSize(NamedTuple):
    """A metric's simulated mean at a further, larger n, to check an extrapolation in 1/n.

    `size` is that n. The `mean` and its standard `error` are relative: to the theory or, if no
    verdict is wanted, to a pilot run's mean.
    """

    size: int
    mean: float
    error: float


class Extrapolation(Refinement):
    """A refinement that estimates a metric's limit by fitting a line in 1/n over three sizes.

    The line is fitted to the metric divided by the theory, or by `unit` if no verdict is wanted.

    Attributes
    ----------
    line : the last fitted line that is trusted, if any.
    further : the mean at a larger size, if one was simulated to confirm the line.
    unit : the metric's mean at the largest size of the first pilot run.
    """

    line: Line | None = None
    further: FurtherSize | None = None
    unit: float = 0.0
    _is_linear = False  # whether the fit has been found to be linear in y

    @cached_property
    def sizes(self) -> Sizes:
        return Sizes(self.case, has_formula=self.judges, within=self.within)

    def guess(self) -> Request:
        if self._has_no_limit:
            return {}
        if self._why_not_runnable(first := self.sizes.first_useful(self.metric)):
            return {}
        cases = self._cases(first)
        deviations = [USUAL_SCATTER / math.sqrt(case.population.n) for case in cases]
        request = self._pilot(cases) | self._main(cases, self._plan(cases, deviations, 0.0))
        if self._needs_confirming:
            request |= self._main([self.sizes.doubled(first + 3)], [LEAST_REPS])
        return request if self.budget.allows(request) else self._pilot(cases)

    def rounds(self) -> Rounds:
        if self._has_no_limit:
            self.shortfall = Cause.POWER_LAW()
            return
        first, failures = self.sizes.first_useful(self.metric), 0
        while not (problem := self._why_not_runnable(first)):
            cases = self._cases(first)
            pilot = yield from self._run(cases, self._pilot(cases))
            if any(np.isnan(sample).any() for sample in pilot):
                self.shortfall = Cause.NOT_LINEAR(self.metric)
                return
            self.shortfall = self._doubt(cases[-1:], pilot[-1:])
            if self.shortfall == Cause.DOMINATED(self.metric):
                failures += 1
            else:
                is_tried = bool(self.shortfall) or self._is_promising(first, pilot)
                is_straight = is_tried and (yield from self._main_run(cases, pilot))
                if is_straight and (yield from self._confirm(first)):
                    return
                self._reject_line(cases)
                # Small sizes often bend, so a pilot counts only after a line has been refuted.
                if self._needs_confirming and (is_tried or failures):
                    failures += 1
            if failures == MOST_FAILURES:
                return
            first += 1
        self.shortfall = joined(self.shortfall, problem)

    def judgement(self, first: Judgement, *, has_first_look: bool) -> Judgement:
        if (line := self.line) is None:
            return first
        scale = self.case.scale_of(self.metric)
        tolerance = line.tolerance(self.within, self.comparisons)
        found = replace(
            first,
            tolerance=tolerance * scale,
            limit=first.theory + (line.intercept - 1) * scale,
            limit_se=line.limit_se * scale,
            finite_size=line.slope,
            sizes=" ".join(map(str, line.sizes)),
        )
        if not has_first_look:  # the case's own size was not simulated
            mean, error = first.theory + (line.means[-1] - 1) * scale, line.errors[-1] * scale
            found = replace(found, simulation=mean, se=error)
        # A line that bends proves nothing, unless its own slope is small beside the difference.
        doubt = abs(line.slope) / line.sizes[-1] if line.is_too_curved(self.within) else 0.0
        if abs(line.intercept - 1) > tolerance + doubt:
            reason = Cause.DIFFERS_IN_LIMIT(found.limit, first.theory)
            return replace(found, verdict=DISAGREE, reason=reason)
        return found if self.shortfall else replace(found, verdict=AGREE, reason=None)

    def columns(self) -> dict[str, Any]:
        """Return the result table's cells for the extrapolated limit, by column name.

        The cells hold the limit, its standard error, the coefficient of 1/n divided by the limit,
        and the sizes n that were used. There are none if no line in 1/n was fitted.
        """
        if (line := self.line) is None:
            return {}
        slope = line.slope / line.intercept if abs(line.intercept) > 1e-6 else math.nan
        limit, error = line.intercept * self.unit, line.limit_se * self.unit
        return limit_columns(self.metric, limit, error, slope, " ".join(map(str, line.sizes)))

    def _is_promising(self, first: int, pilot: list[Array]) -> bool:
        """Return whether a full simulation should follow a small `pilot` run at three sizes.

        It should if the pilot's means lie on a line in 1/n, or if no larger sizes can be run. The
        smallest of the three sizes is the case's least n, doubled `first` times.
        """
        is_curved = self._line(self._cases(first), pilot).is_too_curved(self.within)
        return not is_curved or bool(self._why_not_runnable(first + 1))

    def _reject_line(self, cases: list[Case]) -> None:
        """Record that a metric's simulated means at the sizes of `cases` are not linear in 1/n.

        The line that was fitted to the means is discarded, unless a verdict is wanted and a
        built-in theory covers the case. There the line can still show a gross error.
        """
        self.shortfall = None
        if self._needs_confirming:
            largest = max(cases[-1].population.n, self.further.size if self.further else 0)
            self.line, self.shortfall = None, Cause.NO_LINE(largest)

    @property
    def _has_no_limit(self) -> bool:
        """Whether there is no limit to extrapolate to, because the problem changes as n grows.

        It is always False if a verdict is wanted. What is extrapolated is then the ratio of
        simulation to theory, which has a limit even for such a problem.
        """
        return not self.judges and not self.case.population.growth.has_limit

    @property
    def _needs_confirming(self) -> bool:
        """Whether the line fitted in 1/n must be checked by a simulation at a larger size.

        It must unless a verdict is wanted and a built-in theory says that the limit exists.
        """
        return not self.judges or bool(self.case.theory.refusal)

    def _main_run(self, cases: list[Case], pilot: list[Array]) -> Generator[Request, Values, bool]:
        """Simulate at three sizes n until the extrapolated limit is precise, or the budget ends.

        `cases` has one case at each size, and `pilot` the metric's values from a small earlier run.
        The generator yields requests for replicates. It returns False if the means are too far from
        linear in 1/n, so that larger sizes are needed, and otherwise True.
        """
        is_doubtful = self._doubt(cases[-1:], pilot[-1:])
        reps = [LEAST_REPS] * len(cases) if is_doubtful else self._plan_from(cases, pilot)
        if not self.budget.allows(self._main(cases, reps)):
            reps = self._short(cases, reps)
        while True:
            samples = yield from self._run(cases, self._main(cases, reps))
            if doubt := self._doubt(cases, samples):
                self.line, self.shortfall = None, doubt
                is_hopeful = self._is_worth_more_reps(doubt, cases[0], max(reps))
                reps = [4 * count for count in reps]
                if is_hopeful and self.budget.allows(self._main(cases, reps)):
                    continue
                return True
            self.line = self._line(cases, samples)
            if self.line.is_too_curved(self.within):
                return False
            if self.line.resolves(self.within, self.comparisons):
                self.shortfall = None
                return True
            # Each round adds a fifth at least, so that there are few.
            planned = zip(self._plan_from(cases, samples), reps, strict=True)
            reps = [max(new, math.ceil(1.2 * old)) for new, old in planned]
            if not self.budget.allows(self._main(cases, reps)):
                self.shortfall = self.budget.advice(self._main(cases, reps))
                return True

    def _doubt(self, cases: list[Case], samples: list[Array]) -> Reason | None:
        """Return why the metric's simulated mean is unreliable at some size n; else None.

        `cases` has a copy of one case for each size, and `samples` the metric's value in each
        replicate at that size.
        """
        if reason := why_tails_are_too_heavy(self.case, self.metric, is_linear=self._is_linear):
            return reason
        for case, sample in zip(cases, samples, strict=True):
            if is_dominated(sample, case.rounding):
                return Cause.DOMINATED(self.metric)
            if self.judges and (reason := why_events_are_too_rare(case, self.metric, sample)):
                return reason
        return None

    def _confirm(self, first: int) -> Generator[Request, Values, bool]:
        """Check the line fitted in 1/n against a simulation at a larger size, where that is needed.

        The line's smallest size is the case's least n, doubled `first` times. The generator
        returns False if the larger size refutes the line. If no larger size can be run, the line
        is discarded, `shortfall` says why, and the result is True.
        """
        line = self.line
        if line is None or not self._needs_confirming:
            return True
        for doublings in (2, 1):  # the farther one tells more, if it can be afforded
            case = self.sizes.doubled(first + 2 + doublings)
            if self._too_large(case):
                continue
            scatter = line.last_deviation / math.sqrt(2**doublings)
            wanted = (scatter / line.intercept_se) ** 2 if scatter else 0.0
            request = self._main([case], [max(math.ceil(wanted), LEAST_FURTHER_REPS)])
            most = self.budget.seconds
            if doublings > 1:
                most = min(most, MOST_FURTHER_COST * self.budget.seconds_with({}))
            if self.budget.seconds_with(request) <= most:
                (sample,) = yield from self._run([case], request)
                y = self._shares(case, sample)
                error = max(float(y.std(ddof=1)), scatter) / math.sqrt(len(y))
                self.further = FurtherSize(case.population.n, float(y.mean()), error)
                return line.passes_through(*self.further)
        self.line = None
        remedy = self._too_large(case) or self.budget.advice(request)
        self.shortfall = Cause.UNCONFIRMED_LINE(remedy)
        return True

    def _run(self, cases: list[Case], request: Request) -> Generator[Request, Values, list[Array]]:
        """Have one case simulated at several sizes, and return the metric's values at each size.

        `cases` has a copy of the case for each size, and `request` the number of replicates of
        each one's trial. The generator yields `request`, and the caller sends back the results.
        """
        self.budget.spend(request)
        values = yield request
        column = next(iter(request)).columns.index(self.metric)
        samples = [values[trial][:count, column] for trial, count in request.items()]
        bias = values[next(iter(request))][:, MEASURED.index("bias")]
        self._is_linear = not np.isnan(bias).any()
        if not self.unit:  # a metric that is 0 but for rounding is not resolved relative to itself
            least_unit = cases[-1].rounding / self.within**2
            self.unit = max(abs(float(samples[-1].mean())), least_unit) or 1.0
        return samples

    def _shares(self, case: Case, values: Array) -> Array:
        """Return a metric's `values` in the relative units in which its line in 1/n is fitted.

        For a verdict, a value equal to the theory becomes 1. Otherwise the values are divided by
        `unit`, the metric's mean in the first pilot run.
        """
        if not self.judges:
            return values / self.unit
        return 1 + (values - case.claim.at_size[self.metric]) / case.scale_of(self.metric)

    def _why_not_runnable(self, first: int) -> Reason | None:
        """Return why the next three sizes n cannot be simulated; None if they can.

        A limit is extrapolated from simulations at three sizes, each twice the last. The smallest
        is the case's least n, doubled `first` times.
        """
        if not self.sizes.converges(first):
            return Cause.FEATURES_MISS_LIMIT()
        cases = self._cases(first)
        if reason := self._too_large(cases[-1]):
            return reason
        for case in cases if self.judges else ():
            if self.metric not in case.claim.at_size:
                return Cause.LACKING_AT_SIZE(
                    case.population.n, case.theory.why_missing(self.metric)
                )
        reps = [max(LEAST_REPS, self._least_reps(case)) for case in cases]
        if self.budget.allows(least := self._pilot(cases) | self._main(cases, reps)):
            return None
        is_for_outliers = max(reps) > LEAST_REPS
        cause = (
            Cause.RARE_OUTLIERS() if is_for_outliers else Cause.NEEDS_SIZE(cases[-1].population.n)
        )
        return joined(cause, self.budget.advice(least, 4))

    def _too_large(self, case: Case) -> Reason | None:
        population = case.population
        if population.n * population.gamma > MAX_COLUMNS or (
            bytes_per_worker([self._trial(case)]) > machine.memory_bytes()
        ):
            return Cause.TOO_LARGE(population.n)
        return None

    def _cases(self, first: int) -> list[Case]:
        return [self.sizes.doubled(first + step) for step in range(3)]

    def _pilot(self, cases: list[Case]) -> Request:
        return {self._trial(case, PILOT_SEEDS): PILOT_REPS for case in cases}

    def _main(self, cases: list[Case], reps: Sequence[int]) -> Request:
        counts = zip(cases, reps, strict=True)
        return {self._trial(case): max(count, self._least_reps(case)) for case, count in counts}

    def _plan(self, cases: list[Case], deviations: list[float], next_order: float) -> list[int]:
        costs = [operations([self._trial(case)]) for case in cases]
        error = self._shared_error(cases)
        return plan_reps(deviations, costs, self.within, next_order, self.comparisons, error)

    def _plan_from(self, cases: list[Case], samples: list[Array]) -> list[int]:
        line = self._line(cases, samples)
        deviations = [e * math.sqrt(len(s)) for e, s in zip(line.errors, samples, strict=True)]
        return self._plan(cases, deviations, line.next_order)

    def _line(self, cases: list[Case], samples: list[Array]) -> Line:
        shares = list(map(self._shares, cases, samples))
        return fit_line([case.population.n for case in cases], shares, self._shared_error(cases))

    def _shared_error(self, cases: list[Case]) -> float:
        """Return the extrapolated limit's relative error that more replicates would not reduce.

        For a verdict it is the theory's own standard error. Otherwise it is the largest relative
        change from rounding the numbers of rows and columns to integers. It is taken at the
        largest of the `cases`, which has the most weight in the extrapolation.
        """
        if self.judges:
            return self._theory_error(cases[-1])
        return cases[-1].scenario.rounding_of_counts()

    def _short(self, cases: list[Case], planned: list[int]) -> list[int]:
        """Return fewer replicates for each size n, when the `planned` numbers cost too much.

        The numbers are scaled down to about a tenth of the budget of CPU time. Such a short run
        can still show a gross error in the theory.
        """
        share = self.budget.seconds / 10 / self.budget.seconds_with(self._main(cases, planned))
        return [max(LEAST_REPS, int(share * count)) for count in planned]


def limit_columns(
    metric: str,
    limit: float = math.nan,
    error: float = math.nan,
    slope: float = math.nan,
    sizes: str = "",
) -> dict[str, Any]:
    """Return the table cells of a metric's extrapolated limit, by column name.

    `error` is the limit's standard error, `slope` the coefficient of 1/n divided by the limit, and
    `sizes` lists the simulated n. With only `metric` given, the cells are empty.
    """
    names = [metric + suffix for suffix in LIMIT_SUFFIXES]
    return dict(zip(names, (limit, error, slope, sizes), strict=True))


def sizes_table(refinements: Mapping[tuple[Case, str], Refinement]) -> pd.DataFrame:
    """Return a table with a row for each simulated size of each extrapolation in 1/n.

    The column `share` is the simulated mean divided by the theory or, where no verdict was wanted,
    by the extrapolated limit.
    """
    results = []
    extrapolations = [
        (pair, each) for pair, each in refinements.items() if isinstance(each, Extrapolation)
    ]
    for number, ((case, metric), extrapolation) in enumerate(extrapolations, 1):
        if (line := extrapolation.line) is None:
            continue
        unit = 1.0 if extrapolation.judges or abs(line.intercept) < 1e-6 else line.intercept
        points = list(zip(line.sizes, line.means, line.errors, strict=True))
        if extrapolation.further:
            points.append(extrapolation.further)
        for size, mean, error in points:
            shares = {"share": mean, "share_se": error, "intercept": line.intercept}
            shares |= {"intercept_se": line.intercept_se, "slope": line.slope}
            row = {"metric": metric, "line": number, "size": size}
            results.append((case, row | {name: value / unit for name, value in shares.items()}))
    return results_table(results)
