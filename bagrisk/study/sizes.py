"""One case at other sizes, with n, d and m growing together."""

import math
from functools import cached_property
from typing import Any

from bagrisk.errors import InputError
from bagrisk.limits.feature_gap import feature_gap, unfitted_mean
from bagrisk.model.covariances import Explicit
from bagrisk.model.losses import LOGISTIC, SQUARED
from bagrisk.model.signals import GivenSignal
from bagrisk.spec.settings import TUNABLE
from bagrisk.spec.values import BEST, changed, lookup
from bagrisk.study.allowance import allowance_of, count_variance
from bagrisk.study.case import Case
from bagrisk.verdicts.extrapolation import largest_next_order

LEAST_ROWS = 48
LEAST_COUNT = 8  # of columns, of features, and of rows in a bag
MOST_DOUBLINGS = 20


class Sizes:
    """The case at a least size, and at that size doubled any number of times.

    A size that a file fixes is the least, and is doubled by repeating the file's contents. Without
    a formula to absorb the rounding of d and θn, the least size is one where they hardly round.
    """

    def __init__(self, case: Case, *, has_formula: bool) -> None:
        self.case, self.has_formula = case, has_formula
        self._doubled: dict[int, Case] = {}

    def doubled(self, times: int) -> Case:
        if times not in self._doubled:
            self._doubled[times] = self._least.repeated(2**times)
        return self._doubled[times]

    def first_useful(self, metric: str, within: float) -> int:
        """The fewest doublings at which the term in 1/n should be small enough. It is a guess."""
        # An allowance is at least twice the term itself, and far more for a large ensemble.
        largest = 3 * math.sqrt(largest_next_order(within))
        for times in range(MOST_DOUBLINGS):
            case = self.doubled(times)
            is_small = case.population.n < self.case.population.n
            if is_small and case.refusal and not self.case.refusal:  # a signal on too few columns
                continue
            term = max(allowance_of(case) or 0.0, feature_gap(case.scenario))
            is_settled = term <= largest and _share_of_mean(case, metric) <= within / 2
            if is_settled and not _may_lack_minimiser(case):
                return times
            if times and not self.converges(times - 1):
                return times
        return MOST_DOUBLINGS

    def converges(self, times: int) -> bool:
        """Whether true features approach their limit, as they do not on a steep spectrum."""
        gaps = [feature_gap(self.doubled(k).scenario) for k in (times, times + 1)]
        return gaps[1] <= 0.7 * gaps[0]

    @cached_property
    def _least(self) -> Case:
        case, population = self.case, self.case.population
        changes: dict[str, Any] = {
            k: case.value_used(k) for k in TUNABLE if case.settings[k] == BEST
        }
        top = lookup(case.settings, "signal.top")
        is_fixed = (
            population.profile is not None
            or (population.features is not None and population.features.weight_profile is not None)
            or isinstance(population.covariance, Explicit)
            or isinstance(population.signal, GivenSignal)
            or (top is not None and not self.has_formula)
        )
        if not is_fixed:
            changes["n"] = n = self._least_rows()
            changes |= {"gamma": population.gamma, "d": None}
            if top is not None:
                count = min(max(1, round(top * n / population.n)), round(population.gamma * n))
                changes["signal"] = changed(case.settings, "signal.top", count)["signal"]
        try:
            least = case.with_changes(changes)
            _ = least.trial
        except InputError:  # as where a block of the spectrum would have no column
            return case.with_changes({k: v for k, v in changes.items() if k in TUNABLE})
        return least

    def _least_rows(self) -> int:
        ratios = self.case.scenario.ratios()
        least = max(LEAST_ROWS, math.ceil(LEAST_COUNT / min(ratios)))
        if self.has_formula:
            return least

        def rounding(n: int) -> float:
            return round(max(abs(round(ratio * n) / (ratio * n) - 1) for ratio in ratios), 4)

        return min(range(least, 2 * least), key=rounding)


def _may_lack_minimiser(case: Case) -> bool:
    """Whether, with no penalty, one bag in millions could have too few rows for its loss."""
    population, estimator = case.population, case.at_size.estimator
    has_penalty = estimator.ridge > 0 or estimator.lasso > 0
    if has_penalty or estimator.loss == SQUARED or math.isnan(case.excess):
        return False
    n, columns = population.n, estimator.column_share * population.d
    variance = count_variance(case)
    if estimator.loss == LOGISTIC:  # the rows that it takes to stop a separation vary too
        variance += (n * (estimator.theta + case.excess)) ** 2 / columns
    return -n * case.excess < 7 * math.sqrt(variance)


def _share_of_mean(case: Case, metric: str) -> float:
    """The unfitted mean over the metric. It shifts the intercept by a third of that at most."""
    shift, limit = unfitted_mean(case.scenario), case.theory_at_size.get(metric, 0.0)
    return shift / limit if limit > case.rounding else 0.0
