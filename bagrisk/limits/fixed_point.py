"""The one fixed point behind every limit of the linear model.

A row of weight w has leverage h = wc/(1 + wc), and the fit shrinks the direction with
eigenvalue t by t/(t + κ). The unknowns c and κ solve

    E[h] = γ ⟨t/(t + κ)⟩        λc = κ E[h]

Both are handled as logarithms, so that c = ∞ and κ = 0 are ordinary values.

Many cases can be solved together. Each array then has a last axis with an entry for each case, and
each number is an array.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

import numpy as np
from scipy.optimize import brentq, elementwise
from scipy.special import expit

from bagrisk.core.arrays import Array, Indices
from bagrisk.core.errors import RunError
from bagrisk.ensembles.weight_laws import WeightLaw
from bagrisk.limits.spectrum import Spectrum

# γ and θ this close differ only by rounding, as 0.9 × (1/3) and 0.3 do.
THRESHOLD_TOLERANCE = 1e-14
BRACKET_ENDS = (2.0, 6.0, 18.0, 54.0, 162.0, 400.0, 700.0)  # of a logarithm, either side of 0
FEW_MASSES = 16
OUT_OF_RANGE = "the fixed point lies beyond the range of floating point; rescale the problem"


@dataclass(frozen=True, eq=False)
class FixedPoint:
    """The solution of the linear model's fixed point, as the factors by which a fit shrinks.

    Each fraction is stored beside its complement, since subtracting it from 1 would lose digits.

    Attributes
    ----------
    effective_ridge : the effective penalty κ.
    leverage, residual_factor : h and p = 1 − h, for each positive weight of a row.
    kept, lost : t/(t + κ) and κ/(t + κ), for each eigenvalue t.
    """

    effective_ridge: Any
    leverage: Array
    residual_factor: Array
    kept: Array
    lost: Array


class Regime(Enum):
    """The kind of fit, which decides whether the fixed point's c and κ are 0, finite or infinite.

    Cases that are solved together must share one regime.
    """

    NOTHING_FITTED = auto()
    PENALISED = auto()
    AT_THRESHOLD = auto()
    LEAST_SQUARES = auto()
    INTERPOLATING = auto()

    @classmethod
    def of(cls, rank: float, theta: float, ridge: float) -> "Regime":
        """Return the regime at the penalty `ridge`, for bags of θn rows and `rank` = rank(Σ)/n."""
        if ridge > 0:
            return cls.PENALISED if ridge < math.inf else cls.NOTHING_FITTED
        if math.isclose(rank, theta, rel_tol=THRESHOLD_TOLERANCE):
            return cls.AT_THRESHOLD
        return cls.LEAST_SQUARES if rank < theta else cls.INTERPOLATING


@dataclass(frozen=True, eq=False)
class _Equations:
    """The inputs of the linear model's fixed-point equations for c and κ.

    The row weights, the eigenvalues and the ridge are held as logarithms. `probabilities` and
    `counts` are the masses of the weights and of the eigenvalues.
    """

    log_w: Array
    probabilities: Array
    log_t: Array
    counts: Array
    log_ridge: Any
    sketched: Callable[[float, float], float] | None = None

    def imbalance(self, log_c: Any, log_kappa: Any) -> Any:
        """Return E[h] − γ⟨t/(t + κ)⟩, at the given logs of the susceptibility c and the penalty κ.

        The two terms count a fit's degrees of freedom per row: one as the rows' mean leverage, and
        the other over the eigenvalues t. They are equal when c and κ solve the limit's equations.
        """
        full_rows, rest_rows = filled_mass(self.log_w + log_c, self.probabilities)
        if self.sketched is not None:
            log_kappa = self.sketched(log_kappa, full_rows + rest_rows)
        full_columns, rest_columns = filled_mass(self.log_t - log_kappa, self.counts)
        return (full_rows - full_columns) + (rest_rows - rest_columns)

    def log_kappa_at(self, log_c: Any) -> Any:
        """Return log κ = log(λc/E[h]), the effective penalty that goes with the susceptibility c.

        Scaling by max(c, 1) keeps every term within floating point.
        """
        scale = log_c * (log_c > 0)
        if self.log_w.shape == (1,):  # one weight, as in any subsample, needs no arrays
            over_leverage = math.exp(-self.log_w.item() - scale) + math.exp(log_c - scale)
            return self.log_ridge + scale + math.log(over_leverage / self.probabilities.item())
        scaled_leverage_over_c = 1 / (np.exp(-self.log_w - scale) + np.exp(log_c - scale))
        return self.log_ridge + scale - np.log(total(self.probabilities, scaled_leverage_over_c))

    def root(self, increasing: Callable[["_Equations", Any], Any]) -> Any:
        """Solve one equation in one unknown for each case, and return the solutions u.

        u is the log of an unknown such as the susceptibility c or the effective penalty κ. The
        equation is `increasing(equations, u)` = 0, where `equations` is an object like this one,
        with the cases' row weights, eigenvalues and ridge. The function must increase with u.
        """
        if self.log_w.ndim == 1:
            return log_root(lambda u: increasing(self, u))

        def of_cases(u: Array, cases: Indices) -> Array:
            arrays = self.log_w, self.probabilities, self.log_t, self.counts, self.log_ridge
            own: list[Any] = [each[..., cases] for each in arrays]
            return increasing(_Equations(*own), u)

        return _log_roots(of_cases, len(self.log_ridge))


def solve_fixed_point(
    spectrum: Spectrum,
    law: WeightLaw,
    ridge: Any,
    sketched: Callable[[float, float], float] | None = None,
    regime: Regime | None = None,
) -> FixedPoint:
    """Solve E[h] = γ⟨t/(t + κ)⟩ and λc = κE[h] for the susceptibility c and the penalty κ.

    At the threshold, λ = 0 and γ = θ, the result is the limit from γ > θ.

    Parameters
    ----------
    spectrum : the eigenvalues t of the covariance.
    law : the law of a row's weight w, which gives it the leverage h = wc/(1 + wc).
    ridge : the penalty λ, or an array with one for each case.
    sketched : for sketched columns, a function from log κ and E[h] to the log of the penalty that
        they feel in place of κ. It needs λ > 0, and the caller must then find `kept` and `lost`.
    regime : the cases' common regime, which must be given if several are solved together.
    """
    regime = regime or Regime.of(spectrum.rank, law.theta, ridge)
    log_w, log_t = np.log(law.values), np.log(spectrum.eigenvalues)
    log_ridge = np.log(ridge) if regime is Regime.PENALISED else ridge
    equations = _Equations(log_w, law.probabilities, log_t, spectrum.counts, log_ridge, sketched)
    log_c, log_kappa = math.inf, -math.inf
    if regime is Regime.NOTHING_FITTED:
        log_c, log_kappa = -math.inf, math.inf
    elif regime is Regime.PENALISED:
        log_c = equations.root(lambda each, u: each.imbalance(u, each.log_kappa_at(u)))
        log_kappa = equations.log_kappa_at(log_c)
    elif regime is Regime.LEAST_SQUARES:
        log_c = equations.root(lambda each, u: each.imbalance(u, -math.inf))
    elif regime is Regime.INTERPOLATING:
        log_kappa = equations.root(lambda each, u: each.imbalance(math.inf, u))
    rows, columns = log_w + log_c, log_t - log_kappa
    kappa = np.exp(log_kappa) if np.ndim(log_kappa) else math.exp(log_kappa)
    return FixedPoint(kappa, expit(rows), expit(-rows), expit(columns), expit(-columns))


def total(masses: Array, values: Array) -> Any:
    """Return the sum of `values` weighted by `masses`, over the eigenvalues or the row weights.

    The result is a number, or an array with one for each case if many are solved together.
    """
    return float(masses @ values) if masses.ndim == 1 else np.einsum("ij,ij->j", masses, values)


def filled_mass(log_odds: Array, masses: Array) -> tuple[Any, Any]:
    """Return the sum Σ mass · z/(1 + z), for z = exp(`log_odds`), split so as to keep its digits.

    Both sides of the equation E[h] = γ⟨t/(t + κ)⟩ are such sums, over the row weights or over the
    eigenvalues, whose shares are `masses`. The first result is the total mass with z > 1, and the
    second is the rest of the sum. Near a threshold the first parts of the two sides cancel
    exactly, and the second parts, which fix the root, keep all their digits.
    """
    if masses.ndim == 1 and len(masses) <= FEW_MASSES:
        return _filled_few(log_odds.tolist(), masses.tolist())
    full = log_odds > 0
    odds = np.exp(-np.abs(log_odds))
    part = odds / (1 + odds)
    return np.add.reduce(masses * full), total(masses, np.where(full, -part, part))


def _filled_few(log_odds: list[float], masses: list[float]) -> tuple[float, float]:
    """Return `filled_mass` of a few numbers, on which NumPy's calls would take most of the time."""
    full = rest = 0.0
    for log, mass in zip(log_odds, masses, strict=True):
        odds = math.exp(-abs(log))
        if log > 0:
            full, rest = full + mass, rest - mass * odds / (1 + odds)
        else:
            rest += mass * odds / (1 + odds)
    return full, rest


