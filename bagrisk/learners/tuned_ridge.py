"""Ridge regression with the penalty that minimises the leave-one-out error."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np
from numpy.polynomial.polynomial import polyfit, polyval
from numpy.random import Generator

from bagrisk.core.arrays import Array
from bagrisk.core.fields import changed_fields
from bagrisk.ensembles.bag import Bag
from bagrisk.learners.learner import Learner, Workload
from bagrisk.learners.predictor import Predictor, side_by_side
from bagrisk.learners.ridge.decomposed import DecomposedBag
from bagrisk.learners.ridge.learner import OPERATIONS_PER_MEMBER, Ridge
from bagrisk.learners.ridge.path_sum import PathSum
from bagrisk.linalg.cholesky import LARGEST_CONDITION
from bagrisk.linalg.design import Design

PER_DECADE = 4  # penalties tried per decade; a polynomial finds the least error between them
BEYOND_SPECTRUM = 300  # the factor by which the penalties go past the extreme eigenvalues


@dataclass(frozen=True)
class TunedRidge(Learner):
    """Ridge regression whose penalty is chosen to minimise the ensemble's leave-one-out error.

    The ensemble has `bags` members, which share the penalty. Each response gets a penalty of its
    own. With `intercept`, each member has an intercept.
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
        for y, penalty in zip(
            responses.T, self.best_penalties(design, responses, bags), strict=True
        ):
            fits.append(self.at(penalty / design.n).fit(design, y[:, None], bags, rng))
        return map(side_by_side, zip(*fits, strict=True))

    def at(self, ridge: float) -> Ridge:
        """Return the ridge learner with the fixed penalty `ridge`, and this learner's intercept."""
        return Ridge(ridge, self.intercept)

    def best_penalties(self, design: Design, responses: Array, bags: Sequence[Bag]) -> list[float]:
        """Return, for each response, the penalty nλ of the ensemble's least leave-one-out error."""
        penalties, count, k = None, 0, responses.shape[1]
        total = squares = np.zeros(1)
        for bag in bags:
            member = DecomposedBag(design, responses, bag, intercept=self.intercept)
            if member.is_empty:
                continue  # it predicts 0 at every penalty, and is added below
            # A choice needs fewer digits than a fit, so the Gram matrix serves for longer.
            is_quick = member.growth(np.zeros(1))[0] <= LARGEST_CONDITION and member.gram.any()
            if penalties is None:
                values = (member.of_gram if is_quick else member.of_svd).values
                penalties = _grid(values, float(np.vdot(design.matrix, design.matrix)))
            alone = PathSum(design, responses, len(penalties), leaves_out=True)
            solve = partial(member.by_gram, leaves_out=True) if is_quick else member.by_svd
            alone.add(member, solve(penalties))
            residuals = alone.left_out_residuals(alone.total(), 1)
            total, squares, count = total + residuals, squares + residuals**2, count + 1
        if penalties is None:
            return [0.0] * k
        empty, y = len(bags) - count, responses[:, :, None]
        errors = self._errors(total + empty * y, squares + empty * y**2, len(bags))
        return [_least(penalties, own) for own in errors]

    def _errors(self, total: Array, squares: Array, members: int) -> Array:
        """Return the ensemble's mean squared leave-one-out error, for each response and penalty.

        `total` and `squares` sum the left-out residuals, and their squares, over the `members` that
        were fitted. Those may be fewer than the ensemble's `bags`. Their mean then varies more than
        the whole ensemble's would, and an estimate of that extra variance is subtracted.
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


def _grid(values: Array, usual: float) -> Array:
    """Return penalties on a log scale that reach past a bag's squared singular `values` each way.

    If the bag has no singular values, `usual` gives the size of an eigenvalue instead.
    """
    squares = values**2 if len(values) else np.r_[usual or 1.0]
    low, high = squares.min() / BEYOND_SPECTRUM, squares.max() * BEYOND_SPECTRUM
    return np.geomspace(low, high, math.ceil(PER_DECADE * math.log10(high / low)))


def _least(penalties: Array, errors: Array) -> float:
    """Return the penalty of least error, interpolated between those of a log-spaced grid.

    A quartic is fitted through the least error and its four neighbours. Near an end of the grid,
    the grid's own best penalty is returned.
    """
    place = int(errors.argmin())
    if not 2 <= place < len(errors) - 2:
        return float(penalties[place])
    steps = np.linspace(-1, 1, 401)
    quartic = polyfit(np.arange(-2, 3), errors[place - 2 : place + 3] - errors[place], 4)
    step = steps[polyval(steps, quartic).argmin()]
    return float(penalties[place] * (penalties[1] / penalties[0]) ** step)
