"""Ridge with the penalty that a person would take: the one of least leave-one-out error."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.polynomial.polynomial import polyfit, polyval
from numpy.random import Generator

from bagrisk.core.arrays import Array
from bagrisk.core.fields import changed_fields
from bagrisk.ensembles.bag import Bag
from bagrisk.learners.learner import Learner, Workload
from bagrisk.learners.left_out.axes import Axes, principal_axes
from bagrisk.learners.left_out.bags import NestedBags
from bagrisk.learners.left_out.general import solve_general, svd_of_table
from bagrisk.learners.predictor import Predictor, side_by_side
from bagrisk.learners.ridge.learner import OPERATIONS_PER_MEMBER, Ridge
from bagrisk.linalg.design import Design

PER_DECADE = 4  # penalties; a polynomial then finds the least between them
BEYOND_SPECTRUM = 300  # the factor by which they go past the least and the largest eigenvalue


@dataclass(frozen=True)
class TunedRidge(Learner):
    """Ridge, at the one penalty that gives the ensemble of `bags` members its least `loo_error`.

    Each response gets a penalty of its own. With `intercept`, each member has an intercept.
    """

    bags: float = 1
    intercept: bool = False
    ridge: ClassVar[float] = math.nan  # it varies from one replicate to the next

    is_linear = False
    is_deterministic = True
    batch = 1_000_000_000  # every member has a say in the penalty
    cost = "known"

    def fit(
        self, design: Design, responses: Array, bags: Iterable[Bag], rng: Generator
    ) -> Iterator[Predictor]:
        bags, fits = list(bags), []
        for y in responses.T:
            ridge = self._best_penalty(design.matrix, y, bags) / design.n
            fits.append(self.at(ridge).fit(design, y[:, None], bags, rng))
        return map(side_by_side, zip(*fits, strict=True))

    def at(self, ridge: float) -> Ridge:
        """Return the learner that has that fixed penalty."""
        return Ridge(ridge, self.intercept)

    def _best_penalty(self, x: Array, y: Array, bags: Sequence[Bag]) -> float:
        """Return the nλ of least leave-one-out error."""
        penalties, count = None, 0
        total = squares = np.zeros(1)
        for bag in bags:
            assert bag.weights is not None
            own, weights = bag.own_columns(x), bag.weights[bag.rows]
            if not (len(weights) and own.size):
                continue  # it predicts 0 at every penalty, and is added below
            axes = principal_axes(own[bag.rows], weights, self.intercept)
            if penalties is None:
                penalties = _grid(axes, weights.sum() * np.mean(x**2) * own.shape[1])
            residuals = self._left_out_residuals(own, y, bag, axes, penalties)
            total, squares, count = total + residuals, squares + residuals**2, count + 1
        if penalties is None:
            return 0.0
        empty = len(bags) - count
        total, squares = total + empty * y[:, None], squares + empty * y[:, None] ** 2
        return _least(penalties, self._errors(total, squares, len(bags)))

    def _left_out_residuals(
        self, x: Array, y: Array, bag: Bag, axes: Axes, penalties: Array
    ) -> Array:
        """Return one member's residual on each row with that row left out: (n, penalties)."""
        assert bag.weights is not None
        rows = bag.rows
        places = np.arange(len(rows))
        whole = NestedBags(places, bag.weights[rows], np.ones_like(places), np.r_[len(rows)])
        parts = svd_of_table(axes, whole)
        path = solve_general(axes, y[rows], whole, parts, penalties, self.intercept)
        scores = (x - axes.centre) @ axes.directions.T
        residuals = y[:, None] - scores @ path.coefficients - path.intercepts
        residuals[rows] += path.optimism
        return residuals

    def _errors(self, total: Array, squares: Array, members: int) -> Array:
        """Return the ensemble's error at each penalty, from sums over the fitted `members`.

        Where those stand for a larger ensemble, the excess of their own scatter is taken off.
        """
        mean_squares = (total / members) ** 2
        if members > 1:
            scatter = (squares - members * mean_squares) / (members - 1)
            mean_squares -= (1 / members - 1 / self.bags) * scatter
        return mean_squares.mean(axis=0)

    @property
    def is_robust(self) -> bool:
        return False

    def non_default_settings(self) -> dict[str, Any]:
        return {"tuning": "loo"} | {k: v for k, v in changed_fields(self).items() if k != "bags"}

    def operations(self, load: Workload) -> float:
        rank = min(load.rows, load.columns)
        each = 12 * rank * load.rows * load.columns + 400 * load.n * (rank + 100)
        return load.members * load.responses * (10 * OPERATIONS_PER_MEMBER + each)

    def peak_numbers(self, load: Workload) -> float:
        return 8 * load.n * (load.d + 100) + load.members * load.n


def _grid(axes: Axes, usual: float) -> Array:
    """Return penalties on a log scale, from below a bag's spectrum to above it.

    A bag with no axes has no spectrum, and takes the `usual` size of an eigenvalue in its place.
    """
    squares = axes.lengths**2 if axes.count else np.r_[usual or 1.0]
    low, high = squares.min() / BEYOND_SPECTRUM, squares.max() * BEYOND_SPECTRUM
    return np.geomspace(low, high, math.ceil(PER_DECADE * math.log10(high / low)))


def _least(penalties: Array, errors: Array) -> float:
    """Return the penalty at the bottom of a quartic through the least error and its neighbours."""
    place = int(errors.argmin())
    if not 2 <= place < len(errors) - 2:
        return float(penalties[place])
    steps = np.linspace(-1, 1, 401)
    quartic = polyfit(np.arange(-2, 3), errors[place - 2 : place + 3] - errors[place], 4)
    step = steps[polyval(steps, quartic).argmin()]
    return float(penalties[place] * (penalties[1] / penalties[0]) ** step)
