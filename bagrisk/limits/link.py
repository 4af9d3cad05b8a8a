"""Limiting errors of least squares, where y = f(xᵀβ) − E f + ε.

With s² = βᵀΣβ and a standard normal z, put a = E[z f(sz)]/s and b² = Var f(sz) − a²s². A fit then
acts as in the linear model with the signal aβ and the noise variance σ² + b². The part b² belongs
to the truth, so it counts in the risk, and with all that it causes, in the bias.
"""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from scipy.special import chdtri

from bagrisk.core.reasons import Refusal
from bagrisk.limits.few_columns import TOO_FEW_TO_SUM, is_on_few_columns, signal_columns
from bagrisk.limits.limit import Limit
from bagrisk.limits.linear_features import LinearFeatureTheory
from bagrisk.limits.linear_model import ANY_SIGNAL, OWN_COLUMNS, LinearScenario
from bagrisk.limits.reduction import Reduction
from bagrisk.limits.spectrum import condensed_spectrum_of
from bagrisk.limits.theories import sharper_limit
from bagrisk.limits.theory import ANY
from bagrisk.populations.linear_model import LinearModel
from bagrisk.populations.noises import GAUSSIAN
from bagrisk.populations.signals import SparseSignal

# The metrics that are sums over the signal and the noise.
SUMMED = ("train_error", "gcv", "loo_error", "test_error", "data_variance", "member_variance")
LARGEST_GAP, QUANTILES = 0.1, 200


class LinkTheory(Reduction[LinearScenario]):
    """The theory of a response with a link f, for which y = f(xᵀβ) − E f + ε.

    It reduces to the linear model: f's linear part scales the signal, and the rest acts as noise.
    """

    name = "a link"
    understands: ClassVar = {
        **ANY_SIGNAL,
        **OWN_COLUMNS,
        **LinearFeatureTheory.understands,
        "negative ridge": ANY,
        "link": ANY,
    }
    requires = trigger_settings = ("link",)
    leaves_threshold = ("test_covariance", "test_signal", "signal")

    def reduced(self, scenario: LinearScenario) -> LinearScenario:
        return replace(scenario, population=replace(scenario.population, link=None))

    def objections(self, scenario: Any) -> list[Refusal]:
        own = super().objections(scenario)
        return own or self.inner(scenario).objections(self.reduced(scenario))

    def threshold_theta(self, scenario: LinearScenario) -> float:
        return self.inner(scenario).threshold_theta(self.reduced(scenario))

    def sharper_limit(self, scenario: LinearScenario, accuracy: Mapping[str, float]) -> Limit:
        population = scenario.population
        assert population.link is not None
        spectrum, slope, remainder = condensed_spectrum_of(population), 0.0, 0.0
        if deviation := population.r * math.sqrt(spectrum.energy @ spectrum.eigenvalues):
            slope, remainder = (float(part[0]) for part in population.link.split(np.r_[deviation]))
        linear = replace(population, link=None)
        truth = replace(linear, r=abs(slope) * linear.r, sigma=math.sqrt(remainder), noise=GAUSSIAN)
        inner, noise = self.inner(scenario), replace(linear, r=0.0)
        of_truth = sharper_limit(inner, replace(scenario, population=truth), accuracy)
        of_noise = sharper_limit(inner, replace(scenario, population=noise), accuracy)

        def combined(first: dict[str, float], second: dict[str, float]) -> dict[str, float]:
            if not first:
                return {}
            bias, variance = first["test_error"], second["variance"]
            both = {k: first[k] + second[k] for k in SUMMED if k in first and k in second}
            parts = {"bias": bias, "variance": variance, "risk": bias + variance}
            return both | parts | {k: first[k] for k in ("df", "squared_bias") if k in first}

        metrics = combined(of_truth.metrics, of_noise.metrics)
        if "squared_bias" in metrics:
            metrics["squared_bias"] += remainder
        return replace(of_truth, metrics=metrics, errors=combined(of_truth.errors, of_noise.errors))

    def why_withheld(self, scenario: LinearScenario) -> Refusal | None:
        """Return why the limit with a link would mislead, or None if it would not.

        The score xᵀβ must be normal, with the same variance for every draw of β.
        """
        population, signal = scenario.population, scenario.population.signal
        if not population.r or (population.law.has_normal_rows and not signal.is_random):
            return super().why_withheld(scenario)
        is_sparse = (
            isinstance(signal, SparseSignal) and signal.share * population.d < TOO_FEW_TO_SUM
        )
        if not (is_sparse or is_on_few_columns(population) or _strength_varies(population)):
            return super().why_withheld(scenario)
        if population.entries != "gaussian":
            return Refusal(
                "link",
                f"a link has no theory where a few columns of {population.entries} entries carry "
                "the signal, whose score is then not normal",
            )
        return Refusal(
            "link",
            "a link has no theory where a random signal lies in a few directions, so that "
            "its strength varies from draw to draw; give a fixed signal",
        )


def _strength_varies(population: LinearModel) -> bool:
    """Return whether a random signal's strength βᵀΣβ varies too much for the theory of a link.

    It does if, on average over β, the variances of the link's linear part and of its remainder
    lie far from their values in the limit. Over k effective directions, βᵀΣβ varies about as a
    chi-squared with k degrees of freedom, divided by k. Where the directions are few only because
    d is small, the limit is still the right one, and a verdict extrapolates to it.
    """
    signal, link, count = population.signal, population.link, signal_columns(population)
    spectrum = condensed_spectrum_of(population)
    power = population.r**2 * float(spectrum.energy @ spectrum.eigenvalues)
    count *= signal.share
    grows_evenly = population.growth.has_limit and not population.growth.has_fixed_size
    is_even = grows_evenly and count > population.d / 2
    if link is None or not signal.is_random or is_even or not power:
        return False
    shares = chdtri(count, (np.arange(QUANTILES) + 0.5) / QUANTILES) / count
    deviations = np.sqrt(power * np.r_[1.0, np.maximum(shares, 1e-6)])
    slopes, remainders = link.split(deviations)
    parts = np.array([(slopes * deviations) ** 2, remainders])
    gaps = np.abs(parts[:, 1:].mean(axis=1) - parts[:, 0])
    return bool(gaps.sum() > LARGEST_GAP * parts[:, 0].sum())
