"""Limiting metrics of the linear model, with every member on all the columns.

The fit keeps a share a = t/(t + κ) of the signal along an eigenvector with eigenvalue t. With s the
signal's energy there, any two members have the same terms of `pairs.py`:

    missed = Σ s t (1 − a)²      recovered = Σ s a²      load = γ⟨a²⟩      inflation = γ⟨a²/t⟩
"""

from dataclasses import replace

from bagrisk.core.arrays import Array
from bagrisk.ensembles.samplings import RatioSampling
from bagrisk.limits.fixed_point import solve_fixed_point
from bagrisk.limits.pairs import PairTerms, ensemble_limit, row_terms
from bagrisk.limits.spectrum import Spectrum, spectrum_of
from bagrisk.limits.theory import Limit, Theory, quotient
from bagrisk.scenario import Scenario


class LinearTheory(Theory):
    name = "the linear model"
    understands = frozenset(
        ["covariance", "signal", "entries", "bags", "ridge", "r", "sigma", "delta"]
    )

    def limit(self, scenario: Scenario) -> Limit:
        return linear_limit(scenario)

    def largest_theta_is_best(self, scenario: Scenario) -> bool:
        """All rows reach every κ that fewer do, and add the least scatter to it.

        A user's sampling need not come nearer to all rows as θ grows.
        """
        return isinstance(scenario.estimator.sampling, RatioSampling)

    def threshold_theta(self, scenario: Scenario) -> float:
        return spectrum_of(scenario.population).rank


def linear_limit(scenario: Scenario) -> Limit:
    """Every limiting metric of the scenario."""
    spectrum, estimator = spectrum_of(scenario.population), scenario.estimator
    law = estimator.sampling.law()
    point = solve_fixed_point(spectrum, law, estimator.ridge)
    rows, terms = row_terms(law, point), shrinking_terms(scenario, spectrum, point.kept, point.lost)
    limit = ensemble_limit(scenario, rows, terms, terms)

    same_margin, different_margin = rows.margins(terms, terms)
    scatter = (
        (scenario.sigma**2 + terms.missed) * terms.inflation * rows.dispersion / estimator.bags
    )
    about_ridge = {
        "ridge_distance2": quotient(scatter, same_margin * different_margin),
        "ridge_equivalent": point.effective_ridge * rows.mean_slack,
    }
    return replace(limit, metrics=limit.metrics | about_ridge)


def shrinking_terms(scenario: Scenario, spectrum: Spectrum, kept: Array, lost: Array) -> PairTerms:
    """For two fits that each keep the share a of every eigenvector, and lose 1 − a."""
    t, energy = spectrum.eigenvalues, scenario.r**2 * spectrum.energy
    return PairTerms(
        missed=float(energy @ (t * lost**2)),
        recovered=float(energy @ kept**2),
        load=float(spectrum.counts @ kept**2),
        inflation=float(spectrum.counts @ (kept**2 / t)),
        spare=float(spectrum.counts @ (kept * lost)),
    )
