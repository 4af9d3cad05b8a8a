"""A scenario's limit, what a theory must supply, and the means over pairs of members."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import ClassVar

from bagrisk.populations.signals import GivenSignal
from bagrisk.scenario import Scenario


@dataclass(frozen=True)
class Limit:
    """The limiting metrics, and what says how quickly a simulation approaches them."""

    metrics: dict[str, float]
    margin: float  # 1 − x for a member paired with itself; 0 at the threshold
    effective_share: float  # E[h]²/E[h²], the share of rows that carry a member's fit
    errors: dict[str, float] = field(default_factory=dict)  # if it is a mean of random terms
    withheld: dict[str, str] = field(default_factory=dict)  # why each metric is left out


@dataclass(frozen=True)
class Refusal:
    """Why a theory does not cover a scenario, and the setting at fault."""

    setting: str
    problem: str


# The scenario's fields that a spec knows by another name.
SETTING_OF_FIELD = {"features": "width", "surrogate": "features", "objective": "member"}


class Theory(ABC):
    """A formula for the limit of some scenarios.

    It refuses by default. A scenario's field must be at its default unless the theory says that it
    `understands` it, so a field that is added later can never be ignored in silence.
    """

    name: ClassVar[str]
    understands: ClassVar[frozenset[str]] = frozenset()
    # Settings that it does not cover, but that leave its threshold and its margin as they are.
    leaves_threshold: frozenset[str] = frozenset()
    # The settings that call for it. Its objection is the one to report for a case that has them.
    model: frozenset[str] = frozenset()

    def unknown_settings(self, scenario: Scenario) -> list[str]:
        unknown = [name for name in scenario.departures() if name not in self.understands]
        return [SETTING_OF_FIELD.get(name, name) for name in unknown]

    def objections(self, scenario: Scenario) -> list[Refusal]:
        """Empty if the theory covers the scenario."""
        return [
            Refusal(name, f"the theory of {self.name} does not cover this {name}")
            for name in self.unknown_settings(scenario)
        ]

    def why_undefined(self, scenario: Scenario) -> str:
        """Why a scenario of a kind that it covers has no estimator at all; empty if it has one."""
        return ""

    def sharper_limit(self, scenario: Scenario, accuracy: Mapping[str, float]) -> Limit:
        """If the limit has standard errors, those of some metrics cut to these shares of them."""
        return self.limit(scenario)

    def is_slow(self, scenario: Scenario) -> bool:
        """Whether a limit takes tens of milliseconds, and has seven digits at most."""
        return False

    def peak_bytes(self, scenario: Scenario) -> float:
        """About the most memory that a limit takes."""
        population = scenario.population
        if isinstance(population.signal, GivenSignal) and not population.covariance.is_diagonal:
            return 24.0 * population.d**2  # for Σ's eigenvectors
        return 0.0

    def largest_theta_is_best(self, scenario: Scenario) -> bool:
        """Whether, with the penalty tuned, no θ is known to beat the largest. It saves a search."""
        return False

    @abstractmethod
    def limit(self, scenario: Scenario) -> Limit:
        """The metrics, with the finite-size scales that a verdict needs."""

    @abstractmethod
    def threshold_theta(self, scenario: Scenario) -> float:
        """The θ at which a bag has as many rows as its features have directions."""


def over_pairs(same: float, different: float, bags: float) -> float:
    """The mean over the B² pairs of members, of which B pair a member with itself."""
    if bags == math.inf:
        return different
    if bags == 1 or same == math.inf:
        return same
    return different + (same - different) / bags


def quotient(numerator: float, margin: float) -> float:
    """numerator/margin, with its limit where the margin vanishes: 0 · ∞ is 0."""
    if numerator == 0:
        return 0.0
    return numerator / margin if margin > 0 else math.inf
