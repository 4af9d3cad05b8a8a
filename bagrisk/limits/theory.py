"""What a theory must supply, and the abilities that it may add."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any, ClassVar, Generic, TypeVar

from bagrisk.core.reasons import Refusal
from bagrisk.limits.allowance import Allowance, usual_allowance
from bagrisk.limits.limit import Limit
from bagrisk.scenario import Scenario

ANY = None
Covered = TypeVar("Covered", bound=Scenario)


class Theory(ABC, Generic[Covered]):
    """A formula for the limit of some scenarios. A subclass needs only `limit`.

    It refuses by default, so that a setting or a value that is added later is never ignored.

    Attributes
    ----------
    name : what it is the theory of, for messages.
    understands : the settings that may differ from least squares on the isotropic linear model,
        each with the values or the classes that it may then have, or else `ANY`.
    requires : the settings that must differ.
    trigger_settings : the settings for which this theory's objection is the one to report.
    leaves_threshold : settings that it does not cover, but that leave its threshold as it is.
    has_allowance : whether `allowance` bounds its gap, so that it can have a first look.
    all_rows_are_best : whether no θ can beat the largest once the ridge is tuned.
    slow_points : how many points a curve has where the theory `is_slow`.
    """

    name: ClassVar[str]
    understands: ClassVar[Mapping[str, Collection[object] | None]] = {}
    requires: ClassVar[Collection[str]] = ()
    trigger_settings: ClassVar[Collection[str]] = ()
    leaves_threshold: ClassVar[Collection[str]] = ()
    has_allowance: ClassVar[bool] = True
    all_rows_are_best: ClassVar[bool] = False
    slow_points: ClassVar[int] = 40

    @abstractmethod
    def limit(self, scenario: Covered) -> Limit:
        """Return the limiting metrics of a scenario to which it has no objection."""

    def unknown_settings(self, scenario: Scenario) -> list[str]:
        """Return the settings that it does not understand, and the required ones that are unset."""
        given, understood = scenario.non_default_settings, self.understands
        unknown = [
            name
            for name, value in given.items()
            if (allowed := understood.get(name, ())) is not ANY
            and not (type(value) in allowed or value in allowed)
        ]
        return unknown + [name for name in self.requires if name not in given]

    def objections(self, scenario: Any) -> list[Refusal]:
        """Return the reasons why it does not cover the scenario. There are none if it does."""
        unknown = {name: f"this {name}" for name in self.unknown_settings(scenario)}
        uncovered = unknown or self.uncovered(scenario)
        return [
            Refusal(name, f"the theory of {self.name} does not cover {what}")
            for name, what in uncovered.items()
        ]

    def uncovered(self, scenario: Covered) -> dict[str, str]:
        """Return the combinations of understood settings that it does not cover, by setting."""
        return {}

    def why_undefined(self, scenario: Covered) -> Refusal | None:
        """Return why the members have no unique minimiser, if they have none."""
        return None

    def why_withheld(self, scenario: Covered) -> Refusal | None:
        """Return why the limit would mislead at this size, if it would."""
        return None

    def why_too_large(self, scenario: Covered, memory_bytes: float) -> Refusal | None:
        """Return why the limit cannot be worked out in that much memory, if it cannot."""
        return None

    def threshold_theta(self, scenario: Covered) -> float:
        """Return the θ at which members begin to interpolate, or NaN if there is none."""
        return math.nan

    def allowance(self, scenario: Covered, limit: Limit) -> Allowance:
        """Return how far a simulation's mean may lie from the limit at this size."""
        return usual_allowance(scenario, limit.stability, limit.effective_share)

    def is_near_threshold(self, scenario: Covered, limit: Callable[[], Limit | None]) -> bool:
        """Whether the threshold leaves a simulated mean of little use. `limit` may be slow."""
        found = limit()
        return found is not None and self.allowance(scenario, found).is_near_threshold

    def is_slow(self, scenario: Covered) -> bool:
        """Whether a limit takes tens of milliseconds, and has seven digits at most."""
        return False

    def variance_range(self, scenario: Covered) -> tuple[float, float]:
        """Return about the least and the largest positive eigenvalue of the fitted columns."""
        return scenario.population.column_variance, scenario.population.column_variance


class Sampled(Theory[Covered]):
    """A theory whose limit may be a mean of random terms, and so have standard errors."""

    @abstractmethod
    def sharper_limit(self, scenario: Covered, accuracy: Mapping[str, float]) -> Limit:
        """Return the limit, with the errors of some metrics cut to these shares of their values."""

    def limit(self, scenario: Covered) -> Limit:
        return self.sharper_limit(scenario, {})


class Vectorised(Theory[Covered]):
    """A theory that is quicker on many scenarios at once, with the same values to rounding."""

    @abstractmethod
    def limits(self, scenarios: Sequence[Covered]) -> Iterator[tuple[int, Limit]]:
        """Yield the place and the limit of each scenario that is worth solving with others."""


class SlowlyApproached(Theory[Covered]):
    """A theory that a simulation misses by more than a term in 1/n, until it is large enough."""

    @abstractmethod
    def is_large_enough(self, scenario: Covered, tolerance: float) -> bool:
        """Whether the part of the gap that is not in 1/n is below that absolute tolerance."""

    def known_gap(self, scenario: Covered) -> float:
        """Return a further relative gap at this size, which need not close as the size grows."""
        return 0.0


class Guarded(Theory[Covered]):
    """An approximation that measures whether it holds, which takes longer than solving it."""

    @abstractmethod
    def diagnostics_of_data(self, scenario: Covered) -> dict[str, float]:
        """Return the measures behind `why_withheld`, which need no solution of the equations."""

    @abstractmethod
    def rough_value(self, scenario: Covered, metric: str) -> float:
        """Return one metric for a search, without measuring whether the theory holds."""

    @abstractmethod
    def guide(self, scenario: Covered) -> Theory[Any] | None:
        """Return a far quicker theory whose best ridge is near this one's, if there is one."""
