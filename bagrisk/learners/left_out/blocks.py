"""Forming and solving many small linear systems in one call, one system for each group of rows.

Their solutions give each group's residuals when that group is left out of a fit.
"""

import numpy as np

from bagrisk.core.arrays import Array

LARGEST_CONDITION = 1e6  # of normal equations that are trusted


def weighted_products(blocks: Array, weights: Array) -> Array:
    """Return B diag(w) Bᵀ for each matrix B in `blocks` and each column w of `weights`.

    The shapes are (groups, size, k) and (k, fits), and the result's is (fits, groups, size, size).
    """
    if blocks.shape[1] == 1:
        return (blocks[:, 0] ** 2 @ weights).T[..., None, None]
    return np.array([(blocks * column) @ blocks.mT for column in weights.T])


def solve_each(systems: Array, right_sides: Array) -> Array:
    """Solve a stack of linear systems (..., size, size), for right sides of shape (..., size)."""
    if systems.shape[-1] == 1:
        return np.divide(right_sides, systems[..., 0])
    return np.asarray(np.linalg.solve(systems, right_sides[..., None])[..., 0], np.float64)


def regress_each(blocks: Array, targets: Array, weights: Array) -> Array:
    """Return the weighted regression of `targets` on each block's rows, for each set of weights.

    For a block B, the targets t and a column w of `weights`, the coefficients e minimise
    Σ_k w_k (t − Bᵀe)_k². The result has the shape (fits, groups, size), with a fit for each column
    of weights and a group for each block. It is 0 where the weights miss the whole block.
    """
    size = blocks.shape[1]
    systems = weighted_products(blocks, weights)
    right_sides = np.moveaxis(blocks @ (weights * targets[:, None]), 2, 0)
    traces = np.einsum("...ii", systems)
    systems[traces == 0] = np.eye(size)
    if size == 1:
        return solve_each(systems, right_sides)
    # Rows that are almost copies make normal equations too ill-conditioned, or even singular.
    doubtful = np.linalg.eigvalsh(systems)[..., 0] * LARGEST_CONDITION < traces
    systems[doubtful] = np.eye(size)
    solutions = solve_each(systems, right_sides)
    if doubtful.any():
        fits, groups = doubtful.nonzero()
        roots = np.sqrt(weights.T[fits])
        basis, triangle = np.linalg.qr((blocks[groups] * roots[:, None]).mT)
        solutions[doubtful] = solve_each(triangle, np.vecdot(basis.mT, (roots * targets)[:, None]))
    return solutions
