"""Limiting metrics of the linear model, with every member on all the columns.

The fit keeps a share a = t/(t + κ) of the signal along an eigenvector with eigenvalue t. With s the
signal's energy there, any two members have the same terms of `pairs.py`:

    squared_bias = Σ s t (1 − a)²      signal_norm2 = Σ s a²
    df2          = γ⟨a²⟩               noise_norm2  = γ⟨a²/t⟩
"""

from dataclasses import replace
from typing import ClassVar

from bagrisk.core.arrays import Array
from bagrisk.limits.fixed_point import solve_fixed_point
from bagrisk.limits.limit import Limit, quotient, times
from bagrisk.limits.linear_model import ANY_SIGNAL, LinearModelTheory, LinearScenario
from bagrisk.limits.pairs import PairTerms, ensemble_limit, row_terms
from bagrisk.limits.shift import shift_terms
from bagrisk.limits.spectrum import Spectrum, condensed_spectrum_of
from bagrisk.limits.theory import ANY
from bagrisk.populations.new_rows import has_own_axes


class LinearTheory(LinearModelTheory):
    """Ridge on all the columns. The new rows may have another covariance, or other coefficients."""

    name = "the linear model"
    understands: ClassVar = {**ANY_SIGNAL, "test_covariance": ANY, "test_signal": ANY}
    all_rows_are_best = True  # they reach every κ that fewer do, and add the least scatter to it

    def limit(self, scenario: LinearScenario) -> Limit:
        return linear_limit(scenario)

    def peak_bytes(self, scenario: LinearScenario) -> float:
        population = scenario.population
        is_turned = population.test_signal is not None and not population.covariance.is_diagonal
        if is_turned or has_own_axes(population.covariance, population.new_rows):
            return 48.0 * population.d**2  # for both sets of eigenvectors
        return super().peak_bytes(scenario)


def linear_limit(scenario: LinearScenario) -> Limit:
    """Every limiting metric of the scenario."""
    spectrum, ensemble = condensed_spectrum_of(scenario.population), scenario.ensemble
    law = ensemble.sampling.law()
    point = solve_fixed_point(spectrum, law, scenario.learner.ridge)
    rows, terms = row_terms(law, point), shrinking_terms(scenario, spectrum, point.kept, point.lost)
    shift = shift_terms(scenario.population, point.effective_ridge)
    limit = ensemble_limit(scenario, rows, terms, terms, shift)

    same_margin, different_margin = rows.margins(terms, terms)
    unexplained = scenario.population.noise_variance + terms.squared_bias
    scatter = times(unexplained, terms.noise_norm2 * rows.dispersion / ensemble.bags)
    about_ridge = {
        "ridge_distance2": quotient(scatter, same_margin * different_margin),
        "ridge_equivalent": point.effective_ridge * rows.mean_factor,
    }
    return replace(limit, metrics=limit.metrics | about_ridge)


def shrinking_terms(
    scenario: LinearScenario, spectrum: Spectrum, kept: Array, lost: Array
) -> PairTerms:
    """For two fits that each keep the share a of every eigenvector, and lose 1 − a."""
    t, energy = spectrum.eigenvalues, scenario.population.r**2 * spectrum.energy
    return PairTerms(
        squared_bias=float(energy @ (t * lost**2)),
        signal_norm2=float(energy @ kept**2),
        df2=float(spectrum.counts @ kept**2),
        noise_norm2=float(spectrum.counts @ (kept**2 / t)),
        df_gap=float(spectrum.counts @ (kept * lost)),
    )
