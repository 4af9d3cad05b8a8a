"""The direction of the true coefficients β. Its length r belongs to the scenario."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from bagrisk.errors import SettingError
from bagrisk.model.arrays import Array, Frozen
from bagrisk.model.covariances import Blocks, Covariance


class Signal(ABC):
    """A unit vector, fixed or drawn afresh for every replicate."""

    @abstractmethod
    def coordinates(self, covariance: Covariance, d: int) -> Array | None:
        """Uᵀβ/r, of shape (d,), or None if it is random."""

    def block_energy(self, covariance: Blocks) -> tuple[float, ...] | None:
        """The share of r² in each block, or None if that depends on d."""
        return None

    def repeated(self, times: int) -> "Signal":
        """The signal for a problem of that many times the size."""
        return self


@dataclass(frozen=True)
class RandomSignal(Signal):
    """β ~ N(0, r² I/d)."""

    def coordinates(self, covariance: Covariance, d: int) -> None:
        return None

    def block_energy(self, covariance: Blocks) -> tuple[float, ...]:
        return covariance.shares


RANDOM_SIGNAL = RandomSignal()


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

    def repeated(self, times: int) -> Signal:
        return TopSignal(times * self.count)

    def coordinates(self, covariance: Covariance, d: int) -> Array:
        if self.count > d:
            raise SettingError("signal", f"top: {self.count} is more than the d = {d} columns")
        leading = np.argsort(-covariance.eigenvalues(d), kind="stable")[: self.count]
        coordinates = np.zeros(d)
        coordinates[leading] = self.count**-0.5
        return coordinates


@dataclass(frozen=True)
class GivenSignal(Signal):
    """The direction of given coefficients, which are in the coordinates of x."""

    coefficients: Frozen

    def repeated(self, times: int) -> Signal:
        return GivenSignal(Frozen(np.tile(self.coefficients.array, times) / times**0.5))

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
