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
    """The sizes and traits of a sample from which its cost is estimated.

    Attributes
    ----------
    drawn, fitted : the number of columns that are drawn, and the number that are fitted.
    has_moments : whether a risk can be found from moments, without test rows.
    rotates : whether the rows are multiplied by a square matrix.
    is_mapped : whether the rows are turned into features.
    drawing : the time that one drawn number takes, in floating-point operations.
    """

    drawn: int
    fitted: int
    has_moments: bool = False
    rotates: bool = False
    is_mapped: bool = False
    drawing: float = OPERATIONS_PER_DRAW


@dataclass(frozen=True)
class DrawRequest:
    """What a learner needs of a sample. Values other than the defaults let the draw save work.

    Attributes
    ----------
    draws : the number of draws of y for the one X.
    exact : whether to replace random signals and noise by basis vectors, over which the mean of a
        linear fit's squared error is its exact expectation.
    is_linear : whether the learner's fit is linear in y, or None if that is not known.
    real_columns : whether X must keep its own columns. If not, X may be rotated, and columns that
        no row spans may be left out.
    """

    draws: int = 1
    exact: bool = False
    is_linear: bool | None = False
    real_columns: bool = True


@dataclass(frozen=True, eq=False)
class NewRows:
    """The test rows on which a fit is scored.

    Attributes
    ----------
    rows : shape (test rows, d).
    targets : shape (test rows, responses). The values that a fit should predict.
    weights : each row's weight in a mean. They add up to 1, and are equal by default.
    mean_labels : E[y | x] for each row, where y is a label.
    """

    rows: Array  # or, for a fit that is linear in them, an operator that multiplies as they would
    targets: Array
    weights: Array | None = None
    mean_labels: Array | None = None

    def errors(self, predictions: Array) -> Array:
        """Return `predictions` minus the test rows' targets, times the root of each row's weight.

        There is a column for each response, whose squared length is the mean squared error.
        """
        weights = self.weights
        roots = len(self.targets) ** -0.5 if weights is None else np.sqrt(weights)[:, None]
        return roots * (predictions - self.targets)


@dataclass(frozen=True, eq=False)
class Moments:
    """The moments of a test row, from which a linear fit's risk follows exactly.

    A test row x has mean 0 and the covariance U diag(`deviations`²) Uᵀ, and its target is xᵀβ.

    Attributes
    ----------
    deviations : shape (d,). The standard deviation of x along each eigenvector.
    truth : Uᵀβ, of shape (d, responses).
    basis : the eigenvectors U, or None for the identity.
    """

    deviations: Array
    truth: Array
    basis: Array | None = None

    def score(self, slopes: Array, intercepts: Array | float) -> Array:
        """Return a linear fit's coefficients in coordinates where a test row has covariance I.

        `slopes` are the coefficients of the d columns, and `intercepts` become a last row. The
        shape is (d + 1, responses). In these coordinates, the fit's risk is the squared distance
        from its coefficients to the true ones.
        """
        return self._whitened(slopes if self.basis is None else self.basis.T @ slopes, intercepts)

    @cached_property
    def true_score(self) -> Array:
        """The true coefficients β, in coordinates where a test row has the identity covariance.

        The shape is (d + 1, responses), and the last row is an intercept of 0. A fit's risk is the
        squared distance from these to its own coefficients, in the same coordinates.
        """
        return self._whitened(self.truth, 0.0)

    def _whitened(self, turned_slopes: Array, intercepts: Array | float) -> Array:
        score = np.empty((len(turned_slopes) + 1, turned_slopes.shape[1]))
        score[:-1], score[-1] = self.deviations[:, None] * turned_slopes, intercepts
        return score


@dataclass(frozen=True, eq=False)
class Sample:
    """One replicate's training data, and the means to test a fit to it.

    Attributes
    ----------
    design : the training matrix X.
    responses : shape (n, k), with a column for each of k responses.
    draw_test : a function that draws the test rows. It is called only if they are needed.
    moments : the moments of a test row, if they give a linear fit's risk exactly.
    redrawn : on random features, a function from a member's number to the sample on its features.
    truth : a function that gives each response's β, of shape (d, k), where there is a true β.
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
        """Return this sample on the random features that `feature_map` gives for `member`.

        Member 0's features are the ones that are used when all members share theirs.
        """
        transform = feature_map(member)
        return Sample(
            Design(transform(self.design.matrix, "training")),
            self.responses,
            lambda: replace(self.test, rows=transform(self.test.rows, "test")),
            redrawn=partial(self.on_features, feature_map),
        )
