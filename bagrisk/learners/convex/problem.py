"""A batch of convex problems that share one X, and the test that a solution is optimal."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from bagrisk.core.arrays import Array, Indices
from bagrisk.learners.losses import Loss

CERTIFIED = 1e-7


@dataclass(frozen=True, eq=False)
class Problems:
    """A batch of J penalised convex problems on the same `features` X, of shape (n, d).

    Problem j is to minimise  Σ_i W_ji ℓ(Y_ji, x_iᵀb) + (`ridge`/2)‖b‖² + `lasso` ‖b‖₁  over the
    coefficients b, where ℓ is the `loss`. The `responses` Y and `weights` W have the shape (J, n),
    and the coefficients (J, d). With `masks` of shape (J, d), a problem may use only the columns
    where its mask is 1. With `has_intercept`, the last column is constant, and its coefficient is
    not penalised.
    """

    features: Array
    responses: Array
    weights: Array
    loss: Loss
    ridge: float
    lasso: float
    masks: Array | None = None
    has_intercept: bool = False

    @cached_property
    def penalised(self) -> Array | float:
        """A factor for each column's penalty: 0 for an intercept's column, and 1 for the others."""
        if not self.has_intercept:
            return 1.0
        return np.r_[np.ones(self.features.shape[1] - 1), 0].astype(self.features.dtype)

    def chosen(self, which: Indices) -> "Problems":
        """Return the smaller batch of the problems whose indices are `which`."""
        some = replace(self, **self._own_parts(which))
        vars(some)["row_power"] = self.row_power  # it depends on X alone
        return some

    def _own_parts(self, which: Indices) -> dict[str, Any]:
        """Return the fields that differ between problems, cut down to the problems `which`."""
        masks = None if self.masks is None else self.masks[which]
        return {"responses": self.responses[which], "weights": self.weights[which], "masks": masks}

    def alone(self, number: int, columns: Indices) -> "Problems":
        """Return problem `number` alone, cut down to `columns` and its rows of positive weight."""
        rows = self.weights[number].nonzero()[0]
        # Whole columns lie together in Xᵀ, so they are quick to gather, now and at each step.
        features = self.transposed.take(columns, 0).take(rows, 1).T
        responses, weights = self.responses[[number]][:, rows], self.weights[[number]][:, rows]
        has_intercept = self.has_intercept and self.features.shape[1] - 1 in columns
        return Problems(
            features, responses, weights, self.loss, self.ridge, self.lasso, None, has_intercept
        )

    @cached_property
    def transposed(self) -> Array:
        return np.ascontiguousarray(self.features.T)

    def in_single_precision(self) -> "Problems":
        arrays = ("features", "responses", "weights", "masks")
        given = {name: array for name in arrays if (array := getattr(self, name)) is not None}
        return replace(self, **{name: array.astype(np.float32) for name, array in given.items()})

    @cached_property
    def row_power(self) -> Array:
        """The mean square of each row of X."""
        return np.einsum("ij,ij->i", self.features, self.features) / self.features.shape[1]

    def scores(self, coefficients: Array) -> Array:
        """Return Xb for each problem's `coefficients` b, in shape (J, n)."""
        return coefficients @ self.features.T

    def row_gradients(self, scores: Array) -> Array:
        """Return each row's weight times the loss's negative derivative, at the `scores`."""
        return self.weights * self.loss.negative_gradient(self.responses, scores)

    def summed_rows(self, factors: Array) -> Array:
        """Return Xᵀg for each problem's `factors` g of the rows, in shape (J, d)."""
        return factors @ self.features

    def values(self, coefficients: Array) -> Array:
        """Return each problem's objective, the loss plus the penalties, at its `coefficients`."""
        losses = self.loss.value(self.responses, self.scores(coefficients))
        slopes = self.penalised * coefficients
        penalty = self.ridge / 2 * np.vecdot(slopes, slopes) + self.lasso * np.abs(slopes).sum(1)
        return np.vecdot(self.weights, losses) + penalty

    def gradients(self, coefficients: Array) -> tuple[Array, Array]:
        """Return each problem's gradient without the lasso's term, and the rows' factors in it.

        A row's factor is −w ∂ℓ/∂u: its weight times the loss's negative derivative in the score.
        """
        row_gradients = self.row_gradients(self.scores(coefficients))
        gradients = -self.summed_rows(row_gradients)
        if self.ridge:
            gradients += self.ridge * self.penalised * coefficients
        return (gradients if self.masks is None else gradients * self.masks), row_gradients

    def least_subgradients(self, coefficients: Array, gradients: Array) -> Array:
        """Return each objective's subgradient of least norm, which is 0 exactly at a minimiser."""
        if self.lasso == 0:
            return gradients
        lasso = self.lasso * self.penalised
        return np.where(
            coefficients == 0, shrink(gradients, lasso), gradients + np.sign(coefficients) * lasso
        )

    def violations(self, coefficients: Array, gradients: Array, row_gradients: Array) -> Array:
        """Return each problem's relative distance from optimality, which is 0 at a minimiser.

        A gradient is a sum of one term for each row, and `row_gradients` has the rows' factors in
        those terms. The result is the root mean square of the objective's least-norm subgradient,
        over that of the terms. The terms vanish for an exact fit, so a millionth of their size at
        zero coefficients is added.
        """
        least = self.least_subgradients(coefficients, gradients)
        terms = (row_gradients**2 + self._least_row_gradients**2) @ self.row_power
        terms *= least.shape[1] if self.masks is None else self.masks.sum(axis=1)
        return np.sqrt(np.vecdot(least, least) / np.where(terms == 0, 1, terms))

    @cached_property
    def _least_row_gradients(self) -> Array:
        at_zero = self.loss.negative_gradient(self.responses, np.zeros_like(self.responses))
        return 1e-6 * self.weights * at_zero


def shrink(values: Array, amount: float | Array) -> Array:
    """Return the values soft-thresholded: moved towards 0 by `amount`, but not past 0."""
    return values - np.minimum(np.maximum(values, -amount), amount)
