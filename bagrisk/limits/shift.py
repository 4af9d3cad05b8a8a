"""What a fit's error weighs on new rows with the covariance Σ₀ and the coefficients β₀.

The fixed point is that of the training rows. With A = Σ(Σ + κ)⁻¹, a pair of members has

    risk₀ = (Aβ − β₀)ᵀ Σ₀ (Aβ − β₀) + ρ · test_error · tr(Σ₀ Σ (Σ + κ)⁻²)/n

where ρ and test_error are the pair's without a shift. Nothing is fitted on Σ's null space.
"""

import math

import numpy as np

from bagrisk.core.arrays import Array
from bagrisk.limits.pairs import ShiftTerms
from bagrisk.populations.covariances import Blocks
from bagrisk.populations.linear_model import LinearModel
from bagrisk.populations.new_rows import common_blocks


def shift_terms(population: LinearModel, kappa: float) -> ShiftTerms | None:
    """None if there is no shift. Blocks keep their exact shares; anything else has d columns."""
    if not population.is_shifted:
        return None
    covariance, new, r = population.covariance, population.new_rows, population.r
    is_by_block = isinstance(new, Blocks) and new.is_diagonal and population.test_signal is None
    if (
        is_by_block
        and isinstance(covariance, Blocks)
        and (by_block := population.signal.block_energy(covariance))
    ):
        assert isinstance(new, Blocks)
        own, other, shares = common_blocks(covariance, new)
        t, variances = np.take(covariance.values, own), np.take(new.values, other)
        energy = np.take(by_block, own) * shares / np.take(covariance.shares, own)
        lost, gains = _shrinkage(t, kappa)
        bias = r**2 * float(energy @ (variances * lost**2))
        return ShiftTerms(bias, population.gamma * float(shares @ (variances * gains)))

    d, law = population.d, population.new_row_law
    lost, gains = _shrinkage(covariance.eigenvalues(d), kappa)
    (variances,) = law.variances
    diagonal = variances if law.turn is None else law.turn**2 @ variances  # in Σ's eigenbasis
    df2 = population.gamma * float(np.mean(diagonal * gains))
    if (direction := population.signal.coordinates(covariance, d)) is None:
        return ShiftTerms(r**2 * float(np.mean(diagonal * lost**2)), df2)
    error = -r * lost * direction
    if (changed := population.test_signal) is not None:
        error += r * direction - changed.length * changed.coordinates(covariance, d)
    return ShiftTerms(float(variances @ law.turned(error) ** 2), df2)


def _shrinkage(t: Array, kappa: float) -> tuple[Array, Array]:
    """κ/(t + κ) and t/(t + κ)², which are 1 and 0 where t = 0."""
    lost, gains, seen = np.ones(len(t)), np.zeros(len(t)), t > 0
    if kappa < math.inf:
        lost[seen], gains[seen] = kappa / (t[seen] + kappa), t[seen] / (t[seen] + kappa) ** 2
    return lost, gains
