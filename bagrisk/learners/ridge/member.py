"""The ridge fit of one member, without an intercept.

The coefficients b minimise Σ_i w_i (y_i − x_iᵀb)² + penalty · ‖b‖², with the least norm. The
penalty is nλ. Every function fits all k columns of the responses Y, of shape (n, k), at once.
"""

from copy import copy
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas

from bagrisk.core.arrays import Array, Indices
from bagrisk.core.errors import RunError
from bagrisk.ensembles.bag import Bag
from bagrisk.linalg import cholesky
from bagrisk.linalg.design import Design
from bagrisk.linalg.svd import thin_svd


class MemberFit(NamedTuple):
    """One member's coefficients for k responses, in primal or in dual form.

    If `rows` is None, `values` holds the coefficients, of shape (d, k). Otherwise `values` holds
    dual coefficients for those rows of X, and the coefficients are X[rows]ᵀ `values`.
    """

    values: Array
    rows: Indices | None = None


def add_to_rows(total: Array, fit: MemberFit) -> None:
    """Add a member's dual coefficients, one for each row of its bag, to those rows of `total`.

    This is `total[fit.rows] += fit.values`, done in place at twice the speed of that statement.
    """
    assert fit.rows is not None
    total[fit.rows] = total.take(fit.rows, 0) + fit.values


class MemberSum:
    """A running sum of members' coefficients, which may come in primal or in dual form.

    Dual coefficients a stand for the coefficients Xᵀa. They are multiplied by Xᵀ only at the end,
    so the cost of adding them does not grow with d.
    """

    def __init__(self, design: Design, responses: int) -> None:
        self.design = design
        self._primals = np.zeros((design.d, responses))
        self._duals = np.zeros((design.n, responses))

    def add(self, fit: MemberFit) -> None:
        if fit.rows is None:
            self._primals += fit.values
        else:
            add_to_rows(self._duals, fit)

    def plus(self, fit: MemberFit) -> "MemberSum":
        """Return a copy of this sum with `fit` added."""
        total = copy(self)
        total._primals, total._duals = self._primals.copy(), self._duals.copy()
        total.add(fit)
        return total

    def coefficients(self) -> Array:
        """Return the sum of the members' coefficients, of shape (d, k) for k responses."""
        if not self._duals.any():
            return self._primals
        return self._primals + (self._duals.T @ self.design.matrix).T


def fit_member(design: Design, responses: Array, bag: Bag, penalty: float) -> MemberFit:
    """Return the ridge fit of a bag that has all the columns, by the quickest accurate method."""
    if penalty == np.inf or (bag.sketch is None and len(bag.rows) == 0):
        return MemberFit(np.zeros((design.d, responses.shape[1])))
    if bag.weights is None:
        assert bag.sketch is not None
        return _fit_sketch(design, responses, bag.sketch, penalty)
    rows = bag.rows
    weights, targets = bag.weights.take(rows), responses.take(rows, 0)
    wide = len(rows) <= design.d
    if wide and (factor := gram_factor(design, rows, weights, penalty)) is not None:
        return MemberFit(cholesky.solve(factor, targets), rows)
    is_whole = len(rows) == design.n and bag.is_subset
    features = design.matrix if is_whole else design.matrix.take(rows, 0, mode="clip")
    if not bag.is_subset:
        roots = np.sqrt(weights)[:, None]
        features *= roots
        targets *= roots
    if wide:
        return MemberFit(_by_svd(features, targets, penalty))

    def factorise() -> Array | None:
        normal = design.smaller_gram.copy().T if is_whole else _column_gram(features)
        return _penalised_factor(normal, penalty)

    factor = design.member_factor(("columns", bag.identity, penalty), factorise)
    return MemberFit(_by_normal_equations(factor, features, targets, penalty))


def fit_dense(features: Array, targets: Array, penalty: float) -> Array:
    """Return the ridge coefficients for already weighted rows, without any shared Gram matrix."""
    if len(features) > features.shape[1]:
        factor = _penalised_factor(_column_gram(features), penalty)
        return _by_normal_equations(factor, features, targets, penalty)
    factor = _penalised_factor((features @ features.T).T, penalty)
    if factor is None:
        return _by_svd(features, targets, penalty)
    return (cholesky.solve(factor, targets).T @ features).T


