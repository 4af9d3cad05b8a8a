"""One case at other sizes, with n, d and m growing together."""

import math
from dataclasses import replace
from functools import cached_property
from typing import Any

from bagrisk.core.errors import InputError
from bagrisk.learners.losses import LOGISTIC, SQUARED
from bagrisk.limits.feature_gap import feature_gap, unfitted_mean
from bagrisk.spec.settings import TUNABLE
from bagrisk.spec.values import BEST, changed, lookup
from bagrisk.study.allowance import allowance_of, count_variance
from bagrisk.study.case import Case
from bagrisk.verdicts.in_limit import largest_next_order

LEAST_ROWS = 48
LEAST_COUNT = 8  # of columns, of features, and of rows in a bag
LEAST_IN_BLOCK = 4
MOST_DOUBLINGS, MOST_CANDIDATES = 20, 1000


class Sizes:
    """The case at a least size, and at that size doubled any number of times.

    A size that a file fixes is the least, and is doubled by repeating the file's contents. Unless
    our theory is there to absorb the rounding of d, θn and the blocks, the least size is one where
    they round by little beside the share `within`.
    """

    def __init__(self, case: Case, *, has_formula: bool, within: float = 0.02) -> None:
        self.case, self.has_formula, self.within = case, has_formula, within
        self._doubled: dict[int, Case] = {}

    def doubled(self, times: int) -> Case:
        if times not in self._doubled:
            self._doubled[times] = self._least.repeated(2**times)
        return self._doubled[times]

    def first_useful(self, metric: str) -> int:
        """The fewest doublings at which the term in 1/n should be small enough. It is a guess."""
        # An allowance is at least twice the term itself, and far more for a large ensemble.
        largest = 3 * math.sqrt(largest_next_order(self.within))
        for times in range(MOST_DOUBLINGS):
            case = self.doubled(times)
            is_small = case.population.n < self.case.population.n
            if is_small and case.refusal and not self.case.refusal:  # a signal on too few columns
                continue
            term = max(allowance_of(case) or 0.0, feature_gap(case.scenario))
            is_settled = term <= largest and _share_of_mean(case, metric) <= self.within / 2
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
        is_fixed = population.is_fixed_by_file or (top is not None and not self.has_formula)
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
        scenario, population = self.case.scenario, self.case.population
        ratios = scenario.counts_per_row()
        least = max(LEAST_ROWS, math.ceil(LEAST_COUNT / min(ratios)))
        # A user's formula gets the rounded ratios too, but not the rounded shares of blocks.
        has_blocks = len(population.group_shares) > 1
        if self.has_formula and not (self.case.settings["formula"] and has_blocks):
            return least
        smallest_block = min(filter(None, population.group_shares), default=1.0)
        least = max(least, math.ceil(LEAST_IN_BLOCK / (smallest_block * population.gamma)))

        def rounding(n: int) -> float:
            sized = replace(scenario, population=replace(population, n=n))
            return round(sized.rounding_of_counts(), 4)

        candidates = range(least, 2 * least, math.ceil(least / MOST_CANDIDATES))
        best = min(candidates, key=rounding)
        while rounding(best) > self.within / 20 and candidates.stop < 8 * least:
            candidates = range(candidates.stop, 2 * candidates.stop, 2 * candidates.step - 1)
            best = min([best, *candidates], key=rounding)
        return best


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
