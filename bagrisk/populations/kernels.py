"""Kernels for kernel ridge: functions of two rows that are inner products of their features."""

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
    """A kernel, which is a positive semidefinite function of two rows."""

    @abstractmethod
    def __call__(self, left: Array, right: Array, d: int) -> Array:
        """Return the kernel of each row of `left` with each row of `right`, as a matrix.

        `d` is the number of columns that are not constant, which scales distances and products.
        """


@dataclass(frozen=True)
class Rbf(Kernel):
    """The Gaussian (radial basis function) kernel exp(−g‖x − x′‖²/d), of two rows x and x′."""

    g: float

    def __call__(self, left: Array, right: Array, d: int) -> Array:
        centre = right.mean(axis=0)  # distances are then no small differences of large numbers
        left, right = left - centre, right - centre
        scale = self.g / d
        exponents = (2 * scale * left) @ right.T
        exponents -= scale * np.vecdot(left, left)[:, None]
        exponents -= scale * np.vecdot(right, right)
        return np.exp(np.minimum(exponents, 0, out=exponents), out=exponents)


@dataclass(frozen=True)
class Laplace(Kernel):
    """The Laplace kernel exp(−g‖x − x′‖/√d), of two rows x and x′.

    Distances are found directly, not from inner products: the square root would magnify rounding.
    """

    g: float

    def __call__(self, left: Array, right: Array, d: int) -> Array:
        return np.exp(cdist(left, right) * (-self.g / math.sqrt(d)))


@dataclass(frozen=True)
class PolynomialKernel(Kernel):
    """The polynomial kernel (1 + xᵀx′/d)ᵏ, of two rows x and x′."""

    k: int

    def __call__(self, left: Array, right: Array, d: int) -> Array:
        return (1 + left @ right.T / d) ** self.k


@dataclass(frozen=True)
class UserKernel(Kernel):
    """A kernel that the user gives as a function of two arrays of rows."""

    code: UserCode

    def __call__(self, left: Array, right: Array, d: int) -> Array:
        shape = len(left), len(right)
        result = self.code.run(left.copy(), right.copy())
        return self.code.checked(result, shape, f"a matrix of {shape[0]} by {shape[1]}").copy()

    def check(self, rows: Array) -> None:
        """Raise an error unless the kernel on `rows` is symmetric, semidefinite and not all 0."""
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
