"""A member with duplicate rows, collinear columns or leverages of 1, and its left-out residuals.

Z and z are the bag's X and y scaled by √w. With an intercept, the direction √w is dropped from
both. Let U and s be Z's singular vectors and values, P = U (s² + nλ)⁻¹ Uᵀ, and N the projection
on what both U and √w leave out. Row i's left-out residual, times √w_i, is

    (Nz + nλ Pz)_i / (N + nλ P)_ii

and where N_ii = 0 the penalty cancels, which gives its limit (Pz)_i/P_ii. Neither is formed.
"""

from functools import cached_property

import numpy as np
from scipy.linalg import qr, svd

from bagrisk.estimator.design import Design
from bagrisk.estimator.left_out import Bag, Solved
from bagrisk.estimator.members import MemberFit
from bagrisk.model.arrays import Array

EPSILON = float(np.finfo(float).eps)


class SingularSolver:
    """Solves bags of one X."""

    def __init__(self, design: Design) -> None:
        self.design = design

    def solve(self, bag: Bag) -> Solved:
        rows, roots = self._reduced[0].take(bag.rows, 0), np.sqrt(bag.weights)
        targets = roots * bag.targets
        if bag.has_intercept:
            # Centring would leave a false singular value; a reflection removes √w exactly.
            constant = roots / np.linalg.norm(roots)
            scaled = _reflect(constant, roots[:, None] * (rows - rows[0]))
            left, values, right, cut_off = self._kept_svd(scaled[1:], bag)
            left = _reflect(constant, np.vstack([np.zeros(len(values)), left]))
            spanned = np.column_stack([left, constant])
        else:
            left, values, right, cut_off = self._kept_svd(roots[:, None] * rows, bag)
            spanned = left

        gains, projected = 1 / (values**2 + bag.penalty), targets @ left
        within, within_diagonal = left @ (gains * projected), left**2 @ gains
        outside, outside_diagonal = _beyond(spanned, targets)
        # Without row i, the least singular value is about √(N_ii/P_ii) at λ = 0.
        is_needed = outside_diagonal <= (100 * cut_off) ** 2 * (left**2 @ values**-2.0)
        numerator = np.where(is_needed, within, outside + bag.penalty * within)
        divisor = np.where(
            is_needed, within_diagonal, outside_diagonal + bag.penalty * within_diagonal
        )

        coefficients = self._expanded((values * gains * projected) @ right)
        misses = bag.targets - self.design.matrix.take(bag.rows, 0) @ coefficients
        intercept = np.average(misses, weights=bag.weights) if bag.has_intercept else 0.0
        return Solved(MemberFit(coefficients[:, None]), intercept, numerator / divisor / roots)

    def _kept_svd(self, matrix: Array, bag: Bag) -> tuple[Array, Array, Array, float]:
        """The SVD without what rounding alone could have made, and the size of that."""
        left, values, right = svd(matrix, full_matrices=False, check_finite=False)
        # LAPACK's usual cut-off, for rows that are only exact to rounding in their own length.
        size = max(values[0], self._longest_row * np.sqrt(bag.weights.max()) * bag.has_intercept)
        cut_off = EPSILON * max(len(bag.rows), self.design.d) * size
        kept = values > cut_off
        rounding = bag.rounding()
        for index in np.flatnonzero(kept & (values <= rounding.max())):
            kept[index] = values[index] > np.linalg.norm(rounding * self._expanded(right[index]))
        return left[:, kept], values[kept], right[kept], values[~kept].max(initial=cut_off)

    @cached_property
    def _longest_row(self) -> float:
        return float(np.linalg.norm(self._reduced[0], axis=1).max())

    @cached_property
    def _reduced(self) -> tuple[Array, Array | None]:
        """R and Q with X = RQᵀ, so that a wide bag's SVD does not grow with d."""
        if self.design.d <= self.design.n:
            return self.design.matrix, None
        basis, triangle = qr(self.design.matrix.T, mode="economic", check_finite=False)
        return np.ascontiguousarray(triangle.T), basis

    def _expanded(self, coefficients: Array) -> Array:
        basis = self._reduced[1]
        return coefficients if basis is None else basis @ coefficients


def _reflect(direction: Array, matrix: Array) -> Array:
    """The Householder reflection that swaps a positive unit vector with −e₁."""
    normal = direction.copy()
    normal[0] += 1
    return matrix - np.outer(normal, normal @ matrix / normal[0])


def _beyond(spanned: Array, targets: Array) -> tuple[Array, Array]:
    """Nz and the diagonal of N, for N = I − VVᵀ."""
    if spanned.shape[0] == spanned.shape[1]:
        return np.zeros(len(targets)), np.zeros(len(targets))
    outside = targets - spanned @ (targets @ spanned)
    diagonal = 1 - np.einsum("ij,ij->i", spanned, spanned)
    # Where that cancels, take the length of N's column instead.
    small = np.flatnonzero(diagonal < 1e-3)
    columns = -spanned @ spanned[small].T
    columns[small, np.arange(len(small))] += 1
    columns -= spanned @ (spanned.T @ columns)
    outside[small], diagonal[small] = outside @ columns, np.einsum("ij,ij->j", columns, columns)
    return outside, diagonal
