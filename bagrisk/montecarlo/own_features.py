"""Ensembles whose members each draw their own random features.

Their coefficients belong to different features, so the ensemble is a mean of predictions. A mean
of predictions has the mean of their residuals, and those are what is kept.
"""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass

import numpy as np

from bagrisk.core.arrays import Array
from bagrisk.ensembles.bag import Member
from bagrisk.montecarlo.moments import Ensembles
from bagrisk.populations.sample import Sample


@dataclass(frozen=True)
class StackedResiduals:
    """It stands for a sample, where a fit is its test residuals on top of its training ones."""

    test_rows: int
    draws: int
    is_scaled: bool

    def test_residuals(self, stacked: Array) -> Array:
        return stacked[: self.test_rows]

    def train_residuals(self, stacked: Array) -> Array:
        return stacked[self.test_rows :]


def fit_own_features(
    sample: Sample,
    members: Iterable[Member],
    sizes: Collection[int],
    fit_alone: Callable[[Sample, Member], Ensembles],
) -> Ensembles:
    """The first member has the sample's own features, which are those that all would share."""
    assert sample.redrawn is not None
    total, means, first = np.zeros(1), {}, None
    for number, member in enumerate(members):
        alone = fit_alone(sample.redrawn(number) if number else sample, member)
        first = first or alone
        test = alone.sample.test_residuals(alone.means[1])
        total = total + np.vstack([test, alone.sample.train_residuals(alone.means[1])])
        if number + 1 in sizes:
            means[number + 1] = total / (number + 1)
    assert first is not None
    stacked = StackedResiduals(len(test), sample.draws, first.sample.is_scaled)
    return Ensembles(stacked, means, first.splits)