def gram_factor(design: Design, rows: Indices, weights: Array, penalty: float) -> Array | None:
    """Return the Cholesky factor of K[rows, rows] + penalty · diag(1/weights), for K = XXᵀ.

    Its size is independent of d. The result is None if the matrix is too ill-conditioned.
    """

    def factorise() -> Array | None:
        block, least = design.gram_block(rows), 0.0
        if penalty:
            cholesky.add_to_diagonal(block, penalty / weights)
            least = penalty / weights.max()
        if cholesky.certifies(least, design.gram_trace):
            return cholesky.factorise(block, certified=True)
        # A block's eigenvalues are at most K's, which for many rows is far below the block's trace.
        size = min(block.trace(), design.gram_norm) if design.is_wide else None
        return cholesky.factorise(block, size=size)

    return design.member_factor(("rows", rows.tobytes(), weights.tobytes(), penalty), factorise)


def _fit_sketch(design: Design, responses: Array, sketch: Array, penalty: float) -> MemberFit:
    """Return the ridge fit of the sketched responses SY on the sketched rows SX.

    If X is wide, forming SX is slow. With XXᵀ = LLᵀ, the matrix SL has the same Gram matrix.
    """
    targets = sketch @ responses
    if design.is_wide and (whole := design.factored(0.0)).least > 0:
        narrow = blas.dtrmm(1.0, whole.factor, sketch.T, lower=True, trans_a=True)  # (SL)ᵀ
        block = blas.dsyrk(1.0, narrow, trans=True, lower=True)
        if (factor := _penalised_factor(block, penalty)) is not None:
            return MemberFit(sketch.T @ cholesky.solve(factor, targets), np.arange(design.n))
    return MemberFit(fit_dense(sketch @ design.matrix, targets, penalty))


def _column_gram(features: Array) -> Array:
    """Return the lower triangle of ZᵀZ, for the `features` Z."""
    return blas.dsyrk(1.0, features.T, lower=True)


def _penalised_factor(gram: Array, penalty: float) -> Array | None:
    """Return the Cholesky factor of `gram` + penalty · I, or None if that is ill-conditioned."""
    if not penalty:
        return cholesky.factorise(gram)
    certified = cholesky.certifies(penalty, gram.trace())
    return cholesky.factorise(cholesky.add_to_diagonal(gram, penalty), certified=certified)


def _by_normal_equations(
    factor: Array | None, features: Array, targets: Array, penalty: float
) -> Array:
    """Return the ridge coefficients (ZᵀZ + penalty · I)⁻¹ Zᵀz, for features Z and targets z.

    `factor` is the Cholesky factor of the matrix in brackets. If it is None, an SVD is used.
    """
    if factor is None:
        return _by_svd(features, targets, penalty)
    return cholesky.solve(factor, features.T @ targets)


def _by_svd(features: Array, targets: Array, penalty: float) -> Array:
    """Return the ridge coefficients from the SVD U diag(s) Vᵀ of the features.

    For the targets z, they are V diag(s/(s² + penalty)) Uᵀz, over the singular values above
    LAPACK's usual cut-off.
    """
    left, values, right = thin_svd(features)
    kept = values > np.finfo(float).eps * max(features.shape) * values[0]
    if kept.any() and values[kept][-1] ** 2 + penalty <= 0:
        raise RunError(
            "a bag has an eigenvalue below the size of the negative ridge, and so has no fit; "
            "bring ridge nearer to 0"
        )
    gains = 1 / (values[kept] + penalty / values[kept])
    return right[kept].T @ (gains[:, None] * (left[:, kept].T @ targets))


def fit_on_columns(design: Design, responses: Array, bag: Bag, penalty: float) -> MemberFit:
    """Return the ridge fit of a bag that takes or sketches some columns, as d coefficients.

    Such a member cannot share the Gram matrix of X.
    """
    if bag.weights is not None and bag.columns is not None:
        # Whole columns lie together in Xᵀ, so this order of gathering is the quickest.
        features = design.transposed.take(bag.columns, 0).take(bag.rows, 1, mode="clip").T
        targets, weights = responses.take(bag.rows, 0), bag.weights[bag.rows]
    else:
        features, targets, weights = bag.view(design.matrix, responses)
        features, targets, weights = (part[weights > 0] for part in (features, targets, weights))
    if features.size == 0 or penalty == np.inf:
        return MemberFit(np.zeros((design.d, responses.shape[1])))
    if (weights != 1).any():
        roots = np.sqrt(weights)[:, None]
        features, targets = roots * features, roots * targets
    return MemberFit(bag.expanded(fit_dense(features, targets, penalty), design.d))
