"""The quantities in Wu and Sun's theorems, each solved as it is printed."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.integrate import quad
from scipy.optimize import brentq


def weight_mean(sampling, theta, function):
    """∫ function(w) μ_w(dw)."""
    if sampling == "bernoulli":
        return (1 - theta) * function(0) + theta * function(1)
    if sampling == "multinomial":
        rate = -math.log(1 - theta)
        return sum(function(k) * math.exp(-rate) * rate**k / math.factorial(k) for k in range(60))
    return quad(lambda w: function(w) * math.exp(-w), 0, math.inf, epsabs=1e-13, epsrel=1e-13)[0]


def f(gamma, sampling, theta):
    """Theorem 3.2's f(γ), with c₀ from (3.1)."""

    def equation(x):
        return weight_mean(sampling, theta, lambda w: 1 / (1 + x * w)) - (1 - gamma)

    c0 = brentq(equation, 1e-6, 1e3, xtol=1e-15)
    return weight_mean(sampling, theta, lambda w: 1 / (1 + c0 * w) ** 2)


def v_and_slope(aspect, t):
    """v(0) and v′(0) for v(z) = (−z + aspect ∫ t/(1 + v(z)t) dH)⁻¹."""
    v = brentq(lambda v: 1 / v - aspect * np.mean(t / (1 + v * t)), 1e-9, 1e9, xtol=1e-15)
    return v, 1 / (1 / v**2 - aspect * np.mean(t**2 / (1 + v * t) ** 2))


@dataclass
class SelfConsistent:
    """The solutions of (4.1) and (4.2) at z = 0."""

    gamma: float
    theta: float
    t: np.ndarray

    def __post_init__(self):
        self.v, self.v_slope = v_and_slope(self.gamma / self.theta, self.t)
        self.k = (1 - self.theta) * self.v
        self.shrunken = self.t / (1 + self.k * self.t)
        self.w, self.w_slope = v_and_slope(self.gamma / self.theta**2, self.shrunken)  # ṽ

    def bias_of_theorem_4_3(self, r):
        scale = r**2 / (self.gamma * self.v)
        return scale * self.theta - scale * (1 - self.theta) * (self.w_slope / self.w**2 - 1)

    def bias_of_theorem_5_1(self, r, energy):
        masses = r**2 * np.array(energy) / (1 + self.k * self.t)  # r̃² dG
        integral = masses @ (self.shrunken / (1 + self.w * self.shrunken) ** 2)
        return self.w_slope / self.w**2 * integral
