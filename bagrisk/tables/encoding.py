"""From columns with gaps and classes to a matrix of features, by what some rows have shown."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from bagrisk.core.arrays import Array


@dataclass(frozen=True, eq=False)
class Encoding:
    """The first columns are numbers, and a missing one takes the column's median.

    The rest are categories, whose classes are coded from 0. Each becomes one 0/1 feature for every
    class. A class that is missing, or that the rows did not show, takes the classes' `shares`.
    """

    medians: Array
    shares: list[Array]

    @classmethod
    def learn(cls, values: Array, class_counts: Sequence[int], *, medians: bool = True) -> Self:
        """Finding `medians` is slow on a large table, and needless where nothing is missing."""
        numeric = values.shape[1] - len(class_counts)
        found = np.zeros(numeric)
        if medians:
            known = ~np.isnan(values[:, :numeric]).all(axis=0)
            found[known] = np.nanmedian(values[:, :numeric][:, known], axis=0)
        shares = []
        for codes, count in zip(values[:, numeric:].T, class_counts, strict=True):
            tally = np.bincount(codes[~np.isnan(codes)].astype(np.intp), minlength=count)
            shares.append(tally / max(tally.sum(), 1))
        return cls(found, shares)

    def features(self, values: Array) -> Array:
        numeric = values[:, : len(self.medians)]
        if np.isnan(numeric).any():
            numeric = np.where(np.isnan(numeric), self.medians, numeric)
        parts = [numeric]
        for codes, shares in zip(values[:, len(self.medians) :].T, self.shares, strict=True):
            indicators = (codes[:, None] == np.arange(len(shares))) & (shares > 0)
            parts.append(np.where(indicators.any(axis=1, keepdims=True), indicators, shares))
        return np.hstack(parts) if self.shares else numeric
