"""Least squares with a ridge penalty below 0."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator

from bagrisk.core.arrays import Array
from bagrisk.ensembles.bag import Bag
from bagrisk.learners.learner import Learner, Workload
from bagrisk.learners.predictor import Linear, Predictor
from bagrisk.learners.ridge.learner import OPERATIONS_PER_MEMBER
from bagrisk.learners.ridge.member import fit_dense
from bagrisk.linalg.design import Design


@dataclass(frozen=True)
class NegativeRidge(Learner):
    """Ridge regression with a negative penalty `ridge`, by the usual closed form.

    A member exists while its Gram matrix plus nλ is positive definite on the span of its rows.
    With `intercept`, each member also has an unpenalised intercept.
    """

    ridge: float
    intercept: bool = False

    is_linear = is_deterministic = needs_minimiser = True
    cost = "known"

    def fit(
        self, design: Design, responses: Array, bags: Iterable[Bag], rng: Generator
    ) -> Iterator[Predictor]:
        with_ones = np.hstack([np.ones((design.n, 1)), responses])
        for bag in bags:
            x, y, weights = bag.view(design.matrix, with_ones)
            roots = np.sqrt(weights[weights > 0])[:, None]
            x, y = roots * x[weights > 0], roots * y[weights > 0]
            slopes, intercepts = self._solve(x, y[:, 1:], y[:, 0], design.n * self.ridge)
            yield Linear(bag.expanded(slopes, design.d), intercepts)

    def _solve(self, x: Array, y: Array, ones: Array, penalty: float) -> tuple[Array, Array]:
        """Return the ridge coefficients and the intercepts for the weighted rows `x` and `y`.

        `ones` is the intercept's column, weighted in the same way.
        """
        mean = ones / (ones @ ones) if self.intercept and len(ones) else 0 * ones
        x_mean, y_mean = mean @ x, mean @ y
        slopes = np.zeros((x.shape[1], y.shape[1]))
        if x.size and len(x) > self.intercept:
            slopes = fit_dense(x - np.outer(ones, x_mean), y - np.outer(ones, y_mean), penalty)
        return slopes, y_mean - x_mean @ slopes

    @property
    def is_robust(self) -> bool:
        return False

    def non_default_settings(self) -> dict[str, Any]:
        return {"negative ridge": self.ridge} | ({"intercept": True} if self.intercept else {})

    def operations(self, load: Workload) -> float:
        least = min(load.rows, load.columns)
        solve = least**2 * max(load.rows, load.columns) + least**3
        return load.members * (OPERATIONS_PER_MEMBER + 60 * load.n * load.d + 2 * solve)
