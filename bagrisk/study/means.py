"""Estimating a metric's mean from replicates, and the reasons to withhold the estimate.

A squared error of an infinite ensemble is measured as a product of two independent ensembles'
errors. Near the interpolation threshold that product has no mean. With few replicates its average
can be negative, although the true metric never is.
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
    """A metric's simulated `mean` and its standard `error`.

    Either is NaN if it cannot be given, and `reason` then says why.
    """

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
    """Return a metric's mean over replicates and its standard error, or why they are withheld.

    `measured` has each metric's value in every replicate. `draws` is the number of noise vectors
    in a replicate, by default the case's own. `within` is the relative error to resolve. The mean
    is withheld if, among other reasons, rare outliers make up at least `within`/4 of the noise's
    variance and too few of them were drawn.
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
    """Return each replicate's value of `metric`, conditional on its training matrix X.

    The values are looked up in `measured`. For a case that times its fits, they are the seconds.
    The array is empty if no such values were measured, or if an infinite ensemble is too near the
    interpolation threshold.
    """
    is_too_near = case.settings["bags"] == math.inf and case.theory.is_near_threshold
    name = metric if case.spec.timed else metric + GIVEN_X
    return np.empty(0) if is_too_near else measured.get(name, np.empty(0))


def why_tails_are_too_heavy(case: Case, metric: str, *, is_linear: bool = False) -> Reason | None:
    """Return the reason why heavy-tailed noise leaves a metric no mean or no standard error, if so.

    A metric that squares the noise, as the risk of least squares does, needs four finite moments
    of the noise. A user's member is assumed to be robust, unless it `is_linear` in y. For a user's
    metric the result is None, because only the replicates can tell.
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
    """Return the outliers' share of the noise's variance, and the chance that a row is an outlier.

    The share is 0 if `metric` does not grow with the square of the noise, as under a robust loss.
    """
    noise, is_robust = case.population.law.noise, bool(case.scenario.learner.is_robust)
    is_felt = traits_of(metric).noise.is_square(is_robust=is_robust)
    return noise.outlier_share if is_felt else 0.0, noise.outlier_chance


def why_events_are_too_rare(case: Case, metric: str, values: Array) -> Reason | None:
    """Return a reason to give no verdict on a metric that is 0 in nearly every replicate.

    An error rate can be such a metric. If the theory claims a small mean, many replicates are
    needed before the zeros refute it. Return None if there are enough `values`, one for each
    replicate, or if enough of them differ from 0.
    """
    is_rare = is_mostly_zero(values, case.rounding) and len(values) < reps_for_events(case, metric)
    return Cause.RARE_EVENT(metric) if is_rare else None


def reps_for_events(case: Case, metric: str) -> float:
    """Return how many replicates it takes to expect ten non-zero values of a mostly zero metric.

    The count assumes that the claimed mean is right, and that no replicate exceeds the metric's
    natural size (1 for a share, the response's variance for a squared error).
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
    """Return the reason why no number of replicates would give `metric` a mean and standard error.

    Return None if enough replicates would.
    """
    if refusal := case.simulation.why_no_fit:
        return refusal.reason
    if metric not in case.simulation.metrics:
        return Cause.NOT_IN_BEST_FIT(metric)
    return why_tails_are_too_heavy(case, metric)
