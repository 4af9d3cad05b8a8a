"""What the replicates say of a metric, and when they say nothing.

An infinite ensemble is measured as a product of two independent ones. Near the threshold that
product has no mean, and with few replicates its average can be negative, which no metric is.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from bagrisk.core.arrays import Array
from bagrisk.core.reasons import Cause, Reason, joined
from bagrisk.metrics import GIVEN_X, METRICS, NoiseEffect, Unit, traits_of
from bagrisk.study.case import Case
from bagrisk.verdicts.summary import LEAST_EVENTS, is_dominated, is_mostly_zero, mean_and_error


@dataclass(frozen=True)
class Estimate:
    """A mean and its standard error; or NaN for what there is not, and the reason."""

    mean: float = math.nan
    error: float = math.nan
    reason: Reason | None = None


def estimate_of(
    case: Case,
    metric: str,
    measured: Mapping[str, Array],
    draws: int | None = None,
    within: float = 0.04,
) -> Estimate:
    """Return the estimate of one metric, from each metric's value in every replicate.

    Each replicate has `draws` draws of the noise, by default as many as the case's own. Outliers
    that were not drawn are ignored if they would move the noise's variance by under `within`/4.
    """
    if metric not in measured:
        is_asked = case.spec.is_simulated and metric in case.asked_metrics
        absence = Cause.NOT_IN_SIMULATION(metric) if is_asked else None
        return Estimate(reason=case.simulation.why_no_values or absence)
    values = measured[metric]
    mean, error = mean_and_error(values)
    if not case.spec.is_simulated:
        return Estimate(mean, error)
    tails = why_tails_are_too_heavy(case, metric, is_linear="bias" in measured)
    if tails and tails.cause is Cause.INFINITE_MEAN:
        return Estimate(reason=tails)
    if case.settings["bags"] == math.inf:
        if reason := _why_infinite_ensemble_fails(case, metric, measured):
            return Estimate(reason=reason)
        mean = mean if traits_of(metric).is_signed else max(mean, 0.0)
    share, chance = rare_outliers(case, metric)
    outliers = chance * case.population.n * (draws or case.simulation.trial.draws) * len(values)
    if share >= within / 4 and outliers < LEAST_EVENTS:
        return Estimate(reason=joined(Cause.RARE_OUTLIERS(), Cause.NEEDS_ANY_MORE_REPS()))
    if is_dominated(values, case.rounding):
        return Estimate(reason=Cause.DOMINATED(metric))
    return Estimate(mean, reason=tails) if tails else Estimate(mean, error)


def values_given_x(case: Case, metric: str, measured: Mapping[str, Array]) -> Array:
    """Return the metric of one fit in each replicate, or a timed case's seconds; if any."""
    is_too_near = case.settings["bags"] == math.inf and case.theory.is_near_threshold
    name = metric if case.spec.timed else metric + GIVEN_X
    return np.empty(0) if is_too_near else measured.get(name, np.empty(0))


def why_tails_are_too_heavy(case: Case, metric: str, *, is_linear: bool = False) -> Reason | None:
    """Return why the noise leaves the metric with no mean, or with no standard error; or None.

    A square of the noise, as in the risk of least squares, needs four moments of it. A user's
    member may be robust, unless it `is_linear` in y. Of a user's metric, only replicates can tell.
    """
    if case.population.law.noise.has_fourth_moment or metric not in METRICS:
        return None
    effect, is_infinite = METRICS[metric].noise, case.population.noise_variance == math.inf
    if effect is NoiseEffect.THROUGH_FIT_AND_VARIANCE and is_infinite:
        return Cause.INFINITE_MEAN(metric)
    is_robust = case.scenario.learner.is_robust
    if not effect.is_square(is_robust=not is_linear if is_robust is None else is_robust):
        return None
    return Cause.INFINITE_MEAN(metric) if is_infinite else Cause.INFINITE_ERROR()


def rare_outliers(case: Case, metric: str) -> tuple[float, float]:
    """Return the outliers' share of the noise that the metric feels, and an outlier's chance."""
    noise, is_robust = case.population.law.noise, bool(case.scenario.learner.is_robust)
    is_felt = traits_of(metric).noise.is_square(is_robust=is_robust)
    return noise.outlier_share if is_felt else 0.0, noise.outlier_chance


def why_events_are_too_rare(case: Case, metric: str, values: Array) -> Reason | None:
    """Return why replicates that are nearly all 0 cannot refute a small theory; or None."""
    is_rare = is_mostly_zero(values, case.rounding) and len(values) < reps_for_events(case, metric)
    return Cause.RARE_EVENT(metric) if is_rare else None


def reps_for_events(case: Case, metric: str) -> float:
    """Return how many replicates must show some values that are not 0, if the claim is right.

    That holds if no replicate exceeds the metric's natural size.
    """
    population, expected = case.population, case.claim.at_size[metric]
    size = {
        Unit.SHARE: 1.0,
        Unit.SQUARED_RESPONSE: population.response_variance,
        Unit.SQUARED_COEFFICIENT: population.response_variance / population.column_variance,
    }[traits_of(metric).unit]
    return LEAST_EVENTS * size / expected if expected > case.rounding else 0.0


def _why_infinite_ensemble_fails(
    case: Case, metric: str, measured: Mapping[str, Array]
) -> Reason | None:
    if case.theory.is_near_threshold:
        return Cause.TOO_NEAR_THRESHOLD()
    # Most metrics are built on the risk, so a negative one spoils them all.
    for name in ["risk"] if traits_of(metric).is_signed else ["risk", metric]:
        if name in measured and measured[name].mean() < -case.rounding:
            return Cause.NEGATIVE_MEAN(name)
    return None


def why_no_mean(case: Case, metric: str) -> Reason | None:
    """Return why no number of replicates would give the metric a mean with a standard error."""
    if refusal := case.simulation.why_no_fit:
        return refusal.reason
    if metric not in case.simulation.metrics:
        return Cause.NOT_IN_BEST_FIT(metric)
    return why_tails_are_too_heavy(case, metric)
