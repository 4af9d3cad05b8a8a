"""Activations f, and how each splits on a Gaussian input into a linear part and a remainder.

For z standard normal and an input of deviation τ,

    a = E[z f(τz)]/τ        b² = Var f(τz) − a²τ²
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from numpy.polynomial import hermite_e

from bagrisk.core.arrays import Array
from bagrisk.core.errors import SettingError
from bagrisk.core.user_code import UserCode

# The nodes for a user's activation. A kink or a jump at 0 falls between two of them.
MIDPOINTS = (np.arange(-20_000, 20_000) + 0.5) / 2000
LARGEST_CONSTANT = 1e9  # of a polynomial, as a multiple of its other coefficients


class Activation(ABC):
    """An activation function f, which is applied to an array entry by entry."""

    @abstractmethod
    def __call__(self, inputs: Array) -> Array: ...

    @abstractmethod
    def split(self, deviations: Array) -> tuple[Array, Array]:
        """Return the slope a of the activation f's linear part, and its remainder's variance b².

        Each entry τ > 0 of the vector `deviations` is the standard deviation of a normal input.
        For z standard normal, a = E[z f(τz)]/τ and b² = Var f(τz) − a²τ².
        """

    def split_table(self, deviations: Array) -> tuple[Array, Array]:
        """Split the activation f, at a normal input x, into a linear part a·x and a remainder.

        Return the slope a and the remainder's variance b², for each standard deviation τ of x in
        `deviations`, an array of any shape. Both are 0 at τ = 0, where a neuron is constant.
        """
        slopes, chaos = np.zeros((2, *deviations.shape))
        slopes[deviations > 0], chaos[deviations > 0] = self.split(deviations[deviations > 0])
        return slopes, chaos

    @property
    def degree(self) -> float:
        """The degree of the activation if it is a polynomial, and otherwise infinity."""
        return math.inf


@dataclass(frozen=True)
class Polynomial(Activation):
    """The polynomial activation f(x) = Σ_k `coefficients[k]` xᵏ.

    In the basis of Hermite polynomials, the term of degree 1 gives the slope of f's linear part,
    and the higher terms give the variance of the remainder.
    """

    coefficients: tuple[float, ...]

    def __post_init__(self) -> None:
        if not any(self.coefficients[1:]):
            raise SettingError("activation", "the polynomial is constant; give a term in x")
        if abs(self.coefficients[0]) > LARGEST_CONSTANT * max(map(abs, self.coefficients[1:])):
            problem = "the constant is so large that rounding would hide the other terms"
            raise SettingError("activation", f"{problem}; make it smaller")

    @property
    def degree(self) -> float:
        return int(np.flatnonzero(self.coefficients)[-1])

    def __call__(self, inputs: Array) -> Array:
        """Evaluate the polynomial by Horner's rule, in place, to spare `polyval`'s copies."""
        values = np.full(np.shape(inputs), float(self.coefficients[-1]))
        for coefficient in self.coefficients[-2::-1]:
            values *= inputs
            if coefficient:
                values += coefficient
        return values

    def split(self, deviations: Array) -> tuple[Array, Array]:
        size = len(self.coefficients)
        to_hermite = np.zeros((size, size))
        for power, monomial in enumerate(np.eye(size)):
            to_hermite[power, : power + 1] = hermite_e.poly2herme(monomial)
        terms = (self.coefficients * deviations[:, None] ** np.arange(size)) @ to_hermite
        factorials = np.cumprod(np.arange(2.0, size))
        return terms[:, 1] / deviations, terms[:, 2:] ** 2 @ factorials


@dataclass(frozen=True)
class Relu(Activation):
    """The rectified linear activation, f(x) = max(x, 0)."""

    def __call__(self, inputs: Array) -> Array:
        return np.maximum(inputs, 0.0)

    def split(self, deviations: Array) -> tuple[Array, Array]:
        return np.full(len(deviations), 0.5), deviations**2 * (0.25 - 0.5 / math.pi)


@dataclass(frozen=True)
class Sign(Activation):
    """The sign activation, f(x) = sign x."""

    def __call__(self, inputs: Array) -> Array:
        return np.sign(inputs)

    def split(self, deviations: Array) -> tuple[Array, Array]:
        return math.sqrt(2 / math.pi) / deviations, np.full(len(deviations), 1 - 2 / math.pi)


@dataclass(frozen=True)
class Tanh(Activation):
    """The activation f(x) = tanh x.

    Its means over a standard normal z are integrated on a grid in log z, which resolves the bend
    of tanh at every scale of the input.
    """

    def __call__(self, inputs: Array) -> Array:
        return np.tanh(inputs)

    def split(self, deviations: Array) -> tuple[Array, Array]:
        z = np.exp(np.arange(-40, 2.5, 0.125))
        masses = z * np.exp(-(z**2) / 2)
        masses /= masses.sum()
        values = np.tanh(np.outer(deviations, z))
        linear = values @ (masses * z)
        return linear / deviations, (values - np.outer(linear, z)) ** 2 @ masses


ACTIVATIONS: dict[str, Activation] = {
    "tanh": Tanh(),
    "cube": Polynomial((0.0, 0.0, 0.0, 1.0)),
    "relu": Relu(),
    "sign": Sign(),
    "identity": Polynomial((0.0, 1.0)),
}


@dataclass(frozen=True)
class UserActivation(Activation):
    """An activation that the user gives as a function of an array.

    Its linear part and its remainder are found by numerical integration on a fine grid.
    """

    code: UserCode

    def __call__(self, inputs: Array) -> Array:
        outputs = self.code.run(inputs)
        return self.code.checked(outputs, inputs.shape, "an array shaped like its input")

    def split(self, deviations: Array) -> tuple[Array, Array]:
        masses = np.exp(-(MIDPOINTS**2) / 2)
        masses /= masses.sum()
        slopes, chaos = np.zeros((2, len(deviations)))
        for index, deviation in enumerate(deviations):
            values = self(deviation * MIDPOINTS)
            if np.ptp(values) == 0:
                raise self.code.error("it is constant on its inputs")
            values = values - masses @ values
            linear = masses @ (MIDPOINTS * values)
            remainder = masses @ (values - linear * MIDPOINTS) ** 2
            slopes[index] = linear / deviation
            chaos[index] = remainder if remainder > 1e-20 * linear**2 else 0.0
        return slopes, chaos
