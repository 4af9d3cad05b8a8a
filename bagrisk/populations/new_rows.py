"""The distribution of the test rows, which may differ from that of the training rows.

A user gives it as a covariance or as a variance profile. Both are held in one form: classes of
rows, each with its own variances along a common set of orthogonal directions.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from bagrisk.core.arrays import Array, Indices
from bagrisk.populations.covariances import Blocks, Covariance
from bagrisk.populations.profiles import Profile, RowClasses

NewRowSetting = Covariance | Profile | None  # None stands for the training rows' covariance


class NewRowLaw(NamedTuple):
    """The distribution of a test row: a mixture of classes, each with a covariance of its own.

    The classes' covariances have the same eigenvectors, and differ only in their eigenvalues.

    Attributes
    ----------
    variances : shape (classes, d). Each class's variance along each of those eigenvectors.
    shares : each class's share of the test rows.
    axes : a covariance that has those eigenvectors.
    turn : the eigenvectors as columns, in the eigenbasis of the training rows' covariance. None if
        the two bases are the same.
    """

    variances: Array
    shares: Array
    axes: Covariance
    turn: Array | None = None

    def classes(self, rows: int) -> RowClasses:
        """Divide about `rows` test rows among the classes, in proportion to their shares.

        A class with a share above 0 gets at least one row. Weights later make each share exact.
        """
        counts = np.maximum(np.rint(self.shares * rows), self.shares > 0).astype(np.intp)
        return RowClasses(self.variances, self.shares, counts)

    def turned(self, columns: Array) -> Array:
        """Convert column vectors from the training rows' eigenbasis to that of the test rows."""
        return columns if self.turn is None else self.turn.T @ columns


def has_own_axes(training: Covariance, new: NewRowSetting) -> bool:
    """Return whether the test covariance `new` may have other eigenvectors than `training`.

    A test covariance that is given only by its eigenvalues never has.
    """
    if not isinstance(new, Covariance):
        return False
    return not new.is_diagonal or (new.is_matrix and not training.is_diagonal)


@lru_cache(maxsize=2)
def new_row_law(training: Covariance, new: NewRowSetting, d: int) -> NewRowLaw:
    """Return the distribution of a test row, for the test covariance or test profile `new`.

    None stands for the `training` covariance. If `new` gives only eigenvalues, they are paired
    with the training eigenvalues: in the order written if those are a list, and from the largest
    down if `training` is a matrix.
    """
    if isinstance(new, Profile):
        return NewRowLaw(new.variances, np.array(new.shares), training)
    values, one = (new or training).eigenvalues(d), np.ones(1)
    if new is not None and has_own_axes(training, new):
        old, own = (each.eigenvectors(d) for each in (training, new))
        turn = own if old is None else old.T if own is None else old.T @ own
        return NewRowLaw(values[None, :], one, new, turn)
    if new is not None and training.is_matrix and not new.is_matrix:
        ranks = np.argsort(-training.eigenvalues(d), kind="stable").argsort()
        values = values[ranks]
    return NewRowLaw(values[None, :], one, training)


def common_blocks(training: Blocks, new: Blocks) -> tuple[Indices, Indices, Array]:
    """Cut the columns into stretches on which both block covariances have a constant eigenvalue.

    Return each stretch's block in `training`, its block in `new`, and its share of the columns.
    """
    ends = [np.cumsum(blocks.shares)[:-1] for blocks in (training, new)]
    edges = np.unique(np.r_[0.0, *ends, 1.0])
    middles, shares = (edges[:-1] + edges[1:]) / 2, np.diff(edges)
    is_real = shares > 1e-13  # and not the rounding between two equal ends
    first, second = (np.searchsorted(own, middles[is_real]) for own in ends)
    return first, second, shares[is_real]
