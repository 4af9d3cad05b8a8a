"""Limiting metrics of the linear model, with every member on all the columns.

The fit keeps a share a = t/(t + κ) of the signal along an eigenvector with eigenvalue t. Let s be
the square of β's coordinate there. Any two members then have the following terms, which `pairs.py`
turns into metrics:

    squared_bias = Σ s t (1 − a)²      signal_norm2 = Σ s a²
    df2          = γ⟨a²⟩               noise_norm2  = γ⟨a²/t⟩
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, ClassVar

import numpy as np

from bagrisk.core.arrays import Array
from bagrisk.core.errors import RunError
from bagrisk.core.fields import stacked, unstacked
from bagrisk.limits.fixed_point import FixedPoint, Regime, solve_fixed_point, total
from bagrisk.limits.limit import Limit, quotient, times
from bagrisk.limits.linear_model import ANY_SIGNAL, LinearModelTheory, LinearScenario
from bagrisk.limits.pairs import PairTerms, RowTerms, ensemble_limit, row_terms
from bagrisk.limits.shift import shift_terms
from bagrisk.limits.spectrum import Spectrum, condensed_spectrum_of
from bagrisk.limits.theory import ANY, Vectorised
from bagrisk.populations.new_rows import has_own_axes

LEAST_TOGETHER, NUMBERS_AT_ONCE = 24, 100_000  # fewer cases are quicker one by one


class LinearTheory(LinearModelTheory, Vectorised[LinearScenario]):
    """The theory of ridge on the linear model, with every member on all the columns.

    The test rows may have another covariance, or other coefficients.
    """

    name = "the linear model"
    understands: ClassVar = {**ANY_SIGNAL, "test_covariance": ANY, "test_signal": ANY}
    all_rows_are_best = True  # all rows reach every κ that fewer do, with the least variance

    def limit(self, scenario: LinearScenario) -> Limit:
        return linear_limit(scenario)

    def limits(self, scenarios: Sequence[LinearScenario]) -> Iterator[tuple[int, Limit]]:
        populations = {id(each.population): each.population for each in scenarios}
        spectra = {key: condensed_spectrum_of(each) for key, each in populations.items()}
        alike = defaultdict(list)
        for place, scenario in enumerate(scenarios):
            spectrum, law = spectra[id(scenario.population)], scenario.ensemble.law
            regime = Regime.of(spectrum.rank, law.theta, scenario.learner.ridge)
            alike[regime, len(spectrum.eigenvalues), len(law.values)].append(place)
        for (regime, *lengths), places in alike.items():
            step = NUMBERS_AT_ONCE // sum(lengths)
            if min(step, len(places)) < LEAST_TOGETHER or regime is Regime.NOTHING_FITTED:
                continue
            for some in (places[start : start + step] for start in range(0, len(places), step)):
                own = [scenarios[place] for place in some]
                of_own = [spectra[id(each.population)] for each in own]
                with suppress(RunError):  # each of them is then tried alone
                    yield from zip(some, _limits_together(own, of_own, regime), strict=True)

    def peak_bytes(self, scenario: LinearScenario) -> float:
        population = scenario.population
        is_turned = population.test_signal is not None and not population.covariance.is_diagonal
        if is_turned or has_own_axes(population.covariance, population.new_rows):
            return 48.0 * population.d**2  # for both sets of eigenvectors
        return super().peak_bytes(scenario)


def linear_limit(scenario: LinearScenario) -> Limit:
    """Return the limiting metrics of ridge on the linear model, with members on all the columns."""
    spectrum = condensed_spectrum_of(scenario.population)
    point = solve_fixed_point(spectrum, scenario.ensemble.law, scenario.learner.ridge)
    return limit_at(scenario, spectrum, point)


def limit_at(scenario: LinearScenario, spectrum: Spectrum, point: FixedPoint) -> Limit:
    """Return ridge's limiting metrics on the linear model, from equations that are already solved.

    `point` holds the effective penalty κ and the rows' leverages, for Σ's eigenvalues `spectrum`.
    """
    terms = shrinking_terms(scenario.population.r, spectrum, point.kept, point.lost)
    return _limit(scenario, point.effective_ridge, row_terms(scenario.ensemble.law, point), terms)


def _limits_together(
    scenarios: list[LinearScenario], spectra: list[Spectrum], regime: Regime
) -> Iterator[Limit]:
    """Return the limits of several scenarios, from one vectorised solve of their fixed points.

    `spectra` holds each scenario's eigenvalues. All the scenarios must have equally many
    eigenvalues, equally many values of a row's weight, and one `regime`, which says whether c and
    κ are 0, finite or infinite.
    """
    spectrum, law = stacked(spectra), stacked([each.ensemble.law for each in scenarios])
    ridges, r = np.array([(each.learner.ridge, each.population.r) for each in scenarios]).T
    point = solve_fixed_point(spectrum, law, ridges, regime=regime)
    kappas = np.broadcast_to(point.effective_ridge, len(scenarios)).tolist()
    terms = row_terms(law, point), shrinking_terms(r, spectrum, point.kept, point.lost)
    return map(_limit, scenarios, kappas, *map(unstacked, terms))


def _limit(scenario: LinearScenario, kappa: float, rows: RowTerms, terms: PairTerms) -> Limit:
    limit = ensemble_limit(scenario, rows, terms, terms, shift_terms(scenario.population, kappa))
    same_margin, different_margin = rows.margins(terms, terms)
    unexplained = scenario.population.noise_variance + terms.squared_bias
    scatter = times(unexplained, terms.noise_norm2 * rows.dispersion / scenario.ensemble.bags)
    limit.metrics["ridge_distance2"] = quotient(scatter, same_margin * different_margin)
    limit.metrics["ridge_equivalent"] = kappa * rows.mean_factor
    return limit


def shrinking_terms(r: Any, spectrum: Spectrum, kept: Array, lost: Array) -> PairTerms:
    """Return the bias and variance terms of two fits that shrink Σ's eigenvectors alike.

    The terms are the sums over the eigenvalues from which `ensemble_limit` builds the risk and the
    estimate's squared length. `kept` is the share of the signal that a fit keeps at each
    eigenvalue, `lost` is 1 − `kept`, and `r` is the length of β.
    """
    t, energy = spectrum.eigenvalues, r**2 * spectrum.energy
    return PairTerms(
        squared_bias=total(energy, t * lost**2),
        signal_norm2=total(energy, kept**2),
        df2=total(spectrum.counts, kept**2),
        noise_norm2=total(spectrum.counts, kept**2 / t),
        df_gap=total(spectrum.counts, kept * lost),
    )
