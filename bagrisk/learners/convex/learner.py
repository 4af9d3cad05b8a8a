"""The learner for any convex loss, with ridge and lasso penalties."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, ClassVar

import numpy as np
from numpy.random import Generator

from bagrisk.core.arrays import Array
from bagrisk.core.errors import RunError, SettingError
from bagrisk.core.fields import changed_fields
from bagrisk.ensembles.bag import Bag
from bagrisk.learners.convex.problem import Problems
from bagrisk.learners.convex.solver import solve_all
from bagrisk.learners.learner import OPERATIONS_PER_CALL, Learner, Workload
from bagrisk.learners.losses import SQUARED, Loss
from bagrisk.learners.predictor import Linear, Predictor
from bagrisk.learners.ridge.learner import Ridge
from bagrisk.learners.ridge.negative import NegativeRidge
from bagrisk.linalg.design import Design

OPERATIONS_PER_DESCENT = 1.5e8  # Python's share of a few dozen gradient steps
WARM_SHARE = {True: 0.5, False: 0.75}  # of the work that a good start leaves, with a lasso or not


@dataclass(frozen=True)
class Convex(Learner):
    """A learner that minimises a convex loss with ridge and lasso penalties.

    For the row weights w, the coefficients b minimise

        (1/n) Σ w_i `loss`(y_i, x_iᵀb) + (`ridge`/2) ‖b‖² + `lasso` ‖b‖₁/√d

    With `intercept`, each member also has an intercept of its own, which is not penalised.
    """

    ridge: float = 0.0
    loss: Loss = SQUARED
    lasso: float = 0.0
    intercept: bool = False

    is_linear = False
    is_deterministic = needs_minimiser = True
    penalties: ClassVar[tuple[str, ...]] = ("lasso", "ridge")
    batch = 64
    cost = "counted"

    def fit(
        self, design: Design, responses: Array, bags: Iterable[Bag], rng: Generator
    ) -> Iterator[Predictor]:
        waiting, d = iter(bags), design.d
        centre = design.matrix.mean(axis=0) if self.intercept else np.zeros(d)
        rows = design.matrix - centre if self.intercept else design.matrix
        ones = np.ones((design.n, 1))
        while batch := list(islice(waiting, self.batch)):
            if batch[0].sketch is None and batch[0].column_sketch is None:
                weights = np.array([bag.weights for bag in batch])
                fits = self._solve(design, rows, ones, responses, weights, _masks(batch, d))
            else:
                fits = []
                for bag in batch:  # a dense sketch gives each its own X
                    x, y, weights = bag.view(rows, np.hstack([ones, responses]))
                    (fit,) = self._solve(design, x, y[:, :1], y[:, 1:], weights[None])
                    fits.append(Linear(bag.expanded(fit.slopes, d), fit.intercepts))
            yield from (Linear(fit.slopes, fit.intercepts - centre @ fit.slopes) for fit in fits)

    def _solve(
        self,
        design: Design,
        x: Array,
        ones: Array,
        y: Array,
        weights: Array,
        masks: Array | None = None,
    ) -> list[Linear]:
        """Return one fitted member for each row of `weights`, all solved together on `x` and `y`.

        The matching row of `masks` marks the columns that a member may use. `ones` is the
        intercept's column. `design` gives only the n and d that scale the objective.
        """
        size, k, columns = len(weights), y.shape[1], x.shape[1]
        ridge, lasso = self.ridge, self.lasso / math.sqrt(design.d)
        if math.inf in (ridge, lasso):
            x, masks, ridge, lasso = x[:, :0], None, 1.0, 0.0
        scale, kept = 0.0, x.shape[1]
        if self.intercept:
            self._refuse_one_class(y, weights)
            # At this scale the loss is as curved along the intercept as along the other columns.
            scale = math.sqrt(np.vdot(x, x) / max(x.size, 1) + ridge) or 1.0
            x = np.hstack([x, scale * ones])
            masks = None if masks is None else np.c_[masks, np.ones(size)]
        problems = Problems(
            x,
            np.tile(y.T, (size, 1)),
            weights.repeat(k, axis=0) / design.n,
            self.loss,
            ridge,
            lasso,
            None if masks is None else masks.repeat(k, axis=0),
            self.intercept,
        )
        k *= self.fits
        solved = self._minimisers(problems, design.d).reshape(size, k, x.shape[1])
        slopes = np.zeros((size, columns, k))
        slopes[:, :kept] = solved[..., :kept].mT
        return list(map(Linear, slopes, scale * solved[..., kept:].sum(axis=2)))

    def _minimisers(self, problems: Problems, d: int) -> Array:
        """Return the coefficients that minimise each of the `problems`.

        The number of columns `d` is for `ConvexPath`, which divides its lasso penalties by √d.
        """
        return solve_all(problems)

    def along(self, name: str, values: tuple[float, ...]) -> Learner:
        return ConvexPath(**vars(self), varied=name, values=values)

    def _refuse_one_class(self, y: Array, weights: Array) -> None:
        rows = (weights > 0).astype(np.float64)
        counts = rows.sum(axis=1, keepdims=True)
        if self.needs_labels and ((np.abs(rows @ y) == counts) & (counts > 0)).any():
            raise RunError(
                "a bag's labels are all of one class, so the logistic loss has no finite "
                "intercept; raise n or theta"
            )

    @property
    def needs_labels(self) -> bool:
        return self.loss.needs_labels

    @property
    def is_robust(self) -> bool:
        return not self.loss.is_quadratic or math.inf in (self.ridge, self.lasso)

    def non_default_settings(self) -> dict[str, Any]:
        return changed_fields(self)

    def simplified(self) -> Learner:
        is_ridge = self.loss.is_quadratic and self.lasso == 0
        if self.ridge < 0 and not is_ridge:
            raise SettingError("ridge", "only least squares can have a penalty below 0")
        if self.ridge < 0:
            return NegativeRidge(self.ridge, self.intercept)
        return Ridge(self.ridge, self.intercept) if is_ridge else self

    def operations(self, load: Workload) -> float:
        """Return a rough count of the floating-point operations that the workload takes.

        A weak penalty takes more gradient steps, and then some Newton steps.
        """
        n, d, rows = load.n, load.d, load.rows
        if self.lasso == 0 and load.columns == d:
            d = min(d, round(1.5 * n))
        crowding = min(load.columns / rows, 3.0) / (1 + 10 * self.ridge / load.column_variance)
        newton_steps = 2.0 * (self.ridge == self.lasso == 0)
        if self.lasso > 0:
            newton_steps = 3 * max(crowding - 1, 0) / math.sqrt(self.lasso + 1e-4)
        each = (25 + 50 * crowding) * (3 * n * d + 300 * (n + d))
        each += newton_steps * (OPERATIONS_PER_CALL / 2 + 3 * rows * min(rows, load.columns) ** 2)
        batches = math.ceil(load.members / self.batch)
        return load.members * load.responses * each + batches * OPERATIONS_PER_DESCENT


@dataclass(frozen=True)
class ConvexPath(Convex):
    """A convex learner that fits at all the ascending `values` of the penalty named `varied`.

    Each fit starts from the fit at the next larger value, and must meet the same optimality
    conditions as a fit made alone.
    """

    varied: str = "lasso"
    values: tuple[float, ...] = ()

    penalties: ClassVar[tuple[str, ...]] = ()

    @property
    def fits(self) -> int:
        return len(self.values)

    def _minimisers(self, problems: Problems, d: int) -> Array:
        scale, found = d**-0.5 if self.varied == "lasso" else 1.0, list[Array]()
        for value in reversed(self.values):
            penalty: dict[str, Any] = {self.varied: scale * value}
            found.append(solve_all(replace(problems, **penalty), found[-1] if found else None))
        return np.stack(found[::-1], axis=1)

    def operations(self, load: Workload) -> float:
        penalties: list[dict[str, Any]] = [{self.varied: value} for value in self.values]
        *smaller, largest = (Convex.operations(replace(self, **each), load) for each in penalties)
        return largest + WARM_SHARE[self.lasso > 0] * sum(smaller)


def _masks(bags: list[Bag], d: int) -> Array | None:
    """Return a 0/1 row for each bag that marks its columns, or None if the bags take them all."""
    if bags[0].columns is None:
        return None
    masks = np.zeros((len(bags), d))
    for mask, bag in zip(masks, bags, strict=True):
        mask[bag.columns] = 1
    return masks
