"""The limit of a simulation, by measuring its term of order 1/n.

The means y at three sizes, each twice the last, are fitted by the line y = L + b/n. Here y is a
share of some scale, such as simulation over theory. The line leaves out the next order, which is
taken to be at most (b/n)² at the least size. So L is known to within

    z · (its standard error) + (b/n_least)²
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri, stdtrit

from bagrisk.core.arrays import Array

LEVEL = 1e-4  # the chance of a false alarm from Monte Carlo error, in a whole run
MISS = 0.01  # the chance of passing a theory that is off by just the share asked for
BENT = 3.5  # standard errors by which the middle mean may miss the line
# The line is mostly fixed by its ends. The middle size is there to show that it is straight.
END_WEIGHTS, MIDDLE_WEIGHT = (1 / 3, 4 / 3), 0.25
LEAST_REPS = 24


@dataclass(frozen=True)
class Line:
    """y = `intercept` + `slope`/n, through `means` with `errors` at the `sizes`."""

    sizes: tuple[int, ...]
    means: tuple[float, ...]
    errors: tuple[float, ...]
    intercept: float
    intercept_se: float
    slope: float
    slope_se: float
    misfit: float  # in standard errors
    freedom: int  # of those errors
    last_deviation: float  # of one replicate at the largest size

    @property
    def next_order(self) -> float:
        return (self.slope / self.sizes[0]) ** 2

    @property
    def limit_se(self) -> float:
        """The intercept's standard error, with the next order counted as a further error."""
        return math.hypot(self.intercept_se, self.next_order / 2)

    def uncertainty(self, comparisons: int) -> float:
        """How far the true limit may lie from the intercept."""
        return quantile(self.freedom, comparisons) * self.intercept_se + self.next_order

    def tolerance(self, within: float, comparisons: int) -> float:
        """No theory is faulted for under half of the share asked for, however sharp the line."""
        return max(self.uncertainty(comparisons), within / 2)

    def resolves(self, within: float, comparisons: int) -> bool:
        """Whether a theory that is off by that share, either way, would exceed the tolerance."""
        reach = -float(ndtri(MISS)) * self.intercept_se + self.next_order
        return self.tolerance(within, comparisons) + reach <= least_shift(within)

    def passes_through(self, size: int, mean: float, error: float) -> bool:
        """Whether the mean at a larger size lies on the line, as far as their errors can tell."""
        miss = abs(mean - self.intercept - self.slope / size)
        return miss <= BENT * math.hypot(error, self.intercept_se) + self.next_order + 1e-9

    def is_too_curved(self, within: float) -> bool:
        """Whether the sizes must go up, for a term in 1/n that is surely large, or for a bend."""
        least_slope = max(abs(self.slope) - self.slope_se, 0.0)
        return self.misfit > BENT or (least_slope / self.sizes[0]) ** 2 > largest_next_order(within)


def largest_next_order(within: float) -> float:
    return within / 8


def fit_line(sizes: Sequence[int], samples: Sequence[Array], shared_error: float = 0.0) -> Line:
    """Weighted least squares on each size's mean, from independent samples of y.

    `shared_error` is one that no number of samples reduces, such as the theory's own.
    """
    means = np.array([sample.mean() for sample in samples])
    errors = np.array([sample.std(ddof=1) / math.sqrt(len(sample)) for sample in samples])
    scales = np.maximum(errors, 1e-12 + 1e-6 * errors.max())  # a value may have no scatter
    design = np.column_stack([np.ones(len(sizes)), sizes[0] / np.array(sizes)])
    solver = np.linalg.pinv(design / scales[:, None])
    solution, deviations = solver @ (means / scales), np.linalg.norm(solver, axis=1)
    return Line(
        tuple(sizes),
        tuple(means.tolist()),
        tuple(errors.tolist()),
        intercept=float(solution[0]),
        intercept_se=math.hypot(deviations[0], shared_error),
        slope=float(solution[1]) * sizes[0],
        slope_se=float(deviations[1]) * sizes[0],
        misfit=float(np.linalg.norm((means - design @ solution) / scales)),
        freedom=min(map(len, samples)) - 1,
        last_deviation=float(samples[-1].std(ddof=1)),
    )


def plan_reps(
    deviations: Sequence[float],
    costs: Sequence[float],
    within: float,
    next_order: float,
    comparisons: int,
    shared_error: float = 0.0,
) -> list[int]:
    """The replicates at each size that resolve `within` at the least cost, with a little to spare.

    `deviations` and `costs` are those of one replicate. This is Neyman's allocation.
    """
    spare = least_shift(within) - 2 * min(next_order, 1.5 * largest_next_order(within))
    wanted_se = 0.92 * spare / (quantile(4 * LEAST_REPS, comparisons) - float(ndtri(MISS)))
    wanted_se = math.sqrt(max(wanted_se**2 - shared_error**2, wanted_se**2 / 9))
    weights = np.array([END_WEIGHTS[0], MIDDLE_WEIGHT, END_WEIGHTS[1]]) * deviations
    roots = np.sqrt(costs)
    reps = weights / roots * (weights @ roots) / wanted_se**2
    return [max(math.ceil(count), LEAST_REPS) for count in reps]


def least_shift(within: float) -> float:
    """The intercept's shift for a theory that is too high by that share. One too low gives more."""
    return within / (1 + within)


def quantile(freedom: int, comparisons: int) -> float:
    """z: Student's, for the `LEVEL` divided among the comparisons."""
    return -float(stdtrit(freedom, LEVEL / comparisons / 2))
