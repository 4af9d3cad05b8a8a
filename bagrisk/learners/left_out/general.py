"""Any one bag, at any number of penalties, from its SVD.

This serves where the quick solvers cannot: for duplicate rows, a column that only one group has, or
a tall bag that turns wide without a group. It also gives plain ridge along its whole path.

Let z = √w y, and U and s the singular vectors and values of the bag's weighted, centred rows.
Let P = U(s² + nλ)⁻¹Uᵀ, and N the projection on what U and the intercept leave out. With a group g
left out, its residuals, times √w, are the e that solves

    (N + nλP)_gg e = (Nz + nλPz)_g

Along a direction in which N_gg vanishes the penalty cancels, which gives the limit λ → 0.
"""

from dataclasses import dataclass

import numpy as np

from bagrisk.core.arrays import Array, Indices
from bagrisk.learners.left_out.axes import Axes
from bagrisk.learners.left_out.bags import NestedBags, Solutions
from bagrisk.learners.left_out.blocks import regress_each, solve_each, weighted_products
from bagrisk.learners.left_out.contrasts import Contrasts
from bagrisk.linalg.svd import thin_svd

SMALL_SLACK = 1e-3  # below this, 1 − leverage has lost too many digits to cancellation


@dataclass(frozen=True, eq=False)
class BagSvd:
    """The bag's weighted, centred rows are `left` diag(`values`) `right`, up to `blur`."""

    left: Array
    values: Array
    right: Array
    blur: Array | float


def svd_of_bag(axes: Axes, bag: NestedBags, has_intercept: bool) -> BagSvd:
    contrasts = Contrasts(bag.weights, has_intercept)
    matrix = contrasts.of(axes.rows.take(bag.rows, 0))
    left, values, right = thin_svd(matrix)
    rounding = axes.rounding * float(np.sqrt(bag.weights.max()))
    kept = values > rounding
    left = contrasts.transposed(left[:, kept]) / np.sqrt(bag.weights)[:, None]
    return BagSvd(left, values[kept], right[kept], rounding)


def svd_of_table(axes: Axes, table: NestedBags) -> BagSvd:
    """The SVD for the bag of all rows, which the axes are already."""
    left = np.sqrt(table.weights)[:, None] * axes.scores.take(table.rows, 0)
    return BagSvd(left, axes.lengths, np.eye(axes.count), axes.blur)


def solve_general(
    axes: Axes,
    response: Array,
    bag: NestedBags,
    parts: BagSvd,
    penalties: Array,
    has_intercept: bool,
    level: float = 0.0,
) -> Solutions:
    """A fit of one bag for each penalty nλ. `level` is what was taken off the response."""
    path = _Path(response[bag.rows], bag.weights, parts, penalties, has_intercept)
    coefficients = parts.right.T @ (parts.values[:, None] * path.shrunk)
    intercepts = np.zeros(len(penalties))
    if has_intercept:
        shares = bag.weights / bag.weights.sum()
        intercepts = shares @ response[bag.rows] - shares @ axes.rows[bag.rows] @ coefficients
    optimism = -path.outside[:, None] - penalties * (parts.left @ path.shrunk)
    if len(bag.group_sizes) == 1:  # without it the bag is empty, and predicts 0
        optimism += (np.sqrt(bag.weights) * (response[bag.rows] + level))[:, None]
    else:
        for places in bag.groups_by_size():
            optimism[places] += np.moveaxis(path.left_out(places), 0, 2)
    return Solutions(coefficients, intercepts, optimism / np.sqrt(bag.weights)[:, None])


class _Path:
    """What the groups share. Neither N nor P is ever formed."""

    def __init__(
        self, response: Array, weights: Array, parts: BagSvd, penalties: Array, has_intercept: bool
    ) -> None:
        self.parts, self.penalties = parts, penalties
        targets = np.sqrt(weights) * response
        self.projected = targets @ parts.left  # Uᵀz
        self.gains = 1 / (parts.values[:, None] ** 2 + penalties)  # (axes, penalties)
        self.shrunk = self.gains * self.projected[:, None]
        self.spanned = parts.left  # V, for N = I − VVᵀ
        if has_intercept:
            self.spanned = np.column_stack([parts.left, np.sqrt(weights / weights.sum())])
        self.is_square = self.spanned.shape[0] == self.spanned.shape[1]  # and so N = 0
        self.outside = np.zeros(len(targets)) if self.is_square else self._beyond(targets)  # Nz

    def left_out(self, places: Indices) -> Array:
        """e for groups of one size, of shape (penalties, groups, size)."""
        if self.is_square:
            return regress_each(self.parts.left[places], self.projected, self.gains)
        # Work along the eigenvectors of N_gg. Beside them N_gg = I and P_gg = 0.
        directions, slack = self._eigenvectors(places)
        outside = np.vecdot(directions.mT, self.outside[places][:, None])
        beside = self.outside[places] - np.vecdot(directions, outside[:, None])
        self._mend_small(places, directions, slack, outside)
        blocks = directions.mT @ self.parts.left[places]

        # Without the group, the bag's least singular value is about √(N/P) at λ = 0.
        vanishes = slack <= blocks**2 @ (100 * self.parts.blur / self.parts.values) ** 2
        slack, outside = np.where(vanishes, 0, slack), np.where(vanishes, 0, outside)
        if places.shape[1] == 1:  # the same as below, for all penalties at once
            factors = np.where(vanishes, 1.0, self.penalties)
            within, inner = blocks[:, 0] @ self.shrunk, blocks[:, 0] ** 2 @ self.gains
            return ((outside + factors * within) / (slack + factors * inner)).T[:, :, None]
        found = []
        for index, penalty in enumerate(self.penalties):
            factors = np.where(vanishes, 1.0, penalty)
            systems = factors[..., None] * weighted_products(blocks, self.gains[:, [index]])[0]
            np.einsum("gii->gi", systems)[:] += slack
            within = np.tensordot(blocks, self.shrunk[:, index], 1)
            along = solve_each(systems, outside + factors * within)
            found.append(beside + np.vecdot(directions, along[:, None]))
        return np.stack(found)

    def _eigenvectors(self, places: Indices) -> tuple[Array, Array]:
        """The eigenvectors of each N_gg that V reaches, as columns, and their eigenvalues."""
        blocks = self.spanned[places]
        if places.shape[1] == 1:
            return np.ones((len(places), 1, 1)), 1 - np.vecdot(blocks, blocks)
        directions, values, _ = np.linalg.svd(blocks, full_matrices=False)
        return directions, 1 - values**2

    def _mend_small(self, places: Indices, directions: Array, slack: Array, outside: Array) -> None:
        """Where fᵀNf is small, take it and fᵀNz from the vector Nf, which has not cancelled."""
        groups, numbers = (slack < SMALL_SLACK).nonzero()
        vectors = np.zeros((len(self.outside), len(groups)))
        vectors[places[groups], np.arange(len(groups))[:, None]] = directions[groups, :, numbers]
        vectors = self._beyond(self._beyond(vectors))
        slack[groups, numbers] = (vectors**2).sum(axis=0)
        outside[groups, numbers] = self.outside @ vectors

    def _beyond(self, vectors: Array) -> Array:
        """N times the vectors."""
        return vectors - self.spanned @ (self.spanned.T @ vectors)
