"""The solvers for a convex loss: one member's fixed point, and the distance between two members.

Each joins the rows' equations, in `rows.py` or `labels.py`, to the columns' in `columns.py`.
"""

from collections.abc import Callable
from functools import cache

import numpy as np
from scipy.optimize import brentq

from bagrisk.core.arrays import Array
from bagrisk.core.errors import RunError
from bagrisk.limits.linear_model import LinearScenario
from bagrisk.limits.losses.columns import ColumnEquations, GradientMoments, Overlaps
from bagrisk.limits.losses.rows import ResidualEquations, RowEquations

MOST_STEPS = 300
LONGEST_STEP = 2.0  # in a logarithm
DIFFERENCE_STEP = 1e-6  # for derivatives
CONVERGED = 1e-9
LEAST_CURVATURE = 1e-12  # with labels, every residual can lie beyond Huber's corner


def solve_member(scenario: LinearScenario, rows: RowEquations) -> tuple[ColumnEquations, float]:
    """Return the limiting law of one member's coefficients, and the member's stability margin.

    That law decides the moments of a row's negative gradient g, by the equations `rows`, and those
    moments in turn decide the law. So both are solved together. The moments are Q = E[g²], and −A
    and M, g's mean derivatives in the row's left-out score and in its true score.

    The unknowns are the logarithms of Q/M², M and A/M. The last is 0 for a linear response. The
    margin is 1 − x, where x is the derivative of the first unknown's next iterate in that unknown.
    """
    count = 2 if isinstance(rows, ResidualEquations) else 3

    def columns_at(logs: Array) -> ColumnEquations:
        noise, alignment, ratio = np.exp(np.r_[logs, 0][:3])
        return ColumnEquations(
            scenario, GradientMoments(ratio * alignment, alignment, noise * alignment**2)
        )

    def logs_of(moments: GradientMoments) -> Array:
        curvature, alignment, power = moments
        ratio = curvature / alignment + LEAST_CURVATURE
        return np.log([power / alignment**2, alignment, ratio])[:count]

    def mismatch(logs: Array) -> Array:
        member = columns_at(logs).overlaps()
        return logs_of(rows.moments(member)) - logs if np.isfinite(member).all() else logs * np.nan

    # It starts from a fit that is noise alone, of the size of a response.
    size = rows.signal_power + scenario.population.sigma**2 if count == 2 else 1.0
    first = Overlaps(0.0, 0.0, size, rows.signal_power + size)
    with np.errstate(all="ignore"):  # a step that leaves floating point is taken again, shorter
        logs, slopes = _pseudo_transient_root(mismatch, logs_of(rows.moments(first)))
    return columns_at(logs), min(max(-float(slopes[0, 0]), 0.0), 1.0)


def _pseudo_transient_root(mismatch: Callable[[Array], Array], point: Array) -> tuple[Array, Array]:
    """Return the zero of `mismatch` F, and F's Jacobian J, by pseudo-transient continuation.

    Plain iteration follows the flow x′ = F(x), which is stable but can be very slow. An implicit
    step (1/Δt − J)⁻¹F follows it too, and becomes Newton's as the time step Δt grows. That grows
    while J predicts the next mismatch well.
    """
    identity, time_step, miss = np.eye(len(point)), 2.0, mismatch(point)
    for _ in range(MOST_STEPS):
        slopes = (
            np.column_stack([mismatch(point + DIFFERENCE_STEP * unit) - miss for unit in identity])
            / DIFFERENCE_STEP
        )
        if not np.isfinite(slopes).all():
            break
        newton = np.linalg.lstsq(slopes, -miss, rcond=0.0)[0]
        if max(np.abs(newton).max(), np.abs(miss).max()) <= CONVERGED:
            return point + newton, slopes
        while time_step > 1e-9:
            step = np.linalg.solve(identity / time_step - slopes, miss)
            if np.abs(step).max() <= LONGEST_STEP:
                new_miss = mismatch(point + step)
                model_error = np.abs(new_miss - miss - slopes @ step).max() / np.abs(miss).max()
                if model_error < 0.7:
                    break
            time_step /= 3
        else:
            break
        point, miss = point + step, new_miss
        time_step = min(time_step * (10 if model_error < 0.2 else 2), 1e14)
    raise RunError(
        "the theory's equations did not converge; they are ill-conditioned at the threshold with "
        "a tiny penalty, so move gamma or theta, or raise the penalty"
    )


def solve_pair(columns: ColumnEquations, rows: RowEquations) -> Array:
    """Return how far apart two members' coefficients lie in the limit, as ΔᵀΣΔ/2 and ΔᵀΔ/2.

    Δ is the difference of their coefficients. `columns` is the solved law of one member's
    coefficients, and `rows` gives the moments of the rows' gradients. ΔᵀΣΔ/2 is the variance of a
    member's score less the covariance of two members' scores. It is the root of one equation,
    between 0 and its value for members that share no noise.
    """
    member, power = columns.overlaps(), columns.moments.power

    @cache  # Brent's method asks for both ends again, and the root is its last guess
    def spreads(guess: float) -> Array:
        return columns.spreads(power - rows.shared_square(member, guess))

    # Members that share none of their noise are the furthest apart.
    widest = float(columns.spreads(power)[0])
    if widest <= 1e-20 * member.risk or spreads(0.0)[0] <= 1e-12 * widest:
        return np.zeros(2)
    if spreads(widest)[0] >= widest:
        return spreads(widest)
    root = brentq(lambda guess: spreads(guess)[0] - guess, 0, widest, xtol=1e-12 * widest)
    return spreads(root)
