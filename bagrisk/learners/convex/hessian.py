"""Newton's step for one convex problem, in any subset of its coefficients."""

import numpy as np

from bagrisk.core.arrays import Array, Indices
from bagrisk.core.errors import RunError
from bagrisk.learners.convex.problem import Problems
from bagrisk.learners.work import count
from bagrisk.linalg.cholesky import add_to_diagonal, block, factorise, solve

DAMPING = 1e-10  # of the mean curvature, so that a flat direction has a long step, but a step


class Hessian:
    """The Hessian ZᵀZ + λI of one convex problem, where λ is the ridge or else a tiny damping.

    Z is X with each row times the root of its weight and of the loss's curvature there. ZᵀZ is
    kept for as long as the curvatures stay the same, as the squared loss's always do.
    """

    def __init__(self, problem: Problems) -> None:
        self.problem = problem
        self.ridge = max(problem.ridge, DAMPING * float(problem.weights[0] @ problem.row_power))
        self._curvatures: Array = np.empty(0)
        self._columns: Array = np.empty((0, 0))  # Zᵀ
        self._gram: Array | None = None

    def move_to(self, coefficients: Array) -> None:
        """Update the Hessian to its value at `coefficients`."""
        problem = self.problem
        scores = problem.features @ coefficients
        curvatures = problem.weights[0] * problem.loss.curvature(problem.responses[0], scores)
        if np.array_equal(curvatures, self._curvatures):
            return
        columns = problem.features.T * np.sqrt(curvatures)
        self._curvatures = curvatures
        self._columns = columns if curvatures.all() else columns.compress(curvatures > 0, axis=1)
        is_narrow = len(columns) <= 1.5 * self._columns.shape[1]
        self._gram = self._columns @ self._columns.T if is_narrow else None
        count(quadratic=100 * columns.size, cubic=is_narrow * len(columns) * self._columns.size)

    def newton_step(self, slopes: Array, free: Indices) -> Array:
        """Return Newton's step for the gradient `slopes`, moving only the `free` coefficients."""
        step = self._penalised_step(slopes, free)
        if self.problem.has_intercept and len(slopes) - 1 in free:
            # The intercept's penalty is taken out again, by Sherman and Morrison's formula.
            unit = self._penalised_step(self.problem.penalised - np.ones(len(slopes)), free)
            step += unit * self.ridge * step[-1] / max(1 - self.ridge * unit[-1], DAMPING)
        return step

    def _penalised_step(self, slopes: Array, free: Indices) -> Array:
        """Return Newton's step as it would be if the ridge also penalised the intercept.

        With fewer rows than `free` columns, the smaller system over the rows may be solved instead.
        """
        step, downhill, rows = np.zeros_like(slopes), -slopes[free], self._columns.shape[1]
        side = len(free) if self._gram is not None else min(len(free), rows)
        products = 0 if self._gram is not None else side * len(free) * rows
        entries = 100 * side**2 + 60 * self.problem.features.size
        count(constant=6e6, quadratic=entries, cubic=products + 2 * side**3 / 3)
        if not (rows and len(free)):
            step[free] = downhill / self.ridge
        elif self._gram is not None:
            step[free] = self._solve(block(self._gram, free), downhill)
        elif len(columns := self._columns.take(free, 0)) <= rows:
            step[free] = self._solve((columns @ columns.T).T, downhill)
        else:
            in_rows = self._solve((columns.T @ columns).T, downhill @ columns)
            step[free] = (downhill - columns @ in_rows) / self.ridge
        return step

    def _solve(self, gram: Array, right_side: Array) -> Array:
        # The damping bounds its least eigenvalue.
        factor = factorise(add_to_diagonal(gram, self.ridge), certified=True)
        if factor is None:
            raise RunError("a member's columns differ too much in size to be solved; raise ridge")
        return solve(factor, right_side)
