"""Limiting metrics of least squares with a penalty below 0, and the edge where they end.

Write z = 1/c, so that a row's leverage is h = w/(w + z). The fixed point is then symmetric:

    E[w/(w + z)] = γ⟨t/(t + κ)⟩ = T        λ = κ z T

Below 0, the unknown of the side with less mass is negative: κ for a tall bag, and z for a wide one.
As it falls from 0, so does λ, until a member's stability margin is 0. That λ is the edge. Above the
edge every formula of `linear.py` holds.
"""

import math
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import ClassVar

from scipy.optimize import brentq, minimize_scalar

from bagrisk.core.arrays import Array
from bagrisk.core.reasons import Refusal
from bagrisk.ensembles.samplings import Sampling
from bagrisk.limits.allowance import LARGE_ALLOWANCE, NARROW_MARGIN, Allowance
from bagrisk.limits.fixed_point import FixedPoint, Regime, log_root
from bagrisk.limits.limit import Limit
from bagrisk.limits.linear import LinearTheory, limit_at
from bagrisk.limits.linear_model import LinearModelTheory, LinearScenario
from bagrisk.limits.spectrum import spectrum_of
from bagrisk.limits.theory import ANY, SlowlyApproached
from bagrisk.populations.linear_model import LinearModel

# How far a bag's least eigenvalue can stray: on Tracy and Widom's scale, and through its size.
EIGENVALUE_DEVIATIONS, SIZE_DEVIATIONS = 7, 5
NEAR_EDGE = 0.5  # of how far it can stray; nearer, about one bag in ten thousand has no fit


class NegativeRidgeTheory(LinearModelTheory, SlowlyApproached[LinearScenario]):
    """The theory of least squares with a ridge penalty below 0.

    It holds down to the edge, the penalty at which a member's stability margin falls to 0.
    """

    name = "a negative ridge"
    understands: ClassVar = {**LinearTheory.understands, "negative ridge": ANY}
    requires = trigger_settings = ("negative ridge",)

    def limit(self, scenario: LinearScenario) -> Limit:
        branch = _branch_of(scenario)
        limit = limit_at(scenario, branch.spectrum, branch.fixed_point(scenario.learner.ridge))
        return replace(limit, diagnostics={"edge": branch.edge})

    def why_undefined(self, scenario: LinearScenario) -> Refusal | None:
        if scenario.learner.ridge > (edge := _branch_of(scenario).edge):
            return None
        if edge == 0:
            problem = "with this sampling and shape, a member has no fit at any penalty below 0"
            return Refusal("ridge", f"{problem}; give a ridge of 0 or more")
        problem = f"the penalty is at or beyond the edge, {edge:.7g}, where a member has no fit"
        return Refusal("ridge", f"{problem}; give a ridge above that")

    def allowance(self, scenario: LinearScenario, limit: Limit) -> Allowance:
        """Return how far a simulation's mean may lie from the limit, at a negative penalty.

        The allowance is large near the edge, the penalty below which a member has no fit. Where a
        bag can pass the edge, the risk has no finite mean, whatever a sample shows.
        """
        usual, cause = super().allowance(scenario, limit), "too near the edge for this n"
        if self._room(scenario) < NEAR_EDGE:
            return Allowance(max(usual.share, 2 * LARGE_ALLOWANCE), cause, is_near_threshold=True)
        return usual._replace(cause=cause) if limit.stability < NARROW_MARGIN else usual

    def is_large_enough(self, scenario: LinearScenario, tolerance: float) -> bool:
        """Return whether n is so large that nearly every bag has a fit at the negative penalty.

        A bag has none if its Gram matrix has a positive eigenvalue too small to outweigh the
        penalty. The chance of that must be below one in a million.
        """
        return self._room(scenario) >= 1

    def _room(self, scenario: LinearScenario) -> float:
        """Return how safely a negative penalty lies above the lowest at which a fit exists.

        That lowest penalty varies from bag to bag, about a limit. The result is the distance from
        the scenario's penalty to that limit, divided by the furthest that one bag's value strays
        from the limit at this n. A value of 1 or more is safe.
        """
        if self.objections(scenario) or self.why_undefined(scenario):
            return math.inf
        branch, ensemble, n = _branch_of(scenario), scenario.ensemble, scenario.population.n
        less, more = sorted(math.sqrt(n * mass) for mass in (ensemble.theta, branch.spectrum.rank))
        size = math.sqrt(ensemble.size_variance(n, ensemble.theta, 0) / (ensemble.theta * n))
        reach = EIGENVALUE_DEVIATIONS * (1 / less - 1 / more) ** (1 / 3) + SIZE_DEVIATIONS * size
        return (1 - scenario.learner.ridge / branch.edge) * (more - less) / reach

    def peak_bytes(self, scenario: LinearScenario) -> float:
        return LinearTheory().peak_bytes(scenario)


