"""The moments of a row's gradient under a convex loss, for labels y = ±1 with P(y = 1) = σ(u*).

They are one half of a fixed point; `columns.py` has the other. Here σ is the logistic function, u*
a row's true score, and u its left-out score, which has the normal density φ_q of variance q. Every
loss here sees only the margin x = yu, whose density is 2 φ_q(x) E[σ(u*) | u = x]. So each mean
over a row is an integral over x alone.
"""

import math
from dataclasses import dataclass

import numpy as np
import scipy  # its slower parts load on first use
from scipy.optimize import minimize_scalar
from scipy.special import expit, ndtr

from bagrisk.core.arrays import Array
from bagrisk.core.errors import RunError
from bagrisk.limits.losses.columns import GradientMoments, Overlaps
from bagrisk.limits.losses.normal import REACH, TINY, density, panels, smoothed_sigmoid
from bagrisk.limits.losses.rows import RowEquations
from bagrisk.limits.losses.scores import NormalScores


@dataclass(frozen=True, eq=False)
class MarginRule:
    """A quadrature rule for means over a row's margin x = yu, its label times its score.

    Attributes
    ----------
    nodes : the margins at which a function f is evaluated.
    masses : the weights for which E[f(x)] is `masses @ f(nodes)`.
    tilts : the weights that give the mean derivative of y f(x) in the true score, which acts
        through the law of the label y.
    """

    nodes: Array
    masses: Array
    tilts: Array


def margin_rule(scores: NormalScores, kinks: Array) -> MarginRule:
    """Return a quadrature rule over the margin yu, for a label y and a normal score u.

    It is accurate for functions that bend within a few units of 0, or at the `kinks`.
    """
    deviation = math.sqrt(scores.score_power) + TINY
    along, across = scores.split()
    end = REACH * deviation
    # The label's chance turns over at x = 0, within this width.
    finest = min(deviation * min(max(across, 1.0) / (abs(along) + TINY), 1.0), 2.0)
    near = finest * 1.7 ** np.arange(math.log(1.7 * deviation / finest, 1.7))
    breaks = np.r_[0, near, deviation * np.r_[2.5:REACH:1.5], end]
    nodes, weights = panels(np.clip(np.r_[breaks, -breaks, kinks], -end, end))
    chances, slopes = smoothed_sigmoid(along * nodes / deviation, across)
    normal = 2 * weights * density(nodes / deviation) / deviation
    return MarginRule(nodes, normal * chances, normal * slopes)


def separable_ratio(signal_power: float, column_share: float) -> float:
    """Return the number of columns per row above which logistic labels are linearly separable.

    This is Candès and Sur's phase transition, min over s of E[(z − sx)₊²]. Here z is standard
    normal, and x is the label times the true score on the columns taken, with that score scaled to
    variance 1. `signal_power` is βᵀΣβ.
    """
    rule = margin_rule(
        NormalScores(signal_power, math.sqrt(column_share * signal_power), 1.0), np.r_[0]
    )

    def excess(slope: float) -> float:
        gaps = -slope * rule.nodes
        return rule.masses @ ((gaps**2 + 1) * ndtr(gaps) + gaps * density(gaps))

    return float(minimize_scalar(excess, bracket=(0, 1)).fun)


class LabelEquations(RowEquations):
    """The limiting moments of a row's gradient under a convex loss, where y is a label ±1.

    They follow from the law of a member's coefficients, and in turn decide that law.
    """

    def moments(self, member: Overlaps) -> GradientMoments:
        rule = self._rule(member, 0.0)
        gradient, curvature = self._gradient(member, rule.nodes)
        return GradientMoments(
            curvature=float(rule.masses @ curvature @ self.chances),
            alignment=float(rule.tilts @ gradient @ self.chances),
            power=float(rule.masses @ gradient**2 @ self.chances),
        )

    def shared_square(self, member: Overlaps, spread: float) -> float:
        rule, own = self._rule(member, spread), math.sqrt(spread)
        if not self.loss.needs_labels:
            return float(rule.masses @ self._mean_huber_gradient(member, 1 - rule.nodes, own) ** 2)
        # ḡ is straight far from 0, so a spline on a widening grid follows it.
        end = math.asinh((rule.nodes[-1] + REACH * own) / 4) + 0.1
        grid = 4 * np.sinh(np.linspace(-end, end, 2 * math.ceil(end / 0.01)))
        mean_gradient = scipy.interpolate.CubicSpline(
            grid, self._gradient(member, grid)[0] @ self.chances
        )
        step = min(max(1 / (own + TINY), 0.03), 0.5)
        z = step * np.arange(-round(7.5 / step), round(7.5 / step) + 1)
        smoothed = mean_gradient(rule.nodes[:, None] + own * z) @ (step * density(z))
        return float(rule.masses @ smoothed**2)

    def _rule(self, member: Overlaps, spread: float) -> MarginRule:
        """Return quadrature nodes and weights for a row's margin, its label times its score.

        The rule covers only the part of the score that two members have in common. `spread` is the
        variance of the part that each has alone, so at 0 the rule covers one member's whole score.
        """
        scores = NormalScores(
            self.signal_power, member.with_signal, max(member.with_itself - spread, 0)
        )
        if self.loss.needs_labels:  # the gradient levels off at w, below x = −cw
            likeliest = member.susceptibility * self.weights[self.chances.argmax()]
            return margin_rule(scores, np.r_[-9, -3, 0, 3, 9] - likeliest)
        if spread:
            corners = self._kinks(member, math.sqrt(spread))
        else:  # the curvature jumps at every corner
            corners = self._slopes_and_corners(member)[1]
        return margin_rule(scores, np.r_[1 - corners, 1 + corners])

    def _gradient(self, member: Overlaps, margins: Array) -> tuple[Array, Array]:
        """Return the loss's negative gradient g at a row's fit, and the derivative −∂g/∂x.

        x is the row's label times the score from a fit without that row. Both results have a row
        for each x in `margins`, and a column for each weight that a row can take.
        """
        if self.loss.needs_labels:
            reach = member.susceptibility * self.weights
            chance = chance_of_error(margins[:, None], reach)
            variance = chance * (1 - chance)
            return self.weights * chance, self.weights * variance / (1 + reach * variance)
        slopes, corners = self._slopes_and_corners(member)
        residuals = 1 - margins[:, None]
        return slopes * np.clip(residuals, -corners, corners), slopes * (abs(residuals) < corners)


def chance_of_error(margins: Array, reach: Array) -> Array:
    """Return the chance σ(−z) that a logistic fit gives to a training row's wrong label.

    σ is the logistic function. The fitted margin z solves z = x + cw σ(−z), for the left-out
    `margins` x, and the `reach` cw, which is the susceptibility times the row's weight.

    The equation is the same in −z for −x − cw. So only z ≥ 0 is needed, where it is concave, and
    Newton's method cannot fail.
    """
    is_mirrored = margins < -reach / 2
    start = np.where(is_mirrored, -margins - reach, margins)
    fitted = np.maximum(np.maximum(start, np.log((reach + TINY) / (np.abs(start) + 20)) - 1), 0.0)
    for _ in range(100):
        odds = np.exp(-fitted)  # several times as fast as `expit`, and safe where z ≥ 0
        chance = odds / (1 + odds)
        step = (start + reach * chance - fitted) / (1 + reach * chance * (1 - chance))
        fitted += step
        if (np.abs(step) <= 1e-7 * (1 + fitted)).all():  # the error is now its square
            return expit(np.where(is_mirrored, fitted, -fitted))
    raise RunError("the logistic loss's proximal step did not converge")
