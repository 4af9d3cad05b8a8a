"""Whether a signal sits on so few columns that the central limit theorem does not act on it."""

import math
from functools import lru_cache

import numpy as np

from bagrisk.limits.spectrum import spectrum_of
from bagrisk.model.arrays import Array
from bagrisk.model.covariances import Explicit
from bagrisk.model.scenario import Population
from bagrisk.model.signals import BlockSignal, GivenSignal

FEW_COLUMNS = 50
# A signal that spreads with d is few only below this count, or below this share of the columns.
VERY_FEW_COLUMNS, FEW_SHARE = 8, 0.1


def is_on_few_columns(population: Population) -> bool:
    spreads_with_d = population.signal.is_random or isinstance(population.signal, BlockSignal)
    count = signal_columns(population)
    if spreads_with_d and not isinstance(population.covariance, Explicit):
        share = FEW_SHARE * spectrum_of(population).rank * population.n
        return count < min(max(share, VERY_FEW_COLUMNS - 0.5), FEW_COLUMNS)
    return count < FEW_COLUMNS - 0.5


@lru_cache(maxsize=8)
def signal_columns(population: Population) -> float:
    """The effective number (Σ s)²/Σ s² of directions, where each carries s of βᵀΣβ.

    Given coefficients may be spread over the eigenvectors and still sit on few of the independent
    entries z of x = Σ^½ z. The smaller of the two counts is returned.
    """
    spectrum, covariance = spectrum_of(population), population.covariance
    strengths = spectrum.energy * spectrum.eigenvalues
    count = _effective_count(strengths, spectrum.counts * population.n)
    if isinstance(population.signal, GivenSignal) and not covariance.is_diagonal:
        d = population.d
        basis = covariance.eigenvectors(d)
        assert basis is not None
        whitened = np.sqrt(covariance.eigenvalues(d)) * population.signal.coordinates(covariance, d)
        count = min(count, _effective_count((basis @ whitened) ** 2, np.ones(d)))
    return count


def _effective_count(strengths: Array, sizes: Array) -> float:
    """Each strength is shared evenly by that many directions."""
    if not strengths.any():
        return math.inf
    return float(strengths.sum() ** 2 / (strengths**2 / sizes).sum())
