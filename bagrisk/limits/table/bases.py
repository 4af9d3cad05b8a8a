"""Decompositions of a table's feature matrix, from which the theory computes ridge fits.

Each is computed once, and then serves every n, penalty and sampling.
"""

from abc import ABC, abstractmethod
from functools import lru_cache, partial

import numpy as np
from scipy.linalg import eigh, svd

from bagrisk.core.arrays import Array
from bagrisk.limits.table.smoothers import Dual, Grams, Primal, Smoother
from bagrisk.populations.activations import Activation
from bagrisk.populations.kernels import Kernel
from bagrisk.populations.table import Table, TableData

EPSILON = float(np.finfo(float).eps)
KEPT_BASES = 8
LARGEST_GRAM_CONDITION = 1e7  # beyond it, a wide table is decomposed without squaring it


class Basis(ABC):
    """The features Φ of all N rows of a table, decomposed once for every n, penalty and sampling.

    Attributes
    ----------
    rows : N.
    has_intercept : whether the fit has an intercept, in which case the features are centred.
    eigenvalues : the positive eigenvalues of ΦᵀΦ/N.
    least_penalty : the small penalty that stands in for a penalty of 0.
    rounding : a fit whose penalty, divided by the rows' weight, is below this value depends on
        eigenvalues that rounding has spoilt.
    """

    rows: int
    has_intercept: bool
    eigenvalues: Array
    least_penalty: float
    rounding: float = 0.0

    @abstractmethod
    def smoother(self, weights: Array, penalty: float) -> Smoother:
        """Return the ridge fit to the whole table, at these row `weights` and this `penalty`."""

    @abstractmethod
    def energies(self, y: Array) -> Array:
        """Return the part of the target's mean square that lies along each of the `eigenvalues`.

        It is (uᵀy)²/N, for the matching unit eigenvector u of the features' Gram matrix.
        """


class ColumnBasis(Basis):
    """A table's features, decomposed by an SVD. It suits a table with more rows than columns."""

    def __init__(self, features: Array, test_features: Array, has_intercept: bool) -> None:
        self.rows, self.has_intercept = len(features), has_intercept
        centre = features.mean(axis=0) * has_intercept
        left, lengths, right = svd(features - centre, full_matrices=False, lapack_driver="gesvd")
        kept = lengths > EPSILON * (max(features.shape) * lengths[0] + np.linalg.norm(features))
        self._axes, lengths = left[:, kept], lengths[kept]
        self._test_axes = (test_features - centre) @ right[kept].T / lengths
        beyond = (test_features - centre) - (self._test_axes * lengths) @ right[kept]
        self._test_beyond = np.vecdot(beyond, beyond)
        self.eigenvalues, self._unit_penalties = lengths**2 / self.rows, lengths**-2.0
        self.least_penalty = 1e-6 * self.eigenvalues.min(initial=np.inf)
        if has_intercept:
            self._axes, self._test_axes = (
                np.column_stack([axes, np.full(len(axes), self.rows**-0.5)])
                for axes in (self._axes, self._test_axes)
            )
            self._unit_penalties = np.r_[self._unit_penalties, 0]
        self._axes = np.ascontiguousarray(self._axes)

    def smoother(self, weights: Array, penalty: float) -> Smoother:
        penalties, beyond = penalty * self._unit_penalties, self._test_beyond / penalty
        return Primal(self._axes, self._test_axes, penalties, weights, beyond)

    def energies(self, y: Array) -> Array:
        return (y @ self._axes)[: len(self.eigenvalues)] ** 2 / self.rows


class KernelBasis(Basis):
    """A table's features, held as their N × N Gram matrix. It suits a kernel or a wide table."""

    def __init__(self, grams: Grams, has_intercept: bool) -> None:
        gram = grams.train
        self.rows, self.has_intercept = len(gram), has_intercept
        self._gram, self._grams = gram, grams
        values, self._vectors = eigh(
            self._centred(), overwrite_a=True, check_finite=False, driver="evd"
        )
        kept = values > EPSILON * self.rows * max(values[-1], gram.diagonal().max())
        self.eigenvalues, self._vectors = values[kept] / self.rows, self._vectors[:, kept]
        size = float(gram.diagonal().mean())
        self.least_penalty = min(1e-9 * size, 1e-3 * self.eigenvalues.min(initial=np.inf))
        self.rounding = 100 * EPSILON * self.rows * size

    def _centred(self) -> Array:
        means = self._gram.mean(axis=0) * self.has_intercept
        return self._gram - means - (means - means.mean())[:, None]

    def smoother(self, weights: Array, penalty: float) -> Smoother:
        return Dual(self._grams, penalty, weights, self.has_intercept)

    def energies(self, y: Array) -> Array:
        return (y @ self._vectors) ** 2 / self.rows


def basis_of(table: Table, has_intercept: bool, draw: int = 0) -> Basis:
    """Return the table's decomposed features, from a cache if they were prepared before.

    With random features, `draw` is the seed of their weights.
    """
    mapping = table.features and (table.features.activation, table.fitted_columns, draw)
    return _prepared(table.data, table.kernel, mapping, has_intercept)


def basis_bytes(table: Table) -> float:
    """Return about the most bytes that a table's theory holds, with a sweep's cached bases."""
    rows, columns = table.data.rows, table.fitted_columns
    tested = table.test_rows if table.data.test_x else 0
    if table.kernel is not None or columns >= rows:
        features = 0 if table.kernel else 5 * (rows + tested + table.d) * columns
        return 8.0 * (features + rows * (10 * rows + 4 * tested + KEPT_BASES * (2 * rows + tested)))
    return 8.0 * (rows + tested) * columns * (8 + KEPT_BASES * bool(table.features))


@lru_cache(maxsize=KEPT_BASES)
def _prepared(
    data: TableData,
    kernel: Kernel | None,
    mapping: tuple[Activation, int, int] | None,
    has_intercept: bool,
) -> Basis:
    x = data.x.array
    test_x = data.test_x.array if data.test_x else x[:0]
    if kernel is not None:
        of_rows = partial(kernel, d=data.varying_columns)
        blocks = [test_x[start : start + 200] for start in range(0, len(test_x), 200)]
        gram = of_rows(x, x)
        test_gram = of_rows(test_x, x) if blocks else gram[:0]
        test_diagonal = np.concatenate([[], *(of_rows(rows, rows).diagonal() for rows in blocks)])
        return KernelBasis(Grams(gram, test_gram, test_diagonal), has_intercept)
    if mapping is not None:
        activation, count, draw = mapping
        d = x.shape[1]
        weights = np.random.default_rng(draw).standard_normal((count, d)).T / d**0.5
        x, test_x = activation(x @ weights), activation(test_x @ weights)
    if x.shape[1] < len(x):
        return ColumnBasis(x, test_x, has_intercept)
    centre = x.mean(axis=0) * has_intercept
    rows, test_rows = x - centre, test_x - centre
    grams = Grams(rows @ rows.T, test_rows @ rows.T, np.vecdot(test_rows, test_rows))
    basis = KernelBasis(grams, has_intercept)
    values = basis.eigenvalues
    has_full_rank = len(values) >= len(x) - has_intercept
    if has_full_rank and values.max() < LARGEST_GRAM_CONDITION * values.min():
        return basis
    return ColumnBasis(x, test_x, has_intercept)
