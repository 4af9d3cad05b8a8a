"""Least squares, with or without a ridge penalty."""

import math
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, islice
from typing import Any, ClassVar

from numpy.random import Generator

from bagrisk.core.arrays import Array
from bagrisk.core.fields import changed_fields
from bagrisk.ensembles.bag import Bag
from bagrisk.learners.learner import Learner, Workload
from bagrisk.learners.losses import SQUARED, Loss
from bagrisk.learners.predictor import LeftOut, Linear, Predictor
from bagrisk.learners.ridge.ensemble import RidgeEnsemble
from bagrisk.learners.ridge.intercept import InterceptSolver
from bagrisk.learners.ridge.leverage import left_out_fit
from bagrisk.linalg.design import TALLEST_SHARED_GRAM, Design

OPERATIONS_PER_MEMBER = 3e6  # Python's share of one solve
SMALL_SOLVE_SLOWDOWN = 2


@dataclass(frozen=True)
class Ridge(Learner):
    """Weighted least squares with a ridge penalty, solved in closed form.

    For the row weights w, the coefficients b minimise (1/n) Σ w_i (y_i − x_iᵀb)² + `ridge` ‖b‖².
    Of several minimisers, the one of least norm is taken. With `intercept`, each member also has
    an intercept of its own, which is not penalised.
    """

    ridge: float = 0.0
    intercept: bool = False

    loss: ClassVar[Loss] = SQUARED
    lasso: ClassVar[float] = 0.0
    is_linear = ignores_rotations = is_deterministic = has_leverages = True
    penalties: ClassVar[tuple[str, ...]] = ("ridge",)
    cost = "known"

    def fit(
        self, design: Design, responses: Array, bags: Iterable[Bag], rng: Generator
    ) -> Iterator[Predictor]:
        if self.intercept:
            return map(InterceptSolver(design, responses, design.n * self.ridge).fit, bags)
        return (self.fit_bag(design, responses, bag) for bag in bags)

    def fit_bag(self, design: Design, responses: Array, bag: Bag) -> Linear:
        return self.fit_ensembles(design, responses, [bag], [1])[1]

    def fit_ensembles(
        self, design: Design, responses: Array, bags: Iterable[Bag], sizes: Collection[int]
    ) -> dict[int, Linear]:
        """Return the mean of the first B members, for each ensemble size B in `sizes`.

        Members are added in order, so no bit of an ensemble depends on the other sizes.
        """
        if self.intercept:
            solver = InterceptSolver(design, responses, design.n * self.ridge)
            totals = enumerate(accumulate(map(solver.fit, islice(bags, max(sizes)))), 1)
            return {size: total * (1 / size) for size, total in totals if size in sizes}
        ensemble, means = RidgeEnsemble(design, responses, design.n * self.ridge), {}
        for bag in islice(bags, max(sizes)):
            ensemble.add(bag)
            if ensemble.size in sizes:
                means[ensemble.size] = Linear(ensemble.mean())
        return means

    @property
    def is_robust(self) -> bool:
        return self.ridge == math.inf

    def left_out(self, design: Design, responses: Array, bag: Bag) -> LeftOut:
        fit, penalty = partial(self.fit_bag, design, responses), design.n * self.ridge
        return left_out_fit(fit, design, responses, bag, penalty, intercept=self.intercept)

    def along(self, name: str, values: tuple[float, ...]) -> Learner:
        from bagrisk.learners.ridge.path import RidgePath  # it builds on this class

        return RidgePath(intercept=self.intercept, ridges=values)

    def non_default_settings(self) -> dict[str, Any]:
        return changed_fields(self)

    def operations(self, load: Workload) -> float:
        rows, columns = load.rows, load.columns
        solve = rows**3 / 3 if rows <= columns else rows * columns**2 + columns**3 / 3
        solve += 2 * load.responses * rows * min(rows, columns)
        return load.members * (OPERATIONS_PER_MEMBER + SMALL_SOLVE_SLOWDOWN * solve)

    def operations_by_deletion(self, load: Workload) -> float:
        if self.intercept or load.n > TALLEST_SHARED_GRAM * load.d:
            return self.operations(load)
        # The fit on all rows, with its inverse, takes about as long as four members of all rows.
        whole = self.operations(load._replace(rows=load.n, members=4))
        deleted = self.operations(load._replace(rows=load.n - load.rows, columns=load.n))
        return min(self.operations(load), whole + deleted)

    def peak_numbers(self, load: Workload) -> float:
        return 0.0
