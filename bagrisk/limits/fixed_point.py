"""The one fixed point behind every limit of the linear model.

A row of weight w has leverage h = wc/(1 + wc), and the fit shrinks the direction with
eigenvalue t by t/(t + κ). The unknowns c and κ solve

    E[h] = γ ⟨t/(t + κ)⟩        λc = κ E[h]

Both are handled as logarithms, so that c = ∞ and κ = 0 are ordinary values.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

from bagrisk.core.arrays import Array
from bagrisk.core.errors import RunError
from bagrisk.ensembles.weight_laws import WeightLaw
from bagrisk.limits.spectrum import Spectrum

# γ and θ this close differ only by rounding, as 0.9 × (1/3) and 0.3 do.
THRESHOLD_TOLERANCE = 1e-14


@dataclass(frozen=True, eq=False)
class FixedPoint:
    """The solution, with each fraction beside its complement: 1 − h would cancel."""

    effective_ridge: float  # κ
    leverage: Array  # h, for each positive weight
    residual_factor: Array  # p = 1 − h
    kept: Array  # t/(t + κ), for each eigenvalue
    lost: Array  # κ/(t + κ)


def solve_fixed_point(
    spectrum: Spectrum,
    law: WeightLaw,
    ridge: float,
    sketched: Callable[[float, float], float] | None = None,
) -> FixedPoint:
    """Solve for c and κ. The threshold λ = 0, γ = θ is the limit from γ > θ.

    Where the columns are `sketched`, that gives the log of the penalty which they feel in place of
    κ, from log κ and E[h]. It needs λ > 0, and leaves `kept` and `lost` to the caller.
    """
    log_w, log_t = np.log(law.values), np.log(spectrum.eigenvalues)

    def imbalance(log_c: float, log_kappa: float) -> float:
        full_rows, rest_rows = filled_mass(log_w + log_c, law.probabilities)
        if sketched is not None:
            log_kappa = sketched(log_kappa, full_rows + rest_rows)
        full_columns, rest_columns = filled_mass(log_t - log_kappa, spectrum.counts)
        return (full_rows - full_columns) + (rest_rows - rest_columns)

    def log_kappa_at(log_c: float) -> float:
        if log_c < 0:  # h underflows long before h/c does
            leverage_over_c = law.probabilities @ (law.values * expit(-log_w - log_c))
            return math.log(ridge) - math.log(leverage_over_c)
        return math.log(ridge) + log_c - math.log(law.probabilities @ expit(log_w + log_c))

    if ridge == math.inf:
        log_c, log_kappa = -math.inf, math.inf
    elif ridge > 0:
        log_c = log_root(lambda u: imbalance(u, log_kappa_at(u)))
        log_kappa = log_kappa_at(log_c)
    elif math.isclose(spectrum.rank, law.theta, rel_tol=THRESHOLD_TOLERANCE):
        log_c, log_kappa = math.inf, -math.inf
    elif spectrum.rank < law.theta:
        log_c, log_kappa = log_root(lambda u: imbalance(u, -math.inf)), -math.inf
    else:
        log_c, log_kappa = math.inf, log_root(lambda u: imbalance(math.inf, u))
    rows, columns = log_w + log_c, log_t - log_kappa
    return FixedPoint(
        math.exp(log_kappa), expit(rows), expit(-rows), expit(columns), expit(-columns)
    )


def filled_mass(log_odds: Array, masses: Array) -> tuple[float, float]:
    """Σ mass · z/(1 + z) for z = exp(log_odds), as the mass with z > 1 and a remainder.

    Near a threshold the first parts of the two sides cancel exactly, and the remainders, which
    fix the root, keep all their digits.
    """
    full = log_odds > 0
    part = expit(-np.abs(log_odds))
    return float(masses[full].sum()), float(masses @ np.where(full, -part, part))


def log_root(increasing: Callable[[float], float]) -> float:
    """The zero of an increasing function of a logarithm: widen a bracket, then Brent's method."""
    direction = 1.0 if increasing(0.0) < 0 else -1.0
    near = 0.0
    for far in direction * np.array([2.0, 6, 18, 54, 162, 400, 700]):
        if direction * increasing(far) >= 0:
            return brentq(increasing, near, far, xtol=1e-15, rtol=1e-15, maxiter=500)
        near = far
    raise RunError("the fixed point lies beyond the range of floating point; rescale the problem")
