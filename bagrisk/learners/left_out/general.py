"""The fallback solver, which gives one bag's ridge fits and left-out residuals from its SVD.

It takes any number of penalties, and serves where the quick solvers cannot: for rows that are
nearly copies, a column that only one group has, or a tall bag that turns wide without a group. It
also gives unbagged ridge at many penalties.

As in `ridge/spectral.py`, z holds the weighted targets, P is the inverse of the penalised Gram
matrix on its span, and N projects on what that span and the intercept leave out. With a group g
left out, its residuals, times the roots of their weights, are the e that solves

    (N + nλP)_gg e = (Nz + nλPz)_g

Along a direction in which N_gg vanishes the penalty cancels, which gives the limit λ → 0.
"""

import numpy as np

from bagrisk.core.arrays import Array, Indices
from bagrisk.learners.left_out.axes import Axes
from bagrisk.learners.left_out.bags import NestedBags, Solutions
from bagrisk.learners.left_out.blocks import regress_each, solve_each, weighted_products
from bagrisk.learners.left_out.contrasts import Contrasts
from bagrisk.learners.ridge.spectral import SMALL_SLACK, SpectralFits
from bagrisk.linalg.spectrum import Spectrum
from bagrisk.linalg.svd import thin_svd


def svd_of_bag(axes: Axes, bag: NestedBags, has_intercept: bool) -> Spectrum:
    """Return the SVD of a bag's weighted rows, without singular values that are rounding error.

    The rows come from `axes`, which holds the whole table in the coordinates of its principal
    components. They are centred if there is an intercept.
    """
    contrasts, roots = Contrasts(bag.weights, has_intercept), np.sqrt(bag.weights)
    matrix = contrasts.of(axes.rows.take(bag.rows, 0))
    left, values, right = thin_svd(matrix)
    rounding = axes.rounding * float(roots.max())
    kept = values > rounding
    left = contrasts.transposed(left[:, kept]) / roots[:, None]
    return Spectrum(left, values[kept], right[kept], rounding, roots if has_intercept else None)


def svd_of_table(axes: Axes, table: NestedBags, has_intercept: bool) -> Spectrum:
    """Return the SVD of the weighted rows of `table`, a bag that holds every row of the data.

    `axes` already holds the data's principal components, so no new SVD is computed.
    """
    roots = np.sqrt(table.weights)
    left, constant = (
        roots[:, None] * axes.scores.take(table.rows, 0),
        roots if has_intercept else None,
    )
    return Spectrum(left, axes.lengths, np.eye(axes.count), axes.blur, constant)


def solve_general(
    axes: Axes, response: Array, bag: NestedBags, spectrum: Spectrum, penalties: Array, level: float
) -> Solutions:
    """Fit ridge to one bag at each penalty nλ, and find the effect of leaving out each group.

    `axes` is the whole table in its principal coordinates, and `spectrum` is the SVD of the bag's
    weighted rows. `level` is the constant that was subtracted from `response` to centre it.
    """
    roots, targets = np.sqrt(bag.weights), response[bag.rows]
    fits = SpectralFits(spectrum, (roots * targets)[:, None], penalties)
    assert spectrum.right is not None
    coefficients = fits.combination(spectrum.right.T * spectrum.values)[:, 0]
    intercepts = np.zeros(len(penalties))
    if spectrum.constant is not None:
        shares = bag.weights / bag.weights.sum()
        intercepts = shares @ targets - shares @ axes.rows[bag.rows] @ coefficients
    optimism = -fits.residuals[:, 0]
    if len(bag.group_sizes) == 1:  # without it the bag is empty, and predicts 0
        optimism += (roots * (targets + level))[:, None]
    else:
        for places in bag.groups_by_size():
            optimism[places] += _left_out(fits, places)
    return Solutions(coefficients, intercepts, optimism / roots[:, None])


def _left_out(fits: SpectralFits, places: Indices) -> Array:
    """Return the weighted residuals of groups of one size, each with its own group left out.

    `places` holds the groups' rows, of shape (groups, size). The result has the shape
    (groups, size, penalties).
    """
    if places.shape[1] == 1:
        return fits.left_out()[places[:, 0]]
    left = fits.spectrum.left[places]
    if fits.is_square:
        return np.moveaxis(regress_each(left, fits.projected[:, 0], fits.gains), 0, 2)
    directions, slack, outside, beside = _on_eigenvectors(fits, places)
    blocks = directions.mT @ left
    vanishes = fits.vanishes(slack, blocks)
    slack, outside = np.where(vanishes, 0, slack), np.where(vanishes, 0, outside)
    found = []
    for index, penalty in enumerate(fits.penalties):
        factors = np.where(vanishes, 1.0, penalty)
        systems = factors[..., None] * weighted_products(blocks, fits.gains[:, [index]])[0]
        np.einsum("gii->gi", systems)[:] += slack
        within = np.tensordot(blocks, fits.shrunk[:, 0, index], 1)
        along = solve_each(systems, outside + factors * within)
        found.append(beside + np.vecdot(directions, along[:, None]))
    return np.stack(found, axis=2)


def _on_eigenvectors(fits: SpectralFits, places: Indices) -> tuple[Array, Array, Array, Array]:
    """Diagonalise, for each group of a bag's rows, the group's block of the matrix I − H.

    H is the hat matrix of the bag's fit with no penalty. In the block's eigenbasis, the residuals
    with the group left out can be found even if the block is singular. `places` holds the groups'
    rows, of shape (groups, size).

    Return the eigenvectors as columns, their eigenvalues, the components of the group's unpenalised
    residuals along them, and the part of those residuals that is orthogonal to them. Eigenvectors
    outside the span of H's block are omitted: their eigenvalue is 1, whatever the penalty.
    """
    directions, values, _ = np.linalg.svd(fits.spanned[places], full_matrices=False)
    slack, whole = 1 - values**2, fits.outside[places, 0]
    outside = np.vecdot(directions.mT, whole[:, None])
    beside = whole - np.vecdot(directions, outside[:, None])
    groups, numbers = (slack < SMALL_SLACK).nonzero()
    vectors = np.zeros((len(fits.targets), len(groups)))
    vectors[places[groups], np.arange(len(groups))[:, None]] = directions[groups, :, numbers]
    slack[groups, numbers], mended = fits.slack_along(vectors)
    outside[groups, numbers] = mended[:, 0]
    return directions, slack, outside, beside
