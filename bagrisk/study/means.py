"""What the replicates say of a metric, and when they say nothing.

An infinite ensemble is measured as a product of two independent ones. Near the threshold that
product has no mean, and with few replicates its average can be negative, which no metric is.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from bagrisk.core.arrays import Array
from bagrisk.metrics import GIVEN_X, METRICS, why_absent
from bagrisk.study.case import Case
from bagrisk.verdicts.summary import mean_and_error
from bagrisk.verdicts.tails import LEAST_EVENTS, is_dominated, is_mostly_zero

TOO_NEAR = "bags: inf has no estimate this near the threshold; raise n, or give a finite bags"
NEGATIVE = "bags: inf gave a negative {}, which is no estimate; raise reps"
NO_MEAN = "the noise has infinite variance, so the mean {} is infinite; center: median is finite"
NO_ERROR = "the noise has no fourth moment, so least squares has a mean with no standard error"
DOMINATED = (
    "one replicate dominates the mean {}, which is then no estimate, and may be infinite; "
    "use center: median, or more reps"
)
RARE_OUTLIERS = "the outliers carry much of the noise, but are too rare to have been drawn enough"
RARE_EVENT = (
    "the {} is 0 in nearly every replicate, and the theory's comes from an event too rare "
    "to have been drawn enough"
)
NOT_LINEAR = "this fit has no {}: a bias needs one that is linear in y, and a norm one linear in x"


@dataclass(frozen=True)
class Estimate:
    """A mean and its standard error; or NaN for what there is not, and the reason."""

    mean: float = math.nan
    error: float = math.nan
    reason: str = ""


def estimate_of(
    case: Case,
    metric: str,
    measured: Mapping[str, Array],
    draws: int | None = None,
    within: float = 0.04,
) -> Estimate:
    """The estimate of one metric, from each metric's value in every replicate.

    A replicate has so many `draws` of the noise, by default as the case's own have. Outliers that
    were not drawn are ignored if they would move the noise's variance by under `within`/4.
    """
    if metric not in measured:
        is_asked = case.is_simulated and metric in case.asked_metrics
        absence = why_absent(metric, "the simulation") if is_asked else ""
        return Estimate(reason=case.why_no_fit or case.failure or absence)
    values = measured[metric]
    mean, error = mean_and_error(values)
    if not case.is_simulated:
        return Estimate(mean, error)
    tails = why_tails_are_too_heavy(case, metric, is_linear="bias" in measured)
    if tails not in ("", NO_ERROR):
        return Estimate(reason=tails)
    if case.settings["bags"] == math.inf:
        if reason := _why_infinite_ensemble_fails(case, metric, measured):
            return Estimate(reason=reason)
        mean = max(mean, 0.0)
    share, chance = rare_outliers(case, metric)
    outliers = chance * case.population.n * (draws or case.trial.draws) * len(values)
    if share >= within / 4 and outliers < LEAST_EVENTS:
        return Estimate(reason=f"{RARE_OUTLIERS}; raise reps")
    if is_dominated(values, case.rounding):
        return Estimate(reason=DOMINATED.format(metric))
    return Estimate(mean, reason=tails) if tails else Estimate(mean, error)


def values_given_x(case: Case, metric: str, measured: Mapping[str, Array]) -> Array:
    """The metric of one fit in each replicate, or a timed case's seconds. There may be none."""
    is_too_near = case.settings["bags"] == math.inf and case.is_near_threshold
    name = metric if case.spec.timed else metric + GIVEN_X
    return np.empty(0) if is_too_near else measured.get(name, np.empty(0))


def why_tails_are_too_heavy(case: Case, metric: str, *, is_linear: bool = False) -> str:
    """A square of the noise, as in the risk of least squares, needs four moments of it.

    A user's member may be robust, unless it has been found to be linear in y. Of a user's metric,
    only its replicates can tell.
    """
    if case.population.noise_law.has_fourth_moment or metric not in METRICS:
        return ""
    is_infinite = case.population.noise_variance == math.inf
    if metric == "test_error" and is_infinite:
        return NO_MEAN.format(metric)
    may_be_robust = case.scenario.learner.is_robust is None and not is_linear
    if not _squares_noise(case, metric) or (may_be_robust and "train" not in metric):
        return ""
    return NO_MEAN.format(metric) if is_infinite else NO_ERROR


def rare_outliers(case: Case, metric: str) -> tuple[float, float]:
    """The outliers' share of the noise's variance, if the metric feels it; and their chance."""
    noise = case.population.noise_law
    return noise.outlier_share if _squares_noise(case, metric) else 0.0, noise.outlier_chance


def why_events_are_too_rare(case: Case, metric: str, values: Array) -> str:
    """Why replicates that are nearly all 0 cannot refute a small theory; or nothing."""
    is_rare = is_mostly_zero(values, case.rounding) and len(values) < reps_for_events(case, metric)
    return RARE_EVENT.format(metric) if is_rare else ""


def reps_for_events(case: Case, metric: str) -> float:
    """So many replicates must show some that are not 0, if the theory is right.

    That holds if none exceeds the metric's natural size.
    """
    population, expected = case.population, case.claimed_at_size[metric]
    size = 1.0 if metric in ("support", "error_rate") else population.response_variance
    if metric in ("norm2", "ridge_distance2"):
        size /= population.column_variance
    return LEAST_EVENTS * size / expected if expected > case.rounding else 0.0


def _squares_noise(case: Case, metric: str) -> bool:
    """Whether the metric can grow as the square of one row's noise."""
    is_bounded = case.scenario.learner.is_robust
    return metric not in ("bias", "support", "df") and ("train" in metric or not is_bounded)


def _why_infinite_ensemble_fails(case: Case, metric: str, measured: Mapping[str, Array]) -> str:
    if case.is_near_threshold:
        return TOO_NEAR
    # Most metrics are built on the risk, so a negative one spoils them all.
    for name in ("risk", metric):
        if name in measured and measured[name].mean() < -case.rounding:
            return NEGATIVE.format(name)
    return ""


def why_no_mean(case: Case, metric: str) -> str:
    """Why no number of replicates would give that metric a mean with a standard error."""
    if case.why_no_fit:
        return case.why_no_fit
    if metric not in case.measured_metrics:
        return f"the fit that best came to has no {metric}"
    return why_tails_are_too_heavy(case, metric)
