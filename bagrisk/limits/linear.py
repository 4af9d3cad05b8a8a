"""Limiting metrics of the linear model.

With a = t/(t + κ) and p = 1 − h from the fixed point, a pair of members has

    x           = ρ · load                                  load      = γ⟨a²⟩
    bias        = missed/(1 − x)                            missed    = Σ s t (1 − a)²
    variance    = σ² x/(1 − x)                              recovered = Σ s a²
    norm2       = recovered + test_error · ρ · inflation    inflation = γ⟨a²/t⟩
    train_error = V · test_error

where s is the signal's energy along each eigenvector. A member paired with itself has the overlap
ρ = E[h²]/E[h]² and the residual share V = E[p²]; two different members have ρ = 1 and V = E[p]².
The margin 1 − x vanishes at the threshold. So that it does not cancel, it is computed from
spare = γ⟨a(1 − a)⟩, which is what the load leaves of E[h].
"""

import math

from bagrisk.limits.fixed_point import FixedPoint, solve_fixed_point
from bagrisk.limits.limit import Limit, Theory, over_pairs, quotient
from bagrisk.limits.spectrum import spectrum_of
from bagrisk.model.samplings import RatioSampling
from bagrisk.model.scenario import Scenario
from bagrisk.model.weight_laws import WeightLaw


class LinearTheory(Theory):
    name = "the linear model"
    understands = frozenset(
        ["covariance", "signal", "entries", "bags", "ridge", "r", "sigma", "delta"]
    )

    def limit(self, scenario: Scenario) -> Limit:
        return linear_limit(scenario)

    def largest_theta_is_best(self, scenario: Scenario) -> bool:
        """Any ensemble is some ridge fit plus scatter, and all rows give every ridge with none.

        A user's sampling need not come nearer to all rows as θ grows.
        """
        return isinstance(scenario.estimator.sampling, RatioSampling)

    def threshold_theta(self, scenario: Scenario) -> float:
        return spectrum_of(scenario.population).rank


def linear_limit(scenario: Scenario) -> Limit:
    """Every limiting metric of the scenario."""
    spectrum, estimator = spectrum_of(scenario.population), scenario.estimator
    law, bags, noise = estimator.sampling.law(), estimator.bags, scenario.sigma**2
    point = solve_fixed_point(spectrum, law, estimator.ridge)

    t, energy = spectrum.eigenvalues, scenario.r**2 * spectrum.energy
    missed = float(energy @ (t * point.lost**2))
    recovered = float(energy @ point.kept**2)
    load = float(spectrum.counts @ point.kept**2)
    spare = float(spectrum.counts @ (point.kept * point.lost))
    inflation = float(spectrum.counts @ (point.kept**2 / t))
    mean_slack = (1 - law.theta) + float(law.probabilities @ point.slack)
    mean_square_slack = (1 - law.theta) + float(law.probabilities @ point.slack**2)
    dispersion, leverage_slack = _leverage_moments(law, point)

    def pair(overlap: float, margin: float, residual_share: float) -> dict[str, float]:
        return {
            "bias": quotient(missed, margin),
            "variance": quotient(noise * overlap * load, margin),
            "train_error": quotient((noise + missed) * residual_share, margin),
            "norm2": recovered + quotient((noise + missed) * overlap * inflation, margin),
        }

    # By the fixed point, each 1 − x is a sum of positive terms.
    same_margin = leverage_slack + (1 + dispersion) * spare
    different_margin = mean_slack + spare
    same = pair(1 + dispersion, same_margin, mean_square_slack)
    different = pair(1.0, different_margin, mean_slack**2)
    mean = {name: over_pairs(same[name], different[name], bags) for name in same}
    risk = mean["bias"] + mean["variance"]
    scatter = (noise + missed) * inflation * dispersion / bags
    metrics = mean | {
        "risk": risk,
        "test_error": risk + noise,
        "adversarial_risk": scenario.adversarial_risk(risk, mean["norm2"]),
        "ridge_distance2": quotient(scatter, same_margin * different_margin),
        "ridge_equivalent": point.effective_ridge * mean_slack,
    }
    return Limit(metrics, same_margin, 1 / (1 + dispersion))


def _leverage_moments(law: WeightLaw, point: FixedPoint) -> tuple[float, float]:
    """ρ − 1 = Var(h)/E[h]², and E[hp]/E[h]."""
    mean = float(law.probabilities @ point.leverage)
    if mean == 0:  # an infinite penalty: every member is 0
        return 0.0, 1.0
    # h and p vary alike, and the smaller of them carries more digits.
    smaller = point.leverage if mean < law.theta / 2 else point.slack
    deviation = (smaller - (law.probabilities / law.theta) @ smaller) / mean
    within_bag = math.fsum(law.probabilities * deviation**2)
    leverage_slack = float(law.probabilities @ (point.leverage * point.slack)) / mean
    return (1 - law.theta) / law.theta + within_bag, leverage_slack
