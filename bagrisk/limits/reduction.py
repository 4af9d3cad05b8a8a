"""A theory that turns its scenario into a simpler one, which another theory covers."""

from abc import abstractmethod
from typing import Any

from bagrisk.core.reasons import Refusal
from bagrisk.limits import theories
from bagrisk.limits.theory import Covered, Sampled, SlowlyApproached, Theory
from bagrisk.scenario import Scenario


class Reduction(Sampled[Covered], SlowlyApproached[Covered]):
    """A theory that reduces its scenario to a simpler one, which another theory covers.

    A subclass supplies `reduced` and `sharper_limit`. Questions about sizes, scales and cost are
    passed to the theory of the reduced scenario.
    """

    @abstractmethod
    def reduced(self, scenario: Covered) -> Scenario:
        """Return the simpler scenario from whose limit this theory derives the limit of `scenario`.

        The simpler one lacks the setting that this theory handles, such as a link, so that another
        theory covers it.
        """

    def inner(self, scenario: Covered) -> Theory[Any]:
        """Return the theory that solves the simpler scenario to which this one reduces `scenario`.

        If no theory covers the simpler scenario, the one that comes nearest is returned.
        """
        return theories.nearest_theory(self.reduced(scenario))

    def why_undefined(self, scenario: Covered) -> Refusal | None:
        return theories.why_undefined(self.reduced(scenario))

    def why_withheld(self, scenario: Covered) -> Refusal | None:
        return self.inner(scenario).why_withheld(self.reduced(scenario))

    def why_too_large(self, scenario: Covered, memory_bytes: float) -> Refusal | None:
        return theories.why_too_large(self.reduced(scenario), memory_bytes)

    def is_slow(self, scenario: Covered) -> bool:
        return self.inner(scenario).is_slow(self.reduced(scenario))

    def variance_range(self, scenario: Covered) -> tuple[float, float]:
        return self.inner(scenario).variance_range(self.reduced(scenario))

    def known_gap(self, scenario: Covered) -> float:
        return theories.known_gap(self.reduced(scenario))

    def is_large_enough(self, scenario: Covered, tolerance: float) -> bool:
        return theories.is_large_enough(self.reduced(scenario), tolerance)