def best_negative_ridge(scenario: LinearScenario, metric: str) -> tuple[float, float] | None:
    """Return the ridge penalty below 0 at which `metric` is least, and the metric's value there.

    The `scenario` must have a ridge of 0. Return None if no negative penalty does better than 0.
    """
    branch = _branch_of(scenario)
    if not branch.edge < 0:
        return None

    def value(share: float) -> float:
        point = branch.fixed_point(share * branch.edge)
        return limit_at(scenario, branch.spectrum, point).metrics.get(metric, math.inf)

    found = minimize_scalar(value, bounds=(1e-6, 1 - 1e-6))
    is_better = found.fun < value(1e-9) * (1 - 1e-4)
    return (float(found.x) * branch.edge, float(found.fun)) if is_better else None


class _Branch:
    """The solutions of the fixed point for penalties λ < 0, as a curve in one parameter s > 0.

    One of the two unknowns is negative, and equals −s: κ for a tall bag, and 1/c for a wide one.
    `lighter` holds the values and masses of that unknown's side of the equation (eigenvalues for
    κ, row weights for 1/c), and `heavier` those of the other side.
    """

    def __init__(self, population: LinearModel, sampling: Sampling) -> None:
        self.spectrum, self.law = spectrum_of(population), sampling.law()
        rows = self.law.values, self.law.probabilities
        columns = self.spectrum.eigenvalues, self.spectrum.counts
        self.regime = Regime.of(self.spectrum.rank, self.law.theta, 0.0)
        self.is_wide = self.regime is Regime.INTERPOLATING
        self.lighter, self.heavier = (rows, columns) if self.is_wide else (columns, rows)

    @cached_property
    def edge(self) -> float:
        """The negative λ at which the stability margin is 0, or 0 if no negative λ has a fit."""
        values = self.lighter[0]
        reaches_zero = self.is_wide and values.min() < 1e-20 * values.max()
        if reaches_zero or self.regime is Regime.AT_THRESHOLD:
            return 0.0
        return self._ridge(self._at_edge)

    def fixed_point(self, ridge: float) -> FixedPoint:
        """Return the effective penalty κ, the leverages and the shrinkage at a negative `ridge`.

        `ridge` must lie above `edge`, the penalty at which the stability margin falls to 0.
        """

        def at(log_share: float) -> float:
            return self._at_edge * math.exp(min(log_share, 0.0))

        s = at(log_root(lambda log_share: ridge - self._ridge(at(log_share))))
        z, kappa = (-s, self._partner(s)) if self.is_wide else (self._partner(s), -s)
        w, t = self.law.values, self.spectrum.eigenvalues
        return FixedPoint(kappa, w / (w + z), z / (w + z), t / (t + kappa), kappa / (t + kappa))

    def _total(self, s: float) -> float:
        """Return the rows' mean leverage E[h], for ridge with a negative penalty.

        The solutions with a negative penalty are indexed by s > 0. The effective penalty κ is −s
        for a tall bag, and the inverse susceptibility 1/c is −s for a wide one. E[h] grows with s.
        """
        return float(self.lighter[1] @ _shares(self.lighter[0], -s))

    def _partner(self, s: float) -> float:
        """Solve E[h] = γ⟨t/(t + κ)⟩ for one of its two unknowns, given that the other equals −s.

        At a negative ridge penalty, one of the effective penalty κ and the inverse susceptibility
        1/c is negative. For a tall bag κ = −s, and 1/c is returned. A wide bag swaps the two.
        """
        (values, masses), total = self.heavier, self._total(s)
        if total >= masses @ _shares(values, 1e-200):
            return 0.0
        return math.exp(log_root(lambda u: float(total - masses @ _shares(values, math.exp(u)))))

    def _ridge(self, s: float) -> float:
        return -s * self._partner(s) * self._total(s)

    @cached_property
    def _at_edge(self) -> float:
        """The size s of the negative unknown at the lowest ridge penalty that still has a fit.

        That unknown is κ = −s for a tall bag, and 1/c = −s for a wide one. At the value returned,
        the stability margin, 1 − E[h²] γ⟨t²/(t + κ)²⟩/E[h]², is 0.
        """

        def margin(s: float) -> float:
            own = self.lighter[1] @ _shares(self.lighter[0], -s) ** 2
            other = self.heavier[1] @ _shares(self.heavier[0], self._partner(s)) ** 2
            return float(1 - own * other / self._total(s) ** 2)

        last = float(self.lighter[0].min()) * (1 - 1e-14)
        return last if margin(last) >= 0 else brentq(margin, 0, last, xtol=1e-300, rtol=1e-14)


def _shares(values: Array, shift: float) -> Array:
    return values / (values + shift)


def _branch_of(scenario: LinearScenario) -> _Branch:
    return _cached_branch(scenario.population, scenario.ensemble.sampling)


_cached_branch = lru_cache(maxsize=8)(_Branch)
