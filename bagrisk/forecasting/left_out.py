"""Leave-one-out cross-validation of ridge on a table, and the part of its error that is variance.

The hat matrix H takes the targets y to the fitted values. The fit without row i has the residual
e_i = (y − Hy)_i/(1 − H_ii) there, and weighs row j's target by H_ij/(1 − H_ii). So the noise in
the other rows' targets adds this variance to the sum of the squared errors:

    Σ_i Σ_(j≠i) H_ij² e_j²/(1 − H_ii)²
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve

from bagrisk.core.arrays import Array
from bagrisk.forecasting.sample import SampleSpectrum

HIGH_LEVERAGE = 0.9
BLOCK_ROWS = 4096  # rows that are weighted at a time, to stay within the processor's cache
LARGE_SHARE = 0.25  # of a column's variance, in one row
MOST_REFITS = 30
ROUNDING = 1e-12


@dataclass(frozen=True, eq=False)
class LeftOutPath:
    """The results of leave-one-out cross-validation of ridge on a table, over a grid of penalties.

    Attributes
    ----------
    best_penalty : the penalty with the least leave-one-out squared error.
    best_residuals : shape (N,). Each row's residual from the fit without it, at that penalty.
    variance_shares : for each penalty, the share of the error that is variance, caused by the
        noise in the training rows' targets.
    """

    best_penalty: float
    best_residuals: Array
    variance_shares: Array


def left_out_path(sample: SampleSpectrum) -> LeftOutPath:
    """Cross-validate ridge by leave-one-out, at each of `sample.penalties`.

    The result holds the best penalty, the residuals there, and the share of each penalty's error
    that is variance. On a tall table, the time and the memory are linear in the number of rows.
    """
    vectors, penalties = sample.eigenvectors, sample.penalties
    # Both are built up from least squares, so that they keep their digits near interpolation.
    shrinkage = penalties[:, None] / (sample.eigenvalues + penalties[:, None])
    slack = sample.least_squares_slack + shrinkage @ (vectors**2).T
    residuals = sample.least_squares_residuals + (shrinkage * sample.projections) @ vectors.T
    residuals /= slack
    totals = np.vecdot(residuals, residuals)

    basis = np.column_stack([vectors, np.full(sample.rows, sample.rows**-0.5)])
    scatter = np.array(
        [
            _scatter(basis, np.append(1 - shrinkage[k], 1), slack[k], residuals[k])
            for k in range(len(penalties))
        ]
    )
    best = totals.argmin()
    return LeftOutPath(float(penalties[best]), residuals[best].copy(), scatter / (scatter + totals))


def _scatter(basis: Array, gains: Array, slack: Array, residuals: Array) -> float:
    """Return the part of ridge's summed leave-one-out squared error that is variance.

    The variance comes from the noise in the other rows' targets. It is
    Σ_i Σ_(j≠i) H_ij² e_j²/slack_i², for the hat matrix H = `basis` diag(`gains`) `basis`ᵀ, the
    left-out `residuals` e, and `slack` = 1 − H_ii.

    Most rows i are summed through two small Gram matrices, and the term j = i is then subtracted.
    For a row of high leverage that term would swamp the rest, so its row of H is formed instead.
    """
    is_high = slack < 1 - HIGH_LEVERAGE
    total = 0.0
    high = np.flatnonzero(is_high)
    # Forming no more rows at once than the basis has columns keeps the memory linear.
    for start in range(0, len(high), len(gains)):
        rows = high[start : start + len(gains)]
        hat = (basis[rows] * gains) @ basis.T
        hat[np.arange(len(rows)), rows] = 0
        total += float(np.square(hat, out=hat) @ residuals**2 @ slack[rows] ** -2.0)
    if not is_high.all():
        weights = np.where(is_high, 0, 1 / slack)
        total += float(gains @ (_gram(basis, weights) * _gram(basis, residuals)) @ gains)
        total -= float(np.sum((weights * (1 - slack) * residuals) ** 2))
    return max(total, 0.0)


def _gram(basis: Array, scales: Array) -> Array:
    """Return BᵀB, where B is `basis` with each row multiplied by its scale."""
    gram = np.zeros((basis.shape[1], basis.shape[1]))
    for start in range(0, len(basis), BLOCK_ROWS):
        rows = slice(start, start + BLOCK_ROWS)
        block = basis[rows] * scales[rows, None]
        gram += block.T @ block
    return gram


def rescale_extreme_rows(
    columns: Array, response: Array, residuals: Array, penalty: float
) -> Array:
    """Return the left-out `residuals`, with those of the most extreme rows found by refitting.

    The formula for leave-one-out keeps the whole table's scales. That flatters a row that holds
    much of a column's variance: as a new row, it would lie far outside the scale of the others.

    `columns` is standardised, of shape (N, d), and `penalty` is added to its Gram matrix.
    """
    shares = columns**2 / (len(response) - 1)
    # A column that is constant without a row has no weight in its prediction, at any scale.
    largest = np.max(shares, axis=1, where=shares < 1 - ROUNDING, initial=0)
    extreme = np.argsort(-largest, kind="stable")[:MOST_REFITS]
    residuals = residuals.copy()
    for row in extreme[largest[extreme] > LARGE_SHARE]:
        residuals[row] = response[row] - _prediction(columns, response, row, penalty)
    return residuals


def _prediction(columns: Array, response: Array, row: int, penalty: float) -> float:
    """Predict one row by ridge on the other rows, which alone set the columns' scales."""
    x, y = np.delete(columns, row, axis=0), np.delete(response, row)
    centre, variances = x.mean(axis=0), x.var(axis=0)
    scales = np.where(variances > ROUNDING, np.sqrt(variances), np.inf)
    x, new = (x - centre) / scales, (columns[row] - centre) / scales
    if len(x) > x.shape[1]:
        gram, left, right = x.T @ x, new, x.T @ (y - y.mean())
    else:
        gram, left, right = x @ x.T, x @ new, y - y.mean()
    return float(y.mean() + left @ solve(gram + penalty * np.eye(len(gram)), right, assume_a="pos"))
