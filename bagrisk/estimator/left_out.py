"""One well-conditioned member, with its left-out residual on each row of its bag."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, lapack

from bagrisk.estimator import cholesky
from bagrisk.estimator.design import Design
from bagrisk.estimator.members import MemberFit
from bagrisk.model.arrays import Array, Indices

# Left-out residuals are ratios of small numbers, so they need a better condition than a fit does.
STRICTNESS = 300.0
LEAST_SLACK = 1e-3  # 1 − leverage


class Bag(NamedTuple):
    """A member's rows, with their weights w > 0 and responses y, and the penalty nλ."""

    rows: Indices
    weights: Array
    targets: Array
    penalty: float
    has_intercept: bool
    offsets: Array  # what was taken off the columns of X

    def rounding(self) -> Array:
        """For each column, the length of the errors in the data as they were before that."""
        return 2 * np.finfo(float).eps * np.sqrt(self.weights.sum()) * np.abs(self.offsets)


class Solved(NamedTuple):
    fit: MemberFit
    intercept: float
    left_out: Array


def by_gram(design: Design, bag: Bag) -> Solved | None:
    """α = Hy, and the left-out residual is α_i/H_ii, for H = G⁻¹ and G = K + nλ diag(1/w).

    With an intercept, H = G⁻¹ − uuᵀ/(1ᵀu) for u = G⁻¹1, and the intercept is uᵀy/(1ᵀu). Adding
    a constant to K then changes nothing, and keeps G regular where the rows are centred.
    """
    size, system = len(bag.rows), design.gram_block(bag.rows)
    if bag.has_intercept:
        if size == 1:
            return Solved(MemberFit(np.zeros((1, 1)), bag.rows), bag.targets[0], np.zeros(1))
        system += system.trace() / size**2
    if bag.penalty:
        cholesky.add_to_diagonal(system, bag.penalty / bag.weights)
    factor = cholesky.factorise(system, size=STRICTNESS * system.trace())
    if factor is None:
        return None
    root = lapack.dtrtri(np.tril(factor), lower=True)[0]  # H = rootᵀ root
    intercept = 0.0
    if bag.has_intercept:
        ones = root.sum(axis=1)
        weighing = ones @ root / (ones @ ones)  # u/(1ᵀu)
        intercept, root = weighing @ bag.targets, root - np.outer(ones, weighing)
    duals = (root @ bag.targets) @ root
    diagonal = np.einsum("ij,ij->j", root, root)
    return Solved(MemberFit(duals[:, None], bag.rows), intercept, duals / diagonal)


def by_normal_equations(design: Design, bag: Bag) -> Solved | None:
    """For more rows than columns: the left-out residual is the residual over 1 − leverage."""
    features, roots = design.matrix.take(bag.rows, 0), np.sqrt(bag.weights)
    shares = bag.weights / bag.weights.sum() * bag.has_intercept
    origin = features[0] * bag.has_intercept  # first, so that a constant column is exactly 0
    features -= origin
    centre, level = shares @ features, shares @ bag.targets
    features -= centre
    features *= roots[:, None]
    targets = roots * (bag.targets - level)
    system = cholesky.add_to_diagonal(blas.dsyrk(1.0, features.T, lower=True), bag.penalty)
    # Cholesky's accuracy does not depend on the columns' units, so the check must not either.
    scales = np.maximum(np.sqrt(system.diagonal()), 1e5 * bag.rounding())
    scales[scales == 0] = 1
    system /= np.outer(scales, scales)
    factor = cholesky.factorise(system, size=STRICTNESS * design.d)
    if factor is None:
        return None
    root = lapack.dtrtri(np.tril(factor), lower=True)[0] / scales
    whitened = blas.dtrmm(1.0, root, features.T, lower=True, overwrite_b=True).T
    slack = 1 - shares - np.einsum("ij,ij->i", whitened, whitened)
    if slack.min() < LEAST_SLACK:
        return None
    projected = targets @ whitened
    coefficients, residuals = projected @ root, (targets - whitened @ projected) / roots
    return Solved(
        MemberFit(coefficients[:, None]),
        level - (origin + centre) @ coefficients,
        residuals / slack,
    )
