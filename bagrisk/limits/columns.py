"""Limiting metrics of ensembles whose members each take their own subset or sketch of columns.

A member's columns are XS, for a random matrix S. Its resolvent is G = S(SᵀΣS + κ)⁻¹Sᵀ, and the
fixed point is E[h] = tr(ΣG)/n. On average it keeps a share a of each eigenvector, so two different
members have the terms of the linear model at that a. The terms, which `pairs.py` turns into
metrics, are as follows for a member paired with itself:

    squared_bias = Σ s t (1 − 2a + A)      signal_norm2 = Σ s N
    df2          = γ⟨A⟩                    noise_norm2  = γ⟨N/t⟩

Along an eigenvector, s is the square of β's coordinate, and A and N are the second moments that
replace a² in the fit's predictions and in its squared length.

This file has the closed forms. `masks.py` has the case that has none.
"""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from scipy.special import expit

from bagrisk.limits.fixed_point import FixedPoint, filled_mass, log_root, solve_fixed_point
from bagrisk.limits.limit import Limit, quotient
from bagrisk.limits.linear import linear_limit, shrinking_terms
from bagrisk.limits.linear_model import ANY_SIGNAL, OWN_COLUMNS, LinearModelTheory, LinearScenario
from bagrisk.limits.masks import bytes_for_masks, limit_over_masks, rank_over_masks
from bagrisk.limits.pairs import PairTerms, RowTerms, ensemble_limit, row_terms
from bagrisk.limits.spectrum import Spectrum, condensed_spectrum_of
from bagrisk.limits.theory import Sampled


class ColumnTheory(LinearModelTheory, Sampled[LinearScenario]):
    """The theory of ridge members that each take a random subset, or sketch, of the columns."""

    name = "members with their own columns"
    understands = ANY_SIGNAL | OWN_COLUMNS
    trigger_settings = tuple(OWN_COLUMNS)
    all_rows_are_best = True

    def sharper_limit(self, scenario: LinearScenario, accuracy: Mapping[str, float]) -> Limit:
        if not scenario.ensemble.has_own_columns:  # a rotation of all the columns
            return linear_limit(scenario)
        if scenario.ensemble.column_share == 0:  # it rounds to no column, so every member is 0
            return linear_limit(scenario.with_setting("ridge", math.inf))
        form = _form(scenario)
        if form == "masks":
            return limit_over_masks(scenario, accuracy)
        if form == "diagonal":
            return _diagonal_limit(scenario)
        return ensemble_limit(scenario, *dense_terms(scenario, form))

    def is_slow(self, scenario: LinearScenario) -> bool:
        return scenario.ensemble.has_own_columns and _form(scenario) == "masks"

    def peak_bytes(self, scenario: LinearScenario) -> float:
        return bytes_for_masks(scenario) if self.is_slow(scenario) else super().peak_bytes(scenario)

    def threshold_theta(self, scenario: LinearScenario) -> float:
        rank, share = super().threshold_theta(scenario), scenario.ensemble.column_share
        form = _form(scenario)
        if form == "masks" and share < 1:
            return rank_over_masks(scenario)
        return share * rank if form == "diagonal" else min(share * scenario.population.gamma, rank)


def _form(scenario: LinearScenario) -> str:
    """Return the name of the formula that covers the scenario's way of sampling columns.

    It is `diagonal` for a subset of uncorrelated columns, `orthogonal` or `gaussian` for a dense
    sketch or what acts as one, and `masks` where random subsets must be averaged numerically.
    """
    population, sampling = scenario.population, scenario.ensemble.column_sampling
    if sampling in ("orthogonal", "gaussian"):
        return sampling
    if population.covariance.rotation is not None:
        # In a random basis any columns are a random subspace, unless β is tied to the columns.
        return "masks" if population.signal.d else "orthogonal"
    return "diagonal" if population.covariance.is_diagonal else "masks"


def _diagonal_limit(scenario: LinearScenario) -> Limit:
    """Return the limit for members that each take a random subset of uncorrelated columns.

    A member has each eigenvector with probability α, and then keeps t/(t + κ) of it.
    """
    spectrum, ensemble = condensed_spectrum_of(scenario.population), scenario.ensemble
    law, share = ensemble.sampling.law(), ensemble.column_share
    taken = replace(spectrum, counts=share * spectrum.counts, energy=share * spectrum.energy)
    point = solve_fixed_point(taken, law, scenario.learner.ridge)
    same = shrinking_terms(scenario.population.r, taken, point.kept, point.lost)
    signal_power = float(spectrum.energy @ spectrum.eigenvalues)
    left_out = (1 - share) * scenario.population.r**2 * signal_power
    same = replace(same, squared_bias=same.squared_bias + left_out)
    kept, lost = share * point.kept, (1 - share) + share * point.lost
    different = shrinking_terms(scenario.population.r, spectrum, kept, lost)
    return ensemble_limit(scenario, row_terms(law, point), same, different)


