"""An ensemble on one response, with intercepts and its exact leave-one-out residuals.

Each member has an unpenalised intercept of its own. The ensemble's left-out residual on a row is
the mean of its members', with that row's weight set to 0 in every bag and nλ unchanged.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from bagrisk.estimator.design import Design
from bagrisk.estimator.left_out import Bag, by_gram, by_normal_equations
from bagrisk.estimator.left_out_svd import SingularSolver
from bagrisk.estimator.members import MemberSum
from bagrisk.model.arrays import Array


@dataclass(frozen=True, eq=False)
class RegressionFit:
    coefficients: Array  # (d,)
    intercept: float
    residuals: Array  # (n,)
    left_out_residuals: Array  # (n,)


class Regression:
    """X of shape (n, d) and y of shape (n,), with what all ensembles on them share.

    With intercepts, shifting X and y changes no fit, and keeps large offsets out of the products.
    """

    def __init__(self, features: Array, response: Array, *, intercept: bool) -> None:
        self.has_intercept = intercept
        self.offsets = features.mean(axis=0) if intercept else np.zeros(features.shape[1])
        self.level = float(response.mean()) if intercept else 0.0
        self.design, self.response = Design(features - self.offsets), response - self.level
        self._singular = SingularSolver(self.design)

    def fit(self, members: Iterable[Array], ridge: float) -> RegressionFit:
        """The ensemble of these row weights, at the penalty λ."""
        design, response, penalty = self.design, self.response, self.design.n * ridge
        total, intercept, count = MemberSum(design, 1), 0.0, 0
        residuals, left_out = np.zeros(design.n), np.zeros(design.n)
        for member in members:
            rows, count = member.nonzero()[0], count + 1
            if len(rows) == 0:  # an empty bag predicts 0
                intercept -= self.level
                residuals += response + self.level
                left_out += response + self.level
                continue
            bag = Bag(rows, member[rows], response[rows], penalty, self.has_intercept, self.offsets)
            solve = by_gram if len(rows) <= design.d + self.has_intercept else by_normal_equations
            solved = solve(design, bag) or self._singular.solve(bag)
            total.add(solved.fit)
            intercept += solved.intercept
            own = response - solved.fit.fitted(design)[:, 0] - solved.intercept
            residuals += own
            # Outside its bag, a member's residual is a left-out one already.
            own[rows] = solved.left_out if len(rows) > 1 else bag.targets + self.level
            left_out += own
        coefficients = total.coefficients()[:, 0] / count
        intercept = intercept / count + self.level - float(self.offsets @ coefficients)
        return RegressionFit(coefficients, intercept, residuals / count, left_out / count)
