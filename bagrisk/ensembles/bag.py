"""A bag: the rows and the columns that one member of an ensemble sees."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bagrisk.core.arrays import Array, Indices


@dataclass(frozen=True, eq=False)
class Bag:
    """The rows, weights and columns that one member of an ensemble sees.

    What follows from the weights is cached, since every case of a sweep asks for it again.

    Attributes
    ----------
    weights : each row's weight, of shape (n,). None if there is a `sketch`.
    sketch : a matrix of shape (sketched rows, n) that mixes the rows, in place of weights.
    columns : the indices of the member's columns, if it takes only some.
    column_sketch : a matrix of shape (d, m) that mixes the columns, if there is one.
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
        """The indices of the training rows whose weight in this bag is above 0."""
        assert self.weights is not None
        return self.weights.nonzero()[0]

    @cached_property
    def left_out(self) -> Indices:
        """The indices of the training rows whose weight in this bag is 0."""
        assert self.weights is not None
        return (self.weights == 0).nonzero()[0]

    @cached_property
    def is_subset(self) -> bool:
        """Whether the bag is a plain subset of the rows, each of which has the weight 1."""
        return self.weights is not None and np.count_nonzero(self.weights == 1) == len(self.rows)

    @cached_property
    def identity(self) -> bytes | None:
        """A hash of the row weights, by which equal bags are recognised.

        It is None for a bag with a sketch or with columns of its own.
        """
        if self.weights is None or not self.has_all_columns:
            return None
        return hashlib.sha256(self.weights.data).digest()

    def view(self, features: Array, responses: Array) -> tuple[Array, Array, Array]:
        """Return the X, Y and row weights that the member fits, after its columns and sketch.

        Sketched rows all have the weight 1.
        """
        features = self.own_columns(features)
        if self.sketch is None:
            assert self.weights is not None
            return features, responses, self.weights
        return self.sketch @ features, self.sketch @ responses, np.ones(len(self.sketch))

    def own_columns(self, rows: Array) -> Array:
        """Return `rows`, which have d columns, reduced to the member's chosen or mixed columns."""
        if self.columns is not None:
            return rows.take(self.columns, 1)
        return rows if self.column_sketch is None else rows @ self.column_sketch

    def expanded(self, coefficients: Array, d: int) -> Array:
        """Convert coefficients on the member's m columns, of shape (m, k), to all d columns."""
        if self.column_sketch is not None:
            return self.column_sketch @ coefficients
        if self.columns is None:
            return coefficients
        expanded = np.zeros((d, coefficients.shape[1]))
        expanded[self.columns] = coefficients
        return expanded
