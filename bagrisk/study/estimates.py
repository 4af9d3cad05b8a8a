"""What the replicates say of a metric, and when they say nothing.

An infinite ensemble is measured as a product of two independent ones. Near the threshold that
product has no mean, and with few replicates its average can be negative, which no metric is.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from bagrisk.model.arrays import Array
from bagrisk.model.losses import SQUARED
from bagrisk.montecarlo.summary import mean_and_error
from bagrisk.study.allowance import is_near_threshold
from bagrisk.study.case import Case
from bagrisk.study.measuring import GIVEN_X

TOO_NEAR = "bags: inf has no estimate this near the threshold; raise n, or give a finite bags"
NEGATIVE = "bags: inf gave a negative {}, which is no estimate; raise reps"
NO_MEAN = "the noise has infinite variance, so the mean is infinite; center: median is finite"
NO_ERROR = "the noise has no fourth moment, so least squares has a mean with no standard error"


@dataclass(frozen=True)
class Estimate:
    """A mean and its standard error; or NaN for what there is not, and the reason."""

    mean: float = math.nan
    error: float = math.nan
    reason: str = ""


def estimate_of(case: Case, metric: str, measured: Mapping[str, Array]) -> Estimate:
    """The estimate of one metric, from each metric's value in every replicate."""
    if metric not in measured:
        return Estimate()
    mean, error = mean_and_error(measured[metric])
    if case.is_simulated and (reason := why_tails_are_too_heavy(case, metric)):
        return Estimate(reason=reason) if reason == NO_MEAN else Estimate(mean, reason=reason)
    if case.settings["bags"] < math.inf or not case.is_simulated:
        return Estimate(mean, error)
    if is_near_threshold(case):
        return Estimate(reason=TOO_NEAR)
    # Most metrics are built on the risk, so a negative one spoils them all.
    for name in ("risk", metric):
        if measured[name].mean() < -case.rounding:
            return Estimate(reason=NEGATIVE.format(name))
    return Estimate(max(mean, 0.0), error)


def values_given_x(case: Case, metric: str, measured: Mapping[str, Array]) -> Array:
    """The metric of one fit in each replicate, or a timed case's seconds. There may be none."""
    is_too_near = (
        case.settings["bags"] == math.inf and case.is_simulated and is_near_threshold(case)
    )
    name = metric if case.spec.timed else metric + GIVEN_X
    return np.empty(0) if is_too_near else measured.get(name, np.empty(0))


def why_tails_are_too_heavy(case: Case, metric: str) -> str:
    """A square of the noise, as in the risk of least squares, needs four moments of it."""
    scenario, estimator = case.scenario, case.scenario.estimator
    if scenario.population.noise.has_fourth_moment or not scenario.sigma:
        return ""
    is_infinite = scenario.noise_variance == math.inf
    if metric == "test_error" and is_infinite:
        return NO_MEAN
    is_robust = estimator.loss != SQUARED or estimator.objective is not None
    is_zero = math.inf in (estimator.ridge, estimator.lasso)
    if metric in ("bias", "support") or ((is_robust or is_zero) and "train" not in metric):
        return ""
    return NO_MEAN if is_infinite else NO_ERROR
