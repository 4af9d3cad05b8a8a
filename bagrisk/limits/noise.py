"""Least squares under noise that is not normal. Only the noise's variance matters."""

import math
from collections.abc import Mapping
from dataclasses import replace

from bagrisk.limits.theory import Limit, Refusal, Theory
from bagrisk.populations.noises import GAUSSIAN
from bagrisk.scenario import Scenario

# Below the variance at any finite penalty, and above what a stand-in for λ = 0 leaves of residuals.
NOTHING = 1e-70


class WithAnyNoise(Theory):
    """A theory of least squares, given normal noise of the same variance."""

    def __init__(self, theory: Theory) -> None:
        self.theory = theory
        self.model, self.leaves_threshold = theory.model, theory.leaves_threshold

    def unknown_settings(self, scenario: Scenario) -> list[str]:
        return self.theory.unknown_settings(_normal(scenario, 1.0))

    def objections(self, scenario: Scenario) -> list[Refusal]:
        return self.theory.objections(_normal(scenario, 1.0))

    def is_slow(self, scenario: Scenario) -> bool:
        return self.theory.is_slow(scenario)

    def peak_bytes(self, scenario: Scenario) -> float:
        return self.theory.peak_bytes(scenario)

    def largest_theta_is_best(self, scenario: Scenario) -> bool:
        return self.theory.largest_theta_is_best(scenario)

    def threshold_theta(self, scenario: Scenario) -> float:
        return self.theory.threshold_theta(_normal(scenario, 1.0))

    def limit(self, scenario: Scenario) -> Limit:
        return self.sharper_limit(scenario, {})

    def sharper_limit(self, scenario: Scenario, accuracy: Mapping[str, float]) -> Limit:
        if scenario.population.noise == GAUSSIAN:
            return self.theory.sharper_limit(scenario, accuracy)
        if scenario.noise_variance < math.inf:
            same_variance = _normal(scenario, math.sqrt(scenario.noise_variance))
            return self.theory.sharper_limit(same_variance, accuracy)
        # Whatever the noise reaches at all is infinite.
        clean = self.theory.sharper_limit(_normal(scenario, 0.0), accuracy)
        noisy = self.theory.limit(replace(_normal(scenario, 1.0), r=0.0)).metrics
        reached = [name for name in noisy if noisy[name] > NOTHING and name != "ridge_equivalent"]
        errors = {name: error for name, error in clean.errors.items() if name not in reached}
        return replace(
            clean, metrics=clean.metrics | dict.fromkeys(reached, math.inf), errors=errors
        )


def _normal(scenario: Scenario, sigma: float) -> Scenario:
    if scenario.population.noise == GAUSSIAN:
        return scenario
    return replace(scenario, population=replace(scenario.population, noise=GAUSSIAN), sigma=sigma)
