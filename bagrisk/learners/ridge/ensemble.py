"""The bagged ridge estimator, whose coefficients are the mean of its members'."""

from functools import cached_property

import numpy as np

from bagrisk.core.arrays import Array
from bagrisk.ensembles.bag import Bag
from bagrisk.learners.ridge.deletion import FullFit, fit_all_rows, suits_deletion
from bagrisk.learners.ridge.member import (
    MemberFit,
    MemberSum,
    add_to_rows,
    fit_member,
    fit_on_columns,
)
from bagrisk.linalg.design import Design

REMEMBERED_MEMBERS = 512


class RidgeEnsemble:
    """A ridge ensemble at the `penalty` nλ, to which members are added one by one.

    Each member is solved in the cheapest way that is accurate: directly, or by deleting rows from
    the fit on all rows.
    """

    def __init__(self, design: Design, responses: Array, penalty: float) -> None:
        self.design, self.responses, self.penalty = design, responses, penalty
        self.size = 0
        self._direct = MemberSum(design, responses.shape[1])
        self._shifts, self._shifted = np.zeros(responses.shape), 0  # of those found by deletion
        self._solved: dict[bytes | None, tuple[MemberFit, bool]] = {}

    def add(self, bag: Bag) -> None:
        identity = bag.identity  # small samples repeat their bags, as the jackknife's do
        fit, by_deletion = self._solved.get(identity) or self._solve(bag)
        if identity and len(self._solved) < REMEMBERED_MEMBERS:
            self._solved[identity] = fit, by_deletion
        if by_deletion:
            add_to_rows(self._shifts, fit)
            self._shifted += 1
        else:
            self._direct.add(fit)
        self.size += 1

    def mean(self) -> Array:
        """Return the mean coefficients of the members so far, of shape (d, k) for k responses."""
        total = self._direct
        if self._shifted and (full := self._full_fit):
            total = total.plus(full.fit(self._shifted * self.responses - self._shifts))
        return total.coefficients() / self.size

    def _solve(self, bag: Bag) -> tuple[MemberFit, bool]:
        """Solve one ridge member, and return the result with a flag that says which form it has.

        With False, the result is the member's own fit. With True, which is used where it is
        cheaper, the result is an amount to subtract from the responses of the rows outside the bag.
        The ridge fit on all rows to those altered responses equals the member's fit.
        """
        if not bag.has_all_columns:
            return fit_on_columns(self.design, self.responses, bag, self.penalty), False
        # A lone member would not repay the full fit.
        if self.size > 0 and suits_deletion(self.design, bag, self.penalty):
            shift = self._full_fit.shift(bag.left_out) if self._full_fit else None
            if shift is not None:
                return MemberFit(shift, bag.left_out), True
        return fit_member(self.design, self.responses, bag, self.penalty), False

    @cached_property
    def _full_fit(self) -> FullFit | None:
        return fit_all_rows(self.design, self.responses, self.penalty)
