"""Solving ridge regression with an unpenalised intercept b₀, for each member of an ensemble."""

from functools import cached_property

import numpy as np
from scipy.linalg import blas

from bagrisk.core.arrays import Array, Indices
from bagrisk.ensembles.bag import Bag
from bagrisk.learners.predictor import Linear
from bagrisk.learners.ridge.member import fit_dense, gram_factor
from bagrisk.linalg import cholesky
from bagrisk.linalg.design import Design
from bagrisk.linalg.spectrum import reflected

FEW_COLUMNS = 80  # up to here the normal equations are the quicker, even for fewer rows


class InterceptSolver:
    """A solver for ridge members with an intercept, which keeps the work that they share.

    X is centred once, which changes no fit and avoids losing digits to large column means.
    """

    def __init__(self, design: Design, responses: Array, penalty: float) -> None:
        self.design, self.responses, self.penalty = design, responses, penalty
        self.centre = design.matrix.mean(axis=0)

    def fit(self, bag: Bag) -> Linear:
        """Return the bag's member, by the quickest accurate method. An empty bag predicts 0."""
        is_plain = bag.weights is not None and bag.has_all_columns and self.penalty < np.inf
        if not is_plain or len(rows := bag.rows) == 0:
            return self._by_projection(bag)
        assert bag.weights is not None
        weights, d = bag.weights.take(rows), self.design.d
        may_be_tall = len(rows) > d or d <= FEW_COLUMNS
        # The penalty bounds the least eigenvalue, which then need not be estimated.
        is_certified = may_be_tall and cholesky.certifies(self.penalty, weights.max() * self._trace)
        if len(rows) > d or is_certified:
            fit = self._by_normal_equations(rows, weights, is_certified=is_certified)
        else:
            fit = self._by_gram_matrix(rows, weights)
        return fit or self._by_projection(bag)

    @cached_property
    def _trace(self) -> float:
        return self.design.n * self.design.d * float(self._augmented[0, self.design.d]) ** 2

    @cached_property
    def _penalties(self) -> Array:
        """The diagonal matrix that adds the ridge penalty to the normal equations.

        It penalises the columns' coefficients, and not the intercept.
        """
        is_slope = np.arange(self._augmented.shape[1]) < self.design.d
        return np.diag(self.penalty * is_slope).T

    @cached_property
    def _augmented(self) -> Array:
        """The centred X, a constant column of the same scale, and the responses, side by side."""
        centred = self.design.matrix - self.centre
        constant = np.full(self.design.n, np.sqrt(np.mean(centred**2)) or 1.0)
        return np.column_stack([centred, constant, self.responses])

    def _by_gram_matrix(self, rows: Indices, weights: Array) -> Linear | None:
        """Return a member from its rows' Gram matrix K, or None if that is ill-conditioned.

        With the weights w and M = (K + nλ/w)⁻¹, the intercept is b₀ = 1ᵀMy/1ᵀM1, and the dual
        coefficients are M(y − b₀).
        """
        factor = gram_factor(self.design, rows, weights, self.penalty)
        if factor is None:
            return None
        solved = cholesky.solve(factor, np.column_stack([np.ones(len(rows)), self.responses[rows]]))
        totals = solved.sum(axis=0)
        intercepts = totals[1:] / totals[0]
        duals = np.zeros(self.responses.shape)
        duals[rows] = solved[:, 1:] - solved[:, :1] * intercepts
        return Linear(self.design.matrix.T @ duals, intercepts)

    def _by_normal_equations(
        self, rows: Indices, weights: Array, *, is_certified: bool
    ) -> Linear | None:
        d, block = self.design.d, self._augmented.take(rows, 0, mode="clip")
        block *= np.sqrt(weights)[:, None]
        products = blas.dsyrk(1.0, block.T, 1.0, self._penalties, lower=True)
        factor = cholesky.factorise(products[: d + 1, : d + 1], certified=is_certified)
        if factor is None:
            return None
        solved = cholesky.solve(factor, products[d + 1 :, : d + 1].T)
        return Linear(solved[:d], solved[d] * self._augmented[0, d] - self.centre @ solved[:d])

    def _by_projection(self, bag: Bag) -> Linear:
        """Return the bag's ridge fit by projecting the intercept out, which works for any bag.

        A Householder reflection makes the intercept's column 0 in all rows but the first. The
        columns' coefficients are fitted to the other rows, and the first then gives the intercept.
        """
        d, k = self.design.d, self.responses.shape[1]
        if bag.weights is not None and len(bag.rows) == 0:
            return Linear(np.zeros((d, k)))
        # From one of its own rows, a column that is constant in the bag is exactly 0.
        origin = self.centre if bag.weights is None else self.design.matrix[bag.rows[0]]
        ones_and_y = np.column_stack([np.ones(self.design.n), self.responses])
        x, others, weights = bag.view(self.design.matrix - origin, ones_and_y)
        whole = (np.sqrt(weights)[:, None] * np.hstack([others, x]))[weights > 0]
        ones, y, x = np.hsplit(reflected(whole[:, 0], whole), [1, 1 + k])
        # A column that is constant in the bag has the slope 0, and would force an SVD.
        slopes, varying = np.zeros((x.shape[1], k)), np.flatnonzero(x[1:].any(axis=0))
        if len(varying) and self.penalty < np.inf:
            slopes[varying] = fit_dense(x[1:].take(varying, 1), y[1:], self.penalty)
        intercepts, slopes = (y[0] - x[0] @ slopes) / ones[0], bag.expanded(slopes, d)
        return Linear(slopes, intercepts - origin @ slopes)
