"""The columns' half of the fixed point: a member's coefficients, given the rows' gradients.

A column of variance t and true coefficient β/√d gets the coefficient b/√d, where for a standard
normal z,

    b = soft(M t β + √(γtQ) z, λ₁)/(At + λ)
"""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from bagrisk.core.arrays import Array
from bagrisk.limits.linear_model import LinearScenario
from bagrisk.limits.losses.normal import TINY, Clipped
from bagrisk.limits.spectrum import spectrum_of
from bagrisk.populations.linear_model import LinearModel
from bagrisk.populations.signals import SparseSignal

MANY_COLUMNS = 2000


class GradientMoments(NamedTuple):
    """The moments of g = −w ∂ℓ/∂u at a row's fit, given its left-out score u and true score u*."""

    curvature: float  # A = −E[∂g/∂u]
    alignment: float  # M = E[∂g/∂u*]
    power: float  # Q = E[g²]


class Overlaps(NamedTuple):
    """What a row needs to know of one member b."""

    susceptibility: float  # c, by how much a row's own g moves its score
    with_signal: float  # q₀ = βᵀΣb
    with_itself: float  # q = bᵀΣb
    risk: float  # βᵀΣβ − 2q₀ + q, found without that subtraction


@dataclass(frozen=True, eq=False)
class ColumnKinds:
    """Each kind of column has a share, a variance t > 0, and a normal β, here at r = 1."""

    shares: Array
    variances: Array
    signal_means: Array
    signal_variances: Array

    @property
    def energy(self) -> Array:
        """E[β²] for each kind."""
        return self.signal_means**2 + self.signal_variances


@lru_cache(maxsize=8)
def column_kinds(population: LinearModel) -> ColumnKinds:
    """In the eigenbasis of Σ."""
    spectrum, signal = spectrum_of(population), population.signal
    shares = spectrum.counts / population.gamma
    shares, variances, energy = _merged(shares, spectrum.eigenvalues, spectrum.energy / shares)
    if isinstance(signal, SparseSignal):
        shares = np.r_[signal.share * shares, (1 - signal.share) * shares]
        strengths = np.repeat([1 / signal.share, 0.0], len(variances))
        return ColumnKinds(shares, np.tile(variances, 2), 0 * shares, strengths)
    if signal.is_random:
        return ColumnKinds(shares, variances, 0 * shares, energy)
    return ColumnKinds(shares, variances, np.sqrt(energy), 0 * shares)


def _merged(shares: Array, variances: Array, energy: Array) -> tuple[Array, Array, Array]:
    """Equal columns become one kind. Of very many, so do those within half a per cent.

    That keeps the trace of Σ and βᵀΣβ, and moves a limit by about 1e-6.
    """
    step = 0.005 if len(shares) > MANY_COLUMNS else 1e-11
    first, second = (np.rint(np.log(part + TINY) / step) for part in (variances, energy))
    kind_of = np.unique(first + 1j * second, return_inverse=True)[1]
    share, trace, power = (
        np.bincount(kind_of, shares * part).astype(np.float64)
        for part in (1, variances, variances * energy)
    )
    return share, trace / share, power / trace


class ColumnEquations:
    """The coefficients of a member whose rows have these `moments`."""

    def __init__(self, scenario: LinearScenario, moments: GradientMoments) -> None:
        self.scenario, self.moments = scenario, moments
        self.kinds = kinds = column_kinds(scenario.population)
        self.share, t = scenario.ensemble.column_share, kinds.variances
        self._means = scenario.population.r * kinds.signal_means
        self._variances = scenario.population.r**2 * kinds.signal_variances
        self._energy = self._means**2 + self._variances
        self._gain = moments.alignment * t
        self._divisor = moments.curvature * t + scenario.learner.ridge
        self._noise = scenario.population.gamma * t * moments.power
        deviation = np.sqrt(self._gain**2 * self._variances + self._noise) + TINY
        self._field = Clipped(self._gain * self._means, deviation, scenario.learner.lasso)

    def overlaps(self) -> Overlaps:
        weights, share = self.kinds.shares * self.kinds.variances, self.share
        moving = self._field.outside() / self._divisor
        return Overlaps(
            susceptibility=share * self.scenario.population.gamma * float(weights @ moving),
            with_signal=share * float(weights @ self._with_signal),
            with_itself=share * float(weights @ self._square),
            risk=float(weights @ (share * self._error() + (1 - share) * self._energy)),
        )

    @property
    def support(self) -> float:
        return self.share * float(self.kinds.shares @ self._field.outside())

    @property
    def norm2(self) -> float:
        return self.share * float(self.kinds.shares @ self._square)

    def spreads(self, gradient_spread: float) -> Array:
        """Half the squared distance of two members, in Σ and plainly, given Q − Q₁₂."""
        own_noise = self._noise * min(max(gradient_spread / self.moments.power, 0.0), 1.0)
        spread = self._field.soft_spread(own_noise / self._field.deviation**2) / self._divisor**2
        each = (
            self.kinds.shares * self.share * (self.share * spread + (1 - self.share) * self._square)
        )
        return np.array([each @ self.kinds.variances, each.sum()])

    @cached_property
    def _square(self) -> Array:
        """E[b²]."""
        return self._field.soft_square() / self._divisor**2

    @cached_property
    def _with_signal(self) -> Array:
        """E[βb], by Stein's lemma."""
        random_part = self._variances * self._gain * self._field.outside()
        return (self._means * self._field.soft_mean() + random_part) / self._divisor

    def _error(self) -> Array:
        """E[(b − β)²]. Where b is mostly in use, it is written so that β cancels exactly."""
        field, energy = self._field, self._energy
        excess = (self.moments.alignment - self.moments.curvature) * self.kinds.variances
        excess -= self.scenario.learner.ridge
        clip_with_signal = self._means * field.clip_mean()
        clip_with_signal += self._variances * self._gain * field.inside()
        in_use = excess**2 * energy + self._noise + field.clip_square()
        in_use -= 2 * (excess * clip_with_signal + self._noise * field.inside())
        plain = energy - 2 * self._with_signal + self._square
        return np.where(field.outside() > 0.5, in_use / self._divisor**2, plain)


def signal_power(scenario: LinearScenario) -> float:
    """q* = βᵀΣβ."""
    kinds = column_kinds(scenario.population)
    return scenario.population.r**2 * math.fsum(kinds.shares * kinds.variances * kinds.energy)
