"""Each row's leverage in one ridge fit, and its exact residual with its weight set to 0."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.linalg import solve_triangular

from bagrisk.core.arrays import Array
from bagrisk.ensembles.bag import Bag
from bagrisk.learners.predictor import LeftOut, Predictor
from bagrisk.learners.ridge.member import gram_factor
from bagrisk.linalg import cholesky
from bagrisk.linalg.design import Design
from bagrisk.linalg.spectrum import spectrum_by_svd

LEAST_SLACK = 1e-6  # below this, 1 − h has too few digits to divide by


def left_out_fit(
    fit: Callable[[Bag], Predictor],
    design: Design,
    y: Array,
    bag: Bag,
    penalty: float,
    *,
    intercept: bool,
) -> LeftOut:
    """Return a ridge member's exact leave-one-out residuals, and its mean of 1 − leverage.

    `fit` fits the member to a bag, and `penalty` is nλ. A row outside the bag has its ordinary
    residual, and a leverage of 0.
    """
    assert bag.weights is not None
    residuals, slack, rows = y - fit(bag).predict(design.matrix), np.ones(design.n), bag.rows
    own = design if bag.has_all_columns else Design(bag.own_columns(design.matrix))
    weights, factor = bag.weights[rows], None
    if 1 < len(rows) <= own.d and penalty < math.inf:
        factor = gram_factor(own, rows, weights, penalty)
    if factor is not None:
        # With M = (K + nλ/w)⁻¹, the residual is (My)_i/M_ii. That holds where the fit interpolates.
        inverse = cholesky.invert(np.tril(factor))
        if intercept:
            totals = inverse.sum(axis=0)
            inverse -= np.outer(totals, totals / totals.sum())
        residuals[rows] = inverse @ y[rows] / inverse.diagonal()[:, None]
        slack[rows] = penalty * inverse.diagonal() / weights
    elif len(rows):
        slack[rows] = _slacks(own.matrix[rows], weights, penalty, intercept=intercept)
        residuals /= np.maximum(slack, LEAST_SLACK)[:, None]
        for row in np.flatnonzero(slack < LEAST_SLACK):
            without = replace(bag, weights=np.where(np.arange(design.n) == row, 0.0, bag.weights))
            residuals[row] = y[row] - fit(without).predict(design.matrix[[row]])[0]
    return LeftOut(residuals, float(slack.mean()), residuals * slack[:, None])


def _slacks(x: Array, weights: Array, penalty: float, *, intercept: bool) -> Array:
    """Return 1 − leverage for each row of `x` in a weighted ridge fit at the `penalty` nλ.

    The leverages are the diagonal of Z(ZᵀZ + nλ)⁺Zᵀ for Z = √w X. With an intercept, X is centred
    first, and each row's share of the total weight is added.
    """
    shares = intercept * weights / weights.sum()
    if intercept:
        x = x - x[0]  # a column that is constant in the bag is then exactly 0
    z = np.sqrt(weights)[:, None] * (x - shares @ x)
    if penalty == math.inf or not z.any():
        return _above_rounding(1 - shares)
    if len(z) > z.shape[1]:
        factor = cholesky.factorise(cholesky.add_to_diagonal((z.T @ z).T, penalty))
        if factor is not None:
            whitened = solve_triangular(factor, z.T, lower=True, check_finite=False)
            return _above_rounding(1 - shares - (whitened**2).sum(axis=0))
    # The penalty's part is kept apart, since a subtraction from 1 would lose its digits.
    spectrum = spectrum_by_svd(z, np.sqrt(weights) if intercept else None)
    squares, is_square = spectrum.left**2, len(spectrum.values) + intercept == len(z)
    unspanned = 0.0 if is_square else _above_rounding(1 - shares - squares.sum(axis=1))
    return unspanned + squares @ (penalty / (spectrum.values**2 + penalty))


def _above_rounding(slacks: Array) -> Array:
    return np.where(slacks < LEAST_SLACK**2, 0.0, slacks)
