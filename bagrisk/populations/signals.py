"""The kinds of signal, each of which gives the direction of the true coefficients β.

The length r of β belongs to the population.
"""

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
    """The direction β/r of the true coefficients, fixed or drawn afresh for every replicate.

    A subclass needs only `coordinates`.

    Attributes
    ----------
    is_random : whether the direction is drawn. Its squared length is then 1 only on average.
    resizes_exactly : whether it describes the same problem at any size.
    share : the share of its entries that are not 0.
    """

    is_random: ClassVar[bool] = False
    resizes_exactly: ClassVar[bool] = True
    share: float = 1.0

    @property
    def d(self) -> int | None:
        """The number of columns d if the signal lists its coefficients, or else None."""
        return None

    @property
    def has_limit(self) -> bool:
        """Whether the spread of β's squared length over the eigenvectors converges as d grows."""
        return True

    @abstractmethod
    def coordinates(self, covariance: Covariance, d: int) -> Array | None:
        """Return β/r in the covariance's eigenbasis, of shape (d,), or None if β is random."""

    def block_energy(self, covariance: Blocks) -> tuple[float, ...] | None:
        """Return the share of ‖β‖² along each block of equal eigenvalues of `covariance`.

        Return None if those shares depend on the number of columns d.
        """
        return None

    def repeated(self, times: int) -> "Signal":
        """Return the signal for a problem with `times` times as many rows and columns."""
        return self

    def resized(self, factor: float, d: int) -> "Signal":
        """Return the signal for a problem of `factor` times the size, which has d columns."""
        return self

    def formula_arguments(self) -> dict[str, Any]:
        """Return the values that this signal offers to a user's own formula for a metric, by name.

        Most signals offer none. One whose setting varies with d offers it under the key `signal`.
        """
        return {}

    def at_size(self, d: int) -> "Signal":
        """Return the signal with any share of the columns rounded to whole columns of d."""
        return self

    def draw(self, rng: Generator, covariance: Covariance, d: int, count: int) -> Array:
        """Return directions β/r in the covariance's eigenbasis, as the columns of a matrix.

        A random signal gives `count` draws, and a fixed signal gives one column.
        """
        fixed = self.coordinates(covariance, d)
        return rng.standard_normal((d, count)) / math.sqrt(d) if fixed is None else fixed[:, None]


@dataclass(frozen=True)
class RandomSignal(Signal):
    """Random isotropic coefficients, β ~ N(0, r² I/d)."""

    is_random = True

    def coordinates(self, covariance: Covariance, d: int) -> None:
        return None

    def block_energy(self, covariance: Blocks) -> tuple[float, ...]:
        return covariance.shares


RANDOM_SIGNAL = RandomSignal()


@dataclass(frozen=True)
class SparseSignal(RandomSignal):
    """A sparse random signal, with k = round(`share` · d) nonzero coefficients.

    They lie at random places, and each is N(0, r²/k).
    """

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
    """A signal whose share of r² on eigenvector j is proportional to j^(−`exponent`).

    The eigenvectors are counted from that of the largest eigenvalue.
    """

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
    """A signal with a share `energy[k]` of r² spread evenly over block k of the eigenvalues."""

    energy: tuple[float, ...]

    def coordinates(self, covariance: Covariance, d: int) -> Array:
        blocks = self._matching(covariance)
        sizes = np.array(blocks.sizes(d))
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
    """A signal with r² spread evenly over the eigenvectors of the `count` largest eigenvalues."""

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
    """A signal in the direction of given `coefficients`, one for each column of X."""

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
    """Return the indices that sort the covariance's eigenvalues from the largest down."""
    return np.argsort(-covariance.eigenvalues(d), kind="stable")
