"""An ensemble's limiting metrics, assembled from the terms of its pairs of members.

For the rows' leverage h, p = 1 − h is the factor by which fitting a row shrinks its residual. With
the `PairTerms` below, a pair of members has

    x           = ρ · df2
    bias        = squared_bias/(1 − x)
    variance    = σ² x/(1 − x)
    norm2       = signal_norm2 + test_error · ρ · noise_norm2
    train_error = V · test_error

A member paired with itself has the overlap ρ = E[h²]/E[h]² and the residual share V = E[p²]. Two
different members have ρ = 1 and V = E[p]², or ρ = 0 if each has its own training set.
The stability margin 1 − x is 0 at the threshold.
"""

from dataclasses import dataclass

import numpy as np

from bagrisk.ensembles.weight_laws import WeightLaw
from bagrisk.limits.adversary import with_adversarial_risk
from bagrisk.limits.fixed_point import FixedPoint, total
from bagrisk.limits.limit import Limit, df_and_gcv, over_pairs, quotient, sources, times
from bagrisk.limits.linear_model import LinearScenario


@dataclass
class PairTerms:
    """The sums over Σ's eigenvalues that give the bias and variance of a pair of members, k and l.

    An ensemble's risk is the mean, over all pairs, of the product of two members' errors. G_k and
    G_l are the members' resolvents, which are (Σ + κ)⁻¹ for members on all the columns.

    Attributes
    ----------
    squared_bias : βᵀ(I − ΣG_k) Σ (I − G_lΣ)β.
    signal_norm2 : βᵀΣG_k G_lΣβ, the signal's part of the estimates' inner product.
    df2 : tr(ΣG_k ΣG_l)/n, the second degrees of freedom per row, which scale the variance.
    noise_norm2 : tr(ΣG_k G_l)/n, which scales the noise's part of that inner product.
    df_gap : tr(ΣG_k)/n − df2, from which the stability margin follows without cancelling.
    """

    squared_bias: float
    signal_norm2: float
    df2: float
    noise_norm2: float
    df_gap: float


@dataclass
class ShiftTerms:
    """The terms of the risk on test rows with their own covariance Σ₀ and coefficients β₀.

    Attributes
    ----------
    squared_bias : (ΣGβ − β₀)ᵀ Σ₀ (ΣGβ − β₀), for the resolvent G = (Σ + κ)⁻¹.
    df2 : tr(Σ₀ GΣG)/n, which scales the variance.
    """

    squared_bias: float
    df2: float


@dataclass
class RowTerms:
    """The moments of a row's leverage h, and of p = 1 − h, that the limiting metrics need.

    Attributes
    ----------
    mean_leverage : E[h].
    mean_factor, mean_square_factor : E[p] and E[p²].
    dispersion : E[h²]/E[h]² − 1, the relative variance of the leverage.
    weighted_factor : E[hp]/E[h].
    """

    mean_leverage: float
    mean_factor: float
    mean_square_factor: float
    dispersion: float
    weighted_factor: float

    def margins(self, same: PairTerms, different: PairTerms) -> tuple[float, float]:
        """Return the stability margins of a member paired with itself, and of two members.

        The risk of an ensemble averages products of two members' errors, and each product is
        divided by its margin. `same` holds the bias and variance terms of a member with itself, and
        `different` those of two members. Each margin sums positive terms, so nothing cancels.
        """
        return (
            self.weighted_factor + (1 + self.dispersion) * same.df_gap,
            self.mean_factor + different.df_gap,
        )


def row_terms(law: WeightLaw, point: FixedPoint) -> RowTerms:
    """Return the moments of the rows' leverage at the fixed point, under the weights' `law`.

    Each is a number, or an array for cases that were solved together.
    """
    theta, chances = law.theta, law.probabilities
    leverage, factor = point.leverage, point.residual_factor
    mean_factor = (1 - theta) + total(chances, factor)
    mean_square_factor = (1 - theta) + total(chances, factor**2)
    mean = total(chances, leverage)
    if not leverage.any():  # an infinite penalty: every member is 0
        return RowTerms(mean, mean_factor, mean_square_factor, 0.0, 1.0)
    # h and p vary alike, and the smaller of them carries more digits.
    smaller = np.where(mean < theta / 2, leverage, factor)
    deviation = (smaller - total(chances / theta, smaller)) / mean
    dispersion = (1 - theta) / theta + total(chances, deviation**2)
    weighted_factor = total(chances, leverage * factor) / mean
    return RowTerms(mean, mean_factor, mean_square_factor, dispersion, weighted_factor)


def ensemble_limit(
    scenario: LinearScenario,
    rows: RowTerms,
    same: PairTerms,
    different: PairTerms,
    shift: ShiftTerms | None = None,
    independent: PairTerms | None = None,
) -> Limit:
    """Return an ensemble's limiting metrics, as means over its pairs of members.

    Parameters
    ----------
    scenario : gives the noise, the number of members and the adversary's reach δ.
    rows : the moments of the rows' leverage.
    same, different : the squared bias, and the traces that scale the variance, for a member paired
        with itself and for two different members.
    shift : those terms on the test rows, if these have another covariance or other coefficients.
    independent : those terms for two members with a training set each. By default `different`.
    """
    noise, bags = scenario.population.noise_variance, scenario.ensemble.bags

    def pair(
        terms: PairTerms, overlap: float, margin: float, residual_share: float
    ) -> dict[str, float]:
        unexplained = noise + terms.squared_bias
        spread = times(unexplained, overlap * terms.noise_norm2)
        bias = quotient(terms.squared_bias, margin)
        if shift is not None:
            bias = shift.squared_bias + quotient(terms.squared_bias * overlap * shift.df2, margin)
        return {
            "bias": bias,
            "variance": quotient(times(noise, overlap * (shift or terms).df2), margin),
            "loo_error": quotient(unexplained, margin),
            "train_error": quotient(times(unexplained, residual_share), margin),
            "norm2": terms.signal_norm2 + quotient(spread, margin),
        }

    same_margin, different_margin = rows.margins(same, different)
    alone = pair(same, 1 + rows.dispersion, same_margin, rows.mean_square_factor)
    together = pair(different, 1.0, different_margin, rows.mean_factor**2)
    mean = {name: over_pairs(alone[name], together[name], bags) for name in alone}
    risk = mean["bias"] + mean["variance"]
    metrics = mean | {"risk": risk, "test_error": risk + noise}
    pair_risks = (each["bias"] + each["variance"] for each in (together, alone))
    metrics |= sources((shift or independent or different).squared_bias, *pair_risks)
    if same is different and independent is None:
        # The members differ only in their rows. Both variances are then free of any subtraction.
        scatter = times(noise + same.squared_bias, (shift or same).df2)
        metrics["data_variance"] = quotient(scatter, different_margin)
        margins = same_margin * different_margin
        metrics["member_variance"] = quotient(times(scatter, rows.dispersion), margins)
    metrics |= df_and_gcv(metrics["train_error"], rows.mean_leverage, rows.mean_factor)
    return with_adversarial_risk(Limit(metrics, same_margin, 1 / (1 + rows.dispersion)), scenario)
