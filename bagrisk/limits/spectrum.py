"""The eigenvalues of Σ and the share of ‖β‖² along each, which is all that most limits need."""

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
    """The positive eigenvalues t of the covariance Σ, with the share of ‖β‖² along each.

    Directions with t = 0 are in no row, and are left out.

    Attributes
    ----------
    eigenvalues : the values t.
    counts : the number of directions with each, divided by n, so γ⟨f(t)⟩ is `counts @ f(t)`.
    energy : the share of ‖β‖² along those directions.
    """

    eigenvalues: Array
    counts: Array
    energy: Array

    @cached_property
    def rank(self) -> float:
        """The rank of the covariance divided by n, which is γ if no eigenvalue is 0."""
        return float(self.counts.sum())


def spectrum_of(population: LinearModel) -> Spectrum:
    """Return the positive eigenvalues of the population's Σ, with the share of ‖β‖² along each.

    Blocks of equal eigenvalues keep their exact shares of the columns, if β's share in each block
    is known. Anything else is evaluated at d = round(γn).
    """
    values, shares, energy = _modes(*_key(population))
    return Spectrum(values, population.gamma * shares, energy)


def condensed_spectrum_of(population: LinearModel) -> Spectrum:
    """Return Σ's eigenvalues and β's share along each, with very many condensed to a few hundred.

    Sums of smooth functions of log t agree with those over `spectrum_of` to about twelve digits.
    A condensed eigenvalue is a quadrature node, so its number of directions, or its share of ‖β‖²,
    may be negative.
    """
    values, shares, energy = _condensed_modes(*_key(population))
    return Spectrum(values, population.gamma * shares, energy)


def _key(population: LinearModel) -> tuple[Covariance, Signal, int | None]:
    """Return the cache key of a population's spectrum: its covariance, its signal and d.

    d is None where the spectrum is made of blocks and does not depend on it. n is left out, so a
    curve over n at one d finds the spectrum once.
    """
    covariance, signal = population.covariance, population.signal
    is_by_block = isinstance(covariance, Blocks) and signal.block_energy(covariance)
    return covariance, signal, None if is_by_block else population.d


@lru_cache(maxsize=32)
def _condensed_modes(covariance: Covariance, signal: Signal, d: int | None) -> Modes:
    """Return Σ's positive eigenvalues, their shares of the columns, and their shares of ‖β‖².

    Very many eigenvalues are replaced by fewer: on each short stretch of log t, both kinds of
    share move to the nodes of an interpolation.
    """
    values, shares, energy = _modes(covariance, signal, d)
    if len(values) <= MANY_MODES:
        return values, shares, energy
    modes = np.column_stack([values, shares, energy])[values.argsort()]
    steps = np.flatnonzero(np.diff(np.floor(np.log(modes[:, 0])))) + 1
    cuts = np.union1d(steps, np.arange(LONGEST_STRETCH, len(modes), LONGEST_STRETCH))
    values, shares, energy = np.vstack([_on_nodes(part) for part in np.split(modes, cuts)]).T.copy()
    return values, shares, energy


def _on_nodes(modes: Array) -> Array:
    """Replace many eigenvalues t by a few Chebyshev nodes in log t, to make sums over them quick.

    Weighted sums of low-degree polynomials in log t are unchanged. Each row of `modes`, and of the
    result, holds t, its share of the columns and its share of ‖β‖². `modes` must be sorted by t.
    """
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
    """Return Σ's positive eigenvalues, their shares of the columns, and their shares of ‖β‖²."""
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