def dense_terms(scenario: LinearScenario, sketch: str) -> tuple[RowTerms, PairTerms, PairTerms]:
    """Return the inputs of `ensemble_limit` for members that mix their columns by a dense `sketch`.

    The three results are the moments of a row's leverage, the bias and variance terms of a member
    paired with itself, and those of two different members. `sketch` is "gaussian" or "orthogonal".

    A member keeps a = t/(t + μ) of an eigenvector, where the sketch has raised the penalty from κ
    to μ. With the gap α − ⟨a⟩, the Gaussian sketch has κ = μ · gap and the orthogonal one
    κ = μ · gap/(1 − ⟨a⟩). Let M = ⟨a(1 − a)⟩ + gap for the first, and for the second
    M = ⟨a(1 − a)⟩ + gap (1 − ⟨a⟩)/(1 − α). For a member paired with itself, a² is replaced by A in
    the predictions and by N in the squared length:

        A = a² + a(1 − a)⟨a(1 − a)⟩/M        N = a² (1 + ⟨(1 − a)²⟩/M)

    The means include the directions with t = 0, which a dense sketch mixes in.
    """
    spectrum, ensemble = condensed_spectrum_of(scenario.population), scenario.ensemble
    gamma, share, law = scenario.population.gamma, ensemble.column_share, ensemble.sampling.law()
    point, log_mu, gap = _solve_dense(scenario, spectrum, sketch)
    log_odds = np.log(spectrum.eigenvalues) - log_mu
    kept, lost = expit(log_odds), expit(-log_odds)
    different = shrinking_terms(scenario.population.r, spectrum, kept, lost)

    # At full rank the share with t = 0 must be exactly 0, since a gap of 0 can divide it.
    is_full = math.isclose(spectrum.rank, gamma, rel_tol=1e-10)
    spread, null = different.df_gap / gamma, 0.0 if is_full else 1 - spectrum.rank / gamma
    gap_term = gap * (1 - share + gap) / (1 - share) if sketch == "orthogonal" else gap
    spread_share = spread / (spread + gap_term) if spread else 0.0
    norm_factor = 1 + quotient(null + float(spectrum.counts @ lost**2) / gamma, spread + gap_term)
    half_fitted = scenario.population.r**2 * float(
        spectrum.energy @ (spectrum.eigenvalues * kept * lost)
    )
    same = PairTerms(
        squared_bias=different.squared_bias + spread_share * half_fitted,
        signal_norm2=norm_factor * different.signal_norm2 if different.signal_norm2 else 0.0,
        df2=different.df2 + spread_share * different.df_gap,
        noise_norm2=norm_factor * different.noise_norm2,
        df_gap=different.df_gap * gap_term / (spread + gap_term) if spread else 0.0,
    )
    return row_terms(law, point), same, different


def _solve_dense(
    scenario: LinearScenario, spectrum: Spectrum, sketch: str
) -> tuple[FixedPoint, float, float]:
    """Find the effective penalty μ of members that mix their columns by a dense `sketch`.

    A sketch acts as a rise in the penalty from κ to μ. Return three things: the solution for κ and
    the rows' leverages; log μ; and α − ⟨t/(t + μ)⟩, by which a member's share of the columns
    exceeds its degrees of freedom per column.
    """
    gamma, share = scenario.population.gamma, scenario.ensemble.column_share
    law, ridge = scenario.ensemble.sampling.law(), scenario.learner.ridge
    log_t = np.log(spectrum.eigenvalues)

    def gap_at(log_mu: float) -> float:
        full, rest = filled_mass(log_t - log_mu, spectrum.counts)
        return float(share * gamma - full - rest) / gamma

    def ratio(gap: float) -> float:
        """Return κ/μ, the penalty before the sketch over the penalty after it, at this `gap`."""
        if gap <= 0:
            return 0.0
        return gap / (1 - share + gap) if sketch == "orthogonal" else gap

    def log_mu_given(log_kappa: float, mean_leverage: float) -> float:
        factor = ratio(share - mean_leverage / gamma)
        return log_kappa - math.log(factor) if factor else math.inf

    if ridge > 0:
        point = solve_fixed_point(spectrum, law, ridge, log_mu_given)
        if ridge == math.inf:
            return point, math.inf, share
        # The gap may be tiny, and has then cancelled in `log_mu_given`. From κ it does not.
        log_kappa = math.log(point.effective_ridge)
        cap = math.log1p(share) + 1  # against overflow; the ratio itself never exceeds α
        log_mu = log_root(lambda u: ratio(gap_at(u)) - math.exp(min(log_kappa - u, cap)))
        factor = math.exp(log_kappa - log_mu)
        if factor > 0.5:
            return point, log_mu, gap_at(log_mu)
        gap = factor if sketch == "gaussian" else factor * (1 - share) / (1 - factor)
        return point, log_mu, gap

    # Without a penalty the rows see only how many directions a member has.
    directions = min(share * gamma, spectrum.rank)
    point = solve_fixed_point(Spectrum(np.ones(1), np.r_[directions], np.ones(1)), law, 0.0)
    gap = (share * gamma - (law.theta if point.effective_ridge > 0 else directions)) / gamma
    if point.effective_ridge == 0 and math.isclose(directions, spectrum.rank, rel_tol=1e-14):
        return point, -math.inf, gap
    return point, log_root(lambda u: gap_at(u) - gap), gap
