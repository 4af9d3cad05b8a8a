"""The covariance Σ = U diag(t) Uᵀ of a row of X, with eigenvalues t and eigenvectors U."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from bagrisk.core.arrays import Array, Frozen, split_by_shares
from bagrisk.core.errors import SettingError


class Covariance(ABC):
    """The covariance Σ of a row, defined for every dimension d or for one fixed d.

    A subclass needs only `eigenvalues`.

    Attributes
    ----------
    rotation : a seed that fixes uniformly random eigenvectors, or None for no random rotation.
    is_matrix : whether Σ was given in the columns' own coordinates, and not by its eigenvalues.
    shares : if Σ is made of blocks of equal eigenvalues, each block's share of the columns.
    """

    rotation: int | None = None
    is_matrix: bool = False
    shares: tuple[float, ...] = ()

    @property
    def d(self) -> int | None:
        """The number of columns d if this covariance fixes it, or None if it suits any d."""
        return None

    @property
    def has_limit(self) -> bool:
        """Whether the distribution of the covariance's eigenvalues converges as d grows."""
        return True

    @abstractmethod
    def eigenvalues(self, d: int) -> Array:
        """Return the eigenvalues of the covariance in d dimensions, of shape (d,)."""

    @property
    def is_diagonal(self) -> bool:
        return self.rotation is None

    def eigenvectors(self, d: int) -> Array | None:
        """Return the eigenvectors as the columns of a (d, d) matrix, or None if Σ is diagonal."""
        return None if self.rotation is None else _haar(self.rotation, d)

    def mean_eigenvalue(self, d: float) -> float:
        return 1.0

    def repeated(self, times: int) -> "Covariance":
        """Return the covariance for a problem with `times` times as many rows and columns."""
        return self

    def at_size(self, d: int) -> "Covariance":
        """Return the covariance with any shares of the columns rounded to whole columns of d."""
        return self


@dataclass(frozen=True)
class Blocks(Covariance):
    """A covariance in which a share `shares[k]` of the eigenvalues equal `values[k]`."""

    values: tuple[float, ...]
    shares: tuple[float, ...]
    rotation: int | None = None

    def __post_init__(self) -> None:
        if len(self.values) != len(self.shares):
            raise SettingError("covariance", "give one share for each of the eigenvalues")
        if not np.dot(self.values, self.shares) > 0:
            raise SettingError("covariance", "it needs a block with an eigenvalue above 0")

    def mean_eigenvalue(self, d: float) -> float:
        return float(np.dot(self.values, self.shares))

    def sizes(self, d: int) -> tuple[int, ...]:
        return split_by_shares(d, self.shares)

    def eigenvalues(self, d: int) -> Array:
        return np.repeat(self.values, self.sizes(d))

    def at_size(self, d: int) -> Covariance:
        return replace(self, shares=tuple(size / d for size in self.sizes(d)))


IDENTITY = Blocks((1.0,), (1.0,))


@dataclass(frozen=True)
class PowerLaw(Covariance):
    """A covariance whose j-th eigenvalue is j^(−`exponent`); `normalize` scales their mean to 1."""

    exponent: float
    rotation: int | None = None
    normalize: bool = True

    @property
    def has_limit(self) -> bool:
        return self.exponent == 0

    def eigenvalues(self, d: int) -> Array:
        decay = np.arange(1.0, d + 1) ** -self.exponent
        return decay / decay.mean() if self.normalize else decay

    def mean_eigenvalue(self, d: float) -> float:
        return 1.0 if self.normalize else _mean_of_powers(self.exponent, max(round(d), 1))


@dataclass(frozen=True)
class Spiked(Covariance):
    """A covariance whose first eigenvalues are the `spikes`, and whose other eigenvalues are 1.

    If `relative` is set, each spike is multiplied by d.
    """

    spikes: tuple[float, ...]
    relative: bool = False
    rotation: int | None = None

    @property
    def has_limit(self) -> bool:
        return False

    def eigenvalues(self, d: int) -> Array:
        if len(self.spikes) > d:
            raise SettingError("covariance", f"it has more spikes than the d = {d} columns")
        return np.r_[
            np.multiply(self.spikes, d if self.relative else 1), np.ones(d - len(self.spikes))
        ]

    def mean_eigenvalue(self, d: float) -> float:
        d = max(d, len(self.spikes))
        return (sum(self.spikes) * (d if self.relative else 1) + d - len(self.spikes)) / d


@dataclass(frozen=True)
class Autoregressive(Covariance):
    """The AR(1) covariance Σ_jk = ρ^|j − k|, for the `correlation` ρ, diagonalised by formula.

    Its eigenvalues take O(d) operations.

    For ρ ≥ 0 eigenvector j is the wave cos(kω − ψ(ω)), k = 1..d, at the frequency that solves
    (d + 1)ω − 2ψ(ω) = (j − 1)π, where ψ(ω) = atan2(1 − ρ cos ω, ρ sin ω). Its eigenvalue is
    (1 − ρ²)/(1 − 2ρ cos ω + ρ²). A negative ρ flips the sign of every other coordinate.
    """

    correlation: float

    is_matrix = True

    @property
    def is_diagonal(self) -> bool:
        return False

    def eigenvalues(self, d: int) -> Array:
        rho = abs(self.correlation)
        return _ar1_density(rho, _ar1_frequencies(rho, d))

    def eigenvectors(self, d: int) -> Array:
        return _ar1_eigenvectors(self.correlation, d)


