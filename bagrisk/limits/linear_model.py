"""The base class of the linear model's theories, and the settings that they understand."""

from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, ClassVar

from bagrisk.core.errors import size_in_words
from bagrisk.core.reasons import Refusal
from bagrisk.limits.spectrum import condensed_spectrum_of
from bagrisk.limits.theory import ANY, Theory
from bagrisk.populations.linear_model import LinearModel
from bagrisk.populations.noises import Outliers, Student
from bagrisk.populations.signals import (
    BlockSignal,
    GivenSignal,
    PowerLawSignal,
    RandomSignal,
    SparseSignal,
    TopSignal,
)
from bagrisk.scenario import Scenario

if TYPE_CHECKING:
    from bagrisk.learners.convex.learner import Convex
    from bagrisk.learners.ridge.learner import Ridge


class LinearScenario(Scenario):
    """A scenario of ridge or a convex loss on the linear model. Only the type checker uses it."""

    population: LinearModel
    learner: "Ridge | Convex"


SIGNALS = (RandomSignal, SparseSignal, PowerLawSignal, BlockSignal, TopSignal, GivenSignal)
OWN_COLUMNS = {"column_share": ANY, "column_sampling": ("bernoulli", "orthogonal", "gaussian")}


class LinearModelTheory(Theory[LinearScenario]):
    """The base class of the linear model's theories.

    It finds the interpolation threshold from the rank of Σ, and the range of Σ's eigenvalues. It
    also refuses a case whose limit would need too much memory.
    """

    understands: ClassVar[Mapping[str, Collection[object] | None]] = {
        **dict.fromkeys(["covariance", "bags", "ridge", "r", "sigma"], ANY),
        "entries": ("rademacher", "student"),
        "noise": (Outliers, Student),
    }
    leaves_threshold: ClassVar[Collection[str]] = ("test_covariance", "test_signal", "link")

    def threshold_theta(self, scenario: LinearScenario) -> float:
        return condensed_spectrum_of(scenario.population).rank

    def variance_range(self, scenario: LinearScenario) -> tuple[float, float]:
        variances = condensed_spectrum_of(scenario.population).eigenvalues
        return float(variances.min()), float(variances.max())

    def why_too_large(self, scenario: LinearScenario, memory_bytes: float) -> Refusal | None:
        if (needed := self.peak_bytes(scenario)) <= max(memory_bytes, 1e8):
            return None
        return Refusal(
            "n",
            f"the theory for d = {scenario.population.d:,} columns needs about "
            f"{size_in_words(needed)} of memory, and this machine has "
            f"{size_in_words(memory_bytes)}; lower n or gamma",
        )

    def peak_bytes(self, scenario: LinearScenario) -> float:
        population = scenario.population
        if population.signal.d and not population.covariance.is_diagonal:
            return 24.0 * population.d**2  # for Σ's eigenvectors
        return 0.0


ANY_SIGNAL = {**LinearModelTheory.understands, "signal": SIGNALS, "delta": ANY}
