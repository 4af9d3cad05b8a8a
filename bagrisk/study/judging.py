"""Whether a simulation agrees with its limit.

The tolerance has a part for Monte Carlo error, and a part for the terms of order 1/n:

    tolerance = z · (standard error) + allowance · scale + drift + floor

The scale is the metric's own limit. `allowance.py` and `limits/drift.py` give the two terms, and
the floor is for rounding. A tolerance above a quarter of the scale could hide too much to agree.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from bagrisk.limits.feature_gap import effective_coordinates
from bagrisk.model.arrays import Array
from bagrisk.study.allowance import LARGEST_ALLOWANCE, allowance_of, cause_of_allowance
from bagrisk.study.case import Case
from bagrisk.study.estimates import ROUNDING, estimate_of

AGREE, DISAGREE, INCONCLUSIVE = "agree", "disagree", "inconclusive"
LEVEL = 1e-3  # the chance of a false alarm from Monte Carlo error, in a whole run
LARGEST_TOLERANCE = 0.25
FEW_COORDINATES = 0.012
# A limit of 0 has no scale of its own. It takes a tenth of the whole that it is a part of.
WHOLE_OF = {"bias": "risk", "variance": "risk", "ridge_distance2": "norm2"}


@dataclass(frozen=True)
class Judgement:
    """One row of `comparison.csv`. `relative_tolerance` is NaN where the theory is 0."""

    metric: str
    theory: float
    simulation: float
    se: float
    tolerance: float
    verdict: str
    reason: str
    relative_tolerance: float = math.nan


def judge(case: Case, metric: str, measured: Mapping[str, Array], comparisons: int) -> Judgement:
    """The verdict on one metric, in a run of that many comparisons."""
    estimate, values = estimate_of(case, metric, measured), measured[metric]
    mean, error = estimate.mean, estimate.error
    if case.why_no_limit:
        nan = math.nan
        return Judgement(metric, nan, mean, error, nan, INCONCLUSIVE, case.why_no_limit)

    terms = _Terms(case, metric, values, comparisons)
    differs = abs(mean - terms.expected) > terms.tolerance
    if terms.allowance == math.inf:
        verdict, reason = (
            INCONCLUSIVE,
            "at the threshold, where no n settles it; move gamma or theta",
        )
    elif terms.allowance > LARGEST_ALLOWANCE or terms.finite_size > terms.room:
        verdict, reason = INCONCLUSIVE, terms.advice()
    elif estimate.reason:
        verdict, reason = INCONCLUSIVE, estimate.reason
    elif differs and _has_few_coordinates(case):
        verdict = INCONCLUSIVE
        reason = "the limit is not reached at this size; features: surrogate checks the formula"
    elif differs:
        verdict, reason = DISAGREE, "the difference exceeds the tolerance"
    elif terms.tolerance > terms.room:
        verdict, reason = INCONCLUSIVE, terms.advice()
    else:
        verdict, reason = AGREE, ""
    relative = math.nan if terms.is_zero else terms.tolerance / terms.expected
    return Judgement(
        metric, terms.expected, mean, error, terms.tolerance, verdict, reason, relative
    )


class _Terms:
    """The parts of one tolerance, and what would bring it down to the `room` that it has."""

    def __init__(self, case: Case, metric: str, values: Array, comparisons: int) -> None:
        self.case, self.reps, self.comparisons = case, len(values), comparisons
        limit = case.limit_at_size
        theory = case.theory_at_size
        self.expected = theory[metric]
        self.floor = ROUNDING * limit.response_variance
        self.is_zero = self.expected <= self.floor
        self.scale = self.expected
        if self.is_zero:
            whole = theory[WHOLE_OF.get(metric, metric)]
            self.scale = (whole if whole > self.floor else limit.response_variance) / 10
        self.room = LARGEST_TOLERANCE * self.scale + self.floor

        self.allowance, self.drift = allowance_of(case), _drift(case, metric, theory)
        if self.allowance == math.inf:
            self.finite_size = math.inf
        elif self.is_zero and np.abs(values).max() <= self.floor:
            self.finite_size = 0.0  # it is 0 at this n too
        else:
            self.finite_size = _steepness(case, metric) * self.allowance * self.scale + self.drift
        self.deviation = float(values.std(ddof=1)) if self.reps > 1 else math.inf
        self.tolerance = self._sampling_error(self.reps) + self.finite_size + self.floor

    def advice(self) -> str:
        """The larger cause of too wide a tolerance, and the n or reps that would settle it."""
        excess = self.allowance / LARGEST_ALLOWANCE
        if excess <= 1 and self.finite_size <= 0.6 * self.room:
            if self.reps == 1:
                return "too few replicates; one has no standard error, so raise reps"
            reps = self._reps_needed(self.room - self.finite_size)
            if reps is None:
                return "the limit is too small against the scatter for any reps to settle it"
            return f"too few replicates; about reps = {reps} would settle it"

        # The terms fall as 1/n. Leave half of the room for Monte Carlo error.
        growth = max(1.1 * excess, 2 * self.finite_size / self.room if self.room else 1)
        remedy = f"n = {_rounded_up(growth * self.case.population.n)}"
        reps = self._reps_needed(math.sqrt(growth) * self.room / 2) if excess <= 1 else None
        if reps is not None and reps > self.reps:
            remedy += f" and reps = {reps}"
        cause = cause_of_allowance(self.case)
        if excess <= 1 and self.drift > self.finite_size / 2:
            cause = "too few rows and columns"
        return f"{cause}; about {remedy} would settle it"

    def _sampling_error(self, reps: int) -> float:
        if reps == 1:
            return math.inf
        quantile = -float(stdtrit(reps - 1, LEVEL / self.comparisons / 2))
        return quantile * self.deviation / math.sqrt(reps)

    def _reps_needed(self, room: float) -> int | None:
        """With a fifth to spare, because the scatter is itself an estimate."""
        counts = map(_rounded_up, self.reps * 1.1 ** np.arange(170))
        return next((reps for reps in counts if self._sampling_error(reps) < 0.8 * room), None)


def _steepness(case: Case, metric: str) -> float:
    """The allowance is for a metric that goes as 1/gap. What a small penalty adds goes as 1/gap³.

    For least squares on m rows, λ² E tr(S⁻²) has the relative terms 4/gap + 6v/gap².
    """
    is_shrinkage = metric in ("bias", "train_error", "rescaled_train_error", "ridge_distance2")
    if is_shrinkage and case.scenario.estimator.ridge > 0:
        return 3 - 2 * case.limit_at_size.margin**2
    return 1.0


def _drift(case: Case, metric: str, theory: dict[str, float]) -> float:
    """How far the metric moves when the bias and the norm move by their terms of order 1/n."""
    drift = case.limit_at_size.drift
    if not 0 < theory["test_error"] < math.inf:
        return 0.0
    if metric in ("train_error", "rescaled_train_error"):
        return theory[metric] * drift["risk"] / theory["test_error"]
    if metric == "adversarial_risk":
        moved = theory["risk"] + drift["risk"], theory["norm2"] + drift["norm2"]
        return case.scenario.adversarial_risk(*moved) - theory[metric]
    return drift.get(metric, drift["risk"])


def _rounded_up(count: float) -> int:
    """To two digits."""
    unit = 10 ** max(0, math.floor(math.log10(count)) - 1)
    return math.ceil(count / unit) * unit


def _has_few_coordinates(case: Case) -> bool:
    """Whether true non-linear features are still far from Gaussian at this size."""
    population = case.at_size.population
    features = population.features
    if features is None or features.surrogate or features.activation.degree == 1:
        return False
    coordinates = effective_coordinates(population)
    is_polynomial = features.activation.degree < math.inf
    return is_polynomial or population.n / coordinates**2 > FEW_COORDINATES
