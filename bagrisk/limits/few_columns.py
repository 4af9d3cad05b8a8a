"""Tests of whether a signal sits on too few columns for the central limit theorem to act."""

import math
from functools import lru_cache

import numpy as np

from bagrisk.core.arrays import Array
from bagrisk.limits.spectrum import spectrum_of
from bagrisk.populations.linear_model import LinearModel
from bagrisk.populations.signals import BlockSignal

FEW_COLUMNS, FEW_SHARE = 50, 0.1
TOO_FEW_TO_SUM = 8  # entries that are not Gaussian, for a normal score


def is_on_few_columns(population: LinearModel) -> bool:
    """Return whether the signal lies on too few columns for the central limit theorem to act.

    Let k be the number of columns that the signal is in effect spread over (`signal_columns`).
    For most fixed signals the answer is k < 50. For a random or a block signal, which can spread
    as d grows, any one of these is enough:

    - k is under 50, and under a tenth of the columns;
    - k is under 8, and the entries of X are not Gaussian;
    - k is under 8, and the problem is judged at its own size, so that k will not grow.
    """
    signal, count = population.signal, signal_columns(population) + 1e-6
    if not (signal.is_random or isinstance(signal, BlockSignal)):
        return count < FEW_COLUMNS
    stays_as_it_is = population.growth.has_fixed_size or not population.growth.has_limit
    if (stays_as_it_is or population.entries != "gaussian") and count < TOO_FEW_TO_SUM:
        return True
    return count < min(FEW_COLUMNS, FEW_SHARE * spectrum_of(population).rank * population.n)


@lru_cache(maxsize=8)
def signal_columns(population: LinearModel) -> float:
    """Return the number of directions that the signal is in effect spread over.

    The count is (Σ s)²/Σ s², where each direction contributes s to βᵀΣβ, so k equal directions
    give k. The directions are Σ's eigenvectors. Coefficients that the user gives are also counted
    over the independent entries z of x = Σ^½ z, and the smaller count is returned.
    """
    spectrum, covariance = spectrum_of(population), population.covariance
    strengths = spectrum.energy * spectrum.eigenvalues
    count = _effective_count(strengths, spectrum.counts * population.n)
    if population.signal.d and not covariance.is_diagonal:
        d = population.d
        basis = covariance.eigenvectors(d)
        assert basis is not None
        whitened = np.sqrt(covariance.eigenvalues(d)) * population.signal.coordinates(covariance, d)
        count = min(count, _effective_count((basis @ whitened) ** 2, np.ones(d)))
    return count


def _effective_count(strengths: Array, sizes: Array) -> float:
    """Return the number of directions that a signal's variance is in effect spread over.

    The count is (Σ s)²/Σ s², for each direction's variance s. Group k has `sizes[k]` directions,
    which share the variance `strengths[k]` evenly.
    """
    if not strengths.any():
        return math.inf
    return float(strengths.sum() ** 2 / (strengths**2 / sizes).sum())
