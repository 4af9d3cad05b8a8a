"""Taking an intercept out of rows exactly, by Helmert's contrasts.

Centring m rows leaves them m − 1 directions and one false one, made of rounding. The contrasts are
just the m − 1 true ones. With W_k the total weight of the first k rows, contrast k is

    √(w_{k+1} W_k / W_{k+1}) · (row k + 1 − the weighted mean of the rows before it)

Weighted least squares with an intercept is plain least squares on the contrasts. And the first
m − 1 contrasts are those of the first m rows, so nested bags share them.
"""

import numpy as np

from bagrisk.core.arrays import Array


class Contrasts:
    """The linear map T from weighted rows to their Helmert contrasts, which remove an intercept.

    There is one contrast fewer than there are rows. Without an intercept, T only multiplies each
    row by the root of its weight.
    """

    def __init__(self, weights: Array, has_intercept: bool) -> None:
        self.has_intercept = has_intercept
        self._weights = weights[:, None]
        self._totals = weights.cumsum()[:-1, None]
        later = self._weights[1:]
        self._scales = np.sqrt(later * self._totals / (later + self._totals))

    def of(self, rows: Array) -> Array:
        """Return the Helmert contrasts of `rows`, which weight the rows and remove an intercept.

        Each contrast is a multiple of one row less the weighted mean of the rows before it. With no
        intercept, each row is only multiplied by the root of its weight.
        """
        if not self.has_intercept:
            return np.sqrt(self._weights) * rows
        shifted = rows - rows[0]  # so that a constant column gives exactly 0
        means = self._weights[:-1] * shifted[:-1]
        np.cumsum(means, axis=0, out=means)  # in place, as a table may be large
        means /= self._totals
        contrasts = np.subtract(shifted[1:], means, out=means)
        contrasts *= self._scales
        return contrasts

    def transposed(self, contrasts: Array) -> Array:
        """Return Tᵀ times `contrasts`, where the matrix T weights rows and removes an intercept.

        The argument has a row for each row of T, and the result has one for each row of the data.
        """
        if not self.has_intercept:
            return np.sqrt(self._weights) * contrasts
        scaled = self._scales * contrasts
        rows = np.zeros((len(self._weights), contrasts.shape[1]))
        rows[1:] = scaled
        rows[:-1] -= self._weights[:-1] * (scaled / self._totals)[::-1].cumsum(axis=0)[::-1]
        return rows
