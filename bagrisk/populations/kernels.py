"""Kernels: inner products of the features that a row stands for."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from bagrisk.core.arrays import Array
from bagrisk.core.user_code import UserCode


class Kernel(ABC):
    """A positive semidefinite function of two rows, of which `d` columns are not constant."""

    @abstractmethod
    def __call__(self, left: Array, right: Array, d: int) -> Array:
        """The matrix of shape (rows of left, rows of right)."""


@dataclass(frozen=True)
class Rbf(Kernel):
    """exp(−g‖x − x′‖²/d)."""

    g: float

    def __call__(self, left: Array, right: Array, d: int) -> Array:
        centre = right.mean(axis=0)  # distances are then no small differences of large numbers
        left, right = left - centre, right - centre
        exponents = (2 * left) @ right.T
        exponents -= np.vecdot(left, left)[:, None]
        exponents -= np.vecdot(right, right)
        return np.exp(np.minimum(exponents, 0, out=exponents) * (self.g / d), out=exponents)


@dataclass(frozen=True)
class Laplace(Kernel):
    """exp(−g‖x − x′‖/√d). The root would magnify rounding, so distances are found directly."""

    g: float

    def __call__(self, left: Array, right: Array, d: int) -> Array:
        return np.exp(cdist(left, right) * (-self.g / math.sqrt(d)))


@dataclass(frozen=True)
class PolynomialKernel(Kernel):
    """(1 + xᵀx′/d)ᵏ."""

    k: int

    def __call__(self, left: Array, right: Array, d: int) -> Array:
        return (1 + left @ right.T / d) ** self.k


@dataclass(frozen=True)
class UserKernel(Kernel):
    """A function of two arrays of rows."""

    code: UserCode

    def __call__(self, left: Array, right: Array, d: int) -> Array:
        shape = len(left), len(right)
        result = self.code.run(left.copy(), right.copy())
        return self.code.checked(result, shape, f"a matrix of {shape[0]} by {shape[1]}").copy()

    def check(self, rows: Array) -> None:
        """Refuse a function that is no kernel on these rows."""
        matrix = self(rows, rows, rows.shape[1])
        tolerance = 1e-7 * len(rows) * np.abs(matrix).max()
        if np.abs(matrix - matrix.T).max() > tolerance:
            raise self.code.error("a kernel must be symmetric in its two arguments")
        if (least := np.linalg.eigvalsh(matrix)[0]) < -tolerance or not matrix.any():
            raise self.code.error(
                f"a kernel must be positive, and this has the eigenvalue {least:.3g}"
            )


KERNELS: dict[str, Callable[[Any], Kernel]] = {
    "rbf": Rbf,
    "laplace": Laplace,
    "polynomial": PolynomialKernel,
}
