"""The limiting law of a member's coefficients under a convex loss, given its rows' gradients.

This is one half of a fixed point; `rows.py` or `labels.py` has the other. A column of variance t
and true coefficient β/√d gets the coefficient b/√d, where for a standard normal z,

    b = soft(M t β + √(γtQ) z, λ₁)/(At + λ)

Here soft is soft-thresholding. For a row's negative gradient g, Q is E[g²], and −A and M are g's
mean derivatives in the row's left-out score and in its true score.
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
    """The moments of a row's negative gradient g = −w ∂ℓ/∂u, for the loss ℓ at the row's fit.

    g is a function of the row's left-out score u and its true score u* = xᵀβ.

    Attributes
    ----------
    curvature : A = −E[∂g/∂u].
    alignment : M = E[∂g/∂u*].
    power : Q = E[g²].
    """

    curvature: float
    alignment: float
    power: float


class Overlaps(NamedTuple):
    """Four summaries of a member's coefficients b, which fix the law of a row's score xᵀb.

    Attributes
    ----------
    susceptibility : c, how far a row's own gradient moves its score.
    with_signal : q₀ = βᵀΣb, the covariance of the fitted score with the true one.
    with_itself : q = bᵀΣb, the variance of the fitted score.
    risk : βᵀΣβ − 2q₀ + q, found without that subtraction.
    """

    susceptibility: float
    with_signal: float
    with_itself: float
    risk: float


@dataclass(frozen=True, eq=False)
class ColumnKinds:
    """The columns, grouped into kinds with one variance and one normal law of their coefficient.

    Attributes
    ----------
    shares : each kind's share of the d columns.
    variances : each kind's variance t > 0.
    signal_means, signal_variances : the mean and variance of √d times a true coefficient, at r = 1.
    """

    shares: Array
    variances: Array
    signal_means: Array
    signal_variances: Array

    @property
    def energy(self) -> Array:
        """The mean square of a true coefficient, times d, for each kind of column.

        Columns are of one kind if they have the same variance and law of their true coefficient.
        """
        return self.signal_means**2 + self.signal_variances


@lru_cache(maxsize=8)
def column_kinds(population: LinearModel) -> ColumnKinds:
    """Return the columns, in Σ's eigenbasis, grouped by their variance and their signal."""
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
    """Merge groups of columns that have equal variances and equally large true coefficients.

    For each group, `shares` is its share of the columns, `variances` its variance, and `energy` d
    times the mean square of its true coefficients. The same three are returned, after merging.

    Among more than `MANY_COLUMNS`, those within half a per cent of each other are merged too. That
    keeps the trace of Σ and βᵀΣβ, and moves a limit by about 1e-6.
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
    """The limiting law of one member's coefficients, given the `moments` of its rows' gradients.

    It is the columns' half of the fixed point for a convex loss with a ridge and a lasso.
    """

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
        """Return how far apart two members' coefficients lie, as ΔᵀΣΔ/2 and ΔᵀΔ/2.

        Δ is the difference of their coefficients. `gradient_spread` is the mean square of a row's
        gradient in one member, less the mean product of its gradients in the two.
        """
        own_noise = self._noise * min(max(gradient_spread / self.moments.power, 0.0), 1.0)
        spread = self._field.soft_spread(own_noise / self._field.deviation**2) / self._divisor**2
        each = (
            self.kinds.shares * self.share * (self.share * spread + (1 - self.share) * self._square)
        )
        return np.array([each @ self.kinds.variances, each.sum()])

    @cached_property
    def _square(self) -> Array:
        """The mean square E[b²] of a fitted coefficient b, for each kind of column.

        Columns are of one kind if they have the same variance and law of their true coefficient.
        """
        return self._field.soft_square() / self._divisor**2

    @cached_property
    def _with_signal(self) -> Array:
        """The mean product E[βb] of a true and a fitted coefficient, for each kind of column.

        Columns are of one kind if they have the same variance and law of β. Stein's lemma is used.
        """
        random_part = self._variances * self._gain * self._field.outside()
        return (self._means * self._field.soft_mean() + random_part) / self._divisor

    def _error(self) -> Array:
        """Return the mean squared error E[(b − β)²] of a fitted coefficient b, by kind of column.

        Columns are of one kind if they have the same variance and law of their true coefficient β.
        Where the lasso mostly leaves b nonzero, the formula is arranged so that β cancels exactly.
        """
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
    """Return βᵀΣβ, the variance of the true score xᵀβ."""
    kinds = column_kinds(scenario.population)
    return scenario.population.r**2 * math.fsum(kinds.shares * kinds.variances * kinds.energy)
