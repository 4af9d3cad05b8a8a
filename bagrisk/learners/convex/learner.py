"""Any convex loss, with a ridge and a lasso."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
from numpy.random import Generator

from bagrisk.core.arrays import Array
from bagrisk.core.fields import changed_fields
from bagrisk.ensembles.bag import Bag
from bagrisk.learners.convex.problem import Problems
from bagrisk.learners.convex.solver import solve_all
from bagrisk.learners.learner import OPERATIONS_PER_CALL, Learner, Workload
from bagrisk.learners.losses import LOGISTIC, SQUARED, Loss
from bagrisk.learners.predictor import Linear, Predictor
from bagrisk.learners.ridge.learner import Ridge
from bagrisk.linalg.design import Design

OPERATIONS_PER_DESCENT = 1.5e8  # Python's share of a few dozen gradient steps


@dataclass(frozen=True)
class Convex(Learner):
    """b minimises (1/n) Σ w_i `loss`(y_i, x_iᵀb) + (`ridge`/2) ‖b‖² + `lasso` ‖b‖₁/√d."""

    ridge: float = 0.0
    loss: Loss = SQUARED
    lasso: float = 0.0

    is_linear = False
    is_deterministic = needs_minimiser = True
    batch = 64
    cost = "counted"

    def fit(
        self, design: Design, responses: Array, bags: Iterable[Bag], rng: Generator
    ) -> Iterator[Predictor]:
        waiting, d = iter(bags), design.d
        while batch := list(islice(waiting, self.batch)):
            if math.inf in (self.ridge, self.lasso):
                yield from [Linear(np.zeros((d, responses.shape[1])))] * len(batch)
            elif batch[0].sketch is None and batch[0].column_sketch is None:
                weights = np.array([bag.weights for bag in batch])
                yield from self._solve(design, design.matrix, responses, weights, _masks(batch, d))
            else:
                for bag in batch:  # a dense sketch gives each its own X
                    x, y, weights = bag.view(design.matrix, responses)
                    yield self._solve(design, x, y, weights[None])[0].on_all_columns(bag, d)

    def _solve(
        self, design: Design, x: Array, y: Array, weights: Array, masks: Array | None = None
    ) -> list[Linear]:
        """A member for each row of the weights and of the masks. The `design` gives n and d."""
        size, k = len(weights), y.shape[1]
        problems = Problems(
            x,
            np.tile(y.T, (size, 1)),
            weights.repeat(k, axis=0) / design.n,
            self.loss,
            self.ridge,
            self.lasso / math.sqrt(design.d),
            None if masks is None else masks.repeat(k, axis=0),
        )
        return [Linear(slopes.T) for slopes in solve_all(problems).reshape(size, k, -1)]

    @property
    def needs_labels(self) -> bool:
        return self.loss == LOGISTIC

    @property
    def is_robust(self) -> bool:
        return self.loss != SQUARED or math.inf in (self.ridge, self.lasso)

    def departures(self) -> dict[str, Any]:
        return changed_fields(self)

    def simplified(self) -> Learner:
        return Ridge(self.ridge) if self.loss == SQUARED and self.lasso == 0 else self

    def operations(self, load: Workload) -> float:
        """A weak penalty takes more gradient steps, and then some of Newton's."""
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


def _masks(bags: list[Bag], d: int) -> Array | None:
    if bags[0].columns is None:
        return None
    masks = np.zeros((len(bags), d))
    for mask, bag in zip(masks, bags, strict=True):
        mask[bag.columns] = 1
    return masks
