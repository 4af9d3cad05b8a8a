"""Ridge fits at many penalties, from one decomposition of each member's rows.

The fits match those of the single-penalty learner `Ridge` to 1e-8. To achieve that, the method for
each penalty depends on the condition number of its fit:

- up to `LARGEST_PATH_CONDITION`, the penalties share one decomposition of the Gram matrix;
- beyond `LARGEST_CONDITION`, where `Ridge` uses an SVD, they share one SVD;
- in between, neither would match closely enough, so `Ridge` solves each penalty separately.
"""

import operator
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import islice
from typing import ClassVar

import numpy as np
from numpy.random import Generator

from bagrisk.core.arrays import Array
from bagrisk.ensembles.bag import Bag
from bagrisk.learners.learner import Workload
from bagrisk.learners.predictor import LeftOut, Linear, Predictor
from bagrisk.learners.ridge.decomposed import DecomposedBag
from bagrisk.learners.ridge.interpolation import interpolation
from bagrisk.learners.ridge.learner import OPERATIONS_PER_MEMBER, Ridge
from bagrisk.learners.ridge.path_sum import PathSum
from bagrisk.learners.ridge.spectral import SpectralFits
from bagrisk.linalg.cholesky import LARGEST_CONDITION
from bagrisk.linalg.design import Design

LARGEST_PATH_CONDITION = 3e6
LEAST_TRIDIAGONAL = 20
SMALL_SLACK = 1e-4  # a mean of 1 − leverage below this leaves y − fit too few digits


@dataclass(frozen=True)
class RidgePath(Ridge):
    """A learner that fits ridge regression at all the ascending penalties `ridges` at once.

    With `finds_slack`, each ensemble comes with its mean of 1 − leverage. With `leaves_out` too,
    it also comes with its leave-one-out residuals.
    """

    ridges: tuple[float, ...] = ()
    finds_slack: bool = False
    leaves_out: bool = False

    penalties: ClassVar[tuple[str, ...]] = ()

    @property
    def fits(self) -> int:
        return len(self.ridges)

    def fit(
        self, design: Design, responses: Array, bags: Iterable[Bag], rng: Generator
    ) -> Iterator[Predictor]:
        return (self.fit_bag(design, responses, bag) for bag in bags)

    def fit_ensembles(
        self, design: Design, responses: Array, bags: Iterable[Bag], sizes: Collection[int]
    ) -> dict[int, Linear]:
        ensemble, means = _Ensemble(self, design, responses), {}
        for bag in islice(bags, max(sizes)):
            ensemble.add(DecomposedBag(design, responses, bag, intercept=self.intercept))
            if ensemble.size in sizes:
                means[ensemble.size] = ensemble.mean()
        return means

    def operations(self, load: Workload) -> float:
        rows, rank = load.rows, min(load.rows, load.columns)
        few = None if self.leaves_out else interpolation(self.ridges)
        columns = load.responses * (len(few.nodes) if few else self.fits)
        each = 5 * OPERATIONS_PER_MEMBER
        if _suits_tridiagonal(rank, columns) and not self.leaves_out:
            each += rank**2 * (3.5 * rank + 700) + columns * rank * (3 * rank + 700)
        else:
            each += rank**2 * (5 * rank + 1700) + columns * rank * (2 * rank + 100)
        if rows > load.columns:
            each += rows * rank**2 * (1 + 2 * self.leaves_out)
        each += self.leaves_out * columns * rows * (2 * rank * (rows > load.columns) + 300)
        return load.members * each + columns * 2 * load.n * load.d * (1 + self.leaves_out)

    def peak_numbers(self, load: Workload) -> float:
        return 4 * min(load.rows, load.columns) ** 2 + 3 * load.rows * load.columns


def _suits_tridiagonal(size: float, solves: int) -> bool:
    """Return whether so many solves are quicker by a tridiagonal form than by eigenvectors."""
    return size >= max(solves / 3, LEAST_TRIDIAGONAL)


