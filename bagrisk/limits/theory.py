"""The base class of the theories that give limits, and the optional abilities of a theory."""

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
    """A formula for the limiting metrics of some scenarios. A subclass needs `name` and `limit`.

    A theory refuses every setting that it does not list, so that a setting or a value that is
    added later is never ignored.

    Attributes
    ----------
    name : what it is the theory of, for messages.
    understands : the settings that may differ from least squares on the isotropic linear model,
        each with the values or the classes that it may then have, or else `ANY`.
    requires : the settings that must differ from their defaults.
    trigger_settings : the settings for which this theory's objection is the one to report.
    leaves_threshold : settings that it does not cover, but that leave its threshold as it is.
    has_allowance : whether `allowance` bounds a simulation's gap, as a verdict's first look needs.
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
        """Return the limiting metrics of a scenario that this theory covers."""

    def unknown_settings(self, scenario: Scenario) -> list[str]:
        """Return the names of the scenario's settings that keep this theory from covering it.

        Each either has a value that the theory does not handle, or is at its default although the
        theory requires another value.
        """
        given, understood = scenario.non_default_settings, self.understands
        unknown = [
            name
            for name, value in given.items()
            if (allowed := understood.get(name, ())) is not ANY
            and not (type(value) in allowed or value in allowed)
        ]
        return unknown + [name for name in self.requires if name not in given]

    def objections(self, scenario: Any) -> list[Refusal]:
        """Return the reasons why this theory does not cover the scenario; none if it does."""
        unknown = {name: f"this {name}" for name in self.unknown_settings(scenario)}
        uncovered = unknown or self.uncovered(scenario)
        return [
            Refusal(name, f"the theory of {self.name} does not cover {what}")
            for name, what in uncovered.items()
        ]

    def uncovered(self, scenario: Covered) -> dict[str, str]:
        """Return the combinations of understood settings that this theory still does not cover.

        Each key is the setting to blame, and its value describes the combination for a message.
        """
        return {}

    def why_undefined(self, scenario: Covered) -> Refusal | None:
        """Return why a member's fit has no unique solution in this scenario, or None if it has."""
        return None

    def why_withheld(self, scenario: Covered) -> Refusal | None:
        """Return why the limit would be a misleading prediction at the scenario's n, or None."""
        return None

    def why_too_large(self, scenario: Covered, memory_bytes: float) -> Refusal | None:
        """Return why computing the limit needs more than `memory_bytes`, or None if it does not."""
        return None

    def threshold_theta(self, scenario: Covered) -> float:
        """Return the θ at which members begin to interpolate, or NaN if there is none."""
        return math.nan

    def allowance(self, scenario: Covered, limit: Limit) -> Allowance:
        """Return how far a simulation's mean may lie from the limit at this size."""
        return usual_allowance(scenario, limit.stability, limit.effective_share)

    def is_near_threshold(self, scenario: Covered, limit: Callable[[], Limit | None]) -> bool:
        """Return whether the scenario is so near the threshold that a simulated mean says little.

        `limit` is a function that gives the scenario's limit, or None. Calling it may be slow.
        """
        found = limit()
        return found is not None and self.allowance(scenario, found).is_near_threshold

    def is_slow(self, scenario: Covered) -> bool:
        """Return whether this scenario's limit is slow to compute, so callers should ask for few.

        Such a limit takes tens of milliseconds or more, and is accurate to seven digits at most.
        """
        return False

    def variance_range(self, scenario: Covered) -> tuple[float, float]:
        """Return roughly the least and largest positive eigenvalues of the fitted covariance."""
        return scenario.population.column_variance, scenario.population.column_variance


class Sampled(Theory[Covered]):
    """A theory whose limit may be a mean of random terms, and so have standard errors."""

    @abstractmethod
    def sharper_limit(self, scenario: Covered, accuracy: Mapping[str, float]) -> Limit:
        """Return the limit, sampling further to make its standard errors small enough.

        `accuracy` maps metrics to the largest standard error wanted, as a share of the value.
        """

    def limit(self, scenario: Covered) -> Limit:
        return self.sharper_limit(scenario, {})


class Vectorised(Theory[Covered]):
    """A theory that is quicker on many scenarios at once, with the same values to rounding."""

    @abstractmethod
    def limits(self, scenarios: Sequence[Covered]) -> Iterator[tuple[int, Limit]]:
        """Yield (index in `scenarios`, limit) for the scenarios that are quicker solved together.

        The others are skipped, and the caller must solve them one by one.
        """


class SlowlyApproached(Theory[Covered]):
    """A theory whose limit a simulation approaches at the usual rate 1/n only once n is large.

    At smaller n, extrapolating simulated means in 1/n would not lead to the limit.
    """

    @abstractmethod
    def is_large_enough(self, scenario: Covered, tolerance: float) -> bool:
        """Return whether n is so large that a simulated mean nears the limit at the rate 1/n.

        Any part of their difference that does not fall as 1/n must be at most `tolerance`, which
        is in the metric's own units.
        """

    def known_gap(self, scenario: Covered) -> float:
        """Return the relative gap between simulation and limit that need not close as n grows."""
        return 0.0


class Guarded(Theory[Covered]):
    """An approximate theory that checks whether it holds for a scenario before giving its limit.

    The check takes longer than the limit itself, so a search for the best settings can skip it.
    """

    @abstractmethod
    def diagnostics_of_data(self, scenario: Covered) -> dict[str, float]:
        """Return, by name, the measures of this theory's reliability that depend on the data alone.

        They are found without solving the theory's equations. If they show that the approximation
        fails, the limit is not reported.
        """

    @abstractmethod
    def rough_value(self, scenario: Covered, metric: str, *, coarse: bool = False) -> float:
        """Return one metric's limit for a search, without checking whether the theory holds.

        A `coarse` value is quicker, and need only be good enough to show where the valleys lie.
        """

    @abstractmethod
    def guide(self, scenario: Covered) -> Theory[Any] | None:
        """Return a far quicker theory that has nearly the same best ridge penalty, or None.

        A search for this theory's best penalty can start from the quicker theory's.
        """