@dataclass(frozen=True)
class Explicit(Covariance):
    """A covariance given by its eigenvalues, `spectrum`, and any eigenvectors, `basis`."""

    spectrum: Frozen
    basis: Frozen | None = None
    rotation: int | None = None
    is_matrix: bool = False

    def __post_init__(self) -> None:
        if not self.spectrum.array.max() > 0:
            raise SettingError("covariance", "it needs an eigenvalue above 0")

    @classmethod
    def from_matrix(cls, matrix: Array) -> "Explicit":
        """Diagonalise a symmetric matrix. Eigenvalues within rounding of 0 are 0."""
        asymmetry = np.abs(matrix - matrix.T)
        if asymmetry.max() > 1e-8 * np.abs(matrix).max():
            i, j = np.add(np.unravel_index(asymmetry.argmax(), matrix.shape), 1)
            raise SettingError(
                "covariance", f"the matrix is not symmetric: entries ({i}, {j}), ({j}, {i}) differ"
            )
        if np.count_nonzero(matrix) == np.count_nonzero(matrix.diagonal() > 0):
            return cls(Frozen(matrix.diagonal()), is_matrix=True)
        values, vectors = np.linalg.eigh((matrix + matrix.T) / 2)
        rounding = np.finfo(float).eps * len(matrix) * np.abs(values).max()
        if values[0] < -rounding:
            raise SettingError(
                "covariance",
                f"the matrix has the negative eigenvalue {values[0]:.3g}; if that comes from "
                "rounding, save it with 17 digits or as .npy, or give its eigenvalues",
            )
        values[values <= rounding] = 0
        return cls(Frozen(values[::-1]), Frozen(vectors[:, ::-1]), is_matrix=True)

    @property
    def is_diagonal(self) -> bool:
        return self.basis is None and self.rotation is None

    @property
    def d(self) -> int:
        return len(self.spectrum.array)

    def eigenvalues(self, d: int) -> Array:
        return self.spectrum.array

    def mean_eigenvalue(self, d: float) -> float:
        return float(self.spectrum.array.mean())

    def repeated(self, times: int) -> Covariance:
        """Return the block-diagonal covariance that is made of `times` copies of this one."""
        basis = self.basis and Frozen(np.kron(np.eye(times), self.basis.array))
        return replace(self, spectrum=Frozen(np.tile(self.spectrum.array, times)), basis=basis)

    def eigenvectors(self, d: int) -> Array | None:
        if self.basis is None or self.rotation is not None:
            return super().eigenvectors(d)
        return self.basis.array


@lru_cache(maxsize=64)
def _mean_of_powers(exponent: float, d: int) -> float:
    return float(np.mean(np.arange(1.0, d + 1) ** -exponent))


@lru_cache(maxsize=3)
def _haar(seed: int, d: int) -> Array:
    """Return a uniformly random orthogonal matrix of shape (d, d), which `seed` fixes."""
    basis, triangle = np.linalg.qr(np.random.default_rng([seed, d]).standard_normal((d, d)))
    return basis * np.sign(triangle.diagonal())


def _ar1_density(rho: float, frequency: Array) -> Array:
    return (1 - rho) * (1 + rho) / ((1 - rho) ** 2 + 4 * rho * np.sin(frequency / 2) ** 2)


def _ar1_phase(rho: float, frequency: Array) -> Array:
    return np.arctan2(1 - rho + 2 * rho * np.sin(frequency / 2) ** 2, rho * np.sin(frequency))


@lru_cache(maxsize=4)
def _ar1_frequencies(rho: float, d: int) -> Array:
    """Return the frequencies ω of the d eigenvectors of the covariance Σ_jk = `rho`^|j − k|.

    Each eigenvector is a cosine wave. Frequency j solves (d + 1)ω − 2ψ(ω) = (j − 1)π, where
    ψ(ω) = atan2(1 − ρ cos ω, ρ sin ω). Newton's method starts from the left, and cannot overshoot
    because the equation is concave in ω.
    """
    targets = np.pi * np.arange(d)
    frequency = targets / (d + 1)
    while True:
        excess = (d + 1) * frequency - 2 * _ar1_phase(rho, frequency) - targets
        step = excess / (d + _ar1_density(rho, frequency))
        frequency = frequency - step
        if np.all(-step <= 1e-12 * frequency):
            return frequency


@lru_cache(maxsize=3)
def _ar1_eigenvectors(correlation: float, d: int) -> Array:
    rho = abs(correlation)
    frequency = _ar1_frequencies(rho, d)
    waves = np.cos(np.outer(np.arange(1, d + 1), frequency) - _ar1_phase(rho, frequency))
    if correlation < 0:
        waves[1::2] *= -1
    return waves / np.linalg.norm(waves, axis=0)
