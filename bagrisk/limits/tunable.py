"""The settings that a spec can give as `best`, each with the range and grid that are searched."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from bagrisk.core.arrays import Array
from bagrisk.learners.losses import SQUARED
from bagrisk.limits.theories import nearest_theory, theory_of_threshold
from bagrisk.scenario import Scenario

LEAST_RATIO = 1e-6


@dataclass(frozen=True)
class Tunable(ABC):
    """A setting that may be given as `best`, with the range and the grid on which it is sought.

    Attributes
    ----------
    name : the setting's name in a spec.
    """

    name: str

    @abstractmethod
    def ends(self, scenario: Scenario) -> tuple[float, float]:
        """Return the two extreme values that a search may give this setting, the preferred first.

        The preferred one is chosen if both have the same risk.
        """

    @abstractmethod
    def starts(self, scenario: Scenario, count: int) -> Array:
        """Return `count` typical values of the setting, ascending, for a search to start from."""

    @abstractmethod
    def grid(self, scenario: Scenario, fineness: int) -> Array:
        """Return values of the setting that are dense enough to fall in every valley of the risk.

        The other settings stay as they are. The number of values grows with `fineness`.
        """


class Ratio(Tunable):
    """A tunable share of the rows or of the columns.

    Its grid is dense near the threshold, where the risk can have a spike.
    """

    def ends(self, scenario: Scenario) -> tuple[float, float]:
        return 1.0, LEAST_RATIO

    def starts(self, scenario: Scenario, count: int) -> Array:
        return np.linspace(0.15, 1, count) ** 2 * self.ends(scenario)[0]

    def grid(self, scenario: Scenario, fineness: int) -> Array:
        offsets = np.geomspace(0.4, 0.02**fineness, 3 * fineness)
        values = np.r_[
            np.geomspace(LEAST_RATIO, 0.05, 6 * fineness),
            np.linspace(0.1, 0.9, 8 * fineness + 1),
            1 - offsets[1:],
            self.threshold(scenario) * np.r_[1 - offsets, 1, 1 + offsets],
        ]
        largest, least = self.ends(scenario)
        return values[(least <= values) & (values <= largest)]

    @abstractmethod
    def threshold(self, scenario: Scenario) -> float:
        """Return roughly the value of this share at which members begin to interpolate."""


class Theta(Ratio):
    """The share θ of the rows in a bag, as a tunable setting."""

    def ends(self, scenario: Scenario) -> tuple[float, float]:
        return scenario.ensemble.sampling.largest_theta, LEAST_RATIO

    def threshold(self, scenario: Scenario) -> float:
        return _threshold_theta(scenario)


class ColumnShare(Ratio):
    """The share α of the columns that a member takes, as a tunable setting."""

    def threshold(self, scenario: Scenario) -> float:
        return (
            0.5 * scenario.ensemble.theta / _threshold_theta(scenario.with_setting(self.name, 0.5))
        )


class Penalty(Tunable):
    """A tunable penalty, which ranges from 0 to ∞.

    Its grid covers the problem's own scales, and the search goes beyond it while the risk falls.
    """

    def ends(self, scenario: Scenario) -> tuple[float, float]:
        return 0.0, math.inf

    def starts(self, scenario: Scenario, count: int) -> Array:
        least, largest = self.scales(scenario)
        return np.geomspace(least / 100, 3 * largest, count)

    def grid(self, scenario: Scenario, fineness: int) -> Array:
        least, largest = self.scales(scenario)
        least *= _lightest_share(scenario)
        low, high = least / 10 ** (2 + fineness), largest * 10 ** (1 + fineness)
        return np.geomspace(low, high, math.ceil((1 + fineness / 2) * math.log10(high / low)))

    @abstractmethod
    def scales(self, scenario: Scenario) -> tuple[float, float]:
        """Return the range of penalties over which the fit changes, as its lower and upper end.

        At the lower end the penalty begins to shrink the coefficients along the data's direction of
        least variance, and at the upper end along that of most variance.
        """


class RidgePenalty(Penalty):
    """The ridge penalty λ, as a tunable setting."""

    def scales(self, scenario: Scenario) -> tuple[float, float]:
        """Return the ridges at which the weakest and the strongest direction begin to shrink.

        A ridge is added to the loss's curvature, which is about an eigenvalue of the covariance
        times the rows' mean weight.
        """
        least, largest = nearest_theory(scenario).variance_range(scenario)
        law = scenario.ensemble.sampling.law()
        weight, crowding = float(law.probabilities @ law.values), scenario.population.gamma
        curved_share = _gradient_size(scenario) / _residual_size(scenario)
        return least * weight * curved_share, largest * weight * max(crowding, 1.0)


class LassoPenalty(Penalty):
    """The lasso penalty λ₁, as a tunable setting."""

    def scales(self, scenario: Scenario) -> tuple[float, float]:
        """Return the lassos at which the weakest and the strongest column begin to shrink.

        Each is the size of the noise in that column's gradient, which a lasso has to outweigh.
        """
        least, largest = nearest_theory(scenario).variance_range(scenario)
        law = scenario.ensemble.sampling.law()
        power = scenario.population.gamma * float(law.probabilities @ law.values**2)
        size = _gradient_size(scenario)
        return size * math.sqrt(power * least), size * math.sqrt(power * largest)


# In the order in which ties are broken.
TUNABLES = [
    ColumnShare("column_share"),
    Theta("theta"),
    RidgePenalty("ridge"),
    LassoPenalty("lasso"),
]


def _lightest_share(scenario: Scenario) -> float:
    """Return the least positive row weight over the largest, if the weights may be very uneven.

    For any other sampling, return 1. The ratio extends the search for a penalty downwards, since a
    penalty too small to affect the heavy rows still acts on the light ones.
    """
    sampling, weights = scenario.ensemble.sampling, scenario.ensemble.law.values
    return float(weights.min() / weights.max()) if sampling.may_be_skewed else 1.0


def _threshold_theta(scenario: Scenario) -> float:
    if theory := theory_of_threshold(scenario):
        return theory.threshold_theta(scenario)
    population = scenario.population
    columns = population.features.width if population.features else population.gamma
    return scenario.ensemble.column_share * columns


def _residual_size(scenario: Scenario) -> float:
    """Return the typical size of a residual before any fit: y's deviation, or 1 for labels."""
    if not scenario.population.has_numbers:
        return 1.0
    return math.sqrt(scenario.population.response_variance) or 1.0


def _gradient_size(scenario: Scenario) -> float:
    loss = getattr(scenario.learner, "loss", SQUARED)
    return min(_residual_size(scenario), loss.usual_gradient)
