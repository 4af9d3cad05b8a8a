"""What the limits need to know of Σ and β."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from numpy.polynomial.chebyshev import chebpts2, chebvander

from bagrisk.core.arrays import Array
from bagrisk.populations.covariances import Blocks, Covariance
from bagrisk.populations.linear_model import LinearModel
from bagrisk.populations.signals import Signal

MANY_MODES, LONGEST_STRETCH, NODES = 10_000, 100_000, 14
Modes = tuple[Array, Array, Array]  # eigenvalues, their shares of the d, and the signal's energy


@dataclass(frozen=True, eq=False)
class Spectrum:
    """The eigenvalues t > 0 of Σ. Directions with t = 0 are in no row, and count for nothing.

    `counts[j]` is the number of directions with eigenvalue j, divided by n, so that γ⟨f(t)⟩ is
    `counts @ f(t)`. `energy[j]` is the share of r² along them.
    """

    eigenvalues: Array
    counts: Array
    energy: Array

    @cached_property
    def rank(self) -> float:
        """rank(Σ)/n, which is γ if no eigenvalue is 0."""
        return float(self.counts.sum())


def spectrum_of(population: LinearModel) -> Spectrum:
    """Blocks keep their exact shares; anything else is evaluated at d = round(γn)."""
    values, shares, energy = _modes(*_key(population))
    return Spectrum(values, population.gamma * shares, energy)


def condensed_spectrum_of(population: LinearModel) -> Spectrum:
    """A few hundred modes in place of very many, with the same sums of smooth functions of log t.

    Those agree to about twelve digits. A count or an energy of its own may be negative.
    """
    values, shares, energy = _condensed_modes(*_key(population))
    return Spectrum(values, population.gamma * shares, energy)


def _key(population: LinearModel) -> tuple[Covariance, Signal, int | None]:
    """What the modes depend on. A curve over n at one d finds them once."""
    covariance, signal = population.covariance, population.signal
    is_by_block = isinstance(covariance, Blocks) and signal.block_energy(covariance)
    return covariance, signal, None if is_by_block else population.d


@lru_cache(maxsize=32)
def _condensed_modes(covariance: Covariance, signal: Signal, d: int | None) -> Modes:
    """On each short stretch of log t, the modes' weights go to the nodes of an interpolation."""
    values, shares, energy = _modes(covariance, signal, d)
    if len(values) <= MANY_MODES:
        return values, shares, energy
    modes = np.column_stack([values, shares, energy])[values.argsort()]
    steps = np.flatnonzero(np.diff(np.floor(np.log(modes[:, 0])))) + 1
    cuts = np.union1d(steps, np.arange(LONGEST_STRETCH, len(modes), LONGEST_STRETCH))
    values, shares, energy = np.vstack([_on_nodes(part) for part in np.split(modes, cuts)]).T.copy()
    return values, shares, energy


def _on_nodes(modes: Array) -> Array:
    """Rows of t, a share and an energy, sorted by t, as such rows on Chebyshev's nodes."""
    if len(modes) <= NODES:
        return modes
    logs, nodes = np.log(modes[:, 0]), chebpts2(NODES)
    middle, reach = (logs[-1] + logs[0]) / 2, (logs[-1] - logs[0]) / 2
    if reach < 1e-14:
        return np.r_[modes[0, 0], modes[:, 1:].sum(axis=0)][None, :]
    moments = chebvander((logs - middle) / reach, NODES - 1).T @ modes[:, 1:]
    weights = np.linalg.solve(chebvander(nodes, NODES - 1).T, moments)
    return np.column_stack([np.exp(middle + reach * nodes), weights])


@lru_cache(maxsize=8)
def _modes(covariance: Covariance, signal: Signal, d: int | None) -> Modes:
    if d is None:
        assert isinstance(covariance, Blocks)
        by_block = covariance.values, covariance.shares, signal.block_energy(covariance)
        values, shares, energy = map(np.array, by_block)
    else:
        values, shares = covariance.eigenvalues(d), np.full(d, 1 / d)
        coordinates = signal.coordinates(covariance, d)
        energy = shares if coordinates is None else coordinates**2
    kept = (values > 0) & (shares > 0)
    return values[kept], shares[kept], energy[kept]
