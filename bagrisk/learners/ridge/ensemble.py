"""The bagged estimator: the mean of its members' coefficients."""

from collections.abc import Collection, Iterable
from functools import cached_property
from itertools import islice

import numpy as np
from numpy.typing import ArrayLike

from bagrisk.core.arrays import Array
from bagrisk.ensembles.bag import Member
from bagrisk.learners.ridge.deletion import FullFit, fit_all_rows, is_cheaper
from bagrisk.learners.ridge.member import MemberFit, MemberSum, add_to_rows, fit_member
from bagrisk.learners.ridge.own_columns import fit_on_columns
from bagrisk.linalg.design import Design

REMEMBERED_MEMBERS = 512


class Ensemble:
    """Members added one by one, each solved in the cheapest way that is accurate."""

    def __init__(self, design: Design, responses: Array, penalty: float) -> None:
        self.design, self.responses, self.penalty = design, responses, penalty
        self.size = 0
        self._direct = MemberSum(design, responses.shape[1])
        self._shifts, self._shifted = np.zeros(responses.shape), 0  # of those found by deletion
        self._solved: dict[bytes | None, tuple[MemberFit, bool]] = {}

    def add(self, member: Member) -> None:
        identity = member.identity  # small samples repeat their bags, as the jackknife's do
        fit, by_deletion = self._solved.get(identity) or self._solve(member)
        if identity and len(self._solved) < REMEMBERED_MEMBERS:
            self._solved[identity] = fit, by_deletion
        if by_deletion:
            add_to_rows(self._shifts, fit)
            self._shifted += 1
        else:
            self._direct.add(fit)
        self.size += 1

    def mean(self) -> Array:
        """The coefficients (d, k) of the members so far."""
        total = self._direct
        if self._shifted and (full := self._full_fit):
            total = total.plus(full.fit(self._shifted * self.responses - self._shifts))
        return total.coefficients() / self.size

    def _solve(self, member: Member) -> tuple[MemberFit, bool]:
        """Its fit, or its shift of the responses; and whether it is the second."""
        if not member.has_all_columns:
            return fit_on_columns(self.design, self.responses, member, self.penalty), False
        # A lone member would not repay the full fit.
        left_out = member.left_out if self.size > 0 else None
        if left_out is not None and is_cheaper(self.design, len(left_out)):
            shift = self._full_fit.shift(left_out) if self._full_fit else None
            if shift is not None:
                return MemberFit(shift, left_out), True
        return fit_member(self.design, self.responses, member, self.penalty), False

    @cached_property
    def _full_fit(self) -> FullFit | None:
        return fit_all_rows(self.design, self.responses, self.penalty)


def nested_ensembles(
    design: Design,
    responses: Array,
    members: Iterable[Member],
    ridge: float,
    sizes: Collection[int],
) -> dict[int, Array]:
    """For each size B, the mean coefficients (d, k) of the first B members, at the penalty λ.

    Members are added in order, so an ensemble's bits do not depend on the other sizes.
    """
    ensemble, means = Ensemble(design, responses, design.n * ridge), {}
    for member in islice(members, max(sizes)):
        ensemble.add(member)
        if ensemble.size in sizes:
            means[ensemble.size] = ensemble.mean()
    return means


def bagged_coefficients(
    features: ArrayLike, responses: ArrayLike, members: Collection[Member], ridge: float = 0.0
) -> Array:
    """The ensemble's coefficients (d, k) for X of shape (n, d) and Y of shape (n, k)."""
    size, targets = len(members), np.asarray(responses, dtype=np.float64)
    return nested_ensembles(Design(features), targets, members, ridge, [size])[size]
