"""Predicts how each row of a table is scored by ridge on n random rows, under the squared loss.

Row i is among the n with the chance n/N, and then has a weight w from the sampling; otherwise 0.
Call that W. The theory puts one fixed weight ω_i in its place, by way of a mean a_i (its gain):

    a_i = E[W/(1 + W c_i)]        ω_i = a_i/E[1/(1 + W c_i)]

A row's score, in a fit without it, then has the variance v = T(s²∘(e² + v)). Here T is the transfer
matrix of `smoothers.py`, e is the row's left-out residual in the weighted fit, and s² is the
variance of W/(1 + W c_i), which a fixed weight leaves out.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.sparse.linalg import LinearOperator, gmres
from scipy.special import expit

from bagrisk.core.arrays import Array
from bagrisk.core.errors import RunError
from bagrisk.limits.fixed_point import log_root
from bagrisk.limits.table.anderson import fixed_point
from bagrisk.limits.table.bases import Basis
from bagrisk.limits.table.smoothers import Smoother


@dataclass(frozen=True, eq=False)
class Problem:
    """The inputs for predicting each table row's error, under a fit to n random rows of the table.

    Attributes
    ----------
    basis, y : the features and the target of all N rows.
    share : n/N, the chance that a row is among the training rows.
    weights, chances : the sampling's positive weights, and their probabilities, which add up to θ.
    penalty : the ridge penalty on the summed loss, L = nλ.
    has_pairs : whether the covariance of two different members' predictions is needed.
    """

    basis: Basis
    y: Array
    share: float
    weights: Array
    chances: Array
    penalty: float
    has_pairs: bool

    @property
    def theta(self) -> float:
        return float(self.chances.sum())

    def effective_weights(self, susceptibilities: Array) -> Array:
        """Return the fixed weight that stands for each row's random weight W, in the squared loss.

        It is E[W/(1 + Wc)]/E[1/(1 + Wc)], for the row's susceptibility c.
        """
        factors = 1 / (1 + np.multiply.outer(susceptibilities, self.weights))
        absent = max(1 - self.share * self.theta, 0.0)
        gains = self.share * factors @ (self.chances * self.weights)
        return gains / (absent + self.share * factors @ self.chances)

    def even_weight(self) -> float:
        """Return the fixed weight that would stand for a row's random one, were all rows alike.

        The iteration that finds a separate weight for each row of the table starts from it.
        """
        rows, squares = self.basis.rows, self.basis.rows * self.basis.eigenvalues

        def excess(log_weight: float) -> float:
            odds = log_weight + np.log(squares / self.penalty)
            spare = rows - self.basis.has_intercept - len(odds) + expit(-odds).sum()
            susceptibility = (rows - spare) / spare / math.exp(log_weight)
            return log_weight - math.log(self.effective_weights(np.r_[susceptibility])[0])

        return math.exp(log_root(excess))


@dataclass(frozen=True, eq=False)
class Solution:
    """The mean and variance of each table row's score, over random training sets that lack the row.

    Attributes
    ----------
    smoother : a ridge fit to the whole table, with fixed row weights, that stands for the mean fit.
    targets : the targets of that fit.
    means : the mean of each row's score.
    variances : that score's variance in one member, and its covariance between two members.
    sources : for each of the two `variances`, the noise that each training row contributes to it.
    gains : the mean slope of each row's gradient in its score. For the squared loss it is
        E[W/(1 + Wc)], where W is the row's random weight, which is 0 if the row is not drawn.
    gain_variances : that slope's variance.
    """

    smoother: Smoother
    targets: Array
    means: Array
    variances: tuple[Array, Array]
    sources: tuple[Array, Array]
    gains: Array
    gain_variances: Array


def solve_squared(problem: Problem, tolerance: float, rough: Solution | None = None) -> Solution:
    """Predict the mean and variance of each table row's score, under the squared loss.

    The score is that of a fit to a random training set that leaves the row out. A fixed point is
    solved to `tolerance`, starting from the earlier solution `rough` if one is given.
    """

    latest: list[Smoother] = []

    def step(log_weights: Array) -> Array:
        latest.clear()  # it may hold a matrix of all the rows
        latest.append(problem.basis.smoother(np.exp(log_weights), problem.penalty))
        return np.log(problem.effective_weights(latest[0].susceptibilities))

    if rough is None:
        start = np.full(problem.basis.rows, math.log(problem.even_weight()))
    else:
        start = np.log(problem.effective_weights(rough.smoother.susceptibilities))
    fixed_point(step, start, tolerance)
    (smoother,) = latest
    gains = problem.weights / (1 + np.outer(smoother.susceptibilities, problem.weights))
    mean, share = gains @ problem.chances, problem.share
    between = share * (1 - share) * mean**2  # from whether the row is among the n
    within = (gains - mean[:, None]) ** 2 @ problem.chances + max(1 - problem.theta, 0.0) * mean**2
    residuals, same = smoother.left_out_residuals(problem.y), between + share * within

    def errors(spread: Array, which: int) -> tuple[Array, Array]:
        start = None if rough is None else residuals**2 + rough.variances[which]
        squares = _amplified(smoother, spread, residuals**2, tolerance, start)
        return np.maximum(squares - residuals**2, 0.0), spread * squares

    alone = errors(same, 0)
    together = errors(between, 1) if problem.has_pairs else alone
    variances, sources = zip(alone, together, strict=True)
    return Solution(
        smoother, problem.y, problem.y - residuals, variances, sources, share * mean, same
    )


def training_errors(problem: Problem, solution: Solution) -> tuple[float, float]:
    """Return the predicted training error on a table, for one member and for a pair of members.

    The second is the mean product of two different members' residuals. Fitting a row of weight w
    shrinks its left-out residual by the factor 1/(1 + wc).
    """
    factors = 1 / (1 + np.outer(solution.smoother.susceptibilities, problem.weights))
    outside, squares = max(1 - problem.theta, 0.0), (problem.y - solution.means) ** 2
    same = (outside + factors**2 @ problem.chances) * (squares + solution.variances[0])
    different = (outside + factors @ problem.chances) ** 2 * (squares + solution.variances[1])
    return float(same.mean()), float(different.mean())


def mean_leverage(problem: Problem, solution: Solution) -> tuple[float, float]:
    """Return the mean leverage h = wc/(1 + wc), and that of 1 − h, over rows and members."""
    odds = np.outer(solution.smoother.susceptibilities, problem.weights)
    slack = max(1 - problem.theta, 0.0) + np.mean(1 / (1 + odds) @ problem.chances)
    return float(np.mean(odds / (1 + odds) @ problem.chances)), float(slack)


def _amplified(
    smoother: Smoother, spread: Array, squares: Array, tolerance: float, start: Array | None
) -> Array:
    """Return each table row's expected squared error E: its squared bias plus its variance.

    `squares` are the squared biases. Row j's error, times `spread[j]`, acts as noise in the ridge
    fit `smoother`, which turns that noise into variance at the other rows by a matrix T. So GMRES
    solves E = `squares` + T(`spread` · E), to `tolerance`, from any guess `start`. Raise
    `RunError` if it fails, as it does at the threshold.
    """
    size = len(squares)
    system = LinearOperator((size, size), lambda e: e - smoother.transfer(spread * e), dtype=float)
    errors, failed = gmres(system, squares, start, rtol=tolerance, restart=60, maxiter=3)
    if failed or (errors - squares).min() < -max(1e-4, 100 * tolerance) * np.abs(errors).mean():
        raise RunError("its errors grow without bound, as they do at the threshold")
    return errors
