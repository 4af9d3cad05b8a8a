"""Adding up an ensemble's ridge members at many penalties at once, with left-out residuals."""

import numpy as np

from bagrisk.core.arrays import Array
from bagrisk.learners.predictor import LeftOut, Linear
from bagrisk.learners.ridge.decomposed import DecomposedBag
from bagrisk.learners.ridge.spectral import SpectralFits
from bagrisk.linalg.design import Design


class PathSum:
    """A running sum of ridge members, each fitted to k `responses` at L `penalties`.

    The sums are kept in arrays of shape (·, k, L). Dual coefficients are multiplied by Xᵀ only at
    the end. The ordinary residuals also wait until then: with `leaves_out`, only each member's
    *optimism* is added up, which is its left-out residual less its ordinary residual.
    """

    def __init__(
        self, design: Design, responses: Array, penalties: int, *, leaves_out: bool
    ) -> None:
        self.design, self.responses, self.leaves_out = design, responses, leaves_out
        each = responses.shape[1], penalties
        self._slopes, self._duals = np.zeros((design.d, *each)), np.zeros((design.n, *each))
        self._intercepts, self._optimism = np.zeros(each), np.zeros((design.n * leaves_out, *each))
        self._has_duals = False

    def add(self, member: DecomposedBag, fits: SpectralFits, span: slice = slice(None)) -> None:
        """Add a member's `fits` to the sum, at the penalties that the slice `span` selects."""
        if (right := fits.spectrum.right) is None:
            self._add_duals(member, fits.duals, span)
        else:
            self._add_slopes(member, fits.combination(right.T * fits.spectrum.values), span)
        if self.leaves_out:
            optimism = (fits.left_out() - fits.residuals) / member.roots[:, None, None]
            self._optimism[member.rows, :, span] += optimism

    def add_coefficients(self, member: DecomposedBag, coefficients: Array) -> None:
        """Add a member's coefficients at all the penalties, which are dual ones if it is wide."""
        add = self._add_duals if member.is_wide else self._add_slopes
        add(member, coefficients, slice(None))

    def add_solved(self, place: int, fit: Linear, left_out: LeftOut | None) -> None:
        """Add to the sum a member's `fit` that was solved separately at one penalty.

        `place` is the index of the penalty. `left_out` has the member's leave-one-out residuals.
        """
        self._slopes[..., place] += fit.slopes
        self._intercepts[:, place] += fit.intercepts
        if self.leaves_out and left_out is not None:
            residuals = self.responses - fit.predict(self.design.matrix)
            self._optimism[..., place] += left_out.residuals - residuals

    def total(self, weights: Array | None = None) -> Linear:
        """Return the sum of the members' ridge fits at L penalties, as one linear predictor.

        Its columns are the first response's L fits, then the second's, and so on. With `weights` of
        shape (L, L′), each response instead has those L′ linear combinations of its fits.
        """
        slopes, intercepts = self._slopes, self._intercepts
        if self._has_duals:
            slopes = np.tensordot(self.design.matrix.T, self._duals, 1) + slopes
        if weights is not None:
            slopes, intercepts = np.tensordot(slopes, weights, 1), intercepts @ weights
        return Linear(slopes.reshape(self.design.d, intercepts.size), intercepts.ravel())

    def left_out_residuals(self, mean: Linear, members: int) -> Array:
        """Return the ensemble's leave-one-out residuals, of shape (n, responses, penalties).

        `members` is the number of members in the sum, and `mean` is their mean fit.
        """
        fitted = mean.predict(self.design.matrix).reshape(self._optimism.shape)
        return self.responses[:, :, None] - fitted + self._optimism / members

    def _add_duals(self, member: DecomposedBag, duals: Array, span: slice) -> None:
        if not member.shares_gram:
            self._add_slopes(member, np.tensordot(member.features.T, duals, 1), span)
            return
        weighted = duals if member.bag.is_subset else member.roots[:, None, None] * duals
        self._duals[member.rows, :, span] += weighted
        self._has_duals = True
        if member.constant is not None:
            fitted = np.tensordot(member.mean_row(member.gram), duals, 1)
            self._intercepts[:, span] += member.mean_row(member.targets)[:, None] - fitted

    def _add_slopes(self, member: DecomposedBag, own: Array, span: slice) -> None:
        _, k, count = own.shape
        slopes = member.bag.expanded(own.reshape(-1, k * count), self.design.d)
        slopes = slopes.reshape(-1, k, count)
        self._slopes[..., span] += slopes
        if member.constant is not None:
            fitted = np.tensordot(member.mean_row(member.features), own, 1)
            fitted += np.tensordot(member.origin, slopes, 1)
            self._intercepts[:, span] += member.mean_row(member.targets)[:, None] - fitted
