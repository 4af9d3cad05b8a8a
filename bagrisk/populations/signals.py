"""The direction of the true coefficients β. Its length r belongs to the population."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.random import Generator

from bagrisk.core.arrays import Array, Frozen, Indices
from bagrisk.core.errors import SettingError
from bagrisk.populations.covariances import Blocks, Covariance


class Signal(ABC):
    """A unit vector, fixed or drawn afresh for every replicate.

    A `share` of its entries are not 0. One that `resizes_exactly` is the same at any size.
    """

    is_random: ClassVar[bool] = False
    resizes_exactly: ClassVar[bool] = True
    share: float = 1.0

    @property
    def d(self) -> int | None:
        """The dimension, if the signal is given column by column."""
        return None

    @property
    def has_limit(self) -> bool:
        """Whether the distribution of its energy converges as d grows."""
        return True

    @abstractmethod
    def coordinates(self, covariance: Covariance, d: int) -> Array | None:
        """Uᵀβ/r, of shape (d,), or None if it is random."""

    def block_energy(self, covariance: Blocks) -> tuple[float, ...] | None:
        """The share of r² in each block, or None if that depends on d."""
        return None

    def repeated(self, times: int) -> "Signal":
        """The signal for a problem of that many times the size."""
        return self

    def resized(self, factor: float, d: int) -> "Signal":
        """The signal for a problem of `factor` times the size, which has d columns."""
        return self

    def formula_arguments(self) -> dict[str, Any]:
        """The `signal` that a user's formula gets, if it grows with the problem."""
        return {}

    def at_size(self, d: int) -> "Signal":
        """The signal as it is in d dimensions, after rounding."""
        return self

    def draw(self, rng: Generator, covariance: Covariance, d: int, count: int) -> Array:
        """Uᵀβ/r as columns: so many of a random signal, or the one of a fixed one."""
        fixed = self.coordinates(covariance, d)
        return rng.standard_normal((d, count)) / math.sqrt(d) if fixed is None else fixed[:, None]


@dataclass(frozen=True)
class RandomSignal(Signal):
    """β ~ N(0, r² I/d)."""

    is_random = True

    def coordinates(self, covariance: Covariance, d: int) -> None:
        return None

    def block_energy(self, covariance: Blocks) -> tuple[float, ...]:
        return covariance.shares


RANDOM_SIGNAL = RandomSignal()


@dataclass(frozen=True)
class SparseSignal(RandomSignal):
    """k = round(`share` · d) entries of β, at random places, are N(0, r²/k). The rest are 0."""

    share: float

    def at_size(self, d: int) -> Signal:
        if round(self.share * d) == 0:
            raise SettingError("signal", f"that share of the d = {d} columns rounds to none")
        return SparseSignal(round(self.share * d) / d)

    def draw(self, rng: Generator, covariance: Covariance, d: int, count: int) -> Array:
        used, signals = round(self.share * d), np.zeros((d, count))
        signals[:used] = rng.standard_normal((used, count)) / math.sqrt(used)
        signals, basis = rng.permuted(signals, axis=0), covariance.eigenvectors(d)
        return signals if basis is None else basis.T @ signals


@dataclass(frozen=True)
class PowerLawSignal(Signal):
    """The share of r² on the eigenvector of the j-th largest eigenvalue goes as j⁻ᵃ."""

    exponent: float

    @property
    def has_limit(self) -> bool:
        return self.exponent == 0

    def coordinates(self, covariance: Covariance, d: int) -> Array:
        energy = np.empty(d)
        energy[_by_size(covariance, d)] = np.arange(1.0, d + 1) ** -self.exponent
        return np.sqrt(energy / energy.sum())


@dataclass(frozen=True)
class BlockSignal(Signal):
    """A share `energy[k]` of r² lies evenly on block k of the eigenvalues."""

    energy: tuple[float, ...]

    def coordinates(self, covariance: Covariance, d: int) -> Array:
        blocks = self._matching(covariance)
        sizes = blocks.sizes(d)
        self.block_energy(Blocks(blocks.values, tuple(sizes / d)))
        return np.sqrt(np.repeat(self.energy, sizes) / np.repeat(sizes, sizes))

    def block_energy(self, covariance: Blocks) -> tuple[float, ...]:
        shares = self._matching(covariance).shares
        for block, (energy, share) in enumerate(zip(self.energy, shares, strict=True), 1):
            if energy > 0 and share == 0:
                raise SettingError(
                    "signal", f"block {block} has energy but no columns; raise its share, or n"
                )
        return self.energy

    def _matching(self, covariance: Covariance) -> Blocks:
        if isinstance(covariance, Blocks) and len(covariance.values) == len(self.energy):
            return covariance
        raise SettingError(
            "signal",
            f"these {len(self.energy)} shares of energy need a covariance "
            "{eigenvalues: [...]} with as many blocks",
        )


@dataclass(frozen=True)
class TopSignal(Signal):
    """r² lies evenly on the eigenvectors of the `count` largest eigenvalues."""

    count: int

    resizes_exactly = False

    def repeated(self, times: int) -> Signal:
        return TopSignal(times * self.count)

    def resized(self, factor: float, d: int) -> Signal:
        return TopSignal(min(max(1, round(factor * self.count)), d))

    def formula_arguments(self) -> dict[str, Any]:
        return {"signal": {"top": self.count}}

    def coordinates(self, covariance: Covariance, d: int) -> Array:
        if self.count > d:
            raise SettingError("signal", f"top: {self.count} is more than the d = {d} columns")
        coordinates = np.zeros(d)
        coordinates[_by_size(covariance, d)[: self.count]] = self.count**-0.5
        return coordinates


@dataclass(frozen=True)
class GivenSignal(Signal):
    """The direction of given coefficients, which are in the coordinates of x."""

    coefficients: Frozen

    def repeated(self, times: int) -> Signal:
        return GivenSignal(Frozen(np.tile(self.coefficients.array, times) / times**0.5))

    def formula_arguments(self) -> dict[str, Any]:
        return {"signal": self.coefficients.array}

    @property
    def d(self) -> int:
        return len(self.coefficients.array)

    @property
    def length(self) -> float:
        return float(np.linalg.norm(self.coefficients.array))

    def coordinates(self, covariance: Covariance, d: int) -> Array:
        direction = self.coefficients.array / (self.length or 1.0)
        if len(direction) != d:
            raise SettingError(
                "signal",
                f"the file has {len(direction)} coefficients but there are d = {d} columns; "
                "leave gamma out (null), or make them match",
            )
        basis = covariance.eigenvectors(d)
        return direction if basis is None else direction @ basis


def _by_size(covariance: Covariance, d: int) -> Indices:
    """The eigenvectors' places, from the largest eigenvalue down."""
    return np.argsort(-covariance.eigenvalues(d), kind="stable")
