"""The moments of a row's gradient under a convex loss, for a response y = xᵀβ + ε.

They are one half of a fixed point; `columns.py` has the other. A row of weight w, whose residual
from a fit without it is e, has the negative gradient

    g = w/(1 + cw) · clip(e, k(1 + cw))

for Huber's corner k. The residual is a mixture of centred normals, since the noise is one.
"""

import math
from abc import ABC, abstractmethod

import numpy as np
from scipy.special import ndtr

from bagrisk.core.arrays import Array
from bagrisk.learners.losses import Huber
from bagrisk.limits.linear_model import LinearScenario
from bagrisk.limits.losses.columns import GradientMoments, Overlaps, signal_power
from bagrisk.limits.losses.normal import REACH, TINY, Clipped, density, panels

# Without noise a fit can be exact, and its Q has no logarithm. This much is only rounding.
LEAST_NOISE = 1e-28
MOST_KINKS = 8


class RowEquations(ABC):
    """The rows' half of the fixed point for a convex loss: the moments of the rows' gradients.

    A subclass supplies `moments`, for one member, and `shared_square`, for a pair.

    Attributes
    ----------
    weights, chances : the positive weights that a row can take, and their probabilities.
    loss : the members' loss.
    signal_power : βᵀΣβ.
    """

    def __init__(self, scenario: LinearScenario) -> None:
        law = scenario.ensemble.sampling.law()
        matters = law.probabilities > 1e-16 * law.theta
        self.weights, self.chances = law.values[matters], law.probabilities[matters]
        self.loss, self.signal_power = scenario.learner.loss, signal_power(scenario)

    @abstractmethod
    def moments(self, member: Overlaps) -> GradientMoments: ...

    @abstractmethod
    def shared_square(self, member: Overlaps, spread: float) -> float:
        """Return Q₁₂, the mean product of one row's gradients in two different members.

        It is E[ḡ(u₁) ḡ(u₂)], where ḡ is the gradient's mean over the row's weight, and u₁ and u₂
        are the row's left-out scores. `spread` is a score's variance less the two's covariance.
        """

    def _slopes_and_corners(self, member: Overlaps) -> tuple[Array, Array]:
        """Return the slope of Huber's gradient, and the residual at which it levels off, by weight.

        The gradient is taken as a function of a row's residual from the fit without that row. For
        each row weight w the results are w/(1 + cw) and k(1 + cw). Here c is the `member`'s
        susceptibility, and k the residual at which Huber's loss turns from quadratic to linear.
        """
        assert isinstance(self.loss, Huber)
        stretch = 1 + member.susceptibility * self.weights
        return self.weights / stretch, np.minimum(self.loss.corner * stretch, 1 / TINY)

    def _mean_huber_gradient(self, member: Overlaps, residuals: Array, deviation: float) -> Array:
        """Return Huber's negative gradient at each left-out residual, averaged over the weights.

        It is also averaged over normal noise of standard `deviation` that is added to the residual.
        """
        slopes, corners = self._slopes_and_corners(member)
        smoothed = Clipped(residuals[:, None], deviation + TINY, corners).clip_mean()
        return smoothed @ (self.chances * slopes)

    def _kinks(self, member: Overlaps, deviation: float) -> Array:
        """Return the residuals at which to split a numerical integral of Huber's gradient.

        The gradient has a kink where the loss turns from quadratic to linear, at a residual that
        depends on the row's weight. The kinks of the likeliest weights are returned, with more
        points around them, since normal noise of standard `deviation` smooths each kink.
        """
        corners = self._slopes_and_corners(member)[1][np.argsort(-self.chances)[:MOST_KINKS]]
        return np.r_[corners, np.add.outer(corners[:2], deviation * np.r_[-6, -2, 2, 6]).ravel()]


class ResidualEquations(RowEquations):
    """The limiting moments of a row's gradient, for Huber's or the squared loss and y = xᵀβ + ε.

    They follow from the law of a member's coefficients, and in turn decide that law.
    """

    def __init__(self, scenario: LinearScenario) -> None:
        super().__init__(scenario)
        variances, self.noise_chances = scenario.population.noise.mixture()
        self.noise = scenario.population.sigma**2 * variances + LEAST_NOISE * self.signal_power
        if self.loss.is_quadratic:  # the variance is all that matters, and it is known exactly
            self.noise = np.r_[scenario.population.noise_variance + LEAST_NOISE * self.signal_power]
            self.noise_chances = np.ones(1)

    def moments(self, member: Overlaps) -> GradientMoments:
        slopes, corners = self._slopes_and_corners(member)
        residual = Clipped(0.0, np.sqrt(max(member.risk, 0.0) + self.noise)[:, None], corners)
        curvature = self.noise_chances @ residual.inside() @ (self.chances * slopes)
        power = self.noise_chances @ residual.clip_square() @ (self.chances * slopes**2)
        return GradientMoments(float(curvature), float(curvature), float(power))

    def shared_square(self, member: Overlaps, spread: float) -> float:
        """Return the mean product of one row's gradients in two different members.

        The row's residuals from the two fits that leave it out have a common part, and each has a
        part of its own, of variance `spread`. `member` summarises one member's coefficients. Where
        the common part is beyond all of Huber's corners the mean gradient is constant, so that
        tail takes one quadrature node.
        """
        own, corners = math.sqrt(spread), self._slopes_and_corners(member)[1]
        shared = np.sqrt(max(member.risk - spread, 0.0) + self.noise)
        end = min(corners.max() + REACH * own, REACH * shared.max())
        start = min(shared.min(), max(corners.min(), own), end) / 2
        growing = start * 1.6 ** np.arange(math.log(end / start, 1.6))
        nodes, weights = panels(np.clip(np.r_[0, growing, self._kinks(member, own), end], 0, end))
        masses = weights * (density(nodes[:, None] / shared) @ (self.noise_chances / shared))
        masses = np.r_[masses, self.noise_chances @ ndtr(-end / shared)]
        return 2 * float(masses @ self._mean_huber_gradient(member, np.r_[nodes, end], own) ** 2)
