"""Predicts how each row of a table is scored, under Huber's or the logistic loss ℓ with a ridge.

Row i's left-out score u, from a fit to a random training set without it, is N(μ_i, v_i). At the
random weight W, its negative gradient g solves g = −W ℓ′(y_i, u + c_i g). With means over W and u,
the row has a mean curvature (or gain) a, a fixed weight ω and a working target ỹ:

    a = −E[∂g/∂u]        ω = a/(1 − ac)        ỹ = μ + E[g]/a        v = T(Var g − a²v)

Here T is the transfer matrix of `smoothers.py`, and μ is the left-out prediction of ỹ by the ridge
fit with the weights ω.
"""

import math
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.polynomial.hermite_e import hermegauss, hermevander
from scipy.special import factorial

from bagrisk.core.arrays import Array
from bagrisk.learners.losses import Huber, Loss
from bagrisk.limits.losses.labels import chance_of_error
from bagrisk.limits.losses.normal import Clipped
from bagrisk.limits.table.anderson import fixed_point
from bagrisk.limits.table.smoothers import Smoother
from bagrisk.limits.table.squared import Problem, Solution

TOLERANCE = 1e-6
LEAST_GAIN = 1e-8  # of the largest: every residual of a row can lie beyond Huber's corner
TINY = 1e-30
NODES, MASSES = hermegauss(40)
MASSES = MASSES / MASSES.sum()
ORDERS = np.arange(2, 24)
# A function's values at the nodes, times this, are its coefficients on Hermite's polynomials.
TO_HERMITE = (
    MASSES[:, None] * hermevander(NODES, ORDERS[-1])[:, ORDERS] / np.sqrt(factorial(ORDERS))
)


class _Gradients(NamedTuple):
    """The moments of each row's negative gradient g, given that the row is among the n drawn.

    The means are over the row's weight and its left-out score u.

    Attributes
    ----------
    mean, square : E[g] and E[g²].
    gain, gain_square : −E[∂g/∂u] and E[(∂g/∂u)²].
    at_nodes : g at each quadrature node of u, as a mean over the weight alone.
    """

    mean: Array
    square: Array
    gain: Array
    gain_square: Array
    at_nodes: Array


def solve_other_loss(problem: Problem, loss: Loss) -> Solution:
    """Predict the mean and variance of each table row's score, under Huber's or the logistic loss.

    The score is that of a fit to a random training set that leaves the row out. A fixed point is
    solved with three unknowns for each row: the log of its susceptibility, the score's mean in
    units of y's standard deviation, and the log of the score's variance.
    """
    y, share, unit = problem.y, problem.share, float(problem.y.std()) or 1.0
    moments_at = partial(_huber, loss.corner) if isinstance(loss, Huber) else _logistic

    def evaluated(point: Array) -> tuple[Smoother, Array, _Gradients, Array, Array]:
        log_c, means, log_v = np.split(point, 3)
        c, means, v = np.exp(log_c), unit * means, np.exp(log_v)
        moments = moments_at(problem, c, means, v)
        gains = share * np.maximum(moments.gain, LEAST_GAIN * moments.gain.max())
        smoother = problem.basis.smoother(gains / (1 - gains * c), problem.penalty)
        source = share * moments.square - (share * moments.mean) ** 2 - gains**2 * v
        return smoother, means + share * moments.mean / gains, moments, gains, np.maximum(source, 0)

    def step(point: Array) -> Array:
        smoother, targets, _, _, source = evaluated(point)
        means = targets - smoother.left_out_residuals(targets)
        variances = np.maximum(smoother.transfer(source), TINY * unit**2)
        return np.r_[np.log(smoother.susceptibilities), means / unit, np.log(variances)]

    # The logistic loss is a quarter as curved as the squared one, and starts from the score 0.
    curvature = 0.25 if loss.needs_labels else 1.0
    even = curvature * replace(problem, penalty=problem.penalty / curvature).even_weight()
    first = problem.basis.smoother(np.full(len(y), even), problem.penalty)
    means = (y - first.left_out_residuals(y)) * (not loss.needs_labels)
    start = np.r_[np.log(first.susceptibilities), means / unit, np.full(len(y), 2 * math.log(unit))]
    point = fixed_point(step, start, TOLERANCE)

    smoother, targets, moments, gains, source = evaluated(point)
    _, means, log_v = np.split(point, 3)
    variance, shared = np.exp(log_v), source
    if problem.has_pairs:
        shared = _shared_source(smoother, share, moments, variance)
    variances = variance, smoother.transfer(shared)
    spread = np.maximum(share * moments.gain_square - gains**2, 0.0)
    return Solution(smoother, targets, unit * means, variances, (source, shared), gains, spread)


