"""Copies of one case at other sizes, in which the rows and columns grow in proportion."""

import math
from dataclasses import replace
from functools import cached_property

from bagrisk.core.errors import InputError
from bagrisk.limits.theories import is_large_enough, known_gap
from bagrisk.populations.population import MAX_COLUMNS, Population
from bagrisk.study.case import Case
from bagrisk.verdicts.in_limit import largest_next_order

LEAST_IN_BLOCK = 4
MOST_DOUBLINGS, MOST_CANDIDATES = 20, 1000


class Sizes:
    """The sizes at which a case is simulated to extrapolate its limit: a least n and doublings.

    If a file fixes the size, that size is the least, and is doubled by repeating the file's
    contents. Rounding d, the bag size θn and the covariance's blocks to integers changes the
    problem slightly. The built-in theory allows for that. Without it, the least size is chosen so
    that the rounding is small beside the relative error `within`.

    `has_formula` says whether the simulation is compared with a theory or a user's formula.
    """

    def __init__(self, case: Case, *, has_formula: bool, within: float = 0.02) -> None:
        self.case, self.has_formula, self.within = case, has_formula, within
        self._doubled: dict[int, Case] = {}

    def doubled(self, times: int) -> Case:
        """Return a copy of the case with 2^`times` times the least n at which it is simulated.

        The number of columns grows in proportion.
        """
        if times not in self._doubled:
            self._doubled[times] = self.case.on(self._least.repeated(2**times))
        return self._doubled[times]

    def first_useful(self, metric: str) -> int:
        """Return a guess at how many times n must be doubled before `metric` is linear in 1/n.

        A limit is extrapolated from simulations at several sizes n. The count starts from the
        case's least size, and stops where the term in 1/n should be small enough.
        """
        # An allowance is at least twice the term itself, and far more for a large ensemble.
        largest = 3 * math.sqrt(largest_next_order(self.within))
        for times in range(MOST_DOUBLINGS):
            case = self.doubled(times)
            if 8 * case.population.n * case.population.gamma > MAX_COLUMNS:
                return times  # its line would need more than can be drawn
            is_small = case.population.n < self.case.population.n
            if is_small and case.theory.refusal and not self.case.theory.refusal:  # too few columns
                continue
            limit = case.theory.at_size.get(metric, 0.0)
            tolerance = limit * self.within / 2 if limit > case.rounding else math.inf
            is_settled = max(case.theory.allowance.share, self._known_gap(times)) <= largest
            if is_settled and is_large_enough(case.scenario.at_size(), tolerance):
                return times
            if times and not self.converges(times - 1):
                return times
        return MOST_DOUBLINGS

    def converges(self, times: int) -> bool:
        """Return whether a case with random features approaches its theory's limit as n doubles.

        The theory replaces the features by a linear surrogate, which causes a known error at
        finite n. That error must fall by at least 30% from `times` doublings of the least n to one
        more. On a steep spectrum it does not. A case with no such error gives True.
        """
        return self._known_gap(times + 1) <= 0.7 * self._known_gap(times)

    def _known_gap(self, times: int) -> float:
        return known_gap(self.doubled(times).scenario)

    @cached_property
    def _least(self) -> Population:
        population = self.case.population
        if population.growth.has_fixed_size or not (
            self.has_formula or population.growth.resizes_exactly
        ):
            return population
        least = population.resized(self._least_rows())
        try:
            _ = self.case.on(least).simulation.trial
        except InputError:  # as where a block of the spectrum would have no column
            return population
        return least

    def _least_rows(self) -> int:
        scenario, population = self.case.scenario, self.case.population
        least = scenario.least_rows()
        # A user's formula gets the rounded ratios too, but not the rounded shares of blocks.
        has_blocks = len(population.growth.block_shares) > 1
        if self.has_formula and not (self.case.settings["formula"] and has_blocks):
            return least
        smallest_block = min(filter(None, population.growth.block_shares), default=1.0)
        least = max(least, math.ceil(LEAST_IN_BLOCK / (smallest_block * population.gamma)))

        def rounding(n: int) -> float:
            sized = replace(scenario, population=population.resized(n))
            return round(sized.rounding_of_counts(), 4)

        candidates = range(least, 2 * least, math.ceil(least / MOST_CANDIDATES))
        best = min(candidates, key=rounding)
        while rounding(best) > self.within / 20 and candidates.stop < 8 * least:
            candidates = range(candidates.stop, 2 * candidates.stop, 2 * candidates.step - 1)
            best = min([best, *candidates], key=rounding)
        return best