class _Ensemble:
    """A ridge ensemble at every penalty of a path, to which members are added one by one.

    To save time, a member that is well conditioned at every penalty is fitted at only a few, and
    its other fits are interpolated. Leave-one-out residuals cannot be interpolated, since they are
    not linear in the fits, and so need a fit at every penalty.
    """

    def __init__(self, path: RidgePath, design: Design, responses: Array) -> None:
        self.path, self.design, self.responses = path, design, responses
        self.size, self._penalties = 0, design.n * np.array(path.ridges)
        self._few = None if path.leaves_out else interpolation(path.ridges)
        self._at_nodes: PathSum | None = None
        self._at_all: PathSum | None = None
        self._slack = np.zeros(path.fits)
        self._ordinary = np.zeros((design.n * path.finds_slack, responses.shape[1], path.fits))

    def add(self, member: DecomposedBag) -> None:
        self.size += 1
        earlier = self._slack.copy()
        if not self._add_by_tridiagonal(member):
            self._add_by_condition(member)
        if self.path.finds_slack:
            self._add_residuals(member, int(np.sum(self._slack - earlier < SMALL_SLACK)))

    def _add_residuals(self, member: DecomposedBag, count: int) -> None:
        """Add the member's residuals at the first `count` penalties, where it all but interpolates.

        There y minus the fit would be mostly rounding, which GCV would magnify. At the other
        penalties that difference will do, and the sum is dropped.
        """
        count *= len(member.rows) == self.design.n and not member.is_empty
        self._ordinary = self._ordinary[..., :count]
        if count := self._ordinary.shape[2]:
            is_quick = member.growth(np.zeros(1))[0] <= LARGEST_PATH_CONDITION
            solve = partial(member.by_gram, leaves_out=True) if is_quick else member.by_svd
            self._ordinary += solve(self._penalties[:count]).residuals / member.roots[:, None, None]

    def _add_by_condition(self, member: DecomposedBag) -> None:
        """Add the member, with each penalty solved in the way that its condition number allows."""
        low, high = self._unshared(member)
        if self._few is not None and high == 0:
            fits = member.by_gram(self._penalties[self._few.nodes], leaves_out=False)
            self._shortest_sum().add(member, fits)
            self._slack += member.slack(fits.spectrum.values**2, self._penalties)
            return
        total = self._at_all = self._at_all or self._new_sum(self.path.fits)
        for span, solve in (slice(low), member.by_svd), (slice(high, None), self._quickly(member)):
            if len(penalties := self._penalties[span]):
                total.add(member, fits := solve(penalties), span)
                self._slack[span] += member.slack(fits.spectrum.values**2, penalties)
        problem = self.design, self.responses, member.bag
        for place in range(low, high):
            alone = Ridge(self.path.ridges[place], self.path.intercept)
            left_out = alone.left_out(*problem) if self.path.finds_slack else None
            total.add_solved(place, alone.fit_bag(*problem), left_out)
            self._slack[place] += left_out.slack if left_out else 0.0

    def mean(self) -> Linear:
        totals = [self._at_all.total()] if self._at_all else []
        if self._at_nodes and self._few:
            totals.append(self._at_nodes.total(self._few.weights))
        mean, residuals = reduce(operator.add, totals) * (1 / self.size), np.zeros((0, 0))
        if self._at_all and self.path.leaves_out:
            residuals = self._at_all.left_out_residuals(mean, self.size).reshape(self.design.n, -1)
        if not self.path.finds_slack:
            return mean
        ordinary = np.full((*self.responses.shape, self.path.fits), np.nan)
        ordinary[..., : self._ordinary.shape[2]] = self._ordinary / self.size
        left_out = LeftOut(residuals, self._slack / self.size, ordinary.reshape(self.design.n, -1))
        return replace(mean, left_out=left_out)

    def _add_by_tridiagonal(self, member: DecomposedBag) -> bool:
        """Add the member by its tridiagonal form and return True, if that is quick and accurate."""
        penalties = self._penalties if self._few is None else self._penalties[self._few.nodes]
        solves = len(penalties) * self.responses.shape[1]
        if self.path.leaves_out or not _suits_tridiagonal(member.size, solves):
            return False
        if not member.is_well_conditioned(self._penalties[0], LARGEST_PATH_CONDITION):
            return False
        self._shortest_sum().add_coefficients(member, member.by_tridiagonal(penalties))
        if self.path.finds_slack:
            self._slack += member.slack(member.tridiagonal.eigenvalues, self._penalties)
        return True

    def _shortest_sum(self) -> PathSum:
        """Return the sum at the penalties that are interpolated from, or else at all of them."""
        if self._few is None:
            self._at_all = self._at_all or self._new_sum(self.path.fits)
            return self._at_all
        self._at_nodes = self._at_nodes or self._new_sum(len(self._few.nodes))
        return self._at_nodes

    def _unshared(self, member: DecomposedBag) -> tuple[int, int]:
        """Return the index range (low, high) of the penalties that each need a separate solve.

        The penalties ascend. Those before `low` share one SVD of the member's rows, and those from
        `high` on share one eigendecomposition of its Gram matrix. In between, neither would match a
        ridge fit at a single penalty closely enough.
        """
        if member.is_empty:
            return 0, self.path.fits
        low = np.cumprod(member.conditions(self._penalties) > LARGEST_CONDITION).sum()
        is_beyond_gram = member.growth(self._penalties) > LARGEST_PATH_CONDITION
        high = np.flatnonzero(is_beyond_gram).max(initial=-1) + 1
        # The columns' units cost a Cholesky factor no digits, so it then agrees with an SVD.
        if low < high and not member.is_wide and member.scaled_condition() < LARGEST_PATH_CONDITION:
            low = high
        return int(low), int(high)

    def _quickly(self, member: DecomposedBag) -> Callable[[Array], SpectralFits]:
        """Return the member's solver for the penalties at which it is well conditioned.

        The solver uses the Gram matrix if it can. But a tall bag's leverages need orthonormal left
        singular vectors, which only a well-conditioned Gram matrix or an SVD gives.
        """
        needs_left = self.path.leaves_out and not (member.is_empty or member.is_wide)
        if needs_left and member.conditions(np.zeros(1))[0] > LARGEST_PATH_CONDITION:
            return member.by_svd
        return partial(member.by_gram, leaves_out=self.path.leaves_out)

    def _new_sum(self, penalties: int) -> PathSum:
        return PathSum(self.design, self.responses, penalties, leaves_out=self.path.leaves_out)
