"""A scenario's limit, what a theory must supply, and the means over pairs of members."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Generic, TypeVar

from bagrisk.core.errors import SettingError
from bagrisk.limits.allowance import Allowance, usual_allowance
from bagrisk.scenario import Scenario

ANY = None
Covered = TypeVar("Covered", bound=Scenario)


@dataclass(frozen=True)
class Limit:
    """The limiting metrics, and what says how quickly a simulation approaches them."""

    metrics: dict[str, float]
    stability: float = 1.0  # the margin 1 − x for a member paired with itself; 0 at the threshold
    effective_share: float = 1.0  # E[h]²/E[h²], the share of rows that carry a member's fit
    errors: dict[str, float] = field(default_factory=dict)  # if it is a mean of random terms
    withheld: dict[str, str] = field(default_factory=dict)  # why each metric is left out
    reason: str = ""  # why they all are
    diagnostics: dict[str, float] = field(default_factory=dict)  # of whether it holds


@dataclass(frozen=True)
class Refusal:
    """Why a theory does not cover a scenario, and the setting at fault."""

    setting: str
    problem: str


class Theory(ABC, Generic[Covered]):
    """A formula for the limit of some scenarios. A subclass needs only `limit`.

    It refuses by default, so that a setting or a value that is added later is never ignored.

    Attributes
    ----------
    name : what it is the theory of, for messages.
    understands : the settings that may differ from least squares on the isotropic linear model,
        each with the values or the classes that it may then have, or else `ANY`.
    requires : those of them that must differ.
    speaks_for : those that call for it. Its objection is reported for a case that has them.
    leaves_threshold : settings that it does not cover, but that leave its threshold as it is.
    has_allowance : whether `allowance` bounds its gap, so that it can have a first look.
    slow_points : how many points a curve has where it `is_slow`.
    """

    name: ClassVar[str]
    understands: ClassVar[Mapping[str, Collection[object] | None]] = {}
    requires: ClassVar[Collection[str]] = ()
    speaks_for: ClassVar[Collection[str]] = ()
    leaves_threshold: ClassVar[Collection[str]] = ()
    has_allowance: ClassVar[bool] = True
    slow_points: ClassVar[int] = 40

    @abstractmethod
    def limit(self, scenario: Covered) -> Limit:
        """The metrics of a scenario to which it has no objection."""

    def sharper_limit(self, scenario: Covered, accuracy: Mapping[str, float]) -> Limit:
        """If the limit has standard errors, those of some metrics cut to these shares of them."""
        return self.limit(scenario)

    def rough_value(self, scenario: Covered, metric: str) -> float:
        """One metric, for a search. It may skip the checks of whether the theory holds."""
        limit = self.limit(scenario)
        if metric in limit.withheld:  # a search must not pass over a value that it cannot score
            raise SettingError("minimize", limit.withheld[metric])
        return limit.metrics.get(metric, math.inf)

    # Where it holds.

    def unknown_settings(self, scenario: Scenario) -> list[str]:
        def is_known(name: str, value: object) -> bool:
            allowed = self.understands.get(name, ())
            return allowed is ANY or type(value) in allowed or value in allowed

        given = scenario.departures()
        unknown = [name for name, value in given.items() if not is_known(name, value)]
        return unknown + [name for name in self.requires if name not in given]

    def objections(self, scenario: Any) -> list[Refusal]:
        """Why it does not cover the scenario; empty if it does."""
        if unknown := self.unknown_settings(scenario):
            uncovered = {name: f"this {name}" for name in unknown}
        else:
            uncovered = self.uncovered(scenario)
        prefix = f"the theory of {self.name} does not cover"
        return [Refusal(name, f"{prefix} {what}") for name, what in uncovered.items()]

    def uncovered(self, scenario: Covered) -> dict[str, str]:
        """Among the settings that it understands, combinations that it does not, by setting."""
        return {}

    def why_undefined(self, scenario: Covered) -> str:
        """Why a scenario of a kind that it covers has no estimator at all; empty if it has one."""
        return ""

    def why_withheld(self, scenario: Covered) -> str:
        """Why its limit would mislead at this size; empty if it can be given."""
        return ""

    def diagnostics_of_data(self, scenario: Covered) -> dict[str, float]:
        """The measures behind `why_withheld`, which are known without solving for the limit."""
        return {}

    def threshold_theta(self, scenario: Covered) -> float:
        """The θ at which members begin to interpolate; NaN if there is none."""
        return math.nan

    # How large a simulation must be.

    def allowance(self, scenario: Covered, limit: Limit) -> Allowance:
        return usual_allowance(scenario, limit.stability, limit.effective_share)

    def is_near_threshold(self, scenario: Covered, limit: Callable[[], Limit | None]) -> bool:
        """Whether a simulated mean says little, for that reason. `limit` is called if need be."""
        found = limit()
        return found is not None and self.allowance(scenario, found).is_near_threshold

    def known_gap(self, scenario: Covered) -> float:
        """A further relative gap at this size, which need not close as the size grows."""
        return 0.0

    def is_large_enough(self, scenario: Covered, tolerance: float) -> bool:
        """Whether what a simulation has beside a term in 1/n is below that absolute tolerance."""
        return True

    # What it costs, and where to search for a `best`.

    def is_slow(self, scenario: Covered) -> bool:
        """Whether a limit takes tens of milliseconds, and has seven digits at most."""
        return False

    def why_too_large(self, scenario: Covered, memory_bytes: float) -> Refusal | None:
        return None

    def largest_theta_is_best(self, scenario: Covered) -> bool:
        """Whether, with the penalty tuned, no θ is known to beat the largest. It saves a search."""
        return False

    def guide(self, scenario: Covered) -> "Theory[Any] | None":
        """A far quicker theory, near whose best ridge this one's lies. It spares a scan."""
        return None

    def variance_range(self, scenario: Covered) -> tuple[float, float]:
        """About the least and the largest positive eigenvalue of the fitted columns' covariance."""
        return scenario.population.column_variance, scenario.population.column_variance


def with_gcv(limit: Limit, df: float, slack: float) -> Limit:
    """The limit with `df` and train_error/(1 − df)². `slack` is 1 − df, with all its digits.

    There is no GCV where every member interpolates all the rows.
    """
    gcv = {"gcv": limit.metrics["train_error"] / slack / slack} if slack > 0 else {}
    return replace(limit, metrics=limit.metrics | {"df": df} | gcv)


def over_pairs(same: float, different: float, bags: float) -> float:
    """The mean over the B² pairs of members, of which B pair a member with itself."""
    if bags == math.inf:
        return different
    if bags == 1 or same == math.inf:
        return same
    return different + (same - different) / bags


def times(first: float, second: float) -> float:
    """The product, in which 0 · ∞ is 0."""
    return first * second if first and second else 0.0


def quotient(numerator: float, margin: float) -> float:
    """numerator/margin, with its limit where the margin vanishes: 0 · ∞ is 0."""
    if numerator == 0:
        return 0.0
    return numerator / margin if margin > 0 else math.inf