def log_root(increasing: Callable[[float], float]) -> float:
    """Return the zero of an increasing function whose argument is a logarithm.

    A bracket is widened from 0, and Brent's method then refines it. A zero beyond ±700 is a
    `RunError`.
    """
    direction = 1.0 if increasing(0.0) < 0 else -1.0
    near = 0.0
    for far in (direction * end for end in BRACKET_ENDS):
        if direction * increasing(far) >= 0:
            return brentq(increasing, near, far, xtol=1e-15, rtol=1e-15, maxiter=500)
        near = far
    raise RunError(OUT_OF_RANGE)


def _log_roots(increasing: Callable[[Array, Indices], Array], count: int) -> Array:
    """Return the zeros of `count` increasing functions of a logarithm, found all at once.

    `increasing` takes an array of logarithms, and the indices of the cases that they belong to.
    """
    cases = waiting = np.arange(count)
    near, far = np.zeros(count), np.zeros(count)
    directions = np.where(increasing(near, cases) < 0, 1.0, -1.0)
    for end in BRACKET_ENDS:
        near[waiting], far[waiting] = far[waiting], directions[waiting] * end
        waiting = waiting[directions[waiting] * increasing(far[waiting], waiting) < 0]
    tolerances = {"xatol": 1e-15, "xrtol": 1e-15, "fatol": 0.0}
    bracket = np.minimum(near, far), np.maximum(near, far)
    found = elementwise.find_root(increasing, bracket, args=(cases,), tolerances=tolerances)
    if not found.success.all():
        raise RunError(OUT_OF_RANGE)
    return found.x
