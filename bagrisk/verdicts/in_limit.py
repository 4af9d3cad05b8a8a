"""Estimating a simulation's limit as n grows, by measuring its term of order 1/n.

The means y at three sizes, each twice the last, are fitted by the line y = L + b/n. Here y is a
relative value, such as simulation over theory. The line leaves out the next order, which is taken
to be at most (b/n)² at the least size. So, for a quantile z of Student's t, the limit L is known
to within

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
    """The line y = intercept + slope/n, fitted to a metric's simulated means y at several sizes n.

    Attributes
    ----------
    sizes, means, errors : each n, the mean there, and its standard error.
    intercept, intercept_se : the estimate of the limit as n grows, and its standard error.
    slope, slope_se : the coefficient of 1/n, and its standard error.
    misfit : the distance of the means from the line, in standard errors.
    freedom : the degrees of freedom of the standard errors.
    last_deviation : the standard deviation of one replicate at the largest size.
    """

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
        """A bound on the term in 1/n² that is omitted when simulated means are fitted against 1/n.

        It is taken to be (slope/n)², at the smallest n that was simulated.
        """
        return (self.slope / self.sizes[0]) ** 2

    @property
    def limit_se(self) -> float:
        """The standard error of the extrapolated limit.

        It combines the intercept's standard error with half the bound on the omitted 1/n² term.
        """
        return math.hypot(self.intercept_se, self.next_order / 2)

    def uncertainty(self, comparisons: int) -> float:
        """Return how far the true limit may lie from the intercept of the line fitted in 1/n.

        This is the half-width of a confidence interval, plus a bound on the omitted term in 1/n².
        `comparisons` is the number of verdicts in the run, which share one chance of a false alarm.
        """
        return quantile(self.freedom, comparisons) * self.intercept_se + self.next_order

    def tolerance(self, within: float, comparisons: int) -> float:
        """Return how far the extrapolated limit may lie from the theory before they `disagree`.

        This is the limit's uncertainty, but never under half of the relative error `within`.
        `comparisons` is the number of verdicts in the run, which share one chance of a false alarm.
        """
        return max(self.uncertainty(comparisons), within / 2)

    def resolves(self, within: float, comparisons: int) -> bool:
        """Return whether the limit extrapolated linearly in 1/n is precise enough for a verdict.

        It is if a theory that is off by the relative error `within`, either way, would almost
        surely get `disagree`. `comparisons` is the number of verdicts in the run.
        """
        reach = -float(ndtri(MISS)) * self.intercept_se + self.next_order
        return self.tolerance(within, comparisons) + reach <= least_shift(within)

    def passes_through(self, size: int, mean: float, error: float) -> bool:
        """Return whether this line, fitted in 1/n, predicts a further simulation at n = `size`.

        `mean` is that simulation's mean, and `error` its standard error. The line's own
        uncertainty is allowed for too.
        """
        miss = abs(mean - self.intercept - self.slope / size)
        return miss <= BENT * math.hypot(error, self.intercept_se) + self.next_order + 1e-9

    def is_too_curved(self, within: float) -> bool:
        """Return whether the simulated n are too small to extrapolate a limit linearly in 1/n.

        They are if the means do not lie on a line, or if the term in 1/n is so large that the
        omitted term in 1/n² could hide the relative error `within`.
        """
        least_slope = max(abs(self.slope) - self.slope_se, 0.0)
        return self.misfit > BENT or (least_slope / self.sizes[0]) ** 2 > largest_next_order(within)


def largest_next_order(within: float) -> float:
    """Return the largest term in 1/n² that an extrapolation by a line in 1/n may omit.

    With a larger one, a theory that is off by the relative error `within` might not be exposed.
    """
    return within / 8


def fit_line(sizes: Sequence[int], samples: Sequence[Array], shared_error: float = 0.0) -> Line:
    """Fit y = intercept + slope/n to the mean at each size n, by weighted least squares.

    `samples` has independent values of y for each of `sizes`. `shared_error` is a standard error
    that more samples would not reduce, such as the theory's own. It is added to the intercept's.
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
    """Return the number of replicates at each of three sizes, for extrapolating a limit in 1/n.

    The numbers resolve the relative error `within` at the least cost, with a little to spare
    (Neyman's allocation). `deviations` and `costs` are one replicate's standard deviation and cost
    at each size. `next_order` bounds the omitted term in 1/n², and `shared_error` is a standard
    error that replicates do not reduce.
    """
    spare = least_shift(within) - 2 * min(next_order, 1.5 * largest_next_order(within))
    wanted_se = 0.92 * spare / (quantile(4 * LEAST_REPS, comparisons) - float(ndtri(MISS)))
    wanted_se = math.sqrt(max(wanted_se**2 - shared_error**2, wanted_se**2 / 9))
    weights = np.array([END_WEIGHTS[0], MIDDLE_WEIGHT, END_WEIGHTS[1]]) * deviations
    roots = np.sqrt(costs)
    reps = weights / roots * (weights @ roots) / wanted_se**2
    return [max(math.ceil(count), LEAST_REPS) for count in reps]


def least_shift(within: float) -> float:
    """Return how far simulation/theory falls below 1 if the theory is too high by a share `within`.

    A theory that is too low by the same share moves the ratio further, so this is the harder case.
    """
    return within / (1 + within)


def quantile(freedom: int, comparisons: int) -> float:
    """Return the two-sided critical value of Student's t with `freedom` degrees of freedom.

    The chance of a false alarm, `LEVEL`, is divided among the run's `comparisons` (Bonferroni).
    """
    return -float(stdtrit(freedom, LEVEL / comparisons / 2))
