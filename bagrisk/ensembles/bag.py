"""A bag: the rows and the columns that one member of an ensemble sees."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bagrisk.core.arrays import Array, Indices


@dataclass(frozen=True, eq=False)
class Bag:
    """Row `weights` of shape (n,), or a `sketch` S of shape (m, n) that mixes the rows.

    It may also take only some `columns`, or mix them by a `column_sketch` of shape (d, m).
    What follows from the weights is kept, since every case of a sweep asks for it again.
    """

    weights: Array | None = None
    sketch: Array | None = None
    columns: Indices | None = None
    column_sketch: Array | None = None

    @property
    def has_all_columns(self) -> bool:
        return self.columns is None and self.column_sketch is None

    @cached_property
    def rows(self) -> Indices:
        """The rows of positive weight."""
        assert self.weights is not None
        return self.weights.nonzero()[0]

    @cached_property
    def left_out(self) -> Indices | None:
        """The rows that it lacks, if it gives all the others the weight 1."""
        if self.weights is None or (self.weights[self.rows] != 1).any():
            return None
        return (self.weights == 0).nonzero()[0]

    @cached_property
    def identity(self) -> bytes | None:
        """Equal for bags with equal weights; None for one that has more to it."""
        if self.weights is None or not self.has_all_columns:
            return None
        return hashlib.sha256(self.weights.data).digest()

    def view(self, features: Array, responses: Array) -> tuple[Array, Array, Array]:
        """X, Y and the row weights, as the member's own loss has them."""
        features = self.own_columns(features)
        if self.sketch is None:
            assert self.weights is not None
            return features, responses, self.weights
        return self.sketch @ features, self.sketch @ responses, np.ones(len(self.sketch))

    def own_columns(self, rows: Array) -> Array:
        """Rows of d columns, on the m that the member has."""
        if self.columns is not None:
            return rows.take(self.columns, 1)
        return rows if self.column_sketch is None else rows @ self.column_sketch

    def expanded(self, coefficients: Array, d: int) -> Array:
        """From the coefficients of its own columns, of shape (m, k), to those of all d."""
        if self.column_sketch is not None:
            return self.column_sketch @ coefficients
        if self.columns is None:
            return coefficients
        expanded = np.zeros((d, coefficients.shape[1]))
        expanded[self.columns] = coefficients
        return expanded
