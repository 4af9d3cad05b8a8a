"""One replicate's data: the training rows, and what a fit is tested on."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from bagrisk.core.arrays import Array
from bagrisk.linalg.design import Design
from bagrisk.populations.feature_map import FeatureMap

OPERATIONS_PER_DRAW = 400  # of one random number


class Shape(NamedTuple):
    """What a sample's cost follows from: the `drawn` columns, and the `fitted` ones.

    A sample that `has_moments` needs no test rows for a risk. One that `rotates` multiplies its
    rows by a square matrix, and one that `is_mapped` turns them into features. `drawing` is the
    time that one drawn number takes, in floating-point operations.
    """

    drawn: int
    fitted: int
    has_moments: bool = False
    rotates: bool = False
    is_mapped: bool = False
    drawing: float = OPERATIONS_PER_DRAW


@dataclass(frozen=True)
class DrawRequest:
    """What a learner needs of a sample. Anything but the defaults allows a shortcut.

    It gets so many `draws` of y for the one X. With `exact`, those are whole bases with the right
    second moments. `is_linear` is the learner's own. Without `real_columns`, X may be rotated,
    and columns that no row spans may be left out.
    """

    draws: int = 1
    exact: bool = False
    is_linear: bool | None = False
    real_columns: bool = True


@dataclass(frozen=True, eq=False)
class NewRows:
    """New `rows`, of shape (m, d), and the `targets` (m, k) that a fit should give them.

    `weights` add up to 1, and are equal by default. For labels, `mean_labels` is E[y | x].
    """

    rows: Array  # or, for a fit that is linear in them, an operator that multiplies as they would
    targets: Array
    weights: Array | None = None
    mean_labels: Array | None = None

    def errors(self, predictions: Array) -> Array:
        """Return a vector for each response, whose squared length is the mean squared error."""
        weights = self.weights
        roots = len(self.targets) ** -0.5 if weights is None else np.sqrt(weights)[:, None]
        return roots * (predictions - self.targets)


@dataclass(frozen=True, eq=False)
class Moments:
    """A new row has mean 0 and the covariance U diag(`deviations`²) Uᵀ, and its target is xᵀβ.

    That gives a linear fit's risk exactly. U is the `basis`, or I. `truth` is Uᵀβ, of shape (d, k).
    """

    deviations: Array
    truth: Array
    basis: Array | None = None

    def score(self, slopes: Array, intercepts: Array | float) -> Array:
        """Return a fit's slopes on a new row's whitened coordinates, and then its intercepts."""
        return self._whitened(slopes if self.basis is None else self.basis.T @ slopes, intercepts)

    @cached_property
    def true_score(self) -> Array:
        """The `score` of the true coefficients."""
        return self._whitened(self.truth, 0.0)

    def _whitened(self, turned_slopes: Array, intercepts: Array | float) -> Array:
        score = np.empty((len(turned_slopes) + 1, turned_slopes.shape[1]))
        score[:-1], score[-1] = self.deviations[:, None] * turned_slopes, intercepts
        return score


@dataclass(frozen=True, eq=False)
class Sample:
    """X, and the `responses` Y of shape (n, k). Test rows are drawn only if they are needed.

    Where a fit is on random features, `redrawn` gives the sample with those of any member.
    `truth` gives the β of each response, of shape (d, k), where X has one.
    """

    design: Design
    responses: Array
    draw_test: Callable[[], NewRows]
    moments: Moments | None = None
    redrawn: Callable[[int], "Sample"] | None = None
    truth: Callable[[], Array] | None = None

    @cached_property
    def test(self) -> NewRows:
        return self.draw_test()

    def on_features(self, feature_map: Callable[[int], FeatureMap], member: int = 0) -> "Sample":
        """The sample on a member's random features. Those of the first are the shared ones."""
        transform = feature_map(member)
        return Sample(
            Design(transform(self.design.matrix, "training")),
            self.responses,
            lambda: replace(self.test, rows=transform(self.test.rows, "test")),
            redrawn=partial(self.on_features, feature_map),
        )
