"""The settings that can be `best`: each one's range, and a grid on the problem's own scale."""

import math
from abc import ABC, abstractmethod
from dataclasses import replace

import numpy as np

from bagrisk.core.arrays import Array
from bagrisk.learners.losses import Huber
from bagrisk.limits.mixture import mixture_of
from bagrisk.limits.spectrum import spectrum_of
from bagrisk.limits.theories import theory_of_threshold
from bagrisk.scenario import Population, Scenario

LEAST_RATIO = 1e-6


class Tunable(ABC):
    """One field of the estimator."""

    def __init__(self, name: str) -> None:
        self.name = name

    def value(self, scenario: Scenario) -> float:
        return getattr(scenario.estimator, self.name)

    def moved(self, scenario: Scenario, value: float) -> Scenario:
        estimator = replace(scenario.estimator, **{self.name: value})  # type: ignore[arg-type]
        return replace(scenario, estimator=estimator)

    @abstractmethod
    def ends(self, scenario: Scenario) -> tuple[float, float]:
        """The two ends of its range. The first is the one that a tie goes to."""

    @abstractmethod
    def starts(self, scenario: Scenario, count: int) -> Array:
        """That many usual values, in ascending order."""

    @abstractmethod
    def grid(self, scenario: Scenario, fineness: int) -> Array:
        """Values that fall in every valley of the risk, while the other settings stay as they are.

        Their number is proportional to `fineness`.
        """


class Ratio(Tunable):
    """A share of the rows or of the columns. The risk can have a spike at the threshold."""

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
        """About the value at which members begin to interpolate."""


class Theta(Ratio):
    def value(self, scenario: Scenario) -> float:
        return scenario.estimator.sampling.theta  # type: ignore[attr-defined]

    def moved(self, scenario: Scenario, value: float) -> Scenario:
        sampling = scenario.estimator.sampling.with_theta(value)
        return replace(scenario, estimator=replace(scenario.estimator, sampling=sampling))

    def ends(self, scenario: Scenario) -> tuple[float, float]:
        return scenario.estimator.sampling.largest_theta, LEAST_RATIO

    def threshold(self, scenario: Scenario) -> float:
        return _threshold_theta(scenario)


class ColumnShare(Ratio):
    def threshold(self, scenario: Scenario) -> float:
        return 0.5 * scenario.estimator.theta / _threshold_theta(self.moved(scenario, 0.5))


class Penalty(Tunable):
    """From 0 to ∞. Its grid covers the problem's scales, and the search goes on beyond it."""

    def ends(self, scenario: Scenario) -> tuple[float, float]:
        return 0.0, math.inf

    def starts(self, scenario: Scenario, count: int) -> Array:
        least, largest = self.scales(scenario)
        return np.geomspace(least / 100, 3 * largest, count)

    def grid(self, scenario: Scenario, fineness: int) -> Array:
        least, largest = self.scales(scenario)
        low, high = least / 10 ** (2 + fineness), largest * 10 ** (1 + fineness)
        return np.geomspace(low, high, math.ceil((1 + fineness / 2) * math.log10(high / low)))

    @abstractmethod
    def scales(self, scenario: Scenario) -> tuple[float, float]:
        """The penalties at which the weakest and the strongest direction begin to shrink."""


class Ridge(Penalty):
    def scales(self, scenario: Scenario) -> tuple[float, float]:
        """It is added to the loss's curvature: a variance, times the rows' mean weight."""
        least, largest = _variance_range(scenario.population)
        law = scenario.estimator.sampling.law()
        weight, crowding = float(law.probabilities @ law.values), scenario.population.gamma
        curved_share = _gradient_size(scenario) / _residual_size(scenario)
        return least * weight * curved_share, largest * weight * max(crowding, 1.0)


class Lasso(Penalty):
    def scales(self, scenario: Scenario) -> tuple[float, float]:
        """It is held against the noise in a column's gradient."""
        least, largest = _variance_range(scenario.population)
        law = scenario.estimator.sampling.law()
        power = scenario.population.gamma * float(law.probabilities @ law.values**2)
        size = _gradient_size(scenario)
        return size * math.sqrt(power * least), size * math.sqrt(power * largest)


# In the order in which ties are broken.
TUNABLES = [ColumnShare("column_share"), Theta("theta"), Ridge("ridge"), Lasso("lasso")]


def _threshold_theta(scenario: Scenario) -> float:
    if theory := theory_of_threshold(scenario):
        return theory.threshold_theta(scenario)
    population = scenario.population
    columns = population.features.width if population.features else population.gamma
    return scenario.estimator.column_share * columns


def _variance_range(population: Population) -> tuple[float, float]:
    """About the least and the largest positive eigenvalue of the fitted columns' covariance."""
    if population.is_plain:
        variances = spectrum_of(population).eigenvalues
    else:
        mixture = mixture_of(population)
        train, aspect = mixture.train, (mixture.width or mixture.gamma) / mixture.gamma
        linear = aspect * train.shares @ (train.slopes[:, None] ** 2 * train.variances)
        variances = np.r_[linear, train.shares @ train.chaos]
        variances = variances[variances > 1e-20 * variances.max()]
    return float(variances.min()), float(variances.max())


def _residual_size(scenario: Scenario) -> float:
    """About that of a response, before anything is fitted."""
    if scenario.population.response != "linear":
        return 1.0
    return math.sqrt(scenario.response_variance) or 1.0


def _gradient_size(scenario: Scenario) -> float:
    loss = scenario.estimator.loss
    return min(_residual_size(scenario), loss.corner if isinstance(loss, Huber) else 0.5)
