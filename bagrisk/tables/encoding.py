"""Turning columns with gaps and categories into features, by a rule learnt from training rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from bagrisk.core.arrays import Array

LEAST_GAPS_FOR_CLASS = 10


@dataclass(frozen=True, eq=False)
class Encoding:
    """A rule that turns a table's columns into features, by filling gaps and one-hot encoding.

    The first columns are numbers. The rest are categories, whose classes are coded from 0, and each
    class becomes one 0/1 feature. NaN is a missing cell.

    Attributes
    ----------
    medians : for each numeric column, the value that replaces a missing number.
    shares : for each category, its classes' shares of the training rows. They are the features of
        a class that the training rows did not have.
    fills : for each category, the features of a row whose class is missing.
    """

    medians: Array
    shares: list[Array]
    fills: list[Array]

    @classmethod
    def learn(cls, values: Array, class_counts: Sequence[int], *, medians: bool = True) -> Self:
        """Return the encoding learnt from the training rows `values`.

        `class_counts` has the number of classes in each category. Without `medians`, which are slow
        to find on a large table, a missing number stays NaN.
        """
        numeric = values.shape[1] - len(class_counts)
        found = np.full(numeric, 0.0 if medians else np.nan)
        if medians:
            known = ~np.isnan(values[:, :numeric]).all(axis=0)
            found[known] = np.nanmedian(values[:, :numeric][:, known], axis=0)
        shares, fills = [], []
        for codes, count in zip(values[:, numeric:].T, class_counts, strict=True):
            tally = np.bincount(codes[~np.isnan(codes)].astype(np.intp), minlength=count)
            shares.append(tally / max(tally.sum(), 1))
            fills.append(_fill(shares[-1], int(np.isnan(codes).sum())))
        return cls(found, shares, fills)

    def features(self, values: Array) -> Array:
        """Return the feature matrix of the rows `values`, with gaps filled and classes encoded."""
        numeric = values[:, : len(self.medians)]
        if np.isnan(numeric).any():
            numeric = np.where(np.isnan(numeric), self.medians, numeric)
        parts, categories = [numeric], values[:, len(self.medians) :].T
        for codes, shares, fill in zip(categories, self.shares, self.fills, strict=True):
            indicators = (codes[:, None] == np.arange(len(shares))) & (shares > 0)
            parts.append(np.where(indicators.any(axis=1, keepdims=True), indicators, shares))
            parts[-1][np.isnan(codes)] = fill
        return np.hstack(parts) if self.shares else numeric


def _fill(shares: Array, gaps: int) -> Array:
    """Return the one-hot features that stand for a missing cell in a categorical column.

    `shares` has each class's share of the training rows, and `gaps` is the number of missing
    training cells. With no gaps, the result is the shares. With a few, it marks the commonest
    class. With many, it is all 0s, as a class of its own.

    A training row must get only 0s and 1s. Given the shares, it would be the only row with a value,
    and a tiny one, for a rare class that a bag lacks, whose coefficient would then be huge.
    """
    if gaps == 0:
        return shares
    fill = np.zeros(len(shares))
    if gaps < LEAST_GAPS_FOR_CLASS and shares.any():
        fill[shares.argmax()] = 1
    return fill
