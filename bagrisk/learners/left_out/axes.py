"""Finding a table's principal axes by an SVD, without the axes that are only rounding error.

In those coordinates, a fit to n rows has at most n coefficients, and no collinear columns.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import eigh, lapack

from bagrisk.core.arrays import Array
from bagrisk.core.errors import RunError
from bagrisk.learners.left_out.contrasts import Contrasts
from bagrisk.linalg.spectrum import EPSILON
from bagrisk.linalg.svd import thin_svd

LARGEST_GRAM_CONDITION = 1e5  # up to here the Gram matrix gives the SVD to 1e-11
LARGEST_SPREAD_OF_UNITS = 1e3


@dataclass(frozen=True, eq=False)
class Axes:
    """The principal axes of a table X, which is `centre` + `scores` diag(`lengths`) `directions`.

    Attributes
    ----------
    centre : the weighted mean row, or 0 without an intercept.
    scores : of shape (n, axes), with columns that are orthonormal under the rows' weights.
    lengths : the singular values, one for each axis.
    directions : of shape (axes, d), with orthonormal rows.
    blur : how far rounding in the data may have moved the rows along each axis.
    """

    centre: Array
    scores: Array
    lengths: Array
    directions: Array
    blur: Array

    @property
    def count(self) -> int:
        return len(self.lengths)

    @cached_property
    def rounding(self) -> float:
        """The size below which a bag's singular value may be nothing but rounding error."""
        return float(self.blur.max(initial=0))

    @cached_property
    def rows(self) -> Array:
        """The table's centred rows as coordinates on its principal axes, of shape (n, axes).

        The change of coordinates keeps the rows' lengths and the angles between them.
        """
        return self.scores * self.lengths


def principal_axes(features: Array, weights: Array, has_intercept: bool) -> Axes:
    """Return the principal axes of the weighted `features`, centred if there is an intercept."""
    contrasts = Contrasts(weights, has_intercept)
    matrix = contrasts.of(features)
    # A number is exact to rounding in its own size, however little of it centring leaves.
    sizes = np.sqrt(np.einsum("i,ij,ij->j", weights, features, features))
    left, lengths, directions, blur = svd_to_rounding(matrix, sizes, len(matrix))
    centre = weights @ features / weights.sum() if has_intercept else np.zeros(features.shape[1])
    scores = np.ascontiguousarray(contrasts.transposed(left) / weights[:, None])
    return Axes(centre, scores, lengths, directions, blur)


def svd_to_rounding(matrix: Array, sizes: Array, rows: int) -> tuple[Array, Array, Array, Array]:
    """Return the thin SVD of `matrix` without the axes that are only rounding error.

    The results are the left singular vectors, the singular values, the right singular vectors, and
    each axis's rounding error. The matrix was made from data with `rows` rows, whose columns had
    the norms `sizes` before centring.
    """
    left, lengths, directions = _quick_svd(matrix)
    longest_side = max(rows, matrix.shape[1])
    rounding = _rounding(longest_side, lengths, sizes)
    is_doubtful = lengths.min(initial=np.inf) < 1e6 * rounding
    if is_doubtful and sizes.max() > LARGEST_SPREAD_OF_UNITS * sizes[sizes > 0].min(initial=np.inf):
        left, lengths, directions, accuracy = _svd_in_any_units(matrix, sizes, longest_side)
        return left, lengths, directions, np.minimum(rounding, accuracy * lengths)
    kept = lengths > rounding
    return left[:, kept], lengths[kept], directions[kept], np.full(kept.sum(), rounding)


def _rounding(longest_side: int, values: Array, sizes: Array) -> float:
    """Return the size below which a matrix's singular value may be only rounding error.

    It is LAPACK's usual cut-off for the singular `values` and the matrix's `longest_side`, plus the
    most that rounding in the entries can add, given the columns' norms `sizes`.
    """
    return float(EPSILON * (longest_side * values.max(initial=0) + 2 * np.linalg.norm(sizes)))


def _quick_svd(matrix: Array) -> tuple[Array, Array, Array]:
    """Return the thin SVD, by the far quicker Gram matrix where that is well conditioned."""
    if len(matrix) == 0:
        return np.zeros((0, 0)), np.zeros(0), matrix
    is_wide = matrix.shape[0] < matrix.shape[1]
    tall = matrix.T if is_wide else matrix
    squares, short = eigh(tall.T @ tall, check_finite=False, driver="evd")
    if squares[0] * LARGEST_GRAM_CONDITION > squares[-1]:
        values, short = np.sqrt(squares[::-1]), short[:, ::-1]
        long = tall @ (short / values)
    else:
        long, values, short = thin_svd(tall)
        short = short.T
    return (short, values, long.T) if is_wide else (long, values, short.T)


def _svd_in_any_units(
    matrix: Array, sizes: Array, longest_side: int
) -> tuple[Array, Array, Array, float]:
    """Return an SVD of `matrix` that is accurate even if its columns' scales differ hugely.

    The rank is found with each column divided by its entry in `sizes`. The scaling is then undone
    in a Jacobi SVD, which is slow but finds all singular values to the same relative accuracy. The
    results are the three factors of the SVD, and that relative accuracy.
    """
    sizes = np.where(sizes > 0, sizes, 1)
    left, values, right = thin_svd(matrix / sizes)
    rounding = _rounding(longest_side, values, np.ones(len(sizes)))
    kept = values > rounding
    if not kept.any():
        return left[:, kept], values[kept], right[kept], 0.0
    core = (values[kept, None] * right[kept] * sizes).T
    lengths, directions, turn, work, _, failed = lapack.dgejsv(core, joba=2, jobr=0)
    if failed:
        raise RunError("the columns' units are too far apart; rescale them, or use --standardize")
    lengths *= work[0] / work[1]  # LAPACK returns them scaled
    return left[:, kept] @ turn, lengths, directions.T, rounding / values[kept][-1]
