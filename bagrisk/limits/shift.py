"""The risk under a shift, where test rows have the covariance Σ₀ and the coefficients β₀.

The fixed point is that of the training rows. With A = Σ(Σ + κ)⁻¹, a pair of members has

    risk₀ = (Aβ − β₀)ᵀ Σ₀ (Aβ − β₀) + ρ · test_error · tr(Σ₀ Σ (Σ + κ)⁻²)/n

where the overlap ρ (see `pairs.py`) and test_error are the pair's without a shift. Nothing is
fitted on Σ's null space.
"""

import math
from functools import lru_cache

import numpy as np

from bagrisk.core.arrays import Array
from bagrisk.limits.pairs import ShiftTerms
from bagrisk.populations.covariances import Blocks
from bagrisk.populations.linear_model import LinearModel
from bagrisk.populations.new_rows import NewRowLaw, common_blocks


def shift_terms(population: LinearModel, kappa: float) -> ShiftTerms | None:
    """Return the squared bias, and the trace that scales the variance, on shifted test rows.

    `kappa` is the effective penalty. Return None if there is no shift. Blocks of eigenvalues keep
    their exact shares, and any other covariance is evaluated on d columns.
    """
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

    t, law, diagonal, direction = _in_eigenbasis(population)
    lost, gains = _shrinkage(t, kappa)
    df2 = population.gamma * float(diagonal @ gains) / len(t)
    if direction is None:
        return ShiftTerms(r**2 * float(diagonal @ lost**2) / len(t), df2)
    error = -r * lost * direction
    if (changed := population.test_signal) is not None:
        error += r * direction - changed.length * changed.coordinates(covariance, len(t))
    return ShiftTerms(float(law.variances[0] @ law.turned(error) ** 2), df2)


@lru_cache(maxsize=2)
def _in_eigenbasis(population: LinearModel) -> tuple[Array, NewRowLaw, Array, Array | None]:
    """Return the training eigenvalues, a test row's law, the test variances, and β/r.

    The last two are along the training covariance's eigenvectors. β/r is None for a random signal.
    """
    covariance, d, law = population.covariance, population.d, population.new_row_law
    diagonal = law.variances[0] if law.turn is None else law.turn**2 @ law.variances[0]
    return covariance.eigenvalues(d), law, diagonal, population.signal.coordinates(covariance, d)


def _shrinkage(t: Array, kappa: float) -> tuple[Array, Array]:
    """Return κ/(t + κ) and t/(t + κ)² for each eigenvalue t. They are 1 and 0 where t = 0."""
    if kappa not in (0, math.inf):
        inverse = 1 / (t + kappa)
        return kappa * inverse, t * inverse * inverse
    is_fitted = (t > 0) & (kappa == 0)
    return np.where(is_fitted, 0.0, 1.0), np.divide(1, t, out=np.zeros(len(t)), where=is_fitted)