def _shared_source(smoother: Smoother, share: float, moments: _Gradients, variance: Array) -> Array:
    """Return how much each table row adds to the covariance of two members' scores of other rows.

    The ridge fit `smoother` turns the result linearly into that covariance v₁₂, on which the result
    in turn depends, so the two are solved together. `share` is n/N, `moments` are those of the
    rows' gradients, and `variance` is that of each row's score in one member. By Mehler's formula,
    the mean product of the members' gradients is a power series in v₁₂/`variance`.
    """
    energies = (moments.at_nodes @ TO_HERMITE) ** 2

    def source(correlations: Array) -> Array:
        linear = moments.mean**2 + moments.gain**2 * correlations * variance
        return share * ((1 - share) * linear + np.vecdot(energies, correlations[:, None] ** ORDERS))

    def step(correlations: Array) -> Array:
        return smoother.transfer(source(np.clip(correlations, 0, 1))) / variance

    return source(np.clip(fixed_point(step, np.zeros(len(variance)), TOLERANCE), 0, 1))


def _huber(corner: float, problem: Problem, c: Array, means: Array, variances: Array) -> _Gradients:
    """Return the moments of each row's negative gradient g under Huber's loss, in closed form.

    g = w/(1 + cw) · clip(y − u, k(1 + cw)), for the row's weight w, its susceptibility c and the
    `corner` k. Its left-out score u is normal, with the given `means` and `variances`.
    """
    stretch, deviations = 1 + np.outer(c, problem.weights), np.sqrt(variances)[:, None]
    slopes, corners = problem.weights / stretch, corner * stretch
    residuals = (problem.y - means)[:, None]
    clipped = Clipped(residuals, deviations, corners)
    at_nodes = sum(
        chance
        * slopes[:, [k]]
        * np.clip(residuals - deviations * NODES, -corners[:, [k]], corners[:, [k]])
        for k, chance in enumerate(problem.chances)
    )
    inside = clipped.inside()
    terms = (
        slopes * clipped.clip_mean(),
        slopes**2 * clipped.clip_square(),
        slopes * inside,
        slopes**2 * inside,
    )
    mean, square, gain, gain_square = (term @ problem.chances for term in terms)
    return _Gradients(mean, square, gain, gain_square, np.asarray(at_nodes))


def _logistic(problem: Problem, c: Array, means: Array, variances: Array) -> _Gradients:
    """Return the moments of each row's negative gradient g under the logistic loss.

    g = yw/(1 + exp(z)), for the row's label y, its weight w and its fitted margin z. Its left-out
    score is normal, with the given `means` and `variances`, and `c` is its susceptibility.
    """
    labels = problem.y[:, None]
    margins = labels * (means[:, None] + np.sqrt(variances)[:, None] * NODES)
    totals = np.zeros((4, *margins.shape))
    for weight, chance in zip(problem.weights, problem.chances, strict=True):
        reach = weight * c[:, None]
        error = chance_of_error(margins, reach)
        curvature = error * (1 - error)
        gradient, gain = labels * weight * error, weight * curvature / (1 + reach * curvature)
        totals += chance * np.array([gradient, gradient**2, gain, gain**2])
    mean, square, gain, gain_square = totals @ MASSES
    return _Gradients(mean, square, gain, gain_square, totals[0])
