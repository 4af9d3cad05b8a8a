"""What the limits need to know of Σ and β."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from bagrisk.core.arrays import Array
from bagrisk.populations.covariances import Blocks
from bagrisk.populations.linear_model import LinearModel


@dataclass(frozen=True, eq=False)
class Spectrum:
    """The eigenvalues t > 0 of Σ. Directions with t = 0 are in no row, and count for nothing.

    `counts[j]` is the number of directions with eigenvalue j, divided by n, so that γ⟨f(t)⟩ is
    `counts @ f(t)`. `energy[j]` is the share of r² along them.
    """

    eigenvalues: Array
    counts: Array
    energy: Array

    @property
    def rank(self) -> float:
        """rank(Σ)/n, which is γ if no eigenvalue is 0."""
        return float(self.counts.sum())


@lru_cache(maxsize=8)
def spectrum_of(population: LinearModel) -> Spectrum:
    """Blocks keep their exact shares; anything else is evaluated at d = round(γn)."""
    covariance, signal = population.covariance, population.signal
    if isinstance(covariance, Blocks) and (by_block := signal.block_energy(covariance)):
        values, shares, energy = map(np.array, (covariance.values, covariance.shares, by_block))
    else:
        d = population.d
        values, shares = covariance.eigenvalues(d), np.full(d, 1 / d)
        coordinates = signal.coordinates(covariance, d)
        energy = shares if coordinates is None else coordinates**2
    kept = (values > 0) & (shares > 0)
    return Spectrum(values[kept], population.gamma * shares[kept], energy[kept])
