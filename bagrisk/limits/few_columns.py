"""Whether a signal sits on so few columns that the central limit theorem does not act on it."""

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

    A fixed signal does if its effective columns number under 50, whatever their share. A random or
    a block signal, which spreads as d grows, must also have under a tenth of the columns; or else
    under 8 columns, with entries that are not Gaussian.
    """
    signal, count = population.signal, signal_columns(population) + 1e-6
    if not (signal.is_random or isinstance(signal, BlockSignal)):
        return count < FEW_COLUMNS
    if population.entries != "gaussian" and count < TOO_FEW_TO_SUM:
        return True
    columns, growth = spectrum_of(population).rank * population.n, population.growth
    stays_as_it_is = growth.has_fixed_size or not growth.has_limit
    if stays_as_it_is and count < min(TOO_FEW_TO_SUM, columns / 2):
        return True
    return count < min(FEW_COLUMNS, FEW_SHARE * columns)


@lru_cache(maxsize=8)
def signal_columns(population: LinearModel) -> float:
    """Return the effective number of directions that carry the signal.

    It is (Σ s)²/Σ s², where each direction contributes s to βᵀΣβ. Given coefficients may be spread
    over the eigenvectors and still sit on few of the independent entries z of x = Σ^½ z. The
    smaller of the two counts is returned.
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
    """Return (Σ s)²/Σ s² over directions, of which `sizes[k]` share `strengths[k]` evenly."""
    if not strengths.any():
        return math.inf
    return float(strengths.sum() ** 2 / (strengths**2 / sizes).sum())
