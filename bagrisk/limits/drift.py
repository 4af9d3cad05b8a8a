"""A term of order 1/n that the limits leave out, and that is large far from the threshold too.

A member's sample covariance differs from Σ by some Δ. With ρ = E[h²]/E[h]² and the entries'
fourth moment μ, a diagonal A has

    n E[ΔAΔ] = ρ Σ tr(AΣ) + k ΣAΣ        k = (μ − 1)ρ − 1

The limits keep the trace alone. Let a be the share of the signal that is fitted in a direction.
To second order in Δ, the other part moves the metrics by 1/n times

    risk               3k Σ s t a²(1 − a)²
    norm2              k Σ s a²(1 − a)(1 − 3a)
    ridge_distance2    (μ − 1)(ρ − 1) Σ s a²(1 − a)² / B

These are sizes for a tolerance, and never enter a limit.
"""

from bagrisk.model.arrays import Array
from bagrisk.model.entries import ENTRIES
from bagrisk.model.scenario import Scenario


def signal_drift(
    scenario: Scenario, n: float, overlap: float, energy: Array, variances: Array, kept: Array
) -> dict[str, float]:
    """The terms, for n rows, from ρ and from each direction's s, t and a."""
    # Light tails gain nothing: mixed by a covariance, they act as Gaussian ones.
    excess = max(ENTRIES[scenario.population.entries].fourth_moment, 3) - 1
    factor = excess * overlap - 1
    half_fitted = energy * (kept * (1 - kept)) ** 2
    scatter = excess * (overlap - 1) / scenario.estimator.bags
    return {
        "risk": 3 * factor * float(half_fitted @ variances) / n,
        "variance": 0.0,
        "norm2": factor * abs(float(energy @ (kept**2 * (1 - kept) * (1 - 3 * kept)))) / n,
        "ridge_distance2": scatter * float(half_fitted.sum()) / n,
    }
