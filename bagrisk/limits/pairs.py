"""From what the columns give a pair of members to the metrics of an ensemble.

With p = 1 − h for the rows' leverage h, a pair of members has

    x           = ρ · load
    bias        = missed/(1 − x)
    variance    = σ² x/(1 − x)
    norm2       = recovered + test_error · ρ · inflation
    train_error = V · test_error

A member paired with itself has the overlap ρ = E[h²]/E[h]² and the residual share V = E[p²]. Two
different members have ρ = 1 and V = E[p]². The margin 1 − x vanishes at the threshold.
"""

import math
from dataclasses import dataclass

from bagrisk.ensembles.weight_laws import WeightLaw
from bagrisk.limits.adversary import with_adversarial_risk
from bagrisk.limits.fixed_point import FixedPoint
from bagrisk.limits.theory import Limit, over_pairs, quotient
from bagrisk.scenario import Scenario


@dataclass(frozen=True)
class PairTerms:
    """For members k and l with the resolvents G_k and G_l, which are (Σ + κ)⁻¹ on all columns."""

    missed: float  # βᵀ(I − ΣG_k) Σ (I − G_lΣ)β
    recovered: float  # βᵀΣG_k G_lΣβ
    load: float  # tr(ΣG_k ΣG_l)/n
    inflation: float  # tr(ΣG_k G_l)/n
    spare: float  # tr(ΣG_k)/n − load, from which the margin follows without cancelling


@dataclass(frozen=True)
class RowTerms:
    """The moments of the rows' leverage that the metrics need."""

    mean_slack: float  # E[p]
    mean_square_slack: float  # E[p²]
    dispersion: float  # ρ − 1 for a member paired with itself
    leverage_slack: float  # E[hp]/E[h]

    def margins(self, same: PairTerms, different: PairTerms) -> tuple[float, float]:
        """By the fixed point, each 1 − x is a sum of positive terms."""
        return (
            self.leverage_slack + (1 + self.dispersion) * same.spare,
            self.mean_slack + different.spare,
        )


def row_terms(law: WeightLaw, point: FixedPoint) -> RowTerms:
    mean_slack = (1 - law.theta) + float(law.probabilities @ point.slack)
    mean_square_slack = (1 - law.theta) + float(law.probabilities @ point.slack**2)
    mean = float(law.probabilities @ point.leverage)
    if mean == 0:  # an infinite penalty: every member is 0
        return RowTerms(mean_slack, mean_square_slack, 0.0, 1.0)
    # h and p vary alike, and the smaller of them carries more digits.
    smaller = point.leverage if mean < law.theta / 2 else point.slack
    deviation = (smaller - (law.probabilities / law.theta) @ smaller) / mean
    dispersion = (1 - law.theta) / law.theta + math.fsum(law.probabilities * deviation**2)
    leverage_slack = float(law.probabilities @ (point.leverage * point.slack)) / mean
    return RowTerms(mean_slack, mean_square_slack, dispersion, leverage_slack)


def ensemble_limit(
    scenario: Scenario, rows: RowTerms, same: PairTerms, different: PairTerms
) -> Limit:
    noise, bags = scenario.sigma**2, scenario.estimator.bags

    def pair(
        terms: PairTerms, overlap: float, margin: float, residual_share: float
    ) -> dict[str, float]:
        unexplained = noise + terms.missed
        spread = unexplained * overlap * terms.inflation if unexplained else 0.0
        return {
            "bias": quotient(terms.missed, margin),
            "variance": quotient(noise * overlap * terms.load, margin),
            "train_error": quotient(unexplained * residual_share, margin),
            "norm2": terms.recovered + quotient(spread, margin),
        }

    same_margin, different_margin = rows.margins(same, different)
    alone = pair(same, 1 + rows.dispersion, same_margin, rows.mean_square_slack)
    together = pair(different, 1.0, different_margin, rows.mean_slack**2)
    mean = {name: over_pairs(alone[name], together[name], bags) for name in alone}
    risk = mean["bias"] + mean["variance"]
    metrics = mean | {"risk": risk, "test_error": risk + noise}
    return with_adversarial_risk(Limit(metrics, same_margin, 1 / (1 + rows.dispersion)), scenario)
