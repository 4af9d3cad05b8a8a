"""Whether a simulation agrees with its limit.

At finite n the mean lies off the limit by a term of order 1/n, which grows without bound towards
the threshold. So the tolerance has a part for that, beside the part for Monte Carlo error:

    gap       = margin · θn
    allowance = 2/gap + 2v/gap²          (v is the variance of a bag's size)
    spread    = z · (standard error) + allowance · scale + drift
    tolerance = spread + floor

The drift is another term of order 1/n, which `limits/drift.py` derives. With a profile, n counts
only the rows that inform its most isolated class.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from bagrisk.limits.mixture import mixture_of
from bagrisk.model.arrays import Array
from bagrisk.montecarlo.summary import mean_and_error
from bagrisk.study.resolved import Resolved

AGREE, DISAGREE, INCONCLUSIVE = "agree", "disagree", "inconclusive"
LEVEL = 1e-3  # the chance of a false alarm from Monte Carlo error, in a whole run
LARGEST_ALLOWANCE = 0.25
ROUNDING = 1e-12
FEW_COORDINATES = 0.012


@dataclass(frozen=True)
class Judgement:
    metric: str
    theory: float
    simulation: float
    se: float
    tolerance: float
    verdict: str
    reason: str = ""


def allowance_of(case: Resolved) -> float:
    """How far, as a share of the limit, the mean may lie from it at this n."""
    limit, sampling = case.limit_at_size, case.at_size.estimator.sampling
    pooled = limit.pooled_share
    n = pooled * case.population.n
    theta = limit.effective_share if sampling.may_be_skewed else sampling.law().theta
    gap = limit.margin * theta * n
    # Even a bag of fixed size holds a random number of one class's rows.
    variance = pooled * sampling.size_variance(n, theta) + (1 - pooled) * n * theta * (1 - theta)
    return 2 / gap + 2 * variance / gap / gap if gap > 0 else math.inf


def judge(case: Resolved, metric: str, values: Array, comparisons: int) -> Judgement:
    """The verdict on one metric, in a run of that many comparisons."""
    limit, reps = case.limit_at_size, len(values)
    theory = case.with_rescaled(limit.metrics)
    expected, (mean, error) = theory[metric], mean_and_error(values)
    allowance, scale = allowance_of(case), _scale(metric, theory)
    drift = _drift(case, metric, theory)
    sampling_error = _quantile(reps, comparisons) * error if reps > 1 else math.inf
    spread = sampling_error + (allowance * scale + drift if allowance < math.inf else math.inf)
    floor = ROUNDING * limit.response_variance
    differs = abs(mean - expected) > spread + floor

    if allowance > LARGEST_ALLOWANCE:
        verdict, reason = INCONCLUSIVE, _too_near(case, allowance)
    elif drift > LARGEST_ALLOWANCE * scale + floor:
        n = _settling_n(case, drift / scale)
        verdict, reason = INCONCLUSIVE, f"too few rows and columns; about n = {n} would settle it"
    elif differs and _has_few_coordinates(case):
        verdict = INCONCLUSIVE
        reason = "the limit is not reached at this size; features: surrogate checks the formula"
    elif differs:
        verdict, reason = DISAGREE, "the difference exceeds the tolerance"
    elif spread > scale / 2 + floor:
        needed = _reps_needed(values, (0.5 - allowance) * scale - drift + floor, comparisons)
        verdict, reason = INCONCLUSIVE, f"too few replicates; {needed}"
    else:
        verdict, reason = AGREE, ""
    return Judgement(metric, expected, mean, error, spread + floor, verdict, reason)


def _scale(metric: str, theory: dict[str, float]) -> float:
    if metric in ("bias", "variance"):
        return theory["risk"]
    if metric == "ridge_distance2":
        return max(theory[metric], theory["norm2"] / 10)
    return theory[metric]


def _drift(case: Resolved, metric: str, theory: dict[str, float]) -> float:
    """How far the metric moves when the bias and the norm move by their terms of order 1/n."""
    drift = case.limit_at_size.drift
    if metric == "variance" or not 0 < theory["test_error"] < math.inf:
        return 0.0
    if metric in ("train_error", "rescaled_train_error"):
        return theory[metric] * drift["risk"] / theory["test_error"]
    if metric == "adversarial_risk":
        moved = theory["risk"] + drift["risk"], theory["norm2"] + drift["norm2"]
        return case.scenario.adversarial_risk(*moved) - theory[metric]
    return drift.get(metric, drift["risk"])


def _quantile(reps: int, comparisons: int) -> float:
    return -float(stdtrit(reps - 1, LEVEL / comparisons / 2))


def _too_near(case: Resolved, allowance: float) -> str:
    if allowance == math.inf:
        return "at the threshold, where no n settles it; move gamma or theta"
    n = _settling_n(case, allowance)
    return f"too near the threshold for this n; about n = {n} would settle it"


def _settling_n(case: Resolved, share: float) -> int:
    """Where a share that falls as 1/n is allowed. A tenth more makes up for the rounding of d."""
    return _rounded_up(1.1 * case.population.n * share / LARGEST_ALLOWANCE)


def _reps_needed(values: Array, room: float, comparisons: int) -> str:
    if len(values) == 1:
        return "one has no standard error, so raise reps"
    deviation = values.std(ddof=1)
    for reps in map(_rounded_up, len(values) * 1.1 ** np.arange(1, 170)):
        if _quantile(reps, comparisons) * deviation / math.sqrt(reps) < room:
            return f"about reps = {reps} would settle it"
    return "the limit is too small against their scatter for any number to settle it"


def _rounded_up(count: float) -> int:
    """To two digits."""
    unit = 10 ** max(0, math.floor(math.log10(count)) - 1)
    return math.ceil(count / unit) * unit


def _has_few_coordinates(case: Resolved) -> bool:
    """Whether true non-linear features are still far from Gaussian at this size."""
    population = case.at_size.population
    features = population.features
    if features is None or features.surrogate or features.activation.degree == 1:
        return False
    coordinates = mixture_of(population).effective_coordinates * population.n
    is_polynomial = features.activation.degree < math.inf
    return is_polynomial or population.n / coordinates**2 > FEW_COORDINATES
